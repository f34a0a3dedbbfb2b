/*
 * The norm kernel that reduces an outer axis: its lanes are channels, each with sums of its own.
 * The loops are: 0 channels, 1 positions, 2 samples. A task is a chunk of the positions, for a tile
 * of adjacent vectors.
 *
 * It has either DOES_STATS or DOES_NORMALIZE. A thread adds at most SUM_BATCH^2 positions, so two
 * levels of plain sums are accurate enough.
 */
#include "ops/norm/operands.cl"

typedef struct {
    cursor at;
    index_t sample, chunk;
    index_t first, end; /* Positions. */
    index_t vector;     /* The first of the tile, */
    int vectors;        /* and how many it has. */
} task;

INLINE task find_task(const operands *o, index_t number)
{
    const geometry *g = o->g;
    index_t tiles = (vectors_per_row(g) + TILE - 1) / TILE, row = number / tiles;
    task t;
    t.sample = row / o->args->chunks;
    t.vector = (number - row * tiles) * TILE;
    t.chunk = row - t.sample * o->args->chunks;
    t.vectors = TILE == 1 ? 1 : least(vectors_per_row(g) - t.vector, TILE);
    t.first = t.chunk * o->args->chunk_rows;
    t.end = least(t.first + o->args->chunk_rows, g->sizes[1]);
    /* A row group past the last task has no positions, but still joins the barriers. */
    if (number >= o->args->tasks)
        t.sample = t.first = t.end = 0;
    t.at = cursor_move(g, cursor_origin(g), 2, t.sample);
    return t;
}

INLINE void visit_tile(const operands *o, const task *t, int passes, index_t position,
                       const coefficients c[TILE], sums batches[TILE])
{
    cursor at = cursor_move(o->g, t->at, 1, position);
#if SCHEDULE_CPU
    int full = least(t->vectors, o->g->sizes[0] / WIDTH - t->vector);
    NO_UNROLL
    for (int i = 0; i < full; i++) {
        sums s = norm_visit(o, passes, at, t->vector + i, WIDTH, c[i]);
        if (passes & STATS_PASS)
            batches[i] = sums_add(batches[i], s);
    }
    if (full == t->vectors)
        return;
#endif
    int last = TILE == 1 ? 0 : t->vectors - 1;
    sums s = norm_visit(o, passes, at, t->vector + last, lanes_of(o->g, t->vector + last), c[last]);
    batches[last] = sums_add(batches[last], s);
}

/* The positions up to `end`, in the order of memory. `totals` gets the row group's sums. */
INLINE void sweep(const operands *o, const task *t, row_group rg, int passes, index_t end,
                  const coefficients c[TILE], sums totals[TILE] SCRATCH_PARAMETER)
{
    sums batches[TILE];
    for (int i = 0; i < t->vectors; i++)
        totals[i] = batches[i] = sums_zero();
    for (index_t position = t->first + rg.thread; position < end;) {
        for (index_t stop = least(position + SUM_BATCH * rg.size, end); position < stop;
             position += rg.size)
            visit_tile(o, t, passes, position, c, batches);
        for (int i = 0; i < t->vectors && passes & STATS_PASS; i++) {
            totals[i] = sums_add(totals[i], batches[i]);
            batches[i] = sums_zero();
        }
    }
    if (passes & STATS_PASS)
        totals[0] = group_reduce(rg, totals[0], 0 SCRATCH_ARGUMENT);
}

INLINE void run_task(const operands *o, const task *t, row_group rg SCRATCH_PARAMETER)
{
    coefficients c[TILE];
    sums totals[TILE];
    for (int i = 0; i < t->vectors; i++) {
        index_t channel = (t->vector + i) * WIDTH;
        int lanes = lanes_of(o->g, t->vector + i);
        c[i] = with_parameters(o, read_coefficients(o, t->sample, channel, lanes), channel, lanes);
    }
    if (DOES_STATS && !IS_BACKWARD) {
        index_t subset = (t->end - t->first + PIVOT_FRACTION - 1) / PIVOT_FRACTION;
        sweep(o, t, rg, STATS_PASS, t->first + subset, c, totals SCRATCH_ARGUMENT);
        for (int i = 0; i < t->vectors; i++)
            c[i].mean = finite_pivot(totals[i].plain / (lane_t)subset);
    }

    int passes = (DOES_STATS ? STATS_PASS : 0) | (DOES_NORMALIZE || IS_FROZEN ? NORMALIZE_PASS : 0);
    sweep(o, t, rg, passes, t->end, c, totals SCRATCH_ARGUMENT);
    if (!DOES_STATS || !o->partials || rg.thread > 0 || t->end == 0)
        return;
    index_t row_offset = (t->sample * o->args->chunks + t->chunk) * o->args->cells;
    for (int i = 0; i < t->vectors; i++)
        write_partial(o, row_offset + (t->vector + i) * WIDTH, lanes_of(o->g, t->vector + i), c[i],
                      totals[i], t->end - t->first);
}

NATIVE_SUB_GROUPS
__kernel void norm_outer_axis(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    const operands o = NORM_OPERANDS;
    row_group rg = join_row_group(args.row_group_size, args.row_group_spacing);
    FOR_EACH_NORM_TASK (number, rg, args) {
        task t = find_task(&o, number);
        run_task(&o, &t, rg SCRATCH_ARGUMENT);
    }
    KERNEL_EXIT
}
