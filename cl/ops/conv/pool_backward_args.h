/* The arguments of pool_backward.cl, for the host and the kernels. */
#ifndef CL_OPS_CONV_POOL_BACKWARD_ARGS_H
#define CL_OPS_CONV_POOL_BACKWARD_ARGS_H

/* y or x. */
typedef struct {
    index_t size, windows;
    index_t kernel_size, stride, pad;
    index_t low, high; /* Coordinates from `low` to below `high` count in a mean's divisor. */
} pool_axis;

typedef struct {
    index_t offset, batch_stride, channel_stride, y_stride, x_stride;
} pool_operand;

typedef struct {
    pool_axis y, x;
    pool_operand image, dy, winners; /* The image is x in one kernel, and dx in the other. */
    index_t channels;
    /* The vectors of channels are tasks inside the pixels or outside them. The other count is 1. */
    index_t inner_vectors, outer_vectors;
    index_t rows, columns; /* Of what the kernel writes. */
    index_t run, runs;     /* The columns in one task, and how many such runs there are. */
} pool_args;

#endif
