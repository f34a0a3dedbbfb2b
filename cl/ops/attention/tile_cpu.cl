/*
 * Attention for many rows in the cpu schedule. Lanes are rows, so the softmax never crosses lanes,
 * and both products take their other operand one element at a time, with no transposition. A step's
 * keys and values are widened into local memory once, for all the task's panels of WIDTH rows.
 */
#include "lib/prefetch.cl"
#include "ops/attention/task.cl"

#define PANELS (TASK_ROWS / WIDTH)
#define LANE(vector, lane) ((__local lane_t *)&(vector))[lane]

/* The sums of the microkernel: 12 registers with AVX2 or AVX-512. It divides KEY_STEP. */
#ifdef __AVX512F__
#define TILE 12
#else
#define TILE 6
#endif

typedef struct {
    vector_t queries[KEY_VECTORS * WIDTH], sums[VALUE_VECTORS * WIDTH]; /* One for each element. */
    vector_t top, total;
} panel;

/* One lane of each of WIDTH vectors. */
INLINE vector_t column_of(const __local vector_t *square, int lane)
{
    float column[WIDTH];
    FOR_EACH_ELEMENT (i, WIDTH)
        column[i] = LANE(square[i], lane);
    return FROM_LANES(vector_t, column);
}

/* The queries are first read into `room`, by a loop so short that their cache misses overlap. */
INLINE void open_panel(__local panel *p, const head_group *g, const attention_args *a,
                       const attention_task *t, int first_row, __local vector_t *room)
{
    NO_UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        query_source from;
        find_query(&from, g, a, min(first_row + lane, t->end_row - 1));
        NO_UNROLL
        for (int i = 0; i < KEY_VECTORS; i++)
            room[i * WIDTH + lane] = load_query(g, a, &from, i);
    }
    NO_UNROLL
    for (int d = 0; d < KEY_SIZE; d++)
        p->queries[d] = column_of(room + d / WIDTH * WIDTH, d % WIDTH);
    NO_UNROLL
    for (int d = 0; d < VALUE_VECTORS * WIDTH; d++)
        p->sums[d] = 0;
    p->top = -INFINITY;
    p->total = 0;
}

INLINE void close_panel(__local panel *p, const head_group *g, const attention_args *a,
                        const attention_task *t, int first_row)
{
    NO_UNROLL
    for (int lane = 0; lane < min(t->end_row - first_row, WIDTH); lane++) {
        index_t offset = result_offset(g, a, t, first_row + lane);
        NO_UNROLL
        for (int i = 0; i < VALUE_VECTORS; i++)
            store_result(g, a, offset, i, column_of(p->sums + i * WIDTH, lane), LANE(p->top, lane),
                         LANE(p->total, lane));
    }
}

/* sums[i] = the sum over k of vectors[k] scalars[i i_stride + k k_stride], for a constant `size`.
 */
INLINE void multiply_tile(vector_t sums[TILE], int size, const __local vector_t *vectors, int depth,
                          const __local float *scalars, int i_stride, int k_stride)
{
    FOR_EACH_ELEMENT (i, TILE)
        sums[i] = 0;
    _Pragma("unroll 2") for (index_t k = 0; k < depth; k++)
    {
        vector_t x = vectors[k];
        FOR_EACH_ELEMENT (i, TILE)
            if (i < size)
                sums[i] += x * scalars[i * i_stride + k * k_stride];
    }
}

INLINE void add_values(__local panel *p, vector_t rescale, const __local vector_t *weights,
                       int count, const __local float *values, int first, int size)
{
    vector_t added[TILE];
    multiply_tile(added, size, weights, count, values + first, 1, VALUE_VECTORS * WIDTH);
    FOR_EACH_ELEMENT (i, TILE)
        if (i < size)
            p->sums[first + i] = p->sums[first + i] * rescale + added[i];
}

/* Take in the `count` staged keys and values, from key `first` on. */
INLINE void attend_step(__local panel *p, const row_lanes *rows, const head_group *g,
                        const attention_args *a, const attention_task *t, int first, int count,
                        const __local float *keys, const __local float *values,
                        __local vector_t *scores)
{
    NO_UNROLL
    for (int j = 0; j < count; j += TILE) {
        vector_t products[TILE];
        multiply_tile(products, TILE, p->queries, KEY_SIZE, keys + j * KEY_VECTORS * WIDTH,
                      KEY_VECTORS * WIDTH, 1);
        FOR_EACH_ELEMENT (i, TILE)
            scores[j + i] = products[i];
    }

    /* The first lane's keys end first, and the last one's start last. */
    bool sees_all = first >= rows->first_seen.sf && first + count <= rows->first_seen.s0 + reach(a);
    vector_t top = p->top;
    NO_UNROLL
    for (int j = 0; j < count; j++) {
        vector_t s = score_rows(g, a, rows, first + j, scores[j]);
        if (!sees_all)
            s = if_seen(a, t, s, first + j, rows->first_seen);
        scores[j] = s;
        top = FN(at_least)(top, s);
    }
    vector_t rescale = weight_of(p->top, top), total = 0;
    NO_UNROLL
    for (int j = 0; j < count; j++)
        total += scores[j] = weight_of(scores[j], top);
    p->top = top;
    p->total = p->total * rescale + total;

    const int rest = VALUE_SIZE % TILE;
    NO_UNROLL
    for (int d = 0; d < VALUE_SIZE - rest; d += TILE)
        add_values(p, rescale, scores, count, values, d, TILE);
    add_values(p, rescale, scores, count, values, VALUE_SIZE - rest, rest);
}

INLINE void prefetch_bytes(const __global uchar *first, int count)
{
    UNROLL
    for (int at = 0; at < count; at += CACHE_LINE)
        FETCH_FAR(first + at);
}

#define PREFETCH_HEAD(p, size) prefetch_bytes((const __global uchar *)(p), (size) * sizeof *(p))

INLINE void prefetch_key(const head_group *g, const attention_args *a, int key)
{
    PREFETCH_HEAD(KV_ADDRESS(g, a, keys, key, 0), KEY_SIZE);
    PREFETCH_HEAD(KV_ADDRESS(g, a, values, key, 0), VALUE_SIZE);
}

__kernel void attention_tile_cpu(ATTENTION_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    __local panel panels[PANELS];
    __local vector_t staged_keys[KEY_STEP][KEY_VECTORS], staged_values[KEY_STEP][VALUE_VECTORS];
    __local vector_t scores[KEY_STEP];
    const attention_args *a = &args;
    head_group g;
    attention_task t;
    OPEN_TASK(g, t);
    int panel_count = VECTORS_IN(t.end_row - t.first_row);
    row_lanes rows[PANELS];
    NO_UNROLL
    for (int n = 0; n < panel_count; n++) {
        find_rows(&rows[n], &g, a, &t, t.first_row + n * WIDTH);
        open_panel(&panels[n], &g, a, &t, t.first_row + n * WIDTH, staged_keys[0]);
    }

    for (int step = t.first_key; step < t.end_key; step += KEY_STEP) {
        /* Whole tiles of keys, in which those past the task's last repeat it. */
        int staged = min((t.end_key - step + TILE - 1) / TILE * TILE, KEY_STEP);
        NO_UNROLL
        for (int j = 0; j < staged; j++) {
            int key = min(step + j, t.end_key - 1);
            prefetch_key(&g, a, min(key + KEY_STEP, t.end_key - 1));
            for (int i = 0; i < KEY_VECTORS; i++)
                staged_keys[j][i] = load_key(&g, a, key, i);
            for (int i = 0; i < VALUE_VECTORS; i++)
                staged_values[j][i] = load_value(&g, a, key, i);
        }
        NO_UNROLL
        for (int n = 0; n < panel_count; n++) {
            int count = min(min(rows[n].first_seen.sf + reach(a), t.end_key) - step, KEY_STEP);
            if (count > 0 && step + count > rows[n].first_seen.s0)
                attend_step(&panels[n], &rows[n], &g, a, &t, step, count,
                            (__local lane_t *)staged_keys, (__local lane_t *)staged_values, scores);
        }
    }

    NO_UNROLL
    for (int n = 0; n < panel_count; n++)
        close_panel(&panels[n], &g, a, &t, t.first_row + n * WIDTH);
    KERNEL_EXIT
}
