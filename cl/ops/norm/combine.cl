/*
 * From the partials of pieces to the table. If ALONG_CHANNELS, a task is a group, whose cells fill
 * the lanes. Otherwise each group is one cell, and a task is a vector of them.
 *
 * Without a table, it adds up the gradients of the parameters: each channel then counts as a group,
 * with a piece in every row of scratch.
 */
#include "ops/norm/operands.cl"

typedef struct {
    index_t group, cell; /* The first of each. */
    index_t partial_at;
    index_t cells, vectors; /* In each piece. */
    index_t pieces;
} task;

INLINE task find_task(const work *w, index_t number)
{
    /* A row group past the last task has no pieces, but still meets the group's barriers. */
    bool is_idle = number >= w->tasks;
    index_t span = ALONG_CHANNELS ? w->group_cells : WIDTH,
            per_sample = (w->cells + span - 1) / span;
    index_t sample = is_idle ? 0 : number / per_sample;
    index_t cell = is_idle ? 0 : (number - sample * per_sample) * span;
    index_t cells = least(w->cells - cell, span);
    return (task){ALONG_CHANNELS ? number : sample * w->cells + cell,
                  cell,
                  sample * w->pieces * w->cells + cell,
                  cells,
                  ALONG_CHANNELS ? (cells + WIDTH - 1) / WIDTH : 1,
                  is_idle ? 0 : w->pieces};
}

/* Forward: the sums of x - centre and of its square. Backward: the partials. */
INLINE sums read_terms(const operands *o, index_t at, int lanes, real_t centre)
{
    const __global lane_t *p = o->partials + at;
    index_t plane = o->w->partials_plane;
    sums s = {(real_t)0, read_lanes(p + plane, lanes)};
    if (o->w->is_centered)
        s.plain = read_lanes(p, lanes);
    if (IS_BACKWARD)
        return s;
    real_t d = s.plain - centre, sum = d * read_lanes(p + 2 * plane, lanes);
    return (sums){sum, s.weighted + sum * d};
}

INLINE sums sweep(const operands *o, const task *u, row_group t, real_t centre SCRATCH_PARAMETER)
{
    long_sums total = no_long_sums();
    for (index_t step = t.thread; step < u->pieces * u->vectors; step += t.size) {
        index_t piece = step / u->vectors, cell = (step - piece * u->vectors) * WIDTH;
        int lanes = least(u->cells - cell, WIDTH);
        sums s = read_terms(o, u->partial_at + piece * o->w->cells + cell, lanes, centre);
        if (ALONG_CHANNELS && IS_BACKWARD)
            s = scaled(s, read_scale(o, u->cell + cell, lanes));
        total = absorb(total, first_lanes(s, lanes));
    }
    sums s = group_reduce(t, settle(total), 0 SCRATCH_ARGUMENT);
    return ALONG_CHANNELS ? over_lanes(s) : s;
}

INLINE void write_table(const operands *o, index_t group, int lanes, real_t first, real_t second)
{
    write_lanes(o->table + group, lanes, first);
    write_lanes(o->table + o->w->table_plane + group, lanes, second);
}

INLINE void run_task(const operands *o, const task *u, row_group t SCRATCH_PARAMETER)
{
    int lanes = ALONG_CHANNELS ? 1 : u->cells;
    bool has_results = t.thread == 0 && u->pieces > 0;
#if IS_BACKWARD
    sums s = sweep(o, u, t, (real_t)0 SCRATCH_ARGUMENT);
    if (has_results && !ALONG_CHANNELS)
        publish_gradients(o, u->cell, lanes, s);
    if (has_results && o->table) {
        s = ALONG_CHANNELS ? s : scaled(s, read_scale(o, u->cell, lanes));
        coefficients c = with_gradient_sums(o, no_coefficients(), s);
        write_table(o, u->group, lanes, c.drift, c.slope);
    }
#else
    const __global lane_t *first = o->partials + u->partial_at;
    real_t pivot = as_pivot(ALONG_CHANNELS ? (real_t)(*first) : read_lanes(first, lanes));
    real_t mean = pivot + sweep(o, u, t, pivot SCRATCH_ARGUMENT).plain / o->k->count;
    moments m = {mean, sweep(o, u, t, mean SCRATCH_ARGUMENT).weighted};
    if (has_results)
        write_table(o, u->group, lanes, mean, publish(o, u->group, lanes, m));
#endif
}

__kernel void norm_merge(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    const operands o = NORM_OPERANDS;
    row_group t = join_row_group(w.row_group_size, w.row_group_spacing);
    FOR_EACH_TASK (number, t, w) {
        task u = find_task(&w, number);
        run_task(&o, &u, t SCRATCH_ARGUMENT);
    }
    WATCH_LOOPS
}
