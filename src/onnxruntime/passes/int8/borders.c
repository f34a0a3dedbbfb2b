#include "onnxruntime/passes/int8/borders.h"

enum { USED_HERE = 1, USED_ELSEWHERE = 2 };

bool conversion_is_too_new(const node *n)
{
    enum { NEWEST_ON_CPU = 25 }; /* As of ONNX Runtime 1.32. */
    const value *scale = node_input(n, 1);
    return (node_is(n, "QuantizeLinear") || node_is(n, "DequantizeLinear")) &&
           (n->version > NEWEST_ON_CPU || (scale && scale->dtype == CLARION_I32));
}

/* The CPU provider may lack a kernel for other reals and scales than f32. */
static bool serves_another_provider(const node *n, const unsigned char *usage)
{
    const value *x = node_input(n, 0), *scale = node_input(n, 1), *y = n->outputs[0];
    if (!x || !scale || scale->dtype != CLARION_F32)
        return false;
    if (node_is(n, "QuantizeLinear"))
        return x->dtype == CLARION_F32 && x->producer && !x->producer->row;
    return node_is(n, "DequantizeLinear") && y->dtype == CLARION_F32 &&
           usage[y->index] == USED_ELSEWHERE;
}

clarion_status find_conversions_at_borders(graph *g, bool *is_at_border)
{
    unsigned char *usage = ARENA_NEW(&g->arena, unsigned char, g->value_count);
    if (!usage)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->input_count; k++) {
            if (n->inputs[k])
                usage[n->inputs[k]->index] |= n->row ? USED_HERE : USED_ELSEWHERE;
        }
    }
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        is_at_border[i] = n->row && !conversion_is_too_new(n) && serves_another_provider(n, usage);
    }
    return CLARION_OK;
}
