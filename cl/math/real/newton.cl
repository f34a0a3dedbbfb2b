/*
 * Roots and reciprocals from multiplication, addition and integer operations alone.
 *
 * A float's bits are nearly linear in its logarithm, so subtracting them, or half of them, from a
 * constant gives 1/x within 5.1%, or 1/sqrt(x) within 3.5%. Each Newton step squares that error.
 * The last one uses an exact residual, and leaves little but its own rounding.
 */
#include "math/real/residual.cl"

#ifndef NEWTON_STEPS
/* Not counting the last, which uses the exact residual. */
#define NEWTON_STEPS BY_PRECISION(2, 3)

/* Between these, no intermediate overflows or underflows. Scaling brings any other value there. */
#define NEWTON_LOW ((real_t)BY_PRECISION(0x1p-90f, 0x1p-800))
#define NEWTON_HIGH ((real_t)BY_PRECISION(0x1p90f, 0x1p800))
#endif

/* The factor that moves `size` between the limits is the square of this one. */
INLINE real_t FN(newton_scale)(real_t size)
{
    real_t scale = size < NEWTON_LOW ? (real_t)BY_PRECISION(0x1p32f, 0x1p200) : REAL(1.0);
    return size >= NEWTON_HIGH ? (real_t)BY_PRECISION(0x1p-32f, 0x1p-200) : scale;
}

/* Estimate sqrt(x) and half of its reciprocal together, by Goldschmidt's form of the iteration. */
INLINE real_t FN(estimate_roots)(real_t x, real_t *half_inverse)
{
    const unsigned_lane_t guess = BY_PRECISION(0x5f375a86U, 0x5fe6eb50c7b537a9UL);
    real_t inverse = AS_REAL(guess - (AS_BITS(x) >> 1));
    real_t root = x * inverse;
    *half_inverse = inverse * REAL(0.5);
    UNROLL
    for (int step = 0; step < NEWTON_STEPS; step++) {
        real_t error = FN(mul_add)(-root, *half_inverse, REAL(0.5));
        root = FN(mul_add)(root, error, root);
        *half_inverse = FN(mul_add)(*half_inverse, error, *half_inverse);
    }
    return root;
}

INLINE real_t FN(sqrt_in_range)(real_t x)
{
    real_t half_inverse, root = FN(estimate_roots)(x, &half_inverse);
    return FN(mul_add)(FN(residual)(x, root, root), half_inverse, root);
}

INLINE real_t FN(rsqrt_in_range)(real_t x)
{
    real_t half_inverse;
    FN(estimate_roots)(x, &half_inverse);
    real_t inverse = half_inverse + half_inverse, root = x * inverse;
    /* 1 - x inverse^2, with the rounding error of `root` added back. */
    real_t error = FN(mul_add)(FN(residual)(root, x, inverse), inverse,
                               FN(residual)(REAL(1.0), root, inverse));
    return FN(mul_add)(error, half_inverse, inverse);
}

INLINE real_t FN(reciprocal_in_range)(real_t x)
{
    const unsigned_lane_t guess = BY_PRECISION(0x7ef311c7U, 0x7fde623822fc16e6UL);
    real_t inverse = AS_REAL(guess - AS_BITS(x));
    UNROLL
    for (int step = 0; step < NEWTON_STEPS; step++)
        inverse = FN(mul_add)(inverse, FN(mul_add)(-x, inverse, REAL(1.0)), inverse);
    return FN(mul_add)(inverse, FN(residual)(REAL(1.0), x, inverse), inverse);
}

/* Worst in f32: 0.50 ULP at 0x1.38eb32p-1. */
INLINE real_t FN(newton_sqrt)(real_t x)
{
    if (!ANY_LANE(FN(outside)(x, NEWTON_LOW, NEWTON_HIGH)))
        return FN(sqrt_in_range)(x);

    real_t scale = FN(newton_scale)(x), scaled = x * (scale * scale);
    real_t inverse_scale = AS_REAL(2 * AS_BITS(REAL(1.0)) - AS_BITS(scale));
    real_t root = FN(sqrt_in_range)(scaled) * inverse_scale;
    root = ((scaled == 0) | (x == REAL_INFINITY)) ? scaled : root;
    return scaled >= 0 ? root : REAL_NAN;
}

/* Worst in f32: 0.50 ULP at 0x1.67d8p-135. */
INLINE real_t FN(newton_rsqrt)(real_t x)
{
    if (!ANY_LANE(FN(outside)(x, NEWTON_LOW, NEWTON_HIGH)))
        return FN(rsqrt_in_range)(x);

    real_t scale = FN(newton_scale)(x), scaled = x * (scale * scale);
    real_t inverse = x == REAL_INFINITY ? REAL(0.0) : FN(rsqrt_in_range)(scaled) * scale;
    inverse = scaled == 0 ? FN(with_sign_of)(REAL_INFINITY, x) : inverse;
    return scaled >= 0 ? inverse : REAL_NAN;
}

/* Worst in f32: 0.75 ULP at 0x1.003f06p+126. */
INLINE real_t FN(newton_reciprocal)(real_t x)
{
    real_t size = FN(magnitude)(x);
    if (!ANY_LANE(FN(outside)(size, NEWTON_LOW, NEWTON_HIGH)))
        return FN(reciprocal_in_range)(x);

    real_t scale = FN(newton_scale)(size) * FN(newton_scale)(size), scaled = size * scale;
    real_t inverse = size == REAL_INFINITY ? REAL(0.0) : FN(reciprocal_in_range)(scaled) * scale;
    return FN(with_sign_of)(scaled == 0 ? REAL_INFINITY : inverse, x);
}
