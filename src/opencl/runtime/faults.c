#include "opencl/runtime/faults.h"

#include <stdlib.h>
#include <string.h>

#include "core/fault.h"
#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/memory/transfer.h"

#include "cl/lib/fault_record.h"

struct fault_report {
    fault_report *next;
    uint64_t number;
    fault_record record;
};

/*
 * A driver may copy a CL_MEM_USE_HOST_PTR buffer. To detect that, a queued write sets `echo`: the
 * host sees it set only if the device uses this very memory.
 */
struct shared_record {
    volatile fault_record record;
    volatile cl_uint echo;
};

static const fault_record no_fault;

void faults_init(fault_channel *faults)
{
    *faults = (fault_channel){.record = NULL};
    pthread_mutex_init(&faults->lock, NULL);
}

void faults_destroy(fault_channel *faults)
{
    while (faults->reports) {
        fault_report *report = faults->reports;
        faults->reports = report->next;
        free(report);
    }
    if (faults->record)
        clReleaseMemObject(faults->record);
    pthread_mutex_destroy(&faults->lock);
}

static void CL_CALLBACK free_shared(cl_mem record, void *shared)
{
    (void)record;
    free(shared);
}

/* Create the record in host memory. If anything fails, the channel is left without a record. */
static void share_record(clarion_queue *queue)
{
    enum { PAGE = 4096 }; /* Drivers copy memory that is less aligned. */
    static const cl_uint echo = 1;
    void *page = aligned_alloc(PAGE, PAGE);
    if (!page)
        return;
    memset(page, 0, PAGE);
    cl_mem record = clCreateBuffer(queue->context->cl, CL_MEM_USE_HOST_PTR, PAGE, page, NULL);
    if (!record || clSetMemObjectDestructorCallback(record, free_shared, page) != CL_SUCCESS) {
        if (record)
            clReleaseMemObject(record);
        free(page);
        return;
    }
    queue->runtime->faults.record = record;
    transfer t = {record, offsetof(shared_record, echo), sizeof echo, (void *)&echo, false};
    if (transfer_write(queue, &t, &(clarion_message){""}) == CLARION_OK)
        queue->runtime->faults.shared = page;
}

static clarion_status make_record(clarion_queue *queue, clarion_message *error)
{
    fault_channel *faults = &queue->runtime->faults;
    if (queue->device->runs_natively && queue->device->info.features & CLARION_FEATURE_HOST_MEMORY)
        share_record(queue);
    for (int tries = 1; !faults->record; tries++) {
        cl_int code;
        faults->record = clCreateBuffer(queue->context->cl, CL_MEM_COPY_HOST_PTR, sizeof no_fault,
                                        (void *)&no_fault, &code);
        if (!faults->record && (tries > 1 || !queue_reclaim_memory(queue, code)))
            return queue_fail(queue, code, "allocating the fault record", error);
    }
    return CLARION_OK;
}

clarion_status faults_begin_launch(clarion_queue *queue, cl_mem *record, clarion_message *error)
{
    fault_channel *faults = &queue->runtime->faults;
    pthread_mutex_lock(&faults->lock);
    clarion_status status = faults->record ? CLARION_OK : make_record(queue, error);
    if (status == CLARION_OK)
        *record = faults->record;
    else
        pthread_mutex_unlock(&faults->lock);
    return status;
}

void faults_end_launch(clarion_queue *queue)
{
    queue->runtime->faults.is_armed = true;
    queue->runtime->faults.launch_count++;
    pthread_mutex_unlock(&queue->runtime->faults.lock);
}

static clarion_status queue_readback(clarion_queue *queue, clarion_message *error)
{
    fault_channel *faults = &queue->runtime->faults;
    fault_report *report = calloc(1, sizeof *report);
    if (!report)
        return FAIL_MEMORY(error);
    transfer t = {.memory = faults->record, .bytes = sizeof no_fault, .data = &report->record};
    clarion_status status = transfer_read(queue, &t, error);
    if (status != CLARION_OK) {
        free(report);
        return status;
    }

    fault_report **link = &faults->reports;
    while (*link)
        link = &(*link)->next;
    *link = report;
    report->number = ++faults->readback_count;

    t.data = (void *)&no_fault;
    status = transfer_write(queue, &t, error);
    faults->is_armed = status != CLARION_OK;
    return status;
}

clarion_status faults_collect(clarion_queue *queue, uint64_t *ticket, clarion_message *error)
{
    pthread_mutex_lock(&queue->runtime->faults.lock);
    clarion_status status =
        queue->runtime->faults.is_armed ? queue_readback(queue, error) : CLARION_OK;
    *ticket = queue->runtime->faults.readback_count;
    pthread_mutex_unlock(&queue->runtime->faults.lock);
    return status;
}

bool faults_watch(clarion_queue *queue, fault_watch *watch)
{
    fault_channel *faults = &queue->runtime->faults;
    pthread_mutex_lock(&faults->lock);
    bool is_shared = faults->shared != NULL;
    *watch = (fault_watch){faults->readback_count, faults->launch_count};
    pthread_mutex_unlock(&faults->lock);
    return is_shared;
}

/* If another thread has queued work on the record meanwhile, the device may be writing to it. */
bool faults_are_unchanged(clarion_queue *queue, const fault_watch *watch)
{
    fault_channel *faults = &queue->runtime->faults;
    pthread_mutex_lock(&faults->lock);
    bool is_at_rest =
        faults->readback_count == watch->ticket && faults->launch_count == watch->launch_count;
    if (is_at_rest && faults->shared && !faults->shared->echo)
        faults->shared = NULL;
    bool is_unchanged = is_at_rest && faults->shared && faults->shared->record.status == CLARION_OK;
    pthread_mutex_unlock(&faults->lock);
    return is_unchanged;
}

clarion_status faults_report(clarion_queue *queue, uint64_t ticket, clarion_message *error)
{
    fault_channel *faults = &queue->runtime->faults;
    fault_record first = no_fault;
    pthread_mutex_lock(&faults->lock);
    while (faults->reports && faults->reports->number <= ticket) {
        fault_report *report = faults->reports;
        faults->reports = report->next;
        if (first.status == CLARION_OK)
            first = report->record;
        free(report);
    }
    pthread_mutex_unlock(&faults->lock);

    if (first.status == CLARION_ERR_UNSUPPORTED)
        message_set(error, "an earlier op was too long for this driver, which ends a work-item's "
                           "loops after 65535 rounds, so its results are wrong; give it smaller "
                           "tensors");
    else if (first.status != CLARION_OK)
        fault_describe(error, (clarion_status)first.status, first.op, first.index, first.size);
    return (clarion_status)first.status;
}
