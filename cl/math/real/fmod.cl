/*
 * fmod, by long division of the significands as integers. PoCL 3's own gives NaN, or never returns,
 * for some f64 operands that are far apart.
 */
#include "math/real/base.cl"

#ifndef FRACTION_BITS
#define FRACTION_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define IMPLICIT_BIT ((signed_lane_t)1 << FRACTION_BITS)
#endif

INLINE real_t FN(power_of_two)(mask_t biased_exponent)
{
    return AS_REAL(biased_exponent << FRACTION_BITS);
}

/* The significand of a positive float's bits, normalised. A denormal's `exponent` is 0 or less. */
INLINE mask_t FN(unpack)(mask_t bits, mask_t *exponent)
{
    const signed_lane_t rescale = (EXPONENT_BIAS + FRACTION_BITS - 1) * IMPLICIT_BIT;
    bits = bits < IMPLICIT_BIT ? AS_SIGNED(CONVERT(lane_t, bits)) - rescale : bits;
    *exponent = bits >> FRACTION_BITS;
    return (bits & (IMPLICIT_BIT - 1)) | IMPLICIT_BIT;
}

/*
 * (left 2^shift) mod divisor. The shift is so small that a float division finds the quotient within
 * 1. The products wrap, but their difference is small, and so exact.
 */
INLINE mask_t FN(shift_modulo)(mask_t left, mask_t shift, mask_t divisor)
{
    real_t shifted = CONVERT(lane_t, left) * FN(power_of_two)(shift + EXPONENT_BIAS);
    mask_t times = CONVERT(signed_lane_t, shifted / CONVERT(lane_t, divisor));
    left = AS_SIGNED((AS_BITS(left) << AS_BITS(shift)) - AS_BITS(times) * AS_BITS(divisor));
    return left + (divisor & (left < 0)) - (divisor & (left >= divisor));
}

/* fmod(a, b) scale, for a power of two that b can be multiplied by. */
INLINE real_t FN(scaled_fmod)(real_t a, real_t b, real_t scale)
{
    const mask_t longest_shift = FRACTION_BITS - 3, infinity = AS_SIGNED(REAL_INFINITY);
    mask_t a_bits = AS_SIGNED(FN(magnitude)(a)), b_bits = AS_SIGNED(FN(magnitude)(b));
    mask_t undefined = (a_bits >= infinity) | (b_bits > infinity) | (b_bits == 0);
    mask_t divides = (a_bits >= b_bits) & ~undefined;

    mask_t a_exponent, left = FN(unpack)(a_bits, &a_exponent);
    mask_t b_exponent, divisor = FN(unpack)(b_bits, &b_exponent);
    mask_t gap = (a_exponent - b_exponent) & divides;
    do {
        mask_t shift = gap < longest_shift ? gap : longest_shift;
        left = FN(shift_modulo)(left, shift, divisor);
        gap -= shift;
    } while (ANY_LANE(gap > 0));

    /* The unit of the divisor's significand may be denormal, so it is applied as two factors. */
    mask_t unit = b_exponent + (EXPONENT_BIAS - FRACTION_BITS), first = unit >> 1;
    real_t size =
        CONVERT(lane_t, left) * scale * FN(power_of_two)(first) * FN(power_of_two)(unit - first);
    return undefined ? REAL_NAN : divides ? FN(with_sign_of)(size, a) : a * scale;
}

INLINE real_t FN(op_fmod)(real_t a, real_t b)
{
    return FN(scaled_fmod)(a, b, REAL(1.0));
}
