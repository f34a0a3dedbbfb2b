/*
 * Packing a panel of B into local memory for cpu.cl, one chunk of K at a time. It works for any
 * loader with a b_cursor. A panel has TILE_VECTORS vectors for each k. Lanes past the last column
 * are zero, since a stray denormal there would slow the tile down.
 */
#include "ops/gemm/gemm.cl"

#if !defined(B_PACKS_ITS_PANELS) && !B_ALONG_K

INLINE void b_pack_panel(__local vector_t *panel, const __global B_t *b, const gemm_args *p,
                         index_t origin, n_range columns, k_range chunk)
{
    b_cursor at = b_next_k(b_seek(b + origin, p, columns.first), p, chunk.first);
    int whole = b_has_adjacent_columns(p) ? columns.count / WIDTH : 0;
    for (int k = 0; k < chunk.count; k++, at = b_next_k(at, p, 1), panel += TILE_VECTORS) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            if (v < whole)
                panel[v] = b_load(at, v);
        NO_UNROLL
        for (int v = whole; v < columns.vectors; v++) {
            int lanes = least(columns.count - v * WIDTH, WIDTH);
            b_cursor from = b_next_n(at, p, v * WIDTH);
            panel[v] = keep_first_lanes(
                b_can_overrun(from, p, b) ? b_load(from, 0) : b_gather(from, p, lanes), lanes);
        }
    }
}

#elif B_ALONG_K

/* Transpose a square in registers. Each round moves one bit of the lane's index to the vector's. */
INLINE void transpose(vector_t x[WIDTH])
{
    UNROLL
    for (int round = 1; round < WIDTH; round *= 2) {
        vector_t y[WIDTH];
        UNROLL
        for (int i = 0; i < WIDTH / 2; i++) {
            y[i] = (vector_t)(x[2 * i].even, x[2 * i + 1].even);
            y[i + WIDTH / 2] = (vector_t)(x[2 * i].odd, x[2 * i + 1].odd);
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            x[i] = y[i];
    }
}

INLINE void b_pack_panel(__local vector_t *panel, const __global B_t *b, const gemm_args *p,
                         index_t origin, n_range columns, k_range chunk)
{
    for (int v = 0; v < columns.vectors; v++) {
        b_cursor from = b_next_k(b_seek(b + origin, p, columns.first + v * WIDTH), p, chunk.first);
        int lanes = least(columns.count - v * WIDTH, WIDTH), k = 0;
        for (; k + WIDTH <= chunk.count; k += WIDTH) {
            vector_t square[WIDTH];
            UNROLL
            for (int i = 0; i < WIDTH; i++)
                square[i] = i < lanes ? b_load(b_next_k(b_next_n(from, p, i), p, k), 0) : 0;
            transpose(square);
            UNROLL
            for (int i = 0; i < WIDTH; i++)
                panel[(k + i) * TILE_VECTORS + v] = square[i];
        }
        NO_UNROLL
        for (; k < chunk.count; k++)
            panel[k * TILE_VECTORS + v] =
                keep_first_lanes(b_gather(b_next_k(from, p, k), p, lanes), lanes);
    }
}

#endif
