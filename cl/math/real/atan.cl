/*
 * The inverse tangent. In f32 a polynomial gives it on [0, 1], and reflections give the other
 * octants. f64 uses the driver's functions.
 */
#include "math/real/polynomial.cl"
#include "math/real/residual.cl"

#if LANE_BITS == 32

/* atan(t) = t + t^3 P(t^2) */
#define ATAN_TERMS                                                                                 \
    -0x1.5554dcp-2f, 0x1.9978ecp-3f, -0x1.230a94p-3f, 0x1.b4debp-4f, -0x1.3550dap-4f,              \
        0x1.61eebp-5f, -0x1.0c17d4p-6f, 0x1.7ea694p-9f

/* The angle whose tangent, or where it is `steep` whose cotangent, is t. */
INLINE real_t FN(quadrant_angle)(real_t t, mask_t steep)
{
    real_t square = t * t;
    real_t angle = FN(mul_add)(POLYNOMIAL(8, square, ATAN_TERMS) * square, t, t);
    return steep ? HALF_PI - angle : angle;
}

/* Worst in f32: 2.04 ULP at 0x1.053956p+0. */
INLINE real_t FN(op_atan)(real_t x)
{
    real_t a = FN(magnitude)(x);
    real_t t = FN(at_most)(a, FN(quotient)(REAL(1.0), a));
    return FN(with_sign_of)(FN(quadrant_angle)(t, a > 1), x);
}

/* Worst with one operand 1.875: 2.01 ULP at x = 0x1.d48102p+0. */
INLINE real_t FN(op_atan2)(real_t y, real_t x)
{
    real_t rise = FN(magnitude)(y), run = FN(magnitude)(x);
    real_t t = FN(quotient)(FN(at_most)(rise, run), FN(at_least)(run, rise));
    /* 0 / 0 counts as 0, and inf / inf as 1. */
    t = rise == run ? (rise == 0 ? REAL(0.0) : REAL(1.0)) : t;
    real_t angle = FN(quadrant_angle)(t, rise > run);
    return FN(with_sign_of)(AS_SIGNED(x) < 0 ? 2 * HALF_PI - angle : angle, y);
}

#else

INLINE real_t FN(op_atan)(real_t x)
{
    return atan(x);
}

INLINE real_t FN(op_atan2)(real_t y, real_t x)
{
    return atan2(y, x);
}

#endif
