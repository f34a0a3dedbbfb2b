/*
 * What products, convolutions and pools are written with. T is the type of their sums.
 *
 * The host has bound A, B, OUT and perhaps BIAS, each for lanes that are adjacent and, with
 * _STRIDED after its name, for any others. It has also defined IS_INTEGER, HAS_BIAS, and
 * ACTIVATE(x, numbers).
 */
#include "storage/access.cl"

#define LOAD(name, p, stride, lanes)                                                               \
    ((stride) == 1 ? LOAD_##name(p, 1, lanes) : LOAD_##name##_STRIDED(p, stride, lanes))

/* The activation's attributes. */
typedef struct {
    lane_t at[3];
} numbers;

INLINE index_t greatest(index_t a, index_t b)
{
    return a > b ? a : b;
}

/* a b + sum. Integers wrap. */
INLINE vector_t add_product(vector_t a, vector_t b, vector_t sum)
{
#if IS_INTEGER
    return FN(op_add)(FN(op_multiply)(a, b), sum);
#else
    return FN(mul_add)(a, b, sum);
#endif
}

/* `x` in the lanes that are `wanted`, and `other` in the rest. */
INLINE vector_t choose(i32_vector wanted, vector_t x, vector_t other)
{
    return CONVERT(signed_lane_t, wanted) ? x : other;
}

INLINE vector_t first_lanes(vector_t x, int lanes)
{
    return choose(LANE_NUMBERS < lanes, x, 0);
}

/* Add the bias to finished sums, apply the activation, and store them. */
INLINE void finish(vector_t sums, int lanes, __global OUT_t *out, index_t stride,
                   const __global BIAS_t *bias, index_t bias_stride, numbers n)
{
#if HAS_BIAS
    sums = FN(op_add)(sums, bias_stride == 0 ? LOAD_BIAS_STRIDED(bias, 0, 1)
                                             : LOAD(BIAS, bias, bias_stride, lanes));
#endif
    vector_t result = ACTIVATE(sums, n);
    if (stride == 1)
        STORE_OUT(out, 1, lanes, result);
    else
        STORE_OUT_STRIDED(out, stride, lanes, result);
}
