/* ONNX's own Attention. */
#include <inttypes.h>
#include <math.h>

#include "onnxruntime/ops/attention/attend.h"
#include "onnxruntime/ops/memo.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE, NONPAD };

/* ONNX's number for f64. */
enum { ONNX_DOUBLE = 11 };

/* How many keys a query sees before and after its own position. -1 means all. */
typedef struct band {
    int64_t left, right;
} band;

static band band_of_node(const node *n)
{
    return (band){min_i64(attribute_int(n, "left_window_size", -1), MAX_ELEMENTS),
                  attribute_int(n, "is_causal", 0) ? 0 : attribute_int(n, "right_window_size", -1)};
}

/* The least of the rows' numbers of keys. */
static int64_t check_lengths(op_context *ctx, int64_t batch, int64_t keys)
{
    integers lengths = ctx_integers(ctx, NONPAD);
    if (require_rank(ctx, NONPAD, 1) && (int64_t)lengths.count != batch)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE,
                   "nonpad_kv_seqlen has %zu elements for a batch of %" PRId64, lengths.count,
                   batch);
    int64_t least = keys;
    for (size_t b = 0; b < lengths.count; b++) {
        if (lengths.at[b] < 0 || lengths.at[b] > keys)
            CTX_REFUSE(ctx, CLARION_ERR_VALUE,
                       "nonpad_kv_seqlen[%zu] is %" PRId64 ", but must be from 0 to %" PRId64, b,
                       lengths.at[b], keys);
        least = min_i64(least, lengths.at[b]);
    }
    return least;
}

static clarion_tensor *upload_lengths(op_context *ctx)
{
    memo_key key = {"lengths", {ctx->node->inputs[NONPAD]}, {0}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    return known ? known
                 : ctx_remember(
                       ctx, &key,
                       CALL(ctx, clarion_to, ctx->inputs[NONPAD], CLARION_I64, false, false));
}

/* From opset 24 on, the keys past the end of a mask are hidden. */
static clarion_tensor *padded_mask(op_context *ctx, int64_t keys)
{
    clarion_tensor *mask = ctx_input(ctx, MASK);
    shape size = shape_of(mask);
    if (size.rank == 0 || ctx->node->version < 24 || size.sizes[size.rank - 1] >= keys)
        return mask;
    memo_key key = {"padded mask", {ctx->node->inputs[MASK]}, {(double)keys}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    after[size.rank - 1] = keys - size.sizes[size.rank - 1];
    clarion_scalar hidden = clarion_tensor_dtype(mask) == CLARION_BOOL
                                ? clarion_scalar_bool(false)
                                : clarion_scalar_float(-INFINITY);
    return ctx_remember(ctx, &key, CALL(ctx, clarion_pad, mask, before, after, size.rank, hidden));
}

/* The mask with the band applied, for the bands that Clarion's attention does not have. */
static clarion_tensor *banded_mask(op_context *ctx, const attention *a, band seen, int64_t keys)
{
    int64_t queries = size_along(a->q, ROW_AXIS), offset = a->params.query_offset;
    memo_key key = {
        "banded mask",
        {node_input(ctx->node, MASK), node_input(ctx->node, NONPAD)},
        {(double)seen.left, (double)seen.right, (double)queries, (double)keys, (double)offset}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *end = a->lengths
                              ? ctx_reshape(ctx, a->lengths, (shape){ATTENTION_RANK, {-1, 1, 1, 1}})
                              : ctx_int(ctx, offset + queries);
    clarion_tensor *i = ctx_positions(ctx, -queries, 0, 1), *j = ctx_positions(ctx, 0, keys, 0);
    clarion_tensor *left = ctx_int(ctx, seen.left < 0 ? INT64_MAX : seen.left);
    clarion_tensor *right = ctx_int(ctx, seen.right < 0 ? INT64_MAX : seen.right);
    clarion_tensor *mask =
        EVAL(ctx, "back = end + i - j; (back <= left) & (-back <= right)", end, i, j, left, right);
    if (a->mask && clarion_tensor_dtype(a->mask) == CLARION_BOOL)
        mask = EVAL(ctx, "seen & given", mask, a->mask);
    else if (a->mask)
        mask = EVAL(ctx, "where(seen, bias, hidden)", mask, a->mask, ctx_real(ctx, -INFINITY));
    return ctx_remember(ctx, &key, mask);
}

/*
 * The queries follow the past keys; or with nonpad_kv_seqlen they are each row's last ones, which
 * may put some before the first key.
 */
static void set_masking(op_context *ctx, attention *a)
{
    int64_t keys = size_along(a->key_cache ? a->key_cache : a->k, ROW_AXIS);
    bool starts_before_keys = false;
    if (ctx_input(ctx, NONPAD)) {
        int64_t least = check_lengths(ctx, size_along(a->q, BATCH_AXIS), keys);
        starts_before_keys = least < size_along(a->q, ROW_AXIS);
        a->lengths = upload_lengths(ctx);
    } else {
        a->params.query_offset = size_along(ctx_input(ctx, PAST_KEY), ROW_AXIS);
    }
    a->mask = padded_mask(ctx, keys);

    band seen = band_of_node(ctx->node);
    if (seen.right == 0 && !starts_before_keys) {
        a->params.causal = true;
        a->params.window = seen.left + 1;
    } else if (seen.left >= 0 || seen.right >= 0) {
        a->mask = banded_mask(ctx, a, seen, keys);
    }
}

static void run_attention(op_context *ctx)
{
    attention a = attention_of_node(ctx->node);
    a.q = ctx->inputs[QUERY];
    a.k = ctx->inputs[KEY];
    a.v = ctx->inputs[VALUE];
    bool is_merged = clarion_tensor_ndim(a.q) == 3;
    for (size_t k = QUERY; k <= VALUE; k++)
        require_rank(ctx, k, is_merged ? 3 : ATTENTION_RANK);
    if (is_merged) {
        int64_t groups = attribute_int(ctx->node, "kv_num_heads", 0);
        a.q = split_heads(ctx, a.q, attribute_int(ctx->node, "q_num_heads", 0));
        a.k = split_heads(ctx, a.k, groups);
        a.v = split_heads(ctx, a.v, groups);
    }
    attention_open_caches(ctx, &a, PAST_KEY);
    /* With lengths, clarion_cached_attention() would store the new rows at each row's end. */
    if (ctx_input(ctx, NONPAD))
        attention_append(ctx, &a);
    set_masking(ctx, &a);
    clarion_tensor *y = attend(ctx, a);
    ctx_set_output(ctx, 0, is_merged ? merge_heads(ctx, y) : y);
}

static const char *unless_plain(const node *n)
{
    clarion_dtype dtype = n->inputs[QUERY]->dtype;
    const value *mask = node_input(n, MASK), *values = node_input(n, VALUE);
    if (!node_input(n, KEY) || !values || values->dtype != dtype)
        return "its values do not have the dtype of its queries";
    if (mask && mask->dtype != CLARION_BOOL && mask->dtype != dtype)
        return "its mask is neither bool nor of the dtype of its queries";
    if (attribute_int(n, "softmax_precision", 0) == ONNX_DOUBLE && dtype != CLARION_F64)
        return "its softmax is in f64";
    if (!(attribute_real(n, "scale", 1) > 0))
        return "its scale is not positive";
    if (node_input(n, NONPAD) && node_input(n, PAST_KEY))
        return "it has both a past and nonpad_kv_seqlen";
    band seen = band_of_node(n);
    return seen.left < -1 || seen.right < -1 ? "its window is out of range" : NULL;
}

const operator_row attention_rows[] = {
    {"Attention", DTYPES_FLOAT,
     KNOWS(NONPAD + 1, 3,
           "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
           "right_window_size scale softcap softmax_precision"),
     .obstacle = unless_plain, .host_inputs = INPUT(NONPAD), .half_inputs = ALL_INPUTS,
     .cache_inputs = INPUT(PAST_KEY) | INPUT(PAST_VALUE), .work = WORK_ATTENTION,
     .run = run_attention},
    {0},
};
