/*
 * Convolution and pooling of float images: [N, C, H, W], or [N, H, W, C] with CLARION_NHWC.
 *
 * Pairs are (height, width), and padding is (top, left, bottom, right). A window's sizes, strides,
 * dilations and paddings are below 2^31.
 *
 * The ops whose names end in 3d take volumes: [N, C, D, H, W], or [N, D, H, W, C] with
 * CLARION_NHWC. Triples are (depth, height, width), and padding is (front, top, left, back, bottom,
 * right).
 */
#ifndef CLARION_CONVOLUTION_H
#define CLARION_CONVOLUTION_H

#include <clarion/layer.h>

CLARION_BEGIN_DECLS

enum clarion_convolution_op {
    CLARION_OP_CONV2D = 1110,
    CLARION_OP_MAX_POOL2D = 1111,
    CLARION_OP_AVG_POOL2D = 1112,
    CLARION_OP_CONV_TRANSPOSE2D = 1113,
    CLARION_OP_CONV3D = 1114,
    CLARION_OP_CONV_TRANSPOSE3D = 1115,
    CLARION_OP_MAX_POOL3D = 1116,
    CLARION_OP_AVG_POOL3D = 1117,
    CLARION_OP_CONV2D_BACKWARD = 1150,
    CLARION_OP_MAX_POOL2D_BACKWARD = 1151,
    CLARION_OP_AVG_POOL2D_BACKWARD = 1152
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

/** As clarion_conv2d(), but a CPU may use Winograd's method, whose error bound is wider. */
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
typedef struct clarion_conv_transpose2d_params {
    size_t size;
    int64_t stride[2];         /**< 1, 1 */
    int64_t padding[4];        /**< 0, 0, 0, 0. It is cut from the edges of y. */
    int64_t output_padding[2]; /**< 0, 0. It is added to y at the bottom and the right. */
    int64_t dilation[2];       /**< 1, 1 */
    int64_t groups;            /**< 1. It divides the input channels. */
    clarion_layout layout;     /**< CLARION_NCHW. It is that of x and y, not of the weight. */
    uint32_t reserved;         /**< Zero. */
} clarion_conv_transpose2d_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_conv_transpose2d_params_init(clarion_conv_transpose2d_params *params,
                                                      size_t size);

/**
 * y = activation(the transposed convolution of x with weight + bias[out]). With the weight and the
 * params of a clarion_conv2d(), it is the gradient of that convolution's input.
 *
 * The weight is [C, out / groups, kH, kW]. y has (H - 1) stride + (kH - 1) dilation + 1 +
 * output_padding - top - bottom rows, and columns likewise. Dtypes are as for clarion_linear().
 * `bias`, `params` and `activation` may be NULL.
 *
 * @retval CLARION_ERR_SHAPE x has no rows or no columns, or the padding cuts more than there is.
 */
CLARION_API clarion_status clarion_conv_transpose2d(clarion_device *device, clarion_tensor *x,
                                                    clarion_tensor *weight, clarion_tensor *bias,
                                                    const clarion_conv_transpose2d_params *params,
                                                    const clarion_activation *activation,
                                                    clarion_tensor **y);

/** As clarion_conv2d_pack() and clarion_conv2d_packed(). */
CLARION_API clarion_status clarion_conv_transpose2d_pack(
    clarion_device *device, clarion_tensor *weight, const clarion_conv_transpose2d_params *params,
    clarion_packed_weight **packed);
CLARION_API clarion_status clarion_conv_transpose2d_packed(
    clarion_device *device, clarion_tensor *x, const clarion_packed_weight *weight,
    clarion_tensor *bias, const clarion_conv_transpose2d_params *params,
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

/** As clarion_conv2d_params. Grows at its end. */
typedef struct clarion_conv3d_params {
    size_t size;
    int64_t stride[3];
    int64_t padding[6];
    int64_t dilation[3];
    int64_t groups;
    clarion_layout layout;
    uint32_t reserved; /**< Zero. */
} clarion_conv3d_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_conv3d_params_init(clarion_conv3d_params *params, size_t size);

/** As clarion_conv2d(), with a weight of [out, C / groups, kD, kH, kW]. */
CLARION_API clarion_status clarion_conv3d(clarion_device *device, clarion_tensor *x,
                                          clarion_tensor *weight, clarion_tensor *bias,
                                          const clarion_conv3d_params *params,
                                          const clarion_activation *activation, clarion_tensor **y);

/** As clarion_conv2d_pack() and clarion_conv2d_packed(). */
CLARION_API clarion_status clarion_conv3d_pack(clarion_device *device, clarion_tensor *weight,
                                               const clarion_conv3d_params *params,
                                               clarion_packed_weight **packed);
CLARION_API clarion_status clarion_conv3d_packed(clarion_device *device, clarion_tensor *x,
                                                 const clarion_packed_weight *weight,
                                                 clarion_tensor *bias,
                                                 const clarion_conv3d_params *params,
                                                 const clarion_activation *activation,
                                                 clarion_tensor **y);

/** As clarion_conv_transpose2d_params. Grows at its end. */
typedef struct clarion_conv_transpose3d_params {
    size_t size;
    int64_t stride[3];
    int64_t padding[6];
    int64_t output_padding[3];
    int64_t dilation[3];
    int64_t groups;
    clarion_layout layout;
    uint32_t reserved; /**< Zero. */
} clarion_conv_transpose3d_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_conv_transpose3d_params_init(clarion_conv_transpose3d_params *params,
                                                      size_t size);

/** As clarion_conv_transpose2d(), with a weight of [C, out / groups, kD, kH, kW]. */
CLARION_API clarion_status clarion_conv_transpose3d(clarion_device *device, clarion_tensor *x,
                                                    clarion_tensor *weight, clarion_tensor *bias,
                                                    const clarion_conv_transpose3d_params *params,
                                                    const clarion_activation *activation,
                                                    clarion_tensor **y);

/** As clarion_conv2d_pack() and clarion_conv2d_packed(). */
CLARION_API clarion_status clarion_conv_transpose3d_pack(
    clarion_device *device, clarion_tensor *weight, const clarion_conv_transpose3d_params *params,
    clarion_packed_weight **packed);
CLARION_API clarion_status clarion_conv_transpose3d_packed(
    clarion_device *device, clarion_tensor *x, const clarion_packed_weight *weight,
    clarion_tensor *bias, const clarion_conv_transpose3d_params *params,
    const clarion_activation *activation, clarion_tensor **y);

/** As clarion_pool2d_params, with a dilation. Grows at its end. */
typedef struct clarion_pool3d_params {
    size_t size;
    int64_t kernel[3];
    int64_t stride[3];
    int64_t padding[6];  /**< Each is less than the dilated kernel's size. */
    int64_t dilation[3]; /**< 1, 1, 1 */
    clarion_layout layout;
    bool ceil_mode;
    bool count_include_pad;
    uint16_t reserved; /**< Zero. */
} clarion_pool3d_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_pool3d_params_init(clarion_pool3d_params *params, size_t size);

/**
 * As clarion_max_pool2d() and clarion_avg_pool2d(). A dilated window may miss every element of x.
 * Its greatest is then -infinity, and its mean 0.
 */
CLARION_API clarion_status clarion_max_pool3d(clarion_device *device, clarion_tensor *x,
                                              const clarion_pool3d_params *params,
                                              clarion_tensor **y);
CLARION_API clarion_status clarion_avg_pool3d(clarion_device *device, clarion_tensor *x,
                                              const clarion_pool3d_params *params,
                                              clarion_tensor **y);

/**
 * The gradients of a clarion_conv2d() with these params, from `dy`, that of its sums before any
 * activation. `dy` has the shape and dtype of y. dx is like x, dweight like the weight, and dbias
 * is [out] in the weight's dtype. An output whose pointer is NULL is not computed.
 */
CLARION_API clarion_status clarion_conv2d_backward(clarion_device *device, clarion_tensor *x,
                                                   clarion_tensor *weight, clarion_tensor *dy,
                                                   const clarion_conv2d_params *params,
                                                   clarion_tensor **dx, clarion_tensor **dweight,
                                                   clarion_tensor **dbias);

/**
 * The gradient of clarion_max_pool2d(), where `dy` has the shape and dtype of y. A window's goes to
 * its last NaN, or else to its first greatest element, in row-major order.
 */
CLARION_API clarion_status clarion_max_pool2d_backward(clarion_device *device, clarion_tensor *x,
                                                       clarion_tensor *dy,
                                                       const clarion_pool2d_params *params,
                                                       clarion_tensor **dx);

/** Likewise for clarion_avg_pool2d(). Only the shape and dtype of x matter. */
CLARION_API clarion_status clarion_avg_pool2d_backward(clarion_device *device, clarion_tensor *x,
                                                       clarion_tensor *dy,
                                                       const clarion_pool2d_params *params,
                                                       clarion_tensor **dx);

CLARION_END_DECLS

#endif
