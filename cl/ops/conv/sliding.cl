/*
 * A window that slides over each channel by itself: depthwise convolution, and pooling. IMAGE is
 * the input, and B the weight.
 *
 * It moves along the `walk` axis, at each place on the `side` axis. A vector's lanes are channels
 * if ALONG_CHANNELS, and otherwise places on the side. TAPS, unless 0, is the kernel's size on both
 * axes, and STEP the distance in memory between its lanes.
 */
#include "lib/tasks.cl"
#include "ops/conv/image.cl"

#define WEIGHTED 0
#define MAXIMUM 1
#define MEAN 2

#define PADDING (FOLD == MAXIMUM ? -REAL_INFINITY : REAL(0.0))

typedef struct {
    index_t size, outputs, taps, stride, dilation, before;
    index_t low, high; /* The coordinates that count in a mean's divisor. */
    index_t image_pitch, weight_pitch, out_pitch;
    index_t run, runs; /* The outputs that one work-item takes, and how many such runs there are. */
} axis;

typedef struct {
    index_t offset, channel_stride;
} channels;

typedef struct {
    axis walk, side;
    channels image, weight, out, bias;
    index_t channel_count, channel_runs, image_stride, out_stride, last;
    index_t piece_count, item_pieces; /* Each kernel says what a piece of its work is. */
} sliding;

INLINE vector_t fold(vector_t total, vector_t x, vector_t weight)
{
#if FOLD == MAXIMUM
    return FN(op_maximum)(total, x);
#else
    return FOLD == WEIGHTED ? add_product(x, weight, total) : total + x;
#endif
}

INLINE int start_of(const axis *a, index_t output)
{
    return output * a->stride - a->before;
}
