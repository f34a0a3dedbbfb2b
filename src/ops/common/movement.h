/* Helpers for views and attributes, and the row of an op that only moves elements. */
#ifndef OPS_COMMON_MOVEMENT_H
#define OPS_COMMON_MOVEMENT_H

#include "dispatch/op.h"

/* Such an op has one output. `run` is NULL if it only makes views. */
#define MOVEMENT_OP(name, input_list, attribute_list, planner, run, formula)                       \
    {                                                                                              \
        OP_ROW(name, DTYPES_ALL, 0, formula),                                                      \
            .inputs = (input_list), .attributes = (attribute_list),                                \
            .outputs = PARAMETERS(TENSOR("out")), .traits = OP_ALWAYS_NATIVE, .plan = (planner),   \
            .rule = (run),                                                                         \
    }

#define DTYPES_INDEX (CLARION_DTYPE_BIT(CLARION_I32) | CLARION_DTYPE_BIT(CLARION_I64))

#define ONE_INPUT PARAMETERS(TENSOR("x"))
#define AXIS_ATTRIBUTE(...) ATTRIBUTE(clarion_axis_params, axis, INT, __VA_ARGS__)
#define LIST_ATTRIBUTE(name, ...)                                                                  \
    NAMED_ATTRIBUTE(name, clarion_list_params, list, INT_LIST, __VA_ARGS__)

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

/* The attribute of an op that has clarion_axis_params, or clarion_list_params. */
static inline int64_t axis_of(const op_call *call)
{
    return ((const clarion_axis_params *)call->params)->axis;
}

static inline const clarion_int_list *list_of(const op_call *call)
{
    return &((const clarion_list_params *)call->params)->list;
}

/* axis_of(), resolved as an axis of the first input. */
clarion_status find_axis(const op_call *call, size_t *axis);

static inline clarion_dtype dtype_or(clarion_dtype dtype, clarion_dtype fallback)
{
    return dtype == CLARION_DTYPE_NONE ? fallback : dtype;
}

#endif
