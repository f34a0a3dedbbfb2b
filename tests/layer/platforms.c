/* Machines with several platforms and devices. All that work are the first real device. */
#include <stdatomic.h>

#include "core/util.h"
#include "layer/layer.h"

#define GIB ((cl_ulong)1 << 30)

typedef struct fake_platform {
    const char *name; /* NULL if it fails every query. */
    cl_int listing;   /* What clGetDeviceIDs() returns. */
} fake_platform;

typedef struct fake_device {
    size_t platform;
    const char *name; /* NULL if it fails every query. */
    cl_device_type type;
    cl_ulong memory_bytes;
    cl_bool shares_memory, is_available;
} fake_device;

static const fake_platform broken_platforms[] = {
    {NULL, CL_OUT_OF_HOST_MEMORY},
    {"Empty", CL_DEVICE_NOT_FOUND},
    {"Mute", CL_SUCCESS},
    {"Sound", CL_SUCCESS},
};
static const fake_device broken_devices[] = {
    {2, NULL, 0, 0, CL_FALSE, CL_FALSE},
    {3, "Survivor", CL_DEVICE_TYPE_CPU, 4 * GIB, CL_TRUE, CL_TRUE},
};

static const fake_platform gpu_platforms[] = {{"Board", CL_SUCCESS}, {"Cards", CL_SUCCESS}};
static const fake_device gpu_devices[] = {
    {0, "Processor", CL_DEVICE_TYPE_CPU, 64 * GIB, CL_TRUE, CL_TRUE},
    {0, "Integrated Graphics", CL_DEVICE_TYPE_GPU, 32 * GIB, CL_TRUE, CL_TRUE},
    {1, "Small Card", CL_DEVICE_TYPE_GPU, 4 * GIB, CL_FALSE, CL_TRUE},
    {1, "Busy Card", CL_DEVICE_TYPE_GPU, 16 * GIB, CL_FALSE, CL_FALSE},
    {1, "Large Card", CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT, 8 * GIB, CL_FALSE, CL_TRUE},
    {1, "Gate Array", CL_DEVICE_TYPE_ACCELERATOR, 48 * GIB, CL_FALSE, CL_TRUE},
};

static struct machine {
    const fake_platform *platforms;
    size_t platform_count;
    const fake_device *devices;
    size_t device_count;
} machine;

static cl_icd_dispatch below;

static cl_device_id real_device(void)
{
    static _Atomic(cl_device_id) found;
    cl_platform_id platforms[16];
    cl_uint count = 0;
    if (!found && below.clGetPlatformIDs(COUNT_OF(platforms), platforms, &count) == CL_SUCCESS) {
        for (size_t i = 0; i < count && i < COUNT_OF(platforms) && !found; i++) {
            cl_device_id device;
            if (below.clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) ==
                CL_SUCCESS)
                found = device;
        }
    }
    return found;
}

static cl_int CL_API_CALL get_platforms(cl_uint capacity, cl_platform_id *out, cl_uint *count)
{
    for (size_t i = 0; out && i < capacity && i < machine.platform_count; i++)
        out[i] = (cl_platform_id)&machine.platforms[i];
    if (count)
        *count = (cl_uint)machine.platform_count;
    return CL_SUCCESS;
}

static cl_platform_id platform_of(const fake_device *device)
{
    return (cl_platform_id)&machine.platforms[device->platform];
}

static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_platform_info name,
                                            size_t capacity, void *out, size_t *size_out)
{
    const char *own_name = ((const fake_platform *)platform)->name;
    if (!own_name)
        return CL_INVALID_PLATFORM;
    return answer_text(name == CL_PLATFORM_VERSION ? "OpenCL 1.2" : own_name, capacity, out,
                       size_out);
}

static cl_int CL_API_CALL get_devices(cl_platform_id platform, cl_device_type type,
                                      cl_uint capacity, cl_device_id *out, cl_uint *count_out)
{
    cl_int listing = ((const fake_platform *)platform)->listing;
    if (listing != CL_SUCCESS || type != CL_DEVICE_TYPE_ALL)
        return listing != CL_SUCCESS ? listing : CL_INVALID_DEVICE_TYPE;
    cl_uint count = 0;
    for (size_t i = 0; i < machine.device_count; i++)
        if (platform_of(&machine.devices[i]) == platform && count++ < capacity && out)
            out[count - 1] = (cl_device_id)&machine.devices[i];
    if (count_out)
        *count_out = count;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    const fake_device *fake = (const fake_device *)device;
    if (!fake->name)
        return CL_OUT_OF_HOST_MEMORY;
    switch (name) {
    case CL_DEVICE_NAME:
        return answer_text(fake->name, capacity, out, size_out);
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, fake->type, capacity, out, size_out);
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(cl_uint, NO_VENDOR, capacity, out, size_out);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(cl_ulong, fake->memory_bytes, capacity, out, size_out);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, fake->shares_memory, capacity, out, size_out);
    case CL_DEVICE_AVAILABLE:
        return ANSWER(cl_bool, fake->is_available, capacity, out, size_out);
    default:
        return below.clGetDeviceInfo(real_device(), name, capacity, out, size_out);
    }
}

/* The calls from here on must name this device. So a test can open one at a time. */
static const fake_device *_Atomic opened;

static cl_device_id unmask(cl_device_id device)
{
    return (const fake_device *)device == opened ? real_device() : NULL;
}

static cl_context CL_API_CALL create_context(const cl_context_properties *properties, cl_uint count,
                                             const cl_device_id *devices, context_notify notify,
                                             void *user, cl_int *status)
{
    const fake_device *fake = (const fake_device *)devices[0];
    if (!properties || properties[0] != CL_CONTEXT_PLATFORM ||
        properties[1] != (cl_context_properties)platform_of(fake))
        return refuse_object(CL_INVALID_PLATFORM, status);
    if (count != 1 || !fake->is_available)
        return refuse_object(CL_DEVICE_NOT_AVAILABLE, status);
    opened = fake;
    return below.clCreateContext(NULL, 1, &(cl_device_id){real_device()}, notify, user, status);
}

static cl_command_queue CL_API_CALL create_queue(cl_context context, cl_device_id device,
                                                 cl_command_queue_properties properties,
                                                 cl_int *status)
{
    if (!unmask(device))
        return refuse_object(CL_INVALID_DEVICE, status);
    return below.clCreateCommandQueue(context, real_device(), properties, status);
}

static cl_int CL_API_CALL build_program(cl_program program, cl_uint count,
                                        const cl_device_id *devices, const char *options,
                                        program_notify notify, void *user)
{
    if (count > 0 && !unmask(devices[0]))
        return CL_INVALID_DEVICE;
    return below.clBuildProgram(program, 0, NULL, options, notify, user);
}

static cl_int CL_API_CALL get_build_info(cl_program program, cl_device_id device,
                                         cl_program_build_info name, size_t capacity, void *out,
                                         size_t *size_out)
{
    return below.clGetProgramBuildInfo(program, unmask(device), name, capacity, out, size_out);
}

static cl_int CL_API_CALL get_group_info(cl_kernel kernel, cl_device_id device,
                                         cl_kernel_work_group_info name, size_t capacity, void *out,
                                         size_t *size_out)
{
    return below.clGetKernelWorkGroupInfo(kernel, unmask(device), name, capacity, out, size_out);
}

static void become(cl_icd_dispatch *table, struct machine chosen)
{
    machine = chosen;
    below = *table;
    table->clGetPlatformIDs = get_platforms;
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceIDs = get_devices;
    table->clGetDeviceInfo = get_device_info;
    table->clCreateContext = create_context;
    table->clCreateCommandQueue = create_queue;
    table->clBuildProgram = build_program;
    table->clGetProgramBuildInfo = get_build_info;
    table->clGetKernelWorkGroupInfo = get_group_info;
}

static void become_broken(cl_icd_dispatch *table)
{
    become(table, (struct machine){broken_platforms, COUNT_OF(broken_platforms), broken_devices,
                                   COUNT_OF(broken_devices)});
}

static void become_workstation(cl_icd_dispatch *table)
{
    become(table, (struct machine){gpu_platforms, COUNT_OF(gpu_platforms), gpu_devices,
                                   COUNT_OF(gpu_devices)});
}

const imitation broken_first = {.name = "broken-first", .intercept = become_broken};
const imitation several_gpus = {.name = "several-gpus", .intercept = become_workstation};
