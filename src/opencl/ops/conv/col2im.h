/* The sum of the taps that land on each output of a transposed convolution: cl/ops/conv/col2im.cl.
 */
#ifndef OPENCL_OPS_CONV_COL2IM_H
#define OPENCL_OPS_CONV_COL2IM_H

#include "core/ops/volume.h"
#include "opencl/ops/gemm/operands.h"

/* The axes of its operands: a volume with its groups apart, and then the taps of the kernel. */
enum {
    COLUMNS_BATCH,
    COLUMNS_GROUP,
    COLUMNS_CHANNEL,
    COLUMNS_Z,
    COLUMNS_TAP = COLUMNS_Z + SPATIAL_AXES,
    COLUMNS_RANK = COLUMNS_TAP + SPATIAL_AXES
};

/* An operand has a stride of 0 along the axes that it lacks. */
typedef struct col2im_problem {
    /* A is the columns. With B, a depthwise weight, it is the input. There is no residual. */
    const clarion_view *views[OPERAND_RESIDUAL];
    const clarion_window_axis *window;
    const clarion_activation *activation;
} col2im_problem;

/* Whether the kernel can take these volumes, or any part of them. */
bool col2im_is_supported(const clarion_queue *queue, const clarion_view *x, const clarion_view *y,
                         const clarion_window_axis *window);

clarion_status col2im_run(clarion_queue *queue, const col2im_problem *p, clarion_message *error);

#endif
