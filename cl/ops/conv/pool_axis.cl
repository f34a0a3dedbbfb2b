/*
 * One pass of a separable pool, in both schedules: the means, if IS_MEAN, or else the maxima of
 * windows along one axis. A task is a run of vectors along the innermost loop. If ALONG_WINDOWS,
 * that loop is the pooled one, so each lane has a window of its own; otherwise they share one.
 */
#include "lib/tasks.cl"
#include "ops/conv/pool_axis_args.h"
#include "ops/gemm/epilogue.cl"
#include "ops/gemm/image.cl"
#include "ops/gemm/kahan.cl"

#define PADDING (IS_MEAN ? REAL(0.0) : -REAL_INFINITY)

/* A mean adds this many terms plainly. */
#define PLAIN_TERMS 8

/* How many taps of a window that starts at `start` lie before `position`. */
INLINE int taps_before(const pool_axis_args *s, int start, int position)
{
    int distance = max(position - start, 0), dilation = s->dilation;
    return min(dilation > 1 ? (distance + dilation - 1) / dilation : distance, (int)s->kernel_size);
}

/* A mean's divisor, which is at least 1. */
INLINE vector_t count_taps(const pool_axis_args *s, int start)
{
#if ALONG_WINDOWS
    /* Oclgrind 21.10 gets min() and max() of a vector and a scalar wrong. */
    i32_vector starts = start + LANE_NUMBERS * (int)s->stride, zero = 0, one = 1,
               most = (int)s->kernel_size;
    i32_vector first = max((int)s->low - starts, zero), end = max((int)s->high - starts, zero);
    if (s->dilation > 1) {
        first = (first + (int)s->dilation - 1) / (int)s->dilation;
        end = (end + (int)s->dilation - 1) / (int)s->dilation;
    }
    return CONVERT(lane_t, max(min(end, most) - first, one));
#else
    return (lane_t)max(taps_before(s, start, s->high) - taps_before(s, start, s->low), 1);
#endif
}

/* The tap at this offset and, in the first lane, at this coordinate. */
INLINE vector_t load_tap(const __global IMAGE_t *image, const pool_axis_args *s, index_t at,
                         int coordinate, int lanes)
{
#if ALONG_WINDOWS
    index_t step = s->stride * s->image_stride;
    if (SCHEDULE_CPU && step == 1 && coordinate >= 0 && coordinate + WIDTH <= s->size)
        return LOAD_IMAGE(image + at, 1, WIDTH);
    i32_vector wanted =
        IS_WITHIN(coordinate + LANE_NUMBERS * (int)s->stride, s->size) & (LANE_NUMBERS < lanes);
    return select_lanes(wanted, image_load(image, at, step, wanted, s->max_offset), PADDING);
#else
    return LOAD(IMAGE, image + at, s->loops[0].image_stride, lanes);
#endif
}

/* `at` is the offset of coordinate 0, and the first lane's window starts at `start`. */
INLINE vector_t reduce_window(const __global IMAGE_t *image, const pool_axis_args *s, index_t at,
                              int start, int lanes)
{
    int last_start = ALONG_WINDOWS ? start + (lanes - 1) * (int)s->stride : start;
    int first = taps_before(s, last_start, 0), count = taps_before(s, start, s->size) - first;
    int coordinate = start + first * (int)s->dilation;
    vector_t total = 0, block = PADDING;
    NO_UNROLL
    for (int tap = 0; tap < count; tap++, coordinate += s->dilation) {
        vector_t x = load_tap(image, s, at + coordinate * s->image_stride, coordinate, lanes);
        block = IS_MEAN ? block + x : FN(op_maximum)(block, x);
        if (IS_MEAN && tap % PLAIN_TERMS == PLAIN_TERMS - 1)
            block = kahan_add(&total, block);
    }
    return IS_MEAN ? (total + block) / count_taps(s, start) : block;
}

__kernel void pool_axis(const __global IMAGE_t *restrict image, __global OUT_t *restrict out,
                        const pool_axis_args s, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t number = task, first = split_off(&number, s.runs) * s.run;
        index_t end = least(first + s.run, s.loops[0].size);
        index_t image_at = s.image_offset, out_at = s.out_offset, window = 0;
        FOR_EACH_ELEMENT (k, POOL_LOOPS - 1) {
            index_t i = split_off(&number, s.loops[k + 1].size);
            image_at += i * s.loops[k + 1].image_stride;
            out_at += i * s.loops[k + 1].out_stride;
            window = k + 1 == s.pooled ? i : window;
        }
        NO_UNROLL
        for (index_t i = first; i < end; i += WIDTH) {
            int lanes = least(end - i, WIDTH),
                start = (ALONG_WINDOWS ? i : window) * s.stride - s.pad;
            vector_t y =
                reduce_window(image, &s, image_at + i * s.loops[0].image_stride, start, lanes);
            epilogue_write(y, out + out_at + i * s.loops[0].out_stride, s.loops[0].out_stride,
                           lanes);
        }
    }
    KERNEL_EXIT
}
