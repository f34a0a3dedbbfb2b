/*
 * Integer matmuls and convolutions. ONNX's four operators are only claimed here: before a plan
 * runs, each has become an Int8MatMul or an Int8Conv, whose inputs graph/int8.h lists.
 */
#include "onnxruntime/graph/int8.h"
#include "onnxruntime/ops/epilogue.h"
#include "onnxruntime/ops/linear.h"
#include "onnxruntime/ops/window/conv.h"

/* With a deferred epilogue, they give the result before the Add. */
static clarion_int8_operands operands_of(const op_context *ctx, epilogue e)
{
    clarion_tensor *const *in = ctx->inputs;
    const layer *l = ctx->node->layer;
    clarion_int8_operands o = {
        .size = sizeof o,
        .x_scale = in[INT8_X_SCALE],
        .x_zero_point = in[INT8_X_ZERO_POINT],
        .weight_scale = l ? l->scale_tensor : in[INT8_WEIGHT_SCALE],
        .weight_zero_point = l ? l->zero_point_tensor : in[INT8_WEIGHT_ZERO_POINT],
        .bias = l ? l->bias_tensor : in[INT8_BIAS],
        .y_scale = in[e.is_deferred ? INT8_SUM_SCALE : INT8_Y_SCALE],
        .y_zero_point = in[e.is_deferred ? INT8_SUM_ZERO_POINT : INT8_Y_ZERO_POINT],
    };
    if (e.residual) {
        o.residual = e.residual;
        o.residual_scale = in[INT8_RESIDUAL_SCALE];
        o.residual_zero_point = in[INT8_RESIDUAL_ZERO_POINT];
        o.sum_scale = in[INT8_SUM_SCALE];
        o.sum_zero_point = in[INT8_SUM_ZERO_POINT];
    }
    return o;
}

/* As epilogue_finish(), also for a result and a residual that are codes. */
static clarion_tensor *finish(op_context *ctx, epilogue e, clarion_tensor *y)
{
    clarion_tensor **in = ctx->inputs;
    if (!e.is_deferred || !in[INT8_SUM_SCALE])
        return epilogue_finish(ctx, e, y);
    in[INT8_RESIDUAL] = CALL(ctx, clarion_dequantize, in[INT8_RESIDUAL], in[INT8_RESIDUAL_SCALE],
                             in[INT8_RESIDUAL_ZERO_POINT]);
    y = CALL(ctx, clarion_dequantize, y, in[INT8_SUM_SCALE], in[INT8_SUM_ZERO_POINT]);
    y = epilogue_finish(ctx, e, y);
    return CALL(ctx, clarion_quantize, y, in[INT8_Y_SCALE], in[INT8_Y_ZERO_POINT]);
}

static bool has_one_element(const clarion_tensor *parameter)
{
    return !parameter || clarion_tensor_numel(parameter) == 1;
}

/* Whether clarion_int8_linear() takes these shapes of the operands and of their parameters. */
static bool suits_linear(const op_context *ctx)
{
    shape a = shape_of(ctx->inputs[INT8_X]), b = shape_of(ctx->inputs[INT8_WEIGHT]);
    bool suits = b.rank == 2 || (b.rank > 2 && a.rank == b.rank);
    for (size_t d = 0; suits && d + 2 < b.rank; d++)
        suits = a.sizes[d] == b.sizes[d];
    for (size_t k = INT8_X_SCALE; suits && k < INT8_INPUTS; k++) {
        bool is_of_weight = k == INT8_WEIGHT_SCALE || k == INT8_WEIGHT_ZERO_POINT;
        suits = k == INT8_WEIGHT || has_one_element(ctx->inputs[k]) ||
                (is_of_weight && shape_of(ctx->inputs[k]).rank == 1);
    }
    return suits;
}

static clarion_tensor *as_batch(op_context *ctx, clarion_tensor *x)
{
    shape s = shape_of(x);
    size_t rows = s.rank - 2;
    return ctx_reshape(ctx, x,
                       (shape){3, {shape_span(&s, 0, rows), s.sizes[rows], s.sizes[rows + 1]}});
}

static clarion_tensor *multiply_bytes(op_context *ctx)
{
    clarion_int8_operands o = operands_of(ctx, (epilogue){0});
    clarion_tensor *x = ctx->inputs[INT8_X], *b = ctx->inputs[INT8_WEIGHT];
    shape product = shape_of(x), columns = shape_of(b);
    if (columns.rank > 2) {
        x = as_batch(ctx, x);
        b = as_batch(ctx, b);
    }
    clarion_tensor *weight = CALL(ctx, clarion_matrix_transpose, b);
    clarion_tensor *y = CALL(ctx, clarion_int8_linear, x, weight, &o, NULL);
    if (columns.rank == 2)
        return y;
    product.sizes[product.rank - 1] = columns.sizes[columns.rank - 1];
    return ctx_reshape(ctx, y, product);
}

/* The axis along which a parameter may vary, counted from the end. It may vary by batch too. */
typedef enum matrix_axis { COLUMNS = 1, ROWS = 2 } matrix_axis;

/* The scale or the zero point that is input `k`, shaped to broadcast to `matrices`; or NULL. */
static clarion_tensor *parameter_of(op_context *ctx, size_t k, const clarion_tensor *matrices,
                                    matrix_axis along)
{
    clarion_tensor *parameter = ctx->inputs[k];
    if (!parameter || ctx->status)
        return NULL;
    if (has_one_element(parameter))
        return ctx_reshape(ctx, parameter, (shape){0});
    shape given = shape_of(parameter), s = given, full = shape_of(matrices);
    if (s.rank == 1 && along == ROWS)
        s = (shape){2, {s.sizes[0], 1}};
    bool fits = s.rank <= full.rank;
    for (size_t d = 1; fits && d <= s.rank; d++) {
        int64_t size = s.sizes[s.rank - d];
        fits = size == 1 || ((d == along || d > ROWS) && size == full.sizes[full.rank - d]);
    }
    if (!fits)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "'%s' is %s, which does not fit the %s of %s",
                   ctx->node->inputs[k]->name, format_shape(&given).text,
                   along == ROWS ? "rows" : "columns", format_shape(&full).text);
    return ctx_reshape(ctx, parameter, s);
}

static clarion_tensor *centred(op_context *ctx, clarion_tensor *codes, clarion_tensor *zero_point)
{
    return zero_point ? EVAL(ctx, "cast(codes, i32) - cast(zero, i32)", codes, zero_point)
                      : ctx_cast(ctx, codes, CLARION_I32);
}

/* The definition, for parameters by rows or by batches, and for operands that broadcast. */
static clarion_tensor *multiply_matrices(op_context *ctx, clarion_tensor *a, clarion_tensor *b)
{
    a = centred(ctx, a, parameter_of(ctx, INT8_X_ZERO_POINT, a, ROWS));
    b = centred(ctx, b, parameter_of(ctx, INT8_WEIGHT_ZERO_POINT, b, COLUMNS));
    clarion_tensor *sums = CALL(ctx, clarion_matmul, a, b, CLARION_DTYPE_NONE);
    if (!ctx->inputs[INT8_Y_SCALE])
        return sums;
    clarion_tensor *a_scale = parameter_of(ctx, INT8_X_SCALE, a, ROWS);
    clarion_tensor *b_scale = parameter_of(ctx, INT8_WEIGHT_SCALE, b, COLUMNS);
    clarion_tensor *y_scale = parameter_of(ctx, INT8_Y_SCALE, sums, ROWS);
    clarion_tensor *y_zero_point = parameter_of(ctx, INT8_Y_ZERO_POINT, sums, ROWS);
    return EVAL(ctx, "round(cast(sums, f32) * (a * b / y)) + cast(zero, f32)", sums, a_scale,
                b_scale, y_scale, y_zero_point);
}

/* A vector stays a matrix until the result has been scaled, so that the parameters line up. */
static clarion_tensor *multiply_words(op_context *ctx)
{
    clarion_tensor *a = ctx->inputs[INT8_X], *b = ctx->inputs[INT8_WEIGHT];
    bool is_row = clarion_tensor_ndim(a) == 1, is_column = clarion_tensor_ndim(b) == 1;
    a = is_row ? ctx_unsqueeze(ctx, a, 0) : a;
    b = is_column ? ctx_unsqueeze(ctx, b, 1) : b;
    clarion_tensor *y = multiply_matrices(ctx, a, b);
    if (ctx->status)
        return NULL;
    shape product = shape_of(y);
    if (is_row)
        product.sizes[product.rank - ROWS] = product.sizes[product.rank - COLUMNS];
    product.rank -= (size_t)is_row + is_column;
    return ctx_reshape(ctx, y, product);
}

static void run_matmul(op_context *ctx)
{
    const layer *l = ctx->node->layer;
    if (!l) {
        ctx_set_output(ctx, 0, suits_linear(ctx) ? multiply_bytes(ctx) : multiply_words(ctx));
        return;
    }
    shape product = linear_product_shape(ctx);
    epilogue e = epilogue_for(ctx, &product);
    clarion_int8_operands o = operands_of(ctx, e);
    clarion_tensor *y =
        CALL(ctx, clarion_int8_linear_packed, ctx->inputs[INT8_X], l->packed, &o, e.activation);
    linear_set_outputs(ctx, finish(ctx, e, y));
}

static void run_conv(op_context *ctx)
{
    const layer *l = ctx->node->layer;
    shape weight = l ? l->weight->shape : shape_of(ctx->inputs[INT8_WEIGHT]);
    window w = read_window(ctx, kernel_of_weight(&weight));
    clarion_conv2d_params params = conv2d_params_of(ctx->node, &w);
    shape product = conv_product_shape(ctx, &w, weight.sizes[0]);
    epilogue e = l ? epilogue_for(ctx, &product) : (epilogue){0};
    if (e.residual)
        e.residual = ctx_channels_last(ctx, as_image(ctx, e.residual));
    clarion_int8_operands o = operands_of(ctx, e);

    clarion_tensor *x = ctx_channels_last(ctx, as_image(ctx, ctx->inputs[INT8_X])), *y;
    if (l) {
        y = CALL(ctx, clarion_int8_conv2d_packed, x, l->packed, &o, &params, e.activation);
    } else {
        clarion_tensor *filters = as_image(ctx, ctx->inputs[INT8_WEIGHT]);
        y = CALL(ctx, clarion_int8_conv2d, x, filters, &o, &params, NULL);
    }
    ctx_set_output(ctx, 0, finish(ctx, e, from_image(ctx, y, CLARION_NHWC)));
}

static const char *unless_planar(const node *n)
{
    size_t axes = count_spatial_axes(n);
    return axes == 1 || axes == 2 ? window_obstacle(n)
                                  : "it is not known to have one or two spatial axes";
}

const operator_row int8_product_rows[] = {
    {"MatMulInteger", DTYPES_BYTE, .work = WORK_GEMM, .since = 10},
    {"QLinearMatMul", DTYPES_BYTE, .work = WORK_GEMM, .since = 10},
    {"ConvInteger", DTYPES_BYTE, .work = WORK_CONV, .obstacle = unless_planar},
    {"QLinearConv", DTYPES_BYTE, .work = WORK_CONV, .obstacle = unless_planar},
    {"Int8MatMul", DTYPES_BYTE, .work = WORK_GEMM, .run = run_matmul},
    {"Int8Conv", DTYPES_BYTE, .work = WORK_CONV, .run = run_conv},
    {0},
};
