/*
 * The commands that a queue has been given, until each is known to have ended well.
 *
 * A command can fail after it was queued. Only its own event is sure to tell: clFinish() may
 * succeed, and so may the commands after it.
 */
#ifndef OPENCL_RUNTIME_PENDING_EVENTS_H
#define OPENCL_RUNTIME_PENDING_EVENTS_H

#include <pthread.h>

#include "opencl/runtime/cl_error.h"

typedef struct journal_entry {
    cl_event event;
    const char *name;
} journal_entry;

typedef struct journal {
    pthread_mutex_t lock;
    journal_entry *entries; /* A ring, whose capacity is 0 or a power of two. */
    size_t capacity;
    _Atomic uint64_t ended, added; /* How many commands so far. The ring holds those between. */
    cl_int failure;                /* The first that no wait has reported, or CL_SUCCESS. */
    const char *failed_name;
    struct journal *next; /* In the context's list. */
    clarion_queue *queue;
} journal;

typedef struct journal_list {
    pthread_mutex_t lock;
    journal *first;
} journal_list;

/* The name of a command that only waits for another queue of the context. */
extern const char journal_barrier[];

void journal_list_init(journal_list *list);
void journal_list_destroy(journal_list *list);

/* Call `visit` for each journal of a context. None is closed meanwhile. */
void journal_list_visit(journal_list *list, void (*visit)(journal *j));

void journal_open(journal *j, clarion_queue *queue);
void journal_close(journal *j);

/* Take over the event of a command. `name` must be static. */
void journal_add(journal *j, cl_event event, const char *name);

/* Keep a failure for the next wait. */
void journal_add_failure(journal *j, cl_int code, const char *name);

/* How many commands are not known to have ended. */
static inline uint64_t journal_length(const journal *j)
{
    uint64_t ended = j->ended; /* First, since other threads raise both. */
    return j->added - ended;
}

/* Block until the first `position` commands have ended, or the driver fails to wait. */
void journal_wait_until(journal *j, uint64_t position);

/* Look at the commands that have ended, without waiting. True if all have. */
bool journal_review(journal *j);

/*
 * After a wait: report the first failure among the commands that have ended, and forget it. Check
 * for a loss afterwards, since this takes CL_OUT_OF_RESOURCES for a lack of memory.
 */
clarion_status journal_report(journal *j, clarion_message *error);

#endif
