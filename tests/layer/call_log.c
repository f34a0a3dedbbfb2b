/* A line in the file TEST_CALL_LOG for each call by which a host feeds a device, or waits for it.
 */
#include <stdio.h>
#include <stdlib.h>

#include "layer/layer.h"

#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event
#define EVENT_ARGUMENTS wait_count, waits, event

static cl_icd_dispatch below;

static void log_call(const char *name)
{
    const char *path = getenv("TEST_CALL_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s\n", name);
        fclose(log);
    }
}

static cl_program CL_API_CALL create_program(cl_context context, cl_uint count,
                                             const char **strings, const size_t *lengths,
                                             cl_int *status)
{
    log_call("compile");
    return below.clCreateProgramWithSource(context, count, strings, lengths, status);
}

static cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size,
                                       const void *value)
{
    log_call("argument");
    return below.clSetKernelArg(kernel, index, size, value);
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 EVENT_PARAMETERS)
{
    log_call("launch");
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local,
                                        EVENT_ARGUMENTS);
}

static cl_int CL_API_CALL write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                       size_t offset, size_t bytes, const void *data,
                                       EVENT_PARAMETERS)
{
    log_call(blocking ? "blocking-write" : "write");
    return below.clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, data,
                                      EVENT_ARGUMENTS);
}

static cl_int CL_API_CALL read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                      size_t offset, size_t bytes, void *data, EVENT_PARAMETERS)
{
    log_call(blocking ? "blocking-read" : "read");
    return below.clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, data, EVENT_ARGUMENTS);
}

static void *CL_API_CALL map(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                             cl_map_flags flags, size_t offset, size_t bytes, EVENT_PARAMETERS,
                             cl_int *status)
{
    log_call(blocking ? "blocking-map" : "map");
    return below.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, EVENT_ARGUMENTS,
                                    status);
}

static cl_int CL_API_CALL flush(cl_command_queue queue)
{
    log_call("flush");
    return below.clFlush(queue);
}

static cl_int CL_API_CALL finish(cl_command_queue queue)
{
    log_call("wait");
    return below.clFinish(queue);
}

static cl_int CL_API_CALL wait_for_events(cl_uint count, const cl_event *events)
{
    log_call("wait");
    return below.clWaitForEvents(count, events);
}

void log_calls(cl_icd_dispatch *table)
{
    below = *table;
    table->clCreateProgramWithSource = create_program;
    table->clSetKernelArg = set_argument;
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueMapBuffer = map;
    table->clFlush = flush;
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
}
