/*
 * Products in the cpu schedule. A work-item makes one block of rows in one panel of columns.
 *
 * For each chunk of depth it packs the panel of b, which then stays in its core's cache, and sweeps
 * down the rows with a tile of TILE_ROWS by TILE_VECTORS registers. A tile takes so little of a
 * that a is read where it lies, unless it must be widened or gathered (STAGES_A). That is done tile
 * by tile, or for patches that overlap, once for the block (USES_BAND).
 *
 * If IS_LONG, each chunk is one of blocked_sum.cl's blocks.
 */
#include "lib/prefetch.cl"
#include "ops/gemm/band.cl"
#include "ops/gemm/pack.cl"
#include "ops/gemm/stage.cl"

#define PANEL_COUNT(p) ((p).work[0])
#define BLOCK_COUNT(p) ((p).work[1])
#define CHUNK_DEPTH(p) ((p).work[2])

#define TILE_SIZE (TILE_ROWS * TILE_VECTORS)
#define CACHE_LINE 64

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

/* The bias of a panel's columns, for all rows if it is the same in each. */
typedef struct {
    const __global BIAS_t *first;
    vector_t of_columns[TILE_VECTORS];
} panel_bias;

typedef struct {
    tile_row rows[TILE_ROWS];
    index_t row_step;
    tile_panel panel;
    int depth;
    bool resumes; /* Whether `sums` holds those of earlier chunks. */
    __local vector_t *sums;
    /* In a band, the rows' elements come in runs, with gaps between them. */
    index_t first_run, run, gap;
    /* Packed weights that a later tile needs, to fetch at this many bytes for each step. */
    const __global uchar *ahead;
    index_t ahead_step;
} tile;

/* `rows` and `vectors` are constants, so that every sum has a register. */
INLINE void add_step(vector_t sums[TILE_ROWS][TILE_VECTORS], const tile *t, index_t k, index_t at,
                     int rows, int vectors)
{
#if B_FORM == PANELS
    FETCH_FAR(t->ahead + k * t->ahead_step);
#endif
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
            if (r < rows && v < vectors)
                sums[r][v] = add_product(left, right[v], sums[r][v]);
    }
}

/* Where a tile's sums go if they are finished straight from its registers. */
typedef struct {
    bool is_direct;
    __global OUT_t *out; /* The panel's first column. */
    index_t pitch, bias_pitch, row;
    int rows, last_lanes;
    numbers attributes;
    panel_bias bias;
} ending;

INLINE void finish_directly(vector_t sums[TILE_ROWS][TILE_VECTORS], const ending *e, int rows,
                            int vectors)
{
    index_t pitch = e->pitch, bias_pitch = e->bias_pitch;
    int count = e->rows, last_lanes = e->last_lanes;
    numbers n = e->attributes;
    __global OUT_t *out = e->out + e->row * pitch;
    const __global BIAS_t *row_bias = e->bias.first + e->row * bias_pitch;
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        if (r >= rows || r >= count)
            continue;
        vector_t of_row = load_bias(row_bias + r * bias_pitch, 0, 1);
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            if (v < vectors)
                finish(sums[r][v], choose(-(int)(bias_pitch != 0), of_row, e->bias.of_columns[v]),
                       n, out + r * pitch + v * WIDTH, 1, v == vectors - 1 ? last_lanes : WIDTH);
    }
}

INLINE void multiply_tile(const tile *t, const ending *e, int rows, int vectors)
{
    vector_t sums[TILE_ROWS][TILE_VECTORS];
    UNROLL
    for (int i = 0; i < TILE_SIZE; i++)
        if (i / TILE_VECTORS < rows && i % TILE_VECTORS < vectors)
            sums[i / TILE_VECTORS][i % TILE_VECTORS] = t->resumes ? t->sums[i] : 0;

#if USES_BAND
    NO_UNROLL
    for (index_t k = 0, at = 0, end = t->first_run; k < t->depth; at += t->gap, end += t->run) {
        NO_UNROLL
        for (index_t stop = least(end, t->depth); k < stop; k++, at++)
            add_step(sums, t, k, at, rows, vectors);
    }
#else
    NO_UNROLL
    for (index_t k = 0, at = 0; k < t->depth; k++, at += t->row_step)
        add_step(sums, t, k, at, rows, vectors);
#endif

#if MAY_FINISH_DIRECTLY
    if (e->is_direct) {
        finish_directly(sums, e, rows, vectors);
        return;
    }
#endif
    UNROLL
    for (int i = 0; i < TILE_SIZE; i++)
        if (i / TILE_VECTORS < rows && i % TILE_VECTORS < vectors)
            t->sums[i] = sums[i / TILE_VECTORS][i % TILE_VECTORS];
}

OUT_OF_LINE void multiply_any_tile(const tile *t, const ending *e, int rows, int vectors)
{
    if (rows < TILE_ROWS && vectors == TILE_VECTORS) {
        multiply_tile(t, e, TILE_ROWS - 1, TILE_VECTORS);
        return;
    }
    UNROLL
    for (int constant_count = 1; constant_count <= TILE_VECTORS; constant_count++)
        if (vectors == constant_count)
            multiply_tile(t, e, TILE_ROWS, constant_count);
}

/* Part `i` of `count` things that are dealt into `parts`, the larger ones first. */
typedef struct {
    index_t first, count;
} portion;

INLINE portion portion_of(index_t count, index_t parts, index_t i)
{
    index_t each = count / parts, larger = count % parts;
    return (portion){i * each + least(i, larger), each + (i < larger)};
}

/* Panels that are packed here share the vectors evenly, since a narrow tile is slow. */
INLINE strip strip_of(const product *p, index_t panel)
{
    index_t vectors =
        B_FORM == PANELS ? PANEL_COUNT(*p) * TILE_VECTORS : (p->columns + WIDTH - 1) / WIDTH;
    portion own = portion_of(vectors, PANEL_COUNT(*p), panel);
    index_t first = own.first * WIDTH;
    int count = least(own.count * WIDTH, p->columns - first);
    return (strip){first, count, (count + WIDTH - 1) / WIDTH};
}

/* Rows past the last repeat it. */
#if USES_BAND
INLINE void find_rows(tile *t, const band *b, const product *p, index_t row, int rows, chunk depth)
{
    const patches *w = &p->image;
    t->run = w->taps[1] * w->channels;
    t->gap = w->dilation[0] * b->pitch - t->run;
    t->first_run = t->run - depth.first % t->run;
    index_t x = row % w->output_width, line = (row / w->output_width - b->first_y) * w->stride[0];
    tile_row start = b->lines + line * b->pitch + depth.first + depth.first / t->run * t->gap;
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        t->rows[r] = start + x * w->stride[1] * w->channels;
        if (r + 1 < rows && ++x == w->output_width) {
            x = 0;
            start += w->stride[0] * b->pitch;
        }
    }
}
#else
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
#endif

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

/* Carry a chunk's sums into the totals that follow them. After the last, they are the whole sums.
 */
OUT_OF_LINE void carry_tile(__local vector_t *sums, int rows, int vectors, bool is_first,
                            bool is_last)
{
    for (int r = 0; r < rows; r++, sums += TILE_VECTORS) {
        for (int v = 0; v < vectors; v++) {
            vector_t total = is_first ? 0 : sums[TILE_SIZE + v];
            vector_t rest = carry_block(&total, sums[v]);
            sums[v] = is_last ? total : rest;
            sums[TILE_SIZE + v] = total;
        }
    }
}

/* `sums` has one tile if there is one chunk, and otherwise a block's, with totals if IS_LONG. */
__kernel void multiply_blocks(PRODUCT_PARAMETERS, __local vector_t *restrict panel,
                              __local vector_t *restrict sums,
                              __local lane_t *restrict staged LOOP_WATCH_PARAMETER)
{
    index_t item = get_global_id(0), block = item / PANEL_COUNT(p) % BLOCK_COUNT(p);
    origins at = origins_of(&p, item / PANEL_COUNT(p) / BLOCK_COUNT(p));
    strip columns = strip_of(&p, item % PANEL_COUNT(p));
    portion own = portion_of(p.rows, BLOCK_COUNT(p), block);
    int tiles = (own.count + TILE_ROWS - 1) / TILE_ROWS;
    int least_rows = own.count / tiles, taller_tiles = own.count % tiles;
#if USES_BAND
    band image = stage_band(staged, a, &p, at.a, own.first, own.first + own.count - 1);
#endif

    ending e;
    e.out = out + place_in(&p.out, at.out, 0, columns.first);
    e.pitch = p.out.row_stride;
    e.bias_pitch = p.bias.row_stride;
    e.last_lanes = columns.count - (columns.vectors - 1) * WIDTH;
    e.attributes = n;
    bool is_plain =
        p.out.column_stride == 1 && (p.bias.row_stride == 0 || p.bias.column_stride == 0);
    e.bias.first = bias + place_in(&p.bias, at.bias, 0, columns.first);
    NO_UNROLL
    for (int v = 0; v < columns.vectors; v++)
        e.bias.of_columns[v] =
            load_bias(e.bias.first + v * WIDTH * p.bias.column_stride, p.bias.column_stride,
                      least(columns.count - v * WIDTH, WIDTH));

    for (index_t done = 0; done < p.depth; done += CHUNK_DEPTH(p)) {
        chunk depth = {done, least(CHUNK_DEPTH(p), p.depth - done)};
        tile t = {.depth = depth.count, .resumes = done > 0, .sums = sums};
#if B_FORM == PANELS
        t.panel = b + at.b + columns.first * p.depth + done * p.panel;
        /* The next chunk follows this one, even if it is the next panel's. */
        int step_bytes = TILE_VECTORS * WIDTH * sizeof(B_t);
        t.ahead = (const __global uchar *)t.panel + depth.count * step_bytes;
        t.ahead_step = least((step_bytes + tiles - 1) / tiles, CACHE_LINE);
#else
        pack_b(panel, b, &p, at.b, columns, depth);
        t.panel = panel;
#endif
        bool is_last = done + depth.count == p.depth;
        e.is_direct = MAY_FINISH_DIRECTLY & (is_last && is_plain && !IS_LONG);
        index_t row = own.first;
        for (int i = 0; i < tiles; i++) {
            int rows = least_rows + (i < taller_tiles);
#if USES_BAND
            find_rows(&t, &image, &p, row, rows, depth);
#else
            find_rows(&t, a, &p, at.a, row, rows, depth, staged);
#endif
            e.row = row;
            e.rows = rows;
            multiply_any_tile(&t, &e, rows, columns.vectors);
            if (IS_LONG)
                carry_tile(t.sums, rows, columns.vectors, done == 0, is_last);
            if (is_last && !e.is_direct)
                finish_tile(t.sums, e.out, &e.bias, &p, n, row, rows, columns);
            t.sums += IS_LONG ? 2 * TILE_SIZE : depth.count < p.depth ? TILE_SIZE : 0;
            t.ahead += depth.count * t.ahead_step;
            row += rows;
        }
    }
    WATCH_LOOPS
}
