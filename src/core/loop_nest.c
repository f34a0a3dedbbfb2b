#include "core/loop_nest.h"

static int64_t order_key(const clarion_view *leader, size_t axis)
{
    return leader->strides[axis] == 0 ? INT64_MAX : abs_i64(leader->strides[axis]);
}

/* List the axes to loop over, innermost first, and return how many there are. */
static size_t order_axes(const clarion_view *first, const clarion_view *leader, uint64_t axes,
                         size_t order[MAX_RANK])
{
    size_t count = 0;
    for (size_t axis = first->rank; axis-- > 0;) {
        if (!(axes >> axis & 1) || first->shape[axis] == 1)
            continue;
        size_t at = count++;
        for (; leader && at > 0 && order_key(leader, order[at - 1]) > order_key(leader, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}

static bool continues_loop(const loop *inner, const clarion_view *const *views, size_t view_count,
                           size_t axis)
{
    for (size_t i = 0; i < view_count; i++)
        if (views[i]->strides[axis] != inner->strides[i] * inner->size)
            return false;
    return true;
}

void loop_nest_make(loop_nest *nest, const clarion_view *const *views, size_t view_count,
                    uint64_t axes, int leader)
{
    size_t order[MAX_RANK];
    size_t axis_count =
        order_axes(views[0], leader == ROW_MAJOR_ORDER ? NULL : views[leader], axes, order);

    nest->operand_count = view_count;
    nest->depth = 0;
    for (size_t k = 0; k < axis_count; k++) {
        size_t axis = order[k];
        if (k > 0 && continues_loop(&nest->loops[nest->depth - 1], views, view_count, axis)) {
            nest->loops[nest->depth - 1].size *= views[0]->shape[axis];
            continue;
        }
        loop *added = &nest->loops[nest->depth++];
        added->size = views[0]->shape[axis];
        for (size_t i = 0; i < view_count; i++)
            added->strides[i] = views[i]->strides[axis];
    }

    if (nest->depth == 0) {
        /* Stride 1, so that a lone element shares the programs of contiguous tensors. */
        nest->loops[nest->depth++].size = 1;
        for (size_t i = 0; i < view_count; i++)
            nest->loops[0].strides[i] = 1;
    }
}

int64_t loop_nest_count(const loop_nest *nest, size_t first)
{
    int64_t count = 1;
    for (size_t i = first; i < nest->depth; i++)
        count *= nest->loops[i].size;
    return count;
}
