/*
 * A 3 by 3 window in the cpu schedule, for weighted sums and maxima. WALK_STRIDE is 1 or 2.
 *
 * A *line* is the three vectors across the side, at one coordinate of the walk. It is loaded once,
 * and stays in registers for all the windows that cover it. A piece of work is a short run of steps
 * along the walk, for all the vectors that are adjacent in memory there.
 */
#include "ops/conv/sliding.cl"

typedef struct {
    vector_t at[3];
} line;

/* Where one vector's lines are. */
typedef struct {
    const __global IMAGE_t *image;
    index_t places[3]; /* At coordinate 0 of the walk. */
    i32_vector wanted[3];
} track;

/* `fits` is a constant, which says that whole vectors can be read from every line. */
INLINE line load_line(const sliding *s, const track *t, int coordinate, bool fits)
{
    line l;
    UNROLL
    for (int j = 0; j < 3; j++)
        l.at[j] = PADDING;
    if (IS_WITHIN(coordinate, s->walk.size)) {
        UNROLL
        for (int j = 0; j < 3; j++) {
            index_t at = t->places[j] + coordinate * s->walk.image_pitch;
            vector_t x = fits ? load_all(t->image, at, STEP)
                              : load_some(t->image, at, STEP, t->wanted[j], s->last);
            l.at[j] = choose(t->wanted[j], x, PADDING);
        }
    }
    return l;
}

INLINE vector_t fold_line(vector_t total, line x, line weights)
{
    UNROLL
    for (int j = 0; j < 3; j++)
        total = fold(total, x.at[j], weights.at[j]);
    return total;
}

/* What makes a vector's outputs of its lines. */
typedef struct {
    line weights[3];
    vector_t bias;
} filter;

INLINE filter load_filter(const sliding *s, const __global B_t *weight, const __global BIAS_t *bias,
                          index_t channel, index_t stride, int lanes)
{
    filter f;
    weight += s->weight.offset + channel * s->weight.channel_stride;
    UNROLL
    for (int i = 0; i < 9; i++) {
        const __global B_t *p =
            weight + i / 3 * s->walk.weight_pitch + i % 3 * s->side.weight_pitch;
        f.weights[i / 3].at[i % 3] = FOLD != WEIGHTED ? 0
                                     : ALONG_CHANNELS ? LOAD(B, p, stride, lanes)
                                                      : LOAD_B_STRIDED(p, 0, 1);
    }
    f.bias = load_bias(bias + s->bias.offset + channel * s->bias.channel_stride,
                       ALONG_CHANNELS ? s->bias.channel_stride : 0, lanes);
    return f;
}

INLINE void walk(const sliding *s, const track *t, const filter *f, int start, int steps,
                 __global OUT_t *out, int lanes, numbers n, bool fits)
{
    line first = load_line(s, t, start, fits), second;
    if (WALK_STRIDE == 1)
        second = load_line(s, t, start + 1, fits);
    NO_UNROLL
    for (int i = 0; i < steps; i++, start += WALK_STRIDE, out += s->walk.out_pitch) {
        if (WALK_STRIDE == 2)
            second = load_line(s, t, start + 1, fits);
        line third = load_line(s, t, start + 2, fits);
        vector_t total = fold_line(PADDING, first, f->weights[0]);
        total = fold_line(fold_line(total, second, f->weights[1]), third, f->weights[2]);
        finish(total, f->bias, n, out, 1, lanes);
        first = WALK_STRIDE == 1 ? second : third;
        second = third;
    }
}

/* For the few vectors at the two ends of a tensor. */
OUT_OF_LINE void walk_with_care(const sliding *s, track t, filter f, int start, int steps,
                                __global OUT_t *out, int lanes, numbers n)
{
    walk(s, &t, &f, start, steps, out, lanes, n, false);
}

/* `outer` is a place on the side if ALONG_CHANNELS, and otherwise a channel. */
INLINE void slide_piece(const __global IMAGE_t *image, const __global B_t *weight,
                        __global OUT_t *out, const __global BIAS_t *bias, const sliding *s,
                        numbers n, index_t batch, index_t outer, index_t first)
{
    int start = start_of(&s->walk, first), steps = least(s->walk.run, s->walk.outputs - first);
    index_t low = greatest(start, 0) * s->walk.image_pitch;
    index_t high = least(start + (steps - 1) * WALK_STRIDE + 2, s->walk.size - 1);
    high *= s->walk.image_pitch;
    index_t origin = s->image.offset + batch * s->image_stride;
    out += s->out.offset + batch * s->out_stride + first * s->walk.out_pitch;

    filter f;
    if (!ALONG_CHANNELS)
        f = load_filter(s, weight, bias, outer, 0, 1);
    index_t count = ALONG_CHANNELS ? s->channel_count : s->side.outputs;
    NO_UNROLL
    for (index_t inner = 0; inner < count; inner += WIDTH) {
        index_t channel = ALONG_CHANNELS ? inner : outer, side = ALONG_CHANNELS ? outer : inner;
        int lanes = least(count - inner, WIDTH);
        if (ALONG_CHANNELS) {
            if (lanes == WIDTH && s->weight.channel_stride == 1)
                f = load_filter(s, weight, bias, channel, 1, WIDTH);
            else
                f = load_filter(s, weight, bias, channel, s->weight.channel_stride, lanes);
        }

        track t;
        t.image = image;
        UNROLL
        for (int j = 0; j < 3; j++) {
            int tap = start_of(&s->side, side) + j;
            i32_vector taps = tap + LANE_NUMBERS * (ALONG_CHANNELS ? 0 : (int)s->side.stride);
            t.wanted[j] = IS_WITHIN(taps, s->side.size) & (LANE_NUMBERS < lanes);
            if (ALONG_CHANNELS) /* Any place will do for the padding. */
                tap = clamp(tap, 0, (int)s->side.size - 1);
            t.places[j] = origin + channel * s->image.channel_stride + tap * s->side.image_pitch;
        }
        __global OUT_t *to = out + channel * s->out.channel_stride + side * s->side.out_pitch;
        if (can_load_all(t.places[0] + low, t.places[2] + high, STEP, s->last))
            walk(s, &t, &f, start, steps, to, lanes, n, true);
        else
            walk_with_care(s, t, f, start, steps, to, lanes, n);
    }
}

__kernel void slide_stencil(const __global IMAGE_t *restrict image,
                            const __global B_t *restrict weight, __global OUT_t *restrict out,
                            const __global BIAS_t *restrict bias, const sliding s,
                            const numbers n LOOP_WATCH_PARAMETER)
{
    index_t number = get_global_id(0) * s.item_pieces;
    int pieces = least(s.item_pieces, s.piece_count - number);
    index_t outer_count = ALONG_CHANNELS ? s.side.outputs : s.channel_count;
    index_t run = split_off(&number, s.walk.runs), outer = split_off(&number, outer_count);
    NO_UNROLL
    for (int i = 0; i < pieces; i++) {
        slide_piece(image, weight, out, bias, &s, n, number, outer, run * s.walk.run);
        if (++run < s.walk.runs)
            continue;
        run = 0;
        if (++outer == outer_count) {
            outer = 0;
            number++;
        }
    }
    WATCH_LOOPS
}
