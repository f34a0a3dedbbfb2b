/*
 * Running sums, along the lines of src/opencl/launch/row_plan.h. A line is cut into chunks, and a
 * task is one chunk. Where there are several, this is a reduce-then-scan: one launch sums each
 * chunk into the totals, the host scans those, and a second launch starts each chunk from the total
 * before it.
 *
 * A work-item takes a whole task, except with INNER_AXIS in the gpu schedule, where a row group
 * does. Each vector is read before it is written, so the scan may be in place. The geometry gives
 * the offsets of the totals at chunk 0. The host has included op_add for integers, and
 * math/kahan.cl for floats.
 */
#include "lib/storage/access.cl"
#include "lib/tasks.cl"
#include "ops/scan_args.h"

#if IS_INTEGER
typedef vector_t running;
#define PLUS(a, b) FN(op_add)(a, b)
#define RUNNING_START() ((vector_t)0)
#define RUNNING_ADD(sum, term) PLUS(sum, term)
#define RUNNING_TOTAL(sum) (sum)
#else
typedef FN(kahan) running;
#define PLUS(a, b) ((a) + (b))
#define RUNNING_START() FN(kahan_start)()
#define RUNNING_ADD(sum, term) FN(kahan_add)(sum, term)
#define RUNNING_TOTAL(sum) FN(kahan_total)(sum)
#endif

/* The inclusive scan of a vector's lanes, by Hillis and Steele's method. */
INLINE vector_t scan_lanes(vector_t x)
{
    UNROLL
    for (int distance = 1; distance < WIDTH; distance *= 2) {
        lane_t from[WIDTH], shifted[WIDTH];
        TO_LANES(from, x);
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            shifted[i] = i < distance ? 0 : from[(i - distance) & (WIDTH - 1)];
        x = PLUS(x, FROM_LANES(vector_t, shifted));
    }
    return x;
}

INLINE vector_t last_lane(vector_t x)
{
    lane_t lanes[WIDTH];
    TO_LANES(lanes, x);
    return (vector_t)lanes[WIDTH - 1];
}

#if INNER_AXIS
#define LINE_OFFSET(operand) VECTOR_OFFSET(&g, at, operand, index)
#else
#define LINE_OFFSET(operand)                                                                       \
    (VECTOR_OFFSET(&g, at, operand, vector) + index * STRIDE(&g, 1, operand))
#endif

#if THREAD_VECTORS

/*
 * The exclusive scan over a row group: replace `own`, whose lanes are equal, by the sum of the
 * earlier threads', and return the sum of all. The whole work-group must call this together.
 */
INLINE vector_t group_scan(vector_t *own, int thread, int size, __local lane_t *scratch)
{
    volatile __local lane_t *slot = scratch + get_local_id(0); /* As in group_reduce(). */
    vector_t sum = *own;
    *slot = sum.s0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int distance = 1; distance < size; distance *= 4) {
        UNROLL
        for (int i = 1; i < 4; i++)
            if (thread >= i * distance)
                sum = PLUS(sum, (vector_t)slot[-i * distance]);
        barrier(CLK_LOCAL_MEM_FENCE);
        *slot = sum.s0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    *own = thread > 0 ? (vector_t)slot[-1] : (vector_t)0;
    vector_t all = (vector_t)slot[size - 1 - thread];
    barrier(CLK_LOCAL_MEM_FENCE);
    return all;
}

/* In each iteration, each thread takes the next THREAD_VECTORS adjacent vectors. */
__kernel void scan_rows(const __global X_t *x, __global lane_t *totals, __global OUT_t *out,
                        geometry g, scan_args args, __local lane_t *scratch LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    int size = 1 << args.log2_threads, thread = get_local_id(0) & (size - 1);
    index_t row = get_global_id(0) >> args.log2_threads;
    /* A row group past the last task has no vectors, but still joins the barriers. */
    bool is_idle = row >= args.tasks;
    row = is_idle ? 0 : row;
    index_t chunk = split_off(&row, args.chunks);
    cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
    __global lane_t *total = totals + at.of[SCAN_TOTALS] + chunk * args.chunk_stride;

    running sum = RUNNING_START();
    if (args.pass == SCAN_LAST_PASS && chunk > 0)
        sum = RUNNING_ADD(sum, (vector_t)total[-args.chunk_stride]);
    index_t first = chunk * args.chunk_vectors;
    index_t end = is_idle ? 0 : least(first + args.chunk_vectors, args.line_vectors);
    for (index_t done = 0; done < args.chunk_vectors; done += size * THREAD_VECTORS) {
        index_t start = first + done + thread * THREAD_VECTORS;
        vector_t terms[THREAD_VECTORS], own = 0;
        UNROLL
        for (index_t i = 0, index = start; i < THREAD_VECTORS; i++, index++)
            terms[i] = index < end ? LOAD_X(x + LINE_OFFSET(SCAN_X), LANE_STRIDE(&g, SCAN_X),
                                            lanes_of(&g, index))
                                   : (vector_t)0;
        UNROLL
        for (int i = 0; i < THREAD_VECTORS; i++) {
            terms[i] = PLUS(own, scan_lanes(terms[i]));
            own = last_lane(terms[i]);
        }
        vector_t all = group_scan(&own, thread, size, scratch);
        UNROLL
        for (index_t i = 0, index = start; i < THREAD_VECTORS; i++, index++)
            if (index < end && args.pass != SCAN_TOTALS_PASS)
                STORE_OUT(out + LINE_OFFSET(SCAN_OUT), LANE_STRIDE(&g, SCAN_OUT),
                          lanes_of(&g, index), PLUS(RUNNING_TOTAL(sum), PLUS(own, terms[i])));
        sum = RUNNING_ADD(sum, all);
    }
    if (args.pass == SCAN_TOTALS_PASS && thread == 0 && !is_idle)
        *total = RUNNING_TOTAL(sum).s0;
    KERNEL_EXIT
}

#else

__kernel void scan(const __global X_t *x, __global lane_t *totals, __global OUT_t *out, geometry g,
                   scan_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t row = task, vector = INNER_AXIS ? 0 : split_off(&row, vectors_per_row(&g));
        index_t chunk = split_off(&row, args.chunks);
        cursor at = cursor_advance(&g, cursor_origin(&g), row, INNER_AXIS ? 1 : 2, args.depth);
        __global lane_t *total =
            totals + VECTOR_OFFSET(&g, at, SCAN_TOTALS, vector) + chunk * args.chunk_stride;
        int total_lanes = INNER_AXIS ? 1 : lanes_of(&g, vector);

        running sum = RUNNING_START();
        if (args.pass == SCAN_LAST_PASS && chunk > 0)
            sum = RUNNING_ADD(sum, FN(load_strided)(total - args.chunk_stride,
                                                    LANE_STRIDE(&g, SCAN_TOTALS), total_lanes));
        index_t first = chunk * args.chunk_vectors,
                end = least(first + args.chunk_vectors, args.line_vectors);
        for (index_t index = first; index < end; index++) {
            int lanes = lanes_of(&g, INNER_AXIS ? index : vector);
            vector_t terms = LOAD_X(x + LINE_OFFSET(SCAN_X), LANE_STRIDE(&g, SCAN_X), lanes);
#if INNER_AXIS
            terms = scan_lanes(terms);
            vector_t y = PLUS(RUNNING_TOTAL(sum), terms);
            sum = RUNNING_ADD(sum, last_lane(terms));
#else
            sum = RUNNING_ADD(sum, terms);
            vector_t y = RUNNING_TOTAL(sum);
#endif
            if (args.pass != SCAN_TOTALS_PASS)
                STORE_OUT(out + LINE_OFFSET(SCAN_OUT), LANE_STRIDE(&g, SCAN_OUT), lanes, y);
        }
        if (args.pass == SCAN_TOTALS_PASS)
            FN(store_strided)(total, LANE_STRIDE(&g, SCAN_TOTALS), total_lanes, RUNNING_TOTAL(sum));
    }
    KERNEL_EXIT
}

#endif
