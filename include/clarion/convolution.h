/*
 * Convolution and pooling of float images: [N, C, H, W], or [N, H, W, C] with CLARION_NHWC.
 *
 * Pairs are (height, width), and padding is (top, left, bottom, right). A window's sizes, strides,
 * dilations and paddings are below 2^31.
 */
#ifndef CLARION_CONVOLUTION_H
#define CLARION_CONVOLUTION_H

#include <clarion/layer.h>

CLARION_BEGIN_DECLS

enum clarion_convolution_op {
    CLARION_OP_CONV2D = 1110,
    CLARION_OP_MAX_POOL2D = 1111,
    CLARION_OP_AVG_POOL2D = 1112
};

/** Grows at its end. */
typedef struct clarion_conv2d_params {
    size_t size;
    int64_t stride[2];     /**< 1, 1 */
    int64_t padding[4];    /**< 0, 0, 0, 0 */
    int64_t dilation[2];   /**< 1, 1 */
    int64_t groups;        /**< 1. It divides both the input and the output channels. */
    clarion_layout layout; /**< CLARION_NCHW. It is that of x and y, not of the weight. */
    uint32_t reserved;     /**< Zero. */
} clarion_conv2d_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_conv2d_params_init(clarion_conv2d_params *params, size_t size);

/**
 * y = activation(the cross-correlation of zero-padded x with weight + bias[out]), in one pass.
 *
 * The weight is [out, C / groups, kH, kW]. Dtypes are as for clarion_linear(). `bias`, `params`
 * and `activation` may be NULL.
 *
 * @retval CLARION_ERR_SHAPE The dilated kernel is larger than the padded image.
 */
CLARION_API clarion_status clarion_conv2d(clarion_device *device, clarion_tensor *x,
                                          clarion_tensor *weight, clarion_tensor *bias,
                                          const clarion_conv2d_params *params,
                                          const clarion_activation *activation, clarion_tensor **y);

/**
 * Queue a copy of a weight, arranged for clarion_conv2d_packed() with the layout and the groups of
 * `params`. It gives the right result with others too, only more slowly.
 */
CLARION_API clarion_status clarion_conv2d_pack(clarion_device *device, clarion_tensor *weight,
                                               const clarion_conv2d_params *params,
                                               clarion_packed_weight **packed);

/** As clarion_conv2d(). */
CLARION_API clarion_status clarion_conv2d_packed(clarion_device *device, clarion_tensor *x,
                                                 const clarion_packed_weight *weight,
                                                 clarion_tensor *bias,
                                                 const clarion_conv2d_params *params,
                                                 const clarion_activation *activation,
                                                 clarion_tensor **y);

/** The two above, with a residual that is added before the activation: see
 * clarion_linear_residual(). */
CLARION_API clarion_status clarion_conv2d_residual(clarion_device *device, clarion_tensor *x,
                                                   clarion_tensor *weight, clarion_tensor *bias,
                                                   clarion_tensor *residual,
                                                   const clarion_conv2d_params *params,
                                                   const clarion_activation *activation,
                                                   clarion_tensor **y);
CLARION_API clarion_status clarion_conv2d_packed_residual(
    clarion_device *device, clarion_tensor *x, const clarion_packed_weight *weight,
    clarion_tensor *bias, clarion_tensor *residual, const clarion_conv2d_params *params,
    const clarion_activation *activation, clarion_tensor **y);

/** Grows at its end. */
typedef struct clarion_pool2d_params {
    size_t size;
    int64_t kernel[2];     /**< 1, 1 */
    int64_t stride[2];     /**< 0, 0, which stands for the kernel's size. */
    int64_t padding[4];    /**< 0, 0, 0, 0. Each is less than the kernel's size. */
    clarion_layout layout; /**< CLARION_NCHW */
    /** false. If true, a last window may overhang the padding, if it starts before that. */
    bool ceil_mode;
    /** true. Whether padding counts in the divisor of an average. An overhang never does. */
    bool count_include_pad;
    uint16_t reserved; /**< Zero. */
} clarion_pool2d_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_pool2d_params_init(clarion_pool2d_params *params, size_t size);

/** The greatest element of each window. Padding never wins, and NaN always does. */
CLARION_API clarion_status clarion_max_pool2d(clarion_device *device, clarion_tensor *x,
                                              const clarion_pool2d_params *params,
                                              clarion_tensor **y);

/** The mean of each window, with zeros as padding. */
CLARION_API clarion_status clarion_avg_pool2d(clarion_device *device, clarion_tensor *x,
                                              const clarion_pool2d_params *params,
                                              clarion_tensor **y);

CLARION_END_DECLS

#endif
