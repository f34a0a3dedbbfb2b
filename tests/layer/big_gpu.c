/* A discrete GPU with 128 compute units, and the limits that NVIDIA's and AMD's drivers share. */
#include "layer/layer.h"

enum { COMPUTE_UNITS = 128, GROUP_SIZE = 256, LOCAL_BYTES = 48 << 10 };

static cl_icd_dispatch replaced;

/* The driver has answered, so `out` has room for the new value. */
static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    cl_int status = replaced.clGetDeviceInfo(device, name, capacity, out, size_out);
    if (status != CL_SUCCESS || !out)
        return status;
    if (name == CL_DEVICE_TYPE)
        *(cl_device_type *)out = CL_DEVICE_TYPE_GPU;
    else if (name == CL_DEVICE_VENDOR_ID)
        *(cl_uint *)out = NO_VENDOR;
    else if (name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)out = CL_FALSE;
    else if (name == CL_DEVICE_MAX_COMPUTE_UNITS)
        *(cl_uint *)out = COMPUTE_UNITS;
    else if (name == CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)
        *(cl_uint *)out = 1;
    else if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE)
        *(size_t *)out = GROUP_SIZE;
    else if (name == CL_DEVICE_LOCAL_MEM_SIZE)
        *(cl_ulong *)out = LOCAL_BYTES;
    else if (name == CL_DEVICE_SINGLE_FP_CONFIG)
        *(cl_device_fp_config *)out |= CL_FP_FMA;
    return CL_SUCCESS;
}

static void intercept_queries(cl_icd_dispatch *table)
{
    replaced = *table;
    table->clGetDeviceInfo = get_device_info;
}

const imitation big_gpu = {.name = "big-gpu", .intercept = intercept_queries};
