/* Where a plan computes more precisely than its graph says. */
#ifndef ONNXRUNTIME_PRECISION_H
#define ONNXRUNTIME_PRECISION_H

#include "onnxruntime/graph.h"

/*
 * Keep attention's probabilities in f32 from a softmax of halves to the product that they weight,
 * as the CPU provider does. Rounded, they would no longer sum to 1.
 */
clarion_status widen_probabilities(graph *g);

#endif
