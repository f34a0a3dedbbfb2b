/* conv_transpose2d and conv_transpose3d. */
#include <inttypes.h>

#include "dispatch/params.h"
#include "ops/common/movement.h"
#include "ops/linalg/volume.h"

typedef struct transposed_params {
    union { /* First, so that their offsets hold for the whole. */
        clarion_conv_transpose2d_params image;
        clarion_conv_transpose3d_params volume;
    };
    layer_params layer;
} transposed_params;

/* The weight's first two axes are the other way round than in a convolution. */
enum { TRANSPOSED_IN, TRANSPOSED_OUT };

/* It takes an input pixel to what that adds at each tap of its window. */
static const weight_matrix tap_matrix = {
    {VOLUME_Z, VOLUME_Y, VOLUME_X, TRANSPOSED_OUT, TRANSPOSED_IN}, 4};

/* What the plan, the slot and the rule all need to have worked out. */
typedef struct transposed {
    clarion_window_axis window[SPATIAL_AXES];
    int64_t groups, panel;
    clarion_layout order;
    clarion_activation activation;
} transposed;

static size_t count_axes(const op_def *op)
{
    return op->info.id == CLARION_OP_CONV_TRANSPOSE2D ? 2 : 3;
}

/* The weight has the right rank. */
static clarion_status read_transposed(const op_call *call, transposed *t)
{
    const transposed_params *p = call->params;
    size_t axes = count_axes(call->op);
#define FIELD(name) (axes == 2 ? p->image.name : p->volume.name)
    *t = (transposed){.groups = FIELD(groups), .panel = p->layer.panel, .order = FIELD(layout)};
    window_attributes given = {axes, &tensor_shape(call->inputs[LAYER_WEIGHT])->sizes[VOLUME_Z],
                               FIELD(stride), FIELD(padding), FIELD(dilation)};
    const int64_t *output_padding = FIELD(output_padding);
#undef FIELD
    TRY(volume_read_window(&given, t->window));
    TRY(window_check_range("output_padding", output_padding, axes, 0));
    for (size_t i = 0; i < axes; i++)
        t->window[SPATIAL_AXES - axes + i].after -= output_padding[i];
    return activation_read(&p->layer, &t->activation);
}

/* Replace x's channels by those of y. */
static clarion_status count_channels(int64_t groups, const shape *weight, int64_t *channels)
{
    if (groups < 1 || *channels % groups != 0 ||
        weight->sizes[TRANSPOSED_OUT] > MAX_ELEMENTS / groups)
        return REFUSE(CLARION_ERR_VALUE,
                      "groups is %" PRId64 ", but must be positive and divide %" PRId64
                      " input channels",
                      groups, *channels);
    if (weight->sizes[TRANSPOSED_IN] != *channels)
        return REFUSE(CLARION_ERR_SHAPE, "weight is %s, but x has %" PRId64 " channels",
                      format_shape(weight).text, *channels);
    *channels = groups * weight->sizes[TRANSPOSED_OUT];
    return CLARION_OK;
}

/* Replace the size of an axis of x by that of y. */
static clarion_status count_outputs(const clarion_window_axis *w, const shape *x, int64_t *size)
{
    if (*size == 0)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, whose images have no elements",
                      format_shape(x).text);
    if (*size - 1 > MAX_ELEMENTS / w->stride)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, so a stride of %" PRId64 " makes y too large",
                      format_shape(x).text, w->stride);
    int64_t whole = (*size - 1) * w->stride + window_axis_span(w);
    *size = whole - w->before - w->after;
    if (*size < 0)
        return REFUSE(CLARION_ERR_SHAPE,
                      "the padding cuts %" PRId64 " from an axis of y that has %" PRId64,
                      whole - *size, whole);
    return CLARION_OK;
}

static clarion_status plan_transposed(const op_call *call, op_result *results)
{
    size_t axes = count_axes(call->op);
    const clarion_tensor *x = call->inputs[LAYER_X];
    clarion_dtype dtype;
    transposed t;
    TRY(layer_dtype(call, &dtype));
    TRY(volume_check(call, axes));
    TRY(volume_check_weight(call, axes, "in, out / groups"));
    TRY(read_transposed(call, &t));

    shape y = volume_of(x, t.order).shape;
    TRY(count_channels(t.groups, tensor_shape(call->inputs[LAYER_WEIGHT]),
                       &y.sizes[VOLUME_CHANNEL]));
    for (size_t i = 0; i < SPATIAL_AXES; i++)
        TRY(count_outputs(&t.window[i], tensor_shape(x), &y.sizes[VOLUME_Z + i]));
    shape s = volume_shape_as(&y, axes, t.order);
    results[0] = result_computed(dtype, &s);
    return layer_check_bias(call, dtype, y.sizes[VOLUME_CHANNEL]);
}

static clarion_status offer_transposed(const op_call *call)
{
    transposed t;
    TRY(read_transposed(call, &t));
    clarion_volume_args args = {.activation = activation_or_null(&t.activation),
                                .window = {t.window[0], t.window[1], t.window[2]},
                                .groups = t.groups,
                                .panel = t.panel};
    return volume_offer(call, call->op, t.order, args);
}

/* The axes of the rule's contractions. The spatial ones follow. */
enum { TERM_BATCH, TERM_GROUP, TERM_CHANNEL, TERM_Z };

/* A volume's spatial axes, after three of these sizes and strides. */
static contraction_operand operand_of(clarion_tensor *base, layout volume,
                                      const int64_t sizes[TERM_Z], const int64_t strides[TERM_Z])
{
    layout_insert_axis(&volume, 0, 1, 0);
    for (size_t i = 0; i < TERM_Z; i++) {
        volume.shape.sizes[i] = sizes[i];
        volume.strides[i] = strides[i];
    }
    return (contraction_operand){base, volume};
}

/* Add the products of every tap to the sums, in runs along spatial axis i and those after it. */
static clarion_status add_taps(clarion_device *device, const transposed *t, const contraction *c,
                               size_t i)
{
    if (i == SPATIAL_AXES)
        return contract(device, c);
    size_t axis = TERM_Z + i;
    int64_t pixels = c->a.layout.shape.sizes[axis];
    for (int64_t index = 0; index < min_i64(pixels, t->window[i].kernel); index++) {
        tap_run run = tap_run_of(&t->window[i], pixels, c->out.layout.shape.sizes[axis], index);
        if (run.positions.count == 0)
            continue;
        contraction part = *c;
        part.a.layout = layout_along(&c->a.layout, axis, run.windows);
        part.b.layout = layout_along(&c->b.layout, axis, run.taps);
        part.out.layout = part.bias.layout = layout_along(&c->out.layout, axis, run.positions);
        TRY(add_taps(device, t, &part, i + 1));
    }
    return CLARION_OK;
}

/* The weight and the sums are volumes. */
static clarion_status add_products(const op_call *call, const transposed *t, clarion_tensor *weight,
                                   clarion_tensor *sums)
{
    layout input = volume_of(call->inputs[LAYER_X], t->order);
    int64_t in = input.shape.sizes[VOLUME_CHANNEL] / t->groups;
    int64_t out = tensor_shape(weight)->sizes[TRANSPOSED_OUT];
    const int64_t sizes[] = {input.shape.sizes[VOLUME_BATCH], t->groups, out};
    const int64_t *x = input.strides, *w = weight->layout.strides, *y = sums->layout.strides;
    contraction c = {
        .a = operand_of(call->inputs[LAYER_X], input, sizes, (int64_t[]){x[0], in * x[1], 0}),
        .b = operand_of(weight, weight->layout, sizes, (int64_t[]){0, in * w[0], w[1]}),
        .out = operand_of(sums, sums->layout, sizes, (int64_t[]){y[0], out * y[1], y[1]}),
        .bias.base = sums,
        .summed = {1, {in}},
        .a_strides = {x[1]},
        .b_strides = {w[0]},
    };
    return add_taps(call->device, t, &c, 0);
}

static clarion_status compose_transposed(const op_call *call)
{
    transposed t;
    TRY(read_transposed(call, &t));
    layout y = volume_of(call->outputs[0], t.order);
    rule r = rule_begin(call->device);
    clarion_tensor *sums =
        rule_volume(&r, dtype_compute(call->outputs[0]->dtype), &y.shape, t.order);
    clarion_tensor *bias = call->inputs[LAYER_BIAS];
    if (bias) {
        layout spread = {
            y.shape, {[VOLUME_CHANNEL] = bias->layout.strides[0]}, bias->layout.offset};
        bias = rule_view(&r, bias, &spread);
        RULE_STORE(&r, sums, "bias", bias);
    } else {
        RULE_STEP(&r, tensor_fill(call->device, sums, clarion_scalar_int(0)));
    }
    if (!tensor_is_empty(call->inputs[LAYER_X])) {
        clarion_tensor *weight =
            rule_unpack_volume(&r, call->inputs[LAYER_WEIGHT], &tap_matrix, t.panel);
        RULE_STEP(&r, add_products(call, &t, weight, sums));
    }
    rule_store_activated(&r, rule_view(&r, call->outputs[0], &y), sums,
                         activation_or_null(&t.activation));
    return rule_end(&r);
}

#define TRANSPOSED_OP(name, ones, zeros, formula)                                                  \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula),                                                    \
            .inputs = PARAMETERS(TENSOR("x"), TENSOR("weight"), OPTIONAL_TENSOR("bias")),          \
            .attributes = ATTRIBUTES(                                                              \
                ATTRIBUTE(clarion_##name##_params, stride, INT_LIST, DEFAULT(ones)),               \
                ATTRIBUTE(clarion_##name##_params, padding, INT_LIST, DEFAULT(zeros "," zeros)),   \
                ATTRIBUTE(clarion_##name##_params, output_padding, INT_LIST, DEFAULT(zeros)),      \
                ATTRIBUTE(clarion_##name##_params, dilation, INT_LIST, DEFAULT(ones)),             \
                ATTRIBUTE(clarion_##name##_params, groups, INT, DEFAULT("1")),                     \
                LAYOUT_ATTRIBUTE(clarion_##name##_params, "NCHW"),                                 \
                ACTIVATION_ATTRIBUTE(transposed_params, layer.activation_text)),                   \
            .outputs = PARAMETERS(TENSOR("y")), .plan = plan_transposed,                           \
            .native = offer_transposed, .rule = compose_transposed,                                \
    }

const op_def conv_transpose2d_op =
    TRANSPOSED_OP(conv_transpose2d, "1,1", "0,0",
                  "y = activation(bias + sums), where x[n, c, h, w] weight[c, o, i, j] adds to "
                  "sums[n, first + o, "
                  "h stride[0] + i dilation[0] - top, w stride[1] + j dilation[1] - left]; first "
                  "is the first output "
                  "channel of c's group; padding is top, left, bottom, right");

const op_def conv_transpose3d_op = TRANSPOSED_OP(
    conv_transpose3d, "1,1,1", "0,0,0",
    "conv_transpose2d with three spatial axes; padding is front, top, left, back, bottom, right");

static clarion_status run_typed(const op_def *op, clarion_device *device,
                                clarion_tensor *const *inputs, const void *params,
                                layer_params layer, clarion_tensor **y)
{
    transposed_params whole = {.layer = layer};
    TRY(failing_as(op->info.name, params_read(op, params, &whole)));
    return op_run_one(op, device, inputs, parameter_count(op->inputs), &whole, y);
}

static clarion_status pack(const op_def *op, clarion_device *device, clarion_tensor *weight,
                           clarion_packing_args packing, clarion_packed_weight **packed)
{
    /* Without panels the input channels are adjacent, as a depthwise convolution wants them. */
    const shape *s = tensor_shape(weight);
    if (packing.layout == CLARION_NHWC && s->rank > TRANSPOSED_OUT &&
        s->sizes[TRANSPOSED_IN] == packing.groups && s->sizes[TRANSPOSED_OUT] == 1)
        packing.layout = CLARION_NCHW;
    return volume_pack(device, op, weight, count_axes(op), &tap_matrix, packing, packed);
}

void clarion_conv_transpose2d_params_init(clarion_conv_transpose2d_params *params, size_t size)
{
    params_init(&conv_transpose2d_op, params, size);
}

clarion_status clarion_conv_transpose2d(clarion_device *device, clarion_tensor *x,
                                        clarion_tensor *weight, clarion_tensor *bias,
                                        const clarion_conv_transpose2d_params *params,
                                        const clarion_activation *activation, clarion_tensor **y)
{
    return run_typed(&conv_transpose2d_op, device, INPUTS(x, weight, bias), params,
                     (layer_params){.activation = activation}, y);
}

clarion_status clarion_conv_transpose2d_pack(clarion_device *device, clarion_tensor *weight,
                                             const clarion_conv_transpose2d_params *params,
                                             clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(weight);
    REQUIRE(packed);
    clarion_conv_transpose2d_params p;
    TRY(failing_as(__func__, params_read(&conv_transpose2d_op, params, &p)));
    clarion_packing_args packing = {.layout = p.layout, .groups = p.groups};
    return failing_as(__func__, pack(&conv_transpose2d_op, device, weight, packing, packed));
}

clarion_status clarion_conv_transpose2d_packed(clarion_device *device, clarion_tensor *x,
                                               const clarion_packed_weight *weight,
                                               clarion_tensor *bias,
                                               const clarion_conv_transpose2d_params *params,
                                               const clarion_activation *activation,
                                               clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_CONV_TRANSPOSE2D));
    layer_params layer = {.activation = activation, .panel = weight->panel};
    return run_typed(&conv_transpose2d_op, device, INPUTS(x, weight->tensor, bias), params, layer,
                     y);
}

void clarion_conv_transpose3d_params_init(clarion_conv_transpose3d_params *params, size_t size)
{
    params_init(&conv_transpose3d_op, params, size);
}

clarion_status clarion_conv_transpose3d(clarion_device *device, clarion_tensor *x,
                                        clarion_tensor *weight, clarion_tensor *bias,
                                        const clarion_conv_transpose3d_params *params,
                                        const clarion_activation *activation, clarion_tensor **y)
{
    return run_typed(&conv_transpose3d_op, device, INPUTS(x, weight, bias), params,
                     (layer_params){.activation = activation}, y);
}

clarion_status clarion_conv_transpose3d_pack(clarion_device *device, clarion_tensor *weight,
                                             const clarion_conv_transpose3d_params *params,
                                             clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(weight);
    REQUIRE(packed);
    clarion_conv_transpose3d_params p;
    TRY(failing_as(__func__, params_read(&conv_transpose3d_op, params, &p)));
    clarion_packing_args packing = {.layout = p.layout, .groups = p.groups};
    return failing_as(__func__, pack(&conv_transpose3d_op, device, weight, packing, packed));
}

clarion_status clarion_conv_transpose3d_packed(clarion_device *device, clarion_tensor *x,
                                               const clarion_packed_weight *weight,
                                               clarion_tensor *bias,
                                               const clarion_conv_transpose3d_params *params,
                                               const clarion_activation *activation,
                                               clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_CONV_TRANSPOSE3D));
    layer_params layer = {.activation = activation, .panel = weight->panel};
    return run_typed(&conv_transpose3d_op, device, INPUTS(x, weight->tensor, bias), params, layer,
                     y);
}
