/* Arithmetic, ordering and classification. */
#include "math/real/flush.cl"

INLINE real_t FN(op_add)(real_t a, real_t b)
{
    return a + b;
}

INLINE real_t FN(op_subtract)(real_t a, real_t b)
{
    return a - b;
}

INLINE real_t FN(op_multiply)(real_t a, real_t b)
{
    return a * b;
}

INLINE real_t FN(op_divide)(real_t a, real_t b)
{
    return a / b;
}

INLINE real_t FN(op_neg)(real_t x)
{
    return AS_REAL(AS_BITS(x) ^ SIGN_BIT);
}

INLINE real_t FN(op_abs)(real_t x)
{
    return FN(magnitude)(x);
}

INLINE real_t FN(op_scale)(real_t x, real_t a, real_t b)
{
#if FLUSHES && !FUSED
    real_t scale = FN(headroom)(FN(magnitude)(a * x) + FN(magnitude)(b));
    return FN(unscaled)(FN(scaled_product)(a, x, scale) + b * scale, scale);
#else
    return FN(mul_add)(a, x, b);
#endif
}

/* Equal values differ at most in the sign of zero, which combining their bits settles. */
INLINE real_t FN(op_maximum)(real_t a, real_t b)
{
    real_t greater = b != b ? b : FN(at_least)(a, b);
    return a == b ? AS_REAL(AS_BITS(a) & AS_BITS(b)) : greater;
}

INLINE real_t FN(op_minimum)(real_t a, real_t b)
{
    real_t lesser = b != b ? b : FN(at_most)(a, b);
    return a == b ? AS_REAL(AS_BITS(a) | AS_BITS(b)) : lesser;
}

INLINE real_t FN(op_clamp)(real_t x, real_t low, real_t high)
{
    return FN(op_minimum)(FN(op_maximum)(x, low), high);
}

INLINE real_t FN(op_sign)(real_t x)
{
    real_t unit = AS_REAL(AS_SIGNED(FN(with_sign_of)(REAL(1.0), x)) & (x != 0));
    return x != x ? x : unit;
}

INLINE b8_vector FN(op_isnan)(real_t x)
{
    return TO_BOOL(x != x);
}

INLINE b8_vector FN(op_isinf)(real_t x)
{
    return TO_BOOL(FN(magnitude)(x) == REAL_INFINITY);
}

INLINE b8_vector FN(op_isfinite)(real_t x)
{
    return TO_BOOL(FN(magnitude)(x) < REAL_INFINITY);
}
