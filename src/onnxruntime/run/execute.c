#include "onnxruntime/run/execute.h"

#include <stdlib.h>

#include "onnxruntime/ops/context.h"
#include "onnxruntime/passes/placement.h"
#include "onnxruntime/passes/precision.h"

typedef struct run {
    const plan *plan;
    const handle_pair *handles;
    OrtKernelContext *context;
    binding *bindings; /* Of all values but constants, by their indices. */
} run;

/* The value's tensor in this location, or else in the other. */
static clarion_tensor *find_tensor(const run *r, const value *v, location at)
{
    const binding *b = &(v->is_constant ? r->plan->constants : r->bindings)[v->index];
    return b->in[at] ? b->in[at] : b->in[at == ON_HOST ? ON_DEVICE : ON_HOST];
}

static clarion_status take_input(const run *r, size_t k)
{
    const value *v = r->plan->graph.inputs.at[k];
    if (v->is_constant || !v->uses)
        return CLARION_OK;
    host_array array;
    TRY(host_array_of_input(r->context, k, v->name, &array));
    if (array.dtype != v->dtype)
        return REFUSE(CLARION_ERR_DTYPE, "the input '%s' is not %s", v->name, dtype_name(v->dtype));
    return binding_fill(&r->bindings[v->index], v, &array, r->handles);
}

static clarion_status give_output(const run *r, size_t k)
{
    const value *v = r->plan->graph.outputs.at[k];
    location at = v->producer->location;
    clarion_tensor *result = find_tensor(r, v, at);
    shape s = shape_of(result);
    OrtValue *output;
    void *data;
    ORT_TRY(KernelContext_GetOutput(r->context, k, s.sizes, s.rank, &output));
    ORT_TRY(GetTensorMutableData(output, &data));
    size_t bytes = (size_t)(shape_count(&s) * dtype_size(v->dtype));

    op_context rounding = {.device = r->handles->of[at]};
    result = ctx_cast(&rounding, result, v->dtype);
    if (result)
        ctx_check(&rounding, clarion_tensor_read_async(rounding.device, result, data, bytes));
    ctx_clear(&rounding);
    return rounding.status;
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
    op_context ctx = {
        .node = n, .device = r->handles->of[n->location], .host = r->handles->of[ON_HOST]};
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
    const plan *p = r->plan;
    for (size_t k = 0; k < p->graph.inputs.count; k++)
        TRY(take_input(r, k));
    for (size_t i = 0; i < p->graph.node_count; i++)
        TRY(run_node(r, p->graph.nodes[i]));
    for (size_t k = 0; k < p->graph.outputs.count; k++)
        TRY(give_output(r, k));
    return CLARION_OK;
}

clarion_status execute_plan(const plan *p, const handle_pair *h, OrtKernelContext *context)
{
    run r = {p, h, context, calloc(p->graph.value_count, sizeof(binding))};
    if (!r.bindings)
        return OUT_OF_MEMORY();
    clarion_status status = run_all(&r);
    for (size_t i = 0; i < p->graph.value_count; i++)
        binding_clear(&r.bindings[i]);
    free(r.bindings);
    return status;
}
