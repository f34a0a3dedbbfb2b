/* Putting the layers' constants on the device. */
#ifndef ONNXRUNTIME_WEIGHTS_H
#define ONNXRUNTIME_WEIGHTS_H

#include "onnxruntime/graph.h"

/* Give each layer its `packed` weight and its `bias_tensor`, with any batch norm folded in. */
clarion_status pack_weights(graph *g, clarion_device *device);

#endif
