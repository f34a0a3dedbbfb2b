/* The error function and its complement. f64 uses the driver's. */
#include "math/real/exp.cl"
#include "math/real/residual.cl"

#if LANE_BITS == 32

/* log(erfc(a)) = a P(a) - a */
#define ERF_TERMS                                                                                  \
    -0x1.06ebaep-3f, -0x1.45f29p-1f, -0x1.a523e4p-4f, 0x1.3cc3e8p-6f, -0x1.dd60cp-13f,             \
        -0x1.4309ccp-10f, 0x1.86e55ap-12f, -0x1.4a7b34p-15f

/*
 * erf(a) = -expm1(log(erfc(a))): one formula, accurate near 0 too. From 4 on it rounds to 1.
 * Worst in f32: 2.47 ULP at -0x1.c5c40ap-3.
 */
INLINE real_t FN(op_erf)(real_t x)
{
    real_t a = FN(at_most)(FN(magnitude)(x), REAL(4.0));
    /* Unless it is fused, the product is an eighth of the result, and could be flushed. */
    real_t scale = FUSED ? REAL(1.0) : FN(headroom)(a), scaled = a * scale;
    real_t logarithm = FN(mul_add)(POLYNOMIAL(8, a, ERF_TERMS), scaled, -scaled);
    real_t negated = FN(expm1_bounded)(FN(unscaled)(logarithm, scale));
    return FN(with_sign_of)(FN(magnitude)(negated), x);
}

/* erfc(a) = e^(-a^2) (1 - u) (1 + u P(u)), with u = a / (a + 2) */
#define ERFC_TERMS                                                                                 \
    -0x1.41babap+0f, 0x1.f20ab2p-2f, 0x1.b4ce2ap-3f, -0x1.c16f5cp-4f, -0x1.b8e8c8p-5f,             \
        -0x1.6aaa34p-4f, 0x1.e2ffaap-4f, -0x1.f00feap-7f, -0x1.7990bep-7f

/*
 * The rounding error of a^2 is put back, since the exponential would magnify it.
 * Worst in f32: 5.86 ULP at 0x1.18c8f4p+3.
 */
INLINE real_t FN(op_erfc)(real_t x)
{
    real_t a = FN(at_most)(FN(magnitude)(x), REAL(10.5)), square = a * a;
    real_t t = FN(quotient)(REAL(2.0), a + 2), u = 0.5f * a * t;
    real_t factor = FN(mul_add)(POLYNOMIAL(9, u, ERFC_TERMS), u, REAL(1.0)) * t;
    factor = FN(mul_add)(factor, FN(residual)(square, a, a), factor);
    real_t tail = factor * FN(exp_bounded)(-square);
    return x < 0 ? 2 - tail : tail;
}

#else

INLINE real_t FN(op_erf)(real_t x)
{
    return erf(x);
}

INLINE real_t FN(op_erfc)(real_t x)
{
    return erfc(x);
}

#endif
