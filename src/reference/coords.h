/* Elements by their coordinates, for the ops whose definitions are written that way. */
#ifndef REFERENCE_COORDS_H
#define REFERENCE_COORDS_H

#include "reference/elements.h"

typedef struct coord {
    int64_t at[MAX_RANK]; /* Those past a view's rank are ignored. */
    bool is_past_end;
} coord;

/* The element with this row-major position. */
coord coord_at(const clarion_view *view, int64_t position);

/* Go to the next element in row-major order. */
void coord_step(coord *c, const clarion_view *view);

#define FOR_EACH_COORD(c, view)                                                                    \
    for (coord c = {.is_past_end = view_count(view) == 0}; !(c).is_past_end; coord_step(&(c), view))

/* What element_load() and element_store() take. */
static inline int64_t coord_offset(const clarion_view *view, const coord *c)
{
    int64_t offset = view->offset;
    for (size_t axis = 0; axis < view->rank; axis++)
        offset += c->at[axis] * view->strides[axis];
    return offset;
}

/* Bit for bit if the dtypes agree, and otherwise as a cast. */
void element_copy(const clarion_view *target, const coord *to, const clarion_view *source,
                  const coord *from);

/* A negative index counts from the end. */
static inline int64_t from_end(int64_t index, int64_t size)
{
    return index < 0 ? index + size : index;
}

/* Have the next wait report that `index` is outside an axis of `size`. */
void defer_bad_index(clarion_queue *queue, clarion_op op, int64_t index, int64_t size);

/* An index tensor, and where a bad value in it is reported. */
typedef struct indexer {
    clarion_queue *queue;
    clarion_op op;
    const clarion_view *index;
} indexer;

/* Read an index into an axis of `size`. One that is out of range defers an error: false. */
bool read_index(const indexer *ix, const coord *c, int64_t size, int64_t *position);

/* For these two, rank 0 counts as one axis of size 1. */

static inline size_t axis_index(int64_t axis, size_t rank)
{
    return (size_t)from_end(axis, max_i64((int64_t)rank, 1));
}

static inline int64_t axis_size(const clarion_view *view, size_t axis)
{
    return view->rank ? view->shape[axis] : 1;
}

/* Append sizes[first] to sizes[end - 1]. */
void shape_append(shape *s, const int64_t *sizes, size_t first, size_t end);

shape shape_of_view(const clarion_view *view);

/* Fail if libclarion planned another shape than the op's definition gives. */
clarion_status check_output_shape(const clarion_view *output, const shape *defined,
                                  clarion_message *error);

#endif
