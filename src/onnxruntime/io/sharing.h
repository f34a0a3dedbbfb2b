/* Whether a device can work on the host's memory where it lies. */
#ifndef ONNXRUNTIME_IO_SHARING_H
#define ONNXRUNTIME_IO_SHARING_H

#include "onnxruntime/base/failure.h"

/* That of ONNX Runtime's own allocations. With less, kernels give up their widest loads. */
enum { SHARED_ALIGNMENT = 64 };

/*
 * Find out by trying. A driver may have CLARION_FEATURE_HOST_MEMORY and still copy what it wraps,
 * which for a cache would be its whole capacity in every run.
 */
clarion_status sharing_probe(clarion_device *device, bool *shares);

#endif
