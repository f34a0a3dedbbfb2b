/* What is known at load time of values that hold codes, scales and zero points. */
#ifndef ONNXRUNTIME_GRAPH_INT8_H
#define ONNXRUNTIME_GRAPH_INT8_H

#include "onnxruntime/graph/graph.h"

#define DTYPES_BYTE (CLARION_DTYPE_BIT(CLARION_U8) | CLARION_DTYPE_BIT(CLARION_I8))

/*
 * The inputs of Int8MatMul and Int8Conv, which every integer product becomes. All but x and the
 * weight may be absent, and clarion_int8_operands says what they mean. A layer holds the weight,
 * its parameters and the bias in place of these inputs.
 */
enum {
    INT8_X,
    INT8_RESIDUAL,
    INT8_X_SCALE,
    INT8_X_ZERO_POINT,
    INT8_WEIGHT,
    INT8_WEIGHT_SCALE,
    INT8_WEIGHT_ZERO_POINT,
    INT8_BIAS,
    INT8_RESIDUAL_SCALE,
    INT8_RESIDUAL_ZERO_POINT,
    INT8_SUM_SCALE,
    INT8_SUM_ZERO_POINT,
    INT8_Y_SCALE,
    INT8_Y_ZERO_POINT,
    INT8_INPUTS
};

/* Whether a scale or a zero point is absent, or is known to be a scalar or a vector of one. */
bool is_per_tensor(const value *parameter);

/* Whether it is absent, or a constant with one element for all channels or one for each. */
bool is_per_channel_constant(const value *parameter, int64_t channels);

/*
 * Whether `n`, a QuantizeLinear or a DequantizeLinear, has one scale and one zero point, which
 * would not raise the rank of `x` by broadcasting.
 */
bool has_one_scale(const node *n, const value *x);

/* Whether a node with one scale is known to have this one, and this zero point. */
bool has_parameters(const node *n, const value *scale, const value *zero_point);

/* Whether `n` is a DequantizeLinear of constants, whose parameters vary along no other axis. */
bool dequantizes_channels(const node *n, size_t axis);

/* The DequantizeLinear that makes `v` from 8-bit codes with one scale; or NULL. */
node *dequantizer_of(const value *v);

/* Element `k` of a constant parameter, which may have one for all. An absent one is 0. */
double parameter_at(const value *parameter, int64_t k);

#endif
