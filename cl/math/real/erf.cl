/* The error function. erfc, and erf in f64, are the driver's. */
#include "math/real/exp.cl"

#if LANE_BITS == 32

/* log(erfc(a)) = a P(a) - a */
static __constant float erf_terms[] = {-0x1.06ebaep-3f, -0x1.45f29p-1f,  -0x1.a523e4p-4f,
                                       0x1.3cc3e8p-6f,  -0x1.dd60cp-13f, -0x1.4309ccp-10f,
                                       0x1.86e55ap-12f, -0x1.4a7b34p-15f};

/* erf(a) = -expm1(log(erfc(a))): one formula, accurate near 0 too. From 4 on it rounds to 1. */
INLINE real_t FN(op_erf)(real_t x)
{
    real_t a = FN(at_most)(FN(magnitude)(x), REAL(4.0));
    real_t negated = FN(expm1_bounded)(FN(mul_add)(POLYNOMIAL(a, erf_terms), a, -a));
    return FN(with_sign_of)(FN(magnitude)(negated), x);
}

#else

INLINE real_t FN(op_erf)(real_t x)
{
    return erf(x);
}

#endif

INLINE real_t FN(op_erfc)(real_t x)
{
    return erfc(x);
}
