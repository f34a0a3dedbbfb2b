/* Casts from a float. FN(to_<type>) converts T to that type. */
#include "math/real/base.cl"

/* By its bits, since a device may compare a denormal as zero. */
INLINE b8_vector FN(to_b8)(vector_t x)
{
    return TO_BOOL(AS_BITS(FN(magnitude)(x)) != 0);
}

/* These truncate and saturate, and NaN gives 0. The built-in _sat forms cost several times more. */
INLINE real_t FN(within)(real_t x, lane_t low, lane_t high)
{
    return x == x ? FN(between)(x, (real_t)low, (real_t)high) : (real_t)0;
}

INLINE u8_vector FN(to_u8)(vector_t x)
{
    return CONVERT(uchar, CONVERT(int, FN(within)(x, 0, UCHAR_MAX)));
}

INLINE i8_vector FN(to_i8)(vector_t x)
{
    return CONVERT(char, CONVERT(int, FN(within)(x, SCHAR_MIN, SCHAR_MAX)));
}

INLINE i16_vector FN(to_i16)(vector_t x)
{
    return CONVERT(short, CONVERT(int, FN(within)(x, SHRT_MIN, SHRT_MAX)));
}

/* A float may be unable to hold the greatest i32 or i64, so those are selected afterwards. */
INLINE i32_vector FN(to_i32)(vector_t x)
{
    mask_t is_past = x >= REAL(0x1p31);
    i32_vector result = CONVERT(int, FN(within)(is_past ? (real_t)0 : x, -0x1p31f, INFINITY));
    return CONVERT(int, is_past) ? (i32_vector)INT_MAX : result;
}

INLINE i64_vector FN(to_i64)(vector_t x)
{
    mask_t is_past = x >= REAL(0x1p63);
    i64_vector result = CONVERT(long, FN(within)(is_past ? (real_t)0 : x, -0x1p63f, INFINITY));
    /* Not by `?:`, which tests the sign: see MISCOMPARES_WIDENED_INT. */
    return result | (CONVERT(long, is_past) & LONG_MAX);
}

INLINE f32_vector FN(to_f32)(vector_t x)
{
    return CONVERT(float, x);
}

#if USES_F64
INLINE f64_vector FN(to_f64)(vector_t x)
{
    return CONVERT(double, x);
}
#endif

/* An f32 that rounds to f16 or bf16 just as x itself would: x truncated, and odd if inexact. */
INLINE f32_vector FN(to_sticky_f32)(vector_t x)
{
#if LANE_BITS == 32
    return x;
#else
    f32_vector nearest = CONVERT(float, x);
    real_t size = FN(magnitude)(x), nearest_size = FN(magnitude)(CONVERT(double, nearest));
    i32_vector is_over = CONVERT(int, nearest_size > size),
               is_under = CONVERT(int, nearest_size < size);
    return AS(float, (AS(int, nearest) + is_over) | ((is_over | is_under) & 1));
#endif
}
