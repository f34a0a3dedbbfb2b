/*
 * The norm kernel whose vectors run along a group. The loops are: 0 a row, 1 the rows of a unit, 2
 * the units of a sample, 3 the samples. A *step* is a vector of a unit, counted row by row.
 *
 * With both MEASURES and APPLIES a unit is a whole group, which the second pass finds in the cache.
 * With one of them it is a piece of a cell. If ALONG_CHANNELS, a unit has one row, of channels;
 * otherwise a row lies within a channel.
 */
#include "norm/operands.cl"

typedef struct {
    cursor at;
    index_t sample, cell, piece;
    index_t first, end; /* Steps. */
    int results;        /* 1 for the member that stores what the team found, else 0. */
    /* ALONG_CHANNELS and backward: where in `columns` the terms add up, over the team's units. */
    index_t column_at;
    bool is_first;
} unit;

INLINE unit find_unit(const operands *o, team t, index_t number)
{
    const geometry *g = o->g;
    index_t whole = MEASURES && APPLIES ? number : number / o->w->pieces;
    unit u = {.piece = number - whole * o->w->pieces, .sample = whole / g->sizes[2]};
    index_t in_sample = whole - u.sample * g->sizes[2];
    u.at = stepped(g, stepped(g, origin(g), 2, in_sample), 3, u.sample);
    u.cell = o->w->rows_are_cells ? in_sample * g->sizes[1] : in_sample;
    u.first = u.piece * o->w->piece_steps;
    u.end = least(u.first + o->w->piece_steps, g->sizes[1] * vectors_per_row(g));
    u.results = t.member == 0;
    /* A team past the last unit has no steps, but still meets the group's barriers. */
    if (number >= o->w->units)
        u.sample = u.cell = u.first = u.end = u.results = 0;
    return u;
}

INLINE void add_to_columns(const operands *o, const unit *u, index_t channel, int lanes, sums s)
{
    __global lane_t *p = o->columns + u->column_at + channel;
    if (o->w->is_centered)
        write_lanes(p, lanes, u->is_first ? s.plain : s.plain + read_lanes(p, lanes));
    p += o->w->columns_plane;
    write_lanes(p, lanes, u->is_first ? s.weighted : s.weighted + read_lanes(p, lanes));
}

INLINE sums visit_step(const operands *o, const unit *u, int passes, cursor at, index_t vector,
                       int lanes, coefficients c)
{
    index_t channel = u->cell * o->g->sizes[0] + vector * WIDTH;
    if (ALONG_CHANNELS)
        c = with_parameters(o, c, channel, lanes);
    sums s = visit(o, passes, at, vector, lanes, c);
    if (ALONG_CHANNELS && IS_BACKWARD) {
        if (passes & APPLYING && o->columns)
            add_to_columns(o, u, channel, lanes, s);
        s = scaled(s, c.scale);
    }
    if (lanes < WIDTH) {
        s.plain = FIRST_LANES(lanes) ? s.plain : (real_t)0;
        s.weighted = FIRST_LANES(lanes) ? s.weighted : (real_t)0;
    }
    return s;
}

INLINE coefficients for_row(const operands *o, const unit *u, index_t row, coefficients c)
{
    return ALONG_CHANNELS ? c : with_parameters(o, c, u->cell + row * o->w->rows_are_cells, 1);
}

INLINE index_t row_of(const geometry *g, index_t step)
{
    return ALONG_CHANNELS || step < vectors_per_row(g) ? 0 : step / vectors_per_row(g);
}

/* This member's share of the steps from `first` up to `end`. */
INLINE sums sweep(const operands *o, const unit *u, team t, int passes, index_t first, index_t end,
                  coefficients c)
{
    const geometry *g = o->g;
    index_t per_row = vectors_per_row(g);
    long_sums total = no_long_sums();
#if SCHEDULE_CPU
    index_t full = g->sizes[0] / WIDTH;
    for (index_t row = row_of(g, first); first < end; first = ++row * per_row) {
        cursor at = stepped(g, u->at, 1, row);
        coefficients own = for_row(o, u, row, c);
        index_t vector = first - row * per_row, row_end = least(end - row * per_row, per_row);
        do {
            sums batch = no_sums();
            index_t stop = least(row_end, vector + (passes & MEASURING ? SUM_BATCH : row_end));
            NO_UNROLL
            for (index_t full_stop = least(stop, full); vector < full_stop; vector++)
                batch = added(batch, visit_step(o, u, passes, at, vector, WIDTH, own));
            if (vector < stop)
                batch = added(
                    batch, visit_step(o, u, passes, at, vector++, g->sizes[0] & (WIDTH - 1), own));
            total = absorb(total, batch);
        } while (vector < row_end);
    }
#else
    for (index_t step = first + t.member; step < end; step += t.size) {
        index_t row = row_of(g, step), vector = step - row * per_row;
        total = absorb(total, visit_step(o, u, passes, stepped(g, u->at, 1, row), vector,
                                         lanes_of(g, vector), for_row(o, u, row, c)));
    }
#endif
    return settle(total);
}

/* The sums over the whole team and all lanes, in every lane. */
INLINE sums fold(team t, sums s SCRATCH_PARAMETER)
{
    s = team_fold(t, s, 0 SCRATCH_ARGUMENT);
    UNROLL
    for (int lanes = WIDTH; lanes > 1; lanes /= 2)
        s = (sums){EVEN_LANES(s.plain) + ODD_LANES(s.plain),
                   EVEN_LANES(s.weighted) + ODD_LANES(s.weighted)};
    return s;
}

INLINE index_t elements_before(const geometry *g, index_t step)
{
    index_t row = row_of(g, step);
    return row * g->sizes[0] + least((step - row * vectors_per_row(g)) * WIDTH, g->sizes[0]);
}

INLINE lane_t elements_between(const geometry *g, index_t first, index_t end)
{
    return elements_before(g, end) - elements_before(g, first);
}

INLINE index_t partial_at(const operands *o, const unit *u)
{
    return (u->sample * o->w->pieces + u->piece) * o->w->cells + u->cell;
}

#if IS_BACKWARD

/* Each channel's sums are kept for the gradients of its parameters, so they fold one by one. */
INLINE coefficients measure(const operands *o, const unit *u, team t,
                            coefficients c SCRATCH_PARAMETER)
{
    index_t cells = !ALONG_CHANNELS && o->w->rows_are_cells ? o->g->sizes[1] : 1;
    index_t cell_steps = cells > 1 ? vectors_per_row(o->g) : o->w->piece_steps;
    long_sums total = no_long_sums();
    for (index_t i = 0; i < cells; i++) {
        index_t first = u->first + i * cell_steps, end = least(first + cell_steps, u->end);
        sums s = sweep(o, u, t, MEASURING | (IS_FROZEN ? APPLYING : 0), first, end, c);
        s = fold(t, s SCRATCH_ARGUMENT);
        if (o->partials && u->results)
            write_partial(o, partial_at(o, u) + i, 1, c, s, 0);
        total = absorb(total, ALONG_CHANNELS ? s : scaled(s, for_row(o, u, i, c).scale));
    }
    return with_gradient_sums(o, c, settle(total));
}

#else

INLINE coefficients measure(const operands *o, const unit *u, team t,
                            coefficients c SCRATCH_PARAMETER)
{
    bool is_centered = o->w->is_centered;
    index_t share = is_centered ? (u->end - u->first + PIVOT_SHARE - 1) / PIVOT_SHARE : 0;
    sums s = fold(t, sweep(o, u, t, MEASURING, u->first, u->first + share, c) SCRATCH_ARGUMENT);
    if (is_centered)
        c.mean = as_pivot(s.plain / elements_between(o->g, u->first, u->first + share));

    s = fold(t, sweep(o, u, t, MEASURING, u->first, u->end, c) SCRATCH_ARGUMENT);
    if (APPLIES) {
        moments m = moments_about(c.mean, s, o->k->count, is_centered);
        index_t group = u->sample * o->w->sample_groups + u->cell / o->w->group_cells;
        c.inv_std = publish(o, group, u->results, m);
        c.mean = m.mean;
    } else if (u->results) {
        write_partial(o, partial_at(o, u), 1, c, s, elements_between(o->g, u->first, u->end));
    }
    return c;
}

#endif

__kernel void norm_along(NORM_PARAMETERS)
{
    const operands o = NORM_OPERANDS;
    team t = join_team(w.team_size, w.team_spacing);
    index_t run = t.number / w.period;
    index_t first = run * (w.block - 1) * w.period + t.number;

    for (index_t i = 0; i < w.block; i++) {
        unit u = find_unit(&o, t, first + i * w.period);
        u.column_at = run * w.channels;
        u.is_first = i == 0;
        coefficients c = read_coefficients(&o, u.sample, u.cell, 1);
        if (MEASURES)
            c = measure(&o, &u, t, c SCRATCH_ARGUMENT);
        if (APPLIES)
            sweep(&o, &u, t, APPLYING, u.first, u.end, c);
    }
}
