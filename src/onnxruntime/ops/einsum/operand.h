/*
 * A tensor whose axes are labels. It has a stride for each, so a transposition or a diagonal costs
 * nothing, and an intermediate result may have more axes than a tensor can.
 */
#ifndef ONNXRUNTIME_OPS_EINSUM_OPERAND_H
#define ONNXRUNTIME_OPS_EINSUM_OPERAND_H

#include "onnxruntime/ops/einsum/equation.h"

typedef struct operand {
    clarion_tensor *base; /* Any view of its buffer. */
    int64_t offset;
    label_set labels; /* Without those along which it has a size of 1. */
    int64_t strides[LABEL_COUNT];
} operand;

/* Labels that merge into one axis, from the slowest to the fastest. */
typedef struct label_group {
    size_t count;
    int labels[LABEL_COUNT];
} label_group;

operand operand_of_term(clarion_tensor *x, const term *t);

/* x has an axis for each group. */
operand operand_of_groups(const equation *e, clarion_tensor *x, const label_group *groups);

/* Some of its labels, in the order of memory. */
label_group operand_order(const operand *x, label_set labels);

/* A view with an axis for each label of the term. */
clarion_tensor *operand_as_term(op_context *ctx, const equation *e, const operand *x,
                                const term *t);

/* A tensor with an axis for each group: a view if the strides allow one, and otherwise a copy. */
clarion_tensor *operand_as_groups(op_context *ctx, const equation *e, const operand *x,
                                  const label_group *groups, size_t count);

#endif
