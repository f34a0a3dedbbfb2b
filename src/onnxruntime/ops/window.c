/* Convolution and pooling in one or two dimensions. A 1-D input runs as an image of height 1. */
#include <string.h>

#include "onnxruntime/ops/epilogue.h"

/* In the order of Clarion's parameters. */
typedef struct window {
    int64_t kernel[2], stride[2], dilation[2], padding[4];
} window;

static bool is_within(const node *n, const char *name, int64_t least, int64_t most)
{
    integers list = attribute_integers(n, name);
    for (size_t k = 0; k < list.count; k++) {
        if (list.at[k] < least || list.at[k] > most)
            return false;
    }
    return true;
}

static bool pads_to_same(const node *n)
{
    return attribute_is(n, "auto_pad", "SAME_UPPER") || attribute_is(n, "auto_pad", "SAME_LOWER");
}

/* The number of spatial dimensions, or 0 if neither the attributes nor the shapes give it. */
static size_t count_dimensions(const node *n)
{
    for (size_t k = 0; k < 2; k++) {
        const value *v = node_input(n, k);
        if (v && v->has_rank && v->shape.rank > 2)
            return v->shape.rank - 2;
    }
    return attribute_integers(n, "kernel_shape").count;
}

static const char *window_obstacle(const node *n)
{
    size_t dimensions = count_dimensions(n);
    if (dimensions != 1 && dimensions != 2)
        return "it is not known to have one or two spatial axes";
    if (!is_within(n, "kernel_shape", 1, INT32_MAX) || !is_within(n, "strides", 1, INT32_MAX) ||
        !is_within(n, "dilations", 1, INT32_MAX) || !is_within(n, "pads", 0, INT32_MAX))
        return "a size of its window is out of range";
    return NULL;
}

static const char *pool_obstacle(const node *n)
{
    integers kernel = attribute_integers(n, "kernel_shape"), pads = attribute_integers(n, "pads");
    for (size_t k = 0; k < pads.count && kernel.count; k++) {
        if (pads.at[k] >= kernel.at[k % kernel.count])
            return "its padding is as large as its window";
    }
    if (node_has_output(n, 1))
        return "it gives indices";
    if (!is_within(n, "dilations", 1, 1))
        return "its window is dilated";
    if (attribute_int(n, "ceil_mode", 0) && attribute_is(n, "auto_pad", "VALID"))
        return "ONNX's text and its shape inference disagree on VALID with ceil_mode";
    return window_obstacle(n);
}

/* The padding that gives a result of ceil(size / stride). */
static void pad_to_same(window *w, size_t d, int64_t size, bool more_after)
{
    int64_t span = (w->kernel[d] - 1) * w->dilation[d] + 1;
    int64_t total = max_i64((divide_up(size, w->stride[d]) - 1) * w->stride[d] + span - size, 0);
    w->padding[d] = more_after ? total / 2 : total - total / 2;
    w->padding[d + 2] = total - w->padding[d];
}

/* `kernel` has a size for each spatial axis of the first input. */
static window read_window(op_context *ctx, integers kernel)
{
    const node *n = ctx->node;
    window w = {{1, 1}, {1, 1}, {1, 1}, {0}};
    shape x = shape_of(ctx->inputs[0]);
    if (kernel.count < 1 || kernel.count > 2 || x.rank != kernel.count + 2)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "a window of %s does not suit an input of %s",
                   format_list(kernel.at, kernel.count).text, format_shape(&x).text);
    integers pads =
        attribute_is(n, "auto_pad", "VALID") ? (integers){0} : attribute_integers(n, "pads");
    for (size_t k = 0; k < kernel.count && !ctx->status; k++) {
        size_t d = k + 2 - kernel.count;
        w.kernel[d] = kernel.at[k];
        w.stride[d] = integer_or(attribute_integers(n, "strides"), k, 1);
        w.dilation[d] = integer_or(attribute_integers(n, "dilations"), k, 1);
        w.padding[d] = integer_or(pads, k, 0);
        w.padding[d + 2] = integer_or(pads, k + kernel.count, 0);
        if (pads_to_same(n))
            pad_to_same(&w, d, x.sizes[k + 2], attribute_is(n, "auto_pad", "SAME_UPPER"));
    }
    return w;
}

static clarion_tensor *as_image(op_context *ctx, clarion_tensor *x)
{
    return shape_of(x).rank == 3 ? ctx_unsqueeze(ctx, x, 2) : x;
}

static clarion_tensor *from_image(op_context *ctx, clarion_tensor *y, clarion_layout order)
{
    if (order == CLARION_NHWC)
        y = ctx_channels_first(ctx, y);
    if (clarion_tensor_ndim(ctx->inputs[0]) == 3)
        y = CALL(ctx, clarion_squeeze, y, &(int64_t){2}, 1);
    return y;
}

static clarion_tensor *apply_layer(op_context *ctx, clarion_tensor *x, const window *w,
                                   const clarion_conv2d_params *params)
{
    const layer *l = ctx->node->layer;
    shape product = shape_of(ctx->inputs[0]);
    product.sizes[1] = l->weight->shape.sizes[0];
    for (size_t axis = 2; axis < product.rank && !ctx->status; axis++) {
        size_t d = axis + 2 - product.rank;
        int64_t padded = w->padding[d] + product.sizes[axis] + w->padding[d + 2];
        product.sizes[axis] = (padded - (w->kernel[d] - 1) * w->dilation[d] - 1) / w->stride[d] + 1;
    }
    epilogue e = epilogue_for(ctx, &product);
    if (e.is_deferred)
        x = ctx_cast(ctx, x, dtype_compute(l->weight->dtype));
    clarion_tensor *residual =
        e.residual ? ctx_channels_last(ctx, as_image(ctx, e.residual)) : NULL;
    clarion_tensor *y = CALL(ctx, clarion_conv2d_packed_residual, x, l->packed, l->bias_tensor,
                             residual, params, e.activation);
    return epilogue_finish(ctx, e, from_image(ctx, y, CLARION_NHWC));
}

static void run_conv(op_context *ctx)
{
    const layer *l = ctx->node->layer;
    shape weight = l ? l->weight->shape : shape_of(ctx_input(ctx, 1));
    window w =
        read_window(ctx, (integers){weight.rank > 2 ? weight.rank - 2 : 0, weight.sizes + 2});

    clarion_conv2d_params params;
    clarion_conv2d_params_init(&params, sizeof params);
    memcpy(params.stride, w.stride, sizeof w.stride);
    memcpy(params.padding, w.padding, sizeof w.padding);
    memcpy(params.dilation, w.dilation, sizeof w.dilation);
    params.groups = attribute_int(ctx->node, "group", 1);
    params.layout = CLARION_NHWC;

    clarion_tensor *x = ctx_channels_last(ctx, as_image(ctx, ctx->inputs[0]));
    if (l) {
        ctx_set_output(ctx, 0, apply_layer(ctx, x, &w, &params));
        return;
    }
    clarion_tensor *y = CALL(ctx, clarion_conv2d, x, as_image(ctx, ctx_input(ctx, 1)),
                             ctx_input(ctx, 2), &params, NULL);
    ctx_set_output(ctx, 0, from_image(ctx, y, CLARION_NHWC));
}

/*
 * The number of a pool's windows along spatial axis d. ONNX's shape inference and the CPU provider
 * round the quotient toward zero, so a window that is longer than the padded axis by less than a
 * stride still gives one result, and by less than two strides gives none.
 */
static int64_t count_windows(const window *w, size_t d, int64_t size, bool ceil_mode)
{
    int64_t end = w->padding[d] + size;
    int64_t room = end + w->padding[d + 2] - w->kernel[d];
    int64_t last = ceil_mode && room > 0 ? divide_up(room, w->stride[d]) : room / w->stride[d];
    return ceil_mode && last * w->stride[d] >= end ? last : last + 1;
}

/* Adjust a single window that is longer than the padded axis, so that it fits. */
static void fit_window(const node *n, window *w, size_t d, int64_t size)
{
    /* Before opset 19 the CPU provider counts the overhang as padding, unless in ceil_mode. */
    enum { CLIPPING_VERSION = 19 };
    int64_t overhang = max_i64(w->kernel[d] - w->padding[d] - size - w->padding[d + 2], 0);
    if (n->version < CLIPPING_VERSION && !attribute_int(n, "ceil_mode", 0))
        w->padding[d + 2] += overhang;
    else
        w->kernel[d] -= overhang;
}

static void run_pool(op_context *ctx)
{
    const node *n = ctx->node;
    window w = read_window(ctx, attribute_integers(n, "kernel_shape"));
    clarion_tensor *x = as_image(ctx, ctx->inputs[0]);
    if (ctx->status)
        return;

    bool ceil_mode = attribute_int(n, "ceil_mode", 0) && !pads_to_same(n);
    shape result = shape_of(x);
    for (size_t d = 0; d < 2; d++) {
        int64_t size = result.sizes[2 + d];
        result.sizes[2 + d] = count_windows(&w, d, size, ceil_mode);
        if (result.sizes[2 + d] > 0)
            fit_window(n, &w, d, size);
    }
    /* A negative count is left for the pool to refuse. */
    if (min_i64(result.sizes[2], result.sizes[3]) >= 0 &&
        (result.sizes[0] == 0 || result.sizes[2] == 0 || result.sizes[3] == 0)) {
        clarion_tensor *none =
            CALL(ctx, clarion_tensor_create, clarion_tensor_dtype(x), result.sizes, result.rank);
        ctx_set_output(ctx, 0, from_image(ctx, none, CLARION_NCHW));
        return;
    }

    /* f32 is exact for the integer types that MaxPool takes. */
    if (dtype_in(n->inputs[0]->dtype, DTYPES_INT))
        x = ctx_cast(ctx, x, CLARION_F32);

    clarion_pool2d_params params;
    clarion_pool2d_params_init(&params, sizeof params);
    memcpy(params.kernel, w.kernel, sizeof w.kernel);
    memcpy(params.stride, w.stride, sizeof w.stride);
    memcpy(params.padding, w.padding, sizeof w.padding);
    params.ceil_mode = ceil_mode;
    params.count_include_pad = attribute_int(n, "count_include_pad", 0);
    if (has_channels_last(x)) {
        params.layout = CLARION_NHWC;
        x = ctx_channels_last(ctx, x);
    }
    clarion_tensor *y =
        CALL(ctx, node_is(n, "MaxPool") ? clarion_max_pool2d : clarion_avg_pool2d, x, &params);
    ctx_set_output(ctx, 0, from_image(ctx, y, params.layout));
}

const operator_row window_rows[] = {
    {"Conv", DTYPES_FLOAT, .obstacle = window_obstacle, .half_inputs = INPUT(1), .run = run_conv},
    {"MaxPool", DTYPES_FLOAT | CLARION_DTYPE_BIT(CLARION_U8) | CLARION_DTYPE_BIT(CLARION_I8),
     SELECTS, .obstacle = pool_obstacle, .run = run_pool},
    {"AveragePool", DTYPES_FLOAT, .obstacle = pool_obstacle, .run = run_pool},
    {0},
};
