#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/attention/steps.h"
#include "onnxruntime/passes/fusion.h"

/* ONNX Runtime's Attention begins with x w + bias. As a Gemm, that can be a packed layer. */
static clarion_status split_projection(graph *g, size_t position)
{
    node *n = g->nodes[position], *product;
    TRY(graph_insert_node(g, position, n->name, n->inputs[0]->dtype, &product));
    TRY(node_set_inputs(g, product, (value *[]){n->inputs[0], n->inputs[1], node_input(n, 2)}, 3));
    operator_change(product, "Gemm");
    n->inputs[0] = product->outputs[0];
    for (size_t k = 1; k <= 2 && k < n->input_count; k++)
        n->inputs[k] = NULL;
    return CLARION_OK;
}

static clarion_status split_projections(graph *g)
{
    for (size_t i = g->node_count; i-- > 0;) {
        if (node_is(g->nodes[i], MICROSOFT("Attention")))
            TRY(split_projection(g, i));
    }
    graph_prune(g);
    return CLARION_OK;
}

static clarion_status fuse_with_facts(graph *g, size_facts *facts)
{
    TRY(infer_sizes(g, facts));
    TRY(fold_shapes(g, facts));
    TRY(fuse_rotations(g, facts));
    TRY(fuse_scores(g, facts));
    return fuse_caches(g);
}

clarion_status fuse_attention(graph *g)
{
    size_facts facts = {0};
    clarion_status status = fuse_with_facts(g, &facts);
    size_facts_clear(&facts);
    return status == CLARION_OK ? split_projections(g) : status;
}
