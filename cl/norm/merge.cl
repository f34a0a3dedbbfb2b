/* From the partials of pieces to the table. A unit is a vector of neighbouring groups. */
#include "norm/operands.cl"

typedef struct {
    index_t group, cell; /* The first lane's. */
    index_t partial_at;
    index_t steps; /* The pieces of a group, times its cells. */
    int lanes;
} unit;

INLINE unit find_unit(const work *w, index_t number)
{
    index_t groups = w->cells / w->group_cells, vectors = (groups + WIDTH - 1) / WIDTH;
    /* A team past the last unit has no steps, but still meets the group's barriers. */
    bool is_idle = number >= w->units;
    index_t sample = is_idle ? 0 : number / vectors;
    index_t in_sample = is_idle ? 0 : (number - sample * vectors) * WIDTH;
    index_t cell = in_sample * w->group_cells;
    return (unit){sample * groups + in_sample, cell, sample * w->pieces * w->cells + cell,
                  is_idle ? 0 : w->pieces * w->group_cells, least(groups - in_sample, WIDTH)};
}

INLINE real_t read_partial(const operands *o, const unit *u, index_t at, int plane)
{
    const __global lane_t *p = o->partials + u->partial_at + at + plane * o->w->partials_plane;
    index_t stride = o->w->group_cells;
    return stride == 1 ? read_lanes(p, u->lanes) : FN(load_strided)(p, stride, u->lanes);
}

/* Forward: the sums of x - centre and of its square. Backward: the partials, times their scales. */
INLINE sums sweep(const operands *o, const unit *u, team t, real_t centre SCRATCH_PARAMETER)
{
    index_t cells = o->w->group_cells;
    long_sums total = no_long_sums();
    for (index_t step = t.member; step < u->steps; step += t.size) {
        index_t piece = cells == 1 ? step : step / cells, cell = step - piece * cells;
        index_t at = piece * o->w->cells + cell;
        sums s = {read_partial(o, u, at, 0), read_partial(o, u, at, 1)};
        if (IS_BACKWARD) {
            s = scaled(s, read_scale(o, u->cell + cell, cells, u->lanes));
        } else {
            real_t d = s.plain - centre, sum = d * read_partial(o, u, at, 2);
            s = (sums){sum, s.weighted + sum * d};
        }
        total = absorb(total, s);
    }
    return team_fold(t, settle(total), 0 SCRATCH_ARGUMENT);
}

INLINE void run_unit(const operands *o, const unit *u, team t SCRATCH_PARAMETER)
{
    int results = t.member == 0 && u->steps > 0 ? u->lanes : 0;
#if IS_BACKWARD
    sums s = sweep(o, u, t, (real_t)0 SCRATCH_ARGUMENT);
    coefficients c = with_gradient_sums(o, no_coefficients(), s);
    real_t first = c.drift, second = c.slope;
#else
    real_t pivot = as_pivot(read_partial(o, u, 0, 0));
    real_t first = pivot + sweep(o, u, t, pivot SCRATCH_ARGUMENT).plain / o->k->count;
    moments m = {first, sweep(o, u, t, first SCRATCH_ARGUMENT).weighted};
    real_t second = publish(o, u->group, results, m);
#endif
    if (results) {
        write_lanes(o->table + u->group, results, first);
        write_lanes(o->table + o->w->table_plane + u->group, results, second);
    }
}

__kernel void norm_merge(NORM_PARAMETERS)
{
    const operands o = NORM_OPERANDS;
    team t = join_team(w.team_size, w.team_spacing);
    FOR_EACH_UNIT(number, t, w)
    {
        unit u = find_unit(&w, number);
        run_unit(&o, &u, t SCRATCH_ARGUMENT);
    }
}
