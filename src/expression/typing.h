/* Promotion: the dtype of each value of a graph, given its inputs. */
#ifndef EXPRESSION_TYPING_H
#define EXPRESSION_TYPING_H

#include "expression/graph.h"

/* How hard a value holds to its dtype when it meets another. */
typedef enum strength {
    STRENGTH_HOST_SCALAR, /* It has only a kind. So has an op on nothing but host scalars. */
    STRENGTH_RANK_ZERO,   /* It yields to a tensor of its own kind. */
    STRENGTH_TENSOR,
    STRENGTH_COUNT
} strength;

typedef struct value_type {
    clarion_dtype dtype;
    clarion_dtype operand_dtype; /* Of an op: what its operands are converted to. */
    strength strength;
    clarion_scalar number; /* The value itself, if the host knows it; else of kind NONE. */
    bool is_big;           /* An integer that i64 cannot hold, so `number` is the nearest float. */
} value_type;

typedef struct graph_types {
    value_type values[MAX_EXPRESSION_VALUES];
    clarion_dtype reduction_operand; /* Never f16 or bf16. */
    clarion_dtype reduction_result;
} graph_types;

/* Refuses dtypes that an op lacks, integer scalars that do not fit, and what fold_op() does. */
clarion_status graph_find_types(const graph *g, clarion_tensor *const *inputs, graph_types *types);

#endif
