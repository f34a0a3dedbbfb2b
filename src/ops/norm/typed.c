/* The functions of <clarion/norm.h>. */
#include "ops/common/typed.h"
#include "ops/common/sized.h"

static const clarion_batch_norm_params batch_defaults = {
    .size = sizeof batch_defaults, .momentum = 0.9, .eps = 1e-5, .layout = CLARION_NCHW};

void clarion_batch_norm_params_init(clarion_batch_norm_params *params, size_t size)
{
    params_init(params, size, &batch_defaults);
}

static clarion_status run_batch(clarion_device *device, clarion_op id,
                                clarion_tensor *const *inputs,
                                const clarion_batch_norm_params *params,
                                clarion_tensor **const *targets)
{
    clarion_batch_norm_params p = batch_defaults;
    TRY(failing_as(clarion_op_describe(id)->name, params_read(params, &p)));
    return run_typed_op(
        device, id, inputs,
        ATTRIBUTES(value_of_float(p.momentum), value_of_float(p.eps), value_of_int(p.layout),
                   value_of_bool(p.is_test), value_of_bool(p.use_global_stats),
                   value_of_bool(p.trainable_statistics), value_of_bool(p.unbiased_running_var)),
        targets);
}

clarion_status clarion_batch_norm(clarion_device *device, clarion_tensor *x,
                                  clarion_tensor *running_mean, clarion_tensor *running_var,
                                  clarion_tensor *scale, clarion_tensor *bias,
                                  const clarion_batch_norm_params *params, clarion_tensor **y,
                                  clarion_tensor **new_mean, clarion_tensor **new_var,
                                  clarion_tensor **mean, clarion_tensor **inv_std)
{
    return run_batch(device, CLARION_OP_BATCH_NORM,
                     INPUTS(x, running_mean, running_var, scale, bias), params,
                     TARGETS(y, new_mean, new_var, mean, inv_std));
}

clarion_status clarion_batch_norm_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, clarion_tensor *scale,
                                           clarion_tensor *mean, clarion_tensor *spread,
                                           const clarion_batch_norm_params *params,
                                           clarion_tensor **dx, clarion_tensor **dscale,
                                           clarion_tensor **dbias)
{
    return run_batch(device, CLARION_OP_BATCH_NORM_BACKWARD, INPUTS(x, dy, scale, mean, spread),
                     params, TARGETS(dx, dscale, dbias));
}

clarion_status clarion_batch_norm_inference(clarion_device *device, clarion_tensor *x,
                                            clarion_tensor *mean, clarion_tensor *variance,
                                            clarion_tensor *offset, clarion_tensor *scale,
                                            double eps, int64_t rank, clarion_tensor **y)
{
    return run_typed_op(device, CLARION_OP_BATCH_NORM_INFERENCE,
                        INPUTS(x, mean, variance, offset, scale),
                        ATTRIBUTES(value_of_float(eps), value_of_int(rank)), TARGETS(y));
}

clarion_status clarion_layer_norm(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                  clarion_tensor *bias, double eps, int64_t begin_axis,
                                  clarion_tensor **y, clarion_tensor **mean,
                                  clarion_tensor **variance)
{
    return run_typed_op(device, CLARION_OP_LAYER_NORM, INPUTS(x, scale, bias),
                        ATTRIBUTES(value_of_float(eps), value_of_int(begin_axis)),
                        TARGETS(y, mean, variance));
}

clarion_status clarion_layer_norm_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, clarion_tensor *scale,
                                           clarion_tensor *mean, clarion_tensor *variance,
                                           double eps, int64_t begin_axis, clarion_tensor **dx,
                                           clarion_tensor **dscale, clarion_tensor **dbias)
{
    return run_typed_op(
        device, CLARION_OP_LAYER_NORM_BACKWARD, INPUTS(x, dy, scale, mean, variance),
        ATTRIBUTES(value_of_float(eps), value_of_int(begin_axis)), TARGETS(dx, dscale, dbias));
}

clarion_status clarion_instance_norm(clarion_device *device, clarion_tensor *x,
                                     clarion_tensor *scale, clarion_tensor *bias, double eps,
                                     clarion_tensor **y, clarion_tensor **mean,
                                     clarion_tensor **inv_std)
{
    return run_typed_op(device, CLARION_OP_INSTANCE_NORM, INPUTS(x, scale, bias),
                        ATTRIBUTES(value_of_float(eps)), TARGETS(y, mean, inv_std));
}

clarion_status clarion_instance_norm_backward(clarion_device *device, clarion_tensor *x,
                                              clarion_tensor *dy, clarion_tensor *scale,
                                              clarion_tensor *mean, clarion_tensor *inv_std,
                                              double eps, clarion_tensor **dx,
                                              clarion_tensor **dscale, clarion_tensor **dbias)
{
    return run_typed_op(device, CLARION_OP_INSTANCE_NORM_BACKWARD,
                        INPUTS(x, dy, scale, mean, inv_std), ATTRIBUTES(value_of_float(eps)),
                        TARGETS(dx, dscale, dbias));
}

clarion_status clarion_group_norm(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                  clarion_tensor *bias, int64_t groups, double eps,
                                  clarion_layout order, clarion_tensor **y, clarion_tensor **mean,
                                  clarion_tensor **variance)
{
    return run_typed_op(device, CLARION_OP_GROUP_NORM, INPUTS(x, scale, bias),
                        ATTRIBUTES(value_of_int(groups), value_of_float(eps), value_of_int(order)),
                        TARGETS(y, mean, variance));
}

clarion_status clarion_group_norm_backward(clarion_device *device, clarion_tensor *x,
                                           clarion_tensor *dy, clarion_tensor *scale,
                                           clarion_tensor *mean, clarion_tensor *variance,
                                           int64_t groups, double eps, clarion_layout order,
                                           clarion_tensor **dx, clarion_tensor **dscale,
                                           clarion_tensor **dbias)
{
    return run_typed_op(device, CLARION_OP_GROUP_NORM_BACKWARD,
                        INPUTS(x, dy, scale, mean, variance),
                        ATTRIBUTES(value_of_int(groups), value_of_float(eps), value_of_int(order)),
                        TARGETS(dx, dscale, dbias));
}

clarion_status clarion_rms_norm(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                double eps, int64_t begin_axis, clarion_tensor **y,
                                clarion_tensor **inv_rms)
{
    return run_typed_op(device, CLARION_OP_RMS_NORM, INPUTS(x, scale),
                        ATTRIBUTES(value_of_float(eps), value_of_int(begin_axis)),
                        TARGETS(y, inv_rms));
}

clarion_status clarion_rms_norm_backward(clarion_device *device, clarion_tensor *x,
                                         clarion_tensor *dy, clarion_tensor *scale,
                                         clarion_tensor *inv_rms, double eps, int64_t begin_axis,
                                         clarion_tensor **dx, clarion_tensor **dscale)
{
    return run_typed_op(device, CLARION_OP_RMS_NORM_BACKWARD, INPUTS(x, dy, scale, inv_rms),
                        ATTRIBUTES(value_of_float(eps), value_of_int(begin_axis)),
                        TARGETS(dx, dscale));
}
