/*
 * The epilogue of a GEMM or a convolution: bias, activation and store. The host has defined
 * HAS_BIAS and ACTIVATE(x, activation_args).
 */
#include "ops/gemm/operands.cl"

/* The activation's numeric attributes, in the order of its row in elementwise.def. */
typedef struct {
    lane_t at[3];
} activation_args;

INLINE vector_t epilogue_load_bias(const __global BIAS_t *bias, index_t stride, int lanes)
{
#if HAS_BIAS
    return stride == 0 ? LOAD_BIAS_STRIDED(bias, 0, 1) : LOAD(BIAS, bias, stride, lanes);
#else
    return 0;
#endif
}

/* Add the bias to finished sums, apply the activation, and store them. */
INLINE void epilogue_store(vector_t sums, vector_t bias, activation_args act, __global OUT_t *out,
                           index_t stride, int lanes)
{
    vector_t result = ACTIVATE(HAS_BIAS ? FN(op_add)(sums, bias) : sums, act);
    if (stride == 1)
        STORE_OUT(out, 1, lanes, result);
    else
        STORE_OUT_STRIDED(out, stride, lanes, result);
}
