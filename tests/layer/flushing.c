/* A device that flushes denormals, and says so. PoCL on x86 then flushes those of f64 too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "layer/layer.h"

static cl_icd_dispatch below;

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    cl_int status = below.clGetDeviceInfo(device, name, capacity, out, size_out);
    if (status == CL_SUCCESS && out && name == CL_DEVICE_SINGLE_FP_CONFIG)
        *(cl_device_fp_config *)out &= ~(cl_device_fp_config)CL_FP_DENORM;
    return status;
}

static cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, program_notify notify, void *data)
{
    static const char flush[] = "-cl-denorms-are-zero ";
    size_t size = sizeof flush + (options ? strlen(options) : 0);
    char *all = must_allocate(size);
    snprintf(all, size, "%s%s", flush, options ? options : "");
    cl_int status = below.clBuildProgram(program, count, devices, all, notify, data);
    free(all);
    return status;
}

static void intercept(cl_icd_dispatch *table)
{
    below = *table;
    table->clGetDeviceInfo = get_device_info;
    table->clBuildProgram = build;
}

const imitation flushing = {.name = "flushing", .intercept = intercept};
