/* Temporary tensors, for engines that take several passes. */
#ifndef OPENCL_RUNTIME_MEMORY_SCRATCH_H
#define OPENCL_RUNTIME_MEMORY_SCRATCH_H

#include "core/layout.h"
#include "opencl/runtime/memory/buffer.h"

/* `view` points into `layout`, so this must not be copied. Start it zeroed. */
typedef struct scratch_tensor {
    layout layout;
    clarion_view view;
} scratch_tensor;

/* A row-major tensor that is not empty. */
static inline clarion_status scratch_create(scratch_tensor *t, clarion_queue *queue, const shape *s,
                                            clarion_dtype dtype, clarion_message *error)
{
    t->layout = layout_row_major(s);
    t->view = view_of_layout(&t->layout, NULL, dtype);
    return buffer_create(queue, (uint64_t)(shape_count(s) * dtype_size(dtype)), &t->view.buffer,
                         error);
}

/* Safe once its work is queued, and if it was never created. */
static inline void scratch_destroy(scratch_tensor *t, clarion_queue *queue)
{
    buffer_destroy(queue, t->view.buffer);
}

#endif
