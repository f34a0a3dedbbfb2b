/* Einsum's equation. */
#ifndef ONNXRUNTIME_OPS_EINSUM_EQUATION_H
#define ONNXRUNTIME_OPS_EINSUM_EQUATION_H

#include "onnxruntime/ops/context.h"

/* A label is a number: first the axes of the ellipsis, aligned at its end; then A to Z; a to z. */
enum { LABEL_COUNT = MAX_RANK + 2 * 26 };

typedef uint64_t label_set;

_Static_assert(LABEL_COUNT <= 64, "a label_set has a bit for each label");

static inline label_set label_bit(int label)
{
    return (label_set)1 << label;
}

/* The label of each axis of a tensor. */
typedef struct term {
    size_t rank;
    int labels[MAX_RANK];
} term;

typedef struct equation {
    term *inputs; /* One for each of the node's. The context owns them. */
    term output;
    int64_t sizes[LABEL_COUNT]; /* After broadcasting. An unused label has 1. */
} equation;

/* Parse the node's equation, and check the shapes of its inputs against it. */
clarion_status equation_read(op_context *ctx, equation *e);

#endif
