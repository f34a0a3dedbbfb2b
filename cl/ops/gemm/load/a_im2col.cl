/* A is an image, and M its output pixels. Any strides work, and channels-last ones are fastest. */
#include "ops/gemm/load/a_stage.cl"
#include "ops/gemm/load/im2col.cl"

#if !SCHEDULE_CPU

typedef im2col_patch a_line;
typedef im2col_walk a_walk;
typedef im2col_stored a_stored;

INLINE void a_line_at(a_line *line, const gemm_args *p, index_t origin, index_t row)
{
    im2col_patch_at(line, &p->image, origin, row);
}

INLINE void a_walk_from(a_walk *walk, const gemm_args *p, index_t k, int step)
{
    im2col_walk_from(walk, &p->image, true, k, step);
}

INLINE void a_walk_on(a_walk *walk, const gemm_args *p)
{
    im2col_walk_on(walk, &p->image, true);
}

INLINE vector_t a_widen(const a_stored *x)
{
    return im2col_widen(x);
}

/* Along K. If the image is aligned, the lanes are adjacent channels of one tap. */
INLINE void a_fetch(a_stored *x, const __global A_t *a, const gemm_args *p, const a_line *line,
                    const a_walk *walk)
{
    const im2col_args *w = &p->image;
#if A_IS_ALIGNED
    x->lanes = READ_UP_TO(A_vector, a, im2col_offset(w, line, &walk->k), p->a.max_offset & -WIDTH);
    x->is_inside = -(int)im2col_is_inside(w, true, line, &walk->k);
#else
    im2col_k k = {walk->k.channel, walk->k.ky, walk->k.kx};
    A_t lanes[WIDTH];
    int is_inside[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++, im2col_add(&k, w, true, 1, 0, 0)) {
        is_inside[i] = -(int)im2col_is_inside(w, true, line, &k);
        lanes[i] = READ_UP_TO(A_t, a, im2col_offset(w, line, &k), p->a.max_offset);
    }
    x->lanes = FROM_LANES(A_vector, lanes);
    x->is_inside = FROM_LANES(i32_vector, is_inside);
#endif
}

#else

/* Any patch, one tap at a time. `corner` is the offset of its first tap, at y and x. */
OUT_OF_LINE void stage_taps(__local lane_t *to, const __global A_t *a, const gemm_args *p,
                            index_t corner, int y, int x, k_range chunk)
{
    const im2col_args *w = &p->image;
    int channels = w->channels, skipped = (int)chunk.first % channels;
    int tap = (int)chunk.first / channels;
    int ky = tap / (int)w->kernel_size[1], kx = tap % (int)w->kernel_size[1];
    for (int done = 0; done < chunk.count; skipped = 0) {
        int count = least(channels - skipped, chunk.count - done);
        int dy = ky * w->dilation[0], dx = kx * w->dilation[1];
        if (IS_WITHIN(y + dy, w->size[0]) && IS_WITHIN(x + dx, w->size[1])) {
            index_t at = corner + dy * w->pixel_stride[0] + dx * w->pixel_stride[1];
            stage_run(to + done, a, p, at + skipped * w->channel_stride, w->channel_stride, count);
        } else {
            stage_zeros(to + done, count);
        }
        done += count;
        if (++kx == w->kernel_size[1]) {
            kx = 0;
            ky++;
        }
    }
}

/* Away from the padding, all taps with one ky are usually contiguous, and are copied at once. */
OUT_OF_LINE void a_stage_rows(__local lane_t *to, index_t row_stride, const __global A_t *a,
                              const gemm_args *p, index_t origin, index_t row, int rows,
                              k_range chunk)
{
    const im2col_args w = p->image;
    int line = w.channels * w.kernel_size[1];
    index_t line_stride = w.dilation[0] * w.pixel_stride[0];
    bool has_lines = w.channel_stride == 1 && line_stride >= 0 &&
                     (w.kernel_size[1] == 1 || w.dilation[1] * w.pixel_stride[1] == w.channels);
    index_t last_corner =
        p->a.max_offset - (w.kernel_size[0] - 1) * line_stride - (line + WIDTH - 2);
    int last_y = w.size[0] - 1 - (w.kernel_size[0] - 1) * w.dilation[0];
    int last_x = w.size[1] - 1 - (w.kernel_size[1] - 1) * w.dilation[1];
    int first_line = (int)chunk.first / line, skipped = (int)chunk.first % line;

    int out_y = row / w.output_width, out_x = row % w.output_width;
    NO_UNROLL
    for (int r = 0; r < rows; r++, to += row_stride) {
        int y = im2col_coordinate(&w, 0, out_y, 0), x = im2col_coordinate(&w, 1, out_x, 0);
        index_t corner = origin + y * w.pixel_stride[0] + x * w.pixel_stride[1];
        if (has_lines && y >= 0 && y <= last_y && x >= 0 && x <= last_x && corner <= last_corner) {
            const __global A_t *from = a + corner + first_line * line_stride;
            for (int done = 0, skip = skipped; done < chunk.count; from += line_stride, skip = 0) {
                int count = least(line - skip, chunk.count - done);
                stage_vectors(to + done, from + skip, count);
                done += count;
            }
        } else {
            stage_taps(to, a, p, corner, y, x, chunk);
        }
        if (++out_x == w.output_width) {
            out_x = 0;
            out_y++;
        }
    }
}

#endif
