/*
 * Implicit im2col: an image stands for the matrix of its patches, which is never written out. One
 * axis of the matrix is the output's pixels. The other, K, is what the window covers at each: in
 * the order (ky, kx, channel) for A, and (channel, ky, kx) for B. A tap is one (ky, kx).
 */
#include "ops/gemm/gemm.cl"
#include "ops/gemm/image.cl"

/* The input coordinate that an output coordinate reads at a tap, along y (axis 0) or x. */
INLINE int im2col_coordinate(const im2col_args *w, int axis, index_t output, index_t tap)
{
    return output * w->stride[axis] + tap * w->dilation[axis] - w->pad[axis];
}

#if !SCHEDULE_CPU

/*
 * `channels_last` is a constant, which says in which order K is. WINDOW_IS_SMALL says that the
 * window has at most MAX_SMALL_WINDOW taps each way.
 */

/* What one pixel of the output reads. Its first tap may be in the padding. */
typedef struct {
    index_t offset;
#if WINDOW_IS_SMALL
    uint padding; /* A bit for each ky, and then for each kx, that is in the padding. */
#else
    int y, x;
#endif
} im2col_patch;

/* One more bit of `padding`, which is always set. */
#define PAST_THE_END (1u << 2 * MAX_SMALL_WINDOW)

/* A bit for each tap along y (axis 0) or x whose coordinate is below `limit`. */
INLINE uint im2col_taps_below(const im2col_args *w, int axis, int first, int limit)
{
    uint count = first < limit ? ((uint)limit - first - 1) / (uint)w->dilation[axis] + 1 : 0;
    return (1u << min(count, (uint)MAX_SMALL_WINDOW)) - 1;
}

INLINE void im2col_patch_at(im2col_patch *patch, const im2col_args *w, index_t origin,
                            index_t pixel)
{
    int y = im2col_coordinate(w, 0, pixel / w->output_width, 0);
    int x = im2col_coordinate(w, 1, pixel % w->output_width, 0);
    patch->offset = origin + y * w->pixel_stride[0] + x * w->pixel_stride[1];
#if WINDOW_IS_SMALL
    uint rows = im2col_taps_below(w, 0, y, w->size[0]) - im2col_taps_below(w, 0, y, 0);
    uint columns = im2col_taps_below(w, 1, x, w->size[1]) - im2col_taps_below(w, 1, x, 0);
    patch->padding = ~(rows | columns << MAX_SMALL_WINDOW);
#else
    patch->y = y;
    patch->x = x;
#endif
}

/* A k as three digits, so that moving along K takes additions and carries, and no division. */
typedef struct {
    index_t channel, ky, kx;
} im2col_k;

INLINE void im2col_digits(im2col_k *digits, const im2col_args *w, bool channels_last, index_t k)
{
    index_t area = w->kernel_size[0] * w->kernel_size[1];
    index_t tap = channels_last ? k / w->channels : k % area;
    digits->channel = channels_last ? k % w->channels : k / area;
    digits->ky = tap / w->kernel_size[1];
    digits->kx = tap % w->kernel_size[1];
}

/* Bring a digit below its base, and return the carry. It is less than twice the base. */
INLINE int im2col_carry(index_t *digit, index_t base)
{
    bool carries = *digit >= base;
    *digit -= carries ? base : 0;
    return carries;
}

INLINE void im2col_add(im2col_k *k, const im2col_args *w, bool channels_last, index_t channel,
                       index_t ky, index_t kx)
{
    channel += k->channel;
    kx += k->kx + (channels_last ? im2col_carry(&channel, w->channels) : 0);
    ky += k->ky + im2col_carry(&kx, w->kernel_size[1]);
    k->channel = channel + (channels_last ? 0 : im2col_carry(&ky, w->kernel_size[0]));
    k->ky = ky;
    k->kx = kx;
}

typedef struct {
    im2col_k k, step;
} im2col_walk;

INLINE void im2col_walk_from(im2col_walk *walk, const im2col_args *w, bool channels_last, index_t k,
                             int step)
{
    im2col_digits(&walk->k, w, channels_last, k);
    im2col_digits(&walk->step, w, channels_last, step);
}

INLINE void im2col_walk_on(im2col_walk *walk, const im2col_args *w, bool channels_last)
{
    im2col_add(&walk->k, w, channels_last, walk->step.channel, walk->step.ky, walk->step.kx);
}

/* Whether a patch's element k is in the image, and neither padding nor past the end of K. */
INLINE bool im2col_is_inside(const im2col_args *w, bool channels_last, const im2col_patch *patch,
                             const im2col_k *k)
{
    bool is_term = channels_last ? k->ky < w->kernel_size[0] : k->channel < w->channels;
#if WINDOW_IS_SMALL
    uint tap = 1u << k->ky | 1u << MAX_SMALL_WINDOW << k->kx;
    return !(patch->padding & (is_term ? tap : PAST_THE_END));
#else
    uint y = patch->y + (uint)k->ky * (uint)w->dilation[0];
    uint x = patch->x + (uint)k->kx * (uint)w->dilation[1];
    return is_term & (y < (uint)w->size[0]) & (x < (uint)w->size[1]);
#endif
}

/* Of a patch's element k. If that is not inside, this may be outside the buffer. */
INLINE index_t im2col_offset(const im2col_args *w, const im2col_patch *patch, const im2col_k *k)
{
    return patch->offset +
           (k->channel * w->channel_stride + k->ky * w->tap_stride[0] + k->kx * w->tap_stride[1]);
}

typedef struct {
    IMAGE_vector lanes;
    i32_vector is_inside;
} im2col_stored;

INLINE vector_t im2col_widen(const im2col_stored *x)
{
    return select_lanes(x->is_inside, WIDEN_IMAGE(x->lanes), 0);
}

#endif
