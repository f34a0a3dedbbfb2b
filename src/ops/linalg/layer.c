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

clarion_status layer_check_epilogue(const op_call *call, const clarion_activation *activation,
                                    clarion_dtype dtype)
{
    const clarion_tensor *weight = call->inputs[LAYER_WEIGHT];
    const clarion_tensor *bias = call->inputs[LAYER_BIAS];
    TRY(check_input_dtype(call, LAYER_BIAS,
                          CLARION_DTYPE_BIT(call->inputs[LAYER_X]->dtype) |
                              CLARION_DTYPE_BIT(weight->dtype) |
                              CLARION_DTYPE_BIT(dtype_compute(dtype))));
    shape channels = {1, {tensor_shape(weight)->sizes[0]}};
    if (bias && !shape_equal(tensor_shape(bias), &channels))
        return REFUSE(CLARION_ERR_SHAPE, "bias is %s, but must be %s for a weight of %s",
                      format_shape(tensor_shape(bias)).text, format_shape(&channels).text,
                      format_shape(tensor_shape(weight)).text);
    if (activation->op && !dtype_in(dtype, DTYPES_FLOAT))
        return REFUSE(CLARION_ERR_DTYPE, "an activation needs floats, but x is %s",
                      dtype_name(dtype));
    return CLARION_OK;
}

bool layer_has_empty_input(const op_call *call)
{
    return tensor_is_empty(call->inputs[LAYER_X]) || tensor_is_empty(call->inputs[LAYER_WEIGHT]);
}
