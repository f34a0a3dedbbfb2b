/*
 * Matrix products, convolution and pooling, as they cross the plugin ABI. An output may be
 * identical to the residual, and overlaps no other input.
 *
 * Images are [N, C, H, W] here, whatever the caller's layout: that shows in the strides alone.
 * Sums are made in the output's compute type. Other dtypes of a call are that too, or else it is
 * f32 and they are f16 or bf16.
 *
 * A *packed* weight of `depth` elements for each output channel lies in panels of `panel` channels.
 * Channel j starts at the view's offset + (j / panel) * panel * depth + j % panel, and the view's
 * other strides hold from there. The last panel is filled up with zeros. A panel of 0 means an
 * ordinary view.
 */
#ifndef CLARION_BACKEND_LINALG_H
#define CLARION_BACKEND_LINALG_H

#include <clarion/backend/base.h>
#include <clarion/layer.h>

CLARION_BEGIN_DECLS

/**
 * output = activation(a b + bias + residual). All views have one rank, at least 2, and one batch
 * shape.
 */
typedef struct clarion_matmul_args {
    size_t size;
    const clarion_view *a;                /**< [..., M, K] */
    const clarion_view *b;                /**< [..., K, N] */
    const clarion_view *bias;             /**< [..., M, N], or NULL. */
    const clarion_view *output;           /**< [..., M, N] */
    const clarion_activation *activation; /**< NULL for none. It is declined as `args` are. */
    int64_t panel;                        /**< Of b, whose columns are its channels. */
    /** [..., M, N]. Sent only under CLARION_MATH_RESIDUAL: test for it with CLARION_HAS_FIELD(). */
    const clarion_view *residual;
    const void *reserved;
} clarion_matmul_args;

/** Where each output of an image looks. Pairs are (height, width). This struct never grows. */
typedef struct clarion_window {
    int64_t kernel[2];
    int64_t stride[2];
    int64_t dilation[2];
    int64_t before[2]; /**< Padding. */
    int64_t after[2];
} clarion_window;

typedef struct clarion_conv2d_args {
    size_t size;
    const clarion_view *input;
    const clarion_view *weight; /**< [out, C / groups, kH, kW] */
    const clarion_view *bias;   /**< [out], or NULL. */
    const clarion_view *output;
    const clarion_window *window;
    const clarion_activation *activation; /**< As for matmul. */
    int64_t groups;
    int64_t panel;                /**< Of the weight. */
    const clarion_view *residual; /**< As for matmul. It has the output's shape. */
    const void *reserved;
} clarion_conv2d_args;

/** Each window holds an element of the input, and may overhang the padding after it. */
typedef struct clarion_pool2d_args {
    size_t size;
    clarion_op op;
    uint32_t counts_padding; /**< Whether an average's divisor does. */
    const clarion_view *input;
    const clarion_view *output;
    const clarion_window *window; /**< Its dilation is 1. */
} clarion_pool2d_args;

/** A weight that is about to be packed. A plugin ignores the fields that it does not know. */
typedef struct clarion_packing_args {
    size_t size;
    clarion_dtype dtype;
    clarion_layout layout; /**< Of the layer's input: CLARION_NHWC for linear. */
    int64_t channels;      /**< Of the output. */
    int64_t groups;
} clarion_packing_args;

CLARION_END_DECLS

#endif
