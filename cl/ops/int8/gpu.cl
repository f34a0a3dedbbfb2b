/*
 * An integer layer in the gpu schedule. A work-group is SIDE by SIDE threads, each with 4 rows by 4
 * lanes of sums. In a step it puts SIDE quads of the depth into local memory, as signed bytes.
 */
#include "lib/integer_dot.cl"
#include "lib/launch.cl"
#include "ops/int8/layer.cl"

#define TILE_ROWS 4
#define THREADS (SIDE * SIDE)

/* A thread's share of a step: one quad of each of its rows, and one of each of its lanes. */
typedef struct {
    uint4 x, w;
} step_quads;

/* Past the depth they are zeros. */
INLINE step_quads fetch_step(const __global uint *x, const __global uint4 *weight,
                             const index_t windows[TILE_ROWS], const int8_args *p, index_t x_quad,
                             index_t w_quad)
{
    step_quads s;
    s.x = s.w = 0;
    if (x_quad < p->depth) {
        index_t in_run = split_off(&x_quad, p->run);
        x += run_offset(p, x_quad) + in_run;
        s.x = (uint4)(x[windows[0]], x[windows[1]], x[windows[2]], x[windows[3]]) ^ SIGN_BITS;
    }
    if (w_quad < p->depth)
        s.w = weight[w_quad * (PANEL / WIDTH)] ^ signed_flip(p);
    return s;
}

/* A thread sums the codes that it fetches, in local memory if it HAS_FEW_REGISTERS. */
INLINE void add_codes(uint4 quads, int4 *sums, __local uint4 *share)
{
    if (HAS_FEW_REGISTERS)
        *share = as_uint4(dot_channels(quads, ONES, as_int4(*share)));
    else
        *sums = dot_channels(quads, ONES, *sums);
}

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
int8_gpu(const __global uint *restrict x, const __global uint4 *restrict weight,
         LAYER_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    __local uint4 shared[TILE_ROWS * THREADS];
    __local uint4 *xs = shared, *ws = xs + THREADS, *x_shares = ws + THREADS;
    __local uint4 *w_shares = x_shares + THREADS;
    const int own = get_local_id(0), across = own & (SIDE - 1), down = own / SIDE;
    index_t set = group_number();
    index_t lane = (split_off(&set, p.strips) * SIDE + across) * WIDTH;
    index_t row = (split_off(&set, p.blocks) * SIDE + down) * TILE_ROWS;

    /* A thread past the last row or lane still fetches, from the last. */
    index_t windows[TILE_ROWS], fetched_lane = least(lane, p.panels * PANEL - WIDTH);
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        windows[r] = locate_row(&p, set, least(row + (int)r, p.rows - 1)).x;
    weight +=
        ((set * p.panels + fetched_lane / PANEL) * p.depth * PANEL + fetched_lane % PANEL) / WIDTH;

    int4 sums[TILE_ROWS], x_sums = 0, w_sums = 0;
    if (HAS_FEW_REGISTERS)
        x_shares[own] = w_shares[own] = 0;
    FOR_EACH_ELEMENT (r, TILE_ROWS)
        sums[r] = 0;
    step_quads next = fetch_step(x, weight, windows, &p, across, down);
    NO_UNROLL
    for (index_t first = 0; first < p.depth; first += SIDE) {
        xs[own] = next.x;
        ws[own] = next.w;
        add_codes(next.x, &x_sums, x_shares + own);
        add_codes(next.w, &w_sums, w_shares + own);
        barrier(CLK_LOCAL_MEM_FENCE);
        next = fetch_step(x, weight, windows, &p, first + SIDE + across, first + SIDE + down);
        for (int i = 0; i < SIDE; i++) {
            uint4 a = xs[down * SIDE + i], b = ws[i * SIDE + across];
            sums[0] = dot_channels(b, a.s0, sums[0]);
            sums[1] = dot_channels(b, a.s1, sums[1]);
            sums[2] = dot_channels(b, a.s2, sums[2]);
            sums[3] = dot_channels(b, a.s3, sums[3]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (!HAS_FEW_REGISTERS) {
        x_shares[own] = as_uint4(x_sums);
        w_shares[own] = as_uint4(w_sums);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint x_zero = table[TABLE_X_ZERO] - 128, row_terms[TILE_ROWS];
    uint4 of_rows = -(uint)p.depth * QUAD * x_zero, of_lanes = 0;
    NO_UNROLL
    for (int i = 0; i < SIDE; i++) {
        of_rows += x_shares[down * SIDE + i];
        of_lanes += w_shares[i * SIDE + across];
    }
    TO_LANES(row_terms, of_rows);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (lane < p.lanes) {
        /* The sums wait in local memory, since Mali has no registers for them and the epilogue. */
        lane_span span = span_at(&p, set, lane);
        uint4 w_zeros = signed_zeros(table, span);
        FOR_EACH_ELEMENT (r, TILE_ROWS)
            shared[(int)r * THREADS + own] =
                as_uint4(sums[r]) - x_zero * of_lanes - w_zeros * row_terms[r];
        NO_UNROLL
        for (index_t at = own, end = least(row + TILE_ROWS, p.rows); row < end;
             row++, at += THREADS)
            finish_sums(shared[at], locate_row(&p, set, row), span, table, y, residual, &p, act);
    }
    KERNEL_EXIT
}
