/* The one way in which work reaches a queue, and what is done when the driver refuses it. */
#ifndef OPENCL_RUNTIME_COMMAND_H
#define OPENCL_RUNTIME_COMMAND_H

#include "opencl/runtime/pending_events.h"
#include "opencl/trace/trace.h"

typedef struct command {
    const char *name; /* Static: a kernel's entry, or words such as "a read". */
    /* Make one clEnqueue call. It is called again if memory has run out. */
    cl_int (*enqueue)(cl_command_queue queue, const void *request, cl_event *event);
    const void *request;
    trace_work traced;
    staging staged; /* The queue's, if the command is submitted. */
} command;

/* If the command fails once it is queued, the queue's next wait says so. */
clarion_status command_submit(clarion_queue *queue, const command *c, clarion_message *error);

/*
 * Call it after queuing a kernel. It flushes now and then, so that the device works while the host
 * is still queuing. A flush that fails leaves the work for the next wait.
 */
void queue_note_launch(clarion_queue *queue);

/* Make the device start on what is queued. */
clarion_status queue_flush(clarion_queue *queue, clarion_message *error);

/* As cl_fail(), for a call on this queue. It finds out if the cause is that the device is lost. */
clarion_status queue_fail(clarion_queue *queue, cl_int code, const char *doing,
                          clarion_message *error);

/*
 * Wait until the driver is done with the queue's work, and so with the host memory that it uses.
 * A failure is kept for pending_report().
 */
void queue_drain(clarion_queue *queue);

/* Whether `code` can mean that memory has run out. If so, free all that can be, for another try. */
bool queue_reclaim_memory(clarion_queue *queue, cl_int code);

#endif
