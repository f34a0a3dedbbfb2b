#include "onnxruntime/passes/precision.h"

#include "onnxruntime/ops/operators.h"

static bool is_half(const value *v)
{
    return v && dtype_in(v->dtype, DTYPES_HALF);
}

static bool is_stored_as_half(const value *v)
{
    return is_half(v) && !v->is_widened;
}

static bool is_cast(const node *n)
{
    return node_is(n, "Cast") || node_is(n, "CastLike");
}

/* Whether `n` does no rounding, so that rounding its inputs equals rounding its results. */
static bool selects(const node *n)
{
    return is_cast(n) ? n->inputs[0]->dtype == n->outputs[0]->dtype
                      : n->row->flags & OPERATOR_SELECTS;
}

static bool any_input(const node *n, const bool *marked)
{
    for (size_t k = 0; k < n->input_count; k++) {
        if (is_half(n->inputs[k]) && marked[n->inputs[k]->index])
            return true;
    }
    return false;
}

/*
 * Whether `n` appends to a KV cache that the host keeps. The next run sees the new rows as halves
 * anyway, and widening the cache would triple the bytes that this run moves.
 */
static bool appends_to_cache(const node *n)
{
    const value *past = node_input(n, 0);
    return node_is(n, "Concat") && n->outputs[0]->is_output && !past->producer &&
           !past->is_constant;
}

/* Mark the values that may have more range or digits than a half. */
static void find_inexact(const graph *g, bool *is_inexact)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        bool makes_inexact =
            selects(n) ? any_input(n, is_inexact) && !appends_to_cache(n) : !is_cast(n);
        /* An attention's later outputs are its caches, which stay halves too. */
        size_t count = n->row->cache_inputs ? 1 : n->output_count;
        for (size_t k = 0; k < count; k++) {
            if (is_half(n->outputs[k]))
                is_inexact[n->outputs[k]->index] = makes_inexact;
        }
    }
}

/* Whether rounding the node's inputs could change a result that is not rounded anyway. */
static bool computes_with_inputs(const node *n, const bool *is_computed_with)
{
    if (!selects(n))
        return !(n->row->flags & OPERATOR_SHAPE_ONLY);
    if (appends_to_cache(n))
        return false;
    for (size_t k = 0; k < n->output_count; k++) {
        if (n->outputs[k] && is_computed_with[n->outputs[k]->index])
            return true;
    }
    return false;
}

clarion_status widen_activations(graph *g)
{
    bool *is_inexact = ARENA_NEW(&g->arena, bool, g->value_count);
    bool *is_computed_with = ARENA_NEW(&g->arena, bool, g->value_count);
    if (!is_inexact || !is_computed_with)
        return OUT_OF_MEMORY();
    find_inexact(g, is_inexact);
    for (size_t i = g->node_count; i-- > 0;) {
        const node *n = g->nodes[i];
        size_t count = computes_with_inputs(n, is_computed_with) ? n->input_count : 0;
        for (size_t k = 0; k < count; k++) {
            if (n->inputs[k])
                is_computed_with[n->inputs[k]->index] = true;
        }
    }
    for (size_t i = 0; i < g->value_count; i++)
        g->values[i]->is_widened = is_inexact[i] && is_computed_with[i];
    return CLARION_OK;
}

bool needs_wide_input(const node *n, size_t k)
{
    bool reads_halves = n->row->formula || operator_reads_on_host(n->row, k) ||
                        (n->row->flags & (OPERATOR_SELECTS | OPERATOR_SHAPE_ONLY)) ||
                        (k < 32 && ((n->row->half_inputs | n->row->cache_inputs) & INPUT(k)));
    bool is_all_half = is_stored_as_half(n->inputs[0]) && is_stored_as_half(n->outputs[0]);
    return is_stored_as_half(n->inputs[k]) && !reads_halves && !is_all_half;
}

clarion_status widen_constants(graph *g)
{
    size_t *wide_uses = ARENA_NEW(&g->arena, size_t, g->value_count);
    if (!wide_uses)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->input_count; k++) {
            if (needs_wide_input(n, k))
                wide_uses[n->inputs[k]->index]++;
        }
    }
    for (size_t i = 0; i < g->value_count; i++) {
        value *v = g->values[i];
        if (v->is_constant && v->uses && wide_uses[i] == v->uses)
            v->is_widened = true;
    }
    return CLARION_OK;
}
