/*
 * Exporters repeat the same arithmetic on shapes in every layer. A result that is always the same
 * becomes a constant, and one that equals an earlier one is replaced by that.
 */
#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/pattern.h"
#include "onnxruntime/passes/sizes.h"

static clarion_status make_constant(graph *g, value *v, const size_facts *facts)
{
    const terms *elements = known_elements(facts, v);
    char *data = arena_allocate(&g->arena, elements->count, dtype_size(v->dtype));
    if (!data)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < elements->count; i++)
        scalar_store(clarion_scalar_int(elements->at[i].factor), v->dtype,
                     data + i * dtype_size(v->dtype));
    value_make_constant(v, (shape){known_shape(facts, v)->count, {(int64_t)elements->count}}, data);
    return CLARION_OK;
}

/* The first of the list that has the elements of `v`. If there is none, `v` joins the list. */
static value *first_equal(value_list *distinct, value *v, const size_facts *facts)
{
    for (size_t i = 0; i < distinct->count; i++) {
        value *other = distinct->at[i];
        if (terms_equal(known_elements(facts, other), known_elements(facts, v)) &&
            terms_equal(known_shape(facts, other), known_shape(facts, v)))
            return other;
    }
    return distinct->at[distinct->count++] = v;
}

/*
 * A mask may be cut to the shape of the repeated keys, which fused attention never makes. So get
 * that shape from the sizes that their Expand and their Reshape are given.
 */
static clarion_status bypass_repetition(graph *g, node *n, const size_facts *facts)
{
    captures found;
    if (!pattern_match("Shape(r = Reshape(e = Expand(x, w), m))", n->outputs[0], &found))
        return CLARION_OK;
    value *sizes[] = {captured(&found, 'w'), captured(&found, 'm')};
    const terms *from = known_elements(facts, sizes[0]), *to = known_elements(facts, sizes[1]);
    bool is_exact = terms_equal(from, known_shape(facts, captured(&found, 'e'))) && to->is_known &&
                    to->count <= from->count &&
                    !attribute_int(captured(&found, 'r')->producer, "allowzero", 0);
    for (size_t d = 0; d < to->count; d++)
        is_exact &= to->at[d].factor >= 0;
    if (!is_exact)
        return CLARION_OK;
    TRY(node_set_inputs(g, n, sizes, COUNT_OF(sizes)));
    operator_change(n, "ReshapedShape");
    return CLARION_OK;
}

clarion_status fold_shapes(graph *g, size_facts *facts)
{
    value **replacements = ARENA_NEW(&facts->arena, value *, g->value_count);
    value_list distinct = {0, ARENA_NEW(&facts->arena, value *, g->node_count)};
    if (!replacements || !distinct.at)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        for (size_t k = 0; k < n->input_count; k++) {
            if (n->inputs[k] && replacements[n->inputs[k]->index])
                n->inputs[k] = replacements[n->inputs[k]->index];
        }
        TRY(bypass_repetition(g, n, facts));
        value *v = n->outputs[0];
        const terms *elements = known_elements(facts, v);
        if (v->is_output)
            continue;
        if (terms_are_constant(elements))
            TRY(make_constant(g, v, facts));
        else if (elements->is_known)
            replacements[v->index] = first_equal(&distinct, v, facts);
        else if (node_is(n, "Concat") && n->input_count == 1)
            replacements[v->index] = n->inputs[0];
    }
    graph_prune(g);
    return CLARION_OK;
}
