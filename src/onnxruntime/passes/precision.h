/*
 * Which of a graph's f16 and bf16 values are stored as f32.
 *
 * The CPU provider computes such graphs in f32, and models rely on it: the squares in an RMS norm
 * pass f16's largest value. So a value is stored as a half only where that loses nothing that the
 * model has not asked to lose.
 */
#ifndef ONNXRUNTIME_PASSES_PRECISION_H
#define ONNXRUNTIME_PASSES_PRECISION_H

#include "onnxruntime/graph/graph.h"

/*
 * Widen each half value that is the result of arithmetic and an operand of more. These stay halves:
 * inputs, constants, results of a Cast, copies of those, and values that only leave the partition.
 */
clarion_status widen_activations(graph *g);

/* Widen each constant that every one of its users would otherwise widen in each run. */
clarion_status widen_constants(graph *g);

/* Whether `n` must be given its input `k`, which is stored as a half, as f32. */
bool needs_wide_input(const node *n, size_t k);

#endif
