#include "opencl/setup.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/options.h"
#include "opencl/jit/state.h"
#include "opencl/ops/gemm/option.h"
#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/signals.h"
#include "opencl/tuning/tuning.h"

/* Each is one allocation, which the vtable knows by its first member. */
typedef struct whole_context {
    clarion_context base;
    context_jit jit;
    clblast_record clblast;
} whole_context;

typedef struct whole_queue {
    clarion_queue base;
    queue_runtime runtime;
    queue_jit jit;
    queue_gemm gemm;
} whole_queue;

const char *const queue_option_names[] = {
    "schedule", "math",  "gemm",         "pool_limit", "cache_dir", "cache_limit",
    "tuning",   "trace", "launch_limit", "profile",    "dry_run",   NULL,
};

static void CL_CALLBACK log_driver_notice(const char *text, const void *detail, size_t size,
                                          void *host)
{
    (void)detail;
    (void)size;
    host_log(host, CLARION_LOG_WARNING, "the driver says: %s", text);
}

static cl_context get_cl_context(const clarion_host *host, const device_facts *device,
                                 cl_context given, cl_int *code)
{
    if (given) {
        *code = clRetainContext(given);
        return *code == CL_SUCCESS ? given : NULL;
    }
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform_id, 0};
    return clCreateContext(properties, 1, &device->id, log_driver_notice, (void *)host, code);
}

clarion_status context_create(const clarion_host *host, size_t index, cl_context given,
                              clarion_context **context, clarion_message *error)
{
    const device_facts *device = devices_get(index);
    if (device->info.unusable)
        return FAIL(error, CLARION_ERR_UNSUPPORTED, "%s", device->info.unusable);
    whole_context *whole = calloc(1, sizeof *whole);
    if (!whole)
        return FAIL_MEMORY(error);
    clarion_context *made = &whole->base;

    cl_int code;
    signals_save();
    made->cl = get_cl_context(host, device, given, &code);
    signals_restore();
    if (!made->cl) {
        free(whole);
        return cl_fail(error, code, "creating a context");
    }
    for (workaround w = 0; w < WORKAROUND_COUNT; w++)
        if (device->needs[w])
            host_log(host, CLARION_LOG_DEBUG, "working around the driver of %s: %s",
                     device->id_text, workaround_reason(w));
    made->host = host;
    made->device = device;
    kernel_table_init(&whole->jit.kernels);
    pool_init(&made->pool);
    pending_list_init(&made->all_pending);
    *context = made;
    return CLARION_OK;
}

void context_destroy(clarion_context *context)
{
    whole_context *whole = (whole_context *)context;
    clblast_forget(&whole->clblast);
    pending_list_destroy(&context->all_pending);
    pool_destroy(&context->pool);
    kernel_table_destroy(&whole->jit.kernels);
    clReleaseContext(context->cl);
    free(whole);
}

static clarion_status choose_schedule(clarion_queue *queue, const char *const *options,
                                      clarion_message *error)
{
    static const char *const choices[] = {"auto", "cpu", "gpu", NULL};
    size_t choice;
    TRY(option_get_choice(options, "schedule", choices, &choice, error));

    const char *reason = "the device is no CPU";
    queue->schedule = SCHEDULE_GPU;
    if (choice > 0) {
        queue->schedule = choice == 1 ? SCHEDULE_CPU : SCHEDULE_GPU;
        reason = "it was asked for";
    } else if (queue->device->runs_natively) {
        queue->schedule = SCHEDULE_CPU;
        reason = "the device is a CPU";
    } else if (queue->device->info.kind == CLARION_DEVICE_CPU) {
        reason = "its driver runs work-items as a GPU does, and cuts long loops short";
    }
    return queue_add_setting(queue, "schedule", choices[1 + queue->schedule], reason, error);
}

static clarion_status choose_profile(clarion_queue *queue, const char *const *options,
                                     clarion_message *error)
{
    const char *choices[1 + PROFILE_COUNT + 1] = {"auto"};
    for (size_t i = 0; i < PROFILE_COUNT; i++)
        choices[1 + i] = profile_at(i)->name;
    size_t choice;
    TRY(option_get_choice(options, "profile", choices, &choice, error));

    queue->profile = choice ? profile_at(choice - 1) : profile_of(queue->device);
    if (queue->schedule != SCHEDULE_GPU)
        return CLARION_OK;
    return queue_add_setting(queue, "profile", queue->profile->name,
                             choice ? "it was asked for" : "by the device's vendor and name",
                             error);
}

static clarion_status report_sub_groups(clarion_queue *queue, clarion_message *error)
{
    if (queue->schedule != SCHEDULE_GPU)
        return CLARION_OK;
    if (queue->device->has_sub_groups)
        return queue_add_setting(queue, "sub_groups", "on", "the device can shuffle in them",
                                 error);
    return queue_add_setting(queue, "sub_groups", "off",
                             "the driver gives OpenCL C 1.2 no sub-groups with shuffles", error);
}

static clarion_status choose_pool_limit(clarion_queue *queue, const char *const *options,
                                        clarion_message *error)
{
    queue->runtime->pool_limit =
        (uint64_t)min_i64((int64_t)queue->device->info.memory_bytes / 8, 1LL << 31);
    TRY(option_get_bytes(options, "pool_limit", &queue->runtime->pool_limit, error));

    char value[32];
    snprintf(value, sizeof value, "%" PRIu64, queue->runtime->pool_limit);
    bool is_default = !option_get(options, "pool_limit");
    return queue_add_setting(queue, "pool_limit", value,
                             is_default ? "an eighth of the device's memory, and at most 2 GiB"
                                        : "it was asked for",
                             error);
}

static clarion_status choose_cache(clarion_queue *queue, const char *const *options,
                                   clarion_message *error)
{
    const private_folder *folder = &queue->jit->cache.folder;
    TRY(disk_cache_open(&queue->jit->cache, options, true, error));
    if (folder->is_faulty)
        host_log(queue->context->host, CLARION_LOG_WARNING,
                 "compiled programs will not be kept in %s: %s", folder->path, folder->disabled);
    if (folder->disabled[0])
        return queue_add_setting(queue, "cache_dir", "off", folder->disabled, error);
    return queue_add_setting(queue, "cache_dir", folder->path,
                             option_get(options, "cache_dir") ? "it was asked for"
                                                              : "it is the user's cache folder",
                             error);
}

static clarion_status choose_trace(clarion_queue *queue, const char *const *options,
                                   clarion_message *error)
{
    const char *path = option_get(options, "trace");
    if (!path || strcmp(path, "off") == 0)
        return CLARION_OK;
    clarion_message device;
    message_set(&device, "%s (%s)", queue->device->id_text, queue->device->name);
    TRY(trace_create(queue->context->host, path, device.text, &queue->runtime->trace, error));
    return queue_add_setting(queue, "trace", trace_path(queue->runtime->trace), "it was asked for",
                             error);
}

static clarion_status choose_dry_run(clarion_queue *queue, const char *const *options,
                                     clarion_message *error)
{
    static const char *const choices[] = {"false", "true", NULL};
    size_t choice;
    TRY(option_get_choice(options, "dry_run", choices, &choice, error));
    queue->is_dry = choice == 1;
    return queue->is_dry ? queue_add_setting(queue, "dry_run", "true", "it was asked for", error)
                         : CLARION_OK;
}

static cl_command_queue get_cl_queue(const clarion_queue *queue, cl_command_queue given,
                                     cl_int *code)
{
    if (given) {
        *code = clRetainCommandQueue(given);
        return *code == CL_SUCCESS ? given : NULL;
    }
    return clCreateCommandQueue(queue->context->cl, queue->device->id,
                                queue->runtime->trace ? CL_QUEUE_PROFILING_ENABLE : 0, code);
}

static clarion_status set_up(clarion_queue *queue, cl_command_queue given,
                             const char *const *options, clarion_message *error)
{
    TRY(choose_trace(queue, options, error));
    cl_int code;
    signals_save();
    queue->runtime->cl = get_cl_queue(queue, given, &code);
    signals_restore();
    if (!queue->runtime->cl)
        return cl_fail(error, code, "creating a queue");
    TRY(choose_schedule(queue, options, error));
    TRY(choose_profile(queue, options, error));
    TRY(report_sub_groups(queue, error));
    TRY(gemm_choose(queue, options, error));
    TRY(choose_pool_limit(queue, options, error));
    TRY(watchdog_choose(queue, options, error));
    TRY(choose_cache(queue, options, error));
    TRY(tuning_choose(queue, options, error));
    TRY(math_mode_choose(queue, options, error));
    return choose_dry_run(queue, options, error); /* Last: the math probe must run. */
}

clarion_status queue_create(clarion_context *context, cl_command_queue given,
                            const char *const *options, clarion_queue **queue,
                            clarion_message *error)
{
    whole_queue *whole = calloc(1, sizeof *whole);
    if (!whole)
        return FAIL_MEMORY(error);
    clarion_queue *made = &whole->base;
    *made = (clarion_queue){.device = context->device,
                            .context = context,
                            .runtime = &whole->runtime,
                            .jit = &whole->jit,
                            .gemm = &whole->gemm};
    whole->jit.shared = &((whole_context *)context)->jit;
    whole->gemm.clblast = &((whole_context *)context)->clblast;
    faults_init(&whole->runtime.faults);
    mailboxes_init(&whole->runtime.mailboxes);
    pending_open(&whole->runtime.pending, made);
    disk_cache_init(&whole->jit.cache);

    clarion_status status = set_up(made, given, options, error);
    if (status == CLARION_OK) /* The math probe does not pass on its failures. */
        status = context_check(context, error);
    if (status == CLARION_OK)
        *queue = made;
    else
        queue_destroy(made);
    return status;
}

/* Safe on a queue that is half made. */
void queue_destroy(clarion_queue *queue)
{
    if (queue->runtime->cl)
        queue_drain(queue);
    program_save(queue, program_take_unsaved(queue));
    trace_destroy(queue->runtime->trace);
    pending_close(&queue->runtime->pending);
    if (queue->runtime->cl)
        clReleaseCommandQueue(queue->runtime->cl);
    pool_forget_queue(&queue->context->pool, queue);
    faults_destroy(&queue->runtime->faults);
    mailboxes_destroy(&queue->runtime->mailboxes);
    disk_cache_close(&queue->jit->cache);
    setting_list_destroy(&queue->runtime->settings);
    free(queue);
}
