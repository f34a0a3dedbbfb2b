/* A window that slides over each channel by itself: cl/ops/conv/window.cl. */
#ifndef OPENCL_OPS_CONV_WINDOW_H
#define OPENCL_OPS_CONV_WINDOW_H

#include "opencl/ops/gemm/operands.h"

/* One work-item visits them all. */
enum { MOST_WINDOW_TAPS = 1024 };

typedef enum window_fold { FOLD_WEIGHTED, FOLD_MAXIMUM, FOLD_MEAN } window_fold;

typedef struct sliding {
    window_fold fold;
    const clarion_view *views[OPERAND_COUNT]; /* A is the image. A pool has no B and no bias. */
    const clarion_window *window;
    const clarion_activation *activation;
    bool counts_padding;
} sliding;

/* Whether the coordinates of all windows, and of a vector's lanes past them, fit in an int. */
bool window_is_possible(const clarion_view *image, const clarion_window *window);

/* Whether vectors should run along the channels of a call with this output. */
bool window_prefers_channels(const clarion_view *output);

clarion_status window_slide(clarion_queue *queue, const sliding *s, clarion_message *error);

#endif
