/* Matrix products. */
#ifndef CLARION_LINALG_H
#define CLARION_LINALG_H

#include <clarion/layer.h>

CLARION_BEGIN_DECLS

enum clarion_linalg_op { CLARION_OP_MATMUL = 1100, CLARION_OP_LINEAR = 1101 };

/**
 * out[..., M, N] = a[..., M, K] b[..., K, N], where the leading axes broadcast.
 *
 * An `a` of rank 1 is a row and a `b` of rank 1 a column, and the result lacks that axis. K = 0
 * gives zeros. The operands are float, complex, i32 or i64 and have one dtype, except that f16 or
 * bf16 may meet f32, which gives f32. `out_dtype` is CLARION_DTYPE_NONE, or asks for the f32 sums
 * of f16 or bf16 operands.
 */
CLARION_API clarion_status clarion_matmul(clarion_device *device, clarion_tensor *a,
                                          clarion_tensor *b, clarion_dtype out_dtype,
                                          clarion_tensor **out);

/**
 * y[..., out] = activation(x[..., in] weight[out, in]' + bias[out]), in one pass.
 *
 * x and the weight have matmul's dtypes. The bias has the dtype of either, or their compute type.
 * `bias` and `activation` may be NULL; an activation needs floats.
 */
CLARION_API clarion_status clarion_linear(clarion_device *device, clarion_tensor *x,
                                          clarion_tensor *weight, clarion_tensor *bias,
                                          const clarion_activation *activation, clarion_tensor **y);

/** Queue a copy of weight[out, in], arranged for clarion_linear_packed(). */
CLARION_API clarion_status clarion_linear_pack(clarion_device *device, clarion_tensor *weight,
                                               clarion_packed_weight **packed);

/** As clarion_linear(). */
CLARION_API clarion_status clarion_linear_packed(clarion_device *device, clarion_tensor *x,
                                                 const clarion_packed_weight *weight,
                                                 clarion_tensor *bias,
                                                 const clarion_activation *activation,
                                                 clarion_tensor **y);

/**
 * y = activation(x weight' + bias + residual): the two above, with a skip connection.
 *
 * The residual has y's shape, and may be NULL. Its dtype is y's, or for f32, f16 and bf16 any of
 * those. With y as the residual it works in place.
 */
CLARION_API clarion_status clarion_linear_residual(clarion_device *device, clarion_tensor *x,
                                                   clarion_tensor *weight, clarion_tensor *bias,
                                                   clarion_tensor *residual,
                                                   const clarion_activation *activation,
                                                   clarion_tensor **y);
CLARION_API clarion_status clarion_linear_packed_residual(clarion_device *device, clarion_tensor *x,
                                                          const clarion_packed_weight *weight,
                                                          clarion_tensor *bias,
                                                          clarion_tensor *residual,
                                                          const clarion_activation *activation,
                                                          clarion_tensor **y);

CLARION_END_DECLS

#endif
