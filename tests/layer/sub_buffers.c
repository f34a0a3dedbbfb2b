/*
 * A driver that refuses what OpenCL leaves undefined: a kernel that gets a buffer and its
 * sub-buffer, or two sub-buffers that overlap, and may write either.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "layer/layer.h"

typedef struct argument {
    struct argument *next;
    cl_kernel kernel;
    cl_uint index;
    cl_mem memory;
    bool is_written;
} argument;

static cl_icd_dispatch below;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static argument *arguments; /* Those in global memory, until their kernel is next released. */

static cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id *devices,
                                const char *options, program_notify notify, void *user)
{
    char extended[1024];
    snprintf(extended, sizeof extended, "%s -cl-kernel-arg-info", options ? options : "");
    return below.clBuildProgram(program, count, devices, extended, notify, user);
}

static cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size,
                                       const void *value)
{
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_type_qualifier type = 0;
    below.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                             NULL);
    below.clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof type, &type, NULL);
    if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL) {
        pthread_mutex_lock(&lock);
        argument **link = &arguments;
        while (*link && ((*link)->kernel != kernel || (*link)->index != index))
            link = &(*link)->next;
        argument *next = *link ? (*link)->next : NULL;
        *link = *link ? *link : must_allocate(sizeof **link);
        **link = (argument){next, kernel, index, value ? *(const cl_mem *)value : NULL,
                            !(type & CL_KERNEL_ARG_TYPE_CONST)};
        pthread_mutex_unlock(&lock);
    }
    return below.clSetKernelArg(kernel, index, size, value);
}

static cl_int CL_API_CALL release_kernel(cl_kernel kernel)
{
    pthread_mutex_lock(&lock);
    for (argument **link = &arguments, *a; (a = *link);) {
        if (a->kernel == kernel) {
            *link = a->next;
            free(a);
        } else {
            link = &a->next;
        }
    }
    pthread_mutex_unlock(&lock);
    return below.clReleaseKernel(kernel);
}

typedef struct region {
    cl_mem whole;
    size_t offset, bytes;
} region;

static region region_of(cl_mem memory)
{
    region r = {0};
    below.clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &r.whole, NULL);
    below.clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof r.offset, &r.offset, NULL);
    below.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof r.bytes, &r.bytes, NULL);
    r.whole = r.whole ? r.whole : memory;
    return r;
}

static bool are_aliases(cl_mem a, cl_mem b)
{
    if (!a || !b || a == b)
        return false;
    region p = region_of(a), q = region_of(b);
    return p.whole == q.whole && p.offset < q.offset + q.bytes && q.offset < p.offset + p.bytes;
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    bool is_undefined = false;
    pthread_mutex_lock(&lock);
    for (const argument *a = arguments; a; a = a->next)
        for (const argument *b = arguments; b && a->kernel == kernel && a->is_written; b = b->next)
            is_undefined |= b->kernel == kernel && are_aliases(a->memory, b->memory);
    pthread_mutex_unlock(&lock);
    if (is_undefined)
        return CL_INVALID_KERNEL_ARGS;
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count,
                                        waits, event);
}

static void intercept(cl_icd_dispatch *table)
{
    below = *table;
    table->clBuildProgram = build;
    table->clSetKernelArg = set_argument;
    table->clReleaseKernel = release_kernel;
    table->clEnqueueNDRangeKernel = launch;
}

const imitation strict_sub_buffers = {.name = "strict-sub-buffers", .intercept = intercept};
