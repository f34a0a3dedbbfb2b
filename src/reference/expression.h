/* Running an expression one element at a time. */
#ifndef REFERENCE_EXPRESSION_H
#define REFERENCE_EXPRESSION_H

#include "reference/operators.h"

typedef struct node_value {
    clarion_scalar rounded;   /* To the node's dtype. */
    clarion_scalar unrounded; /* What an op gave. Narrowing to f16 or bf16 starts from this. */
} node_value;

typedef struct evaluator {
    const clarion_expression_args *args;
    const clarion_view *views[MAX_LOOP_OPERANDS]; /* The inputs, and then the outputs. */
    size_t view_count;
    node_value *values;      /* One for each node. */
    clarion_op zero_divider; /* The first op that divided by zero, or 0. */
} evaluator;

/* Declines what this plugin does not know. On success there is room for one more view. */
clarion_status evaluator_start(evaluator *e, const clarion_expression_args *args,
                               clarion_message *error);

/* Compute every node, and store the outputs, at the current element of a walk. */
void evaluator_step(evaluator *e, const walk *element);

/* Defer any division by zero, and free what the evaluator holds. */
void evaluator_finish(evaluator *e, clarion_queue *queue);

#endif
