/* RotaryEmbedding, as ONNX and as ONNX Runtime have it. */
#include "onnxruntime/ops/attention/attend.h"

/* x is [B, H, L, D], or [B, L, H D] with these heads. Without positions, cos is [B, L, R / 2]. */
static void yield_rotated(op_context *ctx, size_t cos_input, clarion_tensor *positions,
                          int64_t heads)
{
    clarion_tensor *x = ctx->inputs[0], *cos = ctx->inputs[cos_input];
    clarion_tensor *sin = ctx_cast(ctx, ctx->inputs[cos_input + 1], clarion_tensor_dtype(cos));
    shape size = shape_of(x);
    size_t head_axis = HEAD_AXIS;
    if (size.rank == 3) {
        x = swap_heads_and_rows(ctx, split_heads(ctx, x, heads));
        head_axis = ROW_AXIS;
    } else {
        require_rank(ctx, 0, ATTENTION_RANK);
    }
    if (positions) {
        positions = ctx_unsqueeze(ctx, positions, head_axis);
    } else if (require_rank(ctx, cos_input, 3)) {
        cos = ctx_unsqueeze(ctx, cos, head_axis);
        sin = ctx_unsqueeze(ctx, sin, head_axis);
    }

    clarion_rope_params params;
    clarion_rope_params_init(&params, sizeof params);
    params.rotary_dim = attribute_int(ctx->node, "rotary_embedding_dim", 0);
    params.interleaved = attribute_int(ctx->node, "interleaved", 0) == 1;
    clarion_tensor *y = CALL(ctx, clarion_rope, x, cos, sin, positions, &params);
    ctx_set_output(ctx, 0, ctx_reshape(ctx, y, size));
}

static void run_standard(op_context *ctx)
{
    if (require_rank(ctx, 3, 2))
        yield_rotated(ctx, 1, ctx_input(ctx, 3), attribute_int(ctx->node, "num_heads", 0));
}

/* One position alone is the first token's. Without num_heads, a head is as wide as the tables. */
static void run_contrib(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0], *positions = ctx->inputs[1];
    if (clarion_tensor_ndim(positions) < 2 && clarion_tensor_numel(positions) == 1)
        positions = positions_from_first(ctx, 1, size_along(x, clarion_tensor_ndim(x) - 2));
    else
        require_rank(ctx, 1, 2);
    int64_t heads = attribute_int(ctx->node, "num_heads", 0);
    if (heads == 0)
        heads = size_along(x, 2) / max_i64(2 * size_along(ctx->inputs[2], 1), 1);
    if (ctx->status == CLARION_OK)
        yield_rotated(ctx, 2, positions, heads);
}

static const char *unless_plain(const node *n)
{
    if (attribute_int(n, "is_packed_batching", 0))
        return "its batch is packed";
    return attribute_real(n, "scale", 1) == 1 ? NULL : "it has a scale";
}

const operator_row rotary_rows[] = {
    {"RotaryEmbedding", DTYPES_FLOAT, .half_inputs = INPUT(1) | INPUT(2), .run = run_standard},
    {MICROSOFT("RotaryEmbedding"), DTYPES_FLOAT,
     KNOWS(4, 1, "interleaved is_packed_batching num_heads rotary_embedding_dim scale"),
     .obstacle = unless_plain, .half_inputs = INPUT(2) | INPUT(3), .run = run_contrib},
    {0},
};
