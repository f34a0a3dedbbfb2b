#include "opencl/runtime/memory/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"

/* For one queue. Larger writes block, so that loading a model does not copy its weights. */
enum { MAX_STAGED_BYTES = 4 << 20 };

static trace_work traced_as(const char *name, uint64_t bytes)
{
    return (trace_work){name, .is_transfer = true, .bytes = bytes};
}

static cl_int enqueue_write(cl_command_queue queue, const void *request, cl_event *event)
{
    const transfer *t = request;
    return clEnqueueWriteBuffer(queue, t->memory, t->blocking, t->offset, t->bytes, t->data, 0,
                                NULL, event);
}

static cl_int enqueue_read(cl_command_queue queue, const void *request, cl_event *event)
{
    const transfer *t = request;
    return clEnqueueReadBuffer(queue, t->memory, t->blocking, t->offset, t->bytes, t->data, 0, NULL,
                               event);
}

static clarion_status submit_write(clarion_queue *queue, const transfer *t, staging staged,
                                   clarion_message *error)
{
    backlog_limit_commands(queue);
    return command_submit(
        queue, &(command){"a write", enqueue_write, t, traced_as("write", t->bytes), staged},
        error);
}

clarion_status transfer_write(clarion_queue *queue, const transfer *t, clarion_message *error)
{
    return submit_write(queue, t, (staging){0}, error);
}

static clarion_status submit_read(clarion_queue *queue, const transfer *t, const char *name,
                                  clarion_message *error)
{
    backlog_limit_commands(queue);
    return command_submit(
        queue, &(command){"a read", enqueue_read, t, .traced = traced_as(name, t->bytes)}, error);
}

clarion_status transfer_read(clarion_queue *queue, const transfer *t, clarion_message *error)
{
    return submit_read(queue, t, "read", error);
}

/*
 * A host that has the memory, the cl_mem or a queue may go on without a wait of ours. A queued
 * write could then land in memory that it has freed, or fail unreported.
 */
static bool is_in_hosts_reach(const clarion_queue *queue, const clarion_buffer *buffer)
{
    return buffer->is_wrapped || buffer->is_shared || queue->context->shares_queues;
}

/* A copy of the bytes, or none if the queue has no room for it. */
static staging stage(pending_events *p, const void *data, uint64_t bytes)
{
    if (bytes > MAX_STAGED_BYTES)
        return (staging){0};
    if (p->staged_bytes + bytes > MAX_STAGED_BYTES)
        pending_poll(p);
    void *copy = p->staged_bytes + bytes <= MAX_STAGED_BYTES ? malloc(bytes) : NULL;
    return copy ? (staging){memcpy(copy, data, bytes), bytes} : (staging){0};
}

/*
 * A blocking write waits for all earlier work, and leaves the device idle. A queued write from a
 * copy frees the caller's memory just as well.
 */
static clarion_status write_from_copy(clarion_queue *queue, const clarion_buffer *buffer,
                                      transfer t, clarion_message *error)
{
    staging staged = {0};
    if (!is_in_hosts_reach(queue, buffer))
        staged = stage(&queue->runtime->pending, t.data, t.bytes);
    t.data = staged.data ? staged.data : t.data;
    t.blocking = !staged.data;
    clarion_status status = submit_write(queue, &t, staged, error);
    if (status != CLARION_OK)
        free(staged.data);
    return status;
}

clarion_status buffer_write(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                            const void *data, uint64_t bytes, bool blocking, clarion_message *error)
{
    transfer t = {buffer->memory, offset, bytes, (void *)data, blocking};
    return blocking && queue->schedule == SCHEDULE_GPU ? write_from_copy(queue, buffer, t, error)
                                                       : transfer_write(queue, &t, error);
}

clarion_status buffer_upload(clarion_queue *queue, clarion_buffer *buffer, const void *data,
                             uint64_t bytes, clarion_message *error)
{
    return write_from_copy(queue, buffer, (transfer){buffer->memory, 0, bytes, (void *)data, true},
                           error);
}

/* Whether it reads wrapped memory into itself, which a driver that shares it does not copy. */
static bool is_in_place(const transfer *t)
{
    char *host = NULL;
    clGetMemObjectInfo(t->memory, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
    return host && host + t->offset == t->data;
}

static clarion_status check_it_computes(const clarion_queue *queue, clarion_message *error)
{
    if (queue->is_dry)
        return FAIL(error, CLARION_ERR_UNSUPPORTED,
                    "a dry run has no results: the option dry_run (CLARION_DRY_RUN) is set");
    return CLARION_OK;
}

clarion_status buffer_read(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                           void *data, uint64_t bytes, clarion_message *error)
{
    TRY(check_it_computes(queue, error));
    const transfer t = {buffer->memory, offset, bytes, data, false};
    bool is_traced_in_place = queue->runtime->trace && buffer->is_wrapped && is_in_place(&t);
    return submit_read(queue, &t, is_traced_in_place ? "read in place" : "read", error);
}

typedef struct mapping {
    cl_mem memory;
    cl_map_flags flags;
    uint64_t offset, bytes;
    void **data;
} mapping;

static cl_int enqueue_map(cl_command_queue queue, const void *request, cl_event *event)
{
    const mapping *m = request;
    cl_int code;
    void *data = clEnqueueMapBuffer(queue, m->memory, CL_TRUE, m->flags, m->offset, m->bytes, 0,
                                    NULL, event, &code);
    if (code == CL_SUCCESS)
        *m->data = data;
    return code;
}

static cl_int enqueue_unmap(cl_command_queue queue, const void *request, cl_event *event)
{
    const mapping *m = request;
    return clEnqueueUnmapMemObject(queue, m->memory, *m->data, 0, NULL, event);
}

clarion_status buffer_map(clarion_queue *queue, clarion_buffer *buffer, uint64_t offset,
                          uint64_t bytes, clarion_access access, void **data,
                          clarion_message *error)
{
    if (access & CLARION_ACCESS_READ)
        TRY(check_it_computes(queue, error));
    cl_map_flags flags = (access & CLARION_ACCESS_READ ? CL_MAP_READ : 0) |
                         (access & CLARION_ACCESS_WRITE ? CL_MAP_WRITE : 0);
    mapping m = {buffer->memory, flags, offset, bytes, data};
    TRY(command_submit(
        queue, &(command){"a map", enqueue_map, &m, .traced = traced_as("map", bytes)}, error));
    buffer->mapping = *data;
    return CLARION_OK;
}

clarion_status buffer_unmap(clarion_queue *queue, clarion_buffer *buffer, void *data,
                            clarion_message *error)
{
    mapping m = {.memory = buffer->memory, .data = &data};
    TRY(command_submit(
        queue, &(command){"an unmap", enqueue_unmap, &m, .traced = traced_as("unmap", 0)}, error));
    atomic_compare_exchange_strong(&buffer->mapping, &data, NULL);
    return CLARION_OK;
}
