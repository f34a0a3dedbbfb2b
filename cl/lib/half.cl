/*
 * f16 and bf16, which kernels hold as their 16 bits. Narrowing rounds to nearest even.
 *
 * vload_half() and vstore_half() cannot convert a value. They would need a pointer to half at an
 * integer variable, which the aliasing rule forbids, and which costs scratch memory on Mesa.
 */

#if SCHEDULE_CPU && WIDTH == 16 && defined(__AVX512F__) &&                                         \
    HAS_BUILTIN(__builtin_ia32_vcvtph2ps512_mask)

INLINE f32_vector widen_f16(i16_vector bits)
{
    /*
     * The 8 is _MM_FROUND_NO_EXC. It also hides the conversion from LLVM, which would move a
     * comparison before it, and then compare lane by lane.
     */
    return __builtin_ia32_vcvtph2ps512_mask(bits, (f32_vector)0, 0xFFFF, 8);
}

INLINE i16_vector narrow_f16(f32_vector x)
{
    return __builtin_ia32_vcvtps2ph512_mask(x, 0, (i16_vector)0, 0xFFFF);
}

#elif SCHEDULE_CPU && defined(__F16C__) && HAS_BUILTIN(__builtin_ia32_vcvtph2ps256)

/* F16C converts eight lanes at a time. */
INLINE float8 widen_eight(short8 bits)
{
    return __builtin_ia32_vcvtph2ps256(bits);
}

INLINE short8 narrow_eight(float8 x)
{
    return __builtin_ia32_vcvtps2ph256(x, 0);
}

#define BY_EIGHTS_16(convert, type, x) (type)(convert((x).lo), convert((x).hi))
#define BY_EIGHTS_8(convert, type, x) convert(x)
#define BY_EIGHTS_4(convert, type, x) convert((x).s01230123).lo
#define BY_EIGHTS_2(convert, type, x) convert((x).s01010101).s01

INLINE f32_vector widen_f16(i16_vector bits)
{
    return PASTE(BY_EIGHTS_, WIDTH)(widen_eight, f32_vector, bits);
}

INLINE i16_vector narrow_f16(f32_vector x)
{
    return PASTE(BY_EIGHTS_, WIDTH)(narrow_eight, i16_vector, x);
}

#elif CONVERTS_F16

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define CONVERT_HALF_OF_WIDTH(width) convert_half##width##_rte

INLINE f32_vector widen_f16(i16_vector bits)
{
    return CONVERT(float, AS(half, bits));
}

INLINE i16_vector narrow_f16(f32_vector x)
{
    return AS(short, WITH_WIDTH(CONVERT_HALF_OF_WIDTH)(x));
}

#else

/* Neither direction computes with an f32 denormal, which a device might flush. */
INLINE f32_vector widen_f16(i16_vector bits)
{
    VECTOR(uint) fields = AS(uint, CONVERT(int, bits)) << 13;
    /* With the exponent's three new bits set, infinity and NaN are right. The product rebiases. */
    f32_vector size = AS(float, (fields & 0x0FFFE000u) | 0x70000000u) * 0x1p-112f;
    /* An f16 denormal has been given a leading 1, which it does not have. */
    size = size < 0x1p-14f ? size * 2 - 0x1p-14f : size;
    return AS(float, AS(uint, size) | (fields & 0x80000000u));
}

INLINE i16_vector narrow_f16(f32_vector x)
{
    const uint least_normal = 0x38800000u, overflow = 0x47800000u, infinity = 0x7F800000u;
    VECTOR(uint) size = AS(uint, x) & 0x7FFFFFFFu;
    VECTOR(uint) normal = (size - (112u << 23) + 0xFFFu + ((size >> 13) & 1u)) >> 13;
    /* The ULP of 0.5 is the least f16 denormal, so this sum rounds to a count of those. */
    VECTOR(uint) denormal = AS(uint, AS(float, size) + 0.5f) - as_uint(0.5f);
    VECTOR(uint) bits = size < least_normal ? denormal : normal;
    bits = size < overflow ? bits : (VECTOR(uint))0x7C00u;
    /* A NaN is made quiet, and keeps the top of its payload. */
    bits = size > infinity ? ((size >> 13) & 0x3FFu) | 0x7E00u : bits;
    return AS(short, CONVERT(ushort, bits | ((AS(uint, x) >> 16) & 0x8000u)));
}

#endif

INLINE f32_vector widen_bf16(i16_vector bits)
{
    return AS(float, CONVERT(uint, AS(ushort, bits)) << 16);
}

INLINE i16_vector narrow_bf16(f32_vector x)
{
    VECTOR(uint) bits = AS(uint, x);
    VECTOR(uint) rounded = bits + 0x7FFFu + ((bits >> 16) & 1u);
    /* A NaN is made quiet instead: it may have no set bit among those that are kept. */
    rounded = x != x ? bits | 0x400000u : rounded;
#if WIDTH == 16 && defined(__AVX512BW__) && defined(__clang__)
    /* One shuffle, in place of a shift and a conversion. */
    typedef short halves __attribute__((ext_vector_type(32)));
    return __builtin_astype(rounded, halves).odd;
#else
    return AS(short, CONVERT(ushort, rounded >> 16));
#endif
}
