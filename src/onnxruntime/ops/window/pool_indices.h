/* MaxPool's second output. */
#ifndef ONNXRUNTIME_OPS_WINDOW_POOL_INDICES_H
#define ONNXRUNTIME_OPS_WINDOW_POOL_INDICES_H

#include "onnxruntime/ops/window/window.h"

/*
 * For each window of a pool with this result, the position in all of x of its first NaN, or else of
 * its first greatest element. Positions follow the node's storage_order.
 */
clarion_tensor *find_pool_indices(op_context *ctx, clarion_tensor *x, const window *w,
                                  const shape *result);

#endif
