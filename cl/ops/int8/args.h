/*
 * The arguments of the int8 kernels, for the host and the kernels.
 *
 * A layer's output channels are `sets` of `lanes`. Those are its groups and their channels, or in a
 * depthwise layer the reverse, so that the lanes of a vector always share a panel of the weight.
 *
 * The kernels see every code and zero point as unsigned: a byte, XORed with its operand's `flip`,
 * which is 0x80 for i8. Their differences stay the same.
 */
#ifndef CL_OPS_INT8_ARGS_H
#define CL_OPS_INT8_ARGS_H

/* As in <clarion/backend/int8.h>. */
#define PANEL 16
#define QUAD 4

/*
 * The *table* is what stage.cl makes of the scales, the zero points and the bias: 32-bit words, of
 * which the first are these. Bounds are relative to their zero point.
 */
enum {
    TABLE_X_ZERO,
    TABLE_Y_ZERO,
    TABLE_Y_SCALE, /* This and the rest are floats. */
    TABLE_Y_LOW,
    TABLE_Y_HIGH,
    TABLE_SUM_SCALE,
    TABLE_SUM_ZERO,
    TABLE_RESIDUAL_SCALE,
    TABLE_RESIDUAL_ZERO,
    TABLE_HEADER = PANEL
};

/* Then each panel has these rows, of a word for each lane. The last two are floats. */
enum { ROW_WEIGHT_ZERO, ROW_BIAS, ROW_MULTIPLIER, ROW_ADDEND, TABLE_ROWS };

#define TABLE_AT(panel, row) (TABLE_HEADER + ((panel)*TABLE_ROWS + (row)) * PANEL)

typedef struct {
    index_t offset, set, lane, flip; /* `set` and `lane` are strides, here and below. */
} int8_operand;

typedef struct {
    index_t offset, batch, set, lane, y, x, flip;
} int8_image;

/*
 * Position i of the staged image is (i / period) step + (i % period) dilation - before in x. The
 * dilation is 0 where that is just i - before.
 */
typedef struct {
    index_t size, staged_size;
    index_t period, step, dilation, before;
} staged_axis;

/* The staged image is row-major: [batch, x_sets, rows, columns, staged_channels]. */
typedef struct {
    int8_image x;
    staged_axis rows, columns;
    index_t x_sets, channels, staged_channels;
    index_t task_columns, task_channels; /* The part of a row that a task stages, */
    index_t column_tasks, channel_tasks; /* and how many such parts there are. */
    index_t merges_pixels; /* Whether adjacent pixels of x can be staged as one long one. */

    index_t table_tasks, panels, lanes;
    index_t has_float_bias, has_bounds;
    int8_operand x_scale, x_zero, weight_scale, weight_zero, bias;
    int8_operand residual_scale, residual_zero, sum_scale, sum_zero, y_scale, y_zero;
} stage_args;

typedef struct {
    lane_t min, max;
} stage_bounds;

/*
 * A *row* is a pixel of the result. Its window is *runs* of adjacent elements of the staged image,
 * in lines of `line_runs`. Those elements are quads, or in a depthwise layer bytes.
 */
typedef struct {
    int8_image x, y, residual;
    index_t rows, height, width;
    index_t sets, lanes, panels;
    index_t depth, run, line_runs, run_stride, line_stride;
    index_t weight_flip;
    index_t blocks, strips;    /* Of rows and of lanes: a work-group takes one of each. */
    index_t block_rows, chunk; /* A chunk is quads in cpu.cl, and lanes in depthwise.cl. */
} int8_args;

typedef struct {
    index_t x_offset, y_offset, scale_offset, zero_offset;
    index_t count, part;                 /* Elements in all, and for each work-group. */
    index_t sample_offset, sample_count; /* Of the floats whose range is that of x. */
    index_t finds_extremes;
} dynamic_args;

#endif
