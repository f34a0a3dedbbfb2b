/*
 * Attention for a few rows in the cpu schedule, at the speed of memory. Lanes are the elements of
 * a head, and WIDTH is 16. The rows take turns on KEY_STEP keys, which stay in the core's cache,
 * and then on their values. Meanwhile what comes next is prefetched, at an even pace.
 */
#include "lib/prefetch.cl"
#include "ops/attention/task.cl"

#define KEYS_AT_ONCE 4
#define VECTORS_AT_ONCE 4 /* Of a row's sums. */

/* The keys or values to prefetch. */
typedef struct {
    const __global KV_t *next;
    index_t stride;
    int left;
    int share; /* How many for every KEYS_AT_ONCE that a row takes. */
} prefetcher;

INLINE void prefetch_share(prefetcher *p, int size)
{
    NO_UNROLL
    for (int n = min(p->share, p->left); n > 0; n--, p->left--, p->next += p->stride) {
        UNROLL
        for (int at = 0; at < size; at += CACHE_LINE / sizeof(KV_t))
            FETCH_FAR(p->next + at);
    }
}

/* The sums of adjacent lanes, in the order that needs no move between a register's halves. */
INLINE float8 add_pairs(float8 a, float8 b)
{
    return (float8)(a.s02, b.s02, a.s46, b.s46) + (float8)(a.s13, b.s13, a.s57, b.s57);
}

/* The products of a query and the keys from `first` on. Those past `last` repeat it. */
INLINE float4 multiply_keys(const head_group *g, const attention_args *a,
                            const __local vector_t *query, int first, int last)
{
    vector_t sums[KEYS_AT_ONCE];
    FOR_EACH_ELEMENT (j, KEYS_AT_ONCE)
        sums[j] = 0;
    _Pragma("unroll 4") for (int i = 0; i < KEY_VECTORS; i++) FOR_EACH_ELEMENT (j, KEYS_AT_ONCE)
        sums[j] += query[i] * load_key(g, a, least(first + j, last), i);
    float8 halves = add_pairs(add_pairs(sums[0].lo + sums[0].hi, sums[1].lo + sums[1].hi),
                              add_pairs(sums[2].lo + sums[2].hi, sums[3].lo + sums[3].hi));
    return halves.lo + halves.hi;
}

/* Turn a row's products into weights, and return the factor for its earlier sums. */
INLINE float weigh_keys(const head_group *g, const attention_args *a, const attention_task *t,
                        const __local one_row *r, int first, int count, __local float *scores,
                        __local float *top, __local vector_t *total)
{
    vector_t greatest = *top;
    NO_UNROLL
    for (int j = 0; j < count; j += WIDTH) {
        vector_t s = score_keys(g, a, t, r, first + j, *(__local vector_t *)(scores + j));
        *(__local vector_t *)(scores + j) = s;
        greatest = FN(at_least)(greatest, s);
    }
    float new_top = greatest_lane(greatest), rescale = scalar_weight_of(*top, new_top);
    vector_t sum = 0;
    NO_UNROLL
    for (int j = 0; j < count; j += WIDTH) {
        __local vector_t *s = (__local vector_t *)(scores + j);
        sum += *s = weight_of(*s, new_top);
    }
    *top = new_top;
    *total = *total * rescale + sum;
    return rescale;
}

INLINE void add_values(const head_group *g, const attention_args *a, int first, int count,
                       const __local float *weights, float rescale, __local vector_t *sums,
                       prefetcher *ahead)
{
    UNROLL
    for (int i = 0; i < VALUE_VECTORS; i += VECTORS_AT_ONCE) {
        vector_t added[VECTORS_AT_ONCE];
        FOR_EACH_ELEMENT (n, VECTORS_AT_ONCE)
            added[n] = 0;
        NO_UNROLL
        for (index_t j = 0; j < count; j++) {
            if (i == 0 && j % KEYS_AT_ONCE == 0)
                prefetch_share(ahead, KEY_SIZE);
            FOR_EACH_ELEMENT (n, VECTORS_AT_ONCE)
                if (i + n < VALUE_VECTORS)
                    added[n] += weights[j] * load_value(g, a, first + j, i + n);
        }
        FOR_EACH_ELEMENT (n, VECTORS_AT_ONCE)
            if (i + n < VALUE_VECTORS)
                sums[i + n] = sums[i + n] * rescale + added[n];
    }
}

__kernel void attention_decode_cpu(ATTENTION_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    __local vector_t queries[TASK_ROWS][KEY_VECTORS], sums[TASK_ROWS][VALUE_VECTORS];
    __local vector_t scores[TASK_ROWS][KEY_STEP / WIDTH], totals[TASK_ROWS];
    __local float tops[TASK_ROWS];
    __local one_row scored[TASK_ROWS];
    const attention_args *a = &args;
    head_group g;
    attention_task t;
    OPEN_TASK(g, t);
    if (APPENDS)
        append_own_rows(&g, a, &t, 0, 1);
    NO_UNROLL
    for (int row = 0; row < t.end_row; row++) {
        query_source from;
        find_query(&from, &g, a, row);
        NO_UNROLL
        for (int i = 0; i < KEY_VECTORS; i++)
            queries[row][i] = load_query(&g, a, &from, i);
        for (int i = 0; i < VALUE_VECTORS; i++)
            sums[row][i] = 0;
        for (int i = 0; i < KEY_STEP / WIDTH; i++)
            scores[row][i] = 0;
        tops[row] = -INFINITY;
        totals[row] = 0;
        find_row(&scored[row], &g, a, row);
    }

    int share = (KEYS_AT_ONCE + t.end_row - 1) / t.end_row;
    for (int step = t.first_key; step < t.end_key; step += KEY_STEP) {
        int count = min(t.end_key - step, KEY_STEP), next = step + count;
        prefetcher ahead = {KV_ADDRESS(&g, a, values, step, 0), a->values.row, count, share};
        NO_UNROLL
        for (int row = 0; row < t.end_row; row++) {
            NO_UNROLL
            for (int j = 0; j < count; j += KEYS_AT_ONCE) {
                prefetch_share(&ahead, VALUE_SIZE);
                vstore4(multiply_keys(&g, a, queries[row], step + j, next - 1), 0,
                        (__local lane_t *)scores[row] + j);
            }
        }
        ahead = (prefetcher){KV_ADDRESS(&g, a, keys, next, 0), a->keys.row,
                             min(t.end_key - next, KEY_STEP), share};
        NO_UNROLL
        for (int row = 0; row < t.end_row; row++) {
            __local float *weights = (__local lane_t *)scores[row];
            float rescale =
                weigh_keys(&g, a, &t, &scored[row], step, count, weights, &tops[row], &totals[row]);
            add_values(&g, a, step, count, weights, rescale, sums[row], &ahead);
        }
    }

    NO_UNROLL
    for (int row = 0; row < t.end_row; row++) {
        index_t offset = result_offset(&g, a, &t, row);
        float total = sum_of_lanes(totals[row]);
        NO_UNROLL
        for (int i = 0; i < VALUE_VECTORS; i++)
            store_result(&g, a, offset, i, sums[row][i], tops[row], total);
    }
    KERNEL_EXIT
}
