/* B is an image, and N its output pixels. Any strides work, and channels-first are fastest. */
#include "ops/gemm/load/im2col.cl"

#if !SCHEDULE_CPU

typedef struct {
    im2col_patch patches[WIDTH];
} b_line;

typedef im2col_walk b_walk;
typedef im2col_stored b_stored;

INLINE void b_line_at(b_line *line, const gemm_args *p, index_t origin, index_t column)
{
    UNROLL
    for (int i = 0; i < WIDTH; i++)
        im2col_patch_at(&line->patches[i], &p->image, origin, least(column + i, p->n - 1));
}

INLINE void b_walk_from(b_walk *walk, const gemm_args *p, index_t k, int step)
{
    im2col_walk_from(walk, &p->image, false, k, step);
}

INLINE void b_walk_on(b_walk *walk, const gemm_args *p)
{
    im2col_walk_on(walk, &p->image, false);
}

INLINE vector_t b_widen(const b_stored *x)
{
    return im2col_widen(x);
}

/* Along N, with a pixel in each lane. */
INLINE void b_fetch(b_stored *x, const __global B_t *b, const gemm_args *p, const b_line *line,
                    const b_walk *walk)
{
    const im2col_args *w = &p->image;
    B_t lanes[WIDTH];
    int is_inside[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        const im2col_patch *patch = &line->patches[i];
        is_inside[i] = -(int)im2col_is_inside(w, false, patch, &walk->k);
        lanes[i] = READ_UP_TO(B_t, b, im2col_offset(w, patch, &walk->k), p->b.max_offset);
    }
    x->lanes = FROM_LANES(B_vector, lanes);
    x->is_inside = FROM_LANES(i32_vector, is_inside);
}

#else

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
