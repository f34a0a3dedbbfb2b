/*
 * A formula without dtypes or shapes. Every elementwise op and reduction runs as one:
 * typing.c gives its values dtypes, lower.c makes the plugin ABI's nodes of it, and program.c
 * offers those to the backend.
 */
#ifndef EXPRESSION_GRAPH_H
#define EXPRESSION_GRAPH_H

#include "core/elementwise.h"
#include "dispatch/op.h"

/* As in a clarion_node, but that a SCALAR is a constant, and only a cast has a dtype. */
typedef struct graph_value {
    clarion_op op;
    clarion_dtype dtype;
    bool flag;
    uint32_t count;
    uint32_t operands[MAX_NODE_OPERANDS];
    clarion_scalar constant;
} graph_value;

typedef struct graph_reduction {
    clarion_op op; /* 0 if the graph has no reduction. */
    uint32_t value;
    bool keepdim;
    bool all_axes;
    size_t axis_count;
    int64_t axes[MAX_RANK];
} graph_reduction;

typedef struct graph {
    graph_value *values; /* Each uses only earlier ones. */
    size_t value_count;
    uint32_t outputs[MAX_EXPRESSION_OUTPUTS];
    size_t output_count; /* Not counting the reduction, whose result follows these. */
    graph_reduction reduction;
    bool widens_inputs; /* f16 and bf16 inputs count as f32. */
    bool is_one_op;     /* The call's name is the op's, so messages need not repeat it. */
} graph;

static inline graph_value graph_input(size_t index)
{
    return (graph_value){.op = CLARION_NODE_INPUT, .operands = {(uint32_t)index}};
}

static inline graph_value graph_constant(clarion_scalar constant)
{
    return (graph_value){.op = CLARION_NODE_SCALAR, .constant = constant};
}

static inline graph_value graph_cast(uint32_t operand, clarion_dtype dtype)
{
    return (graph_value){.op = CLARION_OP_CAST, .dtype = dtype, .count = 1, .operands = {operand}};
}

static inline bool op_is_arg_reduction(clarion_op op)
{
    return op == CLARION_OP_ARGMAX || op == CLARION_OP_ARGMIN;
}

static inline bool op_is_reduction(clarion_op op)
{
    return op_route_of(op) == ROUTE_REDUCE;
}

/* A caller's reduction, in which no axes means all. They are checked once the rank is known. */
clarion_status graph_reduction_make(clarion_op op, uint32_t value, const int64_t *axes,
                                    size_t axis_count, bool keepdim, graph_reduction *out);

/* The `plan` and the work of an op whose inputs and outputs are the graph's. */
clarion_status graph_plan(const graph *g, const op_call *call, op_result *results);
clarion_status graph_run(const graph *g, const op_call *call);

/* Run over `space`, which the inputs broadcast to, with all tensors checked and prepared. */
clarion_status graph_execute(const graph *g, clarion_device *device, const shape *space,
                             clarion_tensor *const *inputs, clarion_tensor *const *outputs);

#endif
