#include "ops/common/step.h"

#include "ops/common/movement.h"

static clarion_status offer(const op_call *call, const step *s)
{
    layout spread[MAX_OP_INPUTS];
    clarion_view inputs[MAX_OP_INPUTS] = {0};
    clarion_view outputs[MAX_STEP_OUTPUTS];
    for (size_t i = 0; i < call->input_count; i++) {
        const clarion_tensor *t = s->inputs[i];
        if (!t)
            continue;
        spread[i] = layout_broadcast(&t->layout, &s->space);
        inputs[i] = view_of_layout(&spread[i], t->storage->buffer, t->dtype);
    }
    for (size_t i = 0; i < call->output_count; i++)
        outputs[i] = tensor_as_view(s->outputs[i]);

    clarion_step_args args = {
        .size = sizeof args,
        .op = call->op->info.id,
        .eps = s->eps,
        .inputs = inputs,
        .input_count = call->input_count,
        .outputs = outputs,
        .output_count = call->output_count,
    };
    return CALL_SLOT(call->device, norm.step, &args);
}

void step_run(rule *r, const op_call *call, const step *s, step_rule compose)
{
    RULE_STEP(r, shape_count(&s->space) == 0 ? CLARION_DECLINED : offer(call, s));
    if (r->status == CLARION_DECLINED) {
        r->status = CLARION_OK;
        compose(r, call, s);
    }
}

clarion_status step_out_dtype(const op_call *call, clarion_dtype usual, clarion_dtype *dtype)
{
    const step_params *params = call->params;
    *dtype = dtype_or(params->out_dtype, usual);
    if (!dtype_in(*dtype, DTYPES_FLOAT))
        return REFUSE(CLARION_ERR_DTYPE, "out_dtype is %s, but must be %s", dtype_name(*dtype),
                      format_dtypes(DTYPES_FLOAT).text);
    return CLARION_OK;
}
