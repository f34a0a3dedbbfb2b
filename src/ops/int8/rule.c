/* The rule of the integer layers: a convolution in i32, and then expressions. */
#include "ops/common/movement.h"
#include "ops/int8/int8.h"
#include "ops/linalg/conv.h"

/* The groups and the channels of `s` as one axis, the `first`. */
static shape ungrouped(const shape *s, size_t first)
{
    layout l = {.shape = *s};
    l.shape.sizes[first] *= s->sizes[first + 1];
    layout_remove_axis(&l, first + 1);
    return l.shape;
}

/* Input `index`, so that it broadcasts to y or, if `rank` is that of filters, to those. */
static clarion_tensor *operand(rule *r, const op_call *call, size_t index, size_t rank)
{
    clarion_tensor *t = call->inputs[index];
    if (!t)
        return NULL;
    layout l = t->layout;
    if (shape_count(&l.shape) == 1)
        l.shape.rank = 0;
    while (l.shape.rank > 0 && l.shape.rank < rank)
        layout_insert_axis(&l, l.shape.rank, 1, 0);
    return rule_view(r, t, &l);
}

static clarion_tensor *of_result(rule *r, const op_call *call, size_t index)
{
    return operand(r, call, index, GROUPED_RANK - GROUPED_GROUP);
}

static clarion_status sum_products(const op_call *call, const clarion_window *window,
                                   clarion_tensor *sums)
{
    clarion_tensor *const *in = call->inputs;
    const shape *xs = tensor_shape(in[CLARION_INT8_X]), *ys = tensor_shape(sums);
    shape filters = {FILTER_RANK,
                     {xs->sizes[GROUPED_GROUP], ys->sizes[GROUPED_CHANNEL],
                      xs->sizes[GROUPED_CHANNEL], window->kernel[0], window->kernel[1]}};
    shape images = ungrouped(xs, GROUPED_GROUP), results = ungrouped(ys, GROUPED_GROUP);
    shape weights = ungrouped(&filters, FILTER_GROUP);

    rule r = rule_begin(call->device);
    clarion_tensor *x =
        rule_center(&r, in[CLARION_INT8_X], of_result(&r, call, CLARION_INT8_X_ZERO_POINT));
    clarion_tensor *weight = rule_unpack_int8(&r, in[CLARION_INT8_WEIGHT], &filters);
    weight =
        rule_center(&r, weight, operand(&r, call, CLARION_INT8_WEIGHT_ZERO_POINT, FILTER_RANK));
    x = rule_reshape(&r, x, &images);
    weight = rule_reshape(&r, weight, &weights);
    clarion_tensor *y = rule_reshape(&r, sums, &results);
    RULE_STEP(&r, conv2d_compose(r.device, x, weight, window, filters.sizes[FILTER_GROUP], y));
    return rule_end(&r);
}

/* `bias` may be NULL, here and below. */
static void store_floats(rule *r, const op_call *call, const clarion_activation *activation,
                         clarion_tensor *sums, clarion_tensor *scale, clarion_tensor *bias)
{
    clarion_tensor *y = RULE_EVAL(r, "sums * scale", sums, scale);
    clarion_tensor *addends[] = {bias, call->inputs[CLARION_INT8_RESIDUAL]};
    for (size_t i = 0; i < COUNT_OF(addends); i++) {
        clarion_tensor *addend = addends[i];
        if (addend)
            RULE_STORE(r, y, "y + addend", y, addend);
    }
    if (activation)
        RULE_STEP(r, activation_run(r->device, activation, y, &y));
    RULE_STEP(r, tensor_copy(r->device, call->outputs[0], y));
}

/* The codes for the scale at `index` of the inputs, and the zero point after it. */
static clarion_tensor *requantize(rule *r, const op_call *call, size_t index, clarion_tensor *sums,
                                  clarion_tensor *scale, clarion_tensor *bias)
{
    clarion_tensor *unit = of_result(r, call, index), *zero = of_result(r, call, index + 1);
    clarion_tensor *units = RULE_EVAL(r, "sums * (scale / unit)", sums, scale, unit);
    if (bias)
        RULE_STORE(r, units, "units + bias / unit", units, bias, unit);
    clarion_tensor *codes = rule_create(r, dtype_of_codes(zero), tensor_shape(call->outputs[0]));
    rule_quantize(r, codes, units, rule_float(r, 1), zero);
    return codes;
}

static clarion_tensor *dequantized(rule *r, const op_call *call, clarion_tensor *codes,
                                   size_t index)
{
    clarion_tensor *scale = of_result(r, call, index);
    clarion_tensor *centered = rule_center(r, codes, of_result(r, call, index + 1));
    return RULE_EVAL(r, "centered * scale", centered, scale);
}

static clarion_tensor *quantized_as_y(rule *r, const op_call *call, clarion_tensor *x,
                                      const shape *s)
{
    clarion_tensor *codes = rule_create(r, call->outputs[0]->dtype, s);
    clarion_tensor *scale = of_result(r, call, CLARION_INT8_Y_SCALE);
    rule_quantize(r, codes, x, scale, of_result(r, call, CLARION_INT8_Y_ZERO_POINT));
    return codes;
}

static clarion_status store_codes(const op_call *call, const clarion_activation *clamp,
                                  clarion_tensor *sums, clarion_tensor *scale, clarion_tensor *bias)
{
    clarion_tensor *y = call->outputs[0], *residual = call->inputs[CLARION_INT8_RESIDUAL];
    rule r = rule_begin(call->device);
    clarion_tensor *codes = requantize(
        &r, call, residual ? CLARION_INT8_SUM_SCALE : CLARION_INT8_Y_SCALE, sums, scale, bias);
    if (residual) {
        clarion_tensor *own = dequantized(&r, call, codes, CLARION_INT8_SUM_SCALE);
        clarion_tensor *other = dequantized(&r, call, residual, CLARION_INT8_RESIDUAL_SCALE);
        codes = quantized_as_y(&r, call, RULE_EVAL(&r, "own + other", own, other), tensor_shape(y));
    }
    if (clamp) {
        clarion_tensor *a = rule_float(&r, clamp->attributes[0]);
        clarion_tensor *b = rule_float(&r, clamp->attributes[1]);
        a = quantized_as_y(&r, call, a, &(shape){0});
        b = quantized_as_y(&r, call, b, &(shape){0});
        RULE_STORE(&r, codes, "minimum(maximum(codes, minimum(a, b)), maximum(a, b))", codes, a, b);
    }
    RULE_STEP(&r, tensor_copy(r.device, y, codes));
    return rule_end(&r);
}

clarion_status int8_compose(const op_call *call, const clarion_int8_args *args)
{
    clarion_tensor *const *in = call->inputs, *y = call->outputs[0];
    rule r = rule_begin(call->device);
    clarion_tensor *sums = rule_create(&r, CLARION_I32, tensor_shape(y));
    RULE_STEP(&r, tensor_is_empty(in[CLARION_INT8_X])
                      ? tensor_fill(r.device, sums, clarion_scalar_int(0))
                      : sum_products(call, args->window, sums));
    clarion_tensor *bias = of_result(&r, call, CLARION_INT8_BIAS);
    if (bias && bias->dtype == CLARION_I32) {
        RULE_STORE(&r, sums, "sums + bias", sums, bias);
        bias = NULL;
    }
    if (!in[CLARION_INT8_X_SCALE]) {
        RULE_STEP(&r, tensor_copy(r.device, y, sums));
        return rule_end(&r);
    }

    clarion_tensor *x_scale = of_result(&r, call, CLARION_INT8_X_SCALE);
    clarion_tensor *weight_scale = of_result(&r, call, CLARION_INT8_WEIGHT_SCALE);
    clarion_tensor *scale = RULE_EVAL(&r, "x_scale * weight_scale", x_scale, weight_scale);
    if (in[CLARION_INT8_Y_SCALE])
        RULE_STEP(&r, store_codes(call, args->activation, sums, scale, bias));
    else
        store_floats(&r, call, args->activation, sums, scale, bias);
    return rule_end(&r);
}
