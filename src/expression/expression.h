/* The public expression: a graph that callers build, and the op that runs it. */
#ifndef EXPRESSION_EXPRESSION_H
#define EXPRESSION_EXPRESSION_H

#include "expression/graph.h"

enum { MAX_NAME_LENGTH = 63 };

/* Among the operands of expression_add_op(): an attribute that keeps its default. */
#define NO_VALUE UINT32_MAX

struct clarion_expression {
    op_def op; /* First, so that a call's op leads back here. */
    graph graph;
    size_t input_count;
    clarion_parameter_info inputs[MAX_EXPRESSION_INPUTS + 1];
    char input_names[MAX_EXPRESSION_INPUTS][MAX_NAME_LENGTH + 1];
    graph_value values[MAX_EXPRESSION_VALUES];
};

/* `operands` has an entry for each of the op's inputs and attributes. */
clarion_status expression_add_op(clarion_expression *e, const op_def *op,
                                 const clarion_value *operands, clarion_value *value);

/*
 * As clarion_expression_parse(). If `parameters` is not NULL, it names the inputs in order,
 * separated by commas, and the text may use no others.
 */
clarion_status expression_parse(const char *text, const char *parameters,
                                clarion_expression **expression);

#endif
