/* Shapes and strides. */
#ifndef CORE_LAYOUT_H
#define CORE_LAYOUT_H

#include "core/dtype.h"

enum { MAX_RANK = 12 };

/* The limit on a shape's product, zeros aside. It keeps byte offsets far from overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 56)

typedef struct shape {
    size_t rank;
    int64_t sizes[MAX_RANK];
} shape;

/* Where a tensor's elements lie in its buffer. */
typedef struct layout {
    shape shape;
    int64_t strides[MAX_RANK];
    int64_t offset;
} layout;

/* The elements from the lowest to the highest that a layout touches. */
typedef struct extent {
    int64_t first;
    int64_t count;
} extent;

/* Copy a caller's sizes, if they are within the limits. */
clarion_status shape_make(const int64_t *sizes, size_t rank, shape *out, clarion_message *error);

/* Refuse negative sizes, and a product past MAX_ELEMENTS. */
clarion_status shape_check(const shape *s, clarion_message *error);

int64_t shape_count(const shape *s);
bool shape_equal(const shape *a, const shape *b);

/* Widen `s` to the shape that it and `other` broadcast to. If there is none, leave it; false. */
bool shape_broadcast(shape *s, const shape *other);

/* Whether `from` broadcasts to exactly `to`. */
bool shape_broadcasts_to(const shape *from, const shape *to);

static inline short_text format_shape(const shape *s)
{
    return format_list(s->sizes, s->rank);
}

/* Make a caller's axis non-negative. Rank 0 takes 0 and -1. `name` is for the message. */
clarion_status axis_resolve(int64_t axis, size_t rank, const char *name, size_t *out,
                            clarion_message *error);

/* Make a caller's axes a bit mask, and refuse repeats. Rank 0 gives an empty mask. */
clarion_status axes_resolve(const int64_t *axes, size_t count, size_t rank, uint64_t *mask,
                            clarion_message *error);

/* Copy a caller's view, if its shape is within the limits. NULL `strides` are row-major. */
clarion_status layout_make(const int64_t *sizes, const int64_t *strides, size_t rank,
                           int64_t offset, layout *out, clarion_message *error);

layout layout_row_major(const shape *s);
bool layout_is_row_major(const layout *l);

/* Whether both give every index the same offset. They must have one shape. */
bool layout_same_offsets(const layout *a, const layout *b);

/* `l` seen with the shape `to`, which it must broadcast to. */
layout layout_broadcast(const layout *l, const shape *to);

/* `l` seen with another shape of the same count, in row-major order. False if that needs a copy. */
bool layout_reshape(const layout *l, const shape *to, layout *out);

/* For a layout that is not empty. False if an offset overflows. */
bool layout_extent(const layout *l, extent *out);

/* The view's rank must be at most MAX_RANK. */
layout layout_of_view(const clarion_view *view);

/* The view borrows the arrays of `l`. */
clarion_view view_of_layout(const layout *l, clarion_buffer *buffer, clarion_dtype dtype);

int64_t view_count(const clarion_view *view);

#endif
