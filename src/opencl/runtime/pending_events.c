#include "opencl/runtime/pending_events.h"

#include <stdlib.h>

#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"

/* Asking about a command that has not ended makes some drivers flush, so it is done seldom. */
enum { REVIEW_PERIOD = 64 };

const char journal_barrier[] = "a barrier";

void journal_list_init(journal_list *list)
{
    list->first = NULL;
    pthread_mutex_init(&list->lock, NULL);
}

void journal_list_destroy(journal_list *list)
{
    pthread_mutex_destroy(&list->lock);
}

void journal_list_visit(journal_list *list, void (*visit)(journal *j))
{
    pthread_mutex_lock(&list->lock);
    for (journal *j = list->first; j; j = j->next)
        visit(j);
    pthread_mutex_unlock(&list->lock);
}

void journal_open(journal *j, clarion_queue *queue)
{
    journal_list *list = &queue->context->journals;
    *j = (journal){.queue = queue};
    pthread_mutex_init(&j->lock, NULL);
    pthread_mutex_lock(&list->lock);
    j->next = list->first;
    list->first = j;
    pthread_mutex_unlock(&list->lock);
}

static journal_entry *entry_at(const journal *j, uint64_t position)
{
    return &j->entries[position & (j->capacity - 1)];
}

void journal_close(journal *j)
{
    journal_list *list = &j->queue->context->journals;
    pthread_mutex_lock(&list->lock);
    journal **link = &list->first;
    while (*link != j)
        link = &(*link)->next;
    *link = j->next;
    pthread_mutex_unlock(&list->lock);

    for (uint64_t i = j->ended; i < j->added; i++)
        clReleaseEvent(entry_at(j, i)->event);
    free(j->entries);
    pthread_mutex_destroy(&j->lock);
}

/* The caller of these five holds the lock. */

static void keep_failure(journal *j, cl_int code, const char *name)
{
    if (j->failure == CL_SUCCESS) {
        j->failure = code;
        j->failed_name = name;
    }
}

/*
 * OpenCL promises nothing of a context once a command has failed. But a driver that allocates on
 * first use survives finding no memory, though it may fail the commands that were waiting too.
 * Those are judged by their cause: an earlier failure here, or for a barrier one in another
 * journal.
 */
static void retire(journal *j, journal_entry entry, cl_int state)
{
    if (state < CL_COMPLETE) {
        bool is_consequence = state == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST &&
                              (j->failure != CL_SUCCESS || entry.name == journal_barrier);
        keep_failure(j, state, entry.name);
        bool lacked_memory = cl_is_out_of_memory(state) ||
                             (state == CL_OUT_OF_RESOURCES && loss_is_ruled_out(j->queue->context));
        if (!is_consequence && !lacked_memory)
            loss_note(j->queue->context, state, entry.name);
    }
    clReleaseEvent(entry.event);
}

/* Returns the driver's error if it would not say how a command stands. That one then stays. */
static cl_int review(journal *j)
{
    for (; j->ended < j->added; j->ended++) {
        cl_int state;
        cl_int code = cl_ask_state(entry_at(j, j->ended)->event, &state);
        if (code != CL_SUCCESS || state > CL_COMPLETE)
            return code;
        retire(j, *entry_at(j, j->ended), state);
    }
    return CL_SUCCESS;
}

static bool grow(journal *j)
{
    size_t capacity = j->capacity ? 2 * j->capacity : REVIEW_PERIOD;
    journal_entry *entries = malloc(capacity * sizeof *entries);
    if (!entries)
        return false;
    for (uint64_t i = j->ended; i < j->added; i++)
        entries[i & (capacity - 1)] = *entry_at(j, i);
    free(j->entries);
    j->entries = entries;
    j->capacity = capacity;
    return true;
}

/* For a command that there is no memory to keep. */
static void see_out(journal *j, journal_entry entry)
{
    cl_int code = clWaitForEvents(1, &entry.event);
    cl_int state = CL_COMPLETE;
    review(j);
    cl_ask_state(entry.event, &state);
    retire(j, entry, state);
    if (code != CL_SUCCESS)
        keep_failure(j, code, entry.name);
}

void journal_add(journal *j, cl_event event, const char *name)
{
    pthread_mutex_lock(&j->lock);
    if (journal_length(j) % REVIEW_PERIOD == 0)
        review(j);
    if (journal_length(j) < j->capacity || grow(j))
        *entry_at(j, j->added++) = (journal_entry){event, name};
    else
        see_out(j, (journal_entry){event, name});
    pthread_mutex_unlock(&j->lock);
}

void journal_add_failure(journal *j, cl_int code, const char *name)
{
    pthread_mutex_lock(&j->lock);
    keep_failure(j, code, name);
    pthread_mutex_unlock(&j->lock);
}

void journal_wait_until(journal *j, uint64_t position)
{
    pthread_mutex_lock(&j->lock);
    cl_event last = j->ended < position ? entry_at(j, position - 1)->event : NULL;
    bool is_held = last && clRetainEvent(last) == CL_SUCCESS;
    pthread_mutex_unlock(&j->lock);
    if (!is_held)
        return;
    clWaitForEvents(1, &last);
    clReleaseEvent(last);
    journal_review(j);
}

bool journal_review(journal *j)
{
    pthread_mutex_lock(&j->lock);
    review(j);
    bool is_empty = journal_length(j) == 0;
    pthread_mutex_unlock(&j->lock);
    return is_empty;
}

clarion_status journal_report(journal *j, clarion_message *error)
{
    pthread_mutex_lock(&j->lock);
    cl_int code = review(j);
    cl_int failure = j->failure;
    const char *name = j->failed_name;
    j->failure = CL_SUCCESS;
    pthread_mutex_unlock(&j->lock);

    if (failure == CL_SUCCESS)
        return code == CL_SUCCESS
                   ? CLARION_OK
                   : queue_fail(j->queue, code, "asking how queued work ended", error);
    memory_trim(j->queue->context); /* So that the same work can succeed next time. */
    clarion_status status = cl_fail(error, failure, "running queued work");
    message_append(error, ", for %s. Its results, and all that was computed from them, are invalid",
                   name);
    return cl_may_lack_memory(failure) ? CLARION_ERR_MEMORY : status;
}
