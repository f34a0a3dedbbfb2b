/* Whether a device can work on the host's memory where it lies. */
#ifndef ONNXRUNTIME_IO_SHARING_H
#define ONNXRUNTIME_IO_SHARING_H

#include "onnxruntime/base/failure.h"

/* Those of malloc(), and so of NumPy, and of ONNX Runtime's own allocations. */
enum { MALLOC_ALIGNMENT = 16, ORT_ALIGNMENT = 64 };

/*
 * The lesser of those at which it can, or 0. This finds out by trying, since a driver may have
 * CLARION_FEATURE_HOST_MEMORY and still copy what it wraps. For a cache that would be its whole
 * capacity in every run.
 */
clarion_status sharing_probe(clarion_device *device, size_t *alignment);

#endif
