/*
 * The events of a queue's commands, kept until each is known to have succeeded.
 *
 * A command can fail after it was queued. Only its own event is sure to tell: clFinish() may
 * succeed, and so may the commands after it.
 */
#ifndef OPENCL_RUNTIME_PENDING_EVENTS_H
#define OPENCL_RUNTIME_PENDING_EVENTS_H

#include <pthread.h>

#include "opencl/runtime/cl_error.h"

/* Memory from malloc() that a command reads, and that is freed when it has ended. Zeroed if none.
 */
typedef struct staging {
    void *data;
    uint64_t bytes;
} staging;

typedef struct pending_event {
    cl_event event;
    const char *name; /* Static. */
    staging staged;
} pending_event;

typedef struct pending_events {
    pthread_mutex_t lock;
    pending_event *entries; /* A ring, whose capacity is 0 or a power of two. */
    size_t capacity;
    _Atomic uint64_t ended, added; /* Running totals. The ring holds [ended, added). */
    _Atomic uint64_t staged_bytes; /* Of all entries. */
    cl_int failure;                /* The first that no wait has reported, or CL_SUCCESS. */
    const char *failed_name;
    struct pending_events *next; /* In the context's list. */
    clarion_queue *queue;
} pending_events;

typedef struct pending_list {
    pthread_mutex_t lock;
    pending_events *first;
} pending_list;

/* The name of a command that only waits for another queue of the context. */
extern const char barrier_name[];

void pending_list_init(pending_list *list);
void pending_list_destroy(pending_list *list);

/* Call `visit` for each queue of a context. No queue is closed meanwhile. */
void pending_list_visit(pending_list *list, void (*visit)(pending_events *p));

void pending_open(pending_events *p, clarion_queue *queue);
void pending_close(pending_events *p);

/* Take over the event of a command, and its staging memory. */
void pending_add(pending_events *p, pending_event entry);

/* Keep a failure for the next wait. */
void pending_add_failure(pending_events *p, cl_int code, const char *name);

/* How many commands are not known to have ended. */
static inline uint64_t pending_count(const pending_events *p)
{
    uint64_t ended = p->ended; /* First, since other threads raise both. */
    return p->added - ended;
}

/* Block until the first `position` commands have ended, or the driver fails to wait. */
void pending_wait_until(pending_events *p, uint64_t position);

/* Look at the commands that have ended, without waiting. True if all have. */
bool pending_poll(pending_events *p);

/*
 * After a wait: report the first failure among the commands that have ended, and forget it. This
 * reports CL_OUT_OF_RESOURCES as a lack of memory, so call context_check() afterwards to learn
 * whether the device was lost.
 */
clarion_status pending_report(pending_events *p, clarion_message *error);

#endif
