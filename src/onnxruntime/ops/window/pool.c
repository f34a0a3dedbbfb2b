/* MaxPool, AveragePool and LpPool. */
#include "onnxruntime/ops/window/pool_indices.h"

static bool is_dilated(const node *n)
{
    integers dilations = attribute_integers(n, "dilations");
    for (size_t k = 0; k < dilations.count; k++) {
        if (dilations.at[k] != 1)
            return true;
    }
    return false;
}

/* The most padding that it may have at either end of a spatial axis. */
static int64_t most_padding(const node *n, size_t k)
{
    integers kernel = attribute_integers(n, "kernel_shape"), pads = attribute_integers(n, "pads");
    if (pads_to_same(n))
        return divide_up((kernel.at[k] - 1) * integer_or(attribute_integers(n, "dilations"), k, 1),
                         2);
    return max_i64(integer_or(pads, k, 0), integer_or(pads, k + kernel.count, 0));
}

static const char *pool_obstacle(const node *n)
{
    /* Indices are found in a padded copy. */
    enum { MAX_COPIED_PADDING = 256 };
    const char *obstacle = window_obstacle(n);
    if (obstacle)
        return obstacle;
    integers kernel = attribute_integers(n, "kernel_shape");
    for (size_t k = 0; k < kernel.count; k++) {
        if (!pads_to_same(n) && most_padding(n, k) >= kernel.at[k])
            return "its padding is as large as its window";
        if (node_has_output(n, 1) && most_padding(n, k) > MAX_COPIED_PADDING)
            return "it gives indices, and its padding is above 256";
    }
    if (!attribute_int(n, "ceil_mode", 0))
        return NULL;
    if (attribute_is(n, "auto_pad", "VALID"))
        return "ONNX's text and its shape inference disagree on VALID with ceil_mode";
    if (is_dilated(n) && attribute_int(n, "count_include_pad", 0))
        return "ONNX's tests and the CPU provider disagree on whether a dilated overhang counts";
    return NULL;
}

static bool has_ceil_mode(const node *n)
{
    return attribute_int(n, "ceil_mode", 0) && !pads_to_same(n);
}

/*
 * The number of a pool's windows along spatial axis d. ONNX's shape inference and the CPU provider
 * round the quotient toward zero, so a window that is longer than the padded axis by less than a
 * stride still gives one result, and by less than two strides gives none.
 */
static int64_t count_windows(const window *w, size_t d, int64_t size, bool ceil_mode)
{
    int64_t end = w->padding[d] + size;
    int64_t room = end + w->padding[w->axes + d] - window_span(w, d);
    int64_t last = ceil_mode && room > 0 ? divide_up(room, w->stride[d]) : room / w->stride[d];
    return ceil_mode && last * w->stride[d] >= end ? last : last + 1;
}

/* How far the last of `count` windows reaches past the padding. */
static int64_t overhang_of(const window *w, size_t d, int64_t size, int64_t count)
{
    int64_t padded = w->padding[d] + size + w->padding[w->axes + d];
    return max_i64((count - 1) * w->stride[d] + window_span(w, d) - padded, 0);
}

/* Whether a mean counts an overhang as padding, as the CPU provider does before opset 19. */
static bool counts_overhang(const node *n)
{
    enum { CLIPPING_VERSION = 19 };
    return node_is(n, "LpPool") || (node_is(n, "AveragePool") && n->version < CLIPPING_VERSION &&
                                    !attribute_int(n, "ceil_mode", 0));
}

/* A pool of images takes no dilation, so one with any is that of volumes of depth 1. */
static window as_volume(const window *w)
{
    window volume = {MAX_WINDOW_AXES, {1}, {1}, {1}, {0}};
    for (size_t d = 0; d < w->axes; d++) {
        size_t to = d + MAX_WINDOW_AXES - w->axes;
        volume.kernel[to] = w->kernel[d];
        volume.stride[to] = w->stride[d];
        volume.dilation[to] = w->dilation[d];
        volume.padding[to] = w->padding[d];
        volume.padding[MAX_WINDOW_AXES + to] = w->padding[w->axes + d];
    }
    return volume;
}

/* Define `name`, the params of one of Clarion's pools, but for a dilation. */
#define DEFINE_PARAMS(op, name, w)                                                                 \
    clarion_##op##_params name;                                                                    \
    clarion_##op##_params_init(&(name), sizeof(name));                                             \
    COPY_FIELD(name, w, kernel);                                                                   \
    COPY_FIELD(name, w, stride);                                                                   \
    COPY_FIELD(name, w, padding)

/* With `overhangs`, an axis may have a window more than ONNX gives it. */
static clarion_tensor *call_pool(op_context *ctx, clarion_tensor *x, const window *w,
                                 bool overhangs)
{
    const node *n = ctx->node;
    bool is_max = node_is(n, "MaxPool");
    bool counts_padding = node_is(n, "LpPool") || attribute_int(n, "count_include_pad", 0);
    clarion_layout order = has_channels_last(x) ? CLARION_NHWC : CLARION_NCHW;
    clarion_tensor *y = order == CLARION_NHWC ? ctx_channels_last(ctx, x) : x;
    if (w->axes == 2 && !is_dilated(n)) {
        DEFINE_PARAMS(pool2d, params, w);
        params.layout = order;
        params.ceil_mode = overhangs;
        params.count_include_pad = counts_padding;
        y = CALL(ctx, is_max ? clarion_max_pool2d : clarion_avg_pool2d, y, &params);
    } else {
        window volume = as_volume(w);
        DEFINE_PARAMS(pool3d, params, &volume);
        COPY_FIELD(params, &volume, dilation);
        params.layout = order;
        params.ceil_mode = overhangs;
        params.count_include_pad = counts_padding;
        int64_t depth = order == CLARION_NHWC ? 1 : 2;
        y = w->axes == 2 ? ctx_unsqueeze(ctx, y, (size_t)depth) : y;
        y = CALL(ctx, is_max ? clarion_max_pool3d : clarion_avg_pool3d, y, &params);
        y = w->axes == 2 ? CALL(ctx, clarion_squeeze, y, &depth, 1) : y;
    }
    return order == CLARION_NHWC ? ctx_channels_first(ctx, y) : y;
}

/* The maxima or the means, in the shape `result`. */
static clarion_tensor *pool(op_context *ctx, clarion_tensor *x, window w, const shape *result)
{
    shape image = shape_of(x);
    bool overhangs = false;
    for (size_t d = 0; d < w.axes && !ctx->status; d++) {
        int64_t count = result->sizes[2 + d];
        int64_t overhang = count > 0 ? overhang_of(&w, d, image.sizes[2 + d], count) : 0;
        if (counts_overhang(ctx->node))
            w.padding[w.axes + d] += overhang;
        else
            overhangs |= overhang > 0;
    }
    clarion_tensor *y = call_pool(ctx, x, &w, overhangs);
    for (size_t axis = 2; overhangs && axis < result->rank; axis++)
        y = ctx_slice(ctx, y, axis, 0, result->sizes[axis], 1);
    return y;
}

/* The sum of a window is its mean times its taps, if the padding counts. */
static clarion_tensor *lp_pool(op_context *ctx, clarion_tensor *x, const window *w,
                               const shape *result)
{
    int64_t p = attribute_int(ctx->node, "p", 2);
    double taps = (double)w->kernel[0] * (double)w->kernel[1] * (double)w->kernel[2];
    x = ctx_cast(ctx, x, dtype_compute(clarion_tensor_dtype(x)));
    x = p == 2 ? EVAL(ctx, "x * x", x) : EVAL(ctx, "pow(abs(x), p)", x, ctx_real(ctx, (double)p));
    clarion_tensor *mean = pool(ctx, x, *w, result), *count = ctx_real(ctx, taps);
    if (p == 2)
        return EVAL(ctx, "sqrt(mean * count)", mean, count);
    return EVAL(ctx, "pow(mean * count, root)", mean, count, ctx_real(ctx, 1 / (double)p));
}

static clarion_tensor *create_empty(op_context *ctx, clarion_dtype dtype, const shape *s)
{
    return CALL(ctx, clarion_tensor_create, dtype, s->sizes, s->rank);
}

static void run_pool(op_context *ctx)
{
    const node *n = ctx->node;
    window w = read_window(ctx, attribute_integers(n, "kernel_shape"));
    clarion_tensor *x = as_image(ctx, ctx->inputs[0]), *y, *indices = NULL;
    if (ctx->status)
        return;
    shape result = shape_of(x);
    int64_t fewest = INT64_MAX;
    for (size_t d = 0; d < w.axes; d++) {
        result.sizes[2 + d] = count_windows(&w, d, result.sizes[2 + d], has_ceil_mode(n));
        fewest = min_i64(fewest, result.sizes[2 + d]);
    }

    /* f32 is exact for the integer types that MaxPool takes. */
    if (dtype_in(n->inputs[0]->dtype, DTYPES_INT))
        x = ctx_cast(ctx, x, CLARION_F32);
    /* A negative count is left for the pool to refuse. */
    if (fewest >= 0 && (fewest == 0 || result.sizes[0] == 0)) {
        y = create_empty(ctx, clarion_tensor_dtype(ctx->inputs[0]), &result);
        indices = create_empty(ctx, CLARION_I64, &result);
    } else {
        y = node_is(n, "LpPool") ? lp_pool(ctx, x, &w, &result) : pool(ctx, x, w, &result);
        if (ctx_wants(ctx, 1) && !ctx->status)
            indices = find_pool_indices(ctx, x, &w, &result);
    }
    ctx_set_output(ctx, 0, from_image(ctx, y, CLARION_NCHW));
    if (ctx_wants(ctx, 1))
        ctx_set_output(ctx, 1, from_image(ctx, indices, CLARION_NCHW));
}

const operator_row pool_rows[] = {
    {"MaxPool", DTYPES_FLOAT | CLARION_DTYPE_BIT(CLARION_U8) | CLARION_DTYPE_BIT(CLARION_I8),
     SELECTS, .obstacle = pool_obstacle, .run = run_pool},
    {"AveragePool", DTYPES_FLOAT, .obstacle = pool_obstacle, .run = run_pool},
    {"LpPool", DTYPES_FLOAT, .obstacle = pool_obstacle, .since = 2, .run = run_pool},
    {0},
};
