#include "device/trace.h"

#include "core/dtype.h"

const clarion_trace_table *trace_find(const clarion_backend *backend, const clarion_queue *queue)
{
    const clarion_trace_table *table =
        backend->extension ? backend->extension(CLARION_BACKEND_TRACE) : NULL;
    bool is_whole = table && CLARION_HAS_FIELD(clarion_trace_table, table, end) && table->is_on &&
                    table->begin && table->end;
    return is_whole && table->is_on(queue) ? table : NULL;
}

typedef struct operand_list {
    clarion_message text;
    const char *separator;
    uint64_t bytes;
} operand_list;

/* An element that a stride of zero repeats counts once. */
static void list_tensor(operand_list *list, const clarion_tensor *t)
{
    if (!t || !t->storage)
        return;
    const shape *s = tensor_shape(t);
    uint64_t bytes = tensor_is_empty(t) ? 0 : (uint64_t)dtype_size(t->dtype);
    for (size_t axis = 0; axis < s->rank; axis++)
        bytes *= t->layout.strides[axis] ? (uint64_t)s->sizes[axis] : 1;
    list->bytes += bytes;
    message_append(&list->text, "%s%s%s", list->separator, dtype_name(t->dtype),
                   format_shape(s).text);
    list->separator = ", ";
}

void trace_begin(clarion_device *device, const char *name, const clarion_tensor *const *inputs,
                 size_t input_count, const clarion_tensor *const *outputs, size_t output_count)
{
    operand_list list = {.separator = ""};
    for (size_t i = 0; i < input_count; i++)
        list_tensor(&list, inputs[i]);
    list.separator = list.text.text[0] ? " -> " : "-> ";
    for (size_t i = 0; i < output_count; i++)
        list_tensor(&list, outputs[i]);

    clarion_trace_span span = {sizeof span, name, list.text.text, list.bytes};
    device->trace->begin(device->queue, &span);
}

void clarion_device_trace_begin(clarion_device *device, const char *name)
{
    if (device && device->trace)
        device->trace->begin(device->queue, &(clarion_trace_span){sizeof(clarion_trace_span),
                                                                  .name = name ? name : ""});
}

void clarion_device_trace_end(clarion_device *device)
{
    if (device && device->trace)
        device->trace->end(device->queue);
}
