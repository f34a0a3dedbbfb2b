/* The table of all ops. */
#ifndef DISPATCH_OP_TABLE_H
#define DISPATCH_OP_TABLE_H

#include "core/elementwise.h"
#include "dispatch/op.h"

/* The table has these, in the order of elementwise.def, and then the ops of ops.def. */
extern const op_def elementwise_ops[ELEMENTWISE_ROW_COUNT];

/* NULL if no op has this id. */
const op_def *op_by_id(clarion_op id);

/* If no op has this name, the message suggests the nearest. */
clarion_status op_by_name(const char *name, const op_def **op);

/* The position of the attribute with this name. If there is none, the message lists them. */
clarion_status op_attribute_index(const op_def *op, const char *name, size_t *index);

#endif
