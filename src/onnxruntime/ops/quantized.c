/* MatMulNBits, GatherBlockQuantized, and DequantizeLinear in blocks. */
#include "onnxruntime/graph/int8.h"
#include "onnxruntime/graph/layer.h"
#include "onnxruntime/ops/linear.h"

/* A weight that is no constant. The library packs it in each call. */
typedef struct unpacked_weight {
    clarion_quantization format;
    clarion_tensor *codes, *scales, *zero_points;
} unpacked_weight;

/* Both contrib operators have their scales and zero points as inputs 2 and 3. */
static unpacked_weight unpacked_inputs(op_context *ctx, size_t codes)
{
    quantized_weight w;
    const char *obstacle = quantized_weight_describe(ctx->node, &w);
    if (obstacle) {
        CTX_REFUSE(ctx, CLARION_ERR_UNSUPPORTED, "%s", obstacle);
        return (unpacked_weight){0};
    }
    shape blocks = {3, {w.rows, quantized_weight_blocks(&w), -1}}, rows = {2, {w.rows, -1}};
    unpacked_weight given = {.format = w.format};
    given.codes = ctx_reshape(ctx, ctx->inputs[codes], blocks);
    given.scales = ctx_reshape(ctx, ctx->inputs[2], rows);
    given.zero_points = ctx_input(ctx, 3) ? ctx_reshape(ctx, ctx->inputs[3], rows) : NULL;
    return given;
}

static void run_matmul_nbits(op_context *ctx)
{
    if (ctx->node->layer) {
        linear_run(ctx);
        return;
    }
    unpacked_weight w = unpacked_inputs(ctx, 1);
    clarion_quantized_linear_params params = {
        .size = sizeof params, .int8_activations = allows_int8_activations(ctx->node)};
    clarion_tensor *x = ctx->inputs[0];
    if (ctx->node->outputs[0]->is_widened)
        x = ctx_cast(ctx, x, CLARION_F32);
    ctx_set_output(ctx, 0,
                   CALL(ctx, clarion_quantized_linear, x, w.codes, w.scales, w.zero_points,
                        &w.format, ctx_input(ctx, 5), NULL, &params));
}

static clarion_tensor *look_up(op_context *ctx, clarion_tensor *indices)
{
    const layer *l = ctx->node->layer;
    clarion_dtype dtype = stored_dtype(ctx->node->outputs[0]);
    if (l)
        return CALL(ctx, clarion_quantized_embedding_packed, indices, l->packed, dtype);
    unpacked_weight w = unpacked_inputs(ctx, 0);
    return CALL(ctx, clarion_quantized_embedding, indices, w.codes, w.scales, w.zero_points,
                &w.format, dtype);
}

static bool are_in_range(integers indices, int64_t count)
{
    for (size_t k = 0; k < indices.count; k++) {
        if (indices.at[k] < -count || indices.at[k] >= count)
            return false;
    }
    return true;
}

/*
 * Unlike Gather, this gives zeros for an index that is out of range. That takes two more launches,
 * so the host looks at the indices first.
 */
static void run_gather(op_context *ctx)
{
    const layer *l = ctx->node->layer;
    int64_t count = l ? layer_channels(l) : shape_of(ctx->inputs[0]).sizes[0];
    clarion_tensor *i = CALL(ctx, clarion_to, ctx->inputs[1], CLARION_DTYPE_NONE, false, false);
    if (are_in_range(ctx_integers(ctx, 1), count)) {
        ctx_set_output(ctx, 0, look_up(ctx, i));
        return;
    }
    clarion_tensor *n = ctx_int(ctx, count);
    clarion_tensor *rows = look_up(ctx, EVAL(ctx, "where(i < n, where(i >= -n, i, 0), 0)", i, n));
    i = ctx_unsqueeze(ctx, i, shape_of(i).rank);
    ctx_set_output(ctx, 0, EVAL(ctx, "where(i < n, where(i >= -n, rows, 0), 0)", i, n, rows));
}

/* This runs only if something other than a MatMul or a Gemm uses the weight. */
static void run_dequantize(op_context *ctx)
{
    const layer *l = ctx->node->layer;
    clarion_tensor *rows = look_up(ctx, ctx_positions(ctx, 0, layer_channels(l), 0));
    ctx_set_output(ctx, 0, l->is_transposed ? rows : CALL(ctx, clarion_matrix_transpose, rows));
}

/* Whether g_idx only repeats what the block size says. */
static bool has_blocks_in_order(const value *groups, const clarion_quantization *format)
{
    bool is_ordered = groups->is_constant && groups->dtype == CLARION_I32 &&
                      shape_count(&groups->shape) >= format->in_features;
    for (int64_t k = 0; is_ordered && k < format->in_features; k++)
        is_ordered = ((const int32_t *)groups->data)[k] == k / format->block;
    return is_ordered;
}

static const char *unless_supported(const node *n)
{
    quantized_weight w;
    const char *obstacle = quantized_weight_describe(n, &w);
    const value *groups = obstacle ? NULL : node_input(n, 4);
    return groups && !has_blocks_in_order(groups, &w.format) ? "its g_idx may reorder the blocks"
                                                             : obstacle;
}

#define QUANTIZED .obstacle = unless_supported, .half_inputs = ~0U

const operator_row quantized_rows[] = {
    {MICROSOFT("MatMulNBits"), DTYPES_HALF | CLARION_DTYPE_BIT(CLARION_F32), QUANTIZED,
     KNOWS(6, 1, "K N bits block_size accuracy_level weight_prepacked"), .work = WORK_GEMM,
     .run = run_matmul_nbits},
    {MICROSOFT("GatherBlockQuantized"), DTYPES_BYTE, QUANTIZED, .flags = OPERATOR_READS_4_BITS,
     KNOWS(4, 1, "bits block_size gather_axis quantize_axis"), .host_inputs = INPUT(1),
     .run = run_gather},
    {"DequantizeLinear", DTYPES_BYTE, QUANTIZED, .flags = OPERATOR_READS_4_BITS,
     KNOWS(3, 1, "axis block_size output_dtype"), .run = run_dequantize},
    {0},
};
