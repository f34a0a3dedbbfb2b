/* The window of a convolution or a pool. A 1-D input runs as an image of height 1. */
#ifndef ONNXRUNTIME_OPS_WINDOW_WINDOW_H
#define ONNXRUNTIME_OPS_WINDOW_WINDOW_H

#include <string.h>

#include "onnxruntime/ops/context.h"

enum { MAX_WINDOW_AXES = 3 };

/* Each array starts with the values of Clarion's parameter of that name. */
typedef struct window {
    size_t axes; /* 2 or 3. */
    int64_t kernel[MAX_WINDOW_AXES], stride[MAX_WINDOW_AXES], dilation[MAX_WINDOW_AXES];
    int64_t padding[2 * MAX_WINDOW_AXES]; /* Before each axis, and then after each. */
} window;

/* Copy one of those arrays to the field of the same name in a params struct. */
#define COPY_FIELD(params, w, field) memcpy((params).field, (w)->field, sizeof(params).field)

/* The node's spatial axes, or 0 if neither its attributes nor its shapes give their number. */
size_t count_spatial_axes(const node *n);

/* Why the node's attributes make no window, or NULL. */
const char *window_obstacle(const node *n);

/* Whether its auto_pad is SAME_UPPER or SAME_LOWER. */
bool pads_to_same(const node *n);

/* From the window's first element to its last, along its axis d. */
static inline int64_t window_span(const window *w, size_t d)
{
    return (w->kernel[d] - 1) * w->dilation[d] + 1;
}

/* Pad axis d by `total`. An odd one goes after it for SAME_UPPER, and otherwise before it. */
void window_share_padding(window *w, const node *n, size_t d, int64_t total);

/*
 * The node's strides, dilations, pads and auto_pad. `kernel` must have a size for each spatial axis
 * of the first input.
 */
window read_window(op_context *ctx, integers kernel);

/* The sizes that follow the two axes of channels in a convolution's weight. They point into it. */
static inline integers kernel_of_weight(const shape *weight)
{
    return (integers){weight->rank > 2 ? weight->rank - 2 : 0, weight->sizes + 2};
}

/* An [N, C, L] as [N, C, 1, L]. Any other tensor stays as it is. */
clarion_tensor *as_image(op_context *ctx, clarion_tensor *x);

/* A result in this `order`, with ONNX's order of axes and the rank of the first input. */
clarion_tensor *from_image(op_context *ctx, clarion_tensor *y, clarion_layout order);

#endif
