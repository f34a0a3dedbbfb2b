/*
 * A layer's residual and activation, during a run. Add may broadcast either operand, which only a
 * run can tell. The layer then takes neither, and they follow it as ops of their own.
 */
#ifndef ONNXRUNTIME_OPS_EPILOGUE_H
#define ONNXRUNTIME_OPS_EPILOGUE_H

#include "onnxruntime/graph/layer.h"
#include "onnxruntime/ops/context.h"

typedef struct epilogue {
    clarion_tensor *residual; /* These two are for the layer, and may be NULL. */
    const clarion_activation *activation;
    bool is_deferred; /* If so, the layer must not round its sums to a half. */
} epilogue;

/* `product` is the shape of the layer's result before the Add, with ONNX's order of axes. */
epilogue epilogue_for(const op_context *ctx, const shape *product);

/* Apply the epilogue to the layer's result, if it was deferred. */
clarion_tensor *epilogue_finish(op_context *ctx, epilogue e, clarion_tensor *y);

#endif
