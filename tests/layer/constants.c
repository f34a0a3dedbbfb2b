/*
 * A device with the embedded profile's least CL_DEVICE_MAX_CONSTANT_ARGS. OpenCL lets each
 * __constant variable count as an argument, and here a program with more is refused.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "layer/layer.h"

enum { MAX_CONSTANT_ARGS = 4 };

static cl_icd_dispatch below;

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    if (name == CL_DEVICE_MAX_CONSTANT_ARGS)
        return ANSWER(cl_uint, MAX_CONSTANT_ARGS, capacity, out, size_out);
    return below.clGetDeviceInfo(device, name, capacity, out, size_out);
}

/* A variable, unlike a pointer or a word in a comment, has its initializer on the same line. */
static int count_constants(const char *source)
{
    int count = 0;
    for (const char *at = source; (at = strstr(at, "__constant ")); at++)
        count += at[strcspn(at, "=*\n")] == '=';
    return count;
}

static cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, program_notify notify, void *data)
{
    size_t size = 0;
    cl_int status = below.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    char *source = memset(must_allocate(size + 1), 0, size + 1);
    if (status == CL_SUCCESS)
        status = below.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, NULL);
    int constants = count_constants(source);
    free(source);
    if (status != CL_SUCCESS)
        return status;
    if (constants <= MAX_CONSTANT_ARGS)
        return below.clBuildProgram(program, count, devices, options, notify, data);
    fprintf(stderr, "the program has %d __constant variables, and the device takes %d\n", constants,
            MAX_CONSTANT_ARGS);
    return CL_BUILD_PROGRAM_FAILURE;
}

static void intercept(cl_icd_dispatch *table)
{
    below = *table;
    table->clGetDeviceInfo = get_device_info;
    table->clBuildProgram = build;
}

const imitation few_constants = {.name = "few-constants", .intercept = intercept};
