#include "opencl/wait.h"

#include <stdlib.h>

#include "opencl/context.h"
#include "opencl/program.h"

struct clarion_event {
    clarion_queue *queue;
    cl_event marker;
    uint64_t fault_ticket;
};

clarion_status queue_flush(clarion_queue *queue, clarion_message *error)
{
    return cl_check(error, clFlush(queue->cl), "starting queued work");
}

clarion_status queue_sync(clarion_queue *queue, clarion_message *error)
{
    /* Finish even if collecting fails: the caller may free memory that queued transfers use. */
    uint64_t ticket;
    clarion_status collected = faults_collect(queue, &ticket, error);
    unsaved_program *unsaved = program_take_unsaved(queue);
    cl_int code = clFinish(queue->cl);
    program_save(queue, unsaved);
    TRY(cl_check(error, code, "finishing queued work"));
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
    cl_event marker;
    TRY(mark(other, &marker, error));
    cl_int code = clEnqueueBarrierWithWaitList(queue->cl, 1, &marker, NULL);
    clReleaseEvent(marker);
    return cl_check(error, code, "ordering two queues");
}

clarion_status event_record(clarion_queue *queue, clarion_event **event, clarion_message *error)
{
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
    cl_int state;
    cl_int code = clGetEventInfo(event->marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                 &state, NULL);
    TRY(cl_check(error, code, "polling a fence"));
    *done = state <= CL_COMPLETE; /* A negative state is a failure, for the wait to report. */
    return CLARION_OK;
}

clarion_status event_wait(clarion_event *event, clarion_message *error)
{
    TRY(cl_check(error, clWaitForEvents(1, &event->marker), "waiting for a fence"));
    program_save(event->queue, program_take_unsaved(event->queue));
    return faults_report(event->queue, event->fault_ticket, error);
}

void event_destroy(clarion_event *event)
{
    clReleaseEvent(event->marker);
    free(event);
}
