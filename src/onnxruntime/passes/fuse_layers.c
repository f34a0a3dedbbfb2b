/*
 * A layer absorbs, in this order and each if it is there: a bias, a batch norm, a residual, an
 * activation.
 */
#include "onnxruntime/ops/formula.h"
#include "onnxruntime/passes/fusion.h"

static bool is_constant(const value *v)
{
    return v && v->is_constant;
}

static int64_t count_channels(const node *n, const layer *l)
{
    return l->weight->shape.sizes[node_is(n, "Conv") || l->is_transposed ? 0 : 1];
}

static bool is_channel_vector(const value *v, int64_t channels)
{
    return is_constant(v) && v->shape.rank == 1 && v->shape.sizes[0] == channels;
}

/* Whether adding `v` to the layer's result adds one element to each channel, and keeps its shape.
 */
static bool adds_by_channel(const node *n, const layer *l, const value *v)
{
    bool is_conv = node_is(n, "Conv");
    const value *y = n->outputs[0];
    size_t rank = is_conv ? l->weight->shape.rank : y->has_rank ? y->shape.rank : 1;
    size_t from_end = is_conv ? rank - 1 : 1;
    int64_t channels = count_channels(n, l);
    return is_constant(v) && v->shape.rank >= from_end && v->shape.rank <= rank &&
           v->shape.sizes[v->shape.rank - from_end] == channels &&
           shape_count(&v->shape) == channels;
}

/* Whether the node can be a layer. If so, `l` describes it. */
static bool describe_layer(const node *n, layer *l)
{
    *l = (layer){.weight = node_input(n, 1), .bias = node_input(n, 2)};
    l->activation.size = sizeof l->activation;
    if (!is_constant(l->weight) || !dtype_in(l->weight->dtype, DTYPES_FLOAT))
        return false;
    size_t rank = l->weight->shape.rank;
    if (node_is(n, "Conv"))
        return rank >= 3 && (!l->bias || is_channel_vector(l->bias, count_channels(n, l)));
    if (rank != 2 || !node_is(n, "Gemm"))
        return rank == 2 && node_is(n, "MatMul");
    l->is_transposed = attribute_int(n, "transB", 0);
    return attribute_real(n, "alpha", 1) == 1 && !attribute_int(n, "transA", 0) &&
           (!l->bias || (attribute_real(n, "beta", 1) == 1 && adds_by_channel(n, l, l->bias)));
}

static bool can_fold_batch_norm(const node *conv, const node *norm)
{
    bool can = node_is(conv, "Conv") && node_is(norm, "BatchNormalization") &&
               !attribute_int(norm, "training_mode", 0);
    for (size_t k = 1; can && k <= 4; k++)
        can = is_channel_vector(node_input(norm, k), count_channels(conv, conv->layer));
    return can;
}

/* Whether `a` may have the shape of `b`. A size of 1 must be known in both: it likely broadcasts.
 */
static bool may_match(const value *a, const value *b)
{
    if (!a->has_rank || !b->has_rank)
        return true;
    bool may = a->shape.rank == b->shape.rank;
    for (size_t d = 0; may && d < a->shape.rank; d++) {
        int64_t x = a->shape.sizes[d], y = b->shape.sizes[d];
        may = x == y || (min_i64(x, y) < 0 && max_i64(x, y) != 1);
    }
    return may;
}

/* A depthwise convolution would take more passes with a residual than Add does. */
static bool takes_residual(const node *n, const value *v)
{
    bool is_depthwise = attribute_int(n, "group", 1) > 1 && n->layer->weight->shape.sizes[1] == 1;
    return !is_depthwise && !is_constant(v) && may_match(v, n->outputs[0]);
}

/* The residual may be made after the layer, so the layer takes the Add's place in the order. */
static void add_residual(graph *g, node *n, size_t add, value *residual)
{
    size_t from = add;
    while (g->nodes[from] != n)
        from--;
    g->nodes[from] = g->nodes[add];
    g->nodes[add] = n;
    n->inputs[n->input_count++] = residual; /* Where the weight was. */
}

/* Move the bias of a BiasGelu or a FastGelu into the layer before it, which leaves an activation.
 */
static void take_gelu_bias(node *gelu)
{
    bool is_exact = node_is(gelu, MICROSOFT("BiasGelu"));
    const node *n = sole_producer(node_input(gelu, 0));
    layer *l = n && (is_exact || node_is(gelu, MICROSOFT("FastGelu"))) ? n->layer : NULL;
    if (!l || l->bias || l->batch_norm || l->activation.op || n->input_count > 1 ||
        !adds_by_channel(n, l, node_input(gelu, 1)))
        return;
    l->bias = gelu->inputs[--gelu->input_count];
    operator_change(gelu, is_exact ? MICROSOFT("Gelu") : MICROSOFT("FastGelu"));
}

/* Try to fuse the node at `position` into the layer that makes its input `k`. */
static bool try_fuse(graph *g, size_t position, size_t k)
{
    const node *consumer = g->nodes[position];
    node *n = sole_producer(node_input(consumer, k));
    layer *l = n ? n->layer : NULL;
    if (!l || l->activation.op)
        return false;
    bool has_residual = n->input_count > 1;
    value *addend = node_is(consumer, "Add") && !has_residual ? consumer->inputs[1 - k] : NULL;
    if (addend && !l->bias && !l->batch_norm && adds_by_channel(n, l, addend))
        l->bias = addend;
    else if (k == 0 && !l->batch_norm && !has_residual && can_fold_batch_norm(n, consumer))
        l->batch_norm = consumer;
    else if (addend && takes_residual(n, addend))
        add_residual(g, n, position, addend);
    else if (k != 0 || !formula_as_activation(consumer, &l->activation))
        return false;
    absorb(n, consumer);
    return true;
}

clarion_status fuse_layers(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        layer described;
        take_gelu_bias(n);
        if (try_fuse(g, i, 0) || try_fuse(g, i, 1) || !describe_layer(n, &described))
            continue;
        n->layer = ARENA_NEW(&g->arena, layer, 1);
        if (!n->layer)
            return OUT_OF_MEMORY();
        *n->layer = described;
        n->input_count = 1;
    }
    graph_prune(g);
    return CLARION_OK;
}
