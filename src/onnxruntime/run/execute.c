#include "onnxruntime/run/execute.h"

#include <stdlib.h>

#include "onnxruntime/ops/memo.h"
#include "onnxruntime/passes/placement.h"
#include "onnxruntime/passes/precision.h"

typedef struct run {
    const plan *plan;
    const handle_pair *handles;
    boundary *boundary;
    memo *memo;
    binding *bindings; /* Of all values but constants, by their indices. */
} run;

/* The value's tensor in this location, or else in the other. */
static clarion_tensor *find_tensor(const run *r, const value *v, location at)
{
    const binding *b = &(v->is_constant ? r->plan->constants : r->bindings)[v->index];
    return b->in[at] ? b->in[at] : b->in[at == ON_HOST ? ON_DEVICE : ON_HOST];
}

/* Bind an input's elements wherever they are wanted. If that is nowhere, bind only its shape. */
static clarion_status take_input(const run *r, port *input)
{
    const value *v = input->value;
    const shape *s = &input->array.shape;
    binding *b = &r->bindings[v->index];
    if (!value_is_wanted(v))
        return checked(clarion_tensor_placeholder(v->dtype, s->sizes, s->rank, &b->in[ON_HOST]));
    for (location at = 0; at < LOCATION_COUNT; at++) {
        if (v->wanted[at])
            TRY(boundary_take(r->boundary, input, r->handles->of[at], &b->in[at]));
    }
    return CLARION_OK;
}

/* Give a result the output's dtype, and a buffer that no other output can overwrite. */
static clarion_status prepare_output(const run *r, const port *output)
{
    const value *v = output->value;
    location at = v->producer->location;
    clarion_tensor **result = &r->bindings[v->index].in[at], *copy = NULL;
    if (clarion_tensor_dtype(*result) == v->dtype &&
        !boundary_is_at_risk(r->boundary, output, *result))
        return CLARION_OK;
    TRY(checked(clarion_to(r->handles->of[at], *result, v->dtype, false, true, &copy)));
    clarion_tensor_release(*result);
    *result = copy;
    return CLARION_OK;
}

static clarion_status give_output(const run *r, port *output)
{
    location at = output->value->producer->location;
    clarion_tensor *result = find_tensor(r, output->value, at);
    shape s = shape_of(result);
    TRY(boundary_allocate(r->boundary, output, &s));
    return boundary_give(r->boundary, output, r->handles->of[at], result);
}

/* Bind a result where it was made, and wherever else it is wanted. */
static clarion_status bind_result(const run *r, const value *v, location made,
                                  clarion_tensor *result)
{
    if (!result)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "the output '%s' is not supported", v->name);
    binding *b = &r->bindings[v->index];
    b->in[made] = clarion_tensor_retain(result);
    for (location at = 0; at < LOCATION_COUNT; at++) {
        if (at != made && v->wanted[at])
            TRY(checked(
                clarion_to(r->handles->of[at], result, stored_dtype(v), false, false, &b->in[at])));
    }
    return CLARION_OK;
}

static clarion_status run_operator(const run *r, op_context *ctx)
{
    const node *n = ctx->node;
    ctx->inputs = ARENA_NEW(&ctx->arena, clarion_tensor *, n->input_count);
    ctx->outputs = ARENA_NEW(&ctx->arena, clarion_tensor *, n->output_count);
    if (!ctx->inputs || !ctx->outputs)
        return OUT_OF_MEMORY();
    for (size_t k = 0; k < n->input_count; k++) {
        if (n->inputs[k])
            ctx->inputs[k] = find_tensor(r, n->inputs[k], location_of_input(n, k));
        if (needs_wide_input(n, k))
            ctx->inputs[k] = ctx_cast(ctx, ctx->inputs[k], CLARION_F32);
    }
    TRY(ctx->status);

    n->row->run(ctx);
    TRY(ctx->status);
    for (size_t k = 0; k < n->output_count; k++) {
        if (ctx_wants(ctx, k))
            TRY(bind_result(r, n->outputs[k], n->location, ctx->outputs[k]));
    }
    return CLARION_OK;
}

static clarion_status run_node(const run *r, const node *n)
{
    op_context ctx = {.node = n,
                      .device = r->handles->of[n->location],
                      .host = r->handles->of[ON_HOST],
                      .boundary = r->boundary,
                      .memo = r->memo};
    clarion_device_trace_begin(r->handles->of[ON_DEVICE], n->name[0] ? n->name : n->type);
    clarion_status status = run_operator(r, &ctx);
    clarion_device_trace_end(r->handles->of[ON_DEVICE]);
    ctx_clear(&ctx);
    if (status != CLARION_OK)
        message_prepend(failure(), "%s '%s': ", n->type, n->name);
    for (size_t k = 0; k < n->input_count; k++) {
        if (n->inputs[k] && n->inputs[k]->last_user == n)
            binding_clear(&r->bindings[n->inputs[k]->index]);
    }
    return status;
}

static clarion_status run_all(const run *r)
{
    const graph *g = &r->plan->graph;
    const boundary *b = r->boundary;
    for (size_t k = b->output_count; k < b->count; k++)
        TRY(take_input(r, &b->ports[k]));
    for (size_t i = 0; i < g->node_count; i++)
        TRY(run_node(r, g->nodes[i]));
    for (size_t k = 0; k < b->output_count; k++)
        TRY(prepare_output(r, &b->ports[k]));
    for (size_t k = 0; k < b->output_count; k++)
        TRY(give_output(r, &b->ports[k]));
    return CLARION_OK;
}

clarion_status execute_plan(const plan *p, const handle_pair *h, const memory_access *access,
                            OrtKernelContext *context)
{
    boundary b;
    memo m = {0};
    run r = {p, h, &b, &m, .bindings = calloc(p->graph.value_count, sizeof(binding))};
    if (!r.bindings)
        return OUT_OF_MEMORY();
    clarion_status status = boundary_open(&b, &p->graph, context, access, h->of[ON_DEVICE]);
    if (status == CLARION_OK)
        status = run_all(&r);
    status = handles_wait(h, status);
    for (size_t i = 0; i < p->graph.value_count; i++)
        binding_clear(&r.bindings[i]);
    free(r.bindings);
    memo_clear(&m);
    boundary_close(&b, status);
    return status;
}
