/* Calls by name. Setting an attribute writes its field of the op's params struct. */
#include <stdlib.h>
#include <string.h>

#include "dispatch/op_table.h"

enum { USUAL_TARGETS = 8 };

struct clarion_call {
    const op_def *op;
    any_params params;
    attribute_setting settings[MAX_OP_ATTRIBUTES];
    void *owned[MAX_OP_ATTRIBUTES]; /* The memory behind a list or a text. */
};

/* Take the status of a setter. On success the attribute keeps `memory`, which may be NULL. */
static clarion_status finish_setting(clarion_call *call, size_t index, void *memory,
                                     clarion_status status)
{
    if (status != CLARION_OK) {
        free(memory);
        return status;
    }
    free(call->owned[index]);
    call->owned[index] = memory;
    call->settings[index] = (attribute_setting){.is_set = true};
    return CLARION_OK;
}

static clarion_status set_list(clarion_call *call, size_t index, clarion_int_list list)
{
    const op_attribute *row = &call->op->attributes[index];
    if (list.count > MAX_LIST)
        return REFUSE(CLARION_ERR_VALUE, "%s is longer than the limit of %d", row->info.name,
                      MAX_LIST);
    int64_t *copy = malloc((list.count + 1) * sizeof *copy);
    if (!copy)
        return REFUSE_MEMORY();
    for (size_t i = 0; i < list.count; i++)
        copy[i] = list.values[i];
    list.values = copy;
    TRY(finish_setting(call, index, copy, attribute_set_list(row, list, &call->params)));
    call->settings[index].list = list;
    return CLARION_OK;
}

static clarion_status set_scalar(clarion_call *call, size_t index, clarion_scalar value)
{
    const op_attribute *row = &call->op->attributes[index];
    if (row->info.type == CLARION_PARAMETER_INT_LIST && value.kind == CLARION_SCALAR_INT)
        return set_list(call, index, (clarion_int_list){&value.integer, 1});
    TRY(finish_setting(call, index, NULL, attribute_set_scalar(row, value, &call->params)));
    if (value.integer != (int32_t)value.integer)
        call->settings[index].wide_integer = value.integer;
    return CLARION_OK;
}

static clarion_status set_text(clarion_call *call, size_t index, const char *text)
{
    const op_attribute *row = &call->op->attributes[index];
    if (row->info.type == CLARION_PARAMETER_INT_LIST) {
        int64_t values[MAX_LIST + 1];
        clarion_int_list list;
        TRY(attribute_parse_list(row, text, values, &list));
        return set_list(call, index, list);
    }
    char *copy = NULL;
    if (row->info.type == CLARION_PARAMETER_TEXT) {
        text = copy = strdup(text);
        if (!copy)
            return REFUSE_MEMORY();
    }
    return finish_setting(call, index, copy, attribute_set_text(row, text, &call->params));
}

clarion_status clarion_call_create(const char *op_name, clarion_call **call)
{
    REQUIRE(op_name);
    REQUIRE(call);
    const op_def *op;
    TRY(op_by_name(op_name, &op));
    clarion_call *made = calloc(1, sizeof *made);
    if (!made)
        return REFUSE_MEMORY();

    made->op = op;
    clarion_status status = CLARION_OK;
    for (size_t i = 0; i < attribute_count(op->attributes) && status == CLARION_OK; i++)
        if (op->attributes[i].info.default_text)
            status = set_text(made, i, op->attributes[i].info.default_text);
    if (status == CLARION_OK)
        *call = made;
    else
        clarion_call_release(made);
    return status;
}

void clarion_call_release(clarion_call *call)
{
    for (size_t i = 0; call && i < MAX_OP_ATTRIBUTES; i++)
        free(call->owned[i]);
    free(call);
}

clarion_status clarion_call_set_scalar(clarion_call *call, const char *attribute,
                                       clarion_scalar value)
{
    REQUIRE(call);
    REQUIRE(attribute);
    size_t index;
    TRY(op_attribute_index(call->op, attribute, &index));
    return failing_as(call->op->info.name, set_scalar(call, index, value));
}

clarion_status clarion_call_set_list(clarion_call *call, const char *attribute,
                                     const int64_t *values, size_t count)
{
    REQUIRE(call);
    REQUIRE(attribute);
    if (count > 0)
        REQUIRE(values);
    size_t index;
    TRY(op_attribute_index(call->op, attribute, &index));
    return failing_as(call->op->info.name,
                      set_list(call, index, (clarion_int_list){values, count}));
}

clarion_status clarion_call_set_text(clarion_call *call, const char *attribute, const char *text)
{
    REQUIRE(call);
    REQUIRE(attribute);
    REQUIRE(text);
    size_t index;
    TRY(op_attribute_index(call->op, attribute, &index));
    return failing_as(call->op->info.name, set_text(call, index, text));
}

static bool is_variadic(const clarion_parameter_info *list, size_t count)
{
    return count > 0 && list[count - 1].flags & CLARION_PARAMETER_VARIADIC;
}

typedef clarion_status (*op_action)(const op_call *call, clarion_tensor **const *targets);

static clarion_status act_with_targets(op_action act, const op_call *call, clarion_tensor **outputs,
                                       size_t wanted)
{
    clarion_tensor **usual[USUAL_TARGETS];
    size_t count = call->output_count;
    clarion_tensor ***targets = count <= USUAL_TARGETS ? usual : calloc(count, sizeof *targets);
    if (!targets)
        return REFUSE_MEMORY();
    for (size_t i = 0; i < count; i++)
        targets[i] = i < wanted ? &outputs[i] : NULL;

    clarion_status status = act(call, targets);
    if (targets != usual)
        free(targets);
    return status;
}

/* Fill in what the caller left off the ends of both arrays, and run or infer. */
static clarion_status complete_call(op_action act, clarion_device *device,
                                    const clarion_call *named, clarion_tensor *const *inputs,
                                    size_t input_count, clarion_tensor **outputs, size_t wanted)
{
    const op_def *op = named->op;
    size_t listed_inputs = parameter_count(op->inputs);
    size_t listed_outputs = parameter_count(op->outputs);
    if ((input_count > 0 && !inputs) || (wanted > 0 && !outputs))
        return REFUSE(CLARION_ERR_VALUE, "%s: an array of tensors is NULL", op->info.name);
    if (input_count > listed_inputs && !is_variadic(op->inputs, listed_inputs))
        return REFUSE(CLARION_ERR_VALUE, "%s: it takes %zu input%s, not %zu", op->info.name,
                      listed_inputs, listed_inputs == 1 ? "" : "s", input_count);

    clarion_tensor *padded[MAX_OP_INPUTS] = {NULL};
    op_call call = {op,
                    device,
                    inputs,
                    input_count,
                    &named->params,
                    .output_count = listed_outputs,
                    .settings = named->settings};
    if (input_count < listed_inputs) {
        for (size_t i = 0; i < input_count; i++)
            padded[i] = inputs[i];
        call.inputs = padded;
        call.input_count = listed_inputs;
    }
    if (is_variadic(op->outputs, listed_outputs))
        call.output_count = call.input_count;
    if (wanted > call.output_count)
        return REFUSE(CLARION_ERR_VALUE, "%s: it has %zu output%s, not %zu", op->info.name,
                      call.output_count, call.output_count == 1 ? "" : "s", wanted);
    return act_with_targets(act, &call, outputs, wanted);
}

clarion_status clarion_call_run(clarion_device *device, const clarion_call *call,
                                clarion_tensor *const *inputs, size_t input_count,
                                clarion_tensor **outputs, size_t output_count)
{
    REQUIRE(call);
    return complete_call(op_run, device, call, inputs, input_count, outputs, output_count);
}

clarion_status clarion_call_infer(const clarion_call *call, clarion_tensor *const *inputs,
                                  size_t input_count, clarion_tensor **outputs, size_t output_count)
{
    REQUIRE(call);
    return complete_call(op_infer, NULL, call, inputs, input_count, outputs, output_count);
}
