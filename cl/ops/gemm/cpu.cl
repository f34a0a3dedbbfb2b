/*
 * GEMM in the cpu schedule. A work-item makes one block of M in one or more panels of N.
 *
 * For each chunk of K it packs the panel of B, which then stays in its core's cache, and sweeps
 * down the rows with a microkernel of TILE_ROWS by TILE_VECTORS registers. A tile takes so little
 * of A that A is read in place, unless it must be widened or gathered (STAGES_A). That is done tile
 * by tile, or with load/a_band.cl once for the block (USES_BAND).
 *
 * With USES_KAHAN, each chunk is one of kahan.cl's blocks.
 */
#include "lib/prefetch.cl"
#include "ops/gemm/pack.cl"

#define TILE_SIZE (TILE_ROWS * TILE_VECTORS)

#if STAGES_A
typedef const __local lane_t *tile_row;
#else
typedef const __global lane_t *tile_row;
#endif

#if B_IS_PACKED
typedef b_cursor tile_panel;
#define PANEL_VECTOR(panel, i) b_load(panel, i)
#else
typedef const __local vector_t *tile_panel;
#define PANEL_VECTOR(panel, i) (panel)[i]
#endif

/* A panel's bias. `of_columns` serves all rows, unless the bias varies along M. */
typedef struct {
    const __global BIAS_t *first;
    vector_t of_columns[TILE_VECTORS];
} panel_bias;

typedef struct {
    tile_row rows[TILE_ROWS];
    index_t row_step;
    tile_panel panel;
    int k_count;
    bool resumes; /* Whether `sums` holds those of earlier chunks. */
    __local vector_t *sums;
    /* In a band, the rows' elements come in runs, with gaps between them. */
    index_t first_run, run, gap;
    /* The packed weights to prefetch for a later tile, and how many bytes of them for each k. */
    const __global uchar *ahead;
    index_t ahead_step;
} tile;

/* `rows` and `vectors` are constants, so that every sum has a register. */
INLINE void add_step(vector_t sums[TILE_ROWS][TILE_VECTORS], const tile *t, index_t k, index_t at,
                     int rows, int vectors)
{
#if B_IS_PACKED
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
                sums[r][v] = multiply_add(left, right[v], sums[r][v]);
    }
}

/* What the epilogue needs. If `is_direct`, it runs straight from the microkernel's registers. */
typedef struct {
    bool is_direct, has_bias, has_residual;
    __global OUT_t *out; /* The panel's first column. */
    const __global RESIDUAL_t *residual;
    index_t row_stride, bias_stride, residual_stride, row;
    int rows, last_lanes;
    activation_args attributes;
    panel_bias bias;
} tile_output;

/* The rows and vectors of a tile that exist. The tile is made for `rows` and `vectors`. */
#define FOR_EACH_TILE_ROW(r, rows, count)                                                          \
    UNROLL                                                                                         \
    for (int r = 0; r < TILE_ROWS; r++)                                                            \
        if (r < (rows) && r < (count))
#define FOR_EACH_TILE_VECTOR(v, vectors)                                                           \
    UNROLL                                                                                         \
    for (int v = 0; v < TILE_VECTORS; v++)                                                         \
        if (v < (vectors))

/* epilogue_store() in three passes, so that an absent addend costs one test for the tile. */
INLINE void epilogue_from_registers(vector_t sums[TILE_ROWS][TILE_VECTORS], const tile_output *e,
                                    int rows, int vectors)
{
    int count = e->rows, last_lanes = e->last_lanes;
    if (e->has_bias) {
        FOR_EACH_TILE_ROW (r, rows, count) {
            vector_t of_row =
                epilogue_load_bias(e->bias.first + (e->row + r) * e->bias_stride, 0, 1);
            FOR_EACH_TILE_VECTOR (v, vectors)
                sums[r][v] = FN(op_add)(sums[r][v], select_lanes(-(int)(e->bias_stride != 0),
                                                                 of_row, e->bias.of_columns[v]));
        }
    }
    if (e->has_residual) {
        FOR_EACH_TILE_ROW (r, rows, count) {
            const __global RESIDUAL_t *residual = e->residual + (e->row + r) * e->residual_stride;
            FOR_EACH_TILE_VECTOR (v, vectors)
                sums[r][v] = FN(op_add)(
                    sums[r][v], epilogue_load_residual(residual + v * WIDTH, 1,
                                                       v == vectors - 1 ? last_lanes : WIDTH));
        }
    }
    index_t row_stride = e->row_stride;
    activation_args act = e->attributes;
    __global OUT_t *out = e->out + e->row * row_stride;
    FOR_EACH_TILE_ROW (r, rows, count) {
        FOR_EACH_TILE_VECTOR (v, vectors)
            epilogue_write(ACTIVATE(sums[r][v], act), out + r * row_stride + v * WIDTH, 1,
                           v == vectors - 1 ? last_lanes : WIDTH);
    }
}

/* A tile's rows are too far apart for the hardware's prefetcher. */
INLINE void prefetch_output(const tile_output *e, index_t row)
{
    UNROLL
    for (int i = 0; i < TILE_SIZE; i++) {
        int r = i / TILE_VECTORS, column = i % TILE_VECTORS * WIDTH;
        if (column * sizeof(OUT_t) % CACHE_LINE != 0)
            continue;
        FETCH_NEAR(e->out + (row + r) * e->row_stride + column);
        if (e->has_residual)
            FETCH_NEAR(e->residual + (row + r) * e->residual_stride + column);
    }
}

INLINE void multiply_tile(const tile *t, const tile_output *e, int rows, int vectors)
{
    vector_t sums[TILE_ROWS][TILE_VECTORS];
    UNROLL
    for (int i = 0; i < TILE_SIZE; i++)
        if (i / TILE_VECTORS < rows && i % TILE_VECTORS < vectors)
            sums[i / TILE_VECTORS][i % TILE_VECTORS] = t->resumes ? t->sums[i] : 0;

#if USES_BAND
    NO_UNROLL
    for (index_t k = 0, at = 0, end = t->first_run; k < t->k_count; at += t->gap, end += t->run) {
        NO_UNROLL
        for (index_t stop = least(end, t->k_count); k < stop; k++, at++)
            add_step(sums, t, k, at, rows, vectors);
    }
#else
    NO_UNROLL
    for (index_t k = 0, at = 0; k < t->k_count; k++, at += t->row_step)
        add_step(sums, t, k, at, rows, vectors);
#endif

#if EPILOGUE_IN_REGISTERS
    if (e->is_direct) {
        epilogue_from_registers(sums, e, rows, vectors);
        return;
    }
#endif
    UNROLL
    for (int i = 0; i < TILE_SIZE; i++)
        if (i / TILE_VECTORS < rows && i % TILE_VECTORS < vectors)
            t->sums[i] = sums[i / TILE_VECTORS][i % TILE_VECTORS];
}

/* Choose the copy of the microkernel for these sizes. */
OUT_OF_LINE void multiply_any_tile(const tile *t, const tile_output *e, int rows, int vectors)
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

/* `count` things in `parts` nearly equal ranges, the larger ones first. */
typedef struct {
    index_t first, count;
} range;

INLINE range split_evenly(index_t count, index_t parts, index_t i)
{
    index_t each = count / parts, larger = count % parts;
    return (range){i * each + least(i, larger), each + (i < larger)};
}

/* Panels that are packed here share the vectors evenly, since a narrow tile is slow. */
INLINE n_range panel_columns(const gemm_args *p, index_t panel)
{
    index_t vectors = B_IS_PACKED ? p->cpu.panels * TILE_VECTORS : (p->n + WIDTH - 1) / WIDTH;
    range own = split_evenly(vectors, p->cpu.panels, panel);
    index_t first = own.first * WIDTH;
    int count = least(own.count * WIDTH, p->n - first);
    return (n_range){first, count, (count + WIDTH - 1) / WIDTH};
}

/* Point the tile at its rows of A. Rows past the last repeat it. */
#if USES_BAND
INLINE void find_rows(tile *t, const band *b, const gemm_args *p, index_t row, int rows,
                      k_range chunk)
{
    const im2col_args *w = &p->image;
    t->run = b->run;
    t->gap = b->gap;
    t->first_run = t->run - chunk.first % t->run;
    index_t x = row % w->output_width, line = (row / w->output_width - b->first_y) * w->stride[0];
    tile_row start = b->lines + line * b->row_stride + chunk.first + chunk.first / t->run * t->gap;
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        t->rows[r] = start + (x - b->first_x) * w->stride[1] * w->channels;
        if (r + 1 < rows && ++x == w->output_width) {
            x = 0;
            start += w->stride[0] * b->row_stride;
        }
    }
}
#else
INLINE void find_rows(tile *t, const __global A_t *a, const gemm_args *p, index_t origin,
                      index_t row, int rows, k_range chunk, __local lane_t *staged)
{
#if STAGES_A
    index_t row_stride = p->cpu.chunk_k + WIDTH;
    a_stage_rows(staged, row_stride, a, p, origin, row, rows, chunk);
    tile_row next = staged;
    t->row_step = 1;
#else
    index_t row_stride = p->a.row_stride;
    tile_row next = a + gemm_offset(&p->a, origin, row, chunk.first);
    t->row_step = p->a.column_stride;
#endif
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        t->rows[r] = next;
        next += r + 1 < rows ? row_stride : 0;
    }
}
#endif

INLINE void epilogue_from_local(const __local vector_t *sums, __global OUT_t *out,
                                const panel_bias *bias, const __global RESIDUAL_t *residual,
                                const gemm_args *p, activation_args act, index_t row, int rows,
                                n_range columns)
{
    index_t stride = p->out.column_stride, bias_stride = p->bias.column_stride;
    index_t residual_stride = p->residual.column_stride;
    bool is_by_row = p->bias.row_stride != 0;
    int whole = stride == 1 && (!is_by_row || bias_stride == 0) ? columns.count / WIDTH : 0;
    const __global BIAS_t *row_bias = bias->first + row * p->bias.row_stride;
    out += row * p->out.row_stride;
    residual += row * p->residual.row_stride;
    NO_UNROLL
    for (int r = 0; r < rows; r++) {
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++)
            if (v < whole)
                epilogue_store(
                    sums[v], is_by_row ? epilogue_load_bias(row_bias, 0, 1) : bias->of_columns[v],
                    LOAD_ADDEND(residual, p->has_residual, residual + v * WIDTH * residual_stride,
                                residual_stride, WIDTH),
                    act, out + v * WIDTH, 1, WIDTH);
        NO_UNROLL
        for (int v = whole; v < columns.vectors; v++) {
            int lanes = least(columns.count - v * WIDTH, WIDTH);
            epilogue_store(
                sums[v],
                is_by_row
                    ? epilogue_load_bias(row_bias + v * WIDTH * bias_stride, bias_stride, lanes)
                    : bias->of_columns[v],
                LOAD_ADDEND(residual, p->has_residual, residual + v * WIDTH * residual_stride,
                            residual_stride, lanes),
                act, out + v * WIDTH * stride, stride, lanes);
        }
        sums += TILE_VECTORS;
        out += p->out.row_stride;
        row_bias += p->bias.row_stride;
        residual += p->residual.row_stride;
    }
}

/* Add a chunk's sums to the totals, which follow them. After the last, `sums` is the result. */
OUT_OF_LINE void kahan_add_tile(__local vector_t *sums, int rows, int vectors, bool is_first,
                                bool is_last)
{
    for (int r = 0; r < rows; r++, sums += TILE_VECTORS) {
        for (int v = 0; v < vectors; v++) {
            vector_t total = is_first ? 0 : sums[TILE_SIZE + v];
            vector_t rest = kahan_add(&total, sums[v]);
            sums[v] = is_last ? total : rest;
            sums[TILE_SIZE + v] = total;
        }
    }
}

/*
 * `sums` holds one tile if K is one chunk. Otherwise it holds all tiles of the block, each followed
 * by its totals if USES_KAHAN.
 */
__kernel void gemm_cpu(GEMM_PARAMETERS, __local vector_t *restrict panel,
                       __local lane_t *restrict staged,
                       __local vector_t *restrict sums LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t item = get_global_id(0), block = item / p.cpu.shares % p.cpu.blocks;
    gemm_origins at = gemm_origins_of(&p, item / p.cpu.shares / p.cpu.blocks);
    range panels = split_evenly(p.cpu.panels, p.cpu.shares, item % p.cpu.shares);
    range own = split_evenly(p.m, p.cpu.blocks, block);
    int tiles = (own.count + TILE_ROWS - 1) / TILE_ROWS;
    int least_rows = own.count / tiles, taller_tiles = own.count % tiles;
#if USES_BAND
    band image = stage_band(staged, a, &p, at.a, own.first, own.first + own.count - 1);
#endif

    NO_UNROLL
    for (index_t number = panels.first; number < panels.first + panels.count; number++) {
        n_range columns = panel_columns(&p, number);
        tile_output e;
        e.out = out + gemm_offset(&p.out, at.out, 0, columns.first);
        e.row_stride = p.out.row_stride;
        e.bias_stride = p.bias.row_stride;
        e.residual = residual + gemm_offset(&p.residual, at.residual, 0, columns.first);
        e.has_bias = p.has_bias;
        e.has_residual = p.has_residual;
        e.residual_stride = p.residual.row_stride;
        e.last_lanes = columns.count - (columns.vectors - 1) * WIDTH;
        e.attributes = act;
        bool is_plain = p.out.column_stride == 1 &&
                        (p.bias.row_stride == 0 || p.bias.column_stride == 0) &&
                        (!p.has_residual || p.residual.column_stride == 1);
        e.bias.first = bias + gemm_offset(&p.bias, at.bias, 0, columns.first);
        NO_UNROLL
        for (int v = 0; v < columns.vectors; v++)
            e.bias.of_columns[v] =
                LOAD_ADDEND(bias, p.has_bias, e.bias.first + v * WIDTH * p.bias.column_stride,
                            p.bias.column_stride, least(columns.count - v * WIDTH, WIDTH));

        for (index_t done = 0; done < p.k; done += p.cpu.chunk_k) {
            k_range chunk = {done, least(p.cpu.chunk_k, p.k - done)};
            tile t = {.k_count = chunk.count, .resumes = done > 0, .sums = sums};
#if B_IS_PACKED
            t.panel = b_seek_panel(b + at.b, &p, done, columns.first);
            /* The next chunk follows this one, even if it is the next panel's. */
            int step_bytes = TILE_VECTORS * B_VECTOR_BYTES;
            t.ahead = B_ADDRESS(t.panel) + chunk.count * step_bytes;
            t.ahead_step = least((step_bytes + tiles - 1) / tiles, CACHE_LINE);
#else
            b_pack_panel(panel, b, &p, at.b, columns, chunk);
            t.panel = panel;
#endif
            bool is_last = done + chunk.count == p.k;
            e.is_direct = EPILOGUE_IN_REGISTERS & (is_last && is_plain && !USES_KAHAN);
            index_t row = own.first;
            for (int i = 0; i < tiles; i++) {
                int rows = least_rows + (i < taller_tiles);
#if USES_BAND
                find_rows(&t, &image, &p, row, rows, chunk);
#else
                find_rows(&t, a, &p, at.a, row, rows, chunk, staged);
#endif
                e.row = row;
                e.rows = rows;
                if (is_last)
                    prefetch_output(&e, row + rows);
                multiply_any_tile(&t, &e, rows, columns.vectors);
                if (USES_KAHAN)
                    kahan_add_tile(t.sums, rows, columns.vectors, done == 0, is_last);
                if (is_last && !e.is_direct)
                    epilogue_from_local(t.sums, e.out, &e.bias, e.residual, &p, act, row, rows,
                                        columns);
                t.sums += USES_KAHAN ? 2 * TILE_SIZE : chunk.count < p.k ? TILE_SIZE : 0;
                t.ahead += chunk.count * t.ahead_step;
                row += rows;
            }
        }
    }
    KERNEL_EXIT
}
