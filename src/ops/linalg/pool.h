/* What the pools share with their gradients. */
#ifndef OPS_LINALG_POOL_H
#define OPS_LINALG_POOL_H

#include "ops/common/channels.h"

#define POOL_ATTRIBUTES(params, ones, zeros)                                                       \
    ATTRIBUTE(params, kernel, INT_LIST, REQUIRED, .init_text = (ones)),                            \
        ATTRIBUTE(params, stride, INT_LIST, OPTIONAL),                                             \
        ATTRIBUTE(params, padding, INT_LIST, DEFAULT(zeros)),                                      \
        ATTRIBUTE(params, ceil_mode, BOOL, DEFAULT("false")), LAYOUT_ATTRIBUTE(params, "NCHW")
#define POOL2D_ATTRIBUTES POOL_ATTRIBUTES(clarion_pool2d_params, "1,1", "0,0,0,0")

/* As params_read(), and a stride of 0 becomes the kernel's size. */
clarion_status pool2d_params_read(const op_def *op, const clarion_pool2d_params *given,
                                  clarion_pool2d_params *whole);

#endif
