/*
 * Convolution. Unless it is depthwise, it is a product of the weight and the image's patches, which
 * the kernels gather as they go. The result's columns are whichever of its pixels and its channels
 * are adjacent in memory.
 */
#include "opencl/ops/conv/window.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/gemm/gemm.h"
#include "opencl/ops/gemm/slots.h"
#include "opencl/runtime/memory/scratch.h"

/* The axes of a weight, in the order of a patch's depth: with the channels first, and last. */
static const size_t depth_orders[2][3] = {{WEIGHT_IN, WEIGHT_Y, WEIGHT_X},
                                          {WEIGHT_Y, WEIGHT_X, WEIGHT_IN}};
static const size_t pixel_order[] = {IMAGE_Y, IMAGE_X};

/* Whether one stride walks these axes of a view, the last of them fastest. */
static bool merge_axes(const clarion_view *view, const size_t *axes, size_t count, int64_t *stride)
{
    int64_t size = 1;
    *stride = 1;
    while (count-- > 0) {
        size_t axis = axes[count];
        if (view->shape[axis] == 1)
            continue;
        if (size == 1)
            *stride = view->strides[axis];
        else if (view->strides[axis] != *stride * size)
            return false;
        size *= view->shape[axis];
    }
    return true;
}

/* Whether each output pixel sees the input pixel in its own place, and no other. */
static bool is_pointwise(const clarion_window *w)
{
    for (size_t i = 0; i < 2; i++)
        if (w->kernel[i] != 1 || w->stride[i] != 1 || w->before[i] != 0 || w->after[i] != 0)
            return false;
    return true;
}

static matrix matrix_with(const clarion_view *view, bool is_transposed, int64_t down,
                          int64_t across)
{
    return is_transposed ? matrix_of(view, across, down) : matrix_of(view, down, across);
}

/* The weight's depth and the output's pixels each have one stride. */
static clarion_status multiply(clarion_queue *queue, const clarion_conv2d_args *args, bool is_last,
                               clarion_message *error)
{
    const clarion_view *x = args->input;
    const clarion_view *w = args->weight;
    const clarion_view *y = args->output;
    int64_t depth_stride;
    int64_t x_stride;
    int64_t y_stride;
    merge_axes(w, depth_orders[is_last], 3, &depth_stride);
    merge_axes(y, pixel_order, 2, &y_stride);
    bool is_matrix = merge_axes(x, pixel_order, 2, &x_stride) && is_pointwise(args->window);

    int image = is_last ? OPERAND_A : OPERAND_B;
    int weight = is_last ? OPERAND_B : OPERAND_A;
    int64_t channels = w->shape[WEIGHT_OUT] / args->groups;
    int64_t pixels = y->shape[IMAGE_Y] * y->shape[IMAGE_X];
    int64_t bias_stride = args->bias ? args->bias->strides[0] : 0;
    patches gathered = {image, x, args->window, w->shape[WEIGHT_IN], y->shape[IMAGE_X]};
    product p = {
        .rows = is_last ? pixels : channels,
        .columns = is_last ? channels : pixels,
        .depth = view_count(w) / w->shape[WEIGHT_OUT],
        .loop_count = 2,
        .loops = {{.size = args->groups}, {.size = y->shape[IMAGE_BATCH]}},
        .panel = args->panel,
        .patches = is_matrix ? NULL : &gathered,
        .activation = args->activation,
    };
    p.operands[weight] = matrix_with(w, is_last, w->strides[WEIGHT_OUT], depth_stride);
    p.operands[image] = matrix_with(x, is_last, x->strides[IMAGE_CHANNEL], x_stride);
    p.operands[OPERAND_OUT] = matrix_with(y, is_last, y->strides[IMAGE_CHANNEL], y_stride);
    p.operands[OPERAND_BIAS] = matrix_with(args->bias, is_last, bias_stride, 0);

    p.loops[0].strides[weight] = channels * w->strides[WEIGHT_OUT];
    p.loops[0].strides[image] = gathered.channels * x->strides[IMAGE_CHANNEL];
    p.loops[0].strides[OPERAND_OUT] = channels * y->strides[IMAGE_CHANNEL];
    p.loops[0].strides[OPERAND_BIAS] = channels * bias_stride;
    p.loops[1].strides[image] = x->strides[IMAGE_BATCH];
    p.loops[1].strides[OPERAND_OUT] = y->strides[IMAGE_BATCH];
    product_simplify(&p);
    return product_run(queue, &p, error);
}

/* Give a dense tensor other strides, with axes[0] the fastest. */
static void reorder(scratch_tensor *t, const size_t axes[4])
{
    int64_t stride = 1;
    for (size_t i = 0; i < 4; stride *= t->layout.shape.sizes[axes[i++]])
        t->layout.strides[axes[i]] = stride;
}

/* For an output whose rows of pixels do not follow one another: one image at a time, by a copy. */
static clarion_status multiply_through(clarion_queue *queue, clarion_conv2d_args args, bool is_last,
                                       scratch_tensor *result, clarion_message *error)
{
    static const size_t orders[2][4] = {{IMAGE_X, IMAGE_Y, IMAGE_CHANNEL, IMAGE_BATCH},
                                        {IMAGE_CHANNEL, IMAGE_X, IMAGE_Y, IMAGE_BATCH}};
    layout x = layout_of_view(args.input);
    layout y = layout_of_view(args.output);
    int64_t images = x.shape.sizes[IMAGE_BATCH];
    x.shape.sizes[IMAGE_BATCH] = y.shape.sizes[IMAGE_BATCH] = 1;
    clarion_view input = view_of_layout(&x, args.input->buffer, args.input->dtype);
    clarion_view output = view_of_layout(&y, args.output->buffer, args.output->dtype);
    TRY(scratch_create(result, queue, &y.shape, output.dtype, error));
    reorder(result, orders[is_last]);

    args.input = &input;
    args.output = &result->view;
    for (int64_t i = 0; i < images; i++) {
        TRY(multiply(queue, &args, is_last, error));
        TRY(copy_view(queue, &output, &result->view, error));
        input.offset += x.strides[IMAGE_BATCH];
        output.offset += y.strides[IMAGE_BATCH];
    }
    return CLARION_OK;
}

static clarion_status convolve(clarion_queue *queue, clarion_conv2d_args args, bool is_last,
                               scratch_tensor *weight, scratch_tensor *result,
                               clarion_message *error)
{
    const size_t *order = depth_orders[is_last];
    int64_t stride;
    if (!merge_axes(args.weight, order, 3, &stride)) {
        shape s = layout_of_view(args.weight).shape;
        TRY(scratch_create(weight, queue, &s, args.weight->dtype, error));
        reorder(weight, (size_t[]){order[2], order[1], order[0], WEIGHT_OUT});
        TRY(copy_view(queue, &weight->view, args.weight, error));
        args.weight = &weight->view;
        args.panel = 0;
    }
    if (merge_axes(args.output, pixel_order, 2, &stride))
        return multiply(queue, &args, is_last, error);
    return multiply_through(queue, args, is_last, result, error);
}

static bool is_depthwise(const clarion_conv2d_args *args)
{
    const int64_t *sizes = args->weight->shape;
    return sizes[WEIGHT_IN] == 1 && sizes[WEIGHT_OUT] == args->groups &&
           sizes[WEIGHT_Y] * sizes[WEIGHT_X] <= MOST_WINDOW_TAPS;
}

clarion_status opencl_conv2d(clarion_queue *queue, const clarion_conv2d_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || !activation_is_known(args->activation) ||
        !window_is_possible(args->input, args->window))
        return CLARION_DECLINED;

    /* One panel is an ordinary view, whose channels are adjacent. Several serve only as b. */
    int64_t channels = args->weight->shape[WEIGHT_OUT];
    bool has_panels = args->panel && args->panel < channels;
    if (has_panels && args->groups > 1)
        return CLARION_DECLINED;
    if (is_depthwise(args)) {
        sliding s = {FOLD_WEIGHTED,
                     {args->input, args->weight, args->output, args->bias},
                     args->window,
                     .activation = args->activation};
        return window_slide(queue, &s, error);
    }

    int64_t depth = view_count(args->weight) / channels;
    if (!product_is_possible(queue, args->output->dtype, args->panel, channels, depth))
        return CLARION_DECLINED;
    clarion_conv2d_args call = *args;
    bool is_last = has_panels || window_prefers_channels(args->output);
    if (!is_last || args->groups > 1)
        call.panel = 0;
    scratch_tensor weight = {0};
    scratch_tensor result = {0};
    clarion_status status = convolve(queue, call, is_last, &weight, &result, error);
    scratch_destroy(&weight, queue);
    scratch_destroy(&result, queue);
    return status;
}
