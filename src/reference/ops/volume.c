/* The ops of <clarion/backend/volume.h>, one output at a time. */
#include "core/ops/volume.h"

#include <math.h>

#include "core/layer.h"
#include "reference/coords.h"
#include "reference/operators.h"
#include "reference/slots.h"

enum { X, WEIGHT, BIAS };

static bool is_within(int64_t position, int64_t size)
{
    return position >= 0 && position < size;
}

/* The positions of a kernel, for FOR_EACH_COORD. */
static clarion_view kernel_of(const clarion_view *weight)
{
    return (clarion_view){.rank = SPATIAL_AXES, .shape = &weight->shape[VOLUME_Z]};
}

/* The element at `c`. Its `channel`, of `channels`, says where it is in a packed weight. */
static wide weight_at(const clarion_op_args *args, const coord *c, int64_t channel,
                      int64_t channels)
{
    const clarion_view *weight = &args->inputs[WEIGHT];
    int64_t panel = ((const clarion_volume_args *)args->params)->panel;
    int64_t at = coord_offset(weight, c);
    if (panel)
        at += channel / panel * panel * (view_count(weight) / channels) + channel % panel - channel;
    return element_load_real(weight, at);
}

static void store_sum(const clarion_op_args *args, const coord *out, exact_sum sum)
{
    const clarion_activation *activation = ((const clarion_volume_args *)args->params)->activation;
    const clarion_view *bias = &args->inputs[BIAS];
    if (bias->dtype != CLARION_DTYPE_NONE)
        exact_sum_add(&sum, element_load_real(bias, bias->offset + out->at[VOLUME_CHANNEL] *
                                                                       bias->strides[0]));
    clarion_scalar total = real_result(exact_sum_total(&sum));
    element_store(args->outputs, coord_offset(args->outputs, out),
                  activation ? activate(activation, total) : total);
}

static exact_sum convolve_at(const clarion_op_args *args, const coord *out)
{
    const clarion_volume_args *p = args->params;
    const clarion_view *x = &args->inputs[X], *weight = &args->inputs[WEIGHT];
    int64_t channel = out->at[VOLUME_CHANNEL], channels = weight->shape[0],
            inputs = weight->shape[1];
    int64_t group = channel / (channels / p->groups);
    clarion_view kernel = kernel_of(weight);
    exact_sum sum = {0};
    FOR_EACH_COORD (tap, &kernel) {
        coord in = *out;
        bool is_inside = true;
        for (size_t i = 0; i < SPATIAL_AXES; i++) {
            const clarion_window_axis *w = &p->window[i];
            int64_t *at = &in.at[VOLUME_Z + i];
            *at = *at * w->stride + tap.at[i] * w->dilation - w->before;
            is_inside &= is_within(*at, x->shape[VOLUME_Z + i]);
        }
        for (int64_t k = 0; k < inputs; k++) {
            in.at[VOLUME_CHANNEL] = group * inputs + k;
            coord c = {.at = {channel, k, tap.at[0], tap.at[1], tap.at[2]}};
            wide element = is_inside ? element_load_real(x, coord_offset(x, &in)) : 0;
            exact_sum_add(&sum, element * weight_at(args, &c, channel, channels));
        }
    }
    return sum;
}

/* Try every tap, and keep those that some pixel of x puts on this output. */
static exact_sum transpose_at(const clarion_op_args *args, const coord *out)
{
    const clarion_volume_args *p = args->params;
    const clarion_view *x = &args->inputs[X], *weight = &args->inputs[WEIGHT];
    int64_t inputs = weight->shape[0] / p->groups, outputs = weight->shape[1];
    int64_t group = out->at[VOLUME_CHANNEL] / outputs, channel = out->at[VOLUME_CHANNEL] % outputs;
    clarion_view kernel = kernel_of(weight);
    int64_t taps = view_count(&kernel);
    exact_sum sum = {0};
    for (int64_t position = 0; position < taps; position++) {
        coord tap = coord_at(&kernel, position), in = *out;
        bool lands = true;
        for (size_t i = 0; i < SPATIAL_AXES; i++) {
            const clarion_window_axis *w = &p->window[i];
            int64_t start = out->at[VOLUME_Z + i] + w->before - tap.at[i] * w->dilation;
            in.at[VOLUME_Z + i] = start / w->stride;
            lands &= start % w->stride == 0 && is_within(start / w->stride, x->shape[VOLUME_Z + i]);
        }
        for (int64_t k = group * inputs; lands && k < (group + 1) * inputs; k++) {
            in.at[VOLUME_CHANNEL] = k;
            coord c = {.at = {k, channel, tap.at[0], tap.at[1], tap.at[2]}};
            exact_sum_add(&sum,
                          element_load_real(x, coord_offset(x, &in)) *
                              weight_at(args, &c, position * outputs + channel, taps * outputs));
        }
    }
    return sum;
}

static clarion_status convolve(const clarion_op_args *args,
                               exact_sum (*sum_at)(const clarion_op_args *, const coord *))
{
    const clarion_volume_args *params = args->params;
    DECLINE_UNKNOWN(params);
    if (!activation_is_known(params->activation))
        return CLARION_DECLINED;
    FOR_EACH_COORD (out, args->outputs)
        store_sum(args, &out, sum_at(args, &out));
    return CLARION_OK;
}

GENERAL_OP(conv3d)
{
    (void)error;
    return convolve(args, convolve_at);
}

GENERAL_OP(conv_transpose2d)
{
    (void)error;
    return convolve(args, transpose_at);
}

GENERAL_OP(conv_transpose3d)
{
    (void)error;
    return convolve(args, transpose_at);
}

/* How many taps of a window that starts at `start` lie before `position`. */
static int64_t taps_before(const clarion_window_axis *w, int64_t start, int64_t position)
{
    return position <= start ? 0 : min_i64(w->kernel, (position - 1 - start) / w->dilation + 1);
}

static void pool_at(const clarion_op_args *args, const coord *out)
{
    const clarion_volume_args *p = args->params;
    const clarion_view *x = &args->inputs[X];
    coord corner = *out;
    int64_t sizes[SPATIAL_AXES];
    wide count = 1;
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        const clarion_window_axis *w = &p->window[i];
        int64_t start = out->at[VOLUME_Z + i] * w->stride - w->before,
                size = x->shape[VOLUME_Z + i];
        corner.at[VOLUME_Z + i] = start + taps_before(w, start, 0) * w->dilation;
        sizes[i] = taps_before(w, start, size) - taps_before(w, start, 0);
        count *= (wide)(p->counts_padding ? taps_before(w, start, size + w->after) : sizes[i]);
    }

    clarion_view inside = {.rank = SPATIAL_AXES, .shape = sizes};
    clarion_scalar greatest = clarion_scalar_float(-INFINITY);
    exact_sum sum = {0};
    FOR_EACH_COORD (tap, &inside) {
        coord in = corner;
        for (size_t i = 0; i < SPATIAL_AXES; i++)
            in.at[VOLUME_Z + i] += tap.at[i] * p->window[i].dilation;
        clarion_scalar element = element_load(x, coord_offset(x, &in));
        greatest = greater_of(greatest, element);
        exact_sum_add(&sum, element.real);
    }
    wide mean = count > 0 ? exact_sum_total(&sum) / count : 0;
    element_store_real(args->outputs, coord_offset(args->outputs, out),
                       args->op == CLARION_OP_MAX_POOL3D ? greatest.real : mean);
}

static clarion_status pool(const clarion_op_args *args)
{
    const clarion_volume_args *params = args->params;
    DECLINE_UNKNOWN(params);
    FOR_EACH_COORD (out, args->outputs)
        pool_at(args, &out);
    return CLARION_OK;
}

GENERAL_OP(max_pool3d)
{
    (void)error;
    return pool(args);
}

GENERAL_OP(avg_pool3d)
{
    (void)error;
    return pool(args);
}
