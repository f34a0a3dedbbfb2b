/* Running a matmul whose weight is packed, in floats or quantised. */
#ifndef ONNXRUNTIME_OPS_LINEAR_H
#define ONNXRUNTIME_OPS_LINEAR_H

#include "onnxruntime/ops/context.h"

/* Set the outputs of a node with a `layer`. */
void linear_run(op_context *ctx);

/* The shape of its result, with the channels of all the layers that were merged. */
shape linear_product_shape(const op_context *ctx);

/* Set its outputs from that result. Each merged layer's is a view of its channels. */
void linear_set_outputs(op_context *ctx, clarion_tensor *y);

/* Whether a MatMulNBits lets its input be rounded to int8. */
static inline bool allows_int8_activations(const node *n)
{
    return attribute_int(n, "accuracy_level", 0) == 4;
}

#endif
