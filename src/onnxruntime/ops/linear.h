/* Running a matmul whose weight is packed, in floats or quantised. */
#ifndef ONNXRUNTIME_OPS_LINEAR_H
#define ONNXRUNTIME_OPS_LINEAR_H

#include "onnxruntime/ops/context.h"

/* Set the outputs of a node with a `layer`. */
void linear_run(op_context *ctx);

/* Whether a MatMulNBits lets its input be rounded to int8. */
static inline bool allows_int8_activations(const node *n)
{
    return attribute_int(n, "accuracy_level", 0) == 4;
}

#endif
