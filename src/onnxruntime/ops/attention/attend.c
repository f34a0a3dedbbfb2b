#include "onnxruntime/ops/attention/attend.h"

#include <inttypes.h>

#include "onnxruntime/ops/cache.h"
#include "onnxruntime/ops/memo.h"

attention attention_of_node(const node *n)
{
    attention a = {0};
    clarion_attention_params_init(&a.params, sizeof a.params);
    a.params.scale = attribute_real(n, "scale", 0);
    double soft_cap = attribute_real(n, "softcap", 0);
    a.params.soft_cap = soft_cap > 0 ? soft_cap : 0;
    return a;
}

bool require_rank(op_context *ctx, size_t k, size_t rank)
{
    shape size = shape_of(ctx_input(ctx, k));
    if (ctx_input(ctx, k) && size.rank != rank)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "'%s' is %s, but must have rank %zu",
                   ctx->node->inputs[k]->name, format_shape(&size).text, rank);
    return ctx->status == CLARION_OK;
}

clarion_tensor *swap_heads_and_rows(op_context *ctx, clarion_tensor *x)
{
    return ctx_permute(ctx, x, (int64_t[]){0, 2, 1, 3}, ATTENTION_RANK);
}

clarion_tensor *split_heads(op_context *ctx, clarion_tensor *x, int64_t heads)
{
    shape size = shape_of(x);
    if (size.rank != 3 || heads <= 0 || size.sizes[2] % heads != 0) {
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "%s is not [batch, length, %" PRId64 " heads * size]",
                   format_shape(&size).text, heads);
        return NULL;
    }
    shape split = {ATTENTION_RANK, {size.sizes[0], size.sizes[1], heads, size.sizes[2] / heads}};
    return swap_heads_and_rows(ctx, ctx_reshape(ctx, x, split));
}

clarion_tensor *merge_heads(op_context *ctx, clarion_tensor *x)
{
    shape merged = {3,
                    {size_along(x, BATCH_AXIS), size_along(x, ROW_AXIS),
                     size_along(x, HEAD_AXIS) * size_along(x, ELEMENT_AXIS)}};
    return ctx_reshape(ctx, swap_heads_and_rows(ctx, x), merged);
}

clarion_tensor *positions_from_first(op_context *ctx, size_t k, int64_t count)
{
    memo_key key = {"first + i", {ctx->node->inputs[k]}, {(double)count}};
    clarion_tensor *known = ctx_recall(ctx, &key);
    if (known)
        return known;
    clarion_tensor *first =
        ctx_slice(ctx, ctx_reshape(ctx, ctx->inputs[k], (shape){2, {1, -1}}), 1, 0, 1, 1);
    clarion_tensor *i = ctx_positions(ctx, 0, count, 0);
    return ctx_remember(ctx, &key, EVAL(ctx, key.formula, first, i));
}

shape shape_of_present(const clarion_tensor *past, const clarion_tensor *added)
{
    int64_t kept = size_along(past, ROW_AXIS), count = size_along(added, ROW_AXIS);
    shape size = shape_of(past && count == 0 ? past : added);
    size.sizes[ROW_AXIS] = kept + count;
    return size;
}

static clarion_tensor *open_cache(op_context *ctx, size_t past, size_t present,
                                  const clarion_tensor *added)
{
    if (!require_rank(ctx, past, ATTENTION_RANK))
        return NULL;
    shape size = shape_of_present(ctx_input(ctx, past), added);
    int64_t kept = size_along(ctx_input(ctx, past), ROW_AXIS);
    return ctx_cache(ctx, past, present, size, (cache_rows){kept, kept, size.sizes[ROW_AXIS]});
}

void attention_open_caches(op_context *ctx, attention *a, size_t past)
{
    if (!ctx_input(ctx, past) != !ctx_input(ctx, past + 1))
        CTX_REFUSE(ctx, CLARION_ERR_VALUE, "it needs both past keys and past values, or neither");
    if (!ctx_input(ctx, past) && !ctx_wants(ctx, 1) && !ctx_wants(ctx, 2))
        return;
    a->key_cache = open_cache(ctx, past, 1, a->k);
    a->value_cache = open_cache(ctx, past + 1, 2, a->v);
}

static clarion_tensor *rotate(op_context *ctx, const attention *a, clarion_tensor *x)
{
    if (!a->cos || size_along(x, ROW_AXIS) == 0)
        return x;
    clarion_rope_params params;
    clarion_rope_params_init(&params, sizeof params);
    params.rotary_dim = a->params.rotary_dim;
    params.interleaved = a->params.interleaved;
    clarion_tensor *positions = ctx_unsqueeze(ctx, a->positions, HEAD_AXIS);
    return CALL(ctx, clarion_rope, x, a->cos, a->sin, positions, &params);
}

static clarion_tensor *append_rows(op_context *ctx, clarion_tensor *cache, clarion_tensor *rows)
{
    int64_t count = size_along(rows, ROW_AXIS);
    clarion_tensor *last = count ? ctx_slice(ctx, cache, ROW_AXIS, -count, INT64_MAX, 1) : NULL;
    if (last && rows)
        ctx_check(ctx, clarion_copy(ctx->device, last, rows));
    return cache;
}

void attention_append(op_context *ctx, attention *a)
{
    if (!a->key_cache)
        return;
    a->q = rotate(ctx, a, a->q);
    a->k = append_rows(ctx, a->key_cache, rotate(ctx, a, a->k));
    a->v = append_rows(ctx, a->value_cache, a->v);
    a->key_cache = a->value_cache = a->cos = a->sin = a->positions = NULL;
}

/* Of q and the result: a half only if no tensor has more digits. */
static clarion_dtype working_dtype(const op_context *ctx, const attention *a)
{
    clarion_dtype dtype = stored_dtype(ctx->node->outputs[0]);
    const clarion_tensor *const tensors[] = {a->q, a->k, a->v, a->key_cache};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        if (tensors[i])
            dtype = dtype_promote(dtype, clarion_tensor_dtype(tensors[i]));
    }
    return dtype;
}

static bool differ_in_dtype(const clarion_tensor *a, const clarion_tensor *b)
{
    return a && b && clarion_tensor_dtype(a) != clarion_tensor_dtype(b);
}

clarion_tensor *attend(op_context *ctx, attention a)
{
    if (ctx->status)
        return NULL;
    clarion_dtype dtype = working_dtype(ctx, &a);
    a.q = ctx_cast(ctx, a.q, dtype);
    int64_t count = size_along(a.q, ROW_AXIS);
    bool has_row_for_each_query =
        size_along(a.k, ROW_AXIS) == count && size_along(a.v, ROW_AXIS) == count;
    if (!has_row_for_each_query || (!a.lengths && differ_in_dtype(a.key_cache, a.value_cache)))
        attention_append(ctx, &a);
    if (a.key_cache || differ_in_dtype(a.k, a.v)) {
        a.k = ctx_cast(ctx, a.k, dtype);
        a.v = ctx_cast(ctx, a.v, dtype);
    }
    if (a.mask && clarion_tensor_dtype(a.mask) != CLARION_BOOL && dtype == CLARION_F64)
        a.mask = ctx_cast(ctx, a.mask, dtype);

    const int64_t by_row[] = {size_along(a.q, BATCH_AXIS), count, size_along(a.q, HEAD_AXIS),
                              size_along(a.v, ELEMENT_AXIS)};
    clarion_tensor *y = CALL(ctx, clarion_tensor_create, dtype, by_row, ATTENTION_RANK);
    y = swap_heads_and_rows(ctx, y);
    if (!y)
        return NULL;
    ctx_check(ctx, a.key_cache ? clarion_cached_attention(ctx->device, a.q, a.k, a.v, a.key_cache,
                                                          a.value_cache, a.mask, a.lengths, a.cos,
                                                          a.sin, a.positions, &a.params, &y)
                               : clarion_attention(ctx->device, a.q, a.k, a.v, a.mask, a.lengths,
                                                   &a.params, &y));
    return y;
}
