/*
 * The softmax family in the cpu schedule. If ALONG, loop 0 is the axis, and a *line* is one row.
 * Otherwise loop 1 is the axis, and a line is a column of vectors, with a row in each lane.
 *
 * A work-item takes a *tile* of neighbouring lines through each pass. Short rows then do not wait
 * for their own folds, and columns are read in runs. If KEEPS, local memory has a vector for each
 * of the tile's. The operands are X, then DY for a backward op, and last OUT.
 */
#include "lib/geometry.cl"
#include "lib/prefetch.cl"
#include "math/sum.cl"
#include "ops/softmax/forms.cl"

#define OUT_OPERAND (OPERANDS - 1)

/* A row is still in the cache for its next pass. Columns may all fall into a few of its sets. */
#define KEEPS_X (KEEPS && !ALONG)
#define KEEPS_TERM (KEEPS && FINISHES_TERM)

typedef struct {
    index_t depth;
    index_t lines;
    index_t block; /* Lines for each work-item, */
    index_t tile;  /* and in a tile: at most TILE. */
} work;

typedef struct {
    const __global X_t *xs, *dys;
    __global OUT_t *outs;
    __local real_t *kept;
    const geometry *g;
    cursor at; /* Of its first vector. */
    int lines;
    int last_lanes; /* In its last line, unless ALONG. */
} tile;

/* What the passes so far have found. */
typedef struct {
    real_t top, whole;
} findings;

enum { FINDING_TOP, SUMMING, FINISHING };

INLINE index_t offset_of(const tile *t, int operand, index_t line, index_t step)
{
    return VECTOR_OFFSET(t->g, t->at, operand, ALONG ? step : line) +
           (ALONG ? line : step) * STRIDE(t->g, 1, operand);
}

/* Lanes past the end of a row get a value whose term is 0. */
INLINE real_t padded(real_t x, int lanes, lane_t padding)
{
    if (ALONG && lanes < WIDTH)
        x = FIRST_LANES(lanes) ? x : (real_t)padding;
    return x;
}

/* The exponentials leave memory idle, so rows fetch what the next two passes need meanwhile. */
INLINE void fetch_ahead(const tile *t, int pass, index_t line, index_t step)
{
    enum { STEPS_AHEAD = 4 };
    bool reads_memory = ALONG ? pass == SUMMING : pass == FINDING_TOP || !KEEPS_X;
    index_t next_line = ALONG ? line + t->lines : line,
            next_step = ALONG ? step : step + STEPS_AHEAD;
    if (reads_memory)
        FETCH_FAR(t->xs + offset_of(t, 0, next_line, next_step));
    if (reads_memory && IS_BACKWARD)
        FETCH_FAR(t->dys + offset_of(t, 1, next_line, next_step));
    if (!STREAMS && pass == (ALONG ? SUMMING : FINISHING))
        FETCH_FAR(t->outs + offset_of(t, OUT_OPERAND, line, next_step));
}

/* Take one vector through a pass, and return what that pass folds. */
INLINE real_t visit(const tile *t, int pass, index_t line, index_t step, int lanes, findings f)
{
    const geometry *g = t->g;
    index_t slot = ALONG ? line * vectors_per_row(g) + step : step * t->lines + line;
    real_t x, dy = 0;
    fetch_ahead(t, pass, line, step);
    if (KEEPS_X && pass != FINDING_TOP) {
        x = t->kept[slot];
    } else {
        x = LOAD_X(t->xs + offset_of(t, 0, line, step), LANE_STRIDE(g, 0), lanes);
        x = padded(NEGATES ? -x : x, lanes, IS_BACKWARD ? 0 : -INFINITY);
    }
#if IS_BACKWARD
    dy = padded(LOAD_DY(t->dys + offset_of(t, 1, line, step), LANE_STRIDE(g, 1), lanes), lanes, 0);
#endif

    if (pass == FINDING_TOP) {
        if (KEEPS_X)
            t->kept[slot] = x;
        return x;
    }
    real_t own_term = KEEPS_TERM && pass == FINISHING ? t->kept[slot] : term(x, dy, f.top);
    if (pass == FINISHING)
        STORE_OUT(t->outs + offset_of(t, OUT_OPERAND, line, step), LANE_STRIDE(g, OUT_OPERAND),
                  lanes, finish(x, dy, f.top, own_term, f.whole));
    else if (KEEPS_TERM)
        t->kept[slot] = own_term;
    return own_term;
}

INLINE real_t nothing(int pass)
{
    return pass == FINDING_TOP ? -REAL_INFINITY : (real_t)0;
}

INLINE real_t fold(int pass, real_t so_far, real_t next)
{
    return pass == FINDING_TOP ? greater(next, so_far) : so_far + next;
}

INLINE void conclude(int pass, real_t folded, findings *f)
{
    if (pass == FINDING_TOP)
        f->top = folded;
    else if (pass == SUMMING)
        f->whole = summary(folded);
}

#if ALONG

INLINE real_t sweep_row(const tile *t, int pass, int line, findings f)
{
    index_t full = t->g->sizes[0] / WIDTH, step = 0;
    int rest = t->g->sizes[0] & (WIDTH - 1);
    real_t folded = nothing(pass);
    if (pass == SUMMING && full > SUM_BATCH) {
        FN(sum) sum = FN(sum_start)();
        while (step + SUM_BATCH <= full) {
            real_t batch = 0;
            NO_UNROLL
            for (index_t stop = step + SUM_BATCH; step < stop; step++)
                batch += visit(t, pass, line, step, WIDTH, f);
            sum = FN(sum_add)(sum, batch);
        }
        folded = FN(sum_total)(sum);
    }

    real_t last = nothing(pass);
    if (pass == FINDING_TOP) {
        NO_UNROLL
        for (; step + 2 <= full; step += 2) {
            folded = fold(pass, folded, visit(t, pass, line, step, WIDTH, f));
            last = fold(pass, last, visit(t, pass, line, step + 1, WIDTH, f));
        }
    }
    NO_UNROLL
    for (; step < full; step++)
        last = fold(pass, last, visit(t, pass, line, step, WIDTH, f));
    if (rest)
        last = fold(pass, last, visit(t, pass, line, full, rest, f));
    return fold(pass, folded, last);
}

INLINE void sweep(const tile *t, int pass, findings found[TILE])
{
    NO_UNROLL
    for (int line = 0; line < t->lines; line++) {
        real_t folded = sweep_row(t, pass, line, found[line]);
        UNROLL
        for (int lanes = WIDTH; lanes > 1; lanes /= 2)
            folded = fold(pass, EVEN_LANES(folded), ODD_LANES(folded));
        conclude(pass, folded, &found[line]);
    }
}

#else

INLINE void sweep_step(const tile *t, int pass, index_t step, const findings found[TILE],
                       real_t folded[TILE])
{
    int full = t->lines - (t->last_lanes < WIDTH);
    NO_UNROLL
    for (int line = 0; line < full; line++) {
        real_t next = visit(t, pass, line, step, WIDTH, found[line]);
        if (pass != FINISHING)
            folded[line] = fold(pass, folded[line], next);
    }
    if (full < t->lines)
        folded[full] =
            fold(pass, folded[full], visit(t, pass, full, step, t->last_lanes, found[full]));
}

INLINE void sweep(const tile *t, int pass, findings found[TILE])
{
    index_t steps = t->g->sizes[1];
    real_t folded[TILE];
    FN(sum) sums[TILE];
    for (int line = 0; line < t->lines; line++) {
        folded[line] = nothing(pass);
        sums[line] = FN(sum_start)();
    }
    for (index_t step = 0; step < steps;) {
        for (index_t stop = least(step + SUM_BATCH, steps); step < stop; step++)
            sweep_step(t, pass, step, found, folded);
        for (int line = 0; line < t->lines && pass == SUMMING; line++) {
            sums[line] = FN(sum_add)(sums[line], folded[line]);
            folded[line] = 0;
        }
    }
    for (int line = 0; line < t->lines; line++)
        conclude(pass, pass == SUMMING ? FN(sum_total)(sums[line]) : folded[line], &found[line]);
}

#endif

/* Move the tile to the line with this number. It ends where that line's neighbours do. */
INLINE void find_tile(tile *t, const work *w, index_t number, index_t end)
{
    const geometry *g = t->g;
    index_t neighbours = ALONG ? g->sizes[1] : vectors_per_row(g);
    index_t run = number / neighbours, first = number - run * neighbours;
    t->at = advance(g, origin(g), run, 2, w->depth);
    UNROLL
    for (int i = 0; i < OPERANDS; i++)
        t->at.of[i] = offset_of(t, i, first, 0);
    t->lines = least(least(w->tile, end - number), neighbours - first);
    t->last_lanes = lanes_of(g, first + t->lines - 1);
}

__kernel void softmax_cpu(const __global X_t *xs, const __global X_t *dys, __global OUT_t *outs,
                          geometry g, work w, __local real_t *kept LOOP_WATCH_PARAMETER)
{
    tile t = {xs, dys, outs, kept, &g};
    findings found[TILE];
    for (int line = 0; line < (int)w.tile; line++)
        found[line].top = found[line].whole = 0;

    index_t number = get_global_id(0) * w.block, end = least(number + w.block, w.lines);
    for (; number < end; number += t.lines) {
        find_tile(&t, &w, number, end);
        if (!IS_BACKWARD)
            sweep(&t, FINDING_TOP, found);
        sweep(&t, SUMMING, found);
        sweep(&t, FINISHING, found);
    }
    WATCH_LOOPS
}
