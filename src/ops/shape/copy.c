/* Copies, within a device and between two. */
#include <stdlib.h>
#include <string.h>

#include "expression/rule.h"
#include "ops/common/movement.h"

static clarion_status plan_clone(const op_call *call, op_result *results)
{
    results[0] = result_like(call->inputs[0]);
    return CLARION_OK;
}

static clarion_status run_clone(const op_call *call)
{
    return tensor_copy(call->device, call->outputs[0], call->inputs[0]);
}

static clarion_status plan_copy(const op_call *call, op_result *results)
{
    const shape *to = tensor_shape(call->inputs[0]);
    const shape *from = tensor_shape(call->inputs[1]);
    if (tensor_is_scalar(call->inputs[0]))
        return REFUSE(CLARION_ERR_VALUE, "dst is a host scalar, but must be a tensor");
    if (!shape_broadcasts_to(from, to))
        return REFUSE(CLARION_ERR_SHAPE, "src is %s, which does not broadcast to dst's %s",
                      format_shape(from).text, format_shape(to).text);
    results[0] = result_update(call->inputs[0]);
    return CLARION_OK;
}

static clarion_status run_copy(const op_call *call)
{
    const clarion_tensor *src = call->inputs[1];
    clarion_tensor *out = call->outputs[0];
    if (tensor_is_scalar(src))
        return tensor_fill(call->device, out, src->scalar);
    layout spread = layout_broadcast(&src->layout, tensor_shape(out));
    clarion_tensor view = tensor_alias(src, &spread);
    return clarion_cast(call->device, &view, out->dtype, &out);
}

static bool is_foreign(const op_call *call)
{
    return call->device && call->inputs[0]->storage->owner->physical != call->device->physical;
}

static clarion_status plan_to(const op_call *call, op_result *results)
{
    const clarion_to_params *params = call->params;
    clarion_tensor *x = call->inputs[0];
    clarion_dtype dtype = dtype_or(params->dtype, x->dtype);
    bool is_same = dtype == x->dtype && !is_foreign(call);
    results[0] = is_same && !params->copy ? result_view(x, &x->layout)
                                          : result_computed(dtype, tensor_shape(x));
    return CLARION_OK;
}

static clarion_status upload_later(clarion_device *device, clarion_tensor *out, const void *data,
                                   size_t bytes)
{
    void *staged = malloc(bytes);
    if (!staged)
        return REFUSE_MEMORY();
    memcpy(staged, data, bytes);

    const shape *s = tensor_shape(out);
    clarion_tensor *wrapped;
    clarion_status status = clarion_tensor_wrap(device, out->dtype, s->sizes, s->rank, staged,
                                                bytes, free, staged, &wrapped);
    if (status != CLARION_OK) {
        free(staged);
        return status;
    }
    status = tensor_copy(device, out, wrapped);
    clarion_tensor_release(wrapped);
    return status;
}

static clarion_status upload(const op_call *call, clarion_tensor *out, const void *data,
                             size_t bytes)
{
    const clarion_to_params *params = call->params;
    clarion_device *device = call->device;
    if (!params->blocking)
        return upload_later(device, out, data, bytes);
    TRY(clarion_tensor_write(device, out, data, bytes));
    /* The backend may have queued the write from a copy. */
    if (device->backend->queue_drain)
        device->backend->queue_drain(device->queue);
    return CLARION_OK;
}

/*
 * Move a row-major tensor of another device. The backend maps it directly: that is no wait, so its
 * handle keeps its deferred errors, and other threads can go on reading the tensor.
 */
static clarion_status move(const op_call *call, clarion_tensor *out, const clarion_tensor *dense)
{
    clarion_device *owner = dense->storage->owner;
    clarion_buffer *buffer = dense->storage->buffer;
    int64_t item = dtype_size(dense->dtype);
    size_t bytes = (size_t)(shape_count(tensor_shape(dense)) * item);
    TRY(storage_prepare(dense->storage, owner, CLARION_ACCESS_READ));
    const char *host = storage_current_host_memory(dense->storage);
    if (host)
        return upload(call, out, host + dense->layout.offset * item, bytes);

    void *data;
    TRY(owner->backend->buffer_map(owner->queue, buffer, (uint64_t)(dense->layout.offset * item),
                                   bytes, CLARION_ACCESS_READ, &data, last_error()));

    clarion_status status = upload(call, out, data, bytes);
    if (!owner->backend->buffer_unmap)
        return status;
    clarion_message ignored;
    clarion_status unmapped = owner->backend->buffer_unmap(
        owner->queue, buffer, data, status == CLARION_OK ? last_error() : &ignored);
    return status == CLARION_OK ? unmapped : status;
}

static clarion_status run_to(const op_call *call)
{
    clarion_tensor *x = call->inputs[0];
    clarion_tensor *out = call->outputs[0];
    if (!is_foreign(call))
        return clarion_cast(call->device, x, out->dtype, &out);

    /* The cast comes first, unless only the new device has the dtype. */
    clarion_device *owner = x->storage->owner;
    bool casts_first = dtype_in(out->dtype, owner->physical->info->dtypes);
    rule r = rule_begin(call->device);
    clarion_tensor **dense = &x;
    bool can_be_mapped = layout_is_row_major(&x->layout) && !x->storage->strided;
    if ((casts_first && x->dtype != out->dtype) || !can_be_mapped) {
        dense = rule_output(&r);
        RULE_STEP(&r, clarion_cast(owner, x, casts_first ? out->dtype : x->dtype, dense));
    }
    clarion_tensor *moved = casts_first ? out : rule_create(&r, x->dtype, tensor_shape(x));
    RULE_STEP(&r, move(call, moved, *dense));
    if (!casts_first)
        RULE_STEP(&r, clarion_cast(call->device, moved, out->dtype, &out));
    return rule_end(&r);
}

const op_def clone_op =
    MOVEMENT_OP(clone, ONE_INPUT, NULL, plan_clone, run_clone, "an independent copy of x");

const op_def copy_op = {
    OP_ROW(copy, DTYPES_ALL, 0, "src, broadcast and cast, written into dst"),
    .inputs = PARAMETERS(TENSOR("dst"), TENSOR("src")),
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_ALWAYS_NATIVE | OP_IN_PLACE | OP_TAKES_SCALARS,
    .plan = plan_copy,
    .rule = run_copy,
};

const op_def to_op = {
    OP_ROW(to, DTYPES_ALL, 0, "x, cast to dtype and moved to the call's device"),
    .inputs = ONE_INPUT,
    .attributes = ATTRIBUTES(ATTRIBUTE(clarion_to_params, dtype, DTYPE, OPTIONAL),
                             ATTRIBUTE(clarion_to_params, blocking, BOOL, DEFAULT("true")),
                             ATTRIBUTE(clarion_to_params, copy, BOOL, DEFAULT("false"))),
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_ALWAYS_NATIVE | OP_IN_PLACE | OP_TAKES_FOREIGN,
    .plan = plan_to,
    .rule = run_to,
};

clarion_status clarion_clone(clarion_device *device, clarion_tensor *x, clarion_tensor **out)
{
    return op_run_one(&clone_op, device, &x, 1, NULL, out);
}

clarion_status clarion_copy(clarion_device *device, clarion_tensor *dst, clarion_tensor *src)
{
    clarion_tensor *inputs[] = {dst, src};
    return op_run_one(&copy_op, device, inputs, COUNT_OF(inputs), NULL, &dst);
}

clarion_status clarion_to(clarion_device *device, clarion_tensor *x, clarion_dtype dtype,
                          bool blocking, bool copy, clarion_tensor **out)
{
    clarion_to_params params = {.dtype = dtype, .blocking = blocking, .copy = copy};
    return op_run_one(&to_op, device, &x, 1, &params, out);
}
