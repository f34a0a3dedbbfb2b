#ifndef ONNXRUNTIME_OPS_SHAPE_H
#define ONNXRUNTIME_OPS_SHAPE_H

#include "onnxruntime/ops/context.h"

/* Set the output of a Shape node to these sizes, from its `start` to its `end`. */
void yield_sizes(op_context *ctx, shape size);

#endif
