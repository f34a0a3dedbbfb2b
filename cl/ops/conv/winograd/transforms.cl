/*
 * Winograd's minimal filtering, F(m, r): m outputs of a filter of r taps, from POINTS = m + r - 1
 * products. It is Toom-Cook multiplication, transposed. The points are 0, then pairs +p and -p,
 * and then infinity. Each transform works in place.
 */
#include "ops/conv/winograd/args.h"
#include "ops/gemm/operands.cl"

#define POINTS (IS_SQUARE ? SQUARE_POINTS : LINE_POINTS)
#define MAX_TAPS (IS_SQUARE ? SQUARE_TAPS : LINE_TAPS)
#define PAIRS (POINTS / 2 - 1)

/* Their powers are exact. For a square, the usual 1 and 2 would give several times the error. */
INLINE lane_t point(int pair)
{
    if (IS_SQUARE)
        return pair == 0 ? 0.625f : 1.5f;
    return pair == 0 ? 1.0f : pair == 1 ? 2.0f : 0.5f;
}

INLINE lane_t squared_point(int pair)
{
    return point(pair) * point(pair);
}

/* Apply z^2 - p^2, where z is a shift by one element. The last two elements become void. */
INLINE void cancel_pair(vector_t x[POINTS], int pair)
{
    UNROLL
    for (int i = 0; i < POINTS - 2; i++)
        x[i] = multiply_add(-squared_point(pair), x[i], x[i + 2]);
}

/* For each point, apply the polynomial whose roots are the other finite points. */
INLINE void transform_input(vector_t x[POINTS])
{
    vector_t given[POINTS], rest[POINTS];
    UNROLL
    for (int i = 0; i < POINTS; i++)
        given[i] = x[i];
    UNROLL
    for (int pair = 0; pair < PAIRS; pair++) {
        UNROLL
        for (int i = 0; i < POINTS; i++)
            rest[i] = given[i];
        UNROLL
        for (int other = 0; other < PAIRS; other++)
            if (other != pair)
                cancel_pair(rest, other);
        x[2 * pair + 1] = multiply_add(point(pair), rest[1], rest[2]);
        x[2 * pair + 2] = multiply_add(-point(pair), rest[1], rest[2]);
    }
    cancel_pair(rest, PAIRS - 1);
    x[0] = rest[0];
    x[POINTS - 1] = rest[1];
}

/* Evaluate the polynomial of the first `taps` elements. Those up to MAX_TAPS must be zeros. */
INLINE void transform_weight(vector_t x[POINTS], int taps)
{
    vector_t given[MAX_TAPS];
    UNROLL
    for (int i = 0; i < MAX_TAPS; i++) {
        given[i] = x[i];
        if (i < taps)
            x[POINTS - 1] = given[i];
    }
    UNROLL
    for (int pair = 0; pair < PAIRS; pair++) {
        vector_t even = given[MAX_TAPS - 1], odd = given[MAX_TAPS - 2];
        UNROLL
        for (int i = MAX_TAPS - 3; i >= 0; i -= 2) {
            even = multiply_add(squared_point(pair), even, given[i]);
            if (i > 0)
                odd = multiply_add(squared_point(pair), odd, given[i - 1]);
        }
        x[2 * pair + 1] = multiply_add(point(pair), odd, even);
        x[2 * pair + 2] = multiply_add(-point(pair), odd, even);
    }
}

/* The value of transform_input()'s polynomial for a pair, at either of its points. */
INLINE lane_t lagrange_divisor(int pair)
{
    lane_t product = 2 * squared_point(pair);
    UNROLL
    for (int other = 0; other < PAIRS; other++)
        if (other != pair)
            product *= squared_point(pair) - squared_point(other);
    return product;
}

/* From the sums of products at each point to the first `outputs` elements. */
INLINE void transform_output(vector_t x[POINTS], int outputs)
{
    vector_t even[PAIRS], odd[PAIRS], at_infinity = x[POINTS - 1];
    lane_t factors[PAIRS], divisor_at_zero = 1;
    UNROLL
    for (int pair = 0; pair < PAIRS; pair++) {
        even[pair] = x[2 * pair + 1] + x[2 * pair + 2];
        odd[pair] = x[2 * pair + 1] - x[2 * pair + 2];
        factors[pair] = 1 / lagrange_divisor(pair);
        divisor_at_zero *= -squared_point(pair);
    }
    UNROLL
    for (int i = 0; i < POINTS - 1; i++) {
        x[i] = i == 0 ? x[0] * (1 / divisor_at_zero) : i == outputs - 1 ? at_infinity : 0;
        UNROLL
        for (int pair = 0; pair < PAIRS; pair++) {
            x[i] = multiply_add(factors[pair], i % 2 ? odd[pair] : even[pair], x[i]);
            factors[pair] *= point(pair);
        }
    }
}
