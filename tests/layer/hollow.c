/* Drivers that compute nothing, and report success. No self-check may pass on them. */
#include <string.h>

#include "layer/layer.h"

static cl_int CL_API_CALL skip_launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                      const size_t *offset, const size_t *global,
                                      const size_t *local, cl_uint wait_count,
                                      const cl_event *waits, cl_event *event)
{
    (void)kernel, (void)rank, (void)offset, (void)global, (void)local;
    return driver->clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
}

static cl_int CL_API_CALL read_zeros(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                     size_t offset, size_t bytes, void *data, cl_uint wait_count,
                                     const cl_event *waits, cl_event *event)
{
    (void)buffer, (void)blocking, (void)offset;
    driver->clFinish(queue); /* A queued write may still need `data`. */
    memset(data, 0, bytes);
    return driver->clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
}

static void run_nothing(cl_icd_dispatch *table)
{
    table->clEnqueueNDRangeKernel = skip_launch;
}

/* As Mesa's no-op shims do. */
static void return_zeros(cl_icd_dispatch *table)
{
    run_nothing(table);
    table->clEnqueueReadBuffer = read_zeros;
}

const imitation runs_nothing = {.name = "runs-nothing", .intercept = run_nothing};
const imitation returns_zeros = {.name = "returns-zeros", .intercept = return_zeros};
