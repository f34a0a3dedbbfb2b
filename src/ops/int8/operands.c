/* The checks of an integer layer's scales, zero points, bias and residual. */
#include "ops/int8/int8.h"

#define ONLY(dtype) CLARION_DTYPE_BIT(CLARION_##dtype)

/* An input means nothing without another. */
static clarion_status check_companions(const op_call *call)
{
    static const struct {
        size_t given, needed;
    } pairs[] = {
        {CLARION_INT8_X_SCALE, CLARION_INT8_WEIGHT_SCALE},
        {CLARION_INT8_WEIGHT_SCALE, CLARION_INT8_X_SCALE},
        {CLARION_INT8_RESIDUAL, CLARION_INT8_X_SCALE},
        {CLARION_INT8_Y_SCALE, CLARION_INT8_X_SCALE},
        {CLARION_INT8_Y_ZERO_POINT, CLARION_INT8_Y_SCALE},
        {CLARION_INT8_SUM_SCALE, CLARION_INT8_Y_SCALE},
        {CLARION_INT8_SUM_SCALE, CLARION_INT8_RESIDUAL},
        {CLARION_INT8_SUM_SCALE, CLARION_INT8_RESIDUAL_SCALE},
        {CLARION_INT8_SUM_ZERO_POINT, CLARION_INT8_SUM_SCALE},
        {CLARION_INT8_RESIDUAL_SCALE, CLARION_INT8_SUM_SCALE},
        {CLARION_INT8_RESIDUAL_ZERO_POINT, CLARION_INT8_RESIDUAL_SCALE},
    };
    clarion_tensor *const *in = call->inputs;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (in[pairs[i].given] && !in[pairs[i].needed])
            return REFUSE(CLARION_ERR_VALUE, "%s is given without %s",
                          format_input(call, pairs[i].given).text,
                          format_input(call, pairs[i].needed).text);
    if (in[CLARION_INT8_Y_SCALE] && in[CLARION_INT8_RESIDUAL] && !in[CLARION_INT8_SUM_SCALE])
        return REFUSE(CLARION_ERR_VALUE, "with y_scale, a residual needs sum_scale");
    return CLARION_OK;
}

static clarion_status check_dtypes(const op_call *call)
{
    static const size_t scales[] = {CLARION_INT8_X_SCALE, CLARION_INT8_WEIGHT_SCALE,
                                    CLARION_INT8_RESIDUAL_SCALE, CLARION_INT8_SUM_SCALE,
                                    CLARION_INT8_Y_SCALE};
    clarion_tensor *const *in = call->inputs;
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        TRY(check_input_dtype(call, scales[i], ONLY(F32)));
    TRY(check_input_dtype(call, CLARION_INT8_BIAS,
                          ONLY(I32) | (in[CLARION_INT8_X_SCALE] ? ONLY(F32) : 0)));
    TRY(check_input_dtype(call, CLARION_INT8_RESIDUAL,
                          in[CLARION_INT8_SUM_SCALE] ? DTYPES_BYTE : ONLY(F32)));
    TRY(check_same_dtype(call, CLARION_INT8_X_ZERO_POINT, CLARION_INT8_X));
    TRY(check_same_dtype(call, CLARION_INT8_WEIGHT_ZERO_POINT, CLARION_INT8_WEIGHT));
    TRY(check_same_dtype(call, CLARION_INT8_RESIDUAL_ZERO_POINT, CLARION_INT8_RESIDUAL));
    TRY(check_input_dtype(call, CLARION_INT8_SUM_ZERO_POINT, DTYPES_BYTE));
    return check_input_dtype(call, CLARION_INT8_Y_ZERO_POINT, DTYPES_BYTE);
}

static clarion_status check_shape(const op_call *call, size_t index, int64_t channels,
                                  const shape *result)
{
    const shape *s = tensor_shape(call->inputs[index]), row = {1, {channels}};
    if (index == CLARION_INT8_BIAS || index == CLARION_INT8_RESIDUAL) {
        const shape *wanted = index == CLARION_INT8_BIAS ? &row : result;
        if (shape_equal(s, wanted))
            return CLARION_OK;
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must be %s", format_input(call, index).text,
                      format_shape(s).text, format_shape(wanted).text);
    }
    bool may_vary = index == CLARION_INT8_WEIGHT_SCALE || index == CLARION_INT8_WEIGHT_ZERO_POINT;
    if (shape_count(s) == 1 || (may_vary && shape_equal(s, &row)))
        return CLARION_OK;
    return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must have one element%s%s",
                  format_input(call, index).text, format_shape(s).text, may_vary ? " or be " : "",
                  may_vary ? format_shape(&row).text : "");
}

clarion_status int8_plan_result(const op_call *call, const clarion_activation *activation,
                                int64_t channels, const shape *s, op_result *result)
{
    clarion_tensor *const *in = call->inputs;
    TRY(check_companions(call));
    TRY(check_dtypes(call));
    for (size_t i = CLARION_INT8_WEIGHT + 1; i < INT8_INPUTS; i++)
        if (in[i])
            TRY(check_shape(call, i, channels, s));

    clarion_op op = activation->op;
    if (op && !in[CLARION_INT8_X_SCALE])
        return REFUSE(CLARION_ERR_VALUE, "an activation needs x_scale and weight_scale");
    if (op && in[CLARION_INT8_Y_SCALE] && op != CLARION_OP_RELU && op != CLARION_OP_CLAMP)
        return REFUSE(CLARION_ERR_VALUE, "with y_scale the activation is relu or clamp, not %s",
                      elementwise_find(op)->name);

    clarion_dtype dtype = in[CLARION_INT8_Y_SCALE]   ? dtype_of_codes(in[CLARION_INT8_Y_ZERO_POINT])
                          : in[CLARION_INT8_X_SCALE] ? CLARION_F32
                                                     : CLARION_I32;
    *result = result_computed(dtype, s);
    result->in_place_on = 1 << CLARION_INT8_RESIDUAL;
    return CLARION_OK;
}
