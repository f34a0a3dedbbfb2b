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
    float4 weights[WIDTH];
    FOR_EACH_ELEMENT (i, WIDTH) {
        int code = v * WIDTH + (int)i;
        weights[i] =
            centered_code(w->words[code / CODES_PER_WORD], code % CODES_PER_WORD, w->zeros);
    }
    FOR_EACH_ELEMENT (r, ROWS) {
        sums[r] = multiply_add(weights[0], x[r].s0, sums[r]);
        sums[r] = multiply_add(weights[1], x[r].s1, sums[r]);
        sums[r] = multiply_add(weights[2], x[r].s2, sums[r]);
        sums[r] = multiply_add(weights[3], x[r].s3, sums[r]);
    }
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
        float4 unscaled[ROWS], unscaled_ups[ROWS], x[STEP / WIDTH][ROWS];
        FOR_EACH_ELEMENT (r, ROWS)
            unscaled[r] = unscaled_ups[r] = 0;
        FOR_EACH_ELEMENT (v, STEP / WIDTH) {
            FOR_EACH_ELEMENT (r, ROWS)
                x[v][r] = load_x(row_of_x(a, p, row + (int)r), p, step * STEP + (int)v * WIDTH);
            add_vector(unscaled, x[v], &w, v);
            if (GATED)
                add_vector(unscaled_ups, x[v], &up, v);
        }
        FOR_EACH_ELEMENT (r, ROWS) {
            sums[r] = multiply_add(unscaled[r], w.scales, sums[r]);
            if (GATED)
                ups[r] = multiply_add(unscaled_ups[r], up.scales, ups[r]);
        }
    }
}
