/* OpenCL's buffers as tensors. Its objects are opaque here: only the plugin looks into them. */
#ifndef INTEROP_OPENCL_H
#define INTEROP_OPENCL_H

#include "device/tensor.h"

/* `l` counts from the start of `memory`, and is checked against its size. */
clarion_status opencl_wrap(clarion_device *device, clarion_dtype dtype, const layout *l,
                           struct _cl_mem *memory, clarion_tensor **out);

/* As clarion_opencl_tensor_get_buffer(). */
clarion_status opencl_share(clarion_device *device, clarion_tensor *t, clarion_access access,
                            struct _cl_mem **memory);

#endif
