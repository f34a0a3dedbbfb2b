/*
 * GEMV, which is M = 1, in both schedules. Each element of B is used once, so it is read in place,
 * in the order of memory. A row group makes a strip of up to STRIP_VECTORS vectors of the result,
 * and its threads split K among them. With USES_KAHAN, each sums its share in blocks.
 */
#include "ops/gemm/gemm.cl"
#include "ops/gemm/group_sum.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

/* Rows or columns of B that are read side by side. */
#define STREAMS (WIDTH < 8 ? WIDTH : 8)

#if B_ALONG_K

/* Lane i is the sum of the lanes of x[i]. */
INLINE vector_t sum_each(vector_t x[WIDTH])
{
    UNROLL
    for (int count = WIDTH / 2; count > 0; count /= 2) {
        UNROLL
        for (int i = 0; i < WIDTH / 2; i++)
            if (i < count)
                x[i] = FN(op_add)((vector_t)(x[2 * i].even, x[2 * i + 1].even),
                                  (vector_t)(x[2 * i].odd, x[2 * i + 1].odd));
    }
    return x[0];
}

/* Over whole vectors of K, from `start` to below `end`. Columns past the last repeat it. */
INLINE vector_t sum_block(const __global A_t *a, b_cursor b, const gemm_args *p, row_group t,
                          int columns, index_t start, index_t end)
{
    vector_t sums[WIDTH];
    UNROLL
    for (int first = 0; first < WIDTH; first += STREAMS) {
        UNROLL
        for (int i = 0; i < STREAMS; i++)
            sums[first + i] = 0;
        for (index_t k = start; k < end && first < columns; k += t.size * WIDTH) {
            vector_t x = a_load(a, p, k);
            UNROLL
            for (int i = 0; i < STREAMS; i++) {
                index_t column = least(first + i, columns - 1);
                sums[first + i] = multiply_add(x, b_load(b_next_k(b_next_n(b, p, column), p, k), 0),
                                               sums[first + i]);
            }
        }
    }
    return sum_each(sums);
}

INLINE vector_t sum_columns(const __global A_t *a, b_cursor b, const gemm_args *p, row_group t,
                            int columns)
{
    index_t whole = p->k / WIDTH * WIDTH;
#if USES_KAHAN
    index_t span = KAHAN_BLOCK * WIDTH * t.size;
    vector_t total = 0, rest = 0;
    NO_UNROLL
    for (index_t k = t.thread * WIDTH; k < whole; k += span) {
        vector_t block = sum_block(a, b, p, t, columns, k, least(k + span, whole));
        rest = kahan_add(&total, FN(op_add)(rest, block));
    }
#else
    vector_t total = sum_block(a, b, p, t, columns, t.thread * WIDTH, whole);
#endif
    NO_UNROLL
    for (index_t k = whole + t.thread; k < p->k; k += t.size)
        total = multiply_add(a_broadcast(a, p, k), b_gather(b_next_k(b, p, k), p, columns), total);
    return total;
}

INLINE void sum_strip(vector_t *sums, const __global A_t *a, b_cursor b, const gemm_args *p,
                      row_group t, int columns)
{
    NO_UNROLL
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = sum_columns(a, b_next_n(b, p, v * WIDTH), p, t, columns - v * WIDTH);
}

#else

/* Add `rows` rows, a constant number, from row k on. */
INLINE void add_rows(vector_t *sums, const __global A_t *a, b_cursor b, const gemm_args *p,
                     index_t k, int rows, int columns)
{
    vector_t x[STREAMS];
    UNROLL
    for (int i = 0; i < STREAMS; i++)
        if (i < rows)
            x[i] = a_broadcast(a, p, k + i);

    NO_UNROLL
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++) {
        b_cursor from = b_next_n(b_next_k(b, p, k), p, v * WIDTH);
        int lanes = least(columns - v * WIDTH, WIDTH);
        vector_t sum = sums[v];
        if (b_has_adjacent_columns(p) && lanes == WIDTH) {
            UNROLL
            for (int i = 0; i < STREAMS; i++)
                if (i < rows)
                    sum = multiply_add(x[i], b_load(b_next_k(from, p, i), 0), sum);
        } else {
            NO_UNROLL
            for (int i = 0; i < rows; i++)
                sum = multiply_add(a_broadcast(a, p, k + i),
                                   b_gather(b_next_k(from, p, i), p, lanes), sum);
        }
        sums[v] = sum;
    }
}

INLINE void sum_strip(vector_t *sums, const __global A_t *a, b_cursor b, const gemm_args *p,
                      row_group t, int columns)
{
    index_t whole = p->k / STREAMS * STREAMS, k = t.thread * STREAMS;
#if USES_KAHAN
    vector_t totals[STRIP_VECTORS];
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        totals[v] = 0;
    while (k < whole) {
        for (index_t end = least(k + KAHAN_BLOCK * t.size, whole); k < end; k += t.size * STREAMS)
            add_rows(sums, a, b, p, k, STREAMS, columns);
        for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
            sums[v] = kahan_add(&totals[v], sums[v]);
    }
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = totals[v];
#else
    for (; k < whole; k += t.size * STREAMS)
        add_rows(sums, a, b, p, k, STREAMS, columns);
#endif
    for (k = whole + t.thread; k < p->k; k += t.size)
        add_rows(sums, a, b, p, k, 1, columns);
}

#endif

__kernel void gemv(GEMM_PARAMETERS SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    row_group t = join_row_group(p.gemv.group_size, p.gemv.group_spacing);
    /* A row group without work repeats the last, since it must reach the barriers. */
    index_t strip = least(t.number, p.gemv.strips - 1);
    index_t strips = (p.n + p.gemv.strip_columns - 1) / p.gemv.strip_columns;
    gemm_origins at = gemm_origins_of(&p, strip / strips);
    index_t first = strip % strips * p.gemv.strip_columns;
    int columns = least(p.n - first, p.gemv.strip_columns);

    vector_t sums[STRIP_VECTORS];
    sums[0] = 0;
    for (int v = 1; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = 0;
    sum_strip(sums, a + at.a, b_seek(b + at.b, &p, first), &p, t, columns);

    /* Only the gpu schedule has row groups, and there a strip is one vector. */
    sums[0] = group_reduce(t, sums[0], 0 SCRATCH_ARGUMENT);
    if (t.thread == 0 && t.number == strip) {
        NO_UNROLL
        for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
            gemm_epilogue(sums[v], 0, first + v * WIDTH, &p, at, out, bias, residual, act);
    }
    KERNEL_EXIT
}
