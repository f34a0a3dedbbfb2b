#include "ops/linalg/layer.h"

clarion_status layer_dtype(const op_call *call, clarion_dtype *dtype)
{
    TRY(check_input_dtype(call, LAYER_X, call->op->info.dtypes));
    TRY(check_input_dtype(call, LAYER_WEIGHT, call->op->info.dtypes));
    clarion_dtype a = call->inputs[LAYER_X]->dtype;
    clarion_dtype b = call->inputs[LAYER_WEIGHT]->dtype;
    *dtype = a == b ? a : CLARION_F32;
    if (a == b || dtype_compute(a) == b || dtype_compute(b) == a)
        return CLARION_OK;
    return REFUSE(CLARION_ERR_DTYPE,
                  "%s is %s, but %s is %s; they must match, or be f32 with f16 or bf16",
                  format_input(call, LAYER_X).text, dtype_name(a),
                  format_input(call, LAYER_WEIGHT).text, dtype_name(b));
}

static clarion_status check_residual(const op_call *call, const op_result *result)
{
    const clarion_tensor *residual = call->inputs[LAYER_RESIDUAL];
    clarion_dtype sums = dtype_compute(result->dtype);
    TRY(check_input_dtype(call, LAYER_RESIDUAL,
                          CLARION_DTYPE_BIT(sums) | (sums == CLARION_F32 ? DTYPES_HALF : 0)));
    if (residual && !shape_equal(tensor_shape(residual), &result->layout.shape))
        return REFUSE(CLARION_ERR_SHAPE, "residual is %s, but the result is %s",
                      format_shape(tensor_shape(residual)).text,
                      format_shape(&result->layout.shape).text);
    return CLARION_OK;
}

clarion_status layer_check_bias(const op_call *call, clarion_dtype dtype, int64_t count)
{
    const clarion_tensor *weight = call->inputs[LAYER_WEIGHT];
    const clarion_tensor *bias = call->inputs[LAYER_BIAS];
    TRY(check_input_dtype(call, LAYER_BIAS,
                          CLARION_DTYPE_BIT(call->inputs[LAYER_X]->dtype) |
                              CLARION_DTYPE_BIT(weight->dtype) |
                              CLARION_DTYPE_BIT(dtype_compute(dtype))));
    shape channels = {1, {count}};
    if (bias && !shape_equal(tensor_shape(bias), &channels))
        return REFUSE(CLARION_ERR_SHAPE, "bias is %s, but must be %s for a weight of %s",
                      format_shape(tensor_shape(bias)).text, format_shape(&channels).text,
                      format_shape(tensor_shape(weight)).text);
    return CLARION_OK;
}

clarion_status layer_check_epilogue(const op_call *call, const clarion_activation *activation,
                                    const op_result *result)
{
    clarion_dtype dtype = result->dtype;
    TRY(layer_check_bias(call, dtype, tensor_shape(call->inputs[LAYER_WEIGHT])->sizes[0]));
    if (activation->op && !dtype_in(dtype, DTYPES_FLOAT))
        return REFUSE(CLARION_ERR_DTYPE, "an activation needs floats, but x is %s",
                      dtype_name(dtype));
    return check_residual(call, result);
}

void rule_store_activated(rule *r, clarion_tensor *out, clarion_tensor *sums,
                          const clarion_activation *activation)
{
    if (activation)
        RULE_STEP(r, activation_run(r->device, activation, sums, &sums));
    RULE_STORE(r, out, "sums", sums);
}

/* The sums and the bias alone, into a tensor of the compute type. */
static clarion_status run_bare(const op_call *call, const void *params, clarion_tensor *sums)
{
    op_call bare = *call;
    bare.inputs =
        INPUTS(call->inputs[LAYER_X], call->inputs[LAYER_WEIGHT], call->inputs[LAYER_BIAS], NULL);
    bare.params = params;
    bare.outputs = &sums;
    clarion_status status = bare.op->native(&bare);
    return status == CLARION_DECLINED ? bare.op->rule(&bare) : status;
}

clarion_status layer_compose_residual(const op_call *call, const void *bare_params,
                                      const clarion_activation *activation)
{
    clarion_tensor *residual = call->inputs[LAYER_RESIDUAL];
    clarion_tensor *out = call->outputs[0];
    rule r = rule_begin(call->device);
    clarion_tensor *y = rule_create(&r, dtype_compute(out->dtype), tensor_shape(out));
    RULE_STEP(&r, run_bare(call, bare_params, y));
    RULE_STORE(&r, activation->op ? y : out, "y + residual", y, residual);
    if (activation->op)
        rule_store_activated(&r, out, y, activation);
    return rule_end(&r);
}

bool layer_suits_slot(const op_call *call)
{
    bool has_residual = call->input_count > LAYER_RESIDUAL && call->inputs[LAYER_RESIDUAL];
    if (has_residual && !(call->device->slots.math.features & CLARION_MATH_RESIDUAL))
        return false;
    return !tensor_is_empty(call->inputs[LAYER_X]) && !tensor_is_empty(call->inputs[LAYER_WEIGHT]);
}
