/*
 * GEMV, which is M = 1, in the cpu schedule. Each element of B is used once, so it is read in
 * place, in the order of memory. A work-item makes a strip of up to STRIP_VECTORS vectors of the
 * result. With USES_KAHAN, it sums in blocks.
 */
#include "lib/prefetch.cl"
#include "ops/gemm/gemm.cl"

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
INLINE vector_t sum_block(const __global A_t *a, b_cursor b, const gemm_args *p, int columns,
                          index_t start, index_t end)
{
    vector_t sums[WIDTH];
    UNROLL
    for (int first = 0; first < WIDTH; first += STREAMS) {
        UNROLL
        for (int i = 0; i < STREAMS; i++)
            sums[first + i] = 0;
        for (index_t k = start; k < end && first < columns; k += WIDTH) {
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

INLINE vector_t sum_columns(const __global A_t *a, b_cursor b, const gemm_args *p, int columns)
{
    index_t whole = p->k / WIDTH * WIDTH;
#if USES_KAHAN
    index_t span = KAHAN_BLOCK * WIDTH;
    vector_t total = 0, rest = 0;
    NO_UNROLL
    for (index_t k = 0; k < whole; k += span) {
        vector_t block = sum_block(a, b, p, columns, k, least(k + span, whole));
        rest = kahan_add(&total, FN(op_add)(rest, block));
    }
#else
    vector_t total = sum_block(a, b, p, columns, 0, whole);
#endif
    NO_UNROLL
    for (index_t k = whole; k < p->k; k++)
        total = multiply_add(a_broadcast(a, p, k), b_gather(b_next_k(b, p, k), p, columns), total);
    return total;
}

INLINE void sum_strip(vector_t *sums, const __global A_t *a, b_cursor b, const gemm_args *p,
                      int columns)
{
    NO_UNROLL
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = sum_columns(a, b_next_n(b, p, v * WIDTH), p, columns - v * WIDTH);
}

#else

/*
 * A strip of a packed B is one panel, and so one stream of memory. Prefetch what lies a fixed
 * distance after `count` of its vectors, from vector `first` on.
 */
INLINE void prefetch_panel(b_cursor b, int first, int count)
{
    UNROLL
    for (int at = 0; at < STREAMS * B_VECTOR_BYTES; at += CACHE_LINE)
        if (at < count * B_VECTOR_BYTES)
            FETCH_NEAR(B_ADDRESS(b) + (first + VECTORS_AHEAD) * B_VECTOR_BYTES + at);
}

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
        if (B_IS_PACKED)
            prefetch_panel(b_next_k(b, p, k), v * rows, rows);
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
                      int columns)
{
    index_t whole = p->k / STREAMS * STREAMS, k = 0;
#if USES_KAHAN
    vector_t totals[STRIP_VECTORS];
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        totals[v] = 0;
    while (k < whole) {
        for (index_t end = least(k + KAHAN_BLOCK, whole); k < end; k += STREAMS)
            add_rows(sums, a, b, p, k, STREAMS, columns);
        for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
            sums[v] = kahan_add(&totals[v], sums[v]);
    }
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = totals[v];
#else
    for (; k < whole; k += STREAMS)
        add_rows(sums, a, b, p, k, STREAMS, columns);
#endif
    for (k = whole; k < p->k; k++)
        add_rows(sums, a, b, p, k, 1, columns);
}

#endif

__kernel void gemv(GEMM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t strip = get_global_id(0);
    index_t strips = (p.n + p.strip_columns - 1) / p.strip_columns;
    gemm_origins at = gemm_origins_of(&p, strip / strips);
    index_t first = strip % strips * p.strip_columns;
    int columns = least(p.n - first, p.strip_columns);

    vector_t sums[STRIP_VECTORS];
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = 0;
    sum_strip(sums, a + at.a, b_seek(b + at.b, &p, first), &p, columns);

    NO_UNROLL
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        gemm_epilogue(sums[v], 0, first + v * WIDTH, &p, at, out, bias, residual, act);
    KERNEL_EXIT
}
