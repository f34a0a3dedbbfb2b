#include "onnxruntime/ops/linear.h"

#include "onnxruntime/ops/epilogue.h"

shape linear_product_shape(const op_context *ctx)
{
    const layer *l = ctx->node->layer;
    shape product = shape_of(ctx->inputs[0]);
    if (product.rank > 0)
        product.sizes[product.rank - 1] = layer_merged_channels(l) / (l->is_gated ? 2 : 1);
    return product;
}

static clarion_tensor *multiply(op_context *ctx, clarion_tensor *x, epilogue e)
{
    const layer *l = ctx->node->layer;
    if (!layer_is_quantized(l))
        return CALL(ctx, clarion_linear_packed_residual, x, l->packed, l->bias_tensor, e.residual,
                    e.activation);
    clarion_quantized_linear_params params = {
        .size = sizeof params,
        .activation = e.activation,
        .gated = l->is_gated,
        .int8_activations = allows_int8_activations(ctx->node),
    };
    return CALL(ctx, clarion_quantized_linear_packed, x, l->packed, l->bias_tensor, e.residual,
                &params);
}

void linear_set_outputs(op_context *ctx, clarion_tensor *y)
{
    if (ctx->node->output_count == 1) {
        ctx_set_output(ctx, 0, y);
        return;
    }
    int64_t first = 0;
    size_t k = 0;
    for (const layer *part = ctx->node->layer; part; part = part->next) {
        int64_t end = first + layer_channels(part);
        ctx_set_output(ctx, k++, ctx_slice(ctx, y, shape_of(y).rank - 1, first, end, 1));
        first = end;
    }
}

void linear_run(op_context *ctx)
{
    const node *n = ctx->node;
    clarion_tensor *x = ctx->inputs[0];
    shape product = linear_product_shape(ctx);
    epilogue e = epilogue_for(ctx, &product);
    if (n->outputs[0]->is_widened || e.is_deferred)
        x = ctx_cast(ctx, x, layer_compute_dtype(n->layer));
    if (!e.is_deferred && clarion_tensor_dtype(x) == n->outputs[0]->dtype)
        ctx->result = ctx_destination(ctx, 0, product);
    linear_set_outputs(ctx, epilogue_finish(ctx, e, multiply(ctx, x, e)));
}
