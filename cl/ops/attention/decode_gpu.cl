/*
 * Attention for a few rows in the gpu schedule, at the speed of memory.
 *
 * SPAN adjacent threads, a row group, read a key or a value together, one vector each. In a step,
 * a row group takes WIDTH keys, and it keeps an online softmax of its own for each row:
 *
 *   1. Each thread multiplies its vector of the keys by the queries, and asks for the values.
 *   2. One thread for each row and row group adds up those products, and makes the weights.
 *   3. Each thread adds its vector of the values to its sums.
 *
 * With few registers, it asks for the values only in 3. At the end the row groups are merged.
 * SPAN is at least TASK_ROWS.
 */
#include "lib/sub_group.cl"
#include "ops/attention/task.cl"

#define ROW_GROUPS (THREADS / SPAN)
#define SCORERS (TASK_ROWS * ROW_GROUPS)

#if TASK_ROWS > 1
#define FOR_EACH_ROW(row) FOR_EACH_ELEMENT (row, TASK_ROWS)
#else
#define FOR_EACH_ROW(row) ONLY_AT_ZERO(row)
#endif

/* Lane j is the product of `query` and keys[j]. */
INLINE vector_t multiply_keys(vector_t query, const vector_t keys[WIDTH])
{
    float q[WIDTH], products[WIDTH];
    TO_LANES(q, query);
    FOR_EACH_ELEMENT (j, WIDTH) {
        float k[WIDTH];
        TO_LANES(k, keys[j]);
        products[j] = 0;
        FOR_EACH_ELEMENT (d, WIDTH)
            products[j] += q[d] * k[d];
    }
    return FROM_LANES(vector_t, products);
}

INLINE void load_values(vector_t values[WIDTH], const head_group *g, const attention_args *a,
                        int first, int last, int part)
{
    FOR_EACH_ELEMENT (j, WIDTH)
        values[j] = load_value(g, a, min(first + (int)j, last), min(part, VALUE_VECTORS - 1));
}

INLINE vector_t add_values(vector_t sums, vector_t weights, const vector_t values[WIDTH])
{
    float w[WIDTH];
    TO_LANES(w, weights);
    FOR_EACH_ELEMENT (j, WIDTH)
        sums += w[j] * values[j];
    return sums;
}

/* Each scorer starts elsewhere, so that they read different banks. */
INLINE vector_t sum_of_span(const __local vector_t *products, int scorer)
{
    vector_t sum = 0;
    for (int i = 0; i < ROLLED(SPAN); i++)
        sum += products[scorer * SPAN + ((i + scorer) & (SPAN - 1))];
    return sum;
}

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) NATIVE_SUB_GROUPS void
attention_decode_gpu(ATTENTION_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    __local vector_t queries[TASK_ROWS * SPAN], weights[SCORERS];
    __local vector_t exchange[TASK_ROWS * THREADS]; /* Products, and at the end sums. */
    __local float rescales[SCORERS], tops[SCORERS], totals[SCORERS];
    __local index_t offsets[TASK_ROWS];
    __local one_row scored[SCORERS];
    const attention_args *a = &args;
    head_group g;
    attention_task t;
    OPEN_TASK(g, t);
    int thread = get_local_id(0), row_group = thread / SPAN, part = thread % SPAN;

    if (APPENDS)
        append_own_rows(&g, a, &t, thread, THREADS);
    for (int i = thread; i < TASK_ROWS * SPAN; i += THREADS) {
        query_source from;
        find_query(&from, &g, a, min(i / SPAN, t.end_row - 1));
        queries[i] = part < KEY_VECTORS ? load_query(&g, a, &from, part) : 0;
    }
    if (thread < SCORERS) {
        tops[thread] = -INFINITY;
        totals[thread] = 0;
        find_row(&scored[thread], &g, a, min(thread / ROW_GROUPS, t.end_row - 1));
    }
    stage_result_offsets(offsets, &g, a, &t);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    vector_t sums[TASK_ROWS];
    FOR_EACH_ROW (row)
        sums[row] = 0;
    for (int step = t.first_key; step < t.end_key; step += KEY_STEP) {
        int key = step + row_group * WIDTH, last = t.end_key - 1;
        vector_t loaded[WIDTH];
        FOR_EACH_ELEMENT (j, WIDTH)
            loaded[j] = part < KEY_VECTORS ? load_key(&g, a, min(key + (int)j, last), part) : 0;
        FOR_EACH_ROW (row)
            exchange[row * THREADS + thread] = multiply_keys(queries[row * SPAN + part], loaded);
        if (!HAS_FEW_REGISTERS)
            load_values(loaded, &g, a, key, last, part);
        barrier(CLK_LOCAL_MEM_FENCE);

        if (thread < SCORERS) {
            vector_t s = score_keys(&g, a, &t, &scored[thread], step + thread % ROW_GROUPS * WIDTH,
                                    sum_of_span(exchange, thread));
            float top = tops[thread], new_top = greatest_lane(FN(at_least)(top, s));
            float rescale = scalar_weight_of(top, new_top);
            vector_t w = weight_of(s, new_top);
            weights[thread] = w;
            rescales[thread] = rescale;
            totals[thread] = totals[thread] * rescale + sum_of_lanes(w);
            tops[thread] = new_top;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (HAS_FEW_REGISTERS)
            load_values(loaded, &g, a, key, last, part);
        FOR_EACH_ROW (row) {
            int scorer = row * ROW_GROUPS + row_group;
            sums[row] = add_values(sums[row] * rescales[scorer], weights[scorer], loaded);
        }
    }

    FOR_EACH_ROW (row)
        exchange[row * THREADS + thread] = sums[row];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = row_group; row < t.end_row && part < VALUE_VECTORS; row += ROW_GROUPS) {
        partial p;
        partial_clear(&p);
        NO_UNROLL
        for (int scorer = row * ROW_GROUPS; scorer < (row + 1) * ROW_GROUPS; scorer++)
            partial_merge(&p, exchange[scorer * SPAN + part], tops[scorer], totals[scorer]);
        store_result(&g, a, offsets[row], part, p.sums, p.top, p.total);
    }
    KERNEL_EXIT
}
