/*
 * The softmax family in the cpu schedule, along the lines of src/opencl/launch/row_plan.h. The
 * operands are X, then DY for a backward op, and last OUT.
 *
 * A work-item takes a *tile* of adjacent lines through each pass. The reductions of short rows then
 * overlap, and an outer axis is read in contiguous runs. If CACHES, local memory has room for every
 * vector of the tile.
 */
#include "lib/geometry.cl"
#include "lib/prefetch.cl"
#include "math/kahan.cl"
#include "ops/softmax/args.h"
#include "ops/softmax/forms.cl"

#define OUT_OPERAND (OPERANDS - 1)

/*
 * A row is still in the CPU's cache for its next pass. The vectors of an outer axis may all map to
 * a few cache sets, so they are copied.
 */
#define CACHES_X (CACHES && !INNER_AXIS)
#define CACHES_TERM (CACHES && OUTPUT_USES_TERM)

typedef struct {
    const __global X_t *xs, *dys;
    __global OUT_t *outs;
    __local real_t *cache;
    const geometry *g;
    cursor at; /* Of its first vector. */
    int lines;
    int last_lanes; /* In its last line, unless INNER_AXIS. */
} tile;

/* What the passes so far have found. */
typedef struct {
    real_t x_max, normalizer;
} line_stats;

enum { MAX_PASS, SUM_PASS, OUTPUT_PASS };

INLINE index_t offset_of(const tile *t, int operand, index_t line, index_t index)
{
    return VECTOR_OFFSET(t->g, t->at, operand, INNER_AXIS ? index : line) +
           (INNER_AXIS ? line : index) * STRIDE(t->g, 1, operand);
}

/* Lanes past the end of a row get a value whose term is 0. */
INLINE real_t padded(real_t x, int lanes, lane_t padding)
{
    if (INNER_AXIS && lanes < WIDTH)
        x = FIRST_LANES(lanes) ? x : (real_t)padding;
    return x;
}

/* The exponentials leave memory idle, so that pass prefetches for the next two. */
INLINE void fetch_ahead(const tile *t, int pass, index_t line, index_t index)
{
    enum { ROWS_AHEAD = 4 };
    bool reads_memory = INNER_AXIS ? pass == SUM_PASS : pass == MAX_PASS || !CACHES_X;
    index_t next_line = INNER_AXIS ? line + t->lines : line,
            next_index = INNER_AXIS ? index : index + ROWS_AHEAD;
    if (reads_memory)
        FETCH_FAR(t->xs + offset_of(t, 0, next_line, next_index));
    if (reads_memory && IS_BACKWARD)
        FETCH_FAR(t->dys + offset_of(t, 1, next_line, next_index));
    if (!STREAMS && pass == (INNER_AXIS ? SUM_PASS : OUTPUT_PASS))
        FETCH_FAR(t->outs + offset_of(t, OUT_OPERAND, line, next_index));
}

/* Take one vector through a pass, and return the value that the pass reduces. */
INLINE real_t visit(const tile *t, int pass, index_t line, index_t index, int lanes, line_stats f)
{
    const geometry *g = t->g;
    index_t slot = INNER_AXIS ? line * vectors_per_row(g) + index : index * t->lines + line;
    real_t x, dy = 0;
    fetch_ahead(t, pass, line, index);
    if (CACHES_X && pass != MAX_PASS) {
        x = t->cache[slot];
    } else {
        x = LOAD_X(t->xs + offset_of(t, 0, line, index), LANE_STRIDE(g, 0), lanes);
        x = padded(NEGATES ? -x : x, lanes, IS_BACKWARD ? 0 : -INFINITY);
    }
#if IS_BACKWARD
    dy = padded(LOAD_DY(t->dys + offset_of(t, 1, line, index), LANE_STRIDE(g, 1), lanes), lanes, 0);
#endif

    if (pass == MAX_PASS) {
        if (CACHES_X)
            t->cache[slot] = x;
        return x;
    }
    real_t own_term =
        CACHES_TERM && pass == OUTPUT_PASS ? t->cache[slot] : softmax_term(x, dy, f.x_max);
    if (pass == OUTPUT_PASS)
        STORE_OUT(t->outs + offset_of(t, OUT_OPERAND, line, index), LANE_STRIDE(g, OUT_OPERAND),
                  lanes, softmax_output(x, dy, f.x_max, own_term, f.normalizer));
    else if (CACHES_TERM)
        t->cache[slot] = own_term;
    return own_term;
}

INLINE real_t identity_of(int pass)
{
    return pass == MAX_PASS ? -REAL_INFINITY : (real_t)0;
}

INLINE real_t accumulate(int pass, real_t so_far, real_t next)
{
    return pass == MAX_PASS ? max_of(next, so_far) : so_far + next;
}

INLINE void finish_pass(int pass, real_t acc, line_stats *f)
{
    if (pass == MAX_PASS)
        f->x_max = acc;
    else if (pass == SUM_PASS)
        f->normalizer = softmax_normalizer(acc);
}

#if INNER_AXIS

INLINE real_t sweep_row(const tile *t, int pass, int line, line_stats f)
{
    index_t full = t->g->sizes[0] / WIDTH, index = 0;
    int rest = t->g->sizes[0] & (WIDTH - 1);
    real_t acc = identity_of(pass);
    if (pass == SUM_PASS && full > SUM_BATCH) {
        FN(kahan) sum = FN(kahan_start)();
        while (index + SUM_BATCH <= full) {
            real_t batch = 0;
            NO_UNROLL
            for (index_t stop = index + SUM_BATCH; index < stop; index++)
                batch += visit(t, pass, line, index, WIDTH, f);
            sum = FN(kahan_add)(sum, batch);
        }
        acc = FN(kahan_total)(sum);
    }

    real_t last = identity_of(pass);
    if (pass == MAX_PASS) {
        NO_UNROLL
        for (; index + 2 <= full; index += 2) {
            acc = accumulate(pass, acc, visit(t, pass, line, index, WIDTH, f));
            last = accumulate(pass, last, visit(t, pass, line, index + 1, WIDTH, f));
        }
    }
    NO_UNROLL
    for (; index < full; index++)
        last = accumulate(pass, last, visit(t, pass, line, index, WIDTH, f));
    if (rest)
        last = accumulate(pass, last, visit(t, pass, line, full, rest, f));
    return accumulate(pass, acc, last);
}

INLINE void sweep(const tile *t, int pass, line_stats stats[TILE])
{
    NO_UNROLL
    for (int line = 0; line < t->lines; line++) {
        real_t acc = sweep_row(t, pass, line, stats[line]);
        UNROLL
        for (int lanes = WIDTH; lanes > 1; lanes /= 2)
            acc = accumulate(pass, EVEN_LANES(acc), ODD_LANES(acc));
        finish_pass(pass, acc, &stats[line]);
    }
}

#else

INLINE void sweep_lines(const tile *t, int pass, index_t index, const line_stats stats[TILE],
                        real_t acc[TILE])
{
    int full = t->lines - (t->last_lanes < WIDTH);
    NO_UNROLL
    for (int line = 0; line < full; line++) {
        real_t next = visit(t, pass, line, index, WIDTH, stats[line]);
        if (pass != OUTPUT_PASS)
            acc[line] = accumulate(pass, acc[line], next);
    }
    if (full < t->lines)
        acc[full] =
            accumulate(pass, acc[full], visit(t, pass, full, index, t->last_lanes, stats[full]));
}

INLINE void sweep(const tile *t, int pass, line_stats stats[TILE])
{
    index_t line_vectors = t->g->sizes[1];
    real_t acc[TILE];
    FN(kahan) sums[TILE];
    for (int line = 0; line < t->lines; line++) {
        acc[line] = identity_of(pass);
        sums[line] = FN(kahan_start)();
    }
    for (index_t index = 0; index < line_vectors;) {
        for (index_t stop = least(index + SUM_BATCH, line_vectors); index < stop; index++)
            sweep_lines(t, pass, index, stats, acc);
        for (int line = 0; line < t->lines && pass == SUM_PASS; line++) {
            sums[line] = FN(kahan_add)(sums[line], acc[line]);
            acc[line] = 0;
        }
    }
    for (int line = 0; line < t->lines; line++)
        finish_pass(pass, pass == SUM_PASS ? FN(kahan_total)(sums[line]) : acc[line], &stats[line]);
}

#endif

/* Start the tile at line `number`. It ends early where the lines stop being adjacent. */
INLINE void find_tile(tile *t, const softmax_cpu_args *args, index_t number, index_t end)
{
    const geometry *g = t->g;
    index_t neighbours = INNER_AXIS ? g->sizes[1] : vectors_per_row(g);
    index_t run = number / neighbours, first = number - run * neighbours;
    t->at = cursor_advance(g, cursor_origin(g), run, 2, args->depth);
    UNROLL
    for (int i = 0; i < OPERANDS; i++)
        t->at.of[i] = offset_of(t, i, first, 0);
    t->lines = least(least(args->tile, end - number), neighbours - first);
    t->last_lanes = lanes_of(g, first + t->lines - 1);
}

__kernel void softmax_cpu(const __global X_t *xs, const __global X_t *dys, __global OUT_t *outs,
                          geometry g, softmax_cpu_args args,
                          __local real_t *cache LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    tile t = {xs, dys, outs, cache, &g};
    line_stats stats[TILE];
    for (int line = 0; line < (int)args.tile; line++)
        stats[line].x_max = stats[line].normalizer = 0;

    index_t number = get_global_id(0) * args.block, end = least(number + args.block, args.lines);
    for (; number < end; number += t.lines) {
        find_tile(&t, &args, number, end);
        if (!IS_BACKWARD)
            sweep(&t, MAX_PASS, stats);
        sweep(&t, SUM_PASS, stats);
        sweep(&t, OUTPUT_PASS, stats);
    }
    KERNEL_EXIT
}
