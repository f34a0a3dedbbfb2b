/* Putting constants on the device. */
#ifndef ONNXRUNTIME_PASSES_WEIGHTS_H
#define ONNXRUNTIME_PASSES_WEIGHTS_H

#include "onnxruntime/graph/graph.h"
#include "onnxruntime/graph/store.h"

/* A copy of a constant, in its stored dtype. One that is mapped is paged out as it goes. */
clarion_status upload_constant(clarion_device *device, const value *v, clarion_tensor **copy);

/*
 * Give each layer its `packed` weight and its `bias_tensor`, with any batch norm folded in, and
 * pack the inputs that operator_packs() names. They last as long as the lease.
 */
clarion_status pack_weights(graph *g, store_lease *lease, clarion_device *device);

#endif
