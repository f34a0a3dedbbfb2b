/* Helpers for views and attributes, and the row of an op that only moves elements. */
#ifndef OPS_COMMON_MOVEMENT_H
#define OPS_COMMON_MOVEMENT_H

#include "dispatch/op.h"

/* Such an op has one output. `run` is NULL if it only makes views. */
#define MOVEMENT_OP(symbol, name, family, input_list, attribute_list, planner, run, formula)       \
    {                                                                                              \
        .info = OP_INFO(CLARION_OP_##symbol, name, family, DTYPES_ALL, 0, formula),                \
        .inputs = (input_list), .attributes = (attribute_list),                                    \
        .outputs = PARAMETERS(TENSOR("out")), .traits = OP_ALWAYS_NATIVE, .plan = (planner),       \
        .native = (run),                                                                           \
    }

#define ONE_INPUT PARAMETERS(TENSOR("x"))

/* Another view of a stored tensor, by value. Nothing may keep it. */
clarion_tensor tensor_alias(const clarion_tensor *t, const layout *l);

/* tensor_copy(), between other views of the two tensors' buffers. */
clarion_status copy_between(clarion_device *device, const clarion_tensor *target, const layout *to,
                            const clarion_tensor *source, const layout *from);

/* Refuse a result of this rank. */
clarion_status check_rank(size_t rank);

/* The rank must be below MAX_RANK. */
void layout_insert_axis(layout *l, size_t axis, int64_t size, int64_t stride);
void layout_remove_axis(layout *l, size_t axis);

/* The part of `l` that has `size` positions along `axis`, from `start` on. */
layout layout_narrow(const layout *l, size_t axis, int64_t start, int64_t size);

/* `l` with only the `axes`, in their order. */
layout layout_pick(const layout *l, const size_t *axes, size_t count);

/* The tensor's layout, with rank 0 as a row of one. */
layout layout_as_rows(const clarion_tensor *t);

/* The first attribute, as an axis of the first input. */
clarion_status find_axis(const op_call *call, size_t *axis);

/* A DTYPE attribute, unless it is unset or CLARION_DTYPE_NONE. */
clarion_dtype dtype_or(const op_value *attribute, clarion_dtype fallback);

#endif
