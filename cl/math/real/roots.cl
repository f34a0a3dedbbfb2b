/*
 * The one switch between the driver's roots and Newton's. The host sets NEWTON_SQRT_f32 and its
 * five siblings to 0 or 1. No other file names a built-in root, or a built-in that needs one.
 */
#include "math/real/newton.cl"

INLINE real_t FN(op_sqrt)(real_t x)
{
#if FN(NEWTON_SQRT)
    return FN(newton_sqrt)(x);
#else
    return sqrt(x);
#endif
}

INLINE real_t FN(op_rsqrt)(real_t x)
{
#if FN(NEWTON_RSQRT)
    return FN(newton_rsqrt)(x);
#else
    return rsqrt(x);
#endif
}

INLINE real_t FN(op_reciprocal)(real_t x)
{
#if FN(NEWTON_RECIPROCAL)
    return FN(newton_reciprocal)(x);
#else
    return 1 / x;
#endif
}

/* sqrt(x) within about half an ULP, for formulas that cannot afford a built-in's 2 ULP. */
INLINE real_t FN(accurate_sqrt)(real_t x)
{
    real_t root = FN(op_sqrt)(x);
#if NATIVE_CPU || FN(NEWTON_SQRT)
    return root;
#else
    real_t corrected = root + FN(residual)(x, root, root) / (root + root);
    return corrected > 0 ? corrected : root;
#endif
}
