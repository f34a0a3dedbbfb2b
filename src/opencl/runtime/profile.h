/* What differs between families of GPUs, and OpenCL's queries do not tell. */
#ifndef OPENCL_RUNTIME_PROFILE_H
#define OPENCL_RUNTIME_PROFILE_H

#include "opencl/runtime/devices.h"

/* Only the gpu schedule reads it. Any profile gives right results on any device. */
typedef struct gpu_profile {
    const char *name;
    int simd_width;     /* Work-items in a wave. */
    int register_bytes; /* All that a work-item can use without spilling, at a fair occupancy. */
    int resident_items; /* Work-items that fill a compute unit, as the driver counts those. */
    /* Whether local memory is faster than the cache. Rusticl says that it never is. */
    bool has_local_memory;
    int thin_rows; /* The most rows for which cl/ops/gemm/thin.cl compiles without spills. */
    int max_lanes; /* In a vector, whatever its type and the tuning. */
    int tile_sums; /* The most elements of a GEMM's tile for one work-item: 16, 32 or 64. */
    /* If not, the result of each test of a bound takes a register, for as long as it is needed. */
    bool has_mask_registers;
} gpu_profile;

enum { PROFILE_COUNT = 8 };

const gpu_profile *profile_at(size_t index);

/* By its vendor and name. A device of no known family gets "generic", which is cautious. */
const gpu_profile *profile_of(const device_facts *device);

#endif
