#include "opencl/runtime/memory/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "opencl/runtime/command.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/fork.h"
#include "opencl/runtime/memory/host_memory.h"

/* Smaller buffers come from the driver's malloc(): an mmap() for each would cost too much. */
enum { OWN_PAGES_FROM = 128 << 10 };

static void release_buffer(clarion_buffer *buffer)
{
    clReleaseMemObject(buffer->memory);
    free(buffer);
}

void buffer_free(clarion_buffer *buffer)
{
    backlog_note_freed(buffer->queue, buffer->capacity);
    release_buffer(buffer);
}

static cl_mem allocate(const clarion_context *context, uint64_t bytes, cl_int *code)
{
    const device_facts *d = context->device;
    if (d->runs_natively && d->info.features & CLARION_FEATURE_HOST_MEMORY &&
        bytes >= OWN_PAGES_FROM)
        return host_memory_allocate(context->cl, bytes, code);
    /* The load that is one too many lies a stride further on, and no stride is longer than this. */
    if (d->needs[WORKAROUND_SPARE_MEMORY])
        bytes = (uint64_t)min_i64(2 * (int64_t)bytes, (int64_t)d->info.max_buffer_bytes);
    return clCreateBuffer(context->cl, CL_MEM_READ_WRITE, bytes, NULL, code);
}

clarion_status buffer_create(clarion_queue *queue, uint64_t bytes, clarion_buffer **buffer,
                             clarion_message *error)
{
    TRY(context_check(queue->context, error));
    if (bytes > queue->device->info.max_buffer_bytes)
        return FAIL(error, CLARION_ERR_MEMORY,
                    "%" PRIu64 " bytes are past the device's limit of %" PRIu64 " for one buffer",
                    bytes, queue->device->info.max_buffer_bytes);
    uint64_t capacity = pool_size_class(queue, bytes);
    clarion_buffer *made = pool_take(queue, capacity);
    if (made) {
        *buffer = made;
        return CLARION_OK;
    }

    backlog_limit_memory(queue);
    made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    cl_int code;
    *made = (clarion_buffer){allocate(queue->context, capacity, &code), queue, capacity,
                             .alignment = queue->device->buffer_alignment};
    if (!made->memory && queue_reclaim_memory(queue, code))
        made->memory = allocate(queue->context, capacity, &code);
    if (!made->memory) {
        free(made);
        clarion_status status = queue_fail(queue, code, "allocating a buffer", error);
        message_append(error, " (%" PRIu64 " bytes)", capacity);
        return status;
    }

    pool_count_new(queue, made);
    *buffer = made;
    return CLARION_OK;
}

clarion_status buffer_wrap(clarion_queue *queue, void *data, uint64_t bytes,
                           clarion_release_fn release, void *user, clarion_buffer **buffer,
                           clarion_message *error)
{
    TRY(context_check(queue->context, error));
    backlog_limit_memory(queue);
    clarion_buffer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    *made = (clarion_buffer){.queue = queue, .capacity = bytes, .is_wrapped = true};
    cl_int code;
    made->memory = host_memory_wrap(queue->context->cl, data, bytes, release, user, &code);
    if (!made->memory && queue_reclaim_memory(queue, code))
        made->memory = host_memory_wrap(queue->context->cl, data, bytes, release, user, &code);
    if (!made->memory) {
        free(made);
        return queue_fail(queue, code, "wrapping host memory", error);
    }
    uintptr_t address = (uintptr_t)data;
    made->alignment = min_i64((int64_t)(address & -address), queue->device->buffer_alignment);
    *buffer = made;
    return CLARION_OK;
}

static void CL_CALLBACK free_marked_buffer(cl_event marker, cl_int state, void *buffer)
{
    (void)marker, (void)state;
    release_buffer(buffer);
}

/* For a driver that would hand the host its memory back while queued work still uses it. */
static void free_after_queued_work(clarion_queue *queue, clarion_buffer *buffer)
{
    cl_event marker;
    cl_int code = clEnqueueMarkerWithWaitList(queue->runtime->cl, 0, NULL, &marker);
    if (code == CL_SUCCESS) {
        code = clSetEventCallback(marker, CL_COMPLETE, free_marked_buffer, buffer);
        clReleaseEvent(marker);
        clFlush(queue->runtime->cl);
    }
    if (code != CL_SUCCESS) {
        queue_drain(queue);
        release_buffer(buffer);
    }
}

void buffer_destroy(clarion_queue *queue, clarion_buffer *buffer)
{
    if (!buffer || fork_has_happened())
        return;
    /* It is still mapped if unmapping failed or the device was lost. A driver may leak it then. */
    void *mapping = buffer->mapping;
    if (mapping)
        clEnqueueUnmapMemObject(queue->runtime->cl, buffer->memory, mapping, 0, NULL, NULL);

    if (!buffer->is_wrapped) {
        pool_give_back(queue, buffer, !mapping && !buffer->is_shared);
    } else if (queue->device->needs[WORKAROUND_DEFER_RELEASE]) {
        backlog_note_freed(queue, buffer->capacity);
        free_after_queued_work(queue, buffer);
    } else {
        buffer_free(buffer);
    }
}
