/* An Add and the layer norm or RMS norm of its result become one of ONNX Runtime's Skip norms. */
#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/fusion.h"

/* The output of a Skip norm that holds the sum. */
enum { SUM_OUTPUT = 3 };

/* Whether the norm is over the last axis alone, with nothing to broadcast, and gives only y. */
static bool is_row_norm(const node *norm)
{
    const value *x = norm->inputs[0];
    if (!x->has_rank || x->shape.rank == 0 || node_has_output(norm, 1) || node_has_output(norm, 2))
        return false;
    int64_t axis = attribute_int(norm, "axis", -1), last = (int64_t)x->shape.rank - 1;
    bool is = axis == -1 || axis == last;
    for (size_t k = 1; k < norm->input_count; k++) {
        const value *v = norm->inputs[k];
        is &= !v || (v->is_constant && v->dtype == x->dtype && v->shape.rank == 1 &&
                     v->shape.sizes[0] == x->shape.sizes[last]);
    }
    return is;
}

/* Not if it would need a cast or a copy first, or if the Add would join its producer's chain. */
static bool is_plain_addend(const value *v, const value *sum)
{
    const node *producer = sole_producer(v);
    return !v->is_constant && stored_dtype(v) == stored_dtype(sum) && values_may_match(v, sum) &&
           !(producer && producer->row->formula);
}

/* The sum may have earlier users, so the norm takes the Add's place in the order. */
static clarion_status fuse(graph *g, size_t position, const node *add)
{
    node *norm = g->nodes[position];
    bool is_centered = node_is(norm, "LayerNormalization");
    clarion_scalar epsilon = clarion_scalar_float(attribute_real(norm, "epsilon", 1e-5));
    value *inputs[] = {add->inputs[0], add->inputs[1], node_input(norm, 1), node_input(norm, 2)};
    value **outputs = ARENA_NEW(&g->arena, value *, SUM_OUTPUT + 1);
    if (!outputs)
        return OUT_OF_MEMORY();
    TRY(node_set_inputs(g, norm, inputs, COUNT_OF(inputs)));
    norm->attributes = NULL;
    TRY(node_set_attribute(g, norm, (attribute){.name = "epsilon", .number = epsilon}));

    outputs[0] = norm->outputs[0];
    outputs[SUM_OUTPUT] = add->outputs[0];
    outputs[SUM_OUTPUT]->producer = norm;
    norm->outputs = outputs;
    norm->output_count = SUM_OUTPUT + 1;
    operator_change(norm, is_centered ? MICROSOFT("SkipLayerNormalization")
                                      : MICROSOFT("SkipSimplifiedLayerNormalization"));

    size_t place = graph_position_of(g, add, position);
    g->nodes[position] = g->nodes[place];
    g->nodes[place] = norm;
    return CLARION_OK;
}

clarion_status fuse_add_norms(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        if (!node_is(n, "LayerNormalization") && !node_is(n, "RMSNormalization") &&
            !node_is(n, "SimplifiedLayerNormalization"))
            continue;
        const value *sum = n->inputs[0];
        const node *add = sum->producer;
        if (node_is(add, "Add") && is_row_norm(n) && is_plain_addend(add->inputs[0], sum) &&
            is_plain_addend(add->inputs[1], sum))
            TRY(fuse(g, i, add));
    }
    graph_prune(g);
    return CLARION_OK;
}
