#include "onnxruntime/run/plan.h"

#include "onnxruntime/ops/operators.h"
#include "onnxruntime/ops/random/stream.h"
#include "onnxruntime/passes/fusion.h"
#include "onnxruntime/passes/placement.h"
#include "onnxruntime/passes/precision.h"
#include "onnxruntime/passes/weights.h"

void binding_clear(binding *b)
{
    for (location at = 0; at < LOCATION_COUNT; at++) {
        clarion_tensor_release(b->in[at]);
        b->in[at] = NULL;
    }
}

static clarion_status assign_rows(graph *g, const handle_pair *h)
{
    clarion_dtype_set dtypes = clarion_device_get_info(h->of[ON_DEVICE])->dtypes;
    for (size_t i = 0; i < g->node_count; i++) {
        node *n = g->nodes[i];
        clarion_message reason;
        if (!operator_assign(n, dtypes, &reason))
            return REFUSE(CLARION_ERR_UNSUPPORTED, "%s '%s': %s", n->type, n->name, reason.text);
        if (n->row->flags & OPERATOR_UNARY)
            n->input_count = 1;
        if (n->row->flags & OPERATOR_DRAWS)
            TRY(random_stream_open(g, n));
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

static bool is_read_back(const node *n)
{
    bool is_read = n->row->flags & OPERATOR_WAITS;
    for (size_t k = 0; k < n->output_count; k++)
        is_read |= n->outputs[k] && n->outputs[k]->wanted[ON_HOST];
    return is_read && n->location == ON_DEVICE;
}

static size_t count_sizing_nodes(const graph *g)
{
    size_t count = g->node_count;
    while (count > 0 && !is_read_back(g->nodes[count - 1]))
        count--;
    return count;
}

/* Bind the session's one copy wherever it is wanted. If that is nowhere, bind only its shape. */
static clarion_status bind_constant(plan *p, value *v, const handle_pair *h)
{
    binding *b = &p->constants[v->index];
    const shape *s = &v->shape;
    if (!value_is_wanted(v))
        return checked(clarion_tensor_placeholder(v->dtype, s->sizes, s->rank, &b->in[ON_HOST]));
    for (location at = 0; at < LOCATION_COUNT; at++) {
        if (!v->wanted[at])
            continue;
        digest key = *value_digest(v);
        digest_add(&key, &at, sizeof at);
        digest_add(&key, &v->is_widened, sizeof v->is_widened);
        stored *copy;
        TRY(store_find(&p->lease, key, &copy));
        if (!copy->tensor)
            TRY(upload_constant(h->of[at], v, &copy->tensor));
        b->in[at] = clarion_tensor_retain(copy->tensor);
    }
    return CLARION_OK;
}

static clarion_status bind_constants(plan *p, const handle_pair *h)
{
    graph *g = &p->graph;
    p->constants = ARENA_NEW(&g->arena, binding, g->value_count);
    if (!p->constants)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < g->value_count; i++) {
        value *v = g->values[i];
        if (!v->is_constant)
            continue;
        value_digest(v);
        if (v->uses)
            TRY(bind_constant(p, v, h));
        value_page_out(v);
        v->data = NULL;
    }
    return CLARION_OK;
}

static clarion_status run_passes(plan *p, const handle_pair *h)
{
    graph *g = &p->graph;
    TRY(assign_rows(g, h));
    graph_prune(g);
    TRY(fuse_int8(g));
    TRY(fuse_patterns(g));
    TRY(fuse_attention(g));
    if (!p->settings->rounds_activations)
        TRY(widen_activations(g));
    TRY(fuse_layers(g));
    fuse_requantizations(g);
    TRY(merge_siblings(g));
    TRY(fuse_add_norms(g));
    TRY(place_nodes(g));
    TRY(fuse_chains(g));
    TRY(widen_constants(g));
    place_values(g);
    find_last_users(g);
    p->sizing_nodes = count_sizing_nodes(g);
    TRY(pack_weights(g, &p->lease, h->of[ON_DEVICE]));
    return bind_constants(p, h);
}

clarion_status plan_make(plan *p, const provider_settings *settings, weight_store *store,
                         const handle_pair *h)
{
    p->settings = settings;
    p->lease.store = store;
    return run_passes(p, h);
}

void plan_log(const plan *p, const OrtLogger *logger)
{
    for (size_t i = 0; i < p->graph.node_count; i++) {
        const node *n = p->graph.nodes[i];
        ort_log(logger, ORT_LOGGING_LEVEL_VERBOSE, "Clarion runs %s on the %s for '%s'", n->type,
                n->location == ON_HOST ? "host" : "device", n->outputs[0]->name);
    }
}

void plan_clear(plan *p)
{
    for (size_t i = 0; p->constants && i < p->graph.value_count; i++)
        binding_clear(&p->constants[i]);
    store_lease_end(&p->lease);
    graph_clear(&p->graph);
    *p = (plan){0};
}
