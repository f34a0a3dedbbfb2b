/*
 * Keeping intermediates normal on a device that flushes denormals. A formula multiplies its small
 * operands by headroom(), and ends with unscaled(). Both are exact, and compile to nothing where
 * denormals are kept.
 */
#include "math/real/base.cl"

#ifndef FLUSHES
#define FLUSHES (!HAS_DENORMALS && LANE_BITS == 32)
#define HEADROOM 0x1p40f
#endif

/* 1 or HEADROOM: the factor that leaves at least 40 binades between `size` and the denormals. */
INLINE real_t FN(headroom)(real_t size)
{
#if FLUSHES
    return FN(magnitude)(size) < 0x1p-80f ? (real_t)HEADROOM : REAL(1.0);
#else
    return REAL(1.0);
#endif
}

/* x / scale, for a power of two. */
INLINE real_t FN(unscaled)(real_t x, real_t scale)
{
    return x * AS_REAL(2 * AS_BITS(REAL(1.0)) - AS_BITS(scale));
}

/* a b scale, where that is headroom() of at least |a b|. The greater factor could overflow. */
INLINE real_t FN(scaled_product)(real_t a, real_t b, real_t scale)
{
#if FLUSHES
    mask_t a_is_less = FN(magnitude)(a) < FN(magnitude)(b);
    return (a_is_less ? a : b) * scale * (a_is_less ? b : a);
#else
    return a * b;
#endif
}
