/*
 * What products, convolutions and pools are written with. T is the type of their sums.
 *
 * The host has bound A, B, OUT and perhaps BIAS, each for lanes that are adjacent and, with
 * _STRIDED after its name, for any others. It has also defined IS_INTEGER, HAS_BIAS, and
 * ACTIVATE(x, numbers).
 */
#include "lib/storage/access.cl"

#define LOAD(name, p, stride, lanes)                                                               \
    ((stride) == 1 ? LOAD_##name(p, 1, lanes) : LOAD_##name##_STRIDED(p, stride, lanes))

/*
 * For a hot loop in the cpu schedule. Inlined, it would have to share the registers with what the
 * compiler hoists out of the code around it, and would spill.
 */
#define OUT_OF_LINE static __attribute__((noinline))

/* The activation's attributes. */
typedef struct {
    lane_t at[3];
} activation_args;

INLINE index_t greatest(index_t a, index_t b)
{
#ifdef MISCOMPARES_WIDENED_INT
    return max(a, b);
#else
    return a > b ? a : b;
#endif
}

/* a b + sum. Integers wrap. */
INLINE vector_t multiply_add(vector_t a, vector_t b, vector_t sum)
{
#if IS_INTEGER
    return FN(op_add)(FN(op_multiply)(a, b), sum);
#else
    return FN(mul_add)(a, b, sum);
#endif
}

/* `x` in the lanes that are `wanted`, and `other` in the rest. */
INLINE vector_t select_lanes(i32_vector wanted, vector_t x, vector_t other)
{
    return CONVERT(signed_lane_t, wanted) ? x : other;
}

INLINE vector_t keep_first_lanes(vector_t x, int lanes)
{
    return select_lanes(LANE_NUMBERS < lanes, x, 0);
}

INLINE vector_t epilogue_load_bias(const __global BIAS_t *bias, index_t stride, int lanes)
{
#if HAS_BIAS
    return stride == 0 ? LOAD_BIAS_STRIDED(bias, 0, 1) : LOAD(BIAS, bias, stride, lanes);
#else
    return 0;
#endif
}

/* Add the bias to whole sums, apply the activation, and store them. */
INLINE void epilogue_store(vector_t sums, vector_t bias, activation_args act, __global OUT_t *out,
                           index_t stride, int lanes)
{
    vector_t result = ACTIVATE(HAS_BIAS ? FN(op_add)(sums, bias) : sums, act);
    if (stride == 1)
        STORE_OUT(out, 1, lanes, result);
    else
        STORE_OUT_STRIDED(out, stride, lanes, result);
}
