/*
 * The norm kernel whose lanes are channels, each with sums of its own. The loops are: 0 channels, 1
 * positions, 2 samples. A task is a piece of the positions, for a tile of neighbouring vectors.
 *
 * It either MEASURES or APPLIES. A piece has at most SUM_BATCH^2 positions, so two levels of plain
 * sums are accurate enough.
 */
#include "ops/norm/operands.cl"

typedef struct {
    cursor at;
    index_t sample, piece;
    index_t first, end; /* Positions. */
    index_t vector;     /* The first of the tile, */
    int vectors;        /* and how many it has. */
} task;

INLINE task find_task(const operands *o, index_t number)
{
    const geometry *g = o->g;
    index_t tiles = (vectors_per_row(g) + TILE - 1) / TILE, row = number / tiles;
    task u = {.sample = row / o->w->pieces, .vector = (number - row * tiles) * TILE};
    u.piece = row - u.sample * o->w->pieces;
    u.vectors = TILE == 1 ? 1 : least(vectors_per_row(g) - u.vector, TILE);
    u.first = u.piece * o->w->piece_rows;
    u.end = least(u.first + o->w->piece_rows, g->sizes[1]);
    /* A row group past the last task has no positions, but still meets the group's barriers. */
    if (number >= o->w->tasks)
        u.sample = u.first = u.end = 0;
    u.at = stepped(g, origin(g), 2, u.sample);
    return u;
}

INLINE void visit_tile(const operands *o, const task *u, int passes, index_t position,
                       const coefficients c[TILE], sums batches[TILE])
{
    cursor at = stepped(o->g, u->at, 1, position);
#if SCHEDULE_CPU
    int full = least(u->vectors, o->g->sizes[0] / WIDTH - u->vector);
    NO_UNROLL
    for (int i = 0; i < full; i++) {
        sums s = visit(o, passes, at, u->vector + i, WIDTH, c[i]);
        if (passes & MEASURING)
            batches[i] = added(batches[i], s);
    }
    if (full == u->vectors)
        return;
#endif
    int last = TILE == 1 ? 0 : u->vectors - 1;
    sums s = visit(o, passes, at, u->vector + last, lanes_of(o->g, u->vector + last), c[last]);
    batches[last] = added(batches[last], s);
}

/* The positions up to `end`, in the order of memory. `totals` gets the row group's sums. */
INLINE void sweep(const operands *o, const task *u, row_group t, int passes, index_t end,
                  const coefficients c[TILE], sums totals[TILE] SCRATCH_PARAMETER)
{
    sums batches[TILE];
    for (int i = 0; i < u->vectors; i++)
        totals[i] = batches[i] = no_sums();
    for (index_t position = u->first + t.thread; position < end;) {
        for (index_t stop = least(position + SUM_BATCH * t.size, end); position < stop;
             position += t.size)
            visit_tile(o, u, passes, position, c, batches);
        for (int i = 0; i < u->vectors && passes & MEASURING; i++) {
            totals[i] = added(totals[i], batches[i]);
            batches[i] = no_sums();
        }
    }
    if (passes & MEASURING)
        totals[0] = group_reduce(t, totals[0], 0 SCRATCH_ARGUMENT);
}

INLINE void run_task(const operands *o, const task *u, row_group t SCRATCH_PARAMETER)
{
    coefficients c[TILE];
    sums totals[TILE];
    for (int i = 0; i < u->vectors; i++) {
        index_t channel = (u->vector + i) * WIDTH;
        int lanes = lanes_of(o->g, u->vector + i);
        c[i] = with_parameters(o, read_coefficients(o, u->sample, channel, lanes), channel, lanes);
    }
    if (MEASURES && !IS_BACKWARD) {
        index_t share = (u->end - u->first + PIVOT_SHARE - 1) / PIVOT_SHARE;
        sweep(o, u, t, MEASURING, u->first + share, c, totals SCRATCH_ARGUMENT);
        for (int i = 0; i < u->vectors; i++)
            c[i].mean = as_pivot(totals[i].plain / (lane_t)share);
    }

    int passes = (MEASURES ? MEASURING : 0) | (APPLIES || IS_FROZEN ? APPLYING : 0);
    sweep(o, u, t, passes, u->end, c, totals SCRATCH_ARGUMENT);
    if (!MEASURES || !o->partials || t.thread > 0 || u->end == 0)
        return;
    index_t row_at = (u->sample * o->w->pieces + u->piece) * o->w->cells;
    for (int i = 0; i < u->vectors; i++)
        write_partial(o, row_at + (u->vector + i) * WIDTH, lanes_of(o->g, u->vector + i), c[i],
                      totals[i], u->end - u->first);
}

__kernel void norm_across(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    const operands o = NORM_OPERANDS;
    row_group t = join_row_group(w.row_group_size, w.row_group_spacing);
    FOR_EACH_TASK (number, t, w) {
        task u = find_task(&o, number);
        run_task(&o, &u, t SCRATCH_ARGUMENT);
    }
    WATCH_LOOPS
}
