/* What conv2d shares with the other convolutions, and with its gradient. */
#ifndef OPS_LINALG_CONV_H
#define OPS_LINALG_CONV_H

#include "ops/common/channels.h"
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

#define CONV2D_ATTRIBUTES                                                                          \
    ATTRIBUTE(clarion_conv2d_params, stride, INT_LIST, DEFAULT("1,1")),                            \
        ATTRIBUTE(clarion_conv2d_params, padding, INT_LIST, DEFAULT("0,0,0,0")),                   \
        ATTRIBUTE(clarion_conv2d_params, dilation, INT_LIST, DEFAULT("1,1")),                      \
        ATTRIBUTE(clarion_conv2d_params, groups, INT, DEFAULT("1")),                               \
        LAYOUT_ATTRIBUTE(clarion_conv2d_params, "NCHW")

/* Check a conv2d with no bias, residual or activation, and give its result. */
clarion_status conv2d_plan_bare(clarion_tensor *x, clarion_tensor *weight,
                                const clarion_conv2d_params *params, op_result *y);

/* Refuse groups that do not suit x's channels and a weight of [out, in / groups, ...]. */
clarion_status conv_check_groups(int64_t groups, int64_t channels, const shape *weight);

/* Check the params with which a caller packs a weight. */
clarion_status conv_check_packing(const clarion_packing_args *packing);

/*
 * For a rule: queue a valid conv2d of x, a weight and a bias that may be NULL. `y` has elements,
 * and may have the dtype of the sums.
 */
clarion_status conv2d_into(clarion_device *device, clarion_tensor *const inputs[3],
                           const clarion_conv2d_params *params, layer_params layer,
                           clarion_tensor *y);

#endif
