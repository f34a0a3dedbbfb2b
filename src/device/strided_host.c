#include "device/strided_host.h"

#include <string.h>

#include "core/overlap.h"

static layout without_repeats(const layout *l)
{
    layout distinct = *l;
    for (size_t axis = 0; axis < l->shape.rank; axis++)
        if (l->strides[axis] == 0)
            distinct.shape.sizes[axis] = 1;
    return distinct;
}

bool layout_may_have_gaps(const layout *l)
{
    layout distinct = without_repeats(l);
    extent span = {0};
    layout_extent(&distinct, &span);
    return shape_count(&distinct.shape) != span.count || layout_may_overlap_itself(&distinct);
}

strided_host strided_host_of(clarion_dtype dtype, const layout *l)
{
    return (strided_host){dtype, without_repeats(l)};
}

typedef enum direction { TO_HOST, TO_DEVICE } direction;

/* Between the host's elements and `dense`, which holds them in row-major order. */
static void copy_on_host(const strided_host *h, char *host, char *dense, direction way)
{
    const layout *l = &h->layout;
    size_t rank = l->shape.rank;
    int64_t item = dtype_size(h->dtype);
    int64_t run = rank > 0 && l->strides[rank - 1] == 1 ? l->shape.sizes[--rank] : 1;
    size_t run_bytes = (size_t)(run * item);

    int64_t index[MAX_RANK] = {0};
    int64_t offset = l->offset;
    for (int64_t left = shape_count(&l->shape); left > 0; left -= run, dense += run_bytes) {
        char *strided = host + offset * item;
        memcpy(way == TO_HOST ? strided : dense, way == TO_HOST ? dense : strided, run_bytes);
        for (size_t axis = rank; axis-- > 0;) {
            offset += l->strides[axis];
            if (++index[axis] < l->shape.sizes[axis])
                break;
            offset -= index[axis] * l->strides[axis];
            index[axis] = 0;
        }
    }
}

static clarion_status copy_on_device(const strided_host *h, clarion_device *device,
                                     clarion_buffer *buffer, clarion_buffer *dense, direction way)
{
    layout row_major = layout_row_major(&h->layout.shape);
    clarion_view strided = view_of_layout(&h->layout, buffer, h->dtype);
    clarion_view packed = view_of_layout(&row_major, dense, h->dtype);
    clarion_copy_args args = {.size = sizeof args,
                              .source = way == TO_HOST ? &strided : &packed,
                              .target = way == TO_HOST ? &packed : &strided};
    clarion_status status = CALL_SLOT(device, math.copy, &args);
    if (status == CLARION_DECLINED)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "%s declined a copy, which is a primitive",
                      format_device(device).text);
    return status;
}

static uint64_t dense_bytes(const strided_host *h)
{
    return (uint64_t)(shape_count(&h->layout.shape) * dtype_size(h->dtype));
}

static clarion_status move_through(const strided_host *h, clarion_device *device,
                                   clarion_buffer *buffer, char *host, clarion_buffer *dense,
                                   direction way)
{
    const clarion_backend *backend = device->backend;
    if (way == TO_HOST)
        TRY(copy_on_device(h, device, buffer, dense, way));
    void *mapped;
    TRY(backend->buffer_map(device->queue, dense, 0, dense_bytes(h),
                            way == TO_HOST ? CLARION_ACCESS_READ : CLARION_ACCESS_WRITE, &mapped,
                            last_error()));
    copy_on_host(h, host, mapped, way);
    if (backend->buffer_unmap)
        TRY(backend->buffer_unmap(device->queue, dense, mapped, last_error()));
    return way == TO_DEVICE ? copy_on_device(h, device, buffer, dense, way) : CLARION_OK;
}

static clarion_status move(const strided_host *h, clarion_device *device, clarion_buffer *buffer,
                           char *host, direction way)
{
    clarion_buffer *dense;
    TRY(device->backend->buffer_create(device->queue, dense_bytes(h), &dense, last_error()));
    clarion_status status = move_through(h, device, buffer, host, dense, way);
    device->backend->buffer_destroy(device->queue, dense);
    return status;
}

clarion_status strided_host_download(const strided_host *h, clarion_device *device,
                                     clarion_buffer *buffer, char *host)
{
    return move(h, device, buffer, host, TO_HOST);
}

clarion_status strided_host_upload(const strided_host *h, clarion_device *device,
                                   clarion_buffer *buffer, char *host)
{
    return move(h, device, buffer, host, TO_DEVICE);
}
