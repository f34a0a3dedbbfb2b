/* The loop over time of a recurrent layer. */
#ifndef ONNXRUNTIME_OPS_RECURRENT_SWEEP_H
#define ONNXRUNTIME_OPS_RECURRENT_SWEEP_H

#include "onnxruntime/ops/context.h"
#include "onnxruntime/ops/recurrent/cell.h"

typedef struct recurrence {
    int64_t steps, directions, batch, hidden;
    /*
     * Each is [steps, directions, batch, gates * hidden], or NULL if the cell has no use for it.
     * One that all steps share, such as a state, has a stride of 0 in time.
     */
    clarion_tensor *operands[CELL_OPERAND_COUNT];
    clarion_tensor *weight; /* R: [directions, gates * hidden, hidden]. */
} recurrence;

/* Run all steps in all directions. This fills CELL_OUTPUT, and leaves the last states. */
void recurrence_sweep(op_context *ctx, const recurrence *r);

#endif
