/* What fuse_int8() does to DequantizeLinear nodes that belong to no product. */
#ifndef ONNXRUNTIME_PASSES_INT8_DEQUANTIZERS_H
#define ONNXRUNTIME_PASSES_INT8_DEQUANTIZERS_H

#include "onnxruntime/graph/int8.h"

/* Let operators that only move or choose elements work on codes, and not on their real values. */
void keep_codes(graph *g);

/* Make the result of `n` a constant, if `n` dequantises a constant scalar or vector. */
clarion_status fold_dequantized_vector(graph *g, const node *n);

#endif
