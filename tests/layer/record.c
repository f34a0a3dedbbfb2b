/*
 * Recording, on top of any imitation: nothing is compiled or run, so any shape costs the same.
 *
 * Each program is saved in the folder TEST_RECORD as NUMBER.cl. Each launch prints "launch", that
 * number, the kernel, the groups and their size. If the folder has a file NUMBER.answer, its bytes
 * answer the query of that number, so that the device can claim what the real one lacks.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "layer/layer.h"

static cl_icd_dispatch below;
static size_t max_group_size;
static cl_ulong local_bytes;

/* A dry program and its one kernel are both this. */
typedef struct dry_program {
    unsigned number;
    int references;
    char entry[64];
} dry_program;

static FILE *open_record(unsigned number, const char *suffix, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%u.%s", getenv("TEST_RECORD"), number, suffix);
    return fopen(path, mode);
}

/* It closes the file. */
static cl_int answer_from(FILE *file, size_t capacity, void *out, size_t *size_out)
{
    unsigned char bytes[1 << 16];
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return answer(bytes, size, capacity, out, size_out);
}

static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_platform_info name,
                                            size_t capacity, void *out, size_t *size_out)
{
    FILE *file = open_record(name, "answer", "rb");
    return file ? answer_from(file, capacity, out, size_out)
                : below.clGetPlatformInfo(platform, name, capacity, out, size_out);
}

/* Launches are held to the limits that the plugin was told. */
static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    FILE *file = open_record(name, "answer", "rb");
    cl_int status = file ? answer_from(file, capacity, out, size_out)
                         : below.clGetDeviceInfo(device, name, capacity, out, size_out);
    if (status == CL_SUCCESS && out && name == CL_DEVICE_MAX_WORK_GROUP_SIZE)
        max_group_size = *(size_t *)out;
    if (status == CL_SUCCESS && out && name == CL_DEVICE_LOCAL_MEM_SIZE)
        local_bytes = *(cl_ulong *)out;
    return status;
}

static cl_program CL_API_CALL create_program(cl_context context, cl_uint count,
                                             const char **strings, const size_t *lengths,
                                             cl_int *status)
{
    static unsigned made;
    (void)context;
    dry_program *program = calloc(1, sizeof *program);
    if (status)
        *status = program ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (!program)
        return NULL;
    program->number = made++;
    program->references = 1;

    FILE *file = open_record(program->number, "cl", "w");
    if (!file) { /* A test that lost a record would judge too little. */
        fprintf(stderr, "cannot write to the folder that TEST_RECORD names\n");
        abort();
    }
    for (cl_uint i = 0; i < count; i++)
        fwrite(strings[i], 1, lengths && lengths[i] ? lengths[i] : strlen(strings[i]), file);
    fclose(file);
    return (cl_program)program;
}

static cl_int CL_API_CALL build_program(cl_program program, cl_uint count,
                                        const cl_device_id *devices, const char *options,
                                        void(CL_CALLBACK *notify)(cl_program, void *), void *user)
{
    (void)program, (void)count, (void)devices, (void)options, (void)notify, (void)user;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL release_program(cl_program program)
{
    if (--((dry_program *)program)->references == 0)
        free(program);
    return CL_SUCCESS;
}

static cl_kernel CL_API_CALL create_kernel(cl_program program, const char *entry, cl_int *status)
{
    dry_program *dry = (dry_program *)program;
    snprintf(dry->entry, sizeof dry->entry, "%s", entry);
    dry->references++;
    if (status)
        *status = CL_SUCCESS;
    return (cl_kernel)dry;
}

static cl_int CL_API_CALL release_kernel(cl_kernel kernel)
{
    return release_program((cl_program)kernel);
}

static cl_int CL_API_CALL get_group_info(cl_kernel kernel, cl_device_id device,
                                         cl_kernel_work_group_info name, size_t capacity, void *out,
                                         size_t *size_out)
{
    (void)kernel, (void)device;
    if (name != CL_KERNEL_WORK_GROUP_SIZE || !out || capacity < sizeof(size_t))
        return CL_INVALID_VALUE;
    *(size_t *)out = max_group_size;
    if (size_out)
        *size_out = sizeof(size_t);
    return CL_SUCCESS;
}

static cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size,
                                       const void *value)
{
    (void)kernel, (void)index;
    return value || size <= local_bytes ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    (void)offset;
    if (rank != 1 || !local || *local > max_group_size || *global % *local != 0)
        return CL_INVALID_WORK_GROUP_SIZE;
    const dry_program *dry = (const dry_program *)kernel;
    printf("launch %u %s %zu %zu\n", dry->number, dry->entry, *global / *local, *local);
    return driver->clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
}

void record_instead_of_running(cl_icd_dispatch *table)
{
    below = *table;
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceInfo = get_device_info;
    table->clCreateProgramWithSource = create_program;
    table->clBuildProgram = build_program;
    table->clReleaseProgram = release_program;
    table->clCreateKernel = create_kernel;
    table->clReleaseKernel = release_kernel;
    table->clGetKernelWorkGroupInfo = get_group_info;
    table->clSetKernelArg = set_argument;
    table->clEnqueueNDRangeKernel = launch;
}
