/*
 * In place of a_im2col.cl, for cpu.cl where patches overlap. A band is one local copy of the image
 * rows that a block of M covers: in the type of the sums, with the channels last, and with the
 * padding written out. A patch is then one contiguous run of the band for each ky.
 */
#include "ops/gemm/load/a_stage.cl"
#include "ops/gemm/load/im2col.cl"

typedef struct {
    const __local lane_t *lines;
    index_t row_stride;
    index_t first_y; /* The row of the output whose windows start on the first line. */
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
    int channels = w->channels, width = (w->output_width - 1) * w->stride[1] + w->kernel_size[1];
    int left = least(w->pad[1], width), inside = least(w->size[1], width - left);
    band b = {to, width * channels, first / w->output_width};
    int bottom = im2col_coordinate(w, 0, last / w->output_width, w->kernel_size[0] - 1);
    NO_UNROLL
    for (int y = im2col_coordinate(w, 0, b.first_y, 0); y <= bottom; y++, to += b.row_stride) {
        int pixels = IS_WITHIN(y, w->size[0]) ? inside : 0;
        stage_zeros(to, left * channels);
        stage_pixels(to + left * channels, a, p, origin + y * w->pixel_stride[0], pixels);
        stage_zeros(to + (left + pixels) * channels, (width - left - pixels) * channels);
    }
    return b;
}
