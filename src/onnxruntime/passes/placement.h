/* Deciding what is shape arithmetic, and so runs on the host. */
#ifndef ONNXRUNTIME_PASSES_PLACEMENT_H
#define ONNXRUNTIME_PASSES_PLACEMENT_H

#include "onnxruntime/graph/graph.h"

/* Set each node's `location`. */
clarion_status place_nodes(graph *g);

/* Set each value's `wanted`, once the nodes are final. */
void place_values(graph *g);

/* Where a node takes an input from. */
location location_of_input(const node *n, size_t input);

#endif
