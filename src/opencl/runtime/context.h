/* The runtime's state of an open device, and of each of its queues. Engines need only queue.h. */
#ifndef OPENCL_RUNTIME_CONTEXT_H
#define OPENCL_RUNTIME_CONTEXT_H

#include "opencl/runtime/backlog.h"
#include "opencl/runtime/device_lost.h"
#include "opencl/runtime/faults.h"
#include "opencl/runtime/memory/mailboxes.h"
#include "opencl/runtime/memory/pool.h"
#include "opencl/runtime/pending_events.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/settings.h"
#include "opencl/runtime/watchdog.h"
#include "opencl/trace/trace.h"

struct clarion_context {
    const clarion_host *host;
    const device_facts *device;
    cl_context cl;
    buffer_pool pool;
    pending_list all_pending;
    device_lost_record lost;
    atomic_bool shares_queues; /* Whether the host can put commands of its own into any. */
};

typedef struct queue_runtime {
    cl_command_queue cl;
    fault_channel faults;
    mailboxes mailboxes;
    watchdog watchdog;
    pending_events pending;
    backlog backlog;
    _Atomic uint64_t wait_count; /* How often the host has waited for it. */
    _Atomic uint64_t launches_since_wait;
    atomic_bool has_followed; /* Whether its work has ever depended on another queue's. */

    /* Fixed once the queue is made. */
    queue_trace *trace; /* NULL unless it is traced. */
    uint64_t pool_limit;
    setting_list settings;
} queue_runtime;

#endif
