#include "opencl/wait.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "opencl/context.h"
#include "opencl/fork.h"
#include "opencl/program.h"

struct clarion_event {
    clarion_queue *queue;
    cl_event marker;
    uint64_t fault_ticket;
};

clarion_status queue_flush(clarion_queue *queue, clarion_message *error)
{
    TRY(fork_check(error));
    return cl_check(error, clFlush(queue->cl), "starting queued work");
}

/* A CPU's driver sleeps in clFinish, and waking up adds a tenth to a short kernel. */
bool queue_polls(const clarion_queue *queue)
{
    return queue->device->runs_natively;
}

void queue_note_launch(clarion_queue *queue, cl_event launch)
{
    cl_event earlier = atomic_exchange(&queue->latest_launch, launch);
    if (earlier)
        clReleaseEvent(earlier);
}

static int64_t microseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static cl_int ask_state(cl_event event, cl_int *state)
{
    return clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof *state, state, NULL);
}

/* Yield between polls, since the kernel needs this core too. */
static void poll_briefly(clarion_queue *queue)
{
    enum { PATIENCE_MICROSECONDS = 300 };
    cl_event launch = atomic_exchange(&queue->latest_launch, NULL);
    if (!launch)
        return;
    int64_t deadline = microseconds_now() + PATIENCE_MICROSECONDS;
    cl_int state;
    if (clFlush(queue->cl) == CL_SUCCESS)
        while (ask_state(launch, &state) == CL_SUCCESS && state > CL_COMPLETE &&
               microseconds_now() < deadline)
            sched_yield();
    clReleaseEvent(launch);
}

static clarion_status finish(clarion_queue *queue, clarion_message *error)
{
    unsaved_program *unsaved = program_take_unsaved(queue);
    poll_briefly(queue);
    cl_int code = clFinish(queue->cl);
    program_save(queue, unsaved);
    return cl_check(error, code, "finishing queued work");
}

clarion_status queue_sync(clarion_queue *queue, clarion_message *error)
{
    TRY(fork_check(error));
    uint64_t ticket;
    if (faults_watch(queue, &ticket)) {
        TRY(finish(queue, error));
        if (faults_are_unchanged(queue, ticket))
            return faults_report(queue, ticket, error);
    }
    /* Finish even if collecting fails: the caller may free memory that queued transfers use. */
    clarion_status collected = faults_collect(queue, &ticket, error);
    TRY(finish(queue, error));
    TRY(collected);
    return faults_report(queue, ticket, error);
}

/* Flushed, since nothing else makes sure that the work before a marker ever starts. */
static clarion_status mark(clarion_queue *queue, cl_event *marker, clarion_message *error)
{
    cl_int code = clEnqueueMarkerWithWaitList(queue->cl, 0, NULL, marker);
    TRY(cl_check(error, code, "marking a queue"));
    clarion_status status = queue_flush(queue, error);
    if (status != CLARION_OK)
        clReleaseEvent(*marker);
    return status;
}

clarion_status queue_follow(clarion_queue *queue, clarion_queue *other, clarion_message *error)
{
    TRY(fork_check(error));
    cl_event marker;
    TRY(mark(other, &marker, error));
    cl_int code = clEnqueueBarrierWithWaitList(queue->cl, 1, &marker, NULL);
    clReleaseEvent(marker);
    return cl_check(error, code, "ordering two queues");
}

clarion_status event_record(clarion_queue *queue, clarion_event **event, clarion_message *error)
{
    TRY(fork_check(error));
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
    TRY(fork_check(error));
    cl_int state;
    TRY(cl_check(error, ask_state(event->marker, &state), "polling a fence"));
    *done = state <= CL_COMPLETE; /* A negative state is a failure, for the wait to report. */
    return CLARION_OK;
}

clarion_status event_wait(clarion_event *event, clarion_message *error)
{
    TRY(fork_check(error));
    TRY(cl_check(error, clWaitForEvents(1, &event->marker), "waiting for a fence"));
    program_save(event->queue, program_take_unsaved(event->queue));
    return faults_report(event->queue, event->fault_ticket, error);
}

void event_destroy(clarion_event *event)
{
    if (fork_has_happened())
        return;
    clReleaseEvent(event->marker);
    free(event);
}
