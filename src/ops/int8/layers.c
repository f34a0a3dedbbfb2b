/*
 * int8_linear and int8_conv2d. Their rule first normalises a call, as <clarion/backend/int8.h>
 * says, and offers it again. Only if that is declined does it compose the result.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "dispatch/params.h"
#include "ops/common/movement.h"
#include "ops/int8/int8.h"
#include "ops/linalg/conv.h"
#include "ops/quantized/weight.h"

typedef struct int8_params {
    clarion_conv2d_params conv; /* First, so that its offsets hold for the whole. */
    layer_params layer;
    const clarion_packed_weight *packed; /* If the weight is its tensor. */
    const clarion_int8_args *normalised; /* If the call is. */
} int8_params;

static bool is_linear(const op_def *op)
{
    return op->info.id == CLARION_OP_INT8_LINEAR;
}

/* Plans */

static clarion_status check_linear_weight(const shape *weight)
{
    if (weight->rank == 2 || weight->rank == 3)
        return CLARION_OK;
    return REFUSE(CLARION_ERR_SHAPE, "weight is %s, but must be [N, K] or [B, N, K]",
                  format_shape(weight).text);
}

static clarion_status describe_linear(const op_call *call, shape *result)
{
    const shape *x = tensor_shape(call->inputs[CLARION_INT8_X]);
    const shape *weight = tensor_shape(call->inputs[CLARION_INT8_WEIGHT]);
    TRY(check_linear_weight(weight));
    bool has_batch = weight->rank == 3;
    if (x->rank == 0 || x->sizes[x->rank - 1] != weight->sizes[weight->rank - 1] ||
        (has_batch && (x->rank != 3 || x->sizes[0] != weight->sizes[0])))
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, but must be %s for a weight of %s, which is %s",
                      format_shape(x).text, has_batch ? "[B, M, K]" : "[..., K]",
                      format_shape(weight).text, has_batch ? "[B, N, K]" : "[N, K]");
    *result = *x;
    result->sizes[x->rank - 1] = weight->sizes[weight->rank - 2];
    return CLARION_OK;
}

static clarion_status describe(const op_call *call, clarion_window *window, shape *result)
{
    const int8_params *params = call->params;
    if (is_linear(call->op)) {
        *window = (clarion_window){.kernel = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}};
        return describe_linear(call, result);
    }
    if (params->packed && params->packed->groups != params->conv.groups)
        return REFUSE(CLARION_ERR_VALUE,
                      "groups is %" PRId64 ", but the weight was packed for %" PRId64,
                      params->conv.groups, params->packed->groups);
    return conv2d_describe(call, &params->conv, window, result);
}

static clarion_status plan_layer(const op_call *call, op_result *results)
{
    const int8_params *params = call->params;
    const shape *weight = tensor_shape(call->inputs[CLARION_INT8_WEIGHT]);
    clarion_window window;
    clarion_activation activation;
    shape s;
    TRY(check_input_dtype(call, CLARION_INT8_X, DTYPES_BYTE));
    TRY(check_input_dtype(call, CLARION_INT8_WEIGHT, DTYPES_BYTE));
    TRY(describe(call, &window, &s));
    TRY(activation_read(&params->layer, &activation));
    int64_t channels = weight->sizes[is_linear(call->op) ? weight->rank - 2 : WEIGHT_OUT];
    return int8_plan_result(call, &activation, channels, &s, results);
}

/* Normalising */

/* A linear layer's batch is its groups. */
static shape filters_of(const op_def *op, const shape *weight, int64_t groups)
{
    const int64_t *s = weight->sizes;
    if (is_linear(op))
        return (shape){
            FILTER_RANK,
            {weight->rank == 3 ? s[0] : 1, s[weight->rank - 2], s[weight->rank - 1], 1, 1}};
    return (shape){FILTER_RANK,
                   {groups, s[WEIGHT_OUT] / groups, s[WEIGHT_IN], s[WEIGHT_Y], s[WEIGHT_X]}};
}

static clarion_tensor *packed_weight_of(rule *r, const op_call *call, const shape *filters)
{
    const int8_params *params = call->params;
    clarion_tensor *weight = call->inputs[CLARION_INT8_WEIGHT];
    if (tensor_is_empty(weight))
        return NULL;
    if (!params->packed)
        return rule_pack_int8(r, rule_reshape(r, weight, filters));
    shape s = int8_packed_shape(filters);
    layout whole = layout_row_major(&s);
    return rule_view(r, weight, &whole);
}

/* The shape [G, M, channels] of a linear layer's x, y or residual. */
static shape matrices_of(const op_call *call, const clarion_tensor *t, const shape *filters)
{
    const shape *s = tensor_shape(t);
    int64_t groups = filters->sizes[FILTER_GROUP];
    int64_t rows =
        shape_count(tensor_shape(call->outputs[0])) / filters->sizes[FILTER_OUT] / groups;
    return (shape){3, {groups, rows, s->sizes[s->rank - 1]}};
}

/* x, y or the residual. A linear layer's rows are the pixels of one row of an image. */
static clarion_tensor *as_grouped(rule *r, const op_call *call, clarion_tensor *t,
                                  const shape *filters)
{
    const int8_params *params = call->params;
    if (t && is_linear(call->op)) {
        shape s = matrices_of(call, t, filters);
        t = rule_reshape(r, t, &s);
    }
    if (!t || r->status != CLARION_OK)
        return NULL;

    layout l;
    if (is_linear(call->op)) {
        l = layout_pick(&t->layout, (size_t[]){0, 2, 1}, 3);
        layout_insert_axis(&l, GROUPED_BATCH, 1, 0);
        layout_insert_axis(&l, GROUPED_Y, 1, 0);
    } else {
        l = image_channels_first(t, params->conv.layout);
        int64_t channels = l.shape.sizes[IMAGE_CHANNEL] /= params->conv.groups;
        layout_insert_axis(&l, GROUPED_GROUP, params->conv.groups,
                           channels * l.strides[IMAGE_CHANNEL]);
    }
    return rule_view(r, t, &l);
}

static clarion_tensor *per_channel(rule *r, const op_call *call, clarion_tensor *t,
                                   const shape *filters)
{
    if (!t)
        return NULL;
    int64_t channels = filters->sizes[FILTER_OUT];
    int64_t stride = shape_count(tensor_shape(t)) == 1 ? 0 : t->layout.strides[0];
    layout l = {{2, {filters->sizes[FILTER_GROUP], channels}},
                {is_linear(call->op) ? 0 : channels * stride, stride},
                t->layout.offset};
    return rule_view(r, t, &l);
}

/* y, or a temporary if its rows cannot be merged in a view. */
static clarion_tensor *target_of(rule *r, const op_call *call, const shape *filters)
{
    clarion_tensor *y = call->outputs[0];
    if (!is_linear(call->op))
        return y;
    shape s = matrices_of(call, y, filters);
    layout merged;
    return layout_reshape(&y->layout, &s, &merged) ? y : rule_create(r, y->dtype, tensor_shape(y));
}

static clarion_activation as_ordered_clamp(clarion_activation a)
{
    if (a.op == CLARION_OP_RELU)
        return (clarion_activation){a.size, CLARION_OP_CLAMP, .attributes = {0, INFINITY}};
    if (a.attributes[0] > a.attributes[1])
        a.attributes[0] = a.attributes[1];
    return a;
}

static clarion_status normalise(const op_call *call)
{
    static const size_t rows[] = {CLARION_INT8_WEIGHT_SCALE, CLARION_INT8_WEIGHT_ZERO_POINT,
                                  CLARION_INT8_BIAS};
    int8_params params = *(const int8_params *)call->params;
    clarion_window window;
    clarion_activation activation;
    shape result;
    TRY(describe(call, &window, &result));
    TRY(activation_read(&params.layer, &activation));
    if (call->inputs[CLARION_INT8_Y_SCALE])
        activation = as_ordered_clamp(activation);
    clarion_int8_args args = {sizeof args, &window, activation_or_null(&activation)};
    params.normalised = &args;

    rule r = rule_begin(call->device);
    clarion_tensor *in[INT8_INPUTS];
    for (size_t i = 0; i < INT8_INPUTS; i++)
        in[i] = call->inputs[i];
    shape filters = filters_of(call->op, tensor_shape(in[CLARION_INT8_WEIGHT]), params.conv.groups);
    in[CLARION_INT8_X] = as_grouped(&r, call, in[CLARION_INT8_X], &filters);
    in[CLARION_INT8_WEIGHT] = packed_weight_of(&r, call, &filters);
    in[CLARION_INT8_RESIDUAL] = as_grouped(&r, call, in[CLARION_INT8_RESIDUAL], &filters);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        in[rows[i]] = per_channel(&r, call, in[rows[i]], &filters);

    clarion_tensor *target = target_of(&r, call, &filters);
    clarion_tensor *y = as_grouped(&r, call, target, &filters);
    RULE_STEP(&r, run_rewritten(call, in, &params, y));
    if (target != call->outputs[0])
        RULE_STEP(&r, tensor_copy(r.device, call->outputs[0], target));
    return rule_end(&r);
}

static clarion_status offer_layer(const op_call *call)
{
    const int8_params *params = call->params;
    if (!params->normalised || tensor_is_empty(call->inputs[CLARION_INT8_X]))
        return CLARION_DECLINED;
    return op_offer_general_as(call, params->normalised);
}

static clarion_status compose_layer(const op_call *call)
{
    const int8_params *params = call->params;
    return params->normalised ? int8_compose(call, params->normalised) : normalise(call);
}

#define LAYER_DEFINITION                                                                           \
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("weight"), OPTIONAL_TENSOR("x_scale"),                \
                         OPTIONAL_TENSOR("x_zero_point"), OPTIONAL_TENSOR("weight_scale"),         \
                         OPTIONAL_TENSOR("weight_zero_point"), OPTIONAL_TENSOR("bias"),            \
                         OPTIONAL_TENSOR("residual"), OPTIONAL_TENSOR("residual_scale"),           \
                         OPTIONAL_TENSOR("residual_zero_point"), OPTIONAL_TENSOR("sum_scale"),     \
                         OPTIONAL_TENSOR("sum_zero_point"), OPTIONAL_TENSOR("y_scale"),            \
                         OPTIONAL_TENSOR("y_zero_point")),                                         \
    .outputs = PARAMETERS(TENSOR("y")), .plan = plan_layer, .native = offer_layer,                 \
    .rule = compose_layer

const op_def int8_linear_op = {
    OP_ROW(int8_linear, DTYPES_BYTE, 0,
           "linear of x - x_zero_point and weight - weight_zero_point, in i32; times both scales, "
           "in f32; or with y_scale quantised again"),
    .attributes = ATTRIBUTES(ACTIVATION_ATTRIBUTE(int8_params, layer.activation_text)),
    LAYER_DEFINITION,
};

const op_def int8_conv2d_op = {
    OP_ROW(int8_conv2d, DTYPES_BYTE, 0, "as int8_linear, for conv2d"),
    .attributes =
        ATTRIBUTES(CONV2D_ATTRIBUTES, ACTIVATION_ATTRIBUTE(int8_params, layer.activation_text)),
    LAYER_DEFINITION,
};

/* Typed functions */

static clarion_status run_typed(const op_def *op, clarion_device *device, clarion_tensor *x,
                                clarion_tensor *weight, const clarion_int8_operands *operands,
                                const clarion_conv2d_params *conv, int8_params params,
                                clarion_tensor **y)
{
    clarion_int8_operands o = {.size = sizeof o};
    TRY(failing_as(op->info.name, sized_read(operands, &o)));
    TRY(failing_as(op->info.name, params_read(&conv2d_op, conv, &params.conv)));
    clarion_tensor *const *inputs =
        INPUTS(x, weight, o.x_scale, o.x_zero_point, o.weight_scale, o.weight_zero_point, o.bias,
               o.residual, o.residual_scale, o.residual_zero_point, o.sum_scale, o.sum_zero_point,
               o.y_scale, o.y_zero_point);
    return op_run_one(op, device, inputs, INT8_INPUTS, &params, y);
}

static clarion_status check_packable(const op_def *op, clarion_device *device,
                                     const clarion_tensor *weight, int64_t groups)
{
    const shape *s = tensor_shape(weight);
    TRY(tensor_check_device(weight, device, "weight"));
    if (!dtype_in(weight->dtype, DTYPES_BYTE))
        return REFUSE(CLARION_ERR_DTYPE, "weight is %s, but must be %s", dtype_name(weight->dtype),
                      format_dtypes(DTYPES_BYTE).text);
    TRY(is_linear(op) ? check_linear_weight(s) : conv2d_check_weight(s));
    if (groups < 1 || s->sizes[WEIGHT_OUT] % groups != 0)
        return REFUSE(CLARION_ERR_VALUE,
                      "groups is %" PRId64 ", but must be positive and divide %" PRId64
                      " output channels",
                      groups, s->sizes[WEIGHT_OUT]);
    return storage_prepare(weight->storage, device, CLARION_ACCESS_READ);
}

static clarion_status pack(const op_def *op, clarion_device *device, clarion_tensor *weight,
                           int64_t groups, clarion_packed_weight **packed)
{
    TRY(check_packable(op, device, weight, groups));
    clarion_packed_weight *made = malloc(sizeof *made);
    if (!made)
        return REFUSE_MEMORY();

    rule r = rule_begin(device);
    shape filters = filters_of(op, tensor_shape(weight), groups);
    clarion_tensor *room = tensor_is_empty(weight)
                               ? rule_create(&r, weight->dtype, tensor_shape(weight))
                               : rule_pack_int8(&r, rule_reshape(&r, weight, &filters));
    clarion_tensor *outline = rule_view(&r, room, &(layout){.shape = *tensor_shape(weight)});
    *made = (clarion_packed_weight){op->info.id, clarion_tensor_retain(outline), .groups = groups};
    clarion_status status = rule_end(&r);
    if (status == CLARION_OK)
        *packed = made;
    else
        clarion_packed_weight_release(made);
    return status;
}

clarion_status clarion_int8_linear(clarion_device *device, clarion_tensor *x,
                                   clarion_tensor *weight, const clarion_int8_operands *operands,
                                   const clarion_activation *activation, clarion_tensor **y)
{
    int8_params whole = {.layer.activation = activation};
    return run_typed(&int8_linear_op, device, x, weight, operands, NULL, whole, y);
}

clarion_status clarion_int8_linear_pack(clarion_device *device, clarion_tensor *weight,
                                        clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(weight);
    REQUIRE(packed);
    return failing_as(__func__, pack(&int8_linear_op, device, weight, 1, packed));
}

clarion_status clarion_int8_linear_packed(clarion_device *device, clarion_tensor *x,
                                          const clarion_packed_weight *weight,
                                          const clarion_int8_operands *operands,
                                          const clarion_activation *activation, clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_INT8_LINEAR));
    int8_params whole = {.layer.activation = activation, .packed = weight};
    return run_typed(&int8_linear_op, device, x, weight->tensor, operands, NULL, whole, y);
}

clarion_status clarion_int8_conv2d(clarion_device *device, clarion_tensor *x,
                                   clarion_tensor *weight, const clarion_int8_operands *operands,
                                   const clarion_conv2d_params *params,
                                   const clarion_activation *activation, clarion_tensor **y)
{
    int8_params whole = {.layer.activation = activation};
    return run_typed(&int8_conv2d_op, device, x, weight, operands, params, whole, y);
}

clarion_status clarion_int8_conv2d_pack(clarion_device *device, clarion_tensor *weight,
                                        const clarion_conv2d_params *params,
                                        clarion_packed_weight **packed)
{
    REQUIRE(device);
    REQUIRE(weight);
    REQUIRE(packed);
    clarion_conv2d_params p;
    TRY(failing_as(__func__, params_read(&conv2d_op, params, &p)));
    return failing_as(__func__, pack(&int8_conv2d_op, device, weight, p.groups, packed));
}

clarion_status clarion_int8_conv2d_packed(clarion_device *device, clarion_tensor *x,
                                          const clarion_packed_weight *weight,
                                          const clarion_int8_operands *operands,
                                          const clarion_conv2d_params *params,
                                          const clarion_activation *activation, clarion_tensor **y)
{
    TRY(weight_check(weight, CLARION_OP_INT8_CONV2D));
    int8_params whole = {.layer.activation = activation, .packed = weight};
    return run_typed(&int8_conv2d_op, device, x, weight->tensor, operands, params, whole, y);
}
