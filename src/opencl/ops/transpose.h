/* The tiled copy: cl/ops/transpose.cl. */
#ifndef OPENCL_OPS_TRANSPOSE_H
#define OPENCL_OPS_TRANSPOSE_H

#include "opencl/runtime/queue.h"

/* Declines unless the views are contiguous along different axes, and those are long enough. */
clarion_status copy_by_tiles(clarion_queue *queue, const clarion_view *to, const clarion_view *from,
                             clarion_message *error);

#endif
