/* The arguments of elementwise.cl, for the host and the kernels. */
#ifndef CL_OPS_ELEMENTWISE_ARGS_H
#define CL_OPS_ELEMENTWISE_ARGS_H

typedef struct {
    index_t depth;    /* Loops in use. */
    task_range range; /* A task is one vector. */
} elementwise_args;

#endif
