#include "opencl/runtime/cl_error.h"

#include <CL/cl_ext.h>

const char *cl_error_name(cl_int code)
{
#define NAME_OF(constant)                                                                          \
    case constant:                                                                                 \
        return #constant
    switch (code) {
        NAME_OF(CL_DEVICE_NOT_FOUND);
        NAME_OF(CL_DEVICE_NOT_AVAILABLE);
        NAME_OF(CL_COMPILER_NOT_AVAILABLE);
        NAME_OF(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME_OF(CL_OUT_OF_RESOURCES);
        NAME_OF(CL_OUT_OF_HOST_MEMORY);
        NAME_OF(CL_BUILD_PROGRAM_FAILURE);
        NAME_OF(CL_MAP_FAILURE);
        NAME_OF(CL_MISALIGNED_SUB_BUFFER_OFFSET);
        NAME_OF(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME_OF(CL_INVALID_VALUE);
        NAME_OF(CL_INVALID_PLATFORM);
        NAME_OF(CL_INVALID_DEVICE);
        NAME_OF(CL_INVALID_CONTEXT);
        NAME_OF(CL_INVALID_QUEUE_PROPERTIES);
        NAME_OF(CL_INVALID_COMMAND_QUEUE);
        NAME_OF(CL_INVALID_HOST_PTR);
        NAME_OF(CL_INVALID_MEM_OBJECT);
        NAME_OF(CL_INVALID_BINARY);
        NAME_OF(CL_INVALID_BUILD_OPTIONS);
        NAME_OF(CL_INVALID_PROGRAM);
        NAME_OF(CL_INVALID_PROGRAM_EXECUTABLE);
        NAME_OF(CL_INVALID_KERNEL_NAME);
        NAME_OF(CL_INVALID_KERNEL);
        NAME_OF(CL_INVALID_ARG_INDEX);
        NAME_OF(CL_INVALID_ARG_VALUE);
        NAME_OF(CL_INVALID_ARG_SIZE);
        NAME_OF(CL_INVALID_KERNEL_ARGS);
        NAME_OF(CL_INVALID_WORK_GROUP_SIZE);
        NAME_OF(CL_INVALID_WORK_ITEM_SIZE);
        NAME_OF(CL_INVALID_GLOBAL_OFFSET);
        NAME_OF(CL_INVALID_EVENT_WAIT_LIST);
        NAME_OF(CL_INVALID_EVENT);
        NAME_OF(CL_INVALID_OPERATION);
        NAME_OF(CL_INVALID_BUFFER_SIZE);
        NAME_OF(CL_INVALID_GLOBAL_WORK_SIZE);
        NAME_OF(CL_INVALID_PROPERTY);
        NAME_OF(CL_PLATFORM_NOT_FOUND_KHR);
    default:
        return "an error that Clarion has no name for";
    }
}
