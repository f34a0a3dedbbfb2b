/* Normalisation. */
#include "onnxruntime/ops/context.h"

static double epsilon(const op_context *ctx)
{
    return attribute_real(ctx->node, "epsilon", 1e-5);
}

/* An input in a dtype that Clarion's norms take with x's. */
static clarion_tensor *parameter(op_context *ctx, size_t k)
{
    clarion_tensor *given = ctx_input(ctx, k);
    clarion_dtype dtype = clarion_tensor_dtype(ctx->inputs[0]);
    if (!given || clarion_tensor_dtype(given) == dtype)
        return given;
    return ctx_cast(ctx, given, dtype_compute(dtype));
}

/*
 * Whether an input is absent, or has the full shape of x's axes from `axis` on. ONNX also allows
 * one that only broadcasts to them.
 */
static bool spans_group(const op_context *ctx, size_t k, size_t axis)
{
    shape x = shape_of(ctx->inputs[0]), given = shape_of(ctx_input(ctx, k));
    bool spans = given.rank == x.rank - axis;
    for (size_t d = 0; spans && d < given.rank; d++)
        spans = given.sizes[d] == x.sizes[axis + d];
    return spans || !ctx_input(ctx, k);
}

/* The input of a norm whose result must not be rounded before scale_and_shift(). */
static clarion_tensor *wide_input(op_context *ctx)
{
    return ctx_cast(ctx, ctx->inputs[0], dtype_compute(clarion_tensor_dtype(ctx->inputs[0])));
}

static clarion_tensor *scale_and_shift(op_context *ctx, clarion_tensor *y)
{
    clarion_tensor *scale = ctx_input(ctx, 1), *bias = ctx_input(ctx, 2);
    return EVAL(ctx, "y * scale + bias", y, scale ? scale : ctx_real(ctx, 1),
                bias ? bias : ctx_real(ctx, -0.0));
}

static size_t first_normalised_axis(op_context *ctx)
{
    return ctx_axis(ctx, attribute_int(ctx->node, "axis", -1), clarion_tensor_ndim(ctx->inputs[0]));
}

static void yield_statistics(op_context *ctx, size_t axis, clarion_tensor *mean,
                             clarion_tensor *variance)
{
    shape size = shape_of(ctx->inputs[0]);
    for (size_t d = axis; d < size.rank; d++)
        size.sizes[d] = 1;
    if (mean)
        ctx_set_output(ctx, 1, ctx_reshape(ctx, mean, size));
    if (variance)
        ctx_set_output(ctx, 2,
                       EVAL(ctx, "rsqrt(variance + eps)", ctx_reshape(ctx, variance, size),
                            ctx_real(ctx, epsilon(ctx))));
}

/* Whether an input is absent, or has one value for each of x's channels. */
static bool is_by_channel(const op_context *ctx, size_t k)
{
    const clarion_tensor *given = ctx_input(ctx, k);
    shape x = shape_of(ctx->inputs[0]), s = shape_of(given);
    return !given || (s.rank <= x.rank && s.rank + 1 >= x.rank &&
                      s.sizes[s.rank + 1 - x.rank] == x.sizes[1] &&
                      clarion_tensor_numel(given) == x.sizes[1]);
}

static clarion_tensor *flat_parameter(op_context *ctx, size_t k)
{
    clarion_tensor *given = parameter(ctx, k);
    return given ? ctx_reshape(ctx, given, (shape){1, {clarion_tensor_numel(given)}}) : NULL;
}

static void yield_group_norm(op_context *ctx, int64_t groups)
{
    clarion_tensor *x = ctx->inputs[0];
    clarion_tensor *scale = flat_parameter(ctx, 1), *bias = flat_parameter(ctx, 2);
    bool is_last = has_channels_last(x);
    if (is_last)
        x = ctx_channels_last(ctx, x);
    if (ctx->status)
        return;
    clarion_tensor *y = ctx_result(
        ctx, clarion_group_norm(ctx->device, x, scale, bias, groups, epsilon(ctx),
                                is_last ? CLARION_NHWC : CLARION_NCHW, &ctx->result, NULL, NULL));
    ctx_set_output(ctx, 0, is_last ? ctx_channels_first(ctx, y) : y);
}

static void run_layer_norm(op_context *ctx)
{
    size_t axis = first_normalised_axis(ctx);
    /* An instance norm that was spelled out comes here. As what it is, it keeps the layout. */
    if (axis == 2 && has_channels_last(ctx->inputs[0]) && is_by_channel(ctx, 1) &&
        is_by_channel(ctx, 2) && !ctx_wants(ctx, 1) && !ctx_wants(ctx, 2)) {
        yield_group_norm(ctx, shape_of(ctx->inputs[0]).sizes[1]);
        return;
    }
    bool is_direct = spans_group(ctx, 1, axis) && spans_group(ctx, 2, axis);
    clarion_tensor *x = is_direct ? ctx->inputs[0] : wide_input(ctx);
    clarion_tensor *scale = is_direct ? parameter(ctx, 1) : NULL;
    clarion_tensor *bias = is_direct ? parameter(ctx, 2) : NULL;
    if (ctx->status)
        return;
    clarion_tensor *y = NULL, *mean = NULL, *variance = NULL;
    ctx_check(ctx, clarion_layer_norm(ctx->device, x, scale, bias, epsilon(ctx), (int64_t)axis, &y,
                                      ctx_wants(ctx, 1) ? &mean : NULL,
                                      ctx_wants(ctx, 2) ? &variance : NULL));
    y = ctx_keep(ctx, y);
    ctx_set_output(ctx, 0, is_direct ? y : scale_and_shift(ctx, y));
    yield_statistics(ctx, axis, ctx_keep(ctx, mean), ctx_keep(ctx, variance));
}

static void run_rms_norm(op_context *ctx)
{
    size_t axis = first_normalised_axis(ctx);
    bool is_direct = spans_group(ctx, 1, axis);
    clarion_tensor *x = is_direct ? ctx->inputs[0] : wide_input(ctx);
    clarion_tensor *scale = is_direct ? parameter(ctx, 1) : NULL;
    if (ctx->status)
        return;
    clarion_tensor *y = ctx_result(ctx, clarion_rms_norm(ctx->device, x, scale, epsilon(ctx),
                                                         (int64_t)axis, &ctx->result, NULL));
    ctx_set_output(ctx, 0, is_direct ? y : scale_and_shift(ctx, y));
}

/* An instance norm has a group for each channel. */
static void run_group_norm(op_context *ctx)
{
    int64_t channels = shape_of(ctx->inputs[0]).sizes[1];
    yield_group_norm(ctx, attribute_int(ctx->node, "num_groups", max_i64(channels, 1)));
}

static const char *unless_outputs_are_known(const node *n)
{
    return n->output_count > 1 && !attribute_int(n, "training_mode", 0)
               ? "it trains in the manner of opsets before 14"
               : NULL;
}

static void run_batch_norm(op_context *ctx)
{
    shape size = shape_of(ctx->inputs[0]);
    clarion_tensor *x = size.rank == 1 ? ctx_unsqueeze(ctx, ctx->inputs[0], 1) : ctx->inputs[0];
    bool is_last = has_channels_last(x);
    if (is_last)
        x = ctx_channels_last(ctx, x);
    clarion_tensor *scale = parameter(ctx, 1), *bias = parameter(ctx, 2);
    clarion_tensor *mean = parameter(ctx, 3), *variance = parameter(ctx, 4);
    if (ctx->status)
        return;

    clarion_batch_norm_params params;
    clarion_batch_norm_params_init(&params, sizeof params);
    params.eps = epsilon(ctx);
    params.momentum = attribute_real(ctx->node, "momentum", 0.9);
    params.is_test = !attribute_int(ctx->node, "training_mode", 0);
    params.layout = is_last ? CLARION_NHWC : CLARION_NCHW;
    clarion_tensor *y = NULL, *new_mean = NULL, *new_variance = NULL;
    ctx_check(ctx, clarion_batch_norm(ctx->device, x, mean, variance, scale, bias, &params, &y,
                                      ctx_wants(ctx, 1) ? &new_mean : NULL,
                                      ctx_wants(ctx, 2) ? &new_variance : NULL, NULL, NULL));
    y = ctx_keep(ctx, y);
    ctx_set_output(ctx, 0, is_last ? ctx_channels_first(ctx, y) : ctx_reshape(ctx, y, size));
    ctx_set_output(ctx, 1, ctx_keep(ctx, new_mean));
    ctx_set_output(ctx, 2, ctx_keep(ctx, new_variance));
}

/* The mean of the squares in a window of channels is an average pool along them. */
static void run_local_response_norm(op_context *ctx)
{
    const node *n = ctx->node;
    clarion_tensor *x = ctx->inputs[0];
    int64_t window = attribute_int(n, "size", 0), channels = shape_of(x).sizes[1];
    if (shape_of(x).rank < 2 || window < 1)
        CTX_REFUSE(ctx, CLARION_ERR_VALUE, "it needs an axis of channels, and a size of 1 or more");
    if (ctx->status || clarion_tensor_numel(x) == 0) {
        ctx_set_output(ctx, 0, x);
        return;
    }
    bool is_last = has_channels_last(x);
    x = ctx_cast(ctx, is_last ? ctx_channels_last(ctx, x) : x,
                 dtype_compute(clarion_tensor_dtype(x)));
    shape size = shape_of(x);
    shape image =
        is_last ? (shape){4, {1, 1, -1, channels}} : (shape){4, {size.sizes[0], 1, channels, -1}};

    clarion_pool2d_params params;
    clarion_pool2d_params_init(&params, sizeof params);
    params.stride[0] = params.stride[1] = 1;
    params.kernel[is_last] = window;
    params.padding[is_last] = (window - 1) / 2;
    params.padding[2 + is_last] = window / 2;
    clarion_tensor *squares = ctx_reshape(ctx, EVAL(ctx, "x * x", x), image);
    clarion_tensor *mean = CALL(ctx, clarion_avg_pool2d, squares, &params);
    double beta = attribute_real(n, "beta", 0.75);
    clarion_tensor *inputs[] = {ctx_real(ctx, attribute_real(n, "bias", 1)),
                                ctx_real(ctx, attribute_real(n, "alpha", 1e-4)),
                                ctx_reshape(ctx, mean, size), x, ctx_real(ctx, beta)};
    clarion_tensor *y =
        ctx_eval(ctx, "base = bias + alpha * mean; x / pow(base, beta)", inputs, COUNT_OF(inputs));
    ctx_set_output(ctx, 0, is_last ? ctx_channels_first(ctx, y) : y);
}

/* As in the CPU provider, the default axes stand for those of them that the input has. */
static integers mean_variance_axes(const node *n, size_t rank)
{
    static const int64_t defaults[] = {0, 2, 3};
    integers axes = attribute_integers(n, "axes");
    bool is_default =
        !node_attribute(n, "axes") ||
        (axes.count == COUNT_OF(defaults) && memcmp(axes.at, defaults, sizeof defaults) == 0);
    return is_default ? (integers){rank > 3 ? 3 : rank == 3 ? 2 : 1, defaults} : axes;
}

static void run_mean_variance_norm(op_context *ctx)
{
    clarion_tensor *x = wide_input(ctx);
    integers axes = mean_variance_axes(ctx->node, shape_of(x).rank);
    clarion_tensor *mean = CALL(ctx, clarion_reduce_mean, x, axes.at, axes.count, true);
    clarion_tensor *squares = EVAL(ctx, "d = x - mean; d * d", x, mean);
    clarion_tensor *variance = CALL(ctx, clarion_reduce_mean, squares, axes.at, axes.count, true);
    clarion_tensor *eps = ctx_real(ctx, attribute_real(ctx->node, "epsilon", 1e-9));
    ctx_set_output(ctx, 0,
                   EVAL(ctx, "(x - mean) / (sqrt(variance) + eps)", x, mean, variance, eps));
}

const operator_row norm_rows[] = {
    {"LayerNormalization", DTYPES_FLOAT, .run = run_layer_norm},
    {"RMSNormalization", DTYPES_FLOAT, .run = run_rms_norm},
    /* ONNX Runtime's own, although it is in ONNX's domain. */
    {"SimplifiedLayerNormalization", DTYPES_FLOAT, KNOWS(2, 1, "axis epsilon stash_type"),
     .run = run_rms_norm},
    {"GroupNormalization", DTYPES_FLOAT, .since = 21, .run = run_group_norm},
    {"InstanceNormalization", DTYPES_FLOAT, .run = run_group_norm},
    {"BatchNormalization", DTYPES_FLOAT, .since = 9, .obstacle = unless_outputs_are_known,
     .run = run_batch_norm},
    {"MeanVarianceNormalization", DTYPES_FLOAT, .since = 9, .run = run_mean_variance_norm},
    {"LRN", DTYPES_FLOAT, .run = run_local_response_norm},
    {0},
};
