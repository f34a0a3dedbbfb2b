/* One launch of cl/ops/image/resize.cl. */
#ifndef OPENCL_OPS_IMAGE_RESAMPLE_H
#define OPENCL_OPS_IMAGE_RESAMPLE_H

#include "core/ops/resize.h"
#include "opencl/runtime/queue.h"

enum { MAX_LAUNCH_FILTERS = 2 };

typedef struct resampling {
    const resize_plan *plan;
    const resize_filter *filters; /* Some of the plan's. */
    size_t filter_count;
    const clarion_view *x, *y; /* They differ in size along the filters' axes alone. */
} resampling;

clarion_status resample(clarion_queue *queue, const resampling *r, clarion_message *error);

#endif
