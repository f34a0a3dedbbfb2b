#include "verify/families/int8_definition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/ops/int8.h"
#include "verify/definition.h"

/* Element `i` of an input, or its only one. An absent input reads as 0. */
static double operand(const verify_case *c, size_t input, int64_t i)
{
    const host_tensor *t = &c->inputs[input];
    return input < c->input_count && t->count > 0 ? host_real(t, i % t->count) : 0;
}

static clarion_dtype dtype_of(const verify_case *c, size_t input)
{
    return input < c->input_count ? c->inputs[input].dtype : CLARION_DTYPE_NONE;
}

/* From sums to results. A `coding` is the input of a scale, which its zero point follows. */

static clarion_dtype dtype_of_codes(const verify_case *c, size_t coding)
{
    return dtype_of(c, coding + 1) ? dtype_of(c, coding + 1) : CLARION_U8;
}

static float scale_of(const verify_case *c, size_t coding)
{
    return (float)operand(c, coding, 0);
}

/* fmax() drops a NaN. */
static double encode(const verify_case *c, size_t coding, float units)
{
    clarion_dtype dtype = dtype_of_codes(c, coding);
    double code = nearbyintf(units) + operand(c, coding + 1, 0);
    return fmin(fmax(code, least_code(dtype)), greatest_code(dtype));
}

static double quantize(const verify_case *c, size_t coding, double value)
{
    return encode(c, coding, (float)value / scale_of(c, coding));
}

static float dequantize(const verify_case *c, size_t coding, double code)
{
    return (float)(code - operand(c, coding + 1, 0)) * scale_of(c, coding);
}

/* Element `i` of y before its activation, from the sum of its products. */
static double result_of(const verify_case *c, int64_t products, int64_t channel, int64_t i)
{
    bool has_float_bias = dtype_of(c, CLARION_INT8_BIAS) == CLARION_F32;
    double any_bias = operand(c, CLARION_INT8_BIAS, channel);
    int32_t sum = (int32_t)(uint32_t)(products + (has_float_bias ? 0 : (int64_t)any_bias));
    if (!dtype_of(c, CLARION_INT8_X_SCALE))
        return sum;

    float bias = has_float_bias ? (float)any_bias : 0;
    float scale =
        scale_of(c, CLARION_INT8_X_SCALE) * (float)operand(c, CLARION_INT8_WEIGHT_SCALE, channel);
    double residual = operand(c, CLARION_INT8_RESIDUAL, i);
    if (!dtype_of(c, CLARION_INT8_Y_SCALE))
        return (double)sum * scale + bias + residual;

    size_t first =
        dtype_of(c, CLARION_INT8_SUM_SCALE) ? CLARION_INT8_SUM_SCALE : CLARION_INT8_Y_SCALE;
    float units = (float)sum * (scale / scale_of(c, first));
    double code = encode(c, first, has_float_bias ? units + bias / scale_of(c, first) : units);
    if (first == CLARION_INT8_Y_SCALE)
        return code;
    float total = dequantize(c, first, code) + dequantize(c, CLARION_INT8_RESIDUAL_SCALE, residual);
    return quantize(c, CLARION_INT8_Y_SCALE, total);
}

/* The activation's bounds are what it makes of the infinities. */
static host_tensor clamped_codes(verify_case *c, host_tensor codes)
{
    double infinities[] = {-INFINITY, INFINITY};
    host_tensor bounds =
        activated(c, (host_tensor){CLARION_F64, .shape = {1, {2}}, 2, (char *)infinities});
    if (bounds.count == 0)
        return (host_tensor){0};
    double a = quantize(c, CLARION_INT8_Y_SCALE, host_real(&bounds, 0));
    double b = quantize(c, CLARION_INT8_Y_SCALE, host_real(&bounds, 1));
    for (int64_t i = 0; i < codes.count; i++)
        host_set_real(&codes, i, fmin(fmax(host_real(&codes, i), fmin(a, b)), fmax(a, b)));
    return case_convert(c, &codes, dtype_of_codes(c, CLARION_INT8_Y_SCALE));
}

/* y, from an f64 tensor of result_of(). */
static host_tensor finished(verify_case *c, host_tensor results)
{
    if (!dtype_of(c, CLARION_INT8_X_SCALE))
        return case_convert(c, &results, CLARION_I32);
    if (dtype_of(c, CLARION_INT8_Y_SCALE))
        return clamped_codes(c, results);
    host_tensor y = activated(c, results);
    return host_is_present(&y) ? case_convert(c, &y, CLARION_F32) : y;
}

/* Sums */

/* x or the weight less its zero point, which changes every `run` elements if it has several. */
static const int *centred(verify_case *c, size_t input, size_t zero_point, int64_t run)
{
    const host_tensor *t = &c->inputs[input];
    int *values = case_allocate(c, t->count, sizeof *values);
    for (int64_t i = 0; values && i < t->count; i++)
        values[i] = (int)(host_real(t, i) - operand(c, zero_point, i / run));
    return values;
}

bool define_int8_linear(verify_case *c, case_results *exact)
{
    const shape *w = &c->inputs[CLARION_INT8_WEIGHT].shape;
    int64_t n = w->sizes[w->rank - 2], k = w->sizes[w->rank - 1];
    const int *x = centred(c, CLARION_INT8_X, CLARION_INT8_X_ZERO_POINT, 1);
    const int *weight = centred(c, CLARION_INT8_WEIGHT, CLARION_INT8_WEIGHT_ZERO_POINT, k);
    shape s = c->inputs[CLARION_INT8_X].shape;
    s.sizes[s.rank - 1] = n;
    host_tensor y = case_tensor(c, CLARION_F64, &s);
    for (int64_t i = 0; i < y.count && !c->overflowed; i++) {
        int64_t row = i / n, channel = i % n, batch = w->rank == 3 ? row / s.sizes[1] : 0;
        int64_t sum = 0;
        for (int64_t j = 0; j < k; j++)
            sum += (int64_t)x[row * k + j] * weight[(batch * n + channel) * k + j];
        host_set_real(&y, i, result_of(c, sum, channel, i));
    }
    exact->outputs[0] = finished(c, y);
    return true;
}

typedef struct convolution {
    int64_t stride[2], dilation[2], padding[4], groups;
    size_t channel_axis, row_axis; /* Of x and y. Columns follow rows. */
    layout of_x;
    const int64_t *filters; /* The weight's sizes. */
    const int *x, *weight;
} convolution;

/* A short list repeats. */
static void read_list(const verify_case *c, const char *name, int64_t *values, size_t count)
{
    const char *text = case_get_text(c, name), *at = text;
    for (size_t i = 0; i < count; i++) {
        char *end;
        values[i] = strtoll(at, &end, 10);
        at = *end == ',' ? end + 1 : text;
    }
}

static convolution convolution_of(verify_case *c)
{
    bool is_last = strcmp(case_get_text(c, "layout"), "NHWC") == 0;
    const int64_t *w = c->inputs[CLARION_INT8_WEIGHT].shape.sizes;
    convolution v = {
        .groups = case_get_scalar(c, "groups").integer,
        .channel_axis = is_last ? 3 : 1,
        .row_axis = is_last ? 1 : 2,
        .of_x = layout_row_major(&c->inputs[CLARION_INT8_X].shape),
        .filters = w,
    };
    v.x = centred(c, CLARION_INT8_X, CLARION_INT8_X_ZERO_POINT, 1);
    v.weight = centred(c, CLARION_INT8_WEIGHT, CLARION_INT8_WEIGHT_ZERO_POINT,
                       w[WEIGHT_IN] * w[WEIGHT_Y] * w[WEIGHT_X]);
    read_list(c, "stride", v.stride, COUNT_OF(v.stride));
    read_list(c, "dilation", v.dilation, COUNT_OF(v.dilation));
    read_list(c, "padding", v.padding, COUNT_OF(v.padding));
    return v;
}

static shape convolved_shape(const convolution *v)
{
    shape s = v->of_x.shape;
    s.sizes[v->channel_axis] = v->filters[WEIGHT_OUT];
    for (size_t i = 0; i < 2; i++) {
        int64_t *size = &s.sizes[v->row_axis + i];
        int64_t span = (v->filters[WEIGHT_Y + i] - 1) * v->dilation[i] + 1;
        *size = (v->padding[i] + *size + v->padding[2 + i] - span) / v->stride[i] + 1;
    }
    return s;
}

/* `at` is the index of an element of y. The padding stands for the zero point, so adds nothing. */
static int64_t window_sum(const convolution *v, const int64_t *at)
{
    const int64_t *sizes = &v->of_x.shape.sizes[v->row_axis], *strides = v->of_x.strides;
    int64_t inputs = v->filters[WEIGHT_IN], width = v->filters[WEIGHT_X];
    int64_t taps = v->filters[WEIGHT_Y] * width, channel = at[v->channel_axis];
    int64_t first_input = channel / (v->filters[WEIGHT_OUT] / v->groups) * inputs;
    int64_t sum = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t row = at[v->row_axis] * v->stride[0] + tap / width * v->dilation[0] - v->padding[0];
        int64_t column =
            at[v->row_axis + 1] * v->stride[1] + tap % width * v->dilation[1] - v->padding[1];
        if (row < 0 || row >= sizes[0] || column < 0 || column >= sizes[1])
            continue;
        int64_t pixel =
            at[0] * strides[0] + row * strides[v->row_axis] + column * strides[v->row_axis + 1];
        for (int64_t k = 0; k < inputs; k++)
            sum += (int64_t)v->x[pixel + (first_input + k) * strides[v->channel_axis]] *
                   v->weight[(channel * inputs + k) * taps + tap];
    }
    return sum;
}

bool define_int8_conv2d(verify_case *c, case_results *exact)
{
    convolution v = convolution_of(c);
    shape s = convolved_shape(&v);
    layout of_y = layout_row_major(&s);
    host_tensor y = case_tensor(c, CLARION_F64, &s);
    for (int64_t i = 0; i < y.count && !c->overflowed; i++) {
        int64_t at[4];
        for (size_t axis = 0; axis < COUNT_OF(at); axis++)
            at[axis] = i / of_y.strides[axis] % s.sizes[axis];
        host_set_real(&y, i, result_of(c, window_sum(&v, at), at[v.channel_axis], i));
    }
    exact->outputs[0] = finished(c, y);
    return true;
}
