/* The functions of <clarion/norm.h>. */
#include "dispatch/params.h"
#include "ops/norm/form.h"

void clarion_batch_norm_params_init(clarion_batch_norm_params *params, size_t size)
{
    params_init(&batch_norm_op, params, size);
}

static clarion_status run_batch(const op_def *op, clarion_device *device,
                                clarion_tensor *const *inputs,
                                const clarion_batch_norm_params *params,
                                clarion_tensor **const *targets)
{
    clarion_batch_norm_params whole;
    TRY(failing_as(op->info.name, params_read(op, params, &whole)));
    return op_run_listed(op, device, inputs, &whole, targets);
}

clarion_status clarion_batch_norm(clarion_device *device, clarion_tensor *x,
                                  clarion_tensor *running_mean, clarion_tensor *running_var,
                                  clarion_tensor *scale, clarion_tensor *bias,
                                  const clarion_batch_norm_params *params, clarion_tensor **y,
                                  clarion_tensor **new_mean, clarion_tensor **new_var,
                                  clarion_tensor **mean, clarion_tensor **inv_std)
{
    return run_batch(&batch_norm_op, device, INPUTS(x, running_mean, running_var, scale, bias),
                     params, TARGETS(y, new_mean, new_var, mean, inv_std));
}

clarion_status clarion_batch_norm_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, clarion_tensor *scale,
                                           clarion_tensor *mean, clarion_tensor *spread,
                                           const clarion_batch_norm_params *params,
                                           clarion_tensor **dx, clarion_tensor **dscale,
                                           clarion_tensor **dbias)
{
    return run_batch(&batch_norm_backward_op, device, INPUTS(x, dy, scale, mean, spread), params,
                     TARGETS(dx, dscale, dbias));
}

clarion_status clarion_batch_norm_inference(clarion_device *device, clarion_tensor *x,
                                            clarion_tensor *mean, clarion_tensor *variance,
                                            clarion_tensor *offset, clarion_tensor *scale,
                                            double eps, int64_t rank, clarion_tensor **y)
{
    norm_params params = {.eps = eps, .rank = rank};
    return op_run_listed(&batch_norm_inference_op, device, INPUTS(x, mean, variance, offset, scale),
                         &params, TARGETS(y));
}

clarion_status clarion_layer_norm(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                  clarion_tensor *bias, double eps, int64_t begin_axis,
                                  clarion_tensor **y, clarion_tensor **mean,
                                  clarion_tensor **variance)
{
    norm_params params = {.eps = eps, .begin_axis = begin_axis};
    return op_run_listed(&layer_norm_op, device, INPUTS(x, scale, bias), &params,
                         TARGETS(y, mean, variance));
}

clarion_status clarion_layer_norm_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, clarion_tensor *scale,
                                           clarion_tensor *mean, clarion_tensor *variance,
                                           double eps, int64_t begin_axis, clarion_tensor **dx,
                                           clarion_tensor **dscale, clarion_tensor **dbias)
{
    norm_params params = {.eps = eps, .begin_axis = begin_axis};
    return op_run_listed(&layer_norm_backward_op, device, INPUTS(x, dy, scale, mean, variance),
                         &params, TARGETS(dx, dscale, dbias));
}

clarion_status clarion_instance_norm(clarion_device *device, clarion_tensor *x,
                                     clarion_tensor *scale, clarion_tensor *bias, double eps,
                                     clarion_tensor **y, clarion_tensor **mean,
                                     clarion_tensor **inv_std)
{
    norm_params params = {.eps = eps};
    return op_run_listed(&instance_norm_op, device, INPUTS(x, scale, bias), &params,
                         TARGETS(y, mean, inv_std));
}

clarion_status clarion_instance_norm_backward(clarion_device *device, clarion_tensor *x,
                                              clarion_tensor *dy, clarion_tensor *scale,
                                              clarion_tensor *mean, clarion_tensor *inv_std,
                                              double eps, clarion_tensor **dx,
                                              clarion_tensor **dscale, clarion_tensor **dbias)
{
    norm_params params = {.eps = eps};
    return op_run_listed(&instance_norm_backward_op, device, INPUTS(x, dy, scale, mean, inv_std),
                         &params, TARGETS(dx, dscale, dbias));
}

clarion_status clarion_group_norm(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                  clarion_tensor *bias, int64_t groups, double eps,
                                  clarion_layout order, clarion_tensor **y, clarion_tensor **mean,
                                  clarion_tensor **variance)
{
    norm_params params = {.groups = groups, .eps = eps, .layout = order};
    return op_run_listed(&group_norm_op, device, INPUTS(x, scale, bias), &params,
                         TARGETS(y, mean, variance));
}

clarion_status clarion_group_norm_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, clarion_tensor *scale,
                                           clarion_tensor *mean, clarion_tensor *variance,
                                           int64_t groups, double eps, clarion_layout order,
                                           clarion_tensor **dx, clarion_tensor **dscale,
                                           clarion_tensor **dbias)
{
    norm_params params = {.groups = groups, .eps = eps, .layout = order};
    return op_run_listed(&group_norm_backward_op, device, INPUTS(x, dy, scale, mean, variance),
                         &params, TARGETS(dx, dscale, dbias));
}

clarion_status clarion_rms_norm(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                double eps, int64_t begin_axis, clarion_tensor **y,
                                clarion_tensor **inv_rms)
{
    norm_params params = {.eps = eps, .begin_axis = begin_axis};
    return op_run_listed(&rms_norm_op, device, INPUTS(x, scale), &params, TARGETS(y, inv_rms));
}

clarion_status clarion_rms_norm_backward(clarion_device *device, clarion_tensor *x,
                                         clarion_tensor *dy, clarion_tensor *scale,
                                         clarion_tensor *inv_rms, double eps, int64_t begin_axis,
                                         clarion_tensor **dx, clarion_tensor **dscale)
{
    norm_params params = {.eps = eps, .begin_axis = begin_axis};
    return op_run_listed(&rms_norm_backward_op, device, INPUTS(x, dy, scale, inv_rms), &params,
                         TARGETS(dx, dscale));
}
