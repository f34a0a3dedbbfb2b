/*
 * A thin GEMM in the gpu schedule: M is at most ROWS, which is 1 for a GEMV. Its cost is that of
 * reading B, so B is read once, in place. A is small, and comes from the cache.
 *
 * A row group makes one vector of every row of the result, and its threads share a chunk of K.
 * There are at least M of them, and none has more than KAHAN_BLOCK terms, so they add plainly.
 */
#include "ops/gemm/gemm.cl"
#include "ops/gemm/group_sum.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

/*
 * Rows are taken in bundles, and a branch skips any that is past the last row. That also keeps a
 * compiler from loading for all rows at once, for which there are too few registers.
 */
#define BUNDLE (ROWS < 4 ? ROWS : 4)

/*
 * Rows past the last repeat it. Each address follows from the one before, or a compiler would keep
 * them all in registers.
 */
INLINE const __global A_t *next_row(const __global A_t *a, const gemm_args *p, int row)
{
    return a + (row + 1 < p->m ? p->a.row_stride : 0);
}

/* WIDTH rows of B from the cursor on. Columns past the last repeat it. */
INLINE void load_block(vector_t block[WIDTH], b_cursor b, const gemm_args *p, int columns)
{
#if B_ALONG_K
    lane_t transposed[WIDTH][WIDTH];
    UNROLL
    for (int n = 0; n < WIDTH; n++) {
        vector_t loaded = b_load(b_next_n(b, p, least(n, columns - 1)), 0);
        lane_t column[WIDTH];
        TO_LANES(column, loaded);
        UNROLL
        for (int k = 0; k < WIDTH; k++)
            transposed[k][n] = column[k];
    }
    UNROLL
    for (int k = 0; k < WIDTH; k++)
        block[k] = FROM_LANES(vector_t, transposed[k]);
#else
    UNROLL
    for (int k = 0; k < WIDTH; k++)
        block[k] = b_load(b_next_k(b, p, k), 0);
#endif
}

/* Add WIDTH terms to each sum, from k on. */
INLINE void add_block(vector_t sums[ROWS], const __global A_t *a, b_cursor b, const gemm_args *p,
                      index_t k, int columns)
{
    vector_t block[WIDTH];
    load_block(block, b_next_k(b, p, k), p, columns);
    a += k * p->a.column_stride;
    UNROLL
    for (int first = 0; first < ROWS; first += BUNDLE) {
        if (first > 0 && first >= p->m)
            continue;
        UNROLL
        for (int j = 0; j < BUNDLE; j++) {
            int r = first + j;
            vector_t loaded = a_load(a, p, 0);
            a = next_row(a, p, r);
            lane_t x[WIDTH];
            TO_LANES(x, loaded);
            UNROLL
            for (int i = 0; i < WIDTH; i++)
                sums[r] = multiply_add(x[i], block[i], sums[r]);
        }
    }
}

/* Add term k alone, which works with any strides and any count of columns. */
INLINE void add_term(vector_t sums[ROWS], const __global A_t *a, b_cursor b, const gemm_args *p,
                     index_t k, int columns)
{
    vector_t y = b_gather(b_next_k(b, p, k), p, columns);
    a += k * p->a.column_stride;
    UNROLL
    for (int r = 0; r < ROWS; a = next_row(a, p, r++))
        sums[r] = multiply_add(a_broadcast(a, p, 0), y, sums[r]);
}

/* sums[row], without an index that is not a constant. */
INLINE vector_t select_row(const vector_t sums[ROWS], int row)
{
    vector_t chosen = sums[0];
    UNROLL
    for (int r = 1; r < ROWS; r++)
        chosen = select_lanes(-(int)(r == row), sums[r], chosen);
    return chosen;
}

/* Thread r gets the row group's total for row r. */
INLINE vector_t reduce_rows(const vector_t sums[ROWS], row_group t, int rows SCRATCH_PARAMETER)
{
    vector_t own = 0;
    NO_UNROLL
    for (int r = 0; r < rows; r++) {
        vector_t total = group_reduce(t, select_row(sums, r), 0 SCRATCH_ARGUMENT);
        own = select_lanes(-(int)(r == t.thread), total, own);
    }
    return own;
}

__kernel void gemm_thin(GEMM_PARAMETERS SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    row_group t = join_row_group(p.row_groups.threads, p.row_groups.spacing);
    /* A row group without work sums nothing, but must reach the barriers. */
    bool has_work = t.number < p.row_groups.count;
    index_t task = least(t.number, p.row_groups.count - 1), vectors = (p.n + WIDTH - 1) / WIDTH;
    index_t column = task % vectors * WIDTH;
    task /= vectors;
    gemm_chunk chunk = gemm_chunk_of(&p, &task);
    gemm_origins at = gemm_origins_of(&p, task);
    at.out += chunk.out;
    chunk.end = has_work ? chunk.end : chunk.first;

    int columns = least(p.n - column, WIDTH);
    b_cursor strip = b_seek(b + at.b, &p, column);
    bool has_blocks = B_ALONG_K || (b_has_adjacent_columns(&p) && columns == WIDTH);
    index_t blocks_end = has_blocks ? chunk.end / WIDTH * WIDTH : chunk.first;

    vector_t sums[ROWS];
    UNROLL
    for (int r = 0; r < ROWS; r++)
        sums[r] = 0;
    NO_UNROLL
    for (index_t k = chunk.first + t.thread * WIDTH; k < blocks_end; k += t.size * WIDTH)
        add_block(sums, a + at.a, strip, &p, k, columns);
    NO_UNROLL
    for (index_t k = blocks_end + t.thread; k < chunk.end; k += t.size)
        add_term(sums, a + at.a, strip, &p, k, columns);

    vector_t total = reduce_rows(sums, t, ROWS == 1 ? 1 : p.m SCRATCH_ARGUMENT);
    if (has_work && t.thread < p.m)
        gemm_epilogue(total, t.thread, column, &p, at, out, bias, residual, act);
    KERNEL_EXIT
}
