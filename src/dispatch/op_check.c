/* Checks of a call's arguments that need nothing but the op's row. */
#include <stdio.h>

#include "core/dtype.h"
#include "dispatch/op.h"

size_t parameter_count(const clarion_parameter_info *list)
{
    size_t count = 0;
    while (list && list[count].name)
        count++;
    return count;
}

/* A variadic parameter is the last of its list, and stands for every later position. */
static const clarion_parameter_info *parameter_at(const clarion_parameter_info *list, size_t index)
{
    while (index-- > 0 && !(list->flags & CLARION_PARAMETER_VARIADIC))
        list++;
    return list;
}

static short_text format_position(const clarion_parameter_info *list, size_t index)
{
    const clarion_parameter_info *parameter = parameter_at(list, index);
    short_text name;
    if (parameter->flags & CLARION_PARAMETER_VARIADIC)
        snprintf(name.text, sizeof name.text, "%s[%zu]", parameter->name,
                 index - (size_t)(parameter - list));
    else
        snprintf(name.text, sizeof name.text, "%s", parameter->name);
    return name;
}

short_text format_input(const op_call *call, size_t index)
{
    return format_position(call->op->inputs, index);
}

short_text format_output(const op_call *call, size_t index)
{
    return format_position(call->op->outputs, index);
}

clarion_status check_input_dtype(const op_call *call, size_t index, clarion_dtype_set allowed)
{
    const clarion_tensor *t = call->inputs[index];
    if (t && !dtype_in(t->dtype, allowed))
        return REFUSE(CLARION_ERR_DTYPE, "%s is %s, but must be %s", format_input(call, index).text,
                      dtype_name(t->dtype), format_dtypes(allowed).text);
    return CLARION_OK;
}

clarion_status check_same_dtype(const op_call *call, size_t index, size_t model)
{
    const clarion_tensor *t = call->inputs[index];
    if (t && t->dtype != call->inputs[model]->dtype)
        return REFUSE(CLARION_ERR_DTYPE, "%s is %s, but %s is %s; their dtypes must match",
                      format_input(call, index).text, dtype_name(t->dtype),
                      format_input(call, model).text, dtype_name(call->inputs[model]->dtype));
    return CLARION_OK;
}

clarion_status check_same_shape(const op_call *call, size_t index, size_t model)
{
    const clarion_tensor *t = call->inputs[index];
    const shape *wanted = tensor_shape(call->inputs[model]);
    if (t && !shape_equal(tensor_shape(t), wanted))
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but %s is %s; their shapes must match",
                      format_input(call, index).text, format_shape(tensor_shape(t)).text,
                      format_input(call, model).text, format_shape(wanted).text);
    return CLARION_OK;
}

static clarion_status check_input(const op_call *call, size_t index)
{
    const clarion_tensor *t = call->inputs[index];
    unsigned traits = call->op->traits;
    if (!t && parameter_at(call->op->inputs, index)->flags & CLARION_PARAMETER_OPTIONAL)
        return CLARION_OK;
    if (!t)
        return REFUSE(CLARION_ERR_VALUE, "the input %s is missing", format_input(call, index).text);

    if (tensor_is_scalar(t)) {
        if (traits & OP_TAKES_SCALARS)
            return CLARION_OK;
        return REFUSE(CLARION_ERR_VALUE, "%s is a host scalar, but must be a tensor",
                      format_input(call, index).text);
    }
    if (!call->device)
        return CLARION_OK;
    if (t->storage &&
        (traits & OP_TAKES_FOREIGN || t->storage->owner->physical == call->device->physical))
        return CLARION_OK;
    return tensor_check_device(t, call->device, format_input(call, index).text);
}

bool attribute_is_unset(const op_call *call, const void *field)
{
    for (size_t i = 0; call->settings && call->op->attributes[i].info.name; i++)
        if (attribute_field(&call->op->attributes[i], call->params) == field)
            return !call->settings[i].is_set;
    return false;
}

clarion_status op_check_arguments(const op_call *call)
{
    const op_def *op = call->op;
    if (call->input_count < parameter_count(op->inputs))
        return REFUSE(CLARION_ERR_VALUE, "the input %s is missing",
                      op->inputs[call->input_count].name);
    if (call->input_count > 0 && !call->inputs)
        return REFUSE(CLARION_ERR_VALUE, "the array of inputs is NULL");

    for (size_t i = 0; i < call->input_count; i++)
        TRY(check_input(call, i));
    for (size_t i = 0; op->attributes && op->attributes[i].info.name; i++)
        TRY(attribute_check(&op->attributes[i], call->params,
                            call->settings ? &call->settings[i] : NULL));
    return CLARION_OK;
}
