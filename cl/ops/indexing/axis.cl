/*
 * What gather and scatter share. The geometry's operands are below; it holds the indexed one at
 * position 0 of its axis. The host has bound PLAIN and INDEXED, and defined position_t as the type
 * of the index's elements, and RUN as the most vectors of a row that one task takes.
 */
#include "lib/fault.cl"
#include "lib/tasks.cl"
#include "ops/indexing/args.h"

/* The position that an index names; or, once the fault is recorded, -1. */
INLINE long resolve(long index, indexed_axis axis, __global fault_record *fault)
{
    /* Without a comparison: see MISCOMPARES_WIDENED_INT. */
    long position = index + (axis.size & (index >> 63));
    if ((ulong)position < (ulong)axis.size)
        return position;
    record_fault(fault, FAULT_INDEX, axis.op, index, axis.size);
    return -1;
}
