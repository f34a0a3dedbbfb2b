/* MatMul and Gemm. */
#include "onnxruntime/ops/epilogue.h"

static clarion_tensor *apply_layer(op_context *ctx)
{
    const layer *l = ctx->node->layer;
    clarion_tensor *x = ctx->inputs[0];
    shape product = shape_of(x);
    if (product.rank > 0)
        product.sizes[product.rank - 1] = l->weight->shape.sizes[l->is_transposed ? 0 : 1];
    epilogue e = epilogue_for(ctx, &product);
    if (ctx->node->outputs[0]->is_widened || e.is_deferred)
        x = ctx_cast(ctx, x, dtype_compute(l->weight->dtype));
    if (!e.is_deferred && clarion_tensor_dtype(x) == ctx->node->outputs[0]->dtype)
        ctx->result = ctx_destination(ctx, 0, product);
    clarion_tensor *y = CALL(ctx, clarion_linear_packed_residual, x, l->packed, l->bias_tensor,
                             e.residual, e.activation);
    return epilogue_finish(ctx, e, y);
}

static clarion_tensor *multiply(op_context *ctx, clarion_tensor *a, clarion_tensor *b)
{
    clarion_dtype sums = ctx->node->outputs[0]->is_widened ? CLARION_F32 : CLARION_DTYPE_NONE;
    return CALL(ctx, clarion_matmul, a, b, sums);
}

static void run_matmul(op_context *ctx)
{
    ctx_set_output(ctx, 0,
                   ctx->node->layer ? apply_layer(ctx)
                                    : multiply(ctx, ctx->inputs[0], ctx_input(ctx, 1)));
}

static clarion_tensor *gemm_operand(op_context *ctx, size_t k, const char *transposes)
{
    clarion_tensor *x = ctx_input(ctx, k);
    if (!attribute_int(ctx->node, transposes, 0) || shape_of(x).rank < 2)
        return x;
    return CALL(ctx, clarion_matrix_transpose, x);
}

static clarion_tensor *gemm(op_context *ctx)
{
    double alpha = attribute_real(ctx->node, "alpha", 1),
           beta = attribute_real(ctx->node, "beta", 1);
    clarion_tensor *a = gemm_operand(ctx, 0, "transA"), *b = gemm_operand(ctx, 1, "transB");
    clarion_tensor *c = beta == 0 ? NULL : ctx_input(ctx, 2);
    if (alpha == 1 && !c)
        return multiply(ctx, a, b);
    /* With half inputs, the accumulated result stays f32 until it is scaled. */
    bool is_half = dtype_in(clarion_tensor_dtype(ctx->inputs[0]), DTYPES_HALF);
    clarion_tensor *ab =
        CALL(ctx, clarion_matmul, a, b, is_half ? CLARION_F32 : CLARION_DTYPE_NONE);
    if (!c)
        return EVAL(ctx, "alpha * ab", ctx_real(ctx, alpha), ab);
    return EVAL(ctx, "alpha * ab + beta * c", ctx_real(ctx, alpha), ab, ctx_real(ctx, beta), c);
}

static void run_gemm(op_context *ctx)
{
    ctx_set_output(ctx, 0, ctx->node->layer ? apply_layer(ctx) : gemm(ctx));
}

const operator_row matmul_rows[] = {
    {"MatMul", DTYPES_FLOAT | CLARION_DTYPE_BIT(CLARION_I32) | CLARION_DTYPE_BIT(CLARION_I64),
     .half_inputs = INPUT(0) | INPUT(1), .run = run_matmul},
    {"Gemm", DTYPES_FLOAT, .since = 7, .half_inputs = INPUT(0) | INPUT(1) | INPUT(2),
     .run = run_gemm},
    {0},
};
