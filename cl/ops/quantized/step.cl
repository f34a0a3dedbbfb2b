/*
 * What gpu.cl's thread takes at a time: a *step* of STEP codes within one block, for the WIDTH
 * channels that one load of 16 bytes reaches. It keeps their sums for ROWS rows of x. If GATED, it
 * keeps those of the channels p.n further on too, as `ups`.
 */
#include "ops/quantized/linear.cl"

#define STEP_WORDS (STEP / CODES_PER_WORD)

#if ROWS > 1
#define FOR_EACH_ROW(r) FOR_EACH_ELEMENT (r, ROWS)
#else
#define FOR_EACH_ROW ONLY_AT_ZERO
#endif
#if STEP_WORDS > 1
#define FOR_EACH_WORD(i) FOR_EACH_ELEMENT (i, STEP_WORDS)
#else
#define FOR_EACH_WORD ONLY_AT_ZERO
#endif

typedef struct {
    uint4 words[STEP_WORDS];
    float4 scales, zeros;
} weight_step;

INLINE void load_step(weight_step *w, const __global B_t *b, const gemm_args *p, index_t channel,
                      index_t step)
{
    const quantized_weight *q = &p->quantized;
    const __global int *words = codes_of(b, q, channel) + step * (STEP_WORDS * PANEL);
    FOR_EACH_WORD (i)
        w->words[i] = as_uint4(*(const __global int4 *)(words + i * PANEL));
    index_t block = step * STEP >> q->block_shift;
    w->scales = load_scales(scales_of(b, q, channel) + block * PANEL);
    w->zeros = load_zeros(zeros_of(b, q, channel) + block * PANEL);
}

/* Rows past the last repeat it, and their sums are never stored. */
INLINE const __global A_t *row_of_x(const __global A_t *a, const gemm_args *p, index_t row)
{
    return a + p->a.offset + least(row, p->m - 1) * p->a.row_stride;
}

/* A vector of a row, with zeros past K. An aligned x has only whole steps. */
INLINE float4 load_x(const __global A_t *x, const gemm_args *p, index_t k)
{
#if A_IS_ALIGNED
    return LOAD_A(x + k, 1, WIDTH);
#else
    index_t first = least(k, p->k - 1), stride = p->a.column_stride;
    float4 values = LOAD_A_STRIDED(x + first * stride, stride, least(p->k - first, WIDTH));
    return keep_first_lanes(values, least(p->k - k, WIDTH));
#endif
}
