#include "opencl/runtime/devices.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <CL/cl_ext.h>

#include "core/dtype.h"
#include "opencl/runtime/fork.h"
#include "opencl/runtime/signals.h"

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 64 };

/* Found once, and kept: the plugin is never unloaded. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static device_facts devices[MAX_DEVICES];
static size_t device_count;

/* A run of queries that remembers whether any failed. */
typedef struct inquiry {
    cl_platform_id platform;
    cl_device_id device; /* NULL to ask the platform. */
    cl_int failure;
    /* Our malloc() failed. A driver's CL_OUT_OF_HOST_MEMORY often means only that it is broken. */
    bool lacked_memory;
} inquiry;

/* Device facts are cached for the life of the process, so retry after a transient failure. */
#define TRY_TWICE(call) ((call) == CL_SUCCESS ? CL_SUCCESS : (call))

static cl_int ask_raw(const inquiry *q, cl_uint name, size_t size, void *value, size_t *needed)
{
    return TRY_TWICE(q->device ? clGetDeviceInfo(q->device, name, size, value, needed)
                               : clGetPlatformInfo(q->platform, name, size, value, needed));
}

static void ask(inquiry *q, cl_uint name, size_t size, void *value)
{
    if (q->failure == CL_SUCCESS)
        q->failure = ask_raw(q, name, size, value, NULL);
}

#define DEFINE_ASK(function, type)                                                                 \
    static int64_t function(inquiry *q, cl_uint name)                                              \
    {                                                                                              \
        type value = 0;                                                                            \
        ask(q, name, sizeof value, &value);                                                        \
        return (int64_t)value;                                                                     \
    }
DEFINE_ASK(ask_uint, cl_uint)
DEFINE_ASK(ask_ulong, cl_ulong)
DEFINE_ASK(ask_size, size_t)

/*
 * Query a value of any length. The result is zero-terminated, and the caller frees it. NULL after a
 * failure.
 */
static void *ask_array(inquiry *q, cl_uint name)
{
    size_t size = 0;
    if (q->failure == CL_SUCCESS)
        q->failure = ask_raw(q, name, 0, NULL, &size);
    void *array = q->failure == CL_SUCCESS ? calloc(size + sizeof(size_t), 1) : NULL;
    if (q->failure == CL_SUCCESS && !array) {
        q->failure = CL_OUT_OF_HOST_MEMORY;
        q->lacked_memory = true;
    }
    ask(q, name, size, array);
    return array;
}

static void ask_text(inquiry *q, cl_uint name, char *text, size_t size)
{
    char *answer = ask_array(q, name);
    snprintf(text, size, "%s", answer ? answer + strspn(answer, " ") : "");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
    free(answer);
}

static bool answer_contains(inquiry *q, cl_uint name, const char *word)
{
    char *answer = ask_array(q, name);
    bool contains = answer && strstr(answer, word);
    free(answer);
    return contains;
}

static void read_names(inquiry *q, device_facts *d)
{
    char name[sizeof d->platform / 2 - 2];
    char version[sizeof d->platform / 2 - 2];
    inquiry of_platform = {.platform = q->platform};
    ask_text(&of_platform, CL_PLATFORM_NAME, name, sizeof name);
    ask_text(&of_platform, CL_PLATFORM_VERSION, version, sizeof version);
    snprintf(d->platform, sizeof d->platform, "%s, %s", name, version);

    q->failure = of_platform.failure;
    q->lacked_memory = of_platform.lacked_memory;
    ask_text(q, CL_DEVICE_NAME, d->name, sizeof d->name);
    ask_text(q, CL_DEVICE_VENDOR, d->vendor, sizeof d->vendor);
    d->vendor_id = (uint32_t)ask_uint(q, CL_DEVICE_VENDOR_ID);
    ask_text(q, CL_DRIVER_VERSION, d->driver, sizeof d->driver);
    ask_text(q, CL_DEVICE_VERSION, d->version, sizeof d->version);
}

static void read_limits(inquiry *q, device_facts *d)
{
    d->info.memory_bytes = (uint64_t)ask_ulong(q, CL_DEVICE_GLOBAL_MEM_SIZE);
    /* A 32-bit host passes sizes as a size_t, whatever the device could take. */
    d->info.max_buffer_bytes =
        (uint64_t)min_i64(ask_ulong(q, CL_DEVICE_MAX_MEM_ALLOC_SIZE), PTRDIFF_MAX);
    d->info.compute_units = (uint32_t)max_i64(ask_uint(q, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    d->local_memory_bytes = ask_ulong(q, CL_DEVICE_LOCAL_MEM_SIZE);
    d->cache_bytes = ask_ulong(q, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    d->native_vector_bytes = 4 * ask_uint(q, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
    d->max_parameter_bytes = ask_size(q, CL_DEVICE_MAX_PARAMETER_SIZE);
    d->buffer_alignment = ask_uint(q, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;

    size_t *item_sizes = ask_array(q, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    d->max_group_size =
        min_i64(ask_size(q, CL_DEVICE_MAX_WORK_GROUP_SIZE), item_sizes ? (int64_t)*item_sizes : 1);
    free(item_sizes);
}

/* Whether cl_khr_fp16's conversions keep f16 denormals, which the extension does not promise. */
static bool converts_f16(inquiry *q, const device_facts *d)
{
    return answer_contains(q, CL_DEVICE_EXTENSIONS, "cl_khr_fp16") &&
           (d->needs[WORKAROUND_TRUST_F16] ||
            ask_ulong(q, CL_DEVICE_HALF_FP_CONFIG) & CL_FP_DENORM);
}

/* Only Intel's extension gives a sub-group's ids to OpenCL C 1.2. cl_khr_subgroups needs 2.0. */
static bool has_sub_groups(inquiry *q, const device_facts *d)
{
    return answer_contains(q, CL_DEVICE_EXTENSIONS, "cl_khr_subgroup_shuffle") &&
           (d->needs[WORKAROUND_DECLARE_SUB_GROUPS] ||
            answer_contains(q, CL_DEVICE_EXTENSIONS, "cl_intel_subgroups"));
}

/* Intel's GPUs from Xe2 on have no size below 16. Before that, its compiler's choice is good. */
static int64_t native_sub_group_size(inquiry *q)
{
    enum { XE2_SIZE = 16 };
    size_t sizes[2];
    size_t bytes = 0;
    bool is_xe2 =
        answer_contains(q, CL_DEVICE_EXTENSIONS, "cl_intel_required_subgroup_size") &&
        ask_raw(q, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, &bytes) == CL_SUCCESS &&
        bytes == sizeof sizes && min_i64((int64_t)sizes[0], (int64_t)sizes[1]) == XE2_SIZE;
    return is_xe2 ? XE2_SIZE : 0;
}

/*
 * NVIDIA has dp4a from compute capability 6.1 on. Other drivers may offer the extension and emulate
 * it, which on a GPU is slower than floats. Only version 2 of it can say so.
 */
static bool has_integer_dot(inquiry *q, const device_facts *d)
{
    /* CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR, and its struct. */
    enum { ACCELERATION = 0x1075, SIGNED_ACCELERATED = 0, FLAGS = 6 };
    if (answer_contains(q, CL_DEVICE_EXTENSIONS, "cl_nv_device_attribute_query")) {
        int64_t major = ask_uint(q, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
        return major > 6 || (major == 6 && ask_uint(q, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV) >= 1);
    }
    cl_bool flags[FLAGS];
    return answer_contains(q, CL_DEVICE_EXTENSIONS, "cl_khr_integer_dot_product") &&
           (d->info.kind == CLARION_DEVICE_CPU ||
            ask_raw(q, ACCELERATION, sizeof flags, flags, NULL) != CL_SUCCESS ||
            flags[SIGNED_ACCELERATED]);
}

static void read_abilities(inquiry *q, device_facts *d)
{
    int64_t type = ask_ulong(q, CL_DEVICE_TYPE);
    int64_t single = ask_ulong(q, CL_DEVICE_SINGLE_FP_CONFIG);
    bool shares_memory = ask_uint(q, CL_DEVICE_HOST_UNIFIED_MEMORY);
    bool has_f64 = answer_contains(q, CL_DEVICE_EXTENSIONS, "cl_khr_fp64");

    if (type & CL_DEVICE_TYPE_GPU)
        d->info.kind = shares_memory ? CLARION_DEVICE_INTEGRATED_GPU : CLARION_DEVICE_DISCRETE_GPU;
    else
        d->info.kind = type & CL_DEVICE_TYPE_CPU ? CLARION_DEVICE_CPU : CLARION_DEVICE_ACCELERATOR;
    for (workaround w = 0; w < WORKAROUND_COUNT; w++)
        d->needs[w] = workaround_applies(w, d);
    d->converts_f16 = converts_f16(q, d);
    d->has_sub_groups = has_sub_groups(q, d);
    d->has_integer_dot = has_integer_dot(q, d);
    d->native_sub_group_size = native_sub_group_size(q);
    d->runs_natively = d->info.kind == CLARION_DEVICE_CPU && !d->needs[WORKAROUND_SHORT_LOOPS];
    d->info.dtypes = has_f64 ? DTYPES_ALL : DTYPES_ALL & ~DTYPES_DOUBLE;
    d->info.features = (shares_memory ? CLARION_FEATURE_HOST_MEMORY : 0) |
                       (single & CL_FP_DENORM ? CLARION_FEATURE_DENORMALS : 0) |
                       (single & CL_FP_FMA ? CLARION_FEATURE_FMA : 0);
}

static const char *find_obstacle(inquiry *q, const device_facts *d)
{
    const uint16_t one = 1;
    bool host_is_little_endian = *(const uint8_t *)&one;
    bool is_old = strncmp(d->version, "OpenCL 1.", 9) == 0 && d->version[9] < '2';
    bool is_available = ask_uint(q, CL_DEVICE_AVAILABLE);
    bool has_compiler = ask_uint(q, CL_DEVICE_COMPILER_AVAILABLE);
    bool is_little_endian = ask_uint(q, CL_DEVICE_ENDIAN_LITTLE);
    bool has_i64 = !answer_contains(q, CL_DEVICE_PROFILE, "EMBEDDED") ||
                   answer_contains(q, CL_DEVICE_EXTENSIONS, "cles_khr_int64");

    /* The embedded profile may lack both. */
    int64_t needed = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    bool is_ieee = (ask_ulong(q, CL_DEVICE_SINGLE_FP_CONFIG) & needed) == needed;

    if (q->failure != CL_SUCCESS)
        return "its driver fails to describe it";
    if (is_old)
        return "its driver is older than OpenCL 1.2";
    if (!is_available)
        return "its driver says that it is not available";
    if (!has_compiler)
        return "its driver has no compiler";
    if (!has_i64)
        return "it has no 64-bit integers";
    if (!is_ieee)
        return "its floats do not round to nearest, or lack infinity and NaN";
    return is_little_endian != host_is_little_endian ? "its byte order is not the host's" : NULL;
}

static clarion_status add_device(cl_platform_id platform, cl_device_id id, clarion_message *error)
{
    device_facts *d = &devices[device_count];
    *d = (device_facts){.platform_id = platform, .id = id};
    d->info = (clarion_device_info){
        sizeof d->info, d->id_text, d->name, d->vendor, d->platform, .driver = d->driver,
    };
    snprintf(d->id_text, sizeof d->id_text, "opencl:%zu", device_count++);

    inquiry q = {.platform = platform, .device = id};
    read_names(&q, d);
    read_limits(&q, d);
    read_abilities(&q, d);
    d->info.unusable = find_obstacle(&q, d);
    return q.lacked_memory ? FAIL_MEMORY(error) : CLARION_OK;
}

/* A platform that is broken or empty adds nothing. Only a lack of memory is a failure. */
static clarion_status add_platform(const clarion_host *host, cl_platform_id platform,
                                   clarion_message *empty_ones, clarion_message *error)
{
    cl_device_id ids[MAX_DEVICES];
    cl_uint count = 0;
    cl_int code = TRY_TWICE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count));
    if (code != CL_SUCCESS || count == 0) {
        char name[128];
        ask_text(&(inquiry){.platform = platform}, CL_PLATFORM_NAME, name, sizeof name);
        host_log(host, CLARION_LOG_INFO, "skipped the OpenCL platform '%s': %s", name,
                 cl_error_name(code == CL_SUCCESS ? CL_DEVICE_NOT_FOUND : code));
        message_append(empty_ones, "%s%s", *empty_ones->text ? ", " : "", name);
        return CLARION_OK;
    }
    for (cl_uint i = 0; i < count && device_count < MAX_DEVICES; i++)
        TRY(add_device(platform, ids[i], error));
    return CLARION_OK;
}

static clarion_status find_devices(const clarion_host *host, clarion_message *error)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    clarion_message empty_ones = {""};
    if (TRY_TWICE(clGetPlatformIDs(MAX_PLATFORMS, platforms, &count)) != CL_SUCCESS)
        count = 0;
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
        TRY(add_platform(host, platforms[i], &empty_ones, error));
    if (device_count > 0)
        return CLARION_OK;

    if (count == 0)
        message_set(error, "no OpenCL driver was found");
    else
        message_set(error, "the OpenCL platforms (%s) have no device", empty_ones.text);
    message_append(error, "; install your GPU's driver (intel-opencl-icd, mesa-opencl-icd, ROCm or "
                          "NVIDIA's), or pocl-opencl-icd for the CPU. Mesa also needs "
                          "RUSTICL_ENABLE set to its driver's name, such as radeonsi or iris");
    if (getenv("OCL_ICD_VENDORS"))
        message_append(error, ". OCL_ICD_VENDORS is set, and hides other drivers");
    return CLARION_ERR_NO_DEVICE;
}

clarion_status devices_count(const clarion_host *host, size_t *count, clarion_message *error)
{
    TRY(fork_watch(error));
    pthread_mutex_lock(&lock);
    clarion_status status = CLARION_OK;
    if (device_count == 0) {
        signals_save();
        status = find_devices(host, error);
        signals_restore();
    }
    if (status == CLARION_OK)
        *count = device_count;
    else
        device_count = 0;
    pthread_mutex_unlock(&lock);
    return status;
}

const device_facts *devices_get(size_t index)
{
    return &devices[index];
}
