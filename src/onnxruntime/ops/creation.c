/* Operators that make tensors from a few numbers. */
#include "onnxruntime/ops/context.h"

static void run_constant_of_shape(op_context *ctx)
{
    const attribute *given = node_attribute(ctx->node, "value");
    clarion_scalar fill = given ? given->number : clarion_scalar_int(0);
    integers sizes = ctx_integers(ctx, 0);
    ctx_set_output(
        ctx, 0, CALL(ctx, clarion_full, sizes.at, sizes.count, fill, ctx->node->outputs[0]->dtype));
}

static bool is_less(clarion_scalar a, clarion_scalar b)
{
    return a.kind == CLARION_SCALAR_INT ? a.integer < b.integer : a.real < b.real;
}

static void run_range(op_context *ctx)
{
    clarion_scalar zero = clarion_scalar_int(0);
    clarion_scalar start = ctx_number(ctx, 0, zero), limit = ctx_number(ctx, 1, zero);
    clarion_scalar delta = ctx_number(ctx, 2, zero);
    /*
     * A delta that points away from the limit is an error in Clarion, and an empty range in ONNX.
     */
    if (scalar_real(delta) > 0 ? is_less(limit, start) : is_less(start, limit))
        limit = start;
    ctx_set_output(
        ctx, 0,
        CALL(ctx, clarion_arange, start, limit, delta, stored_dtype(ctx->node->outputs[0])));
}

static void run_eye_like(op_context *ctx)
{
    shape size = shape_of(ctx->inputs[0]);
    if (size.rank != 2)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its input must have rank 2");
    clarion_tensor *row = ctx_positions(ctx, 0, size.sizes[0], 1);
    clarion_tensor *column = ctx_positions(ctx, 0, size.sizes[1], 0);
    clarion_tensor *k = ctx_int(ctx, attribute_int(ctx->node, "k", 0));
    ctx_set_output(ctx, 0, EVAL(ctx, "column - row == k", column, row, k));
}

static void run_one_hot(op_context *ctx)
{
    size_t rank = clarion_tensor_ndim(ctx->inputs[0]) + 1;
    size_t axis = ctx_axis(ctx, attribute_int(ctx->node, "axis", -1), rank);
    int64_t depth = scalar_cast(ctx_number(ctx, 1, clarion_scalar_int(0)), CLARION_I64).integer;
    clarion_tensor *values = ctx_input(ctx, 2);
    if (shape_of(values).rank != 1 || shape_of(values).sizes[0] != 2)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its values must be a pair");
    clarion_tensor *index = ctx_unsqueeze(ctx, ctx->inputs[0], axis);
    clarion_tensor *class = ctx_positions(ctx, 0, depth, rank - 1 - axis);
    clarion_tensor *off = ctx_slice(ctx, values, 0, 0, 1, 1),
                   *on = ctx_slice(ctx, values, 0, 1, 2, 1);
    ctx_set_output(ctx, 0,
                   EVAL(ctx,
                        "i = cast(index, i64); where((i == class) | (i + depth == class), on, off)",
                        index, class, ctx_int(ctx, depth), on, off));
}

const operator_row creation_rows[] = {
    {"ConstantOfShape", DTYPES_INT, .flags = OPERATOR_GROWS | OPERATOR_SELECTS,
     .host_inputs = INPUT(0), .run = run_constant_of_shape},
    {"Range", DTYPES_NUMERIC, .flags = OPERATOR_GROWS,
     .host_inputs = INPUT(0) | INPUT(1) | INPUT(2), .run = run_range},
    {"EyeLike", DTYPES_ALL, .run = run_eye_like},
    {"OneHot", DTYPES_NUMERIC, .since = 11, .flags = OPERATOR_GROWS, .host_inputs = INPUT(1),
     .run = run_one_hot},
    {0},
};
