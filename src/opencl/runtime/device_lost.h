/*
 * A device that was reset or removed. Its driver may go on taking work and give wrong results, so
 * the loss is remembered for as long as the context lasts, and everything is refused.
 */
#ifndef OPENCL_RUNTIME_DEVICE_LOST_H
#define OPENCL_RUNTIME_DEVICE_LOST_H

#include <stdatomic.h>

#include "opencl/runtime/cl_error.h"

/* Start it zeroed. */
typedef struct device_lost_record {
    atomic_bool is_claimed; /* By the thread that fills in the rest. */
    const char *subject;
    _Atomic cl_int code; /* Set last. */
} device_lost_record;

/* The device is lost: `subject`, which must be static, failed with `code`. The first call counts.
 */
void device_mark_lost(clarion_context *context, cl_int code, const char *subject);

/*
 * After CL_OUT_OF_RESOURCES: whether the device still works, so that only memory can have run out.
 * It empties the pool, and blocks, though not on any handle's queue.
 */
bool device_still_works(clarion_context *context);

/* Fail if the device is lost, or if this process is a fork of the one that opened it. */
clarion_status context_check(const clarion_context *context, clarion_message *error);

#endif
