/*
 * Transposed convolution. A GEMM multiplies each input pixel by every tap of the weight, which
 * gives the *columns*, and col2im adds up those that land on each output. So no product has an
 * inserted zero in it, whatever the stride. A large output is made a tile at a time.
 *
 * A depthwise one needs no GEMM, and one of stride 1 is a convolution with the weight reversed.
 */
#include "opencl/ops/conv/col2im.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/gemm/gemm.h"
#include "opencl/runtime/memory/scratch.h"

enum { X, WEIGHT, BIAS };

/* A view and the arrays that it borrows. Unlike a view, it can be changed and copied. */
typedef struct operand {
    const clarion_view *base; /* NULL for an absent bias. */
    layout layout;
} operand;

/* Each operand has the axes of col2im.h. The weight has its input channels in the batch's place. */
typedef struct transposed {
    operand x, weight, bias, y;
    clarion_window_axis window[SPATIAL_AXES];
    const clarion_activation *activation;
    int64_t panel;
} transposed;

enum { WEIGHT_INPUT = COLUMNS_BATCH };

static clarion_view view_of(const operand *o)
{
    return view_of_layout(&o->layout, o->base->buffer, o->base->dtype);
}

static void set_axis(layout *l, size_t axis, int64_t size, int64_t stride)
{
    l->shape.sizes[axis] = size;
    l->strides[axis] = stride;
}

/* One element of `base`, whose `axis` of channels is then split into groups. */
static operand with_groups(const clarion_view *base, size_t axis, int64_t groups)
{
    operand o = {base, {.shape.rank = COLUMNS_RANK, .offset = base->offset}};
    for (size_t i = 0; i < COLUMNS_RANK; i++)
        o.layout.shape.sizes[i] = 1;
    int64_t channels = base->shape[axis] / groups;
    set_axis(&o.layout, COLUMNS_GROUP, groups, channels * base->strides[axis]);
    set_axis(&o.layout, COLUMNS_CHANNEL, channels, base->strides[axis]);
    return o;
}

static bool is_depthwise(const clarion_op_args *args)
{
    const clarion_volume_args *params = args->params;
    const int64_t *weight = args->inputs[WEIGHT].shape;
    return weight[0] == params->groups && weight[1] == 1;
}

/* A depthwise call has one group of all the channels. Trailing axes of size 1 go to the front. */
static transposed describe(const clarion_op_args *args)
{
    const clarion_volume_args *params = args->params;
    const clarion_view *x = &args->inputs[X], *w = &args->inputs[WEIGHT], *y = args->outputs;
    int64_t groups = is_depthwise(args) ? 1 : params->groups;
    transposed t = {.x = with_groups(x, VOLUME_CHANNEL, groups),
                    .weight = with_groups(w, 0, groups),
                    .y = with_groups(y, VOLUME_CHANNEL, groups),
                    .activation = params->activation,
                    .panel = params->panel};
    if (args->inputs[BIAS].dtype != CLARION_DTYPE_NONE)
        t.bias = with_groups(&args->inputs[BIAS], 0, groups);
    if (!is_depthwise(args)) {
        set_axis(&t.weight.layout, WEIGHT_INPUT, w->shape[0] / groups, w->strides[0]);
        set_axis(&t.weight.layout, COLUMNS_CHANNEL, w->shape[1], w->strides[1]);
    }
    set_axis(&t.x.layout, COLUMNS_BATCH, x->shape[VOLUME_BATCH], x->strides[VOLUME_BATCH]);
    set_axis(&t.y.layout, COLUMNS_BATCH, y->shape[VOLUME_BATCH], y->strides[VOLUME_BATCH]);

    size_t turns = 0;
    while (turns < SPATIAL_AXES - 1 && y->shape[VOLUME_X - turns] == 1 &&
           w->shape[VOLUME_X - turns] == 1)
        turns++;
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        size_t from = VOLUME_Z + i, to = (i + turns) % SPATIAL_AXES;
        t.window[to] = params->window[i];
        set_axis(&t.x.layout, COLUMNS_Z + to, x->shape[from], x->strides[from]);
        set_axis(&t.y.layout, COLUMNS_Z + to, y->shape[from], y->strides[from]);
        set_axis(&t.weight.layout, COLUMNS_TAP + to, w->shape[from], w->strides[from]);
    }
    return t;
}

/* `weight` is NULL unless the call is depthwise. */
static clarion_status add_taps(clarion_queue *queue, const transposed *t, const operand *image,
                               const operand *weight, clarion_message *error)
{
    const operand *operands[] = {[OPERAND_A] = image,
                                 [OPERAND_B] = weight,
                                 [OPERAND_OUT] = &t->y,
                                 [OPERAND_BIAS] = t->bias.base ? &t->bias : NULL};
    clarion_view views[COUNT_OF(operands)];
    col2im_problem p = {.window = t->window, .activation = t->activation};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (operands[i]) {
            views[i] = view_of(operands[i]);
            p.views[i] = &views[i];
        }
    }
    return col2im_run(queue, &p, error);
}

/* The GEMM's N, the slowest first. */
static const size_t tap_axes[] = {COLUMNS_TAP, COLUMNS_TAP + 1, COLUMNS_TAP + 2, COLUMNS_CHANNEL};
/* Its M. */
static const size_t pixel_axes[] = {COLUMNS_Z, COLUMNS_Z + 1, COLUMNS_Z + 2};

/* Give these axes dense strides from `stride` on, and return the next. */
static int64_t lay_out(layout *l, const size_t *axes, size_t count, int64_t stride)
{
    for (; count > 0; stride *= l->shape.sizes[axes[count]])
        l->strides[axes[--count]] = stride;
    return stride;
}

/* The GEMM's N as one axis. False if no one stride walks it. */
static bool merge_taps(const layout *l, int64_t *size, int64_t *stride)
{
    layout taps = {.shape.rank = COUNT_OF(tap_axes)}, merged = {0};
    for (size_t i = 0; i < COUNT_OF(tap_axes); i++)
        set_axis(&taps, i, l->shape.sizes[tap_axes[i]], l->strides[tap_axes[i]]);
    *size = shape_count(&taps.shape);
    bool merges = layout_reshape(&taps, &(shape){1, {*size}}, &merged);
    *stride = merged.strides[0];
    return merges;
}

static int64_t count_row(const transposed *t)
{
    const shape *w = &t->weight.layout.shape;
    return shape_count(w) / w->sizes[WEIGHT_INPUT];
}

/* The channels are last, as the GEMM makes them from a packed weight, or else lie as in y. */
static layout columns_layout(const transposed *t)
{
    static const size_t outer_axes[] = {COLUMNS_GROUP, COLUMNS_BATCH};
    layout l = {.shape = t->x.layout.shape};
    for (size_t i = 0; i < COUNT_OF(tap_axes); i++)
        l.shape.sizes[tap_axes[i]] = t->weight.layout.shape.sizes[tap_axes[i]];
    const layout *y = &t->y.layout;
    bool channels_last =
        t->panel || (y->shape.sizes[COLUMNS_CHANNEL] > 1 &&
                     abs_i64(y->strides[COLUMNS_CHANNEL]) <= abs_i64(y->strides[COLUMNS_TAP - 1]));
    int64_t stride = channels_last ? lay_out(&l, tap_axes, COUNT_OF(tap_axes), 1) : 1;
    stride = lay_out(&l, pixel_axes, COUNT_OF(pixel_axes), stride);
    if (!channels_last)
        stride = lay_out(&l, tap_axes, COUNT_OF(tap_axes), stride);
    lay_out(&l, outer_axes, COUNT_OF(outer_axes), stride);
    return l;
}

/* The matrices of an operand, [N, groups, D, H, W, columns], with a row for each pixel. */
static operand by_pixel(const operand *o, int64_t columns, int64_t stride)
{
    operand m = {o->base, {.shape.rank = COLUMNS_TAP, .offset = o->layout.offset}};
    for (size_t axis = 0; axis < COLUMNS_TAP; axis++)
        if (axis != COLUMNS_CHANNEL)
            set_axis(&m.layout, axis - (axis > COLUMNS_CHANNEL), o->layout.shape.sizes[axis],
                     o->layout.strides[axis]);
    set_axis(&m.layout, COLUMNS_TAP - 1, columns, stride);
    return m;
}

static clarion_status multiply(clarion_queue *queue, const transposed *t, const operand *columns,
                               clarion_message *error)
{
    const layout *x = &t->x.layout, *w = &t->weight.layout;
    int64_t k = x->shape.sizes[COLUMNS_CHANNEL], n, weight_stride, column_stride;
    merge_taps(w, &n, &weight_stride);
    merge_taps(&columns->layout, &n, &column_stride);
    operand a = by_pixel(&t->x, k, x->strides[COLUMNS_CHANNEL]);
    operand out = by_pixel(columns, n, column_stride);
    operand b = {t->weight.base,
                 {out.layout.shape, {[COLUMNS_GROUP] = w->strides[COLUMNS_GROUP]}, w->offset}};
    set_axis(&b.layout, COLUMNS_TAP - 2, k, w->strides[WEIGHT_INPUT]);
    set_axis(&b.layout, COLUMNS_TAP - 1, n, weight_stride);

    clarion_view views[] = {view_of(&a), view_of(&b), view_of(&out)};
    clarion_matmul_args args = {.size = sizeof args,
                                .a = &views[0],
                                .b = &views[1],
                                .output = &views[2],
                                .panel = t->panel};
    return opencl_matmul(queue, &args, error);
}

/* The axes that tiles divide. */
static const size_t tiled_axes[] = {COLUMNS_BATCH, COLUMNS_Z, COLUMNS_Z + 1, COLUMNS_Z + 2};

/* A bound on the elements of a tile's columns. */
static double count_columns(const transposed *t, const shape *tile)
{
    double count = (double)count_row(t) * (double)tile->sizes[COLUMNS_BATCH];
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        const clarion_window_axis *w = &t->window[i];
        int64_t pixels = (tile->sizes[COLUMNS_Z + i] + window_axis_span(w) - 2) / w->stride + 2;
        count *= (double)min_i64(pixels, t->x.layout.shape.sizes[COLUMNS_Z + i]);
    }
    return count;
}

/*
 * Halve the tile, from its outermost axis on, until its columns are within `most`. Adjacent tiles
 * both multiply the pixels at their border, so a side stays `share` times as long as that border.
 */
static void shrink_tile(const transposed *t, double most, int64_t share, shape *tile)
{
    for (size_t i = 0; i < COUNT_OF(tiled_axes); i++) {
        int64_t *side = &tile->sizes[tiled_axes[i]];
        int64_t least =
            i == 0
                ? 1
                : max_i64(share * (window_axis_span(&t->window[i - 1]) - t->window[i - 1].stride),
                          t->window[i - 1].stride);
        while (*side / 2 >= least && count_columns(t, tile) > most)
            *side = divide_up(*side, 2);
    }
}

/* False if the columns of the least tile are still far larger than the operands. */
static bool choose_tile(const clarion_queue *queue, const transposed *t, shape *tile)
{
    /* A CPU's columns should stay in its caches, but the weight is read once for each tile. */
    enum {
        CPU_COLUMNS = 1 << 20,
        GPU_COLUMNS = 1 << 24,
        LEAST_PIXELS = 512,
        MOST_COLUMNS = 1 << 26
    };
    *tile = t->y.layout.shape;
    int64_t usual = queue->schedule == SCHEDULE_CPU ? CPU_COLUMNS : GPU_COLUMNS;
    shrink_tile(t, (double)max_i64(usual, min_i64(count_row(t), MOST_COLUMNS) * LEAST_PIXELS), 8,
                tile);
    shrink_tile(t, MOST_COLUMNS, 1, tile);
    int64_t operands = shape_count(&t->y.layout.shape) + shape_count(&t->weight.layout.shape);
    return count_columns(t, tile) <= MOST_COLUMNS + 8 * (double)operands;
}

static void narrow(layout *l, size_t axis, int64_t first, int64_t end)
{
    l->offset += first * l->strides[axis];
    l->shape.sizes[axis] = end - first;
}

/* Keep the outputs from `first` to below `end`, and the pixels that reach them, but at least one.
 */
static void crop(transposed *t, size_t axis, int64_t first, int64_t end)
{
    narrow(&t->y.layout, axis, first, end);
    if (axis != COLUMNS_BATCH) {
        clarion_window_axis *w = &t->window[axis - COLUMNS_Z];
        int64_t start = first + w->before, pixels = t->x.layout.shape.sizes[axis];
        first = divide_up(max_i64(start - window_axis_span(w) + 1, 0), w->stride);
        first = min_i64(min_i64(first, start / w->stride), pixels - 1);
        end = min_i64((end - 1 + w->before) / w->stride + 1, pixels);
        w->before = start - first * w->stride;
    }
    narrow(&t->x.layout, axis, first, end);
}

/* All tiles along tiled_axes[i] and the axes after it. */
static clarion_status run_tiles(clarion_queue *queue, const transposed *t, const shape *tile,
                                size_t i, const clarion_view *room, clarion_message *error)
{
    if (i == COUNT_OF(tiled_axes)) {
        operand columns = {room, columns_layout(t)};
        TRY(multiply(queue, t, &columns, error));
        return add_taps(queue, t, &columns, NULL, error);
    }
    size_t axis = tiled_axes[i];
    int64_t size = t->y.layout.shape.sizes[axis];
    for (int64_t first = 0; first < size; first += tile->sizes[axis]) {
        transposed part = *t;
        crop(&part, axis, first, min_i64(first + tile->sizes[axis], size));
        TRY(run_tiles(queue, &part, tile, i + 1, room, error));
    }
    return CLARION_OK;
}

static clarion_status run_columns(clarion_queue *queue, transposed t, const shape *tile,
                                  scratch_tensor *weight, scratch_tensor *columns,
                                  clarion_message *error)
{
    int64_t n, stride;
    if (!merge_taps(&t.weight.layout, &n, &stride)) {
        static const size_t input_axes[] = {COLUMNS_GROUP, WEIGHT_INPUT};
        clarion_view given = view_of(&t.weight);
        TRY(scratch_create(weight, queue, &t.weight.layout.shape, given.dtype, error));
        lay_out(&weight->layout, input_axes, COUNT_OF(input_axes),
                lay_out(&weight->layout, tap_axes, COUNT_OF(tap_axes), 1));
        TRY(copy_view(queue, &weight->view, &given, error));
        t.weight = (operand){&weight->view, weight->layout};
    }
    shape room = {1, {(int64_t)count_columns(&t, tile)}};
    TRY(scratch_create(columns, queue, &room, dtype_compute(t.y.base->dtype), error));
    return run_tiles(queue, &t, tile, 0, &columns->view, error);
}

/* The padding of the convolution that equals a transposed one of stride 1. It may be negative. */
static int64_t reversed_padding(const clarion_window_axis *w, int64_t padding)
{
    return window_axis_span(w) - 1 - padding;
}

/* Whether it is such a convolution, of images, in which padding is a small part of the work. */
static bool suits_convolution(const clarion_op_args *args)
{
    const clarion_volume_args *params = args->params;
    const clarion_view *x = &args->inputs[X], *y = args->outputs;
    for (size_t i = 0; i < SPATIAL_AXES; i++) {
        const clarion_window_axis *w = &params->window[i];
        if (w->stride != 1 || reversed_padding(w, max_i64(w->before, w->after)) < 0)
            return false;
    }
    int64_t pixels = view_count(x) / x->shape[VOLUME_CHANNEL];
    return args->op == CLARION_OP_CONV_TRANSPOSE2D && !params->panel &&
           (params->groups == 1 || is_depthwise(args)) &&
           view_count(y) / y->shape[VOLUME_CHANNEL] <= pixels + pixels / 2;
}

static operand as_image(const clarion_view *volume)
{
    operand o = {volume, layout_of_view(volume)};
    for (size_t axis = IMAGE_Y; axis < IMAGE_RANK; axis++)
        set_axis(&o.layout, axis, volume->shape[axis + 1], volume->strides[axis + 1]);
    o.layout.shape.rank = IMAGE_RANK;
    return o;
}

static clarion_status run_convolution(clarion_queue *queue, const clarion_op_args *args,
                                      clarion_message *error)
{
    const clarion_volume_args *params = args->params;
    const clarion_view *given = &args->inputs[WEIGHT], *bias = &args->inputs[BIAS];
    operand x = as_image(&args->inputs[X]), weight = as_image(given), y = as_image(args->outputs);
    if (params->groups == 1) {
        set_axis(&weight.layout, WEIGHT_OUT, given->shape[1], given->strides[1]);
        set_axis(&weight.layout, WEIGHT_IN, given->shape[0], given->strides[0]);
    }
    clarion_window window;
    for (size_t i = 0; i < 2; i++) {
        const clarion_window_axis *w = &params->window[1 + i];
        weight.layout.offset += (w->kernel - 1) * weight.layout.strides[WEIGHT_Y + i];
        weight.layout.strides[WEIGHT_Y + i] *= -1;
        window.kernel[i] = w->kernel;
        window.stride[i] = 1;
        window.dilation[i] = w->dilation;
        window.before[i] = reversed_padding(w, w->before);
        window.after[i] = reversed_padding(w, w->after);
    }
    clarion_view views[] = {view_of(&x), view_of(&weight), view_of(&y)};
    clarion_conv2d_args call = {
        .size = offsetof(clarion_conv2d_args, residual),
        .input = &views[0],
        .weight = &views[1],
        .bias = bias->dtype != CLARION_DTYPE_NONE ? bias : NULL,
        .output = &views[2],
        .window = &window,
        .activation = params->activation,
        .groups = params->groups,
    };
    return opencl_conv2d(queue, &call, error);
}

clarion_status general_conv_transpose3d(clarion_queue *queue, const clarion_op_args *args,
                                        clarion_message *error)
{
    const clarion_volume_args *params = args->params;
    if (!CLARION_ARGS_KNOWN(params) || !activation_is_known(params->activation) ||
        !col2im_is_supported(queue, &args->inputs[X], args->outputs, params->window))
        return CLARION_DECLINED;
    if (suits_convolution(args))
        return run_convolution(queue, args, error);

    /* A weight in one panel is an ordinary view. Several panels can be read only as one B. */
    transposed t = describe(args);
    const clarion_view *given = &args->inputs[WEIGHT];
    int64_t n = view_count(given) / given->shape[0];
    if (params->groups > 1 || is_depthwise(args)) {
        if (t.panel && t.panel < n)
            return CLARION_DECLINED;
        t.panel = 0;
    }
    if (is_depthwise(args))
        return add_taps(queue, &t, &t.x, &t.weight, error);

    shape tile;
    if (!gemm_is_supported(queue, dtype_compute(t.y.base->dtype), t.panel, n,
                           given->shape[0] / params->groups) ||
        !choose_tile(queue, &t, &tile))
        return CLARION_DECLINED;
    scratch_tensor weight = {0}, columns = {0};
    clarion_status status = run_columns(queue, t, &tile, &weight, &columns, error);
    scratch_destroy(&weight, queue);
    scratch_destroy(&columns, queue);
    return status;
}

clarion_status general_conv_transpose2d(clarion_queue *queue, const clarion_op_args *args,
                                        clarion_message *error)
{
    return general_conv_transpose3d(queue, args, error);
}
