#include "ops/linalg/pool_rule.h"

#include <math.h>

#include "ops/common/movement.h"

/* A pass sees its input as images of one channel, whose rows are the positions along its axis. */
typedef struct pool_pass {
    const pooling *pool;
    const clarion_window_axis *window;
    clarion_tensor *images;
    int64_t size, count; /* Of the positions, and of the windows. */
} pool_pass;

static clarion_op reduction_of(const pooling *p)
{
    return p->is_average ? CLARION_OP_REDUCE_SUM : CLARION_OP_REDUCE_MAX;
}

static double padding_of(const pooling *p)
{
    return p->is_average ? 0 : -INFINITY;
}

/* Where each window starts, followed by `trailing` axes of size 1. */
static clarion_tensor *window_starts(rule *r, const pool_pass *p, size_t trailing)
{
    clarion_tensor *window = rule_iota(r, &(shape){1 + trailing, {p->count, 1, 1}});
    clarion_tensor *stride = rule_int(r, p->window->stride);
    clarion_tensor *before = rule_int(r, p->window->before);
    return RULE_EVAL(r, "window * stride - before", window, stride, before);
}

/* How many of each window's taps count in its average, but at least one. */
static clarion_tensor *averaged_count(rule *r, const pool_pass *p)
{
    const clarion_window_axis *w = p->window;
    bool counts_padding = p->pool->counts_padding;
    clarion_tensor *start = window_starts(r, p, 1);
    clarion_tensor *kernel = rule_int(r, w->kernel);
    clarion_tensor *step = rule_int(r, w->dilation);
    clarion_tensor *low = rule_int(r, counts_padding ? -w->before : 0);
    clarion_tensor *high = rule_int(r, counts_padding ? p->size + w->after : p->size);
    return RULE_EVAL(r,
                     "maximum(minimum(kernel, -floor_divide(start - high, step)) + "
                     "minimum(floor_divide(start - low, step), 0), 1)",
                     start, kernel, step, low, high);
}

/* For windows that have more taps than the axis: each reads the whole of it, through a mask. */
static clarion_tensor *reduce_masked(rule *r, const pool_pass *p)
{
    layout repeated = p->images->layout;
    layout_insert_axis(&repeated, IMAGE_Y, p->count, 0);
    clarion_tensor *x = rule_view(r, p->images, &repeated);
    clarion_tensor *start = window_starts(r, p, 2);
    clarion_tensor *at = rule_iota(r, &(shape){2, {p->size, 1}});
    clarion_tensor *span = rule_int(r, window_axis_span(p->window));
    clarion_tensor *step = rule_int(r, p->window->dilation);
    clarion_tensor *is_tap = RULE_EVAL(r,
                                       "(at >= start) & (at < start + span) & (floor_divide(at - "
                                       "start, step) * step == at - start)",
                                       at, start, span, step);
    clarion_tensor *padding = rule_float(r, padding_of(p->pool));
    return RULE_REDUCE(r, reduction_of(p->pool), 2U << IMAGE_Y, "where(is_tap, x, padding)", is_tap,
                       x, padding);
}

static clarion_tensor *reduce_windows(rule *r, const pool_pass *p, const shape *result)
{
    const clarion_window_axis *w = p->window;
    clarion_window line = {.kernel = {w->kernel, 1},
                           .stride = {w->stride, 1},
                           .dilation = {w->dilation, 1},
                           .before = {w->before, 0}};
    image_run run = {p->images, NULL, p->images->layout, layout_row_major(result)};
    clarion_tensor *windows = rule_windows(r, &run, &line, padding_of(p->pool));
    return RULE_REDUCE(r, reduction_of(p->pool), 3U << IMAGE_RANK, "windows", windows);
}

/* The means or the maxima of `count` windows along spatial axis i, as a new reference. */
static clarion_status pool_axis(clarion_device *device, const pooling *pool, clarion_tensor *x,
                                size_t i, int64_t count, clarion_tensor **out)
{
    shape volume = *tensor_shape(x), images = {IMAGE_RANK, {1, 1, 1, 1}};
    size_t axis = VOLUME_Z + i;
    for (size_t k = 0; k < VOLUME_RANK; k++)
        images.sizes[k < axis ? IMAGE_BATCH : k == axis ? IMAGE_Y : IMAGE_X] *= volume.sizes[k];
    rule r = rule_begin(device);
    pool_pass p = {pool, &pool->window[i], rule_reshape(&r, x, &images), volume.sizes[axis], count};
    if (r.status != CLARION_OK)
        return rule_end(&r);

    volume.sizes[axis] = images.sizes[IMAGE_Y] = count;
    clarion_tensor *y =
        p.window->kernel > p.size ? reduce_masked(&r, &p) : reduce_windows(&r, &p, &images);
    y = rule_reshape(&r, y, &images);
    if (pool->is_average) {
        clarion_tensor *taps = averaged_count(&r, &p);
        y = RULE_EVAL(&r, "y / taps", y, taps);
    }
    *out = clarion_tensor_retain(rule_reshape(&r, y, &volume));
    return rule_end(&r);
}

clarion_status pool_by_axes(clarion_device *device, const pooling *p, clarion_tensor *x,
                            clarion_tensor *y)
{
    layout input = volume_of(x, p->order), output = volume_of(y, p->order);
    const int64_t *counts = &output.shape.sizes[VOLUME_Z];
    size_t axes[SPATIAL_AXES];
    size_t passes = pool_order_axes(p->window, &input.shape.sizes[VOLUME_Z], counts, axes);

    rule r = rule_begin(device);
    clarion_tensor *pooled = rule_view(&r, x, &input);
    for (size_t k = 0; k < passes; k++) {
        clarion_tensor **next = rule_output(&r);
        RULE_STEP(&r, pool_axis(device, p, pooled, axes[k], counts[axes[k]], next));
        pooled = *next;
    }
    clarion_tensor *out = rule_view(&r, y, &output);
    RULE_STORE(&r, out, "pooled", pooled);
    return rule_end(&r);
}
