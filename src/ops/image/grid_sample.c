/* Sampling an image at the points of a grid. */
#include <inttypes.h>

#include "dispatch/params.h"
#include "expression/rule.h"
#include "ops/image/interpolation.h"

enum { X, GRID };

/* Positions are computed as floats, and f32 counts exactly to twice the longest axis. */
enum { MAX_AXES = 3, MAX_TAPS = 4, LONGEST_AXIS = 1 << 23 };

static clarion_status check_shapes(const shape *x, const shape *grid)
{
    if (x->rank < 3 || x->rank > 2 + MAX_AXES)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, but must be [N, C] and 1 to 3 spatial axes",
                      format_shape(x).text);
    if (grid->rank != x->rank || grid->sizes[0] != x->sizes[0] ||
        grid->sizes[grid->rank - 1] != (int64_t)x->rank - 2)
        return REFUSE(CLARION_ERR_SHAPE,
                      "grid is %s, but must have rank %zu, start with %" PRId64 " and end in %zu",
                      format_shape(grid).text, x->rank, x->sizes[0], x->rank - 2);
    for (size_t d = 2; d < x->rank; d++)
        if (x->sizes[d] < 1 || x->sizes[d] > LONGEST_AXIS)
            return REFUSE(CLARION_ERR_SHAPE, "x is %s, but a spatial size must be from 1 to 2^23",
                          format_shape(x).text);
    return CLARION_OK;
}

static clarion_status plan_grid_sample(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, X, DTYPES_FLOAT));
    clarion_dtype_set doubles = CLARION_DTYPE_BIT(CLARION_F64);
    bool is_double = call->inputs[X]->dtype == CLARION_F64;
    TRY(check_input_dtype(call, GRID, is_double ? doubles : DTYPES_FLOAT & ~doubles));
    shape y = *tensor_shape(call->inputs[X]);
    const shape *grid = tensor_shape(call->inputs[GRID]);
    TRY(check_shapes(&y, grid));
    for (size_t d = 2; d < y.rank; d++)
        y.sizes[d] = grid->sizes[d - 1];
    results[0] = result_computed(call->inputs[X]->dtype, &y);
    return CLARION_OK;
}

/* Along one axis: for each tap, the element's position and its weight, as [N, 1, points]. */
typedef struct axis_taps {
    clarion_tensor *positions[MAX_TAPS], *weights[MAX_TAPS];
} axis_taps;

static int64_t tap_count(const clarion_grid_sample_params *p)
{
    return (int64_t)1 << p->mode;
}

/* The coordinates `g` in elements. The clamp also keeps a device from fusing the last two steps. */
static clarion_tensor *locate(rule *r, const clarion_grid_sample_params *p, clarion_tensor *g,
                              int64_t length)
{
    bool reflects = p->padding == CLARION_GRID_REFLECTION;
    clarion_tensor *period = rule_float(r, reflects ? 4 : 0);
    clarion_tensor *half = rule_float(r, (double)(length - p->align_corners) / 2);
    clarion_tensor *margin = rule_float(r, reflects ? (double)length : 4);
    clarion_tensor *size = rule_float(r, (double)length);
    clarion_tensor *inset = rule_float(r, p->align_corners ? 0 : 0.5);
    return RULE_EVAL(r,
                     "a = clamp(where(isnan(g), -1, g), -2.0**30, 2.0**30);"
                     "clamp((a - period * round(a * 0.25) + 1) * half, -margin, size + margin)"
                     " - inset",
                     g, period, half, margin, size, inset);
}

static void find_taps(rule *r, const clarion_grid_sample_params *p, clarion_tensor *g,
                      int64_t length, axis_taps *taps)
{
    static const char *const weights[] = {
        "cast(d < 1, f32)", "maximum(1 - d, 0)",
        "(d - 1) * where(d < 1, (1.25 * d - 1) * d - 1, -0.75 * (d - 2) * (d - 2))"};
    clarion_tensor *at = locate(r, p, g, length), *last = rule_int(r, length - 1);
    clarion_tensor *base = p->mode ? RULE_EVAL(r, "floor(at)", at) : RULE_EVAL(r, "round(at)", at);
    clarion_tensor *period = rule_int(r, max_i64(2 * (length - p->align_corners), 1));
    clarion_tensor *mirror = rule_int(r, 2 * length - 1 - p->align_corners);

    for (int64_t t = 0; t < tap_count(p); t++) {
        clarion_tensor *step = rule_int(r, t - (p->mode == CLARION_INTERPOLATE_CUBIC));
        clarion_tensor *j = RULE_EVAL(r, "cast(base, i64) + step", base, step);
        clarion_tensor *d = RULE_EVAL(r, "abs(at - (base + step))", at, base, step);
        clarion_tensor *w = RULE_EVAL(r, weights[p->mode], d);
        if (p->padding == CLARION_GRID_ZEROS)
            w = RULE_EVAL(r, "where((j >= 0) & (j <= last), w, 0)", j, last, w);
        if (p->padding == CLARION_GRID_REFLECTION)
            j = RULE_EVAL(r, "m = j % period; minimum(m, mirror - m)", j, period, mirror);
        taps->positions[t] = RULE_EVAL(r, "clamp(j, 0, last)", j, last);
        taps->weights[t] = w;
    }
}

/* Add to `sum` the term of one tap on each axis, which `corner` numbers. `flat` is [N, C, rest]. */
static clarion_status add_corner(const op_call *call, const axis_taps *taps, int64_t corner,
                                 clarion_tensor *flat, clarion_tensor *sum)
{
    const shape *x = tensor_shape(call->inputs[X]);
    int64_t count = tap_count(call->params);
    rule r = rule_begin(call->device);
    clarion_tensor *index = rule_int(&r, 0), *weight = rule_float(&r, 1);
    for (size_t k = 0; k < x->rank - 2; k++, corner /= count) {
        clarion_tensor *j = taps[k].positions[corner % count], *w = taps[k].weights[corner % count];
        clarion_tensor *length = rule_int(&r, x->sizes[2 + k]);
        index = RULE_EVAL(&r, "index * length + j", index, length, j);
        weight = RULE_EVAL(&r, "weight * w", weight, w);
    }
    index = rule_broadcast(&r, index, tensor_shape(sum));
    clarion_tensor **gathered = rule_output(&r);
    RULE_STEP(&r, clarion_gather_elements(r.device, flat, index, 2, gathered));
    clarion_tensor *v = *gathered;
    RULE_STORE(&r, sum, "sum + weight * where(weight != 0, v, 0)", sum, weight, v);
    return rule_end(&r);
}

static clarion_status compose_grid_sample(const op_call *call)
{
    clarion_tensor *x = call->inputs[X], *grid = call->inputs[GRID], *y = call->outputs[0];
    const shape *s = tensor_shape(x);
    size_t axes = s->rank - 2;
    int64_t images = s->sizes[0], channels = s->sizes[1], corners = 1;
    int64_t points = shape_count(tensor_shape(y)) / (images * channels);

    rule r = rule_begin(call->device), of_axis[MAX_AXES];
    axis_taps taps[MAX_AXES] = {0};
    for (size_t k = 0; k < axes; k++) {
        layout along = grid->layout;
        along.offset += (int64_t)(axes - 1 - k) * along.strides[--along.shape.rank];
        of_axis[k] = rule_begin(call->device);
        clarion_tensor *g = rule_view(&of_axis[k], grid, &along);
        g = rule_reshape(&of_axis[k], g, &(shape){3, {images, 1, points}});
        find_taps(&of_axis[k], call->params, g, s->sizes[2 + k], &taps[k]);
        RULE_STEP(&r, of_axis[k].status);
        corners *= tap_count(call->params);
    }

    shape rows = {3, {images, channels, shape_count(s) / (images * channels)}};
    clarion_tensor *flat = rule_reshape(&r, x, &rows);
    rows.sizes[2] = points;
    clarion_tensor *sum = rule_create(&r, dtype_compute(x->dtype), &rows);
    RULE_STEP(&r, tensor_fill(r.device, sum, clarion_scalar_int(0)));
    for (int64_t corner = 0; corner < corners; corner++)
        RULE_STEP(&r, add_corner(call, taps, corner, flat, sum));
    sum = rule_reshape(&r, sum, tensor_shape(y));
    RULE_STORE(&r, y, "sum", sum);

    for (size_t k = 0; k < axes; k++)
        (void)rule_end(&of_axis[k]);
    return rule_end(&r);
}

static const char *const paddings[] = {"zeros", "border", "reflection", NULL};

const op_def grid_sample_op = {
    OP_ROW(grid_sample, DTYPES_FLOAT, 0,
           "y[n, c, p] = x[n, c] at the point grid[n, p], whose coordinates span x from -1 to 1"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("grid")),
    .attributes = ATTRIBUTES(
        MODE_ATTRIBUTE(clarion_grid_sample_params, "linear"),
        ATTRIBUTE(clarion_grid_sample_params, padding, CHOICE, CHOICES(paddings), DEFAULT("zeros")),
        ATTRIBUTE(clarion_grid_sample_params, align_corners, BOOL, DEFAULT("false"))),
    .outputs = PARAMETERS(TENSOR("y")),
    .plan = plan_grid_sample,
    .rule = compose_grid_sample,
};

void clarion_grid_sample_params_init(clarion_grid_sample_params *params, size_t size)
{
    params_init(&grid_sample_op, params, size);
}

clarion_status clarion_grid_sample(clarion_device *device, clarion_tensor *x, clarion_tensor *grid,
                                   const clarion_grid_sample_params *params, clarion_tensor **y)
{
    clarion_grid_sample_params whole;
    TRY(failing_as(grid_sample_op.info.name, params_read(&grid_sample_op, params, &whole)));
    clarion_tensor *inputs[] = {x, grid};
    return op_run_one(&grid_sample_op, device, inputs, COUNT_OF(inputs), &whole, y);
}
