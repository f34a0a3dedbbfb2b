/* Reporting an error that depends on the data. src/opencl/runtime/faults.c reads the record. */
#include "lib/fault_record.h"

/* Values of clarion_status. */
#define FAULT_INDEX 6
#define FAULT_DIVZERO 7

/* `index` and `size`, that of the axis, matter to FAULT_INDEX alone. */
INLINE void record_fault(__global fault_record *fault, uint status, uint op, long index, long size)
{
    if (atomic_cmpxchg(&fault->status, 0u, status) == 0) {
        fault->op = op;
        fault->index = index;
        fault->size = size;
    }
}
