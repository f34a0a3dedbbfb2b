/* Layers on block-quantised weights. */
#ifndef CLARION_QUANTIZED_H
#define CLARION_QUANTIZED_H

#include <clarion/layer.h>

CLARION_BEGIN_DECLS

enum clarion_quantized_op {
    CLARION_OP_QUANTIZED_LINEAR = 1102,
    CLARION_OP_QUANTIZED_EMBEDDING = 1103
};

/**
 * How a weight[N, K] is stored, as in ONNX Runtime's MatMulNBits. A row has ceil(K / block) blocks,
 * and weight[n, k] = (code - zero point) scale, with the zero point and the scale of k's block.
 *
 *     codes        u8 [N, blocks, block bits / 8], lowest bits first. Those past K are ignored
 *     scales       f32, f16 or bf16 [N, blocks]
 *     zero_points  NULL for 2^(bits - 1); u8 [N, ceil(blocks bits / 8)], packed as the codes are;
 *                  or [N, blocks] in the dtype of the scales
 *
 * Where a function takes one, NULL means the defaults. Grows at its end.
 */
typedef struct clarion_quantization {
    size_t size;
    int64_t bits;        /**< 2, 4 or 8. Default 4. */
    int64_t block;       /**< 16, 32, 64, 128 or 256. Default 32. */
    int64_t in_features; /**< K. The default, 0, means that the last block is full. */
} clarion_quantization;

/** Set the `size` bytes at `format` to the defaults. */
CLARION_API void clarion_quantization_init(clarion_quantization *format, size_t size);

/** Grows at its end. */
typedef struct clarion_quantized_linear_params {
    size_t size;
    const clarion_activation *activation; /**< The default, NULL, is none. */
    /**
     * A gated MLP's two products in one: y[..., n] = activation(s[n]) s[N / 2 + n], where s is
     * x weight' + bias. N is even, y is [..., N / 2], and there is no residual. Default false.
     */
    bool gated;
    /**
     * Allow each block of x to be rounded to integers from -127 to 127, times a scale that makes
     * its greatest magnitude 127. A device may keep more precision. Default false.
     */
    bool int8_activations;
    uint8_t reserved[6]; /**< Zero. */
} clarion_quantized_linear_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_quantized_linear_params_init(clarion_quantized_linear_params *params,
                                                      size_t size);

/**
 * y[..., N] = activation(x[..., K] weight' + bias[N] + residual[..., N]), with sums in f32.
 *
 * x, the bias and the residual are each f32, f16 or bf16, and y has the dtype of x. An infinity or
 * a NaN in a row of x makes all of that row's sums infinite or NaN, without saying which.
 * `zero_points`, `format`, `bias`, `residual` and `params` may be NULL. With y as the residual it
 * works in place.
 *
 * This packs the weight on every call. Pack a constant one once, with clarion_quantized_pack().
 */
CLARION_API clarion_status clarion_quantized_linear(
    clarion_device *device, clarion_tensor *x, clarion_tensor *codes, clarion_tensor *scales,
    clarion_tensor *zero_points, const clarion_quantization *format, clarion_tensor *bias,
    clarion_tensor *residual, const clarion_quantized_linear_params *params, clarion_tensor **y);

/**
 * y[..., K] = the rows of the weight at `indices`, which are i32 or i64. A negative index counts
 * from the end, and one that is out of range reads zeros and defers CLARION_ERR_INDEX.
 *
 * `dtype` is f32, f16 or bf16, or CLARION_DTYPE_NONE for that of the scales. This too packs the
 * weight on every call.
 */
CLARION_API clarion_status clarion_quantized_embedding(
    clarion_device *device, clarion_tensor *indices, clarion_tensor *codes, clarion_tensor *scales,
    clarion_tensor *zero_points, const clarion_quantization *format, clarion_dtype dtype,
    clarion_tensor **y);

/**
 * Queue one copy, of about the same size, that serves both functions below, gated or not. Free it
 * with clarion_packed_weight_release().
 *
 * @retval CLARION_ERR_MEMORY It does not fit the device. The message gives its size and the limit.
 */
CLARION_API clarion_status clarion_quantized_pack(clarion_device *device, clarion_tensor *codes,
                                                  clarion_tensor *scales,
                                                  clarion_tensor *zero_points,
                                                  const clarion_quantization *format,
                                                  clarion_packed_weight **packed);

/** As clarion_quantized_linear(). */
CLARION_API clarion_status clarion_quantized_linear_packed(
    clarion_device *device, clarion_tensor *x, const clarion_packed_weight *weight,
    clarion_tensor *bias, clarion_tensor *residual, const clarion_quantized_linear_params *params,
    clarion_tensor **y);

/** As clarion_quantized_embedding(). */
CLARION_API clarion_status clarion_quantized_embedding_packed(clarion_device *device,
                                                              clarion_tensor *indices,
                                                              const clarion_packed_weight *weight,
                                                              clarion_dtype dtype,
                                                              clarion_tensor **y);

CLARION_END_DECLS

#endif
