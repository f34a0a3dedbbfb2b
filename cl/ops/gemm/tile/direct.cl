/*
 * The form without local memory, for GPUs where that is no faster than the cache. Each work-item
 * fetches its own lines into registers, and shares them with its neighbours only through the cache.
 * TILE_K is WIDTH, so that the fetches make squares, whichever way an operand's vectors run.
 */
#include "ops/gemm/tile/tile.cl"

#define FETCH_LINES(is_a) (ITEM_VECTORS(is_a) * (ALONG_K(is_a) ? WIDTH : 1))
#define FETCH_KS(is_a) (ALONG_K(is_a) ? 1 : TILE_K)

INLINE int fetch_line(bool is_a, int i)
{
    return item_line(is_a, ALONG_K(is_a) ? i : i * WIDTH);
}

INLINE int fetch_k(bool is_a)
{
    return 0;
}

#define TILE_STRIDE(is_a) (ITEM_VECTORS(is_a) * WIDTH)
#define TILE_LENGTH(is_a) (TILE_K * TILE_STRIDE(is_a))
#define TILE_SPACE __private
typedef lane_t tile_t;

INLINE void tile_put(tile_t *tile, bool is_a, int i, int j, vector_t x)
{
    lane_t lanes[WIDTH];
    TO_LANES(lanes, x);
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++) {
        int k = ALONG_K(is_a) ? lane : j, line = ALONG_K(is_a) ? i : i * WIDTH + lane;
        tile[k * TILE_STRIDE(is_a) + line] = lanes[lane];
    }
}

INLINE vector_t tile_get(const tile_t *tile, bool is_a, int k, int v)
{
    lane_t lanes[WIDTH];
    UNROLL
    for (int lane = 0; lane < WIDTH; lane++)
        lanes[lane] = tile[k * TILE_STRIDE(is_a) + v * WIDTH + lane];
    return FROM_LANES(vector_t, lanes);
}
