/* The kernel that measures a device's roots. `values` has four rows: x, and then the results. */
#include "math/real/roots.cl"

__kernel void probe_roots(__global real_t *values LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    size_t i = get_global_id(0), row = get_global_size(0);
    real_t x = values[i];
    values[row + i] = FN(op_sqrt)(x);
    values[2 * row + i] = FN(op_rsqrt)(x);
    values[3 * row + i] = FN(op_reciprocal)(x);
    KERNEL_EXIT
}
