#include "core/layout.h"

#include <inttypes.h>

clarion_status shape_make(const int64_t *sizes, size_t rank, shape *out, clarion_message *error)
{
    if (rank > MAX_RANK)
        return FAIL(error, CLARION_ERR_SHAPE, "rank %zu is past the limit of %d", rank, MAX_RANK);
    if (rank > 0 && !sizes)
        return FAIL(error, CLARION_ERR_VALUE, "the shape is NULL, but its rank is %zu", rank);
    out->rank = rank;
    for (size_t axis = 0; axis < rank; axis++)
        out->sizes[axis] = sizes[axis];
    return shape_check(out, error);
}

clarion_status shape_check(const shape *s, clarion_message *error)
{
    int64_t product = 1;
    for (size_t axis = 0; axis < s->rank; axis++) {
        if (s->sizes[axis] < 0)
            return FAIL(error, CLARION_ERR_SHAPE, "the shape %s has a negative size",
                        format_shape(s).text);
        if (__builtin_mul_overflow(product, max_i64(s->sizes[axis], 1), &product) ||
            product > MAX_ELEMENTS)
            return FAIL(error, CLARION_ERR_SHAPE, "the shape %s is past the limit of 2^56 elements",
                        format_shape(s).text);
    }
    return CLARION_OK;
}

int64_t shape_count(const shape *s)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < s->rank; axis++)
        count *= s->sizes[axis];
    return count;
}

bool shape_equal(const shape *a, const shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (size_t axis = 0; axis < a->rank; axis++)
        if (a->sizes[axis] != b->sizes[axis])
            return false;
    return true;
}

/* The size of the axis that is `back` from the last, or 1 if there is none. */
static int64_t size_from_end(const shape *s, size_t back)
{
    return back < s->rank ? s->sizes[s->rank - 1 - back] : 1;
}

bool shape_broadcast(shape *s, const shape *other)
{
    shape result = {.rank = s->rank > other->rank ? s->rank : other->rank};
    for (size_t back = 0; back < result.rank; back++) {
        int64_t a = size_from_end(s, back);
        int64_t b = size_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return false;
        result.sizes[result.rank - 1 - back] = a == 1 ? b : a;
    }
    *s = result;
    return true;
}

bool shape_broadcasts_to(const shape *from, const shape *to)
{
    shape joint = *to;
    return shape_broadcast(&joint, from) && shape_equal(&joint, to);
}

clarion_status axis_resolve(int64_t axis, size_t rank, const char *name, size_t *out,
                            clarion_message *error)
{
    int64_t limit = max_i64((int64_t)rank, 1);
    if (axis < -limit || axis >= limit)
        return FAIL(error, CLARION_ERR_AXIS,
                    "%s %" PRId64 " is outside [%" PRId64 ", %" PRId64 "], for rank %zu", name,
                    axis, -limit, limit - 1, rank);
    *out = (size_t)(axis < 0 ? axis + limit : axis);
    return CLARION_OK;
}

clarion_status axes_resolve(const int64_t *axes, size_t count, size_t rank, uint64_t *mask,
                            clarion_message *error)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        size_t axis;
        TRY(axis_resolve(axes[i], rank, "axis", &axis, error));
        if (seen >> axis & 1)
            return FAIL(error, CLARION_ERR_AXIS, "the axes %s name axis %zu twice",
                        format_list(axes, count).text, axis);
        seen |= (uint64_t)1 << axis;
    }
    *mask = rank ? seen : 0;
    return CLARION_OK;
}

clarion_status layout_make(const int64_t *sizes, const int64_t *strides, size_t rank,
                           int64_t offset, layout *out, clarion_message *error)
{
    shape s;
    TRY(shape_make(sizes, rank, &s, error));
    *out = layout_row_major(&s);
    out->offset = offset;
    for (size_t axis = 0; strides && axis < rank; axis++)
        out->strides[axis] = strides[axis];
    return CLARION_OK;
}

layout layout_row_major(const shape *s)
{
    layout l = {.shape = *s};
    int64_t stride = 1;
    for (size_t axis = s->rank; axis-- > 0;) {
        l.strides[axis] = stride;
        stride *= max_i64(s->sizes[axis], 1);
    }
    return l;
}

bool layout_is_row_major(const layout *l)
{
    bool is_dense = true;
    int64_t count = 1;
    for (size_t axis = l->shape.rank; axis-- > 0; count *= l->shape.sizes[axis])
        is_dense = is_dense && (l->shape.sizes[axis] == 1 || l->strides[axis] == count);
    return is_dense || count == 0;
}

bool layout_same_offsets(const layout *a, const layout *b)
{
    for (size_t axis = 0; axis < a->shape.rank; axis++)
        if (a->shape.sizes[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return a->offset == b->offset;
}

layout layout_broadcast(const layout *l, const shape *to)
{
    layout result = {.shape = *to, .offset = l->offset};
    size_t added = to->rank - l->shape.rank;
    for (size_t axis = 0; axis < l->shape.rank; axis++)
        result.strides[added + axis] = l->shape.sizes[axis] == 1 ? 0 : l->strides[axis];
    return result;
}

bool layout_reshape(const layout *l, const shape *to, layout *out)
{
    layout result = layout_row_major(to);
    result.offset = l->offset;
    if (shape_count(to) == 0) {
        *out = result;
        return true;
    }

    /* From the innermost axis out, each new axis takes a factor from an evenly spaced run of
     * old elements. The run grows by further old axes for as long as they keep its spacing. */
    size_t old_axis = l->shape.rank;
    int64_t run = 1;
    int64_t spacing = 1;
    for (size_t axis = to->rank; axis-- > 0;) {
        while (run % to->sizes[axis] != 0) {
            old_axis--;
            if (l->shape.sizes[old_axis] == 1)
                continue;
            if (run == 1)
                spacing = l->strides[old_axis];
            else if (l->strides[old_axis] != spacing * run)
                return false;
            run *= l->shape.sizes[old_axis];
        }
        result.strides[axis] = spacing;
        spacing *= to->sizes[axis];
        run /= to->sizes[axis];
    }
    *out = result;
    return true;
}

bool layout_extent(const layout *l, extent *out)
{
    int64_t low = l->offset;
    int64_t high = l->offset;
    for (size_t axis = 0; axis < l->shape.rank; axis++) {
        int64_t last_offset;
        if (__builtin_mul_overflow(l->shape.sizes[axis] - 1, l->strides[axis], &last_offset))
            return false;
        int64_t *end = last_offset < 0 ? &low : &high;
        if (__builtin_add_overflow(*end, last_offset, end))
            return false;
    }
    if (low < -MAX_ELEMENTS || high > MAX_ELEMENTS)
        return false;
    *out = (extent){.first = low, .count = high - low + 1};
    return true;
}

layout layout_of_view(const clarion_view *view)
{
    layout l = {.shape.rank = view->rank, .offset = view->offset};
    for (size_t axis = 0; axis < view->rank; axis++) {
        l.shape.sizes[axis] = view->shape[axis];
        l.strides[axis] = view->strides[axis];
    }
    return l;
}

clarion_view view_of_layout(const layout *l, clarion_buffer *buffer, clarion_dtype dtype)
{
    return (clarion_view){
        .buffer = buffer,
        .offset = l->offset,
        .shape = l->shape.sizes,
        .strides = l->strides,
        .rank = (uint32_t)l->shape.rank,
        .dtype = dtype,
    };
}

int64_t view_count(const clarion_view *view)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}
