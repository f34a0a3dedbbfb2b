#include "opencl/jit/math_mode.h"

#include <math.h>

#include "core/options.h"
#include "opencl/jit/state.h"
#include "opencl/runtime/context.h"

enum { MODE_AUTO, MODE_BUILTIN, MODE_NEWTON };
enum { ALL_NEWTON = (1 << ROOT_COUNT) - 1 };

/* The limits are the ops' bounds in elementwise.def. */
static const struct root {
    const char *setting;
    const char *macro;
    clarion_dtype dtype;
    double limit_ulps;
} roots[ROOT_COUNT] = {
    {"sqrt_f32", "NEWTON_SQRT_f32", CLARION_F32, 2},
    {"rsqrt_f32", "NEWTON_RSQRT_f32", CLARION_F32, 2},
    {"reciprocal_f32", "NEWTON_RECIPROCAL_f32", CLARION_F32, 2},
    {"sqrt_f64", "NEWTON_SQRT_f64", CLARION_F64, 1},
    {"rsqrt_f64", "NEWTON_RSQRT_f64", CLARION_F64, 2},
    {"reciprocal_f64", "NEWTON_RECIPROCAL_f64", CLARION_F64, 1},
};

static const char *const mode_names[] = {"auto", "builtin", "newton", NULL};

static clarion_status choose_root(clarion_queue *queue, int index, double ulps,
                                  clarion_message *error)
{
    const struct root *root = &roots[index];
    clarion_message reason;
    if (ulps == ROOT_DOES_NOT_COMPILE)
        message_set(&reason, "the built-in does not compile");
    else if (isinf(ulps))
        message_set(&reason, "the built-in gets a special value wrong");
    else
        message_set(&reason, "the built-in's worst error is %.2f ULP, and the limit %g", ulps,
                    root->limit_ulps);

    bool is_newton = !(ulps >= 0 && ulps <= root->limit_ulps);
    queue->jit->math |= (math_mode)is_newton << index;
    return queue_add_setting(queue, root->setting,
                             mode_names[is_newton ? MODE_NEWTON : MODE_BUILTIN], reason.text,
                             error);
}

static clarion_status choose_by_probe(clarion_queue *queue, clarion_message *error)
{
    probe_result result;
    clarion_message failure;
    if (math_probe(queue, &result, &failure) != CLARION_OK) {
        /* Newton's iteration is right on any device, and transfers need no kernel at all. */
        host_log(queue->context->host, CLARION_LOG_WARNING, "cannot probe the roots of %s: %s",
                 queue->device->name, failure.text);
        queue->jit->math = ALL_NEWTON;
        return queue_add_setting(queue, "math", mode_names[MODE_NEWTON], "the probe could not run",
                                 error);
    }

    queue->jit->math = 0;
    TRY(queue_add_setting(queue, "math", mode_names[MODE_AUTO], "each root was probed", error));
    for (int i = 0; i < ROOT_COUNT; i++)
        if (dtype_in(roots[i].dtype, queue->device->info.dtypes))
            TRY(choose_root(queue, i, result.ulps[i], error));
    return CLARION_OK;
}

clarion_status math_mode_choose(clarion_queue *queue, const char *const *options,
                                clarion_message *error)
{
    size_t mode;
    TRY(option_get_choice(options, "math", mode_names, &mode, error));
    if (mode == MODE_AUTO)
        return choose_by_probe(queue, error);
    queue->jit->math = mode == MODE_NEWTON ? ALL_NEWTON : 0;
    return queue_add_setting(queue, "math", mode_names[mode], "it was asked for", error);
}

void math_mode_define(math_mode mode, source *s)
{
    for (int i = 0; i < ROOT_COUNT; i++)
        source_define_int(s, roots[i].macro, mode >> i & 1);
}
