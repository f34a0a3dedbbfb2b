/* What the JIT keeps for a context, and for each of its queues. */
#ifndef OPENCL_JIT_STATE_H
#define OPENCL_JIT_STATE_H

#include "opencl/cache/disk_cache.h"
#include "opencl/jit/kernel.h"
#include "opencl/jit/math_mode.h"
#include "opencl/jit/math_probe.h"
#include "opencl/jit/program.h"

typedef struct context_jit {
    kernel_table kernels;
    bool is_probed; /* math_probe() guards this and the result. */
    probe_result result;
} context_jit;

typedef struct queue_jit {
    context_jit *shared;
    math_mode math;
    disk_cache cache;
    _Atomic(unsaved_program *) unsaved;
} queue_jit;

#endif
