#include "verify/run.h"

/* All that one call holds. */
typedef struct invocation {
    clarion_call *call;
    clarion_tensor *inputs[MAX_CASE_INPUTS];
    clarion_tensor *outputs[MAX_CASE_OUTPUTS];
    size_t output_count;
} invocation;

static clarion_status invocation_begin(invocation *v, const verify_case *c)
{
    *v = (invocation){.output_count = case_output_count(c)};
    TRY(clarion_call_create(c->plan.op->name, &v->call));
    for (size_t i = 0; i < c->attribute_count; i++)
        TRY(clarion_call_set_text(v->call, c->attributes[i].name, c->attributes[i].value.text));
    return CLARION_OK;
}

static bool invocation_end(invocation *v, clarion_status status, const verify_case *c,
                           clarion_message *failure)
{
    if (c->overflowed)
        message_set(failure, "the case does not fit in the verifier's memory");
    else if (status != CLARION_OK)
        message_set(failure, "%s: %s", clarion_status_name(status), clarion_last_error());
    for (size_t i = 0; i < MAX_CASE_INPUTS; i++)
        clarion_tensor_release(v->inputs[i]);
    for (size_t i = 0; i < MAX_CASE_OUTPUTS; i++)
        clarion_tensor_release(v->outputs[i]);
    clarion_call_release(v->call);
    return status == CLARION_OK && !c->overflowed;
}

static host_tensor outline_of(const clarion_tensor *tensor)
{
    if (!tensor)
        return (host_tensor){0};
    return (host_tensor){.dtype = clarion_tensor_dtype(tensor),
                         .shape = shape_of_tensor(tensor),
                         .count = clarion_tensor_numel(tensor)};
}

static clarion_status infer(invocation *v, verify_case *c, case_results *results)
{
    TRY(invocation_begin(v, c));
    c->overflowed |= v->output_count > MAX_CASE_OUTPUTS;
    if (c->overflowed)
        return CLARION_ERR_MEMORY;
    for (size_t i = 0; i < c->input_count; i++) {
        const host_tensor *t = &c->inputs[i];
        if (t->is_scalar)
            TRY(host_upload(t, NULL, &v->inputs[i]));
        else if (host_is_present(t))
            TRY(clarion_tensor_placeholder(t->dtype, t->shape.sizes, t->shape.rank, &v->inputs[i]));
    }
    TRY(clarion_call_infer(v->call, v->inputs, c->input_count, v->outputs, v->output_count));
    *results = (case_results){0};
    for (size_t i = 0; i < v->output_count; i++)
        results->outputs[i] = outline_of(v->outputs[i]);
    return CLARION_OK;
}

bool case_infer(verify_case *c, case_results *results, clarion_message *failure)
{
    invocation v;
    clarion_status status = infer(&v, c, results);
    return invocation_end(&v, status, c, failure);
}

/* `p` may be NULL. */
static clarion_status make_tensors(invocation *v, const verify_case *c, clarion_device *device,
                                   const placement *p)
{
    for (size_t i = 0; i < c->input_count; i++) {
        if (p && p->inputs[i].buffer != NO_BUFFER)
            TRY(placement_view(p, &p->inputs[i], &v->inputs[i]));
        else if (host_is_present(&c->inputs[i]))
            TRY(host_upload(&c->inputs[i], device, &v->inputs[i]));
    }
    for (size_t i = 0; p && i < v->output_count; i++)
        if (p->outputs[i].buffer != NO_BUFFER)
            TRY(placement_view(p, &p->outputs[i], &v->outputs[i]));
    return CLARION_OK;
}

static clarion_status create_outputs(invocation *v, clarion_device *device,
                                     const host_tensor *outlines)
{
    for (size_t i = 0; i < v->output_count; i++) {
        const host_tensor *t = &outlines[i];
        if (host_is_present(t))
            TRY(clarion_tensor_create(device, t->dtype, t->shape.sizes, t->shape.rank,
                                      &v->outputs[i]));
    }
    return CLARION_OK;
}

static clarion_status read_outputs(const invocation *v, verify_case *c, clarion_device *device,
                                   case_results *results)
{
    for (size_t i = 0; i < v->output_count; i++) {
        if (!v->outputs[i])
            continue;
        host_tensor *t = &results->outputs[i];
        host_tensor outline = outline_of(v->outputs[i]);
        *t = case_tensor(c, outline.dtype, &outline.shape);
        TRY(clarion_tensor_read(device, v->outputs[i], t->data, host_bytes(t)));
    }
    return CLARION_OK;
}

/* With neither `p` nor `outlines`, the op allocates its outputs. */
static clarion_status run(invocation *v, verify_case *c, clarion_device *device, placement *p,
                          const host_tensor *outlines, case_results *results)
{
    TRY(invocation_begin(v, c));
    if (c->overflowed)
        return CLARION_ERR_MEMORY;
    if (p)
        TRY(placement_upload(p, device));
    TRY(make_tensors(v, c, device, p));
    if (outlines)
        TRY(create_outputs(v, device, outlines));
    TRY(clarion_call_run(device, v->call, v->inputs, c->input_count, v->outputs, v->output_count));

    *results = (case_results){.deferred = clarion_device_sync(device)};
    if (results->deferred != CLARION_ERR_INDEX && results->deferred != CLARION_ERR_DIVZERO)
        TRY(results->deferred);
    return read_outputs(v, c, device, results);
}

bool case_run(verify_case *c, clarion_device *device, case_results *results,
              clarion_message *failure)
{
    return case_run_placed(c, device, NULL, results, failure);
}

bool case_run_on_reference(verify_case *c, clarion_device *reference, case_results *results,
                           clarion_message *failure)
{
    case_results inferred = {0};
    if (!case_infer(c, &inferred, failure))
        return false;
    invocation v;
    clarion_status status = run(&v, c, reference, NULL, inferred.outputs, results);
    return invocation_end(&v, status, c, failure);
}

bool case_run_placed(verify_case *c, clarion_device *device, placement *p, case_results *results,
                     clarion_message *failure)
{
    invocation v;
    clarion_status status = run(&v, c, device, p, NULL, results);
    bool ran = invocation_end(&v, status, c, failure);
    if (!p)
        return ran;
    bool intact = ran && placement_is_intact(p, c, device, failure);
    placement_release(p);
    return intact;
}
