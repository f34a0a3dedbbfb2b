/*
 * Gather. With BY_ROWS the index is constant along loop 0, so whole vectors move, and a task is RUN
 * vectors. Otherwise each element has its own index, and a task is RUN elements.
 *
 * The geometry gives the offsets of INDEXED at position 0 of its axis. The host has bound PLAIN and
 * INDEXED, and defined position_t as the type of the index's elements. CACHED_ROWS says that a CPU
 * copies contiguous rows through its caches.
 */
#include "lib/prefetch.cl"
#include "ops/indexing/axis.cl"
#include "ops/indexing/gather_args.h"

#if BY_ROWS

enum { ROWS_AHEAD = 8 };

#if IS_COMPLEX
#define ZEROS FN(make)((real_t)0, (real_t)0)
#else
#define ZEROS ((vector_t)0)
#endif

INLINE void move_vector(__global PLAIN_t *target, const __global INDEXED_t *slice, bool exists,
                        const geometry *g, cursor at, index_t vector, int lanes)
{
    vector_t x = ZEROS;
    if (exists)
        x = LOAD_INDEXED(slice + VECTOR_OFFSET(g, at, INDEXED, vector), LANE_STRIDE(g, INDEXED),
                         lanes);
    STORE_PLAIN(target + VECTOR_OFFSET(g, at, PLAIN, vector), LANE_STRIDE(g, PLAIN), lanes, x);
}

INLINE void gather_run(__global PLAIN_t *target, const __global position_t *index,
                       const __global INDEXED_t *source, __global fault_record *fault,
                       const geometry *g, indexed_axis axis, cursor at, index_t first)
{
    long position = resolve(index[at.of[INDEX]], axis, fault);
    const __global INDEXED_t *slice = source + (position < 0 ? 0 : position) * axis.stride;
    index_t vector = first, end = least(first + RUN, vectors_per_row(g));
#if CACHED_ROWS && defined(POCL_DEVICE_ADDRESS_BITS) && HAS_BUILTIN(__builtin_memcpy)
    /* PoCL calls the C library, which can write long runs without reading their lines first. */
    index_t bytes = least(g->sizes[0] - first * WIDTH, RUN * WIDTH) * sizeof(PLAIN_t);
    if (position >= 0 && bytes >= 2048) {
        __builtin_memcpy(target + VECTOR_OFFSET(g, at, PLAIN, first),
                         slice + VECTOR_OFFSET(g, at, INDEXED, first), bytes);
        return;
    }
#endif
#if SCHEDULE_CPU
    for (index_t stop = position < 0 ? 0 : least(end, g->sizes[0] / WIDTH); vector < stop; vector++)
        move_vector(target, slice, true, g, at, vector, WIDTH);
#endif
#if CACHED_ROWS
    /* The row's last WIDTH elements, some of them again, are faster than a partial vector. */
    if (position >= 0 && vector < end && vector > first) {
        index_t back = WIDTH - lanes_of(g, vector);
        move_vector(target - back, slice - back, true, g, at, vector, WIDTH);
        return;
    }
#endif
    for (; vector < end; vector++)
        move_vector(target, slice, position >= 0, g, at, vector, lanes_of(g, vector));
}

/* The hardware cannot foresee a jump to another row, and a short one ends before it catches up. */
INLINE void fetch_row(const __global position_t *index, const __global INDEXED_t *source,
                      const geometry *g, indexed_axis axis, index_t row, int depth)
{
    enum { MOST_BYTES = 8 * CACHE_LINE };
    cursor at = cursor_advance(g, cursor_origin(g), row, 1, depth);
    ulong offset = (ulong)wrap_index(index[at.of[INDEX]], axis.size) * axis.stride + at.of[INDEXED];
    size_t start = (size_t)source + offset * sizeof(INDEXED_t);
    /* The index is not checked yet, so the row may wrap around the end of the address space. */
    size_t bytes = start % CACHE_LINE + least(g->sizes[0] * sizeof(INDEXED_t), MOST_BYTES);
    for (size_t done = 0; done < bytes; done += CACHE_LINE)
        FETCH_NEAR((start & -CACHE_LINE) + done);
}

#else

INLINE void gather_run(__global PLAIN_t *target, const __global position_t *index,
                       const __global INDEXED_t *source, __global fault_record *fault,
                       const geometry *g, indexed_axis axis, cursor at, index_t first)
{
    index_t end = least(first + RUN, g->sizes[0]);
    for (index_t i = first; i < end; i++) {
        long position = resolve(index[at.of[INDEX] + i * LANE_STRIDE(g, INDEX)], axis, fault);
        PLAIN_t x = {0};
        if (position >= 0)
            x = source[position * axis.stride + (at.of[INDEXED] + i * LANE_STRIDE(g, INDEXED))];
        target[at.of[PLAIN] + i * LANE_STRIDE(g, PLAIN)] = x;
    }
}

#endif

__kernel void gather(const __global position_t *index, const __global INDEXED_t *source,
                     __global PLAIN_t *target, __global fault_record *fault, geometry g,
                     indexed_axis axis, gather_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t row = task, run = split_off(&row, args.runs);
#if SCHEDULE_CPU && BY_ROWS
        if (args.runs == 1 && task + ROWS_AHEAD < range.end && LANE_STRIDE(&g, INDEXED) == 1)
            fetch_row(index, source, &g, axis, row + ROWS_AHEAD, args.depth);
#endif
        cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
        gather_run(target, index, source, fault, &g, axis, at, run * RUN);
    }
    KERNEL_EXIT
}
