/* The path from a call to its results. op.h describes it. */
#include <stdlib.h>

#include "core/overlap.h"
#include "device/trace.h"
#include "dispatch/op.h"

enum { USUAL_OUTPUTS = 8 };

/* A call under way. The arrays have an entry for each output, and own their tensors. */
typedef struct op_frame {
    op_call call;
    clarion_tensor **const *targets;
    op_result *results;
    clarion_tensor **finals;  /* Where each result ends up. */
    clarion_tensor **written; /* Where the op writes it: the same, or a temporary. */

    op_result usual_results[USUAL_OUTPUTS];
    clarion_tensor *usual_tensors[2 * USUAL_OUTPUTS];
} op_frame;

static clarion_status frame_open(op_frame *frame, const op_call *call,
                                 clarion_tensor **const *targets)
{
    size_t count = call->output_count;
    bool is_usual = count <= USUAL_OUTPUTS;
    frame->call = *call;
    frame->targets = targets;
    frame->results = is_usual ? frame->usual_results : calloc(count, sizeof(op_result));
    frame->finals = is_usual ? frame->usual_tensors : calloc(count, 2 * sizeof(clarion_tensor *));
    if (!is_usual && (!frame->results || !frame->finals)) {
        free(frame->results);
        free(frame->finals);
        return REFUSE_MEMORY();
    }

    frame->written = frame->finals + count;
    for (size_t i = 0; i < count; i++) {
        frame->results[i].kind = RESULT_ABSENT;
        frame->finals[i] = frame->written[i] = NULL;
    }
    return CLARION_OK;
}

static void frame_close(op_frame *frame)
{
    for (size_t i = 0; i < frame->call.output_count; i++) {
        clarion_tensor_release(frame->finals[i]);
        clarion_tensor_release(frame->written[i]);
    }
    if (frame->results != frame->usual_results) {
        free(frame->results);
        free(frame->finals);
    }
}

static clarion_status plan(op_frame *frame)
{
    TRY(op_check_arguments(&frame->call));
    TRY(frame->call.op->plan(&frame->call, frame->results));
    for (size_t i = 0; i < frame->call.output_count; i++)
        if (frame->results[i].kind != RESULT_ABSENT)
            TRY(shape_check(&frame->results[i].layout.shape, last_error()));
    return CLARION_OK;
}

/* The existing tensor that an output must go to, if there is one. */
static clarion_tensor *given_output(const op_frame *frame, size_t index)
{
    const op_result *result = &frame->results[index];
    if (result->kind == RESULT_ABSENT)
        return NULL;
    if (frame->targets[index] && *frame->targets[index])
        return *frame->targets[index];
    return result->kind == RESULT_COMPUTED ? result->base : NULL;
}

static clarion_status check_given_output(const op_frame *frame, size_t index)
{
    const op_call *call = &frame->call;
    const op_result *result = &frame->results[index];
    const clarion_tensor *given = given_output(frame, index);

    /* The cheap conditions come first, so that a name is formatted only for a refusal. */
    if (!given->storage || given->storage->owner->physical != call->device->physical)
        return tensor_check_device(given, call->device, format_output(call, index).text);
    if (given->dtype != result->dtype)
        return REFUSE(CLARION_ERR_DTYPE, "the output %s is %s, but the result is %s",
                      format_output(call, index).text, dtype_name(given->dtype),
                      dtype_name(result->dtype));
    if (!shape_equal(tensor_shape(given), &result->layout.shape))
        return REFUSE(CLARION_ERR_SHAPE, "the output %s is %s, but the result is %s",
                      format_output(call, index).text, format_shape(tensor_shape(given)).text,
                      format_shape(&result->layout.shape).text);
    if (layout_may_overlap_itself(&given->layout))
        return tensor_check_writable(given, format_output(call, index).text);

    for (size_t earlier = 0; earlier < index; earlier++) {
        const clarion_tensor *other = given_output(frame, earlier);
        if (other && tensors_may_overlap(given, other))
            return REFUSE(CLARION_ERR_VALUE, "the outputs %s and %s overlap",
                          format_output(call, earlier).text, format_output(call, index).text);
    }
    return CLARION_OK;
}

static bool is_same_view(const clarion_tensor *a, const clarion_tensor *b)
{
    return a->storage == b->storage && shape_equal(tensor_shape(a), tensor_shape(b)) &&
           layout_same_offsets(&a->layout, &b->layout);
}

static bool would_overwrite_an_input(const op_call *call, const clarion_tensor *output,
                                     const op_result *result)
{
    for (size_t i = 0; i < call->input_count; i++) {
        const clarion_tensor *input = call->inputs[i];
        if (!input || !tensors_share_memory(input, output))
            continue;
        if (tensors_have_aliased_buffers(input, output))
            return true;
        unsigned allowing = OP_IN_PLACE | (i == 0 ? OP_IN_PLACE_ON_FIRST : 0) |
                            (i == call->input_count - 1 ? OP_IN_PLACE_ON_LAST : 0);
        bool in_place = (call->op->traits & allowing && !result->reads_widely) ||
                        (i < MAX_OP_INPUTS && result->in_place_on >> i & 1);
        if (!(in_place && is_same_view(input, output)) && tensors_may_overlap(input, output))
            return true;
    }
    return false;
}

static bool aliases_an_earlier_output(const op_frame *frame, size_t index,
                                      const clarion_tensor *output)
{
    for (size_t i = 0; i < index; i++)
        if (tensors_have_aliased_buffers(frame->written[i], output))
            return true;
    return false;
}

static clarion_status place_computed(op_frame *frame, size_t index, clarion_tensor *given)
{
    const op_call *call = &frame->call;
    const op_result *result = &frame->results[index];
    if (given && !would_overwrite_an_input(call, given, result) &&
        !aliases_an_earlier_output(frame, index, given)) {
        frame->written[index] = clarion_tensor_retain(given);
        return CLARION_OK;
    }
    if (!given && !frame->targets[index] && result->may_skip)
        return CLARION_OK;

    TRY(tensor_create(call->device, result->dtype, &result->layout.shape, &frame->written[index]));
    if (!given)
        frame->finals[index] = clarion_tensor_retain(frame->written[index]);
    return CLARION_OK;
}

static bool is_overwritten(const op_frame *frame, const clarion_tensor *view)
{
    for (size_t i = 0; i < frame->call.output_count; i++) {
        const clarion_tensor *given = given_output(frame, i);
        if (given &&
            (tensors_may_overlap(view, given) || tensors_have_aliased_buffers(view, given)))
            return true;
    }
    return false;
}

/* Replace a view by a copy of what it shows now. */
static clarion_status detach_view(clarion_device *device, clarion_tensor **held)
{
    clarion_tensor *view = *held;
    TRY(tensor_create(device, view->dtype, tensor_shape(view), held));
    clarion_status status = tensor_copy(device, *held, view);
    clarion_tensor_release(view);
    return status;
}

/* A view is the result itself, or is copied into the output that the caller gave. */
static clarion_status place_view(op_frame *frame, size_t index, const clarion_tensor *given)
{
    const op_result *result = &frame->results[index];
    clarion_tensor **held = given ? &frame->written[index] : &frame->finals[index];
    TRY(tensor_create_view(result->base, &result->layout, held));
    if (given && is_same_view(*held, given)) {
        clarion_tensor_release(*held);
        *held = NULL;
        return CLARION_OK;
    }
    return is_overwritten(frame, *held) ? detach_view(frame->call.device, held) : CLARION_OK;
}

static clarion_status place_outputs(op_frame *frame)
{
    size_t count = frame->call.output_count;
    for (size_t i = 0; i < count; i++) {
        clarion_tensor *given = given_output(frame, i);
        if (!given)
            continue;
        TRY(check_given_output(frame, i));
        TRY(storage_prepare(given->storage, frame->call.device, CLARION_ACCESS_WRITE));
    }

    for (size_t i = 0; i < count; i++) {
        clarion_tensor *given = given_output(frame, i);
        frame->finals[i] = clarion_tensor_retain(given);
        if (frame->results[i].kind == RESULT_COMPUTED)
            TRY(place_computed(frame, i, given));
        else if (frame->results[i].kind == RESULT_VIEW)
            TRY(place_view(frame, i, given));
    }
    return CLARION_OK;
}

static bool has_work(const op_frame *frame)
{
    for (size_t i = 0; i < frame->call.output_count; i++)
        if (frame->results[i].kind == RESULT_COMPUTED && frame->written[i] &&
            !tensor_is_empty(frame->written[i]))
            return true;
    return false;
}

static bool takes_general_slot(const op_call *call)
{
    return call->op->route == ROUTE_GENERAL && call->device->general_ops[call->op->position];
}

static clarion_status compute(const op_call *call)
{
    const op_def *op = call->op;
    for (size_t i = 0; i < call->input_count && !(op->traits & OP_TAKES_FOREIGN); i++)
        if (call->inputs[i] && call->inputs[i]->storage)
            TRY(storage_prepare(call->inputs[i]->storage, call->device, CLARION_ACCESS_READ));

    clarion_status status = CLARION_DECLINED;
    if (op->native)
        status = op->native(call);
    else if (takes_general_slot(call))
        status = op_offer_general(call);
    if (status == CLARION_DECLINED && op->rule)
        status = op->rule(call);
    if (status == CLARION_DECLINED)
        return REFUSE(CLARION_ERR_UNSUPPORTED, "%s declined the call, and it has no rule",
                      format_device(call->device).text);
    return status;
}

/* Whether every result is a view that must be copied, and one kernel could write all the copies. */
static bool only_copies_views(const op_frame *frame)
{
    const op_call *call = &frame->call;
    bool has_elements = false;
    for (size_t i = 0; i < call->output_count; i++) {
        const clarion_tensor *given = given_output(frame, i);
        if (frame->results[i].kind != RESULT_VIEW || !given)
            return false;
        for (size_t k = 0; k < call->input_count; k++)
            if (call->inputs[k] && tensors_share_memory(call->inputs[k], given))
                return false;
        for (size_t k = 0; k < i; k++)
            if (tensors_have_aliased_buffers(frame->finals[k], given))
                return false;
        has_elements |= !tensor_is_empty(given);
    }
    return has_elements;
}

static clarion_status fill_outputs(const op_frame *frame)
{
    const op_call *call = &frame->call;
    if (has_work(frame)) {
        TRY(compute(call));
    } else if (takes_general_slot(call) && only_copies_views(frame)) {
        op_call direct = *call;
        direct.outputs = frame->finals;
        clarion_status status = op_offer_general(&direct);
        if (status != CLARION_DECLINED)
            return status;
    }
    for (size_t i = 0; i < call->output_count; i++)
        if (frame->written[i] && frame->written[i] != frame->finals[i])
            TRY(tensor_copy(call->device, frame->finals[i], frame->written[i]));
    return CLARION_OK;
}

static void trace_begin_op(const op_call *call)
{
    clarion_message name;
    message_set(&name, "%s", call->op->info.name);
    if (call->op->detail)
        call->op->detail(call, &name);
    trace_begin(call->device, name.text, (const clarion_tensor *const *)call->inputs,
                call->input_count, (const clarion_tensor *const *)call->outputs,
                call->output_count);
}

static clarion_status run(op_frame *frame)
{
    op_call *call = &frame->call;
    if (!call->device)
        return REFUSE(CLARION_ERR_VALUE, "device is NULL");
    TRY(plan(frame));
    TRY(place_outputs(frame));

    call->outputs = frame->written;
    if (call->device->trace)
        trace_begin_op(call);
    clarion_status status = fill_outputs(frame);
    if (call->device->trace)
        clarion_device_trace_end(call->device);
    TRY(status);

    for (size_t i = 0; i < call->output_count; i++)
        if (frame->targets[i] && !*frame->targets[i])
            *frame->targets[i] = clarion_tensor_retain(frame->finals[i]);
    return CLARION_OK;
}

static clarion_status infer(op_frame *frame)
{
    TRY(plan(frame));
    for (size_t i = 0; i < frame->call.output_count; i++) {
        const op_result *result = &frame->results[i];
        if (result->kind != RESULT_ABSENT)
            TRY(tensor_create_placeholder(result->dtype, &result->layout.shape, &frame->finals[i]));
    }
    for (size_t i = 0; i < frame->call.output_count; i++)
        if (frame->targets[i])
            *frame->targets[i] = clarion_tensor_retain(frame->finals[i]);
    return CLARION_OK;
}

static clarion_status in_frame(clarion_status (*body)(op_frame *), const op_call *call,
                               clarion_tensor **const *targets)
{
    op_frame frame;
    clarion_status status = frame_open(&frame, call, targets);
    if (status == CLARION_OK) {
        status = body(&frame);
        frame_close(&frame);
    }
    return failing_as(call->op->info.name, status);
}

clarion_status op_run(const op_call *call, clarion_tensor **const *targets)
{
    return in_frame(run, call, targets);
}

clarion_status op_infer(const op_call *call, clarion_tensor **const *targets)
{
    return in_frame(infer, call, targets);
}

clarion_status op_run_one(const op_def *op, clarion_device *device, clarion_tensor *const *inputs,
                          size_t input_count, const void *params, clarion_tensor **out)
{
    if (!out)
        return REFUSE(CLARION_ERR_VALUE, "%s: the pointer to the output is NULL", op->info.name);
    op_call call = {op, device, inputs, input_count, params, .output_count = 1};
    return op_run(&call, &out);
}

clarion_status op_run_listed(const op_def *op, clarion_device *device,
                             clarion_tensor *const *inputs, const void *params,
                             clarion_tensor **const *targets)
{
    op_call call = {op,     device,
                    inputs, parameter_count(op->inputs),
                    params, .output_count = parameter_count(op->outputs)};
    return op_run(&call, targets);
}
