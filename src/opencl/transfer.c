#include "opencl/transfer.h"

#include "opencl/context.h"
#include "opencl/fork.h"

clarion_status buffer_write(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                            const void *data, uint64_t bytes, bool blocking, clarion_message *error)
{
    TRY(fork_check(error));
    cl_int code = clEnqueueWriteBuffer(queue->cl, buffer->memory, blocking, offset, bytes, data, 0,
                                       NULL, NULL);
    return cl_check(error, code, "writing a buffer");
}

clarion_status buffer_read(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                           void *data, uint64_t bytes, clarion_message *error)
{
    TRY(fork_check(error));
    cl_int code = clEnqueueReadBuffer(queue->cl, buffer->memory, CL_FALSE, offset, bytes, data, 0,
                                      NULL, NULL);
    return cl_check(error, code, "reading a buffer");
}

clarion_status buffer_map(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                          uint64_t bytes, clarion_access access, void **data,
                          clarion_message *error)
{
    TRY(fork_check(error));
    cl_map_flags flags = (access & CLARION_ACCESS_READ ? CL_MAP_READ : 0) |
                         (access & CLARION_ACCESS_WRITE ? CL_MAP_WRITE : 0);
    cl_int code;
    void *mapped = clEnqueueMapBuffer(queue->cl, buffer->memory, CL_TRUE, flags, offset, bytes, 0,
                                      NULL, NULL, &code);
    if (!mapped)
        return cl_fail(error, code, "mapping a buffer");
    *data = mapped;
    return CLARION_OK;
}

clarion_status buffer_unmap(clarion_queue *queue, clarion_buffer *buffer, void *data,
                            clarion_message *error)
{
    TRY(fork_check(error));
    cl_int code = clEnqueueUnmapMemObject(queue->cl, buffer->memory, data, 0, NULL, NULL);
    return cl_check(error, code, "unmapping a buffer");
}
