/* The functions of <clarion/training.h>. */
#include "dispatch/params.h"
#include "ops/common/step.h"

static const clarion_bn_state no_state = {.size = sizeof no_state};

void clarion_bn_state_init(clarion_bn_state *norm, size_t size)
{
    sized_init(norm, size, &no_state);
}

/* What the caller's struct lacks is NULL, and is then reported as a missing input. */
static clarion_status read_state(const op_def *op, const clarion_bn_state *given,
                                 clarion_bn_state *whole)
{
    *whole = no_state;
    return failing_as(op->info.name, sized_read(given, whole));
}

static clarion_status run_bn_step(const op_def *op, clarion_device *device,
                                  clarion_tensor *const *inputs, clarion_layout order,
                                  clarion_dtype out_dtype, clarion_tensor **const *targets)
{
    return op_run_listed(op, device, inputs, &(step_params){order, out_dtype}, targets);
}

clarion_status clarion_bn_apply(clarion_device *device, const clarion_bn_state *norm,
                                clarion_layout order, clarion_tensor **y)
{
    clarion_bn_state n;
    TRY(read_state(&bn_apply_op, norm, &n));
    return run_bn_step(&bn_apply_op, device, INPUTS(n.beta, n.gamma, n.inv_std, n.sum_x, n.x),
                       order, CLARION_DTYPE_NONE, TARGETS(y));
}

clarion_status clarion_bn_add_relu_avgpool(clarion_device *device, const clarion_bn_state *norm,
                                           clarion_tensor *residual, clarion_layout order,
                                           clarion_dtype out_dtype, clarion_tensor **y)
{
    clarion_bn_state n;
    TRY(read_state(&bn_add_relu_avgpool_op, norm, &n));
    return run_bn_step(&bn_add_relu_avgpool_op, device,
                       INPUTS(residual, n.beta, n.gamma, n.inv_std, n.sum_x, n.x), order, out_dtype,
                       TARGETS(y));
}

clarion_status clarion_bn_centered_dot(clarion_device *device, const clarion_bn_state *norm,
                                       clarion_tensor *dy, clarion_layout order,
                                       clarion_tensor **dot)
{
    clarion_bn_state n;
    TRY(read_state(&bn_centered_dot_op, norm, &n));
    return run_bn_step(&bn_centered_dot_op, device, INPUTS(dy, n.x, n.sum_x), order,
                       CLARION_DTYPE_NONE, TARGETS(dot));
}

clarion_status clarion_bn_backward_input(clarion_device *device, const clarion_bn_state *norm,
                                         clarion_tensor *sum_dy, clarion_tensor *dy,
                                         clarion_layout order, clarion_dtype out_dtype,
                                         clarion_tensor **dx)
{
    clarion_bn_state n;
    TRY(read_state(&bn_backward_input_op, norm, &n));
    return run_bn_step(&bn_backward_input_op, device,
                       INPUTS(n.var_eps, n.dot, sum_dy, dy, n.gamma, n.inv_std, n.sum_x, n.x),
                       order, out_dtype, TARGETS(dx));
}

clarion_status clarion_relu_bn_backward_input(clarion_device *device, const clarion_bn_state *norm,
                                              clarion_tensor *sum_dy, clarion_tensor *dy,
                                              clarion_tensor *relu_out, clarion_layout order,
                                              clarion_dtype out_dtype, clarion_tensor **dx)
{
    clarion_bn_state n;
    TRY(read_state(&relu_bn_backward_input_op, norm, &n));
    return run_bn_step(
        &relu_bn_backward_input_op, device,
        INPUTS(n.var_eps, n.dot, sum_dy, n.gamma, n.inv_std, n.sum_x, n.x, dy, relu_out), order,
        out_dtype, TARGETS(dx));
}

clarion_status clarion_relu_dual_bn_backward_input(
    clarion_device *device, const clarion_bn_state *norm_a, const clarion_bn_state *norm_b,
    clarion_tensor *sum_dy, clarion_tensor *dy1, clarion_tensor *dy2, clarion_tensor *relu_out,
    clarion_layout order, clarion_dtype out_dtype, clarion_tensor **dx_a, clarion_tensor **dx_b)
{
    clarion_bn_state a;
    TRY(read_state(&relu_dual_bn_backward_input_op, norm_a, &a));
    clarion_bn_state b;
    TRY(read_state(&relu_dual_bn_backward_input_op, norm_b, &b));
    return run_bn_step(&relu_dual_bn_backward_input_op, device,
                       INPUTS(a.var_eps, a.dot, a.gamma, a.inv_std, a.sum_x, a.x, sum_dy, b.var_eps,
                              b.sum_x, b.x, b.dot, b.gamma, b.inv_std, dy1, dy2, relu_out),
                       order, out_dtype, TARGETS(dx_a, dx_b));
}

clarion_status clarion_mul_abs_check_finite(clarion_device *device, clarion_tensor *a,
                                            clarion_tensor *b, clarion_dtype out_dtype,
                                            clarion_tensor **all_finite, clarion_tensor **product,
                                            clarion_tensor **magnitude, clarion_tensor **inv_square)
{
    return op_run_listed(&mul_abs_check_finite_op, device, INPUTS(a, b),
                         &(step_params){.out_dtype = out_dtype},
                         TARGETS(all_finite, product, magnitude, inv_square));
}

clarion_status clarion_adagrad_da(clarion_device *device, clarion_tensor *var,
                                  clarion_tensor *grad_sum, clarion_tensor *grad_sq_sum,
                                  clarion_tensor *grad, clarion_tensor *lr, clarion_tensor *l1,
                                  clarion_tensor *l2, clarion_tensor *steps)
{
    return op_run_listed(&adagrad_da_op, device,
                         INPUTS(var, grad_sum, grad_sq_sum, grad, lr, l1, l2, steps), NULL,
                         TARGETS(NULL, NULL, NULL));
}
