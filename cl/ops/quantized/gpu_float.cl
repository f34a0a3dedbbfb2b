/* gpu.cl's sums with x as it is. Each thread reads its own part of x, through the cache. */
#include "ops/quantized/step.cl"

/* Nothing is staged. */
#define STAGE_DECLARATION
#define STAGE_ARGUMENT

/*
 * Code i of each word, less its zero point. A GPU converts integers slowly. So the code stays where
 * it is, under an exponent that gives its lowest bit the value 1, and reads as `base` more than it
 * is.
 */
INLINE float4 centered_code(uint4 words, int i, float4 zeros)
{
    int bit = i * BITS % 16;
    uint exponent = (uint)(127 + 23 - bit) << 23;
    float base = as_float(exponent);
    float4 biased = as_float4((i * BITS < 16 ? words : words >> 16) & CODE_MASK << bit | exponent);
    return ZEROS_ARE_FLOATS ? biased - base - zeros : biased - (base + zeros);
}

/* Vector v of a step, times that of each row. */
INLINE void add_vector(float4 sums[ROWS], const float4 x[ROWS], const weight_step *w, int v)
{
    uint4 words = w->words[v * WIDTH / CODES_PER_WORD];
    float4 weights[WIDTH];
    FOR_EACH_ELEMENT (i, WIDTH)
        weights[i] = centered_code(words, v * WIDTH % CODES_PER_WORD + (int)i, w->zeros);
    FOR_EACH_ROW (r) {
        sums[r] = multiply_add(weights[0], x[r].s0, sums[r]);
        sums[r] = multiply_add(weights[1], x[r].s1, sums[r]);
        sums[r] = multiply_add(weights[2], x[r].s2, sums[r]);
        sums[r] = multiply_add(weights[3], x[r].s3, sums[r]);
    }
}

/* The same for both halves of a gated weight, with x from `first` on. */
INLINE void add_vectors(float4 sums[ROWS], float4 ups[ROWS], const __global A_t *a,
                        const gemm_args *p, index_t row, index_t first, const weight_step *w,
                        const weight_step *up, int v)
{
    float4 x[ROWS];
    FOR_EACH_ROW (r)
        x[r] = load_x(row_of_x(a, p, row + (int)r), p, first + v * WIDTH);
    add_vector(sums, x, w, v);
    if (GATED)
        add_vector(ups, x, up, v);
}

INLINE void add_steps(float4 sums[ROWS], float4 ups[ROWS], const __global A_t *a,
                      const __global B_t *b, const gemm_args *p, index_t row, index_t column,
                      int thread, int threads)
{
    NO_UNROLL
    for (index_t step = thread; step * STEP < p->k; step += threads) {
        weight_step w, up;
        load_step(&w, b, p, column, step);
        if (GATED)
            load_step(&up, b, p, column + p->n, step);
        float4 unscaled[ROWS], unscaled_ups[ROWS];
        FOR_EACH_ROW (r)
            unscaled[r] = unscaled_ups[r] = 0;
            /* Mesa leaves a loop here rolled on Mali and Adreno, and so keeps `w` in scratch
             * memory. */
#define ADD_VECTORS(v) add_vectors(unscaled, unscaled_ups, a, p, row, step *STEP, &w, &up, v)
        ADD_VECTORS(0), ADD_VECTORS(1), ADD_VECTORS(2), ADD_VECTORS(3);
#if STEP == 32
        ADD_VECTORS(4), ADD_VECTORS(5), ADD_VECTORS(6), ADD_VECTORS(7);
#endif
        FOR_EACH_ROW (r) {
            sums[r] = multiply_add(unscaled[r], w.scales, sums[r]);
            if (GATED)
                ups[r] = multiply_add(unscaled_ups[r], up.scales, ups[r]);
        }
    }
}
