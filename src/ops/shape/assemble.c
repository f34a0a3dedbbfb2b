/* Ops that build a larger tensor out of copies. */
#include <inttypes.h>

#include "expression/rule.h"
#include "ops/common/movement.h"

static clarion_status refuse_size(size_t axis)
{
    return REFUSE(CLARION_ERR_SHAPE, "axis %zu of the result is past the limit of 2^56 elements",
                  axis);
}

/* x with leading axes of size 1, up to the rank of the result. */
static layout tiled_input(const op_call *call)
{
    layout l = call->inputs[0]->layout;
    while (l.shape.rank < list_of(call)->count)
        layout_insert_axis(&l, 0, 1, 0);
    return l;
}

static clarion_status plan_tile(const op_call *call, op_result *results)
{
    const clarion_int_list *repeats = list_of(call);
    TRY(check_rank(repeats->count));
    shape s = tiled_input(call).shape;
    for (size_t i = 0; i < repeats->count; i++) {
        size_t axis = s.rank - repeats->count + i;
        if (repeats->values[i] < 0)
            return REFUSE(CLARION_ERR_SHAPE, "the repeats %s have a negative count",
                          format_list(repeats->values, repeats->count).text);
        if (__builtin_mul_overflow(s.sizes[axis], repeats->values[i], &s.sizes[axis]))
            return refuse_size(axis);
    }
    results[0] = result_computed(call->inputs[0]->dtype, &s);
    return CLARION_OK;
}

/*
 * Tile the axes before `end`. Each splits into its repeats, which x broadcasts, and one repeat.
 * Once there is no room for another axis, the repeats are copied one by one.
 */
static clarion_status tile_axes(const op_call *call, layout to, layout from, size_t end)
{
    if (end == 0)
        return copy_between(call->device, call->outputs[0], &to, call->inputs[0], &from);
    size_t axis = end - 1;
    int64_t size = from.shape.sizes[axis];
    int64_t repeats = to.shape.sizes[axis] / size;
    if (size == 1) {
        from.shape.sizes[axis] = repeats;
        from.strides[axis] = 0;
    } else if (repeats > 1 && to.shape.rank < MAX_RANK) {
        to.shape.sizes[axis] = size;
        layout_insert_axis(&to, axis, repeats, size * to.strides[axis]);
        layout_insert_axis(&from, axis, repeats, 0);
    } else {
        for (int64_t i = 0; i < repeats; i++)
            TRY(tile_axes(call, layout_narrow(&to, axis, i * size, size), from, axis));
        return CLARION_OK;
    }
    return tile_axes(call, to, from, axis);
}

static clarion_status run_tile(const op_call *call)
{
    layout to = call->outputs[0]->layout;
    layout from = tiled_input(call);
    for (size_t axis = to.shape.rank; axis-- > 0;) {
        if (to.shape.sizes[axis] == 1) {
            layout_remove_axis(&to, axis);
            layout_remove_axis(&from, axis);
        }
    }
    return tile_axes(call, to, from, to.shape.rank);
}

static bool is_stack(const op_call *call)
{
    return call->op->info.id == CLARION_OP_STACK;
}

static clarion_status find_joined_axis(const op_call *call, size_t *axis)
{
    size_t rank = tensor_shape(call->inputs[0])->rank + is_stack(call);
    TRY(check_rank(rank));
    if (rank == 0)
        return REFUSE(CLARION_ERR_SHAPE, "xs[0] has rank 0, so it has no axis to be joined along");
    return axis_resolve(axis_of(call), rank, "axis", axis, last_error());
}

/* An input as the part of the result that it becomes. */
static layout joined_part(const op_call *call, size_t input, size_t axis)
{
    layout l = call->inputs[input]->layout;
    if (is_stack(call))
        layout_insert_axis(&l, axis, 1, 0);
    return l;
}

static clarion_status check_joinable(const op_call *call, size_t input, size_t axis)
{
    TRY(check_same_dtype(call, input, 0));
    if (is_stack(call))
        return check_same_shape(call, input, 0);
    const shape *first = tensor_shape(call->inputs[0]);
    shape own = *tensor_shape(call->inputs[input]);
    own.sizes[axis] = first->sizes[axis];
    if (!shape_equal(&own, first))
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but xs[0] is %s; only axis %zu may differ",
                      format_input(call, input).text,
                      format_shape(tensor_shape(call->inputs[input])).text,
                      format_shape(first).text, axis);
    return CLARION_OK;
}

static clarion_status plan_join(const op_call *call, op_result *results)
{
    size_t axis;
    TRY(find_joined_axis(call, &axis));
    shape s = joined_part(call, 0, axis).shape;
    for (size_t i = 1; i < call->input_count; i++) {
        TRY(check_joinable(call, i, axis));
        s.sizes[axis] += joined_part(call, i, axis).shape.sizes[axis];
        if (s.sizes[axis] > MAX_ELEMENTS)
            return refuse_size(axis);
    }
    results[0] = result_computed(call->inputs[0]->dtype, &s);
    return CLARION_OK;
}

static clarion_status run_join(const op_call *call)
{
    const clarion_tensor *out = call->outputs[0];
    size_t axis;
    TRY(find_joined_axis(call, &axis));
    int64_t start = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        layout from = joined_part(call, i, axis);
        layout to = layout_narrow(&out->layout, axis, start, from.shape.sizes[axis]);
        TRY(copy_between(call->device, out, &to, call->inputs[i], &from));
        start += from.shape.sizes[axis];
    }
    return CLARION_OK;
}

static clarion_status plan_pad(const op_call *call, op_result *results)
{
    const clarion_pad_params *params = call->params;
    const clarion_int_list *before = &params->before;
    const clarion_int_list *after = &params->after;
    shape s = *tensor_shape(call->inputs[0]);
    if (before->count != s.rank || after->count != s.rank)
        return REFUSE(CLARION_ERR_SHAPE,
                      "before has %zu values and after has %zu, but x has rank %zu", before->count,
                      after->count, s.rank);
    for (size_t axis = 0; axis < s.rank; axis++) {
        int64_t front = before->values[axis];
        int64_t back = after->values[axis];
        if (front > MAX_ELEMENTS || back > MAX_ELEMENTS)
            return refuse_size(axis);
        if (front < -s.sizes[axis] || min_i64(back, 0) < -s.sizes[axis] - min_i64(front, 0))
            return REFUSE(CLARION_ERR_SHAPE,
                          "%" PRId64 " and %" PRId64 " remove more than axis %zu has: %" PRId64,
                          front, back, axis, s.sizes[axis]);
        s.sizes[axis] += front + back;
    }
    results[0] = result_computed(call->inputs[0]->dtype, &s);
    return CLARION_OK;
}

static clarion_status fill_border(const op_call *call, const layout *box, size_t axis,
                                  int64_t start, int64_t size)
{
    const clarion_pad_params *params = call->params;
    layout border = layout_narrow(box, axis, start, size);
    clarion_tensor view = tensor_alias(call->outputs[0], &border);
    return tensor_fill(call->device, &view, params->value);
}

/* Each element is written once: an axis's borders are filled, and then left out of the box. */
static clarion_status run_pad(const op_call *call)
{
    const clarion_pad_params *params = call->params;
    layout box = call->outputs[0]->layout;
    layout kept = call->inputs[0]->layout;
    for (size_t axis = 0; axis < box.shape.rank; axis++) {
        int64_t front = max_i64(params->before.values[axis], 0);
        int64_t back = max_i64(params->after.values[axis], 0);
        int64_t size = box.shape.sizes[axis] - front - back;
        TRY(fill_border(call, &box, axis, 0, front));
        TRY(fill_border(call, &box, axis, front + size, back));
        box = layout_narrow(&box, axis, front, size);
        kept = layout_narrow(&kept, axis, front - params->before.values[axis], size);
    }
    return copy_between(call->device, call->outputs[0], &box, call->inputs[0], &kept);
}

const op_def tile_op = MOVEMENT_OP(tile, ONE_INPUT, ATTRIBUTES(LIST_ATTRIBUTE("repeats", REQUIRED)),
                                   plan_tile, run_tile, "x, repeated along each axis");

const op_def concat_op =
    MOVEMENT_OP(concat, PARAMETERS(VARIADIC_TENSOR("xs")), ATTRIBUTES(AXIS_ATTRIBUTE(DEFAULT("0"))),
                plan_join, run_join, "xs, joined along axis");

const op_def stack_op =
    MOVEMENT_OP(stack, PARAMETERS(VARIADIC_TENSOR("xs")), ATTRIBUTES(AXIS_ATTRIBUTE(DEFAULT("0"))),
                plan_join, run_join, "xs, joined along a new axis");

const op_def pad_op =
    MOVEMENT_OP(pad, ONE_INPUT,
                ATTRIBUTES(ATTRIBUTE(clarion_pad_params, before, INT_LIST, REQUIRED),
                           ATTRIBUTE(clarion_pad_params, after, INT_LIST, REQUIRED),
                           ATTRIBUTE(clarion_pad_params, value, SCALAR, DEFAULT("0"))),
                plan_pad, run_pad, "x with value at both ends of each axis; negative counts crop");

clarion_status clarion_tile(clarion_device *device, clarion_tensor *x, const int64_t *repeats,
                            size_t count, clarion_tensor **out)
{
    clarion_list_params params = {.list = {repeats, count}};
    return op_run_one(&tile_op, device, &x, 1, &params, out);
}

clarion_status clarion_concat(clarion_device *device, clarion_tensor *const *xs, size_t count,
                              int64_t axis, clarion_tensor **out)
{
    clarion_axis_params params = {.axis = axis};
    return op_run_one(&concat_op, device, xs, count, &params, out);
}

clarion_status clarion_stack(clarion_device *device, clarion_tensor *const *xs, size_t count,
                             int64_t axis, clarion_tensor **out)
{
    clarion_axis_params params = {.axis = axis};
    return op_run_one(&stack_op, device, xs, count, &params, out);
}

clarion_status clarion_pad(clarion_device *device, clarion_tensor *x, const int64_t *before,
                           const int64_t *after, size_t rank, clarion_scalar value,
                           clarion_tensor **out)
{
    clarion_pad_params params = {.before = {before, rank}, .after = {after, rank}, .value = value};
    return op_run_one(&pad_op, device, &x, 1, &params, out);
}
