/* Moving bytes between the host and a buffer. */
#ifndef OPENCL_RUNTIME_MEMORY_TRANSFER_H
#define OPENCL_RUNTIME_MEMORY_TRANSFER_H

#include "opencl/runtime/cl_error.h"

typedef struct transfer {
    cl_mem memory;
    uint64_t offset, bytes;
    void *data;
    bool blocking; /* The call returns once the bytes have moved. */
} transfer;

clarion_status transfer_write(clarion_queue *queue, const transfer *t, clarion_message *error);
clarion_status transfer_read(clarion_queue *queue, const transfer *t, clarion_message *error);

/* Fill an engine's scratch buffer, in either schedule with no wait if it is small. */
clarion_status buffer_upload(clarion_queue *queue, clarion_buffer *buffer, const void *data,
                             uint64_t bytes, clarion_message *error);

/* The vtable's slots. */
clarion_status buffer_write(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                            const void *data, uint64_t bytes, bool blocking,
                            clarion_message *error);
clarion_status buffer_read(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                           void *data, uint64_t bytes, clarion_message *error);
clarion_status buffer_map(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                          uint64_t bytes, clarion_access access, void **data,
                          clarion_message *error);
clarion_status buffer_unmap(clarion_queue *queue, clarion_buffer *buffer, void *data,
                            clarion_message *error);

#endif
