/*
 * The formulas of elementwise operators: Clarion's expression text, with these for a node's parts.
 *
 *   {0}      an input, in its compute type
 *   {1:min}  an input, or else the result's lowest value; likewise {2:max} and {2:zero}
 *   {*}      all inputs, combined in order by the row's `combine`
 *   {#}      the number of inputs
 *   {@}      the dtype that the inputs' compute types promote to, whatever their ranks
 *   {alpha}  an attribute
 */
#ifndef ONNXRUNTIME_OPS_FORMULA_H
#define ONNXRUNTIME_OPS_FORMULA_H

#include "onnxruntime/ops/operators.h"

/* An expression's limits. */
enum { FORMULA_MAX_INPUTS = 16, FORMULA_MAX_TEXT = 4096 };

typedef struct formula_text {
    char text[FORMULA_MAX_TEXT];
    size_t length;
    bool is_incomplete; /* It did not fit, or the node lacks a part. */
} formula_text;

void formula_append(formula_text *f, const char *format, ...) PRINTF_LIKE(2, 3);

/* Append a statement that defines the node's output. Values are named by their indices. */
void formula_define(formula_text *f, const node *n);

/* Parse the statements, with the output of `n` as the result, and make `n` run them all. */
clarion_status formula_install(formula_text *f, graph *g, node *n);

/* Whether `n` is an activation that a layer can apply. If so, fill in `activation`. */
bool formula_as_activation(const node *n, clarion_activation *activation);

/* The `run` of a node with an installed formula. */
void formula_run(op_context *ctx);

#endif
