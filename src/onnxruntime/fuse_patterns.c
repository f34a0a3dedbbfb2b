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

static const char log_softmax[] = "Sub(d = Sub(x, m = ReduceMax(x)), Log(v = ReduceSum(Exp(d))))";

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

/* The axes that a reduction keeps with size 1, as bits that count from the last; 0 if unknown. */
static uint64_t kept_axes(const captures *found, char letter)
{
    const node *n = captured(found, letter)->producer;
    integers axes = attribute_integers(n, "axes");
    const value *x = captured(found, 'x'), *given = node_input(n, 1);
    if (given && given->is_constant)
        axes = (integers){(size_t)shape_count(&given->shape), given->data};
    if (!attribute_int(n, "keepdims", 1) || !dtype_in(x->dtype, DTYPES_FLOAT))
        return 0;
    uint64_t bits = 0;
    for (size_t k = 0; k < axes.count; k++) {
        int64_t axis = axes.at[k] - (axes.at[k] >= 0 && x->has_rank ? (int64_t)x->shape.rank : 0);
        if (axis >= 0 || axis < -MAX_RANK)
            return 0;
        bits |= (uint64_t)1 << (-axis - 1);
    }
    return bits;
}

/* Those of the reductions `m` and `v`, if they agree. */
static uint64_t common_axes(const captures *found)
{
    uint64_t axes = kept_axes(found, 'm');
    return axes == kept_axes(found, 'v') ? axes : 0;
}

/* Name the first of these axes. */
static clarion_status set_axis(graph *g, node *n, uint64_t axes)
{
    clarion_scalar first = clarion_scalar_int(__builtin_clzll(axes) - 64);
    return node_set_attribute(g, n, (attribute){.name = "axis", .number = first});
}

static clarion_status fuse_log_softmax(graph *g, node *n)
{
    captures found;
    uint64_t axes = pattern_match(log_softmax, n->outputs[0], &found) ? common_axes(&found) : 0;
    if (__builtin_popcountll(axes) != 1)
        return CLARION_OK;
    TRY(set_axis(g, n, axes));
    return rewrite(g, n, "LogSoftmax", (value *[]){captured(&found, 'x')}, 1);
}

static clarion_status fuse_layer_norm(graph *g, node *n)
{
    for (size_t k = 0; k < COUNT_OF(layer_norms); k++) {
        captures found;
        if (!pattern_match(layer_norms[k], n->outputs[0], &found))
            continue;
        uint64_t axes = common_axes(&found);
        bool are_last = axes && (axes & (axes + 1)) == 0;
        clarion_scalar epsilon = value_number(captured(&found, 'e'));
        /* Without an epsilon a constant row is 0 / 0, which must stay NaN. */
        if (!are_last || !(epsilon.real > 0))
            continue;
        TRY(node_set_attribute(g, n, (attribute){.name = "epsilon", .number = epsilon}));
        TRY(set_axis(g, n, axes));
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
        TRY(fuse_log_softmax(g, g->nodes[i]));
        TRY(fuse_layer_norm(g, g->nodes[i]));
        fuse_scale_or_bias(g->nodes[i]);
    }
    graph_prune(g);
    return CLARION_OK;
}
