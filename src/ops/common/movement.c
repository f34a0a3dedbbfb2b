#include "ops/common/movement.h"

clarion_tensor tensor_alias(const clarion_tensor *t, const layout *l)
{
    return (clarion_tensor){
        .references = 1,
        .kind = TENSOR_STORED,
        .dtype = t->dtype,
        .layout = *l,
        .storage = t->storage,
    };
}

clarion_status copy_between(clarion_device *device, const clarion_tensor *target, const layout *to,
                            const clarion_tensor *source, const layout *from)
{
    clarion_tensor target_view = tensor_alias(target, to);
    clarion_tensor source_view = tensor_alias(source, from);
    return tensor_copy(device, &target_view, &source_view);
}

clarion_status check_rank(size_t rank)
{
    if (rank > MAX_RANK)
        return REFUSE(CLARION_ERR_SHAPE, "the result would have rank %zu, past the limit of %d",
                      rank, MAX_RANK);
    return CLARION_OK;
}

void layout_insert_axis(layout *l, size_t axis, int64_t size, int64_t stride)
{
    for (size_t k = l->shape.rank++; k > axis; k--) {
        l->shape.sizes[k] = l->shape.sizes[k - 1];
        l->strides[k] = l->strides[k - 1];
    }
    l->shape.sizes[axis] = size;
    l->strides[axis] = stride;
}

void layout_remove_axis(layout *l, size_t axis)
{
    l->shape.rank--;
    for (size_t k = axis; k < l->shape.rank; k++) {
        l->shape.sizes[k] = l->shape.sizes[k + 1];
        l->strides[k] = l->strides[k + 1];
    }
}

layout layout_narrow(const layout *l, size_t axis, int64_t start, int64_t size)
{
    layout part = *l;
    part.shape.sizes[axis] = size;
    /* An empty view keeps its offset, which is known to be within the buffer. */
    if (shape_count(&part.shape) > 0)
        part.offset += start * l->strides[axis];
    return part;
}

layout layout_pick(const layout *l, const size_t *axes, size_t count)
{
    layout picked = {.shape.rank = count, .offset = l->offset};
    for (size_t i = 0; i < count; i++) {
        picked.shape.sizes[i] = l->shape.sizes[axes[i]];
        picked.strides[i] = l->strides[axes[i]];
    }
    return picked;
}

layout layout_as_rows(const clarion_tensor *t)
{
    layout l = t->layout;
    if (l.shape.rank == 0)
        layout_insert_axis(&l, 0, 1, 1);
    return l;
}

clarion_status find_axis(const op_call *call, size_t *axis)
{
    size_t rank = tensor_shape(call->inputs[0])->rank;
    return axis_resolve(axis_of(call), rank, "axis", axis, last_error());
}
