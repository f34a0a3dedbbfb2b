#include "onnxruntime/precision.h"

/* Whether the node's result has elements of its inputs, unchanged. */
static bool passes_on(const node *n)
{
    return node_is(n, "Where") ||
           (node_is(n, "Cast") && n->inputs[0]->dtype == n->outputs[0]->dtype);
}

static bool can_widen(const value *v, const size_t *willing_uses)
{
    return dtype_in(v->dtype, DTYPES_HALF) && willing_uses[v->index] == v->uses;
}

/* Count each value's uses that take f32 in place of a half. */
static void count_willing_uses(const graph *g, size_t *willing_uses)
{
    for (size_t i = g->node_count; i-- > 0;) {
        const node *n = g->nodes[i];
        bool is_willing = (node_is(n, "MatMul") && !n->layer) || node_is(n, "IsNaN") ||
                          (passes_on(n) && can_widen(n->outputs[0], willing_uses));
        for (size_t k = 0; is_willing && k < n->input_count; k++) {
            if (n->inputs[k])
                willing_uses[n->inputs[k]->index]++;
        }
    }
}

clarion_status widen_probabilities(graph *g)
{
    size_t *willing_uses = ARENA_NEW(&g->arena, size_t, g->value_count);
    bool *is_widened = ARENA_NEW(&g->arena, bool, g->value_count);
    if (!willing_uses || !is_widened)
        return OUT_OF_MEMORY();
    count_willing_uses(g, willing_uses);

    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        bool is_probability = node_is(n, "Softmax");
        size_t sources = passes_on(n) ? n->input_count : 0;
        for (size_t k = 0; k < sources; k++)
            is_probability |= n->inputs[k] && is_widened[n->inputs[k]->index];
        is_widened[n->outputs[0]->index] = is_probability && can_widen(n->outputs[0], willing_uses);
    }
    for (size_t i = 0; i < g->value_count; i++) {
        if (is_widened[i])
            g->values[i]->dtype = CLARION_F32;
    }
    return CLARION_OK;
}
