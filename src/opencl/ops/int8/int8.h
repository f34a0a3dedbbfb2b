/* The host's side of cl/ops/int8/, whose args.h has the terms. */
#ifndef OPENCL_OPS_INT8_INT8_H
#define OPENCL_OPS_INT8_INT8_H

#include "core/ops/int8.h"
#include "opencl/launch/tasks.h"
#include "opencl/ops/gemm/operands.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/int8/args.h"

_Static_assert(PANEL == CLARION_INT8_PANEL && QUAD == CLARION_INT8_QUAD,
               "the kernels' panels are the library's");

/* The axes of the staged image. */
enum { STAGED_BATCH, STAGED_SET, STAGED_Y, STAGED_X, STAGED_CHANNEL, STAGED_RANK };

typedef struct int8_layer {
    const clarion_view *inputs, *y;
    const clarion_int8_args *params;
    bool is_depthwise;
    int64_t sets, lanes, panels;
    staged_axis axes[2];
    shape staged_shape;
    int index_bits;
    scratch_tensor staged, table;
} int8_layer;

static inline int int8_width(const clarion_queue *queue)
{
    return queue->schedule == SCHEDULE_CPU ? PANEL : 4;
}

/* Whether each window has its own copy of its taps. They then follow one another. */
static inline bool windows_are_apart(const staged_axis *axis)
{
    return axis->dilation != 0;
}

static inline int64_t flip_of(const clarion_view *codes)
{
    return codes->dtype == CLARION_I8 ? 0x80 : 0;
}

/* Include what codes.cl needs, and the accesses to bytes, ints and floats. */
void int8_write_common(source *s);

/* Describe a call, with nothing allocated yet. */
int8_layer int8_layer_of(const clarion_queue *queue, const clarion_op_args *args);

/* y or the residual, which may be absent. */
int8_image int8_image_of(const int8_layer *layer, const clarion_view *view);

/* Allocate the staged image and the table, and queue the launch that fills them in. */
clarion_status int8_stage(clarion_queue *queue, int8_layer *layer, clarion_message *error);

#endif
