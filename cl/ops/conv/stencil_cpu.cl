/*
 * 3 by 3 depthwise convolution and max pooling in the cpu schedule. WALK_STRIDE is 1 or 2.
 *
 * A line is the three taps across the side, at one coordinate of the walk. It is loaded once, and
 * stays in registers for all the windows that cover it. A task is a short run of outputs along the
 * walk, for all the vectors that are adjacent in memory there.
 */
#include "ops/conv/sliding.cl"

typedef struct {
    vector_t at[3];
} line;

/* Where one vector's lines are. */
typedef struct {
    const __global IMAGE_t *image;
    index_t offsets[3]; /* At coordinate 0 of the walk. */
    i32_vector wanted[3];
} line_source;

/* `fits` is a constant, which says that whole vectors can be read from every line. */
INLINE line load_line(const window_args *s, const line_source *t, int coordinate, bool fits)
{
    line l;
    UNROLL
    for (int j = 0; j < 3; j++)
        l.at[j] = PADDING;
    if (IS_WITHIN(coordinate, s->walk.size)) {
        UNROLL
        for (int j = 0; j < 3; j++) {
            index_t at = t->offsets[j] + coordinate * s->walk.image_stride;
            vector_t x = fits ? image_load_whole(t->image, at, LANE_STRIDE)
                              : image_load(t->image, at, LANE_STRIDE, t->wanted[j], s->max_offset);
            l.at[j] = select_lanes(t->wanted[j], x, PADDING);
        }
    }
    return l;
}

INLINE vector_t reduce_line(vector_t total, line x, line weights)
{
    UNROLL
    for (int j = 0; j < 3; j++)
        total = window_reduce(total, x.at[j], weights.at[j]);
    return total;
}

/* The weights and the bias for one vector of outputs. */
typedef struct {
    line weights[3];
    vector_t bias;
} filter;

INLINE filter load_filter(const window_args *s, const __global B_t *weight,
                          const __global BIAS_t *bias, index_t channel, index_t stride, int lanes)
{
    filter f;
    weight += s->weight.offset + channel * s->weight.channel_stride;
    UNROLL
    for (int i = 0; i < 9; i++)
        f.weights[i / 3].at[i % 3] = window_load_weight(weight, s, i / 3, i % 3, stride, lanes);
    f.bias = epilogue_load_bias(bias + s->bias.offset + channel * s->bias.channel_stride,
                                ALONG_CHANNELS ? s->bias.channel_stride : 0, lanes);
    return f;
}

INLINE void walk(const window_args *s, const line_source *t, const filter *f, int start, int steps,
                 __global OUT_t *out, int lanes, activation_args act, bool fits)
{
    line first = load_line(s, t, start, fits), second;
    if (WALK_STRIDE == 1)
        second = load_line(s, t, start + 1, fits);
    NO_UNROLL
    for (int i = 0; i < steps; i++, start += WALK_STRIDE, out += s->walk.out_stride) {
        if (WALK_STRIDE == 2)
            second = load_line(s, t, start + 1, fits);
        line third = load_line(s, t, start + 2, fits);
        vector_t total = reduce_line(PADDING, first, f->weights[0]);
        total = reduce_line(reduce_line(total, second, f->weights[1]), third, f->weights[2]);
        epilogue_store(total, f->bias, 0, act, out, 1, lanes);
        first = WALK_STRIDE == 1 ? second : third;
        second = third;
    }
}

/* With bounds checks, for the few vectors at the two ends of a tensor. */
OUT_OF_LINE void walk_checked(const window_args *s, line_source t, filter f, int start, int steps,
                              __global OUT_t *out, int lanes, activation_args act)
{
    walk(s, &t, &f, start, steps, out, lanes, act, false);
}

/* `outer` is a position on the side if ALONG_CHANNELS, and otherwise a channel. */
INLINE void run_task(const __global IMAGE_t *image, const __global B_t *weight, __global OUT_t *out,
                     const __global BIAS_t *bias, const window_args *s, activation_args act,
                     index_t batch, index_t outer, index_t first)
{
    int start = window_start(&s->walk, first), steps = least(s->walk.run, s->walk.outputs - first);
    index_t low = greatest(start, 0) * s->walk.image_stride;
    index_t high = least(start + (steps - 1) * WALK_STRIDE + 2, s->walk.size - 1);
    high *= s->walk.image_stride;
    index_t origin = s->image.offset + batch * s->image_batch_stride;
    out += s->out.offset + batch * s->out_batch_stride + first * s->walk.out_stride;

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

        line_source t;
        t.image = image;
        UNROLL
        for (int j = 0; j < 3; j++) {
            int tap = window_start(&s->side, side) + j;
            i32_vector taps = tap + LANE_NUMBERS * (ALONG_CHANNELS ? 0 : (int)s->side.stride);
            t.wanted[j] = IS_WITHIN(taps, s->side.size) & (LANE_NUMBERS < lanes);
            if (ALONG_CHANNELS) /* Padding is masked, so any valid offset will do. */
                tap = clamp(tap, 0, (int)s->side.size - 1);
            t.offsets[j] = origin + channel * s->image.channel_stride + tap * s->side.image_stride;
        }
        __global OUT_t *to = out + channel * s->out.channel_stride + side * s->side.out_stride;
        if (image_can_load_whole(t.offsets[0] + low, t.offsets[2] + high, LANE_STRIDE,
                                 s->max_offset))
            walk(s, &t, &f, start, steps, to, lanes, act, true);
        else
            walk_checked(s, t, f, start, steps, to, lanes, act);
    }
}

__kernel void stencil_3x3(const __global IMAGE_t *restrict image,
                          const __global B_t *restrict weight, __global OUT_t *restrict out,
                          const __global BIAS_t *restrict bias, const window_args s,
                          const activation_args act LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t number = get_global_id(0) * s.item_tasks;
    int tasks = least(s.item_tasks, s.task_count - number);
    index_t outer_count = ALONG_CHANNELS ? s.side.outputs : s.channel_count;
    index_t run = split_off(&number, s.walk.runs), outer = split_off(&number, outer_count);
    NO_UNROLL
    for (int i = 0; i < tasks; i++) {
        run_task(image, weight, out, bias, &s, act, number, outer, run * s.walk.run);
        if (++run < s.walk.runs)
            continue;
        run = 0;
        if (++outer == outer_count) {
            outer = 0;
            number++;
        }
    }
    KERNEL_EXIT
}
