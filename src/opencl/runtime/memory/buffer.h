/* Device memory. */
#ifndef OPENCL_RUNTIME_MEMORY_BUFFER_H
#define OPENCL_RUNTIME_MEMORY_BUFFER_H

#include "opencl/runtime/cl_error.h"

struct clarion_buffer {
    cl_mem memory;
    /* The queue that made it. Only that one may reuse it, since its work may be pending. */
    clarion_queue *queue;
    uint64_t capacity;       /* In bytes. */
    int64_t alignment;       /* The address is a multiple of this many bytes. */
    bool is_wrapped;         /* The memory is a host's, and is neither counted nor pooled. */
    _Atomic(void *) mapping; /* The latest, until it is unmapped. */
    _Atomic bool is_shared; /* The host has had `memory`, and may keep it. It is not pooled then. */

    /* For pool.c. */
    uint64_t made_after_waits, released_at;
    clarion_buffer *older, *newer;
};

/* Give it back to the driver, which keeps the memory until the work that uses it has ended. */
void buffer_free(clarion_buffer *buffer);

/*
 * The vtable's slots. Engines use the first and third for scratch memory too: a buffer may be
 * destroyed as soon as its work is queued.
 */
clarion_status buffer_create(clarion_queue *queue, uint64_t bytes, clarion_buffer **buffer,
                             clarion_message *error);
clarion_status buffer_wrap(clarion_queue *queue, void *data, uint64_t bytes,
                           clarion_release_fn release, void *user, clarion_buffer **buffer,
                           clarion_message *error);
/* NULL is allowed. */
void buffer_destroy(clarion_queue *queue, clarion_buffer *buffer);

#endif
