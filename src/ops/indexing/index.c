#include "ops/indexing/index.h"

#include <inttypes.h>

#include "expression/rule.h"
#include "ops/common/movement.h"

clarion_status unless_declined(const op_call *call, clarion_status status)
{
    if (status != CLARION_DECLINED)
        return status;
    return REFUSE(CLARION_ERR_UNSUPPORTED, "%s declined an indexing primitive",
                  format_device(call->device).text);
}

clarion_status gather_primitive(const op_call *call, const clarion_tensor *target,
                                const clarion_tensor *source, const clarion_tensor *index,
                                size_t axis)
{
    clarion_view to = tensor_as_view(target);
    clarion_view from = tensor_as_view(source);
    clarion_view positions = tensor_as_view(index);
    /* An empty source is never read, but the slot is promised a buffer. */
    if (!from.buffer)
        from.buffer = positions.buffer;
    clarion_gather_args args = {sizeof args, call->op->info.id, (uint32_t)axis,
                                &from,       &positions,        &to};
    return unless_declined(call, CALL_SLOT(call->device, math.gather, &args));
}

clarion_status check_element_index(const op_call *call, size_t axis)
{
    const shape *x = tensor_shape(call->inputs[X]);
    const shape *index = tensor_shape(call->inputs[INDEX]);
    TRY(check_input_dtype(call, INDEX, DTYPES_INDEX));
    bool fits = index->rank == x->rank;
    for (size_t k = 0; fits && k < x->rank; k++)
        fits = k == axis || index->sizes[k] <= x->sizes[k];
    if (!fits)
        return REFUSE(CLARION_ERR_SHAPE,
                      "index is %s, but x is %s; it must have x's rank, and be no larger off "
                      "axis %zu",
                      format_shape(index).text, format_shape(x).text, axis);
    return CLARION_OK;
}

clarion_status find_shape_of_slices(const op_call *call, int64_t batch, shape *slices)
{
    const shape *x = tensor_shape(call->inputs[X]);
    shape s = *tensor_shape(call->inputs[INDEX]);
    TRY(check_input_dtype(call, INDEX, DTYPES_INDEX));
    if (x->rank == 0 || s.rank == 0)
        return REFUSE(CLARION_ERR_SHAPE, "%s has rank 0", x->rank == 0 ? "x" : "index");
    if (batch < 0 || (size_t)batch >= x->rank || (size_t)batch >= s.rank)
        return REFUSE(CLARION_ERR_VALUE,
                      "batch_dims is %" PRId64
                      ", but must be from 0 to below both ranks, %zu and %zu",
                      batch, x->rank, s.rank);
    for (size_t k = 0; k < (size_t)batch; k++)
        if (s.sizes[k] != x->sizes[k])
            return REFUSE(CLARION_ERR_SHAPE, "index is %s, but x is %s; batch axis %zu must match",
                          format_shape(&s).text, format_shape(x).text, k);

    int64_t indexed = s.sizes[--s.rank];
    if (indexed < 1 || indexed > (int64_t)x->rank - batch)
        return REFUSE(CLARION_ERR_SHAPE,
                      "the last axis of index has size %" PRId64 ", but must be from 1 to %" PRId64,
                      indexed, (int64_t)x->rank - batch);
    TRY(check_rank(s.rank + x->rank - (size_t)(batch + indexed)));
    for (size_t k = (size_t)(batch + indexed); k < x->rank; k++)
        s.sizes[s.rank++] = x->sizes[k];
    *slices = s;
    return CLARION_OK;
}

clarion_status check_updates(const op_call *call, const shape *selected)
{
    const shape *updates = tensor_shape(call->inputs[UPDATES]);
    TRY(check_same_dtype(call, UPDATES, X));
    if (!shape_equal(updates, selected))
        return REFUSE(CLARION_ERR_SHAPE, "updates is %s, but the index selects %s",
                      format_shape(updates).text, format_shape(selected).text);
    return CLARION_OK;
}

/* A bad index is found, and its error deferred, by a gather from a row of ones. */
clarion_status add_component(const op_call *call, clarion_tensor *offsets, clarion_tensor *i,
                             int64_t axis_size, int64_t axis_stride)
{
    rule r = rule_begin(call->device);
    clarion_tensor *one = rule_create(&r, CLARION_BOOL, &(shape){0});
    clarion_tensor *is_good = rule_create(&r, CLARION_BOOL, tensor_shape(i));
    layout row = {.shape = *tensor_shape(i)};
    row.shape.sizes[row.shape.rank - 1] = axis_size;
    clarion_tensor *ones = rule_view(&r, one, &row);
    RULE_STEP(&r, tensor_fill(r.device, one, clarion_scalar_bool(true)));
    RULE_STEP(&r, gather_primitive(call, is_good, ones, i, row.shape.rank - 1));

    clarion_tensor *size = rule_int(&r, axis_size);
    clarion_tensor *stride = rule_int(&r, axis_stride);
    clarion_tensor *invalid = rule_int(&r, -4 * MAX_ELEMENTS);
    RULE_STORE(
        &r, offsets,
        "k = cast(i, i64); where(is_good, offsets + where(k < 0, k + size, k) * stride, invalid)",
        i, is_good, offsets, size, stride, invalid);
    return rule_end(&r);
}
