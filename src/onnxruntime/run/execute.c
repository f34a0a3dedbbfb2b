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
    compile_watch *watch;
    bool is_dry;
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
                      .is_dry = r->is_dry,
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

static clarion_status run_nodes(const run *r, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        TRY(run_node(r, r->plan->graph.nodes[i]));
        compile_watch_check(r->watch);
    }
    return CLARION_OK;
}

static clarion_status take_inputs(const run *r)
{
    const boundary *b = r->boundary;
    for (size_t k = b->output_count; k < b->count; k++)
        TRY(take_input(r, &b->ports[k]));
    return CLARION_OK;
}

static clarion_status prepare_outputs(const run *r)
{
    for (size_t k = 0; k < r->boundary->output_count; k++)
        TRY(prepare_output(r, &r->boundary->ports[k]));
    return CLARION_OK;
}

static clarion_status run_all(const run *r)
{
    TRY(take_inputs(r));
    TRY(run_nodes(r, 0, r->plan->graph.node_count));
    TRY(prepare_outputs(r));
    for (size_t k = 0; k < r->boundary->output_count; k++)
        TRY(give_output(r, &r->boundary->ports[k]));
    return CLARION_OK;
}

/* Compute the nodes that decide the shapes, and only compile for the rest, on `dry`. */
static clarion_status run_dry(run r, const handle_pair *dry)
{
    TRY(take_inputs(&r));
    TRY(run_nodes(&r, 0, r.plan->sizing_nodes));
    r.handles = dry;
    r.boundary->device = dry->of[ON_DEVICE];
    TRY(run_nodes(&r, r.plan->sizing_nodes, r.plan->graph.node_count));
    TRY(prepare_outputs(&r));
    /* Each fails at its read, once the copy before that has been compiled. */
    for (size_t k = 0; k < r.boundary->output_count; k++)
        (void)give_output(&r, &r.boundary->ports[k]);
    TRY(checked(clarion_device_sync(dry->of[ON_DEVICE])));
    return REFUSE(CLARION_ERR_UNSUPPORTED,
                  "the dry run is complete: with the option dry_run there are no outputs");
}

/* After the wait. */
static void run_clear(const run *r)
{
    for (size_t i = 0; i < r->plan->graph.value_count; i++)
        binding_clear(&r->bindings[i]);
    free(r->bindings);
    memo_clear(r->memo);
}

clarion_status execute_plan(const plan *p, const handle_pair *h, const memory_access *access,
                            OrtKernelContext *context, compile_watch *watch)
{
    boundary b;
    memo m = {0};
    handle_pair dry = {0};
    run r = {p,
             h,
             &b,
             &m,
             watch,
             p->settings->is_dry,
             .bindings = calloc(p->graph.value_count, sizeof(binding))};
    if (!r.bindings)
        return OUT_OF_MEMORY();
    clarion_status status = boundary_open(&b, &p->graph, context, access, h->of[ON_DEVICE]);
    if (status == CLARION_OK && r.is_dry)
        status = handles_open_dry(h, p->settings->dry_options, &dry);
    if (status == CLARION_OK)
        status = r.is_dry ? run_dry(r, &dry) : run_all(&r);
    if (dry.of[ON_DEVICE]) /* It has failed, perhaps with uploads under way. */
        (void)clarion_device_sync(dry.of[ON_DEVICE]);
    status = handles_wait(h, status);
    run_clear(&r);
    boundary_close(&b, status);
    clarion_device_release(dry.of[ON_DEVICE]);
    return status;
}

/* Whether a tensor of the declared shape, with any elements, can stand for this input. */
static bool can_stand_in(const value *v)
{
    bool is_sized = v->has_rank;
    for (size_t i = 0; i < v->shape.rank; i++)
        is_sized &= v->shape.sizes[i] >= 0;
    return is_sized && v->wanted[ON_DEVICE] && !v->wanted[ON_HOST];
}

bool plan_has_fixed_inputs(const plan *p)
{
    const value_list *inputs = &p->graph.inputs;
    for (size_t k = 0; k < inputs->count; k++) {
        if (value_is_fed(inputs->at[k]) && !can_stand_in(inputs->at[k]))
            return false;
    }
    return true;
}

/* The conversion of prepare_output(), and the copy that precedes the read of a strided tensor. */
static clarion_status compile_output(const run *r, const value *v)
{
    clarion_device *device = r->handles->of[v->producer->location];
    clarion_tensor *converted = NULL, *dense = NULL;
    TRY(checked(clarion_to(device, find_tensor(r, v, v->producer->location), v->dtype, false, false,
                           &converted)));
    shape s = shape_of(converted);
    clarion_status status = CLARION_OK;
    if (!clarion_tensor_is_contiguous(converted))
        status = checked(clarion_tensor_create(device, v->dtype, s.sizes, s.rank, &dense));
    if (dense)
        status = checked(clarion_copy(device, dense, converted));
    clarion_tensor_release(dense);
    clarion_tensor_release(converted);
    return status;
}

static clarion_status compile_all(const run *r)
{
    const graph *g = &r->plan->graph;
    for (size_t k = 0; k < g->inputs.count; k++) {
        const value *v = g->inputs.at[k];
        if (value_is_fed(v))
            TRY(checked(clarion_tensor_create(r->handles->of[ON_DEVICE], v->dtype, v->shape.sizes,
                                              v->shape.rank,
                                              &r->bindings[v->index].in[ON_DEVICE])));
    }
    TRY(run_nodes(r, 0, g->node_count));
    for (size_t k = 0; k < g->outputs.count; k++)
        TRY(compile_output(r, g->outputs.at[k]));
    return CLARION_OK;
}

void compile_plan(const plan *p, const handle_pair *h, compile_watch *watch)
{
    handle_pair dry;
    if (handles_open_dry(h, p->settings->dry_options, &dry) != CLARION_OK)
        return;
    boundary no_ports = {0};
    memo m = {0};
    run r = {p,
             &dry,
             &no_ports,
             &m,
             watch,
             true,
             .bindings = calloc(p->graph.value_count, sizeof(binding))};
    if (r.bindings) {
        /* A backend that ignores the option, as the reference does, would compute the plan. */
        if (handle_setting(dry.of[ON_DEVICE], "dry_run"))
            (void)handles_wait(&dry, compile_all(&r));
        run_clear(&r);
    }
    clarion_device_release(dry.of[ON_DEVICE]);
}
