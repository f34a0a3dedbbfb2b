/* The rounding error of a product, and the division that it makes accurate. */
#include "math/real/flush.cl"

/*
 * c - a b, for c near a b, with no error from rounding the product. Below 2^-90 in f32, any of the
 * three has low bits that a flush would lose.
 */
INLINE real_t FN(residual)(real_t c, real_t a, real_t b)
{
#if FUSED
    return fma(-a, b, c);
#else
    /*
     * Split each factor into high and low bits, whose products are exact (Dekker). A mask does it,
     * since a compiler may fuse the usual arithmetic.
     */
    const unsigned_lane_t upper_half = ~(unsigned_lane_t)0 << BY_PRECISION(12, 27);
    real_t a_high = AS_REAL(AS_BITS(a) & upper_half), a_low = a - a_high;
    real_t b_high = AS_REAL(AS_BITS(b) & upper_half), b_low = b - b_high;
    return c - a_high * b_high - a_high * b_low - a_low * b_high - a_low * b_low;
#endif
}

/* a / b within about half an ULP, and exact if it can be, though OpenCL allows 2.5 ULP in f32. */
INLINE real_t FN(quotient)(real_t a, real_t b)
{
    real_t rough = a / b;
#if NATIVE_CPU || LANE_BITS == 64
    return rough;
#else
    /* Small values are scaled up, so that the correction does not underflow. */
    mask_t small = (FN(magnitude)(a) < 0x1p-80f) | (FN(magnitude)(rough) < 0x1p-80f);
    real_t up = small ? REAL(0x1p40) : REAL(1.0), down = small ? REAL(0x1p-40) : REAL(1.0);
    real_t scaled = rough * up;
    /* A small divisor is scaled up too, where the residual has to split it. */
    real_t both = FUSED ? REAL(1.0) : FN(headroom)(b);
    real_t correction = FN(residual)(a * up * both, scaled, b * both) / (b * both);
    mask_t ordinary = FN(magnitude)(correction) < FN(magnitude)(scaled);
    return ordinary ? (scaled + correction) * down : rough;
#endif
}

/* a / b, correctly rounded wherever a, b and the result are normal numbers. */
INLINE real_t FN(nearest_quotient)(real_t a, real_t b)
{
#if NATIVE_CPU || LANE_BITS == 64
    return a / b;
#else
    /* The significands are divided, so that no residual underflows. */
    const uint fraction = 0x7FFFFF, one = 0x3F800000;
    real_t top = AS_REAL((AS_BITS(a) & fraction) | one);
    real_t bottom = AS_REAL((AS_BITS(b) & fraction) | one);
    real_t inverse = 1 / bottom, rough = top * inverse;
    real_t near = rough + FN(residual)(top, rough, bottom) * inverse;

    /* That is one of the two floats around the quotient. The nearer leaves the lesser residual. */
    real_t left = FN(residual)(top, near, bottom);
    real_t other = AS_REAL(AS_SIGNED(near) + ((left < 0) | 1));
    near = FN(magnitude)(FN(residual)(top, other, bottom)) < FN(magnitude)(left) ? other : near;

    bits_t size = AS_BITS(near) + (AS_BITS(FN(magnitude)(a)) & ~fraction) -
                  (AS_BITS(FN(magnitude)(b)) & ~fraction);
    mask_t is_unusual = FN(outside)(FN(magnitude)(a), FLT_MIN, REAL_INFINITY) |
                        FN(outside)(FN(magnitude)(b), FLT_MIN, REAL_INFINITY) |
                        FN(outside)(AS_REAL(size), FLT_MIN, REAL_INFINITY);
    return is_unusual ? a / b : FN(with_sign_of)(AS_REAL(size), AS_REAL(AS_BITS(a) ^ AS_BITS(b)));
#endif
}
