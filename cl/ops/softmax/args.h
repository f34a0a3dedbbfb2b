/* The arguments of the softmax family, for the host and the kernels. */
#ifndef CL_OPS_SOFTMAX_ARGS_H
#define CL_OPS_SOFTMAX_ARGS_H

typedef struct {
    index_t depth; /* Loops in use. */
    index_t lines;
    index_t block; /* Lines for each work-item. */
    index_t tile;  /* Lines that go through the passes together: at most TILE. */
} softmax_cpu_args;

typedef struct {
    index_t depth;
    index_t lines;
    index_t chunks;   /* Row groups for each line. */
    index_t partials; /* Partial stats that each line has in `partials_in`. */
    index_t row_group_size, row_group_spacing;
} softmax_gpu_args;

#endif
