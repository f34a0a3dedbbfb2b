#include "core/elementwise.h"

#include "core/scalar.h"

/* A row's parameters expand to a sum with one hexadecimal digit counting each kind. */
enum { ONE_INPUT = 0x1, ONE_NUMBER = 0x10, ONE_FLAG = 0x100 };

static const elementwise_row rows[] = {
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CLARION_IN(name) +ONE_INPUT
#define CLARION_REAL(name, preset) +ONE_NUMBER
#define CLARION_NUMBER(name, preset) +ONE_NUMBER
#define CLARION_FLAG(name, preset) +ONE_FLAG
#define OR_IN_F32(usual, in_f32) usual, .f32_rule = in_f32
#define CLARION_ELEMENTWISE(id, symbol, op_name, parameters, op_dtypes, op_typing, accuracy,       \
                            formula, op_rule)                                                      \
    {.op = (id),                                                                                   \
     .typing = TYPING_##op_typing,                                                                 \
     .name = #op_name,                                                                             \
     .rule = op_rule,                                                                              \
     .dtypes = DTYPES_##op_dtypes,                                                                 \
     .position = ELEMENTWISE_ROW_##symbol,                                                         \
     .input_count = (parameters) % ONE_NUMBER,                                                     \
     .number_count = (parameters) % ONE_FLAG / ONE_NUMBER,                                         \
     .has_flag = (parameters) >= ONE_FLAG},
/* NOLINTEND(bugprone-macro-parentheses) */
#include <clarion/elementwise.def>
};

#define CLARION_IN(name) +1             /* NOLINT(bugprone-macro-parentheses) */
#define CLARION_REAL(name, preset) +1   /* NOLINT(bugprone-macro-parentheses) */
#define CLARION_NUMBER(name, preset) +1 /* NOLINT(bugprone-macro-parentheses) */
#define CLARION_FLAG(name, preset)
#define CLARION_ELEMENTWISE(id, symbol, name, parameters, ...)                                     \
    _Static_assert((parameters) <= MAX_NODE_OPERANDS, #name " has too many operands");
#include <clarion/elementwise.def>

const elementwise_row *elementwise_find(clarion_op op)
{
    switch (op) {
#define CLARION_ELEMENTWISE(id, symbol, ...)                                                       \
    case id:                                                                                       \
        return &rows[ELEMENTWISE_ROW_##symbol];
#include <clarion/elementwise.def>
    default:
        return NULL;
    }
}

static uint32_t append_node(activation_expression *e, clarion_node node)
{
    e->nodes[e->args.node_count] = node;
    return (uint32_t)e->args.node_count++;
}

static uint32_t append_unary(activation_expression *e, clarion_op op, clarion_dtype dtype,
                             uint32_t operand)
{
    return append_node(e, (clarion_node){op, dtype, .count = 1, .operands = {operand}});
}

static uint32_t append_cast(activation_expression *e, uint32_t node, clarion_dtype dtype)
{
    return e->nodes[node].dtype == dtype ? node : append_unary(e, CLARION_OP_CAST, dtype, node);
}

bool activation_as_expression(const clarion_activation_args *activation, activation_expression *out)
{
    const elementwise_row *row = elementwise_find(activation->op);
    if (!row || !elementwise_is_activation(row))
        return false;

    clarion_dtype dtype = activation->output->dtype;
    clarion_node op = {row->op, dtype_compute(dtype), .flag = activation->flag};
    out->args = (clarion_expression_args){
        .size = sizeof out->args,
        .nodes = out->nodes,
        .inputs = activation->inputs,
        .input_count = row->input_count,
        .scalars = out->scalars,
        .scalar_count = row->number_count,
        .outputs = activation->output,
        .output_nodes = &out->output_node,
        .output_count = 1,
    };
    for (uint32_t i = 0; i < row->input_count; i++) {
        uint32_t input = append_unary(out, CLARION_NODE_INPUT, dtype, i);
        op.operands[op.count++] = append_cast(out, input, op.dtype);
    }
    for (uint32_t i = 0; i < row->number_count; i++) {
        out->scalars[i] = scalar_cast(clarion_scalar_float(activation->attributes[i]), op.dtype);
        op.operands[op.count++] = append_unary(out, CLARION_NODE_SCALAR, op.dtype, i);
    }
    out->output_node = append_cast(out, append_node(out, op), dtype);
    return true;
}
