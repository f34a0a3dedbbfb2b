/*
 * The cpu schedule's products with x in f32.
 *
 * Tiles of rows share a chunk of the panel, which is dequantised once into the first-level cache.
 * A single row multiplies each code as it is unpacked, and applies the scale once for each step.
 */
#include "ops/quantized/cpu_panel.cl"

typedef struct {
    float values[STEP];
} x_step;

/* Stage a block of x, of which `count` elements exist. */
INLINE void stage_block(__local x_step *to, const __global A_t *x, index_t stride, int count,
                        int block)
{
    for (int k = 0; k < block; k += WIDTH)
        ((__local vector_t *)to)[k / WIDTH] = load_padded(x + k * stride, stride, count - k);
}

/*
 * Code i of each lane's word, less its zero point, with no conversion. In a float whose exponent
 * gives the code's lowest bit the value 1, the code reads as `base` + code. With all bits of the
 * exponent set beforehand, a single AND picks out both that exponent and the code.
 *
 * For an integer zero point the difference is exact. To subtract its product with the sum of x from
 * a step's sum instead would cancel, and would turn an infinite x into NaN.
 */
INLINE float16 centered_code(uint16 word, int i, float16 zeros, uint exponent_bits)
{
    int bit = i * BITS % 16;
    uint16 half_word = (i * BITS < 16 ? word : word >> 16) | exponent_bits;
    float base = 1 << (23 - bit);
    float16 biased = as_float16(half_word & (as_uint(base) | CODE_MASK << bit));
    return ZEROS_ARE_FLOATS ? biased - base - zeros : biased - (base + zeros);
}

/* Knowing the constant, LLVM would move the OR after the AND, and so repeat it for each code. */
INLINE uint hidden_exponent_bits(void)
{
    volatile uint bits = 0x7F800000u;
    return bits;
}

OUT_OF_LINE void multiply_row(const __local x_step *x, __local float16 *sum, const panel_chunk *w)
{
    uint exponent_bits = hidden_exponent_bits();
    float16 total = 0;
    NO_UNROLL
    for (index_t step = 0; step < w->steps; step++) {
        prefetch_step(w, step);
        float16 zeros = step_zeros(w, step);
        float16 parts[2] = {-0.0f, -0.0f}; /* Two, to hide the latency of an addition. */
        NO_UNROLL
        for (index_t i = 0; i < STEP_WORDS; i++) {
            uint16 word = step_word(w, step, i);
            UNROLL
            for (int j = 0; j < CODES_PER_WORD; j++)
                parts[j % 2] = multiply_add(centered_code(word, j, zeros, exponent_bits),
                                            x[step].values[i * CODES_PER_WORD + j], parts[j % 2]);
        }
        total = multiply_add(parts[0] + parts[1], step_scales(w, step), total);
    }
    *sum += total;
}

OUT_OF_LINE void dequantize_chunk(__local float16 *restrict weights, const panel_chunk *w)
{
    uint exponent_bits = hidden_exponent_bits();
    NO_UNROLL
    for (index_t step = 0; step < w->steps; step++) {
        prefetch_step(w, step);
        float16 zeros = step_zeros(w, step), scales = step_scales(w, step);
        NO_UNROLL
        for (int i = 0; i < STEP_WORDS; i++) {
            uint16 word = step_word(w, step, i);
            UNROLL
            for (int j = 0; j < CODES_PER_WORD; j++)
                *weights++ = centered_code(word, j, zeros, exponent_bits) * scales;
        }
    }
}

OUT_OF_LINE void multiply_tile(ROWS_PARAMETERS, const __local float16 *weights, int steps)
{
    float16 tile[TILE_ROWS];
    const __local float *rows[TILE_ROWS];
    FOR_EACH_ELEMENT (r, TILE_ROWS) {
        tile[r] = 0;
        rows[r] = (const __local lane_t *)(x + r * x_stride);
    }
    NO_UNROLL
    for (index_t k = 0; k < steps * STEP; k += 4) {
        UNROLL
        for (int i = 0; i < 4; i++)
            FOR_EACH_ELEMENT (r, TILE_ROWS)
                tile[r] = multiply_add(rows[r][k + i], weights[k + i], tile[r]);
    }
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        sums[r * sums_stride] += tile[r];
}

/* Add the chunk's products to the sums of these rows. `weights` has room for the chunk. */
INLINE void multiply_chunk(ROWS_PARAMETERS, int rows, const panel_chunk *w,
                           __local float16 *weights)
{
    if (rows >= TILE_ROWS)
        dequantize_chunk(weights, w);
    int r = 0;
    for (; r + TILE_ROWS <= rows; r += TILE_ROWS)
        multiply_tile(x + r * x_stride, x_stride, sums + r * sums_stride, sums_stride, weights,
                      w->steps);
    for (; r < rows; r++)
        multiply_row(x + r * x_stride, sums + r * sums_stride, w);
}
