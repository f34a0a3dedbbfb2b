/* ONNX Runtime's GroupQueryAttention. */
#include <inttypes.h>

#include "onnxruntime/ops/attention/attend.h"
#include "onnxruntime/ops/cache.h"
#include "onnxruntime/ops/memo.h"

enum { QUERY, KEY, VALUE, PAST_KEY, PAST_VALUE, SEQLENS, TOTAL, COS, SIN, POSITION_IDS, BIAS };

/* How many keys the rows of the batch have, with the new ones. */
typedef struct key_counts {
    bool is_first_prompt; /* If so, there is no past, and a row may end in padding. */
    int64_t capacity;
    int64_t least, most;
} key_counts;

static void split_qkv(op_context *ctx, attention *a)
{
    int64_t heads = attribute_int(ctx->node, "num_heads", 0);
    int64_t groups = attribute_int(ctx->node, "kv_num_heads", 0);
    if (ctx_input(ctx, KEY)) {
        a->q = split_heads(ctx, ctx->inputs[QUERY], heads);
        a->k = split_heads(ctx, ctx->inputs[KEY], groups);
        a->v = split_heads(ctx, ctx->inputs[VALUE], groups);
        return;
    }
    clarion_tensor *qkv = split_heads(ctx, ctx->inputs[QUERY], heads + 2 * groups);
    a->q = ctx_slice(ctx, qkv, HEAD_AXIS, 0, heads, 1);
    a->k = ctx_slice(ctx, qkv, HEAD_AXIS, heads, heads + groups, 1);
    a->v = ctx_slice(ctx, qkv, HEAD_AXIS, heads + groups, heads + 2 * groups, 1);
}

/* seqlens_k has each row's count less 1. */
static key_counts count_keys(op_context *ctx, const attention *a)
{
    int64_t batch = size_along(a->q, BATCH_AXIS), queries = size_along(a->q, ROW_AXIS);
    int64_t added = size_along(a->k, ROW_AXIS);
    int64_t past = size_along(ctx_input(ctx, PAST_KEY), ROW_AXIS);
    int64_t total = ctx_number(ctx, TOTAL, clarion_scalar_int(0)).integer;
    integers seqlens = ctx_integers(ctx, SEQLENS);
    if (added != queries && added != 0)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "it has %" PRId64 " new keys for %" PRId64 " queries",
                   added, queries);
    if ((int64_t)seqlens.count != batch)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "seqlens_k has %zu elements for a batch of %" PRId64,
                   seqlens.count, batch);
    if (total < max_i64(queries, 1) || total > past + added)
        CTX_REFUSE(ctx, CLARION_ERR_VALUE,
                   "total_sequence_length is %" PRId64 ", but with %" PRId64
                   " new tokens and a past of %" PRId64 " it must be from %" PRId64 " to %" PRId64,
                   total, queries, past, max_i64(queries, 1), past + added);

    key_counts counts = {total == queries, max_i64(total, past), total, batch ? 0 : total};
    int64_t lowest = counts.is_first_prompt ? 1 : max_i64(queries, 1);
    int64_t highest = counts.is_first_prompt ? queries : counts.capacity;
    for (size_t b = 0; b < seqlens.count; b++) {
        int64_t count = seqlens.at[b] + 1;
        if (count < lowest || count > highest)
            CTX_REFUSE(ctx, CLARION_ERR_VALUE,
                       "seqlens_k[%zu] is %" PRId64 ", but must be from %" PRId64 " to %" PRId64
                       ": the row's length less 1",
                       b, seqlens.at[b], lowest - 1, highest - 1);
        counts.least = b ? min_i64(counts.least, count) : count;
        counts.most = max_i64(counts.most, count);
    }
    return counts;
}

/* Each row's count, on the device. */
static clarion_tensor *upload_counts(op_context *ctx)
{
    memo_key key = {"seqlens + 1", {ctx->node->inputs[SEQLENS]}, {0}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *seqlens =
        CALL(ctx, clarion_to, ctx->inputs[SEQLENS], CLARION_I32, false, false);
    seqlens = ctx_reshape(ctx, seqlens, (shape){1, {-1}});
    return ctx_remember(ctx, &key, EVAL(ctx, key.formula, seqlens));
}

static void open_caches(op_context *ctx, attention *a, const key_counts *counts)
{
    int64_t added = size_along(a->k, ROW_AXIS), end = max_i64(counts->most, added);
    cache_rows rows = {max_i64(counts->least - added, 0), end - added, end};
    shape keys = shape_of(a->k), values = shape_of(a->v);
    keys.sizes[ROW_AXIS] = values.sizes[ROW_AXIS] = counts->capacity;
    a->key_cache = ctx_cache(ctx, PAST_KEY, 1, keys, rows);
    a->value_cache = ctx_cache(ctx, PAST_VALUE, 2, values, rows);
    if (counts->least < end)
        a->lengths = upload_counts(ctx);
    if (ctx_input(ctx, BIAS) && require_rank(ctx, BIAS, ATTENTION_RANK)) {
        if (size_along(ctx->inputs[BIAS], ELEMENT_AXIS) < end)
            CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "attention_bias must cover %" PRId64 " keys", end);
        a->mask = ctx_slice(ctx, ctx->inputs[BIAS], ELEMENT_AXIS, 0, end, 1);
    }
}

/* A layer that reads another's cache adds no keys. Its queries are those of the last ones. */
static clarion_tensor *positions_of_last_keys(op_context *ctx, int64_t queries)
{
    memo_key key = {"maximum(count - n, 0) + i", {ctx->node->inputs[SEQLENS]}, {(double)queries}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *count = ctx_unsqueeze(ctx, upload_counts(ctx), 1);
    clarion_tensor *n = ctx_int(ctx, queries), *i = ctx_positions(ctx, 0, queries, 0);
    return ctx_remember(ctx, &key, EVAL(ctx, key.formula, count, n, i));
}

static void set_rotation(op_context *ctx, attention *a, bool is_first_prompt)
{
    a->cos = ctx->inputs[COS];
    a->sin = ctx_cast(ctx, ctx->inputs[SIN], clarion_tensor_dtype(a->cos));
    a->params.rotary_dim = 2 * size_along(a->cos, 1);
    a->params.interleaved = attribute_int(ctx->node, "rotary_interleaved", 0) == 1;

    int64_t queries = size_along(a->q, ROW_AXIS);
    clarion_tensor *ids = ctx_input(ctx, POSITION_IDS);
    if (ids && is_first_prompt)
        a->positions = positions_from_first(ctx, POSITION_IDS, queries);
    else if (ids && require_rank(ctx, POSITION_IDS, 2))
        a->positions = ids;
    else if (size_along(a->k, ROW_AXIS) != queries)
        a->positions = positions_of_last_keys(ctx, queries);
    if (!ids && size_along(a->cos, 0) < size_along(a->key_cache, ROW_AXIS))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "cos_cache has %" PRId64 " positions, which is too few for %" PRId64 " tokens",
                   size_along(a->cos, 0), size_along(a->key_cache, ROW_AXIS));
}

static void run_group_query(op_context *ctx)
{
    attention a = attention_of_node(ctx->node);
    a.params.causal = attribute_int(ctx->node, "causal", 1);
    a.params.window = max_i64(attribute_int(ctx->node, "local_window_size", -1), 0);
    split_qkv(ctx, &a);
    key_counts counts = count_keys(ctx, &a);
    if (!require_rank(ctx, PAST_KEY, ATTENTION_RANK))
        return;
    open_caches(ctx, &a, &counts);
    if (attribute_int(ctx->node, "do_rotary", 0) == 1)
        set_rotation(ctx, &a, counts.is_first_prompt);
    ctx_set_output(ctx, 0, merge_heads(ctx, attend(ctx, a)));
}

static bool is_quantized(const node *n, const char *attribute_name)
{
    return node_attribute(n, attribute_name) && !attribute_is(n, attribute_name, "NONE");
}

static bool is_head_count(int64_t count)
{
    return count > 0 && count <= INT32_MAX;
}

static const char *unless_plain(const node *n)
{
    const value *past = node_input(n, PAST_KEY);
    if (is_quantized(n, "k_quant_type") || is_quantized(n, "v_quant_type") ||
        (past && past->dtype != n->inputs[QUERY]->dtype))
        return "its cache is quantised";
    if (attribute_int(n, "smooth_softmax", 0) == 1)
        return "its softmax is smooth";
    if (attribute_int(n, "sliding_window_cache", 0))
        return "its cache evicts keys";
    if (attribute_int(n, "local_window_size", -1) == 0)
        return "its window is empty";
    if (!is_head_count(attribute_int(n, "num_heads", 0)) ||
        !is_head_count(attribute_int(n, "kv_num_heads", 0)))
        return "its number of heads is out of range";
    bool lacks_tables = !node_input(n, COS) || !node_input(n, SIN);
    if (!node_input(n, KEY) != !node_input(n, VALUE) || !past != !node_input(n, PAST_VALUE) ||
        (attribute_int(n, "do_rotary", 0) == 1 && lacks_tables))
        return "it lacks an input";
    return NULL;
}

const operator_row group_query_rows[] = {
    {MICROSOFT("GroupQueryAttention"), DTYPES_FLOAT,
     KNOWS(BIAS + 1, 3,
           "causal do_rotary k_quant_type kv_cache_bit_width kv_num_heads local_window_size "
           "num_heads qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache "
           "smooth_softmax softcap v_quant_type"),
     .obstacle = unless_plain, .work = WORK_ATTENTION, .host_inputs = INPUT(SEQLENS) | INPUT(TOTAL),
     .half_inputs = ALL_INPUTS, .cache_inputs = INPUT(PAST_KEY) | INPUT(PAST_VALUE),
     .run = run_group_query},
    {0},
};
