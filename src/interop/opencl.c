/* The functions of <clarion/opencl.h>. */
#include "interop/opencl.h"

#include <stdio.h>

#include "device/log.h"
#include "device/select.h"

/* Held while an entry is found for a caller's context. Take it before a physical device's lock. */
static lock adoption_lock = LOCK_INITIALIZER;

static const clarion_opencl_interop_table *table_of(const clarion_backend *backend)
{
    return backend->extension ? backend->extension(CLARION_OPENCL_INTEROP) : NULL;
}

static clarion_status find_table(const clarion_device *device,
                                 const clarion_opencl_interop_table **table)
{
    *table = table_of(device->backend);
    if (!*table)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "%s is no OpenCL device",
                      format_device(device).text);
    return CLARION_OK;
}

/* The caller holds the physical device's lock. */
static bool has_context(const physical_device *physical, const adoption *given)
{
    struct _cl_context *context = NULL;
    struct _cl_device_id *id;
    struct _cl_command_queue *queue;
    if (physical->handles)
        given->table->queue_share(physical->handles->queue, &context, &id, &queue);
    return context == given->context;
}

/* Join the handles that have this context, even if Clarion made it, or else take a vacant entry. */
static clarion_status adopt(physical_device *listed, const adoption *given,
                            const char *const *options, clarion_device **device)
{
    physical_device *vacant = NULL;
    for (physical_device *physical = listed; physical; physical = physical->next_context) {
        lock_acquire(&physical->lock);
        bool is_match = has_context(physical, given);
        clarion_status status =
            is_match ? device_open(physical, given, options, device) : CLARION_OK;
        if (physical != listed && !physical->handles)
            vacant = physical;
        lock_release(&physical->lock);
        if (is_match)
            return status;
    }

    if (!vacant)
        TRY(registry_add_context(listed, &vacant));
    lock_acquire(&vacant->lock);
    clarion_status status = device_open(vacant, given, options, device);
    lock_release(&vacant->lock);
    return status;
}

static clarion_status open_on_queue(struct _cl_command_queue *queue, const char *const *options,
                                    clarion_device **device)
{
    const void *table;
    TRY(clarion_extension_find("opencl", CLARION_OPENCL_INTEROP, &table));
    adoption given = {.table = table, .queue = queue};
    size_t index;
    TRY(given.table->queue_identify(&library_host, queue, &given.context, &index, last_error()));

    char id[32];
    physical_device *listed;
    snprintf(id, sizeof id, "opencl:%zu", index);
    TRY(select_device(id, &listed));

    lock_acquire(&adoption_lock);
    clarion_status status = adopt(listed, &given, options, device);
    lock_release(&adoption_lock);
    return status;
}

clarion_status clarion_opencl_device_open(struct _cl_command_queue *queue,
                                          const char *const *options, clarion_device **device)
{
    REQUIRE(queue);
    REQUIRE(device);
    return failing_as(__func__, open_on_queue(queue, options, device));
}

clarion_status clarion_opencl_device_get_queue(const clarion_device *device,
                                               struct _cl_context **context,
                                               struct _cl_device_id **id,
                                               struct _cl_command_queue **queue)
{
    REQUIRE(device);
    const clarion_opencl_interop_table *table;
    TRY(failing_as(__func__, find_table(device, &table)));
    struct _cl_context *unwanted_context;
    struct _cl_device_id *unwanted_id;
    struct _cl_command_queue *unwanted_queue;
    table->queue_share(device->queue, context ? context : &unwanted_context, id ? id : &unwanted_id,
                       queue ? queue : &unwanted_queue);
    return CLARION_OK;
}

clarion_status opencl_wrap(clarion_device *device, clarion_dtype dtype, const layout *l,
                           struct _cl_mem *memory, clarion_tensor **out)
{
    const clarion_opencl_interop_table *table;
    TRY(find_table(device, &table));
    TRY(device_check_dtype(device, dtype));
    if (!memory && shape_count(&l->shape) > 0)
        return REFUSE(CLARION_ERR_VALUE, "the cl_mem is NULL, but the tensor is not empty");
    if (!memory)
        return tensor_create(device, dtype, &l->shape, out);

    storage *s;
    clarion_opencl_buffer_info info = {.size = sizeof info};
    TRY(storage_create(device, 0, &s));
    clarion_status status =
        table->buffer_adopt(device->queue, memory, dtype, &info, &s->buffer, last_error());
    if (status == CLARION_OK) {
        s->bytes = (int64_t)info.bytes;
        s->origin = info.whole;
        s->part = memory == info.whole ? NULL : memory;
        s->origin_offset = (int64_t)info.offset;
        s->is_read_only = info.is_read_only;
        status = tensor_create_on(s, dtype, l, out);
    }
    storage_release(s);
    return status;
}

clarion_status clarion_opencl_tensor_wrap(clarion_device *device, clarion_dtype dtype,
                                          const int64_t *sizes, const int64_t *strides, size_t rank,
                                          int64_t offset, struct _cl_mem *memory,
                                          clarion_tensor **tensor)
{
    REQUIRE(device);
    REQUIRE(tensor);
    layout l;
    TRY(failing_as(__func__, layout_make(sizes, strides, rank, offset, &l, last_error())));
    return failing_as(__func__, opencl_wrap(device, dtype, &l, memory, tensor));
}

clarion_status opencl_share(clarion_device *device, clarion_tensor *t, clarion_access access,
                            struct _cl_mem **memory)
{
    const clarion_opencl_interop_table *table;
    TRY(find_table(device, &table));
    TRY(tensor_check_device(t, device, "the tensor"));
    TRY(check_access(access));
    storage *s = t->storage;
    TRY(storage_prepare(s, device, access));

    *memory = s->buffer ? table->buffer_share(s->buffer) : NULL;
    if (!s->origin)
        s->origin = *memory;
    return CLARION_OK;
}

clarion_status clarion_opencl_tensor_get_buffer(clarion_device *device, clarion_tensor *tensor,
                                                clarion_access access, struct _cl_mem **memory)
{
    REQUIRE(device);
    REQUIRE(tensor);
    REQUIRE(memory);
    return failing_as(__func__, opencl_share(device, tensor, access, memory));
}
