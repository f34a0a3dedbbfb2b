/* The arguments of the reductions, for the host and the kernels. */
#ifndef CL_OPS_REDUCE_ARGS_H
#define CL_OPS_REDUCE_ARGS_H

typedef struct {
    /* Loops from 1 to below kept_from are reduced, and those from there to below depth are kept. */
    index_t kept_from;
    index_t depth;

    index_t tasks;         /* A task is one result if INNER_AXIS, and otherwise a vector of them. */
    index_t task_vectors;  /* The vectors that one task reduces. */
    index_t split_vectors; /* Each split of this many gives a partial result. */
    index_t split_stride;  /* Between the partial results of one task. */
    index_t joined_splits; /* If not 0, there are this many, and they meet in the mailboxes. */

    index_t block;                             /* cpu schedule: tasks for each work-item. */
    index_t row_group_size, row_group_spacing; /* gpu schedule. */

    index_t divisor; /* The count for a mean, and otherwise 1. */
} reduce_args;

#endif
