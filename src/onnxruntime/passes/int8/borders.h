/* Quantised tensors at the borders of partitions. */
#ifndef ONNXRUNTIME_PASSES_INT8_BORDERS_H
#define ONNXRUNTIME_PASSES_INT8_BORDERS_H

#include "onnxruntime/graph/graph.h"

/* Whether it is a QuantizeLinear or a DequantizeLinear that the CPU provider has no kernel for. */
bool conversion_is_too_new(const node *n);

/*
 * Mark the QuantizeLinear and DequantizeLinear nodes around a node that is left, by their
 * positions, to be left too. Codes then cross the border instead of floats, a weight does not cross
 * it at all, and the CPU provider sees a whole group.
 */
clarion_status find_conversions_at_borders(graph *g, bool *is_at_border);

#endif
