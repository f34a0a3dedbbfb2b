/* conv2d. */
#include "ops/linalg/conv.h"

#include <inttypes.h>

#include "dispatch/params.h"

typedef struct conv_params {
    clarion_conv2d_params conv; /* First, so that its offsets hold for the whole. */
    layer_params layer;
} conv_params;

/* What the slot and the rule both need to have worked out. */
typedef struct convolution {
    clarion_window window;
    clarion_activation activation;
    clarion_tensor *weight; /* For the rule: never packed. */
} convolution;

/* The weight has rank 4. */
static clarion_status read_window(const op_call *call, const clarion_conv2d_params *params,
                                  clarion_window *window)
{
    const int64_t *kernel = &tensor_shape(call->inputs[LAYER_WEIGHT])->sizes[WEIGHT_Y];
    *window = (clarion_window){.kernel = {kernel[0], kernel[1]}};
    TRY(window_read_pair("stride", params->stride, window->stride));
    TRY(window_read_padding(params->padding, window));
    return window_read_pair("dilation", params->dilation, window->dilation);
}

static clarion_status read_convolution(const op_call *call, convolution *c)
{
    const conv_params *params = call->params;
    TRY(read_window(call, &params->conv, &c->window));
    return activation_read(&params->layer, &c->activation);
}

clarion_status conv2d_check_weight(const shape *weight)
{
    const int64_t *kernel = &weight->sizes[WEIGHT_Y];
    if (weight->rank == WEIGHT_RANK && min_i64(kernel[0], kernel[1]) >= 1 &&
        max_i64(kernel[0], kernel[1]) <= INT32_MAX)
        return CLARION_OK;
    return REFUSE(
        CLARION_ERR_SHAPE,
        "weight is %s, but must be [out, in / groups, kH, kW] with kH and kW from 1 to %d",
        format_shape(weight).text, INT32_MAX);
}

clarion_status conv_check_groups(int64_t groups, int64_t channels, const shape *weight)
{
    int64_t out = weight->sizes[WEIGHT_OUT];
    if (groups < 1 || channels % groups != 0 || out % groups != 0)
        return REFUSE(CLARION_ERR_VALUE,
                      "groups is %" PRId64 ", but must be positive and divide both %" PRId64
                      " input and %" PRId64 " output channels",
                      groups, channels, out);
    if (weight->sizes[WEIGHT_IN] != channels / groups)
        return REFUSE(CLARION_ERR_SHAPE,
                      "weight is %s, but x has %" PRId64 " channels in each of %" PRId64 " groups",
                      format_shape(weight).text, channels / groups, groups);
    return CLARION_OK;
}

clarion_status conv2d_describe(const op_call *call, const clarion_conv2d_params *params,
                               clarion_window *window, shape *result)
{
    const shape *weight = tensor_shape(call->inputs[LAYER_WEIGHT]);
    TRY(image_check(call));
    TRY(conv2d_check_weight(weight));
    TRY(read_window(call, params, window));
    layout x = image_channels_first(call->inputs[LAYER_X], params->layout);
    TRY(conv_check_groups(params->groups, x.shape.sizes[IMAGE_CHANNEL], weight));
    return window_output_shape(window, &x.shape, weight->sizes[WEIGHT_OUT], false, params->layout,
                               result);
}

static clarion_status plan_conv(const op_call *call, op_result *results)
{
    const conv_params *params = call->params;
    clarion_dtype dtype;
    convolution c;
    shape s;
    TRY(layer_dtype(call, &dtype));
    TRY(conv2d_describe(call, &params->conv, &c.window, &s));
    TRY(activation_read(&params->layer, &c.activation));
    results[0] = result_computed(dtype, &s);
    return layer_check_epilogue(call, &c.activation, &results[0]);
}

clarion_status conv2d_plan_bare(clarion_tensor *x, clarion_tensor *weight,
                                const clarion_conv2d_params *params, op_result *y)
{
    op_call call = {&conv2d_op,
                    NULL,
                    INPUTS(x, weight, NULL, NULL),
                    LAYER_INPUTS,
                    &(conv_params){.conv = *params},
                    .output_count = 1};
    return plan_conv(&call, y);
}

static clarion_status offer_conv(const op_call *call)
{
    const conv_params *params = call->params;
    if (!layer_suits_slot(call))
        return CLARION_DECLINED;
    convolution c;
    TRY(read_convolution(call, &c));
    const clarion_tensor *given_bias = call->inputs[LAYER_BIAS];
    layout x = image_channels_first(call->inputs[LAYER_X], params->conv.layout);
    layout y = image_channels_first(call->outputs[0], params->conv.layout);
    clarion_view input = view_through(call->inputs[LAYER_X], &x);
    clarion_view weight = tensor_as_view(call->inputs[LAYER_WEIGHT]);
    clarion_view bias = given_bias ? tensor_as_view(given_bias) : (clarion_view){0};
    clarion_view output = view_through(call->outputs[0], &y);
    clarion_conv2d_args args = {
        .size = offsetof(clarion_conv2d_args, residual),
        .input = &input,
        .weight = &weight,
        .bias = given_bias ? &bias : NULL,
        .output = &output,
        .window = &c.window,
        .activation = activation_or_null(&c.activation),
        .groups = params->conv.groups,
        .panel = params->layer.panel,
    };
    layout skip;
    clarion_view residual;
    if (call->inputs[LAYER_RESIDUAL]) {
        skip = image_channels_first(call->inputs[LAYER_RESIDUAL], params->conv.layout);
        residual = view_through(call->inputs[LAYER_RESIDUAL], &skip);
        args.residual = &residual;
        args.size = sizeof args;
    }
    return CALL_SLOT(call->device, math.conv2d, &args);
}

/* The result's axes are [N, group, channel of the group, H, W], and sums run over [in, kH, kW]. */
static clarion_status contract_windows(const op_call *call, const convolution *c,
                                       const image_run *run, clarion_tensor *windows)
{
    const conv_params *params = call->params;
    const int64_t *out = run->output.shape.sizes;
    const int64_t *weight = tensor_shape(c->weight)->sizes;
    int64_t width = out[IMAGE_CHANNEL] / params->conv.groups;
    shape s = {5, {out[IMAGE_BATCH], params->conv.groups, width, out[IMAGE_Y], out[IMAGE_X]}};

    const int64_t *x = windows->layout.strides;
    const int64_t *w = c->weight->layout.strides;
    const int64_t *y = run->output.strides;
    contraction sums = {
        .a = {windows,
              {s, {x[0], weight[WEIGHT_IN] * x[1], 0, x[2], x[3]}, windows->layout.offset}},
        .b = {c->weight, {s, {0, width * w[0], w[0]}, c->weight->layout.offset}},
        .out = {run->y, {s, {y[0], width * y[1], y[1], y[2], y[3]}, run->output.offset}},
        .summed = {3, {weight[WEIGHT_IN], weight[WEIGHT_Y], weight[WEIGHT_X]}},
        .a_strides = {x[1], x[4], x[5]},
        .b_strides = {w[1], w[2], w[3]},
        .activation = activation_or_null(&c->activation),
    };
    clarion_tensor *bias = call->inputs[LAYER_BIAS];
    if (bias) {
        int64_t stride = bias->layout.strides[0];
        sums.bias =
            (contraction_operand){bias, {s, {0, width * stride, stride}, bias->layout.offset}};
    }
    return contract(call->device, &sums);
}

static clarion_status convolve_run(const op_call *call, const image_run *run, void *context)
{
    const convolution *c = context;
    rule r = rule_begin(call->device);
    clarion_tensor *windows = rule_windows(&r, run, &c->window, 0);
    RULE_STEP(&r, contract_windows(call, c, run, windows));
    return rule_end(&r);
}

static clarion_status compose_conv(const op_call *call)
{
    const conv_params *params = call->params;
    convolution c;
    TRY(read_convolution(call, &c));
    if (call->inputs[LAYER_RESIDUAL]) {
        conv_params bare = {params->conv, {.panel = params->layer.panel}};
        return layer_compose_residual(call, &bare, &c.activation);
    }
    rule r = rule_begin(call->device);
    c.weight = rule_unpack(&r, call->inputs[LAYER_WEIGHT], params->layer.panel);
    RULE_STEP(&r, for_image_runs(call, params->conv.layout, &c.window, convolve_run, &c));
    return rule_end(&r);
}

clarion_status conv2d_compose(clarion_device *device, clarion_tensor *x, clarion_tensor *weight,
                              const clarion_window *window, int64_t groups, clarion_tensor *y)
{
    conv_params params = {.conv.groups = groups};
    op_call call = {
        .device = device, .inputs = INPUTS(x, weight, NULL), .params = &params, .outputs = &y};
    convolution c = {.window = *window, .weight = weight};
    return for_image_runs(&call, CLARION_NCHW, window, convolve_run, &c);
}

const op_def conv2d_op = {
    OP_ROW(
        conv2d, DTYPES_FLOAT, 0,
        "y[n, o, h, w] = activation(bias[o] + residual[n, o, h, w] + the sum over c, i, j of "
        "weight[o, c, i, j] "
        "x[n, first + c, h stride[0] + i dilation[0] - top, w stride[1] + j dilation[1] - left]); "
        "first is the first input channel of o's group; padding is top, left, bottom, right, of "
        "zeros"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("weight"), OPTIONAL_TENSOR("bias"),
                         OPTIONAL_TENSOR("residual")),
    .attributes =
        ATTRIBUTES(CONV2D_ATTRIBUTES, ACTIVATION_ATTRIBUTE(conv_params, layer.activation_text)),
    .outputs = PARAMETERS(TENSOR("y")),
    .traits = OP_IN_PLACE_ON_LAST,
    .plan = plan_conv,
    .native = offer_conv,
    .rule = compose_conv,
};

clarion_status conv2d_into(clarion_device *device, clarion_tensor *const inputs[3],
                           const clarion_conv2d_params *params, layer_params layer,
                           clarion_tensor *y)
{
    op_call call = {
        .op = &conv2d_op,
        .device = device,
        .inputs = INPUTS(inputs[LAYER_X], inputs[LAYER_WEIGHT], inputs[LAYER_BIAS], NULL),
        .input_count = LAYER_INPUTS,
        .params = &(conv_params){*params, layer},
        .outputs = &y,
        .output_count = 1,
    };
    clarion_status status = offer_conv(&call);
    return status == CLARION_DECLINED ? compose_conv(&call) : status;
}

void clarion_conv2d_params_init(clarion_conv2d_params *params, size_t size)
{
    params_init(&conv2d_op, params, size);
}

static clarion_status run_conv(clarion_device *device, clarion_tensor *const *inputs,
                               const clarion_conv2d_params *params,
                               const clarion_activation *activation, int64_t panel,
                               clarion_tensor **y)
{
    conv_params whole = {.layer = {.activation = activation, .panel = panel}};
    TRY(failing_as(conv2d_op.info.name, params_read(&conv2d_op, params, &whole.conv)));
    return op_run_one(&conv2d_op, device, inputs, LAYER_INPUTS, &whole, y);
}

clarion_status clarion_conv2d(clarion_device *device, clarion_tensor *x, clarion_tensor *weight,
                              clarion_tensor *bias, const clarion_conv2d_params *params,
                              const clarion_activation *activation, clarion_tensor **y)
{
    return clarion_conv2d_residual(device, x, weight, bias, NULL, params, activation, y);
}

clarion_status clarion_conv2d_residual(clarion_device *device, clarion_tensor *x,
                                       clarion_tensor *weight, clarion_tensor *bias,
                                       clarion_tensor *residual,
                                       const clarion_conv2d_params *params,
                                       const clarion_activation *activation, clarion_tensor **y)
{
    return run_conv(device, INPUTS(x, weight, bias, residual), params, activation, 0, y);
}

clarion_status conv_check_packing(const clarion_packing_args *packing)
{
    if (packing->groups >= 1 &&
        (packing->layout == CLARION_NCHW || packing->layout == CLARION_NHWC))
        return CLARION_OK;
    return REFUSE(CLARION_ERR_VALUE,
                  "groups is %" PRId64 " and layout %d; they must be positive, and 0 or 1",
                  packing->groups, (int)packing->layout);
}

clarion_status clarion_conv2d_pack(clarion_device *device, clarion_tensor *weight,
                                   const clarion_conv2d_params *params,
                                   clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(weight);
    REQUIRE(packed);
    clarion_conv2d_params p;
    TRY(failing_as(__func__, params_read(&conv2d_op, params, &p)));
    clarion_packing_args packing = {.layout = p.layout, .groups = p.groups};
    TRY(failing_as(__func__, conv_check_packing(&packing)));
    return failing_as(__func__, weight_pack(device, CLARION_OP_CONV2D, weight, packing, packed));
}

clarion_status clarion_conv2d_packed(clarion_device *device, clarion_tensor *x,
                                     const clarion_packed_weight *weight, clarion_tensor *bias,
                                     const clarion_conv2d_params *params,
                                     const clarion_activation *activation, clarion_tensor **y)
{
    return clarion_conv2d_packed_residual(device, x, weight, bias, NULL, params, activation, y);
}

clarion_status clarion_conv2d_packed_residual(clarion_device *device, clarion_tensor *x,
                                              const clarion_packed_weight *weight,
                                              clarion_tensor *bias, clarion_tensor *residual,
                                              const clarion_conv2d_params *params,
                                              const clarion_activation *activation,
                                              clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_CONV2D));
    clarion_tensor *inputs[] = {x, weight->tensor, bias, residual};
    return run_conv(device, inputs, params, activation, weight->panel, y);
}
