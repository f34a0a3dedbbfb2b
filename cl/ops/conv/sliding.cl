/*
 * What window.cl and stencil_cpu.cl share: a window that slides over each channel by itself, for
 * depthwise convolution and pooling. IMAGE is the input, and B the weight.
 *
 * A task moves the window along one spatial axis, the `walk`. The other is the `side`.
 *
 *   ALONG_CHANNELS   a vector's lanes   walk   side
 *   1                channels           x      y
 *   0                pixels along x     y      x
 *
 * REDUCTION is a window_reduction. If KERNEL_SIZE is not 0, the window is a square of that size,
 * and a vector's lanes are LANE_STRIDE apart in the image. A tap is one position in the window.
 */
#include "lib/tasks.cl"
#include "ops/conv/args.h"
#include "ops/gemm/epilogue.cl"
#include "ops/gemm/image.cl"

#define PADDING (REDUCTION == WINDOW_MAX ? -REAL_INFINITY : REAL(0.0))

/* The weights of one tap, for lanes whose channels are `stride` apart. A pool has none. */
INLINE vector_t window_load_weight(const __global B_t *weight, const window_args *s,
                                   index_t walk_tap, index_t side_tap, index_t stride, int lanes)
{
    if (REDUCTION != WINDOW_WEIGHTED_SUM)
        return 0;
    const __global B_t *p =
        weight + walk_tap * s->walk.weight_stride + side_tap * s->side.weight_stride;
    return ALONG_CHANNELS ? LOAD(B, p, stride, lanes) : LOAD_B_STRIDED(p, 0, 1);
}

INLINE vector_t window_reduce(vector_t total, vector_t x, vector_t weight)
{
    if (REDUCTION == WINDOW_MAX)
        return FN(op_maximum)(total, x);
    return REDUCTION == WINDOW_WEIGHTED_SUM ? multiply_add(x, weight, total) : total + x;
}

/* The coordinate of an output's first tap. It is negative in the padding. */
INLINE int window_start(const window_axis *a, index_t output)
{
    return output * a->stride - a->pad;
}
