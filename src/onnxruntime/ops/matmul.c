/* Matrix products. */
#include "onnxruntime/ops/step.h"

static clarion_tensor *apply_layer(step *s)
{
    const layer *l = s->node->layer;
    clarion_tensor *x = s->inputs[0];
    if (s->node->outputs[0]->is_widened)
        x = step_cast(s, x, CLARION_F32);
    return CALL(s, clarion_linear_packed, x, l->packed, l->bias_tensor, &l->activation);
}

static clarion_tensor *multiply(step *s, clarion_tensor *a, clarion_tensor *b)
{
    clarion_dtype sums = s->node->outputs[0]->is_widened ? CLARION_F32 : CLARION_DTYPE_NONE;
    return CALL(s, clarion_matmul, a, b, sums);
}

static void run_matmul(step *s)
{
    step_yield(s, 0, s->node->layer ? apply_layer(s) : multiply(s, s->inputs[0], step_input(s, 1)));
}

static clarion_tensor *gemm_operand(step *s, size_t k, const char *transposes)
{
    clarion_tensor *x = step_input(s, k);
    if (!attribute_int(s->node, transposes, 0) || shape_of(x).rank < 2)
        return x;
    return CALL(s, clarion_matrix_transpose, x);
}

static clarion_tensor *gemm(step *s)
{
    double alpha = attribute_real(s->node, "alpha", 1), beta = attribute_real(s->node, "beta", 1);
    clarion_tensor *a = gemm_operand(s, 0, "transA"), *b = gemm_operand(s, 1, "transB");
    clarion_tensor *c = beta == 0 ? NULL : step_input(s, 2);
    if (alpha == 1 && !c)
        return multiply(s, a, b);
    /* The sums of halves stay f32 until they are scaled. */
    bool is_half = dtype_in(clarion_tensor_dtype(s->inputs[0]), DTYPES_HALF);
    clarion_tensor *ab = CALL(s, clarion_matmul, a, b, is_half ? CLARION_F32 : CLARION_DTYPE_NONE);
    if (!c)
        return EVAL(s, "alpha * ab", step_real(s, alpha), ab);
    return EVAL(s, "alpha * ab + beta * c", step_real(s, alpha), ab, step_real(s, beta), c);
}

static void run_gemm(step *s)
{
    step_yield(s, 0, s->node->layer ? apply_layer(s) : gemm(s));
}

const operator_row product_rows[] = {
    {"MatMul", DTYPES_FLOAT | CLARION_DTYPE_BIT(CLARION_I32) | CLARION_DTYPE_BIT(CLARION_I64),
     .half_inputs = INPUT(0) | INPUT(1), .run = run_matmul},
    {"Gemm", DTYPES_FLOAT, .since = 7, .half_inputs = INPUT(0) | INPUT(1) | INPUT(2),
     .run = run_gemm},
    {0},
};
