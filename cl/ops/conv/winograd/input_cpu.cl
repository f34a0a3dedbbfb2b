/* The first launch of Winograd's method. A work-item transforms the input of `run` tiles. */
#include "ops/conv/winograd/tiles.cl"

/* What a tile reads along one axis, for one segment. Padding has the offset 0, and is masked. */
typedef struct {
    index_t offsets[POINTS];
    int masks[POINTS];
} axis_reach;

/* Returns whether there is no padding. */
INLINE bool find_reach(axis_reach *reach, const winograd_axis *a, int points, int output,
                       int segment)
{
    bool is_whole = true;
    UNROLL
    for (int i = 0; i < points; i++) {
        index_t at = input_coordinate(a, output, segment * a->segment_taps + i);
        reach->masks[i] = -(int)is_in_image(a, at);
        reach->offsets[i] = (at & reach->masks[i]) * a->image_stride;
        is_whole &= is_in_image(a, at);
    }
    return is_whole;
}

/* One vector of channels. `is_whole` is a constant. */
INLINE void transform_patch(__global lane_t *to, index_t plane, const __global A_t *image,
                            const axis_reach *y, const axis_reach *x, bool is_whole)
{
    vector_t lines[POINTS_Y][POINTS];
    UNROLL
    for (int j = 0; j < POINTS; j++) {
        vector_t column[POINTS];
        UNROLL
        for (int i = 0; i < POINTS_Y; i++)
            column[i] = select_lanes(is_whole ? -1 : y->masks[i] & x->masks[j],
                                     LOAD_A(image + x->offsets[j] + y->offsets[i], 1, WIDTH), 0);
        if (IS_SQUARE)
            transform_input(column);
        UNROLL
        for (int i = 0; i < POINTS_Y; i++)
            lines[i][j] = column[i];
    }
    UNROLL
    for (int i = 0; i < POINTS_Y; i++) {
        transform_input(lines[i]);
        UNROLL
        for (int j = 0; j < POINTS; j++, to += plane)
            VSTORE(lines[i][j], 0, to);
    }
}

OUT_OF_LINE void transform_tile(__global lane_t *transformed, const __global A_t *image,
                                const winograd_args *p, index_t tile)
{
    tile_corner corner = corner_of(p, tile);
    image += p->image.offset + corner.image * p->image.batch_stride;
    transformed += chunk_offset(p, tile / p->block_tiles, 0) + tile % p->block_tiles * p->chunk_k;
    index_t plane = p->plane, ahead = pixels_ahead(p) * p->x.image_stride, k = 0;
    NO_UNROLL
    for (int segment_y = 0; segment_y < p->y.segments; segment_y++) {
        NO_UNROLL
        for (int segment_x = 0; segment_x < p->x.segments; segment_x++) {
            axis_reach y, x;
            bool is_whole = find_reach(&y, &p->y, POINTS_Y, corner.y, segment_y) &
                            find_reach(&x, &p->x, POINTS, corner.x, segment_x);
            NO_UNROLL
            for (index_t channel = 0; channel < p->channels; channel += WIDTH) {
                if (!IS_SQUARE) {
                    UNROLL
                    for (int j = 0; j < POINTS; j++)
                        FETCH_FAR(image + ahead + channel + y.offsets[0] + x.offsets[j]);
                }
                if (is_whole)
                    transform_patch(transformed + k, plane, image + channel, &y, &x, true);
                else
                    transform_patch(transformed + k, plane, image + channel, &y, &x, false);
                k += WIDTH;
                if (k == p->chunk_k) {
                    k = 0;
                    transformed += POSITIONS * plane;
                }
            }
        }
    }
}

__kernel void winograd_input(const __global A_t *restrict image,
                             __global lane_t *restrict transformed, const winograd_args p,
                             const index_t run LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t first = get_global_id(0) * run;
    NO_UNROLL
    for (index_t tile = first; tile < least(first + run, p.tiles); tile++)
        transform_tile(transformed, image, &p, tile);
    KERNEL_EXIT
}
