/* What the gathers and the scatters share: checks of an index, and the reading of one in a rule. */
#ifndef OPS_INDEXING_INDEX_H
#define OPS_INDEXING_INDEX_H

#include "dispatch/op.h"

enum { X, INDEX, UPDATES };

/* Check an index that has a value for each element, as gather_elements has. */
clarion_status check_element_index(const op_call *call, size_t axis);

/* Check one whose last axis holds coordinates, as gather_nd has. Give the shape that it selects. */
clarion_status find_shape_of_slices(const op_call *call, int64_t batch, shape *slices);

/* Check that the updates have the dtype of x, and the shape that the index selects. */
clarion_status check_updates(const op_call *call, const shape *selected);

/* The status of an indexing primitive, which a backend may not decline. */
clarion_status unless_declined(const op_call *call, clarion_status status);

/* The primitive, on tensors that have the shapes that it asks for. */
clarion_status gather_primitive(const op_call *call, const clarion_tensor *target,
                                const clarion_tensor *source, const clarion_tensor *index,
                                size_t axis);

/*
 * Add the indices `i`, into an axis of this size and stride, to the i64 `offsets`. Both have one
 * shape, of rank 1 or more. An index that is out of range defers its error, and makes its offset so
 * negative that it stays out of range.
 */
clarion_status add_component(const op_call *call, clarion_tensor *offsets, clarion_tensor *i,
                             int64_t axis_size, int64_t axis_stride);

#endif
