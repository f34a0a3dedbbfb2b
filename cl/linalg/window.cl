/*
 * A window that slides over each channel by itself, in both schedules: depthwise convolution, and
 * pooling. IMAGE is the input, and B the weight.
 *
 * A work-item keeps one vector's place across the `side` axis and the channels, and takes a run of
 * steps along the `walk` axis. Its lanes are channels if ALONG_CHANNELS, and otherwise places on
 * the side. TAPS, unless 0, is the kernel's size on both axes, and STEP the distance in memory
 * between its lanes.
 */
#include "linalg/image.cl"

#define WEIGHTED 0
#define MAXIMUM 1
#define MEAN 2

#define PADDING (FOLD == MAXIMUM ? -REAL_INFINITY : REAL(0.0))

typedef struct {
    index_t size, outputs, taps, stride, dilation, before;
    index_t low, high; /* The coordinates that count in a mean's divisor. */
    index_t image_pitch, weight_pitch, out_pitch;
} axis;

typedef struct {
    index_t offset, channel_stride;
} channels;

typedef struct {
    axis walk, side;
    channels image, weight, out, bias;
    index_t channel_count, image_stride, out_stride, last;
    index_t run, item_count;
} sliding;

/* What stays the same along a walk. */
typedef struct {
    const __global IMAGE_t *image;
    const __global B_t *weight;
    index_t at, step; /* Of the first tap at coordinate 0 of the walk, and between the lanes. */
    i32_vector sides; /* The first tap's coordinate in each lane. */
    int lanes;
} lane_set;

INLINE vector_t fold(vector_t total, vector_t x, vector_t weight)
{
#if FOLD == MAXIMUM
    return FN(op_maximum)(total, x);
#else
    return FOLD == WEIGHTED ? add_product(x, weight, total) : total + x;
#endif
}

INLINE vector_t weight_at(const sliding *s, const lane_set *l, index_t walk_tap, index_t side_tap)
{
    if (FOLD != WEIGHTED)
        return 0;
    const __global B_t *p =
        l->weight + walk_tap * s->walk.weight_pitch + side_tap * s->side.weight_pitch;
    return ALONG_CHANNELS ? LOAD(B, p, s->weight.channel_stride, l->lanes)
                          : LOAD_B_STRIDED(p, 0, 1);
}

INLINE i32_vector wanted_at(const sliding *s, const lane_set *l, int side_tap)
{
    return IS_WITHIN(l->sides + side_tap * (int)s->side.dilation, s->side.size) &
           (LANE_NUMBERS < l->lanes);
}

/* Fold the taps across the side, at one coordinate of the walk. */
INLINE vector_t fold_line(const sliding *s, const lane_set *l, int walk_tap, int coordinate)
{
    bool is_inside = IS_WITHIN(coordinate, s->walk.size);
    index_t at = l->at + coordinate * s->walk.image_pitch;
    vector_t total = PADDING;
    NO_UNROLL
    for (int tap = 0; tap < s->side.taps; tap++, at += s->side.dilation * s->side.image_pitch) {
        vector_t x = PADDING;
        if (is_inside) {
            i32_vector wanted = wanted_at(s, l, tap);
            x = can_load_all(at, at, l->step, s->last) ? load_all(l->image, at, l->step)
                                                       : load_wanted(l->image, at, l->step, wanted);
            x = choose(wanted, x, PADDING);
        }
        total = fold(total, x, weight_at(s, l, walk_tap, tap));
    }
    return total;
}

INLINE vector_t fold_window(const sliding *s, const lane_set *l, int start)
{
    vector_t total = PADDING;
    NO_UNROLL
    for (int tap = 0; tap < s->walk.taps; tap++)
        total = fold(total, fold_line(s, l, tap, start + tap * s->walk.dilation), REAL(1.0));
    return total;
}

#if TAPS
/* A window's weights and masks, which stay in registers along the walk. */
typedef struct {
    vector_t weights[TAPS][TAPS];
    i32_vector wanted[TAPS];
} stencil;

INLINE void make_stencil(stencil *t, const sliding *s, const lane_set *l)
{
    UNROLL
    for (int i = 0; i < TAPS; i++) {
        t->wanted[i] = wanted_at(s, l, i);
        UNROLL
        for (int j = 0; j < TAPS; j++)
            t->weights[i][j] = weight_at(s, l, i, j);
    }
}

/* Whether all of the window's lines that are in the image can be read by whole vectors. */
INLINE bool stencil_fits(const sliding *s, const lane_set *l, int start)
{
    index_t first = greatest(start, 0), last = least(start + TAPS, s->walk.size) - 1;
    return can_load_all(l->at + first * s->walk.image_pitch,
                        l->at + last * s->walk.image_pitch + (TAPS - 1) * s->side.image_pitch, STEP,
                        s->last);
}

INLINE vector_t fold_stencil(const stencil *t, const sliding *s, const lane_set *l, int start)
{
    vector_t total = PADDING;
    UNROLL
    for (int i = 0; i < TAPS; i++) {
        index_t at = l->at + (start + i) * s->walk.image_pitch;
        vector_t x[TAPS];
        UNROLL
        for (int j = 0; j < TAPS; j++)
            x[j] = PADDING;
        if (IS_WITHIN(start + i, s->walk.size)) {
            UNROLL
            for (int j = 0; j < TAPS; j++)
                x[j] = choose(t->wanted[j], load_all(l->image, at + j * s->side.image_pitch, STEP),
                              PADDING);
        }
        UNROLL
        for (int j = 0; j < TAPS; j++)
            total = fold(total, x[j], t->weights[i][j]);
    }
    return total;
}
#endif

INLINE i32_vector counted_taps(const axis *a, i32_vector start)
{
    return min(start + (int)a->taps, (int)a->high) - max(start, (int)a->low);
}

__kernel void slide(const __global IMAGE_t *restrict image, const __global B_t *restrict weight,
                    __global OUT_t *restrict out, const __global BIAS_t *restrict bias,
                    const sliding s, const numbers n)
{
    index_t item = get_global_id(0);
    if (item >= s.item_count)
        return;
    index_t lane_count = ALONG_CHANNELS ? s.channel_count : s.side.outputs;
    index_t other_count = ALONG_CHANNELS ? s.side.outputs : s.channel_count;
    index_t vectors = (lane_count + WIDTH - 1) / WIDTH, runs = (s.walk.outputs + s.run - 1) / s.run;
    index_t first_lane = item % vectors * WIDTH, first = item / vectors % runs * s.run;
    index_t plane = item / vectors / runs, number = plane / other_count;
    index_t channel = ALONG_CHANNELS ? first_lane : plane % other_count;
    index_t side = ALONG_CHANNELS ? plane % other_count : first_lane;

    int side_start = side * s.side.stride - s.side.before;
    lane_set l = {
        .image = image,
        .weight = weight + s.weight.offset + channel * s.weight.channel_stride,
        .at = s.image.offset + number * s.image_stride + channel * s.image.channel_stride +
              side_start * s.side.image_pitch,
        .step = ALONG_CHANNELS ? s.image.channel_stride : s.side.stride * s.side.image_pitch,
        .sides = side_start + LANE_NUMBERS * (ALONG_CHANNELS ? 0 : (int)s.side.stride),
        .lanes = least(lane_count - first_lane, WIDTH),
    };
    out += s.out.offset + number * s.out_stride + channel * s.out.channel_stride +
           side * s.side.out_pitch;
    bias += s.bias.offset + channel * s.bias.channel_stride;
#if TAPS
    stencil t;
    make_stencil(&t, &s, &l);
#endif

    NO_UNROLL
    for (index_t i = first; i < least(first + s.run, s.walk.outputs); i++) {
        int start = i * s.walk.stride - s.walk.before;
        vector_t total;
#if TAPS
        if (stencil_fits(&s, &l, start))
            total = fold_stencil(&t, &s, &l, start);
        else
#endif
            total = fold_window(&s, &l, start);
        if (FOLD == MEAN)
            total /= CONVERT(lane_t, counted_taps(&s.walk, start) * counted_taps(&s.side, l.sides));
        finish(total, l.lanes, out + i * s.walk.out_pitch,
               ALONG_CHANNELS ? s.out.channel_stride : s.side.out_pitch, bias,
               ALONG_CHANNELS ? s.bias.channel_stride : 0, n);
    }
}
