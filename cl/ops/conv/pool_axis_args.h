/* The arguments of pool_axis.cl, for the host and the kernel. */
#ifndef CL_OPS_CONV_POOL_AXIS_ARGS_H
#define CL_OPS_CONV_POOL_AXIS_ARGS_H

enum { POOL_LOOPS = 5 };

typedef struct {
    index_t size, image_stride, out_stride;
} pool_loop;

typedef struct {
    /* Over the outputs, the innermost first. Along the pooled one, image_stride is 0. */
    pool_loop loops[POOL_LOOPS];
    index_t pooled;             /* Which that is. */
    index_t size, image_stride; /* Of the pooled axis in the image. */
    index_t kernel_size, stride, dilation, pad;
    index_t low, high; /* Coordinates from `low` to below `high` count in a mean's divisor. */
    index_t image_offset, out_offset;
    index_t max_offset; /* Of the image. */
    index_t run,
        runs; /* The outputs of the innermost loop in one task, and how many such runs there are. */
} pool_axis_args;

#endif
