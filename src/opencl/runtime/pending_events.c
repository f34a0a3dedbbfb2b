#include "opencl/runtime/pending_events.h"

#include <stdlib.h>

#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"

/* Querying an unfinished event makes some drivers flush, so poll only this often. */
enum { POLL_PERIOD = 64 };

const char barrier_name[] = "a barrier";

void pending_list_init(pending_list *list)
{
    list->first = NULL;
    pthread_mutex_init(&list->lock, NULL);
}

void pending_list_destroy(pending_list *list)
{
    pthread_mutex_destroy(&list->lock);
}

void pending_list_visit(pending_list *list, void (*visit)(pending_events *p))
{
    pthread_mutex_lock(&list->lock);
    for (pending_events *p = list->first; p; p = p->next)
        visit(p);
    pthread_mutex_unlock(&list->lock);
}

void pending_open(pending_events *p, clarion_queue *queue)
{
    pending_list *list = &queue->context->all_pending;
    *p = (pending_events){.queue = queue};
    pthread_mutex_init(&p->lock, NULL);
    pthread_mutex_lock(&list->lock);
    p->next = list->first;
    list->first = p;
    pthread_mutex_unlock(&list->lock);
}

static pending_event *entry_at(const pending_events *p, uint64_t position)
{
    return &p->entries[position & (p->capacity - 1)];
}

static void release_entry(pending_events *p, pending_event entry)
{
    clReleaseEvent(entry.event);
    if (entry.staged.data) {
        free(entry.staged.data);
        p->staged_bytes -= entry.staged.bytes;
    }
}

void pending_close(pending_events *p)
{
    pending_list *list = &p->queue->context->all_pending;
    pthread_mutex_lock(&list->lock);
    pending_events **link = &list->first;
    while (*link != p)
        link = &(*link)->next;
    *link = p->next;
    pthread_mutex_unlock(&list->lock);

    for (uint64_t i = p->ended; i < p->added; i++)
        release_entry(p, *entry_at(p, i));
    free(p->entries);
    pthread_mutex_destroy(&p->lock);
}

/* The caller of these five holds the lock. */

static void keep_failure(pending_events *p, cl_int code, const char *name)
{
    if (p->failure == CL_SUCCESS) {
        p->failure = code;
        p->failed_name = name;
    }
}

/*
 * OpenCL promises nothing of a context once a command has failed, so the device counts as lost,
 * with two exceptions. A driver that allocates on first use survives running out of memory. And a
 * command that failed only because an earlier one did, on this queue or behind a barrier on
 * another, is judged by that earlier one.
 */
static void retire(pending_events *p, pending_event entry, cl_int state)
{
    if (state < CL_COMPLETE) {
        bool is_consequence = state == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST &&
                              (p->failure != CL_SUCCESS || entry.name == barrier_name);
        keep_failure(p, state, entry.name);
        p->queue->runtime->mailboxes.are_stale = true;
        bool lacked_memory = cl_is_out_of_memory(state) || (state == CL_OUT_OF_RESOURCES &&
                                                            device_still_works(p->queue->context));
        if (!is_consequence && !lacked_memory)
            device_mark_lost(p->queue->context, state, entry.name);
    }
    release_entry(p, entry);
}

/* Release the events that have ended, in order. Returns the driver's error if a query fails. */
static cl_int retire_ended(pending_events *p)
{
    for (; p->ended < p->added; p->ended++) {
        cl_int state;
        cl_int code = cl_ask_state(entry_at(p, p->ended)->event, &state);
        if (code != CL_SUCCESS || state > CL_COMPLETE)
            return code;
        retire(p, *entry_at(p, p->ended), state);
    }
    return CL_SUCCESS;
}

static bool grow(pending_events *p)
{
    size_t capacity = p->capacity ? 2 * p->capacity : POLL_PERIOD;
    pending_event *entries = malloc(capacity * sizeof *entries);
    if (!entries)
        return false;
    for (uint64_t i = p->ended; i < p->added; i++)
        entries[i & (capacity - 1)] = *entry_at(p, i);
    free(p->entries);
    p->entries = entries;
    p->capacity = capacity;
    return true;
}

/* When there is no memory to keep an event, wait for it at once. */
static void wait_and_retire(pending_events *p, pending_event entry)
{
    cl_int code = clWaitForEvents(1, &entry.event);
    cl_int state = CL_COMPLETE;
    retire_ended(p);
    cl_ask_state(entry.event, &state);
    if (state > CL_COMPLETE) /* The wait failed. Leak what the driver may yet read. */
        entry.staged.data = NULL;
    retire(p, entry, state);
    if (code != CL_SUCCESS)
        keep_failure(p, code, entry.name);
}

void pending_add(pending_events *p, pending_event entry)
{
    if (entry.staged.data)
        p->staged_bytes += entry.staged.bytes;
    pthread_mutex_lock(&p->lock);
    if (pending_count(p) % POLL_PERIOD == 0)
        retire_ended(p);
    if (pending_count(p) < p->capacity || grow(p))
        *entry_at(p, p->added++) = entry;
    else
        wait_and_retire(p, entry);
    pthread_mutex_unlock(&p->lock);
}

void pending_add_failure(pending_events *p, cl_int code, const char *name)
{
    pthread_mutex_lock(&p->lock);
    keep_failure(p, code, name);
    pthread_mutex_unlock(&p->lock);
}

void pending_wait_until(pending_events *p, uint64_t position)
{
    pthread_mutex_lock(&p->lock);
    cl_event last = p->ended < position ? entry_at(p, position - 1)->event : NULL;
    bool is_held = last && clRetainEvent(last) == CL_SUCCESS;
    pthread_mutex_unlock(&p->lock);
    if (!is_held)
        return;
    clWaitForEvents(1, &last);
    clReleaseEvent(last);
    pending_poll(p);
}

bool pending_poll(pending_events *p)
{
    pthread_mutex_lock(&p->lock);
    retire_ended(p);
    bool is_empty = pending_count(p) == 0;
    pthread_mutex_unlock(&p->lock);
    return is_empty;
}

clarion_status pending_report(pending_events *p, clarion_message *error)
{
    pthread_mutex_lock(&p->lock);
    cl_int code = retire_ended(p);
    cl_int failure = p->failure;
    const char *name = p->failed_name;
    p->failure = CL_SUCCESS;
    pthread_mutex_unlock(&p->lock);

    if (failure == CL_SUCCESS)
        return code == CL_SUCCESS
                   ? CLARION_OK
                   : queue_fail(p->queue, code, "asking how queued work ended", error);
    memory_trim(p->queue->context); /* So that the same work can succeed next time. */
    clarion_status status = cl_fail(error, failure, "running queued work");
    message_append(error, ", for %s. Its results, and all that was computed from them, are invalid",
                   name);
    return cl_may_lack_memory(failure) ? CLARION_ERR_MEMORY : status;
}
