/*
 * A node runs on the host if all its inputs come from shapes and small constants. One that can make
 * a large result from those, such as a mask, does so only if that result ends up in a shape.
 */
#include "onnxruntime/passes/placement.h"

#include "onnxruntime/ops/operators.h"

enum { SMALL_CONSTANT = 64 };

static bool feeds_a_shape(const node *n, const bool *in_a_shape)
{
    for (size_t k = 0; k < n->output_count; k++) {
        if (n->outputs[k] && in_a_shape[n->outputs[k]->index])
            return true;
    }
    return false;
}

static void trace_shapes(const graph *g, bool *in_a_shape)
{
    for (size_t i = g->node_count; i-- > 0;) {
        const node *n = g->nodes[i];
        bool passes_on = !(n->row->flags & OPERATOR_SHAPE_ONLY) && feeds_a_shape(n, in_a_shape);
        for (size_t k = 0; k < n->input_count; k++) {
            if (n->inputs[k] && (passes_on || operator_reads_on_host(n->row, k)))
                in_a_shape[n->inputs[k]->index] = true;
        }
    }
}

static bool is_small(const value *v)
{
    if (v->is_constant)
        return shape_count(&v->shape) <= SMALL_CONSTANT;
    return v->producer && v->producer->location == ON_HOST;
}

static location location_of_node(const node *n, const bool *in_a_shape)
{
    if (n->row->flags & OPERATOR_SHAPE_ONLY)
        return ON_HOST;
    if (n->layer || ((n->row->flags & OPERATOR_GROWS) && !feeds_a_shape(n, in_a_shape)))
        return ON_DEVICE;
    for (size_t k = 0; k < n->input_count; k++) {
        if (n->inputs[k] && !is_small(n->inputs[k]))
            return ON_DEVICE;
    }
    return ON_HOST;
}

clarion_status place_nodes(graph *g)
{
    bool *in_a_shape = ARENA_NEW(&g->arena, bool, g->value_count);
    if (!in_a_shape)
        return OUT_OF_MEMORY();
    trace_shapes(g, in_a_shape);
    for (size_t i = 0; i < g->node_count; i++)
        g->nodes[i]->location = location_of_node(g->nodes[i], in_a_shape);
    return CLARION_OK;
}

location location_of_input(const node *n, size_t input)
{
    return operator_reads_on_host(n->row, input) ? ON_HOST : n->location;
}

void place_values(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->input_count; k++) {
            if (n->inputs[k] && !(n->row->flags & OPERATOR_SHAPE_ONLY))
                n->inputs[k]->wanted[location_of_input(n, k)] = true;
        }
    }
}
