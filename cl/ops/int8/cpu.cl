/*
 * An integer layer in the cpu schedule. A work-item takes a block of rows and a strip of panels. It
 * widens a chunk of a panel to 16 bits, less the zero points, and multiplies tiles of rows by that.
 *
 * x86's product of bytes adds two of them in 16 bits, which saturates. That of shorts is exact.
 */
#include "lib/integer_dot.cl"
#include "lib/launch.cl"
#include "lib/prefetch.cl"
#include "ops/int8/layer.cl"

/* Some pairs of the depth, and where the first lies in a window. */
typedef struct {
    index_t pairs;
    index_t run_offset, in_line, in_run;
} chunk;

INLINE chunk chunk_at(const int8_args *p, index_t first)
{
    index_t run = first, in_run = split_off(&run, p->run);
    return (chunk){least(p->chunk, p->depth - first), run_offset(p, run), run % p->line_runs,
                   in_run};
}

INLINE uint16 subtract_pairs(uint16 a, uint16 b)
{
    return (uint16)(as_uint8(as_short16(a.lo) - as_short16(b.lo)),
                    as_uint8(as_short16(a.hi) - as_short16(b.hi)));
}

/* A quad's even bytes make its first pair, and its odd ones the second. */
OUT_OF_LINE void widen_chunk(__local uint16 *to, const __global uint16 *quads, index_t count,
                             uint flip, const __global int *table, lane_span span)
{
    uint16 zeros = as_uint16(table_row(table, span, ROW_WEIGHT_ZERO)) * 0x10001;
    for (index_t i = 0; i < count; i++) {
        uint16 codes = quads[i] ^ flip * 0x01010101;
        to[2 * i] = subtract_pairs(codes & 0xFF00FF, zeros);
        to[2 * i + 1] = subtract_pairs(codes >> 8 & 0xFF00FF, zeros);
    }
}

#define TILE_PARAMETERS                                                                            \
    __local uint16 *sums, const __global uint *x, const __local row_origins *origins,              \
        const __local uint16 *w, const chunk *c, const int8_args *p, bool is_first

/* `rows` is a constant, so that every sum has a register. */
INLINE void multiply_rows(int rows, TILE_PARAMETERS)
{
    uint16 tile[TILE_ROWS];
    const __global uint *windows[TILE_ROWS];
    FOR_EACH_ELEMENT (r, TILE_ROWS) {
        if (r < rows) {
            tile[r] = is_first ? (uint16)0 : sums[r];
            windows[r] = x + origins[r].x;
        }
    }
    index_t start = c->run_offset, in_line = c->in_line, in_run = c->in_run;
    for (index_t left = c->pairs; left > 0; in_run = 0) {
        index_t count = least(left, p->run - in_run);
        NO_UNROLL
        for (index_t at = start + in_run, end = at + count; at < end; at++, w++) {
            uint16 weights = *w;
            FOR_EACH_ELEMENT (r, TILE_ROWS)
                if (r < rows)
                    tile[r] += dot_pairs(weights, windows[r][at]);
        }
        left -= count;
        start += p->run_stride;
        if (++in_line == p->line_runs) {
            start += p->line_stride - in_line * p->run_stride;
            in_line = 0;
        }
    }
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        if (r < rows)
            sums[r] = tile[r];
}

OUT_OF_LINE void multiply_tile(TILE_PARAMETERS)
{
    multiply_rows(TILE_ROWS, sums, x, origins, w, c, p, is_first);
}

OUT_OF_LINE void multiply_row(TILE_PARAMETERS)
{
    multiply_rows(1, sums, x, origins, w, c, p, is_first);
}

__kernel void int8_cpu(const __global uint *restrict x, const __global uint16 *restrict weight,
                       LAYER_PARAMETERS, __local uint16 *widened, __local uint16 *sums,
                       __local row_origins *origins LOOP_WATCH_PARAMETER)
{
    index_t set = group_number();
    index_t strip = split_off(&set, p.strips), first_row = split_off(&set, p.blocks) * p.block_rows;
    int rows = least(p.block_rows, p.rows - first_row);
    for (int r = 0; r < rows; r++)
        origins[r] = locate_row(&p, set, first_row + r);

    /* The tiles share the fetching of the next chunk, which follows this one in memory. */
    index_t tile_fetches = p.chunk / 2 * TILE_ROWS / rows + 1;
    index_t panel = strip * p.panels / p.strips, end = (strip + 1) * p.panels / p.strips;
    weight += (set * p.panels + panel) * (p.depth / 2);
    for (; panel < end; panel++) {
        lane_span span = span_at(&p, set, panel * PANEL);
        for (index_t first = 0; first < p.depth; first += p.chunk) {
            chunk c = chunk_at(&p, first);
            widen_chunk(widened, weight, c.pairs / 2, p.weight_flip, table, span);
            weight += c.pairs / 2;
            const __global uint16 *ahead = weight;
            for (int r = 0; r < rows;) {
                int next = r + TILE_ROWS <= rows ? r + TILE_ROWS : r + 1;
                if (next - r == TILE_ROWS) {
                    for (index_t i = 0; i < tile_fetches; i++, ahead++)
                        FETCH_FAR(ahead);
                    multiply_tile(sums + r, x, origins + r, widened, &c, &p, first == 0);
                } else {
                    multiply_row(sums + r, x, origins + r, widened, &c, &p, first == 0);
                }
                NO_UNROLL
                for (; r < next && first + c.pairs == p.depth; r++)
                    finish_sums(sums[r], origins[r], span, table, y, residual, &p, act);
                r = next;
            }
        }
    }
    KERNEL_EXIT
}
