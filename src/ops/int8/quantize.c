/* quantize, dequantize and dynamic_quantize. The first two are one expression each. */
#include "ops/int8/int8.h"

enum { X, SCALE, ZERO_POINT };

#define DTYPES_REAL (CLARION_DTYPE_BIT(CLARION_F32) | DTYPES_HALF)
#define DTYPES_CODE (DTYPES_BYTE | CLARION_DTYPE_BIT(CLARION_I16))

static clarion_status check_broadcasts(const op_call *call)
{
    const shape *x = tensor_shape(call->inputs[X]);
    for (size_t i = SCALE; i <= ZERO_POINT; i++) {
        const clarion_tensor *t = call->inputs[i];
        if (t && !shape_broadcasts_to(tensor_shape(t), x))
            return REFUSE(CLARION_ERR_SHAPE, "%s is %s, which does not broadcast to x, of %s",
                          format_input(call, i).text, format_shape(tensor_shape(t)).text,
                          format_shape(x).text);
    }
    return CLARION_OK;
}

static clarion_tensor *or_zero(rule *r, clarion_tensor *zero_point)
{
    return zero_point ? zero_point : rule_int(r, 0);
}

void rule_quantize(rule *r, clarion_tensor *y, clarion_tensor *x, clarion_tensor *scale,
                   clarion_tensor *zero_point)
{
    if (r->status != CLARION_OK)
        return;
    clarion_tensor *zero = or_zero(r, zero_point);
    clarion_tensor *low = rule_int(r, least_code(y->dtype));
    clarion_tensor *high = rule_int(r, greatest_code(y->dtype));
    RULE_STORE(r, y,
               "q = round_divide(x, scale) + zero; p = where(q > low, q, low); "
               "where(p < high, p, high)",
               x, scale, zero, low, high);
}

clarion_tensor *rule_center(rule *r, clarion_tensor *x, clarion_tensor *zero_point)
{
    clarion_tensor *zero = or_zero(r, zero_point);
    return RULE_EVAL(r, "cast(x, i32) - zero", x, zero);
}

static clarion_status plan_quantize(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, X, DTYPES_REAL));
    TRY(check_input_dtype(call, SCALE, DTYPES_REAL));
    TRY(check_input_dtype(call, ZERO_POINT, DTYPES_CODE));
    results[0] =
        result_computed(dtype_of_codes(call->inputs[ZERO_POINT]), tensor_shape(call->inputs[X]));
    return check_broadcasts(call);
}

static clarion_status compose_quantize(const op_call *call)
{
    rule r = rule_begin(call->device);
    rule_quantize(&r, call->outputs[0], call->inputs[X], call->inputs[SCALE],
                  call->inputs[ZERO_POINT]);
    return rule_end(&r);
}

const op_def quantize_op = {
    OP_ROW(quantize, DTYPES_REAL, 0,
           "round(x / scale) + zero_point, saturated to the dtype of zero_point, or u8"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("scale"), OPTIONAL_TENSOR("zero_point")),
    .outputs = PARAMETERS(TENSOR("y")),
    .plan = plan_quantize,
    .rule = compose_quantize,
};

static clarion_status plan_dequantize(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, X, call->op->info.dtypes));
    TRY(check_input_dtype(call, SCALE, DTYPES_REAL));
    TRY(check_same_dtype(call, ZERO_POINT, X));
    results[0] = result_computed(call->inputs[SCALE]->dtype, tensor_shape(call->inputs[X]));
    return check_broadcasts(call);
}

static clarion_status compose_dequantize(const op_call *call)
{
    rule r = rule_begin(call->device);
    clarion_tensor *x = call->inputs[X], *scale = call->inputs[SCALE];
    clarion_tensor *zero = or_zero(&r, call->inputs[ZERO_POINT]);
    RULE_STORE(&r, call->outputs[0], "(cast(x, i32) - zero) * scale", x, zero, scale);
    return rule_end(&r);
}

const op_def dequantize_op = {
    OP_ROW(dequantize, DTYPES_CODE | CLARION_DTYPE_BIT(CLARION_I32), 0, "(x - zero_point) scale"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("scale"), OPTIONAL_TENSOR("zero_point")),
    .outputs = PARAMETERS(TENSOR("y")),
    .plan = plan_dequantize,
    .rule = compose_dequantize,
};

static clarion_status plan_dynamic(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, X, call->op->info.dtypes));
    results[X] = result_computed(CLARION_U8, tensor_shape(call->inputs[X]));
    results[SCALE] = result_computed(CLARION_F32, &(shape){0});
    results[ZERO_POINT] = result_computed(CLARION_U8, &(shape){0});
    return CLARION_OK;
}

static clarion_status compose_dynamic(const op_call *call)
{
    clarion_tensor *x = call->inputs[X];
    clarion_tensor *scale = call->outputs[SCALE], *zero_point = call->outputs[ZERO_POINT];
    if (tensor_is_empty(x)) {
        TRY(tensor_fill(call->device, scale, clarion_scalar_int(1)));
        return tensor_fill(call->device, zero_point, clarion_scalar_int(0));
    }

    rule r = rule_begin(call->device);
    uint64_t axes = ((uint64_t)1 << tensor_shape(x)->rank) - 1;
    clarion_tensor *below = RULE_REDUCE(&r, CLARION_OP_REDUCE_MAX, axes, "where(x < 0, -x, 0)", x);
    clarion_tensor *above = RULE_REDUCE(&r, CLARION_OP_REDUCE_MAX, axes, "where(x > 0, x, 0)", x);
    below = rule_reshape(&r, below, &(shape){0});
    above = rule_reshape(&r, above, &(shape){0});
    RULE_STORE(&r, scale, "range = above + below; where(range == 0, 1, range / 255)", above, below);
    rule_quantize(&r, zero_point, below, scale, NULL);
    rule_quantize(&r, call->outputs[X], x, scale, zero_point);
    return rule_end(&r);
}

const op_def dynamic_quantize_op = {
    OP_ROW(dynamic_quantize, CLARION_DTYPE_BIT(CLARION_F32), 0,
           "quantize to u8, with scale = (max(x, 0) - min(x, 0)) / 255 and zero_point = "
           "round(-min(x, 0) / scale)"),
    .inputs = PARAMETERS(TENSOR("x")),
    .outputs = PARAMETERS(TENSOR("y"), TENSOR("scale"), TENSOR("zero_point")),
    .plan = plan_dynamic,
    .rule = compose_dynamic,
};

clarion_status clarion_quantize(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                clarion_tensor *zero_point, clarion_tensor **y)
{
    return op_run_one(&quantize_op, device, INPUTS(x, scale, zero_point), 3, NULL, y);
}

clarion_status clarion_dequantize(clarion_device *device, clarion_tensor *x, clarion_tensor *scale,
                                  clarion_tensor *zero_point, clarion_tensor **y)
{
    return op_run_one(&dequantize_op, device, INPUTS(x, scale, zero_point), 3, NULL, y);
}

clarion_status clarion_dynamic_quantize(clarion_device *device, clarion_tensor *x,
                                        clarion_tensor **y, clarion_tensor **scale,
                                        clarion_tensor **zero_point)
{
    return op_run_listed(&dynamic_quantize_op, device, INPUTS(x), NULL,
                         TARGETS(y, scale, zero_point));
}
