#include "opencl/runtime/command.h"

#include "opencl/runtime/context.h"

static cl_int finish(const clarion_queue *queue)
{
    if (!queue->device->needs[WORKAROUND_WAIT_FOR_MARKER])
        return clFinish(queue->runtime->cl);
    cl_event marker;
    cl_int code = clEnqueueMarkerWithWaitList(queue->runtime->cl, 0, NULL, &marker);
    if (code != CL_SUCCESS)
        return code;
    code = clWaitForEvents(1, &marker);
    clReleaseEvent(marker);
    return code;
}

void queue_drain(clarion_queue *queue)
{
    cl_int code = finish(queue);
    if (code == CL_SUCCESS)
        return;
    bool is_lost = finish(queue) != CL_SUCCESS;
    pending_poll(
        /* Poll first: a command's own failure says more than the wait's. */
        &queue->runtime->pending);
    pending_add_failure(&queue->runtime->pending, code, "a wait");
    if (is_lost || (code == CL_OUT_OF_RESOURCES && !device_still_works(queue->context)))
        device_mark_lost(queue->context, code, "a wait");
}

/* A queue that is still being made has no commands, and perhaps no cl_command_queue yet. */
static void drain_if_busy(pending_events *p)
{
    if (!pending_poll(p))
        queue_drain(p->queue);
}

bool queue_reclaim_memory(clarion_queue *queue, cl_int code)
{
    if (!cl_may_lack_memory(code))
        return false;
    memory_trim(queue->context);
    /* The driver keeps a released buffer until its work has ended, on whichever queue. */
    pending_list_visit(&queue->context->all_pending, drain_if_busy);
    queue_drain(queue);
    return true;
}

/* Drivers have no common error code for a lost device, but a live one always accepts a marker. */
static cl_int try_a_marker(const clarion_queue *queue)
{
    cl_int code = clEnqueueMarkerWithWaitList(queue->runtime->cl, 0, NULL, NULL);
    return code == CL_SUCCESS ? clFlush(queue->runtime->cl) : code;
}

clarion_status queue_fail(clarion_queue *queue, cl_int code, const char *doing,
                          clarion_message *error)
{
    pending_poll(&queue->runtime->pending);
    cl_int answer = try_a_marker(queue);
    if (answer != CL_SUCCESS && !cl_is_out_of_memory(answer) &&
        (answer != CL_OUT_OF_RESOURCES || !device_still_works(queue->context)))
        device_mark_lost(queue->context, code, doing);
    TRY(context_check(queue->context, error));
    clarion_status status = cl_fail(error, code, doing);
    return cl_may_lack_memory(code) ? CLARION_ERR_MEMORY : status;
}

clarion_status command_submit(clarion_queue *queue, const command *c, clarion_message *error)
{
    TRY(context_check(queue->context, error));
    trace_mark mark = trace_mark_now(queue->runtime->trace);
    cl_event event;
    cl_int code = c->enqueue(queue->runtime->cl, c->request, &event);
    if (code != CL_SUCCESS && queue_reclaim_memory(queue, code))
        code = c->enqueue(queue->runtime->cl, c->request, &event);
    if (code == CL_SUCCESS) {
        if (queue->runtime->trace && !queue->is_dry)
            trace_command(&mark, event, &c->traced);
        pending_add(&queue->runtime->pending, (pending_event){event, c->name, c->staged});
        return CLARION_OK;
    }
    clarion_status status = queue_fail(queue, code, "queueing work", error);
    message_append(error, " (%s)", c->name);
    return status;
}

/*
 * A GPU's driver may hold launches back until a flush, and each flush costs it a submission. After
 * a wait the device is idle, so the first batch is one launch. Batches then double, and each keeps
 * the device busy while the host queues the next.
 */
void queue_note_launch(clarion_queue *queue)
{
    enum { LARGEST_BATCH = 32 };
    if (queue->schedule != SCHEDULE_GPU || queue->device->needs[WORKAROUND_AVOID_FLUSH])
        return;
    uint64_t count = ++queue->runtime->launches_since_wait;
    bool is_power_of_two = (count & (count - 1)) == 0;
    if (is_power_of_two || count % LARGEST_BATCH == 0)
        clFlush(queue->runtime->cl);
}

clarion_status queue_flush(clarion_queue *queue, clarion_message *error)
{
    TRY(context_check(queue->context, error));
    cl_int code = clFlush(queue->runtime->cl);
    if (code != CL_SUCCESS && queue_reclaim_memory(queue, code))
        code = clFlush(queue->runtime->cl);
    return code == CL_SUCCESS ? CLARION_OK : queue_fail(queue, code, "starting queued work", error);
}
