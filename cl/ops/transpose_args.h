/* The arguments of transpose.cl, for the host and the kernels. */
#ifndef CL_OPS_TRANSPOSE_ARGS_H
#define CL_OPS_TRANSPOSE_ARGS_H

enum transpose_operand { SOURCE, TARGET, TRANSPOSE_OPERANDS };

typedef struct {
    index_t depth; /* Loops in use. */
} transpose_args;

#endif
