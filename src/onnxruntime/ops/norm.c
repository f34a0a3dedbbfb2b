/* Normalisation. */
#include "onnxruntime/ops/step.h"

static double epsilon(const step *s)
{
    return attribute_real(s->node, "epsilon", 1e-5);
}

/* An input in a dtype that Clarion's norms take with x's. */
static clarion_tensor *parameter(step *s, size_t k)
{
    clarion_tensor *given = step_input(s, k);
    clarion_dtype dtype = clarion_tensor_dtype(s->inputs[0]);
    if (!given || clarion_tensor_dtype(given) == dtype)
        return given;
    return step_cast(s, given, dtype_compute(dtype));
}

/* Whether an input is absent or has the shape of x's axes from `axis` on. It need only broadcast.
 */
static bool spans_group(const step *s, size_t k, size_t axis)
{
    shape x = shape_of(s->inputs[0]), given = shape_of(step_input(s, k));
    bool spans = given.rank == x.rank - axis;
    for (size_t d = 0; spans && d < given.rank; d++)
        spans = given.sizes[d] == x.sizes[axis + d];
    return spans || !step_input(s, k);
}

/* The input of a norm whose result must not be rounded before scale_and_shift(). */
static clarion_tensor *wide_input(step *s)
{
    return step_cast(s, s->inputs[0], dtype_compute(clarion_tensor_dtype(s->inputs[0])));
}

static clarion_tensor *scale_and_shift(step *s, clarion_tensor *y)
{
    clarion_tensor *scale = step_input(s, 1), *bias = step_input(s, 2);
    return EVAL(s, "y * scale + bias", y, scale ? scale : step_real(s, 1),
                bias ? bias : step_real(s, -0.0));
}

static size_t first_normalised_axis(step *s)
{
    return step_axis(s, attribute_int(s->node, "axis", -1), clarion_tensor_ndim(s->inputs[0]));
}

static void yield_statistics(step *s, size_t axis, clarion_tensor *mean, clarion_tensor *variance)
{
    shape size = shape_of(s->inputs[0]);
    for (size_t d = axis; d < size.rank; d++)
        size.sizes[d] = 1;
    if (mean)
        step_yield(s, 1, step_reshape(s, mean, size));
    if (variance)
        step_yield(s, 2,
                   EVAL(s, "rsqrt(variance + eps)", step_reshape(s, variance, size),
                        step_real(s, epsilon(s))));
}

static void run_layer_norm(step *s)
{
    size_t axis = first_normalised_axis(s);
    bool is_direct = spans_group(s, 1, axis) && spans_group(s, 2, axis);
    clarion_tensor *x = is_direct ? s->inputs[0] : wide_input(s);
    clarion_tensor *scale = is_direct ? parameter(s, 1) : NULL;
    clarion_tensor *bias = is_direct ? parameter(s, 2) : NULL;
    if (s->status)
        return;
    clarion_tensor *y = NULL, *mean = NULL, *variance = NULL;
    step_check(s, clarion_layer_norm(s->device, x, scale, bias, epsilon(s), (int64_t)axis, &y,
                                     step_wants(s, 1) ? &mean : NULL,
                                     step_wants(s, 2) ? &variance : NULL));
    y = step_keep(s, y);
    step_yield(s, 0, is_direct ? y : scale_and_shift(s, y));
    yield_statistics(s, axis, step_keep(s, mean), step_keep(s, variance));
}

static void run_rms_norm(step *s)
{
    size_t axis = first_normalised_axis(s);
    bool is_direct = spans_group(s, 1, axis);
    clarion_tensor *x = is_direct ? s->inputs[0] : wide_input(s);
    clarion_tensor *scale = is_direct ? parameter(s, 1) : NULL;
    if (s->status)
        return;
    clarion_tensor *y = step_result(
        s, clarion_rms_norm(s->device, x, scale, epsilon(s), (int64_t)axis, &s->result, NULL));
    step_yield(s, 0, is_direct ? y : scale_and_shift(s, y));
}

/* An instance norm has a group for each channel. */
static void run_group_norm(step *s)
{
    clarion_tensor *x = s->inputs[0], *scale = parameter(s, 1), *bias = parameter(s, 2);
    int64_t groups = attribute_int(s->node, "num_groups", max_i64(shape_of(x).sizes[1], 1));
    if (s->status)
        return;
    step_yield(s, 0,
               step_result(s, clarion_group_norm(s->device, x, scale, bias, groups, epsilon(s),
                                                 CLARION_NCHW, &s->result, NULL, NULL)));
}

static const char *unless_outputs_are_known(const node *n)
{
    return n->output_count > 1 && !attribute_int(n, "training_mode", 0)
               ? "it trains in the manner of opsets before 14"
               : NULL;
}

static void run_batch_norm(step *s)
{
    shape size = shape_of(s->inputs[0]);
    clarion_tensor *x = size.rank == 1 ? step_unsqueeze(s, s->inputs[0], 1) : s->inputs[0];
    bool is_last = has_channels_last(x);
    if (is_last)
        x = step_channels_last(s, x);
    clarion_tensor *scale = parameter(s, 1), *bias = parameter(s, 2);
    clarion_tensor *mean = parameter(s, 3), *variance = parameter(s, 4);
    if (s->status)
        return;

    clarion_batch_norm_params params;
    clarion_batch_norm_params_init(&params, sizeof params);
    params.eps = epsilon(s);
    params.momentum = attribute_real(s->node, "momentum", 0.9);
    params.is_test = !attribute_int(s->node, "training_mode", 0);
    params.layout = is_last ? CLARION_NHWC : CLARION_NCHW;
    clarion_tensor *y = NULL, *new_mean = NULL, *new_variance = NULL;
    step_check(s, clarion_batch_norm(s->device, x, mean, variance, scale, bias, &params, &y,
                                     step_wants(s, 1) ? &new_mean : NULL,
                                     step_wants(s, 2) ? &new_variance : NULL, NULL, NULL));
    y = step_keep(s, y);
    step_yield(s, 0, is_last ? step_channels_first(s, y) : step_reshape(s, y, size));
    step_yield(s, 1, step_keep(s, new_mean));
    step_yield(s, 2, step_keep(s, new_variance));
}

const operator_row norm_rows[] = {
    {"LayerNormalization", DTYPES_FLOAT, .run = run_layer_norm},
    {"RMSNormalization", DTYPES_FLOAT, .run = run_rms_norm},
    {"GroupNormalization", DTYPES_FLOAT, .since = 21, .run = run_group_norm},
    {"InstanceNormalization", DTYPES_FLOAT, .run = run_group_norm},
    {"BatchNormalization", DTYPES_FLOAT, .since = 9, .obstacle = unless_outputs_are_known,
     .run = run_batch_norm},
    {0},
};
