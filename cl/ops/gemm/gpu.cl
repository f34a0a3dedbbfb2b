/*
 * GEMM in the gpu schedule. A work-group of THREADS_M by THREADS_N makes one tile of the result. It
 * stages TILE_K steps of A and B in local memory at a time, and each work-item accumulates
 * ITEM_ROWS rows of one vector in registers. The next tiles of A and B are fetched while it
 * multiplies. With USES_KAHAN it keeps as many totals too.
 *
 * The code for A and B is the same, and says "line" for a row of A or a column of B.
 */
#include "lib/launch.cl"
#include "ops/gemm/gemm.cl"

#define THREADS (THREADS_M * THREADS_N)
#define ITEM_ROWS (ITEM_VECTORS * WIDTH)

/* Vectors for each k. One of padding spares a transposing store its bank conflicts. */
#define A_VECTORS (THREADS_M * ITEM_VECTORS)
#define B_VECTORS THREADS_N
#define PADDED(vectors) ((vectors) + 1)

/* The vectors of an operand that each work-item stages. */
#define ROUNDS(is_a) (TILE_K * ((is_a) ? A_VECTORS : B_VECTORS) / THREADS)

/* Where one of them starts in the tile. Neighbouring work-items have neighbouring vectors. */
typedef struct {
    int line, k;
} tile_position;

INLINE tile_position position_of(bool is_a, int round)
{
    const uint vectors = is_a ? A_VECTORS : B_VECTORS;
    uint i = round * THREADS + get_local_id(0);
    if (is_a ? A_ALONG_K : B_ALONG_K)
        return (tile_position){i / (TILE_K / WIDTH), i % (TILE_K / WIDTH) * WIDTH};
    return (tile_position){i % vectors * WIDTH, i / vectors};
}

/* How many lanes of the vector at (line, k) lie within the operand. */
INLINE int lanes_from(bool is_a, const gemm_args *p, index_t line, index_t k)
{
    index_t lines_left = (is_a ? p->m : p->n) - line, k_left = p->k - k;
    if (lines_left <= 0 || k_left <= 0)
        return 0;
    return least((is_a ? A_ALONG_K : B_ALONG_K) ? k_left : lines_left, WIDTH);
}

INLINE void fetch(vector_t *fetched, bool is_a, const __global A_t *a, const __global B_t *b,
                  const gemm_args *p, index_t first_line, index_t first_k)
{
    UNROLL
    for (int round = 0; round < ROUNDS(is_a); round++) {
        tile_position s = position_of(is_a, round);
        index_t line = first_line + s.line, k = first_k + s.k;
        int lanes = lanes_from(is_a, p, line, k);
        fetched[round] = 0;
        if (lanes > 0)
            fetched[round] = is_a ? a_fetch(a, p, line, k, lanes) : b_fetch(b, p, line, k, lanes);
    }
}

/* Store fetched vectors in the local tile, as [k][line]. What lies past the operand is zero. */
INLINE void stage(__local vector_t *staged, const vector_t *fetched, bool is_a, const gemm_args *p,
                  index_t first_line, index_t first_k)
{
    const int stride = PADDED(is_a ? A_VECTORS : B_VECTORS);
    UNROLL
    for (int round = 0; round < ROUNDS(is_a); round++) {
        tile_position s = position_of(is_a, round);
        vector_t x = keep_first_lanes(fetched[round],
                                      lanes_from(is_a, p, first_line + s.line, first_k + s.k));
        if (is_a ? A_ALONG_K : B_ALONG_K) {
            lane_t lanes[WIDTH];
            TO_LANES(lanes, x);
            UNROLL
            for (int lane = 0; lane < WIDTH; lane++)
                ((__local lane_t *)&staged[(s.k + lane) * stride])[s.line] = lanes[lane];
        } else {
            staged[s.k * stride + s.line / WIDTH] = x;
        }
    }
}

/* `a_tile` and `b_tile` point to this work-item's vectors for the first k. */
INLINE void multiply_staged(vector_t sums[ITEM_ROWS], const __local vector_t *a_tile,
                            const __local vector_t *b_tile)
{
    UNROLL
    for (int k = 0; k < TILE_K; k++) {
        vector_t columns = b_tile[k * PADDED(B_VECTORS)];
        UNROLL
        for (int v = 0; v < ITEM_VECTORS; v++) {
            vector_t column = a_tile[k * PADDED(A_VECTORS) + v];
            lane_t rows[WIDTH];
            TO_LANES(rows, column);
            UNROLL
            for (int r = 0; r < WIDTH; r++)
                sums[v * WIDTH + r] = multiply_add(rows[r], columns, sums[v * WIDTH + r]);
        }
    }
}

__kernel void gemm_gpu(GEMM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    __local vector_t a_tile[TILE_K * PADDED(A_VECTORS)], b_tile[TILE_K * PADDED(B_VECTORS)];
    const int tile_rows = A_VECTORS * WIDTH, tile_columns = B_VECTORS * WIDTH;
    index_t tiles_n = (p.n + tile_columns - 1) / tile_columns;
    index_t tiles_m = (p.m + tile_rows - 1) / tile_rows;
    index_t group = group_number();
    gemm_chunk chunk = gemm_chunk_of(&p, &group);
    index_t row = group / tiles_n % tiles_m * tile_rows, column = group % tiles_n * tile_columns;
    gemm_origins at = gemm_origins_of(&p, group / tiles_n / tiles_m);
    at.out += chunk.out;
    int y = get_local_id(0) / THREADS_N, x = get_local_id(0) % THREADS_N;

    vector_t sums[ITEM_ROWS], totals[ITEM_ROWS];
    UNROLL
    for (int r = 0; r < ITEM_ROWS; r++)
        sums[r] = totals[r] = 0;
    /* The first round has nothing to multiply, and the last nothing to fetch. */
    NO_UNROLL
    for (index_t k = chunk.first; k < chunk.end + TILE_K; k += TILE_K) {
        vector_t next_a[ROUNDS(true)], next_b[ROUNDS(false)];
        fetch(next_a, true, a + at.a, b, &p, row, k);
        fetch(next_b, false, a, b + at.b, &p, column, k);
        if (k > chunk.first)
            multiply_staged(sums, a_tile + y * ITEM_VECTORS, b_tile + x);
        if (USES_KAHAN && k % KAHAN_BLOCK == 0) {
            UNROLL
            for (int r = 0; r < ITEM_ROWS; r++)
                sums[r] = kahan_add(&totals[r], sums[r]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        stage(a_tile, next_a, true, &p, row, k);
        stage(b_tile, next_b, false, &p, column, k);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (USES_KAHAN) {
        UNROLL
        for (int r = 0; r < ITEM_ROWS; r++)
            sums[r] = FN(op_add)(totals[r], sums[r]);
    }

    /* Shifting the sums keeps them in registers, with one copy of the epilogue. */
    row += y * ITEM_ROWS;
    column += x * WIDTH;
    int rows = column < p.n ? least(p.m - row, ITEM_ROWS) : 0;
    NO_UNROLL
    for (int r = 0; r < rows; r++) {
        gemm_epilogue(sums[0], row + r, column, &p, at, out, bias, residual, act);
        UNROLL
        for (int i = 1; i < ITEM_ROWS; i++)
            sums[i - 1] = sums[i];
    }
    KERNEL_EXIT
}
