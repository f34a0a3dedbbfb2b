#include "opencl/ops/copy.h"

#include "core/layout.h"
#include "opencl/launch/storage.h"
#include "opencl/ops/transpose.h"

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

clarion_view view_as_bits(const clarion_view *view)
{
    clarion_view bits = *view;
    bits.dtype = bits_of(view->dtype);
    return bits;
}

clarion_status copy_view(clarion_queue *queue, const clarion_view *to, const clarion_view *from,
                         clarion_message *error)
{
    clarion_view in = view_as_bits(from);
    clarion_view out = view_as_bits(to);
    clarion_status status = copy_by_tiles(queue, &out, &in, error);
    if (status != CLARION_DECLINED)
        return status;

    clarion_node input = {CLARION_NODE_INPUT, out.dtype, .count = 1};
    uint32_t output_node = 0;
    clarion_expression_args identity = {
        .size = sizeof identity,
        .nodes = &input,
        .node_count = 1,
        .inputs = &in,
        .input_count = 1,
        .outputs = &out,
        .output_nodes = &output_node,
        .output_count = 1,
    };
    return opencl_evaluate(queue, &identity, error);
}

clarion_status opencl_copy(clarion_queue *queue, const clarion_copy_args *args,
                           clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || args->target->rank > MAX_RANK)
        return CLARION_DECLINED;
    return copy_view(queue, args->target, args->source, error);
}
