/* MatMul and Gemm. */
#include "onnxruntime/ops/linear.h"

static clarion_tensor *multiply(op_context *ctx, clarion_tensor *a, clarion_tensor *b)
{
    clarion_dtype sums = ctx->node->outputs[0]->is_widened ? CLARION_F32 : CLARION_DTYPE_NONE;
    return CALL(ctx, clarion_matmul, a, b, sums);
}

static void run_matmul(op_context *ctx)
{
    if (ctx->node->layer)
        linear_run(ctx);
    else
        ctx_set_output(ctx, 0, multiply(ctx, ctx->inputs[0], ctx_input(ctx, 1)));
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
    if (ctx->node->layer)
        linear_run(ctx);
    else
        ctx_set_output(ctx, 0, gemm(ctx));
}

const operator_row matmul_rows[] = {
    {"MatMul", DTYPES_FLOAT | CLARION_DTYPE_BIT(CLARION_I32) | CLARION_DTYPE_BIT(CLARION_I64),
     .half_inputs = INPUT(0) | INPUT(1), .work = WORK_GEMM, .run = run_matmul},
    {"Gemm", DTYPES_FLOAT, .since = 7, .half_inputs = INPUT(0) | INPUT(1) | INPUT(2),
     .work = WORK_GEMM, .run = run_gemm},
    {0},
};
