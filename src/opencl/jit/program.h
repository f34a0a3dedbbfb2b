/* From source to a kernel, by way of the disk cache. */
#ifndef OPENCL_JIT_PROGRAM_H
#define OPENCL_JIT_PROGRAM_H

#include <clarion/opencl.h>

#include "opencl/runtime/devices.h"

/*
 * Programs that are compiled but not yet on disk. Drivers finish compiling late, Mali when the
 * kernel is created and PoCL when it first runs, so a binary is worth saving only after a wait.
 */
typedef struct unsaved_program unsaved_program;

/* The compiler's log goes to the host's log, and its start into `error`. */
clarion_status program_build_kernel(clarion_queue *queue, const char *text, const char *entry,
                                    cl_kernel *out, clarion_message *error);

/* Before a wait: take the queue's unsaved programs. After it: save and free them. */
unsaved_program *program_take_unsaved(clarion_queue *queue);
void program_save(const clarion_queue *queue, unsaved_program *list);

/* The cache key for `subject` on this device and driver, to free. NULL if memory ran out. */
char *program_cache_key(const device_facts *d, const char *subject);

extern const clarion_opencl_compiler_table compiler_extension;

#endif
