/* The arguments of col2im.cl, for the host and the kernel. */
#ifndef CL_OPS_CONV_COL2IM_ARGS_H
#define CL_OPS_CONV_COL2IM_ARGS_H

/*
 * Tap t of pixel p lands on output p stride + t dilation - pad. So the taps that reach one output
 * are `tap_step` apart, and each comes from `pixel_step` pixels before the last.
 */
typedef struct {
    index_t pixels, outputs;
    index_t kernel_size, stride, dilation, pad;
    index_t divisor;              /* The greatest of the stride and the dilation. */
    index_t tap_step, pixel_step; /* Those two, divided by it. */
    index_t inverse;              /* Of pixel_step, modulo tap_step. */
    index_t pixel_stride, tap_stride, weight_stride, out_stride;
    index_t image_step, weight_step; /* From one tap of an output to the next. */
} col2im_axis;

typedef struct {
    index_t offset, batch_stride, group_stride, channel_stride;
} col2im_operand;

typedef struct {
    col2im_axis z, y, x;
    col2im_operand image, weight, out, bias;
    index_t max_offset; /* Of the image. */
    index_t groups, channels;
    index_t channel_run,
        channel_runs;          /* The channels of one task, and how many such runs there are. */
    index_t phases, run, runs; /* Likewise for the outputs of each phase along x. */
} col2im_args;

#endif
