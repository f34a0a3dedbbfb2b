/* From a typed graph to nodes: every conversion becomes explicit, and unused values drop out. */
#include <stdlib.h>

#include "core/scalar.h"
#include "expression/program.h"

enum { NODES_PER_VALUE = 24 };
#define NO_NODE UINT32_MAX

typedef struct lowering {
    const graph *graph;
    const value_type *types;
    clarion_tensor *const *inputs;
    program *program;
    size_t node_capacity;
    size_t scalar_capacity;
    bool is_full; /* From then on the nodes are nonsense, but stay within bounds. */
    /* The node of each value. An op on host scalars has a second, in double precision. */
    uint32_t node_of[MAX_EXPRESSION_VALUES][2];
} lowering;

static uint32_t add_node(lowering *l, clarion_node node)
{
    program *p = l->program;
    l->is_full |= p->node_count == l->node_capacity;
    if (l->is_full)
        return 0;
    p->nodes[p->node_count] = node;
    return (uint32_t)p->node_count++;
}

static uint32_t add_unary(lowering *l, clarion_op op, clarion_dtype dtype, size_t operand)
{
    return add_node(l, (clarion_node){op, dtype, .count = 1, .operands = {(uint32_t)operand}});
}

static uint32_t add_cast(lowering *l, uint32_t node, clarion_dtype dtype)
{
    const program *p = l->program;
    if (l->is_full || p->nodes[node].dtype == dtype)
        return node;
    for (uint32_t i = node + 1; i < p->node_count; i++) {
        const clarion_node *other = &p->nodes[i];
        if (other->op == CLARION_OP_CAST && other->dtype == dtype && other->operands[0] == node)
            return i;
    }
    return add_unary(l, CLARION_OP_CAST, dtype, node);
}

/* A scalar that is rounded to `dtype`, and held in its compute type. */
static uint32_t add_scalar(lowering *l, clarion_scalar number, clarion_dtype dtype)
{
    program *p = l->program;
    l->is_full |= p->scalar_count == l->scalar_capacity;
    if (l->is_full)
        return 0;
    p->scalars[p->scalar_count] = scalar_cast(number, dtype);
    return add_unary(l, CLARION_NODE_SCALAR, dtype_compute(dtype), p->scalar_count++);
}

static uint32_t add_input(lowering *l, clarion_tensor *input)
{
    program *p = l->program;
    p->inputs[p->input_count] = input;
    return add_unary(l, CLARION_NODE_INPUT, input->dtype, p->input_count++);
}

static clarion_dtype in_double_precision(clarion_dtype dtype)
{
    if (dtype == CLARION_F32)
        return CLARION_F64;
    return dtype == CLARION_C64 ? CLARION_C128 : dtype;
}

/* Whether operands go straight to the compute type, without being rounded to f16 or bf16. */
static bool keeps_precision(const elementwise_row *row)
{
    return row->typing == TYPING_ARITHMETIC || row->typing == TYPING_QUOTIENT ||
           elementwise_is_activation(row);
}

static uint32_t lower_value(lowering *l, uint32_t value, bool is_double);

/* The value converted to `dtype`. The node has that dtype, or its compute type. */
static uint32_t lower_as(lowering *l, uint32_t value, clarion_dtype dtype)
{
    const value_type *type = &l->types[value];
    if (scalar_is_valid(type->number))
        return add_scalar(l, type->number, dtype);

    bool is_double = type->strength == STRENGTH_HOST_SCALAR && dtype_in(dtype, DTYPES_DOUBLE);
    uint32_t node = lower_value(l, value, is_double);
    /* An f16 or bf16 op's result is still unrounded, and its next op takes it that way. */
    if (type->dtype == dtype && dtype_in(dtype, DTYPES_HALF))
        return node;
    return add_cast(l, node, dtype);
}

static uint32_t lower_op(lowering *l, const graph_value *v, clarion_dtype operands,
                         clarion_dtype result)
{
    const elementwise_row *row = elementwise_find(v->op);
    clarion_dtype compute = dtype_compute(operands);
    if (row->typing == TYPING_BYTE && dtype_in(operands, DTYPES_BITS))
        return lower_as(l, v->operands[0], CLARION_U8);

    clarion_node node = {v->op, dtype_compute(result), .flag = v->flag, .count = v->count};
    for (size_t k = 0; k < v->count; k++) {
        if (k == 0 && row->typing == TYPING_SELECTION) {
            node.operands[k] = lower_as(l, v->operands[k], CLARION_BOOL);
            continue;
        }
        uint32_t operand = lower_as(l, v->operands[k], keeps_precision(row) ? compute : operands);
        node.operands[k] = add_cast(l, operand, compute);
    }
    return add_node(l, node);
}

/* For any value that the host does not know. */
static uint32_t lower_value(lowering *l, uint32_t value, bool is_double)
{
    uint32_t *node = &l->node_of[value][is_double];
    if (*node != NO_NODE)
        return *node;

    const graph_value *v = &l->graph->values[value];
    const value_type *type = &l->types[value];
    if (v->op == CLARION_NODE_INPUT)
        *node = add_input(l, l->inputs[v->operands[0]]);
    else if (v->op == CLARION_OP_CAST)
        *node = add_cast(l, lower_as(l, v->operands[0], v->dtype), v->dtype);
    else if (is_double)
        *node = lower_op(l, v, in_double_precision(type->operand_dtype),
                         in_double_precision(type->dtype));
    else
        *node = lower_op(l, v, type->operand_dtype, type->dtype);
    return *node;
}

static uint32_t lower_exactly_as(lowering *l, uint32_t value, clarion_dtype dtype)
{
    return add_cast(l, lower_as(l, value, dtype), dtype);
}

clarion_status program_lower(const graph *g, const graph_types *types,
                             clarion_tensor *const *inputs, program *p)
{
    int64_t most = NODES_PER_VALUE * (int64_t)(g->value_count + g->output_count);
    lowering l;
    l.graph = g;
    l.types = types->values;
    l.inputs = inputs;
    l.program = p;
    l.node_capacity = (size_t)min_i64(most, MAX_EXPRESSION_NODES);
    l.scalar_capacity = (size_t)min_i64(most, MAX_EXPRESSION_SCALARS);
    l.is_full = false;
    for (size_t i = 0; i < g->value_count; i++)
        l.node_of[i][0] = l.node_of[i][1] = NO_NODE;

    *p = (program){.output_count = g->output_count, .reduction.op = g->reduction.op};
    p->scalars =
        malloc(l.scalar_capacity * sizeof *p->scalars + l.node_capacity * sizeof *p->nodes);
    if (!p->scalars)
        return REFUSE_MEMORY();
    p->nodes = (clarion_node *)(p->scalars + l.scalar_capacity);

    for (size_t i = 0; i < g->output_count; i++)
        p->output_nodes[i] = lower_exactly_as(&l, g->outputs[i], l.types[g->outputs[i]].dtype);
    if (g->reduction.op)
        p->reduction.node = lower_exactly_as(&l, g->reduction.value, types->reduction_operand);
    if (l.is_full) {
        program_free(p);
        return REFUSE(CLARION_ERR_VALUE,
                      "with its casts, the expression is past the limit of %d steps or %d uses of "
                      "a scalar",
                      MAX_EXPRESSION_NODES, MAX_EXPRESSION_SCALARS);
    }
    return CLARION_OK;
}

void program_free(program *p)
{
    free(p->scalars);
}
