#include "onnxruntime/io/boundary.h"

#include <stdlib.h>

#include "onnxruntime/io/sharing.h"

/* Below this, a copy costs less than a driver takes to pin the pages. */
enum { WORTH_SHARING = 256 << 10 };

static clarion_status set_array(const boundary *b, port *p, const OrtValue *given)
{
    const device_memory *memory = b->access->device;
    TRY(host_array_of(given, &p->array));
    p->has_array = true;
    p->is_on_device =
        memory && device_memory_is(memory, ort->GetEpApi()->Value_GetMemoryDevice(given));
    return CLARION_OK;
}

static clarion_status add_input(boundary *b, const value *v, size_t k)
{
    port *p = &b->ports[b->count++];
    p->value = v;
    const OrtValue *given;
    TRY(ort_input(b->context, k, v->name, &given));
    TRY(set_array(b, p, given));
    if (p->array.dtype != v->dtype)
        return REFUSE(CLARION_ERR_DTYPE, "the input '%s' is not %s", v->name, dtype_name(v->dtype));
    return CLARION_OK;
}

clarion_status boundary_open(boundary *b, const graph *g, OrtKernelContext *context,
                             const memory_access *access, clarion_device *device)
{
    size_t count = g->outputs.count;
    for (size_t k = 0; k < g->inputs.count; k++)
        count += value_is_fed(g->inputs.at[k]);
    *b = (boundary){context, access, device, .ports = calloc(count + 1, sizeof(port))};
    if (!b->ports)
        return OUT_OF_MEMORY();
    b->count = b->output_count = g->outputs.count;
    for (size_t k = 0; k < g->outputs.count; k++)
        b->ports[k].value = g->outputs.at[k];
    for (size_t k = 0; k < g->inputs.count; k++) {
        if (value_is_fed(g->inputs.at[k]))
            TRY(add_input(b, g->inputs.at[k], k));
    }
    return CLARION_OK;
}

void boundary_close(boundary *b, clarion_status status)
{
    for (port *p = b->ports; p < b->ports + b->count; p++) {
        if (status == CLARION_OK)
            staged_cache_unpack(&p->staged);
        staged_cache_clear(&p->staged);
        clarion_tensor_release(p->tensor);
    }
    free(b->ports);
}

port *boundary_port(const boundary *b, const value *v)
{
    for (port *p = b->ports; p < b->ports + b->count; p++) {
        if (p->value == v)
            return p;
    }
    return NULL;
}

clarion_status boundary_allocate(boundary *b, port *output, const shape *s)
{
    if (output->has_array)
        return CLARION_OK;
    OrtValue *given;
    ORT_TRY(KernelContext_GetOutput(b->context, (size_t)(output - b->ports), s->sizes, s->rank,
                                    &given));
    return set_array(b, output, given);
}

static bool arrays_overlap(const host_array *a, const host_array *b)
{
    uintptr_t a_start = (uintptr_t)a->data, b_start = (uintptr_t)b->data;
    return a_start < b_start + b->bytes && b_start < a_start + a->bytes;
}

bool boundary_is_apart(const boundary *b, const port *p, const port *except)
{
    for (const port *other = b->ports; other < b->ports + b->count; other++) {
        if (other != p && other != except && arrays_overlap(&p->array, &other->array))
            return false;
    }
    return true;
}

static bool is_aligned(const host_array *a, size_t alignment)
{
    return alignment > 0 && (uintptr_t)a->data % alignment == 0;
}

clarion_status boundary_share(boundary *b, port *p)
{
    const host_array *a = &p->array;
    if (p->tensor)
        return CLARION_OK;
    if (p->is_on_device)
        return device_memory_view(b->access->device, a, &p->tensor);
    if (!is_aligned(a, b->access->shared_alignment) ||
        a->bytes > clarion_device_get_info(b->device)->max_buffer_bytes)
        return CLARION_OK;
    return checked(clarion_tensor_wrap(b->device, a->dtype, a->shape.sizes, a->shape.rank,
                                       (void *)a->data, a->bytes, NULL, NULL, &p->tensor));
}

clarion_status boundary_try_to_share(boundary *b, port *p)
{
    /* With less alignment, each op that used it would compile another, slower kernel. */
    bool is_worth_it = p->is_on_device ||
                       (p->array.bytes >= WORTH_SHARING && is_aligned(&p->array, ORT_ALIGNMENT));
    return is_worth_it && boundary_is_apart(b, p, NULL) ? boundary_share(b, p) : CLARION_OK;
}

static clarion_status upload(clarion_device *device, const host_array *a, clarion_tensor **copy)
{
    clarion_tensor *made;
    TRY(checked(clarion_tensor_create(device, a->dtype, a->shape.sizes, a->shape.rank, &made)));
    clarion_status status = checked(clarion_tensor_write_async(device, made, a->data, a->bytes));
    if (status == CLARION_OK)
        *copy = made;
    else
        clarion_tensor_release(made);
    return status;
}

clarion_status boundary_take(boundary *b, port *input, clarion_device *device,
                             clarion_tensor **tensor)
{
    /* Views of one buffer may overlap, but wrapped arrays may not. */
    if (input->is_on_device)
        TRY(boundary_share(b, input));
    else if (device == b->device)
        TRY(boundary_try_to_share(b, input));
    else
        return upload(device, &input->array, tensor);
    if (!input->tensor)
        return upload(device, &input->array, tensor);
    return checked(clarion_to(device, input->tensor, input->array.dtype, false, false, tensor));
}

static bool is_in_place(const port *output, const clarion_tensor *result)
{
    const clarion_tensor *own = output->tensor;
    return own && clarion_tensor_shares_buffer(own, result) &&
           clarion_tensor_offset(own) == clarion_tensor_offset(result) &&
           clarion_tensor_is_contiguous(result);
}

bool boundary_is_at_risk(const boundary *b, const port *output, const clarion_tensor *result)
{
    if (output->staged.tensor || is_in_place(output, result))
        return false;
    for (const port *p = b->ports + b->output_count; p < b->ports + b->count; p++) {
        if (p->tensor && clarion_tensor_shares_buffer(p->tensor, result))
            return true;
    }
    return false;
}

static clarion_status copy_to(clarion_device *device, clarion_tensor *to, clarion_tensor *from)
{
    clarion_tensor *moved = NULL;
    TRY(checked(clarion_to(device, from, clarion_tensor_dtype(to), false, false, &moved)));
    clarion_status status = checked(clarion_copy(device, to, moved));
    clarion_tensor_release(moved);
    return status;
}

clarion_status boundary_give(boundary *b, port *output, clarion_device *device,
                             clarion_tensor *result)
{
    if (output->staged.tensor)
        return staged_cache_download(&output->staged, b->device);
    if (output->is_on_device)
        TRY(boundary_share(b, output));
    if (output->tensor) {
        if (!is_in_place(output, result))
            TRY(copy_to(b->device, output->tensor, result));
        device = b->device;
        result = output->tensor;
    }
    if (output->is_on_device)
        return CLARION_OK;
    /* A result of the host is stored at once, perhaps over an input that the device still needs. */
    if (device != b->device && !boundary_is_apart(b, output, NULL))
        TRY(checked(clarion_device_sync(b->device)));
    /*
     * Reading a wrapped array into itself is how OpenCL makes it current without a wait, as a map
     * would need. A driver that shares the memory copies nothing.
     */
    return checked(
        clarion_tensor_read_async(device, result, (void *)output->array.data, output->array.bytes));
}
