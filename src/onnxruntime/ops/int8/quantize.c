/*
 * QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. With one scale the first two are
 * formulas, so they join the chains of their neighbours.
 */
#include "onnxruntime/graph/int8.h"
#include "onnxruntime/graph/quantized_weight.h"
#include "onnxruntime/ops/context.h"
#include "onnxruntime/ops/formula.h"

/* `blocks` with each element repeated along `axis`, to the shape `x`. */
static clarion_tensor *repeat_blocks(op_context *ctx, clarion_tensor *blocks, const shape *x,
                                     size_t axis, int64_t block)
{
    shape repeated = shape_of(blocks);
    shape apart = {
        4, {shape_span(x, 0, axis), repeated.sizes[axis], 1, shape_span(x, axis + 1, x->rank)}};
    clarion_tensor *y = ctx_reshape(ctx, blocks, apart);
    apart.sizes[2] = min_i64(block, x->sizes[axis]);
    repeated.sizes[axis] *= apart.sizes[2];
    y = CALL(ctx, clarion_expand, y, apart.sizes, apart.rank);
    return ctx_slice(ctx, ctx_reshape(ctx, y, repeated), axis, 0, x->sizes[axis], 1);
}

/* The scale or the zero point that is input `k`, with the rank of x. NULL if it is absent. */
static clarion_tensor *broadcastable(op_context *ctx, size_t k)
{
    clarion_tensor *parameter = ctx_input(ctx, k);
    if (!parameter)
        return NULL;
    shape x = shape_of(ctx->inputs[0]), given = shape_of(parameter), spread = x;
    for (size_t d = 0; d < x.rank; d++)
        spread.sizes[d] = 1;
    if (given.rank <= 1 && shape_count(&given) == 1)
        return ctx_reshape(ctx, parameter, spread);

    size_t axis = ctx_axis(ctx, attribute_int(ctx->node, "axis", 1), x.rank);
    int64_t block = attribute_int(ctx->node, "block_size", 0), size = x.sizes[axis];
    shape expected = {1, {size}};
    if (block > 0) {
        expected = x;
        expected.sizes[axis] = size / block + (size % block > 0);
    }
    if (!shape_equal(&given, &expected))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "'%s' is %s, but an input of %s needs %s",
                   ctx->node->inputs[k]->name, format_shape(&given).text, format_shape(&x).text,
                   format_shape(&expected).text);
    if (ctx->status)
        return NULL;
    spread.sizes[axis] = size;
    return block > 0 ? repeat_blocks(ctx, parameter, &x, axis, block)
                     : ctx_reshape(ctx, parameter, spread);
}

typedef clarion_status conversion(clarion_device *, clarion_tensor *x, clarion_tensor *scale,
                                  clarion_tensor *zero_point, clarion_tensor **y);

/* `codes` is the dtype of the side that has them. */
static void convert(op_context *ctx, conversion *function, clarion_tensor *x, clarion_dtype codes)
{
    clarion_tensor *scale = ctx_cast(ctx, broadcastable(ctx, 1), CLARION_F32);
    clarion_tensor *zero_point = broadcastable(ctx, 2);
    if (!zero_point)
        zero_point = CALL(ctx, clarion_full, NULL, 0, clarion_scalar_int(0), codes);
    bool is_permuted = has_channels_last(x);
    if (is_permuted) {
        x = ctx_channels_last(ctx, x);
        scale = ctx_channels_last(ctx, scale);
        zero_point = ctx_input(ctx, 2) ? ctx_channels_last(ctx, zero_point) : zero_point;
    }
    clarion_tensor *y = CALL(ctx, function, x, scale, zero_point);
    ctx_set_output(ctx, 0, is_permuted ? ctx_channels_first(ctx, y) : y);
}

static void run_quantize(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0];
    if (clarion_tensor_dtype(x) == CLARION_I32)
        x = ctx_cast(ctx, x, CLARION_F32);
    convert(ctx, clarion_quantize, x, ctx->node->outputs[0]->dtype);
}

static void run_dequantize(op_context *ctx)
{
    convert(ctx, clarion_dequantize, ctx->inputs[0], ctx->node->inputs[0]->dtype);
}

static void run_dynamic_quantize(op_context *ctx)
{
    bool is_permuted = has_channels_last(ctx->inputs[0]);
    clarion_tensor *x = is_permuted ? ctx_channels_last(ctx, ctx->inputs[0]) : ctx->inputs[0];
    clarion_tensor *y[3] = {0};
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_dynamic_quantize(ctx->device, x, &y[0], &y[1], &y[2]));
    for (size_t k = 0; k < COUNT_OF(y); k++) {
        clarion_tensor *kept = ctx_keep(ctx, y[k]);
        ctx_set_output(ctx, k, k == 0 && is_permuted ? ctx_channels_first(ctx, kept) : kept);
    }
}

static const char *unless_convertible(const node *n)
{
    enum { ONNX_FLOAT = 1 };
    int64_t precision = attribute_int(n, "precision", 0);
    if (precision != 0 && precision != ONNX_FLOAT)
        return "it divides in another precision than f32";
    if (!node_input(n, 1) || attribute_int(n, "block_size", 0) < 0)
        return "it has no scale, or a negative block size";
    quantized_weight w;
    bool is_packed = node_is(n, "DequantizeLinear") && !quantized_weight_describe(n, &w);
    return is_packed ? "it is a weight in blocks" : NULL;
}

static const char *unless_one_scale(const node *n)
{
    return has_one_scale(n, n->inputs[0]) ? unless_convertible(n) : "it has several scales";
}

#define REALS (DTYPES_HALF | CLARION_DTYPE_BIT(CLARION_F32) | CLARION_DTYPE_BIT(CLARION_I32))
#define CODES (DTYPES_BYTE | CLARION_DTYPE_BIT(CLARION_I16) | CLARION_DTYPE_BIT(CLARION_I32))

const operator_row conversion_rows[] = {
    /* The cast to the output's dtype saturates. As in clarion_quantize(), NaN is the least code. */
    {"QuantizeLinear", REALS, .obstacle = unless_one_scale, .run = formula_run,
     .formula = "where(isnan(cast({0}, f32)), -inf, "
                "round_divide(cast({0}, f32), cast({1}, f32)) + cast({2:zero}, f32))"},
    {"QuantizeLinear", REALS, .obstacle = unless_convertible, .half_inputs = INPUT(0),
     .run = run_quantize},
    {"DequantizeLinear", CODES, .obstacle = unless_one_scale, .run = formula_run,
     .formula = "(cast({0}, f32) - cast({2:zero}, f32)) * {1}"},
    {"DequantizeLinear", CODES, .obstacle = unless_convertible, .run = run_dequantize},
    {"DynamicQuantizeLinear", CLARION_DTYPE_BIT(CLARION_F32), .run = run_dynamic_quantize},
    {0},
};
