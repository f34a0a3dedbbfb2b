/*
 * The epilogue of a GEMM or a convolution: bias, residual, activation and store. The host has
 * defined HAS_BIAS, HAS_RESIDUAL and ACTIVATE(x, activation_args).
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

/* It may be the output itself. So only the work-item that will store these lanes may load them. */
INLINE vector_t epilogue_load_residual(const __global RESIDUAL_t *residual, index_t stride,
                                       int lanes)
{
#if !HAS_RESIDUAL
    return 0;
#elif SCHEDULE_CPU
    return LOAD(RESIDUAL, residual, stride, lanes);
#elif RESIDUAL_IS_ALIGNED /* With a branch on the stride, Intel's compiler 22.43 spills a tile. */
    return LOAD_RESIDUAL(residual, 1, lanes);
#else
    return LOAD_RESIDUAL_STRIDED(residual, stride, lanes);
#endif
}

INLINE void epilogue_write(vector_t result, __global OUT_t *out, index_t stride, int lanes)
{
    if (stride == 1)
        STORE_OUT(out, 1, lanes, result);
    else
        STORE_OUT_STRIDED(out, stride, lanes, result);
}

/* Add the bias and the residual to finished sums, apply the activation, and store them. */
INLINE void epilogue_store(vector_t sums, vector_t bias, vector_t residual, activation_args act,
                           __global OUT_t *out, index_t stride, int lanes)
{
    if (HAS_BIAS)
        sums = FN(op_add)(sums, bias);
    if (HAS_RESIDUAL)
        sums = FN(op_add)(sums, residual);
    epilogue_write(ACTIVATE(sums, act), out, stride, lanes);
}
