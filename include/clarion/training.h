/* Training, on float tensors: fused batch-norm steps, optimisers, and a loss. */
#ifndef CLARION_TRAINING_H
#define CLARION_TRAINING_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

enum clarion_training_op {
    CLARION_OP_BN_APPLY = 1000,
    CLARION_OP_BN_ADD_RELU_AVGPOOL = 1001,
    CLARION_OP_BN_CENTERED_DOT = 1002,
    CLARION_OP_BN_BACKWARD_INPUT = 1003,
    CLARION_OP_RELU_BN_BACKWARD_INPUT = 1004,
    CLARION_OP_RELU_DUAL_BN_BACKWARD_INPUT = 1005,
    CLARION_OP_MUL_ABS_CHECK_FINITE = 1006,
    CLARION_OP_ADAGRAD_DA = 1007,
    CLARION_OP_ADAMW = 1008,
    CLARION_OP_CROSS_ENTROPY = 1009,
    CLARION_OP_CROSS_ENTROPY_BACKWARD = 1010
};

/**
 * What the batch-norm steps know of one norm. A step reads only the fields that its formula names.
 *
 * A step's activations have rank 4, one shape and one dtype, and lie as its `layout` says. The
 * other tensors are [C] in the compute type, and are used as given. With M = N H W, and g the
 * gradient at the norm's output:
 *
 *     mean = sum_x / M
 *     F    = beta + gamma inv_std (x - mean)
 *     B(g) = gamma inv_std / M (M g - sum_dy - (x - mean) dot / var_eps),  where sum_dy = sum(g)
 *
 * An `out_dtype` is a float dtype, or CLARION_DTYPE_NONE for x's. Grows at its end.
 */
typedef struct clarion_bn_state {
    size_t size;
    clarion_tensor *x;
    clarion_tensor *sum_x;   /**< The sum of x, not its mean. */
    clarion_tensor *var_eps; /**< variance + eps */
    clarion_tensor *inv_std; /**< 1 / sqrt(variance + eps) */
    clarion_tensor *gamma;
    clarion_tensor *beta;
    clarion_tensor *dot; /**< sum(g (x - mean)) */
} clarion_bn_state;

/** Set the `size` bytes at `norm` to the defaults, which are NULL. */
CLARION_API void clarion_bn_state_init(clarion_bn_state *norm, size_t size);

/** y = F, in the compute type. */
CLARION_API clarion_status clarion_bn_apply(clarion_device *device, const clarion_bn_state *norm,
                                            clarion_layout layout, clarion_tensor **y);

/** y = the mean over H and W of relu(residual + F). It is [N, C], and NaN if H W = 0. */
CLARION_API clarion_status clarion_bn_add_relu_avgpool(clarion_device *device,
                                                       const clarion_bn_state *norm,
                                                       clarion_tensor *residual,
                                                       clarion_layout layout,
                                                       clarion_dtype out_dtype, clarion_tensor **y);

/** dot = sum(dy (x - mean)). The gradient of gamma is inv_std dot, and that of beta is sum_dy. */
CLARION_API clarion_status clarion_bn_centered_dot(clarion_device *device,
                                                   const clarion_bn_state *norm, clarion_tensor *dy,
                                                   clarion_layout layout, clarion_tensor **dot);

/** dx = B(dy). */
CLARION_API clarion_status clarion_bn_backward_input(clarion_device *device,
                                                     const clarion_bn_state *norm,
                                                     clarion_tensor *sum_dy, clarion_tensor *dy,
                                                     clarion_layout layout, clarion_dtype out_dtype,
                                                     clarion_tensor **dx);

/** dx = B(relu_backward(relu_out, dy)): the gradient through relu(F). */
CLARION_API clarion_status
clarion_relu_bn_backward_input(clarion_device *device, const clarion_bn_state *norm,
                               clarion_tensor *sum_dy, clarion_tensor *dy, clarion_tensor *relu_out,
                               clarion_layout layout, clarion_dtype out_dtype, clarion_tensor **dx);

/** B(relu_backward(relu_out, dy1 + dy2)) for two norms: the gradients through relu(F_a + F_b). */
CLARION_API clarion_status clarion_relu_dual_bn_backward_input(
    clarion_device *device, const clarion_bn_state *norm_a, const clarion_bn_state *norm_b,
    clarion_tensor *sum_dy, clarion_tensor *dy1, clarion_tensor *dy2, clarion_tensor *relu_out,
    clarion_layout layout, clarion_dtype out_dtype, clarion_tensor **dx_a, clarion_tensor **dx_b);

/**
 * product = a |b|, magnitude = |b| and inv_square = 1 / b^2, each rounded once to `out_dtype`, or
 * with CLARION_DTYPE_NONE to the dtype of a and b. They all have one shape.
 *
 * all_finite is a bool of rank 0: whether every product is finite in the dtype of a and b.
 */
CLARION_API clarion_status clarion_mul_abs_check_finite(clarion_device *device, clarion_tensor *a,
                                                        clarion_tensor *b, clarion_dtype out_dtype,
                                                        clarion_tensor **all_finite,
                                                        clarion_tensor **product,
                                                        clarion_tensor **magnitude,
                                                        clarion_tensor **inv_square);

/**
 * A step of Adagrad with dual averaging. It updates its first three tensors in place:
 *
 *     grad_sum += grad     grad_sq_sum += grad^2
 *     t   = sign(grad_sum) max(|grad_sum| - l1 step, 0) if l1 > 0, else grad_sum
 *     var = -lr t / (l2 step lr + sqrt(grad_sq_sum)), from the sums before they are rounded
 *
 * The first four have one shape, and the rest one element. `step` is i32; the others share a dtype.
 */
CLARION_API clarion_status clarion_adagrad_da(clarion_device *device, clarion_tensor *var,
                                              clarion_tensor *grad_sum, clarion_tensor *grad_sq_sum,
                                              clarion_tensor *grad, clarion_tensor *lr,
                                              clarion_tensor *l1, clarion_tensor *l2,
                                              clarion_tensor *step);

/** No setting is negative or infinite, and the betas are below 1. Grows at its end. */
typedef struct clarion_adamw_params {
    size_t size;
    int64_t step;        /**< 1. The number of this step, which the caller counts from 1. */
    double lr;           /**< 0.001 */
    double beta1;        /**< 0.9 */
    double beta2;        /**< 0.999 */
    double eps;          /**< 1e-8 */
    double weight_decay; /**< 0.01. With 0, it is Adam. */
} clarion_adamw_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_adamw_params_init(clarion_adamw_params *params, size_t size);

/**
 * A step of AdamW. It updates its first three tensors in place, and the averages start as zeros:
 *
 *     exp_avg    = beta1 exp_avg    + (1 - beta1) grad        m = exp_avg    / (1 - beta1^step)
 *     exp_avg_sq = beta2 exp_avg_sq + (1 - beta2) grad^2      v = exp_avg_sq / (1 - beta2^step)
 *     var = var (1 - lr weight_decay) - lr m / (sqrt(v) + eps), from the unrounded averages
 *
 * All four have one shape. Each has the dtype of var, or may be f32 if that is f16 or bf16.
 */
CLARION_API clarion_status clarion_adamw(clarion_device *device, clarion_tensor *var,
                                         clarion_tensor *exp_avg, clarion_tensor *exp_avg_sq,
                                         clarion_tensor *grad, const clarion_adamw_params *params);

typedef enum clarion_loss_reduction {
    CLARION_LOSS_MEAN = 0, /**< Over the targets that are not ignored. NaN if there are none. */
    CLARION_LOSS_SUM = 1,
    CLARION_LOSS_NONE = 2 /**< A loss for each target. */
} clarion_loss_reduction;

/** Grows at its end. */
typedef struct clarion_cross_entropy_params {
    size_t size;
    int64_t axis;                     /**< -1. The logits' axis of classes. */
    int64_t ignore_index;             /**< -100. Such a target has no loss and no gradient. */
    double label_smoothing;           /**< 0. At most 1: the share that all classes split. */
    clarion_loss_reduction reduction; /**< CLARION_LOSS_MEAN */
    uint32_t reserved;                /**< Zero. */
} clarion_cross_entropy_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_cross_entropy_params_init(clarion_cross_entropy_params *params,
                                                   size_t size);

/**
 * loss = -sum(q log_softmax(logits)), where q = (1 - label_smoothing) one_hot(target) +
 * label_smoothing / classes. It has the logits' dtype, and rank 0 if it is reduced.
 *
 * `target` is i32 or i64, and has the logits' shape without `axis`. Each is ignore_index or lies in
 * [0, classes). Any other is ignored too, and the next wait reports CLARION_ERR_INDEX. `params` may
 * be NULL.
 */
CLARION_API clarion_status clarion_cross_entropy(clarion_device *device, clarion_tensor *logits,
                                                 clarion_tensor *target,
                                                 const clarion_cross_entropy_params *params,
                                                 clarion_tensor **loss);

/**
 * dlogits = dy (softmax(logits) - q), divided as a mean is. `dy` has the shape and dtype of the
 * loss, and NULL stands for ones. It works in place on the logits.
 */
CLARION_API clarion_status clarion_cross_entropy_backward(
    clarion_device *device, clarion_tensor *logits, clarion_tensor *target, clarion_tensor *dy,
    const clarion_cross_entropy_params *params, clarion_tensor **dlogits);

CLARION_END_DECLS

#endif
