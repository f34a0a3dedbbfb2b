/*
 * The shape of gpu.cl's tile. A work-group is THREADS_M by THREADS_N, and each work-item sums
 * ITEM_ROWS by ITEM_COLUMNS elements, TILE_K terms at a time. The code for A and B is mostly the
 * same: it takes a constant `is_a`, and says "line" for a row of A or a column of B.
 *
 * How the operands get from the loaders to the sums is up to a form, staged.cl or direct.cl. In
 * each step a work-item fetches a vector on each of a few lines, at each of a few k. A form
 * defines:
 *
 *   FETCH_LINES(is_a), FETCH_KS(is_a)   how many. The k are TILE_K / FETCH_KS apart
 *   fetch_line(), fetch_k()             line i of the tile, and the first k of the step
 *   TILE_SPACE, tile_t, TILE_LENGTH     an array that holds an operand's step, as [k][line]
 *   tile_put()                          store the vector from line i and k number j
 *   tile_get()                          vector v of this work-item's lines, at one k
 */
#include "ops/gemm/gemm.cl"

#define THREADS (THREADS_M * THREADS_N)
#define ALONG_K(is_a) ((is_a) ? A_ALONG_K : B_ALONG_K)

/* Counted across the lines, for one k. */
#define ITEM_VECTORS(is_a) (((is_a) ? ITEM_ROWS : ITEM_COLUMNS) / WIDTH)
#define TILE_VECTORS(is_a) (((is_a) ? THREADS_M : THREADS_N) * ITEM_VECTORS(is_a))

/* Which of the tile's vectors is this work-item's vector v. Neighbours have neighbouring ones. */
INLINE int item_vector(bool is_a, int v)
{
    uint id = get_local_id(0);
    return is_a ? v * THREADS_M + id / THREADS_N : v * THREADS_N + id % THREADS_N;
}

INLINE int item_line(bool is_a, uint i)
{
    return item_vector(is_a, i / WIDTH) * WIDTH + i % WIDTH;
}
