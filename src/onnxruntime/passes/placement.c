/*
 * A node runs on the host if all its inputs come from shapes and small constants. One that can make
 * a large result from those, such as a mask, does so only if that result ends up in a shape. So
 * does one that reads the partition's integer inputs, such as the sum of an attention mask: on the
 * device it would cost a wait.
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

/* What the host could do with a value, from the most to the least. */
typedef enum host_use { ANYTHING, SHAPES_ONLY, NOTHING } host_use;

static host_use use_of_value(const value *v, const host_use *of_results)
{
    if (v->is_constant)
        return shape_count(&v->shape) <= SMALL_CONSTANT ? ANYTHING : NOTHING;
    if (v->producer)
        return of_results[v->index];
    return dtype_in(v->dtype, DTYPES_FLOAT) ? NOTHING : SHAPES_ONLY;
}

/* The node runs on the device if this is NOTHING. */
static host_use use_of_results(const node *n, const bool *in_a_shape, const host_use *of_results)
{
    if (n->row->flags & OPERATOR_DRAWS)
        return NOTHING;
    if (n->row->flags & OPERATOR_SHAPE_ONLY)
        return ANYTHING;
    bool is_for_a_shape = feeds_a_shape(n, in_a_shape);
    if (n->layer || ((n->row->flags & OPERATOR_GROWS) && !is_for_a_shape))
        return NOTHING;
    host_use least = ANYTHING;
    for (size_t k = 0; k < n->input_count; k++) {
        host_use use = n->inputs[k] ? use_of_value(n->inputs[k], of_results) : ANYTHING;
        least = use > least ? use : least;
    }
    return least == SHAPES_ONLY && !is_for_a_shape ? NOTHING : least;
}

clarion_status place_nodes(graph *g)
{
    bool *in_a_shape = ARENA_NEW(&g->arena, bool, g->value_count);
    host_use *of_results = ARENA_NEW(&g->arena, host_use, g->value_count);
    if (!in_a_shape || !of_results)
        return OUT_OF_MEMORY();
    trace_shapes(g, in_a_shape);
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        host_use use = use_of_results(n, in_a_shape, of_results);
        n->location = use == NOTHING ? ON_DEVICE : ON_HOST;
        for (size_t k = 0; k < n->output_count; k++) {
            if (n->outputs[k])
                of_results[n->outputs[k]->index] = use;
        }
    }
    return CLARION_OK;
}

location location_of_input(const node *n, size_t input)
{
    return operator_reads_on_host(n->row, input) ? ON_HOST : n->location;
}

/* A past that is an input of the partition stays where it is until its node runs. */
static bool needs_elements(const node *n, size_t k)
{
    const value *v = n->inputs[k];
    if (!v || (n->row->flags & OPERATOR_SHAPE_ONLY) || operator_packs(n, k))
        return false;
    return !operator_reads_cache(n->row, k) || v->producer || v->is_constant;
}

void place_values(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->input_count; k++) {
            if (needs_elements(n, k))
                n->inputs[k]->wanted[location_of_input(n, k)] = true;
        }
    }
}
