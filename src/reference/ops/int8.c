/* Quantisation and the integer layers, one element at a time. Floats are C's, as ONNX has them. */
#include <math.h>

#include "core/ops/int8.h"
#include "reference/coords.h"
#include "reference/operators.h"
#include "reference/slots.h"

static bool is_given(const clarion_view *view)
{
    return view->dtype != CLARION_DTYPE_NONE;
}

/* The element that broadcasts to `c`, which has `rank` axes. An absent view reads as 0. */
static double broadcast_at(const clarion_view *view, const coord *c, size_t rank)
{
    if (!is_given(view))
        return 0;
    int64_t at = view->offset;
    for (size_t axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1)
            at += c->at[rank - view->rank + axis] * view->strides[axis];
    return (double)element_load_real(view, at);
}

static double sole_element(const clarion_view *view)
{
    return broadcast_at(view, &(coord){0}, view->rank);
}

/* The dtype is that of the codes, or NONE for u8. fmax() drops a NaN. */
static double code_of(float units, double zero_point, clarion_dtype dtype)
{
    dtype = dtype ? dtype : CLARION_U8;
    return fmin(fmax(nearbyintf(units) + zero_point, least_code(dtype)), greatest_code(dtype));
}

static int32_t wrapped(int64_t value)
{
    return (int32_t)(uint32_t)value;
}

enum { X, SCALE, ZERO_POINT };

GENERAL_OP(quantize)
{
    (void)error;
    const clarion_view *in = args->inputs, *y = args->outputs;
    FOR_EACH_COORD (c, y) {
        float units =
            (float)broadcast_at(&in[X], &c, y->rank) / (float)broadcast_at(&in[SCALE], &c, y->rank);
        element_store_real(y, coord_offset(y, &c),
                           code_of(units, broadcast_at(&in[ZERO_POINT], &c, y->rank), y->dtype));
    }
    return CLARION_OK;
}

GENERAL_OP(dequantize)
{
    (void)error;
    const clarion_view *in = args->inputs, *y = args->outputs;
    FOR_EACH_COORD (c, y) {
        double units =
            broadcast_at(&in[X], &c, y->rank) - broadcast_at(&in[ZERO_POINT], &c, y->rank);
        float value = (float)wrapped((int64_t)units) * (float)broadcast_at(&in[SCALE], &c, y->rank);
        element_store_real(y, coord_offset(y, &c), value);
    }
    return CLARION_OK;
}

GENERAL_OP(dynamic_quantize)
{
    (void)error;
    const clarion_view *x = args->inputs, *out = args->outputs;
    float least = 0, greatest = 0;
    FOR_EACH_COORD (c, x) {
        float value = (float)broadcast_at(x, &c, x->rank);
        least = fminf(least, value);
        greatest = fmaxf(greatest, value);
    }
    float range = greatest - least;
    float scale = range == 0 ? 1 : range / UINT8_MAX;
    double zero_point = code_of(-least / scale, 0, CLARION_U8);
    element_store_real(&out[SCALE], out[SCALE].offset, scale);
    element_store_real(&out[ZERO_POINT], out[ZERO_POINT].offset, zero_point);
    FOR_EACH_COORD (c, x) {
        float units = (float)broadcast_at(x, &c, x->rank) / scale;
        element_store_real(out, coord_offset(out, &c), code_of(units, zero_point, CLARION_U8));
    }
    return CLARION_OK;
}

/* The layers. `out` is an element of y. */

static double of_channel(const clarion_view *view, const coord *out)
{
    return broadcast_at(view, out, GROUPED_CHANNEL + 1);
}

static int64_t weight_at(const clarion_op_args *args, const coord *out, int64_t input, int64_t i,
                         int64_t j)
{
    const clarion_view *x = &args->inputs[CLARION_INT8_X], *w = &args->inputs[CLARION_INT8_WEIGHT];
    bool is_depthwise = int8_is_depthwise(x->shape[GROUPED_GROUP], x->shape[GROUPED_CHANNEL]);
    int64_t set = out->at[is_depthwise ? GROUPED_CHANNEL : GROUPED_GROUP];
    int64_t lane = out->at[is_depthwise ? GROUPED_GROUP : GROUPED_CHANNEL];
    coord c = {.at = {set, lane / CLARION_INT8_PANEL, i, j, input / CLARION_INT8_QUAD,
                      lane % CLARION_INT8_PANEL, input % CLARION_INT8_QUAD}};
    return element_load(w, coord_offset(w, &c)).integer;
}

static int32_t sum_at(const clarion_op_args *args, const coord *out)
{
    const clarion_window *w = ((const clarion_int8_args *)args->params)->window;
    const clarion_view *in = args->inputs, *x = &in[CLARION_INT8_X], *bias = &in[CLARION_INT8_BIAS];
    int64_t x_zero = (int64_t)sole_element(&in[CLARION_INT8_X_ZERO_POINT]);
    int64_t weight_zero = (int64_t)of_channel(&in[CLARION_INT8_WEIGHT_ZERO_POINT], out);
    int64_t sum = bias->dtype == CLARION_I32 ? (int64_t)of_channel(bias, out) : 0;
    for (int64_t tap = 0; tap < w->kernel[0] * w->kernel[1]; tap++) {
        int64_t taps[] = {tap / w->kernel[1], tap % w->kernel[1]};
        coord c = *out;
        bool is_inside = true;
        for (size_t i = 0; i < 2; i++) {
            int64_t *at = &c.at[GROUPED_Y + i];
            *at = *at * w->stride[i] + taps[i] * w->dilation[i] - w->before[i];
            is_inside &= *at >= 0 && *at < x->shape[GROUPED_Y + i];
        }
        for (int64_t k = 0; is_inside && k < x->shape[GROUPED_CHANNEL]; k++) {
            c.at[GROUPED_CHANNEL] = k;
            sum += (element_load(x, coord_offset(x, &c)).integer - x_zero) *
                   (weight_at(args, out, k, taps[0], taps[1]) - weight_zero);
        }
    }
    return wrapped(sum);
}

/* `coding` is a scale's view, which that of its zero point follows. */
static double encode(float units, const clarion_view *coding)
{
    return code_of(units, sole_element(&coding[1]), coding[1].dtype);
}

static float decode(double code, const clarion_view *coding)
{
    return (float)(code - sole_element(&coding[1])) * (float)sole_element(coding);
}

static double result_at(const clarion_op_args *args, const coord *out)
{
    const clarion_activation *activation = ((const clarion_int8_args *)args->params)->activation;
    const clarion_view *in = args->inputs, *of_y = &in[CLARION_INT8_Y_SCALE];
    int32_t sum = sum_at(args, out);
    if (!is_given(&in[CLARION_INT8_X_SCALE]))
        return sum;

    float scale = (float)sole_element(&in[CLARION_INT8_X_SCALE]) *
                  (float)of_channel(&in[CLARION_INT8_WEIGHT_SCALE], out);
    bool has_bias = in[CLARION_INT8_BIAS].dtype == CLARION_F32;
    float bias = has_bias ? (float)of_channel(&in[CLARION_INT8_BIAS], out) : 0;
    double residual = broadcast_at(&in[CLARION_INT8_RESIDUAL], out, GROUPED_RANK);
    if (!is_given(of_y)) {
        double value = (double)sum * scale + bias + residual;
        return activation ? activate(activation, real_result(value)).real : value;
    }

    bool has_residual = is_given(&in[CLARION_INT8_RESIDUAL]);
    const clarion_view *of_sum = has_residual ? &in[CLARION_INT8_SUM_SCALE] : of_y;
    float sum_scale = (float)sole_element(of_sum), y_scale = (float)sole_element(of_y);
    float units = (float)sum * (scale / sum_scale);
    double code = encode(has_bias ? units + bias / sum_scale : units, of_sum);
    if (has_residual) {
        float total = decode(code, of_sum) + decode(residual, &in[CLARION_INT8_RESIDUAL_SCALE]);
        code = encode(total / y_scale, of_y);
    }
    if (!activation)
        return code;
    double a = encode((float)activation->attributes[0] / y_scale, of_y);
    double b = encode((float)activation->attributes[1] / y_scale, of_y);
    return code < a && code < b ? fmin(a, b) : code > a && code > b ? fmax(a, b) : code;
}

GENERAL_OP(int8_conv2d)
{
    (void)error;
    const clarion_int8_args *p = args->params;
    DECLINE_UNKNOWN(p);
    if (!activation_is_known(p->activation))
        return CLARION_DECLINED;
    const clarion_view *y = args->outputs;
    FOR_EACH_COORD (c, y)
        element_store_real(y, coord_offset(y, &c), result_at(args, &c));
    return CLARION_OK;
}

GENERAL_OP(int8_linear)
{
    return general_int8_conv2d(queue, args, error);
}
