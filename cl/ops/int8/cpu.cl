/*
 * An integer layer in the cpu schedule. A work-item takes a block of rows and a strip of panels. It
 * lists a chunk of a panel as *terms*, and multiplies tiles of rows by that list. A term is a quad
 * of signed weights for each lane, and the offset in a window of the unsigned quad that it meets.
 *
 * dot_quads() adds two products in 16 bits. Where a pair of weights could overflow that, as few of
 * a trained network's can, their quad is listed as two terms, each with half of it.
 */
#include "lib/launch.cl"
#include "lib/pair_dot.cl"
#include "lib/prefetch.cl"
#include "ops/int8/layer.cl"

typedef struct {
    __local uint16 *weights;
    __local index_t *offsets;
    index_t count;
} term_list;

/* Each signed byte, halved and rounded down, or up. */
INLINE uint16 lower_halves(uint16 w)
{
    return (w >> 1 & ~SIGN_BITS) | (w & SIGN_BITS);
}

INLINE uint16 upper_halves(uint16 w)
{
    return ((w >> 1 & ~SIGN_BITS) + (w & ONES)) ^ (w & SIGN_BITS);
}

/* List `count` quads of the depth from `first` on. Returns the sums of each lane's weights. */
OUT_OF_LINE uint16 list_terms(term_list *terms, const __global uint16 *quads, index_t first,
                              index_t count, const int8_args *p)
{
    __local uint16 *weights = terms->weights;
    __local index_t *offsets = terms->offsets;
    uint16 sums = 0, flip = signed_flip(p);
    index_t in_run = split_off(&first, p->run);
    for (index_t run = first; count > 0; run++, in_run = 0) {
        index_t at = run_offset(p, run) + in_run, length = least(count, p->run - in_run);
        count -= length;
        for (index_t end = at + length; at < end; at++) {
            uint16 w = *quads++ ^ flip;
            sums = dot_quads(ONES, w, sums);
            if (pairs_may_overflow(w)) {
                *weights++ = lower_halves(w);
                *offsets++ = at;
                w = upper_halves(w);
            }
            *weights++ = w;
            *offsets++ = at;
        }
    }
    terms->count = offsets - terms->offsets;
    return sums;
}

#define TILE_PARAMETERS                                                                            \
    __local uint16 *sums, const __global uint *x, const __local row_origins *origins,              \
        const term_list *terms, bool is_first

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
    NO_UNROLL
    for (index_t i = 0; i < terms->count; i++) {
        uint16 weights = terms->weights[i];
        index_t at = terms->offsets[i];
        FOR_EACH_ELEMENT (r, TILE_ROWS)
            if (r < rows)
                tile[r] = dot_quads(windows[r][at], weights, tile[r]);
    }
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        if (r < rows)
            sums[r] = tile[r];
}

OUT_OF_LINE void multiply_tile(TILE_PARAMETERS)
{
    multiply_rows(TILE_ROWS, sums, x, origins, terms, is_first);
}

OUT_OF_LINE void multiply_row(TILE_PARAMETERS)
{
    multiply_rows(1, sums, x, origins, terms, is_first);
}

/* The sum of a window's codes, less their zero point. */
OUT_OF_LINE uint sum_window(const __global uint *window, const int8_args *p, uint zero)
{
    uint16 sums = 0;
    uint rest = -(uint)p->depth * QUAD * zero;
    for (index_t run = 0; run * p->run < p->depth; run++) {
        index_t at = run_offset(p, run), end = at + p->run;
        for (; at + WIDTH <= end; at += WIDTH)
            sums = dot_quads(vload16(0, window + at), ONES, sums);
        NO_UNROLL
        for (; at < end; at++) {
            uint pairs = (window[at] & 0xFF00FF) + (window[at] >> 8 & 0xFF00FF);
            rest += (pairs & 0xFFFF) + (pairs >> 16);
        }
    }
    uint8 eight = sums.lo + sums.hi;
    uint4 four = eight.lo + eight.hi;
    return rest + four.x + four.y + four.z + four.w;
}

__kernel void int8_cpu(const __global uint *restrict x, const __global uint16 *restrict weight,
                       LAYER_PARAMETERS, __local uint16 *term_weights,
                       __local index_t *term_offsets, __local uint16 *sums,
                       __local row_origins *origins, __local uint *x_sums LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    index_t set = group_number();
    index_t strip = split_off(&set, p.strips), first_row = split_off(&set, p.blocks) * p.block_rows;
    int rows = least(p.block_rows, p.rows - first_row);
    for (int r = 0; r < rows; r++)
        origins[r] = locate_row(&p, set, first_row + r);

    term_list terms;
    terms.weights = term_weights;
    terms.offsets = term_offsets;
    uint x_zero = table[TABLE_X_ZERO];
    bool has_x_sums = false;
    /* The tiles share the fetching of the next chunk, which follows this one in memory. */
    index_t tile_fetches = p.chunk * TILE_ROWS / rows + 1;
    index_t panel = strip * p.panels / p.strips, end = (strip + 1) * p.panels / p.strips;
    weight += (set * p.panels + panel) * p.depth;
    for (; panel < end; panel++) {
        lane_span span = span_at(&p, set, panel * PANEL);
        uint16 w_zeros = signed_zeros(table, span), w_sums = 0;
        if (!has_x_sums && ANY_LANE(w_zeros != 0)) {
            for (int r = 0; r < rows; r++)
                x_sums[r] = sum_window(x + origins[r].x, &p, x_zero);
            has_x_sums = true;
        }
        for (index_t first = 0; first < p.depth; first += p.chunk) {
            index_t quads = least(p.chunk, p.depth - first);
            w_sums += list_terms(&terms, weight, first, quads, &p);
            weight += quads;
            const __global uint16 *ahead = weight;
            for (int r = 0; r < rows;) {
                int next = r + TILE_ROWS <= rows ? r + TILE_ROWS : r + 1;
                if (next - r == TILE_ROWS) {
                    for (index_t i = 0; i < tile_fetches; i++, ahead++)
                        FETCH_FAR(ahead);
                    multiply_tile(sums + r, x, origins + r, &terms, first == 0);
                } else {
                    multiply_row(sums + r, x, origins + r, &terms, first == 0);
                }
                NO_UNROLL
                for (; r < next && first + quads == p.depth; r++) {
                    uint16 centered = sums[r] - x_zero * w_sums;
                    if (has_x_sums)
                        centered -= w_zeros * x_sums[r];
                    finish_sums(centered, origins[r], span, table, y, residual, &p, act);
                }
                r = next;
            }
        }
    }
    KERNEL_EXIT
}
