#include "opencl/wait.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "opencl/jit/program.h"
#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/fork.h"

struct clarion_event {
    clarion_queue *queue;
    cl_event marker;
    uint64_t fault_ticket;
};

static int64_t microseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/*
 * A CPU's driver sleeps in clFinish, and waking up adds a tenth to a short kernel. Yield between
 * polls, since the kernel needs this core too.
 */
static void poll_briefly(clarion_queue *queue)
{
    enum { PATIENCE_MICROSECONDS = 300 };
    if (!queue->device->runs_natively || clFlush(queue->runtime->cl) != CL_SUCCESS)
        return;
    int64_t deadline = microseconds_now() + PATIENCE_MICROSECONDS;
    while (!pending_poll(&queue->runtime->pending) && microseconds_now() < deadline)
        sched_yield();
}

static void poll_events(pending_events *p)
{
    pending_poll(p);
}

/* After a wait. Work of another queue that this one has followed may have lost the device too. */
static clarion_status report_failure(clarion_queue *queue, clarion_message *error)
{
    queue->runtime->wait_count++;
    queue->runtime->launches_since_wait = 0;
    if (queue->runtime->has_followed)
        pending_list_visit(&queue->context->all_pending, poll_events);
    clarion_status status = pending_report(&queue->runtime->pending, error);
    TRY(context_check(queue->context, error));
    return status;
}

static clarion_status finish(clarion_queue *queue, clarion_message *error)
{
    unsaved_program *unsaved = program_take_unsaved(queue);
    poll_briefly(queue);
    queue_drain(queue);
    trace_collect(queue->runtime->trace);
    program_save(queue, unsaved);
    return report_failure(queue, error);
}

clarion_status queue_sync(clarion_queue *queue, clarion_message *error)
{
    TRY(fork_check(error));
    fault_watch watch;
    if (faults_watch(queue, &watch)) {
        TRY(finish(queue, error));
        if (faults_are_unchanged(queue, &watch))
            return faults_report(queue, watch.ticket, error);
    }
    uint64_t ticket;
    /* Finish even if collecting fails: the caller may free memory that queued transfers use. */
    clarion_status collected = faults_collect(queue, &ticket, error);
    TRY(finish(queue, error));
    TRY(collected);
    return faults_report(queue, ticket, error);
}

/* Flushed, since nothing else makes sure that the work before a marker ever starts. */
static clarion_status mark(clarion_queue *queue, cl_event *marker, clarion_message *error)
{
    TRY(context_check(queue->context, error));
    cl_int code = clEnqueueMarkerWithWaitList(queue->runtime->cl, 0, NULL, marker);
    if (code != CL_SUCCESS)
        return queue_fail(queue, code, "marking a queue", error);
    clarion_status status = queue_flush(queue, error);
    if (status != CLARION_OK)
        clReleaseEvent(*marker);
    return status;
}

static cl_int enqueue_barrier(cl_command_queue queue, const void *marker, cl_event *event)
{
    return clEnqueueBarrierWithWaitList(queue, 1, marker, event);
}

static clarion_status follow_on_the_device(clarion_queue *queue, clarion_queue *other,
                                           clarion_message *error)
{
    cl_event marker;
    TRY(mark(other, &marker, error));
    clarion_status status =
        command_submit(queue, &(command){barrier_name, enqueue_barrier, .request = &marker}, error);
    clReleaseEvent(marker);
    return status;
}

/* It must not fail while the device works: releasing a tensor depends on it, and has no status. */
clarion_status queue_follow(clarion_queue *queue, clarion_queue *other, clarion_message *error)
{
    TRY(context_check(queue->context, error));
    queue->runtime->has_followed = true;
    if (follow_on_the_device(queue, other, error) != CLARION_OK)
        queue_drain(other);
    return context_check(queue->context, error);
}

clarion_status event_record(clarion_queue *queue, clarion_event **event, clarion_message *error)
{
    TRY(context_check(queue->context, error));
    clarion_event *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    made->queue = queue;
    clarion_status status = faults_collect(queue, &made->fault_ticket, error);
    if (status == CLARION_OK)
        status = mark(queue, &made->marker, error);
    if (status == CLARION_OK)
        *event = made;
    else
        free(made);
    return status;
}

clarion_status event_poll(clarion_event *event, bool *done, clarion_message *error)
{
    TRY(context_check(event->queue->context, error));
    cl_int state;
    cl_int code = cl_ask_state(event->marker, &state);
    /* Asking is no synchronisation point. Only a wait, which returns at once, shows the results. */
    if (code == CL_SUCCESS && state == CL_COMPLETE)
        code = clWaitForEvents(1, &event->marker);
    if (code != CL_SUCCESS)
        return queue_fail(event->queue, code, "polling a fence", error);
    *done = state <= CL_COMPLETE; /* A negative state is a failure, for the wait to report. */
    return CLARION_OK;
}

clarion_status event_wait(clarion_event *event, clarion_message *error)
{
    TRY(fork_check(error));
    clarion_queue *queue = event->queue;
    /* Even a wait that fails must outlast the transfers, whose memory the caller may now free. */
    if (clWaitForEvents(1, &event->marker) != CL_SUCCESS)
        queue_drain(queue);
    trace_collect(queue->runtime->trace);
    program_save(queue, program_take_unsaved(queue));
    TRY(report_failure(queue, error));
    return faults_report(queue, event->fault_ticket, error);
}

void event_destroy(clarion_event *event)
{
    if (fork_has_happened())
        return;
    clReleaseEvent(event->marker);
    free(event);
}
