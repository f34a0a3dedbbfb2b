/*
 * The gradients of the pools, in both schedules. Each element of dx gathers from the windows that
 * hold it, so none has two writers. With IS_MAX, a first launch finds each window's *winner*, as
 * y * width + x. Lanes are channels, which share their coordinates, and a task is a run of pixels.
 */
#include "lib/tasks.cl"
#include "ops/conv/pool_backward_args.h"

typedef struct {
    index_t image, channel;
    int lanes;
    int y, first, end; /* The row, and its columns. */
} pixel_run;

INLINE pixel_run run_of(const pool_args *s, index_t task)
{
    pixel_run run;
    index_t vector = split_off(&task, s->inner_vectors);
    run.first = split_off(&task, s->runs) * s->run;
    run.end = least(run.first + s->run, s->columns);
    run.y = split_off(&task, s->rows);
    run.channel = (vector + split_off(&task, s->outer_vectors)) * WIDTH;
    run.lanes = least(s->channels - run.channel, WIDTH);
    run.image = task;
    return run;
}

INLINE index_t offset_of(const pool_operand *t, const pixel_run *run, int y, int x)
{
    return t->offset + run->image * t->batch_stride + run->channel * t->channel_stride +
           y * t->y_stride + x * t->x_stride;
}

/* From `first` to below `end`. */
typedef struct {
    int first, end;
} interval;

/* The coordinates of a window, cut to those from `low` to below `high`. */
INLINE interval window_within(const pool_axis *a, int window, int low, int high)
{
    int start = window * (int)a->stride - (int)a->pad;
    interval cut = {max(start, low), min(start + (int)a->kernel_size, high)};
    return cut;
}

#if FINDS_WINNERS

INLINE i32_vector winner_of(const __global IMAGE_t *image, const pool_args *s, const pixel_run *run,
                            interval rows, interval columns)
{
    int width = s->x.size;
    vector_t best = -REAL_INFINITY;
    i32_vector winner = rows.first * width + columns.first;
    NO_UNROLL
    for (int y = rows.first; y < rows.end; y++) {
        NO_UNROLL
        for (int x = columns.first; x < columns.end; x++) {
            vector_t value = LOAD_IMAGE(image + offset_of(&s->image, run, y, x),
                                        s->image.channel_stride, run->lanes);
            mask_t wins = (value > best) | (value != value);
            best = wins ? value : best;
            winner = CONVERT(int, wins) ? (i32_vector)(y * width + x) : winner;
        }
    }
    return winner;
}

__kernel void max_pool_winners(const __global IMAGE_t *image, __global WINNERS_t *winners,
                               const pool_args s, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        pixel_run run = run_of(&s, task);
        interval rows = window_within(&s.y, run.y, 0, s.y.size);
        NO_UNROLL
        for (int x = run.first; x < run.end; x++)
            STORE_WINNERS(winners + offset_of(&s.winners, &run, run.y, x), 1, run.lanes,
                          winner_of(image, &s, &run, rows, window_within(&s.x, x, 0, s.x.size)));
    }
    KERNEL_EXIT
}

#else

INLINE interval windows_holding(const pool_axis *a, int coordinate)
{
    uint padded = coordinate + (int)a->pad, size = a->kernel_size, stride = a->stride;
    interval windows = {padded < size ? 0 : (padded - size) / stride + 1,
                        min((int)(padded / stride) + 1, (int)a->windows)};
    return windows;
}

INLINE lane_t counted_taps(const pool_axis *a, int window)
{
    interval counted = window_within(a, window, a->low, a->high);
    return counted.end - counted.first;
}

INLINE vector_t gradient_at(const __global DY_t *dy, const __global WINNERS_t *winners,
                            const pool_args *s, const pixel_run *run, interval rows, int column)
{
    interval columns = windows_holding(&s->x, column);
    vector_t total = 0;
    NO_UNROLL
    for (int y = rows.first; y < rows.end; y++) {
        vector_t line = 0;
        NO_UNROLL
        for (int x = columns.first; x < columns.end; x++) {
            vector_t term =
                LOAD_DY(dy + offset_of(&s->dy, run, y, x), s->dy.channel_stride, run->lanes);
#if IS_MAX
            i32_vector winner =
                LOAD_WINNERS(winners + offset_of(&s->winners, run, y, x), 1, run->lanes);
            mask_t has_won = CONVERT(signed_lane_t, winner == run->y * (int)s->x.size + column);
            line += has_won ? term : REAL(0.0);
#else
            line += term / (counted_taps(&s->y, y) * counted_taps(&s->x, x));
#endif
        }
        total += line;
    }
    return total;
}

__kernel void pool_backward(const __global DY_t *dy, const __global WINNERS_t *winners,
                            __global IMAGE_t *dx, const pool_args s,
                            task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        pixel_run run = run_of(&s, task);
        interval rows = windows_holding(&s.y, run.y);
        NO_UNROLL
        for (int x = run.first; x < run.end; x++)
            STORE_IMAGE(dx + offset_of(&s.image, &run, run.y, x), s.image.channel_stride, run.lanes,
                        gradient_at(dy, winners, &s, &run, rows, x));
    }
    KERNEL_EXIT
}

#endif
