/* From an index to a position along an axis, for the gathers and the scatters. */
#include "lib/fault.cl"
#include "lib/tasks.cl"
#include "ops/indexing/axis_args.h"

/* Without a comparison: see MISCOMPARES_WIDENED_INT. */
INLINE long wrap_index(long index, long size)
{
    return index + (size & (index >> 63));
}

/* Wrap a negative index. For one that is out of range, record a fault and return -1. */
INLINE long resolve(long index, indexed_axis axis, __global fault_record *fault)
{
    long position = wrap_index(index, axis.size);
    if ((ulong)position < (ulong)axis.size)
        return position;
    record_fault(fault, FAULT_INDEX, axis.op, index, axis.size);
    return -1;
}
