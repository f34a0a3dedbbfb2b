/*
 * The softmax family in the gpu schedule. A row group reads a piece of a line of vectors into
 * registers, up to KEPT for each thread. If ALONG, loop 0 is the axis and the line is one row.
 * Otherwise loop 1 is the axis, and each lane has a row of its own. The operands are X, then DY for
 * a backward op, and last OUT.
 *
 * A line that is one piece takes one launch, which both MEASURES and APPLIES. For a longer one, a
 * launch measures a digest of each piece, and another folds a line's digests and applies them. If
 * they are many, a launch that does neither folds them to one in between.
 */
#include "lib/geometry.cl"
#include "lib/registers.cl"
#include "math/sum.cl"
#include "ops/softmax/forms.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

typedef struct {
    index_t depth;
    index_t lines;
    index_t pieces;  /* Row groups for each line. */
    index_t digests; /* That each line has in `measured`. */
    index_t row_group_size, row_group_spacing;
} work;

/* The sum of some terms, and the top that they were taken against. */
typedef struct {
    real_t top, sum;
} digest;

/* A thread's part of a line: the steps first, first + stride and so on, below `end`. */
typedef struct {
    const geometry *g;
    cursor at;
    index_t vector; /* Of loop 0, unless ALONG. */
    index_t first, stride, end;
} share;

#define OUT_OPERAND (OPERANDS - 1)

#if IS_BACKWARD
#define INPUT_PARAMETERS const __global X_t *xs, const __global DY_t *dys
#define INPUT_ARGUMENTS xs, dys
#else
#define INPUT_PARAMETERS const __global X_t *xs
#define INPUT_ARGUMENTS xs
#endif

INLINE share find_share(const geometry *g, const work *w, row_group t, index_t line, index_t piece)
{
    index_t row = ALONG || w->depth <= 2 ? ALONG * line : line / vectors_per_row(g);
    return (share){g,
                   advance(g, origin(g), row, ALONG ? 1 : 2, w->depth),
                   line - row * vectors_per_row(g),
                   piece * t.size * KEPT + t.thread,
                   t.size,
                   ALONG ? vectors_per_row(g) : g->sizes[1]};
}

INLINE index_t offset_of(const share *s, int operand, index_t step)
{
    return VECTOR_OFFSET(s->g, s->at, operand, ALONG ? step : s->vector) +
           (ALONG ? 0 : step * STRIDE(s->g, 1, operand));
}

INLINE int lanes_at(const share *s, index_t step)
{
    return lanes_of(s->g, ALONG ? step : s->vector);
}

/* Lanes past the end of a row get a value whose term is 0. */
INLINE real_t padded(real_t x, int lanes, lane_t padding)
{
    return ALONG && lanes < WIDTH ? (FIRST_LANES(lanes) ? x : (real_t)padding) : x;
}

INLINE void read_slot(register_tile *h, int slot, INPUT_PARAMETERS, const share *s, index_t step,
                      int lanes)
{
    real_t x = LOAD_X(xs + offset_of(s, 0, step), LANE_STRIDE(s->g, 0), lanes);
    h->x[slot] = padded(NEGATES ? -x : x, lanes, IS_BACKWARD ? 0 : -INFINITY);
#if IS_BACKWARD
    h->dy[slot] =
        padded(LOAD_DY(dys + offset_of(s, 1, step), LANE_STRIDE(s->g, 1), lanes), lanes, 0);
#endif
}

/* A full share is read without branches, so that all its loads are in flight together. */
INLINE void read_share(register_tile *h, INPUT_PARAMETERS, const share *s)
{
    FOR_EACH_SLOT (s) {
        h->x[slot] = -INFINITY;
        h->dy[slot] = 0;
    }
    index_t last = s->first + (KEPT - 1) * s->stride;
    if (last < s->end && lanes_at(s, last) == WIDTH) {
        FOR_EACH_SLOT (s)
            read_slot(h, slot, INPUT_ARGUMENTS, s, step, WIDTH);
    } else {
        FOR_EACH_SLOT (s)
            if (step < s->end)
                read_slot(h, slot, INPUT_ARGUMENTS, s, step, lanes_at(s, step));
    }
}

INLINE real_t fold_line(row_group t, real_t value, int how SCRATCH_PARAMETER)
{
    UNROLL
    for (int lanes = ALONG ? WIDTH : 1; lanes > 1; lanes /= 2)
        value = group_combine(EVEN_LANES(value), ODD_LANES(value), how);
    return group_reduce(t, value, how SCRATCH_ARGUMENT);
}

/* If finish() reads the terms, they replace x. */
INLINE digest measure(register_tile *h, const share *s, row_group t SCRATCH_PARAMETER)
{
    real_t top = -INFINITY, sum = 0;
    if (!IS_BACKWARD) {
        FOR_EACH_SLOT (s)
            top = greater(h->x[slot], top);
        top = fold_line(t, top, BY_GREATER SCRATCH_ARGUMENT);
    }
    /* A piece that is all -infinity adds nothing to its line. A whole such line gives NaN. */
    real_t base = APPLIES ? top : top == -INFINITY ? (real_t)0 : top;
    FOR_EACH_SLOT (s)
        if (step < s->end) {
            real_t own_term = term(h->x[slot], h->dy[slot], base);
            sum += own_term;
            if (FINISHES_TERM)
                h->x[slot] = own_term;
        }
    return (digest){top, fold_line(t, sum, BY_SUM SCRATCH_ARGUMENT)};
}

/* In memory, a digest is two slots. */
INLINE digest fold_digests(const __global group_slot *from, index_t count,
                           row_group t SCRATCH_PARAMETER)
{
    real_t top = -INFINITY;
    if (!IS_BACKWARD) {
        for (index_t i = t.thread; i < count; i += t.size)
            top = greater(from_slot(from[2 * i]), top);
        top = group_reduce(t, top, BY_GREATER SCRATCH_ARGUMENT);
    }
    FN(sum) sum = FN(sum_start)();
    for (index_t i = t.thread; i < count; i += t.size) {
        real_t weight = IS_BACKWARD ? (real_t)1 : term(from_slot(from[2 * i]), 0, top);
        sum = FN(sum_add)(sum, from_slot(from[2 * i + 1]) * weight);
    }
    return (digest){top, group_reduce(t, FN(sum_total)(sum), BY_SUM SCRATCH_ARGUMENT)};
}

INLINE void apply(__global OUT_t *outs, const register_tile *h, const share *s, digest d)
{
    real_t whole = summary(d.sum);
    FOR_EACH_SLOT (s)
        if (step < s->end) {
            real_t x = h->x[slot], dy = h->dy[slot];
            STORE_OUT(outs + offset_of(s, OUT_OPERAND, step), LANE_STRIDE(s->g, OUT_OPERAND),
                      lanes_at(s, step),
                      finish(x, dy, d.top, MEASURES ? x : term(x, dy, d.top), whole));
        }
}

__kernel void softmax_in_registers(INPUT_PARAMETERS, __global OUT_t *outs,
                                   const __global group_slot *measured,
                                   __global group_slot *digests, geometry g,
                                   work w SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    row_group t = join_row_group(w.row_group_size, w.row_group_spacing);
    /* A row group past the last has no steps, but still meets the group's barriers. */
    bool is_idle = t.number >= w.lines * w.pieces;
    index_t piece = MEASURES == APPLIES || is_idle ? 0 : t.number / w.lines;
    index_t line = is_idle ? 0 : t.number - piece * w.lines;
    share s = find_share(&g, &w, t, line, piece);
    s.end = is_idle ? 0 : s.end;

    register_tile h;
    if (MEASURES || APPLIES)
        read_share(&h, INPUT_ARGUMENTS, &s);
#if MEASURES
    digest d = measure(&h, &s, t SCRATCH_ARGUMENT);
#else
    digest d = fold_digests(measured + 2 * line * w.digests, w.digests, t SCRATCH_ARGUMENT);
#endif
    if (APPLIES) {
        apply(outs, &h, &s, d);
    } else if (t.thread == 0 && !is_idle) {
        digests[2 * (line * w.pieces + piece)] = to_slot(d.top);
        digests[2 * (line * w.pieces + piece) + 1] = to_slot(d.sum);
    }
    WATCH_LOOPS
}
