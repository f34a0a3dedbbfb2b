/*
 * gpu.cl's sums with x rounded to int8. The work-group rounds a chunk of its rows into local
 * memory, a step for each work-item. A *quad* is four bytes for one integer dot product. Those of
 * the weight take a shift and a mask, so x is stored in the order that this leaves.
 */
#include "lib/integer_dot.cl"
#include "ops/quantized/step.cl"

#define QUADS (STEP / 4)
#define QUADS_PER_WORD (CODES_PER_WORD / 4)

/* Codes of 8 bits are made signed, by taking this from each. */
#define CODE_BIAS (BITS == 8 ? 128 : 0)

/* For each work-item: its step's quads, and then the scale and the sum of the rounded elements. */
#define STAGE_DECLARATION                                                                          \
    __local uint4 quads[QUADS / 4 * GROUP_SIZE];                                                   \
    __local float2 factors[GROUP_SIZE];
#define STAGE_PARAMETER , __local uint4 *quads, __local float2 *factors
#define STAGE_ARGUMENT , quads, factors

/* Where part i of a step's quads lies. The steps of neighbouring threads are neighbours. */
#define QUADS_AT(slot, i) ((int)(i)*GROUP_SIZE + (slot))

INLINE uint4 weight_quad(const weight_step *w, int i)
{
    uint4 words = w->words[i / QUADS_PER_WORD];
    return BITS == 8 ? words ^ 0x80808080u
                     : words >> i % QUADS_PER_WORD * BITS & CODE_MASK * 0x01010101u;
}

/* Magnitudes are compared as bits, in whose order a NaN is above infinity. */
INLINE int4 greater_magnitudes(int4 most, float4 x)
{
    return max(most, as_int4(x) & INT_MAX);
}

/* The greatest magnitude in the block of a step whose vectors are `own`. */
INLINE float block_maximum(const float4 own[QUADS], const __global A_t *x, const gemm_args *p,
                           index_t step)
{
    /* This floor keeps the scale and its inverse normal. */
    int4 most = as_int(127 * FLT_MIN);
    FOR_EACH_ELEMENT (v, QUADS)
        most = greater_magnitudes(most, own[v]);
    index_t block = (index_t)1 << p->quantized.block_shift, first = step * STEP & -block;
    index_t end = block > STEP ? least(first + block, p->k) : first;
    for (index_t k = first; k < end; k += WIDTH)
        most = greater_magnitudes(most, load_x(x, p, k));
    return as_float(max(max(most.x, most.y), max(most.z, most.w)));
}

INLINE void round_step(const __global A_t *x, const gemm_args *p, index_t step,
                       int slot STAGE_PARAMETER)
{
    float4 values[QUADS];
    FOR_EACH_ELEMENT (v, QUADS)
        values[v] = load_x(x, p, step * STEP + (int)v * WIDTH);
    float most = block_maximum(values, x, p, step);
    float scale = most < INFINITY ? most / 127 : NAN, inverse = 1 / scale;

    /* Adding this rounds to an integer, which the lowest byte then holds. */
    const float rounder = 0x1.8p23f;
    uint bytes[STEP], packed[QUADS];
    FOR_EACH_ELEMENT (v, QUADS) {
        uint4 rounded = as_uint4(multiply_add(values[v], inverse, rounder)) & 0xFFu;
        TO_LANES(bytes + v * WIDTH, rounded);
    }
    int sum = 0;
    FOR_EACH_ELEMENT (i, QUADS) {
        size_t k = i / QUADS_PER_WORD * CODES_PER_WORD + i % QUADS_PER_WORD;
        packed[i] = bytes[k] + (bytes[k + QUADS_PER_WORD] << 8) +
                    (bytes[k + 2 * QUADS_PER_WORD] << 16) + (bytes[k + 3 * QUADS_PER_WORD] << 24);
        sum = dot_bytes(packed[i], 0x01010101u, sum);
    }
    FOR_EACH_ELEMENT (i, QUADS / 4)
        quads[QUADS_AT(slot, i)] = FROM_LANES(uint4, packed + 4 * i);
    factors[slot] = (float2)(scale, sum);
}

/* The product of a step of the weight with the one of x in `slot`, plus `sums`. */
INLINE float4 add_step(float4 sums, const weight_step *w, int slot STAGE_PARAMETER)
{
    int4 dots = 0;
    UNROLL
    for (int i = 0; i < QUADS; i += 4) {
        uint4 x = quads[QUADS_AT(slot, i / 4)];
        dots = dot_channels(weight_quad(w, i), x.s0, dots);
        dots = dot_channels(weight_quad(w, i + 1), x.s1, dots);
        dots = dot_channels(weight_quad(w, i + 2), x.s2, dots);
        dots = dot_channels(weight_quad(w, i + 3), x.s3, dots);
    }
    float2 factor = factors[slot];
    float4 centered = multiply_add(CODE_BIAS - w->zeros, factor.y, convert_float4(dots));
    return multiply_add(centered * factor.x, w->scales, sums);
}

INLINE void add_steps(float4 sums[ROWS], float4 ups[ROWS], const __global A_t *a,
                      const __global B_t *b, const gemm_args *p, index_t row, index_t column,
                      int thread, int threads STAGE_PARAMETER)
{
    const int chunk = GROUP_SIZE / ROWS, slot = get_local_id(0);
    const __global A_t *x = row_of_x(a, p, row + slot / chunk);
    NO_UNROLL
    for (index_t first = 0; first * STEP < p->k; first += chunk) {
        index_t own = first + (slot & (chunk - 1));
        if (own * STEP < p->k)
            round_step(x, p, own, slot STAGE_ARGUMENT);
        barrier(CLK_LOCAL_MEM_FENCE);
        NO_UNROLL
        for (int i = thread; i < chunk && (first + i) * STEP < p->k; i += threads) {
            weight_step w, up;
            load_step(&w, b, p, column, first + i);
            if (GATED)
                load_step(&up, b, p, column + p->n, first + i);
            FOR_EACH_ROW (r) {
                sums[r] = add_step(sums[r], &w, (int)r * chunk + i STAGE_ARGUMENT);
                if (GATED)
                    ups[r] = add_step(ups[r], &up, (int)r * chunk + i STAGE_ARGUMENT);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
