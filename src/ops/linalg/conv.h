/* What int8_conv2d shares with conv2d. */
#ifndef OPS_LINALG_CONV_H
#define OPS_LINALG_CONV_H

#include "ops/linalg/layer.h"
#include "ops/linalg/window.h"

/* For a params struct that starts with clarion_conv2d_params. */
#define CONV2D_ATTRIBUTES                                                                          \
    ATTRIBUTE(clarion_conv2d_params, stride, INT_LIST, DEFAULT("1,1")),                            \
        ATTRIBUTE(clarion_conv2d_params, padding, INT_LIST, DEFAULT("0,0,0,0")),                   \
        ATTRIBUTE(clarion_conv2d_params, dilation, INT_LIST, DEFAULT("1,1")),                      \
        ATTRIBUTE(clarion_conv2d_params, groups, INT, DEFAULT("1")),                               \
        LAYOUT_ATTRIBUTE(clarion_conv2d_params, "NCHW")

clarion_status conv2d_check_weight(const shape *weight);

/* Check the first two inputs against `params`, and give the window and the result's shape. */
clarion_status conv2d_describe(const op_call *call, const clarion_conv2d_params *params,
                               clarion_window *window, shape *result);

/* The rule of a bare convolution of [N, C, H, W]. Unlike the op, it takes integers too. */
clarion_status conv2d_compose(clarion_device *device, clarion_tensor *x, clarion_tensor *weight,
                              const clarion_window *window, int64_t groups, clarion_tensor *y);

#endif
