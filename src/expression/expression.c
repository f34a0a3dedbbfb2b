#include "expression/expression.h"

#include <stdlib.h>
#include <string.h>

#include "core/scalar.h"
#include "dispatch/op_table.h"

static const graph *graph_of(const op_call *call)
{
    return &((const clarion_expression *)call->op)->graph;
}

static clarion_status plan_expression(const op_call *call, op_result *results)
{
    return graph_plan(graph_of(call), call, results);
}

static clarion_status run_expression(const op_call *call)
{
    return graph_run(graph_of(call), call);
}

/* "(silu, multiply)" */
static void list_ops(const op_call *call, clarion_message *name)
{
    enum { MOST_LISTED = 8 };
    const graph *g = graph_of(call);
    size_t count = 0;
    for (size_t i = 0; i <= g->value_count && count <= MOST_LISTED; i++) {
        const op_def *op = op_by_id(i < g->value_count ? g->values[i].op : g->reduction.op);
        if (!op)
            continue;
        message_append(name, "%s%s", count ? ", " : "(",
                       count < MOST_LISTED ? op->info.name : "...");
        count++;
    }
    if (count)
        message_append(name, ")");
}

static const op_def expression_op = {
    .info = OP_INFO(0, "expression", NULL, DTYPES_ALL, 0, NULL),
    .outputs = PARAMETERS(VARIADIC_TENSOR("outputs")),
    .traits = OP_IN_PLACE | OP_TAKES_SCALARS,
    .plan = plan_expression,
    .native = run_expression,
    .detail = list_ops,
};

clarion_status clarion_expression_create(clarion_expression **expression)
{
    REQUIRE(expression);
    clarion_expression *e = malloc(sizeof *e);
    if (!e)
        return REFUSE_MEMORY();
    memset(e, 0, offsetof(clarion_expression, values));
    e->op = expression_op;
    e->op.inputs = e->inputs;
    e->graph.values = e->values;
    *expression = e;
    return CLARION_OK;
}

void clarion_expression_release(clarion_expression *expression)
{
    free(expression);
}

static clarion_status check_value(const clarion_expression *e, clarion_value value)
{
    if (value >= e->graph.value_count)
        return REFUSE(CLARION_ERR_VALUE, "%u is no value of this expression", (unsigned)value);
    return CLARION_OK;
}

static clarion_status check_room(const clarion_expression *e, size_t added)
{
    if (e->graph.value_count + added > MAX_EXPRESSION_VALUES)
        return REFUSE(CLARION_ERR_VALUE, "the expression is past the limit of %d values",
                      MAX_EXPRESSION_VALUES);
    return CLARION_OK;
}

static clarion_status append(clarion_expression *e, graph_value added, clarion_value *value)
{
    TRY(check_room(e, 1));
    *value = (clarion_value)e->graph.value_count++;
    e->values[*value] = added;
    return CLARION_OK;
}

clarion_status clarion_expression_add_input(clarion_expression *expression, const char *name,
                                            clarion_value *value)
{
    REQUIRE(expression);
    REQUIRE(name);
    REQUIRE(value);
    size_t index = expression->input_count;
    size_t length = strlen(name);
    if (index == MAX_EXPRESSION_INPUTS)
        return REFUSE(CLARION_ERR_VALUE, "the expression is past the limit of %d inputs",
                      MAX_EXPRESSION_INPUTS);
    if (length > MAX_NAME_LENGTH)
        return REFUSE(CLARION_ERR_VALUE, "the name '%.16s...' is past the limit of %d bytes", name,
                      MAX_NAME_LENGTH);
    TRY(append(expression, graph_input(index), value));

    memcpy(expression->input_names[index], name, length + 1);
    expression->inputs[index] = (clarion_parameter_info)TENSOR(expression->input_names[index]);
    expression->input_count++;
    return CLARION_OK;
}

clarion_status clarion_expression_add_constant(clarion_expression *expression,
                                               clarion_scalar constant, clarion_value *value)
{
    REQUIRE(expression);
    REQUIRE(value);
    if (!scalar_is_valid(constant))
        return REFUSE(CLARION_ERR_VALUE, "%s: the scalar has no value", __func__);
    return append(expression, graph_constant(constant), value);
}

clarion_status clarion_expression_add_cast(clarion_expression *expression, clarion_value operand,
                                           clarion_dtype dtype, clarion_value *value)
{
    REQUIRE(expression);
    REQUIRE(value);
    TRY(check_value(expression, operand));
    if (!dtype_is_valid(dtype))
        return REFUSE(CLARION_ERR_DTYPE, "%s: %d is no dtype", __func__, (int)dtype);
    return append(expression, graph_cast(operand, dtype), value);
}

static clarion_status read_flag(const clarion_expression *e, const clarion_parameter_info *flag,
                                clarion_value given, bool *value)
{
    if (given == NO_VALUE) {
        *value = strcmp(flag->default_text, "true") == 0;
        return CLARION_OK;
    }
    TRY(check_value(e, given));
    const graph_value *v = &e->values[given];
    if (v->op != CLARION_NODE_SCALAR || v->constant.kind != CLARION_SCALAR_BOOL)
        return REFUSE(CLARION_ERR_VALUE, "%s must be the constant true or false", flag->name);
    *value = v->constant.integer != 0;
    return CLARION_OK;
}

clarion_status expression_add_op(clarion_expression *e, const op_def *op,
                                 const clarion_value *operands, clarion_value *value)
{
    const elementwise_row *row = elementwise_find(op->info.id);
    graph_value added = {.op = row->op, .count = (uint32_t)(row->input_count + row->number_count)};
    clarion_scalar defaults[MAX_NODE_OPERANDS];
    size_t default_count = 0;
    for (size_t k = 0; k < added.count; k++) {
        if (operands[k] != NO_VALUE)
            TRY(check_value(e, operands[k]));
        else if (k < row->input_count)
            return REFUSE(CLARION_ERR_VALUE, "the input %s is missing", op->inputs[k].name);
        else
            TRY(scalar_parse(op->attributes[k - row->input_count].info.default_text,
                             &defaults[default_count++], last_error()));
    }
    if (row->has_flag)
        TRY(read_flag(e, &op->attributes[row->number_count].info, operands[added.count],
                      &added.flag));
    TRY(check_room(e, default_count + 1));

    for (size_t k = 0, used = 0; k < added.count; k++) {
        added.operands[k] = operands[k];
        if (operands[k] == NO_VALUE)
            TRY(append(e, graph_constant(defaults[used++]), &added.operands[k]));
    }
    return append(e, added, value);
}

clarion_status clarion_expression_add_op(clarion_expression *expression, clarion_op id,
                                         const clarion_value *operands, size_t count,
                                         clarion_value *value)
{
    REQUIRE(expression);
    REQUIRE(operands);
    REQUIRE(value);
    const op_def *op = op_by_id(id);
    if (!op || !elementwise_find(id))
        return REFUSE(CLARION_ERR_VALUE, "%s: %s is not one of the elementwise ops it takes",
                      __func__, op ? op->info.name : "the id");
    size_t most = parameter_count(op->inputs) + attribute_count(op->attributes);
    if (count > most)
        return REFUSE(CLARION_ERR_VALUE, "%s: it takes at most %zu operands, not %zu",
                      op->info.name, most, count);

    clarion_value padded[MAX_NODE_OPERANDS + 1];
    for (size_t k = 0; k < COUNT_OF(padded); k++)
        padded[k] = k < count ? operands[k] : NO_VALUE;
    return failing_as(op->info.name, expression_add_op(expression, op, padded, value));
}

static clarion_status check_open(const clarion_expression *e, clarion_value value)
{
    if (e->graph.reduction.op)
        return REFUSE(CLARION_ERR_VALUE, "the reduction must be the last output");
    if (e->graph.output_count == MAX_EXPRESSION_OUTPUTS)
        return REFUSE(CLARION_ERR_VALUE, "the expression is past the limit of %d outputs",
                      MAX_EXPRESSION_OUTPUTS);
    return check_value(e, value);
}

clarion_status clarion_expression_add_output(clarion_expression *expression, clarion_value value)
{
    REQUIRE(expression);
    TRY(check_open(expression, value));
    expression->graph.outputs[expression->graph.output_count++] = value;
    return CLARION_OK;
}

clarion_status clarion_expression_add_reduction(clarion_expression *expression, clarion_op op,
                                                clarion_value value, const int64_t *axes,
                                                size_t axis_count, bool keepdim)
{
    REQUIRE(expression);
    if (axis_count > 0)
        REQUIRE(axes);
    if (!op_is_reduction(op))
        return REFUSE(CLARION_ERR_VALUE, "%s: the op %u is no reduction", __func__, (unsigned)op);
    TRY(check_open(expression, value));
    return graph_reduction_make(op, value, axes, axis_count, keepdim, &expression->graph.reduction);
}

const char *clarion_expression_input_name(const clarion_expression *expression, size_t index)
{
    return expression && index < expression->input_count ? expression->input_names[index] : NULL;
}

size_t clarion_expression_output_count(const clarion_expression *expression)
{
    return expression ? expression->graph.output_count + (expression->graph.reduction.op != 0) : 0;
}

clarion_status clarion_expression_run(clarion_device *device, const clarion_expression *expression,
                                      clarion_tensor *const *inputs, size_t input_count,
                                      clarion_tensor **outputs, size_t output_count)
{
    REQUIRE(expression);
    size_t expected = clarion_expression_output_count(expression);
    if (expected == 0)
        return REFUSE(CLARION_ERR_VALUE, "expression: it has no output");
    REQUIRE(outputs);
    if (input_count != expression->input_count || output_count != expected)
        return REFUSE(CLARION_ERR_VALUE,
                      "expression: it has %zu inputs and %zu outputs, but got %zu and %zu",
                      expression->input_count, expected, input_count, output_count);

    clarion_tensor **targets[MAX_EXPRESSION_OUTPUTS];
    for (size_t i = 0; i < output_count; i++)
        targets[i] = &outputs[i];
    op_call call = {&expression->op, device, inputs, input_count, .output_count = output_count};
    return op_run(&call, targets);
}
