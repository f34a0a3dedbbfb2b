/*
 * Reading the inputs, and appending to the caches. Beside result.cl's names, the host defines
 * KEY_SIZE, PAIRS (0 for no rotation), INTERLEAVED, HAS_LENGTHS and HAS_POSITIONS. It binds Q for q
 * and the new rows, KV for the keys and values, TABLE and MASK.
 */
#include "lib/launch.cl"
#include "ops/attention/result.cl"
#include "ops/indexing/axis.cl"

#define KEY_VECTORS VECTORS_IN(KEY_SIZE)

#define index_vector VECTOR(PASTE(SIGNED_, INDEX_BITS))
#define TO_INDICES(x) CONVERT(PASTE(SIGNED_, INDEX_BITS), x)

/* The elements of p at a vector of offsets, in the compute type. `name` is that of its binding. */
#define GATHER(name, p, at) WIDEN_##name((name##_vector)(FOR_LANES(GATHERED_LANE, p, at)))
#define GATHERED_LANE(digit, p, at) (p)[(at).s##digit]

/* A buffer that the call lacks is NULL. */
#define ATTENTION_PARAMETERS                                                                       \
    const __global Q_t *q, const __global Q_t *new_keys, const __global Q_t *new_values,           \
        __global KV_t *keys, __global KV_t *values, const __global MASK_t *mask,                   \
        const __global length_t *lengths, const __global TABLE_t *cosines,                         \
        const __global TABLE_t *sines, const __global position_t *positions, __global Y_t *y,      \
        __global vector_t *partials, __global fault_record *fault, attention_args args,            \
        attention_reals reals

/* One group of one row of the batch. */
typedef struct {
    const __global Q_t *q, *new_keys, *new_values;
    __global KV_t *keys, *values; /* The group's first. */
    const __global MASK_t *mask;
    const __global TABLE_t *cosines, *sines;
    const __global position_t *positions;
    __global Y_t *y;
    __global vector_t *partials;
    __global fault_record *fault;
    index_t batch, group;
    int length;         /* 0 if the given one is out of range, */
    int is_valid;       /* and then nothing is appended. */
    int first_position; /* That of query 0. */
    float scale, soft_cap;
} head_group;

/* In a kernel with ATTENTION_PARAMETERS: fill in `g` for this group of the whole batch. */
#define OPEN_GROUP(g, number)                                                                      \
    ((g).q = q, (g).new_keys = new_keys, (g).new_values = new_values, (g).keys = keys,             \
     (g).values = values, (g).mask = mask, (g).cosines = cosines, (g).sines = sines,               \
     (g).positions = positions, (g).y = y, (g).partials = partials, (g).fault = fault,             \
     (g).scale = reals.scale, (g).soft_cap = reals.soft_cap,                                       \
     locate_group(&(g), &args, lengths, number))

INLINE void locate_group(head_group *g, const attention_args *a, const __global length_t *lengths,
                         index_t number)
{
    g->group = split_off(&number, a->groups);
    g->batch = number;
    g->keys += OFFSET_IN(a->keys, g->batch, g->group, 0);
    g->values += OFFSET_IN(a->values, g->batch, g->group, 0);
    long length = HAS_LENGTHS ? lengths[OFFSET_IN(a->lengths, g->batch, 0, 0)] : a->greatest_length;
    g->is_valid = (ulong)length <= (ulong)a->greatest_length;
    if (!g->is_valid)
        record_fault(g->fault, FAULT_INDEX, a->op, length, a->greatest_length + 1);
    g->length = g->is_valid ? length : 0;
    g->first_position =
        a->query_offset >= 0 ? a->query_offset : max(g->length - (int)a->queries, 0);
}

/* Zeros in the lanes of vector i that lie past a head of `size` elements. */
INLINE vector_t padded(vector_t x, int size, int i)
{
    return size % WIDTH == 0 ? x : FIRST_LANES(lanes_in(size, i)) ? x : 0;
}

/* Vector i of the head of q or of a new row that starts at `head`. */
#define LOAD_HEAD(head, strides, size, i)                                                          \
    LOAD_Q((head) + (i)*WIDTH * ROW_STRIDE(strides), (strides).element, lanes_in(size, i))

/* Where vector i of a key or a value starts. `tensor` is keys or values. */
#define KV_ADDRESS(g, a, tensor, key, i)                                                           \
    ((g)->tensor + (key) * (a)->tensor.row + (i)*WIDTH * KV_STRIDE((a)->tensor))

INLINE vector_t load_key(const head_group *g, const attention_args *a, int key, int i)
{
    return padded(LOAD_KV(KV_ADDRESS(g, a, keys, key, i), a->keys.element, lanes_in(KEY_SIZE, i)),
                  KEY_SIZE, i);
}

INLINE vector_t load_value(const head_group *g, const attention_args *a, int key, int i)
{
    return LOAD_KV(KV_ADDRESS(g, a, values, key, i), a->values.element, lanes_in(VALUE_SIZE, i));
}

/* The row of the tables for a query, or -1 if its position is out of range. */
INLINE index_t table_row(const head_group *g, const attention_args *a, int query)
{
    if (PAIRS == 0)
        return 0;
    indexed_axis axis;
    axis.size = a->table_rows;
    axis.op = a->rope_op;
    return resolve(HAS_POSITIONS ? g->positions[OFFSET_IN(a->positions, g->batch, 0, query)]
                                 : g->first_position + query,
                   axis, g->fault);
}

/* Vector i of a head of q or of a new key, turned by the angles in this row of the tables. */
INLINE vector_t load_rotated(const head_group *g, const attention_args *a, const __global Q_t *head,
                             const attention_strides *strides, index_t row, int i)
{
    vector_t x = LOAD_HEAD(head, *strides, KEY_SIZE, i);
#if PAIRS > 0
    if (i * WIDTH >= 2 * PAIRS)
        return x;
    const __global TABLE_t *cosines = g->cosines + OFFSET_IN(a->cosines, 0, 0, row < 0 ? 0 : row);
    const __global TABLE_t *sines = g->sines + OFFSET_IN(a->sines, 0, 0, row < 0 ? 0 : row);
    i32_vector element = i * WIDTH + LANE_NUMBERS;
    i32_vector is_first = INTERLEAVED ? (element & 1) == 0 : element < PAIRS;
#if !INTERLEAVED && PAIRS % WIDTH == 0
    const int apart = PAIRS / WIDTH;
    int pair = i % apart * WIDTH;
    vector_t partner = LOAD_HEAD(head, *strides, KEY_SIZE, i < apart ? i + apart : i - apart);
    vector_t c = LOAD_TABLE(cosines + pair * ROW_STRIDE(a->cosines), a->cosines.element, WIDTH);
    vector_t s = LOAD_TABLE(sines + pair * ROW_STRIDE(a->sines), a->sines.element, WIDTH);
#else
    const int apart = INTERLEAVED ? 1 : PAIRS;
    i32_vector other = is_first ? element + apart : element - apart;
    other = element < 2 * PAIRS ? other : 0;
    index_vector partner_at = TO_INDICES(other) * ROW_STRIDE(*strides);
    index_vector pair = TO_INDICES(INTERLEAVED ? other >> 1 : other % PAIRS);
    index_vector cos_at = pair * ROW_STRIDE(a->cosines), sin_at = pair * ROW_STRIDE(a->sines);
    vector_t partner = GATHER(Q, head, partner_at);
    vector_t c = GATHER(TABLE, cosines, cos_at), s = GATHER(TABLE, sines, sin_at);
#endif
    if (row < 0)
        c = s = 0;
    x = element < 2 * PAIRS ? x * c + partner * (is_first ? -s : s) : x;
#endif
    return x;
}

/* A row's head of q, and its row of the tables. */
typedef struct {
    const __global Q_t *head;
    long table_row;
} query_source;

INLINE void find_query(query_source *from, const head_group *g, const attention_args *a, int row)
{
    from->head = g->q + ROW_OFFSET(a, q, g->batch, g->group, row);
    from->table_row = table_row(g, a, row / (int)a->members);
}

/* Vector i of a query: rotated, scaled, and padded with zeros. */
INLINE vector_t load_query(const head_group *g, const attention_args *a, const query_source *from,
                           int i)
{
    return padded(load_rotated(g, a, from->head, &a->q, from->table_row, i) * g->scale, KEY_SIZE,
                  i);
}

/* Store every `step`th vector of a query's new key and value, from vector `first` on. */
INLINE void append_row(const head_group *g, const attention_args *a, int query, int first, int step)
{
    if (!g->is_valid)
        return;
    const __global Q_t *key = g->new_keys + OFFSET_IN(a->new_keys, g->batch, g->group, query);
    const __global Q_t *value = g->new_values + OFFSET_IN(a->new_values, g->batch, g->group, query);
    int position = g->first_position + query;
    index_t row = table_row(g, a, query);
    for (int i = first; i < KEY_VECTORS; i += step)
        STORE_KV(KV_ADDRESS(g, a, keys, position, i), a->keys.element, lanes_in(KEY_SIZE, i),
                 load_rotated(g, a, key, &a->new_keys, row, i));
    for (int i = first; i < VALUE_VECTORS; i += step)
        STORE_KV(KV_ADDRESS(g, a, values, position, i), a->values.element, lanes_in(VALUE_SIZE, i),
                 LOAD_HEAD(value, a->new_values, VALUE_SIZE, i));
}
