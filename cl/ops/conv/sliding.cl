/*
 * A window that slides over each channel by itself: depthwise convolution, and pooling. IMAGE is
 * the input, and B the weight.
 *
 * It moves along the `walk` axis, at each place on the `side` axis. A vector's lanes are channels
 * if ALONG_CHANNELS, and otherwise places on the side. TAPS, unless 0, is the kernel's size on both
 * axes, and STEP the distance in memory between its lanes.
 */
#include "lib/tasks.cl"
#include "ops/gemm/image.cl"

#define WINDOW_WEIGHTED_SUM 0
#define WINDOW_MAX 1
#define WINDOW_MEAN 2

#define PADDING (REDUCTION == WINDOW_MAX ? -REAL_INFINITY : REAL(0.0))

typedef struct {
    index_t size, outputs, kernel_size, stride, dilation, pad;
    index_t low, high; /* The coordinates that count in a mean's divisor. */
    index_t image_stride, weight_stride, out_stride;
    index_t run, runs; /* The outputs that one work-item takes, and how many such runs there are. */
} window_axis;

typedef struct {
    index_t offset, channel_stride;
} window_operand;

typedef struct {
    window_axis walk, side;
    window_operand image, weight, out, bias;
    index_t channel_count, channel_runs, image_batch_stride, out_batch_stride, max_offset;
    index_t task_count, item_tasks; /* Each kernel says what a piece of its work is. */
} window_args;

INLINE vector_t window_reduce(vector_t total, vector_t x, vector_t weight)
{
#if REDUCTION == WINDOW_MAX
    return FN(op_maximum)(total, x);
#else
    return REDUCTION == WINDOW_WEIGHTED_SUM ? multiply_add(x, weight, total) : total + x;
#endif
}

INLINE int window_start(const window_axis *a, index_t output)
{
    return output * a->stride - a->pad;
}
