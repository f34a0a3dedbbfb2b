/*
 * Back-pressure. A driver holds memory for each queued command, and keeps each freed buffer until
 * the commands on it have ended. So a host that runs far ahead of the device is made to wait.
 *
 * These waits report nothing. A failure stays with the pending events for the host's next wait.
 */
#ifndef OPENCL_RUNTIME_BACKLOG_H
#define OPENCL_RUNTIME_BACKLOG_H

#include "opencl/runtime/cl_error.h"

/* Start it zeroed. A position is a count of the queue's commands, as in pending_events. */
typedef struct backlog {
    _Atomic uint64_t freed_bytes; /* Since the last wait for them. */
    _Atomic uint64_t freed_at;    /* No command from this position on uses them. */
    _Atomic uint64_t resumes_at;  /* After a stall, nothing waits before this position. */
} backlog;

/* Call it before queuing a command. */
void backlog_limit_commands(clarion_queue *queue);

/* A buffer has gone back to the driver, and the queue's work so far may use it. */
void backlog_note_freed(clarion_queue *queue, uint64_t bytes);

/* Call it before asking the driver for a buffer. */
void backlog_limit_memory(clarion_queue *queue);

#endif
