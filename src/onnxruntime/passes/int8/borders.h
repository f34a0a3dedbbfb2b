/* Quantised tensors at the borders of partitions. */
#ifndef ONNXRUNTIME_PASSES_INT8_BORDERS_H
#define ONNXRUNTIME_PASSES_INT8_BORDERS_H

#include "onnxruntime/base/ort.h"
#include "onnxruntime/graph/graph.h"

/* Whether it is a QuantizeLinear or a DequantizeLinear that the CPU provider has no kernel for. */
bool conversion_is_too_new(const node *n);

/*
 * Take the rows from the QuantizeLinear and DequantizeLinear nodes around a node that is left.
 * Codes then cross the border instead of floats, a weight does not cross it at all, and the CPU
 * provider sees a whole group.
 */
clarion_status leave_conversions_at_borders(graph *g, const OrtLogger *logger);

#endif
