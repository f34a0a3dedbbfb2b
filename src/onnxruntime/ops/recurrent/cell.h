/*
 * What one time step of an LSTM, a GRU or an RNN computes, as the text of expressions.
 *
 * Their inputs are named by one of the letters below. A digit after it picks a gate.
 */
#ifndef ONNXRUNTIME_OPS_RECURRENT_CELL_H
#define ONNXRUNTIME_OPS_RECURRENT_CELL_H

#include "onnxruntime/ops/formula.h"

typedef enum cell_operand {
    CELL_PROJECTED,    /* x: the input times W, with the biases. */
    CELL_PRODUCT,      /* r: the state times R. */
    CELL_PRODUCT_BIAS, /* b: R's bias, where it cannot join W's. */
    CELL_PEEPHOLES,    /* p */
    CELL_LIVE,         /* l: whether the step is within the sequence's length. */
    CELL_HIDDEN,       /* h */
    CELL_MEMORY,       /* c: an LSTM's cell state. */
    CELL_RESET_HIDDEN, /* g: a GRU's state after its reset gate. */
    CELL_OUTPUT,       /* y */
    CELL_OPERAND_COUNT
} cell_operand;

#define CELL_LETTERS "xrbplhcgy"

/* The product of `factor` with some of R's gates, and then one expression. */
typedef struct cell_stage {
    cell_operand factor;
    int64_t first_gate, gate_count;
    formula_text formula;
    const char *outputs; /* Their letters. */
} cell_stage;

enum { CELL_MAX_STAGES = 2 };

typedef struct cell {
    size_t stage_count;
    cell_stage stages[CELL_MAX_STAGES];
} cell;

/* The inputs of all three operators. */
enum { RNN_X, RNN_W, RNN_R, RNN_BIAS, RNN_LENGTHS, RNN_HIDDEN, RNN_MEMORY, RNN_PEEPHOLES };

int64_t cell_gate_count(const node *n);
int64_t cell_direction_count(const node *n);

/* Whether the cell reads CELL_PRODUCT_BIAS, so that CELL_PROJECTED must lack it. */
bool cell_adds_product_bias(const node *n);

/* An operator_row's `obstacle`. */
const char *cell_obstacle(const node *n);

/* If `is_masked`, a step that is not live keeps its states, and its output is zero. */
void cell_make(cell *c, const node *n, int64_t direction, bool is_masked);

bool cell_equal(const cell *a, const cell *b);

#endif
