/*
 * gelu(x) = x Phi(x), and its gradient. Both are computed at -|x|, where they are small, and then
 * reflected. In f32 the polynomials are fitted to the absolute error, so results that are far
 * below that error have few correct digits.
 */
#include "math/real/sigmoid.cl"

#if LANE_BITS == 32

/* Phi(-a) = 2^(a P(a) - 1) */
#define GELU_TERMS                                                                                 \
    -0x1.26aee2p+0f, -0x1.d63828p-2f, -0x1.ae593ep-5f, 0x1.d2ff7ap-8f, -0x1.909064p-13f,           \
        -0x1.52cab6p-13f, 0x1.1b68aep-15f, -0x1.39db1ap-19f

/* Phi(-a) - a Phi'(a) = e^(-a^2 / 2) (1/2 + a P(a)) */
#define GELU_SLOPE_TERMS                                                                           \
    -0x1.98842ep-1f, 0x1.fff45p-3f, -0x1.100744p-3f, 0x1.fba538p-5f, -0x1.a24536p-6f,              \
        0x1.288f5ep-7f, -0x1.56a638p-9f, 0x1.2bb554p-11f, -0x1.6a65a2p-14f, 0x1.08e7b6p-17f,       \
        -0x1.5c870ep-22f

/* Taking the terms in pairs, as in Estrin's scheme, halves the dependency chain. */
INLINE real_t FN(polynomial_in_pairs)(real_t x, float c0, float c1, float c2, float c3, float c4,
                                      float c5, float c6, float c7)
{
    return HORNER_4(x * x, HORNER_2(x, c0, c1), HORNER_2(x, c2, c3), HORNER_2(x, c4, c5),
                    HORNER_2(x, c6, c7));
}

/* ramp - a Phi(-a) */
INLINE real_t FN(less_tail)(real_t ramp, real_t a)
{
    /* Here the exponent is -151, and `power` 0. */
    a = FN(at_most)(a, REAL(10.527));
    real_t sum = FN(polynomial_in_pairs)(a, GELU_TERMS);
    real_t power, series = FN(exp2_split)(sum, a, LOWERED, RAISED_BIAS - 1, &power);
    return FN(mul_add)(-a * power, series, ramp);
}

INLINE real_t FN(gelu_left_slope)(real_t a)
{
    return FN(exp_bounded)(-0.5f * a * a) *
           FN(mul_add)(POLYNOMIAL(11, a, GELU_SLOPE_TERMS), a, REAL(0.5));
}

#else

INLINE real_t FN(normal_tail)(real_t a)
{
    return 0.5 * erfc(0.7071067811865476 * a);
}

INLINE real_t FN(less_tail)(real_t ramp, real_t a)
{
    return ramp - FN(at_most)(a, SATURATED) * FN(normal_tail)(a);
}

INLINE real_t FN(gelu_left_slope)(real_t a)
{
    return FN(normal_tail)(a) - 0.3989422804014327 * a * exp(-0.5 * a * a);
}

#endif

/* sqrt(8 / pi) (x + weight 0.044715 x^3) */
INLINE real_t FN(gelu_cubic)(real_t x, lane_t weight)
{
    return x * FN(mul_add)(x * x, weight * REAL(0.07135481627260025), REAL(1.5957691216057308));
}

/* Worst in f32: 0.41 of the bound at 0x1.4a7926p-2; approximate, 0.47 at 0x1.232c48p+0. */
INLINE real_t FN(op_gelu)(real_t x, bool approximate)
{
    if (approximate)
        return FN(gated)(FN(at_least)(x, -SATURATED),
                         FN(at_least)(FN(gelu_cubic)(x, 1), GATE_CLOSED));

    /* max(x, -0): as unsigned integers, -0 lies between the positive and the negative floats. */
    real_t ramp = AS_REAL(AS_BITS(x) < SIGN_BIT ? AS_BITS(x) : (bits_t)SIGN_BIT);
    return FN(less_tail)(ramp, FN(magnitude)(x));
}

/* Worst in f32: 0.49 of the bound at 0x1.89f716p-1; approximate, 0.51 at 0x1.19bf5cp+1. */
INLINE real_t FN(op_gelu_backward)(real_t x, real_t dy, bool approximate)
{
    real_t a = FN(at_most)(FN(magnitude)(x), SATURATED);
    if (approximate)
        return dy * FN(gated_slope)(FN(gelu_cubic)(x, 1), FN(gelu_cubic)(a, 3));

    real_t left = FN(gelu_left_slope)(a);
    return dy * (x < 0 ? left : 1 - left);
}
