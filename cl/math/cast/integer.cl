/* Casts from an integer or bool. FN(to_<type>) converts T to that type. */

INLINE b8_vector FN(to_b8)(vector_t x)
{
    return TO_BOOL(x != (vector_t)0);
}

/* These wrap. Only a conversion to an unsigned type is defined to. */
INLINE u8_vector FN(to_u8)(vector_t x)
{
    return CONVERT(uchar, x);
}

INLINE i8_vector FN(to_i8)(vector_t x)
{
    return AS(char, CONVERT(uchar, x));
}

INLINE i16_vector FN(to_i16)(vector_t x)
{
    return AS(short, CONVERT(ushort, x));
}

INLINE i32_vector FN(to_i32)(vector_t x)
{
    return AS(int, CONVERT(uint, x));
}

INLINE i64_vector FN(to_i64)(vector_t x)
{
#if defined(MISCOMPARES_WIDENED_INT) && LANE_BITS == 32
    return CONVERT(long, AS(uint, x) ^ 0x80000000u) - 0x80000000L;
#else
    return AS(long, CONVERT(ulong, x));
#endif
}

INLINE f32_vector FN(to_f32)(vector_t x)
{
#if LANE_BITS == 64
    /* Oclgrind rounds to a double first. That is exact once the bits it would lose are sticky. */
    vector_t sticky = (x | ((x & 0x7FFL) + 0x7FFL)) & ~0x7FFL;
    x = AS(ulong, x) + (1UL << 53) > 1UL << 54 ? sticky : x;
#endif
    return CONVERT(float, x);
}

#if USES_F64
INLINE f64_vector FN(to_f64)(vector_t x)
{
    return CONVERT(double, x);
}
#endif

/*
 * An f32 that rounds to f16 or bf16 just as x itself would. Whatever lies below the leading 24 bits
 * becomes one sticky bit, so that the conversion is exact.
 */
INLINE f32_vector FN(to_sticky_f32)(vector_t x)
{
#if LANE_BITS <= 16
    return CONVERT(float, x);
#else
    /* Not abs(): PoCL's is undefined for the least integer. */
    bits_t size = x < 0 ? -AS(unsigned_lane_t, x) : AS(unsigned_lane_t, x);
    /* Without a saturating subtraction, on which Intel's compiler for Gen9 crashes in 64 bits. */
    bits_t low = ~(bits_t)0 >> clz(size | 1) >> 24;
    f32_vector result = CONVERT(float, (size | ((size & low) + low)) & ~low);
    return CONVERT(int, x < 0) ? -result : result;
#endif
}
