/* Attention, one query at a time. */
#include <math.h>
#include <stdlib.h>

#include "reference/coords.h"
#include "reference/slots.h"

enum { BATCH, HEAD, ROW, ELEMENT, RANK };

/* The inputs of a call of either op. One that it lacks has no dtype. */
typedef struct problem {
    clarion_queue *queue;
    clarion_op op;
    const clarion_attention_params *params;
    clarion_view q, keys, values, mask, lengths, y;
    clarion_view new_keys, new_values, cos, sin, positions;
    int64_t greatest_length;
} problem;

static bool is_given(const clarion_view *view)
{
    return view->dtype != CLARION_DTYPE_NONE;
}

/* The element that broadcasting puts at `c`, which has `rank` axes. */
static clarion_scalar broadcast_element(const clarion_view *view, const coord *c, size_t rank)
{
    coord own = {0};
    for (size_t axis = 0; axis < view->rank; axis++)
        own.at[axis] = view->shape[axis] == 1 ? 0 : c->at[rank - view->rank + axis];
    return element_load(view, coord_offset(view, &own));
}

static wide real_at(const clarion_view *view, coord c)
{
    return element_load_real(view, coord_offset(view, &c));
}

/* False, with a deferred error and a length of 0, if it is out of range. */
static bool read_length(const problem *p, int64_t batch, int64_t *length)
{
    *length = is_given(&p->lengths)
                  ? broadcast_element(&p->lengths, &(coord){.at = {batch}}, 1).integer
                  : p->greatest_length;
    if (*length >= 0 && *length <= p->greatest_length)
        return true;
    defer_bad_index(p->queue, p->op, *length, p->greatest_length + 1);
    *length = 0;
    return false;
}

static int64_t position_of(const problem *p, int64_t length, int64_t row)
{
    int64_t offset = p->params->query_offset;
    return row + (offset >= 0 ? offset : max_i64(length - p->q.shape[ROW], 0));
}

/* An element of q or of the new keys, after any rotation. */
static wide rotated(const problem *p, const clarion_view *x, coord c, int64_t length)
{
    int64_t d = c.at[ELEMENT], pairs = is_given(&p->cos) ? p->cos.shape[1] : 0;
    if (pairs == 0 || d >= 2 * pairs)
        return real_at(x, c);
    int64_t index = position_of(p, length, c.at[ROW]), count = p->cos.shape[0];
    if (is_given(&p->positions))
        index =
            broadcast_element(&p->positions, &(coord){.at = {c.at[BATCH], c.at[ROW]}}, 2).integer;
    bool has_row = index >= -count && index < count;
    if (!has_row)
        defer_bad_index(p->queue, CLARION_OP_ROPE, index, count);

    bool interleaved = p->params->interleaved;
    int64_t pair = interleaved ? d / 2 : d % pairs;
    coord angle = {.at = {from_end(index, count), pair}}, re = c, im = c;
    re.at[ELEMENT] = interleaved ? 2 * pair : pair;
    im.at[ELEMENT] = interleaved ? 2 * pair + 1 : pair + pairs;
    wide cosine = has_row ? real_at(&p->cos, angle) : 0;
    wide sine = has_row ? real_at(&p->sin, angle) : 0;
    wide a = real_at(x, re), b = real_at(x, im);
    return d == re.at[ELEMENT] ? a * cosine - b * sine : a * sine + b * cosine;
}

static void append(const problem *p, const clarion_view *rows, const clarion_view *cache,
                   bool rotates)
{
    FOR_EACH_COORD (from, rows) {
        int64_t length;
        bool is_valid = read_length(p, from.at[BATCH], &length);
        wide value = rotates ? rotated(p, rows, from, length) : real_at(rows, from);
        coord to = from;
        to.at[ROW] = position_of(p, length, from.at[ROW]);
        if (is_valid)
            element_store_real(cache, coord_offset(cache, &to), value);
    }
}

static coord in_group(const problem *p, coord query, int64_t key, int64_t element)
{
    int64_t group = query.at[HEAD] / (p->q.shape[HEAD] / p->keys.shape[HEAD]);
    return (coord){.at = {query.at[BATCH], group, key, element}};
}

/* -inf for a key that the query does not see. */
static wide score(const problem *p, coord query, const wide *q, int64_t position, int64_t key)
{
    const clarion_attention_params *params = p->params;
    if ((params->causal && key > position) || (params->window && position - key >= params->window))
        return -INFINITY;
    int64_t size = p->q.shape[ELEMENT];
    wide s = 0;
    for (int64_t d = 0; d < size; d++)
        s += q[d] * real_at(&p->keys, in_group(p, query, key, d));
    s = params->scale != 0 ? s * params->scale : s / sqrtl((wide)size);
    if (params->soft_cap != 0)
        s = params->soft_cap * tanhl(s / params->soft_cap);
    if (!is_given(&p->mask))
        return s;
    query.at[ELEMENT] = key;
    clarion_scalar mask = broadcast_element(&p->mask, &query, RANK);
    if (p->mask.dtype == CLARION_BOOL)
        return mask.integer ? s : -INFINITY;
    return s + mask.real;
}

/* `q` has room for a head, and `weights` for every key. */
static void attend_query(const problem *p, coord query, wide *q, wide *weights)
{
    int64_t length;
    read_length(p, query.at[BATCH], &length);
    coord c = query;
    for (c.at[ELEMENT] = 0; c.at[ELEMENT] < p->q.shape[ELEMENT]; c.at[ELEMENT]++)
        q[c.at[ELEMENT]] = rotated(p, &p->q, c, length);

    wide top = -INFINITY, total = 0;
    for (int64_t key = 0; key < length; key++) {
        weights[key] = score(p, query, q, position_of(p, length, query.at[ROW]), key);
        top = fmaxl(top, weights[key]);
    }
    for (int64_t key = 0; key < length; key++) {
        weights[key] = weights[key] == -INFINITY ? 0 : expl(weights[key] - top);
        total += weights[key];
    }
    for (c.at[ELEMENT] = 0; c.at[ELEMENT] < p->y.shape[ELEMENT]; c.at[ELEMENT]++) {
        wide sum = 0;
        for (int64_t key = 0; key < length; key++)
            if (weights[key] != 0)
                sum += weights[key] / total *
                       real_at(&p->values, in_group(p, query, key, c.at[ELEMENT]));
        element_store_real(&p->y, coord_offset(&p->y, &c), sum);
    }
}

static clarion_status attend(const problem *p, clarion_message *error)
{
    shape s = shape_of_view(&p->q);
    s.sizes[ELEMENT] = p->values.shape[ELEMENT];
    TRY(check_output_shape(&p->y, &s, error));
    wide *room = calloc((size_t)(p->q.shape[ELEMENT] + p->greatest_length), sizeof *room);
    if (!room)
        return FAIL(error, CLARION_ERR_MEMORY, "no host memory for a row of scores");
    clarion_view queries = p->y;
    queries.rank = ELEMENT;
    FOR_EACH_COORD (query, &queries)
        attend_query(p, query, room, room + p->q.shape[ELEMENT]);
    free(room);
    return CLARION_OK;
}

GENERAL_OP(attention)
{
    const clarion_view *in = args->inputs;
    problem p = {queue,
                 args->op,
                 args->params,
                 in[0],
                 in[1],
                 in[2],
                 in[3],
                 in[4],
                 args->outputs[0],
                 .greatest_length = in[1].shape[ROW]};
    DECLINE_UNKNOWN(p.params);
    return attend(&p, error);
}

static void copy_unless_in_place(const clarion_view *target, const clarion_view *source)
{
    if (target->buffer != source->buffer || target->offset != source->offset)
        FOR_EACH_COORD (c, source)
            element_copy(target, &c, source, &c);
}

GENERAL_OP(cached_attention)
{
    const clarion_view *in = args->inputs, *out = args->outputs;
    problem p = {
        .queue = queue,
        .op = args->op,
        .params = args->params,
        .q = in[0],
        .new_keys = in[1],
        .new_values = in[2],
        .mask = in[5],
        .lengths = in[6],
        .cos = in[7],
        .sin = in[8],
        .positions = in[9],
        .y = out[0],
        .keys = out[1],
        .values = out[2],
        .greatest_length = out[1].shape[ROW],
    };
    DECLINE_UNKNOWN(p.params);
    if (p.mask.rank > 0 && p.mask.shape[p.mask.rank - 1] != 1)
        p.greatest_length = p.mask.shape[p.mask.rank - 1];
    copy_unless_in_place(&p.keys, &in[3]);
    copy_unless_in_place(&p.values, &in[4]);
    append(&p, &p.new_keys, &p.keys, true);
    append(&p, &p.new_values, &p.values, false);
    return attend(&p, error);
}
