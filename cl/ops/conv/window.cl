/*
 * Any depthwise convolution or pool, in both schedules. A work-item takes one task: a run of
 * outputs along the walk, at each of a run of positions on the side.
 */
#include "ops/conv/sliding.cl"

/* One vector of outputs: all that stays the same along the walk. */
typedef struct {
    const __global IMAGE_t *image;
    const __global B_t *weight;
    __global OUT_t *out;
    vector_t bias;
    index_t at, step; /* Of the first tap at coordinate 0 of the walk, and between the lanes. */
    i32_vector sides; /* The first tap's coordinate in each lane. */
    int lanes;
} lane_set;

INLINE vector_t weight_at(const window_args *s, const lane_set *l, index_t walk_tap,
                          index_t side_tap)
{
    return window_load_weight(l->weight, s, walk_tap, side_tap, s->weight.channel_stride, l->lanes);
}

INLINE i32_vector wanted_at(const window_args *s, const lane_set *l, int side_tap)
{
    return IS_WITHIN(l->sides + side_tap * (int)s->side.dilation, s->side.size) &
           (LANE_NUMBERS < l->lanes);
}

/* Reduce the taps across the side, at one coordinate of the walk. */
INLINE vector_t reduce_line(const window_args *s, const lane_set *l, int walk_tap, int coordinate)
{
    bool is_inside = IS_WITHIN(coordinate, s->walk.size);
    index_t at = l->at + coordinate * s->walk.image_stride;
    vector_t total = PADDING;
    NO_UNROLL
    for (int tap = 0; tap < s->side.kernel_size;
         tap++, at += s->side.dilation * s->side.image_stride) {
        vector_t x = PADDING;
        if (is_inside) {
            i32_vector wanted = wanted_at(s, l, tap);
            x = select_lanes(wanted, image_load(l->image, at, l->step, wanted, s->max_offset),
                             PADDING);
        }
        total = window_reduce(total, x, weight_at(s, l, walk_tap, tap));
    }
    return total;
}

INLINE vector_t reduce_window(const window_args *s, const lane_set *l, int start)
{
    vector_t total = PADDING;
    NO_UNROLL
    for (int tap = 0; tap < s->walk.kernel_size; tap++)
        total =
            window_reduce(total, reduce_line(s, l, tap, start + tap * s->walk.dilation), REAL(1.0));
    return total;
}

#if KERNEL_SIZE
/* A window's weights and masks, which stay in registers along the walk. */
typedef struct {
    vector_t weights[KERNEL_SIZE][KERNEL_SIZE];
    i32_vector wanted[KERNEL_SIZE];
} stencil;

/* Whether whole vectors can be loaded for all windows that start from `first` to `last`. */
INLINE bool stencil_fits(const window_args *s, const lane_set *l, int first, int last)
{
    index_t low = greatest(first, 0), high = least(last + KERNEL_SIZE, s->walk.size) - 1;
    return image_can_load_whole(l->at + low * s->walk.image_stride,
                                l->at + high * s->walk.image_stride +
                                    (KERNEL_SIZE - 1) * s->side.image_stride,
                                LANE_STRIDE, s->max_offset);
}

/* `at` is the offset of the first tap. The lines from `first` to below `end` are in the image. */
INLINE vector_t reduce_stencil(const stencil *t, const __global IMAGE_t *image, index_t at,
                               index_t line_stride, index_t tap_stride, int first, int end)
{
    vector_t total = PADDING;
    UNROLL
    for (int i = 0; i < KERNEL_SIZE; i++) {
        vector_t x[KERNEL_SIZE];
        UNROLL
        for (int j = 0; j < KERNEL_SIZE; j++)
            x[j] = PADDING;
        if (i >= first && i < end) {
            UNROLL
            for (int j = 0; j < KERNEL_SIZE; j++)
                x[j] = select_lanes(
                    t->wanted[j],
                    image_load_whole(image, at + i * line_stride + j * tap_stride, LANE_STRIDE),
                    PADDING);
        }
        UNROLL
        for (int j = 0; j < KERNEL_SIZE; j++)
            total = window_reduce(total, x[j], t->weights[i][j]);
    }
    return total;
}
#endif

/* Oclgrind 21.10 gets min() and max() of a vector and a scalar wrong. */
INLINE i32_vector counted_taps(const window_axis *a, i32_vector start)
{
    i32_vector low = (int)a->low, high = (int)a->high;
    return min(start + (int)a->kernel_size, high) - max(start, low);
}

INLINE index_t out_lane_stride(const window_args *s)
{
    return ALONG_CHANNELS ? s->out.channel_stride : s->side.out_stride;
}

INLINE void store_window(vector_t total, const window_args *s, const lane_set *l, index_t output,
                         activation_args act)
{
    if (REDUCTION == WINDOW_MEAN)
        total /= CONVERT(lane_t, counted_taps(&s->walk, window_start(&s->walk, output)) *
                                     counted_taps(&s->side, l->sides));
    epilogue_store(total, l->bias, 0, act, l->out + output * s->walk.out_stride, out_lane_stride(s),
                   l->lanes);
}

/* The outputs from `first` to below `end`. */
INLINE void walk(const window_args *s, const lane_set *l, index_t first, index_t end,
                 activation_args act)
{
    NO_UNROLL
    for (index_t i = first; i < end; i++)
        store_window(reduce_window(s, l, window_start(&s->walk, i)), s, l, i, act);
}

#if SCHEDULE_CPU && !KERNEL_SIZE
/* The outputs that share each load of a weight. Their totals hide one another's latency. */
#define BLOCK 8
/* The most taps that share each load of the image. */
#define SHARED_TAPS 5

/* Whether whole vectors can be loaded for the block whose first window is at `start`. */
INLINE bool block_fits(const window_args *s, const lane_set *l, int start)
{
    const window_axis *a = &s->walk;
    index_t last = start + (BLOCK - 1) * a->stride + (a->kernel_size - 1) * a->dilation;
    index_t low = least(greatest(start, 0), a->size - 1),
            high = least(greatest(last, 0), a->size - 1);
    index_t first_tap = 0, last_tap = (s->side.kernel_size - 1) * s->side.dilation;
    if (ALONG_CHANNELS) { /* Taps in the side's padding load nothing. */
        first_tap = greatest(-l->sides.s0, 0);
        last_tap = least(last_tap, s->side.size - 1 - l->sides.s0);
    }
    return l->step == 1 && a->image_stride >= 0 && s->side.image_stride >= 0 &&
           image_can_load_whole(l->at + low * a->image_stride + first_tap * s->side.image_stride,
                                l->at + high * a->image_stride + last_tap * s->side.image_stride, 1,
                                s->max_offset);
}

/*
 * `taps` taps of each window, from `tap` on. It is a constant, and is 1 unless the windows are a
 * dilation apart. `line` is the image at coordinate 0 of the walk.
 */
INLINE void reduce_taps(vector_t totals[BLOCK], const window_args *s, const lane_set *l,
                        const __global IMAGE_t *line, int start, int side_tap, int tap, int taps)
{
    vector_t weights[SHARED_TAPS];
    UNROLL
    for (int t = 0; t < taps; t++)
        weights[t] = weight_at(s, l, tap + t, side_tap);
    i32_vector wanted = ALONG_CHANNELS ? -1 : wanted_at(s, l, side_tap);
    index_t at = start + tap * s->walk.dilation, stride = s->walk.stride, size = s->walk.size;
    index_t step = stride * s->walk.image_stride;
    line += at * s->walk.image_stride;
    UNROLL
    for (int i = 0; i < BLOCK + taps - 1; i++, at += stride, line += step) {
        vector_t x = PADDING;
        if ((ulong)at < (ulong)size)
            x = select_lanes(wanted, LOAD_IMAGE(line, 1, WIDTH), PADDING);
        UNROLL
        for (int t = 0; t < taps; t++)
            if (i - t >= 0 && i - t < BLOCK)
                totals[i - t] = window_reduce(totals[i - t], x, weights[t]);
    }
}

OUT_OF_LINE void reduce_block(vector_t results[BLOCK], const window_args *s, const lane_set *l,
                              int start)
{
    vector_t totals[BLOCK], of_padding = PADDING;
    UNROLL
    for (int i = 0; i < BLOCK; i++)
        totals[i] = PADDING;
    int length = s->walk.kernel_size, most = s->walk.stride == s->walk.dilation ? SHARED_TAPS : 1;
    NO_UNROLL
    for (int side_tap = 0; side_tap < s->side.kernel_size; side_tap++) {
        index_t side = side_tap * s->side.dilation;
        if (ALONG_CHANNELS && !IS_WITHIN(l->sides.s0 + side, s->side.size)) {
            NO_UNROLL
            for (int tap = 0; tap < length; tap++)
                of_padding = window_reduce(of_padding, PADDING, weight_at(s, l, tap, side_tap));
            continue;
        }
        const __global IMAGE_t *line = l->image + l->at + side * s->side.image_stride;
        NO_UNROLL
        for (int tap = 0; tap < length; tap += most) {
            UNROLL
            for (int taps = 1; taps <= SHARED_TAPS; taps++)
                if (taps == least(length - tap, most))
                    reduce_taps(totals, s, l, line, start, side_tap, tap, taps);
        }
    }
    UNROLL
    for (int i = 0; i < BLOCK; i++)
        results[i] = window_reduce(totals[i], of_padding, REAL(1.0));
}

/* A mean is left to reduce_window(), whose order of additions its error bound relies on. */
INLINE void walk_blocks(const window_args *s, const lane_set *l, index_t first, index_t end,
                        activation_args act)
{
    NO_UNROLL
    for (; first < end; first += BLOCK) {
        int start = window_start(&s->walk, first), count = least(end - first, BLOCK);
        bool is_block = REDUCTION != WINDOW_MEAN && count > 1 && block_fits(s, l, start);
        vector_t totals[BLOCK];
        if (is_block)
            reduce_block(totals, s, l, start);
        NO_UNROLL
        for (int i = 0; i < count; i++)
            store_window(is_block ? totals[i] : reduce_window(s, l, start + i * s->walk.stride), s,
                         l, first + i, act);
    }
}
#endif

#if KERNEL_SIZE
/* The unrolled walk. It leaves to walk() the few windows at the two ends of the tensor. */
INLINE void walk_stencil(stencil *t, const window_args *s, const lane_set *l, index_t first,
                         index_t end, activation_args act)
{
    index_t low = first, high = end;
    while (low < high &&
           !stencil_fits(s, l, window_start(&s->walk, low), window_start(&s->walk, low)))
        low++;
    while (low < high &&
           !stencil_fits(s, l, window_start(&s->walk, low), window_start(&s->walk, high - 1)))
        high--;

    UNROLL
    for (int i = 0; i < KERNEL_SIZE; i++)
        t->wanted[i] = wanted_at(s, l, i);
    index_t line_stride = s->walk.image_stride, tap_stride = s->side.image_stride;
    NO_UNROLL
    for (index_t i = low; i < high; i++) {
        int start = window_start(&s->walk, i), lines = s->walk.size - start;
        index_t at = l->at + start * line_stride;
        store_window(reduce_stencil(t, l->image, at, line_stride, tap_stride, -start, lines), s, l,
                     i, act);
    }
    NO_UNROLL
    for (int is_after = 0; is_after < 2; is_after++)
        walk(s, l, is_after ? high : first, is_after ? end : low, act);
}
#endif

__kernel void sliding_window(const __global IMAGE_t *restrict image,
                             const __global B_t *restrict weight, __global OUT_t *restrict out,
                             const __global BIAS_t *restrict bias, const window_args s,
                             const activation_args act LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t number = get_global_id(0);
    if (number >= s.task_count) {
        KERNEL_EXIT
        return;
    }
    index_t inner = split_off(&number, ALONG_CHANNELS ? s.channel_runs : s.side.runs);
    index_t first = split_off(&number, s.walk.runs) * s.walk.run;
    index_t outer = split_off(&number, ALONG_CHANNELS ? s.side.runs : s.channel_runs);
    index_t channel = ALONG_CHANNELS ? inner * WIDTH : outer;
    index_t side = (ALONG_CHANNELS ? outer : inner) * s.side.run;
    index_t end = least(first + s.walk.run, s.walk.outputs);
    index_t side_end = least(side + s.side.run, s.side.outputs);

    lane_set l;
    l.image = image;
    l.weight = weight + s.weight.offset + channel * s.weight.channel_stride;
    l.step = ALONG_CHANNELS ? s.image.channel_stride : s.side.stride * s.side.image_stride;
    l.lanes = least(s.channel_count - channel, WIDTH);
    l.bias = epilogue_load_bias(bias + s.bias.offset + channel * s.bias.channel_stride,
                                ALONG_CHANNELS ? s.bias.channel_stride : 0, l.lanes);
#if KERNEL_SIZE
    stencil t;
    FOR_EACH_ELEMENT (i, KERNEL_SIZE)
        FOR_EACH_ELEMENT (j, KERNEL_SIZE)
            t.weights[i][j] = weight_at(&s, &l, i, j);
#endif

    NO_UNROLL
    for (; side < side_end; side += ALONG_CHANNELS ? 1 : WIDTH) {
        int start = window_start(&s.side, side);
        l.at = s.image.offset + number * s.image_batch_stride + channel * s.image.channel_stride +
               start * s.side.image_stride;
        l.out = out + s.out.offset + number * s.out_batch_stride + channel * s.out.channel_stride +
                side * s.side.out_stride;
        l.sides = start + LANE_NUMBERS * (ALONG_CHANNELS ? 0 : (int)s.side.stride);
        l.lanes = ALONG_CHANNELS ? l.lanes : least(side_end - side, WIDTH);
#if KERNEL_SIZE
        walk_stencil(&t, &s, &l, first, end, act);
#elif SCHEDULE_CPU
        walk_blocks(&s, &l, first, end, act);
#else
        walk(&s, &l, first, end, act);
#endif
    }
    KERNEL_EXIT
}
