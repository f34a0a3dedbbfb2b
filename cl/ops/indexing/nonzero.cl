/*
 * The coordinates of the elements that are not zero. The geometry is in row-major order, and a task
 * is RUN vectors of a row. The host has bound X as integers, and defined MAGNITUDE as their bits
 * without a float's sign. So a denormal counts even on a device that flushes it.
 */
#include "lib/tasks.cl"
#include "ops/indexing/nonzero_args.h"

/* 1 in each lane that exists and is not zero. */
INLINE bits_t find_set(const __global X_t *x, const geometry *g, cursor at, index_t vector,
                       int lanes)
{
    vector_t bits = LOAD_X(x + VECTOR_OFFSET(g, at, 0, vector), LANE_STRIDE(g, 0), lanes);
    mask_t is_set = ((bits & (lane_t)MAGNITUDE) != (lane_t)0) & FIRST_LANES(lanes);
    return AS(unsigned_lane_t, is_set) & (unsigned_lane_t)1;
}

/* RUN is below 256, so that no lane overflows. */
INLINE int count_run(const __global X_t *x, const geometry *g, cursor at, index_t vector)
{
    bits_t counts = 0;
    index_t end = least(vector + RUN, vectors_per_row(g));
#if SCHEDULE_CPU
    for (index_t stop = least(end, g->sizes[0] / WIDTH); vector < stop; vector++)
        counts += find_set(x, g, at, vector, WIDTH);
#endif
    for (; vector < end; vector++)
        counts += find_set(x, g, at, vector, lanes_of(g, vector));

    unsigned_lane_t lanes[WIDTH];
    TO_LANES(lanes, counts);
    int count = 0;
    FOR_EACH_ELEMENT (i, WIDTH)
        count += lanes[i];
    return count;
}

/* A row-major position of -1 gives a row of padding. */
INLINE void write_row(__global long *indices, const nonzero_args *args, const nonzero_result *out,
                      long row, index_t position)
{
    __global long *coordinate = indices + (out->last_column + row * out->row_stride);
    FOR_EACH_ELEMENT (k, MOST_COORDINATES) {
        if (k < (size_t)args->rank) {
            bool is_outermost = k + 1 == (size_t)args->rank;
            *coordinate =
                position < 0 || is_outermost ? position : split_off(&position, args->sizes[k]);
            coordinate -= out->column_stride;
        }
#if SCHEDULE_CPU
        else
            break;
#endif
    }
}

/* A word with a bit for each of up to 32 elements that is not zero, from the highest down. */
INLINE uint mark_set(const __global X_t *x, index_t stride, int count)
{
    uint marks = 0;
    for (int i = 0; i < count; i++)
        marks |= (uint)((x[i * stride] & (lane_t)MAGNITUDE) != 0) << (31 - i);
    return marks;
}

__kernel void nonzero(const __global X_t *x, __global long *counts, __global long *indices,
                      __global long *total, geometry g, nonzero_args args, nonzero_result out,
                      task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t row = task, vector = split_off(&row, args.runs) * RUN;
        cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
        if (args.pass == NONZERO_COUNT) {
            counts[task] = count_run(x, &g, at, vector);
        } else if (task < args.all_runs) {
            /* If the driver failed to run an earlier pass, the counts may be anything. */
            long next = task ? counts[task - 1] : 0;
            long end = next < 0 ? next : min(counts[task], out.capacity);
            for (index_t first = vector * WIDTH; next < end && first < g.sizes[0]; first += 32) {
                uint marks = mark_set(x + (at.of[0] + first * LANE_STRIDE(&g, 0)),
                                      LANE_STRIDE(&g, 0), least(g.sizes[0] - first, 32));
                for (; marks && next < end; next++) {
                    uint i = clz(marks);
                    marks ^= 1u << (31 - i);
                    write_row(indices, &args, &out, next, row * g.sizes[0] + first + i);
                }
            }
        } else {
            long found = counts[args.all_runs - 1];
            long first = (long)(task - args.all_runs) * (RUN * WIDTH);
            for (long i = max(first, found); i < min(first + RUN * WIDTH, out.capacity); i++)
                write_row(indices, &args, &out, i, -1);
            if (task == args.all_runs)
                total[out.count_offset] = found;
        }
    }
    KERNEL_EXIT
}
