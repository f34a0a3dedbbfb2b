/*
 * Scatter-add without atomics. The geometry leaves out the axis, and the index is constant along
 * its loop 0. A task owns RUN vectors of a row, over one part of the target's axis. It reads every
 * index in order and adds the updates that land in its part, so no element has two writers.
 */
#include "ops/indexing/axis.cl"

INLINE void add_run(__global INDEXED_t *target, const __global PLAIN_t *updates, const geometry *g,
                    cursor at, index_t first)
{
    index_t end = least(first + RUN, vectors_per_row(g));
    for (index_t vector = first; vector < end; vector++) {
        int lanes = lanes_of(g, vector);
        __global INDEXED_t *sum = target + VECTOR_OFFSET(g, at, INDEXED, vector);
        vector_t old = LOAD_INDEXED(sum, LANE_STRIDE(g, INDEXED), lanes);
        vector_t term =
            LOAD_PLAIN(updates + VECTOR_OFFSET(g, at, PLAIN, vector), LANE_STRIDE(g, PLAIN), lanes);
        STORE_INDEXED(sum, LANE_STRIDE(g, INDEXED), lanes, FN(op_add)(old, term));
    }
}

__kernel void scatter_add(const __global position_t *index, __global INDEXED_t *target,
                          const __global PLAIN_t *updates, __global fault_record *fault, geometry g,
                          indexed_axis axis, scatter_args args, scatter_axis s,
                          task_range range LOOP_WATCH_PARAMETER)
{
    FOR_EACH_TASK (task, range) {
        index_t row = task, run = split_off(&row, args.runs);
        long low = split_off(&row, args.parts) * s.part_size;
        cursor at = cursor_advance(&g, cursor_origin(&g), row, 1, args.depth);
        for (index_t i = 0; i < args.index_count; i++) {
            long position =
                resolve(index[s.index_offset + i * s.index_stride + at.of[INDEX]], axis, fault);
            if (position >= low && position < low + s.part_size)
                add_run(target + position * axis.stride,
                        updates + s.update_offset + i * s.update_stride, &g, at, run * RUN);
        }
    }
    KERNEL_EXIT
}
