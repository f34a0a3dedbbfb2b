#include "device/tensor.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/overlap.h"
#include "core/scalar.h"
#include "device/trace.h"

static clarion_tensor *tensor_new(tensor_kind kind, clarion_dtype dtype, const layout *l)
{
    clarion_tensor *t = malloc(sizeof *t);
    if (t)
        *t = (clarion_tensor){.references = 1, .kind = kind, .dtype = dtype, .layout = *l};
    return t;
}

static clarion_status hand_over(clarion_tensor *t, clarion_status status, clarion_tensor **out)
{
    if (status == CLARION_OK)
        *out = t;
    else
        clarion_tensor_release(t);
    return status;
}

clarion_tensor tensor_of_scalar(clarion_scalar value)
{
    return (clarion_tensor){
        .references = 1,
        .kind = TENSOR_HOST_SCALAR,
        .dtype = dtype_of_kind(value.kind),
        .scalar = value,
    };
}

clarion_status tensor_create(clarion_device *device, clarion_dtype dtype, const shape *s,
                             clarion_tensor **out)
{
    TRY(device_check_dtype(device, dtype));
    layout dense = layout_row_major(s);
    clarion_tensor *t = tensor_new(TENSOR_STORED, dtype, &dense);
    if (!t)
        return REFUSE_MEMORY();
    int64_t bytes = shape_count(s) * dtype_size(dtype);
    return hand_over(t, storage_create(device, bytes, &t->storage), out);
}

clarion_status tensor_create_placeholder(clarion_dtype dtype, const shape *s, clarion_tensor **out)
{
    layout dense = layout_row_major(s);
    clarion_tensor *t = tensor_new(TENSOR_PLACEHOLDER, dtype, &dense);
    if (!t)
        return REFUSE_MEMORY();
    *out = t;
    return CLARION_OK;
}

clarion_status tensor_create_view(const clarion_tensor *base, const layout *l, clarion_tensor **out)
{
    clarion_tensor *t = tensor_new(base->kind, base->dtype, l);
    if (!t)
        return REFUSE_MEMORY();
    if (base->storage)
        t->storage = storage_retain(base->storage);
    *out = t;
    return CLARION_OK;
}

clarion_status tensor_check_bounds(const clarion_tensor *base, const layout *l)
{
    /* Even a stride that is never stepped over takes part in later arithmetic. */
    for (size_t axis = 0; axis < l->shape.rank; axis++) {
        int64_t most = MAX_ELEMENTS / max_i64(l->shape.sizes[axis] - 1, 1);
        if (l->strides[axis] < -most || l->strides[axis] > most)
            return REFUSE(CLARION_ERR_SHAPE,
                          "with shape %s, the strides %s span more than the limit of 2^56 elements",
                          format_shape(&l->shape).text,
                          format_list(l->strides, l->shape.rank).text);
    }

    int64_t capacity = base->storage ? base->storage->bytes / dtype_size(base->dtype) : INT64_MAX;
    extent span = {.first = l->offset};
    bool is_inside = shape_count(&l->shape) == 0 || layout_extent(l, &span);
    is_inside = is_inside && span.first >= 0 && span.first <= capacity - span.count;
    if (is_inside)
        return CLARION_OK;
    return REFUSE(CLARION_ERR_SHAPE,
                  "a view of shape %s, strides %s and offset %" PRId64
                  " reaches outside its buffer of %" PRId64 " elements",
                  format_shape(&l->shape).text, format_list(l->strides, l->shape.rank).text,
                  l->offset, capacity);
}

clarion_status tensor_create_on(storage *s, clarion_dtype dtype, const layout *l,
                                clarion_tensor **out)
{
    const clarion_tensor base = {.kind = TENSOR_STORED, .dtype = dtype, .storage = s};
    TRY(tensor_check_bounds(&base, l));
    return tensor_create_view(&base, l, out);
}

static clarion_status check_stored(const clarion_tensor *t, const char *name)
{
    if (t->kind != TENSOR_STORED)
        return REFUSE(CLARION_ERR_VALUE, "%s is a %s, but must be a tensor on a device", name,
                      tensor_is_scalar(t) ? "host scalar" : "placeholder");
    return CLARION_OK;
}

clarion_status tensor_check_device(const clarion_tensor *t, const clarion_device *device,
                                   const char *name)
{
    TRY(check_stored(t, name));
    if (t->storage->owner->physical != device->physical)
        return REFUSE(CLARION_ERR_VALUE, "%s is on %s, but the call is on %s; move it with `to`",
                      name, format_device(t->storage->owner).text, format_device(device).text);
    return CLARION_OK;
}

clarion_status tensor_check_writable(const clarion_tensor *t, const char *name)
{
    if (layout_may_overlap_itself(&t->layout))
        return REFUSE(CLARION_ERR_VALUE,
                      "%s cannot be written: with shape %s and strides %s, its elements overlap",
                      name, format_shape(tensor_shape(t)).text,
                      format_list(t->layout.strides, t->layout.shape.rank).text);
    return CLARION_OK;
}

/* From its lowest byte to its highest, within its storage's origin. It must not be empty. */
static extent bytes_in_origin(const clarion_tensor *t)
{
    extent span = {0};
    int64_t item = dtype_size(t->dtype);
    layout_extent(&t->layout, &span);
    return (extent){t->storage->origin_offset + span.first * item, span.count * item};
}

/* Two wraps of one allocation can differ in dtype and in where they start. */
bool tensors_may_overlap(const clarion_tensor *a, const clarion_tensor *b)
{
    if (!a || !b || !tensors_share_memory(a, b) || tensor_is_empty(a) || tensor_is_empty(b))
        return false;
    if (dtype_size(a->dtype) == dtype_size(b->dtype) &&
        a->storage->origin_offset == b->storage->origin_offset)
        return layouts_may_overlap(&a->layout, &b->layout);
    extent of_a = bytes_in_origin(a), of_b = bytes_in_origin(b);
    return of_a.first < of_b.first + of_b.count && of_b.first < of_a.first + of_a.count;
}

bool tensors_have_aliased_buffers(const clarion_tensor *a, const clarion_tensor *b)
{
    if (!a || !b || !tensors_share_memory(a, b))
        return false;
    const storage *s = a->storage, *t = b->storage;
    return s->part != t->part && s->origin_offset < t->origin_offset + t->bytes &&
           t->origin_offset < s->origin_offset + s->bytes;
}

clarion_status tensor_copy(clarion_device *device, clarion_tensor *target,
                           const clarion_tensor *source)
{
    if (tensor_is_empty(target))
        return CLARION_OK;
    TRY(storage_prepare(source->storage, device, CLARION_ACCESS_READ));
    TRY(storage_prepare(target->storage, device, CLARION_ACCESS_WRITE));

    clarion_view from = tensor_as_view(source);
    clarion_view to = tensor_as_view(target);
    clarion_copy_args args = {.size = sizeof args, .source = &from, .target = &to};
    if (device->trace)
        trace_begin(device, "copy", &source, 1, (const clarion_tensor *[]){target}, 1);
    clarion_status status = CALL_SLOT(device, math.copy, &args);
    if (device->trace)
        clarion_device_trace_end(device);
    if (status == CLARION_DECLINED)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "%s declined a copy, which is a primitive",
                      format_device(device).text);
    return status;
}

size_t clarion_max_rank(void)
{
    return MAX_RANK;
}

clarion_status clarion_tensor_create(clarion_device *device, clarion_dtype dtype,
                                     const int64_t *sizes, size_t rank, clarion_tensor **tensor)
{
    REQUIRE(device);
    REQUIRE(tensor);
    shape s;
    TRY(failing_as(__func__, shape_make(sizes, rank, &s, last_error())));
    return failing_as(__func__, tensor_create(device, dtype, &s, tensor));
}

static clarion_status check_wrappable(clarion_dtype dtype, const shape *s, const void *data,
                                      size_t bytes)
{
    int64_t needed = shape_count(s) * dtype_size(dtype);
    int64_t alignment = dtype_size(dtype_part(dtype));
    if (bytes < (uint64_t)needed || bytes > INT64_MAX)
        return REFUSE(CLARION_ERR_SHAPE, "%s %s takes %" PRId64 " bytes, but there are %zu",
                      dtype_name(dtype), format_shape(s).text, needed, bytes);
    if (!data && bytes > 0)
        return REFUSE(CLARION_ERR_VALUE, "data is NULL");
    if ((uintptr_t)data % (uintptr_t)alignment != 0)
        return REFUSE(CLARION_ERR_VALUE, "data is at %p, but %s needs a multiple of %" PRId64, data,
                      dtype_name(dtype), alignment);
    return CLARION_OK;
}

clarion_status clarion_tensor_wrap(clarion_device *device, clarion_dtype dtype,
                                   const int64_t *sizes, size_t rank, void *data, size_t bytes,
                                   clarion_release_fn release, void *user, clarion_tensor **tensor)
{
    REQUIRE(device);
    REQUIRE(tensor);
    shape s;
    TRY(failing_as(__func__, device_check_dtype(device, dtype)));
    TRY(failing_as(__func__, shape_make(sizes, rank, &s, last_error())));
    TRY(failing_as(__func__, check_wrappable(dtype, &s, data, bytes)));

    layout dense = layout_row_major(&s);
    clarion_tensor *t = tensor_new(TENSOR_STORED, dtype, &dense);
    if (!t)
        return REFUSE_MEMORY();
    clarion_status status = storage_wrap(device, data, (int64_t)bytes, release, user, &t->storage);
    return failing_as(__func__, hand_over(t, status, tensor));
}

clarion_status tensor_wrap_strided(clarion_device *device, clarion_dtype dtype, const layout *l,
                                   void *data, int64_t bytes, clarion_tensor **out)
{
    TRY(check_wrappable(dtype, &(shape){0}, data, (size_t)bytes));
    TRY(tensor_check_bounds(&(clarion_tensor){.dtype = dtype}, l));
    clarion_tensor *t = tensor_new(TENSOR_STORED, dtype, l);
    if (!t)
        return REFUSE_MEMORY();
    clarion_status status = layout_may_have_gaps(l)
                                ? storage_wrap_strided(device, data, bytes, dtype, l, &t->storage)
                                : storage_wrap(device, data, bytes, NULL, NULL, &t->storage);
    return hand_over(t, status, out);
}

clarion_status clarion_tensor_from_scalar(clarion_scalar value, clarion_tensor **tensor)
{
    REQUIRE(tensor);
    if (!scalar_is_valid(value))
        return REFUSE(CLARION_ERR_VALUE, "%s: the scalar has no value", __func__);
    clarion_tensor *t = malloc(sizeof *t);
    if (!t)
        return REFUSE_MEMORY();
    *t = tensor_of_scalar(value);
    *tensor = t;
    return CLARION_OK;
}

clarion_status clarion_tensor_placeholder(clarion_dtype dtype, const int64_t *sizes, size_t rank,
                                          clarion_tensor **tensor)
{
    REQUIRE(tensor);
    if (!dtype_is_valid(dtype))
        return REFUSE(CLARION_ERR_DTYPE, "%s: %d is no dtype", __func__, (int)dtype);
    shape s;
    TRY(failing_as(__func__, shape_make(sizes, rank, &s, last_error())));
    return tensor_create_placeholder(dtype, &s, tensor);
}

clarion_status clarion_tensor_view(clarion_tensor *base, const int64_t *sizes,
                                   const int64_t *strides, size_t rank, int64_t offset,
                                   clarion_tensor **view)
{
    REQUIRE(base);
    REQUIRE(view);
    layout l;
    TRY(failing_as(__func__, check_stored(base, "base")));
    TRY(failing_as(__func__, layout_make(sizes, strides, rank, offset, &l, last_error())));
    return failing_as(__func__, tensor_create_on(base->storage, base->dtype, &l, view));
}

clarion_status clarion_tensor_view_as(clarion_tensor *base, clarion_dtype dtype,
                                      const int64_t *sizes, const int64_t *strides, size_t rank,
                                      int64_t offset, clarion_tensor **view)
{
    REQUIRE(base);
    REQUIRE(view);
    layout l;
    TRY(failing_as(__func__, check_stored(base, "base")));
    TRY(failing_as(__func__, device_check_dtype(base->storage->owner, dtype)));
    TRY(failing_as(__func__, check_wrappable(dtype, &(shape){1, {0}}, base->storage->host, 0)));
    TRY(failing_as(__func__, layout_make(sizes, strides, rank, offset, &l, last_error())));
    return failing_as(__func__, tensor_create_on(base->storage, dtype, &l, view));
}

clarion_tensor *clarion_tensor_retain(clarion_tensor *tensor)
{
    if (tensor)
        atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
    return tensor;
}

void clarion_tensor_release(clarion_tensor *tensor)
{
    if (!tensor || atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) > 1)
        return;
    storage_release(tensor->storage);
    free(tensor);
}
