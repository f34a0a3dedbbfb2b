#include "onnxruntime/plan.h"

#include "onnxruntime/fusion.h"
#include "onnxruntime/operators.h"
#include "onnxruntime/placement.h"
#include "onnxruntime/precision.h"
#include "onnxruntime/weights.h"

clarion_status binding_fill(binding *b, const value *v, const host_array *array, const lane *l)
{
    const shape *s = &array->shape;
    if (!v->wanted[ON_DEVICE] && !v->wanted[ON_HOST])
        return checked(clarion_tensor_placeholder(v->dtype, s->sizes, s->rank, &b->in[ON_HOST]));
    size_t bytes = (size_t)(shape_count(s) * dtype_size(v->dtype));
    for (place p = 0; p < PLACE_COUNT; p++) {
        if (v->wanted[p])
            TRY(checked(clarion_tensor_from_host(l->handles[p], v->dtype, s->sizes, s->rank,
                                                 array->data, bytes, &b->in[p])));
    }
    return CLARION_OK;
}

void binding_clear(binding *b)
{
    for (place p = 0; p < PLACE_COUNT; p++) {
        clarion_tensor_release(b->in[p]);
        b->in[p] = NULL;
    }
}

static clarion_status assign_rows(graph *g, const lane *l)
{
    clarion_dtype_set dtypes = clarion_device_get_info(l->handles[ON_DEVICE])->dtypes;
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        clarion_message reason;
        if (!operator_assign(n, dtypes, &reason))
            return REFUSE(CLARION_ERR_UNSUPPORTED, "%s '%s': %s", n->type, n->name, reason.text);
        if (n->row->flags & OPERATOR_UNARY)
            n->input_count = 1;
    }
    return CLARION_OK;
}

static void find_last_users(graph *g)
{
    for (size_t i = 0; i < g->node_count; i++) {
        const node *n = g->nodes[i];
        for (size_t k = 0; k < n->input_count; k++) {
            if (n->inputs[k] && !n->inputs[k]->is_output)
                n->inputs[k]->last_user = n;
        }
    }
}

static clarion_status bind_constants(plan *p, const lane *l)
{
    graph *g = &p->graph;
    p->constants = ARENA_NEW(&g->arena, binding, g->value_count);
    if (!p->constants)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->value_count; i++) {
        value *v = g->values[i];
        if (v->is_constant && v->uses) {
            TRY(binding_fill(&p->constants[i], v, &(host_array){v->dtype, v->shape, v->data}, l));
            value_page_out(v);
        }
        v->data = NULL;
    }
    return CLARION_OK;
}

static clarion_status run_passes(plan *p, const lane *l)
{
    graph *g = &p->graph;
    TRY(assign_rows(g, l));
    graph_prune(g);
    TRY(fuse_patterns(g));
    TRY(fuse_layers(g));
    TRY(widen_probabilities(g));
    TRY(place_nodes(g));
    TRY(fuse_chains(g));
    place_values(g);
    find_last_users(g);
    TRY(pack_weights(g, l->handles[ON_DEVICE]));
    return bind_constants(p, l);
}

clarion_status plan_make(plan *p, const OrtGraph *source, const OrtNode *fused, const lane *l)
{
import im;
    clarion_status status = import_graph(&im, source, &p->graph);
    if (status == CLARION_OK)
        status = import_edges(&im, fused, &p->inputs, &p->outputs);
    import_clear(&im);
    return status == CLARION_OK ? run_passes(p, l) : status;
}

void plan_log(const plan *p, const OrtLogger *logger)
{
    for (size_t i = 0; i < p->graph.node_count; i++) {
        const node *n = p->graph.nodes[i];
        ort_log(logger, ORT_LOGGING_LEVEL_VERBOSE, "Clarion runs %s on the %s for '%s'", n->type,
                n->place == ON_HOST ? "host" : "device", n->outputs[0]->name);
    }
}

void plan_clear(plan *p)
{
    for (size_t i = 0; p->constants && i < p->graph.value_count; i++)
        binding_clear(&p->constants[i]);
    graph_clear(&p->graph);
}
