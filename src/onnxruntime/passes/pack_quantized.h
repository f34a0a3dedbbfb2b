/* Packing a layer's quantised weight. */
#ifndef ONNXRUNTIME_PASSES_PACK_QUANTIZED_H
#define ONNXRUNTIME_PASSES_PACK_QUANTIZED_H

#include "onnxruntime/graph/layer.h"
#include "onnxruntime/ops/context.h"

/* Pack the weight of the context's layer, followed by those that were merged into it. */
void pack_quantized(op_context *ctx, clarion_packed_weight **packed);

/*
 * Add to `key` all that pack_quantized() reads of one weight. Shapes are no part of it, so an
 * embedding finds the matmul that it is tied to even if ONNX Runtime has reshaped its codes.
 */
void add_quantized_weight(digest *key, const quantized_weight *w);

#endif
