/*
 * What the tile and decode kernels share: a task's rows and keys, and the steps from a product to
 * a score. The host defines TASK_ROWS, KEY_STEP (the keys that a kernel takes at a time),
 * HAS_SOFT_CAP, HAS_MASK, MASK_IS_BOOL, APPENDS and HAS_FEW_REGISTERS.
 */
#include "ops/attention/operands.cl"

/*
 * The count of a loop that is to stay rolled where registers are fewest. Mesa ignores NO_UNROLL,
 * and keeps the addresses of all rounds. It cannot know that a launch has only one dimension.
 */
#if HAS_FEW_REGISTERS
#define ROLLED(count) ((count) * (int)get_num_groups(1))
#else
#define ROLLED(count) (count)
#endif

/* A swizzle that brings the next lane to the front, in a vector of two or four. */
#if WIDTH == 2
#define SHIFTED_LANES s10
#else
#define SHIFTED_LANES s1230
#endif

typedef struct {
    int first_row, end_row;
    int split;
    int first_key, end_key; /* The task reads no others. There may be none. */
} attention_task;

/* A row sees reach() keys from this one on, of those that exist. It takes vectors of rows too. */
#define FIRST_SEEN(g, a, row)                                                                      \
    ((g)->first_position + (row) / (int)(a)->members + 1 - (int)(a)->window)

INLINE int reach(const attention_args *a)
{
    return a->window + a->lookahead;
}

/* The end of the keys that any of a task's rows sees, in all splits. */
INLINE int end_seen(const head_group *g, const attention_args *a, const attention_task *t)
{
    return min(FIRST_SEEN(g, a, t->end_row - 1) + reach(a), g->length);
}

/* Fill in `g` and `t` for this work-group. */
#define OPEN_TASK(g, t)                                                                            \
    do {                                                                                           \
        index_t number = group_number();                                                           \
        (t).split = split_off(&number, args.splits);                                               \
        index_t block = split_off(&number, args.blocks);                                           \
        OPEN_GROUP(g, number);                                                                     \
        locate_task(&(t), &(g), &args, block);                                                     \
    } while (0)

/* The splits divide the keys that the rows see, so the time follows the length, not the capacity.
 */
INLINE void locate_task(attention_task *t, const head_group *g, const attention_args *a, int block)
{
    /* The last rows see the most keys, so they start first. */
    t->first_row = ((int)a->blocks - 1 - block) * (int)a->block_rows;
    t->end_row = min(t->first_row + (int)a->block_rows, (int)(a->queries * a->members));
    int first = max(FIRST_SEEN(g, a, t->first_row), 0);
    int end = max(end_seen(g, a, t), first);
    int steps = (end - first + KEY_STEP - 1) / KEY_STEP;
    int share = (steps + (int)a->splits - 1) / (int)a->splits * KEY_STEP;
    t->first_key = first + t->split * share;
    t->end_key = min(t->first_key + share, end);
}

/*
 * For a task that has all its group's rows. A new row is stored by the only task that reads it, so
 * no work-group waits for another. One that none reads falls to the first split.
 */
INLINE void append_own_rows(const head_group *g, const attention_args *a, const attention_task *t,
                            int thread, int threads)
{
    int end = end_seen(g, a, t);
    for (int query = 0; query < a->queries; query++) {
        int position = g->first_position + query;
        if (position < end ? position >= t->first_key && position < t->end_key : t->split == 0)
            append_row(g, a, query, thread, threads);
    }
}

INLINE vector_t capped(const head_group *g, vector_t s)
{
#if HAS_SOFT_CAP && HAS_FEW_REGISTERS && !SCHEDULE_CPU
    /* One lane at a time, for tanh has many temporaries. */
    for (int i = 0; i < ROLLED(WIDTH); i++) {
        s.s0 = g->soft_cap * FN(op_tanh)(s.s0 / g->soft_cap).s0;
        s = s.SHIFTED_LANES;
    }
    return s;
#elif HAS_SOFT_CAP
    return g->soft_cap * FN(op_tanh)(s / g->soft_cap);
#else
    return s;
#endif
}

INLINE vector_t masked(vector_t s, vector_t mask)
{
    return MASK_IS_BOOL ? (mask != 0 ? s : -INFINITY) : s + mask;
}

INLINE vector_t if_seen(const attention_args *a, const attention_task *t, vector_t s,
                        i32_vector key, i32_vector first_seen)
{
    return (AS(uint, key - first_seen) < (uint)reach(a)) & (key < t->end_key) ? s : -INFINITY;
}

/* For the decode kernels, whose lanes are keys. */
typedef struct {
    index_t first_seen, mask_at;
} one_row;

INLINE void find_row(__local one_row *r, const head_group *g, const attention_args *a, int row)
{
    r->first_seen = FIRST_SEEN(g, a, row);
    r->mask_at = ROW_OFFSET(a, mask, g->batch, g->group, row);
}

/* The scores of one row, from its products with the keys from `key` on. */
INLINE vector_t score_keys(const head_group *g, const attention_args *a, const attention_task *t,
                           const __local one_row *r, int key, vector_t products)
{
    vector_t s = capped(g, products);
    if (HAS_MASK && key < t->end_key) {
        const __global MASK_t *mask = g->mask + r->mask_at;
        index_vector at =
            TO_INDICES(min(key + LANE_NUMBERS, (i32_vector)(t->end_key - 1))) * a->mask.element;
        s = masked(s, GATHER(MASK, mask, at));
    }
    return if_seen(a, t, s, key + LANE_NUMBERS, (int)r->first_seen);
}

INLINE float greatest_lane(vector_t x)
{
    UNROLL
    for (int lanes = WIDTH; lanes > 1; lanes >>= 1)
        x = FN(at_least)(EVEN_LANES(x), ODD_LANES(x));
    return x.s0;
}

INLINE float sum_of_lanes(vector_t x)
{
    UNROLL
    for (int lanes = WIDTH; lanes > 1; lanes >>= 1)
        x = EVEN_LANES(x) + ODD_LANES(x);
    return x.s0;
}

/* For the tile kernels, whose lanes are rows. Lanes past the task's last row repeat it. */
typedef struct {
    i32_vector first_seen;
    index_vector mask_at;
} row_lanes;

INLINE void find_rows(row_lanes *r, const head_group *g, const attention_args *a,
                      const attention_task *t, int first_row)
{
    i32_vector row = min(first_row + LANE_NUMBERS, (i32_vector)(t->end_row - 1));
    r->first_seen = FIRST_SEEN(g, a, row);
    r->mask_at = ROW_OFFSET(a, mask, g->batch, g->group, TO_INDICES(row));
}

/* The rows' scores for one key, but for if_seen(). */
INLINE vector_t score_rows(const head_group *g, const attention_args *a, const row_lanes *r,
                           int key, vector_t products)
{
    vector_t s = capped(g, products);
    if (!HAS_MASK)
        return s;
    const __global MASK_t *mask = g->mask + key * a->mask.element;
    /* A padding mask is the same for all rows, which spares a CPU the gather. */
    if (SCHEDULE_CPU && a->mask.head == 0 && a->mask.row == 0)
        return masked(s, WIDEN_MASK((MASK_vector)mask[r->mask_at.s0]));
    return masked(s, GATHER(MASK, mask, r->mask_at));
}

/* Where a task leaves a row: in y, or if there are several splits, in scratch memory. */
INLINE index_t result_offset(const head_group *g, const attention_args *a, const attention_task *t,
                             int row)
{
    return a->splits == 1 ? ROW_OFFSET(a, y, g->batch, g->group, row)
                          : partial_offset(a, g->batch, g->group, row, t->split);
}

/* gpu schedule: finding these first frees the registers of all that they depend on. */
INLINE void stage_result_offsets(__local index_t *offsets, const head_group *g,
                                 const attention_args *a, const attention_task *t)
{
    for (int i = get_local_id(0); i < t->end_row - t->first_row; i += THREADS)
        offsets[i] = result_offset(g, a, t, t->first_row + i);
}

INLINE void store_result(const head_group *g, const attention_args *a, index_t offset, int i,
                         vector_t sums, float top, float total)
{
    if (a->splits == 1) {
        store_normalized(g->y + offset, a, i, sums, total);
        return;
    }
    g->partials[offset + i] = sums;
    if (i == 0)
        g->partials[offset + VALUE_VECTORS] = LANE_NUMBERS == 0 ? (vector_t)top : (vector_t)total;
}
