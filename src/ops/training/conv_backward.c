/* conv2d_backward: a transposed convolution for dx, products with im2col for dweight, and a sum. */
#include "dispatch/params.h"
#include "ops/common/movement.h"
#include "ops/linalg/conv.h"
#include "ops/linalg/window.h"

enum { X, WEIGHT, DY };
enum { DX, DWEIGHT, DBIAS };

static clarion_status plan_gradients(const op_call *call, op_result *results)
{
    const clarion_tensor *weight = call->inputs[WEIGHT], *dy = call->inputs[DY];
    op_result y;
    TRY(conv2d_plan_bare(call->inputs[X], call->inputs[WEIGHT], call->params, &y));
    TRY(check_input_dtype(call, DY, CLARION_DTYPE_BIT(y.dtype)));
    if (!shape_equal(tensor_shape(dy), &y.layout.shape))
        return REFUSE(CLARION_ERR_SHAPE, "dy is %s, but the convolution gives %s",
                      format_shape(tensor_shape(dy)).text, format_shape(&y.layout.shape).text);
    results[DX] = result_like(call->inputs[X]);
    results[DWEIGHT] = result_like(weight);
    results[DBIAS] =
        result_computed(weight->dtype, &(shape){1, {tensor_shape(weight)->sizes[WEIGHT_OUT]}});
    for (size_t i = DX; i <= DBIAS; i++)
        results[i].may_skip = true;
    return CLARION_OK;
}

/* Some of a convolution's windows, and the image that they lie on. Both layouts are [N, C, H, W].
 */
typedef struct block {
    layout x, dy;
    clarion_window window;
} block;

static block whole_of(const op_call *call)
{
    const clarion_conv2d_params *p = call->params;
    block b = {image_channels_first(call->inputs[X], p->layout),
               .dy = image_channels_first(call->inputs[DY], p->layout)};
    for (size_t i = 0; i < 2; i++) {
        b.window.kernel[i] = tensor_shape(call->inputs[WEIGHT])->sizes[WEIGHT_Y + i];
        b.window.stride[i] = p->stride[i];
        b.window.dilation[i] = p->dilation[i];
        b.window.before[i] = p->padding[i];
        b.window.after[i] = p->padding[2 + i];
    }
    return b;
}

/* From the first element of the first window to the last of the last, along y (i = 0) or x. */
static int64_t reach_of(const block *b, size_t i)
{
    const clarion_window *w = &b->window;
    return (b->dy.shape.sizes[IMAGE_Y + i] - 1) * w->stride[i] +
           (w->kernel[i] - 1) * w->dilation[i] + 1;
}

static void input_gradient(rule *r, const op_call *call)
{
    const clarion_conv2d_params *p = call->params;
    clarion_conv_transpose2d_params transposed;
    clarion_conv_transpose2d_params_init(&transposed, sizeof transposed);
    transposed.groups = p->groups;
    transposed.layout = p->layout;
    block b = whole_of(call);
    for (size_t i = 0; i < 2; i++) {
        transposed.stride[i] = p->stride[i];
        transposed.dilation[i] = p->dilation[i];
        transposed.padding[i] = p->padding[i];
        transposed.padding[2 + i] = p->padding[2 + i];
        /* What the last window leaves of the padded image. */
        transposed.output_padding[i] =
            p->padding[i] + b.x.shape.sizes[IMAGE_Y + i] + p->padding[2 + i] - reach_of(&b, i);
    }
    clarion_tensor *dy = call->inputs[DY], *dx = call->outputs[DX];
    clarion_tensor *sums =
        dx->dtype == dy->dtype ? dx : rule_create(r, dy->dtype, tensor_shape(dx));
    RULE_STEP(r, clarion_conv_transpose2d(r->device, dy, call->inputs[WEIGHT], NULL, &transposed,
                                          NULL, &sums));
    if (sums != dx)
        RULE_STORE(r, dx, "sums", sums);
}

/*
 * For each group, dweight[out, tap] = dy[out, window] patches[window, tap], where a *tap* is an
 * input channel and a place in the kernel. The patches are copied, in the order of x in memory.
 */

/* The axes of x's windows, with the channels split into groups. dy has the first five. */
enum { GROUP, IMAGE, CHANNEL, ROW, COLUMN, TAP_Y, TAP_X };

static bool has_channels_last(const op_call *call)
{
    layout x = whole_of(call).x;
    return tensor_shape(call->inputs[WEIGHT])->sizes[WEIGHT_IN] > 1 &&
           abs_i64(x.strides[IMAGE_CHANNEL]) < abs_i64(x.strides[IMAGE_X]);
}

static layout in_groups(layout l, size_t channel_axis, int64_t groups)
{
    int64_t channels = l.shape.sizes[channel_axis] /= groups;
    layout_insert_axis(&l, GROUP, groups, channels * l.strides[channel_axis]);
    return l;
}

/* A matrix of so many rows for each group, with its elements in the order of `axes`. */
static clarion_tensor *matrices_of(rule *r, clarion_tensor *t, layout l, const size_t *axes,
                                   int64_t rows)
{
    l = layout_pick(&l, axes, l.shape.rank);
    int64_t groups = l.shape.sizes[GROUP];
    shape s = {3, {groups, rows, shape_count(&l.shape) / groups / rows}};
    return rule_reshape(r, rule_view(r, t, &l), &s);
}

static int64_t count_windows(const block *b)
{
    return shape_count(&b->dy.shape) / b->dy.shape.sizes[IMAGE_CHANNEL];
}

/* [group, window, tap] */
static clarion_tensor *patches_of(rule *r, const op_call *call, const block *b, int64_t taps)
{
    static const size_t last[] = {GROUP, IMAGE, ROW, COLUMN, TAP_Y, TAP_X, CHANNEL};
    static const size_t first[] = {GROUP, CHANNEL, TAP_Y, TAP_X, IMAGE, ROW, COLUMN};
    const clarion_conv2d_params *params = call->params;
    image_run run = {call->inputs[X], NULL, b->x, b->dy};
    clarion_tensor *windows = rule_windows(r, &run, &b->window, 0);
    if (r->status != CLARION_OK)
        return NULL;
    layout grouped = in_groups(windows->layout, IMAGE_CHANNEL, params->groups);
    if (has_channels_last(call))
        return matrices_of(r, windows, grouped, last, count_windows(b));
    clarion_tensor *columns = matrices_of(r, windows, grouped, first, taps);
    clarion_tensor **patches = rule_output(r);
    RULE_STEP(r, clarion_matrix_transpose(r->device, columns, patches));
    return *patches;
}

/* `sums` is [group, out, tap]. */
static clarion_status multiply_block(const op_call *call, const block *b, clarion_tensor *sums)
{
    static const size_t axes[] = {GROUP, CHANNEL, IMAGE, ROW, COLUMN};
    const int64_t *sizes = tensor_shape(sums)->sizes;
    rule r = rule_begin(call->device);
    clarion_tensor *dy = matrices_of(&r, call->inputs[DY],
                                     in_groups(b->dy, IMAGE_CHANNEL, sizes[0]), axes, sizes[1]);
    clarion_tensor *patches = patches_of(&r, call, b, sizes[2]);
    RULE_STEP(&r, clarion_matmul(r.device, dy, patches, sums->dtype, &sums));
    return rule_end(&r);
}

/* The block's `count` images, rows or columns of windows, from `first` on. */
static block part_of(block b, size_t axis, int64_t first, int64_t count)
{
    b.dy = layout_narrow(&b.dy, axis, first, count);
    if (axis == IMAGE_BATCH) {
        b.x = layout_narrow(&b.x, axis, first, count);
        return b;
    }
    size_t i = axis - IMAGE_Y;
    int64_t start = first * b.window.stride[i] - b.window.before[i];
    int64_t size = b.x.shape.sizes[axis];
    int64_t low = min_i64(max_i64(start, 0), size);
    int64_t high = min_i64(max_i64(start + reach_of(&b, i), 0), size);
    b.x = layout_narrow(&b.x, axis, low, high - low);
    b.window.before[i] = max_i64(-start, 0);
    return b;
}

/* Halve a block until its patches are small. Adding up in pairs keeps a long sum's error small. */
static clarion_status sum_block(const op_call *call, const block *b, clarion_tensor *sums)
{
    const int64_t *sizes = tensor_shape(sums)->sizes;
    int64_t most = max_i64(RULE_ELEMENTS / (sizes[0] * (sizes[1] + sizes[2])), 1);
    if (count_windows(b) <= most)
        return multiply_block(call, b, sums);

    const int64_t *dy = b->dy.shape.sizes;
    size_t axis = dy[IMAGE_BATCH] > 1 ? IMAGE_BATCH : dy[IMAGE_Y] > 1 ? IMAGE_Y : IMAGE_X;
    int64_t half = dy[axis] / 2;
    block low = part_of(*b, axis, 0, half), high = part_of(*b, axis, half, dy[axis] - half);
    TRY(sum_block(call, &low, sums));
    rule r = rule_begin(call->device);
    clarion_tensor *rest = rule_create(&r, sums->dtype, tensor_shape(sums));
    RULE_STEP(&r, sum_block(call, &high, rest));
    RULE_STORE(&r, sums, "sums + rest", sums, rest);
    return rule_end(&r);
}

static void weight_gradient(rule *r, const op_call *call)
{
    /* The axes of a grouped weight, in the order of the patches' taps. */
    static const size_t orders[2][5] = {{0, 1, 2, 3, 4}, {0, 1, 3, 4, 2}};
    const clarion_conv2d_params *params = call->params;
    clarion_tensor *dweight = call->outputs[DWEIGHT];
    layout grouped = in_groups(dweight->layout, WEIGHT_OUT, params->groups);
    layout out = layout_pick(&grouped, orders[has_channels_last(call)], grouped.shape.rank);
    const int64_t *sizes = out.shape.sizes;
    clarion_tensor *sums =
        rule_create(r, dtype_compute(dweight->dtype),
                    &(shape){3, {sizes[0], sizes[1], sizes[2] * sizes[3] * sizes[4]}});
    block whole = whole_of(call);
    RULE_STEP(r, sum_block(call, &whole, sums));
    sums = rule_reshape(r, sums, &out.shape);
    clarion_tensor *target = rule_view(r, dweight, &out);
    RULE_STEP(r, clarion_cast(r->device, sums, dweight->dtype, &target));
}

static void bias_gradient(rule *r, const op_call *call)
{
    layout channels_first = whole_of(call).dy;
    clarion_tensor *dy = rule_view(r, call->inputs[DY], &channels_first);
    uint64_t axes = 1U << IMAGE_BATCH | 1U << IMAGE_Y | 1U << IMAGE_X;
    clarion_tensor *sums = RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, axes, "dy", dy);
    clarion_tensor *dbias = call->outputs[DBIAS];
    sums = rule_reshape(r, sums, tensor_shape(dbias));
    RULE_STEP(r, clarion_cast(r->device, sums, dbias->dtype, &dbias));
}

static clarion_status compose_gradients(const op_call *call)
{
    static void (*const gradients[])(rule *, const op_call *) = {
        [DX] = input_gradient, [DWEIGHT] = weight_gradient, [DBIAS] = bias_gradient};
    rule r = rule_begin(call->device);
    for (size_t i = DX; i <= DBIAS; i++) {
        clarion_tensor *out = call->outputs[i];
        if (out && tensor_is_empty(call->inputs[DY]))
            RULE_STEP(&r, tensor_fill(r.device, out, clarion_scalar_float(0)));
        else if (out && !tensor_is_empty(out))
            gradients[i](&r, call);
    }
    return rule_end(&r);
}

const op_def conv2d_backward_op = {
    OP_ROW(conv2d_backward, DTYPES_FLOAT, 0,
           "the gradients of conv2d's x, weight and bias, from that of its sums"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("weight"), TENSOR("dy")),
    .attributes = ATTRIBUTES(CONV2D_ATTRIBUTES),
    .outputs = PARAMETERS(TENSOR("dx"), TENSOR("dweight"), TENSOR("dbias")),
    .plan = plan_gradients,
    .rule = compose_gradients,
};

clarion_status clarion_conv2d_backward(clarion_device *device, clarion_tensor *x,
                                       clarion_tensor *weight, clarion_tensor *dy,
                                       const clarion_conv2d_params *params, clarion_tensor **dx,
                                       clarion_tensor **dweight, clarion_tensor **dbias)
{
    clarion_conv2d_params p;
    TRY(failing_as(conv2d_backward_op.info.name, params_read(&conv2d_backward_op, params, &p)));
    return op_run_listed(&conv2d_backward_op, device, INPUTS(x, weight, dy), &p,
                         TARGETS(dx, dweight, dbias));
}
