#include "onnxruntime/ops/attention/fused.h"

#include <math.h>

#include "onnxruntime/ops/attention/attend.h"
#include "onnxruntime/ops/memo.h"
#include "onnxruntime/ops/shape.h"

static void broadcast_into(op_context *ctx, shape *common, shape other)
{
    if (!shape_broadcast(common, &other))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "%s and %s do not broadcast", format_shape(common).text,
                   format_shape(&other).text);
}

static clarion_tensor *expand(op_context *ctx, clarion_tensor *x, shape to)
{
    shape from = shape_of(x);
    return shape_equal(&from, &to) ? x : CALL(ctx, clarion_expand, x, to.sizes, to.rank);
}

static clarion_tensor *first_half(op_context *ctx, clarion_tensor *table)
{
    size_t last = shape_of(table).rank - 1;
    return ctx_slice(ctx, table, last, 0, size_along(table, last) / 2, 1);
}

static clarion_tensor *rotate(op_context *ctx, clarion_tensor *x, clarion_tensor *cos,
                              clarion_tensor *sin)
{
    shape tables = shape_of(cos), result = shape_of(x);
    broadcast_into(ctx, &tables, shape_of(sin));
    broadcast_into(ctx, &result, tables);
    if (ctx->status)
        return NULL;
    clarion_dtype dtype = dtype_promote(clarion_tensor_dtype(cos), clarion_tensor_dtype(sin));
    cos = first_half(ctx, expand(ctx, ctx_cast(ctx, cos, dtype), tables));
    sin = first_half(ctx, expand(ctx, ctx_cast(ctx, sin, dtype), tables));
    x = expand(ctx, x, result);
    return CALL(ctx, clarion_rope, x, cos, sin, NULL, NULL);
}

static void run_rotary(op_context *ctx)
{
    ctx_set_output(ctx, 0, rotate(ctx, ctx->inputs[0], ctx->inputs[1], ctx->inputs[2]));
}

/* Whether a table is [B or 1, 1, L, D] for these heads. */
static bool has_row_for_each_token(const clarion_tensor *table, const clarion_tensor *x)
{
    shape given = shape_of(table), wanted = shape_of(x);
    wanted.sizes[HEAD_AXIS] = 1;
    if (given.sizes[BATCH_AXIS] == 1)
        wanted.sizes[BATCH_AXIS] = 1;
    return given.rank == ATTENTION_RANK && shape_equal(&given, &wanted);
}

/* The table in the input `k`, as [tokens, D / 2]. */
static clarion_tensor *rows_of_table(op_context *ctx, size_t k)
{
    memo_key key = {"rows", {ctx->node->inputs[k]}, {0}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *rows = CALL(ctx, clarion_flatten, ctx->inputs[k], 0, ROW_AXIS);
    return ctx_remember(ctx, &key, first_half(ctx, rows));
}

static clarion_tensor *number_tokens(op_context *ctx, int64_t batch, int64_t length)
{
    memo_key key = {"tokens", {NULL}, {(double)batch, (double)length}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *numbers = ctx_positions(ctx, 0, batch * length, 0);
    return ctx_remember(ctx, &key, ctx_reshape(ctx, numbers, (shape){2, {batch, length}}));
}

/* Leave the rotation to attend() if the tables allow it. Otherwise rotate now. */
static void set_rotation(op_context *ctx, attention *a)
{
    clarion_tensor *cos = ctx->inputs[FUSED_COS], *sin = ctx->inputs[FUSED_SIN];
    shape of_cos = shape_of(cos), of_sin = shape_of(sin);
    if (has_row_for_each_token(cos, a->q) && has_row_for_each_token(cos, a->k) &&
        shape_equal(&of_cos, &of_sin) && clarion_tensor_dtype(cos) == clarion_tensor_dtype(sin)) {
        a->cos = rows_of_table(ctx, FUSED_COS);
        a->sin = rows_of_table(ctx, FUSED_SIN);
        a->positions = number_tokens(ctx, of_cos.sizes[BATCH_AXIS], of_cos.sizes[ROW_AXIS]);
    } else {
        a->q = rotate(ctx, a->q, cos, sin);
        a->k = rotate(ctx, a->k, cos, sin);
    }
}

/* The condition and the bias as one mask. */
static clarion_tensor *join_masks(op_context *ctx)
{
    const node *n = ctx->node;
    clarion_tensor *condition = ctx->inputs[FUSED_CONDITION], *bias = ctx->inputs[FUSED_BIAS];
    if (!condition)
        return bias;
    double fill = attribute_real(n, "fill", 0);
    bool hides_where = attribute_int(n, "hides_where", 0);
    clarion_dtype dtype = dtype_compute(n->outputs[0]->dtype);
    memo_key key = {"joined masks",
                    {n->inputs[FUSED_CONDITION], n->inputs[FUSED_BIAS]},
                    {fill, hides_where, dtype}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *mask = hides_where ? EVAL(ctx, "~hidden", condition) : condition;
    if (bias || isfinite(fill)) {
        clarion_tensor *hidden =
            CALL(ctx, clarion_full, NULL, 0, clarion_scalar_float(fill), dtype);
        mask = EVAL(ctx, "where(seen, 0, hidden)", mask, hidden);
    }
    return ctx_remember(ctx, &key, bias ? CALL(ctx, clarion_add, mask, bias) : mask);
}

/* The Expand that repeats the heads of `*x` may broadcast its other axes too. */
static void fit_to_sizes(op_context *ctx, attention *a, size_t k, clarion_tensor **x,
                         const clarion_tensor *cache)
{
    integers sizes = ctx_integers(ctx, k);
    if (sizes.count == 0)
        return;
    shape from = shape_of(cache ? cache : *x);
    shape to = {ATTENTION_RANK, {sizes.at[0], sizes.at[1], sizes.at[3], sizes.at[4]}};
    if (!shape_equal(&from, &to)) {
        attention_append(ctx, a);
        *x = expand(ctx, *x, to);
    }
}

/* [B, H, Lq, Lk], as the products and the masks broadcast to it. */
static shape shape_of_scores(op_context *ctx, const attention *a)
{
    shape scores = shape_of(a->q), k = shape_of(a->key_cache ? a->key_cache : a->k);
    shape v = shape_of(a->value_cache ? a->value_cache : a->v);
    int64_t repeats = max_i64(attribute_int(ctx->node, "repeats", 0), 1);
    scores.sizes[ELEMENT_AXIS] = k.sizes[ROW_AXIS];
    broadcast_into(ctx, &scores, shape_of(a->mask));
    broadcast_into(ctx, &scores, (shape){4, {k.sizes[0], k.sizes[1] * repeats, 1, 1}});
    broadcast_into(ctx, &scores, (shape){4, {v.sizes[0], v.sizes[1] * repeats, 1, 1}});
    return scores;
}

/* x with the batch of the scores, and with these heads and rows. */
static shape fitted(const clarion_tensor *x, const shape *scores, int64_t heads, int64_t rows)
{
    return (shape){4, {scores->sizes[BATCH_AXIS], heads, rows, size_along(x, ELEMENT_AXIS)}};
}

/* Expand q, k and v where the graph would broadcast them, which no usual model does. */
static void fit_to_scores(op_context *ctx, attention *a, const shape *scores)
{
    clarion_tensor *k = a->key_cache ? a->key_cache : a->k;
    clarion_tensor *v = a->value_cache ? a->value_cache : a->v;
    int64_t groups = max_i64(size_along(k, HEAD_AXIS), size_along(v, HEAD_AXIS));
    shape q_to = fitted(a->q, scores, scores->sizes[HEAD_AXIS], scores->sizes[ROW_AXIS]);
    shape k_to = fitted(k, scores, groups, scores->sizes[ELEMENT_AXIS]);
    shape v_to = fitted(v, scores, groups, size_along(v, ROW_AXIS));
    shape q_from = shape_of(a->q), k_from = shape_of(k), v_from = shape_of(v);
    if (shape_equal(&q_from, &q_to) && shape_equal(&k_from, &k_to) && shape_equal(&v_from, &v_to))
        return;
    attention_append(ctx, a);
    a->q = expand(ctx, a->q, q_to);
    a->k = expand(ctx, a->k, k_to);
    a->v = expand(ctx, a->v, v_to);
}

/* Heads without elements score 0, as those of one zero do. */
static clarion_tensor *pad_heads(op_context *ctx, clarion_tensor *x)
{
    const int64_t before[ATTENTION_RANK] = {0}, after[ATTENTION_RANK] = {[ELEMENT_AXIS] = 1};
    return CALL(ctx, clarion_pad, x, before, after, ATTENTION_RANK, clarion_scalar_int(0));
}

static clarion_tensor *attend_with_broadcasts(op_context *ctx, attention a)
{
    shape scores = shape_of_scores(ctx, &a), y = scores;
    y.sizes[ELEMENT_AXIS] = size_along(a.value_cache ? a.value_cache : a.v, ELEMENT_AXIS);
    if (shape_count(&y) == 0) {
        attention_append(ctx, &a);
        return CALL(ctx, clarion_tensor_create, stored_dtype(ctx->node->outputs[0]), y.sizes,
                    y.rank);
    }
    if (size_along(a.q, ELEMENT_AXIS) == 0) {
        attention_append(ctx, &a);
        a.q = pad_heads(ctx, a.q);
        a.k = pad_heads(ctx, a.k);
    }
    fit_to_scores(ctx, &a, &scores);
    return attend(ctx, a);
}

static void run_attention(op_context *ctx)
{
    attention a = attention_of_node(ctx->node);
    a.q = ctx->inputs[FUSED_Q];
    a.k = ctx->inputs[FUSED_K];
    a.v = ctx->inputs[FUSED_V];
    a.mask = join_masks(ctx);
    if (attribute_int(ctx->node, "transposed_keys", 0))
        a.k = CALL(ctx, clarion_matrix_transpose, a.k);
    bool lacks_batch = clarion_tensor_ndim(a.v) < ATTENTION_RANK;
    if (lacks_batch) {
        a.q = ctx_unsqueeze(ctx, a.q, 0);
        a.k = ctx_unsqueeze(ctx, a.k, 0);
        a.v = ctx_unsqueeze(ctx, a.v, 0);
    }
    if (ctx->inputs[FUSED_COS])
        set_rotation(ctx, &a);
    attention_open_caches(ctx, &a, FUSED_PAST_KEY);
    fit_to_sizes(ctx, &a, FUSED_KEY_SIZES, &a.k, a.key_cache);
    fit_to_sizes(ctx, &a, FUSED_VALUE_SIZES, &a.v, a.value_cache);
    /* The graph's Reshape would read this 0 as the size of another axis. */
    if (attribute_int(ctx->node, "repeats", 0) &&
        size_along(a.value_cache ? a.value_cache : a.v, ELEMENT_AXIS) == 0)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "the repeated heads of its values have no elements");
    if (ctx->status)
        return;
    clarion_tensor *y = attend_with_broadcasts(ctx, a);
    ctx_set_output(ctx, 0, lacks_batch ? CALL(ctx, clarion_squeeze, y, &(int64_t){0}, 1) : y);
}

static void run_cache_shape(op_context *ctx)
{
    yield_sizes(ctx, shape_of_present(ctx->inputs[0], ctx->inputs[1]));
}

const operator_row fused_attention_rows[] = {
    {"FusedRotary", DTYPES_FLOAT, .half_inputs = INPUT(1) | INPUT(2), .run = run_rotary},
    {"FusedAttention", DTYPES_FLOAT, .half_inputs = ALL_INPUTS,
     .host_inputs = INPUT(FUSED_KEY_SIZES) | INPUT(FUSED_VALUE_SIZES),
     .cache_inputs = INPUT(FUSED_PAST_KEY) | INPUT(FUSED_PAST_VALUE), .run = run_attention},
    {"CacheShape", DTYPES_FLOAT, .flags = OPERATOR_SHAPE_ONLY, .run = run_cache_shape},
    {0},
};
