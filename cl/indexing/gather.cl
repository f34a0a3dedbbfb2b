/*
 * Gather. With BY_ROWS the index is constant along loop 0, so whole vectors move, and a unit is RUN
 * vectors. Otherwise each element has its own index, and a unit is RUN elements.
 */
#include "indexing/axis.cl"

#if BY_ROWS

#if IS_COMPLEX
#define ZEROS FN(make)((real_t)0, (real_t)0)
#else
#define ZEROS ((vector_t)0)
#endif

INLINE void gather_run(__global PLAIN_t *target, const __global position_t *index,
                       const __global INDEXED_t *source, __global fault_record *fault,
                       const geometry *g, indexed_axis axis, cursor at, index_t first)
{
    long position = resolve(index[at.of[INDEX]], axis, fault);
    index_t end = least(first + RUN, vectors_per_row(g));
    for (index_t vector = first; vector < end; vector++) {
        int lanes = lanes_of(g, vector);
        vector_t x = ZEROS;
        if (position >= 0)
            x = LOAD_INDEXED(source + position * axis.stride + PLACE(g, at, INDEXED, vector),
                             LANE_STRIDE(g, INDEXED), lanes);
        STORE_PLAIN(target + PLACE(g, at, PLAIN, vector), LANE_STRIDE(g, PLAIN), lanes, x);
    }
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

typedef struct {
    index_t depth;
    index_t runs; /* In each row. */
} work;

__kernel void gather(const __global position_t *index, const __global INDEXED_t *source,
                     __global PLAIN_t *target, __global fault_record *fault, geometry g,
                     indexed_axis axis, work w, unit_range range)
{
    FOR_EACH_UNIT (unit, range) {
        index_t row = unit, run = split_off(&row, w.runs);
        cursor at = advance(&g, origin(&g), row, 1, w.depth);
        gather_run(target, index, source, fault, &g, axis, at, run * RUN);
    }
}
