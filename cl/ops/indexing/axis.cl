/*
 * What gather and scatter share. The geometry gives the offsets of INDEXED at position 0 of its
 * axis. The host has bound PLAIN and INDEXED, and defined position_t as the type of the index's
 * elements, and RUN as the most vectors of a row that one task takes.
 */
#include "lib/fault.cl"
#include "lib/tasks.cl"
#include "ops/indexing/args.h"

/* Wrap a negative index. For one that is out of range, record a fault and return -1. */
INLINE long resolve(long index, indexed_axis axis, __global fault_record *fault)
{
    /* Without a comparison: see MISCOMPARES_WIDENED_INT. */
    long position = index + (axis.size & (index >> 63));
    if ((ulong)position < (ulong)axis.size)
        return position;
    record_fault(fault, FAULT_INDEX, axis.op, index, axis.size);
    return -1;
}
