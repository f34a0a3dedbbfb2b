#include "reference/expression.h"

#include <stdlib.h>

#include "core/fault.h"
#include "reference/slots.h"

operator_fn *const operators[ELEMENTWISE_ROW_COUNT] = {
#define CLARION_ELEMENTWISE(id, symbol, name, ...) operator_##name,
#include <clarion/elementwise.def>
};

static bool is_known(const clarion_expression_args *args)
{
    if (!CLARION_ARGS_KNOWN(args) || args->input_count > MAX_EXPRESSION_INPUTS ||
        args->output_count > MAX_EXPRESSION_OUTPUTS)
        return false;
    for (size_t i = 0; i < args->node_count; i++) {
        const clarion_node *node = &args->nodes[i];
        if (!node_is_leaf(node) && node->op != CLARION_OP_CAST && !elementwise_find(node->op))
            return false;
    }
    return true;
}

clarion_status evaluator_start(evaluator *e, const clarion_expression_args *args,
                               clarion_message *error)
{
    if (!is_known(args))
        return CLARION_DECLINED;
    *e = (evaluator){.args = args, .values = calloc(args->node_count + 1, sizeof *e->values)};
    if (!e->values)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < args->input_count; i++)
        e->views[e->view_count++] = &args->inputs[i];
    for (size_t i = 0; i < args->output_count; i++)
        e->views[e->view_count++] = &args->outputs[i];
    return CLARION_OK;
}

static node_value exactly(clarion_scalar value)
{
    return (node_value){value, value};
}

static node_value apply_operator(evaluator *e, const clarion_node *node)
{
    const elementwise_row *row = elementwise_find(node->op);
    operands in;
    in.dtype = e->args->nodes[node->operands[node->count - 1]].dtype;
    in.flag = node->flag;
    in.divided_by_zero = false;
    for (size_t i = 0; i < node->count; i++)
        in.at[i] = e->values[node->operands[i]].rounded;

    clarion_scalar result = operators[row->position](&in);
    if (in.divided_by_zero && !e->zero_divider)
        e->zero_divider = node->op;
    clarion_scalar rounded = scalar_cast(result, node->dtype);
    return (node_value){rounded, node->dtype == CLARION_F32 ? result : rounded};
}

static node_value compute_node(evaluator *e, const clarion_node *node, const walk *element)
{
    uint32_t first = node->operands[0];
    switch (node->op) {
    case CLARION_NODE_INPUT:
        return exactly(element_load(&e->args->inputs[first], element->at[first]));
    case CLARION_NODE_SCALAR:
        return exactly(scalar_cast(e->args->scalars[first], node->dtype));
    case CLARION_OP_CAST: {
        const node_value *source = &e->values[first];
        bool narrows = dtype_in(node->dtype, DTYPES_HALF);
        return exactly(scalar_cast(narrows ? source->unrounded : source->rounded, node->dtype));
    }
    default:
        return apply_operator(e, node);
    }
}

void evaluator_step(evaluator *e, const walk *element)
{
    const clarion_expression_args *args = e->args;
    for (size_t i = 0; i < args->node_count; i++)
        e->values[i] = compute_node(e, &args->nodes[i], element);
    for (size_t i = 0; i < args->output_count; i++)
        element_store(&args->outputs[i], element->at[args->input_count + i],
                      e->values[args->output_nodes[i]].rounded);
}

void evaluator_finish(evaluator *e, clarion_queue *queue)
{
    if (e->zero_divider) {
        clarion_message cause;
        fault_describe(&cause, CLARION_ERR_DIVZERO, e->zero_divider, 0, 0);
        queue_defer(queue, CLARION_ERR_DIVZERO, "%s", cause.text);
    }
    free(e->values);
}

clarion_status reference_evaluate(clarion_queue *queue, const clarion_expression_args *args,
                                  clarion_message *error)
{
    evaluator e;
    TRY(evaluator_start(&e, args, error));
    walk all;
    walk_plan(&all, e.views, e.view_count, ALL_AXES);
    WALK (&all, NULL)
        evaluator_step(&e, &all);
    evaluator_finish(&e, queue);
    return CLARION_OK;
}

clarion_status reference_activation(clarion_queue *queue, const clarion_activation_args *args,
                                    clarion_message *error)
{
    DECLINE_UNKNOWN(args);
    activation_expression expression;
    if (!activation_as_expression(args, &expression))
        return CLARION_DECLINED;
    return reference_evaluate(queue, &expression.args, error);
}
