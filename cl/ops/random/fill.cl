/*
 * The random ops, on operands that are one contiguous row. The host has included random/philox.cl,
 * bound OUT, and set one of IS_BERNOULLI, IS_UNIFORM, IS_NORMAL and IS_DROPOUT. Dropout also has X,
 * and with HAS_MASK it has MASK.
 */
#include "lib/tasks.cl"
#include "math/real/residual.cl"
#include "ops/random/args.h"

INLINE real_t unit_interval(i32_vector draws)
{
    return CONVERT(lane_t, draws) * REAL(0x1p-24);
}

INLINE real_t headroom_of(random_scalars n)
{
    return FN(headroom)(FN(magnitude)((real_t)n.shift) + n.scale);
}

INLINE real_t uniform(random_scalars n, i32_vector draws)
{
    real_t headroom = headroom_of(n), span = n.scale * headroom;
#if FLUSHES
    /* The distance between two normal bounds can be denormal. Its bits then count 2^-149. */
    if (n.scale < FLT_MIN)
        span =
            headroom > 1 ? (real_t)(as_int(n.scale) * (0x1p-23f * HEADROOM * FLT_MIN)) : REAL(0.0);
#endif
    /* The bound is never exceeded. It only keeps the compiler from making a fused multiply-add. */
    real_t scaled = FN(at_most)(span * unit_interval(draws), span);
    return FN(at_most)(FN(unscaled)(n.shift * headroom + scaled, headroom), (real_t)n.limit);
}

#if IS_NORMAL
/* The Box-Muller transform. Odd lanes subtract a quarter turn, which makes the cosine a sine. */
INLINE real_t standard_normal(i32_vector draws)
{
    i32_vector first, second;
    first.even = first.odd = draws.even;
    second.even = second.odd = draws.odd;
    real_t radius = FN(op_sqrt)(REAL(-2.0) * FN(op_log)(REAL(1.0) - unit_interval(first)));
    real_t turns = unit_interval(second - (LANE_NUMBERS & 1) * (1 << 22));
    return radius * FN(op_cos)(REAL(6.283185307179586) * turns);
}

INLINE real_t normal(random_scalars n, i32_vector draws)
{
    real_t headroom = headroom_of(n);
    return FN(unscaled)(n.shift * headroom + n.scale * headroom * standard_normal(draws), headroom);
}
#endif

#if IS_DROPOUT
#if HAS_MASK
#define BUFFERS const __global X_t *x, __global OUT_t *out, __global MASK_t *mask
#else
#define BUFFERS const __global X_t *x, __global OUT_t *out
#endif
#else
#define BUFFERS __global OUT_t *out
#endif

__kernel void fill_random(BUFFERS, geometry g, random_stream s, random_scalars n,
                          task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    cursor at = cursor_origin(&g);
    FOR_EACH_TASK (task, range) {
        i32_vector draws[TASK_VECTORS];
        draw_task(draws, s.seed, s.offset, task);
        NO_UNROLL
        for (int i = 0; i < TASK_VECTORS; i++) {
            index_t vector = task * TASK_VECTORS + i;
            int lanes = lanes_of(&g, vector);
            if (lanes <= 0)
                break;
            i32_vector drawn = draws[TASK_VECTORS > 1 ? i : 0]; /* A GPU needs a constant index. */
            i32_vector is_kept = drawn >= (int)s.threshold;
#if IS_BERNOULLI
            real_t y = CONVERT(lane_t, is_kept & 1);
#elif IS_UNIFORM
            real_t y = uniform(n, drawn);
#elif IS_NORMAL
            real_t y = normal(n, drawn);
#else
            real_t y = FN(quotient)(LOAD_X(x + VECTOR_OFFSET(&g, at, 0, vector), 1, lanes),
                                    (real_t)n.scale);
            y = CONVERT(signed_lane_t, is_kept) ? y : REAL(0.0);
#endif
            STORE_OUT(out + VECTOR_OFFSET(&g, at, IS_DROPOUT, vector), 1, lanes, y);
#if HAS_MASK
            STORE_MASK(mask + VECTOR_OFFSET(&g, at, 2, vector), 1, lanes, TO_BOOL(is_kept));
#endif
        }
    }
    KERNEL_EXIT
}
