/* Smooth rectifiers. */
#include "math/real/sigmoid.cl"

#if LANE_BITS == 32
/* log(1 + e) = e + e^2 P(e), for e in [0, 1] */
#define SOFTPLUS_TERMS                                                                             \
    -0x1.ffff14p-2f, 0x1.5535dep-2f, -0x1.fd1368p-3f, 0x1.884554p-3f, -0x1.19af8ep-3f,             \
        0x1.44707ap-4f, -0x1.eca398p-6f, 0x1.5fa0dap-8f
#endif

/* max(x, 0) + log(1 + e^-|x|). Worst in f32: 2.18 ULP at 0x1.e79c6p-6. */
INLINE real_t FN(op_softplus)(real_t x)
{
    real_t e = FN(decay)(x);
#if LANE_BITS == 32
    real_t excess = FN(mul_add)(POLYNOMIAL(8, e, SOFTPLUS_TERMS) * e, e, e);
#else
    real_t excess = log1p(e);
#endif
    return FN(at_least)(x, REAL(0.0)) + excess;
}

/* Worst in f32: 2.18 ULP at -0x1.e79c6p-6. */
INLINE real_t FN(op_log_sigmoid)(real_t x)
{
    return AS_REAL(AS_BITS(FN(op_softplus)(-x)) | SIGN_BIT);
}

/*
 * tanh(softplus(x)) = n / (n + 2), with n = e^x (e^x + 2). From 20 on it rounds to 1.
 * Worst in f32: 0.53 of the bound at 0x1.185b02p+0.
 */
INLINE real_t FN(op_mish)(real_t x)
{
    real_t e = FN(exp_bounded)(FN(at_most)(x, REAL(20.0)));
    real_t n = FN(mul_add)(e, e, e + e);
    return FN(at_least)(x, -SATURATED) * FN(quotient)(n, n + 2);
}

/* Worst in f32: 1.87 ULP at -0x1.355946p-2. */
INLINE real_t FN(op_elu)(real_t x, real_t alpha)
{
    return x > 0 ? x : alpha * FN(op_expm1)(x);
}
