/* From source to a kernel, by way of the disk cache. */
#ifndef OPENCL_PROGRAM_H
#define OPENCL_PROGRAM_H

#include "opencl/cl_error.h"

/* The compiler's log goes to the host's log, and its start into `error`. */
clarion_status program_build_kernel(clarion_queue *queue, const char *text, const char *entry,
                                    cl_kernel *out, clarion_message *error);

/* What a cached value depends on: the device and its driver, and then `subject`. NULL or to free.
 */
char *program_cache_key(const clarion_queue *queue, const char *subject);

#endif
