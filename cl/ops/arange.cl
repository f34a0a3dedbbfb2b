/* start + i step, in i64. A unit is an element. */
#include "lib/tasks.cl"

__kernel void arange(__global ulong *out, long offset, long stride, ulong start, ulong step,
                     unit_range range)
{
    FOR_EACH_UNIT (i, range)
        out[offset + i * stride] = start + i * step;
}
