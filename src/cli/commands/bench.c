/* clarion bench: a quick table of times on the chosen device. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/timing.h"
#include "verify/calls/table.h"
#include "verify/calls/workload.h"

enum { MIN_RUNS = 3, MAX_RUNS = 101 };
static const double SECONDS_PER_OP = 0.2;

static const char *const default_ops[] = {
    "relu", "gelu",       "sigmoid", "silu",       "add",      "exp", "tanh",
    "sqrt", "reduce_sum", "softmax", "layer_norm", "rms_norm", NULL,
};

typedef struct bench {
    const arguments *args;
    const char *const *patterns; /* Attributes among them are skipped. */
    clarion_device *device;
    clarion_dtype dtype;
    shape shape;
    size_t timed;
    size_t failed;
} bench;

static clarion_status run_and_wait(const bench *b, workload *w, clarion_message *error)
{
    TRY(workload_run(b->device, w, error));
    return checked(clarion_device_sync(b->device), error);
}

static clarion_status median_time(const bench *b, workload *w, double *median,
                                  clarion_message *error)
{
    double times[MAX_RUNS];
    size_t runs = 0;
    for (double total = 0; runs < MIN_RUNS || (runs < MAX_RUNS && total < SECONDS_PER_OP); runs++) {
        double start = seconds_now();
        TRY(run_and_wait(b, w, error));
        times[runs] = seconds_now() - start;
        total += times[runs];
    }
    *median = median_of(times, runs);
    return CLARION_OK;
}

static double total_bytes(clarion_tensor *const *tensors, size_t count)
{
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (tensors[i])
            bytes += (double)clarion_tensor_numel(tensors[i]) *
                     (double)clarion_tensor_itemsize(tensors[i]);
    return bytes;
}

static clarion_status measure(bench *b, const clarion_op_info *op, workload *w,
                              clarion_message *error)
{
    clarion_support support = clarion_op_support(b->device, op->id, b->dtype);
    if (support == CLARION_SUPPORT_NONE)
        return FAIL(error, CLARION_ERR_UNSUPPORTED, "the op or the device lacks %s",
                    dtype_name(b->dtype));
    call_spec spec;
    TRY(call_for_bench(op, &(call_variables){b->dtype, b->shape, b->args->words.items}, &spec,
                       error));
    TRY(workload_create(b->device, &spec, VALUES_RANDOM, w, error));
    TRY(run_and_wait(b, w, error));
    if (w->inputs[0] && w->outputs[0] && clarion_tensor_shares_buffer(w->inputs[0], w->outputs[0]))
        return FAIL(error, CLARION_ERR_UNSUPPORTED, "it only makes a view");

    double seconds;
    TRY(median_time(b, w, &seconds, error));
    double bytes =
        total_bytes(w->inputs, w->input_count) + total_bytes(w->outputs, w->output_count);
    printf("%-32s %10.3f %9.1f%s\n", op->name, 1e3 * seconds, 1e-9 * bytes / seconds,
           support == CLARION_SUPPORT_BY_RULE ? "  by rule" : "");
    b->timed++;
    return CLARION_OK;
}

static void bench_op(bench *b, const clarion_op_info *op)
{
    workload w = {0};
    clarion_message why;
    clarion_status status = measure(b, op, &w, &why);
    bool failed = status > CLARION_ERR_UNSUPPORTED;
    if (status != CLARION_OK)
        printf("%-32s %s: %s\n", op->name, failed ? "failed" : "skipped", why.text);
    b->failed += failed;
    fflush(stdout);
    workload_free(&w);
}

static clarion_status parse_shape(const char *text, shape *s, clarion_message *error)
{
    const char *at = text;
    for (s->rank = 0; s->rank < MAX_RANK;) {
        char *end;
        s->sizes[s->rank] = strtoll(at, &end, 10);
        if (s->sizes[s->rank++] < 1 || (*end != ',' && *end != '\0'))
            break;
        if (*end == '\0')
            return shape_check(s, error);
        at = end + 1;
    }
    return FAIL(error, CLARION_ERR_VALUE,
                "--shape takes 1 to %d positive sizes, such as 4096,1024, not '%s'", MAX_RANK,
                text);
}

static clarion_status check_attribute(const bench *b, const char *name, clarion_message *error)
{
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++)
        if (op_matches_any(op, b->patterns) && op_attribute_named(op->id, name))
            return CLARION_OK;
    return FAIL(error, CLARION_ERR_VALUE, "none of these ops has the attribute '%s'", name);
}

static clarion_status prepare(bench *b, clarion_message *error)
{
    assignment attribute;
    for (const char *const *word = b->args->words.items; *word; word++) {
        if (!assignment_split(*word, &attribute)) {
            TRY(op_pattern_check(*word, error));
            b->patterns = b->args->words.items;
        }
    }
    for (const char *const *word = b->args->words.items; *word; word++)
        if (assignment_split(*word, &attribute))
            TRY(check_attribute(b, attribute.name, error));
    return parse_shape(b->args->shape ? b->args->shape : "2048,2048", &b->shape, error);
}

static exit_status run(const arguments *args, clarion_message *error)
{
    bench b = {
        .args = args, .patterns = default_ops, .dtype = args->dtype ? args->dtype : CLARION_F32};
    if (prepare(&b, error) != CLARION_OK)
        return EXIT_USAGE;
    if (device_open(args, &b.device, error) != CLARION_OK)
        return EXIT_FAILED;

    const clarion_device_info *info = clarion_device_get_info(b.device);
    printf("%s (%s), %s %s\n\n%-32s %10s %9s\n", info->id, info->name, dtype_name(b.dtype),
           format_shape(&b.shape).text, "op", "median ms", "GB/s");
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++)
        if (op_matches_any(op, b.patterns))
            bench_op(&b, op);
    clarion_device_release(b.device);

    if (b.failed)
        return FAIL(error, EXIT_FAILED, "%zu of the ops failed", b.failed);
    return b.timed ? EXIT_OK : FAIL(error, EXIT_FAILED, "none of the ops could be timed");
}

const command bench_command = {
    .name = "bench",
    .synopsis = "[OP]... [ATTR=VALUE]... [FLAG]...",
    .summary = "Time ops on the chosen device",
    .details =
        "OP is a name, a family, or a pattern: '*' is every op. With none, a dozen common ops\n"
        "are timed. Inputs are f32 and 2048,2048 unless flags say otherwise. A time is the\n"
        "median of waited-for calls into existing outputs, after one that is discarded.\n"
        "GB/s counts each input and output once.\n\n"
        "  clarion bench activation --dtype f16\n"
        "  clarion bench 'reduce_*' axes=0 --shape 16384,1024\n",
    .flags = FLAG_DEVICE | FLAG_OPTION | FLAG_DTYPE | FLAG_SHAPE,
    .max_words = SIZE_MAX,
    .run = run,
};
