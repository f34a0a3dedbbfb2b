/*
 * The cpu schedule's copies of a panel of b, for a chunk of depth, in the type of the sums. A panel
 * has TILE_VECTORS vectors for each step of depth. Lanes past the last column are zero, lest what
 * lies there be a denormal and slow the tile down.
 */
#include "ops/gemm/gemm.cl"

/* A part of a product's depth. */
typedef struct {
    index_t first;
    int count;
} k_range;

/* The columns of a panel. */
typedef struct {
    index_t first;
    int count, vectors;
} n_range;

#if B_FORM == ACROSS_DEPTH

INLINE void pack_b(__local vector_t *panel, const __global B_t *b, const gemm_args *p,
                   index_t origin, n_range columns, k_range chunk)
{
    index_t stride = p->b.column_stride, k_stride = p->b.row_stride;
    index_t at = origin + columns.first * stride + chunk.first * k_stride;
    int whole = stride == 1 ? columns.count / WIDTH : 0;
    for (int k = 0; k < chunk.count; k++, at += k_stride, panel += TILE_VECTORS) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            if (v < whole)
                panel[v] = LOAD_B(b + at + v * WIDTH, 1, WIDTH);
        NO_UNROLL
        for (int v = whole; v < columns.vectors; v++) {
            int lanes = least(columns.count - v * WIDTH, WIDTH);
            index_t from = at + v * WIDTH * stride;
            bool may_overrun = stride == 1 && from + WIDTH - 1 <= p->b.max_offset;
            panel[v] = keep_first_lanes(may_overrun ? LOAD_B(b + from, 1, WIDTH)
                                                    : LOAD_B_STRIDED(b + from, stride, lanes),
                                        lanes);
        }
    }
}

#elif B_FORM == ALONG_DEPTH

/* Each round moves one bit of the lane's number to the vector's. */
INLINE void transpose(vector_t x[WIDTH])
{
    UNROLL
    for (int round = 1; round < WIDTH; round *= 2) {
        vector_t y[WIDTH];
        UNROLL
        for (int i = 0; i < WIDTH / 2; i++) {
            y[i] = (vector_t)(x[2 * i].even, x[2 * i + 1].even);
            y[i + WIDTH / 2] = (vector_t)(x[2 * i].odd, x[2 * i + 1].odd);
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            x[i] = y[i];
    }
}

INLINE void pack_b(__local vector_t *panel, const __global B_t *b, const gemm_args *p,
                   index_t origin, n_range columns, k_range chunk)
{
    index_t stride = p->b.column_stride;
    for (int v = 0; v < columns.vectors; v++) {
        const __global B_t *from = b + origin + (columns.first + v * WIDTH) * stride + chunk.first;
        int lanes = least(columns.count - v * WIDTH, WIDTH), k = 0;
        for (; k + WIDTH <= chunk.count; k += WIDTH) {
            vector_t square[WIDTH];
            UNROLL
            for (int i = 0; i < WIDTH; i++)
                square[i] = i < lanes ? LOAD_B(from + i * stride + k, 1, WIDTH) : 0;
            transpose(square);
            UNROLL
            for (int i = 0; i < WIDTH; i++)
                panel[(k + i) * TILE_VECTORS + v] = square[i];
        }
        NO_UNROLL
        for (; k < chunk.count; k++)
            panel[k * TILE_VECTORS + v] =
                keep_first_lanes(LOAD_B_STRIDED(from + k, stride, lanes), lanes);
    }
}

#elif B_FORM == PATCHES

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
    index_t k_stride = w->channel_stride, span = (count - 1) * k_stride;
    if (image_can_load_whole(at + least(span, 0), at + greatest(span, 0), step, p->b.max_offset)) {
        NO_UNROLL
        for (int i = 0; i < count; i++, at += k_stride, to += spacing)
            *to = select_lanes(wanted, image_load_whole(b, at, step), segment->is_first ? 0 : *to);
        return;
    }
    NO_UNROLL
    for (int i = 0; i < count; i++, at += k_stride, to += spacing)
        *to = select_lanes(wanted, image_load(b, at, step, wanted, p->b.max_offset),
                           segment->is_first ? 0 : *to);
}

/* Tap by tap, since a tap's lanes and place are the same in every channel. */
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

INLINE void pack_b(__local vector_t *panel, const __global B_t *b, const gemm_args *p,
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
