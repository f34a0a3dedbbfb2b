/* ONNX Runtime's MultiHeadAttention, and its Attention, which also projects its input. */
#include <inttypes.h>

#include "onnxruntime/ops/attention/attend.h"
#include "onnxruntime/ops/memo.h"

/* The inputs of each. */
enum { QUERY, KEY, VALUE, QKV_BIAS, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE };
enum { PROJECTED, MASK_INDEX = 3, PAST };

/* Where each row's keys end, and then, if there are two numbers for each row, where they start. */
static clarion_tensor *bias_of_bounds(op_context *ctx, clarion_tensor *bounds, int64_t batch,
                                      int64_t keys, clarion_tensor *filter)
{
    int64_t count = size_along(bounds, 0);
    if (count != batch && count != 2 * batch && count != 3 * batch + 2)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "its mask has %" PRId64 " lengths for a batch of %" PRId64, count, batch);
    bounds = ctx_reshape(ctx, bounds, (shape){ATTENTION_RANK, {count, 1, 1, 1}});
    clarion_tensor *end = ctx_slice(ctx, bounds, 0, 0, batch, 1);
    clarion_tensor *start =
        count == 2 * batch ? ctx_slice(ctx, bounds, 0, batch, count, 1) : ctx_int(ctx, 0);
    clarion_tensor *j = ctx_positions(ctx, 0, keys, 0);
    return EVAL(ctx, "cast(where((j >= start) & (j < end), 0.0, filter), f32)", j, start, end,
                filter);
}

/* [B, keys] or [B, queries, keys], positive where a key takes part. */
static clarion_tensor *bias_of_flags(op_context *ctx, clarion_tensor *flags, clarion_tensor *filter)
{
    shape size = shape_of(flags);
    if (size.rank != 2 && size.rank != 3)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its mask is %s, but must have rank 1, 2 or 3",
                   format_shape(&size).text);
    for (size_t d = size.rank; d < ATTENTION_RANK; d++)
        flags = ctx_unsqueeze(ctx, flags, 1);
    return EVAL(ctx, "cast(where(flag > 0, 0.0, filter), f32)", flags, filter);
}

/*
 * The mask in the input `k`, joined to the bias of the scores. A masked key is not left out:
 * mask_filter_value is added to its score. So a row that is wholly masked still attends to its
 * keys.
 */
static clarion_tensor *whole_bias(op_context *ctx, size_t k, int64_t batch, int64_t keys)
{
    clarion_tensor *mask = ctx_input(ctx, k), *bias = ctx_input(ctx, SCORE_BIAS);
    size_t rank = shape_of(mask).rank;
    /* The CPU provider ignores one flag for a whole row. */
    if (!mask || (rank == 2 && size_along(mask, 1) == 1))
        return bias;
    double filter = attribute_real(ctx->node, "mask_filter_value", -10000);
    memo_key key = {"padding",
                    {ctx->node->inputs[k], node_input(ctx->node, SCORE_BIAS)},
                    {filter, (double)batch, (double)keys}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *number = ctx_real(ctx, filter);
    mask = rank == 1 ? bias_of_bounds(ctx, mask, batch, keys, number)
                     : bias_of_flags(ctx, mask, number);
    return ctx_remember(ctx, &key, bias ? CALL(ctx, clarion_add, mask, bias) : mask);
}

/* Both operators have their bias of the scores at SCORE_BIAS, and their mask at `mask`. */
static void yield_attention(op_context *ctx, attention a, size_t mask, int64_t past)
{
    int64_t keys = size_along(a.key_cache ? a.key_cache : a.k, ROW_AXIS);
    a.mask = whole_bias(ctx, mask, size_along(a.q, BATCH_AXIS), keys);
    a.params.causal =
        attribute_int(ctx->node, "unidirectional", 0) == 1 && size_along(a.q, ROW_AXIS) > 1;
    a.params.query_offset = past;
    ctx_set_output(ctx, 0, merge_heads(ctx, attend(ctx, a)));
}

/* Part `k` of [B, L, H, parts, D]. */
static clarion_tensor *unpack(op_context *ctx, clarion_tensor *packed, int64_t parts, int64_t k)
{
    shape size = shape_of(packed);
    if (size.rank != 5 || size.sizes[3] != parts)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "%s is not [batch, length, heads, %" PRId64 ", size]",
                   format_shape(&size).text, parts);
    clarion_tensor *part = ctx_slice(ctx, packed, 3, k, k + 1, 1);
    return swap_heads_and_rows(ctx, CALL(ctx, clarion_squeeze, part, &(int64_t){3}, 1));
}

static int64_t hidden_size(const clarion_tensor *x)
{
    return size_along(x, HEAD_AXIS) * size_along(x, ELEMENT_AXIS);
}

/* Add the elements of the bias from `first` on. */
static clarion_tensor *add_bias(op_context *ctx, clarion_tensor *x, int64_t first)
{
    clarion_tensor *bias =
        ctx_slice(ctx, ctx->inputs[QKV_BIAS], 0, first, first + hidden_size(x), 1);
    shape by_head = {3, {size_along(x, HEAD_AXIS), 1, size_along(x, ELEMENT_AXIS)}};
    bias = ctx_reshape(ctx, bias, by_head);
    return CALL(ctx, clarion_add, x, bias);
}

static void add_biases(op_context *ctx, attention *a, bool only_to_queries)
{
    int64_t hidden = hidden_size(a->q), total = 2 * hidden + hidden_size(a->v);
    if (require_rank(ctx, QKV_BIAS, 1) && size_along(ctx->inputs[QKV_BIAS], 0) != total)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "its bias must have %" PRId64 " elements", total);
    a->q = add_bias(ctx, a->q, 0);
    if (only_to_queries)
        return;
    a->k = add_bias(ctx, a->k, hidden);
    a->v = add_bias(ctx, a->v, 2 * hidden);
}

static void run_multi_head(op_context *ctx)
{
    attention a = attention_of_node(ctx->node);
    int64_t heads = attribute_int(ctx->node, "num_heads", 0);
    clarion_tensor *q = ctx->inputs[QUERY], *k = ctx_input(ctx, KEY), *v = ctx_input(ctx, VALUE);
    /* The keys and values of cross-attention come from an earlier run, biased and split. */
    bool are_ready = v && shape_of(k).rank == ATTENTION_RANK;
    if (are_ready) {
        require_rank(ctx, VALUE, ATTENTION_RANK);
        a.k = k;
        a.v = v;
    } else if (v) {
        a.k = split_heads(ctx, k, heads);
        a.v = split_heads(ctx, v, heads);
    } else {
        int64_t parts = k ? 2 : 3;
        a.k = unpack(ctx, k ? k : q, parts, parts - 2);
        a.v = unpack(ctx, k ? k : q, parts, parts - 1);
    }
    a.q = k ? split_heads(ctx, q, heads) : unpack(ctx, q, 3, 0);
    if (ctx_input(ctx, QKV_BIAS))
        add_biases(ctx, &a, are_ready);
    attention_open_caches(ctx, &a, PAST_KEY);
    yield_attention(ctx, a, PADDING, size_along(ctx_input(ctx, PAST_KEY), ROW_AXIS));
}

/* The past and the present are [2, B, H, L, D]: the keys, and then the values. */
static void join_past(op_context *ctx, attention *a)
{
    clarion_tensor *present = CALL(ctx, clarion_stack, (clarion_tensor *[]){a->k, a->v}, 2, 0);
    if (present && ctx_input(ctx, PAST)) {
        clarion_tensor *past = ctx_cast(ctx, ctx->inputs[PAST], clarion_tensor_dtype(present));
        present = CALL(ctx, clarion_concat, (clarion_tensor *[]){past, present}, 2, 1 + ROW_AXIS);
    }
    ctx_set_output(ctx, 1, present);
    clarion_tensor *k = ctx_slice(ctx, present, 0, 0, 1, 1);
    clarion_tensor *v = ctx_slice(ctx, present, 0, 1, 2, 1);
    a->k = CALL(ctx, clarion_squeeze, k, &(int64_t){0}, 1);
    a->v = CALL(ctx, clarion_squeeze, v, &(int64_t){0}, 1);
}

/* fuse_attention() has made the product with the weights a node of its own. */
static void run_projected(op_context *ctx)
{
    if (!require_rank(ctx, PROJECTED, 3))
        return;
    clarion_tensor *qkv = ctx->inputs[PROJECTED];
    integers sizes = attribute_integers(ctx->node, "qkv_hidden_sizes");
    int64_t heads = attribute_int(ctx->node, "num_heads", 0), total = size_along(qkv, 2), start = 0;
    clarion_tensor *parts[3] = {0};
    for (size_t i = 0; i < 3 && start <= total; i++) {
        int64_t size = integer_or(sizes, i, total / 3);
        int64_t end = size > 0 && size <= total ? start + size : total + 1;
        parts[i] = split_heads(ctx, ctx_slice(ctx, qkv, 2, start, end, 1), heads);
        start = end;
    }
    if (start != total)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "the %" PRId64 " columns of its weights do not split into Q, K and V", total);

    attention a = attention_of_node(ctx->node);
    a.q = parts[0];
    a.k = parts[1];
    a.v = parts[2];
    if (ctx_input(ctx, PAST) || ctx_wants(ctx, 1))
        join_past(ctx, &a);
    yield_attention(ctx, a, MASK_INDEX, size_along(ctx_input(ctx, PAST), 1 + ROW_AXIS));
}

static const char *unless_plain(const node *n)
{
    const value *mask = node_input(n, MASK_INDEX);
    if (attribute_int(n, "do_rotary", 0))
        return "it rotates its heads";
    if (attribute_int(n, "past_present_share_buffer", 0))
        return "its past and its present share a buffer";
    return mask && mask->has_rank && mask->shape.rank == 4 ? "its mask has rank 4" : NULL;
}

const operator_row multi_head_rows[] = {
    {MICROSOFT("MultiHeadAttention"), DTYPES_FLOAT,
     KNOWS(PAST_VALUE + 1, 3, "mask_filter_value num_heads scale unidirectional"),
     .half_inputs = ALL_INPUTS & ~INPUT(QKV_BIAS),
     .cache_inputs = INPUT(PAST_KEY) | INPUT(PAST_VALUE), .work = WORK_ATTENTION,
     .run = run_multi_head},
    {MICROSOFT("Attention"), DTYPES_FLOAT,
     KNOWS(SCORE_BIAS + 1, 2,
           "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
           "rotary_embedding_dim scale unidirectional"),
     .obstacle = unless_plain, .half_inputs = ALL_INPUTS, .work = WORK_ATTENTION,
     .run = run_projected},
    {0},
};
