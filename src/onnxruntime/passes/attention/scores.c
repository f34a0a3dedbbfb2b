/*
 * Attention is matched backward from its last MatMul, which becomes the fused node:
 *
 *   MatMul(q, k') -> scale -> soft cap -> Where -> Add -> Softmax -> NaN guard -> MatMul(., v)
 *
 * All but the products and the softmax are optional, and Casts may stand anywhere between. Nothing
 * else may use a value on that path, or it would be computed twice.
 */
#include <math.h>

#include "onnxruntime/ops/attention/fused.h"
#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/attention/steps.h"
#include "onnxruntime/passes/fusion.h"
#include "onnxruntime/passes/pattern.h"

/* Added to any score that a model could have, this or less gives itself, as Where would. */
#define ABSORBING_FILL (-0x1p100)

typedef struct match {
    const size_facts *facts;
    size_t rank; /* Of q, k, v and the result. */
    value *inputs[FUSED_INPUTS];
    double scale, soft_cap, fill;
    int64_t repeats;
    bool hides_where_true, has_transposed_keys;
} match;

/*
 * The one element of `v`, or NaN if it is unknown. It may be computed from constants, as where an
 * exporter takes the scale from the size of a head.
 */
static double number_of(const value *v, int depth)
{
    const node *n = v->producer;
    clarion_scalar element = value_element(v);
    if (element.kind != CLARION_SCALAR_NONE)
        return scalar_real(element);
    if (!n || !node_input(n, 0) || depth == 0 || !dtype_in(v->dtype, DTYPES_FLOAT))
        return NAN;
    double a = number_of(n->inputs[0], depth - 1);
    double b = node_input(n, 1) ? number_of(n->inputs[1], depth - 1) : NAN;
    double exact = node_is(n, "Cast") || node_is(n, "CastLike") ? a
                   : node_is(n, "Sqrt")                         ? sqrt(a)
                   : node_is(n, "Reciprocal")                   ? 1 / a
                   : node_is(n, "Div")                          ? a / b
                   : node_is(n, "Mul")                          ? a * b
                   : node_is(n, "Pow") && !isnan(a + b)         ? pow(a, b)
                                                                : NAN;
    return scalar_real(scalar_cast(clarion_scalar_float(exact), v->dtype));
}

static double number(const value *v)
{
    return number_of(v, 8);
}

static bool has_rank(const match *m, const value *v, size_t rank)
{
    return known_shape(m->facts, v)->count == rank;
}

static bool keeps_values(const node *n)
{
    if (node_is(n, "Dropout"))
        return !(n->row->flags & OPERATOR_DRAWS);
    return node_is(n, "Cast") || node_is(n, "CastLike") || node_is(n, "Identity");
}

/* The fused node computes in f32 or f64 throughout, so it need not round as a Cast would. */
static value *before_casts(value *v)
{
    for (const node *n; (n = sole_producer(v)) && keeps_values(n); v = n->inputs[0]) {
        clarion_dtype from = n->inputs[0]->dtype;
        if (!dtype_in(from, DTYPES_FLOAT) || dtype_compute(from) != dtype_compute(v->dtype))
            break;
    }
    return v;
}

/* If `n` multiplies or divides by a number, apply that to `*factor` and return the operand. */
static value *unscaled(const node *n, double *factor)
{
    for (size_t k = 0; node_is(n, "Mul") && k < 2; k++) {
        if (!isnan(number(n->inputs[k]))) {
            *factor *= number(n->inputs[k]);
            return n->inputs[1 - k];
        }
    }
    if (!node_is(n, "Div") || isnan(number(n->inputs[1])))
        return NULL;
    *factor /= number(n->inputs[1]);
    return n->inputs[0];
}

/* For a value on the path of the scores. */
static value *before_scaling_scores(value *v, double *factor)
{
    v = before_casts(v);
    for (value *operand; (operand = unscaled(sole_producer(v), factor));)
        v = before_casts(operand);
    return v;
}

/* For q or k, which other nodes may use too. */
static value *before_scaling(match *m, value *v)
{
    for (value *operand; (operand = unscaled(v->producer, &m->scale));)
        v = operand;
    return v;
}

static bool swaps_last_axes(const node *n, size_t rank)
{
    integers order = node_is(n, "Transpose") ? attribute_integers(n, "perm") : (integers){0};
    bool swaps = order.count == rank;
    for (size_t d = 0; swaps && d < rank; d++)
        swaps = order.at[d] == (int64_t)(d + 2 < rank ? d : 2 * rank - 3 - d);
    return swaps;
}

/* k, if `v` is k with its last two axes swapped; else NULL. PyTorch swaps those of a view in 3D. */
static value *untransposed(const match *m, value *v)
{
    if (swaps_last_axes(v->producer, m->rank))
        return v->producer->inputs[0];
    captures found;
    if (!pattern_match("Reshape(t = Transpose(Reshape(k, a)), b)", v, &found) ||
        !swaps_last_axes(captured(&found, 't')->producer, 3) ||
        !has_rank(m, captured(&found, 'k'), 4))
        return NULL;
    const term *k = known_shape(m->facts, captured(&found, 'k'))->at;
    const terms merged = {true, 3, {constant_term(-1), k[2], k[3]}};
    const terms swapped = {true, 4, {k[0], k[1], k[3], k[2]}};
    bool is_swap = terms_equal(known_elements(m->facts, captured(&found, 'a')), &merged) &&
                   terms_equal(known_elements(m->facts, captured(&found, 'b')), &swapped);
    return is_swap ? captured(&found, 'k') : NULL;
}

/* Keys or values whose heads are each repeated. */
typedef struct repetition {
    int64_t count; /* 0 if they are not. */
    value *heads;
    value *sizes; /* The Expand's, unless it is known to widen only the new axis. */
} repetition;

/* [B, G, L, D] becomes [B, G, 1, L, D], then [B, G, count, L, D], and then [B, G count, L, D]. */
static repetition match_repetition(const size_facts *facts, value *v)
{
    captures found;
    if (!pattern_match("Reshape(e = Expand(u = Unsqueeze(x), w), m)", v, &found))
        return (repetition){0};
    const term *x = known_shape(facts, captured(&found, 'x'))->at;
    terms spread = {true, 5, {x[0], x[1], constant_term(1), x[2], x[3]}};
    terms axes = known_integers(facts, captured(&found, 'u')->producer, 1, "axes");
    if (axes.count != 1 || (axes.at[0].factor != 2 && axes.at[0].factor != -3) ||
        !terms_equal(known_shape(facts, captured(&found, 'u')), &spread))
        return (repetition){0};

    const terms *wide = known_shape(facts, captured(&found, 'e'));
    spread.at[2] = wide->at[2];
    value *sizes = terms_equal(wide, &spread) ? NULL : captured(&found, 'w');
    if (sizes)
        wide = known_elements(facts, sizes);
    term count = wide->at[2];
    terms merged = {true, 4, {wide->at[0], wide->at[1], wide->at[3], wide->at[4]}};
    if (wide->count != 5 || count.symbol || count.factor < 1 ||
        __builtin_mul_overflow(wide->at[1].factor, count.factor, &merged.at[1].factor))
        return (repetition){0};
    bool merges = terms_equal(known_shape(facts, v), &merged) ||
                  terms_equal(known_elements(facts, captured(&found, 'm')), &merged);
    return (repetition){merges ? count.factor : 0, captured(&found, 'x'), sizes};
}

static void match_keys(match *m, value *transposed)
{
    value *k = before_scaling(m, transposed), *upright = untransposed(m, k);
    m->has_transposed_keys = !upright;
    m->inputs[FUSED_K] = upright ? before_scaling(m, upright) : k;

    repetition keys = match_repetition(m->facts, m->inputs[FUSED_K]);
    repetition values = match_repetition(m->facts, m->inputs[FUSED_V]);
    if (!upright || keys.count == 0 || keys.count != values.count)
        return;
    m->repeats = keys.count;
    m->inputs[FUSED_K] = keys.heads;
    m->inputs[FUSED_V] = values.heads;
    m->inputs[FUSED_KEY_SIZES] = keys.sizes;
    m->inputs[FUSED_VALUE_SIZES] = values.sizes;
}

/* `v` is the scores before any mask. */
static bool match_product(match *m, value *v)
{
    v = before_scaling_scores(v, &m->scale);
    if (node_is(sole_producer(v), "Tanh")) {
        if (!(m->scale > 0))
            return false;
        m->soft_cap = m->scale;
        v = before_scaling_scores(v->producer->inputs[0], &m->scale);
    }
    const node *product = sole_producer(v);
    if (!node_is(product, "MatMul"))
        return false;
    m->inputs[FUSED_Q] = before_scaling(m, product->inputs[0]);
    match_keys(m, product->inputs[1]);
    for (size_t k = FUSED_Q; k <= FUSED_V; k++) {
        if (!has_rank(m, m->inputs[k], m->rank))
            return false;
    }
    return isnormal((float)m->scale) && m->scale > 0 && isfinite((float)m->soft_cap);
}

static bool match_where(match *m, value *v)
{
    v = before_casts(v);
    const node *n = sole_producer(v);
    if (!node_is(n, "Where"))
        return match_product(m, v);
    m->hides_where_true = !isnan(number(n->inputs[1]));
    m->fill = number(n->inputs[m->hides_where_true ? 1 : 2]);
    m->inputs[FUSED_CONDITION] = n->inputs[0];
    return m->fill <= ABSORBING_FILL && match_product(m, n->inputs[m->hides_where_true ? 2 : 1]);
}

static bool match_masks(match *m, value *v)
{
    v = before_casts(v);
    const node *n = sole_producer(v);
    if (!node_is(n, "Add"))
        return match_where(m, v);
    for (size_t k = 0; k < 2; k++) {
        match trial = *m;
        trial.inputs[FUSED_BIAS] = n->inputs[1 - k];
        if (match_where(&trial, n->inputs[k])) {
            *m = trial;
            return true;
        }
    }
    return false;
}

/* The guard turns the NaNs of a wholly masked row into zeros, which the fused node gives anyway. */
static const node *softmax_of(value *weights)
{
    captures found;
    weights = before_casts(weights);
    if (!pattern_match("Where(n = IsNaN(p), 0, p)", weights, &found))
        return sole_producer(weights);
    const value *p = captured(&found, 'p');
    return weights->uses == 1 && captured(&found, 'n')->uses == 1 && p->uses == 2 ? p->producer
                                                                                  : NULL;
}

static bool match_attention(match *m, const node *n)
{
    m->rank = known_shape(m->facts, n->outputs[0])->count;
    const node *softmax = softmax_of(n->inputs[0]);
    if (!node_is(softmax, "Softmax") || m->rank < 3 || m->rank > 4 ||
        !has_rank(m, softmax->inputs[0], m->rank))
        return false;
    int64_t axis = attribute_int(softmax, "axis", softmax->version < 13 ? 1 : -1);
    m->inputs[FUSED_V] = n->inputs[1];
    return (axis == -1 || axis == (int64_t)m->rank - 1) && match_masks(m, softmax->inputs[0]);
}

static clarion_status rewrite(graph *g, node *n, const match *m)
{
    const attribute attributes[] = {
        {.name = "scale", .number = clarion_scalar_float(m->scale)},
        {.name = "softcap", .number = clarion_scalar_float(m->soft_cap)},
        {.name = "fill", .number = clarion_scalar_float(m->fill)},
        {.name = "hides_where", .number = clarion_scalar_int(m->hides_where_true)},
        {.name = "repeats", .number = clarion_scalar_int(m->repeats)},
        {.name = "transposed_keys", .number = clarion_scalar_int(m->has_transposed_keys)},
    };
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        TRY(node_set_attribute(g, n, attributes[i]));
    TRY(node_set_inputs(g, n, m->inputs, FUSED_INPUTS));
    operator_change(n, "FusedAttention");
    return CLARION_OK;
}

clarion_status fuse_scores(graph *g, const size_facts *facts)
{
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        match m = {.facts = facts, .scale = 1};
        if (node_is(n, "MatMul") && match_attention(&m, n))
            TRY(rewrite(g, n, &m));
    }
    graph_prune(g);
    return CLARION_OK;
}
