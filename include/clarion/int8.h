/*
 * Inference on 8-bit integers, with ONNX's arithmetic. A *code* q stands for the real number
 * (q - zero point) scale. Scales and zero points are tensors, so they can stay on the device.
 */
#ifndef CLARION_INT8_H
#define CLARION_INT8_H

#include <clarion/convolution.h>

CLARION_BEGIN_DECLS

enum clarion_int8_op {
    CLARION_OP_QUANTIZE = 1120,
    CLARION_OP_DEQUANTIZE = 1121,
    CLARION_OP_DYNAMIC_QUANTIZE = 1122,
    CLARION_OP_INT8_LINEAR = 1123,
    CLARION_OP_INT8_CONV2D = 1124
};

/**
 * y = round(x / scale) + zero_point, saturated. The quotient is correctly rounded to f32 on every
 * device, and then to an integer, with ties to even. NaN gives the least code.
 *
 * x and the scale are f32, f16 or bf16. The scale and the zero point broadcast to the shape of x:
 * [C, 1, 1] has one for each channel of an image. y has the dtype of the zero point, which is u8,
 * i8 or i16. NULL stands for a u8 zero.
 */
CLARION_API clarion_status clarion_quantize(clarion_device *device, clarion_tensor *x,
                                            clarion_tensor *scale, clarion_tensor *zero_point,
                                            clarion_tensor **y);

/**
 * y = (x - zero_point) scale, in the dtype of the scale. x is u8, i8, i16 or i32, and the zero
 * point has the same dtype, or is NULL for 0. They broadcast as above.
 */
CLARION_API clarion_status clarion_dequantize(clarion_device *device, clarion_tensor *x,
                                              clarion_tensor *scale, clarion_tensor *zero_point,
                                              clarion_tensor **y);

/**
 * Quantise f32 x to u8 over its own range, which is widened to include 0. NaNs do not count.
 *
 *     scale       f32 []  (greatest - least) / 255, or 1 if they are equal
 *     zero_point  u8 []   round(-least / scale), saturated
 */
CLARION_API clarion_status clarion_dynamic_quantize(clarion_device *device, clarion_tensor *x,
                                                    clarion_tensor **y, clarion_tensor **scale,
                                                    clarion_tensor **zero_point);

/**
 * What an integer layer takes besides x and its weight, which are each u8 or i8. Any member may be
 * NULL. Grows at its end: `clarion_int8_operands o = {.size = sizeof o, .x_scale = ...}`.
 *
 * Scales are f32. A zero point has the dtype of its codes, and is 0 if NULL. Each has one element,
 * but the weight's may also be [N], for the N output channels.
 *
 * s is the sum of (x - x_zero_point) (weight - weight_zero_point), plus the bias if that is i32. It
 * is exact, and wraps as an i32. The scales that are given choose the result:
 *
 *     None                   i32  s
 *     x_scale, weight_scale  f32  activation(s (x_scale weight_scale) + f32 bias + f32 residual)
 *     Those and y_scale      codes, in the dtype of y_zero_point, or u8 without one:
 *                                 round(s (x_scale weight_scale / y_scale) + f32 bias / y_scale)
 *                                 + y_zero_point, saturated
 *     Those and sum_scale    codes: t is as the last, with sum_scale and sum_zero_point in place of
 *                                 y's, and y = quantize(dequantize(t) + dequantize(residual))
 *
 * Each operation on floats is correctly rounded to f32, but for the activation of an f32 result,
 * and that a product may be fused with the sum after it. With codes the activation is none, relu or
 * clamp: y is held between the codes of its bounds.
 */
typedef struct clarion_int8_operands {
    size_t size;
    clarion_tensor *x_scale, *x_zero_point;
    clarion_tensor *weight_scale, *weight_zero_point;
    clarion_tensor *bias;     /**< [N], i32 or f32. */
    clarion_tensor *residual; /**< It has the shape of y, and is f32, or with sum_scale u8 or i8. */
    clarion_tensor *residual_scale, *residual_zero_point;
    clarion_tensor *sum_scale, *sum_zero_point;
    clarion_tensor *y_scale, *y_zero_point;
} clarion_int8_operands;

/**
 * y[..., N] from x[..., K] and weight[N, K], or y[B, M, N] from x[B, M, K] and weight[B, N, K].
 * `operands` and `activation` may be NULL.
 *
 * This packs the weight on the device in every call. Pack a constant one once.
 */
CLARION_API clarion_status clarion_int8_linear(clarion_device *device, clarion_tensor *x,
                                               clarion_tensor *weight,
                                               const clarion_int8_operands *operands,
                                               const clarion_activation *activation,
                                               clarion_tensor **y);

/** Queue a copy of a weight, still of 8 bits. Free it with clarion_packed_weight_release(). */
CLARION_API clarion_status clarion_int8_linear_pack(clarion_device *device, clarion_tensor *weight,
                                                    clarion_packed_weight **packed);

/** As clarion_int8_linear(). */
CLARION_API clarion_status clarion_int8_linear_packed(clarion_device *device, clarion_tensor *x,
                                                      const clarion_packed_weight *weight,
                                                      const clarion_int8_operands *operands,
                                                      const clarion_activation *activation,
                                                      clarion_tensor **y);

/**
 * The same for a convolution, with shapes and `params` as for clarion_conv2d(). The padding stands
 * for x_zero_point. It is fastest where the channels of y and of the residual are adjacent.
 */
CLARION_API clarion_status clarion_int8_conv2d(clarion_device *device, clarion_tensor *x,
                                               clarion_tensor *weight,
                                               const clarion_int8_operands *operands,
                                               const clarion_conv2d_params *params,
                                               const clarion_activation *activation,
                                               clarion_tensor **y);

/** Of `params`, only the groups count. Each use of the packed weight must have the same. */
CLARION_API clarion_status clarion_int8_conv2d_pack(clarion_device *device, clarion_tensor *weight,
                                                    const clarion_conv2d_params *params,
                                                    clarion_packed_weight **packed);

/** As clarion_int8_conv2d(). */
CLARION_API clarion_status clarion_int8_conv2d_packed(clarion_device *device, clarion_tensor *x,
                                                      const clarion_packed_weight *weight,
                                                      const clarion_int8_operands *operands,
                                                      const clarion_conv2d_params *params,
                                                      const clarion_activation *activation,
                                                      clarion_tensor **y);

CLARION_END_DECLS

#endif
