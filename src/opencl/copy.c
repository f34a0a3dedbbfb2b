#include "core/elementwise.h"
#include "opencl/slots.h"
#include "opencl/storage.h"

/* Dtypes of one size and alignment share their programs. */
static clarion_dtype bits_of(clarion_dtype dtype)
{
    switch (dtype) {
    case CLARION_I8:
        return CLARION_U8;
    case CLARION_F32:
        return CLARION_I32;
    case CLARION_F64:
        return CLARION_I64;
    default:
        return storage_type(dtype);
    }
}

clarion_status opencl_copy(clarion_queue *queue, const clarion_copy_args *args,
                           clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args))
        return CLARION_DECLINED;
    clarion_view from = *args->source;
    clarion_view to = *args->target;
    from.dtype = to.dtype = bits_of(to.dtype);

    clarion_node input = {CLARION_NODE_INPUT, to.dtype, .count = 1};
    uint32_t output_node = 0;
    clarion_expression_args identity = {
        .size = sizeof identity,
        .nodes = &input,
        .node_count = 1,
        .inputs = &from,
        .input_count = 1,
        .outputs = &to,
        .output_nodes = &output_node,
        .output_count = 1,
    };
    return opencl_evaluate(queue, &identity, error);
}
