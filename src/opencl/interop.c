#include "opencl/interop.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/dtype.h"
#include "opencl/runtime/context.h"
#include "opencl/runtime/fork.h"
#include "opencl/setup.h"

/* Questions to one object, which stop at the first that fails. */
#define ASK(code, query, object, name, answer, type)                                               \
    ((code) = (code) == CL_SUCCESS ? query(object, name, sizeof(type), &(answer), NULL) : (code))

static clarion_status refuse_object(clarion_message *error, cl_int code, const char *what)
{
    if (code != CL_INVALID_COMMAND_QUEUE && code != CL_INVALID_MEM_OBJECT)
        return cl_fail(error, code, "describing a caller's queue or buffer");
    return FAIL(error, CLARION_ERR_VALUE, "the driver cannot describe the %s: %s", what,
                cl_error_name(code));
}

static clarion_status find_index(const clarion_host *host, cl_device_id id, size_t *index,
                                 clarion_message *error)
{
    size_t count;
    TRY(devices_count(host, &count, error));
    for (size_t i = 0; i < count; i++) {
        if (devices_get(i)->id == id) {
            *index = i;
            return CLARION_OK;
        }
    }
    return FAIL(error, CLARION_ERR_UNSUPPORTED,
                "the queue's device is a sub-device, or another that its platform does not list");
}

static clarion_status identify_queue(const clarion_host *host, cl_command_queue given,
                                     cl_context *context, size_t *index, clarion_message *error)
{
    TRY(fork_check(error));
    cl_int code = CL_SUCCESS;
    cl_device_id device = NULL;
    cl_command_queue_properties properties = 0;
    ASK(code, clGetCommandQueueInfo, given, CL_QUEUE_CONTEXT, *context, cl_context);
    ASK(code, clGetCommandQueueInfo, given, CL_QUEUE_DEVICE, device, cl_device_id);
    ASK(code, clGetCommandQueueInfo, given, CL_QUEUE_PROPERTIES, properties, cl_bitfield);
    if (code != CL_SUCCESS)
        return refuse_object(error, code, "queue");
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return FAIL(error, CLARION_ERR_UNSUPPORTED,
                    "the queue is out of order; give Clarion an in-order queue of the same "
                    "context, and order the two with events");
    return find_index(host, device, index, error);
}

static clarion_status adopt_context(const clarion_host *host, size_t index, cl_context given,
                                    clarion_context **context, clarion_message *error)
{
    TRY(fork_check(error));
    return context_create(host, index, given, context, error);
}

static clarion_status adopt_queue(clarion_context *context, cl_command_queue given,
                                  const char *const *options, clarion_queue **queue,
                                  clarion_message *error)
{
    TRY(context_check(context, error));
    context->shares_queues = true;
    return queue_create(context, given, options, queue, error);
}

static void share_queue(const clarion_queue *queue, cl_context *context, cl_device_id *device,
                        cl_command_queue *shared)
{
    queue->context->shares_queues = true;
    *context = queue->context->cl;
    *device = queue->device->id;
    *shared = queue->runtime->cl;
}

typedef struct memory_facts {
    cl_mem_object_type type;
    cl_context context;
    cl_mem_flags flags;
    cl_mem parent; /* NULL but for a sub-buffer. */
    size_t offset;
    size_t bytes;
    void *host_address; /* NULL but with CL_MEM_USE_HOST_PTR. */
} memory_facts;

static clarion_status inspect_memory(cl_mem memory, memory_facts *m, clarion_message *error)
{
    cl_int code = CL_SUCCESS;
    ASK(code, clGetMemObjectInfo, memory, CL_MEM_TYPE, m->type, cl_mem_object_type);
    ASK(code, clGetMemObjectInfo, memory, CL_MEM_CONTEXT, m->context, cl_context);
    ASK(code, clGetMemObjectInfo, memory, CL_MEM_FLAGS, m->flags, cl_mem_flags);
    ASK(code, clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT, m->parent, cl_mem);
    ASK(code, clGetMemObjectInfo, memory, CL_MEM_OFFSET, m->offset, size_t);
    ASK(code, clGetMemObjectInfo, memory, CL_MEM_SIZE, m->bytes, size_t);
    if (m->flags & CL_MEM_USE_HOST_PTR)
        ASK(code, clGetMemObjectInfo, memory, CL_MEM_HOST_PTR, m->host_address, void *);
    return code == CL_SUCCESS ? CLARION_OK : refuse_object(error, code, "buffer");
}

static int64_t alignment_of(const memory_facts *m, const device_facts *device)
{
    uint64_t low_bits = (uintptr_t)m->host_address | m->offset | (uint64_t)device->buffer_alignment;
    return (int64_t)(low_bits & -low_bits);
}

static clarion_status check_memory(const clarion_queue *queue, const memory_facts *m,
                                   clarion_dtype dtype, clarion_message *error)
{
    if (m->type != CL_MEM_OBJECT_BUFFER)
        return FAIL(error, CLARION_ERR_VALUE, "the cl_mem is an image or a pipe, not a buffer");
    if (m->context != queue->context->cl)
        return FAIL(error, CLARION_ERR_VALUE,
                    "the buffer belongs to another OpenCL context than the handle does");
    if (m->flags & CL_MEM_WRITE_ONLY)
        return FAIL(error, CLARION_ERR_UNSUPPORTED,
                    "the buffer is CL_MEM_WRITE_ONLY, but kernels may read their outputs");
    int64_t needed = dtype_size(dtype_part(dtype));
    if (alignment_of(m, queue->device) < needed)
        return FAIL(error, CLARION_ERR_VALUE,
                    "the buffer's host memory is at %p, but %s needs a multiple of %" PRId64,
                    m->host_address, dtype_name(dtype), needed);
    return CLARION_OK;
}

static clarion_status adopt_buffer(clarion_queue *queue, cl_mem given, clarion_dtype dtype,
                                   clarion_opencl_buffer_info *info, clarion_buffer **buffer,
                                   clarion_message *error)
{
    TRY(context_check(queue->context, error));
    memory_facts m = {0};
    TRY(inspect_memory(given, &m, error));
    TRY(check_memory(queue, &m, dtype, error));

    clarion_buffer *made = malloc(sizeof *made);
    if (!made)
        return FAIL_MEMORY(error);
    cl_int code = clRetainMemObject(given);
    if (code != CL_SUCCESS) {
        free(made);
        return cl_fail(error, code, "retaining a buffer");
    }
    *made = (clarion_buffer){given, queue, m.bytes, alignment_of(&m, queue->device),
                             .is_wrapped = true};
    *buffer = made;
    info->whole = m.parent ? m.parent : given;
    info->is_read_only = m.flags & CL_MEM_READ_ONLY;
    info->offset = m.offset;
    info->bytes = m.bytes;
    return CLARION_OK;
}

static cl_mem share_buffer(clarion_buffer *buffer)
{
    buffer->is_shared = true;
    return buffer->memory;
}

const clarion_opencl_interop_table interop_extension = {
    .size = sizeof interop_extension,
    .queue_identify = identify_queue,
    .context_adopt = adopt_context,
    .queue_adopt = adopt_queue,
    .queue_share = share_queue,
    .buffer_adopt = adopt_buffer,
    .buffer_share = share_buffer,
};
