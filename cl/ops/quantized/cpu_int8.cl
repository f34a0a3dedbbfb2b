/*
 * The cpu schedule's products with x rounded to int8.
 *
 * One shift and one mask leave a *quad* of four codes in the bytes of each lane's word. x is staged
 * in the order of those quads. A step's products are summed exactly, in 16 bits and then in 32.
 * Codes of 8 bits are taken as two *digits* of 4, so that no 16-bit sum exceeds 16 * 15 * 127.
 */
#include "lib/pair_dot.cl"
#include "ops/quantized/cpu_panel.cl"

#define DIGIT_BITS (BITS < 4 ? BITS : 4)
#define DIGIT_MASK (((1u << DIGIT_BITS) - 1) * 0x01010101u)
#define QUADS_PER_WORD (CODES_PER_WORD / 4)

#if BITS == 2
#define IN_QUADS(x) (x).s048c159d26ae37bf
#elif BITS == 4
#define IN_QUADS(x) (x).s024613578ace9bdf
#else
#define IN_QUADS(x) (x)
#endif

typedef struct {
    uint quads[STEP / 4];
    float scale;
    float sum; /* Of the rounded elements, for the zero points. */
} x_step;

/* The greatest magnitude, as bits, in whose order a NaN is above infinity. */
INLINE int largest_bits(const __global A_t *x, index_t stride, int count)
{
    int16 all = 0;
    for (int k = 0; k < count; k += WIDTH)
        all = max(all, as_int16(load_padded(x + k * stride, stride, count - k)) & INT_MAX);
    int8 eight = max(all.lo, all.hi);
    int4 four = max(eight.lo, eight.hi);
    int2 two = max(four.lo, four.hi);
    return max(two.x, two.y);
}

INLINE int add_lanes(int16 all)
{
    int8 eight = all.lo + all.hi;
    int4 four = eight.lo + eight.hi;
    int2 two = four.lo + four.hi;
    return two.x + two.y;
}

/* Stage a block of x, of which `count` elements exist. If one is not finite, the scale is NaN. */
INLINE void stage_block(__local x_step *to, const __global A_t *x, index_t stride, int count,
                        int block)
{
    /* `smallest` keeps the scale and its inverse normal. Adding `rounder` leaves no fraction. */
    const float smallest = 127 * 2 * FLT_MIN, rounder = 0x1.8p23f;
    int bits = max(largest_bits(x, stride, count), as_int(smallest));
    float largest = bits < as_int(INFINITY) ? as_float(bits) : NAN;
    float scale = largest / 127, inverse = 127 / largest;
    for (int first = 0; first < block; first += STEP, to++) {
        int16 sums = 0;
        UNROLL
        for (int i = 0; i < STEP / WIDTH; i++) {
            int k = first + i * WIDTH;
            float16 scaled = load_padded(x + k * stride, stride, count - k) * inverse;
            int16 rounded = as_int16(as_uint16(scaled + rounder) << 24) >> 24;
            vstore4(as_uint4(IN_QUADS(convert_char16(rounded))), i, to->quads);
            sums += rounded;
        }
        to->scale = scale;
        to->sum = add_lanes(sums);
    }
}

/* Each row's dot products with the digits that start at bit `shift` of a step's codes. */
INLINE void dot_digits(int16 dots[TILE_ROWS], const __local x_step *x, index_t x_stride, int rows,
                       const panel_chunk *w, index_t step, int shift)
{
    short16 low[TILE_ROWS], high[TILE_ROWS];
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        low[r] = high[r] = 0;
    NO_UNROLL
    for (index_t i = 0; i < STEP_WORDS; i++) {
        uint16 word = step_word(w, step, i);
        UNROLL
        for (int j = 0; j < QUADS_PER_WORD; j++) {
            uint16 digits = word >> (j * BITS + shift) & DIGIT_MASK;
            FOR_EACH_ELEMENT (r, TILE_ROWS) {
                if (r < rows) {
                    uint quad = x[r * x_stride].quads[i * QUADS_PER_WORD + j];
                    low[r] += pair_products(digits.lo, quad);
                    high[r] += pair_products(digits.hi, quad);
                }
            }
        }
    }
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        dots[r] += (int16)(add_pairs(low[r]), add_pairs(high[r])) * (1 << shift);
}

/* `rows` is a constant, so that every sum has a register. */
INLINE void multiply_rows(ROWS_PARAMETERS, int rows, const panel_chunk *w)
{
    float16 totals[TILE_ROWS];
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        totals[r] = 0;
    NO_UNROLL
    for (index_t step = 0; step < w->steps; step++, x++) {
        prefetch_step(w, step);
        int16 dots[TILE_ROWS];
        FOR_EACH_ELEMENT (r, TILE_ROWS)
            dots[r] = 0;
        UNROLL
        for (int shift = 0; shift < BITS; shift += DIGIT_BITS)
            dot_digits(dots, x, x_stride, rows, w, step, shift);

        float16 zeros = step_zeros(w, step), scales = step_scales(w, step);
        FOR_EACH_ELEMENT (r, TILE_ROWS) {
            if (r < rows) {
                const __local x_step *own = x + r * x_stride;
                float16 centered = multiply_add(-zeros, own->sum, convert_float16(dots[r]));
                totals[r] = multiply_add(centered, scales * own->scale, totals[r]);
            }
        }
    }
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        if (r < rows)
            sums[r * sums_stride] += totals[r];
}

OUT_OF_LINE void multiply_row(const __local x_step *x, __local float16 *sum, const panel_chunk *w)
{
    multiply_rows(x, 0, sum, 0, 1, w);
}

OUT_OF_LINE void multiply_tile(ROWS_PARAMETERS, const panel_chunk *w)
{
    multiply_rows(x, x_stride, sums, sums_stride, TILE_ROWS, w);
}

/* Add the chunk's products to the sums of these rows. */
INLINE void multiply_chunk(ROWS_PARAMETERS, int rows, const panel_chunk *w, __local float16 *unused)
{
    int r = 0;
    for (; r + TILE_ROWS <= rows; r += TILE_ROWS)
        multiply_tile(x + r * x_stride, x_stride, sums + r * sums_stride, sums_stride, w);
    for (; r < rows; r++)
        multiply_row(x + r * x_stride, sums + r * sums_stride, w);
}
