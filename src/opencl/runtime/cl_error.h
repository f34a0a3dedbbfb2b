/* OpenCL's error codes as statuses. */
#ifndef OPENCL_RUNTIME_CL_ERROR_H
#define OPENCL_RUNTIME_CL_ERROR_H

#include <CL/cl.h>

#include "core/message.h"

const char *cl_error_name(cl_int code);

static inline bool cl_is_out_of_memory(cl_int code)
{
    return code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
}

/* Drivers give CL_OUT_OF_RESOURCES for a failed allocation, and for a reset too. */
static inline bool cl_may_lack_memory(cl_int code)
{
    return cl_is_out_of_memory(code) || code == CL_OUT_OF_RESOURCES;
}

static inline cl_int cl_ask_state(cl_event event, cl_int *state)
{
    return clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof *state, state, NULL);
}

/* `doing` completes "OpenCL failed at ...". */
static inline clarion_status cl_fail(clarion_message *error, cl_int code, const char *doing)
{
    message_set(error, "OpenCL failed at %s: %s (%d)", doing, cl_error_name(code), (int)code);
    return cl_is_out_of_memory(code) ? CLARION_ERR_MEMORY : CLARION_ERR_DEVICE;
}

#endif
