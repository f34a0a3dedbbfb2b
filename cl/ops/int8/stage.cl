/*
 * The first launch of an integer layer. It copies x into a padded image of unsigned codes with its
 * channels last, and fills in the table. So the second launch meets no border, no dtype and no
 * absent operand. The first tasks each make a vector of the table's rows.
 */
#include "lib/tasks.cl"
#include "ops/int8/args.h"
#include "ops/int8/codes.cl"

INLINE int read_zero(const __global uchar *zero, const int8_operand *o)
{
    return (OPTIONAL_BUFFER(zero) ? zero[o->offset] : 0) ^ (int)o->flip;
}

INLINE float read_scale(const __global float *scale, const int8_operand *o)
{
    return OPTIONAL_BUFFER(scale) ? scale[o->offset] : 1;
}

/* -1 in the padding. */
INLINE index_t position_in_x(const staged_axis *axis, index_t i)
{
    index_t tap = split_off(&i, axis->period);
    index_t position = i * axis->step + tap * axis->dilation - axis->before;
    return position < axis->size ? position : -1;
}

/* Channels `first` to `end` of a pixel. Those from `count` on are the zero point. */
INLINE void stage_pixel(__global uchar *to, const __global uchar *x, index_t from,
                        const int8_image *image, index_t first, index_t end, index_t count,
                        int zero)
{
    index_t c = first, stride = image->lane;
    uchar flip = image->flip;
#if SCHEDULE_CPU
    for (index_t whole = stride == 1 ? least(end, count) : 0; c + WIDTH <= whole; c += WIDTH)
        store_contiguous_u8(to + c, 1, WIDTH, load_contiguous_u8(x + from + c, 1, WIDTH) ^ flip);
#endif
    NO_UNROLL
    for (; c < end; c += QUAD) {
        uchar codes[QUAD];
        FOR_EACH_ELEMENT (i, QUAD)
            codes[i] = c + (int)i < count ? x[from + (c + (int)i) * stride] ^ flip : zero;
        vstore4((uchar4)(codes[0], codes[1], codes[2], codes[3]), 0, to + c);
    }
}

#if SCHEDULE_CPU
/* WIDTH pixels of a single quad each, such as those of a photograph. */
INLINE void stage_quads(__global uchar *to, const __global uchar *x, const stage_args *p, int zero)
{
    uint16 quads = 0;
    FOR_EACH_ELEMENT (c, QUAD) {
        u8_vector codes = (uchar)zero;
        if ((int)c < p->channels) {
            const __global uchar *plane = x + (int)c * p->x.lane;
            codes = p->x.x == 1 ? load_contiguous_u8(plane, 1, WIDTH)
                                : load_strided_u8(plane, p->x.x, WIDTH);
            codes ^= (uchar)p->x.flip;
        }
        quads |= CONVERT(uint, codes) << (uint)(8 * c);
    }
    store_contiguous_u8(to, 1, WIDTH, as_uchar16(quads.lo.lo));
    store_contiguous_u8(to + WIDTH, 1, WIDTH, as_uchar16(quads.lo.hi));
    store_contiguous_u8(to + 2 * WIDTH, 1, WIDTH, as_uchar16(quads.hi.lo));
    store_contiguous_u8(to + 3 * WIDTH, 1, WIDTH, as_uchar16(quads.hi.hi));
}
#endif

INLINE void stage_pixels(__global uchar *staged, const __global uchar *x, const stage_args *p,
                         index_t task, int zero)
{
    index_t channel = split_off(&task, p->channel_tasks) * p->task_channels;
    index_t column = split_off(&task, p->column_tasks) * p->task_columns;
    staged += task * p->columns.staged_size * p->staged_channels;
    index_t y = position_in_x(&p->rows, split_off(&task, p->rows.staged_size));
    index_t set = split_off(&task, p->x_sets);
    index_t origin = p->x.offset + task * p->x.batch + set * p->x.set;

    index_t channel_end = least(channel + p->task_channels, p->staged_channels);
    index_t end =
        SCHEDULE_CPU ? least(column + p->task_columns, p->columns.staged_size) : column + 1;
    for (index_t pixels; column < end; column += pixels) {
        index_t at = position_in_x(&p->columns, column);
        bool is_inside = y >= 0 && at >= 0;
        index_t from = is_inside ? origin + y * p->x.y + at * p->x.x : 0;
        index_t adjacent =
            is_inside && !p->columns.dilation ? least(end - column, p->columns.size - at) : 1;
        __global uchar *to = staged + column * p->staged_channels;
        pixels = p->merges_pixels ? adjacent : 1;
#if SCHEDULE_CPU
        if (p->staged_channels == QUAD && pixels == 1 && adjacent >= WIDTH) {
            stage_quads(to, x + from, p, zero);
            pixels = WIDTH;
            continue;
        }
#endif
        stage_pixel(to, x, from, &p->x, channel, channel_end * pixels,
                    is_inside ? p->channels * pixels : 0, zero);
    }
}

#define LOAD_LANES(type, buffer, o, absent)                                                        \
    (OPTIONAL_BUFFER(buffer)                                                                       \
         ? load_strided_##type(buffer + (o).offset + set * (o).set + first * (o).lane, (o).lane,   \
                               count)                                                              \
         : (type##_vector)(absent))

/* `unit` is the scale of the first codes that the sums become, or 1. */
INLINE void write_rows(__global int *table, const stage_args *p, index_t task, float x_scale,
                       float unit, const __global float *weight_scale,
                       const __global uchar *weight_zero, const __global int *bias)
{
    index_t in_panel = split_off(&task, PANEL / WIDTH) * WIDTH, panel = task;
    index_t first = least(split_off(&task, p->panels) * PANEL + in_panel, p->lanes - 1), set = task;
    int count = least(p->lanes - first, WIDTH);

    i32_vector rows[TABLE_ROWS], biases = LOAD_LANES(i32, bias, p->bias, 0);
    f32_vector scales = x_scale * LOAD_LANES(f32, weight_scale, p->weight_scale, 1);
    rows[ROW_WEIGHT_ZERO] =
        CONVERT(int, LOAD_LANES(u8, weight_zero, p->weight_zero, 0)) ^ (int)p->weight_zero.flip;
    rows[ROW_BIAS] = p->has_float_bias ? (i32_vector)0 : biases;
    rows[ROW_MULTIPLIER] = AS(int, nearest_quotient_f32(scales, unit));
    rows[ROW_ADDEND] = 0;
    if (p->has_float_bias)
        rows[ROW_ADDEND] = AS(int, nearest_quotient_f32(AS(float, biases), unit));
    FOR_EACH_ELEMENT (row, TABLE_ROWS)
        store_whole_i32(table + TABLE_AT(panel, (int)row) + in_panel, rows[row]);
}

INLINE void write_result_coding(__global int *table, const stage_args *p, stage_bounds bounds,
                                float scale, int zero)
{
    float a = -zero, b = 255 - zero;
    if (p->has_bounds) {
        a = round_to_code(divide_nearest(bounds.min, scale), zero).s0;
        b = round_to_code(divide_nearest(bounds.max, scale), zero).s0;
    }
    table[TABLE_Y_ZERO] = zero;
    table[TABLE_Y_SCALE] = as_int(scale);
    table[TABLE_Y_LOW] = as_int(a < b ? a : b);
    table[TABLE_Y_HIGH] = as_int(a < b ? b : a);
}

/* Every buffer after `x` may be NULL. */
__kernel void int8_stage(__global uchar *staged, __global int *table, const __global uchar *x,
                         const __global float *x_scale, const __global uchar *x_zero,
                         const __global float *weight_scale, const __global uchar *weight_zero,
                         const __global int *bias, const __global float *residual_scale,
                         const __global uchar *residual_zero, const __global float *sum_scale,
                         const __global uchar *sum_zero, const __global float *y_scale,
                         const __global uchar *y_zero, stage_args p, stage_bounds bounds,
                         task_range range LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    int zero = read_zero(x_zero, &p.x_zero);
    FOR_EACH_TASK (task, range) {
        if (task >= p.table_tasks) {
            stage_pixels(staged, x, &p, task - p.table_tasks, zero);
        } else {
            float last_unit = read_scale(y_scale, &p.y_scale);
            float unit = OPTIONAL_BUFFER(sum_scale) ? sum_scale[p.sum_scale.offset] : last_unit;
            write_rows(table, &p, task, read_scale(x_scale, &p.x_scale), unit, weight_scale,
                       weight_zero, bias);
            if (task == 0) {
                table[TABLE_X_ZERO] = zero;
                table[TABLE_SUM_SCALE] = as_int(unit);
                table[TABLE_SUM_ZERO] = as_int((float)read_zero(sum_zero, &p.sum_zero));
                table[TABLE_RESIDUAL_SCALE] = as_int(read_scale(residual_scale, &p.residual_scale));
                table[TABLE_RESIDUAL_ZERO] =
                    as_int((float)read_zero(residual_zero, &p.residual_zero));
                write_result_coding(table, &p, bounds, last_unit, read_zero(y_zero, &p.y_zero));
            }
        }
    }
    KERNEL_EXIT
}
