/*
 * Matmuls of one input become one matmul, whose weight has the channels of each in turn. That saves
 * launches, and with int8 activations it saves rounding the input again.
 */
#include <string.h>

#include "onnxruntime/graph/int8.h"
#include "onnxruntime/ops/linear.h"
#include "onnxruntime/passes/fusion.h"

/* Past this a launch costs nothing to speak of, and the weight nears a device's largest buffer. */
enum { MAX_MERGED_BYTES = 64 << 20 };

/* A shared weight would be held twice: once alone, and once merged. */
static bool is_mergeable(const node *n)
{
    const layer *l = n ? n->layer : NULL;
    return l && !layer_is_convolution(l) && !l->is_lookup && !l->is_gated && !l->is_shared &&
           !node_input(n, 1) && !node_input(n, INT8_Y_SCALE) && !n->outputs[0]->is_output;
}

static size_t weight_bytes(const layer *l)
{
    size_t bytes = 0;
    for (; l; l = l->next)
        bytes += value_bytes(l->weight);
    return bytes;
}

static bool have_one_format(const layer *a, const layer *b)
{
    const quantized_weight *p = &a->quantized, *q = &b->quantized;
    if (!layer_is_quantized(a) || !layer_is_quantized(b))
        return layer_is_quantized(a) == layer_is_quantized(b) &&
               a->weight->dtype == b->weight->dtype &&
               layer_compute_dtype(a) == layer_compute_dtype(b) &&
               a->weight->shape.sizes[a->is_transposed] == b->weight->shape.sizes[b->is_transposed];
    return memcmp(&p->format, &q->format, sizeof p->format) == 0 &&
           quantized_weight_zero_dtype(p) == quantized_weight_zero_dtype(q);
}

static bool have_one_activation(const layer *a, const layer *b)
{
    const clarion_activation *p = &a->activation, *q = &b->activation;
    bool are_equal = p->op == q->op && p->flag == q->flag;
    for (size_t k = 0; k < COUNT_OF(p->attributes); k++)
        are_equal = are_equal && p->attributes[k] == q->attributes[k];
    return are_equal;
}

static bool have_the_same_inputs(const node *a, const node *b)
{
    bool have = a->input_count == b->input_count;
    for (size_t k = 0; have && k < a->input_count; k++)
        have = a->inputs[k] == b->inputs[k];
    return have;
}

static bool can_merge(const node *a, const node *b)
{
    return a != b && is_mergeable(a) && is_mergeable(b) && have_the_same_inputs(a, b) &&
           stored_dtype(a->outputs[0]) == stored_dtype(b->outputs[0]) &&
           allows_int8_activations(a) == allows_int8_activations(b) &&
           have_one_format(a->layer, b->layer) && have_one_activation(a->layer, b->layer) &&
           weight_bytes(a->layer) + weight_bytes(b->layer) <= MAX_MERGED_BYTES;
}

/* Make `first` give the outputs of `later` too. The next pruning drops that node. */
static clarion_status merge(graph *g, node *first, const node *later)
{
    size_t count = first->output_count + later->output_count;
    value **outputs = ARENA_NEW(&g->arena, value *, count);
    if (!outputs)
        return OUT_OF_MEMORY();
    for (size_t k = 0; k < count; k++) {
        outputs[k] =
            k < first->output_count ? first->outputs[k] : later->outputs[k - first->output_count];
        outputs[k]->producer = first;
    }
    first->outputs = outputs;
    first->output_count = count;

    layer *last = first->layer;
    while (last->next)
        last = last->next;
    last->next = later->layer;
    return CLARION_OK;
}

static bool comes_before(const graph *g, const node *a, const node *b)
{
    size_t i = 0;
    while (g->nodes[i] != a && g->nodes[i] != b)
        i++;
    return g->nodes[i] == a;
}

/* The quantised matmul whose first half is `gate` and whose second is `up`, by a Split; or NULL. */
static node *source_of_halves(const value *gate, const value *up)
{
    const node *split = gate->producer;
    if (!node_is(split, "Split") || split->output_count != 2 || split->outputs[0] != gate ||
        split->outputs[1] != up)
        return NULL;
    node *n = sole_producer(split->inputs[0]);
    const layer *l = n ? n->layer : NULL;
    if (!l || !layer_is_quantized(l) || l->is_lookup || l->is_gated || layer_channels(l) % 2)
        return NULL;
    int64_t axis = attribute_int(split, "axis", 0), half = layer_channels(l) / 2;
    const value *given = node_input(split, 1);
    integers sizes = attribute_integers(split, "split");
    if (given && !given->is_constant)
        return NULL;
    if (given)
        sizes = (integers){(size_t)shape_count(&given->shape), given->data};
    bool is_last = axis == -1 || (gate->has_rank && axis + 1 == (int64_t)gate->shape.rank);
    return is_last && integer_or(sizes, 0, half) == half && integer_or(sizes, 1, half) == half
               ? n
               : NULL;
}

static void make_gated(node *n, const clarion_activation *activation, const node *product)
{
    n->layer->is_gated = true;
    n->layer->activation = *activation;
    absorb(n, product);
}

/* `product` may be a Mul of activation(gate), its input `k`, and up. */
static clarion_status fuse_gate(graph *g, const node *product, size_t k)
{
    clarion_activation activation;
    const node *activator = sole_producer(product->inputs[k]);
    const value *sums = activator ? activated_value(activator, &activation) : NULL;
    const value *factor = product->inputs[1 - k];
    if (!sums || factor->uses > 1)
        return CLARION_OK;
    node *both = source_of_halves(sums, factor), *gate = sums->producer, *up = factor->producer;
    if (both) {
        make_gated(both, &activation, product);
        return CLARION_OK;
    }
    if (!can_merge(gate, up) || gate->layer->next || up->layer->next ||
        layer_channels(gate->layer) != layer_channels(up->layer))
        return CLARION_OK;
    /* In floats, the activation and the Mul become one expression on the two halves. */
    if (!layer_is_quantized(gate->layer))
        return comes_before(g, gate, up) ? merge(g, gate, up) : merge(g, up, gate);
    gate->layer->next = up->layer;
    make_gated(gate, &activation, product);
    return CLARION_OK;
}

clarion_status fuse_gates(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        for (size_t k = 0; k < 2 && node_is(g->nodes[i], "Mul"); k++)
            TRY(fuse_gate(g, g->nodes[i], k));
    }
    graph_prune(g);
    return CLARION_OK;
}

clarion_status merge_siblings(graph *g)
{
    /* For each value, the latest matmul of it that stays. */
    node **latest = ARENA_NEW(&g->arena, node *, g->value_count);
    if (!latest)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        if (!is_mergeable(n))
            continue;
        node **sibling = &latest[n->inputs[0]->index];
        if (can_merge(*sibling, n))
            TRY(merge(g, *sibling, n));
        else
            *sibling = n;
    }
    graph_prune(g);
    return CLARION_OK;
}
