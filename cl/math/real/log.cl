/*
 * Logarithms. In f32, x = 2^k (1 + r) with 1 + r in [sqrt(1/2), sqrt(2)), and a polynomial gives
 * log(1 + r). f64 uses the driver's functions.
 */
#include "math/real/polynomial.cl"

#if LANE_BITS == 32

/* log(1 + r) = r + r^2 P(r) */
#define LOG_TERMS                                                                                  \
    -0x1.fffffap-2f, 0x1.5556fp-2f, -0x1.0004a8p-2f, 0x1.98d3a2p-3f, -0x1.535c3p-3f,               \
        0x1.317c96p-3f, -0x1.25056p-3f, 0x1.65f076p-4f

/* k 2^23, for a positive normal x. */
INLINE bits_t FN(log_exponent)(real_t x)
{
    return (AS_BITS(x) - AS_BITS(REAL(0x1.6a09e6p-1))) & 0xff800000U;
}

/* log(2^(k + shift) (1 + r)), where `exponent` is k 2^23. */
INLINE real_t FN(log_combine)(real_t r, bits_t exponent, mask_t shift)
{
    real_t k = CONVERT(float, (AS_SIGNED(exponent) >> 23) + shift);
    real_t fraction = FN(mul_add)(POLYNOMIAL(8, r, LOG_TERMS) * r, r, r);
#if FUSED
    return fma(k, REAL(0x1.62e43p-1), fraction);
#else
    return k * 0x1.62e4p-1f + (k * 0x1.7f7d1cp-20f + fraction);
#endif
}

INLINE real_t FN(log_of_normal)(real_t x, mask_t shift)
{
    bits_t exponent = FN(log_exponent)(x);
    return FN(log_combine)(AS_REAL(AS_BITS(x) - exponent) - 1, exponent, shift);
}

/* Worst in f32: 1.16 ULP at 0x1.91ce8ep-1. */
INLINE real_t FN(op_log)(real_t x)
{
    if (!ANY_LANE(FN(outside)(x, (real_t)FLT_MIN, REAL_INFINITY)))
        return FN(log_of_normal)(x, 0);

    mask_t small = x < FLT_MIN;
    real_t scaled = small ? x * 0x1p23f : x;
    real_t result = x < REAL_INFINITY ? FN(log_of_normal)(scaled, small & -23) : x;
    result = scaled == 0 ? -REAL_INFINITY : result;
    return scaled < 0 ? REAL_NAN : result;
}

/* log(1 + x), plus ln 2 where `doubled` holds, for x > -1 or NaN. */
INLINE real_t FN(log1p_doubled)(real_t x, mask_t doubled)
{
    /* r = 2^-k x + (2^-k - 1) avoids the rounding of 1 + x. 2^-k itself may be denormal. */
    bits_t exponent = FN(log_exponent)(1 + x);
    real_t offset = FN(mul_add)(AS_REAL(AS_BITS(REAL(4.0)) - exponent), REAL(0.25), REAL(-1.0));
    real_t r = AS_REAL(AS_BITS(x) - exponent) + offset;
    return x < REAL_INFINITY ? FN(log_combine)(r, exponent, -doubled) : x;
}

/* Worst in f32: 1.74 ULP at 0x1.a83e0ep-2. */
INLINE real_t FN(op_log1p)(real_t x)
{
    real_t result = x == -1 ? -REAL_INFINITY : FN(log1p_doubled)(x, 0);
    return x < -1 ? REAL_NAN : FN(with_sign_of)(FN(magnitude)(result), x);
}

#else

INLINE real_t FN(op_log)(real_t x)
{
    return log(x);
}

INLINE real_t FN(log1p_doubled)(real_t x, mask_t doubled)
{
    return log1p(x) + (doubled ? REAL(0x1.62e42fefa39efp-1) : REAL(0.0));
}

INLINE real_t FN(op_log1p)(real_t x)
{
    return log1p(x);
}

#endif
