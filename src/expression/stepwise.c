/* Running a program node by node, for a backend that will not take it whole. */
#include <stdlib.h>

#include "dispatch/op_table.h"
#include "expression/expression.h"
#include "expression/program.h"

/* An op's rule is an expression of its inputs and attributes, by their names. */
static clarion_status run_rule(const clarion_node *node, clarion_device *device,
                               clarion_tensor *const *operands, clarion_tensor *out)
{
    const op_def *op = op_by_id(node->op);
    clarion_message names = {""};
    for (const clarion_parameter_info *input = op->inputs; input->name; input++)
        message_append(&names, "%s,", input->name);
    for (const op_attribute *attribute = op->attributes; attribute->info.name; attribute++)
        message_append(&names, "%s,", attribute->info.name);

    clarion_tensor flag = tensor_of_scalar(clarion_scalar_bool(node->flag));
    clarion_tensor *inputs[MAX_NODE_OPERANDS + 1];
    for (size_t k = 0; k < node->count; k++)
        inputs[k] = operands[k];
    inputs[node->count] = &flag;

    clarion_expression *rule;
    const char *text = elementwise_rule(elementwise_find(node->op), node->dtype);
    TRY(expression_parse(text, names.text, &rule));
    clarion_status status = graph_execute(&rule->graph, device, tensor_shape(out), inputs, &out);
    clarion_expression_release(rule);
    return status;
}

/* out = node(operands), or with no node, a copy of the one operand. Operands broadcast to `out`. */
static clarion_status run_step(const clarion_node *node, clarion_device *device,
                               clarion_tensor *const *operands, clarion_tensor *out)
{
    clarion_node nodes[MAX_NODE_OPERANDS + 1];
    clarion_scalar scalars[MAX_NODE_OPERANDS];
    program step = {.nodes = nodes, .scalars = scalars, .outputs = &out, .output_count = 1};
    step.space = tensor_shape(out);

    uint32_t count = node ? node->count : 1;
    for (uint32_t k = 0; k < count; k++) {
        clarion_tensor *operand = operands[k];
        nodes[k] = (clarion_node){CLARION_NODE_INPUT, operand->dtype, .count = 1};
        if (tensor_is_scalar(operand)) {
            nodes[k].op = CLARION_NODE_SCALAR;
            nodes[k].operands[0] = (uint32_t)step.scalar_count;
            scalars[step.scalar_count++] = operand->scalar;
        } else {
            nodes[k].operands[0] = (uint32_t)step.input_count;
            step.inputs[step.input_count++] = operand;
        }
    }
    step.node_count = count;
    if (node) {
        nodes[step.node_count++] = *node;
        for (uint32_t k = 0; k < count; k++)
            nodes[count].operands[k] = k;
    }
    step.output_nodes[0] = (uint32_t)step.node_count - 1;

    clarion_status status = program_offer(&step, device);
    if (status != CLARION_DECLINED)
        return status;
    const elementwise_row *row = node ? elementwise_find(node->op) : NULL;
    if (row && row->rule)
        return run_rule(node, device, operands, out);
    return REFUSE(CLARION_ERR_UNSUPPORTED, "%s declined %s on %s, which is a primitive",
                  format_device(device).text, row ? row->name : "a cast", dtype_name(out->dtype));
}

/* What each node has come to. */
typedef struct step_value {
    clarion_tensor *tensor;
    size_t uses_left;
} step_value;

static void count_uses(const program *p, step_value *values)
{
    for (size_t i = 0; i < p->node_count; i++)
        for (size_t k = 0; k < p->nodes[i].count && !node_is_leaf(&p->nodes[i]); k++)
            values[p->nodes[i].operands[k]].uses_left++;
    for (size_t i = 0; i < p->output_count; i++)
        values[p->output_nodes[i]].uses_left++;
    if (p->reduction.op)
        values[p->reduction.node].uses_left++;
}

static clarion_status take_leaf(const program *p, const clarion_node *leaf, clarion_tensor **out)
{
    if (leaf->op == CLARION_NODE_INPUT) {
        *out = clarion_tensor_retain(p->inputs[leaf->operands[0]]);
        return CLARION_OK;
    }
    TRY(clarion_tensor_from_scalar(p->scalars[leaf->operands[0]], out));
    (*out)->kind = TENSOR_TYPED_SCALAR;
    (*out)->dtype = leaf->dtype;
    return CLARION_OK;
}

/* Compute a node into `out`, or else into a temporary no larger than its own operands need. */
static clarion_status compute_node(const program *p, clarion_device *device, size_t index,
                                   step_value *values, clarion_tensor *out)
{
    const clarion_node *node = &p->nodes[index];
    clarion_tensor *operands[MAX_NODE_OPERANDS] = {NULL};
    shape joint = {0};
    for (size_t k = 0; k < node->count; k++) {
        operands[k] = values[node->operands[k]].tensor;
        shape_broadcast(&joint, tensor_shape(operands[k]));
    }
    if (!out)
        TRY(tensor_create(device, node->dtype, &joint, &values[index].tensor));
    TRY(run_step(node, device, operands, out ? out : values[index].tensor));

    for (size_t k = 0; k < node->count; k++) {
        step_value *operand = &values[node->operands[k]];
        if (--operand->uses_left == 0) {
            clarion_tensor_release(operand->tensor);
            operand->tensor = NULL;
        }
    }
    return CLARION_OK;
}

/* Replace a leaf's value by a stored copy of it. */
static clarion_status detach(clarion_device *device, step_value *value)
{
    clarion_tensor *leaf = value->tensor;
    TRY(tensor_create(device, leaf->dtype, tensor_shape(leaf), &value->tensor));
    clarion_status status = run_step(NULL, device, &leaf, value->tensor);
    clarion_tensor_release(leaf);
    return status;
}

/* An output may be one of the inputs, so nothing is stored until all inputs have been read. */
static clarion_status store_results(const program *p, clarion_device *device, step_value *values)
{
    bool is_sole_result = p->output_count == 1 && !p->reduction.op;
    for (size_t i = 0; i < p->output_count && !is_sole_result; i++)
        if (node_is_leaf(&p->nodes[p->output_nodes[i]]))
            TRY(detach(device, &values[p->output_nodes[i]]));

    if (p->reduction.op) {
        step_value *operand = &values[p->reduction.node];
        if (tensor_is_scalar(operand->tensor))
            TRY(detach(device, operand));
        TRY(reduce_stepwise(&p->reduction, device, p->space, operand->tensor));
    }
    for (size_t i = 0; i < p->output_count; i++)
        TRY(run_step(NULL, device, &values[p->output_nodes[i]].tensor, p->outputs[i]));
    return CLARION_OK;
}

static clarion_status run_nodes(const program *p, clarion_device *device, step_value *values)
{
    count_uses(p, values);
    for (size_t i = 0; i < p->node_count; i++) {
        if (node_is_leaf(&p->nodes[i]))
            TRY(take_leaf(p, &p->nodes[i], &values[i].tensor));
        else if (p->output_count == 1 && !p->reduction.op && i == p->output_nodes[0])
            return compute_node(p, device, i, values, p->outputs[0]);
        else
            TRY(compute_node(p, device, i, values, NULL));
    }
    return store_results(p, device, values);
}

clarion_status program_run_stepwise(const program *p, clarion_device *device)
{
    step_value *values = calloc(p->node_count, sizeof *values);
    if (!values)
        return REFUSE_MEMORY();
    clarion_status status = run_nodes(p, device, values);
    for (size_t i = 0; i < p->node_count; i++)
        clarion_tensor_release(values[i].tensor);
    free(values);
    return status;
}
