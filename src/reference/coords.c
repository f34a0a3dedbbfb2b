#include "reference/coords.h"

#include <string.h>

#include "core/fault.h"

coord coord_at(const clarion_view *view, int64_t position)
{
    coord c = {0};
    for (size_t axis = view->rank; axis-- > 0; position /= view->shape[axis])
        c.at[axis] = position % view->shape[axis];
    return c;
}

void coord_step(coord *c, const clarion_view *view)
{
    for (size_t axis = view->rank; axis-- > 0; c->at[axis] = 0)
        if (++c->at[axis] < view->shape[axis])
            return;
    c->is_past_end = true;
}

void element_copy(const clarion_view *target, const coord *to, const clarion_view *source,
                  const coord *from)
{
    int64_t target_offset = coord_offset(target, to);
    int64_t source_offset = coord_offset(source, from);
    if (target->dtype == source->dtype)
        memmove(element_address(target, target_offset), element_address(source, source_offset),
                (size_t)dtype_size(target->dtype));
    else
        element_store(target, target_offset, element_load(source, source_offset));
}

void defer_bad_index(clarion_queue *queue, clarion_op op, int64_t index, int64_t size)
{
    clarion_message message;
    fault_describe(&message, CLARION_ERR_INDEX, op, index, size);
    queue_defer(queue, CLARION_ERR_INDEX, "%s", message.text);
}

bool read_index(const indexer *ix, const coord *c, int64_t size, int64_t *position)
{
    int64_t index = element_load(ix->index, coord_offset(ix->index, c)).integer;
    if (index < -size || index >= size) {
        defer_bad_index(ix->queue, ix->op, index, size);
        return false;
    }
    *position = from_end(index, size);
    return true;
}

void shape_append(shape *s, const int64_t *sizes, size_t first, size_t end)
{
    for (size_t axis = first; axis < end; axis++)
        s->sizes[s->rank++] = sizes[axis];
}

shape shape_of_view(const clarion_view *view)
{
    shape s = {0};
    shape_append(&s, view->shape, 0, view->rank);
    return s;
}

clarion_status check_output_shape(const clarion_view *output, const shape *defined,
                                  clarion_message *error)
{
    shape planned = shape_of_view(output);
    if (!shape_equal(&planned, defined))
        return FAIL(error, CLARION_ERR_SHAPE, "the output is %s, but the op's definition gives %s",
                    format_shape(&planned).text, format_shape(defined).text);
    return CLARION_OK;
}
