/* MaxPool and AveragePool. */
#include <string.h>

#include "onnxruntime/ops/window/window.h"

static const char *pool_obstacle(const node *n)
{
    integers kernel = attribute_integers(n, "kernel_shape"), pads = attribute_integers(n, "pads");
    for (size_t k = 0; k < pads.count && kernel.count; k++) {
        if (pads.at[k] >= kernel.at[k % kernel.count])
            return "its padding is as large as its window";
    }
    if (node_has_output(n, 1))
        return "it gives indices";
    for (size_t k = 0; k < kernel.count; k++) {
        if (integer_or(attribute_integers(n, "dilations"), k, 1) != 1)
            return "its window is dilated";
    }
    if (attribute_int(n, "ceil_mode", 0) && attribute_is(n, "auto_pad", "VALID"))
        return "ONNX's text and its shape inference disagree on VALID with ceil_mode";
    return window_obstacle(n);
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
    memcpy(params.kernel, w.kernel, sizeof params.kernel);
    memcpy(params.stride, w.stride, sizeof params.stride);
    memcpy(params.padding, w.padding, sizeof params.padding);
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

const operator_row pool_rows[] = {
    {"MaxPool", DTYPES_FLOAT | CLARION_DTYPE_BIT(CLARION_U8) | CLARION_DTYPE_BIT(CLARION_I8),
     SELECTS, .obstacle = pool_obstacle, .run = run_pool},
    {"AveragePool", DTYPES_FLOAT, .obstacle = pool_obstacle, .run = run_pool},
    {0},
};
