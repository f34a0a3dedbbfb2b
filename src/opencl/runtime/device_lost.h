/*
 * Device lost: it was reset or removed. Its driver may go on taking work and give wrong results, so
 * the context stays lost for as long as it lasts, and every call on it fails.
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

/* Record that `subject`, which must be static, failed with `code`. Only the first call counts. */
void device_mark_lost(clarion_context *context, cl_int code, const char *subject);

/*
 * Tell whether CL_OUT_OF_RESOURCES meant a lack of memory (true) or a lost device (false). It
 * empties the pool, and blocks, though not on any handle's queue.
 */
bool device_still_works(clarion_context *context);

/* Fail if the device is lost, or if this process is a fork of the one that opened it. */
clarion_status context_check(const clarion_context *context, clarion_message *error);

#endif
