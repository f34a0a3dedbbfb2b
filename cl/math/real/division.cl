/*
 * Floor division and its remainder. A small divisor can leave a denormal remainder, which still
 * decides the floor, so the operands are scaled up by headroom() first.
 */
#include "math/real/fmod.cl"
#include "math/real/residual.cl"
#include "math/real/rounding.cl"

/* Where the floor is one less than the truncated quotient, given the truncated remainder. */
INLINE mask_t FN(floor_is_lower)(real_t left, real_t b)
{
    return (left != 0) & ((left < 0) != (b < 0));
}

INLINE real_t FN(op_remainder)(real_t a, real_t b)
{
    real_t scale = FN(headroom)(b), left = FN(scaled_fmod)(a, b, scale);
    return FN(unscaled)(FN(floor_is_lower)(left, b) ? left + b * scale : left, scale);
}

INLINE real_t FN(op_floor_divide)(real_t a, real_t b)
{
    real_t scale = FN(headroom)(b), left = FN(scaled_fmod)(a, b, scale);
    real_t whole = FN(op_round)(FN(quotient)(a * scale - left, b * scale));
    whole = FN(floor_is_lower)(left, b) ? whole - 1 : whole;
    whole = FN(with_sign_of)(FN(magnitude)(whole), AS_REAL(AS_BITS(a) ^ AS_BITS(b)));
    return b == 0 ? a * FN(with_sign_of)(REAL_INFINITY, b) : whole;
}

INLINE real_t FN(op_truncate_div)(real_t a, real_t b)
{
    return FN(op_trunc)(FN(quotient)(a, b));
}

INLINE real_t FN(op_round_divide)(real_t a, real_t b)
{
    return FN(op_round)(FN(nearest_quotient)(a, b));
}
