/* The cpu schedule's copies of a tile's rows of a, for a chunk of depth, in the type of the sums.
 */
#include "ops/gemm/pack.cl"

#if STAGES_A

INLINE void put(__local lane_t *to, vector_t x)
{
#ifdef __clang__
    typedef vector_t __attribute__((aligned(sizeof(lane_t)))) unaligned;
    *(__local unaligned *)to = x;
#else
    PASTE(vstore, WIDTH)(x, 0, to);
#endif
}

/* These three write up to a vector too much. The first reads it too. */
INLINE void stage_vectors(__local lane_t *to, const __global A_t *from, int count)
{
    NO_UNROLL
    for (int i = 0; i < count; i += WIDTH)
        put(to + i, LOAD_A(from + i, 1, WIDTH));
}

INLINE void stage_zeros(__local lane_t *to, int count)
{
    NO_UNROLL
    for (int i = 0; i < count; i += WIDTH)
        put(to + i, 0);
}

INLINE void stage_run(__local lane_t *to, const __global A_t *a, const product *p, index_t at,
                      index_t stride, int count)
{
    bool may_overrun = at + count + WIDTH - 2 <= p->a.last;
    int by_vectors = stride != 1 ? 0 : may_overrun ? count : count / WIDTH * WIDTH;
    stage_vectors(to, a + at, by_vectors);
    NO_UNROLL
    for (int i = by_vectors; i < count; i += WIDTH)
        put(to + i, LOAD_A_STRIDED(a + at + i * stride, stride, least(count - i, WIDTH)));
}

#if A_FORM == PATCHES

/* Any patch, one tap at a time. `corner` is the place of its first tap, at y and x. */
OUT_OF_LINE void stage_taps(__local lane_t *to, const __global A_t *a, const product *p,
                            index_t corner, int y, int x, chunk depth)
{
    const patches *w = &p->image;
    int channels = w->channels, skipped = (int)depth.first % channels;
    int tap = (int)depth.first / channels;
    int tap_y = tap / (int)w->taps[1], tap_x = tap % (int)w->taps[1];
    for (int done = 0; done < depth.count; skipped = 0) {
        int count = least(channels - skipped, depth.count - done);
        int down = tap_y * w->dilation[0], across = tap_x * w->dilation[1];
        if (IS_WITHIN(y + down, w->size[0]) && IS_WITHIN(x + across, w->size[1])) {
            index_t at = corner + down * w->pitch[0] + across * w->pitch[1];
            stage_run(to + done, a, p, at + skipped * w->channel_stride, w->channel_stride, count);
        } else {
            stage_zeros(to + done, count);
        }
        done += count;
        if (++tap_x == w->taps[1]) {
            tap_x = 0;
            tap_y++;
        }
    }
}

/* In a patch without padding, a whole line of taps is usually one stretch of memory. */
OUT_OF_LINE void stage_rows(__local lane_t *to, index_t pitch, const __global A_t *a,
                            const product *p, index_t origin, index_t row, int rows, chunk depth)
{
    const patches w = p->image;
    int line = w.channels * w.taps[1];
    index_t line_pitch = w.dilation[0] * w.pitch[0];
    bool has_lines = w.channel_stride == 1 && line_pitch >= 0 &&
                     (w.taps[1] == 1 || w.dilation[1] * w.pitch[1] == w.channels);
    index_t last_corner = p->a.last - (w.taps[0] - 1) * line_pitch - (line + WIDTH - 2);
    int last_y = w.size[0] - 1 - (w.taps[0] - 1) * w.dilation[0];
    int last_x = w.size[1] - 1 - (w.taps[1] - 1) * w.dilation[1];
    int first_line = (int)depth.first / line, skipped = (int)depth.first % line;

    int out_y = row / w.output_width, out_x = row % w.output_width;
    NO_UNROLL
    for (int r = 0; r < rows; r++, to += pitch) {
        int y = under_tap(&w, 0, out_y, 0), x = under_tap(&w, 1, out_x, 0);
        index_t corner = origin + y * w.pitch[0] + x * w.pitch[1];
        if (has_lines && y >= 0 && y <= last_y && x >= 0 && x <= last_x && corner <= last_corner) {
            const __global A_t *from = a + corner + first_line * line_pitch;
            for (int done = 0, skip = skipped; done < depth.count; from += line_pitch, skip = 0) {
                int count = least(line - skip, depth.count - done);
                stage_vectors(to + done, from + skip, count);
                done += count;
            }
        } else {
            stage_taps(to, a, p, corner, y, x, depth);
        }
        if (++out_x == w.output_width) {
            out_x = 0;
            out_y++;
        }
    }
}

#else

INLINE void stage_rows(__local lane_t *to, index_t pitch, const __global A_t *a, const product *p,
                       index_t origin, index_t row, int rows, chunk depth)
{
    NO_UNROLL
    for (int r = 0; r < rows; r++)
        stage_run(to + r * pitch, a, p, place_in(&p->a, origin, row + r, depth.first),
                  p->a.column_stride, depth.count);
}

#endif
#endif
