/*
 * The start of every program: vector types, and the names that let a function be written once for
 * several types. The host has defined:
 *
 *   WIDTH          lanes in every vector of this program: 2, 4, 8 or 16
 *   INDEX_BITS     32 or 64: the size of index_t
 *   SCHEDULE_CPU   1 in the cpu schedule, 0 in the gpu schedule
 *   USES_F64       whether the program may mention double
 *   HAS_FMA, HAS_DENORMALS   whether the device has them in f32
 *   CONVERTS_F16   whether it has cl_khr_fp16, with conversions that keep f16 denormals
 *   FORCES_INLINING   0 with WORKAROUND_PLAIN_INLINE
 *
 * The host resolves #include itself, and emits a file once, before the first file that names it.
 * A file under math/ or storage/ is emitted once for each type that needs it, with T defined as
 * that type. Unless it has "complex" in its path, a complex type gets it for the type of its parts.
 * An op is looked for in the folders of its operands' type:
 *
 *   math/real/      f32, f64
 *   math/integer/   u8, i8, i16, i32, i64
 *   math/bool/      b8
 *   math/ordered/   all of the above
 *   math/complex/   c64, c128
 *
 * An op of elementwise.def is the function FN(op_<name>), which the host finds by that name. It
 * takes a vector for each input and numeric attribute, and then a bool for the op's flag.
 */

#if USES_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE_TOKENS(a, b, c) a##b##c
#define PASTE3(a, b, c) PASTE_TOKENS(a, b, c)
#define PASTE(a, b) PASTE3(a, b, )

#if FORCES_INLINING
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

/*
 * In the cpu schedule: for rare code that would be slow to compile many times over, and for a hot
 * loop, which would spill if it shared the registers with what is hoisted out of the code around
 * it.
 */
#define OUT_OF_LINE static __attribute__((noinline))

/*
 * An unrolled loop through a private array. Rusticl ignores UNROLL, and leaves a loop with a large
 * body rolled unless its counter, with no conversion, subscripts an array of just that length.
 */
#define FOR_EACH_ELEMENT(i, length)                                                                \
    UNROLL                                                                                         \
    for (size_t i = 0; i < (length); i++)

/* The same for one round, which Mesa may leave rolled, with its arrays in scratch memory. */
#define ONLY_AT_ZERO(i) for (size_t i = 0, is_done = 0; !is_done; is_done = 1)

/*
 * Every kernel ends its parameters with the first of these, starts its body with the second, and
 * has the third at its end and before each `return`. The build checks that. They are empty unless
 * the driver needs lib/loop_watch.cl, lib/idle_launch.cl or lib/pocl.cl.
 */
#define LOOP_WATCH_PARAMETER
#define KERNEL_ENTRY
#define KERNEL_EXIT

/* For a parameter that a kernel tests for NULL before it reads it. See lib/lavapipe.cl. */
#define OPTIONAL_BUFFER(p) (p)

#ifdef __has_builtin
#define HAS_BUILTIN(name) __has_builtin(name)
#else
#define HAS_BUILTIN(name) 0
#endif

/*
 * These take the name of a built-in scalar type. Some drivers define the built-in functions as
 * macros, so each name is pasted whole, in one step.
 */
#define VECTOR(type) PASTE(type, WIDTH)
#define AS(type, x) PASTE3(as_, type, WIDTH)(x)
#define CONVERT(type, x) PASTE3(convert_, type, WIDTH)(x)

/* macro(WIDTH), for one that pastes the width onto a built-in's name. */
#define WITH_WIDTH(macro) APPLY(macro, WIDTH)
#define APPLY(macro, argument) macro(argument)

/* Each type's lane, and the signed and unsigned integers of the same size. */
#define LANE_b8 uchar
#define LANE_u8 uchar
#define LANE_i8 char
#define LANE_i16 short
#define LANE_i32 int
#define LANE_i64 long
#define LANE_f32 float
#define LANE_f64 double
#define BITS_b8 8
#define BITS_u8 8
#define BITS_i8 8
#define BITS_i16 16
#define BITS_i32 32
#define BITS_i64 64
#define BITS_f32 32
#define BITS_f64 64
#define SIGNED_8 char
#define SIGNED_16 short
#define SIGNED_32 int
#define SIGNED_64 long
#define UNSIGNED_8 uchar
#define UNSIGNED_16 ushort
#define UNSIGNED_32 uint
#define UNSIGNED_64 ulong

typedef PASTE(SIGNED_, INDEX_BITS) index_t;

/* For the headers that the host includes too: see src/opencl/launch/args.h. */
typedef uint cl_uint;
typedef long cl_long;
typedef ulong cl_ulong;

typedef VECTOR(uchar) b8_vector; /* Lanes are 0 or 1. */
typedef VECTOR(uchar) u8_vector;
typedef VECTOR(char) i8_vector;
typedef VECTOR(short) i16_vector;
typedef VECTOR(int) i32_vector;
typedef VECTOR(long) i64_vector;
typedef VECTOR(float) f32_vector;
typedef struct {
    f32_vector re, im;
} c64_vector;
#if USES_F64
typedef VECTOR(double) f64_vector;
typedef struct {
    f64_vector re, im;
} c128_vector;
#endif

/* The names below follow T. */

#define FN(name) PASTE3(name, _, T)
#define vector_t PASTE(T, _vector)

/* PART is T, or for a complex T the type of its parts. The rest describe PART. */
#define PART PASTE(PART_OF_, T)
#define PART_OF_b8 b8
#define PART_OF_u8 u8
#define PART_OF_i8 i8
#define PART_OF_i16 i16
#define PART_OF_i32 i32
#define PART_OF_i64 i64
#define PART_OF_f32 f32
#define PART_OF_f64 f64
#define PART_OF_c64 f32
#define PART_OF_c128 f64

#define PART_FN(name) PASTE3(name, _, PART)
#define LANE_BITS PASTE(BITS_, PART)
#define lane_t PASTE(LANE_, PART)
#define signed_lane_t PASTE(SIGNED_, LANE_BITS)
#define unsigned_lane_t PASTE(UNSIGNED_, LANE_BITS)
#define real_t PASTE(PART, _vector)
#define mask_t VECTOR(signed_lane_t) /* What a comparison gives: -1 or 0 in each lane. */
#define bits_t VECTOR(unsigned_lane_t)

/* A decimal or hexadecimal floating literal as a real_t. */
#define REAL(literal) ((real_t)(PASTE(literal, PASTE(SUFFIX_, PART))))
#define SUFFIX_f32 f
#define SUFFIX_f64

/* A comparison's result, of any lane size, as bool. */
#define TO_BOOL(mask) (CONVERT(uchar, mask) & (uchar)1)

/* Each lane's own number, and whether that is below `count`. */
#define LANE_NUMBERS PASTE(LANE_NUMBERS_, WIDTH)
#define LANE_NUMBERS_2 ((int2)(0, 1))
#define LANE_NUMBERS_4 ((int4)(0, 1, 2, 3))
#define LANE_NUMBERS_8 ((int8)(0, 1, 2, 3, 4, 5, 6, 7))
#define LANE_NUMBERS_16 ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define FIRST_LANES(count) (CONVERT(signed_lane_t, LANE_NUMBERS) < (signed_lane_t)(count))

/*
 * Between a vector and an array of its lanes. A GPU keeps the array in registers if every index is
 * a constant once loops are unrolled. Mesa would keep a union in scratch memory.
 */
#define TO_LANES(lanes, x) (FOR_LANES(SET_ELEMENT, lanes, x))
#define FROM_LANES(type, lanes) ((type)(FOR_LANES(GET_ELEMENT, lanes, )))
#define SET_ELEMENT(digit, lanes, x) (lanes)[0x##digit] = (x).s##digit
#define GET_ELEMENT(digit, lanes, x) (lanes)[0x##digit]

/* A list of macro(digit, a, b), for the hexadecimal digit of each lane. */
#define FOR_LANES PASTE(EACH_LANE_, WIDTH)
#define EACH_LANE_2(m, l, x) m(0, l, x), m(1, l, x)
#define EACH_LANE_4(m, l, x) EACH_LANE_2(m, l, x), m(2, l, x), m(3, l, x)
#define EACH_LANE_8(m, l, x) EACH_LANE_4(m, l, x), m(4, l, x), m(5, l, x), m(6, l, x), m(7, l, x)
#define EACH_LANE_16(m, l, x)                                                                      \
    EACH_LANE_8(m, l, x), m(8, l, x), m(9, l, x), m(a, l, x), m(b, l, x), m(c, l, x), m(d, l, x),  \
        m(e, l, x), m(f, l, x)

/* Combining EVEN_LANES with ODD_LANES, log2(WIDTH) times, leaves the reduction in every lane. */
#define EVEN_LANES(x) ((real_t)((x).even, (x).even))
#define ODD_LANES(x) ((real_t)((x).odd, (x).odd))

/*
 * Mesa 22.3, on every device, gives a fixed answer when an int that was widened to 64 bits is
 * ordered against a constant. It alone among compilers for SPIR leaves __SPIR__ undefined.
 */
#if defined(__SPIR64__) && !defined(__SPIR__)
#define MISCOMPARES_WIDENED_INT
#endif

INLINE index_t least(index_t a, index_t b)
{
#ifdef MISCOMPARES_WIDENED_INT
    return min(a, b);
#else
    return a < b ? a : b;
#endif
}

/* Oclgrind ignores -w, and prints a count of warnings to the host's stderr. */
#if defined(__clang__) && defined(__SPIR__)
#pragma clang diagnostic ignored "-Weverything"
#endif
