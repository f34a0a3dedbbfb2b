/* The layer's entry points, and what every imitation shares. */
#include "layer/layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/util.h"

static const imitation healthy = {.name = "healthy"};
static const imitation *const imitations[] = {
    &healthy,
    &no_roots,
    &rough_roots,
    &big_gpu,
    &groups_of_64,
    &groups_of_1,
    &heavy_kernels,
    &small_local,
    &small_buffers,
    &no_fp64,
    &no_int64,
    &discrete,
    &copying,
    &broken_first,
    &several_gpus,
    &faulty,
    &no_nearest,
    &no_nan,
    &no_clock,
    &slow_compiler,
    &flushing,
    &few_constants,
    &strict_sub_buffers,
    &takes_signals,
    &runs_nothing,
    &returns_zeros,
    &rdna3,
    &renoir,
    &polaris,
    &gen9,
    &xe_lp,
    &dg2,
    &battlemage,
    &adreno_740,
    &mali_g610,
    &a100,
};

const cl_icd_dispatch *driver;
static const imitation *chosen;
static cl_icd_dispatch table;

cl_int answer(const void *value, size_t size, size_t capacity, void *out, size_t *size_out)
{
    if (out && capacity < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

cl_int answer_text(const char *text, size_t capacity, void *out, size_t *size_out)
{
    return answer(text, strlen(text) + 1, capacity, out, size_out);
}

void *give_object(void *object, cl_int *status)
{
    if (status)
        *status = CL_SUCCESS;
    return object;
}

void *refuse_object(cl_int code, cl_int *status)
{
    if (status)
        *status = code;
    return NULL;
}

void *must_allocate(size_t bytes)
{
    void *memory = malloc(bytes ? bytes : 1);
    if (!memory) {
        fprintf(stderr, "the test layer is out of memory\n");
        abort();
    }
    return memory;
}

cl_int check_launch(const cl_icd_dispatch *below, cl_command_queue queue, cl_kernel kernel,
                    cl_uint rank, const size_t *local, size_t max_items, cl_ulong max_local_bytes)
{
    size_t items = 1;
    for (cl_uint i = 0; local && i < rank; i++)
        items *= local[i];
    if (items > max_items)
        return CL_INVALID_WORK_GROUP_SIZE;

    /* Oclgrind does not take NULL for a kernel's only device. */
    cl_device_id device = NULL;
    below->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL);

    /* This counts both the kernel's own arrays and its arguments. */
    cl_ulong local_bytes = 0;
    cl_int status = below->clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE,
                                                    sizeof local_bytes, &local_bytes, NULL);
    return status == CL_SUCCESS && local_bytes > max_local_bytes ? CL_OUT_OF_RESOURCES : status;
}

cl_mem create_dirty_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                           cl_int *status)
{
    if (host)
        return driver->clCreateBuffer(context, flags, bytes, host, status);
    void *dirt = memset(must_allocate(bytes), 0xFF, bytes);
    cl_mem buffer =
        driver->clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, bytes, dirt, status);
    free(dirt);
    return buffer;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t capacity,
                                          void *out, size_t *size_out)
{
    if (name != CL_DRIVER_VERSION)
        return driver->clGetDeviceInfo(device, name, capacity, out, size_out);
    char real[256], version[320];
    cl_int status = driver->clGetDeviceInfo(device, name, sizeof real, real, NULL);
    if (status != CL_SUCCESS)
        return status;
    snprintf(version, sizeof version, "%s (%s)", real, chosen->name);
    return answer_text(version, capacity, out, size_out);
}

static bool gets_prefix(cl_uint count, const char **strings, const size_t *lengths)
{
    const char *word = chosen->word ? chosen->word : "";
    for (cl_uint i = 0; chosen->prefix && strings && i < count; i++)
        if (memmem(strings[i], lengths && lengths[i] ? lengths[i] : strlen(strings[i]), word,
                   strlen(word)))
            return true;
    return false;
}

static cl_program CL_API_CALL create_program(cl_context context, cl_uint count,
                                             const char **strings, const size_t *lengths,
                                             cl_int *status)
{
    if (!gets_prefix(count, strings, lengths))
        return driver->clCreateProgramWithSource(context, count, strings, lengths, status);

    cl_program program = NULL;
    const char **all_strings = calloc(count + 1, sizeof *all_strings);
    size_t *all_lengths = calloc(count + 1, sizeof *all_lengths);
    if (all_strings && all_lengths) {
        all_strings[0] = chosen->prefix;
        memcpy(all_strings + 1, strings, count * sizeof *strings);
        if (lengths)
            memcpy(all_lengths + 1, lengths, count * sizeof *lengths);
        program =
            driver->clCreateProgramWithSource(context, count + 1, all_strings, all_lengths, status);
    } else if (status) {
        *status = CL_OUT_OF_HOST_MEMORY;
    }
    free(all_strings);
    free(all_lengths);
    return program;
}

/* The loader would drop a layer that fails, and a test would then pass on the real device. */
static const imitation *choose(void)
{
    const char *name = getenv("TEST_IMITATION");
    for (size_t i = 0; name && i < COUNT_OF(imitations); i++)
        if (strcmp(name, imitations[i]->name) == 0)
            return imitations[i];
    fprintf(stderr, "TEST_IMITATION names no imitation in " __FILE__ "\n");
    abort();
}

EXPORTED cl_int CL_API_CALL clGetLayerInfo(cl_layer_info name, size_t capacity, void *out,
                                           size_t *size_out)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return answer(&version, sizeof version, capacity, out, size_out);
}

EXPORTED cl_int CL_API_CALL clInitLayer(cl_uint entry_count, const cl_icd_dispatch *target,
                                        cl_uint *entry_count_out, const cl_icd_dispatch **layer)
{
    const cl_uint own_count = sizeof table / sizeof(void *);
    *entry_count_out = entry_count < own_count ? entry_count : own_count;
    memcpy(&table, target, *entry_count_out * sizeof(void *));
    driver = target;
    chosen = choose();
    table.clGetDeviceInfo = get_device_info;
    table.clCreateProgramWithSource = create_program;
    if (chosen->intercept)
        chosen->intercept(&table);
    if (getenv("TEST_RECORD"))
        record_instead_of_running(&table);
    if (getenv("TEST_CALL_LOG"))
        log_calls(&table);
    if (getenv("TEST_BYTE_LOG"))
        log_bytes(&table);
    *layer = &table;
    return CL_SUCCESS;
}
