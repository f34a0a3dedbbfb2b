/* Conv and ConvTranspose, and what they share with the integer convolutions. */
#ifndef ONNXRUNTIME_OPS_WINDOW_CONV_H
#define ONNXRUNTIME_OPS_WINDOW_CONV_H

#include "onnxruntime/ops/window/window.h"

/* For a window of two axes, and an image with its channels last. */
clarion_conv2d_params conv2d_params_of(const node *n, const window *w);

/* The shape of the node's result, with ONNX's order of axes. */
shape conv_product_shape(const op_context *ctx, const window *w, int64_t channels);

/* Pack the weight of the context's layer, which is a convolution of any kind. */
void pack_convolution_weight(op_context *ctx, clarion_tensor *weight,
                             clarion_packed_weight **packed);

#endif
