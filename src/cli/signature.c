#include "cli/signature.h"

static void append_parameters(clarion_message *out, const char *lead, clarion_op op,
                              const clarion_parameter_info *(*list)(clarion_op, size_t))
{
    const clarion_parameter_info *p;
    for (size_t i = 0; (p = list(op, i)); i++) {
        message_append(out, "%s%s", i ? ", " : lead, p->name);
        if (p->default_text)
            message_append(out, "=%s", *p->default_text ? p->default_text : "[]");
        else if (p->flags & CLARION_PARAMETER_OPTIONAL)
            message_append(out, "?");
        if (p->flags & CLARION_PARAMETER_VARIADIC)
            message_append(out, "...");
    }
}

clarion_message format_signature(const clarion_op_info *op)
{
    clarion_message out;
    message_set(&out, "%s(", op->name);
    append_parameters(&out, "", op->id, clarion_op_input);
    append_parameters(&out, "; ", op->id, clarion_op_attribute);
    message_append(&out, ")");
    append_parameters(&out, " -> ", op->id, clarion_op_output);
    return out;
}

const char *parameter_type_name(clarion_parameter_type type)
{
    static const char *const names[] = {
        [CLARION_PARAMETER_TENSOR] = "tensor", [CLARION_PARAMETER_BOOL] = "bool",
        [CLARION_PARAMETER_INT] = "int",       [CLARION_PARAMETER_FLOAT] = "float",
        [CLARION_PARAMETER_SCALAR] = "number", [CLARION_PARAMETER_INT_LIST] = "int_list",
        [CLARION_PARAMETER_DTYPE] = "dtype",   [CLARION_PARAMETER_CHOICE] = "choice",
        [CLARION_PARAMETER_TEXT] = "text",     [CLARION_PARAMETER_FLOAT_LIST] = "float_list",
    };
    return type < COUNT_OF(names) && names[type] ? names[type] : "unknown";
}
