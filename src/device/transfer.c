/* Moving elements between the host and a tensor. */
#include <inttypes.h>

#include "device/tensor.h"

static uint64_t byte_offset(const clarion_tensor *t)
{
    return (uint64_t)(t->layout.offset * dtype_size(t->dtype));
}

static clarion_status check_size(clarion_dtype dtype, const shape *s, const void *data,
                                 size_t bytes)
{
    int64_t needed = shape_count(s) * dtype_size(dtype);
    if (bytes != (uint64_t)needed)
        return REFUSE(CLARION_ERR_SHAPE, "%s %s takes %" PRId64 " bytes, not %zu",
                      dtype_name(dtype), format_shape(s).text, needed, bytes);
    if (!data && bytes > 0)
        return REFUSE(CLARION_ERR_VALUE, "data is NULL");
    return CLARION_OK;
}

static clarion_status check_transfer(const clarion_device *device, const clarion_tensor *t,
                                     const void *data, size_t bytes)
{
    if (!device || !t)
        return REFUSE(CLARION_ERR_VALUE, "%s is NULL", device ? "tensor" : "device");
    TRY(tensor_check_device(t, device, "the tensor"));
    return check_size(t->dtype, tensor_shape(t), data, bytes);
}

static clarion_status write_dense(clarion_device *device, clarion_tensor *t, const void *data,
                                  size_t bytes, bool blocking)
{
    if (bytes == 0)
        return CLARION_OK;
    TRY(storage_prepare(t->storage, device, CLARION_ACCESS_WRITE));
    return device->backend->buffer_write(device->queue, t->storage->buffer, byte_offset(t), data,
                                         bytes, blocking, last_error());
}

static clarion_status read_dense(clarion_device *device, clarion_tensor *t, void *data,
                                 size_t bytes)
{
    if (bytes == 0)
        return CLARION_OK;
    TRY(storage_prepare(t->storage, device, CLARION_ACCESS_READ));
    return device->backend->buffer_read(device->queue, t->storage->buffer, byte_offset(t), data,
                                        bytes, last_error());
}

static clarion_status queue_write(clarion_device *device, clarion_tensor *t, const void *data,
                                  size_t bytes, bool blocking)
{
    TRY(check_transfer(device, t, data, bytes));
    if (layout_is_row_major(&t->layout))
        return write_dense(device, t, data, bytes, blocking);

    clarion_tensor *dense;
    TRY(tensor_check_writable(t, "the tensor"));
    TRY(storage_prepare(t->storage, device, CLARION_ACCESS_WRITE));
    TRY(tensor_create(device, t->dtype, tensor_shape(t), &dense));
    clarion_status status = write_dense(device, dense, data, bytes, blocking);
    if (status == CLARION_OK)
        status = tensor_copy(device, t, dense);
    clarion_tensor_release(dense);
    return status;
}

static clarion_status queue_read(clarion_device *device, clarion_tensor *t, void *data,
                                 size_t bytes)
{
    TRY(check_transfer(device, t, data, bytes));
    if (layout_is_row_major(&t->layout))
        return read_dense(device, t, data, bytes);

    clarion_tensor *dense;
    TRY(tensor_create(device, t->dtype, tensor_shape(t), &dense));
    clarion_status status = tensor_copy(device, dense, t);
    if (status == CLARION_OK)
        status = read_dense(device, dense, data, bytes);
    clarion_tensor_release(dense);
    return status;
}

clarion_status clarion_tensor_write(clarion_device *device, clarion_tensor *tensor,
                                    const void *data, size_t bytes)
{
    return failing_as(__func__, queue_write(device, tensor, data, bytes, true));
}

clarion_status clarion_tensor_write_async(clarion_device *device, clarion_tensor *tensor,
                                          const void *data, size_t bytes)
{
    return failing_as(__func__, queue_write(device, tensor, data, bytes, false));
}

clarion_status clarion_tensor_read_async(clarion_device *device, clarion_tensor *tensor, void *data,
                                         size_t bytes)
{
    return failing_as(__func__, queue_read(device, tensor, data, bytes));
}

clarion_status clarion_tensor_read(clarion_device *device, clarion_tensor *tensor, void *data,
                                   size_t bytes)
{
    TRY(failing_as(__func__, queue_read(device, tensor, data, bytes)));
    return clarion_device_sync(device);
}

clarion_status clarion_tensor_from_host(clarion_device *device, clarion_dtype dtype,
                                        const int64_t *sizes, size_t rank, const void *data,
                                        size_t bytes, clarion_tensor **tensor)
{
    REQUIRE(device);
    REQUIRE(tensor);
    shape s;
    clarion_tensor *made;
    TRY(failing_as(__func__, device_check_dtype(device, dtype)));
    TRY(failing_as(__func__, shape_make(sizes, rank, &s, last_error())));
    TRY(failing_as(__func__, check_size(dtype, &s, data, bytes)));
    TRY(failing_as(__func__, tensor_create(device, dtype, &s, &made)));

    clarion_status status = write_dense(device, made, data, bytes, true);
    if (status == CLARION_OK)
        *tensor = made;
    else
        clarion_tensor_release(made);
    return failing_as(__func__, status);
}

clarion_status clarion_tensor_map(clarion_device *device, clarion_tensor *tensor,
                                  clarion_access access, void **data)
{
    REQUIRE(device);
    REQUIRE(tensor);
    REQUIRE(data);
    TRY(failing_as(__func__, check_access(access)));
    TRY(failing_as(__func__, tensor_check_device(tensor, device, "the tensor")));
    if (tensor_is_empty(tensor)) {
        TRY(clarion_device_sync(device));
        *data = NULL;
        return CLARION_OK;
    }

    extent span = {0};
    void *first;
    int64_t item = dtype_size(tensor->dtype);
    layout_extent(&tensor->layout, &span);
    TRY(storage_map(tensor->storage, device, span.first * item, span.count * item, access, &first));
    *data = (char *)first + (tensor->layout.offset - span.first) * item;
    return CLARION_OK;
}

clarion_status clarion_tensor_unmap(clarion_device *device, clarion_tensor *tensor)
{
    REQUIRE(device);
    REQUIRE(tensor);
    TRY(failing_as(__func__, tensor_check_device(tensor, device, "the tensor")));
    if (tensor_is_empty(tensor))
        return CLARION_OK;
    return failing_as(__func__, storage_unmap(tensor->storage, device));
}
