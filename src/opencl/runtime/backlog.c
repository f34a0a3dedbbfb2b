#include "opencl/runtime/backlog.h"

#include <time.h>

#include "opencl/runtime/context.h"

enum { MAX_COMMANDS = 4096, MAX_FREED_BYTES = 32 << 20 };

/* Half a second in all. */
enum { POLL_NANOSECONDS = 500000, POLLS_OF_A_STALL = 1000 };

/* False if the queue stalls first. */
static bool poll_until(pending_events *p, uint64_t position)
{
    uint64_t ended = p->ended;
    for (int idle_polls = 0; idle_polls < POLLS_OF_A_STALL; idle_polls++) {
        pending_poll(p);
        if (p->ended >= position)
            return true;
        if (p->ended != ended)
            idle_polls = 0;
        ended = p->ended;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    }
    return false;
}

/*
 * A host that shares a queue of the context may block its work with a user event, and set that
 * event only after this call returns. A blocking wait would deadlock, so poll instead. If the queue
 * stalls, let it grow to twice its length before polling again.
 */
static void wait_until(clarion_queue *queue, uint64_t position)
{
    pending_events *p = &queue->runtime->pending;
    bool may_be_held_back = queue->context->shares_queues;
    if (p->ended >= position || p->added < queue->runtime->backlog.resumes_at ||
        (may_be_held_back && queue->device->needs[WORKAROUND_AVOID_FLUSH]) ||
        clFlush(queue->runtime->cl) != CL_SUCCESS)
        return;
    if (!may_be_held_back)
        pending_wait_until(p, position);
    else if (!poll_until(p, position))
        queue->runtime->backlog.resumes_at =
            p->added + (uint64_t)max_i64((int64_t)pending_count(p), MAX_COMMANDS);
}

/* Wait for only the older half, so that the device stays busy. */
void backlog_limit_commands(clarion_queue *queue)
{
    if (pending_count(&queue->runtime->pending) >= MAX_COMMANDS)
        wait_until(queue, queue->runtime->pending.added - MAX_COMMANDS / 2);
}

void backlog_note_freed(clarion_queue *queue, uint64_t bytes)
{
    queue->runtime->backlog.freed_at = queue->runtime->pending.added;
    queue->runtime->backlog.freed_bytes += bytes;
}

void backlog_limit_memory(clarion_queue *queue)
{
    if (queue->runtime->backlog.freed_bytes < MAX_FREED_BYTES)
        return;
    queue->runtime->backlog.freed_bytes = 0;
    wait_until(queue, queue->runtime->backlog.freed_at);
}
