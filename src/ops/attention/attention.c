/* attention and cached_attention: their checks, rows and typed functions. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "dispatch/params.h"
#include "ops/attention/rule.h"
#include "ops/common/movement.h"

/* The dtypes of a tensor that joins q in its compute type. */
static clarion_dtype_set floats_beside_q(const op_call *call)
{
    clarion_dtype_set doubles = CLARION_DTYPE_BIT(CLARION_F64);
    return call->inputs[Q]->dtype == CLARION_F64 ? doubles : DTYPES_FLOAT & ~doubles;
}

static clarion_status check_shape_is(const op_call *call, size_t index, const shape *wanted)
{
    const clarion_tensor *t = call->inputs[index];
    if (t && !shape_equal(tensor_shape(t), wanted))
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must be %s", format_input(call, index).text,
                      format_shape(tensor_shape(t)).text, format_shape(wanted).text);
    return CLARION_OK;
}

static clarion_status check_broadcasts(const op_call *call, size_t index, const shape *to)
{
    const clarion_tensor *t = call->inputs[index];
    if (t && !shape_broadcasts_to(tensor_shape(t), to))
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, and does not broadcast to %s",
                      format_input(call, index).text, format_shape(tensor_shape(t)).text,
                      format_shape(to).text);
    return CLARION_OK;
}

static clarion_status check_params(const op_call *call)
{
    /* Scores are multiplied by the scale, and divided by the cap, in the compute type. */
    const clarion_attention_params *params = call->params;
    bool is_f64 = call->inputs[Q]->dtype == CLARION_F64;
    double least = is_f64 ? DBL_MIN : FLT_MIN, most = is_f64 ? DBL_MAX : FLT_MAX;
    if (!(fabs(params->scale) <= most))
        return REFUSE(CLARION_ERR_VALUE, "scale is %g, but must be from %g to %g", params->scale,
                      -most, most);
    if (params->soft_cap != 0 && !(params->soft_cap >= least && params->soft_cap <= most))
        return REFUSE(CLARION_ERR_VALUE, "soft_cap is %g, but must be 0, or from %g to %g",
                      params->soft_cap, least, most);
    if (params->window < 0 || (params->window > 0 && !params->causal))
        return REFUSE(CLARION_ERR_VALUE,
                      "window is %" PRId64 ", but must be 0, or positive with causal set",
                      params->window);
    if (params->query_offset < -1 || params->query_offset > MAX_ELEMENTS)
        return REFUSE(CLARION_ERR_VALUE, "query_offset is %" PRId64 ", but must be from -1 to 2^56",
                      params->query_offset);
    return CLARION_OK;
}

/* q, and the keys and values that it attends to, which are the inputs `keys` and `keys` + 1. */
static clarion_status check_heads(const op_call *call, size_t keys)
{
    const clarion_tensor *q = call->inputs[Q], *k = call->inputs[keys], *v = call->inputs[keys + 1];
    TRY(check_input_dtype(call, Q, DTYPES_FLOAT));
    clarion_dtype_set halves = q->dtype == CLARION_F32 ? DTYPES_HALF : 0;
    TRY(check_input_dtype(call, keys, CLARION_DTYPE_BIT(q->dtype) | halves));
    TRY(check_same_dtype(call, keys + 1, keys));
    for (size_t i = Q; i <= keys + 1; i++)
        if (tensor_shape(call->inputs[i])->rank != ATTENTION_RANK)
            return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must be [batch, heads, length, size]",
                          format_input(call, i).text,
                          format_shape(tensor_shape(call->inputs[i])).text);

    int64_t heads = size_along(q, HEAD_AXIS), groups = size_along(k, HEAD_AXIS);
    if (groups == 0 || heads % groups != 0)
        return REFUSE(CLARION_ERR_SHAPE,
                      "%s has %" PRId64 " heads, which must divide the %" PRId64 " of q",
                      format_input(call, keys).text, groups, heads);
    if (size_along(q, ELEMENT_AXIS) == 0)
        return REFUSE(CLARION_ERR_SHAPE, "the heads of q have no elements");
    shape wanted = *tensor_shape(q);
    wanted.sizes[HEAD_AXIS] = groups;
    wanted.sizes[ROW_AXIS] = size_along(k, ROW_AXIS);
    TRY(check_shape_is(call, keys, &wanted));
    wanted.sizes[ELEMENT_AXIS] = size_along(v, ELEMENT_AXIS);
    return check_shape_is(call, keys + 1, &wanted);
}

/* The shape of q, with another last axis. */
static shape for_each_query(const op_call *call, int64_t size)
{
    shape s = *tensor_shape(call->inputs[Q]);
    s.sizes[ELEMENT_AXIS] = size;
    return s;
}

/* The input `mask`, and the lengths, which follow it. */
static clarion_status check_masking(const op_call *call, size_t mask, int64_t key_count)
{
    shape scores = for_each_query(call, key_count);
    TRY(check_input_dtype(call, mask, CLARION_DTYPE_BIT(CLARION_BOOL) | floats_beside_q(call)));
    TRY(check_broadcasts(call, mask, &scores));
    TRY(check_input_dtype(call, mask + 1, DTYPES_INDEX));
    return check_shape_is(call, mask + 1, &(shape){1, {scores.sizes[BATCH_AXIS]}});
}

static op_result result_of_queries(const op_call *call)
{
    shape y = for_each_query(call, size_along(call->inputs[V], ELEMENT_AXIS));
    return result_computed(call->inputs[Q]->dtype, &y);
}

static clarion_status plan_attention(const op_call *call, op_result *results)
{
    TRY(check_params(call));
    TRY(check_heads(call, K));
    TRY(check_masking(call, MASK, size_along(call->inputs[K], ROW_AXIS)));
    results[0] = result_of_queries(call);
    return CLARION_OK;
}

static clarion_status check_new_rows(const op_call *call)
{
    const clarion_attention_params *params = call->params;
    int64_t count = size_along(call->inputs[Q], ROW_AXIS);
    for (size_t i = K; i <= V; i++) {
        shape wanted = *tensor_shape(call->inputs[i - K + KEY_CACHE]);
        wanted.sizes[ROW_AXIS] = count;
        TRY(check_same_dtype(call, i, Q));
        TRY(check_shape_is(call, i, &wanted));
    }
    int64_t first = max_i64(params->query_offset, 0);
    int64_t capacity = size_along(call->inputs[KEY_CACHE], ROW_AXIS);
    if (first + count > capacity)
        return REFUSE(CLARION_ERR_SHAPE,
                      "%" PRId64 " new keys from position %" PRId64
                      " on do not fit in a cache with room for %" PRId64,
                      count, first, capacity);
    return CLARION_OK;
}

static clarion_status check_rotation(const op_call *call)
{
    const clarion_attention_params *params = call->params;
    const clarion_tensor *q = call->inputs[Q], *cos = call->inputs[COS];
    if (!cos && !call->inputs[SIN] && !call->inputs[POSITIONS])
        return CLARION_OK;
    if (!cos || !call->inputs[SIN])
        return REFUSE(CLARION_ERR_VALUE, "a rotation needs both cos and sin");
    TRY(check_input_dtype(call, COS, floats_beside_q(call)));
    TRY(check_same_dtype(call, SIN, COS));
    TRY(check_same_shape(call, SIN, COS));
    TRY(check_input_dtype(call, POSITIONS, DTYPES_INDEX));
    shape queries = {2, {size_along(q, BATCH_AXIS), size_along(q, ROW_AXIS)}};
    TRY(check_broadcasts(call, POSITIONS, &queries));

    int64_t size = size_along(q, ELEMENT_AXIS);
    int64_t rotated = params->rotary_dim ? params->rotary_dim : size;
    if (rotated < 0 || rotated > size || rotated % 2 != 0)
        return REFUSE(params->rotary_dim ? CLARION_ERR_VALUE : CLARION_ERR_SHAPE,
                      "it cannot rotate %" PRId64 " of a head's %" PRId64
                      " elements; rotary_dim must be even, and at most that",
                      rotated, size);
    if (tensor_shape(cos)->rank != 2 || size_along(cos, 1) != rotated / 2)
        return REFUSE(CLARION_ERR_SHAPE, "cos is %s, but must be [positions, %" PRId64 "]",
                      format_shape(tensor_shape(cos)).text, rotated / 2);
    return CLARION_OK;
}

static clarion_status plan_cached_attention(const op_call *call, op_result *results)
{
    TRY(check_params(call));
    TRY(check_heads(call, KEY_CACHE));
    TRY(check_new_rows(call));
    TRY(check_masking(call, CACHED_MASK, cached_key_limit(call)));
    TRY(check_rotation(call));
    results[0] = result_of_queries(call);
    for (size_t i = 0; i < 2; i++) {
        results[1 + i] = result_update(call->inputs[KEY_CACHE + i]);
        results[1 + i].in_place_on = 1U << (KEY_CACHE + i);
    }
    return CLARION_OK;
}

#define SCORE_ATTRIBUTES                                                                           \
    ATTRIBUTE(clarion_attention_params, scale, FLOAT, DEFAULT("0")),                               \
        ATTRIBUTE(clarion_attention_params, soft_cap, FLOAT, DEFAULT("0")),                        \
        ATTRIBUTE(clarion_attention_params, causal, BOOL, DEFAULT("false")),                       \
        ATTRIBUTE(clarion_attention_params, window, INT, DEFAULT("0")),                            \
        ATTRIBUTE(clarion_attention_params, query_offset, INT, DEFAULT("-1"))

const op_def attention_op = {
    OP_ROW(attention, DTYPES_FLOAT, 0,
           "softmax(scale q k' + mask) v, over the first keys of each row that lengths counts"),
    .inputs = PARAMETERS(TENSOR("q"), TENSOR("k"), TENSOR("v"), OPTIONAL_TENSOR("mask"),
                         OPTIONAL_TENSOR("lengths")),
    .attributes = ATTRIBUTES(SCORE_ATTRIBUTES),
    .outputs = PARAMETERS(TENSOR("y")),
    .plan = plan_attention,
    .rule = compose_attention,
};

const op_def cached_attention_op = {
    OP_ROW(cached_attention, DTYPES_FLOAT, 0,
           "rotate q and k; store k and v in the caches, in place; then attention over the caches"),
    .inputs =
        PARAMETERS(TENSOR("q"), TENSOR("k"), TENSOR("v"), TENSOR("key_cache"),
                   TENSOR("value_cache"), OPTIONAL_TENSOR("mask"), OPTIONAL_TENSOR("lengths"),
                   OPTIONAL_TENSOR("cos"), OPTIONAL_TENSOR("sin"), OPTIONAL_TENSOR("positions")),
    .attributes = ATTRIBUTES(
        SCORE_ATTRIBUTES, ATTRIBUTE(clarion_attention_params, rotary_dim, INT, DEFAULT("0")),
        ATTRIBUTE(clarion_attention_params, interleaved, BOOL, DEFAULT("false"))),
    .outputs = PARAMETERS(TENSOR("y"), TENSOR("key_cache"), TENSOR("value_cache")),
    .plan = plan_cached_attention,
    .rule = compose_cached_attention,
};

void clarion_attention_params_init(clarion_attention_params *params, size_t size)
{
    params_init(&cached_attention_op, params, size);
}

static clarion_status run_typed(const op_def *op, clarion_device *device,
                                clarion_tensor *const *inputs,
                                const clarion_attention_params *params, clarion_tensor **y)
{
    if (!y)
        return REFUSE(CLARION_ERR_VALUE, "%s: the pointer to the output is NULL", op->info.name);
    clarion_attention_params whole;
    TRY(failing_as(op->info.name, params_read(op, params, &whole)));
    return op_run_listed(op, device, inputs, &whole, TARGETS(y, NULL, NULL));
}

clarion_status clarion_attention(clarion_device *device, clarion_tensor *q, clarion_tensor *k,
                                 clarion_tensor *v, clarion_tensor *mask, clarion_tensor *lengths,
                                 const clarion_attention_params *params, clarion_tensor **y)
{
    return run_typed(&attention_op, device, INPUTS(q, k, v, mask, lengths), params, y);
}

clarion_status clarion_cached_attention(clarion_device *device, clarion_tensor *q,
                                        clarion_tensor *k, clarion_tensor *v,
                                        clarion_tensor *key_cache, clarion_tensor *value_cache,
                                        clarion_tensor *mask, clarion_tensor *lengths,
                                        clarion_tensor *cos, clarion_tensor *sin,
                                        clarion_tensor *positions,
                                        const clarion_attention_params *params, clarion_tensor **y)
{
    return run_typed(&cached_attention_op, device,
                     INPUTS(q, k, v, key_cache, value_cache, mask, lengths, cos, sin, positions),
                     params, y);
}
