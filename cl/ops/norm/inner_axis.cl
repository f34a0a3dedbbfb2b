/*
 * The norm kernel whose vectors run along a group. The loops are: 0 a row, 1 the rows of a group or
 * of a cell, 2 those of a sample, 3 the samples.
 *
 * With both MEASURES and APPLIES, in the cpu schedule, a task is a whole group, which the second
 * pass finds in the cache. With one of them it is a piece of a cell. If ALONG_CHANNELS, a group is
 * one row, of channels; otherwise a row lies within a channel.
 */
#include "ops/norm/operands.cl"

/* The same vectors of some rows. */
typedef struct {
    index_t row, rows;
    index_t vector, vectors;
} patch;

typedef struct {
    cursor at;
    index_t sample, cell, piece;
    patch area;
    int results; /* 1 for the thread that stores what the row group found, else 0. */
    /* ALONG_CHANNELS and backward: where in `columns` the terms add up, over the row group's tasks.
     */
    index_t column_at;
    bool is_first;
} task;

INLINE patch find_piece(const operands *o, index_t piece)
{
    index_t per_row = vectors_per_row(o->g);
    index_t band = piece / o->w->row_pieces;
    index_t row = band * o->w->piece_rows;
    index_t vector = (piece - band * o->w->row_pieces) * o->w->piece_vectors;
    return (patch){row, ALONG_CHANNELS ? 1 : least(o->w->piece_rows, o->g->sizes[1] - row), vector,
                   least(o->w->piece_vectors, per_row - vector)};
}

INLINE task find_task(const operands *o, row_group t, index_t number)
{
    const geometry *g = o->g;
    index_t whole = MEASURES && APPLIES ? number : number / o->w->pieces;
    task u = {.sample = whole / g->sizes[2], .results = t.thread == 0};
    index_t in_sample = whole - u.sample * g->sizes[2];
    u.at = stepped(g, stepped(g, origin(g), 2, in_sample), 3, u.sample);
    u.cell = o->w->rows_are_cells ? in_sample * g->sizes[1] : in_sample;
    u.piece = MEASURES && APPLIES ? 0 : number - whole * o->w->pieces;
    u.area = find_piece(o, u.piece);
    /* A row group past the last task has no vectors, but still meets the group's barriers. */
    if (!SCHEDULE_CPU && number >= o->w->tasks)
        u.sample = u.cell = u.area.vectors = u.results = 0;
    return u;
}

INLINE void add_to_columns(const operands *o, const task *u, index_t channel, int lanes, sums s)
{
    __global lane_t *p = o->columns + u->column_at + channel;
    if (o->w->is_centered)
        write_lanes(p, lanes, u->is_first ? s.plain : s.plain + read_lanes(p, lanes));
    p += o->w->columns_plane;
    write_lanes(p, lanes, u->is_first ? s.weighted : s.weighted + read_lanes(p, lanes));
}

/* While a CPU writes one group from its cache, it can be fetching the next. */
INLINE void fetch_ahead(const operands *o, cursor at, index_t vector)
{
#if MEASURES && APPLIES
    const geometry *g = o->g;
    at = g->sizes[2] > 1 ? stepped(g, at, 2, 1) : stepped(g, at, 3, 1);
    FETCH_FAR(o->xs + VECTOR_OFFSET(g, at, 0, vector));
    if (IS_BACKWARD)
        FETCH_FAR(o->dys + VECTOR_OFFSET(g, at, 1, vector));
#endif
}

INLINE sums visit_vector(const operands *o, const task *u, int passes, cursor at, index_t vector,
                         int lanes, coefficients c)
{
    index_t channel = u->cell * o->g->sizes[0] + vector * WIDTH;
    if (ALONG_CHANNELS)
        c = with_parameters(o, c, channel, lanes);
    if (passes & APPLYING)
        fetch_ahead(o, at, vector);
    sums s = visit(o, passes, at, vector, lanes, c);
    if (ALONG_CHANNELS && IS_BACKWARD) {
        if (passes & APPLYING && o->columns)
            add_to_columns(o, u, channel, lanes, s);
        s = scaled(s, c.scale);
    }
    return first_lanes(s, lanes);
}

INLINE coefficients for_row(const operands *o, const task *u, index_t row, coefficients c)
{
    return ALONG_CHANNELS ? c : with_parameters(o, c, u->cell + row * o->w->rows_are_cells, 1);
}

#if SCHEDULE_CPU

INLINE sums sweep(const operands *o, const task *u, row_group t, int passes, patch p,
                  coefficients c)
{
    const geometry *g = o->g;
    index_t end = p.vector + p.vectors, full = least(end, g->sizes[0] / WIDTH);
    /* All but the last batch of a row. Short rows add up plainly, until they make a batch. */
    index_t batches = passes & MEASURING ? (p.vectors - 1) / SUM_BATCH : 0;
    index_t last = p.vector + batches * SUM_BATCH, pending = 0;
    long_sums total = no_long_sums();
    sums rest = no_sums();

    for (index_t row = p.row; row < p.row + p.rows; row++) {
        cursor at = stepped(g, u->at, 1, row);
        coefficients own = for_row(o, u, row, c);
        for (index_t vector = p.vector; vector < last; vector += SUM_BATCH) {
            sums batch = no_sums();
            NO_UNROLL
            for (index_t i = vector; i < vector + SUM_BATCH; i++)
                batch = added(batch, visit_vector(o, u, passes, at, i, WIDTH, own));
            total = absorb(total, batch);
        }
        if (pending + (end - last) > SUM_BATCH) {
            total = absorb(total, rest);
            rest = no_sums();
            pending = 0;
        }
        pending += end - last;
        NO_UNROLL
        for (index_t vector = last; vector < full; vector++)
            rest = added(rest, visit_vector(o, u, passes, at, vector, WIDTH, own));
        if (full < end)
            rest =
                added(rest, visit_vector(o, u, passes, at, full, g->sizes[0] & (WIDTH - 1), own));
    }
    return added(settle(total), rest);
}

#else

/* This thread's share of the patch. */
INLINE sums sweep(const operands *o, const task *u, row_group t, int passes, patch p,
                  coefficients c)
{
    long_sums total = no_long_sums();
    for (index_t step = t.thread; step < p.rows * p.vectors; step += t.size) {
        index_t down = p.rows == 1 ? 0 : step / p.vectors;
        index_t row = p.row + down, vector = p.vector + step - down * p.vectors;
        total = absorb(total, visit_vector(o, u, passes, stepped(o->g, u->at, 1, row), vector,
                                           lanes_of(o->g, vector), for_row(o, u, row, c)));
    }
    return settle(total);
}

#endif

/* The sums over the whole row group and all lanes, in every lane. */
INLINE sums fold(row_group t, sums s SCRATCH_PARAMETER)
{
    return group_reduce(t, over_lanes(s), 0 SCRATCH_ARGUMENT);
}

INLINE index_t partial_at(const operands *o, const task *u)
{
    return (u->sample * o->w->pieces + u->piece) * o->w->cells + u->cell;
}

#if IS_BACKWARD

/* Each channel's sums are the gradients of its parameters, or part of them: they fold one by one.
 */
INLINE coefficients measure(const operands *o, const task *u, row_group t,
                            coefficients c SCRATCH_PARAMETER)
{
    index_t cells = !ALONG_CHANNELS && o->w->rows_are_cells ? o->g->sizes[1] : 1;
    patch p = u->area;
    p.rows = cells > 1 ? 1 : p.rows;
    long_sums total = no_long_sums();
    for (index_t i = 0; i < cells; i++, p.row++) {
        sums s = sweep(o, u, t, MEASURING | (IS_FROZEN ? APPLYING : 0), p, c);
        s = fold(t, s SCRATCH_ARGUMENT);
        if (u->results && o->partials)
            write_partial(o, partial_at(o, u) + i, 1, c, s, 0);
        else if (u->results && !ALONG_CHANNELS)
            publish_gradients(o, u->cell + i, 1, s);
        total = absorb(total, ALONG_CHANNELS ? s : scaled(s, for_row(o, u, i, c).scale));
    }
    return with_gradient_sums(o, c, settle(total));
}

#else

INLINE lane_t elements_of(const geometry *g, patch p)
{
    return p.rows * least(p.vectors * WIDTH, g->sizes[0] - p.vector * WIDTH);
}

INLINE coefficients measure(const operands *o, const task *u, row_group t,
                            coefficients c SCRATCH_PARAMETER)
{
    bool is_centered = o->w->is_centered;
    patch share = u->area;
    if (share.rows >= PIVOT_SHARE)
        share.rows = (share.rows + PIVOT_SHARE - 1) / PIVOT_SHARE;
    else
        share.vectors = (share.vectors + PIVOT_SHARE - 1) / PIVOT_SHARE;
    sums s = is_centered ? sweep(o, u, t, MEASURING, share, c) : no_sums();
    c.mean = as_pivot(fold(t, s SCRATCH_ARGUMENT).plain * (1 / elements_of(o->g, share)));

    s = fold(t, sweep(o, u, t, MEASURING, u->area, c) SCRATCH_ARGUMENT);
    if (APPLIES) {
        moments m = moments_about(c.mean, s, o->k->count, is_centered);
        index_t group = u->sample * o->w->sample_groups + u->cell / o->w->group_cells;
        c.inv_std = publish(o, group, u->results, m);
        c.mean = m.mean;
    } else if (u->results) {
        write_partial(o, partial_at(o, u), 1, c, s, elements_of(o->g, u->area));
    }
    return c;
}

#endif

__kernel void norm_along(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    const operands o = NORM_OPERANDS;
    row_group t = join_row_group(w.row_group_size, w.row_group_spacing);
    index_t run = t.number / w.period;
    index_t number = run * (w.block - 1) * w.period + t.number;

    for (index_t i = 0; i < w.block && (!SCHEDULE_CPU || number < w.tasks);
         i++, number += w.period) {
        task u = find_task(&o, t, number);
        u.column_at = run * w.channels;
        u.is_first = i == 0;
        coefficients c = read_coefficients(&o, u.sample, u.cell, 1);
        if (MEASURES)
            c = measure(&o, &u, t, c SCRATCH_ARGUMENT);
        if (APPLIES)
            sweep(&o, &u, t, APPLYING, u.area, c);
    }
    WATCH_LOOPS
}
