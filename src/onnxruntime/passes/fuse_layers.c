/*
 * A layer absorbs, in this order and each if it is there: a bias, a batch norm, a residual, an
 * activation. A gated MLP's matmuls are merged after the biases.
 */
#include "onnxruntime/ops/formula.h"
#include "onnxruntime/passes/fusion.h"
#include "onnxruntime/passes/pattern.h"

static bool is_constant(const value *v)
{
    return v && v->is_constant;
}

static bool is_channel_vector(const value *v, int64_t channels)
{
    return is_constant(v) && v->shape.rank == 1 && v->shape.sizes[0] == channels;
}

/* Whether adding `v` to the layer's result adds one element to each channel, in the same shape. */
static bool adds_by_channel(const node *n, const layer *l, const value *v)
{
    bool is_conv = layer_is_convolution(l);
    const value *y = n->outputs[0];
    size_t rank = is_conv ? l->weight->shape.rank : y->has_rank ? y->shape.rank : 1;
    size_t from_end = is_conv ? rank - 1 : 1;
    int64_t channels = layer_channels(l);
    return is_constant(v) && v->shape.rank >= from_end && v->shape.rank <= rank &&
           v->shape.sizes[v->shape.rank - from_end] == channels &&
           shape_count(&v->shape) == channels;
}

/* The weight of a MatMul or a Gemm: constant floats, or dequantised by blocks or by channels. */
static bool describe_matrix(const node *n, layer *l)
{
    l->is_transposed = attribute_int(n, "transB", 0);
    if (quantized_weight_by_channels(l->weight->producer, l->is_transposed, &l->quantized)) {
        l->weight = l->quantized.codes.source;
        l->is_shared |= l->weight->uses > 1;
        return true;
    }
    const layer *source =
        node_is(l->weight->producer, "DequantizeLinear") ? l->weight->producer->layer : NULL;
    if (!source)
        return l->weight->is_constant && dtype_in(l->weight->dtype, DTYPES_FLOAT) &&
               l->weight->shape.rank == 2;
    l->is_shared |= source->is_shared;
    l->weight = source->weight;
    l->quantized = source->quantized;
    return source->is_transposed == l->is_transposed;
}

static bool describe_standard(const node *n, layer *l)
{
    l->weight = node_input(n, 1);
    l->bias = node_input(n, 2);
    if (!l->weight)
        return false;
    l->is_shared = l->weight->uses > 1;
    if (node_is(n, "ConvTranspose")) {
        l->transposed_groups = attribute_int(n, "group", 1);
        if (l->transposed_groups < 1 || l->weight->shape.sizes[0] < 1 ||
            l->weight->shape.sizes[0] % l->transposed_groups)
            return false;
    }
    if (node_is(n, "Conv") || l->transposed_groups)
        return l->weight->is_constant && l->weight->shape.rank >= 3 &&
               (!l->bias || is_channel_vector(l->bias, layer_channels(l)));
    if (!node_is(n, "Gemm"))
        return node_is(n, "MatMul") && describe_matrix(n, l);
    return describe_matrix(n, l) && attribute_real(n, "alpha", 1) == 1 &&
           !attribute_int(n, "transA", 0) &&
           (!l->bias || (attribute_real(n, "beta", 1) == 1 && adds_by_channel(n, l, l->bias)));
}

static bool describe_quantized(const node *n, layer *l)
{
    if (quantized_weight_describe(n, &l->quantized) || !quantized_weight_is_constant(&l->quantized))
        return false;
    l->weight = l->quantized.codes.source;
    l->is_shared = l->weight->uses > 1;
    l->is_transposed = !l->quantized.is_column_major;
    l->is_lookup = !node_is(n, MICROSOFT("MatMulNBits"));
    l->bias = node_input(n, 5);
    return !l->bias || is_channel_vector(l->bias, layer_channels(l));
}

/* Give the node a layer, if it can have one. */
static clarion_status make_layer(graph *g, node *n)
{
    bool gathers = node_is(n, MICROSOFT("GatherBlockQuantized"));
    bool is_quantized =
        gathers || node_is(n, "DequantizeLinear") || node_is(n, MICROSOFT("MatMulNBits"));
    layer l = {.activation.size = sizeof l.activation};
    if (!(is_quantized ? describe_quantized(n, &l) : describe_standard(n, &l)))
        return CLARION_OK;
    n->layer = ARENA_NEW(&g->arena, layer, 1);
    if (!n->layer)
        return OUT_OF_MEMORY();
    *n->layer = l;
    /* A lookup's codes were its first input. A gather keeps its indices, which are the second. */
    if (l.is_lookup)
        n->inputs[0] = NULL;
    n->input_count = gathers ? 2 : 1;
    return CLARION_OK;
}

/* The layer that makes `v`, if it can absorb more; else NULL. */
static node *open_layer(const value *v)
{
    node *n = v ? v->producer : NULL;
    const layer *l = n && n->output_count == 1 ? n->layer : NULL;
    return l && !l->is_lookup && !l->activation.op && dtype_in(v->dtype, DTYPES_FLOAT) ? n : NULL;
}

static node *sole_open_layer(const value *v)
{
    return sole_producer(v) ? open_layer(v) : NULL;
}

static bool can_fold_batch_norm(const node *conv, const node *norm)
{
    bool can = (node_is(conv, "Conv") || node_is(conv, "ConvTranspose")) &&
               node_is(norm, "BatchNormalization") && !attribute_int(norm, "training_mode", 0);
    for (size_t k = 1; can && k <= 4; k++)
        can = is_channel_vector(node_input(norm, k), layer_channels(conv->layer));
    return can;
}

bool values_may_match(const value *a, const value *b)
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
    if (n->layer->transposed_groups || n->layer->weight->shape.rank > 4)
        return false; /* These ops have none. */
    bool is_depthwise = attribute_int(n, "group", 1) > 1 && n->layer->weight->shape.sizes[1] == 1;
    return !is_depthwise && !is_constant(v) && values_may_match(v, n->outputs[0]);
}

/* Take the bias of a BiasGelu or a FastGelu, which leaves an activation. */
static void fuse_gelu_bias(node *gelu)
{
    bool is_exact = node_is(gelu, MICROSOFT("BiasGelu"));
    const node *n = sole_open_layer(node_input(gelu, 0));
    layer *l = n && (is_exact || node_is(gelu, MICROSOFT("FastGelu"))) ? n->layer : NULL;
    if (!l || l->bias || !adds_by_channel(n, l, node_input(gelu, 1)))
        return;
    l->bias = gelu->inputs[--gelu->input_count];
    operator_change(gelu, is_exact ? MICROSOFT("Gelu") : MICROSOFT("FastGelu"));
}

static void fuse_bias(const node *add)
{
    for (size_t k = 0; k < 2 && node_is(add, "Add"); k++) {
        node *n = sole_open_layer(add->inputs[k]);
        if (n && !n->layer->bias && adds_by_channel(n, n->layer, add->inputs[1 - k])) {
            n->layer->bias = add->inputs[1 - k];
            absorb(n, add);
        }
    }
}

/* The x of x sigmoid(x), as one node or as two, if nothing else uses it. */
static value *silu_input(const node *n)
{
    if (node_is(n, "Swish"))
        return attribute_real(n, "alpha", 1) == 1 && n->inputs[0]->uses == 1 ? n->inputs[0] : NULL;
    captures found;
    if (!pattern_match("Mul(x, s = Sigmoid(x))", n->outputs[0], &found))
        return NULL;
    value *x = captured(&found, 'x');
    return x->uses == 2 && captured(&found, 's')->uses == 1 ? x : NULL;
}

value *activated_value(const node *n, clarion_activation *activation)
{
    value *x = silu_input(n);
    if (x)
        return clarion_activation_init(activation, sizeof *activation, "silu") ? NULL : x;
    x = node_input(n, 0);
    return x && x->uses == 1 && formula_as_activation(n, activation) ? x : NULL;
}

/* Try to fuse the node at `position`, a batch norm or an Add, into the layer of its input `k`. */
static bool try_fuse(graph *g, size_t position, size_t k)
{
    const node *consumer = g->nodes[position];
    node *n = sole_open_layer(node_input(consumer, k));
    if (!n || node_input(n, 1))
        return false;
    if (k == 0 && !n->layer->batch_norm && can_fold_batch_norm(n, consumer)) {
        n->layer->batch_norm = consumer;
        absorb(n, consumer);
        return true;
    }
    if (!node_is(consumer, "Add") || !takes_residual(n, consumer->inputs[1 - k]))
        return false;
    n->inputs[1] = consumer->inputs[1 - k]; /* Where the weight was. */
    n->input_count += n->input_count == 1;
    absorb_and_delay(g, n, position);
    return true;
}

static void fuse_activation(const node *consumer)
{
    clarion_activation activation;
    node *n = open_layer(activated_value(consumer, &activation));
    if (n) {
        n->layer->activation = activation;
        absorb(n, consumer);
    }
}

clarion_status fuse_layers(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        fuse_gelu_bias(g->nodes[i]);
        fuse_bias(g->nodes[i]);
        TRY(make_layer(g, g->nodes[i]));
    }
    graph_prune(g);
    TRY(fuse_gates(g));
    for (size_t i = 0; i < g->node_count; i++) {
        if (!try_fuse(g, i, 0) && !try_fuse(g, i, 1))
            fuse_activation(g->nodes[i]);
    }
    graph_prune(g);
    return CLARION_OK;
}
