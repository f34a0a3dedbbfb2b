/*
 * Products in the gpu schedule. A group of DOWN by ACROSS work-items makes one tile of the result.
 * It stages TILE_DEPTH steps of both factors in local memory at a time, and each work-item keeps
 * ITEM_VECTORS * WIDTH rows of one vector in registers. The next steps are on their way from global
 * memory while it multiplies. If IS_LONG it sums in blocks, and keeps as many totals too.
 *
 * A *line* is a row of a or a column of b.
 */
#include "lib/launch.cl"
#include "ops/gemm/gemm.cl"

#define ITEMS (DOWN * ACROSS)
#define ITEM_ROWS (ITEM_VECTORS * WIDTH)

/* Vectors for each step of depth. One more spreads a transposing store over the banks. */
#define A_VECTORS (DOWN * ITEM_VECTORS)
#define B_VECTORS ACROSS
#define PITCH(vectors) ((vectors) + 1)

/* Whether a factor's vectors run along its depth, rather than across its lines. */
#define A_IS_ALONG (A_FORM == ALONG_DEPTH || A_FORM == PATCHES)
#define B_IS_ALONG (B_FORM == ALONG_DEPTH)

#if HAS_PATCHES
/* False if the element is padding. */
INLINE bool find_in_patch(const patches *w, index_t pixel, index_t k, index_t *place)
{
    index_t taps = w->taps[0] * w->taps[1];
    index_t channel = A_FORM == PATCHES ? k % w->channels : k / taps;
    index_t tap = A_FORM == PATCHES ? k / w->channels : k % taps;
    int y = under_tap(w, 0, pixel / w->output_width, tap / w->taps[1]);
    int x = under_tap(w, 1, pixel % w->output_width, tap % w->taps[1]);
    *place = channel * w->channel_stride + y * w->pitch[0] + x * w->pitch[1];
    return IS_WITHIN(y, w->size[0]) && IS_WITHIN(x, w->size[1]);
}

INLINE vector_t fetch_patches(const __global IMAGE_t *image, const patches *w, index_t pixel,
                              index_t k, int lanes)
{
    index_t place;
    if (A_FORM == PATCHES && w->channels % WIDTH == 0)
        return find_in_patch(w, pixel, k, &place)
                   ? LOAD(IMAGE, image + place, w->channel_stride, WIDTH)
                   : 0;
    image_split x;
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        bool is_inside = A_FORM == PATCHES ? find_in_patch(w, pixel, k + i, &place)
                                           : find_in_patch(w, pixel + i, k, &place);
        x.lanes[i] = i < lanes && is_inside ? image[place] : 0;
    }
    return IMAGE_WIDEN(x.whole);
}
#endif

INLINE vector_t fetch_a(const __global A_t *a, const product *p, index_t row, index_t k, int lanes)
{
#if A_FORM == PATCHES
    return fetch_patches(a, &p->image, row, k, lanes);
#else
    return LOAD(A, a + row * p->a.row_stride + k * p->a.column_stride,
                A_IS_ALONG ? 1 : p->a.row_stride, lanes);
#endif
}

INLINE vector_t fetch_b(const __global B_t *b, const product *p, index_t column, index_t k,
                        int lanes)
{
#if B_FORM == PATCHES
    return fetch_patches(b, &p->image, column, k, lanes);
#else
    return LOAD(B, b + column_place(p, column) + k * p->b.row_stride,
                B_IS_ALONG ? 1 : p->b.column_stride, lanes);
#endif
}

/* The vectors of a factor that each work-item stages. */
#define ROUNDS(is_a) (TILE_DEPTH * ((is_a) ? A_VECTORS : B_VECTORS) / ITEMS)

/* Where one of them starts in the tile. Neighbouring work-items have neighbouring vectors. */
typedef struct {
    int line, k;
} spot;

INLINE spot spot_of(bool is_a, int round)
{
    const uint vectors = is_a ? A_VECTORS : B_VECTORS;
    uint i = round * ITEMS + get_local_id(0);
    if (is_a ? A_IS_ALONG : B_IS_ALONG)
        return (spot){i / (TILE_DEPTH / WIDTH), i % (TILE_DEPTH / WIDTH) * WIDTH};
    return (spot){i % vectors * WIDTH, i / vectors};
}

/* How many lanes of the vector there lie within the factor. */
INLINE int lanes_from(bool is_a, const product *p, index_t line, index_t k)
{
    index_t lines_left = (is_a ? p->rows : p->columns) - line, depth_left = p->depth - k;
    if (lines_left <= 0 || depth_left <= 0)
        return 0;
    return least((is_a ? A_IS_ALONG : B_IS_ALONG) ? depth_left : lines_left, WIDTH);
}

INLINE void fetch(vector_t *fetched, bool is_a, const __global A_t *a, const __global B_t *b,
                  const product *p, index_t first_line, index_t first_k)
{
    UNROLL
    for (int round = 0; round < ROUNDS(is_a); round++) {
        spot s = spot_of(is_a, round);
        index_t line = first_line + s.line, k = first_k + s.k;
        int lanes = lanes_from(is_a, p, line, k);
        fetched[round] = 0;
        if (lanes > 0)
            fetched[round] = is_a ? fetch_a(a, p, line, k, lanes) : fetch_b(b, p, line, k, lanes);
    }
}

/* What lies past the factor's ends is zero. */
INLINE void stage(__local vector_t *staged, const vector_t *fetched, bool is_a, const product *p,
                  index_t first_line, index_t first_k)
{
    const int pitch = PITCH(is_a ? A_VECTORS : B_VECTORS);
    UNROLL
    for (int round = 0; round < ROUNDS(is_a); round++) {
        spot s = spot_of(is_a, round);
        FN(split) x;
        x.whole =
            first_lanes(fetched[round], lanes_from(is_a, p, first_line + s.line, first_k + s.k));
        if (is_a ? A_IS_ALONG : B_IS_ALONG) {
            UNROLL
            for (int lane = 0; lane < WIDTH; lane++)
                ((__local lane_t *)&staged[(s.k + lane) * pitch])[s.line] = x.lanes[lane];
        } else {
            staged[s.k * pitch + s.line / WIDTH] = x.whole;
        }
    }
}

/* `left` and `right` are at this work-item's vectors of the first step. */
INLINE void multiply_staged(vector_t sums[ITEM_ROWS], const __local vector_t *left,
                            const __local vector_t *right)
{
    UNROLL
    for (int k = 0; k < TILE_DEPTH; k++) {
        vector_t columns = right[k * PITCH(B_VECTORS)];
        UNROLL
        for (int v = 0; v < ITEM_VECTORS; v++) {
            FN(split) rows = {left[k * PITCH(A_VECTORS) + v]};
            UNROLL
            for (int r = 0; r < WIDTH; r++)
                sums[v * WIDTH + r] = add_product(rows.lanes[r], columns, sums[v * WIDTH + r]);
        }
    }
}

__kernel void multiply_tiles(PRODUCT_PARAMETERS LOOP_WATCH_PARAMETER)
{
    __local vector_t left[TILE_DEPTH * PITCH(A_VECTORS)], right[TILE_DEPTH * PITCH(B_VECTORS)];
    const int tile_rows = A_VECTORS * WIDTH, tile_columns = B_VECTORS * WIDTH;
    index_t across = (p.columns + tile_columns - 1) / tile_columns;
    index_t down = (p.rows + tile_rows - 1) / tile_rows;
    index_t group = group_number();
    index_t row = group / across % down * tile_rows, column = group % across * tile_columns;
    origins at = origins_of(&p, group / across / down);
    int y = get_local_id(0) / ACROSS, x = get_local_id(0) % ACROSS;

    vector_t sums[ITEM_ROWS], totals[ITEM_ROWS];
    UNROLL
    for (int r = 0; r < ITEM_ROWS; r++)
        sums[r] = totals[r] = 0;
    /* The first round has nothing to multiply, and the last nothing to fetch. */
    NO_UNROLL
    for (index_t k = 0; k < p.depth + TILE_DEPTH; k += TILE_DEPTH) {
        vector_t next_left[ROUNDS(true)], next_right[ROUNDS(false)];
        fetch(next_left, true, a + at.a, b, &p, row, k);
        fetch(next_right, false, a, b + at.b, &p, column, k);
        if (k > 0)
            multiply_staged(sums, left + y * ITEM_VECTORS, right + x);
        if (IS_LONG && k % BLOCK_TERMS == 0) {
            UNROLL
            for (int r = 0; r < ITEM_ROWS; r++)
                sums[r] = carry_block(&totals[r], sums[r]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        stage(left, next_left, true, &p, row, k);
        stage(right, next_right, false, &p, column, k);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (IS_LONG) {
        UNROLL
        for (int r = 0; r < ITEM_ROWS; r++)
            sums[r] = FN(op_add)(totals[r], sums[r]);
    }

    /* The sums shift down, so that the loop holds one copy of the activation and no varying index.
     */
    row += y * ITEM_ROWS;
    column += x * WIDTH;
    int rows = column < p.columns ? least(p.rows - row, ITEM_ROWS) : 0;
    NO_UNROLL
    for (int r = 0; r < rows; r++) {
        finish_at(sums[0], row + r, column, &p, at, out, bias, n);
        UNROLL
        for (int i = 1; i < ITEM_ROWS; i++)
            sums[i - 1] = sums[i];
    }
    WATCH_LOOPS
}
