/* start + i step, in i64. A task is an element. */
#include "lib/tasks.cl"

__kernel void arange(__global ulong *out, long offset, long stride, ulong start, ulong step,
                     task_range range LOOP_WATCH_PARAMETER)
{
    FOR_EACH_TASK (i, range)
        out[offset + i * stride] = start + i * step;
    WATCH_LOOPS
}
