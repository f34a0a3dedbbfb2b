/*
 * The option `trace`: a record of a queue's compiles, transfers and kernels, with the device's own
 * times. Where it is off the trace is NULL, and these functions return at once.
 */
#ifndef OPENCL_TRACE_TRACE_H
#define OPENCL_TRACE_TRACE_H

#include <CL/cl.h>
#include <clarion/backend/trace.h>

#include "core/message.h"

typedef struct queue_trace queue_trace;

/* `device` labels the queue's tracks. Its command queue needs CL_QUEUE_PROFILING_ENABLE. */
clarion_status trace_create(const clarion_host *host, const char *path, const char *device,
                            queue_trace **out, clarion_message *error);
const char *trace_path(const queue_trace *trace);

/* Once the queue's work has ended. NULL is allowed. */
void trace_destroy(queue_trace *trace);

/* After a wait: write out what has ended. */
void trace_collect(queue_trace *trace);

/* The moment before a command is queued, or a compile starts. */
typedef struct trace_mark {
    queue_trace *trace;
    int64_t host_time;
    cl_event before; /* Set by trace_mark_queue(). */
} trace_mark;

int64_t trace_clock(void);

static inline trace_mark trace_mark_now(queue_trace *trace)
{
    return (trace_mark){.trace = trace, .host_time = trace ? trace_clock() : 0};
}

/* For several kernels of which only the last gives an event. trace_command() must follow. */
trace_mark trace_mark_queue(queue_trace *trace, cl_command_queue queue);

/* A command, as the trace shows it. One without a name is not shown. */
typedef struct trace_work {
    const char *name; /* Static. */
    bool is_transfer;
    uint64_t bytes; /* Of a transfer. */
    /* Of a kernel, if they are known. A grid may be cut into several launches. */
    uint64_t first_item, items, grid_items, group_size;
} trace_work;

/* The event stays the caller's. It is NULL if nothing was queued. */
void trace_command(const trace_mark *mark, cl_event event, const trace_work *work);

/* The host has spent the time since the mark on `verb`, such as "compile", for this kernel. */
void trace_compile(const trace_mark *mark, const char *verb, const char *kernel_name);

/* Open a span on the calling thread, and close its innermost one. */
void trace_begin(queue_trace *trace, const clarion_trace_span *given);
void trace_end(queue_trace *trace);

#endif
