/*
 * Vector helpers for GEMM, convolution and pooling. T is the type of their sums.
 *
 * The host has bound A, B, OUT, BIAS and RESIDUAL twice each: for adjacent lanes, and with _STRIDED
 * after the name for any stride. For each, such as A, it has also defined A_IS_ALIGNED, the type
 * A_vector of a vector as it is stored, and WIDEN_A() of such a vector. And it has defined
 * IS_INTEGER.
 */
#include "lib/storage/access.cl"

#define LOAD(name, p, stride, lanes)                                                               \
    ((stride) == 1 ? LOAD_##name(p, 1, lanes) : LOAD_##name##_STRIDED(p, stride, lanes))

INLINE index_t greatest(index_t a, index_t b)
{
#ifdef MISCOMPARES_WIDENED_INT
    return max(a, b);
#else
    return a > b ? a : b;
#endif
}

/* a b + sum. Integers wrap. */
INLINE vector_t multiply_add(vector_t a, vector_t b, vector_t sum)
{
#if IS_INTEGER
    return FN(op_add)(FN(op_multiply)(a, b), sum);
#else
    return FN(mul_add)(a, b, sum);
#endif
}

/* `x` in the lanes that are `wanted`, and `other` in the rest. */
INLINE vector_t select_lanes(i32_vector wanted, vector_t x, vector_t other)
{
#if defined(MISCOMPARES_WIDENED_INT) && LANE_BITS == 64
    return bitselect(other, x, AS(lane_t, CONVERT(long, wanted)));
#else
    return CONVERT(signed_lane_t, wanted) ? x : other;
#endif
}

INLINE vector_t keep_first_lanes(vector_t x, int lanes)
{
    return select_lanes(LANE_NUMBERS < lanes, x, 0);
}
