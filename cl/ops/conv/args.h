/* The arguments of window.cl and stencil_cpu.cl, for the host and the kernels. */
#ifndef CL_OPS_CONV_ARGS_H
#define CL_OPS_CONV_ARGS_H

typedef enum { WINDOW_WEIGHTED_SUM, WINDOW_MAX, WINDOW_MEAN } window_reduction;

/* y or x. */
typedef struct {
    index_t size, outputs; /* Of the image, and of the result. */
    index_t kernel_size, stride, dilation, pad;
    index_t low, high; /* Coordinates from `low` to below `high` count in a mean's divisor. */
    index_t image_stride, weight_stride, out_stride;
    index_t run, runs; /* The outputs in one task, and how many such runs there are. */
} window_axis;

typedef struct {
    index_t offset, channel_stride;
} window_operand;

typedef struct {
    window_axis walk, side; /* See sliding.cl. */
    window_operand image, weight, out, bias;
    index_t channel_count, image_batch_stride, out_batch_stride;
    index_t max_offset; /* Of the image. */
    index_t task_count;
    index_t channel_runs; /* For window.cl: how many tasks share the channels. */
    index_t item_tasks;   /* For stencil_cpu.cl: the tasks of one work-item. */
} window_args;

#endif
