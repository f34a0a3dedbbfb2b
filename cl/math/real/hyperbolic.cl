/* Hyperbolic functions, and the gradients that divide by them. f64 uses the driver's. */
#include "math/real/exp.cl"
#include "math/real/residual.cl"

#if LANE_BITS == 32

/* sinh(a) = a + a^3 P(a^2), for a <= 1 */
#define SINH_TERMS 0x1.555598p-3f, 0x1.10f76p-7f, 0x1.ab428ap-13f

/*
 * h - 1 / (4h) with h = e^|x| / 2, and a polynomial where that would cancel.
 * Worst in f32: 1.62 ULP at 0x1.6e25d6p+0.
 */
INLINE real_t FN(op_sinh)(real_t x)
{
    real_t a = FN(magnitude)(x), square = a * a, h = FN(shifted_exp)(a, -1);
    real_t series = FN(mul_add)(POLYNOMIAL(3, square, SINH_TERMS) * square, a, a);
    return FN(with_sign_of)(a < 1 ? series : h - 0.25f / h, x);
}

/* h + 1 / (4h), likewise. Worst in f32: 1.36 ULP at 0x1.21fd94p+2. */
INLINE real_t FN(op_cosh)(real_t x)
{
    real_t h = FN(shifted_exp)(FN(magnitude)(x), -1);
    return h + FN(quotient)(REAL(0.25), h);
}

/*
 * q / (q + 2), with q = expm1(2 |x|). From 10 on it rounds to 1.
 * Worst in f32: 2.53 ULP at -0x1.ffca44p-5.
 */
INLINE real_t FN(op_tanh)(real_t x)
{
    real_t a = FN(at_most)(FN(magnitude)(x), REAL(10.0));
    real_t q = FN(expm1_bounded)(a + a);
    return FN(with_sign_of)(FN(quotient)(q, q + 2), x);
}

#else

INLINE real_t FN(op_sinh)(real_t x)
{
    real_t a = FN(magnitude)(x);
    return FN(with_sign_of)(FN(magnitude)(FN(mend_overflow)(sinh(a), a, 0.5)), x);
}

INLINE real_t FN(op_cosh)(real_t x)
{
    return FN(mend_overflow)(cosh(x), FN(magnitude)(x), 0.5);
}

INLINE real_t FN(op_tanh)(real_t x)
{
    return tanh(x);
}

#endif

/* Worst in f32: 0.46 of the bound at -0x1.3b7c0ep-2. */
INLINE real_t FN(op_asinh_backward)(real_t y, real_t dy)
{
    return FN(quotient)(dy, FN(op_cosh)(y));
}

/* Worst in f32: 0.54 of the bound at 0x1.08f96ap+0. */
INLINE real_t FN(op_acosh_backward)(real_t y, real_t dy)
{
    return FN(quotient)(dy, FN(op_sinh)(y));
}
