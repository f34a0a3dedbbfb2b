/* OpenCL buffers that lie in the host's memory. Both give NULL and a code if they fail. */
#ifndef OPENCL_RUNTIME_MEMORY_HOST_MEMORY_H
#define OPENCL_RUNTIME_MEMORY_HOST_MEMORY_H

#include "opencl/runtime/cl_error.h"

/* `release` may be NULL. It is called once the driver is done with `data`, but not on failure. */
cl_mem host_memory_wrap(cl_context context, void *data, uint64_t bytes, clarion_release_fn release,
                        void *user, cl_int *code);

/*
 * A buffer on pages of its own, which go back to the system with it. A CPU's driver would use
 * malloc(), which keeps what is freed, and whose small pages slow a pass over a big tensor.
 */
cl_mem host_memory_allocate(cl_context context, uint64_t bytes, cl_int *code);

#endif
