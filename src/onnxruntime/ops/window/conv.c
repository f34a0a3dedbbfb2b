#include "onnxruntime/ops/window/conv.h"

#include <string.h>

#include "onnxruntime/ops/epilogue.h"

clarion_conv2d_params conv2d_params_of(const node *n, const window *w)
{
    clarion_conv2d_params params;
    clarion_conv2d_params_init(&params, sizeof params);
    memcpy(params.stride, w->stride, sizeof params.stride);
    memcpy(params.padding, w->padding, sizeof params.padding);
    memcpy(params.dilation, w->dilation, sizeof params.dilation);
    params.groups = attribute_int(n, "group", 1);
    params.layout = CLARION_NHWC;
    return params;
}

shape conv_product_shape(const op_context *ctx, const window *w, int64_t channels)
{
    shape product = shape_of(ctx->inputs[0]);
    product.sizes[1] = channels;
    for (size_t axis = 2; axis < product.rank && !ctx->status; axis++) {
        size_t d = axis + w->axes - product.rank;
        int64_t padded = w->padding[d] + product.sizes[axis] + w->padding[d + w->axes];
        product.sizes[axis] = (padded - window_span(w, d)) / w->stride[d] + 1;
    }
    return product;
}

static clarion_tensor *apply_layer(op_context *ctx, clarion_tensor *x, const window *w,
                                   const clarion_conv2d_params *params)
{
    const layer *l = ctx->node->layer;
    shape product = conv_product_shape(ctx, w, l->weight->shape.sizes[0]);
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
    window w = read_window(ctx, kernel_of_weight(&weight));
    clarion_conv2d_params params = conv2d_params_of(ctx->node, &w);

    clarion_tensor *x = ctx_channels_last(ctx, as_image(ctx, ctx->inputs[0]));
    if (l) {
        ctx_set_output(ctx, 0, apply_layer(ctx, x, &w, &params));
        return;
    }
    clarion_tensor *y = CALL(ctx, clarion_conv2d, x, as_image(ctx, ctx_input(ctx, 1)),
                             ctx_input(ctx, 2), &params, NULL);
    ctx_set_output(ctx, 0, from_image(ctx, y, CLARION_NHWC));
}

const operator_row conv_rows[] = {
    {"Conv", DTYPES_FLOAT, .obstacle = window_obstacle, .half_inputs = INPUT(1), .run = run_conv},
    {0},
};
