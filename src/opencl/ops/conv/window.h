/* Depthwise convolution and pooling, as a window that slides over each channel: cl/ops/conv/. */
#ifndef OPENCL_OPS_CONV_WINDOW_H
#define OPENCL_OPS_CONV_WINDOW_H

#include "opencl/ops/gemm/operands.h"
#include "opencl/runtime/memory/scratch.h"

#include "cl/ops/conv/args.h"

/* These kernels take no residual. */
enum { WINDOW_OPERANDS = OPERAND_RESIDUAL };

/* One work-item loops over a whole window. */
enum { MAX_WINDOW_AREA = 1024 };

typedef struct window_problem {
    window_reduction reduction;
    const clarion_view *views[WINDOW_OPERANDS]; /* A is the image. A pool has no B and no bias. */
    const clarion_window *window;
    const clarion_activation *activation;
    bool counts_padding;
} window_problem;

/* Whether the coordinates of all windows, and of a vector's lanes past them, fit in an int. */
bool window_is_supported(const clarion_view *image, const clarion_window *window);

/* Whether vectors should run along the channels of a call with this output. */
bool window_prefers_channels(const clarion_view *output);

/* Unless the image's channels are adjacent, point `image` at a `copy` in which they are. */
clarion_status image_put_channels_last(clarion_queue *queue, const clarion_view **image,
                                       scratch_tensor *copy, clarion_message *error);

clarion_status window_run(clarion_queue *queue, const window_problem *s, clarion_message *error);

#endif
