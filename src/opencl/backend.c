/* The plugin's vtable. */
#include <string.h>

#include "core/dtype.h"
#include "opencl/cache/disk_cache.h"
#include "opencl/interop.h"
#include "opencl/jit/program.h"
#include "opencl/op_tables.h"
#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/fork.h"
#include "opencl/runtime/memory/transfer.h"
#include "opencl/setup.h"
#include "opencl/tuning/tuning.h"
#include "opencl/wait.h"

static const clarion_device_info *describe(size_t index)
{
    return &devices_get(index)->info;
}

static bool supports(const clarion_queue *queue, clarion_op op, clarion_dtype dtype)
{
    return dtype_is_valid(dtype) && dtype_in(dtype, queue->device->info.dtypes) &&
           op_tables_support(op);
}

static bool is_traced(const clarion_queue *queue)
{
    return queue->runtime->trace != NULL;
}

static void begin_span(clarion_queue *queue, const clarion_trace_span *span)
{
    if (!fork_has_happened())
        trace_begin(queue->runtime->trace, span);
}

static void end_span(clarion_queue *queue)
{
    if (!fork_has_happened())
        trace_end(queue->runtime->trace);
}

static const clarion_trace_table trace_extension = {sizeof trace_extension, is_traced, begin_span,
                                                    end_span};

static const void *find_extension(const char *name)
{
    static const struct {
        const char *name;
        const void *table;
    } extensions[] = {
        {CLARION_OPENCL_CACHE, &disk_cache_extension},
        {CLARION_OPENCL_COMPILER, &compiler_extension},
        {CLARION_OPENCL_INTEROP, &interop_extension},
        {CLARION_OPENCL_TUNING, &tuning_extension},
        {CLARION_BACKEND_TRACE, &trace_extension},
    };
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (strcmp(name, extensions[i].name) == 0)
            return extensions[i].table;
    return NULL;
}

static clarion_status open_context(const clarion_host *host, size_t index,
                                   clarion_context **context, clarion_message *error)
{
    TRY(fork_check(error));
    return context_create(host, index, NULL, context, error);
}

static void close_context(clarion_context *context)
{
    if (!fork_has_happened())
        context_destroy(context);
}

static clarion_status open_queue(clarion_context *context, const char *const *options,
                                 clarion_queue **queue, clarion_message *error)
{
    TRY(context_check(context, error));
    return queue_create(context, NULL, options, queue, error);
}

static void close_queue(clarion_queue *queue)
{
    if (!fork_has_happened())
        queue_destroy(queue);
}

static void drain_queue(clarion_queue *queue)
{
    if (!fork_has_happened())
        queue_drain(queue);
}

static const clarion_backend backend = {
    .size = sizeof backend,
    .abi_version = CLARION_ABI_VERSION,
    .name = "opencl",
    .options = queue_option_names,

    .device_count = devices_count,
    .device_describe = describe,
    .context_create = open_context,
    .context_destroy = close_context,

    .queue_create = open_queue,
    .queue_destroy = close_queue,
    .queue_setting = queue_setting,
    .queue_supports = supports,
    .queue_sync = queue_sync,
    .queue_flush = queue_flush,
    .queue_drain = drain_queue,
    .queue_follow = queue_follow,
    .event_record = event_record,
    .event_poll = event_poll,
    .event_wait = event_wait,
    .event_destroy = event_destroy,

    .buffer_create = buffer_create,
    .buffer_wrap = buffer_wrap,
    .buffer_destroy = buffer_destroy,
    .buffer_write = buffer_write,
    .buffer_read = buffer_read,
    .buffer_map = buffer_map,
    .buffer_unmap = buffer_unmap,
    .memory_usage = memory_usage,
    .memory_trim = memory_trim,

    .activation = &opencl_activation_table,
    .norm = &opencl_norm_table,
    .math = &opencl_math_table,
    .extension = find_extension,
};

const clarion_backend *clarion_backend_entry(uint32_t abi_version)
{
    (void)abi_version;
    return &backend;
}
