/* A line in the file TEST_BYTE_LOG, a word and a count of bytes, for each buffer and transfer. */
#include <stdio.h>
#include <stdlib.h>

#include "layer/layer.h"

static cl_icd_dispatch below;

static void log_count(const char *word, size_t bytes)
{
    const char *path = getenv("TEST_BYTE_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %zu\n", word, bytes);
        fclose(log);
    }
}

static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t bytes,
                                        void *host, cl_int *status)
{
    log_count(flags & CL_MEM_USE_HOST_PTR ? "wrap" : "allocate", bytes);
    return below.clCreateBuffer(context, flags, bytes, host, status);
}

static cl_int CL_API_CALL write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                       size_t offset, size_t bytes, const void *data,
                                       cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    log_count("up", bytes);
    return below.clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, data, wait_count,
                                      waits, event);
}

/* A read of wrapped memory into itself moves nothing. */
static cl_int CL_API_CALL read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                      size_t offset, size_t bytes, void *data, cl_uint wait_count,
                                      const cl_event *waits, cl_event *event)
{
    char *wrapped = NULL;
    below.clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof wrapped, &wrapped, NULL);
    log_count(wrapped && wrapped + offset == data ? "in-place" : "down", bytes);
    return below.clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, data, wait_count,
                                     waits, event);
}

static void *CL_API_CALL map(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             cl_map_flags flags, size_t offset, size_t bytes, cl_uint wait_count,
                             const cl_event *waits, cl_event *event, cl_int *status)
{
    log_count("down", bytes);
    return below.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, wait_count,
                                    waits, event, status);
}

void log_bytes(cl_icd_dispatch *table)
{
    below = *table;
    table->clCreateBuffer = create_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueMapBuffer = map;
}
