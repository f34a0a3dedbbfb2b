/* The functions of <clarion/training.h>. */
#include "ops/step.h"

static clarion_status check_state(clarion_op id, const clarion_bn_state *norm)
{
    if (!norm)
        return REFUSE(CLARION_ERR_VALUE, "%s: the norm's state is NULL",
                      clarion_op_describe(id)->name);
    if (norm->size != sizeof *norm)
        return REFUSE(CLARION_ERR_VALUE, "%s: the size of the norm's state is %zu, but must be %zu",
                      clarion_op_describe(id)->name, norm->size, sizeof *norm);
    return CLARION_OK;
}

static clarion_status run_bn_step(clarion_device *device, clarion_op id,
                                  clarion_tensor *const *inputs, clarion_layout order,
                                  clarion_dtype out_dtype, clarion_tensor **const *targets)
{
    return run_typed_op(device, id, inputs,
                        ATTRIBUTES(value_of_int(order), value_of_int(out_dtype)), targets);
}

clarion_status clarion_bn_apply(clarion_device *device, const clarion_bn_state *norm,
                                clarion_layout order, clarion_tensor **y)
{
    TRY(check_state(CLARION_OP_BN_APPLY, norm));
    return run_bn_step(device, CLARION_OP_BN_APPLY,
                       INPUTS(norm->beta, norm->gamma, norm->inv_std, norm->sum_x, norm->x), order,
                       CLARION_DTYPE_NONE, TARGETS(y));
}

clarion_status clarion_bn_add_relu_avgpool(clarion_device *device, const clarion_bn_state *norm,
                                           clarion_tensor *residual, clarion_layout order,
                                           clarion_dtype out_dtype, clarion_tensor **y)
{
    TRY(check_state(CLARION_OP_BN_ADD_RELU_AVGPOOL, norm));
    return run_bn_step(
        device, CLARION_OP_BN_ADD_RELU_AVGPOOL,
        INPUTS(residual, norm->beta, norm->gamma, norm->inv_std, norm->sum_x, norm->x), order,
        out_dtype, TARGETS(y));
}

clarion_status clarion_bn_centered_dot(clarion_device *device, const clarion_bn_state *norm,
                                       clarion_tensor *dy, clarion_layout order,
                                       clarion_tensor **dot)
{
    TRY(check_state(CLARION_OP_BN_CENTERED_DOT, norm));
    return run_bn_step(device, CLARION_OP_BN_CENTERED_DOT, INPUTS(dy, norm->x, norm->sum_x), order,
                       CLARION_DTYPE_NONE, TARGETS(dot));
}

clarion_status clarion_bn_backward_input(clarion_device *device, const clarion_bn_state *norm,
                                         clarion_tensor *sum_dy, clarion_tensor *dy,
                                         clarion_layout order, clarion_dtype out_dtype,
                                         clarion_tensor **dx)
{
    TRY(check_state(CLARION_OP_BN_BACKWARD_INPUT, norm));
    return run_bn_step(device, CLARION_OP_BN_BACKWARD_INPUT,
                       INPUTS(norm->var_eps, norm->dot, sum_dy, dy, norm->gamma, norm->inv_std,
                              norm->sum_x, norm->x),
                       order, out_dtype, TARGETS(dx));
}

clarion_status clarion_relu_bn_backward_input(clarion_device *device, const clarion_bn_state *norm,
                                              clarion_tensor *sum_dy, clarion_tensor *dy,
                                              clarion_tensor *relu_out, clarion_layout order,
                                              clarion_dtype out_dtype, clarion_tensor **dx)
{
    TRY(check_state(CLARION_OP_RELU_BN_BACKWARD_INPUT, norm));
    return run_bn_step(device, CLARION_OP_RELU_BN_BACKWARD_INPUT,
                       INPUTS(norm->var_eps, norm->dot, sum_dy, norm->gamma, norm->inv_std,
                              norm->sum_x, norm->x, dy, relu_out),
                       order, out_dtype, TARGETS(dx));
}

clarion_status clarion_relu_dual_bn_backward_input(
    clarion_device *device, const clarion_bn_state *a, const clarion_bn_state *b,
    clarion_tensor *sum_dy, clarion_tensor *dy1, clarion_tensor *dy2, clarion_tensor *relu_out,
    clarion_layout order, clarion_dtype out_dtype, clarion_tensor **dx_a, clarion_tensor **dx_b)
{
    TRY(check_state(CLARION_OP_RELU_DUAL_BN_BACKWARD_INPUT, a));
    TRY(check_state(CLARION_OP_RELU_DUAL_BN_BACKWARD_INPUT, b));
    return run_bn_step(device, CLARION_OP_RELU_DUAL_BN_BACKWARD_INPUT,
                       INPUTS(a->var_eps, a->dot, a->gamma, a->inv_std, a->sum_x, a->x, sum_dy,
                              b->var_eps, b->sum_x, b->x, b->dot, b->gamma, b->inv_std, dy1, dy2,
                              relu_out),
                       order, out_dtype, TARGETS(dx_a, dx_b));
}

clarion_status clarion_mul_abs_check_finite(clarion_device *device, clarion_tensor *a,
                                            clarion_tensor *b, clarion_dtype out_dtype,
                                            clarion_tensor **all_finite, clarion_tensor **product,
                                            clarion_tensor **magnitude, clarion_tensor **inv_square)
{
    return run_typed_op(device, CLARION_OP_MUL_ABS_CHECK_FINITE, INPUTS(a, b),
                        ATTRIBUTES(value_of_int(out_dtype)),
                        TARGETS(all_finite, product, magnitude, inv_square));
}

clarion_status clarion_adagrad_da(clarion_device *device, clarion_tensor *var,
                                  clarion_tensor *grad_sum, clarion_tensor *grad_sq_sum,
                                  clarion_tensor *grad, clarion_tensor *lr, clarion_tensor *l1,
                                  clarion_tensor *l2, clarion_tensor *steps)
{
    return run_typed_op(device, CLARION_OP_ADAGRAD_DA,
                        INPUTS(var, grad_sum, grad_sq_sum, grad, lr, l1, l2, steps), NULL,
                        TARGETS(NULL, NULL, NULL));
}
