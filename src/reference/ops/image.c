/* Resampling: a result is the sum of the elements around a point, weighed by their distances. */
#include <math.h>

#include "reference/coords.h"
#include "reference/slots.h"

/* Where one result lies along an axis, and how the elements around it count. */
typedef struct probe {
    wide at;
    wide cubic_a;
    wide stretch; /* Of the filter. */
    size_t axis;
    clarion_interpolation mode; /* With NEAREST, `at` is whole. */
    clarion_grid_padding padding;
    bool mirrors_at_centres;
    bool is_mean; /* The weights are divided by their sum, in which zeros do not count. */
} probe;

static wide weight_of(const probe *p, int64_t position)
{
    wide d = fabsl((wide)position - p->at) / p->stretch, a = p->cubic_a;
    if (p->mode != CLARION_INTERPOLATE_CUBIC)
        return fmaxl(1 - d, 0);
    if (d == 1 || d >= 2)
        return 0;
    return d < 1 ? (a + 2) * d * d * d - (a + 3) * d * d + 1
                 : a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a;
}

/* The element that a position of the padded axis shows, or -1 for a zero. */
static int64_t unpadded(const probe *p, int64_t position, int64_t length)
{
    if (p->padding == CLARION_GRID_ZEROS)
        return position >= 0 && position < length ? position : -1;
    if (p->padding == CLARION_GRID_BORDER || length == 1)
        return max_i64(min_i64(position, length - 1), 0);
    int64_t repeated = !p->mirrors_at_centres;
    while (position < 0 || position >= length)
        position = position < 0 ? -position - repeated : 2 * (length - 1) - position + repeated;
    return position;
}

/* x at `c`, but where the probes are along their axes. */
static wide interpolate(const clarion_view *x, coord c, const probe *p, size_t count)
{
    if (count == 0)
        return element_load_real(x, coord_offset(x, &c));
    wide reach = (p->mode == CLARION_INTERPOLATE_CUBIC ? 2 : 1) * p->stretch, sum = 0, total = 0;
    for (int64_t j = (int64_t)floorl(p->at - reach); (wide)j < p->at + reach; j++) {
        wide weight = weight_of(p, j);
        c.at[p->axis] = unpadded(p, j, x->shape[p->axis]);
        if (weight == 0 || c.at[p->axis] < 0)
            continue;
        sum += weight * interpolate(x, c, p + 1, count - 1);
        total += weight;
    }
    return p->is_mean && total != 0 ? sum / total : sum;
}

/* Coordinates are defined with each step rounded to f32, or to f64. */
#define STEP(value) (is_f32 ? (double)(float)(value) : (double)(value))

typedef struct resized_axis {
    size_t axis;
    double length, size, scale, start, end;
    bool is_f32;
} resized_axis;

static double source_of(const resized_axis *a, clarion_resize_coordinates kind, double i)
{
    bool is_f32 = a->is_f32;
    double centre = STEP(STEP(i + 0.5) / a->scale), last = a->length - 1;
    switch (kind) {
    case CLARION_RESIZE_HALF_PIXEL_SYMMETRIC: {
        double adjustment = STEP(a->size / STEP(a->scale * a->length));
        return STEP((i + 0.5) / a->scale + (STEP(a->length / 2 * STEP(1 - adjustment)) - 0.5));
    }
    case CLARION_RESIZE_PYTORCH_HALF_PIXEL:
        return a->size > 1 ? STEP(centre - 0.5) : 0;
    case CLARION_RESIZE_ALIGN_CORNERS:
        return a->size > 1 ? STEP(STEP(i * last) / (a->size - 1)) : 0;
    case CLARION_RESIZE_ASYMMETRIC:
        return STEP(i / a->scale);
    case CLARION_RESIZE_TF_HALF_PIXEL_FOR_NN:
        return centre;
    case CLARION_RESIZE_TF_CROP_AND_RESIZE: {
        if (a->size == 1)
            return STEP(0.5 * STEP(a->start + a->end) * last);
        double covered = STEP(STEP(i * STEP(a->end - a->start)) * last);
        return STEP(STEP(a->start * last) + STEP(covered / (a->size - 1)));
    }
    default:
        return STEP(centre - 0.5);
    }
}

static double nearest_to(double at, clarion_resize_rounding rounding)
{
    bool is_tie = fabs(at - floor(at) - 0.5) <= 1e-6;
    if (rounding == CLARION_RESIZE_FLOOR ||
        (is_tie && rounding == CLARION_RESIZE_ROUND_PREFER_FLOOR))
        return floor(at);
    return rounding == CLARION_RESIZE_CEIL || is_tie ? ceil(at) : round(at);
}

/* List the axes that change, and give `y` its sizes. */
static size_t find_resized_axes(const clarion_resize_params *p, const clarion_view *x, shape *y,
                                resized_axis *list)
{
    size_t count = 0;
    for (size_t k = 0; k < p->sizes.count; k++) {
        size_t axis =
            p->axes.count ? axis_index(p->axes.values[k], x->rank) : x->rank - p->sizes.count + k;
        y->sizes[axis] = p->sizes.values[k];
        double length = (double)x->shape[axis], size = (double)y->sizes[axis];
        bool is_f32 = (x->dtype != CLARION_F64 || p->mode == CLARION_INTERPOLATE_NEAREST) &&
                      fmax(length, size) <= 0x1p24;
        double scale = STEP(p->scales[k] != 0 ? p->scales[k] : size / length);
        double start = p->region[2 * k], end = p->region[2 * k + 1];
        bool is_cropped =
            p->coordinates == CLARION_RESIZE_TF_CROP_AND_RESIZE && (start != 0 || end != 1);
        if (size != length || scale != 1 || is_cropped)
            list[count++] =
                (resized_axis){axis, length, size, scale, STEP(start), STEP(end), is_f32};
    }
    return count;
}

static probe resize_probe(const clarion_resize_params *p, const resized_axis *a, double at)
{
    wide stretch = p->antialias && a->scale < 1 ? 1 / (wide)a->scale : 1;
    bool excludes = p->exclude_outside && (p->mode == CLARION_INTERPOLATE_CUBIC || stretch > 1);
    return (probe){.axis = a->axis,
                   .at = at,
                   .mode = p->mode,
                   .cubic_a = p->cubic_a,
                   .stretch = stretch,
                   .padding = excludes ? CLARION_GRID_ZEROS : CLARION_GRID_BORDER,
                   .is_mean = true};
}

GENERAL_OP(resize)
{
    const clarion_resize_params *p = args->params;
    DECLINE_UNKNOWN(p);
    const clarion_view *x = args->inputs, *y = args->outputs;
    resized_axis axes[CLARION_RESIZE_MAX_AXES];
    shape s = shape_of_view(x);
    size_t count = find_resized_axes(p, x, &s, axes);
    TRY(check_output_shape(y, &s, error));

    FOR_EACH_COORD (c, y) {
        probe probes[CLARION_RESIZE_MAX_AXES];
        coord nearest = c;
        bool is_inside = true;
        for (size_t k = 0; k < count; k++) {
            const resized_axis *a = &axes[k];
            double at = source_of(a, p->coordinates, (double)c.at[a->axis]), last = a->length - 1;
            is_inside &= at >= 0 && at <= last;
            nearest.at[a->axis] = (int64_t)fmin(fmax(nearest_to(at, p->rounding), 0), last);
            probes[k] = resize_probe(p, a, at);
        }
        if (!is_inside && p->coordinates == CLARION_RESIZE_TF_CROP_AND_RESIZE)
            element_store(y, coord_offset(y, &c), p->fill);
        else if (p->mode == CLARION_INTERPOLATE_NEAREST)
            element_copy(y, &c, x, &nearest);
        else
            element_store_real(y, coord_offset(y, &c), interpolate(x, c, probes, count));
    }
    return CLARION_OK;
}

/* The position, in elements, of the coordinate g. A mirrored image repeats itself after 4. */
static double position_of(const clarion_grid_sample_params *p, double g, double length, bool is_f32)
{
    g = isnan(g) ? -1 : fmin(fmax(g, -0x1p30), 0x1p30);
    if (p->padding == CLARION_GRID_REFLECTION)
        g = remainder(g, 4);
    double at = p->align_corners ? STEP(STEP(g + 1) / 2 * (length - 1))
                                 : STEP(STEP(STEP(g + 1) * length) - 1) / 2;
    return p->mode == CLARION_INTERPOLATE_NEAREST ? at - remainder(at, 1) : at;
}

GENERAL_OP(grid_sample)
{
    const clarion_grid_sample_params *p = args->params;
    DECLINE_UNKNOWN(p);
    const clarion_view *x = &args->inputs[0], *grid = &args->inputs[1], *y = args->outputs;
    size_t axes = x->rank - 2;
    shape s = {0};
    shape_append(&s, x->shape, 0, 2);
    shape_append(&s, grid->shape, 1, 1 + axes);
    TRY(check_output_shape(y, &s, error));

    FOR_EACH_COORD (c, y) {
        coord point = {.at = {c.at[0]}};
        for (size_t k = 0; k < axes; k++)
            point.at[1 + k] = c.at[2 + k];
        probe probes[MAX_RANK];
        for (size_t k = 0; k < axes; k++) {
            size_t axis = x->rank - 1 - k;
            point.at[1 + axes] = (int64_t)k;
            double g = (double)element_load_real(grid, coord_offset(grid, &point));
            double at = position_of(p, g, (double)x->shape[axis], x->dtype != CLARION_F64);
            probes[k] = (probe){at, -0.75, 1, axis, p->mode, p->padding, p->align_corners, false};
        }
        element_store_real(y, coord_offset(y, &c), interpolate(x, c, probes, axes));
    }
    return CLARION_OK;
}
