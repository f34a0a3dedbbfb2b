/* Views of a part of a tensor. */
#include <inttypes.h>

#include "core/scalar.h"
#include "ops/common/movement.h"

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

static clarion_status check_as_long_as_starts(const char *name, size_t own, size_t count)
{
    if (own != count)
        return REFUSE(CLARION_ERR_VALUE, "%s has %zu values, but starts has %zu", name, own, count);
    return CLARION_OK;
}

static clarion_status check_slice_lists(const op_call *call)
{
    const clarion_slice_params *params = call->params;
    size_t count = params->starts.count;
    if (params->axes.count > 0)
        TRY(check_as_long_as_starts("axes", params->axes.count, count));
    TRY(check_as_long_as_starts("ends", params->ends.count, count));
    if (params->steps.count > 0)
        TRY(check_as_long_as_starts("steps", params->steps.count, count));
    size_t rank = tensor_shape(call->inputs[0])->rank;
    if (count > rank)
        return REFUSE(CLARION_ERR_AXIS, "%zu axes are sliced, but x has rank %zu", count, rank);
    uint64_t listed;
    return axes_resolve(params->axes.values, params->axes.count, rank, &listed, last_error());
}

static clarion_status plan_slice(const op_call *call, op_result *results)
{
    const clarion_slice_params *params = call->params;
    layout l = call->inputs[0]->layout;
    TRY(check_slice_lists(call));
    for (size_t i = 0; i < params->starts.count; i++) {
        size_t axis = i;
        int64_t step = params->steps.count ? params->steps.values[i] : 1;
        if (params->axes.count)
            TRY(axis_resolve(params->axes.values[i], l.shape.rank, "axis", &axis, last_error()));
        if (step == 0)
            return REFUSE(CLARION_ERR_VALUE, "steps[%zu] is 0", i);
        l = slice_axis(&l, axis, params->starts.values[i], params->ends.values[i], step);
    }
    results[0] = result_view(call->inputs[0], &l);
    return CLARION_OK;
}

static clarion_status plan_as_strided(const op_call *call, op_result *results)
{
    const clarion_as_strided_params *params = call->params;
    const clarion_int_list *sizes = &params->shape;
    const clarion_int_list *strides = &params->strides;
    clarion_tensor *x = call->inputs[0];
    bool has_offset = params->offset.kind != CLARION_SCALAR_NONE;
    layout l = {.offset = has_offset ? params->offset.integer : x->layout.offset};
    TRY(shape_make(sizes->values, sizes->count, &l.shape, last_error()));
    if (strides->count != sizes->count)
        return REFUSE(CLARION_ERR_SHAPE, "there are %zu strides, but the shape has rank %zu",
                      strides->count, sizes->count);
    for (size_t axis = 0; axis < strides->count; axis++)
        l.strides[axis] = strides->values[axis];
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

static clarion_status find_row_major_position(const shape *s, const clarion_int_list *indices,
                                              int64_t *flat)
{
    *flat = 0;
    if (indices->count == 1)
        return resolve_index(indices->values[0], shape_count(s), flat);
    if (indices->count == 0 ? shape_count(s) != 1 : indices->count != s->rank)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, so %zu indices do not name one element",
                      format_shape(s).text, indices->count);
    for (size_t axis = 0; axis < indices->count; axis++) {
        int64_t position;
        TRY(resolve_index(indices->values[axis], s->sizes[axis], &position));
        *flat = *flat * s->sizes[axis] + position;
    }
    return CLARION_OK;
}

static clarion_status plan_item(const op_call *call, op_result *results)
{
    const layout *l = &call->inputs[0]->layout;
    int64_t flat;
    TRY(find_row_major_position(&l->shape, list_of(call), &flat));
    layout element = {.offset = l->offset};
    for (size_t axis = l->shape.rank; axis-- > 0;) {
        element.offset += flat % l->shape.sizes[axis] * l->strides[axis];
        flat /= l->shape.sizes[axis];
    }
    results[0] = result_view(call->inputs[0], &element);
    return CLARION_OK;
}

const op_def slice_op =
    MOVEMENT_OP(slice, ONE_INPUT,
                ATTRIBUTES(ATTRIBUTE(clarion_slice_params, axes, INT_LIST, DEFAULT("")),
                           ATTRIBUTE(clarion_slice_params, starts, INT_LIST, REQUIRED),
                           ATTRIBUTE(clarion_slice_params, ends, INT_LIST, REQUIRED),
                           ATTRIBUTE(clarion_slice_params, steps, INT_LIST, DEFAULT(""))),
                plan_slice, NULL, "x[start:end:step] on each of axes, by Python's rules");

const op_def as_strided_op =
    MOVEMENT_OP(as_strided, ONE_INPUT,
                ATTRIBUTES(ATTRIBUTE(clarion_as_strided_params, shape, INT_LIST, REQUIRED),
                           ATTRIBUTE(clarion_as_strided_params, strides, INT_LIST, REQUIRED),
                           ATTRIBUTE(clarion_as_strided_params, offset, INT, OPTIONAL)),
                plan_as_strided, NULL, "any view of x's buffer; the offset is x's by default");

const op_def item_op =
    MOVEMENT_OP(item, ONE_INPUT, ATTRIBUTES(LIST_ATTRIBUTE("indices", DEFAULT(""))), plan_item,
                NULL, "one element, by an index for each axis or one row-major index");

clarion_status clarion_slice(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                             const int64_t *starts, const int64_t *ends, const int64_t *steps,
                             size_t count, clarion_tensor **out)
{
    clarion_slice_params params = {.axes = {axes, axes ? count : 0},
                                   .starts = {starts, count},
                                   .ends = {ends, count},
                                   .steps = {steps, steps ? count : 0}};
    return op_run_one(&slice_op, device, &x, 1, &params, out);
}

clarion_status clarion_as_strided(clarion_device *device, clarion_tensor *x, const int64_t *sizes,
                                  const int64_t *strides, size_t rank, int64_t offset,
                                  clarion_tensor **out)
{
    clarion_as_strided_params params = {
        .shape = {sizes, rank}, .strides = {strides, rank}, .offset = clarion_scalar_int(offset)};
    return op_run_one(&as_strided_op, device, &x, 1, &params, out);
}

clarion_status clarion_item(clarion_device *device, clarion_tensor *x, const int64_t *indices,
                            size_t count, clarion_scalar *value)
{
    REQUIRE(value);
    clarion_list_params params = {.list = {indices, count}};
    clarion_tensor *element = NULL;
    TRY(op_run_one(&item_op, device, &x, 1, &params, &element));

    char bytes[MAX_ITEM_SIZE];
    clarion_status status =
        clarion_tensor_read(device, element, bytes, clarion_tensor_itemsize(element));
    if (status == CLARION_OK)
        *value = scalar_load(element->dtype, bytes);
    clarion_tensor_release(element);
    return status;
}
