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

/* Give it other strides, with axes[0] the fastest. `axes` lists all that it has. */
static inline void scratch_reorder(scratch_tensor *t, const size_t *axes)
{
    int64_t stride = 1;
    for (size_t i = 0; i < t->layout.shape.rank; stride *= t->layout.shape.sizes[axes[i++]])
        t->layout.strides[axes[i]] = stride;
}

/* Safe once its work is queued, and if it was never created. */
static inline void scratch_destroy(scratch_tensor *t, clarion_queue *queue)
{
    buffer_destroy(queue, t->view.buffer);
}

#endif
