/* Views of a part of a tensor. */
#include <inttypes.h>

#include "core/scalar.h"
#include "ops/common/movement.h"
#include "ops/families.h"

/* Python's rule. Going backwards, the bounds lie in [-1, size - 1]. */
static int64_t clip_bound(int64_t bound, int64_t size, int64_t step)
{
    int64_t lowest = step < 0 ? -1 : 0;
    return min_i64(max_i64(bound < 0 ? bound + size : bound, lowest), size + lowest);
}

static layout slice_axis(const layout *l, size_t axis, int64_t start, int64_t end, int64_t step)
{
    int64_t size = l->shape.sizes[axis];
    start = clip_bound(start, size, step);
    end = clip_bound(end, size, step);
    int64_t distance = step < 0 ? start - end : end - start;
    int64_t count = distance > 0 ? abs_i64((distance - 1) / step) + 1 : 0;

    layout part = layout_narrow(l, axis, start, count);
    /* A step that is never taken may be of any size. */
    if (count > 1)
        part.strides[axis] *= step;
    return part;
}

static clarion_status check_slice_lists(const op_call *call)
{
    enum { STARTS = 1, ENDS = 2, LIST_COUNT = 4 };
    size_t count = call->attributes[STARTS].count;
    for (size_t i = 0; i < LIST_COUNT; i++) {
        size_t own = call->attributes[i].count;
        if (own != count && (own > 0 || i == ENDS))
            return REFUSE(CLARION_ERR_VALUE, "%s has %zu values, but starts has %zu",
                          call->op->attributes[i].name, own, count);
    }
    size_t rank = tensor_shape(call->inputs[0])->rank;
    if (count > rank)
        return REFUSE(CLARION_ERR_AXIS, "%zu axes are sliced, but x has rank %zu", count, rank);
    uint64_t listed;
    return axes_resolve(call->attributes[0].list, call->attributes[0].count, rank, &listed,
                        last_error());
}

static clarion_status plan_slice(const op_call *call, op_result *results)
{
    const op_value *axes = &call->attributes[0];
    const op_value *starts = &call->attributes[1];
    const op_value *ends = &call->attributes[2];
    const op_value *steps = &call->attributes[3];
    layout l = call->inputs[0]->layout;
    TRY(check_slice_lists(call));
    for (size_t i = 0; i < starts->count; i++) {
        size_t axis = i;
        int64_t step = steps->count ? steps->list[i] : 1;
        if (axes->count)
            TRY(axis_resolve(axes->list[i], l.shape.rank, "axis", &axis, last_error()));
        if (step == 0)
            return REFUSE(CLARION_ERR_VALUE, "steps[%zu] is 0", i);
        l = slice_axis(&l, axis, starts->list[i], ends->list[i], step);
    }
    results[0] = result_view(call->inputs[0], &l);
    return CLARION_OK;
}

static clarion_status plan_as_strided(const op_call *call, op_result *results)
{
    const op_value *sizes = &call->attributes[0];
    const op_value *strides = &call->attributes[1];
    const op_value *offset = &call->attributes[2];
    clarion_tensor *x = call->inputs[0];
    layout l = {.offset = value_is_set(offset) ? offset->scalar.integer : x->layout.offset};
    TRY(shape_make(sizes->list, sizes->count, &l.shape, last_error()));
    if (strides->count != sizes->count)
        return REFUSE(CLARION_ERR_SHAPE, "there are %zu strides, but the shape has rank %zu",
                      strides->count, sizes->count);
    for (size_t axis = 0; axis < strides->count; axis++)
        l.strides[axis] = strides->list[axis];
    TRY(tensor_check_bounds(x, &l));
    results[0] = result_view(x, &l);
    return CLARION_OK;
}

static clarion_status resolve_index(int64_t index, int64_t size, int64_t *position)
{
    if (index < -size || index >= size)
        return REFUSE(CLARION_ERR_INDEX,
                      "the index %" PRId64 " is outside an axis of size %" PRId64, index, size);
    *position = index < 0 ? index + size : index;
    return CLARION_OK;
}

static clarion_status find_row_major_position(const shape *s, const op_value *indices,
                                              int64_t *flat)
{
    *flat = 0;
    if (indices->count == 1)
        return resolve_index(indices->list[0], shape_count(s), flat);
    if (indices->count == 0 ? shape_count(s) != 1 : indices->count != s->rank)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, so %zu indices do not name one element",
                      format_shape(s).text, indices->count);
    for (size_t axis = 0; axis < indices->count; axis++) {
        int64_t position;
        TRY(resolve_index(indices->list[axis], s->sizes[axis], &position));
        *flat = *flat * s->sizes[axis] + position;
    }
    return CLARION_OK;
}

static clarion_status plan_item(const op_call *call, op_result *results)
{
    const layout *l = &call->inputs[0]->layout;
    int64_t flat;
    TRY(find_row_major_position(&l->shape, &call->attributes[0], &flat));
    layout element = {.offset = l->offset};
    for (size_t axis = l->shape.rank; axis-- > 0;) {
        element.offset += flat % l->shape.sizes[axis] * l->strides[axis];
        flat /= l->shape.sizes[axis];
    }
    results[0] = result_view(call->inputs[0], &element);
    return CLARION_OK;
}

enum { SLICE, AS_STRIDED, ITEM };

static const op_def ops[] = {
    MOVEMENT_OP(SLICE, "slice", "shape", ONE_INPUT,
                PARAMETERS(ATTRIBUTE("axes", INT_LIST, ""), ATTRIBUTE("starts", INT_LIST, NULL),
                           ATTRIBUTE("ends", INT_LIST, NULL), ATTRIBUTE("steps", INT_LIST, "")),
                plan_slice, NULL, "x[start:end:step] on each of axes, by Python's rules"),
    MOVEMENT_OP(AS_STRIDED, "as_strided", "shape", ONE_INPUT,
                PARAMETERS(ATTRIBUTE("shape", INT_LIST, NULL), ATTRIBUTE("strides", INT_LIST, NULL),
                           OPTIONAL_ATTRIBUTE("offset", INT)),
                plan_as_strided, NULL, "any view of x's buffer; the offset is x's by default"),
    MOVEMENT_OP(ITEM, "item", "shape", ONE_INPUT, PARAMETERS(ATTRIBUTE("indices", INT_LIST, "")),
                plan_item, NULL, "one element, by an index for each axis or one row-major index"),
};

const op_family slice_family = {ops, COUNT_OF(ops)};

clarion_status clarion_slice(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                             const int64_t *starts, const int64_t *ends, const int64_t *steps,
                             size_t count, clarion_tensor **out)
{
    op_value attributes[] = {value_of_list(axes, axes ? count : 0), value_of_list(starts, count),
                             value_of_list(ends, count), value_of_list(steps, steps ? count : 0)};
    return op_run_one(&ops[SLICE], device, &x, 1, attributes, out);
}

clarion_status clarion_as_strided(clarion_device *device, clarion_tensor *x, const int64_t *sizes,
                                  const int64_t *strides, size_t rank, int64_t offset,
                                  clarion_tensor **out)
{
    op_value attributes[] = {value_of_list(sizes, rank), value_of_list(strides, rank),
                             value_of_int(offset)};
    return op_run_one(&ops[AS_STRIDED], device, &x, 1, attributes, out);
}

clarion_status clarion_item(clarion_device *device, clarion_tensor *x, const int64_t *indices,
                            size_t count, clarion_scalar *value)
{
    REQUIRE(value);
    op_value attribute = value_of_list(indices, count);
    clarion_tensor *element = NULL;
    TRY(op_run_one(&ops[ITEM], device, &x, 1, &attribute, &element));

    char bytes[MAX_ITEM_SIZE];
    clarion_status status =
        clarion_tensor_read(device, element, bytes, clarion_tensor_itemsize(element));
    if (status == CLARION_OK)
        *value = scalar_load(element->dtype, bytes);
    clarion_tensor_release(element);
    return status;
}
