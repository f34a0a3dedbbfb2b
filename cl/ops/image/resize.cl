/*
 * Resizing along one or two of loops 0 to 2, in both schedules. The geometry has the sizes of y,
 * and a table gives each position of a filtered loop its first tap in x, and its weights. A task is
 * a run of loop 0 in a band of loop 1. The host defines:
 *
 *   FILTERS    a bit for each loop that has a filter
 *   TAPS       of every filter, or 0 if the tables say
 *   NEAREST    there are no weights, and T only holds bits
 *   WINDOWED   the first taps of each vector of loop 0 lie within WIDTH adjacent elements, so one
 *              load and a permutation replace a gather
 */
#include "lib/tasks.cl"
#include "ops/image/args.h"
#include "ops/image/taps.cl"

#define FILTERED(loop) (FILTERS >> (loop)&1)
#define TAPS_OF(loop) (!FILTERED(loop) ? 1 : TAPS ? TAPS : args->tables[loop].taps)
#define START(loop, i) (FILTERED(loop) ? starts[args->tables[loop].starts + (i)] : (i))
#define WEIGHTS(loop, tap) (weights + args->tables[loop].weights + (tap)*args->tables[loop].pitch)
#define WEIGHT(loop, tap, i) (FILTERED(loop) ? WEIGHTS(loop, tap)[i] : (lane_t)1)

#if WINDOWED
INLINE vector_t resize_permute(vector_t window, i32_vector from)
{
#if defined(__AVX2__) && LANE_BITS == 32 && WIDTH == 8 && HAS_BUILTIN(__builtin_ia32_permvarsf256)
    return AS(lane_t, __builtin_ia32_permvarsf256(as_float8(window), from));
#else
    lane_t given[WIDTH], chosen[WIDTH];
    int positions[WIDTH];
    TO_LANES(given, window);
    TO_LANES(positions, from);
    FOR_EACH_ELEMENT (i, WIDTH)
        chosen[i] = given[positions[i]];
    return FROM_LANES(vector_t, chosen);
#endif
}
#endif

/* Whether the lanes of a load are in their places already, or are put there after the sum. */
#if WINDOWED
#define READ(p) LOAD_X(p, 1, WIDTH)
#define ARRANGE(value) resize_permute(value, from)
#elif FILTERED(0)
#define READ(p) taps_gather(p, offsets)
#define ARRANGE(value) (value)
#else
#define READ(p) LOAD_X(p, step, lanes)
#define ARRANGE(value) (value)
#endif

/* The vector of y at (i0, i1, i2). `row` is x at the first taps of i1 and i2. */
INLINE vector_t resize_vector(const __global X_t *row, const __global int *starts,
                              const __global lane_t *weights, const geometry *g,
                              const resize_args *args, index_t i0, index_t i1, index_t i2,
                              int lanes)
{
    index_t step = LANE_STRIDE(g, RESIZE_X);
#if WINDOWED
    int window = least(START(0, i0), args->last_window);
    i32_vector from = load_whole_i32(starts + args->tables[0].starts + i0) - window;
    row += window;
#elif FILTERED(0)
    index_t offsets[WIDTH];
    FOR_EACH_ELEMENT (i, WIDTH)
        offsets[i] = START(0, i0 + (index_t)i) * step;
#else
    row += i0 * step;
#endif

#if NEAREST
    return ARRANGE(READ(row));
#else
    vector_t sum = 0;
    for (index_t t0 = 0; t0 < TAPS_OF(0); t0++) {
        vector_t across = 0;
        for (index_t t2 = 0; t2 < TAPS_OF(2); t2++) {
            const __global X_t *line = row + t0 * step + t2 * STRIDE(g, 2, RESIZE_X);
            for (index_t t1 = 0; t1 < TAPS_OF(1); t1++)
                across = taps_add(across, (vector_t)(WEIGHT(2, t2, i2) * WEIGHT(1, t1, i1)),
                                  READ(line + t1 * STRIDE(g, 1, RESIZE_X)));
        }
#if FILTERED(0)
        sum = taps_add(sum, *(const __global vector_t *)(WEIGHTS(0, t0) + i0), ARRANGE(across));
#else
        sum = across;
#endif
    }
    return sum;
#endif
}

INLINE void resize_task(const __global X_t *x, const __global int *starts,
                        const __global lane_t *weights, __global Y_t *y, const geometry *g,
                        const resize_args *args, index_t task)
{
    index_t first = split_off(&task, args->runs) * args->run;
    index_t i1 = split_off(&task, args->bands) * args->band, i2 = split_off(&task, g->sizes[2]);
    index_t end = least(first + args->run, g->sizes[0]), step = LANE_STRIDE(g, RESIZE_Y);
    cursor at = cursor_advance(g, cursor_origin(g), task, RESIZE_LOOPS, args->depth);
    x += at.of[RESIZE_X] + START(2, i2) * STRIDE(g, 2, RESIZE_X);
    y += at.of[RESIZE_Y] + i2 * STRIDE(g, 2, RESIZE_Y);

#if SCHEDULE_CPU
    for (index_t band_end = least(i1 + args->band, g->sizes[1]); i1 < band_end; i1++)
#endif
    {
        const __global X_t *row = x + START(1, i1) * STRIDE(g, 1, RESIZE_X);
        __global Y_t *out = y + i1 * STRIDE(g, 1, RESIZE_Y);
        index_t i0 = first;
#if SCHEDULE_CPU
        for (; i0 + WIDTH <= end; i0 += WIDTH)
            STORE_Y(out + i0 * step, step, WIDTH,
                    resize_vector(row, starts, weights, g, args, i0, i1, i2, WIDTH));
#endif
        if (i0 < end)
            STORE_Y(out + i0 * step, step, end - i0,
                    resize_vector(row, starts, weights, g, args, i0, i1, i2, end - i0));
    }
}

/* `starts` and `weights` are parts of one buffer. */
__kernel void resize(const __global X_t *restrict x, const __global int *restrict starts,
                     const __global lane_t *restrict weights, __global Y_t *restrict y, geometry g,
                     resize_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        resize_task(x, starts, weights, y, &g, &args, task);
    }
    KERNEL_EXIT
}
