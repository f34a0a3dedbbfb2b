/*
 * At load time, ONNX Runtime shows a provider only the model's own initializers. A value that the
 * session overrides with AddInitializer() first appears among the inputs of a run. So a partition
 * is planned at load time, and its first run compares the constants with the plan's. If any
 * differs, that run plans again from the start, since any pass may have used the old value.
 */
#include "onnxruntime/api/compiled.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "onnxruntime/graph/import.h"
#include "onnxruntime/run/execute.h"

typedef struct compiled {
    OrtNodeComputeInfo base;
    session *session;
    /* The graph before any pass. A constant's `data` is stale: only compare its address. */
    graph source;
    plan plan;
    bool will_run;        /* It is in no subgraph, which might be a branch that is never taken. */
    atomic_bool is_final; /* The plan has the session's constants, and will not change. */
} compiled;

/* Finish the plan, whose graph is a copy of the source. */
static clarion_status make_plan(compiled *c)
{
    session *s = c->session;
    handle_pair *h;
    TRY(handles_borrow(&s->handles, &h));
    compile_watch watch = compile_watch_start(&s->compile_log);
    clarion_status status = handles_wait(h, plan_make(&c->plan, &s->settings, &s->store, h));
    if (status == CLARION_OK && c->will_run && plan_has_fixed_inputs(&c->plan))
        compile_plan(&c->plan, h, &watch);
    compile_watch_end(&watch);
    handles_return(&s->handles, h);
    if (status == CLARION_OK)
        plan_log(&c->plan, s->logger);
    else
        /*
         * Its weights may be invalid, so take them out of the store before another plan finds them.
         */
        plan_clear(&c->plan);
    return status;
}

/* Give `v`, a constant, the elements of the run's input `k`. */
static clarion_status take_constant(value *v, OrtKernelContext *context, size_t k)
{
    const OrtValue *input;
    host_array given;
    TRY(ort_input(context, k, v->name, &input));
    TRY(host_array_of(input, &given));
    /* The dtypes and ranks of all other values were inferred from the model's. */
    if (given.dtype != v->dtype || given.is_4_bit != v->is_4_bit ||
        !shape_equal(&given.shape, &v->shape))
        return REFUSE(
            CLARION_ERR_VALUE,
            "the session's value for the initializer '%s' must be %s %s, as the model's is",
            v->name, dtype_name(v->dtype), format_shape(&v->shape).text);
    /*
     * The same address means the model's own value: an override's buffer existed before the load,
     * so it cannot be at an address that the model's value had.
     */
    if (given.data != v->data) {
        v->data = given.data;
        v->has_digest = false;
    }
    return CLARION_OK;
}

/* Give `g`, a copy of the source, the run's constants, and say whether any is not the model's. */
static clarion_status take_constants(const compiled *c, graph *g, OrtKernelContext *context,
                                     bool *any_differs)
{
    *any_differs = false;
    for (size_t k = 0; k < g->inputs.count; k++) {
        value *v = g->inputs.at[k];
        if (!v->is_constant)
            continue;
        TRY(take_constant(v, context, k));
        if (digest_compare(value_digest_and_page_out(v), &c->source.inputs.at[k]->digest) == 0)
            continue;
        ort_log(c->session->logger, ORT_LOGGING_LEVEL_INFO,
                "Clarion takes the session's value for the initializer '%s'", v->name);
        v->is_mapped = false;
        *any_differs = true;
    }
    return CLARION_OK;
}

/* After a failure there may be no plan. The next run then comes here, and tries again. */
static clarion_status finalize_plan(compiled *c, OrtKernelContext *context)
{
    graph g = {0};
    bool any_differs;
    clarion_status status = graph_copy(&g, &c->source);
    if (status == CLARION_OK)
        status = take_constants(c, &g, context, &any_differs);
    if (status != CLARION_OK || !any_differs) {
        graph_clear(&g);
        return status;
    }
    /* Free the old weights first, so that the device never holds both sets. */
    plan_clear(&c->plan);
    c->plan.graph = g;
    return make_plan(c);
}

static clarion_status run(compiled *c, OrtKernelContext *context)
{
    session *s = c->session;
    if (!c->is_final) {
        pthread_mutex_lock(&s->planning);
        clarion_status status = c->is_final ? CLARION_OK : finalize_plan(c, context);
        c->is_final = status == CLARION_OK;
        pthread_mutex_unlock(&s->planning);
        TRY(status);
    }
    handle_pair *h;
    TRY(handles_borrow(&s->handles, &h));
    compile_watch watch = compile_watch_start(&s->compile_log);
    clarion_status status = execute_plan(&c->plan, h, &s->access, context, &watch);
    compile_watch_end(&watch);
    handles_return(&s->handles, h);
    return status;
}

static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *context)
{
    (void)state;
    return to_ort(run((compiled *)info, context));
}

static OrtStatus *create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context,
                               void **state)
{
    (void)context;
    *state = info;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *info, void *state)
{
    (void)info;
    (void)state;
}

static clarion_status load(compiled *c, const OrtGraph *source, const OrtNode *fused)
{
    const OrtNode *parent;
    ORT_TRY(Graph_GetParentNode(source, &parent));
    c->will_run = !parent;
    TRY(import_partition(source, fused, &c->source));
    TRY(graph_copy(&c->plan.graph, &c->source));
    TRY(make_plan(c));
    for (size_t i = 0; i < c->source.value_count; i++) {
        c->source.values[i]->digest = c->plan.graph.values[i]->digest;
        c->source.values[i]->bytes_digest = c->plan.graph.values[i]->bytes_digest;
        c->source.values[i]->has_digest = c->plan.graph.values[i]->has_digest;
    }
    c->is_final = c->session->settings.drops_initializers;
    return CLARION_OK;
}

clarion_status compiled_create(session *s, const OrtGraph *source, const OrtNode *fused,
                               OrtNodeComputeInfo **info)
{
    compiled *c = malloc(sizeof *c);
    if (!c)
        return OUT_OF_MEMORY();
    *c = (compiled){{API_VERSION, create_state, compute, release_state}, .session = s};
    clarion_status status = load(c, source, fused);
    if (status == CLARION_OK)
        *info = &c->base;
    else
        compiled_release(&c->base);
    return status;
}

void compiled_release(OrtNodeComputeInfo *info)
{
    compiled *c = (compiled *)info;
    if (!c)
        return;
    plan_clear(&c->plan);
    graph_clear(&c->source);
    free(c);
}
