/*
 * The last step of a transposed convolution, in both schedules: each output adds up the taps that
 * land on it. IMAGE holds each pixel's product with every tap. With IS_DEPTHWISE it is the input
 * itself, and B is the weight.
 *
 * Outputs that are a stride apart have one *phase*: they get the same taps, from adjacent pixels. A
 * task makes a run of one phase along x, for a run of channels. A vector's lanes are channels if
 * ALONG_CHANNELS, and otherwise outputs of the run.
 */
#include "lib/tasks.cl"
#include "ops/conv/col2im_args.h"
#include "ops/gemm/epilogue.cl"
#include "ops/gemm/image.cl"

/* The taps along one axis, and the pixel and the offsets of the first. */
typedef struct {
    index_t count, pixel, image_at, weight_at;
} tap_set;

/* For a dividend of at least 0. Most divisors are 1. */
INLINE index_t quotient(index_t dividend, index_t divisor)
{
    return divisor > 1 ? dividend / divisor : dividend;
}

/* The taps that reach this output, or any of the `further` ones of its phase that follow it. */
INLINE tap_set taps_of(const col2im_axis *a, index_t output, index_t further)
{
    index_t pixel = output + a->pad;
    index_t phase = split_off(&pixel, a->stride), tap = phase;
    bool is_reached = true;
    if (a->dilation > 1) {
        is_reached = phase % a->divisor == 0;
        tap = phase / a->divisor * a->inverse % a->tap_step;
        pixel -= (tap * a->dilation - phase) / a->stride;
    }
    index_t first = quotient(greatest(pixel - a->pixels + a->pixel_step, 0), a->pixel_step);
    index_t end = least(quotient(a->kernel_size - tap + a->tap_step - 1, a->tap_step),
                        quotient(greatest(pixel + further + a->pixel_step, 0), a->pixel_step));
    tap_set t;
    t.count = is_reached ? greatest(end - first, 0) : 0;
    tap = t.count ? tap + first * a->tap_step : 0;
    t.pixel = t.count ? pixel - first * a->pixel_step : 0;
    t.image_at = t.pixel * a->pixel_stride + tap * a->tap_stride;
    t.weight_at = tap * a->weight_stride;
    return t;
}

/* `total` with one tap more, in the lanes whose pixels exist. */
INLINE vector_t add_tap(vector_t total, const __global IMAGE_t *image, index_t at,
                        const __global B_t *weight, const col2im_args *s, int pixel, int lanes)
{
#if ALONG_CHANNELS
    if (!IS_WITHIN(pixel, s->x.pixels))
        return total;
    vector_t x = LOAD(IMAGE, image + at, s->image.channel_stride, lanes);
    return IS_DEPTHWISE ? multiply_add(x, LOAD(B, weight, s->weight.channel_stride, lanes), total)
                        : total + x;
#else
    i32_vector wanted = IS_WITHIN(pixel + LANE_NUMBERS, s->x.pixels) & (LANE_NUMBERS < lanes);
    vector_t x;
    if (SCHEDULE_CPU && pixel >= 0 && pixel + WIDTH <= s->x.pixels)
        x = LOAD(IMAGE, image + at, s->x.pixel_stride, WIDTH);
    else
        x = image_load(image, at, s->x.pixel_stride, wanted, s->max_offset);
    return select_lanes(
        wanted, IS_DEPTHWISE ? multiply_add(x, LOAD_B_STRIDED(weight, 0, 1), total) : total + x,
        total);
#endif
}

INLINE index_t offset_of(const col2im_operand *o, index_t batch, index_t group, index_t channel)
{
    return o->offset + batch * o->batch_stride + group * o->group_stride +
           channel * o->channel_stride;
}

/* The taps of a task's outputs, and the offsets of its first output's first tap. */
typedef struct {
    tap_set planes, rows, columns;
    index_t image_at, weight_at;
} task_taps;

/* Loop over those, in a function that has the arguments `s` and the task's taps `t`. */
/* clang-format off */
#define FOR_EACH_TAP(plane, row, column) \
    NO_UNROLL for (int plane = 0; plane < t->planes.count; plane++) \
    NO_UNROLL for (int row = 0; row < t->rows.count; row++) \
    NO_UNROLL for (int column = 0; column < t->columns.count; column++)
/* clang-format on */

#define TAP_OFFSET(step, plane, row, column)                                                       \
    ((plane)*s->z.step + (row)*s->y.step + (column)*s->x.step)

/* The sums of the task's output j and its channel c, and of those in the further lanes. */
INLINE vector_t sum_vector(const __global IMAGE_t *image, const __global B_t *weight,
                           const col2im_args *s, const task_taps *t, int j, int c, int lanes)
{
    index_t at = t->image_at + j * s->x.pixel_stride + c * s->image.channel_stride;
    weight += t->weight_at + c * s->weight.channel_stride;
    vector_t total = 0;
    FOR_EACH_TAP(z, y, x)
    {
        total = add_tap(total, image, at + TAP_OFFSET(image_step, z, y, x),
                        weight + TAP_OFFSET(weight_step, z, y, x), s,
                        t->columns.pixel + j - x * s->x.pixel_step, lanes);
    }
    return total;
}

/* On a CPU the loops cost more than a vector's additions, so adjacent channels share them. */
#define HAS_BLOCKS (SCHEDULE_CPU && ALONG_CHANNELS && !IS_DEPTHWISE)
#define BLOCK_VECTORS 4

INLINE void sum_block(vector_t totals[BLOCK_VECTORS], const __global IMAGE_t *image,
                      const col2im_args *s, const task_taps *t, int j, int c)
{
    index_t at = t->image_at + j * s->x.pixel_stride + c;
    FOR_EACH_ELEMENT (i, BLOCK_VECTORS)
        totals[i] = 0;
    FOR_EACH_TAP(z, y, x)
    {
        if (IS_WITHIN(t->columns.pixel + j - x * s->x.pixel_step, s->x.pixels)) {
            const __global IMAGE_t *tap = image + (at + TAP_OFFSET(image_step, z, y, x));
            FOR_EACH_ELEMENT (i, BLOCK_VECTORS)
                totals[i] += LOAD_IMAGE(tap + i * WIDTH, 1, WIDTH);
        }
    }
}

__kernel void col2im(const __global IMAGE_t *restrict image, const __global B_t *restrict weight,
                     __global OUT_t *restrict out, const __global BIAS_t *restrict bias,
                     const col2im_args s, const activation_args act,
                     task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    FOR_EACH_TASK (task, range) {
        index_t batch = task;
        index_t inner = split_off(&batch, ALONG_CHANNELS ? s.channel_runs : 1);
        index_t x = split_off(&batch, s.phases);
        x += split_off(&batch, s.runs) * s.run * s.x.stride;
        index_t y = split_off(&batch, s.y.outputs), z = split_off(&batch, s.z.outputs);
        index_t first =
            (ALONG_CHANNELS ? inner : split_off(&batch, s.channel_runs)) * s.channel_run;
        index_t group = split_off(&batch, s.groups);
        int channels = least(s.channel_run, s.channels - first);
        int outputs = least(s.run, quotient(s.x.outputs - x + s.x.stride - 1, s.x.stride));

        task_taps t;
        t.planes = taps_of(&s.z, z, 0);
        t.rows = taps_of(&s.y, y, 0);
        t.columns = taps_of(&s.x, x, outputs - 1);
        t.image_at = offset_of(&s.image, batch, group, first) + t.planes.image_at +
                     t.rows.image_at + t.columns.image_at;
        t.weight_at = offset_of(&s.weight, 0, group, first) + t.planes.weight_at +
                      t.rows.weight_at + t.columns.weight_at;
        index_t out_at = offset_of(&s.out, batch, group, first) + z * s.z.out_stride +
                         y * s.y.out_stride + x * s.x.out_stride;
        index_t bias_at = offset_of(&s.bias, 0, group, first),
                out_step = s.x.stride * s.x.out_stride;

        int blocked = 0;
#if HAS_BLOCKS
        bool are_adjacent = s.image.channel_stride == 1 && s.out.channel_stride == 1;
        NO_UNROLL
        for (; are_adjacent && blocked + BLOCK_VECTORS * WIDTH <= channels;
             blocked += BLOCK_VECTORS * WIDTH) {
            vector_t biases[BLOCK_VECTORS], totals[BLOCK_VECTORS];
            FOR_EACH_ELEMENT (i, BLOCK_VECTORS)
                biases[i] = epilogue_load_bias(
                    bias + bias_at + (blocked + (int)i * WIDTH) * s.bias.channel_stride,
                    s.bias.channel_stride, WIDTH);
            NO_UNROLL
            for (int j = 0; j < outputs; j++) {
                sum_block(totals, image, &s, &t, j, blocked);
                FOR_EACH_ELEMENT (i, BLOCK_VECTORS)
                    epilogue_store(totals[i], biases[i], 0, act,
                                   out + out_at + j * out_step + blocked + i * WIDTH, 1, WIDTH);
            }
        }
#endif
        NO_UNROLL
        for (int c = blocked; c < channels; c += ALONG_CHANNELS ? WIDTH : 1) {
            vector_t biases = epilogue_load_bias(bias + bias_at + c * s.bias.channel_stride,
                                                 ALONG_CHANNELS ? s.bias.channel_stride : 0,
                                                 min(channels - c, WIDTH));
            NO_UNROLL
            for (int j = 0; j < outputs; j += ALONG_CHANNELS ? 1 : WIDTH) {
                int lanes = min(ALONG_CHANNELS ? channels - c : outputs - j, WIDTH);
                epilogue_store(sum_vector(image, weight, &s, &t, j, c, lanes), biases, 0, act,
                               out + out_at + j * out_step + c * s.out.channel_stride,
                               ALONG_CHANNELS ? s.out.channel_stride : out_step, lanes);
            }
        }
    }
    KERNEL_EXIT
}
