/*
 * Convolution. Unless it is depthwise, it is a GEMM with implicit im2col, whose N is whichever of
 * the output's pixels and channels are adjacent in memory:
 *
 *   output           A        B        M          N          K
 *   channels first   weight   image    channels   pixels     (channel, ky, kx)
 *   channels last    image    weight   pixels     channels   (ky, kx, channel)
 */
#include <string.h>

#include "opencl/ops/conv/window.h"
#include "opencl/ops/conv/winograd.h"
#include "opencl/ops/copy.h"
#include "opencl/ops/gemm/gemm.h"
#include "opencl/ops/slots.h"
#include "opencl/runtime/memory/scratch.h"

/* The axes of a weight in the order of K: with the channels first, and last. */
static const size_t k_orders[2][3] = {{WEIGHT_IN, WEIGHT_Y, WEIGHT_X},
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

/* Whether it is 1 by 1 with no stride or padding, and so needs no im2col. */
static bool is_pointwise(const clarion_window *w)
{
    for (size_t i = 0; i < 2; i++)
        if (w->kernel[i] != 1 || w->stride[i] != 1 || w->before[i] != 0 || w->after[i] != 0)
            return false;
    return true;
}

static gemm_operand operand_of(const clarion_view *view, bool is_transposed, int64_t channel_stride,
                               int64_t other_stride)
{
    return is_transposed ? gemm_operand_of(view, other_stride, channel_stride)
                         : gemm_operand_of(view, channel_stride, other_stride);
}

/* Along an axis with one tap and no padding, a stride only picks pixels. So a view can do it. */
static void fold_strides(layout *image, clarion_window *w)
{
    for (size_t i = 0; i < 2; i++) {
        if (w->kernel[i] != 1 || w->before[i] != 0 || w->after[i] != 0)
            continue;
        int64_t *size = &image->shape.sizes[IMAGE_Y + i];
        *size = divide_up(*size, w->stride[i]);
        image->strides[IMAGE_Y + i] *= *size > 1 ? w->stride[i] : 1;
        w->stride[i] = 1;
    }
}

/* The weight's K, and the pixels of the output and of the residual, must each have one stride. */
static clarion_status run_gemm(clarion_queue *queue, const clarion_conv2d_args *args,
                               bool channels_last, clarion_message *error)
{
    layout picked = layout_of_view(args->input);
    clarion_window window = *args->window;
    fold_strides(&picked, &window);
    clarion_view input = view_of_layout(&picked, args->input->buffer, args->input->dtype);
    const clarion_view *x = &input;
    const clarion_view *w = args->weight;
    const clarion_view *y = args->output;
    int64_t k_stride;
    int64_t x_stride;
    int64_t y_stride;
    merge_axes(w, k_orders[channels_last], 3, &k_stride);
    merge_axes(y, pixel_order, 2, &y_stride);
    bool is_matrix = merge_axes(x, pixel_order, 2, &x_stride) && is_pointwise(&window);

    int image = channels_last ? OPERAND_A : OPERAND_B;
    int weight = channels_last ? OPERAND_B : OPERAND_A;
    int64_t channels = w->shape[WEIGHT_OUT] / args->groups;
    int64_t pixels = y->shape[IMAGE_Y] * y->shape[IMAGE_X];
    int64_t bias_stride = args->bias ? args->bias->strides[0] : 0;
    im2col_source im2col = {image, x, &window, w->shape[WEIGHT_IN], y->shape[IMAGE_X]};
    gemm_problem p = {
        .m = channels_last ? pixels : channels,
        .n = channels_last ? channels : pixels,
        .k = view_count(w) / w->shape[WEIGHT_OUT],
        .loop_count = 2,
        .loops = {{.size = args->groups}, {.size = y->shape[IMAGE_BATCH]}},
        .panel = args->panel,
        .im2col = is_matrix ? NULL : &im2col,
        .activation = args->activation,
    };
    p.operands[weight] = operand_of(w, channels_last, w->strides[WEIGHT_OUT], k_stride);
    p.operands[image] = operand_of(x, channels_last, x->strides[IMAGE_CHANNEL], x_stride);
    p.operands[OPERAND_OUT] = operand_of(y, channels_last, y->strides[IMAGE_CHANNEL], y_stride);
    p.operands[OPERAND_BIAS] = operand_of(args->bias, channels_last, bias_stride, 0);

    p.loops[0].strides[weight] = channels * w->strides[WEIGHT_OUT];
    p.loops[0].strides[image] = im2col.channels * x->strides[IMAGE_CHANNEL];
    p.loops[0].strides[OPERAND_OUT] = channels * y->strides[IMAGE_CHANNEL];
    p.loops[0].strides[OPERAND_BIAS] = channels * bias_stride;
    p.loops[1].strides[image] = x->strides[IMAGE_BATCH];
    p.loops[1].strides[OPERAND_OUT] = y->strides[IMAGE_BATCH];

    const clarion_view *residual = RESIDUAL_OF(args);
    if (residual) {
        int64_t pixel_stride;
        merge_axes(residual, pixel_order, 2, &pixel_stride);
        p.operands[OPERAND_RESIDUAL] =
            operand_of(residual, channels_last, residual->strides[IMAGE_CHANNEL], pixel_stride);
        p.loops[0].strides[OPERAND_RESIDUAL] = channels * residual->strides[IMAGE_CHANNEL];
        p.loops[1].strides[OPERAND_RESIDUAL] = residual->strides[IMAGE_BATCH];
    }
    gemm_simplify(&p);
    return gemm_run(queue, &p, error);
}

/* For an output whose rows of pixels do not follow one another: one image at a time, by a copy. */
static clarion_status run_gemm_by_image(clarion_queue *queue, clarion_conv2d_args args,
                                        bool channels_last, scratch_tensor *result,
                                        clarion_message *error)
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
    scratch_reorder(result, orders[channels_last]);

    args.input = &input;
    args.output = &result->view;
    for (int64_t i = 0; i < images; i++) {
        TRY(run_gemm(queue, &args, channels_last, error));
        TRY(copy_view(queue, &output, &result->view, error));
        input.offset += x.strides[IMAGE_BATCH];
        output.offset += y.strides[IMAGE_BATCH];
    }
    return CLARION_OK;
}

static clarion_status convolve(clarion_queue *queue, clarion_conv2d_args args, bool channels_last,
                               scratch_tensor *weight, scratch_tensor *result,
                               clarion_message *error)
{
    const size_t *order = k_orders[channels_last];
    int64_t stride;
    if (!merge_axes(args.weight, order, 3, &stride)) {
        shape s = layout_of_view(args.weight).shape;
        TRY(scratch_create(weight, queue, &s, args.weight->dtype, error));
        scratch_reorder(weight, (size_t[]){order[2], order[1], order[0], WEIGHT_OUT});
        TRY(copy_view(queue, &weight->view, args.weight, error));
        args.weight = &weight->view;
        args.panel = 0;
    }
    if (merge_axes(args.output, pixel_order, 2, &stride))
        return run_gemm(queue, &args, channels_last, error);
    return run_gemm_by_image(queue, args, channels_last, result, error);
}

static bool is_depthwise(const clarion_conv2d_args *args)
{
    const int64_t *sizes = args->weight->shape;
    return sizes[WEIGHT_IN] == 1 && sizes[WEIGHT_OUT] == args->groups &&
           sizes[WEIGHT_Y] * sizes[WEIGHT_X] <= MAX_WINDOW_AREA;
}

/* A CPU would gather each vector of channels again for every tap, so a copy pays. */
static clarion_status run_depthwise(clarion_queue *queue, const clarion_conv2d_args *args,
                                    clarion_message *error)
{
    window_problem s = {WINDOW_WEIGHTED_SUM,
                        {args->input, args->weight, args->output, args->bias},
                        args->window,
                        .activation = args->activation};
    scratch_tensor image = {0};
    clarion_status status = CLARION_OK;
    bool reads_all = view_count(args->input) / view_count(args->output) <=
                     args->window->kernel[0] * args->window->kernel[1];
    if (queue->schedule == SCHEDULE_CPU && window_prefers_channels(args->output) && reads_all)
        status = image_put_channels_last(queue, &s.views[OPERAND_A], &image, error);
    if (status == CLARION_OK)
        status = window_run(queue, &s, error);
    scratch_destroy(&image, queue);
    return status;
}

/* Only a GEMM that writes straight to the output adds a residual. The rule adds any other. */
static bool can_add_residual(const clarion_conv2d_args *args)
{
    int64_t stride;
    return !is_depthwise(args) && merge_axes(args->output, pixel_order, 2, &stride) &&
           merge_axes(args->residual, pixel_order, 2, &stride);
}

clarion_status opencl_conv2d(clarion_queue *queue, const clarion_conv2d_args *args,
                             clarion_message *error)
{
    if (!CLARION_ARGS_KNOWN(args) || !activation_is_known(args->activation) ||
        !window_is_supported(args->input, args->window) ||
        (RESIDUAL_OF(args) && !can_add_residual(args)))
        return CLARION_DECLINED;

    /* A weight in one panel is an ordinary view. Several panels can be read only as B. */
    int64_t channels = args->weight->shape[WEIGHT_OUT];
    bool has_panels = args->panel && args->panel < channels;
    if (has_panels && args->groups > 1)
        return CLARION_DECLINED;
    if (is_depthwise(args))
        return run_depthwise(queue, args, error);

    int64_t k = view_count(args->weight) / channels;
    if (!gemm_is_supported(queue, args->output->dtype, args->panel, channels, k))
        return CLARION_DECLINED;
    clarion_conv2d_args call = {0};
    memcpy(&call, args, args->size);
    clarion_status status = winograd_run(queue, &call, error);
    if (status != CLARION_DECLINED)
        return status;
    /* A result with one channel has either layout, so the image decides. */
    bool channels_last =
        has_panels || window_prefers_channels(channels > 1 ? args->output : args->input);
    if (!channels_last || args->groups > 1)
        call.panel = 0;
    scratch_tensor weight = {0};
    scratch_tensor result = {0};
    status = convolve(queue, call, channels_last, &weight, &result, error);
    scratch_destroy(&weight, queue);
    scratch_destroy(&result, queue);
    return status;
}
