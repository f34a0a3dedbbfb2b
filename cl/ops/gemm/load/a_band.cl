/*
 * In place of a_im2col.cl, for cpu.cl where patches overlap. A band is one local copy of the image
 * rows that a block of M covers: in the type of the sums, with the channels last, and with the
 * padding written out. Of a block within one row of the output, it has only the columns covered.
 *
 * A patch is then evenly spaced runs of the band: one for each ky, or one for each kx if the window
 * is dilated along x. Such a window must have a height of 1.
 */
#include "ops/gemm/load/a_stage.cl"
#include "ops/gemm/load/im2col.cl"

typedef struct {
    const __local lane_t *lines;
    index_t row_stride;
    index_t first_y, first_x; /* The output whose window starts on the first element. */
    index_t run, gap;         /* The elements in each run of a patch, and between two. */
} band;

INLINE void stage_pixels(__local lane_t *to, const __global A_t *a, const gemm_args *p, index_t at,
                         int pixels)
{
    const im2col_args *w = &p->image;
    int channels = w->channels;
    if (w->channel_stride == 1) {
        int together = w->pixel_stride[1] == channels ? pixels : 1;
        NO_UNROLL
        for (int x = 0; x < pixels; x += together)
            stage_run(to + x * channels, a, p, at + x * w->pixel_stride[1], 1, together * channels);
        return;
    }
    NO_UNROLL
    for (int c = 0; c < channels; c++, at += w->channel_stride) {
        NO_UNROLL
        for (int x = 0; x < pixels; x++)
            to[x * channels + c] = LOAD_A_STRIDED(a + at + x * w->pixel_stride[1], 0, 1).s0;
    }
}

/* For the patches from `first` to `last`. It writes up to a vector past the last line. */
OUT_OF_LINE band stage_band(__local lane_t *to, const __global A_t *a, const gemm_args *p,
                            index_t origin, index_t first, index_t last)
{
    const im2col_args *w = &p->image;
    index_t first_y = first / w->output_width, last_y = last / w->output_width;
    index_t first_x = first_y == last_y ? first % w->output_width : 0;
    index_t last_x = first_y == last_y ? last % w->output_width : w->output_width - 1;
    int channels = w->channels, x = im2col_coordinate(w, 1, first_x, 0);
    int width = im2col_coordinate(w, 1, last_x, w->kernel_size[1] - 1) + 1 - x;
    int left = clamp(-x, 0, width), inside = clamp((int)w->size[1] - x, left, width) - left;

    bool is_dilated = w->dilation[1] > 1 && w->kernel_size[1] > 1;
    band b = {to, width * channels, first_y, first_x, channels, (w->dilation[1] - 1) * channels};
    if (!is_dilated) {
        b.run = w->kernel_size[1] * channels;
        b.gap = w->dilation[0] * b.row_stride - b.run;
    }
    origin += (x + left) * w->pixel_stride[1];
    int bottom = im2col_coordinate(w, 0, last_y, w->kernel_size[0] - 1);
    NO_UNROLL
    for (int y = im2col_coordinate(w, 0, first_y, 0); y <= bottom; y++, to += b.row_stride) {
        int pixels = IS_WITHIN(y, w->size[0]) ? inside : 0;
        stage_zeros(to, left * channels);
        stage_pixels(to + left * channels, a, p, origin + y * w->pixel_stride[0], pixels);
        stage_zeros(to + (left + pixels) * channels, (width - left - pixels) * channels);
    }
    return b;
}
