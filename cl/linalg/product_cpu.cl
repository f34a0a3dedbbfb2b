/*
 * Products in the cpu schedule. A work-item makes one block of rows in one panel of columns.
 *
 * For each chunk of depth it packs the panel of b, which then stays in its core's cache, and sweeps
 * down the rows with a tile of TILE_ROWS by TILE_VECTORS registers. A tile takes so little of a
 * that a is read where it lies, unless it must be widened or gathered (STAGES_A).
 */
#include "linalg/pack.cl"
#include "linalg/stage.cl"

#define PANEL_COUNT(p) ((p).work[0])
#define BLOCK_COUNT(p) ((p).work[1])
#define CHUNK_DEPTH(p) ((p).work[2])

#define TILE_SIZE (TILE_ROWS * TILE_VECTORS)

#if STAGES_A
typedef const __local lane_t *tile_row;
#else
typedef const __global lane_t *tile_row;
#endif

#if B_FORM == PANELS
typedef const __global B_t *tile_panel;
#define PANEL_VECTOR(panel, i) LOAD_B((panel) + (i)*WIDTH, 1, WIDTH)
#else
typedef const __local vector_t *tile_panel;
#define PANEL_VECTOR(panel, i) (panel)[i]
#endif

typedef struct {
    tile_row rows[TILE_ROWS];
    index_t row_step;
    tile_panel panel;
    int depth;
    bool resumes; /* Whether `sums` holds those of earlier chunks. */
    __local vector_t *sums;
} tile;

/* `vectors` is a constant, so that every sum has a register. */
INLINE void multiply_tile(const tile *t, int vectors)
{
    vector_t sums[TILE_ROWS][TILE_VECTORS];
    UNROLL
    for (int i = 0; i < TILE_SIZE; i++)
        if (i % TILE_VECTORS < vectors)
            sums[i / TILE_VECTORS][i % TILE_VECTORS] = t->resumes ? t->sums[i] : 0;

    NO_UNROLL
    for (index_t k = 0, at = 0; k < t->depth; k++, at += t->row_step) {
        vector_t right[TILE_VECTORS];
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            if (v < vectors)
                right[v] = PANEL_VECTOR(t->panel, k * TILE_VECTORS + v);
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++) {
            vector_t left = t->rows[r][at];
            UNROLL
            for (int v = 0; v < TILE_VECTORS; v++)
                if (v < vectors)
                    sums[r][v] = add_product(left, right[v], sums[r][v]);
        }
    }

    UNROLL
    for (int i = 0; i < TILE_SIZE; i++)
        if (i % TILE_VECTORS < vectors)
            t->sums[i] = sums[i / TILE_VECTORS][i % TILE_VECTORS];
}

OUT_OF_LINE void multiply_any_tile(const tile *t, int vectors)
{
    UNROLL
    for (int constant_count = 1; constant_count <= TILE_VECTORS; constant_count++)
        if (vectors == constant_count)
            multiply_tile(t, constant_count);
}

/* Panels that are packed here share the vectors evenly, since a narrow tile is slow. */
INLINE strip strip_of(const product *p, index_t panel)
{
    index_t vectors =
        B_FORM == PANELS ? PANEL_COUNT(*p) * TILE_VECTORS : (p->columns + WIDTH - 1) / WIDTH;
    index_t each = vectors / PANEL_COUNT(*p), wider = vectors % PANEL_COUNT(*p);
    index_t first = (panel * each + least(panel, wider)) * WIDTH;
    int count = least((each + (panel < wider)) * WIDTH, p->columns - first);
    return (strip){first, count, (count + WIDTH - 1) / WIDTH};
}

/* Rows past the last repeat it. */
INLINE void find_rows(tile *t, const __global A_t *a, const product *p, index_t origin, index_t row,
                      int rows, chunk depth, __local lane_t *staged)
{
#if STAGES_A
    index_t pitch = CHUNK_DEPTH(*p) + WIDTH;
    stage_rows(staged, pitch, a, p, origin, row, rows, depth);
    tile_row next = staged;
    t->row_step = 1;
#else
    index_t pitch = p->a.row_stride;
    tile_row next = a + place_in(&p->a, origin, row, depth.first);
    t->row_step = p->a.column_stride;
#endif
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        t->rows[r] = next;
        next += r + 1 < rows ? pitch : 0;
    }
}

/* The bias of a panel's columns, for all rows if it is the same in each. */
typedef struct {
    const __global BIAS_t *first;
    vector_t of_columns[TILE_VECTORS];
} panel_bias;

INLINE void finish_tile(const __local vector_t *sums, __global OUT_t *out, const panel_bias *bias,
                        const product *p, numbers n, index_t row, int rows, strip columns)
{
    index_t stride = p->out.column_stride, bias_stride = p->bias.column_stride;
    bool is_by_row = HAS_BIAS && p->bias.row_stride != 0;
    int whole = stride == 1 && (!is_by_row || bias_stride == 0) ? columns.count / WIDTH : 0;
    const __global BIAS_t *row_bias = bias->first + row * p->bias.row_stride;
    out += row * p->out.row_stride;
    NO_UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            if (v < whole)
                finish(sums[v], is_by_row ? load_bias(row_bias, 0, 1) : bias->of_columns[v], n,
                       out + v * WIDTH, 1, WIDTH);
        NO_UNROLL
        for (int v = whole; v < columns.vectors; v++) {
            int lanes = least(columns.count - v * WIDTH, WIDTH);
            finish(sums[v],
                   is_by_row ? load_bias(row_bias + v * WIDTH * bias_stride, bias_stride, lanes)
                             : bias->of_columns[v],
                   n, out + v * WIDTH * stride, stride, lanes);
        }
        sums += TILE_VECTORS;
        out += p->out.row_stride;
        row_bias += p->bias.row_stride;
    }
}

/* `sums` has one tile if there is one chunk, and otherwise a block's. */
__kernel void multiply_blocks(PRODUCT_PARAMETERS, __local vector_t *restrict panel,
                              __local vector_t *restrict sums, __local lane_t *restrict staged)
{
    index_t item = get_global_id(0), block = item / PANEL_COUNT(p) % BLOCK_COUNT(p);
    origins at = origins_of(&p, item / PANEL_COUNT(p) / BLOCK_COUNT(p));
    strip columns = strip_of(&p, item % PANEL_COUNT(p));
    index_t tiles = (p.rows + TILE_ROWS - 1) / TILE_ROWS;
    index_t each = tiles / BLOCK_COUNT(p), taller = tiles % BLOCK_COUNT(p);
    index_t first_row = (block * each + least(block, taller)) * TILE_ROWS;
    index_t end_row = least(first_row + (each + (block < taller)) * TILE_ROWS, p.rows);

    out += place_in(&p.out, at.out, 0, columns.first);
    panel_bias biases;
    biases.first = bias + place_in(&p.bias, at.bias, 0, columns.first);
    NO_UNROLL
    for (int v = 0; v < columns.vectors; v++)
        biases.of_columns[v] =
            load_bias(biases.first + v * WIDTH * p.bias.column_stride, p.bias.column_stride,
                      least(columns.count - v * WIDTH, WIDTH));

    for (index_t done = 0; done < p.depth; done += CHUNK_DEPTH(p)) {
        chunk depth = {done, least(CHUNK_DEPTH(p), p.depth - done)};
        tile t = {.depth = depth.count, .resumes = done > 0, .sums = sums};
#if B_FORM == PANELS
        t.panel = b + at.b + columns.first * p.depth + done * p.panel;
#else
        pack_b(panel, b, &p, at.b, columns, depth);
        t.panel = panel;
#endif
        for (index_t row = first_row; row < end_row; row += TILE_ROWS) {
            int rows = least(end_row - row, TILE_ROWS);
            find_rows(&t, a, &p, at.a, row, rows, depth, staged);
            multiply_any_tile(&t, columns.vectors);
            if (done + depth.count == p.depth)
                finish_tile(t.sums, out, &biases, &p, n, row, rows, columns);
            t.sums += depth.count < p.depth ? TILE_SIZE : 0;
        }
    }
}
