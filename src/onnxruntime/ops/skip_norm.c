/* ONNX Runtime's norms of a sum: over the last axis, after a residual or after embeddings. */
#include <inttypes.h>

#include "onnxruntime/ops/context.h"

enum { SUM_OUTPUT = 3 };

typedef struct sum_norm {
    bool is_rms;
    clarion_tensor *x, *residual;
    clarion_tensor *sum_bias, *scale, *bias; /* These may be NULL. */
    size_t sum_output;
} sum_norm;

/* A half only if the node reads and writes nothing wider. */
static clarion_dtype working_dtype(const op_context *ctx, const sum_norm *n)
{
    clarion_dtype dtype = clarion_tensor_dtype(n->x);
    bool is_uniform = clarion_tensor_dtype(n->residual) == dtype;
    for (size_t k = 0; k < ctx->node->output_count; k++)
        is_uniform &= !ctx_wants(ctx, k) || !ctx->node->outputs[k]->is_widened;
    return is_uniform ? dtype : dtype_compute(dtype);
}

static clarion_tensor *as_addend(op_context *ctx, clarion_tensor *x, clarion_dtype dtype,
                                 const shape *sum)
{
    shape own = shape_of(x);
    x = ctx_cast(ctx, x, dtype);
    return shape_equal(&own, sum) ? x : CALL(ctx, clarion_expand, x, sum->sizes, sum->rank);
}

/* With halves, the norms take f32 parameters as they are. */
static clarion_tensor *as_parameter(op_context *ctx, clarion_tensor *given, clarion_dtype dtype)
{
    return dtype_in(dtype, DTYPES_HALF) ? given : ctx_cast(ctx, given, dtype);
}

static void yield_norm(op_context *ctx, sum_norm n)
{
    shape sizes = shape_of(n.x), other = shape_of(n.residual);
    if (!shape_broadcast(&sizes, &other))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "it cannot add %s and %s", format_shape(&sizes).text,
                   format_shape(&other).text);
    if (ctx->status)
        return;
    clarion_dtype dtype = working_dtype(ctx, &n);
    clarion_tensor *x = as_addend(ctx, n.x, dtype, &sizes);
    clarion_tensor *residual = as_addend(ctx, n.residual, dtype, &sizes);
    clarion_tensor *sum_bias = as_parameter(ctx, n.sum_bias, dtype);
    clarion_tensor *scale = as_parameter(ctx, n.scale, dtype);
    clarion_tensor *bias = as_parameter(ctx, n.bias, dtype);
    if (ctx->status)
        return;

    double eps = attribute_real(ctx->node, "epsilon", 1e-12);
    clarion_tensor *y = NULL, *sum = NULL, **wanted = ctx_wants(ctx, n.sum_output) ? &sum : NULL;
    ctx_check(ctx, n.is_rms ? clarion_add_rms_norm(ctx->device, x, residual, sum_bias, scale, eps,
                                                   &y, wanted)
                            : clarion_add_layer_norm(ctx->device, x, residual, sum_bias, scale,
                                                     bias, eps, &y, wanted));
    ctx_set_output(ctx, 0, ctx_keep(ctx, y));
    ctx_set_output(ctx, n.sum_output, ctx_keep(ctx, sum));
}

static void run_skip_layer_norm(op_context *ctx)
{
    yield_norm(ctx, (sum_norm){.x = ctx->inputs[0],
                               .residual = ctx_input(ctx, 1),
                               .scale = ctx_input(ctx, 2),
                               .bias = ctx_input(ctx, 3),
                               .sum_bias = ctx_input(ctx, 4),
                               .sum_output = SUM_OUTPUT});
}

static void run_skip_rms_norm(op_context *ctx)
{
    yield_norm(ctx, (sum_norm){.is_rms = true,
                               .x = ctx->inputs[0],
                               .residual = ctx_input(ctx, 1),
                               .scale = ctx_input(ctx, 2),
                               .sum_bias = ctx_input(ctx, 3),
                               .sum_output = SUM_OUTPUT});
}

static const char *unless_inference(const node *n)
{
    return node_has_output(n, 1) || node_has_output(n, 2) ? "it saves statistics for training"
                                                          : NULL;
}

/* The inputs of EmbedLayerNormalization. */
enum { WORD_IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, SCALE, BIAS, MASK, POSITION_IDS };

static const char *unless_segments_are_whole(const node *n)
{
    return !node_input(n, SEGMENT_IDS) != !node_input(n, SEGMENTS)
               ? "it has only one of segment ids and their embeddings"
               : NULL;
}

static clarion_tensor *look_up(op_context *ctx, size_t table, size_t ids)
{
    return CALL(ctx, clarion_gather, ctx_input(ctx, table), ctx_input(ctx, ids), 0);
}

static clarion_tensor *embed_positions(op_context *ctx, int64_t length)
{
    if (ctx_input(ctx, POSITION_IDS))
        return look_up(ctx, POSITIONS, POSITION_IDS);
    int64_t limit = shape_of(ctx_input(ctx, POSITIONS)).sizes[0];
    if (length > limit)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "it has %" PRId64 " tokens, but only %" PRId64 " positions", length, limit);
    return ctx_slice(ctx, ctx_input(ctx, POSITIONS), 0, 0, length, 1);
}

/* The ones in each row of the mask. Without a mask the CPU provider gives zeros. */
static clarion_tensor *count_unmasked(op_context *ctx, int64_t batch)
{
    if (ctx_input(ctx, MASK))
        return EVAL(ctx, "reduce_sum(mask == 1, axes=[1])", ctx_input(ctx, MASK));
    return CALL(ctx, clarion_full, &batch, 1, clarion_scalar_int(0), CLARION_I32);
}

static void run_embed_layer_norm(op_context *ctx)
{
    shape ids = shape_of(ctx->inputs[WORD_IDS]);
    if (ids.rank != 2)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its ids are %s, but must have rank 2",
                   format_shape(&ids).text);
    sum_norm n = {.scale = ctx_input(ctx, SCALE), .bias = ctx_input(ctx, BIAS), .sum_output = 2};
    n.x = look_up(ctx, WORDS, WORD_IDS);
    n.residual = embed_positions(ctx, ids.sizes[1]);
    if (ctx_input(ctx, SEGMENTS)) {
        n.x = EVAL(ctx, "cast(words, f32) + positions", n.x, n.residual);
        n.residual = look_up(ctx, SEGMENTS, SEGMENT_IDS);
    }
    yield_norm(ctx, n);
    if (ctx_wants(ctx, 1))
        ctx_set_output(ctx, 1, count_unmasked(ctx, ids.sizes[0]));
}

const operator_row skip_norm_rows[] = {
    {MICROSOFT("SkipLayerNormalization"), DTYPES_FLOAT, KNOWS(5, 4, "epsilon"),
     .obstacle = unless_inference, .run = run_skip_layer_norm},
    {MICROSOFT("SkipSimplifiedLayerNormalization"), DTYPES_FLOAT, KNOWS(4, 4, "epsilon"),
     .obstacle = unless_inference, .run = run_skip_rms_norm},
    {MICROSOFT("EmbedLayerNormalization"), DTYPES_INT, KNOWS(9, 3, "epsilon mask_index_type"),
     .obstacle = unless_segments_are_whole, .flags = OPERATOR_GROWS,
     .half_inputs = INPUT(WORDS) | INPUT(POSITIONS) | INPUT(SEGMENTS), .run = run_embed_layer_norm},
    {0},
};
