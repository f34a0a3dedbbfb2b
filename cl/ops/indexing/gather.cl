/*
 * Gather. With BY_ROWS the index is constant along loop 0, so whole vectors move, and a task is RUN
 * vectors. Otherwise each element has its own index, and a task is RUN elements.
 * MAY_MEMCPY says that a CPU copies contiguous rows through its caches.
 */
#include "ops/indexing/axis.cl"

#if BY_ROWS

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
#if MAY_MEMCPY && defined(POCL_DEVICE_ADDRESS_BITS) && HAS_BUILTIN(__builtin_memcpy)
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
    for (; vector < end; vector++)
        move_vector(target, slice, position >= 0, g, at, vector, lanes_of(g, vector));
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
    FOR_EACH_TASK (task, range) {
        index_t row = task, run = split_off(&row, args.runs);
        cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
        gather_run(target, index, source, fault, &g, axis, at, run * RUN);
    }
    KERNEL_EXIT
}
