/* Operators whose result has a row for each element that is not zero. Each waits for the count. */
#include "onnxruntime/ops/context.h"

static void run_non_zero(op_context *ctx)
{
    clarion_tensor *indices = CALL(ctx, clarion_nonzero, ctx->inputs[0]);
    ctx_set_output(ctx, 0, ctx_permute(ctx, indices, (int64_t[]){1, 0}, 2));
}

/* Like the CPU provider, this ignores the part of a condition that is past the end of the axis. */
static void run_compress(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0], *condition = ctx_input(ctx, 1);
    if (!node_attribute(ctx->node, "axis"))
        x = ctx_reshape(ctx, x, (shape){1, {clarion_tensor_numel(x)}});
    shape size = shape_of(x);
    size_t axis = ctx_axis(ctx, attribute_int(ctx->node, "axis", 0), size.rank);
    if (shape_of(condition).rank != 1)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its condition must have rank 1");
    condition = ctx_slice(ctx, condition, 0, 0, size.sizes[axis], 1);
    clarion_tensor *kept = CALL(ctx, clarion_nonzero, condition);
    kept = ctx_reshape(ctx, kept, (shape){1, {shape_of(kept).sizes[0]}});
    ctx_set_output(ctx, 0, CALL(ctx, clarion_index_select, x, kept, (int64_t)axis));
}

const operator_row nonzero_rows[] = {
    {"NonZero", DTYPES_ALL, .flags = OPERATOR_WAITS, .run = run_non_zero},
    {"Compress", DTYPES_ALL, .flags = OPERATOR_SELECTS | OPERATOR_WAITS, .run = run_compress},
    {0},
};
