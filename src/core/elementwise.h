/* What libclarion and the plugins both need to know of elementwise ops and expressions. */
#ifndef CORE_ELEMENTWISE_H
#define CORE_ELEMENTWISE_H

#include "core/dtype.h"

enum {
    MAX_NODE_OPERANDS = 4,
    MAX_EXPRESSION_INPUTS = 16,
    MAX_EXPRESSION_OUTPUTS = 8,
    MAX_EXPRESSION_VALUES = 256,
    /* Typing adds up to two casts for each use of a value. */
    MAX_EXPRESSION_NODES = 4 * MAX_EXPRESSION_VALUES,
    MAX_EXPRESSION_SCALARS = MAX_EXPRESSION_VALUES
};

/* The typing column of elementwise.def, which explains each. */
typedef enum elementwise_typing {
    TYPING_MATCHED,
    TYPING_ACTIVATION,
    TYPING_SLOPED,
    TYPING_PROMOTED,
    TYPING_ARITHMETIC,
    TYPING_QUOTIENT,
    TYPING_BOUNDED,
    TYPING_SELECTION,
    TYPING_PREDICATE,
    TYPING_PART,
    TYPING_BYTE
} elementwise_typing;

/* Each op's position in elementwise.def. */
enum {
#define CLARION_ELEMENTWISE(id, symbol, ...) ELEMENTWISE_ROW_##symbol,
#include <clarion/elementwise.def>
    ELEMENTWISE_ROW_COUNT
};

typedef struct elementwise_row {
    clarion_op op;
    elementwise_typing typing;
    const char *name;
    const char *rule;     /* NULL for a primitive. */
    const char *f32_rule; /* NULL unless f32 needs another. */
    clarion_dtype_set dtypes;
    size_t position;
    size_t input_count;
    size_t number_count; /* Attributes but the flag: the operands that follow the inputs. */
    bool has_flag;
} elementwise_row;

/* NULL if `op` has no row. */
const elementwise_row *elementwise_find(clarion_op op);

static inline const char *elementwise_rule(const elementwise_row *row, clarion_dtype dtype)
{
    return dtype == CLARION_F32 && row->f32_rule ? row->f32_rule : row->rule;
}

/* Whether the op's calls may go to a backend's activation table. */
static inline bool elementwise_is_activation(const elementwise_row *row)
{
    return row->typing == TYPING_ACTIVATION || row->typing == TYPING_SLOPED;
}

static inline bool node_is_leaf(const clarion_node *node)
{
    return node->op == CLARION_NODE_INPUT || node->op == CLARION_NODE_SCALAR;
}

/* Room for one activation as an expression. */
typedef struct activation_expression {
    clarion_expression_args args;
    clarion_node nodes[2 * MAX_NODE_OPERANDS + 2];
    clarion_scalar scalars[MAX_NODE_OPERANDS];
    uint32_t output_node;
} activation_expression;

/* Restate an activation call as `out->args`, which borrows its views. False if the op is unknown.
 */
bool activation_as_expression(const clarion_activation_args *activation,
                              activation_expression *out);

#endif
