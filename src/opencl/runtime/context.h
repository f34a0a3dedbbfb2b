/* An open device, and its queues. */
#ifndef OPENCL_RUNTIME_CONTEXT_H
#define OPENCL_RUNTIME_CONTEXT_H

#include "opencl/cache/disk_cache.h"
#include "opencl/jit/kernel.h"
#include "opencl/jit/math_mode.h"
#include "opencl/jit/math_probe.h"
#include "opencl/ops/gemm/option.h"
#include "opencl/runtime/backlog.h"
#include "opencl/runtime/device_lost.h"
#include "opencl/runtime/devices.h"
#include "opencl/runtime/faults.h"
#include "opencl/runtime/memory/pool.h"
#include "opencl/runtime/pending_events.h"
#include "opencl/trace/trace.h"
#include "opencl/tuning/knobs.h"

struct clarion_context {
    const clarion_host *host;
    const device_facts *device;
    cl_context cl;
    kernel_table kernels;
    buffer_pool pool;
    pending_list all_pending;
    device_lost_record lost;
    atomic_bool shares_queues; /* Whether the host can put commands of its own into any. */
    clblast_record clblast;
    bool is_probed; /* math_probe() guards this and the verdict. */
    math_verdict verdict;
};

typedef enum schedule { SCHEDULE_CPU, SCHEDULE_GPU } schedule;

enum { MAX_SETTINGS = 24 };

struct clarion_queue {
    clarion_context *context;
    const device_facts *device;
    cl_command_queue cl;
    fault_channel faults;
    watchdog watchdog;
    pending_events pending;
    backlog backlog;
    _Atomic uint64_t round;   /* How often the host has waited for it. */
    atomic_bool has_followed; /* Whether its work has ever depended on another queue's. */

    /* Fixed once the queue is made. */
    schedule schedule;
    math_mode math;
    gemm_choice gemm;
    knobs knobs;
    queue_trace *trace; /* NULL unless it is traced. */
    uint64_t pool_limit;
    disk_cache cache;
    size_t setting_count;
    clarion_setting settings[MAX_SETTINGS];
    char *setting_texts[MAX_SETTINGS];
};

/* The names of the options that queue_create() reads, and then NULL. */
extern const char *const queue_option_names[];

/* In these two, `given` is a caller's object to retain and use, or NULL for a new one. */
clarion_status context_create(const clarion_host *host, size_t index, cl_context given,
                              clarion_context **context, clarion_message *error);
void context_destroy(clarion_context *context);

clarion_status queue_create(clarion_context *context, cl_command_queue given,
                            const char *const *options, clarion_queue **queue,
                            clarion_message *error);
void queue_destroy(clarion_queue *queue);

/* While the queue is being made: record a choice. `name` must be static; the rest is copied. */
clarion_status queue_add_setting(clarion_queue *queue, const char *name, const char *value,
                                 const char *reason, clarion_message *error);
const clarion_setting *queue_setting(const clarion_queue *queue, size_t index);

#endif
