/*
 * A pattern's last node becomes the operator. The others are pruned, unless something else uses
 * their results.
 */
#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/fusion.h"
#include "onnxruntime/passes/pattern.h"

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

/* The orders in which exporters multiply those factors, as the text before and after the gate. */
enum { GELU_ORDERS = 3 };
static const char *const gelu_orders[GELU_ORDERS][2] = {
    {"Mul(Mul(", ", x), 0.5)"},
    {"Mul(Mul(", ", 0.5), x)"},
    {"Mul(", ", Mul(x, 0.5))"},
};

/* An RMS norm divides x by the root of its mean square. These are the text around the square. */
enum { NORM_FORMS = 4 };
static const char *const norm_forms[NORM_FORMS][2] = {
    {"Div(x, Sqrt(Add(v = ReduceMean(", "), e)))"},
    {"Mul(x, Reciprocal(Sqrt(Add(v = ReduceMean(", "), e))))"},
    {"Mul(x, Div(1, Sqrt(Add(v = ReduceMean(", "), e))))"},
    {"Mul(x, Pow(Add(v = ReduceMean(", "), e), -0.5))"},
};
static const char *const squares[] = {"Pow(x, 2)", "Mul(x, x)"};

/* A layer norm is an RMS norm of this. */
static const char centred[] = "Sub(x, m = ReduceMean(x))";

static const char log_softmax[] = "Sub(d = Sub(x, m = ReduceMax(x)), Log(v = ReduceSum(Exp(d))))";

/* Whether `x` is known to have this many axes or more. */
static bool has_rank_of(const value *x, size_t rank)
{
    return rank <= (x->has_rank ? x->shape.rank : 0);
}

static clarion_status rewrite(graph *g, node *n, const char *type, value *const *inputs,
                              size_t count)
{
    TRY(node_set_inputs(g, n, inputs, count));
    operator_change(n, type);
    return CLARION_OK;
}

/* Whether the result of `n` is `inner` with this text around it, and has the shape of x. */
static bool matches(const node *n, const char *const around[2], const char *inner, captures *found)
{
    clarion_message pattern;
    message_set(&pattern, "%s%s%s", around[0], inner, around[1]);
    return pattern_match(pattern.text, n->outputs[0], found) &&
           has_rank_of(captured(found, 'x'), found->number_rank);
}

static clarion_status fuse_gelu(graph *g, node *n)
{
    for (size_t k = 0; node_is(n, "Mul") && k < COUNT_OF(gates) * GELU_ORDERS; k++) {
        const struct gate *gate = &gates[k / GELU_ORDERS];
        captures found;
        if (!matches(n, gelu_orders[k % GELU_ORDERS], gate->pattern, &found))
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

/* Set the attribute `axis` to the first of these axes. */
static clarion_status set_axis(graph *g, node *n, uint64_t axes)
{
    clarion_scalar first = clarion_scalar_int(__builtin_clzll(axes) - 64);
    return node_set_attribute(g, n, (attribute){.name = "axis", .number = first});
}

static clarion_status fuse_log_softmax(graph *g, node *n)
{
    captures found;
    uint64_t axes = pattern_match(log_softmax, n->outputs[0], &found) ? kept_axes(&found, 'm') : 0;
    if (__builtin_popcountll(axes) != 1 || axes != kept_axes(&found, 'v'))
        return CLARION_OK;
    TRY(set_axis(g, n, axes));
    return rewrite(g, n, "LogSoftmax", (value *[]){captured(&found, 'x')}, 1);
}

static bool matches_norm(const node *n, captures *found)
{
    bool may_match = node_is(n, "Div") || node_is(n, "Mul");
    for (size_t k = 0; may_match && k < COUNT_OF(squares) * NORM_FORMS; k++) {
        if (matches(n, norm_forms[k % NORM_FORMS], squares[k / NORM_FORMS], found))
            return true;
    }
    return false;
}

static clarion_status fuse_norm(graph *g, node *n)
{
    captures found, uncentred;
    if (!matches_norm(n, &found))
        return CLARION_OK;
    value *x = captured(&found, 'x');
    const value *e = captured(&found, 'e');
    uint64_t axes = kept_axes(&found, 'v');
    bool are_last = axes && (axes & (axes + 1)) == 0;
    clarion_scalar epsilon = value_element(e);
    /* Without an epsilon a row of zeros is 0 / 0, which must stay NaN. */
    if (!are_last || !(epsilon.real > 0) || !has_rank_of(x, e->shape.rank))
        return CLARION_OK;
    TRY(node_set_attribute(g, n, (attribute){.name = "epsilon", .number = epsilon}));
    TRY(set_axis(g, n, axes));
    if (pattern_match(centred, x, &uncentred) && kept_axes(&uncentred, 'm') == axes)
        return rewrite(g, n, "LayerNormalization",
                       (value *[]){captured(&uncentred, 'x'), NULL, NULL}, 3);
    return rewrite(g, n, "RMSNormalization", (value *[]){x, NULL}, 2);
}

/* Whether a norm has no input at `slot` or after it, so that one can be added there. */
static bool can_take(const node *norm, size_t slot)
{
    return (node_is(norm, "LayerNormalization") || node_is(norm, "RMSNormalization")) &&
           slot < norm->input_count && !norm->inputs[slot] && !node_input(norm, 2);
}

/* A norm from the pattern takes a constant scale, and a layer norm then a constant bias. */
static void fuse_scale_or_bias(const node *n)
{
    size_t slot = node_is(n, "Mul") ? 1 : 2;
    for (size_t k = 0; k < 2 && (node_is(n, "Mul") || node_is(n, "Add")); k++) {
        node *norm = sole_producer(n->inputs[k]);
        value *constant = n->inputs[1 - k];
        if (can_take(norm, slot) && constant->is_constant) {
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
        TRY(fuse_norm(g, g->nodes[i]));
        fuse_scale_or_bias(g->nodes[i]);
    }
    graph_prune(g);
    return CLARION_OK;
}
