/* The typed functions of the ops of elementwise.def. */
#include "core/scalar.h"
#include "ops/elementwise/elementwise.h"

/* One argument of a typed function: an input, or else an attribute. */
typedef struct typed_argument {
    clarion_tensor *input;
    clarion_scalar attribute;
} typed_argument;

static clarion_status run_typed(clarion_op id, clarion_device *device,
                                const typed_argument *arguments, clarion_tensor **out)
{
    const elementwise_row *row = elementwise_find(id);
    clarion_tensor *inputs[MAX_NODE_OPERANDS];
    elementwise_params params;
    for (size_t i = 0; i < row->input_count; i++)
        inputs[i] = arguments[i].input;
    for (size_t i = 0; i < row->number_count + row->has_flag; i++)
        params.attributes[i] = arguments[row->input_count + i].attribute;
    return op_run_one(&elementwise_ops[row->position], device, inputs, row->input_count, &params,
                      out);
}

/*
 * A function's head and its body need a row's parameters in two forms at once. So each parameter
 * first becomes "(declaration, argument)", and a pair of macros that call each other walks along
 * that sequence, keeping one half.
 */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CLARION_IN(name) (clarion_tensor *name, {.input = name})
#define CLARION_REAL(name, preset) (double name, {.attribute = clarion_scalar_float(name)})
#define CLARION_NUMBER(name, preset) (clarion_scalar name, {.attribute = name})
#define CLARION_FLAG(name, preset) (bool name, {.attribute = clarion_scalar_bool(name)})

#define DECLARATIONS_A(declaration, argument) declaration, DECLARATIONS_B
#define DECLARATIONS_B(declaration, argument) declaration, DECLARATIONS_A
#define ARGUMENTS_A(declaration, argument) argument, ARGUMENTS_B
#define ARGUMENTS_B(declaration, argument) argument, ARGUMENTS_A
#define DECLARATIONS_A_END
#define DECLARATIONS_B_END
#define ARGUMENTS_A_END
#define ARGUMENTS_B_END

#define CLARION_ELEMENTWISE(id, symbol, name, parameters, ...) \
    clarion_status clarion_##name(clarion_device *device, \
                                  WALK(DECLARATIONS_A parameters) clarion_tensor **out) \
    { \
        return run_typed(id, device, (typed_argument[]){WALK(ARGUMENTS_A parameters)}, out); \
    }
#include <clarion/elementwise.def>
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

static clarion_status apply_scalar(clarion_device *device, clarion_op id, clarion_tensor *x,
                                   clarion_scalar scalar, bool is_reversed, clarion_tensor **out)
{
    const elementwise_row *row = elementwise_find(id);
    if (!row || row->input_count != 2)
        return REFUSE(CLARION_ERR_VALUE,
                      "%s has no scalar form: it is no elementwise op of two inputs",
                      op_by_id(id) ? op_by_id(id)->info.name : "that id");
    if (!scalar_is_valid(scalar))
        return REFUSE(CLARION_ERR_VALUE, "%s: the scalar has no value", row->name);

    clarion_tensor number = tensor_of_scalar(scalar);
    typed_argument arguments[MAX_NODE_OPERANDS + 1] = {{.input = is_reversed ? &number : x},
                                                       {.input = is_reversed ? x : &number}};
    const op_attribute *attributes = elementwise_ops[row->position].attributes;
    for (size_t i = 0; attributes[i].info.name; i++)
        TRY(scalar_parse(attributes[i].info.default_text, &arguments[2 + i].attribute,
                         last_error()));
    return run_typed(id, device, arguments, out);
}

clarion_status clarion_apply_scalar(clarion_device *device, clarion_op op, clarion_tensor *x,
                                    clarion_scalar scalar, clarion_tensor **out)
{
    return apply_scalar(device, op, x, scalar, false, out);
}

clarion_status clarion_apply_scalar_reversed(clarion_device *device, clarion_op op,
                                             clarion_tensor *x, clarion_scalar scalar,
                                             clarion_tensor **out)
{
    return apply_scalar(device, op, x, scalar, true, out);
}
