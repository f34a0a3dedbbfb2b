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
    if (!n || depth == 0 || !dtype_in(v->dtype, DTYPES_FLOAT))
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

/* The fused node computes in f32 or f64 throughout, so it need not round as a Cast would. */
static value *before_casts(value *v)
{
    for (const node *n; (n = sole_producer(v)); v = n->inputs[0]) {
        clarion_dtype from = n->inputs[0]->dtype;
        bool is_cast = node_is(n, "Cast") || node_is(n, "CastLike");
        if (!(is_cast || node_is(n, "Identity") || node_is(n, "Dropout")) ||
            !dtype_in(from, DTYPES_FLOAT) || dtype_compute(from) != dtype_compute(v->dtype))
            break;
    }
    return v;
}

/* The operand of `n` if that multiplies or divides by a number, which joins `*factor`; else NULL.
 */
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

/* The sizes that the model declares for `v`, if they are all constants. */
static terms declared_shape(const value *v)
{
    terms size = {v->has_rank, v->shape.rank, {{0}}};
    for (size_t d = 0; d < size.count; d++) {
        size.at[d] = constant_term(v->shape.sizes[d]);
        size.is_known &= v->shape.sizes[d] >= 0;
    }
    return size;
}

/* R, if these are [B, G, L, D], [B, G, 1, L, D], [B, G, R, L, D] and [B, G R, L, D]; else 0. */
static int64_t count_repeats(const terms steps[4])
{
    const term *x = steps[0].at, repeats = steps[2].at[2];
    term heads = x[1];
    if (!steps[0].is_known || steps[0].count != 4 || repeats.symbol || repeats.factor < 1 ||
        __builtin_mul_overflow(heads.factor, repeats.factor, &heads.factor))
        return 0;
    bool fits = terms_equal(&steps[1], &(terms){true, 5, {x[0], x[1], {1, NULL}, x[2], x[3]}}) &&
                terms_equal(&steps[2], &(terms){true, 5, {x[0], x[1], repeats, x[2], x[3]}}) &&
                terms_equal(&steps[3], &(terms){true, 4, {x[0], heads, x[2], x[3]}});
    return fits ? repeats.factor : 0;
}

/*
 * The tensor whose heads `v` repeats, or else `v`. Where the Reshape's sizes are constants, the
 * model runs only on the sizes that it declares, so those serve as proof too.
 */
static value *before_repeating(const match *m, value *v, int64_t *repeats)
{
    captures found;
    *repeats = 0;
    if (pattern_match("Reshape(e = Expand(u = Unsqueeze(x)), s)", v, &found)) {
        const value *steps[] = {captured(&found, 'x'), captured(&found, 'u'), captured(&found, 'e'),
                                v};
        terms inferred[4], declared[4];
        for (size_t i = 0; i < 4; i++) {
            inferred[i] = *known_shape(m->facts, steps[i]);
            declared[i] = declared_shape(steps[i]);
        }
        *repeats = count_repeats(inferred);
        if (!*repeats && terms_equal(known_elements(m->facts, captured(&found, 's')), &declared[3]))
            *repeats = count_repeats(declared);
    }
    return *repeats ? captured(&found, 'x') : v;
}

static void match_keys(match *m, value *transposed)
{
    value *k = before_scaling(m, transposed), *upright = untransposed(m, k);
    m->has_transposed_keys = !upright;
    m->inputs[FUSED_K] = upright ? before_scaling(m, upright) : k;

    int64_t of_keys, of_values;
    value *keys = before_repeating(m, m->inputs[FUSED_K], &of_keys);
    value *values = before_repeating(m, m->inputs[FUSED_V], &of_values);
    if (upright && of_keys && of_keys == of_values) {
        m->inputs[FUSED_K] = keys;
        m->inputs[FUSED_V] = values;
        m->repeats = of_keys;
    }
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
        match m = {.facts = facts, .scale = 1, .repeats = 1};
        if (node_is(n, "MatMul") && match_attention(&m, n))
            TRY(rewrite(g, n, &m));
    }
    graph_prune(g);
    return CLARION_OK;
}
