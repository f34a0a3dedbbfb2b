/*
 * Sampling at the points of a grid, in both schedules. With ALONG_CHANNELS loop 0 is the channels,
 * and a task is GRID_SUMS vectors of them at one point of loop 1. Otherwise loop 1 is the channels,
 * and a task is GRID_SUMS of them at one vector of points.
 *
 * Positions are clamped while they are still floats, so no coordinate can lead outside x.
 */
#include "lib/tasks.cl"
#include "ops/image/args.h"
#include "ops/image/taps.cl"

/* A number for each of the task's points. */
#if ALONG_CHANNELS
typedef lane_t spot_t;
typedef index_t offset_t;
#define TO_OFFSET(position) ((index_t)(position))
#define OF_POINTS(vector) ((vector).s0)
#else
typedef vector_t spot_t;
typedef VECTOR(PASTE(SIGNED_, INDEX_BITS)) offset_t;
#define TO_OFFSET(position) CONVERT(PASTE(SIGNED_, INDEX_BITS), position)
#define OF_POINTS(vector) (vector)
#endif
#define SPOT(number) ((spot_t)((lane_t)(number)))

/* The coordinate g in elements. The clamp also keeps the last two steps from being fused. */
INLINE spot_t grid_locate(const grid_args *args, index_t length, spot_t g)
{
    bool reflects = args->padding == GRID_REFLECTION;
    lane_t size = length, margin = reflects ? size : 4;
    g = clamp(g != g ? SPOT(-1) : g, SPOT(-0x1p30f), SPOT(0x1p30f));
    if (reflects)
        g -= SPOT(4) * rint(g * SPOT(0.25f));
    spot_t at = (g + SPOT(1)) * (SPOT(length - args->aligns_corners) * SPOT(0.5f));
    return clamp(at, SPOT(-margin), SPOT(size + margin)) - SPOT(args->aligns_corners ? 0 : 0.5f);
}

INLINE spot_t grid_first_tap(index_t taps, spot_t at)
{
    return taps == 1 ? rint(at) : floor(at) - SPOT(taps / 2 - 1);
}

/* Of the tap at position j. */
INLINE spot_t grid_weight(const grid_args *args, const grid_axis *axis, spot_t at, spot_t j)
{
    spot_t d = fabs(at - j), weight = SPOT(1);
    if (axis->taps == 2)
        weight -= d;
    if (axis->taps == 4) {
        spot_t inner = (SPOT(1.25f) * d - SPOT(1)) * d - SPOT(1);
        spot_t outer = SPOT(-0.75f) * (d - SPOT(2)) * (d - SPOT(2));
        weight = (d - SPOT(1)) * (d < SPOT(1) ? inner : outer);
    }
    if (args->padding == GRID_ZEROS && axis->length > 0)
        weight = (j >= SPOT(0)) & (j < SPOT(axis->length)) ? weight : SPOT(0);
    return weight;
}

INLINE offset_t grid_offset(const grid_args *args, const grid_axis *axis, spot_t j)
{
    if (axis->length <= 1)
        return 0;
    if (args->padding == GRID_REFLECTION) {
        spot_t period = SPOT(2 * (axis->length - args->aligns_corners));
        j -= period * floor((j + SPOT(0.5f)) / period);
        spot_t mirrored = SPOT(2 * axis->length - 1 - args->aligns_corners) - j;
        j = j < mirrored ? j : mirrored;
    }
    j = j > SPOT(0) ? j : SPOT(0);
    return TO_OFFSET(j < SPOT(axis->length - 1) ? j : SPOT(axis->length - 1)) * axis->stride;
}

/* Sum k is SUM_STRIDE from the one before, and has LANES_OF(k) lanes if that is above 0. */
#if ALONG_CHANNELS
#define SUM_STRIDE(operand) (WIDTH * LANE_STRIDE(g, operand))
#define LANES_OF(k) ((int)least(left0 - (index_t)(k)*WIDTH, WIDTH))
#else
#define SUM_STRIDE(operand) STRIDE(g, 1, operand)
#define LANES_OF(k) ((index_t)(k) < left1 ? (int)least(left0, WIDTH) : 0)
#endif

/* `left0` and `left1` are what is left of the two loops. */
INLINE void grid_add_tap(vector_t *sums, const __global X_t *x, const geometry *g, index_t left0,
                         index_t left1, offset_t offset, spot_t weight)
{
#if ALONG_CHANNELS
#define READ(p, lanes) LOAD_X((p) + offset, LANE_STRIDE(g, GRID_X), lanes)
#else
#define READ(p, lanes) taps_gather(p, offsets)
    index_t offsets[WIDTH];
    TO_LANES(offsets, offset);
#endif
    FOR_EACH_ELEMENT (k, GRID_SUMS)
        if (LANES_OF(k) > 0)
            sums[k] = taps_add(sums[k], (vector_t)(weight),
                               READ(x + (index_t)k * SUM_STRIDE(GRID_X), LANES_OF(k)));
}

INLINE void grid_task(const __global X_t *x, const __global POINTS_t *points, __global Y_t *y,
                      const geometry *g, const grid_args *args, index_t task)
{
    index_t i0 = split_off(&task, args->runs) * (ALONG_CHANNELS ? GRID_SUMS * WIDTH : WIDTH);
    index_t i1 = split_off(&task, args->bands) * (ALONG_CHANNELS ? 1 : GRID_SUMS);
    index_t left0 = g->sizes[0] - i0, left1 = g->sizes[1] - i1;
    cursor origin = cursor_advance(g, cursor_origin(g), task, 2, args->depth);
#define ORIGIN(operand)                                                                            \
    (origin.of[operand] + i0 * LANE_STRIDE(g, operand) + i1 * STRIDE(g, 1, operand))

    spot_t at[GRID_AXES], first[GRID_AXES];
    FOR_EACH_ELEMENT (a, GRID_AXES) {
        at[a] = first[a] = 0;
        if (args->axes[a].length > 0) {
            vector_t coordinate =
                LOAD_POINTS(points + ORIGIN(GRID_POINTS) + (index_t)a * args->coordinate_stride,
                            LANE_STRIDE(g, GRID_POINTS), least(left0, WIDTH));
            at[a] = grid_locate(args, args->axes[a].length, OF_POINTS(coordinate));
            first[a] = grid_first_tap(args->axes[a].taps, at[a]);
        }
    }

    vector_t sums[GRID_SUMS];
    FOR_EACH_ELEMENT (k, GRID_SUMS)
        sums[k] = 0;
#define WEIGHT(a, tap) grid_weight(args, &args->axes[a], at[a], first[a] + SPOT(tap))
#define OFFSET(a, tap) grid_offset(args, &args->axes[a], first[a] + SPOT(tap))
    for (int t2 = 0; t2 < (int)args->axes[2].taps; t2++) {
        for (int t1 = 0; t1 < (int)args->axes[1].taps; t1++) {
            spot_t weight = WEIGHT(2, t2) * WEIGHT(1, t1);
            offset_t offset = OFFSET(2, t2) + OFFSET(1, t1);
            NO_UNROLL
            for (int t0 = 0; t0 < (int)args->axes[0].taps; t0++)
                grid_add_tap(sums, x + ORIGIN(GRID_X), g, left0, left1, offset + OFFSET(0, t0),
                             weight * WEIGHT(0, t0));
        }
    }

    FOR_EACH_ELEMENT (k, GRID_SUMS)
        if (LANES_OF(k) > 0)
            STORE_Y(y + ORIGIN(GRID_Y) + (index_t)k * SUM_STRIDE(GRID_Y), LANE_STRIDE(g, GRID_Y),
                    LANES_OF(k), sums[k]);
}

__kernel void grid_sample(const __global X_t *x, const __global POINTS_t *points, __global Y_t *y,
                          geometry g, grid_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        grid_task(x, points, y, &g, &args, task);
    }
    KERNEL_EXIT
}
