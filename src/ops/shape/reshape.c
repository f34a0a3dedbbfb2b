/* Ops that keep the elements' row-major order. */
#include <inttypes.h>

#include "expression/rule.h"
#include "ops/common/movement.h"

static op_result result_reshaped(clarion_tensor *x, const shape *s)
{
    layout view;
    return layout_reshape(&x->layout, s, &view) ? result_view(x, &view)
                                                : result_computed(x->dtype, s);
}

static clarion_status copy_reshaped(const op_call *call)
{
    clarion_tensor *x = call->inputs[0];
    clarion_tensor *out = call->outputs[0];
    layout like_x;
    if (layout_reshape(&out->layout, tensor_shape(x), &like_x))
        return copy_between(call->device, out, &like_x, x, &x->layout);

    rule r = rule_begin(call->device);
    clarion_tensor *dense = rule_reshape(&r, x, tensor_shape(out));
    RULE_STEP(&r, tensor_copy(call->device, out, dense));
    return rule_end(&r);
}

static clarion_status plan_reshape(const op_call *call, op_result *results)
{
    const clarion_int_list *wanted = list_of(call);
    const shape *old = tensor_shape(call->inputs[0]);
    TRY(check_rank(wanted->count));
    shape s = {.rank = wanted->count};
    int64_t *inferred = NULL;
    for (size_t axis = 0; axis < s.rank; axis++) {
        s.sizes[axis] = wanted->values[axis];
        if (s.sizes[axis] < -1 || (s.sizes[axis] == -1 && inferred))
            return REFUSE(CLARION_ERR_SHAPE, "the shape %s has a negative size, other than one -1",
                          format_list(wanted->values, wanted->count).text);
        if (s.sizes[axis] == -1) {
            inferred = &s.sizes[axis];
            *inferred = 1;
        }
    }
    TRY(shape_check(&s, last_error()));

    int64_t known = shape_count(&s);
    if (inferred && known == 0)
        return REFUSE(CLARION_ERR_SHAPE, "the -1 in the shape %s cannot be inferred beside a 0",
                      format_list(wanted->values, wanted->count).text);
    if (inferred)
        *inferred = shape_count(old) / known;
    if (shape_count(&s) != shape_count(old))
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, whose %" PRId64 " elements do not fill %s",
                      format_shape(old).text, shape_count(old),
                      format_list(wanted->values, wanted->count).text);
    results[0] = result_reshaped(call->inputs[0], &s);
    return CLARION_OK;
}

static clarion_status plan_flatten(const op_call *call, op_result *results)
{
    const clarion_flatten_params *params = call->params;
    clarion_tensor *x = call->inputs[0];
    size_t rank = tensor_shape(x)->rank;
    size_t start;
    size_t stop;
    TRY(axis_resolve(params->start, rank, "start", &start, last_error()));
    TRY(axis_resolve(params->stop, rank, "stop", &stop, last_error()));
    if (start > stop)
        return REFUSE(CLARION_ERR_AXIS, "start is axis %zu, which is after stop, axis %zu", start,
                      stop);

    layout merged = layout_as_rows(x);
    for (size_t axis = stop; axis > start; axis--) {
        merged.shape.sizes[start] *= merged.shape.sizes[axis];
        layout_remove_axis(&merged, axis);
    }
    results[0] = result_reshaped(x, &merged.shape);
    return CLARION_OK;
}

static clarion_status plan_squeeze(const op_call *call, op_result *results)
{
    const clarion_int_list *axes = list_of(call);
    layout l = call->inputs[0]->layout;
    uint64_t listed = axes->count == 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < axes->count; i++) {
        size_t axis;
        TRY(axis_resolve(axes->values[i], l.shape.rank, "axis", &axis, last_error()));
        listed |= (uint64_t)1 << axis;
    }
    for (size_t axis = l.shape.rank; axis-- > 0;)
        if (listed >> axis & 1 && l.shape.sizes[axis] == 1)
            layout_remove_axis(&l, axis);
    results[0] = result_view(call->inputs[0], &l);
    return CLARION_OK;
}

static clarion_status plan_unsqueeze(const op_call *call, op_result *results)
{
    const clarion_int_list *axes = list_of(call);
    layout l = call->inputs[0]->layout;
    for (size_t i = 0; i < axes->count; i++) {
        size_t axis;
        TRY(check_rank(l.shape.rank + 1));
        TRY(axis_resolve(axes->values[i], l.shape.rank + 1, "axis", &axis, last_error()));
        layout_insert_axis(&l, axis, 1, 1);
    }
    results[0] = result_view(call->inputs[0], &l);
    return CLARION_OK;
}

const op_def reshape_op =
    MOVEMENT_OP(reshape, ONE_INPUT, ATTRIBUTES(LIST_ATTRIBUTE("shape", REQUIRED)), plan_reshape,
                copy_reshaped, "x in row-major order with another shape; one -1 is inferred");

const op_def flatten_op =
    MOVEMENT_OP(flatten, ONE_INPUT,
                ATTRIBUTES(ATTRIBUTE(clarion_flatten_params, start, INT, DEFAULT("0")),
                           ATTRIBUTE(clarion_flatten_params, stop, INT, DEFAULT("-1"))),
                plan_flatten, copy_reshaped, "x with the axes from start to stop merged");

const op_def squeeze_op =
    MOVEMENT_OP(squeeze, ONE_INPUT, ATTRIBUTES(LIST_ATTRIBUTE("axes", DEFAULT(""))), plan_squeeze,
                NULL, "x without those of axes that have size 1; none means all");

const op_def unsqueeze_op =
    MOVEMENT_OP(unsqueeze, ONE_INPUT, ATTRIBUTES(LIST_ATTRIBUTE("axes", REQUIRED)), plan_unsqueeze,
                NULL, "x with axes of size 1 put in, one at a time");

clarion_status clarion_reshape(clarion_device *device, clarion_tensor *x, const int64_t *sizes,
                               size_t rank, clarion_tensor **out)
{
    clarion_list_params params = {.list = {sizes, rank}};
    return op_run_one(&reshape_op, device, &x, 1, &params, out);
}

clarion_status clarion_flatten(clarion_device *device, clarion_tensor *x, int64_t start,
                               int64_t stop, clarion_tensor **out)
{
    clarion_flatten_params params = {.start = start, .stop = stop};
    return op_run_one(&flatten_op, device, &x, 1, &params, out);
}

clarion_status clarion_squeeze(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                               size_t axis_count, clarion_tensor **out)
{
    clarion_list_params params = {.list = {axes, axis_count}};
    return op_run_one(&squeeze_op, device, &x, 1, &params, out);
}

clarion_status clarion_unsqueeze(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                 size_t axis_count, clarion_tensor **out)
{
    clarion_list_params params = {.list = {axes, axis_count}};
    return op_run_one(&unsqueeze_op, device, &x, 1, &params, out);
}
