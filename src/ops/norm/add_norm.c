/* A residual connection and the norm after it, as one op. */
#include "ops/norm/form.h"

enum { X, RESIDUAL, SUM_BIAS, SCALE, BIAS };
enum { Y, SUM };

static clarion_status check_parameter(const op_call *call, size_t index)
{
    TRY(norm_check_parameter_dtype(call, index));
    const shape *x = tensor_shape(call->inputs[X]), *given = tensor_shape(call->inputs[index]);
    shape row = {1, {x->sizes[x->rank - 1]}};
    if (shape_equal(given, &row))
        return CLARION_OK;
    return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but for x of %s it must be %s",
                  format_input(call, index).text, format_shape(given).text, format_shape(x).text,
                  format_shape(&row).text);
}

static clarion_status plan_add_norm(const op_call *call, op_result *results)
{
    const clarion_add_norm_params *params = call->params;
    TRY(check_input_dtype(call, X, DTYPES_FLOAT));
    TRY(check_same_dtype(call, RESIDUAL, X));
    TRY(check_same_shape(call, RESIDUAL, X));
    TRY(norm_check_eps(params->eps));
    if (tensor_shape(call->inputs[X])->rank == 0)
        return REFUSE(CLARION_ERR_SHAPE, "x must have rank 1 or more");
    for (size_t i = SUM_BIAS; i < call->input_count; i++)
        if (call->inputs[i])
            TRY(check_parameter(call, i));

    results[Y] = result_like(call->inputs[X]);
    results[Y].in_place_on = 1U << X | 1U << RESIDUAL;
    results[SUM] = results[Y];
    results[SUM].may_skip = true;
    return CLARION_OK;
}

static clarion_tensor *parameter_as(rule *r, const op_call *call, size_t index, clarion_dtype dtype)
{
    return call->inputs[index] ? rule_cast(r, call->inputs[index], dtype) : NULL;
}

static clarion_status compose_add_norm(const op_call *call)
{
    double eps = ((const clarion_add_norm_params *)call->params)->eps;
    clarion_tensor *x = call->inputs[X], *residual = call->inputs[RESIDUAL], *y = call->outputs[Y];
    clarion_dtype dtype = dtype_compute(x->dtype);

    rule r = rule_begin(call->device);
    clarion_tensor *bias = call->inputs[SUM_BIAS] ? call->inputs[SUM_BIAS] : rule_float(&r, -0.0);
    clarion_tensor *sum = RULE_EVAL(&r, "x + residual + bias", x, residual, bias);
    clarion_tensor *scale = parameter_as(&r, call, SCALE, dtype);
    clarion_tensor *normed = y->dtype == dtype ? y : rule_create(&r, dtype, tensor_shape(y));
    if (call->op->info.id == CLARION_OP_ADD_RMS_NORM) {
        RULE_STEP(&r, clarion_rms_norm(r.device, sum, scale, eps, -1, &normed, NULL));
    } else {
        clarion_tensor *shift = parameter_as(&r, call, BIAS, dtype);
        RULE_STEP(&r,
                  clarion_layer_norm(r.device, sum, scale, shift, eps, -1, &normed, NULL, NULL));
    }
    if (normed != y)
        RULE_STORE(&r, y, "normed", normed);
    if (call->outputs[SUM])
        RULE_STORE(&r, call->outputs[SUM], "sum", sum);
    return rule_end(&r);
}

#define ADD_NORM_OP(norm, ...)                                                                     \
    {                                                                                              \
        OP_ROW(add_##norm, DTYPES_FLOAT, 0,                                                        \
               "sum = x + residual + sum_bias; y = " #norm "(sum), over the last axis"),           \
            .inputs = PARAMETERS(TENSOR("x"), TENSOR("residual"), OPTIONAL_TENSOR("sum_bias"),     \
                                 __VA_ARGS__),                                                     \
            .attributes =                                                                          \
                ATTRIBUTES(ATTRIBUTE(clarion_add_norm_params, eps, FLOAT, DEFAULT("1e-5"))),       \
            .outputs = PARAMETERS(TENSOR("y"), TENSOR("sum")), .plan = plan_add_norm,              \
            .rule = compose_add_norm,                                                              \
    }

const op_def add_layer_norm_op =
    ADD_NORM_OP(layer_norm, OPTIONAL_TENSOR("scale"), OPTIONAL_TENSOR("bias"));
const op_def add_rms_norm_op = ADD_NORM_OP(rms_norm, OPTIONAL_TENSOR("scale"));

clarion_status clarion_add_layer_norm(clarion_device *device, clarion_tensor *x,
                                      clarion_tensor *residual, clarion_tensor *sum_bias,
                                      clarion_tensor *scale, clarion_tensor *bias, double eps,
                                      clarion_tensor **y, clarion_tensor **sum)
{
    clarion_add_norm_params params = {.eps = eps};
    return op_run_listed(&add_layer_norm_op, device, INPUTS(x, residual, sum_bias, scale, bias),
                         &params, TARGETS(y, sum));
}

clarion_status clarion_add_rms_norm(clarion_device *device, clarion_tensor *x,
                                    clarion_tensor *residual, clarion_tensor *sum_bias,
                                    clarion_tensor *scale, double eps, clarion_tensor **y,
                                    clarion_tensor **sum)
{
    clarion_add_norm_params params = {.eps = eps};
    return op_run_listed(&add_rms_norm_op, device, INPUTS(x, residual, sum_bias, scale), &params,
                         TARGETS(y, sum));
}
