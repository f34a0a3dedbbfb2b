#include "core/ops/resize.h"

#include <math.h>

/* f32 cannot count further. */
enum { LONGEST_F32_AXIS = 1 << 24 };

/* After one operation on two f32 values, this gives what f32 arithmetic would have. */
static double rounded(double value, bool to_f32)
{
    return to_f32 ? (float)value : value;
}

static inline float coordinate_in_f32(const resize_map *m, float i)
{
    float product = (i + (float)m->shift) * (float)m->extent * (float)m->length;
    float quotient = product / (float)m->divisor;
    return (float)(quotient + (float)m->offset);
}

static double coordinate_of(const resize_map *m, int64_t i)
{
    if (m->has_f32_steps)
        return coordinate_in_f32(m, (float)i);
    double product = ((double)i + m->shift) * m->extent * m->length;
    return rounded(product / m->divisor + m->offset, m->has_f32_result);
}

static resize_map map_to_region(double start, double end, double length, double size, bool f32)
{
    start = rounded(start, f32);
    end = rounded(end, f32);
    if (size == 1)
        return (resize_map){.divisor = 1, .offset = rounded(start + end, f32) / 2 * (length - 1)};
    return (resize_map){.extent = end - start,
                        .length = length - 1,
                        .divisor = size - 1,
                        .offset = start * (length - 1)};
}

static resize_map choose_map(clarion_resize_coordinates kind, const double *region, double length,
                             double size, double scale, bool f32)
{
    resize_map m = {.shift = 0.5, .extent = 1, .length = 1, .divisor = scale, .offset = -0.5};
    switch (kind) {
    case CLARION_RESIZE_HALF_PIXEL:
        break;
    case CLARION_RESIZE_HALF_PIXEL_SYMMETRIC: {
        double covered = rounded(size / rounded(scale * length, f32), f32);
        m.offset += rounded(length / 2 * rounded(1 - covered, f32), f32);
        break;
    }
    case CLARION_RESIZE_PYTORCH_HALF_PIXEL:
        m = size == 1 ? (resize_map){.divisor = 1} : m;
        break;
    case CLARION_RESIZE_ALIGN_CORNERS:
        m = map_to_region(0, size == 1 ? 0 : 1, length, size, f32);
        break;
    case CLARION_RESIZE_ASYMMETRIC:
        m.shift = m.offset = 0;
        break;
    case CLARION_RESIZE_TF_HALF_PIXEL_FOR_NN:
        m.offset = 0;
        break;
    case CLARION_RESIZE_TF_CROP_AND_RESIZE:
        m = map_to_region(region[0], region[1], length, size, f32);
        break;
    }
    m.has_f32_result = f32;
    m.has_f32_steps = f32 && kind != CLARION_RESIZE_HALF_PIXEL_SYMMETRIC;
    return m;
}

static bool lies_inside(const resize_filter *f, int64_t i)
{
    double at = coordinate_of(&f->map, i);
    return at >= 0 && at <= (double)(f->length - 1);
}

/* Coordinates are monotonic, so those outside are at the two ends. */
static void trim_to_inside(resize_filter *f)
{
    for (; f->count > 0 && !lies_inside(f, f->first); f->count--)
        f->first++;
    while (f->count > 0 && !lies_inside(f, f->first + f->count - 1))
        f->count--;
}

/* The distance from which weights are zero. */
static double support_of(const clarion_resize_params *params, const resize_filter *f)
{
    return (params->mode == CLARION_INTERPOLATE_CUBIC ? 2 : 1) / f->narrowing;
}

/* False if the axis stays as it is. */
static bool make_filter(const resize_plan *plan, size_t k, const shape *x, resize_filter *f)
{
    const clarion_resize_params *p = plan->params;
    int64_t axis = p->axes.count ? p->axes.values[k] : (int64_t)k - (int64_t)p->sizes.count;
    *f = (resize_filter){.axis = (size_t)(axis < 0 ? axis + (int64_t)x->rank : axis),
                         .count = p->sizes.values[k]};
    f->length = x->sizes[f->axis];

    bool f32 =
        plan->weight_dtype != CLARION_F64 && max_i64(f->length, f->count) <= LONGEST_F32_AXIS;
    double length = (double)f->length, size = (double)f->count;
    double scale = rounded(p->scales[k] != 0 ? p->scales[k] : size / length, f32);
    const double *region = &p->region[2 * k];
    bool crops = p->coordinates == CLARION_RESIZE_TF_CROP_AND_RESIZE;
    if (f->count == f->length && scale == 1 && (!crops || (region[0] == 0 && region[1] == 1)))
        return false;

    f->map = choose_map(p->coordinates, region, length, size, scale, f32);
    f->narrowing = p->antialias && scale < 1 ? scale : 1;
    f->taps = plan->weight_dtype ? min_i64((int64_t)ceil(2 * support_of(p, f)), f->length) : 1;
    if (crops)
        trim_to_inside(f);
    return true;
}

resize_plan resize_plan_make(const clarion_resize_params *params, const shape *x,
                             clarion_dtype dtype)
{
    resize_plan plan = {.params = params};
    if (params->mode != CLARION_INTERPOLATE_NEAREST)
        plan.weight_dtype = dtype_compute(dtype);
    for (size_t k = 0; k < params->sizes.count; k++) {
        resize_filter f, *list = plan.filters;
        if (!make_filter(&plan, k, x, &f))
            continue;
        size_t at = plan.filter_count++;
        for (; at > 0 && list[at - 1].count * f.length > f.count * list[at - 1].length; at--)
            list[at] = list[at - 1];
        list[at] = f;
    }
    return plan;
}

layout resize_inside(const resize_plan *plan, const layout *y)
{
    layout inside = *y;
    for (const resize_filter *f = plan->filters; f < plan->filters + plan->filter_count; f++) {
        inside.shape.sizes[f->axis] = f->count;
        inside.offset += f->first * y->strides[f->axis];
    }
    return inside;
}

/* A long signal's table can take as long as its kernel, so it is made in blocks that vectorise. */
enum { BLOCK = 64 };

/* The coordinates of BLOCK results from `first` on, moved onto the axis if they lie past it. */
static void clamped_block(const resize_filter *f, int64_t first, double *restrict at)
{
    first += f->first;
    if (f->map.has_f32_steps)
        for (int k = 0; k < BLOCK; k++)
            at[k] = coordinate_in_f32(&f->map, (float)((int32_t)first + k));
    else
        for (int k = 0; k < BLOCK; k++)
            at[k] = coordinate_of(&f->map, first + k);
    double last = (double)(f->length - 1);
    for (int k = 0; k < BLOCK; k++)
        at[k] = at[k] > 0 ? at[k] : 0;
    for (int k = 0; k < BLOCK; k++)
        at[k] = at[k] < last ? at[k] : last;
}

static void tabulate_nearest(const resize_filter *f, clarion_resize_rounding rounding,
                             int32_t *starts)
{
    /* The greatest fraction that rounds down. */
    static const double thresholds[] = {[CLARION_RESIZE_ROUND_PREFER_FLOOR] = 0.5 + 1e-6,
                                        [CLARION_RESIZE_ROUND_PREFER_CEIL] = 0.5 - 1e-6,
                                        [CLARION_RESIZE_FLOOR] = 1,
                                        [CLARION_RESIZE_CEIL] = 0};
    double at[BLOCK], threshold = thresholds[rounding];
    for (int64_t i = 0; i < f->count; i += BLOCK) {
        clamped_block(f, i, at);
        int32_t nearest[BLOCK];
        for (int k = 0; k < BLOCK; k++) {
            double below = (int32_t)at[k];
            nearest[k] = (int32_t)(below + (at[k] - below > threshold ? 1.0 : 0.0));
        }
        memcpy(starts + i, nearest, (size_t)min_i64(f->count - i, BLOCK) * sizeof *starts);
    }
}

typedef struct weight_table {
    void *data;
    int64_t pitch;
    bool is_f64;
} weight_table;

static inline void set_weight(weight_table table, int64_t tap, int64_t i, double weight)
{
    if (table.is_f64)
        ((double *)table.data)[tap * table.pitch + i] = weight;
    else
        ((float *)table.data)[tap * table.pitch + i] = (float)weight;
}

/* Between two neighbours, with f32 weights. */
static void tabulate_linear(const resize_filter *f, int32_t *starts, float *weights, int64_t pitch)
{
    double at[BLOCK];
    int32_t last_start = (int32_t)f->length - 2;
    for (int64_t i = 0; i < f->count; i += BLOCK) {
        clamped_block(f, i, at);
        int32_t start[BLOCK];
        float low[BLOCK], high[BLOCK];
        for (int k = 0; k < BLOCK; k++) {
            start[k] = (int32_t)at[k] < last_start ? (int32_t)at[k] : last_start;
            low[k] = (float)(start[k] + 1 - at[k]);
            high[k] = (float)(at[k] - start[k]);
        }
        size_t count = (size_t)min_i64(f->count - i, BLOCK);
        memcpy(starts + i, start, count * sizeof *starts);
        memcpy(weights + i, low, count * sizeof *weights);
        memcpy(weights + pitch + i, high, count * sizeof *weights);
    }
}

/* In factors, so that it is exactly zero at whole distances. */
static double weight_at(const clarion_resize_params *p, double distance)
{
    double d = fabs(distance), a = p->cubic_a;
    if (p->mode == CLARION_INTERPOLATE_LINEAR)
        return d < 1 ? 1 - d : 0;
    if (d < 1)
        return (d - 1) * (((a + 2) * d - 1) * d - 1);
    return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

/* The sum of the weights of the positions from `low` to `high`, for a result at `at`. */
static double weight_of_range(const clarion_resize_params *p, const resize_filter *f, double at,
                              int64_t low, int64_t high)
{
    double sum = 0;
    for (int64_t j = low; j <= high; j++)
        sum += weight_at(p, ((double)j - at) * f->narrowing);
    return sum;
}

/* The elements at the two ends take on the weights of the positions past them. */
static void tabulate_any(const clarion_resize_params *p, const resize_filter *f, int32_t *starts,
                         weight_table table)
{
    double support = support_of(p, f);
    bool is_plain_linear = p->mode == CLARION_INTERPOLATE_LINEAR && f->narrowing == 1;
    int64_t last = f->length - 1;
    for (int64_t i = 0; i < f->count; i++) {
        double at = coordinate_of(&f->map, f->first + i);
        if (is_plain_linear)
            at = fmin(fmax(at, 0), (double)last);
        int64_t low = (int64_t)floor(at - support) + 1, high = (int64_t)ceil(at + support) - 1;
        if (p->exclude_outside) {
            low = max_i64(low, 0);
            high = min_i64(high, last);
        }
        double total = weight_of_range(p, f, at, low, high);
        int64_t start = max_i64(min_i64(low, f->length - f->taps), 0);
        starts[i] = (int32_t)start;
        for (int64_t j = start; j < start + f->taps; j++) {
            double weight = weight_of_range(p, f, at, j == 0 ? low : max_i64(j, low),
                                            j == last ? high : min_i64(j, high));
            set_weight(table, j - start, i, total != 0 ? weight / total : 0);
        }
    }
}

void resize_tabulate(const resize_plan *plan, const resize_filter *f, int32_t *starts,
                     void *weights, int64_t pitch)
{
    const clarion_resize_params *p = plan->params;
    weight_table table = {weights, pitch, plan->weight_dtype == CLARION_F64};
    if (p->mode == CLARION_INTERPOLATE_NEAREST)
        tabulate_nearest(f, p->rounding, starts);
    else if (p->mode == CLARION_INTERPOLATE_LINEAR && f->narrowing == 1 && f->taps == 2 &&
             !table.is_f64)
        tabulate_linear(f, starts, weights, pitch);
    else
        tabulate_any(p, f, starts, table);
}
