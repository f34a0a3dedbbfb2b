/* The passes that make fewer nodes of many. Each takes a pruned graph, and leaves it pruned. */
#ifndef ONNXRUNTIME_PASSES_FUSION_H
#define ONNXRUNTIME_PASSES_FUSION_H

#include "onnxruntime/graph/layer.h"

/* Make one node of each integer product with the scaling of its operands. See passes/int8/. */
clarion_status fuse_int8(graph *g);

/* Turn gelu, norms and log softmax, as exporters spell them out, into their operators. */
clarion_status fuse_patterns(graph *g);

/* Simplify the arithmetic on shapes, and fuse attention with its rotary embedding and its cache. */
clarion_status fuse_attention(graph *g);

/* Give a `layer` to each node with a constant weight to pack, and fuse its epilogue. */
clarion_status fuse_layers(graph *g);

/* A step of fuse_layers(): merge the two matmuls of each gated MLP. */
clarion_status fuse_gates(graph *g);

/* Let integer layers give codes, where their results are quantised. */
void fuse_requantizations(graph *g);

/* Merge the layers that multiply one input, once they have their epilogues. */
clarion_status merge_siblings(graph *g);

/* The value that `n` gives an activation of, if nothing else uses that value; else NULL. */
value *activated_value(const node *n, clarion_activation *activation);

/* Make one node of each norm and the Add before it, where no layer has taken that. */
clarion_status fuse_add_norms(graph *g);

/* Whether `a` may have b's shape. A size of 1 must be known in both: it likely broadcasts. */
bool values_may_match(const value *a, const value *b);

/* Give each chain of elementwise nodes in one location an `expression`. A chain may be one node. */
clarion_status fuse_chains(graph *g);

/* The node that makes `v`, if nothing else needs that node's work; else NULL. */
static inline node *sole_producer(const value *v)
{
    node *n = v && v->uses == 1 ? v->producer : NULL;
    return n && n->output_count == 1 ? n : NULL;
}

/* Make `n` give the result of its only consumer, which the next pruning then drops. */
static inline void absorb(node *n, const node *consumer)
{
    n->outputs[0] = consumer->outputs[0];
    n->outputs[0]->producer = n;
}

/* Absorb the node at `position`, and take its place: `n` may have taken inputs that come late. */
static inline void absorb_and_delay(graph *g, node *n, size_t position)
{
    absorb(n, g->nodes[position]);
    g->nodes[graph_position_of(g, n, position)] = g->nodes[position];
    g->nodes[position] = n;
}

#endif
