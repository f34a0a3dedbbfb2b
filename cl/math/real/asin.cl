/*
 * The inverse sine and cosine. A polynomial gives asin(s) for s <= 1/2, and above that
 * acos(a) = 2 asin(sqrt((1 - a) / 2)). f64 has its own too, as the driver's would need its root.
 */
#include "math/real/polynomial.cl"
#include "math/real/roots.cl"

/* asin(s) = s + s^3 P(s^2) */
#define ASIN_TERMS_f32                                                                             \
    0x1.5555c8p-3f, 0x1.330204p-4f, 0x1.747bbap-5f, 0x1.8c3e28p-6f, 0x1.595c92p-5f
#define ASIN_TERMS_f64                                                                             \
    0x1.555555555539p-3, 0x1.333333336e831p-4, 0x1.6db6db427834dp-5, 0x1.f1c72c39d18ccp-6,         \
        0x1.6e89f4291bb01p-6, 0x1.1c6be32517c7fp-6, 0x1.c6fda1ccc9e8ap-7, 0x1.8ec3db42d6499p-7,    \
        0x1.abc770e4a3a5cp-8, 0x1.3ffa53cc43b68p-6, -0x1.09dc6523c4ae4p-6, 0x1.0570b2f62f35p-5

/* asin(a) for a <= 1/2, and acos(a) / 2 above. */
INLINE real_t FN(reduced_asin)(real_t a)
{
    mask_t upper = a > REAL(0.5);
    real_t square = upper ? FN(mul_add)(a, REAL(-0.5), REAL(0.5)) : a * a;
    real_t s = upper ? FN(accurate_sqrt)(square) : a;
#if LANE_BITS == 32
    real_t series = POLYNOMIAL(5, square, ASIN_TERMS_f32);
#else
    real_t series = POLYNOMIAL(12, square, ASIN_TERMS_f64);
#endif
    return FN(mul_add)(series * square, s, s);
}

/* Worst in f32: 2.35 ULP at 0x1.002018p-1. */
INLINE real_t FN(op_asin)(real_t x)
{
    real_t a = FN(magnitude)(x), angle = FN(reduced_asin)(a);
    return FN(with_sign_of)(a > REAL(0.5) ? FN(mul_add)(angle, REAL(-2.0), HALF_PI) : angle, x);
}

/* Worst in f32: 1.26 ULP at -0x1.003818p-1. */
INLINE real_t FN(op_acos)(real_t x)
{
    real_t a = FN(magnitude)(x), angle = FN(with_sign_of)(FN(reduced_asin)(a), x);
    real_t outer = FN(mul_add)(angle, REAL(2.0), x < 0 ? 2 * HALF_PI : REAL(0.0));
    return a > REAL(0.5) ? outer : HALF_PI - angle;
}

/* Worst in f32: 0.52 of the bound at 0x1.bb5a72p-1. */
INLINE real_t FN(op_asin_backward)(real_t x, real_t dy)
{
    return FN(quotient)(dy, FN(accurate_sqrt)((1 - x) * (1 + x)));
}
