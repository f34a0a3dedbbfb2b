/* start + i step, in i64. A task is an element. */
#include "lib/tasks.cl"
#include "ops/arange_args.h"

__kernel void arange(__global ulong *out, arange_args args, task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (i, range)
        out[args.offset + i * args.stride] = args.start + i * args.step;
    KERNEL_EXIT
}
