/*
 * GEMM in the gpu schedule. A work-group makes one tile of the result, for one chunk of K.
 * tile/tile.cl has the tile's shape, and the host has included a form: IS_STAGED says which.
 *
 * All tiles run the same main loop, which has no division and no path for the edges. Lines past an
 * operand's last repeat it, and their sums are never stored. Terms past K are zeros, and other
 * chunks are whole steps.
 */
#include "lib/launch.cl"
#include "ops/gemm/tile/tile.cl"

/* Vectors of sums, row by row. */
#define ITEM_SUMS (ITEM_ROWS * ITEM_VECTORS(false))

/* Where this work-item fetches next. */
typedef struct {
    a_line a_lines[FETCH_LINES(true)];
    b_line b_lines[FETCH_LINES(false)];
    a_walk a_k;
    b_walk b_k;
} fetcher;

#define FETCH_COUNT(is_a) (FETCH_KS(is_a) * FETCH_LINES(is_a))
#define FETCH_STEP(is_a) (TILE_K / FETCH_KS(is_a))

/* The line on which a fetch starts, moved back within the operand if it is past it. */
INLINE index_t line_within(bool is_a, const gemm_args *p, index_t first, int i)
{
    index_t last = (is_a ? p->m : p->n) - 1;
    return least(first + fetch_line(is_a, i), ALONG_K(is_a) ? last : last & -WIDTH);
}

INLINE void start_fetching(fetcher *f, const gemm_args *p, gemm_origins at, index_t row,
                           index_t column, index_t k)
{
    UNROLL
    for (int i = 0; i < FETCH_LINES(true); i++)
        a_line_at(&f->a_lines[i], p, at.a, line_within(true, p, row, i));
    UNROLL
    for (int i = 0; i < FETCH_LINES(false); i++)
        b_line_at(&f->b_lines[i], p, at.b, line_within(false, p, column, i));
    a_walk_from(&f->a_k, p, k + fetch_k(true), FETCH_STEP(true));
    b_walk_from(&f->b_k, p, k + fetch_k(false), FETCH_STEP(false));
}

/* Fetch one step, and move on to the next. */
INLINE void fetch(a_stored *next_a, b_stored *next_b, fetcher *f, const __global A_t *a,
                  const __global B_t *b, const gemm_args *p)
{
    UNROLL
    for (int j = 0; j < FETCH_KS(true); j++, a_walk_on(&f->a_k, p)) {
        UNROLL
        for (int i = 0; i < FETCH_LINES(true); i++)
            a_fetch(&next_a[j * FETCH_LINES(true) + i], a, p, &f->a_lines[i], &f->a_k);
    }
    UNROLL
    for (int j = 0; j < FETCH_KS(false); j++, b_walk_on(&f->b_k, p)) {
        UNROLL
        for (int i = 0; i < FETCH_LINES(false); i++)
            b_fetch(&next_b[j * FETCH_LINES(false) + i], b, p, &f->b_lines[i], &f->b_k);
    }
}

INLINE void put_step(TILE_SPACE tile_t *a_tile, TILE_SPACE tile_t *b_tile, const a_stored *next_a,
                     const b_stored *next_b)
{
    UNROLL
    for (int i = 0; i < FETCH_COUNT(true); i++)
        tile_put(a_tile, true, i % FETCH_LINES(true), i / FETCH_LINES(true), a_widen(&next_a[i]));
    UNROLL
    for (int i = 0; i < FETCH_COUNT(false); i++)
        tile_put(b_tile, false, i % FETCH_LINES(false), i / FETCH_LINES(false),
                 b_widen(&next_b[i]));
}

/* Of the work-item's rows and columns at one k. */
INLINE void add_outer_product(vector_t *sums, const TILE_SPACE tile_t *a_tile,
                              const TILE_SPACE tile_t *b_tile, int k)
{
    vector_t columns[ITEM_VECTORS(false)];
    UNROLL
    for (int v = 0; v < ITEM_VECTORS(false); v++)
        columns[v] = tile_get(b_tile, false, k, v);
    UNROLL
    for (int v = 0; v < ITEM_VECTORS(true); v++) {
        vector_t x = tile_get(a_tile, true, k, v);
        lane_t rows[WIDTH];
        TO_LANES(rows, x);
        UNROLL
        for (int i = 0; i < WIDTH * ITEM_VECTORS(false); i++) {
            int at = v * WIDTH * ITEM_VECTORS(false) + i;
            sums[at] = multiply_add(rows[i / ITEM_VECTORS(false)], columns[i % ITEM_VECTORS(false)],
                                    sums[at]);
        }
    }
}

INLINE void multiply_step(vector_t *sums, const TILE_SPACE tile_t *a_tile,
                          const TILE_SPACE tile_t *b_tile)
{
    UNROLL
    for (int k = 0; k < TILE_K; k++)
        add_outer_product(sums, a_tile, b_tile, k);
}

/*
 * The staged form multiplies one step while the next is in flight. So it takes one more iteration,
 * and its first has nothing to multiply.
 */
INLINE void sum_chunk(vector_t *sums, fetcher *f, TILE_SPACE tile_t *a_tile,
                      TILE_SPACE tile_t *b_tile, const __global A_t *a, const __global B_t *b,
                      const gemm_args *p, gemm_chunk chunk)
{
    vector_t totals[ITEM_SUMS];
    UNROLL
    for (int i = 0; i < ITEM_SUMS; i++)
        sums[i] = totals[i] = 0;
    index_t k = chunk.first, end = chunk.end + IS_STAGED * TILE_K;
    do {
        NO_UNROLL
        for (index_t stop = USES_KAHAN ? least(k + KAHAN_BLOCK, end) : end; k < stop; k += TILE_K) {
            a_stored next_a[FETCH_COUNT(true)];
            b_stored next_b[FETCH_COUNT(false)];
            fetch(next_a, next_b, f, a, b, p);
#if IS_STAGED
            if (k > chunk.first)
                multiply_step(sums, a_tile, b_tile);
            barrier(CLK_LOCAL_MEM_FENCE);
            put_step(a_tile, b_tile, next_a, next_b);
            barrier(CLK_LOCAL_MEM_FENCE);
#else
            put_step(a_tile, b_tile, next_a, next_b);
            multiply_step(sums, a_tile, b_tile);
#endif
        }
        UNROLL
        for (int i = 0; i < ITEM_SUMS * USES_KAHAN; i++)
            sums[i] = kahan_add(&totals[i], sums[i]);
    } while (USES_KAHAN && k < end);
    UNROLL
    for (int i = 0; i < ITEM_SUMS * USES_KAHAN; i++)
        sums[i] = FN(op_add)(totals[i], sums[i]);
}

/* Without a size, a compiler budgets registers for the largest work-group of the device. */
__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
gemm_gpu(GEMM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    TILE_SPACE tile_t a_tile[TILE_LENGTH(true)], b_tile[TILE_LENGTH(false)];
    const int tile_rows = TILE_VECTORS(true) * WIDTH, tile_columns = TILE_VECTORS(false) * WIDTH;
    index_t tiles_m = (p.m + tile_rows - 1) / tile_rows;
    index_t tiles_n = (p.n + tile_columns - 1) / tile_columns;
    index_t tile = group_number();
    gemm_chunk chunk = gemm_chunk_of(&p, &tile);
    index_t first_row = tile / tiles_n % tiles_m * tile_rows;
    index_t first_column = tile % tiles_n * tile_columns;
    gemm_origins at = gemm_origins_of(&p, tile / tiles_n / tiles_m);
    at.out += chunk.out;

    fetcher f;
    vector_t sums[ITEM_SUMS];
    start_fetching(&f, &p, at, first_row, first_column, chunk.first);
    sum_chunk(sums, &f, a_tile, b_tile, a, b, &p, chunk);

    /* Shifting the sums keeps them in registers, with one copy of the epilogue. */
    NO_UNROLL
    for (uint i = 0; i < ITEM_SUMS; i++) {
        index_t row = first_row + item_line(true, i / ITEM_VECTORS(false));
        index_t column = first_column + item_vector(false, i % ITEM_VECTORS(false)) * WIDTH;
        if (row < p.m && column < p.n)
            gemm_epilogue(sums[0], row, column, &p, at, out, bias, residual, act);
        UNROLL
        for (int j = 1; j < ITEM_SUMS; j++)
            sums[j - 1] = sums[j];
    }
    KERNEL_EXIT
}
