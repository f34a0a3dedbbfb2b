/*
 * conv3d. Its rule is a conv2d with an image for each plane of y. The channels of that image are
 * those of the kD planes of x that lie under the window, stacked as (group, kD, channel).
 */
#include "dispatch/params.h"
#include "ops/common/movement.h"
#include "ops/linalg/conv.h"
#include "ops/linalg/volume.h"

typedef struct conv3d_params {
    clarion_conv3d_params conv; /* First, so that its offsets hold for the whole. */
    layer_params layer;
} conv3d_params;

/* The weight has rank 5. */
static clarion_status read_conv3d(const op_call *call, clarion_activation *activation,
                                  clarion_volume_args *args)
{
    const conv3d_params *p = call->params;
    window_attributes given = {SPATIAL_AXES,
                               &tensor_shape(call->inputs[LAYER_WEIGHT])->sizes[VOLUME_Z],
                               p->conv.stride, p->conv.padding, p->conv.dilation};
    TRY(activation_read(&p->layer, activation));
    *args = (clarion_volume_args){.activation = activation_or_null(activation),
                                  .groups = p->conv.groups,
                                  .panel = p->layer.panel};
    return volume_read_window(&given, args->window);
}

static clarion_layout order_of(const op_call *call)
{
    return ((const conv3d_params *)call->params)->conv.layout;
}

static clarion_status plan_conv3d(const op_call *call, op_result *results)
{
    const shape *weight = tensor_shape(call->inputs[LAYER_WEIGHT]);
    clarion_dtype dtype;
    clarion_activation activation;
    clarion_volume_args args;
    TRY(layer_dtype(call, &dtype));
    TRY(volume_check(call, SPATIAL_AXES));
    TRY(volume_check_weight(call, SPATIAL_AXES, "out, in / groups"));
    TRY(read_conv3d(call, &activation, &args));

    shape y = volume_of(call->inputs[LAYER_X], order_of(call)).shape;
    TRY(conv_check_groups(args.groups, y.sizes[VOLUME_CHANNEL], weight));
    y.sizes[VOLUME_CHANNEL] = weight->sizes[WEIGHT_OUT];
    TRY(volume_count_windows(args.window, false, &y));
    shape s = volume_shape_as(&y, SPATIAL_AXES, order_of(call));
    results[0] = result_computed(dtype, &s);
    return layer_check_bias(call, dtype, y.sizes[VOLUME_CHANNEL]);
}

static clarion_status offer_conv3d(const op_call *call)
{
    clarion_activation activation;
    clarion_volume_args args;
    TRY(read_conv3d(call, &activation, &args));
    return volume_offer(call, call->op, order_of(call), args);
}

/* What stays the same from one slab to the next. */
typedef struct stacking {
    const op_call *call;
    clarion_volume_args args;
    /* Each plane is then convolved by itself, stacked as (kD, channel), and the results added. */
    bool is_depthwise;
    clarion_tensor *weight; /* Of the conv2d. */
    clarion_conv2d_params conv;
} stacking;

/* Some planes of some volumes of y, and the volumes of x that they are made from. */
typedef struct slab {
    layout x, y;
    clarion_window_axis depth; /* Its padding counts from the slab's first plane. */
} slab;

/* The axes of x and of its stacked planes, as one is copied to the other. */
enum { STACK_BATCH, STACK_GROUP, STACK_TAP, STACK_CHANNEL, STACK_PLANE };

static layout with_channels_split(layout volume, int64_t groups, int64_t taps)
{
    int64_t channels = volume.shape.sizes[VOLUME_CHANNEL] /= groups * taps;
    int64_t stride = channels * volume.strides[VOLUME_CHANNEL];
    layout_insert_axis(&volume, STACK_GROUP, groups, taps * stride);
    layout_insert_axis(&volume, STACK_TAP, taps, stride);
    return volume;
}

static clarion_status copy_planes(const stacking *s, const slab *part, clarion_tensor *stack)
{
    const clarion_window_axis *w = &part->depth;
    int64_t groups = s->is_depthwise ? 1 : s->args.groups;
    int64_t planes = part->y.shape.sizes[VOLUME_Z], depth = part->x.shape.sizes[VOLUME_Z];
    if (w->before > 0 || (planes - 1) * w->stride + window_axis_span(w) - w->before > depth)
        TRY(tensor_fill(s->call->device, stack, clarion_scalar_int(0)));

    layout x = with_channels_split(part->x, groups, 1);
    layout stacked = with_channels_split(stack->layout, groups, w->kernel);
    for (int64_t index = 0; index < min_i64(planes, w->kernel); index++) {
        tap_run run = tap_run_of(w, planes, depth, index);
        if (run.positions.count == 0)
            continue;
        layout from = layout_along(&x, STACK_PLANE, run.positions);
        layout to = layout_along(&stacked, STACK_PLANE, run.windows);
        to = layout_narrow(&to, STACK_TAP, run.taps.first, 1);
        to.strides[STACK_PLANE] += run.taps.step * stacked.strides[STACK_TAP];
        TRY(copy_between(s->call->device, stack, &to, s->call->inputs[LAYER_X], &from));
    }
    return CLARION_OK;
}

/* It swaps two axes, so it is its own inverse. */
static const size_t planes_first[] = {VOLUME_BATCH, VOLUME_Z, VOLUME_CHANNEL, VOLUME_Y, VOLUME_X};

/* The planes of a volume as a batch of images. False if that needs a copy. */
static bool planes_as_images(const layout *volume, layout *images)
{
    layout planes = layout_pick(volume, planes_first, VOLUME_RANK);
    const int64_t *n = planes.shape.sizes;
    shape s = {IMAGE_RANK, {n[0] * n[1], n[2], n[3], n[4]}};
    *images = layout_row_major(&s);
    return layout_reshape(&planes, &s, images);
}

/* A new volume for which that needs none. */
static clarion_tensor *create_planes(rule *r, const stacking *s, clarion_dtype dtype,
                                     const shape *volume)
{
    if (order_of(s->call) == CLARION_NHWC)
        return rule_volume(r, dtype, volume, CLARION_NHWC);
    shape planes = layout_pick(&(layout){.shape = *volume}, planes_first, VOLUME_RANK).shape;
    layout l = layout_row_major(&planes);
    l = layout_pick(&l, planes_first, VOLUME_RANK);
    return rule_view(r, rule_create(r, dtype, &planes), &l);
}

/* Both volumes can be seen as images. */
static clarion_status convolve_planes(const stacking *s, clarion_tensor *stack, clarion_tensor *y)
{
    layout from, to;
    planes_as_images(&stack->layout, &from);
    planes_as_images(&y->layout, &to);
    rule r = rule_begin(s->call->device);
    clarion_tensor *images = rule_view(&r, stack, &from);
    clarion_tensor *out = rule_view(&r, y, &to);
    clarion_tensor *bias = s->is_depthwise ? NULL : s->call->inputs[LAYER_BIAS];
    layer_params layer = {.activation = s->args.activation, .panel = s->args.panel};
    RULE_STEP(&r, conv2d_into(r.device, INPUTS(images, s->weight, bias), &s->conv,
                              s->is_depthwise ? (layer_params){0} : layer, out));
    return rule_end(&r);
}

/* The depthwise results of all planes under each window, added up and finished. */
static void add_planes(rule *r, const stacking *s, clarion_tensor *planes, clarion_tensor *out)
{
    if (r->status != CLARION_OK)
        return;
    layout by_tap = with_channels_split(planes->layout, 1, s->args.window[0].kernel);
    const shape *y = tensor_shape(out);
    clarion_tensor *sums = rule_volume(r, planes->dtype, y, order_of(s->call));
    clarion_tensor *terms = rule_view(r, planes, &by_tap);
    RULE_STEP(r, clarion_reduce_sum(r->device, terms, (int64_t[]){STACK_GROUP, STACK_TAP}, 2, false,
                                    &sums));
    clarion_tensor *bias = s->call->inputs[LAYER_BIAS];
    if (bias) {
        bias = rule_reshape(r, bias, &(shape){4, {y->sizes[VOLUME_CHANNEL], 1, 1, 1}});
        RULE_STORE(r, sums, "sums + bias", sums, bias);
    }
    rule_store_activated(r, out, sums, s->args.activation);
}

static shape stack_shape(const slab *part)
{
    shape s = part->x.shape;
    s.sizes[VOLUME_CHANNEL] *= part->depth.kernel;
    s.sizes[VOLUME_Z] = part->y.shape.sizes[VOLUME_Z];
    return s;
}

static clarion_status convolve_at_once(const stacking *s, const slab *part)
{
    rule r = rule_begin(s->call->device);
    shape stacked = stack_shape(part), result = part->y.shape;
    clarion_tensor *stack = create_planes(&r, s, s->call->inputs[LAYER_X]->dtype, &stacked);
    if (stack && !tensor_is_empty(stack))
        RULE_STEP(&r, copy_planes(s, part, stack));

    clarion_dtype dtype = s->call->outputs[0]->dtype;
    clarion_tensor *out = rule_view(&r, s->call->outputs[0], &part->y), *y = out;
    layout images;
    if (s->is_depthwise) {
        result.sizes[VOLUME_CHANNEL] = stacked.sizes[VOLUME_CHANNEL];
        y = create_planes(&r, s, dtype_compute(dtype), &result);
    } else if (!planes_as_images(&part->y, &images)) {
        y = create_planes(&r, s, dtype, &result);
    }
    RULE_STEP(&r, convolve_planes(s, stack, y));
    if (s->is_depthwise)
        add_planes(&r, s, y, out);
    else if (y != out)
        RULE_STEP(&r, tensor_copy(r.device, out, y));
    return rule_end(&r);
}

/* Halve the batch, and then the depth, until the stacked planes are small or there is one of y. */
static clarion_status convolve_slab(const stacking *s, const slab *whole)
{
    const int64_t *sizes = whole->y.shape.sizes;
    size_t axis = sizes[VOLUME_BATCH] > 1 ? VOLUME_BATCH : VOLUME_Z;
    shape stacked = stack_shape(whole);
    double elements = 1;
    for (size_t i = 0; i < VOLUME_RANK; i++)
        elements *= (double)(i < VOLUME_Y ? stacked.sizes[i] : max_i64(stacked.sizes[i], sizes[i]));
    if (sizes[axis] == 1 || elements <= RULE_ELEMENTS) {
        TRY(shape_check(&stacked, last_error()));
        return convolve_at_once(s, whole);
    }

    int64_t step = divide_up(sizes[axis], 2);
    for (int64_t first = 0; first < sizes[axis]; first += step) {
        int64_t count = min_i64(step, sizes[axis] - first);
        slab part = *whole;
        part.y = layout_narrow(&whole->y, axis, first, count);
        if (axis == VOLUME_BATCH)
            part.x = layout_narrow(&whole->x, axis, first, count);
        else
            part.depth.before -= first * part.depth.stride;
        TRY(convolve_slab(s, &part));
    }
    return CLARION_OK;
}

/* A packed weight gives a view, or else it has one panel. */
static clarion_tensor *stack_weight(rule *r, const stacking *s)
{
    clarion_tensor *weight = s->call->inputs[LAYER_WEIGHT];
    const int64_t *n = tensor_shape(weight)->sizes;
    shape stacked = {WEIGHT_RANK, {n[WEIGHT_OUT], n[WEIGHT_IN], n[VOLUME_Y], n[VOLUME_X]}};
    stacked.sizes[s->is_depthwise ? WEIGHT_OUT : WEIGHT_IN] *= n[VOLUME_Z];
    static const size_t axes[2][VOLUME_RANK] = {
        {WEIGHT_OUT, VOLUME_Z, WEIGHT_IN, VOLUME_Y, VOLUME_X},
        {VOLUME_Z, WEIGHT_OUT, WEIGHT_IN, VOLUME_Y, VOLUME_X}};
    layout ordered = layout_pick(&weight->layout, axes[s->is_depthwise], VOLUME_RANK);
    return rule_reshape(r, rule_view(r, weight, &ordered), &stacked);
}

static clarion_status compose_conv3d(const op_call *call)
{
    clarion_activation activation;
    stacking s = {.call = call, .conv.layout = CLARION_NCHW};
    TRY(read_conv3d(call, &activation, &s.args));
    const int64_t *weight = tensor_shape(call->inputs[LAYER_WEIGHT])->sizes;
    s.is_depthwise = weight[WEIGHT_IN] == 1 && weight[WEIGHT_OUT] == s.args.groups &&
                     (s.args.panel == 0 || s.args.panel >= weight[WEIGHT_OUT]);
    s.conv.groups = s.args.groups * (s.is_depthwise ? weight[VOLUME_Z] : 1);
    for (size_t i = 0; i < 2; i++) {
        const clarion_window_axis *w = &s.args.window[1 + i];
        s.conv.stride[i] = w->stride;
        s.conv.dilation[i] = w->dilation;
        s.conv.padding[i] = w->before;
        s.conv.padding[2 + i] = w->after;
    }
    slab whole = {volume_of(call->inputs[LAYER_X], order_of(call)),
                  volume_of(call->outputs[0], order_of(call)), s.args.window[0]};

    rule r = rule_begin(call->device);
    s.weight = stack_weight(&r, &s);
    RULE_STEP(&r, convolve_slab(&s, &whole));
    return rule_end(&r);
}

const op_def conv3d_op = {
    OP_ROW(conv3d, DTYPES_FLOAT, 0,
           "conv2d with three spatial axes, and no residual; padding is front, top, left, back, "
           "bottom, right"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("weight"), OPTIONAL_TENSOR("bias")),
    .attributes =
        ATTRIBUTES(ATTRIBUTE(clarion_conv3d_params, stride, INT_LIST, DEFAULT("1,1,1")),
                   ATTRIBUTE(clarion_conv3d_params, padding, INT_LIST, DEFAULT("0,0,0,0,0,0")),
                   ATTRIBUTE(clarion_conv3d_params, dilation, INT_LIST, DEFAULT("1,1,1")),
                   ATTRIBUTE(clarion_conv3d_params, groups, INT, DEFAULT("1")),
                   LAYOUT_ATTRIBUTE(clarion_conv3d_params, "NCHW"),
                   ACTIVATION_ATTRIBUTE(conv3d_params, layer.activation_text)),
    .outputs = PARAMETERS(TENSOR("y")),
    .plan = plan_conv3d,
    .native = offer_conv3d,
    .rule = compose_conv3d,
};

static clarion_status run_typed(clarion_device *device, clarion_tensor *const *inputs,
                                const clarion_conv3d_params *params, layer_params layer,
                                clarion_tensor **y)
{
    conv3d_params whole = {.layer = layer};
    TRY(failing_as(conv3d_op.info.name, params_read(&conv3d_op, params, &whole.conv)));
    return op_run_one(&conv3d_op, device, inputs, parameter_count(conv3d_op.inputs), &whole, y);
}

/* The order of the stacked weight's terms in a conv2d of each layout. */
static const weight_matrix channels_first = {{WEIGHT_OUT, VOLUME_Z, WEIGHT_IN, VOLUME_Y, VOLUME_X},
                                             1};
static const weight_matrix channels_last = {{WEIGHT_OUT, VOLUME_Y, VOLUME_X, VOLUME_Z, WEIGHT_IN},
                                            1};

void clarion_conv3d_params_init(clarion_conv3d_params *params, size_t size)
{
    params_init(&conv3d_op, params, size);
}

clarion_status clarion_conv3d(clarion_device *device, clarion_tensor *x, clarion_tensor *weight,
                              clarion_tensor *bias, const clarion_conv3d_params *params,
                              const clarion_activation *activation, clarion_tensor **y)
{
    return run_typed(device, INPUTS(x, weight, bias), params,
                     (layer_params){.activation = activation}, y);
}

clarion_status clarion_conv3d_pack(clarion_device *device, clarion_tensor *weight,
                                   const clarion_conv3d_params *params,
                                   clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(weight);
    REQUIRE(packed);
    clarion_conv3d_params p;
    TRY(failing_as(__func__, params_read(&conv3d_op, params, &p)));
    clarion_packing_args packing = {.layout = p.layout, .groups = p.groups};
    const weight_matrix *form = p.layout == CLARION_NHWC ? &channels_last : &channels_first;
    return failing_as(__func__,
                      volume_pack(device, &conv3d_op, weight, SPATIAL_AXES, form, packing, packed));
}

clarion_status clarion_conv3d_packed(clarion_device *device, clarion_tensor *x,
                                     const clarion_packed_weight *weight, clarion_tensor *bias,
                                     const clarion_conv3d_params *params,
                                     const clarion_activation *activation, clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_CONV3D));
    layer_params layer = {.activation = activation, .panel = weight->panel};
    return run_typed(device, INPUTS(x, weight->tensor, bias), params, layer, y);
}
