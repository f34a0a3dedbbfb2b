/* B is an image, and N its output pixels. Any strides work, and channels-first are fastest. */
#include "ops/gemm/load/im2col.cl"

INLINE vector_t b_fetch(const __global B_t *b, const gemm_args *p, index_t column, index_t k,
                        int lanes)
{
    return im2col_fetch(b, &p->image, false, column, k, lanes);
}

#if SCHEDULE_CPU

#define B_PACKS_ITS_PANELS

/* The lanes of one vector whose pixels are in one row of the output. */
typedef struct {
    i32_vector lanes;
    index_t y, x;  /* x is that of lane 0, which may be before the row. */
    bool is_first; /* Of its vector. */
} row_segment;

/* One tap of `count` channels, which are `spacing` vectors apart in the panel. */
INLINE void pack_tap(__local vector_t *to, index_t spacing, int count, const __global B_t *b,
                     const gemm_args *p, index_t origin, const row_segment *segment, int ky, int kx)
{
    const im2col_args *w = &p->image;
    int y = im2col_coordinate(w, 0, segment->y, ky), x = im2col_coordinate(w, 1, segment->x, kx);
    i32_vector wanted = segment->lanes &
                        IS_WITHIN(x + LANE_NUMBERS * (int)w->stride[1], w->size[1]) &
                        -(int)IS_WITHIN(y, w->size[0]);
    index_t at = origin + y * w->pixel_stride[0] + x * w->pixel_stride[1],
            step = w->stride[1] * w->pixel_stride[1];
    index_t channel_stride = w->channel_stride, span = (count - 1) * channel_stride;
    if (image_can_load_whole(at + least(span, 0), at + greatest(span, 0), step, p->b.max_offset)) {
        NO_UNROLL
        for (int i = 0; i < count; i++, at += channel_stride, to += spacing)
            *to = select_lanes(wanted, image_load_whole(b, at, step), segment->is_first ? 0 : *to);
        return;
    }
    NO_UNROLL
    for (int i = 0; i < count; i++, at += channel_stride, to += spacing)
        *to = select_lanes(wanted, image_load(b, at, step, wanted, p->b.max_offset),
                           segment->is_first ? 0 : *to);
}

/* Tap by tap, since a tap's lanes and offset are the same in every channel. */
INLINE void pack_segment(__local vector_t *to, const __global B_t *b, const gemm_args *p,
                         index_t origin, const row_segment *segment, k_range chunk)
{
    const im2col_args *w = &p->image;
    int area = w->kernel_size[0] * w->kernel_size[1], tap = chunk.first % area;
    int ky = tap / (int)w->kernel_size[1], kx = tap % (int)w->kernel_size[1];
    int rounds = chunk.count / area, rest = chunk.count % area;
    origin += chunk.first / area * w->channel_stride;
    for (int k = 0; k < least(area, chunk.count); k++) {
        pack_tap(to + k * TILE_VECTORS, area * TILE_VECTORS, rounds + (k < rest), b, p, origin,
                 segment, ky, kx);
        if (++kx < w->kernel_size[1])
            continue;
        kx = 0;
        if (++ky == w->kernel_size[0]) {
            ky = 0;
            origin += w->channel_stride;
        }
    }
}

INLINE void b_pack_panel(__local vector_t *panel, const __global B_t *b, const gemm_args *p,
                         index_t origin, n_range columns, k_range chunk)
{
    index_t width = p->image.output_width;
    for (int done = 0; done < columns.count;) {
        index_t y = (columns.first + done) / width, x = (columns.first + done) % width;
        int low = done % WIDTH;
        int high = least(low + least(width - x, columns.count - done), WIDTH);
        row_segment segment = {(LANE_NUMBERS >= low) & (LANE_NUMBERS < high), y, x - low, low == 0};
        pack_segment(panel + done / WIDTH, b, p, origin, &segment, chunk);
        done += high - low;
    }
}

#endif
