/*
 * The form that stages each step in local memory. The work-group fetches each element once, and
 * neighbouring work-items fetch neighbouring vectors.
 */
#include "ops/gemm/tile/tile.cl"

/* A work-item keeps to one k of the step, so that all its fetches share what depends on that. */
#define FETCH_LINES(is_a) (TILE_K * TILE_VECTORS(is_a) / THREADS)
#define FETCH_KS(is_a) 1

/* The work-items that fetch side by side in memory. */
#define RUN(is_a) (ALONG_K(is_a) ? TILE_K / WIDTH : THREADS / TILE_K)

INLINE int fetch_line(bool is_a, int i)
{
    uint id = get_local_id(0);
    return ALONG_K(is_a) ? (i * THREADS + id) / RUN(is_a)
                         : (i * RUN(is_a) + id % RUN(is_a)) * WIDTH;
}

INLINE int fetch_k(bool is_a)
{
    uint id = get_local_id(0);
    return ALONG_K(is_a) ? id % RUN(is_a) * WIDTH : id / RUN(is_a);
}

/* A vector of padding spreads the stores over the banks. */
#define TILE_STRIDE(is_a) (TILE_VECTORS(is_a) + 1)
#define TILE_LENGTH(is_a) (TILE_K * TILE_STRIDE(is_a))
#define TILE_SPACE __local
typedef vector_t tile_t;

INLINE void tile_put(__local tile_t *tile, bool is_a, int i, int j, vector_t x)
{
    uint k = fetch_k(is_a);
    if (ALONG_K(is_a)) {
        uint line = fetch_line(is_a, i);
        lane_t lanes[WIDTH];
        TO_LANES(lanes, x);
        UNROLL
        for (int lane = 0; lane < WIDTH; lane++)
            ((__local lane_t *)tile)[(k + lane) * TILE_STRIDE(is_a) * WIDTH + line] = lanes[lane];
    } else {
        tile[k * TILE_STRIDE(is_a) + (uint)get_local_id(0) % RUN(is_a) + i * RUN(is_a)] = x;
    }
}

INLINE vector_t tile_get(const __local tile_t *tile, bool is_a, int k, int v)
{
    return tile[k * TILE_STRIDE(is_a) + item_vector(is_a, v)];
}
