/* An expression's variant and arguments. expression_source.c writes its source. */
#include "opencl/launch/expression.h"

#include <string.h>

#include "core/scalar.h"
#include "opencl/runtime/queue.h"

bool expression_is_supported(const clarion_expression_args *e)
{
    if (!CLARION_ARGS_KNOWN(e) || e->node_count > MAX_EXPRESSION_NODES ||
        e->input_count > MAX_EXPRESSION_INPUTS || e->output_count > MAX_EXPRESSION_OUTPUTS ||
        (e->input_count ? e->inputs : e->outputs)->rank > MAX_RANK)
        return false;

    size_t scalar_nodes = 0;
    for (size_t i = 0; i < e->node_count; i++) {
        const clarion_node *node = &e->nodes[i];
        scalar_nodes += node->op == CLARION_NODE_SCALAR;
        if (!dtype_is_valid(node->dtype) ||
            !(node_is_leaf(node) || node->op == CLARION_OP_CAST || elementwise_find(node->op)))
            return false;
    }
    return scalar_nodes <= MAX_EXPRESSION_SCALARS;
}

size_t expression_list_views(const clarion_expression_args *e, geometry *g)
{
    g->input_count = e->input_count;
    for (size_t i = 0; i < e->input_count; i++)
        g->views[i] = &e->inputs[i];
    for (size_t i = 0; i < e->output_count; i++)
        g->views[e->input_count + i] = &e->outputs[i];
    return e->input_count + e->output_count;
}

int expression_choose_width(const clarion_queue *queue, const clarion_expression_args *e,
                            int64_t least_widest)
{
    int64_t narrowest = MAX_ITEM_SIZE;
    int64_t widest = least_widest;
    for (size_t i = 0; i < e->node_count; i++) {
        narrowest = min_i64(narrowest, dtype_size(e->nodes[i].dtype));
        widest = max_i64(widest, dtype_size(e->nodes[i].dtype));
    }
    return choose_width(queue, narrowest, widest);
}

size_t expression_variant_make(expression_variant *v, const clarion_expression_args *e,
                               const geometry *g)
{
    size_t header_size = offsetof(expression_variant, nodes);
    memset(v, 0, header_size);
    v->geometry = g->variant;
    v->input_count = (uint8_t)e->input_count;
    v->output_count = (uint8_t)e->output_count;
    v->node_count = (uint32_t)e->node_count;
    for (size_t i = 0; i < e->output_count; i++)
        v->output_nodes[i] = e->output_nodes[i];
    memcpy(v->nodes, e->nodes, e->node_count * sizeof *e->nodes);
    return header_size + e->node_count * sizeof *e->nodes;
}

static size_t pack_scalars(unsigned char *bytes, const clarion_expression_args *e)
{
    scalar_layout members = SCALAR_LAYOUT_EMPTY;
    for (size_t i = 0; i < e->node_count; i++) {
        const clarion_node *node = &e->nodes[i];
        if (node->op != CLARION_NODE_SCALAR)
            continue;
        int64_t gap = members.end;
        int64_t offset = scalar_layout_add(&members, node->dtype);
        memset(bytes + gap, 0, (size_t)(offset - gap));
        scalar_store(e->scalars[node->operands[0]], node->dtype, bytes + offset);
    }
    int64_t size = scalar_layout_size(members);
    memset(bytes + members.end, 0, (size_t)(size - members.end));
    return (size_t)size;
}

void expression_arguments_make(expression_arguments *out, const clarion_expression_args *e)
{
    out->count = 0;
    for (size_t i = 0; i < e->input_count; i++)
        out->args[out->count++] = ARG_BUFFER(e->inputs[i].buffer);
    for (size_t i = 0; i < e->output_count; i++)
        out->args[out->count++] = ARG_BUFFER(e->outputs[i].buffer);

    size_t scalar_bytes = pack_scalars(out->scalars, e);
    if (scalar_bytes > 0)
        out->args[out->count++] = (kernel_arg){scalar_bytes, out->scalars};

    bool may_fault = false;
    for (size_t i = 0; i < e->node_count; i++)
        may_fault |= node_may_fault(&e->nodes[i]);
    if (may_fault)
        out->args[out->count++] = ARG_FAULT;
}

bool expression_arguments_fit(const clarion_queue *queue, const expression_arguments *arguments,
                              const geometry *g, int64_t more_bytes)
{
    enum { POINTER_BYTES = 8 };
    int64_t bytes = geometry_packed_size(g) + more_bytes;
    for (size_t i = 0; i < arguments->count; i++)
        bytes += round_up(max_i64((int64_t)arguments->args[i].size, 1), POINTER_BYTES);
    return bytes <= queue->device->max_parameter_bytes;
}
