/* What the rows and the typed functions of the ops of elementwise.def share. */
#ifndef OPS_ELEMENTWISE_ELEMENTWISE_H
#define OPS_ELEMENTWISE_ELEMENTWISE_H

#include "dispatch/op_table.h"

/* The params of them all. The numbers come in the row's order, and then the flag. */
typedef struct elementwise_params {
    clarion_scalar attributes[MAX_NODE_OPERANDS];
} elementwise_params;

/*
 * Iterate over a sequence "(a)(b)(c)" in the preprocessor. In WALK(STEP sequence), each step macro
 * takes one element and ends in the name of the next. The name that is left over gains _END, and
 * must then expand to nothing.
 */
#define WALK(...) WALK_ENDED(__VA_ARGS__)
#define WALK_ENDED(...) __VA_ARGS__##_END

#endif
