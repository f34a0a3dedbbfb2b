/* An exported decoder takes its cache as an input, and gives Concat(past, new) as an output. */
#include "onnxruntime/ops/attention/fused.h"
#include "onnxruntime/passes/attention/steps.h"
#include "onnxruntime/passes/fusion.h"

static bool asks_shape_of(const node *n, const value *v)
{
    return node_is(n, "Shape") && n->inputs[0] == v;
}

/* Whether `v` is a cache, and no node but one attention needs its elements. */
static bool is_cache(const graph *g, const value *v)
{
    const node *n = v->producer;
    if (!node_is(n, "Concat") || n->input_count != 2 || !v->is_output || !v->has_rank ||
        v->shape.rank != 4 || n->inputs[0]->producer || n->inputs[0]->is_constant)
        return false;
    size_t uses = v->uses;
    for (size_t i = 0; i < g->node_count; i++)
        uses -= asks_shape_of(g->nodes[i], v);
    int64_t axis = attribute_int(n, "axis", 0);
    return uses == 2 && (axis == 2 || axis == -2);
}

/* A mask may be cut to the length of the cache, before the attention makes that cache. */
static clarion_status redirect_shapes(graph *g, const node *concat)
{
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        if (asks_shape_of(n, concat->outputs[0])) {
            TRY(node_set_inputs(g, n, concat->inputs, 2));
            operator_change(n, "CacheShape");
        }
    }
    return CLARION_OK;
}

static clarion_status absorb_caches(graph *g, node *n)
{
    if (attribute_int(n, "transposed_keys", 0) || !is_cache(g, n->inputs[FUSED_K]) ||
        !is_cache(g, n->inputs[FUSED_V]) || n->inputs[FUSED_K]->dtype != n->inputs[FUSED_V]->dtype)
        return CLARION_OK;
    value **outputs = ARENA_NEW(&g->arena, value *, 3);
    if (!outputs)
        return OUT_OF_MEMORY();
    outputs[0] = n->outputs[0];
    for (size_t i = 0; i < 2; i++) {
        value *present = outputs[1 + i] = n->inputs[FUSED_K + i];
        const node *concat = present->producer;
        TRY(redirect_shapes(g, concat));
        n->inputs[FUSED_PAST_KEY + i] = concat->inputs[0];
        n->inputs[FUSED_K + i] = concat->inputs[1];
        present->producer = n;
    }
    n->outputs = outputs;
    n->output_count = 3;
    return CLARION_OK;
}

static void absorb_rotations(node *n)
{
    const node *of_q = sole_producer(n->inputs[FUSED_Q]), *of_k = sole_producer(n->inputs[FUSED_K]);
    if (!n->inputs[FUSED_PAST_KEY] || !node_is(of_q, "FusedRotary") ||
        !node_is(of_k, "FusedRotary") || of_q->inputs[1] != of_k->inputs[1] ||
        of_q->inputs[2] != of_k->inputs[2])
        return;
    n->inputs[FUSED_Q] = of_q->inputs[0];
    n->inputs[FUSED_K] = of_k->inputs[0];
    n->inputs[FUSED_COS] = of_q->inputs[1];
    n->inputs[FUSED_SIN] = of_q->inputs[2];
}

clarion_status fuse_caches(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        if (node_is(g->nodes[i], "FusedAttention"))
            TRY(absorb_caches(g, g->nodes[i]));
    }
    graph_prune(g);
    for (size_t i = 0; i < g->node_count; i++) {
        if (node_is(g->nodes[i], "FusedAttention"))
            absorb_rotations(g->nodes[i]);
    }
    graph_prune(g);
    return CLARION_OK;
}
