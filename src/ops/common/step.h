/* What the fused steps share: the way to their slot. */
#ifndef OPS_COMMON_STEP_H
#define OPS_COMMON_STEP_H

#include "expression/rule.h"

enum { MAX_STEP_OUTPUTS = 4 };

/* The params of the ops of <clarion/training.h>. Each has the attributes that it needs. */
typedef struct step_params {
    clarion_layout layout;
    clarion_dtype out_dtype;
} step_params;

#define OUT_DTYPE_ATTRIBUTE ATTRIBUTE(step_params, out_dtype, DTYPE, OPTIONAL)

/* A call's tensors, seen so that the inputs broadcast to `space` and the outputs have its rank. */
typedef struct step {
    shape space;
    double eps;
    clarion_tensor *inputs[MAX_OP_INPUTS];
    clarion_tensor *outputs[MAX_STEP_OUTPUTS];
} step;

typedef void (*step_rule)(rule *r, const op_call *call, const step *s);

/* Offer the step to the backend, and if that declines, or `space` is empty, call `compose`. */
void step_run(rule *r, const op_call *call, const step *s, step_rule compose);

/* The float dtype that the call's out_dtype asks for, or else `usual`. */
clarion_status step_out_dtype(const op_call *call, clarion_dtype usual, clarion_dtype *dtype);

#endif
