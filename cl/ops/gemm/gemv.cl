/*
 * A row times a matrix, in both schedules. Each element of the matrix is used once, so it is read
 * where it lies, in the order of memory. A row group makes a strip of up to STRIP_VECTORS vectors
 * of the result, and its threads share the depth. If IS_LONG, each sums its share in blocks.
 */
#include "ops/gemm/gemm.cl"
#include "ops/gemm/group_sum.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

#define STRIP_COLUMNS(p) ((p).work[0])
#define STRIP_COUNT(p) ((p).work[1]) /* In the whole batch. */
#define ROW_GROUP_SIZE(p) ((p).work[2])
#define ROW_GROUP_SPACING(p) ((p).work[3])

/* Rows or columns of the matrix that are read side by side. */
#define STREAMS (WIDTH < 8 ? WIDTH : 8)

#if B_FORM == ALONG_DEPTH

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

/* Over whole vectors of depth, from `start` to below `end`. Columns past the last repeat it. */
INLINE vector_t sum_block(const __global A_t *a, const __global B_t *b, const gemm_args *p,
                          row_group t, int columns, index_t start, index_t end)
{
    index_t stride = p->a.column_stride;
    vector_t sums[WIDTH];
    UNROLL
    for (int first = 0; first < WIDTH; first += STREAMS) {
        UNROLL
        for (int i = 0; i < STREAMS; i++)
            sums[first + i] = 0;
        for (index_t k = start; k < end && first < columns; k += t.size * WIDTH) {
            vector_t x = LOAD(A, a + k * stride, stride, WIDTH);
            UNROLL
            for (int i = 0; i < STREAMS; i++) {
                index_t column = least(first + i, columns - 1);
                sums[first + i] = multiply_add(
                    x, LOAD_B(b + column * p->b.column_stride + k, 1, WIDTH), sums[first + i]);
            }
        }
    }
    return sum_each(sums);
}

INLINE vector_t sum_columns(const __global A_t *a, const __global B_t *b, const gemm_args *p,
                            row_group t, int columns)
{
    index_t whole = p->k / WIDTH * WIDTH, stride = p->a.column_stride;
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
        total = multiply_add(LOAD_A_STRIDED(a + k * stride, 0, 1),
                             LOAD_B_STRIDED(b + k, p->b.column_stride, columns), total);
    return total;
}

INLINE void sum_strip(vector_t *sums, const __global A_t *a, const __global B_t *b,
                      const gemm_args *p, row_group t, int columns)
{
    NO_UNROLL
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = sum_columns(a, b + v * WIDTH * p->b.column_stride, p, t, columns - v * WIDTH);
}

#else

/* Add `rows` rows, a constant number, from row k on. */
INLINE void add_rows(vector_t *sums, const __global A_t *a, const __global B_t *b,
                     const gemm_args *p, index_t k, int rows, int columns)
{
    index_t stride = p->b.column_stride, k_stride = p->b.row_stride;
    vector_t x[STREAMS];
    UNROLL
    for (int i = 0; i < STREAMS; i++)
        if (i < rows)
            x[i] = LOAD_A_STRIDED(a + (k + i) * p->a.column_stride, 0, 1);

    NO_UNROLL
    for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++) {
        const __global B_t *from = b + k * k_stride + v * WIDTH * stride;
        int lanes = least(columns - v * WIDTH, WIDTH);
        vector_t sum = sums[v];
        if (stride == 1 && lanes == WIDTH) {
            UNROLL
            for (int i = 0; i < STREAMS; i++)
                if (i < rows)
                    sum = multiply_add(x[i], LOAD_B(from + i * k_stride, 1, WIDTH), sum);
        } else {
            NO_UNROLL
            for (int i = 0; i < rows; i++)
                sum = multiply_add(LOAD_A_STRIDED(a + (k + i) * p->a.column_stride, 0, 1),
                                   LOAD_B_STRIDED(from + i * k_stride, stride, lanes), sum);
        }
        sums[v] = sum;
    }
}

INLINE void sum_strip(vector_t *sums, const __global A_t *a, const __global B_t *b,
                      const gemm_args *p, row_group t, int columns)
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
    row_group t = join_row_group(ROW_GROUP_SIZE(p), ROW_GROUP_SPACING(p));
    /* A row group without work repeats the last, since it must reach the barriers. */
    index_t strip = least(t.number, STRIP_COUNT(p) - 1);
    index_t strips = (p.n + STRIP_COLUMNS(p) - 1) / STRIP_COLUMNS(p);
    gemm_origins at = gemm_origins_of(&p, strip / strips);
    index_t first = strip % strips * STRIP_COLUMNS(p);
    int columns = least(p.n - first, STRIP_COLUMNS(p));

    vector_t sums[STRIP_VECTORS];
    sums[0] = 0;
    for (int v = 1; v < STRIP_VECTORS && v * WIDTH < columns; v++)
        sums[v] = 0;
    sum_strip(sums, a + at.a, b + at.b + column_place(&p, first), &p, t, columns);

    /* Only the gpu schedule has row groups, and there a strip is one vector. */
    sums[0] = group_reduce(t, sums[0], 0 SCRATCH_ARGUMENT);
    if (t.thread == 0 && t.number == strip) {
        NO_UNROLL
        for (int v = 0; v < STRIP_VECTORS && v * WIDTH < columns; v++)
            gemm_epilogue(sums[v], 0, first + v * WIDTH, &p, at, out, bias, act);
    }
    WATCH_LOOPS
}
