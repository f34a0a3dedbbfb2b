/*
 * The names and limits of real GPUs, which lead Clarion to their profiles. The extensions, the
 * compiler and the arithmetic stay those of the real device, but that some claim integer dot
 * products, for which a kernel has plain code too.
 */
#include <CL/cl_ext.h>
#include <stdbool.h>
#include <string.h>

#include "layer/layer.h"

typedef struct gpu {
    const char *name;
    cl_uint vendor_id;
    cl_uint compute_units;
    size_t group_size;
    cl_ulong local_kib;
    cl_bool is_integrated;
    bool is_xe2, has_integer_dot;
} gpu;

static gpu shown;
static cl_icd_dispatch below;

static cl_int answer_with_integer_dot(cl_device_id device, size_t capacity, void *out,
                                      size_t *size_out)
{
    char text[8192] = "cl_khr_integer_dot_product ";
    size_t used = strlen(text);
    cl_int status =
        below.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof text - used, text + used, NULL);
    return status == CL_SUCCESS ? answer_text(text, capacity, out, size_out) : status;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    static const size_t xe2_sizes[] = {16, 32};
    if (name == CL_DEVICE_SUB_GROUP_SIZES_INTEL && shown.is_xe2)
        return answer(xe2_sizes, sizeof xe2_sizes, capacity, out, size_out);
    if (name == CL_DEVICE_EXTENSIONS && shown.has_integer_dot)
        return answer_with_integer_dot(device, capacity, out, size_out);
    switch (name) {
    case CL_DEVICE_NAME:
        return answer_text(shown.name, capacity, out, size_out);
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(cl_uint, shown.vendor_id, capacity, out, size_out);
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU, capacity, out, size_out);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, shown.is_integrated, capacity, out, size_out);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, shown.compute_units, capacity, out, size_out);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT:
        return ANSWER(cl_uint, 1, capacity, out, size_out);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, shown.group_size, capacity, out, size_out);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, shown.local_kib << 10, capacity, out, size_out);
    default:
        return below.clGetDeviceInfo(device, name, capacity, out, size_out);
    }
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_int status =
        check_launch(&below, queue, kernel, rank, local, shown.group_size, shown.local_kib << 10);
    if (status != CL_SUCCESS)
        return status;
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count,
                                        waits, event);
}

static void show(cl_icd_dispatch *table, gpu chosen)
{
    shown = chosen;
    below = *table;
    table->clGetDeviceInfo = get_device_info;
    table->clEnqueueNDRangeKernel = launch;
}

#define DEFINE_GPU(symbol, text, ...)                                                              \
    static void show_##symbol(cl_icd_dispatch *table)                                              \
    {                                                                                              \
        show(table, (gpu){.name = __VA_ARGS__});                                                   \
    }                                                                                              \
    const imitation symbol = {.name = (text), .intercept = show_##symbol}

/* clang-format off */
DEFINE_GPU(rdna3,      "rdna3",      "AMD Radeon RX 7900 XTX (radeonsi, navi31)", 0x1002,  96, 1024, 64, false, .has_integer_dot = true);
DEFINE_GPU(renoir,     "renoir",     "AMD Radeon Graphics (radeonsi, renoir)",    0x1002,   7, 1024, 64, true);
DEFINE_GPU(polaris,    "polaris",    "AMD Radeon RX 580 (radeonsi, polaris10)",   0x1002,  36, 1024, 64, false);
DEFINE_GPU(gen9,       "gen9",       "Intel(R) UHD Graphics 620",                 0x8086,  24,  256, 64, true);
DEFINE_GPU(xe_lp,      "xe-lp",      "Intel(R) Iris(R) Xe Graphics",              0x8086,  96,  512, 64, true, .has_integer_dot = true);
DEFINE_GPU(dg2,        "dg2",        "Intel(R) Arc(TM) A770 Graphics",            0x8086, 512, 1024, 64, false, .has_integer_dot = true);
DEFINE_GPU(battlemage, "battlemage", "Intel(R) Arc(TM) B580 Graphics",            0x8086, 160, 1024, 128, false, .is_xe2 = true, .has_integer_dot = true);
DEFINE_GPU(adreno_740, "adreno-740", "FD740",                                     0x5143,   6, 1024, 32, true);
DEFINE_GPU(mali_g610,  "mali-g610",  "Mali-G610 MC4 (Panfrost)",                  0x13B5,   4,  256, 32, true);
DEFINE_GPU(a100,       "a100",       "NVIDIA A100-SXM4-40GB",                     0x10DE, 108, 1024, 48, false, .has_integer_dot = true);
/* clang-format on */
