/*
 * Three spellings become an Int8MatMul or an Int8Conv, which has a layer if its weight is constant:
 *
 *   MatMulInteger, ConvInteger, QLinearMatMul or QLinearConv
 *   Mul(Cast(one of the first two), Mul(scale of x, scales of the weight))
 *   MatMul, Gemm or Conv of a dequantised x and a dequantised constant
 *
 * One whose result is float then takes an epilogue from fuse_layers(), as any layer does.
 */
#include <math.h>

#include "onnxruntime/ops/operators.h"
#include "onnxruntime/passes/fusion.h"
#include "onnxruntime/passes/int8/dequantizers.h"
#include "onnxruntime/passes/pattern.h"

/* Where each input of ONNX's operators goes. */
static const size_t integer_inputs[] = {INT8_X, INT8_WEIGHT, INT8_X_ZERO_POINT,
                                        INT8_WEIGHT_ZERO_POINT};
static const size_t linear_inputs[] = {
    INT8_X,       INT8_X_SCALE,      INT8_X_ZERO_POINT,
    INT8_WEIGHT,  INT8_WEIGHT_SCALE, INT8_WEIGHT_ZERO_POINT,
    INT8_Y_SCALE, INT8_Y_ZERO_POINT, INT8_BIAS,
};

typedef struct product {
    bool is_conv, is_transposed;
    value *inputs[INT8_INPUTS];
} product;

static size_t channel_axis(const product *p)
{
    return p->is_conv || p->is_transposed ? 0 : 1;
}

static bool can_pack(const product *p)
{
    value *const *in = p->inputs;
    const value *weight = in[INT8_WEIGHT];
    size_t rank = weight->shape.rank;
    if (!weight->is_constant || !dtype_in(weight->dtype, DTYPES_BYTE) ||
        (p->is_conv ? rank != 3 && rank != 4 : rank != 2) || shape_count(&weight->shape) == 0)
        return false;
    int64_t channels = weight->shape.sizes[channel_axis(p)];
    const value *bias = in[INT8_BIAS];
    return is_per_tensor(in[INT8_X_SCALE]) && is_per_tensor(in[INT8_X_ZERO_POINT]) &&
           is_per_tensor(in[INT8_Y_SCALE]) && is_per_tensor(in[INT8_Y_ZERO_POINT]) &&
           is_per_channel_constant(in[INT8_WEIGHT_SCALE], channels) &&
           is_per_channel_constant(in[INT8_WEIGHT_ZERO_POINT], channels) &&
           is_per_channel_constant(bias, channels) &&
           (!bias || shape_count(&bias->shape) == channels);
}

/* NULL if all are 0, since a kernel has less to do without them. */
static value *unless_zeros(value *zero_points)
{
    for (int64_t k = 0; zero_points && k < shape_count(&zero_points->shape); k++) {
        if (parameter_at(zero_points, k) != 0)
            return zero_points;
    }
    return NULL;
}

static clarion_status rewrite(graph *g, node *n, const product *p)
{
    TRY(node_set_inputs(g, n, p->inputs, INT8_INPUTS));
    operator_change(n, p->is_conv ? "Int8Conv" : "Int8MatMul");
    if (!can_pack(p))
        return CLARION_OK;
    n->layer = ARENA_NEW(&g->arena, layer, 1);
    if (!n->layer)
        return OUT_OF_MEMORY();
    *n->layer = (layer){
        .weight = p->inputs[INT8_WEIGHT],
        .is_transposed = p->is_transposed,
        .is_shared = p->inputs[INT8_WEIGHT]->uses > 1,
        .is_int8 = true,
        .scale = p->inputs[INT8_WEIGHT_SCALE],
        .zero_point = unless_zeros(p->inputs[INT8_WEIGHT_ZERO_POINT]),
        .bias = p->inputs[INT8_BIAS],
        .activation.size = sizeof n->layer->activation,
    };
    for (size_t k = INT8_WEIGHT; k <= INT8_BIAS; k++)
        n->inputs[k] = NULL;
    return CLARION_OK;
}

static clarion_status lower_operator(graph *g, node *n)
{
    bool is_integer = node_is(n, "MatMulInteger") || node_is(n, "ConvInteger");
    if (!is_integer && !node_is(n, "QLinearMatMul") && !node_is(n, "QLinearConv"))
        return CLARION_OK;
    product p = {.is_conv = node_is(n, "ConvInteger") || node_is(n, "QLinearConv")};
    const size_t *places = is_integer ? integer_inputs : linear_inputs;
    for (size_t k = 0; k < (is_integer ? COUNT_OF(integer_inputs) : COUNT_OF(linear_inputs)); k++)
        p.inputs[places[k]] = node_input(n, k);
    return rewrite(g, n, &p);
}

/* How far the largest possible sum is below the limit of i32. The group's floats would not wrap. */
static double headroom(const product *p)
{
    const shape *weight = &p->inputs[INT8_WEIGHT]->shape;
    int64_t terms = shape_count(weight) / weight->sizes[channel_axis(p)];
    return INT32_MAX - (double)terms * UINT8_MAX * UINT8_MAX;
}

/* Whether `n` dequantises an i32 bias by the scale of the sums, so that it can be added to them. */
static bool is_in_units_of_sums(const node *n, const product *p)
{
    const value *x_scale = p->inputs[INT8_X_SCALE], *scales = p->inputs[INT8_WEIGHT_SCALE];
    if (!dequantizes_channels(n, 0) || !x_scale->is_constant || unless_zeros(node_input(n, 2)))
        return false;
    const value *codes = n->inputs[0];
    int64_t channels = p->inputs[INT8_WEIGHT]->shape.sizes[channel_axis(p)];
    bool is =
        codes->dtype == CLARION_I32 && codes->shape.rank == 1 && codes->shape.sizes[0] == channels;
    for (int64_t k = 0; is && k < channels; k++) {
        double unit = parameter_at(x_scale, 0) * parameter_at(scales, k);
        is = fabs(parameter_at(n->inputs[1], k) - unit) <= 0x1p-23 * fabs(unit) &&
             fabs(parameter_at(codes, k)) <= headroom(p);
    }
    return is;
}

static bool is_plain_product(const node *n)
{
    if (!node_is(n, "Gemm"))
        return node_is(n, "MatMul") || node_is(n, "Conv");
    return attribute_real(n, "alpha", 1) == 1 && attribute_real(n, "beta", 1) == 1 &&
           !attribute_int(n, "transA", 0);
}

static clarion_status lower_group(graph *g, node *n)
{
    const node *x = is_plain_product(n) ? dequantizer_of(n->inputs[0]) : NULL;
    if (!x)
        return CLARION_OK;
    const node *weight = n->inputs[1]->producer;
    product p = {node_is(n, "Conv"), attribute_int(n, "transB", 0), {0}};
    if (!dequantizes_channels(weight, channel_axis(&p)))
        return CLARION_OK;
    for (size_t k = 0; k < 3; k++) {
        p.inputs[linear_inputs[k]] = node_input(x, k);
        p.inputs[INT8_WEIGHT + k] = node_input(weight, k);
    }
    if (!can_pack(&p) || headroom(&p) < 0)
        return CLARION_OK;
    value *bias = node_input(n, 2);
    if (bias && is_in_units_of_sums(bias->producer, &p))
        bias = bias->producer->inputs[0];
    else if (bias)
        TRY(fold_dequantized_vector(g, bias->producer));
    p.inputs[INT8_BIAS] = bias;
    return can_pack(&p) ? rewrite(g, n, &p) : CLARION_OK;
}

/* The node at `position` may multiply a layer's sums by the product of its operands' scales. */
static void fuse_scales(graph *g, size_t position)
{
    captures found;
    if (!pattern_match("Mul(c = Cast(s), Mul(a, b))", g->nodes[position]->outputs[0], &found))
        return;
    const value *sums = captured(&found, 's'), *cast = captured(&found, 'c');
    node *n = sole_producer(sums);
    layer *l = n ? n->layer : NULL;
    if (!l || sums->dtype != CLARION_I32 || cast->dtype != CLARION_F32 || cast->uses > 1)
        return;
    /* A vector broadcasts along the last axis, which is not that of a convolution's channels. */
    int64_t channels = layer_is_convolution(l) ? 1 : layer_channels(l);
    value *scales[] = {captured(&found, 'a'), captured(&found, 'b')};
    for (size_t k = 0; k < 2; k++) {
        if (is_per_tensor(scales[k]) && is_per_channel_constant(scales[1 - k], channels)) {
            n->inputs[INT8_X_SCALE] = scales[k];
            l->scale = scales[1 - k];
            absorb_and_delay(g, n, position);
            return;
        }
    }
}

clarion_status fuse_int8(graph *g)
{
    keep_codes(g);
    for (size_t i = 0; i < g->node_count; i++) {
        TRY(lower_operator(g, g->nodes[i]));
        TRY(lower_group(g, g->nodes[i]));
        fuse_scales(g, i);
    }
    graph_prune(g);
    for (size_t i = 0; i < g->node_count; i++)
        TRY(fold_dequantized_vector(g, g->nodes[i]));
    graph_prune(g);
    return CLARION_OK;
}
