/* Small devices. Each refuses what is past its limits, with the code that a real driver gives. */
#include <string.h>

#include "layer/layer.h"

/* Zeros leave the real device as it is. */
typedef struct limits {
    size_t group_size;
    size_t kernel_group_size; /* Lower than the device's, as for a kernel with many registers. */
    cl_ulong local_bytes;
    cl_ulong buffer_bytes;
    cl_device_fp_config missing_f32_abilities;
    bool lacks_fp64;
    bool is_embedded; /* And without cles_khr_int64. */
} limits;

static limits imposed;
static cl_icd_dispatch below;

/* Of the same length, so that the size of the answer stays right. */
static void blank_out(char *text, const char *word)
{
    for (char *at; (at = strstr(text, word));)
        memset(at, ' ', strlen(word));
}

static void lower_answer(cl_device_info name, void *out)
{
    size_t *sizes = out;
    if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE && imposed.group_size)
        sizes[0] = imposed.group_size;
    if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES && imposed.group_size)
        sizes[0] = sizes[1] = sizes[2] = imposed.group_size;
    if (name == CL_DEVICE_LOCAL_MEM_SIZE && imposed.local_bytes)
        *(cl_ulong *)out = imposed.local_bytes;
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && imposed.buffer_bytes)
        *(cl_ulong *)out = imposed.buffer_bytes;
    if (name == CL_DEVICE_SINGLE_FP_CONFIG)
        *(cl_device_fp_config *)out &= ~imposed.missing_f32_abilities;
    if (name == CL_DEVICE_DOUBLE_FP_CONFIG && imposed.lacks_fp64)
        *(cl_device_fp_config *)out = 0;
    if (name == CL_DEVICE_EXTENSIONS && imposed.lacks_fp64)
        blank_out(out, "cl_khr_fp64");
    if (name == CL_DEVICE_EXTENSIONS && imposed.is_embedded)
        blank_out(out, "cles_khr_int64");
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    if (name == CL_DEVICE_PROFILE && imposed.is_embedded)
        return answer_text("EMBEDDED_PROFILE", capacity, out, size_out);
    cl_int status = below.clGetDeviceInfo(device, name, capacity, out, size_out);
    if (status == CL_SUCCESS && out)
        lower_answer(name, out);
    return status;
}

static size_t group_limit(void)
{
    size_t limit = imposed.kernel_group_size ? imposed.kernel_group_size : imposed.group_size;
    return limit ? limit : SIZE_MAX;
}

static cl_int CL_API_CALL get_group_info(cl_kernel kernel, cl_device_id device,
                                         cl_kernel_work_group_info name, size_t capacity, void *out,
                                         size_t *size_out)
{
    cl_int status = below.clGetKernelWorkGroupInfo(kernel, device, name, capacity, out, size_out);
    bool is_size =
        name == CL_KERNEL_WORK_GROUP_SIZE || name == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
    if (status == CL_SUCCESS && out && is_size && *(size_t *)out > group_limit())
        *(size_t *)out = group_limit();
    return status;
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_int status = check_launch(&below, queue, kernel, rank, local, group_limit(),
                                 imposed.local_bytes ? imposed.local_bytes : CL_ULONG_MAX);
    if (status != CL_SUCCESS)
        return status;
    return below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count,
                                        waits, event);
}

static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t bytes,
                                        void *host, cl_int *status)
{
    if (imposed.buffer_bytes && bytes > imposed.buffer_bytes)
        return refuse_object(CL_INVALID_BUFFER_SIZE, status);
    return below.clCreateBuffer(context, flags, bytes, host, status);
}

static void impose(cl_icd_dispatch *table, limits chosen)
{
    imposed = chosen;
    below = *table;
    table->clGetDeviceInfo = get_device_info;
    table->clGetKernelWorkGroupInfo = get_group_info;
    table->clEnqueueNDRangeKernel = launch;
    table->clCreateBuffer = create_buffer;
}

#define DEFINE_IMITATION(symbol, text, source_prefix, ...)                                         \
    static void impose_##symbol(cl_icd_dispatch *table)                                            \
    {                                                                                              \
        impose(table, (limits){__VA_ARGS__});                                                      \
    }                                                                                              \
    const imitation symbol = {                                                                     \
        .name = (text), .prefix = (source_prefix), .intercept = impose_##symbol}

#define REMOVE(type) "#define " #type " this_device_has_no_" #type "\n"
#define REMOVE_WIDTHS(type)                                                                        \
    REMOVE(type) REMOVE(type##2) REMOVE(type##3) REMOVE(type##4) REMOVE(type##8) REMOVE(type##16)

DEFINE_IMITATION(groups_of_64, "groups-of-64", NULL, .group_size = 64);
DEFINE_IMITATION(groups_of_1, "groups-of-1", NULL, .group_size = 1);
DEFINE_IMITATION(heavy_kernels, "heavy-kernels", NULL, .kernel_group_size = 96);
DEFINE_IMITATION(small_local, "small-local", NULL, .local_bytes = 1 << 10);
DEFINE_IMITATION(small_buffers, "small-buffers", NULL, .buffer_bytes = 128 << 20);
DEFINE_IMITATION(no_fp64, "no-fp64", "#undef cl_khr_fp64\n" REMOVE_WIDTHS(double),
                 .lacks_fp64 = true);
DEFINE_IMITATION(no_nearest, "no-nearest", NULL, .missing_f32_abilities = CL_FP_ROUND_TO_NEAREST);
DEFINE_IMITATION(no_nan, "no-nan", NULL, .missing_f32_abilities = CL_FP_INF_NAN);
DEFINE_IMITATION(no_int64, "no-int64", REMOVE_WIDTHS(long) REMOVE_WIDTHS(ulong),
                 .is_embedded = true);
