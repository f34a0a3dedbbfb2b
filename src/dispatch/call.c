/* Calls by name: attributes from scalars, lists and text. */
#include <stdlib.h>
#include <string.h>

#include "core/options.h"
#include "core/scalar.h"
#include "dispatch/op_table.h"

enum { MAX_LIST = 4 * MAX_RANK, USUAL_TARGETS = 8 };

struct clarion_call {
    const op_def *op;
    op_value attributes[MAX_OP_ATTRIBUTES];
    void *owned[MAX_OP_ATTRIBUTES]; /* The memory behind a list or a text. */
};

static clarion_status refuse_value(const clarion_parameter_info *row, const char *value)
{
    static const char *const wanted[] = {
        [CLARION_PARAMETER_BOOL] = "true or false",
        [CLARION_PARAMETER_INT] = "an integer",
        [CLARION_PARAMETER_FLOAT] = "a real number",
        [CLARION_PARAMETER_SCALAR] = "a number",
        [CLARION_PARAMETER_INT_LIST] = "a list of integers, such as 0,2",
        [CLARION_PARAMETER_DTYPE] = "a dtype",
        [CLARION_PARAMETER_TEXT] = "text",
    };
    return REFUSE(CLARION_ERR_VALUE, "%s is '%.64s', but must be %s", row->name, value,
                  row->choices ? format_choices(row->choices).text : wanted[row->type]);
}

static clarion_status keep_copy(clarion_call *call, size_t index, const void *data, size_t bytes)
{
    void *copy = malloc(bytes ? bytes : 1);
    if (!copy)
        return REFUSE_MEMORY();
    if (bytes > 0)
        memcpy(copy, data, bytes);
    free(call->owned[index]);
    call->owned[index] = copy;
    return CLARION_OK;
}

static clarion_status set_list(clarion_call *call, size_t index, const int64_t *values,
                               size_t count)
{
    const clarion_parameter_info *row = &call->op->attributes[index];
    if (count > MAX_LIST)
        return REFUSE(CLARION_ERR_VALUE, "%s is longer than the limit of %d", row->name, MAX_LIST);
    if (row->type != CLARION_PARAMETER_INT_LIST)
        return refuse_value(row, format_list(values, count).text);
    TRY(keep_copy(call, index, values, count * sizeof *values));
    call->attributes[index] = value_of_list(call->owned[index], count);
    return CLARION_OK;
}

static clarion_status set_scalar(clarion_call *call, size_t index, clarion_scalar value)
{
    const clarion_parameter_info *row = &call->op->attributes[index];
    bool is_int = value.kind == CLARION_SCALAR_INT;
    bool fits = is_int;
    switch (row->type) {
    case CLARION_PARAMETER_BOOL:
        fits = value.kind == CLARION_SCALAR_BOOL || (is_int && (uint64_t)value.integer <= 1);
        value = fits ? clarion_scalar_bool(value.integer) : value;
        break;
    case CLARION_PARAMETER_FLOAT:
        fits = is_int || value.kind == CLARION_SCALAR_FLOAT;
        value = fits ? clarion_scalar_float(scalar_real(value)) : value;
        break;
    case CLARION_PARAMETER_SCALAR:
        fits = scalar_is_valid(value);
        break;
    case CLARION_PARAMETER_INT_LIST:
        if (is_int)
            return set_list(call, index, &value.integer, 1);
        break;
    case CLARION_PARAMETER_TEXT:
        fits = false;
        break;
    default:
        break;
    }
    if (!fits)
        return refuse_value(row, format_scalar(value).text);
    call->attributes[index] = value_of_scalar(value);
    return CLARION_OK;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* "0,2", and also what Python prints: "[0, 2]" and "(3,)". */
static clarion_status parse_list(clarion_call *call, size_t index, const char *text)
{
    const clarion_parameter_info *row = &call->op->attributes[index];
    const char *at = skip_spaces(text);
    const char *closer = *at == '[' ? "]" : *at == '(' ? ")" : "";
    at = skip_spaces(at + strlen(closer));

    int64_t values[MAX_LIST + 1];
    size_t count = 0;
    while (*at != *closer && count <= MAX_LIST) {
        clarion_scalar item;
        if (scalar_parse_prefix(at, &at, &item, last_error()) != CLARION_OK ||
            item.kind != CLARION_SCALAR_INT)
            return refuse_value(row, text);
        values[count++] = item.integer;
        at = skip_spaces(at);
        if (*at == ',')
            at = skip_spaces(at + 1);
        else if (*at != *closer)
            return refuse_value(row, text);
    }
    if (count <= MAX_LIST && *skip_spaces(at + strlen(closer)) != '\0')
        return refuse_value(row, text);
    return set_list(call, index, values, count);
}

static clarion_status set_text(clarion_call *call, size_t index, const char *text)
{
    const clarion_parameter_info *row = &call->op->attributes[index];
    clarion_scalar value;
    clarion_dtype dtype;
    size_t choice;
    switch (row->type) {
    case CLARION_PARAMETER_INT_LIST:
        return parse_list(call, index, text);
    case CLARION_PARAMETER_TEXT:
        TRY(keep_copy(call, index, text, strlen(text) + 1));
        call->attributes[index] = value_of_text(call->owned[index]);
        return CLARION_OK;
    case CLARION_PARAMETER_DTYPE:
        TRY(failing_as(row->name, dtype_parse(text, &dtype, last_error())));
        return set_scalar(call, index, clarion_scalar_int(dtype));
    case CLARION_PARAMETER_CHOICE:
        if (!choice_find(row->choices, text, &choice))
            return refuse_value(row, text);
        return set_scalar(call, index, clarion_scalar_int((int64_t)choice));
    default:
        TRY(failing_as(row->name, scalar_parse(text, &value, last_error())));
        return set_scalar(call, index, value);
    }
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
    for (size_t i = 0; i < parameter_count(op->attributes) && status == CLARION_OK; i++)
        if (op->attributes[i].default_text)
            status = set_text(made, i, op->attributes[i].default_text);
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
    TRY(op_find_attribute(call->op, attribute, &index));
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
    TRY(op_find_attribute(call->op, attribute, &index));
    return failing_as(call->op->info.name, set_list(call, index, values, count));
}

clarion_status clarion_call_set_text(clarion_call *call, const char *attribute, const char *text)
{
    REQUIRE(call);
    REQUIRE(attribute);
    REQUIRE(text);
    size_t index;
    TRY(op_find_attribute(call->op, attribute, &index));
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
    op_call call = {op, device, inputs, input_count, named->attributes, NULL, listed_outputs};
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
