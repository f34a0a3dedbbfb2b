#include "opencl/runtime/device_lost.h"

#include <sched.h>

#include "opencl/runtime/context.h"
#include "opencl/runtime/fork.h"

void device_mark_lost(clarion_context *context, cl_int code, const char *subject)
{
    device_lost_record *lost = &context->lost;
    if (!atomic_exchange(&lost->is_claimed, true)) {
        lost->subject = subject;
        lost->code = code;
    }
    while (lost->code == CL_SUCCESS)
        sched_yield();
}

/* Write a word and read it back. It uses a new queue, since a user event may block a handle's. */
static cl_int try_a_round_trip(const clarion_context *context)
{
    cl_int code;
    cl_command_queue queue = clCreateCommandQueue(context->cl, context->device->id, 0, &code);
    if (!queue)
        return code;
    cl_uint sent = 0xC1A410, received = 0;
    cl_mem memory = clCreateBuffer(context->cl, CL_MEM_READ_WRITE, sizeof sent, NULL, &code);
    if (memory) {
        code = clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, sizeof sent, &sent, 0, NULL, NULL);
        if (code == CL_SUCCESS)
            code = clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof received, &received, 0,
                                       NULL, NULL);
        clReleaseMemObject(memory);
    }
    clReleaseCommandQueue(queue);
    return code == CL_SUCCESS && received != sent ? CL_OUT_OF_RESOURCES : code;
}

bool device_still_works(clarion_context *context)
{
    if (context->lost.code != CL_SUCCESS)
        return false;
    memory_trim(context);
    cl_int code = try_a_round_trip(context);
    return code == CL_SUCCESS || cl_is_out_of_memory(code);
}

clarion_status context_check(const clarion_context *context, clarion_message *error)
{
    TRY(fork_check(error));
    cl_int code = context->lost.code;
    if (code == CL_SUCCESS)
        return CLARION_OK;
    return FAIL(error, CLARION_ERR_DEVICE,
                "the device was lost when %s failed with %s (%d), and its tensors with it. Release "
                "all of its tensors, fences and handles before you open it again",
                context->lost.subject, cl_error_name(code), (int)code);
}
