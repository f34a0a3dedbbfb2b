/* The vtable: one device whose memory is the host's, and whose slots finish before they return. */
#include "reference/backend.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/elementwise.h"
#include "core/op_list.h"
#include "core/util.h"

struct clarion_context {
    pthread_mutex_t lock; /* Guards `usage`, and the deferred errors of all queues. */
    clarion_memory_usage usage;
};

struct clarion_queue {
    clarion_context *context;
    clarion_status deferred;
    clarion_message cause;
};

static clarion_device_info device = {
    .size = sizeof device,
    .id = "reference",
    .name = "Clarion reference",
    .vendor = "Clarion",
    .platform = "host",
    .driver = PACKAGE_VERSION,
    .dtypes = DTYPES_ALL,
    .kind = CLARION_DEVICE_REFERENCE,
    .compute_units = 1,
    .features = CLARION_FEATURE_HOST_MEMORY | CLARION_FEATURE_DENORMALS,
};

static void measure_memory(void)
{
    long pages = sysconf(_SC_PHYS_PAGES);
    long page_size = sysconf(_SC_PAGESIZE);
    uint64_t bytes = pages > 0 && page_size > 0 ? (uint64_t)pages * (uint64_t)page_size : SIZE_MAX;
    device.memory_bytes = bytes;
    device.max_buffer_bytes = bytes < PTRDIFF_MAX ? bytes : PTRDIFF_MAX;
}

static clarion_status device_count(const clarion_host *host, size_t *count, clarion_message *error)
{
    (void)host, (void)error;
    *count = 1;
    return CLARION_OK;
}

static const clarion_device_info *device_describe(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_memory);
    return index == 0 ? &device : NULL;
}

static clarion_status context_create(const clarion_host *host, size_t index, clarion_context **out,
                                     clarion_message *error)
{
    (void)host;
    if (!device_describe(index))
        return FAIL(error, CLARION_ERR_NO_DEVICE, "there is no reference device %zu", index);
    clarion_context *context = calloc(1, sizeof *context);
    if (!context || pthread_mutex_init(&context->lock, NULL) != 0) {
        free(context);
        return FAIL_MEMORY(error);
    }
    *out = context;
    return CLARION_OK;
}

static void context_destroy(clarion_context *context)
{
    pthread_mutex_destroy(&context->lock);
    free(context);
}

static clarion_status queue_create(clarion_context *context, const char *const *options,
                                   clarion_queue **out, clarion_message *error)
{
    (void)options;
    clarion_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return FAIL_MEMORY(error);
    queue->context = context;
    *out = queue;
    return CLARION_OK;
}

static void queue_destroy(clarion_queue *queue)
{
    free(queue);
}

static bool queue_supports(const clarion_queue *queue, clarion_op op, clarion_dtype dtype)
{
    (void)queue, (void)dtype;
    return op_list_find(op) || elementwise_find(op);
}

void queue_defer(clarion_queue *queue, clarion_status status, const char *format, ...)
{
    pthread_mutex_lock(&queue->context->lock);
    if (queue->deferred == CLARION_OK) {
        queue->deferred = status;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(queue->cause.text, sizeof queue->cause.text, format, arguments);
        va_end(arguments);
    }
    pthread_mutex_unlock(&queue->context->lock);
}

static clarion_status queue_sync(clarion_queue *queue, clarion_message *error)
{
    pthread_mutex_lock(&queue->context->lock);
    clarion_status status = queue->deferred;
    if (status != CLARION_OK)
        *error = queue->cause;
    queue->deferred = CLARION_OK;
    pthread_mutex_unlock(&queue->context->lock);
    return status;
}

static clarion_status buffer_wrap(clarion_queue *queue, void *data, uint64_t bytes,
                                  clarion_release_fn release, void *user, clarion_buffer **out,
                                  clarion_message *error)
{
    (void)queue, (void)bytes;
    clarion_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer)
        return FAIL_MEMORY(error);
    *buffer = (clarion_buffer){.data = data, .release = release, .user = user};
    *out = buffer;
    return CLARION_OK;
}

static void count_allocation(clarion_context *context, uint64_t bytes)
{
    clarion_memory_usage *usage = &context->usage;
    pthread_mutex_lock(&context->lock);
    usage->requests++;
    usage->allocations++;
    usage->live_bytes += bytes;
    if (usage->live_bytes > usage->peak_bytes)
        usage->peak_bytes = usage->live_bytes;
    pthread_mutex_unlock(&context->lock);
}

static clarion_status buffer_create(clarion_queue *queue, uint64_t bytes, clarion_buffer **out,
                                    clarion_message *error)
{
    void *data = bytes <= device.max_buffer_bytes ? malloc((size_t)bytes) : NULL;
    if (!data)
        return FAIL(error, CLARION_ERR_MEMORY, "out of host memory, for %" PRIu64 " bytes", bytes);
    clarion_status status = buffer_wrap(queue, data, bytes, free, data, out, error);
    if (status != CLARION_OK) {
        free(data);
        return status;
    }
    (*out)->owned_bytes = bytes;
    count_allocation(queue->context, bytes);
    return CLARION_OK;
}

static void buffer_destroy(clarion_queue *queue, clarion_buffer *buffer)
{
    pthread_mutex_lock(&queue->context->lock);
    queue->context->usage.live_bytes -= buffer->owned_bytes;
    pthread_mutex_unlock(&queue->context->lock);
    if (buffer->release)
        buffer->release(buffer->user);
    free(buffer);
}

static clarion_status buffer_write(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                                   const void *data, uint64_t bytes, bool blocking,
                                   clarion_message *error)
{
    (void)queue, (void)blocking, (void)error;
    memmove(buffer->data + offset, data, (size_t)bytes);
    return CLARION_OK;
}

static clarion_status buffer_read(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                                  void *data, uint64_t bytes, clarion_message *error)
{
    (void)queue, (void)error;
    memmove(data, buffer->data + offset, (size_t)bytes);
    return CLARION_OK;
}

static clarion_status buffer_map(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                                 uint64_t bytes, clarion_access access, void **data,
                                 clarion_message *error)
{
    (void)queue, (void)bytes, (void)access, (void)error;
    *data = buffer->data + offset;
    return CLARION_OK;
}

static void memory_usage(clarion_context *context, clarion_memory_usage *usage)
{
    pthread_mutex_lock(&context->lock);
    clarion_memory_usage known = context->usage;
    pthread_mutex_unlock(&context->lock);
    report_fill(usage, &known, sizeof known);
}

const clarion_backend *clarion_backend_entry(uint32_t abi_version)
{
    static const clarion_backend backend = {
        .size = sizeof backend,
        .abi_version = CLARION_ABI_VERSION,
        .name = "reference",
        .device_count = device_count,
        .device_describe = device_describe,
        .context_create = context_create,
        .context_destroy = context_destroy,
        .queue_create = queue_create,
        .queue_destroy = queue_destroy,
        .queue_supports = queue_supports,
        .queue_sync = queue_sync,
        .buffer_create = buffer_create,
        .buffer_wrap = buffer_wrap,
        .buffer_destroy = buffer_destroy,
        .buffer_write = buffer_write,
        .buffer_read = buffer_read,
        .buffer_map = buffer_map,
        .memory_usage = memory_usage,
        .activation = &reference_activation_table,
        .norm = &reference_norm_table,
        .math = &reference_math_table,
    };
    (void)abi_version;
    return &backend;
}
