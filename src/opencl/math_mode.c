#include "opencl/math_mode.h"

#include "core/options.h"
#include "opencl/context.h"

static const char *const switches[] = {
    "NEWTON_SQRT_f32", "NEWTON_RSQRT_f32", "NEWTON_RECIPROCAL_f32",
    "NEWTON_SQRT_f64", "NEWTON_RSQRT_f64", "NEWTON_RECIPROCAL_f64",
};

clarion_status math_mode_choose(clarion_queue *queue, const char *const *options,
                                clarion_message *error)
{
    static const char *const choices[] = {"builtin", "newton", NULL};
    size_t choice;
    TRY(option_get_choice(options, "math", choices, &choice, error));
    queue->math = choice == 1 ? (1U << COUNT_OF(switches)) - 1 : 0;
    return queue_add_setting(queue, "math", choices[choice], "it was asked for", error);
}

void math_mode_define(math_mode mode, source *s)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        source_define_int(s, switches[i], mode >> i & 1);
}
