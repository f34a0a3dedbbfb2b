/* Operations on the bits of integers. */
#include "math/integer/arithmetic.cl"

INLINE vector_t FN(op_bitwise_and)(vector_t a, vector_t b)
{
    return a & b;
}

INLINE vector_t FN(op_bitwise_or)(vector_t a, vector_t b)
{
    return a | b;
}

INLINE vector_t FN(op_bitwise_xor)(vector_t a, vector_t b)
{
    return a ^ b;
}

INLINE vector_t FN(op_bitwise_not)(vector_t x)
{
    return ~x;
}

/* OpenCL takes a count modulo the width, so one that is out of range needs its own answer. */
INLINE mask_t FN(is_shift_count)(vector_t b)
{
    return UNSIGNED(b) < (unsigned_lane_t)LANE_BITS;
}

INLINE vector_t FN(op_shift_left)(vector_t a, vector_t b)
{
    return FN(is_shift_count)(b) ? WRAPPED(UNSIGNED(a) << UNSIGNED(b)) : ZERO;
}

INLINE vector_t FN(op_shift_right)(vector_t a, vector_t b, bool arithmetic)
{
    if (arithmetic && IS_SIGNED)
        return a >> (FN(is_shift_count)(b) ? b : (vector_t)(LANE_BITS - 1));
    return FN(is_shift_count)(b) ? WRAPPED(UNSIGNED(a) >> UNSIGNED(b)) : ZERO;
}
