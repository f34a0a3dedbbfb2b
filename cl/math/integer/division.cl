/*
 * Integer division and powers. A lane that would divide by zero gives 0. The kernel reports it,
 * if FN(faults_division) or FN(faults_pow) holds for the same operands.
 */
#include "math/integer/arithmetic.cl"

/* The hardware may trap on both 0 and -1, so it never sees them. */
INLINE vector_t FN(op_truncate_div)(vector_t a, vector_t b)
{
    mask_t negates = IS_SIGNED ? b == ALL_BITS : (mask_t)0;
    vector_t quotient = a / ((b == ZERO) | negates ? ONE : b);
    return b == ZERO ? ZERO : negates ? FN(op_neg)(a) : quotient;
}

INLINE vector_t FN(op_fmod)(vector_t a, vector_t b)
{
    return b == ZERO ? ZERO : FN(op_subtract)(a, FN(op_multiply)(FN(op_truncate_div)(a, b), b));
}

/* Where truncating the quotient has rounded it up. */
INLINE mask_t FN(rounded_up)(vector_t rest, vector_t b)
{
    return (rest != ZERO) & ((rest ^ b) < ZERO);
}

INLINE vector_t FN(op_floor_divide)(vector_t a, vector_t b)
{
    return FN(op_subtract)(FN(op_truncate_div)(a, b),
                           FN(rounded_up)(FN(op_fmod)(a, b), b) ? ONE : ZERO);
}

INLINE vector_t FN(op_remainder)(vector_t a, vector_t b)
{
    vector_t rest = FN(op_fmod)(a, b);
    return FN(op_add)(rest, FN(rounded_up)(rest, b) ? b : ZERO);
}

/*
 * By repeated squaring. With a negative exponent every base but 1 and -1 gives 0, so only its
 * parity matters.
 */
INLINE vector_t FN(op_pow)(vector_t a, vector_t b)
{
    vector_t result = (b < ZERO) & (FN(op_abs)(a) != ONE) ? ZERO : ONE;
    for (vector_t rest = b < ZERO ? b & ONE : b; any(rest != ZERO); rest >>= ONE) {
        result = (rest & ONE) != ZERO ? FN(op_multiply)(result, a) : result;
        a = FN(op_multiply)(a, a);
    }
    return result;
}

INLINE bool FN(faults_division)(vector_t a, vector_t b)
{
    return any(b == ZERO);
}

INLINE bool FN(faults_pow)(vector_t a, vector_t b)
{
    return any((a == ZERO) & (b < ZERO));
}
