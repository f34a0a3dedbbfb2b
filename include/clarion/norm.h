/*
 * Normalisation of float tensors, and its gradients. Over each group of M elements:
 *
 *     mean = sum(x) / M     variance = sum((x - mean)^2) / M     inv_std = 1 / sqrt(variance + eps)
 *     y = (x - mean) inv_std scale + bias
 *
 * `scale` and `bias` may be NULL, for 1 and 0. They and any statistics that are passed in have x's
 * dtype or its compute type; statistics that come out have the compute type. eps must not be
 * negative. An empty group has NaN statistics.
 *
 * A backward op takes the attributes and the saved statistics of its forward op, and a dy with x's
 * shape and dtype. dscale and dbias have the shape and dtype of `scale`, or without one the shape
 * that it would have and the compute type.
 */
#ifndef CLARION_NORM_H
#define CLARION_NORM_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

enum clarion_norm_op {
    CLARION_OP_BATCH_NORM = 900,
    CLARION_OP_LAYER_NORM = 901,
    CLARION_OP_INSTANCE_NORM = 902,
    CLARION_OP_GROUP_NORM = 903,
    CLARION_OP_RMS_NORM = 904,
    CLARION_OP_BATCH_NORM_BACKWARD = 905,
    CLARION_OP_LAYER_NORM_BACKWARD = 906,
    CLARION_OP_INSTANCE_NORM_BACKWARD = 907,
    CLARION_OP_GROUP_NORM_BACKWARD = 908,
    CLARION_OP_RMS_NORM_BACKWARD = 909,
    CLARION_OP_BATCH_NORM_INFERENCE = 910,
    CLARION_OP_ADD_LAYER_NORM = 911,
    CLARION_OP_ADD_RMS_NORM = 912
};

/**
 * A batch norm is *frozen* if use_global_stats, or if is_test and not trainable_statistics.
 * NULL stands for the defaults. Grows at its end.
 */
typedef struct clarion_batch_norm_params {
    size_t size;
    double momentum;       /**< The weight of the old running value. Default 0.9. */
    double eps;            /**< Default 1e-5. */
    clarion_layout layout; /**< Default CLARION_NCHW. The flags default to false. */
    bool is_test;
    bool use_global_stats;
    bool trainable_statistics;
    bool unbiased_running_var; /**< Keep variance M / (M - 1), as PyTorch does. Refuses M = 1. */
} clarion_batch_norm_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_batch_norm_params_init(clarion_batch_norm_params *params, size_t size);

/**
 * Each channel is a group. x has rank 2 or more, and all other tensors but y are [C].
 *
 * new_mean = momentum running_mean + (1 - momentum) mean, and likewise new_var; an empty batch
 * changes neither. Pass the running tensors as these outputs to update them in place.
 *
 * If frozen, the running statistics stand in for the batch's and pass through unchanged, and
 * `mean` and `inv_std` are left as they are.
 */
CLARION_API clarion_status clarion_batch_norm(
    clarion_device *device, clarion_tensor *x, clarion_tensor *running_mean,
    clarion_tensor *running_var, clarion_tensor *scale, clarion_tensor *bias,
    const clarion_batch_norm_params *params, clarion_tensor **y, clarion_tensor **new_mean,
    clarion_tensor **new_var, clarion_tensor **mean, clarion_tensor **inv_std);

/** `mean` and `spread` are the saved mean and inv_std, or if frozen running_mean and running_var.
 */
CLARION_API clarion_status clarion_batch_norm_backward(clarion_device *device, clarion_tensor *x,
                                                       clarion_tensor *dy, clarion_tensor *scale,
                                                       clarion_tensor *mean, clarion_tensor *spread,
                                                       const clarion_batch_norm_params *params,
                                                       clarion_tensor **dx, clarion_tensor **dscale,
                                                       clarion_tensor **dbias);

/**
 * TensorFlow.js's form: y = (x - mean) scale / sqrt(variance + eps) + offset. Its usual eps is
 * 0.001.
 *
 * The parameters have one rank, and broadcast to x's shape; an x of rank 0 counts as [1]. `rank` is
 * 0 for any x. From 1 to 4, x must have that rank, and the parameters that rank or 1.
 */
CLARION_API clarion_status clarion_batch_norm_inference(
    clarion_device *device, clarion_tensor *x, clarion_tensor *mean, clarion_tensor *variance,
    clarion_tensor *offset, clarion_tensor *scale, double eps, int64_t rank, clarion_tensor **y);

/**
 * A group is the axes from `begin_axis` on. `scale` and `bias` have their shape, or are flat. The
 * statistics have the shape of the axes before.
 */
CLARION_API clarion_status clarion_layer_norm(clarion_device *device, clarion_tensor *x,
                                              clarion_tensor *scale, clarion_tensor *bias,
                                              double eps, int64_t begin_axis, clarion_tensor **y,
                                              clarion_tensor **mean, clarion_tensor **variance);

CLARION_API clarion_status clarion_layer_norm_backward(
    clarion_device *device, clarion_tensor *x, clarion_tensor *dy, clarion_tensor *scale,
    clarion_tensor *mean, clarion_tensor *variance, double eps, int64_t begin_axis,
    clarion_tensor **dx, clarion_tensor **dscale, clarion_tensor **dbias);

/**
 * A group is one channel of one sample. x is [N, C, ...] with rank 3 or more, `scale` and `bias`
 * are [C], and the statistics are [N C].
 */
CLARION_API clarion_status clarion_instance_norm(clarion_device *device, clarion_tensor *x,
                                                 clarion_tensor *scale, clarion_tensor *bias,
                                                 double eps, clarion_tensor **y,
                                                 clarion_tensor **mean, clarion_tensor **inv_std);

CLARION_API clarion_status clarion_instance_norm_backward(
    clarion_device *device, clarion_tensor *x, clarion_tensor *dy, clarion_tensor *scale,
    clarion_tensor *mean, clarion_tensor *inv_std, double eps, clarion_tensor **dx,
    clarion_tensor **dscale, clarion_tensor **dbias);

/**
 * A group is a run of C / `groups` channels of one sample; `groups` must divide C. x has rank 2 or
 * more, `scale` and `bias` are [C], and the statistics are [N, groups].
 */
CLARION_API clarion_status clarion_group_norm(clarion_device *device, clarion_tensor *x,
                                              clarion_tensor *scale, clarion_tensor *bias,
                                              int64_t groups, double eps, clarion_layout layout,
                                              clarion_tensor **y, clarion_tensor **mean,
                                              clarion_tensor **variance);

CLARION_API clarion_status clarion_group_norm_backward(
    clarion_device *device, clarion_tensor *x, clarion_tensor *dy, clarion_tensor *scale,
    clarion_tensor *mean, clarion_tensor *variance, int64_t groups, double eps,
    clarion_layout layout, clarion_tensor **dx, clarion_tensor **dscale, clarion_tensor **dbias);

/** y = x inv_rms scale, where inv_rms = 1 / sqrt(sum(x^2) / M + eps). Shapes are as in layer_norm.
 */
CLARION_API clarion_status clarion_rms_norm(clarion_device *device, clarion_tensor *x,
                                            clarion_tensor *scale, double eps, int64_t begin_axis,
                                            clarion_tensor **y, clarion_tensor **inv_rms);

CLARION_API clarion_status clarion_rms_norm_backward(clarion_device *device, clarion_tensor *x,
                                                     clarion_tensor *dy, clarion_tensor *scale,
                                                     clarion_tensor *inv_rms, double eps,
                                                     int64_t begin_axis, clarion_tensor **dx,
                                                     clarion_tensor **dscale);

/**
 * A residual connection and the norm after it: sum = x + residual + sum_bias, and y is the layer
 * norm of that over the last axis. The norm sees the sum before it is rounded to a half.
 *
 * x and residual have one dtype and one shape, of rank 1 or more. `sum_bias`, `scale` and `bias`
 * have an element for each of the last axis, and may be NULL. So may `sum`, if it is not wanted.
 * Either output may be x or residual, in place.
 */
CLARION_API clarion_status clarion_add_layer_norm(clarion_device *device, clarion_tensor *x,
                                                  clarion_tensor *residual,
                                                  clarion_tensor *sum_bias, clarion_tensor *scale,
                                                  clarion_tensor *bias, double eps,
                                                  clarion_tensor **y, clarion_tensor **sum);

/** The same with an RMS norm. */
CLARION_API clarion_status clarion_add_rms_norm(clarion_device *device, clarion_tensor *x,
                                                clarion_tensor *residual, clarion_tensor *sum_bias,
                                                clarion_tensor *scale, double eps,
                                                clarion_tensor **y, clarion_tensor **sum);

CLARION_END_DECLS

#endif
