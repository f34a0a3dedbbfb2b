/* Resizing. core/ops/resize.c turns a call into a filter for each axis. */
#include "core/ops/resize.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/scalar.h"
#include "dispatch/params.h"
#include "expression/rule.h"
#include "ops/image/interpolation.h"

static clarion_status check_axes(const clarion_resize_params *p, size_t rank)
{
    size_t count = p->sizes.count;
    if (count > rank)
        return REFUSE(CLARION_ERR_SHAPE, "it has %zu sizes, but x has rank %zu", count, rank);
    if (count > CLARION_RESIZE_MAX_AXES)
        return REFUSE(CLARION_ERR_VALUE, "it has %zu sizes, past the limit of %d", count,
                      CLARION_RESIZE_MAX_AXES);
    if (p->axes.count && p->axes.count != count)
        return REFUSE(CLARION_ERR_VALUE, "it has %zu sizes for %zu axes", count, p->axes.count);
    uint64_t mask;
    return axes_resolve(p->axes.values, p->axes.count, rank, &mask, last_error());
}

static clarion_status check_size(const clarion_resize_params *p, size_t k, int64_t length)
{
    int64_t size = p->sizes.values[k];
    if (size < 0 || size > INT32_MAX || length > INT32_MAX || (length == 0 && size > 0))
        return REFUSE(CLARION_ERR_SHAPE, "an axis of %" PRId64 " cannot become %" PRId64 ": %s",
                      length, size,
                      length == 0 && size > 0 ? "it has nothing to sample"
                                              : "both must be from 0 to 2^31 - 1");
    double scaled = p->scales[k] * (double)length;
    if (size > 0 && p->scales[k] != 0 &&
        !(4 * scaled >= (double)size && scaled <= 4 * (double)size))
        return REFUSE(CLARION_ERR_VALUE,
                      "the scale %g is not within a factor of 4 of %" PRId64 " / %" PRId64,
                      p->scales[k], size, length);
    if (!isfinite(p->region[2 * k]) || !isfinite(p->region[2 * k + 1]))
        return REFUSE(CLARION_ERR_VALUE, "the region must be finite");
    return CLARION_OK;
}

static clarion_status plan_resize(const op_call *call, op_result *results)
{
    const clarion_resize_params *p = call->params;
    bool is_nearest = p->mode == CLARION_INTERPOLATE_NEAREST;
    TRY(check_input_dtype(call, 0, is_nearest ? DTYPES_NOT_COMPLEX : DTYPES_FLOAT));
    if (!isfinite(p->cubic_a))
        return REFUSE(CLARION_ERR_VALUE, "cubic_a must be finite");
    shape y = *tensor_shape(call->inputs[0]);
    TRY(check_axes(p, y.rank));
    for (size_t k = 0; k < p->sizes.count; k++) {
        size_t axis = y.rank - p->sizes.count + k;
        if (p->axes.count)
            TRY(axis_resolve(p->axes.values[k], y.rank, "an axis", &axis, last_error()));
        TRY(check_size(p, k, y.sizes[axis]));
        y.sizes[axis] = p->sizes.values[k];
    }
    results[0] = result_computed(call->inputs[0]->dtype, &y);
    return CLARION_OK;
}

static clarion_tensor *upload(rule *r, clarion_dtype dtype, shape s, const void *data)
{
    clarion_tensor **t = rule_output(r);
    RULE_STEP(r, clarion_tensor_from_host(r->device, dtype, s.sizes, s.rank, data,
                                          (size_t)(shape_count(&s) * dtype_size(dtype)), t));
    return *t;
}

/* The position of each tap, as [taps, count]; and its weight, if any, as [taps, count, 1]. */
static clarion_tensor *upload_taps(rule *r, const resize_plan *plan, const resize_filter *f,
                                   clarion_tensor **weight)
{
    int32_t *positions = calloc((size_t)f->count, (size_t)f->taps * sizeof *positions);
    void *weights = calloc((size_t)f->count, (size_t)f->taps * sizeof(double));
    if (positions && weights) {
        resize_tabulate(plan, f, positions, weights, f->count);
        for (int64_t i = f->count; i < f->taps * f->count; i++)
            positions[i] = positions[i - f->count] + 1;
    } else {
        RULE_STEP(r, REFUSE_MEMORY());
    }
    clarion_tensor *index = upload(r, CLARION_I32, (shape){2, {f->taps, f->count}}, positions);
    if (plan->weight_dtype)
        *weight = upload(r, plan->weight_dtype, (shape){3, {f->taps, f->count, 1}}, weights);
    free(positions);
    free(weights);
    return index;
}

/* `s` is the shape of x, and becomes that of the result. */
static clarion_tensor *apply_filter(rule *r, const resize_plan *plan, const resize_filter *f,
                                    clarion_tensor *x, shape *s)
{
    shape around = {3, {1, f->length, 1}};
    for (size_t d = 0; d < s->rank; d++)
        if (d != f->axis)
            around.sizes[d < f->axis ? 0 : 2] *= s->sizes[d];
    s->sizes[f->axis] = f->count;

    clarion_tensor *w = NULL, *index = upload_taps(r, plan, f, &w);
    clarion_tensor *rows = rule_reshape(r, x, &around), **gathered = rule_output(r);
    RULE_STEP(r, clarion_gather(r->device, rows, index, 1, gathered));
    clarion_tensor *y = *gathered;
    if (plan->weight_dtype)
        y = RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, 1 << 1, "w * where(w != 0, y, 0)", w, y);
    return rule_reshape(r, y, s);
}

static clarion_status compose_resize(const op_call *call)
{
    const clarion_resize_params *params = call->params;
    clarion_tensor *x = call->inputs[0], *y = call->outputs[0];
    shape s = *tensor_shape(x);
    resize_plan plan = resize_plan_make(params, &s, x->dtype);
    layout inside = resize_inside(&plan, &y->layout);
    if (!shape_equal(&inside.shape, tensor_shape(y)))
        TRY(tensor_fill(call->device, y, params->fill));
    if (shape_count(&inside.shape) == 0)
        return CLARION_OK;

    rule r = rule_begin(call->device);
    for (size_t k = 0; k < plan.filter_count; k++)
        x = apply_filter(&r, &plan, &plan.filters[k], x, &s);
    clarion_tensor *part = rule_view(&r, y, &inside), *result = rule_cast(&r, x, y->dtype);
    RULE_STEP(&r, clarion_clone(r.device, result, &part));
    return rule_end(&r);
}

static const char *const coordinates[] = {
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
    "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil",
                                        NULL};

#define RESIZE_ATTRIBUTE(...) ATTRIBUTE(clarion_resize_params, __VA_ARGS__)

const op_def resize_op = {
    OP_ROW(resize, DTYPES_NOT_COMPLEX, 0, "x with new sizes along axes, as in ONNX's Resize"),
    .inputs = PARAMETERS(TENSOR("x")),
    .attributes = ATTRIBUTES(
        RESIZE_ATTRIBUTE(sizes, INT_LIST, REQUIRED), RESIZE_ATTRIBUTE(axes, INT_LIST, DEFAULT("")),
        MODE_ATTRIBUTE(clarion_resize_params, "nearest"),
        RESIZE_ATTRIBUTE(coordinates, CHOICE, CHOICES(coordinates), DEFAULT("half_pixel")),
        RESIZE_ATTRIBUTE(rounding, CHOICE, CHOICES(roundings), DEFAULT("round_prefer_floor")),
        RESIZE_ATTRIBUTE(scales, FLOAT_LIST, DEFAULT("0")),
        RESIZE_ATTRIBUTE(region, FLOAT_LIST, DEFAULT("0,1")),
        RESIZE_ATTRIBUTE(fill, SCALAR, DEFAULT("0")),
        RESIZE_ATTRIBUTE(cubic_a, FLOAT, DEFAULT("-0.75")),
        RESIZE_ATTRIBUTE(exclude_outside, BOOL, DEFAULT("false")),
        RESIZE_ATTRIBUTE(antialias, BOOL, DEFAULT("false"))),
    .outputs = PARAMETERS(TENSOR("y")),
    .plan = plan_resize,
    .rule = compose_resize,
};

void clarion_resize_params_init(clarion_resize_params *params, size_t size)
{
    params_init(&resize_op, params, size);
}

clarion_status clarion_resize(clarion_device *device, clarion_tensor *x,
                              const clarion_resize_params *params, clarion_tensor **y)
{
    clarion_resize_params whole;
    TRY(failing_as(resize_op.info.name, params_read(&resize_op, params, &whole)));
    return op_run_one(&resize_op, device, &x, 1, &whole, y);
}
