/*
 * The sine and cosine are the driver's, whose argument reduction covers the whole range.
 *
 * Once any lane is huge, PoCL 3 reduces every lane as though it were, and gets the small ones
 * wrong. So huge lanes and the others never share a call.
 */
#include "math/real/base.cl"

INLINE real_t FN(circular)(real_t x, bool cosine)
{
    const real_t limit = BY_PRECISION(0x1p23f, 0x1p47);
    mask_t huge = FN(outside)(FN(magnitude)(x), REAL(0.0), limit);
    real_t modest = huge ? REAL(0.0) : x;
    real_t result = cosine ? cos(modest) : sin(modest);
    if (ANY_LANE(huge)) {
        real_t large = huge ? x : limit;
        result = huge ? (cosine ? cos(large) : sin(large)) : result;
    }
    return result;
}

INLINE real_t FN(op_sin)(real_t x)
{
    return FN(circular)(x, false);
}

INLINE real_t FN(op_cos)(real_t x)
{
    return FN(circular)(x, true);
}
