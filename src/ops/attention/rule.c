/*
 * The rules of attention and cached_attention. The lengths stay on the device, so these work on
 * all Lk keys, and mask those past a length.
 */
#include "ops/attention/rule.h"

#include <math.h>

#include "expression/rule.h"
#include "ops/common/movement.h"

/* The queries go in chunks with about this many scores, and at least one query of each head. */
enum { SCORES_PER_CHUNK = 1 << 22 };

/* What each row of the batch has, as [B, 1, 1, 1]. */
typedef struct batch_rows {
    clarion_tensor *is_valid; /* Whether the given length is in range. */
    clarion_tensor *length;   /* i64, and 0 if it is not. */
} batch_rows;

/* A gather from `limit` + 1 trues finds the lengths that are in range, and defers the error. */
static clarion_status look_up_lengths(const op_call *call, const clarion_tensor *one,
                                      const clarion_tensor *index, int64_t limit,
                                      const clarion_tensor *found)
{
    layout row = {.shape = *tensor_shape(index)};
    row.shape.sizes[ELEMENT_AXIS] = limit + 1;
    clarion_view source = view_of_layout(&row, one->storage->buffer, one->dtype);
    clarion_view positions = tensor_as_view(index), target = tensor_as_view(found);
    clarion_gather_args args = {sizeof args, call->op->info.id, ELEMENT_AXIS,
                                &source,     &positions,        &target};
    return CALL_SLOT(call->device, math.gather, &args);
}

static batch_rows read_lengths(rule *r, const op_call *call, clarion_tensor *lengths, int64_t limit)
{
    shape s = {ATTENTION_RANK, {size_along(call->inputs[Q], BATCH_AXIS), 1, 1, 1}};
    clarion_tensor *one = rule_create(r, CLARION_BOOL, &(shape){0});
    RULE_STEP(r, tensor_fill(r->device, one, clarion_scalar_bool(true)));
    if (!lengths) {
        clarion_tensor *all = rule_create(r, CLARION_I64, &s);
        RULE_STEP(r, tensor_fill(r->device, all, clarion_scalar_int(limit)));
        return (batch_rows){rule_broadcast(r, one, &s), all};
    }
    clarion_tensor *given = rule_cast(r, rule_reshape(r, lengths, &s), CLARION_I64);
    clarion_tensor *too_low = rule_int(r, -limit - 2); /* A higher one would count from the end. */
    clarion_tensor *index = RULE_EVAL(r, "where(given < 0, too_low, given)", given, too_low);
    clarion_tensor *is_valid = rule_create(r, CLARION_BOOL, &s);
    RULE_STEP(r, look_up_lengths(call, one, index, limit, is_valid));
    return (batch_rows){is_valid, RULE_EVAL(r, "where(is_valid, given, 0)", is_valid, given)};
}

/* [B, 1, Lq, 1] */
static clarion_tensor *query_positions(rule *r, const op_call *call, clarion_tensor *length)
{
    const clarion_attention_params *params = call->params;
    int64_t queries = size_along(call->inputs[Q], ROW_AXIS);
    clarion_tensor *i = rule_iota(r, &(shape){2, {queries, 1}});
    clarion_tensor *count = rule_int(r, queries), *offset = rule_int(r, params->query_offset);
    return RULE_EVAL(r, "i + where(offset < 0, maximum(length - count, 0), offset)", i, offset,
                     length, count);
}

static clarion_tensor *narrow(rule *r, clarion_tensor *t, size_t axis, int64_t first, int64_t count)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout part = layout_narrow(&t->layout, axis, first, count);
    return rule_view(r, t, &part);
}

/* The view [B, G, H / G, ...] of t[B, H, ...]. */
static clarion_tensor *by_groups(rule *r, clarion_tensor *t, int64_t groups)
{
    if (r->status != CLARION_OK)
        return NULL;
    layout l = t->layout;
    int64_t members = l.shape.sizes[HEAD_AXIS] /= groups;
    layout_insert_axis(&l, HEAD_AXIS, groups, members * l.strides[HEAD_AXIS]);
    return rule_view(r, t, &l);
}

/* a[B, H, M, K] b[B, G, K, N] */
static clarion_tensor *grouped_matmul(rule *r, clarion_tensor *a, clarion_tensor *b)
{
    if (r->status != CLARION_OK)
        return NULL;
    shape s = *tensor_shape(a);
    s.sizes[ELEMENT_AXIS] = size_along(b, ELEMENT_AXIS);
    int64_t groups = size_along(b, HEAD_AXIS);
    clarion_tensor *product = rule_create(r, a->dtype, &s), *out = by_groups(r, product, groups);
    a = by_groups(r, a, groups);
    b = by_groups(r, b, groups);
    RULE_STEP(r, clarion_matmul(r->device, a, b, CLARION_DTYPE_NONE, &out));
    return product;
}

/* What the chunks of queries share. */
typedef struct attended {
    clarion_tensor *transposed_keys;
    clarion_tensor *values;    /* Zeros past a length. */
    clarion_tensor *key_index; /* [Lk] */
    clarion_tensor *length;    /* [B, 1, 1, 1] */
    clarion_tensor *position;  /* [B, 1, Lq, 1] */
    clarion_tensor *mask;      /* [B, H, Lq, Lk], or NULL. */
} attended;

#define IS_SEEN "(j < length) & (j > position - window) & (j <= position + lookahead)"

static clarion_tensor *masked_scores(rule *r, const op_call *call, const attended *a, int64_t row,
                                     int64_t count)
{
    const clarion_attention_params *params = call->params;
    clarion_tensor *q = call->inputs[Q];
    double size = (double)size_along(q, ELEMENT_AXIS);
    clarion_tensor *scale = rule_float(r, params->scale != 0 ? params->scale : 1 / sqrt(size));
    q = rule_cast(r, narrow(r, q, ROW_AXIS, row, count), dtype_compute(q->dtype));
    clarion_tensor *s = grouped_matmul(r, q, a->transposed_keys);
    if (params->soft_cap != 0) {
        clarion_tensor *cap = rule_float(r, params->soft_cap);
        RULE_STORE(r, s, "tanh(s * scale / cap)", s, scale, cap);
        scale = cap;
    }

    const int64_t unbounded = 4 * MAX_ELEMENTS;
    clarion_tensor *window = rule_int(r, params->window ? params->window : unbounded);
    clarion_tensor *lookahead = rule_int(r, params->causal ? 0 : unbounded);
    clarion_tensor *position = narrow(r, a->position, ROW_AXIS, row, count);
    clarion_tensor *j = a->key_index, *length = a->length;
    clarion_tensor *mask = a->mask ? narrow(r, a->mask, ROW_AXIS, row, count) : rule_float(r, 0);
    const char *text = a->mask && a->mask->dtype == CLARION_BOOL
                           ? "where(" IS_SEEN " & mask, s * scale, -inf)"
                           : "where(" IS_SEEN ", s * scale + mask, -inf)";
    RULE_STORE(r, s, text, j, length, position, window, lookahead, s, scale, mask);
    return s;
}

static clarion_status attend_chunk(const op_call *call, const attended *a, int64_t row,
                                   int64_t count)
{
    rule r = rule_begin(call->device);
    uint64_t keys = 1U << ELEMENT_AXIS;
    clarion_tensor *s = masked_scores(&r, call, a, row, count);
    clarion_tensor *top = RULE_REDUCE(&r, CLARION_OP_REDUCE_MAX, keys, "s", s);
    RULE_STORE(&r, s, "exp(s - where(top == -inf, 0, top))", s, top);
    clarion_tensor *total = RULE_REDUCE(&r, CLARION_OP_REDUCE_SUM, keys, "s", s);
    clarion_tensor *sums = grouped_matmul(&r, s, a->values);
    clarion_tensor *y = narrow(&r, call->outputs[0], ROW_AXIS, row, count);
    RULE_STORE(&r, y, "where(total == 0, 0, sums / total)", sums, total);
    return rule_end(&r);
}

static attended prepare_chunks(rule *r, const op_call *call, const shape *scores)
{
    clarion_tensor *k = call->inputs[K], *v = call->inputs[V], *mask = call->inputs[MASK];
    int64_t key_count = size_along(k, ROW_AXIS);
    clarion_tensor *length = read_lengths(r, call, call->inputs[LENGTHS], key_count).length;
    clarion_tensor *j = rule_iota(r, &(shape){2, {key_count, 1}});
    size_t order[] = {BATCH_AXIS, HEAD_AXIS, ELEMENT_AXIS, ROW_AXIS};
    layout transposed = layout_pick(&k->layout, order, COUNT_OF(order));

    attended a = {.length = length, .position = query_positions(r, call, length)};
    a.transposed_keys = rule_view(r, k, &transposed);
    a.values = RULE_EVAL(r, "where(j < length, v, 0)", j, length, v);
    a.key_index = rule_reshape(r, j, &(shape){1, {key_count}});
    a.mask = mask ? rule_broadcast(r, mask, scores) : NULL;
    return a;
}

clarion_status compose_attention(const op_call *call)
{
    shape scores = *tensor_shape(call->inputs[Q]);
    int64_t queries = scores.sizes[ROW_AXIS];
    int64_t key_count = scores.sizes[ELEMENT_AXIS] = size_along(call->inputs[K], ROW_AXIS);
    rule r = rule_begin(call->device);
    if (key_count == 0) {
        read_lengths(&r, call, call->inputs[LENGTHS], 0);
        RULE_STEP(&r, tensor_fill(r.device, call->outputs[0], clarion_scalar_int(0)));
        return rule_end(&r);
    }
    attended a = prepare_chunks(&r, call, &scores);
    int64_t heads = scores.sizes[BATCH_AXIS] * scores.sizes[HEAD_AXIS];
    int64_t chunk = max_i64(SCORES_PER_CHUNK / key_count / heads, 1);
    for (int64_t row = 0; row < queries; row += chunk)
        RULE_STEP(&r, attend_chunk(call, &a, row, min_i64(chunk, queries - row)));
    return rule_end(&r);
}

int64_t cached_key_limit(const op_call *call)
{
    const clarion_tensor *mask = call->inputs[CACHED_MASK];
    int64_t capacity = size_along(call->inputs[KEY_CACHE], ROW_AXIS);
    size_t rank = mask && call->inputs[CACHED_LENGTHS] ? tensor_shape(mask)->rank : 0;
    int64_t masked = rank > 0 ? size_along(mask, rank - 1) : 1;
    return masked == 1 ? capacity : min_i64(masked, capacity);
}

/* The input, rotated if there are tables. The result is in the compute type, and not rounded. */
static clarion_tensor *rotate(rule *r, const op_call *call, size_t input, clarion_tensor *position)
{
    const clarion_attention_params *params = call->params;
    clarion_tensor *x = call->inputs[input], *given = call->inputs[POSITIONS];
    if (!call->inputs[COS])
        return x;
    shape queries = {2, {size_along(x, BATCH_AXIS), size_along(x, ROW_AXIS)}};
    shape heads = {3, {queries.sizes[0], 1, queries.sizes[1]}};
    clarion_tensor *rows =
        rule_reshape(r, given ? rule_broadcast(r, given, &queries) : position, &heads);
    clarion_rope_params rope = {sizeof rope, params->rotary_dim,
                                .interleaved = params->interleaved};
    x = rule_cast(r, x, dtype_compute(x->dtype));
    clarion_tensor **y = rule_output(r);
    RULE_STEP(r, clarion_rope(r->device, x, call->inputs[COS], call->inputs[SIN], rows, &rope, y));
    return *y;
}

/* No primitive stores by index, so each row of the cache takes either a new row or itself. */
static clarion_status append(clarion_device *device, clarion_tensor *cache, clarion_tensor *rows,
                             clarion_tensor *start, clarion_tensor *is_valid, clarion_tensor *out)
{
    rule r = rule_begin(device);
    clarion_tensor *count = rule_int(&r, size_along(rows, ROW_AXIS));
    clarion_tensor *j = rule_iota(&r, &(shape){2, {size_along(cache, ROW_AXIS), 1}});
    clarion_tensor *is_new =
        RULE_EVAL(&r, "is_valid & (j >= start) & (j < start + count)", is_valid, j, start, count);
    clarion_tensor *i = RULE_EVAL(&r, "where(is_new, j - start, 0)", is_new, j, start);
    i = rule_broadcast(&r, i, tensor_shape(cache));
    rows = rule_cast(&r, rows, cache->dtype);
    clarion_tensor **spread = rule_output(&r);
    RULE_STEP(&r, clarion_gather_elements(device, rows, i, ROW_AXIS, spread));
    RULE_STEP(&r, clarion_where(device, is_new, *spread, cache, &out));
    return rule_end(&r);
}

clarion_status compose_cached_attention(const op_call *call)
{
    clarion_tensor *const *in = call->inputs, *const *out = call->outputs;
    if (size_along(in[Q], ROW_AXIS) == 0) {
        TRY(tensor_copy(call->device, out[1], in[KEY_CACHE]));
        return tensor_copy(call->device, out[2], in[VALUE_CACHE]);
    }

    rule r = rule_begin(call->device);
    int64_t limit = cached_key_limit(call);
    batch_rows rows = read_lengths(&r, call, in[CACHED_LENGTHS], limit);
    clarion_tensor *position = query_positions(&r, call, rows.length);
    clarion_tensor *start = narrow(&r, position, ROW_AXIS, 0, 1);
    clarion_tensor *q = rotate(&r, call, Q, position), *k = rotate(&r, call, K, position);
    RULE_STEP(&r, append(r.device, in[KEY_CACHE], k, start, rows.is_valid, out[1]));
    RULE_STEP(&r, append(r.device, in[VALUE_CACHE], in[V], start, rows.is_valid, out[2]));

    clarion_attention_params params = *(const clarion_attention_params *)call->params;
    params.size = sizeof params;
    clarion_tensor *keys = narrow(&r, out[1], ROW_AXIS, 0, limit);
    clarion_tensor *values = narrow(&r, out[2], ROW_AXIS, 0, limit);
    clarion_tensor *lengths =
        rule_reshape(&r, rows.length, &(shape){1, {size_along(in[Q], BATCH_AXIS)}});
    clarion_tensor **y = rule_output(&r);
    RULE_STEP(&r,
              clarion_attention(r.device, q, keys, values, in[CACHED_MASK], lengths, &params, y));
    RULE_STEP(&r, clarion_copy(r.device, out[0], *y));
    return rule_end(&r);
}
