/*
 * Attention for many rows in the gpu schedule: flash attention, with tiles in local memory.
 *
 * A thread has WIDTH rows, one in each lane, which it shares with SPAN threads in all. Of a step's
 * keys it scores WIDTH adjacent ones, and of the result it sums ITEM_VECTORS vectors, SPAN apart.
 * The queries stay in local memory. Keys pass through `stage` transposed, KEY_CHUNK vectors of each
 * at a time, and values VALUE_CHUNK whole rows at a time. Both products are then outer products.
 */
#include "lib/sub_group.cl"
#include "ops/attention/task.cl"

#define ROW_GROUPS (THREADS / SPAN)
#define ITEM_VECTORS ((VALUE_VECTORS + SPAN - 1) / SPAN)

#if ITEM_VECTORS > 1
#define FOR_EACH_SLOT(n) FOR_EACH_ELEMENT (n, ITEM_VECTORS)
#else
#define FOR_EACH_SLOT(n) ONLY_AT_ZERO(n)
#endif

/* A compiler hoists the loads of an unrolled loop, and each takes registers. */
#if HAS_SPARE_REGISTERS
#define UNROLL_LOADS _Pragma("unroll 4")
#else
#define UNROLL_LOADS NO_UNROLL
#endif

/* These spread accesses over the banks: an odd stride, and a swizzle of vector i's columns. */
#define WEIGHT_STRIDE (ROW_GROUPS | 1)
#define KEY_COLUMN(part, i) ((part) ^ ((i) & (SPAN - 1)))

/* queries[d][row_group] has element d of a row group's rows. */
INLINE void stage_queries(__local float *queries, const head_group *g, const attention_args *a,
                          const attention_task *t)
{
    for (int item = get_local_id(0); item < TASK_ROWS * KEY_VECTORS; item += THREADS) {
        int row = item % TASK_ROWS, i = item / TASK_ROWS;
        query_source from;
        find_query(&from, g, a, min(t->first_row + row, t->end_row - 1));
        vector_t x = load_query(g, a, &from, i);
        float lanes[WIDTH];
        TO_LANES(lanes, x);
        FOR_EACH_ELEMENT (d, WIDTH)
            queries[(i * WIDTH + d) * TASK_ROWS + row] = lanes[d];
    }
}

/* Keys past the task's last repeat it, and get no weight. */
INLINE void stage_keys(__local float *stage, const head_group *g, const attention_args *a,
                       int first, int last, int first_vector)
{
    UNROLL_LOADS
    for (int round = 0; round < ROLLED(KEY_STEP * KEY_CHUNK); round += THREADS) {
        uint item = round + get_local_id(0), key = item / KEY_CHUNK, i = item % KEY_CHUNK;
        if (KEY_STEP * KEY_CHUNK % THREADS != 0 && key >= KEY_STEP)
            continue;
        vector_t x = load_key(g, a, min(first + (int)key, last), first_vector + i);
        uint column = KEY_COLUMN(key / WIDTH, i) * WIDTH + key % WIDTH;
        float lanes[WIDTH];
        TO_LANES(lanes, x);
        FOR_EACH_ELEMENT (d, WIDTH)
            stage[(i * WIDTH + (uint)d) * KEY_STEP + column] = lanes[d];
    }
}

INLINE void stage_values(__local vector_t *stage, const head_group *g, const attention_args *a,
                         int first, int last)
{
    UNROLL_LOADS
    for (int round = 0; round < ROLLED(VALUE_CHUNK * VALUE_VECTORS); round += THREADS) {
        uint item = round + get_local_id(0), key = item / VALUE_VECTORS;
        if (VALUE_CHUNK * VALUE_VECTORS % THREADS == 0 || key < VALUE_CHUNK)
            stage[item] = load_value(g, a, min(first + (int)key, last), item % VALUE_VECTORS);
    }
}

INLINE void add_outer_product(vector_t sums[WIDTH], vector_t of_rows, vector_t of_columns)
{
    float columns[WIDTH];
    TO_LANES(columns, of_columns);
    FOR_EACH_ELEMENT (j, WIDTH)
        sums[j] += of_rows * columns[j];
}

/* `queries` and `weights` start at this thread's own. */
INLINE void multiply_keys(vector_t products[WIDTH], const __local vector_t *queries,
                          const __local vector_t *keys, int part)
{
    NO_UNROLL
    for (int i = 0; i < ROLLED(KEY_CHUNK); i++) {
        const __local vector_t *own = keys + KEY_COLUMN(part, i);
        UNROLL_LOADS
        for (int d = 0; d < WIDTH; d++)
            add_outer_product(products, queries[(i * WIDTH + d) * ROW_GROUPS],
                              own[(i * WIDTH + d) * SPAN]);
    }
}

INLINE void add_values(vector_t sums[ITEM_VECTORS][WIDTH], const __local vector_t *weights,
                       const __local vector_t *values, int part)
{
    UNROLL_LOADS
    for (int j = 0; j < ROLLED(VALUE_CHUNK); j++) {
        vector_t w = weights[j * WEIGHT_STRIDE];
        FOR_EACH_SLOT (n) {
            int i = min(part + (int)n * SPAN, VALUE_VECTORS - 1);
            add_outer_product(sums[n], w, values[j * VALUE_VECTORS + i]);
        }
    }
}

/* Shifting the lanes keeps the sums in registers, with one copy of the stores. */
INLINE void store_rows(vector_t sums[ITEM_VECTORS][WIDTH], vector_t top, vector_t total,
                       const head_group *g, const attention_args *a, const attention_task *t,
                       const __local index_t *offsets, int first_row, int part)
{
    NO_UNROLL
    for (int row = first_row; row < min(first_row + WIDTH, t->end_row); row++) {
        index_t offset =
            HAS_FEW_REGISTERS ? offsets[row - t->first_row] : result_offset(g, a, t, row);
        FOR_EACH_SLOT (n) {
            float lanes[WIDTH];
            FOR_EACH_ELEMENT (d, WIDTH) {
                lanes[d] = sums[n][d].s0;
                sums[n][d] = sums[n][d].SHIFTED_LANES;
            }
            int i = part + (int)n * SPAN;
            if (i < VALUE_VECTORS)
                store_result(g, a, offset, i, FROM_LANES(vector_t, lanes), top.s0, total.s0);
        }
        top = top.SHIFTED_LANES;
        total = total.SHIFTED_LANES;
    }
}

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) NATIVE_SUB_GROUPS void
attention_tile_gpu(ATTENTION_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    __local vector_t queries[KEY_VECTORS * WIDTH * ROW_GROUPS], stage[STAGE_VECTORS];
    __local vector_t weights[KEY_STEP * WEIGHT_STRIDE], exchange[THREADS];
    __local index_t offsets[TASK_ROWS];
    const attention_args *a = &args;
    head_group g;
    attention_task t;
    OPEN_TASK(g, t);
    int row_group = get_local_id(0) / SPAN, part = get_local_id(0) % SPAN, last = t.end_key - 1;
    stage_queries((__local lane_t *)queries, &g, a, &t);
    /* Elsewhere the registers that this frees make Intel's compiler run wider, and spill. */
    if (HAS_FEW_REGISTERS)
        stage_result_offsets(offsets, &g, a, &t);
    row_lanes rows;
    find_rows(&rows, &g, a, &t, t.first_row + row_group * WIDTH);

    vector_t sums[ITEM_VECTORS][WIDTH], top = -INFINITY;
    vector_t total = 0; /* Of this thread's keys alone. */
    FOR_EACH_SLOT (n)
        FOR_EACH_ELEMENT (d, WIDTH)
            sums[n][d] = 0;

    for (int step = t.first_key; step < t.end_key; step += KEY_STEP) {
        vector_t s[WIDTH];
        FOR_EACH_ELEMENT (j, WIDTH)
            s[j] = 0;
        NO_UNROLL
        for (int i = 0; i < ROLLED(KEY_VECTORS); i += KEY_CHUNK) {
            stage_keys((__local lane_t *)stage, &g, a, step, last, i);
            barrier(CLK_LOCAL_MEM_FENCE);
            multiply_keys(s, queries + i * WIDTH * ROW_GROUPS + row_group, stage, part);
            barrier(CLK_LOCAL_MEM_FENCE);
        }

        vector_t new_top = top;
        FOR_EACH_ELEMENT (j, WIDTH) {
            int key = step + part * WIDTH + (int)j;
            s[j] = score_rows(&g, a, &rows, min(key, last), s[j]);
            s[j] = if_seen(a, &t, s[j], key, rows.first_seen);
            new_top = FN(at_least)(new_top, s[j]);
        }
        exchange[part * ROW_GROUPS + row_group] = new_top;
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLL_LOADS
        for (int i = 0; i < ROLLED(SPAN); i++)
            new_top = FN(at_least)(new_top, exchange[i * ROW_GROUPS + row_group]);

        vector_t rescale = weight_of(top, new_top);
        top = new_top;
        total *= rescale;
        FOR_EACH_ELEMENT (j, WIDTH) {
            vector_t w = weight_of(s[j], top);
            weights[(part * WIDTH + (int)j) * WEIGHT_STRIDE + row_group] = w;
            total += w;
        }
        FOR_EACH_SLOT (n)
            FOR_EACH_ELEMENT (d, WIDTH)
                sums[n][d] *= rescale;

        NO_UNROLL
        for (int j = 0; j < ROLLED(KEY_STEP); j += VALUE_CHUNK) {
            stage_values(stage, &g, a, step + j, last);
            barrier(CLK_LOCAL_MEM_FENCE);
            add_values(sums, weights + j * WEIGHT_STRIDE + row_group, stage, part);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }

    exchange[part * ROW_GROUPS + row_group] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    total = 0;
    UNROLL_LOADS
    for (int i = 0; i < ROLLED(SPAN); i++)
        total += exchange[i * ROW_GROUPS + row_group];
    store_rows(sums, top, total, &g, a, &t, offsets, t.first_row + row_group * WIDTH, part);
    KERNEL_EXIT
}
