/* Division with an integer quotient, and what it leaves. */
#include "math/real/fmod.cl"
#include "math/real/residual.cl"
#include "math/real/rounding.cl"

/* Where the quotient's floor lies below its truncation, given what that leaves. */
INLINE mask_t FN(floor_is_lower)(real_t left, real_t b)
{
    return (left != 0) & ((left < 0) != (b < 0));
}

INLINE real_t FN(op_remainder)(real_t a, real_t b)
{
    real_t left = FN(op_fmod)(a, b);
    return FN(floor_is_lower)(left, b) ? left + b : left;
}

INLINE real_t FN(op_floor_divide)(real_t a, real_t b)
{
    real_t left = FN(op_fmod)(a, b);
    real_t whole = FN(op_round)(FN(quotient)(a - left, b));
    whole = FN(floor_is_lower)(left, b) ? whole - 1 : whole;
    whole = FN(with_sign_of)(FN(magnitude)(whole), AS_REAL(AS_BITS(a) ^ AS_BITS(b)));
    return b == 0 ? a * FN(with_sign_of)(REAL_INFINITY, b) : whole;
}

INLINE real_t FN(op_truncate_div)(real_t a, real_t b)
{
    return FN(op_trunc)(FN(quotient)(a, b));
}
