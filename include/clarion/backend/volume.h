/*
 * The transposed convolutions, conv3d and the pools of volumes, as they reach the general slot.
 * Unlike its other calls, these are normalised:
 *
 * - x and y are [N, C, D, H, W], whatever the caller's layout, and a weight has rank 5 too. An
 *   image has a depth of 1. No view is empty. Dtypes are as in backend/linalg.h.
 * - A weight may be packed as that header says. The channels of a transposed convolution's
 *   [C, out / groups, kD, kH, kW] are then its last four axes, in the order (kD, kH, kW, out).
 * - max_pool2d and avg_pool2d arrive as their 3d twins if their own slot declines them.
 */
#ifndef CLARION_BACKEND_VOLUME_H
#define CLARION_BACKEND_VOLUME_H

#include <clarion/backend/base.h>
#include <clarion/layer.h>

CLARION_BEGIN_DECLS

/**
 * Along one axis, tap t of window j is at j stride + t dilation - before. Those are positions in x,
 * with a window for each output; in a transposed convolution x and y change places. This struct
 * never grows.
 */
typedef struct clarion_window_axis {
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t before; /**< Padding. */
    int64_t after;  /**< Less a transposed convolution's output padding, so it may be negative. */
} clarion_window_axis;

/** The `params` of all these ops. Grows at its end. */
typedef struct clarion_volume_args {
    size_t size;
    const clarion_activation *activation; /**< NULL for none. It is declined as `args` are. */
    clarion_window_axis window[3];        /**< Along D, H and W. */
    int64_t groups;
    int64_t panel;       /**< Of the weight. */
    bool counts_padding; /**< Whether an average's divisor does. */
    uint8_t reserved[7]; /**< Zero. */
} clarion_volume_args;

CLARION_END_DECLS

#endif
