/*
 * What the kernels of quantized_linear share. They take GEMM_PARAMETERS: x is A, the packed weight
 * is B, which p.quantized describes, and there is no batch. p.n counts the columns of the output.
 * If the host has defined GATED as 1, the weight has twice as many channels, and p.n is a multiple
 * of PANEL.
 */
#include "ops/gemm/gemm.cl"
#include "ops/quantized/weight.cl"

/* Finish a vector of the output. With GATED, `up` has the sums of the channels p.n further on. */
INLINE void quantized_epilogue(vector_t sums, vector_t up, index_t row, index_t column,
                               const gemm_args *p, __global OUT_t *out, const __global BIAS_t *bias,
                               const __global RESIDUAL_t *residual, activation_args act)
{
#if GATED
    if (HAS_BIAS) {
        index_t stride = p->bias.column_stride;
        bias += p->bias.offset + column * stride;
        sums += epilogue_load_bias(bias, stride, WIDTH);
        up += epilogue_load_bias(bias + p->n * stride, stride, WIDTH);
    }
    epilogue_write(ACTIVATE(sums, act) * up, out + gemm_offset(&p->out, p->out.offset, row, column),
                   p->out.column_stride, WIDTH);
#else
    gemm_origins at = {p->a.offset, 0, p->out.offset, p->bias.offset, p->residual.offset};
    gemm_epilogue(sums, row, column, p, at, out, bias, residual, act);
#endif
}
