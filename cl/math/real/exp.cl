/*
 * Exponentials. In f32, x = n ln 2 + r with |r| <= ln(2) / 2; a polynomial gives e^r, and 2^n is
 * built from bits. f64 uses the driver's functions.
 */
#include "math/real/polynomial.cl"

#if LANE_BITS == 32

/* e^r = 1 + r + r^2 P(r) */
#define EXP_TERMS 0x1.fffffep-2f, 0x1.5554b4p-3f, 0x1.5556f6p-5f, 0x1.12254p-7f, 0x1.6b96c2p-10f

/* 2^r = 1 + r P(r), for |r| <= 1/2 */
#define EXP2_TERMS 0x1.62e42ap-1f, 0x1.ebf9c2p-3f, 0x1.c6b6d8p-5f, 0x1.3ce8acp-7f, 0x1.5bda4p-10f

#define LOG2_E 0x1.715476p0f

/* Adding this rounds a float to an integer, and leaves that integer in the sum's low bits. */
#define ROUNDER 0x1.8p23f

/*
 * For results that may be denormal, the power of two is made 2^24 too large and the polynomial as
 * much too small, so that only their product rounds. At n = -151 the power's bits are those of 0.
 */
#define RAISED_BIAS 151
#define LOWERED 0x1p-24f

/* The float whose exponent field holds the low bits of `bits`. */
INLINE real_t FN(from_exponent)(bits_t bits)
{
    return AS_REAL(bits << 23);
}

/* Return r, and leave n + bias in the low bits of `exponent`. */
INLINE real_t FN(exp_reduce)(real_t x, int bias, bits_t *exponent)
{
    real_t rounder = ROUNDER + bias;
    real_t sum = FN(mul_add)(x, (real_t)LOG2_E, rounder), n = sum - rounder;
    *exponent = AS_BITS(sum);
    /* ln 2 in two parts, the first so short that its product is exact. */
    return FN(mul_add)(n, REAL(-0x1.7f7d1cp-20), FN(mul_add)(n, REAL(-0x1.62e4p-1), x));
}

/* factor P(r), for a constant power of two that folds into the five coefficients. */
INLINE real_t FN(scaled_polynomial)(real_t r, float factor, float c0, float c1, float c2, float c3,
                                    float c4)
{
    return HORNER_5(r, c0 * factor, c1 * factor, c2 * factor, c3 * factor, c4 * factor);
}

/* factor e^r, for such a constant. */
INLINE real_t FN(exp_series)(real_t r, float factor)
{
    real_t sum = FN(mul_add)(FN(scaled_polynomial)(r, factor, EXP_TERMS), r, (real_t)factor);
    return FN(mul_add)(sum, r, (real_t)factor);
}

/* 2^shift e^x, for a shift of 0 or -1. Two powers of two reach past both ends of the range. */
INLINE real_t FN(shifted_exp)(real_t x, int shift)
{
    bits_t exponent;
    real_t r = FN(exp_reduce)(FN(between)(x, REAL(-175.0), REAL(90.0)), 254 + shift, &exponent);
    bits_t first = exponent >> 1;
    return FN(exp_series)(r, 1) * FN(from_exponent)(first) * FN(from_exponent)(exponent - first);
}

/* e^x + addend, for |x| <= 87, where one power of two is enough. */
INLINE real_t FN(exp_plus)(real_t x, real_t addend)
{
    bits_t exponent;
    real_t r = FN(exp_reduce)(x, 127, &exponent);
    return FN(mul_add)(FN(exp_series)(r, 1), FN(from_exponent)(exponent), addend);
}

/* Worst in f32: 0.91 ULP at 0x1.da69dp+5. */
INLINE real_t FN(op_exp)(real_t x)
{
    mask_t extreme = FN(magnitude)(x) > 87;
    real_t result = FN(exp_plus)(x, REAL(-0.0));
    if (ANY_LANE(extreme))
        result = extreme ? FN(shifted_exp)(x, 0) : result;
    return result;
}

/* e^x for x <= 70, as accurate as op_exp, and with no branch. */
INLINE real_t FN(exp_bounded)(real_t x)
{
    bits_t exponent;
    real_t r = FN(exp_reduce)(FN(at_least)(x, REAL(-104.5)), RAISED_BIAS, &exponent);
    return FN(exp_series)(r, LOWERED) * FN(from_exponent)(exponent);
}

/*
 * A shorter series, good to 3 ULP. With n the integer nearest to a b, it returns
 * factor 2^(a b - n), and `power` gets the exponent field n + bias, which must be from 0 to 255.
 */
INLINE real_t FN(exp2_split)(real_t a, real_t b, float factor, int bias, real_t *power)
{
    real_t rounder = ROUNDER + bias;
    real_t sum = FN(mul_add)(a, b, rounder), r = FN(mul_add)(a, b, rounder - sum);
    *power = FN(from_exponent)(AS_BITS(sum));
    return FN(mul_add)(FN(scaled_polynomial)(r, factor, EXP2_TERMS), r, (real_t)factor);
}

/* e^x for x <= 0, within (2 + |x|) epsilon: the fastest form, for softmax. */
INLINE real_t FN(exp_nonpositive)(real_t x)
{
    real_t power, series = FN(exp2_split)(FN(at_least)(x, REAL(-104.5)), LOG2_E, LOWERED,
                                          RAISED_BIAS, &power);
    return series * power;
}

/* e^x - 1 for |x| <= 87, as 2^n (e^r - 1) + (2^n - 1). */
INLINE real_t FN(expm1_bounded)(real_t x)
{
    bits_t exponent;
    real_t r = FN(exp_reduce)(x, 127, &exponent), power = FN(from_exponent)(exponent);
    return FN(mul_add)(FN(mul_add)(POLYNOMIAL(5, r, EXP_TERMS) * r, r, r), power, power - 1);
}

/* Worst in f32: 1.57 ULP at 0x1.8cca0ap-2. */
INLINE real_t FN(op_expm1)(real_t x)
{
    real_t result = FN(expm1_bounded)(FN(at_least)(x, REAL(-87.0)));
    if (ANY_LANE(x > 87))
        result = x > 87 ? FN(shifted_exp)(x, 0) : result;
    return FN(with_sign_of)(FN(magnitude)(result), x);
}

#else

/* `result`, but `factor` e^x where x is large. PoCL 3's functions overflow too soon. */
INLINE real_t FN(mend_overflow)(real_t result, real_t x, double factor)
{
    if (ANY_LANE(x > 700))
        result = x > 700 ? exp(x - 2) * (factor * 7.38905609893065) : result;
    return result;
}

INLINE real_t FN(op_exp)(real_t x)
{
    return FN(mend_overflow)(exp(x), x, 1);
}

INLINE real_t FN(exp_bounded)(real_t x)
{
    return exp(x);
}

INLINE real_t FN(exp_nonpositive)(real_t x)
{
    return exp(x);
}

INLINE real_t FN(op_expm1)(real_t x)
{
    return FN(mend_overflow)(expm1(x), x, 1);
}

#endif
