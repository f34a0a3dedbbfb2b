/*
 * A pattern's last node becomes the operator. The others are pruned, unless something else uses
 * their results.
 */
#include "onnxruntime/fusion.h"
#include "onnxruntime/operators.h"
#include "onnxruntime/pattern.h"

/* Gelu is x / 2 times a gate. */
static const struct gate {
    const char *pattern;
    const char *approximate;
} gates[] = {
    {"Add(Erf(Div(x, 1.4142135623730951)), 1)", "none"},
    {"Add(Erf(Mul(x, 0.7071067811865476)), 1)", "none"},
    {"Add(Tanh(Mul(Add(Mul(Pow(x, 3), 0.044715), x), 0.7978845608028654)), 1)", "tanh"},
    {"Add(Tanh(Mul(Add(Mul(Mul(Mul(x, x), x), 0.044715), x), 0.7978845608028654)), 1)", "tanh"},
};

/* The orders of that product, as the text before and after the gate. */
enum { GELU_ORDERS = 3 };
static const char *const gelu_orders[GELU_ORDERS][2] = {
    {"Mul(Mul(", ", x), 0.5)"},
    {"Mul(Mul(", ", 0.5), x)"},
    {"Mul(", ", Mul(x, 0.5))"},
};

static const char *const layer_norms[] = {
    "Div(d = Sub(x, m = ReduceMean(x)), Sqrt(Add(v = ReduceMean(Pow(d, 2)), e)))",
    "Div(d = Sub(x, m = ReduceMean(x)), Sqrt(Add(v = ReduceMean(Mul(d, d)), e)))",
};

static clarion_status rewrite(graph *g, node *n, const char *type, value *const *inputs,
                              size_t count)
{
    TRY(node_set_inputs(g, n, inputs, count));
    operator_change(n, type);
    return CLARION_OK;
}

static clarion_status fuse_gelu(graph *g, node *n)
{
    for (size_t k = 0; node_is(n, "Mul") && k < COUNT_OF(gates) * GELU_ORDERS; k++) {
        const struct gate *gate = &gates[k / GELU_ORDERS];
        const char *const *order = gelu_orders[k % GELU_ORDERS];
        clarion_message pattern;
        message_set(&pattern, "%s%s%s", order[0], gate->pattern, order[1]);
        captures found;
        if (!pattern_match(pattern.text, n->outputs[0], &found))
            continue;
        TRY(node_set_attribute(g, n,
                               (attribute){.name = "approximate", .text = gate->approximate}));
        return rewrite(g, n, "Gelu", (value *[]){captured(&found, 'x')}, 1);
    }
    return CLARION_OK;
}

/* How many last axes a ReduceMean reduces and keeps; 0 if it is not known to do just that. */
static int64_t count_last_axes(const node *mean)
{
    integers axes = attribute_integers(mean, "axes");
    const value *x = mean->inputs[0], *given = node_input(mean, 1);
    if (given && given->is_constant)
        axes = (integers){(size_t)shape_count(&given->shape), given->data};
    if (!attribute_int(mean, "keepdims", 1) || axes.count > MAX_RANK)
        return 0;
    uint64_t from_end = 0;
    for (size_t k = 0; k < axes.count; k++) {
        int64_t axis = axes.at[k] - (axes.at[k] >= 0 && x->has_rank ? (int64_t)x->shape.rank : 0);
        if (axis >= 0 || axis < -MAX_RANK)
            return 0;
        from_end |= (uint64_t)1 << (-axis - 1);
    }
    return from_end == ((uint64_t)1 << axes.count) - 1 ? (int64_t)axes.count : 0;
}

static clarion_status fuse_layer_norm(graph *g, node *n)
{
    for (size_t k = 0; k < COUNT_OF(layer_norms); k++) {
        captures found;
        if (!pattern_match(layer_norms[k], n->outputs[0], &found))
            continue;
        int64_t axes = count_last_axes(captured(&found, 'm')->producer);
        clarion_scalar epsilon = value_number(captured(&found, 'e'));
        /* Without an epsilon a constant row is 0 / 0, which must stay NaN. */
        if (!axes || axes != count_last_axes(captured(&found, 'v')->producer) ||
            !(epsilon.real > 0))
            continue;
        TRY(node_set_attribute(g, n, (attribute){.name = "epsilon", .number = epsilon}));
        TRY(node_set_attribute(g, n,
                               (attribute){.name = "axis", .number = clarion_scalar_int(-axes)}));
        return rewrite(g, n, "LayerNormalization", (value *[]){captured(&found, 'x'), NULL, NULL},
                       3);
    }
    return CLARION_OK;
}

/* A layer norm from the pattern takes a constant scale, and then a constant bias. */
static void fuse_scale_or_bias(const node *n)
{
    size_t slot = node_is(n, "Mul") ? 1 : 2;
    for (size_t k = 0; k < 2 && (node_is(n, "Mul") || node_is(n, "Add")); k++) {
        node *norm = sole_producer(n->inputs[k]);
        value *constant = n->inputs[1 - k];
        if (node_is(norm, "LayerNormalization") && norm->input_count == 3 && !norm->inputs[slot] &&
            !norm->inputs[2] && constant->is_constant) {
            norm->inputs[slot] = constant;
            absorb(norm, n);
            return;
        }
    }
}

clarion_status fuse_patterns(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        TRY(fuse_gelu(g, g->nodes[i]));
        TRY(fuse_layer_norm(g, g->nodes[i]));
        fuse_scale_or_bias(g->nodes[i]);
    }
    graph_prune(g);
    return CLARION_OK;
}
