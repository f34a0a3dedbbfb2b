/*
 * An integer layer takes the QuantizeLinear of its result. Then it may take the end of a residual
 * block too: Q(activation(DQ(result) + DQ(residual))).
 */
#include "onnxruntime/graph/int8.h"
#include "onnxruntime/passes/fusion.h"

/* A layer's scales are floats. Without a zero point, its codes are u8. */
static bool is_requantization(const node *n)
{
    if (!node_is(n, "QuantizeLinear") || !has_one_scale(n, n->inputs[0]) ||
        !dtype_in(n->inputs[1]->dtype, DTYPES_FLOAT))
        return false;
    clarion_dtype codes = n->outputs[0]->dtype;
    return codes == CLARION_U8 || (codes == CLARION_I8 && node_input(n, 2));
}

static bool only_clamps(const clarion_activation *activation)
{
    return !activation->op || activation->op == CLARION_OP_RELU ||
           activation->op == CLARION_OP_CLAMP;
}

/* The integer layer that makes `v` for one user alone, if it has scales and as yet no residual. */
static node *open_layer(const value *v)
{
    node *n = sole_producer(v);
    return n && n->layer && n->layer->scale && !n->inputs[INT8_RESIDUAL] ? n : NULL;
}

/* Give `n` the scale and the zero point of `from`, as its input `scale` and the one after it. */
static void take_parameters(node *n, size_t scale, const node *from)
{
    n->inputs[scale] = from->inputs[1];
    n->inputs[scale + 1] = node_input(from, 2);
}

/* The layer of the Add's input `k`, once it has taken the other input as its residual; or NULL. */
static node *take_residual(const node *add, size_t k)
{
    const node *own = dequantizer_of(add->inputs[k]), *other = dequantizer_of(add->inputs[1 - k]);
    node *n = own && other && add->inputs[k]->uses == 1 ? open_layer(own->inputs[0]) : NULL;
    if (!n || n->layer->activation.op || !values_may_match(other->inputs[0], n->outputs[0]) ||
        !has_parameters(own, n->inputs[INT8_Y_SCALE], n->inputs[INT8_Y_ZERO_POINT]))
        return NULL;
    n->inputs[INT8_RESIDUAL] = other->inputs[0];
    n->inputs[INT8_RESIDUAL]->uses++;
    take_parameters(n, INT8_RESIDUAL_SCALE, other);
    n->inputs[INT8_SUM_SCALE] = n->inputs[INT8_Y_SCALE];
    n->inputs[INT8_SUM_ZERO_POINT] = n->inputs[INT8_Y_ZERO_POINT];
    return n;
}

/* The layer that has taken the Add and the activation which make `v`; or NULL. */
static node *take_sum(const value *v)
{
    clarion_activation activation = {.size = sizeof activation};
    const node *add = sole_producer(v);
    if (add && !node_is(add, "Add"))
        add = sole_producer(activated_value(add, &activation));
    for (size_t k = 0; k < 2 && node_is(add, "Add") && only_clamps(&activation); k++) {
        node *n = take_residual(add, k);
        if (n) {
            n->layer->activation = activation;
            return n;
        }
    }
    return NULL;
}

void fuse_requantizations(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const node *quantizer = g->nodes[i];
        if (!is_requantization(quantizer))
            continue;
        node *n = open_layer(quantizer->inputs[0]);
        if (!n || !only_clamps(&n->layer->activation))
            n = take_sum(quantizer->inputs[0]);
        if (n) {
            take_parameters(n, INT8_Y_SCALE, quantizer);
            absorb_and_delay(g, n, i);
        }
    }
    graph_prune(g);
}
