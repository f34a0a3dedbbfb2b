/*
 * What the real functions are built from. A driver's built-ins are often scalar or out of line,
 * and some lose NaN or the sign of zero, so most of these use operators alone.
 */

#ifndef AS_REAL
#define AS_REAL(x) AS(lane_t, x)
#define AS_BITS(x) AS(unsigned_lane_t, x)
#define AS_SIGNED(x) AS(signed_lane_t, x)

#define BY_PRECISION(single, wide) PASTE(CHOOSE_, PART)(single, wide)
#define CHOOSE_f32(single, wide) (single)
#define CHOOSE_f64(single, wide) (wide)

#define SIGN_BIT ((unsigned_lane_t)1 << (LANE_BITS - 1))
#define REAL_INFINITY ((real_t)(INFINITY))
#define REAL_NAN ((real_t)(NAN))
#define HALF_PI REAL(1.5707963267948966)

/*
 * Whether LLVM compiles this straight to a CPU's instructions. Division and square root are then
 * correctly rounded, and Clang's own vector built-ins work.
 */
#if SCHEDULE_CPU && (defined(__x86_64__) || defined(__aarch64__))
#define NATIVE_CPU 1
#else
#define NATIVE_CPU 0
#endif

/* PoCL reports fused multiply-add on every CPU, and emulates it lane by lane on older ones. */
#if HAS_FMA && (defined(__FMA__) || !defined(__x86_64__))
#define FUSED 1
#else
#define FUSED 0
#endif

/* Whether a comparison holds in any lane. It guards the paths for rare inputs. */
#if NATIVE_CPU && HAS_BUILTIN(__builtin_reduce_or)
#define ANY_LANE(mask) (__builtin_reduce_or(mask) < 0)
#else
#define ANY_LANE(mask) any(mask)
#endif
#endif

/* a b + c, rounded once where the hardware can. */
INLINE real_t FN(mul_add)(real_t a, real_t b, real_t c)
{
#if FUSED
    return fma(a, b, c);
#else
    return a * b + c;
#endif
}

INLINE real_t FN(magnitude)(real_t x)
{
    return AS_REAL(AS_BITS(x) & ~SIGN_BIT);
}

/* `size`, whose sign bit is clear, with the sign of x. */
INLINE real_t FN(with_sign_of)(real_t size, real_t x)
{
    return AS_REAL(AS_BITS(size) | (AS_BITS(x) & SIGN_BIT));
}

/* These two keep a NaN in x, and are one instruction on a CPU. */
INLINE real_t FN(at_least)(real_t x, real_t bound)
{
    return bound > x ? bound : x;
}

INLINE real_t FN(at_most)(real_t x, real_t bound)
{
    return bound < x ? bound : x;
}

INLINE real_t FN(between)(real_t x, real_t low, real_t high)
{
    return FN(at_most)(FN(at_least)(x, low), high);
}

/* Where x is not in [low, high), for bounds of +0 or more. NaN is outside. */
INLINE mask_t FN(outside)(real_t x, real_t low, real_t high)
{
    return AS_BITS(x) - AS_BITS(low) >= AS_BITS(high) - AS_BITS(low);
}
