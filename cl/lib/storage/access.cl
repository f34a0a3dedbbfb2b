/*
 * Moving vectors to and from memory, one pair of functions for each kind of access.
 *
 * Each takes the first element, the stride between lanes, and how many lanes exist. A load fills
 * the other lanes with the last one that exists, so that they never cause a fault of their own.
 *
 * For the aliasing rule a vector is an array of its lanes, so a pointer to lanes may be cast to one
 * to vectors of those lanes, and to no other.
 */

/* Whole vectors at any element. PoCL's vstore is three stores, where the CPU needs only one. */
#if SCHEDULE_CPU && defined(__clang__)
typedef vector_t FN(unaligned) __attribute__((aligned(sizeof(lane_t))));
#define VLOAD(i, p) (((const __global PART_FN(unaligned) *)(p))[i])
#define VSTORE(x, i, p) (((__global PART_FN(unaligned) *)(p))[i] = (x))
#else
#define VLOAD_OF_WIDTH(width) vload##width
#define VSTORE_OF_WIDTH(width) vstore##width
#define VLOAD WITH_WIDTH(VLOAD_OF_WIDTH)
#define VSTORE WITH_WIDTH(VSTORE_OF_WIDTH)
#endif

INLINE vector_t FN(load_strided)(const __global lane_t *p, index_t stride, int lanes)
{
    lane_t x[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        x[i] = p[(i < lanes ? i : lanes - 1) * stride];
    return FROM_LANES(vector_t, x);
}

INLINE void FN(store_strided)(__global lane_t *p, index_t stride, int lanes, vector_t value)
{
    lane_t x[WIDTH];
    TO_LANES(x, value);
#if SCHEDULE_CPU
    NO_UNROLL
    for (int i = 0; i < lanes; i++)
#else
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        if (i < lanes)
#endif
        p[i * stride] = x[i];
}

INLINE vector_t FN(load_broadcast)(const __global lane_t *p, index_t stride, int lanes)
{
    return (vector_t)(*p);
}

/*
 * The end of a row. Masked accesses are quicker than the general form, to run and above all to
 * compile, since a kernel has dozens of them.
 */
#if SCHEDULE_CPU && defined(__AVX512F__) && LANE_BITS == 32 && WIDTH == 16

INLINE vector_t FN(load_first)(const __global lane_t *p, int lanes)
{
    float16 last = as_float(p[lanes - 1]);
    float16 x = __builtin_ia32_loadups512_mask((const void *)(size_t)p, last, (1 << lanes) - 1);
    return AS(lane_t, x);
}

INLINE void FN(store_first)(__global lane_t *p, int lanes, vector_t value)
{
    __builtin_ia32_storeups512_mask((void *)(size_t)p, as_float16(value), (1 << lanes) - 1);
}

#elif SCHEDULE_CPU && defined(__AVX2__) && LANE_BITS == 32 && WIDTH >= 8

INLINE vector_t FN(load_first)(const __global lane_t *p, int lanes)
{
    i32_vector wanted = LANE_NUMBERS < lanes;
    f32_vector x;
#if WIDTH == 8
    x = __builtin_ia32_maskloadps256((const void *)(size_t)p, wanted);
#else
    x.lo = __builtin_ia32_maskloadps256((const void *)(size_t)p, wanted.lo);
    x.hi = __builtin_ia32_maskloadps256((const void *)(size_t)(p + 8), wanted.hi);
#endif
    return wanted ? AS(lane_t, x) : (vector_t)p[lanes - 1];
}

INLINE void FN(store_first)(__global lane_t *p, int lanes, vector_t value)
{
    i32_vector wanted = LANE_NUMBERS < lanes;
#if WIDTH == 8
    __builtin_ia32_maskstoreps256((void *)(size_t)p, wanted, AS(float, value));
#else
    __builtin_ia32_maskstoreps256((void *)(size_t)p, wanted.lo, AS(float, value).lo);
    __builtin_ia32_maskstoreps256((void *)(size_t)(p + 8), wanted.hi, AS(float, value).hi);
#endif
}

#else

INLINE vector_t FN(load_first)(const __global lane_t *p, int lanes)
{
    return FN(load_strided)(p, 1, lanes);
}

INLINE void FN(store_first)(__global lane_t *p, int lanes, vector_t value)
{
    FN(store_strided)(p, 1, lanes, value);
}

#endif

INLINE vector_t FN(load_contiguous)(const __global lane_t *p, index_t stride, int lanes)
{
    return lanes == WIDTH ? VLOAD(0, p) : FN(load_first)(p, lanes);
}

INLINE void FN(store_contiguous)(__global lane_t *p, index_t stride, int lanes, vector_t value)
{
    if (lanes == WIDTH)
        VSTORE(value, 0, p);
    else
        FN(store_first)(p, lanes, value);
}

/*
 * NVIDIA's widest access has four lanes, so narrow ones travel packed in 32-bit words. Only values
 * are reinterpreted, as the aliasing rule demands: LLVM then gives the access the words' type.
 */
#if !SCHEDULE_CPU && LANE_BITS < 32 && LANE_BITS * WIDTH >= 128 && defined(__ENDIAN_LITTLE__)

#undef WORD_COUNT
#if LANE_BITS * WIDTH == 128
#define WORD_COUNT 4
#else
#define WORD_COUNT 8
#endif
#define words_t PASTE(uint, WORD_COUNT)
#define AS_WORDS(x) PASTE(as_, words_t)(x)
#define LOW_HALVES(words) PASTE3(convert_, ushort, WORD_COUNT)(words)

INLINE vector_t FN(load_whole)(const __global lane_t *p)
{
    words_t words = AS_WORDS(*(const __global vector_t *)p);
    bits_t x;
#if LANE_BITS == 16
    x.even = LOW_HALVES(words);
    x.odd = LOW_HALVES(words >> 16);
#else
    x.s048c = convert_uchar4(words);
    x.s159d = convert_uchar4(words >> 8);
    x.s26ae = convert_uchar4(words >> 16);
    x.s37bf = convert_uchar4(words >> 24);
#endif
    return AS(lane_t, x);
}

INLINE void FN(store_whole)(__global lane_t *p, vector_t value)
{
    VECTOR(uint) x = CONVERT(uint, AS(unsigned_lane_t, value));
#if LANE_BITS == 16
    words_t words = x.even | x.odd << 16;
#else
    /* Sums: given ORs of these bytes, LLVM 19's back end for AMD does not finish. */
    words_t words = x.s048c + (x.s159d << 8) + (x.s26ae << 16) + (x.s37bf << 24);
#endif
    *(__global vector_t *)p = AS(lane_t, words);
}

#else

INLINE vector_t FN(load_whole)(const __global lane_t *p)
{
    return *(const __global vector_t *)p;
}

INLINE void FN(store_whole)(__global lane_t *p, vector_t value)
{
    *(__global vector_t *)p = value;
}

#endif

/* A GPU makes one wide access only of an address that it knows to be aligned. */
INLINE vector_t FN(load_aligned)(const __global lane_t *p, index_t stride, int lanes)
{
    return lanes == WIDTH ? FN(load_whole)(p) : FN(load_first)(p, lanes);
}

INLINE void FN(store_aligned)(__global lane_t *p, index_t stride, int lanes, vector_t value)
{
    if (lanes == WIDTH)
        FN(store_whole)(p, value);
    else
        FN(store_first)(p, lanes, value);
}

/* Aligned, and past the caches. Never choose between this and a plain store in the kernel: the
 * compiler merges the two, and drops the hint. */
INLINE void FN(store_streamed)(__global lane_t *p, index_t stride, int lanes, vector_t value)
{
#if HAS_BUILTIN(__builtin_nontemporal_store)
    if (lanes == WIDTH)
        __builtin_nontemporal_store(value, (__global vector_t *)p);
    else
        FN(store_first)(p, lanes, value);
#else
    FN(store_aligned)(p, stride, lanes, value);
#endif
}
