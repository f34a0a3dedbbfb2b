/*
 * The norm kernel of the gpu schedule for groups that fit in registers. A row group takes a whole
 * group, and each thread reads up to KEPT vectors of it, once.
 *
 * The loops are those of inner_axis.cl, and each thread stays within one row; or, if
 * ACROSS_CHANNELS, those of outer_axis.cl, and each lane has a group of its own.
 */
#include "lib/registers.cl"
#include "ops/norm/operands.cl"

/* Threads that share a row: a power of two. */
#define ROW_THREADS(w) ((w)->row_pieces)

/* Whether a row group takes several groups, to add up the gradients of their parameters. */
#define HAS_COLUMNS (ALONG_CHANNELS && IS_BACKWARD)

/* A thread's part of a group: the steps first, first + stride and so on, below `end`. */
typedef struct {
    cursor at;
    index_t sample;
    index_t group_cell, cell; /* The first of the group, and that of this thread's row. */
    int cells;                /* Those in the lanes, from `cell` on. */
    index_t first, stride, end;
    bool exists; /* A row group past the last task has no steps, but still meets the group's
                    barriers. */
} share;

INLINE share find_share(const operands *o, row_group t, index_t number)
{
    const geometry *g = o->g;
    share s = {.exists = number < o->w->tasks, .cells = 1};
    index_t per_sample = ACROSS_CHANNELS ? vectors_per_row(g) : g->sizes[2];
    number = s.exists ? number : 0;
    s.sample = per_sample == 1 ? number : number / per_sample;
    index_t in_sample = number - s.sample * per_sample;
#if ACROSS_CHANNELS
    s.at = stepped(g, origin(g), 2, s.sample);
    s.group_cell = s.cell = in_sample * WIDTH;
    s.cells = lanes_of(g, in_sample);
    s.first = t.thread;
    s.stride = t.size;
    s.end = s.exists ? g->sizes[1] : 0;
#else
    s.stride = ROW_THREADS(o->w);
    index_t row = ALONG_CHANNELS ? 0 : t.thread >> exponent_of(s.stride);
    bool has_row = s.exists && row < g->sizes[1];
    s.end = vectors_per_row(g);
    /* Were this the same for all of a row group's groups, every slot's addresses would be worked
     * out before the loop over them, and would spill. */
    s.first = has_row ? t.thread & (s.stride - 1) : s.end;
    row = has_row ? row : 0;
    s.at = stepped(g, stepped(g, stepped(g, origin(g), 1, row), 2, in_sample), 3, s.sample);
    s.group_cell = o->w->rows_are_cells ? in_sample * g->sizes[1] : in_sample;
    s.cell = s.group_cell + row * o->w->rows_are_cells;
#endif
    return s;
}

INLINE index_t offset_of(const operands *o, const share *s, int operand, index_t step)
{
    if (!ACROSS_CHANNELS)
        return VECTOR_OFFSET(o->g, s->at, operand, step);
    return s->at.of[operand] + s->cell * LANE_STRIDE(o->g, operand) +
           step * STRIDE(o->g, 1, operand);
}

INLINE int lanes_at(const operands *o, const share *s, index_t step)
{
    return ACROSS_CHANNELS ? s->cells : lanes_of(o->g, step);
}

/* If ALONG_CHANNELS. */
INLINE index_t channel_at(const operands *o, const share *s, index_t step)
{
    return s->cell * o->g->sizes[0] + step * WIDTH;
}

INLINE void read_slot(const operands *o, const share *s, register_tile *h, int slot, index_t step,
                      int lanes)
{
    h->x[slot] = LOAD_X(o->xs + offset_of(o, s, 0, step), LANE_STRIDE(o->g, 0), lanes);
#if IS_BACKWARD
    h->dy[slot] = LOAD_DY(o->dys + offset_of(o, s, 1, step), LANE_STRIDE(o->g, 1), lanes);
#endif
}

/* A full share is read without branches, so that all its loads are in flight together. */
INLINE void read_share(const operands *o, const share *s, register_tile *h)
{
    FOR_EACH_SLOT (s)
        h->x[slot] = h->dy[slot] = 0;
    index_t last = s->first + (KEPT - 1) * s->stride;
    if (last < s->end && lanes_at(o, s, last) == WIDTH) {
        FOR_EACH_SLOT (s)
            read_slot(o, s, h, slot, step, WIDTH);
    } else {
        FOR_EACH_SLOT (s)
            if (step < s->end)
                read_slot(o, s, h, slot, step, lanes_at(o, s, step));
    }
}

/* This thread's sums. If HAS_COLUMNS they are scaled, and `totals` takes in the unscaled terms. */
INLINE sums add_up(const operands *o, const share *s, const register_tile *h, coefficients c,
                   sums totals[KEPT])
{
    sums total = no_sums();
    FOR_EACH_SLOT (s)
        if (step < s->end) {
            int lanes = lanes_at(o, s, step);
            sums own = terms(h->x[slot], h->dy[slot], c);
            if (HAS_COLUMNS) {
                totals[slot] = added(totals[slot], own);
                own = scaled(own, read_scale(o, channel_at(o, s, step), lanes));
            }
            total = added(total, ACROSS_CHANNELS ? own : first_lanes(own, lanes));
        }
    return ACROSS_CHANNELS ? total : over_lanes(total);
}

#if IS_BACKWARD

/* A channel's own sums are the gradients of its parameters, or part of them. */
INLINE coefficients measure(const operands *o, const share *s, const register_tile *h, row_group t,
                            coefficients c, sums totals[KEPT] SCRATCH_PARAMETER)
{
    sums own = add_up(o, s, h, c, totals);
#if ALONG_CHANNELS
    return with_gradient_sums(o, c, group_reduce(t, own, 0 SCRATCH_ARGUMENT));
#else
    bool has_rows = !ACROSS_CHANNELS && o->w->rows_are_cells;
    row_group of_channel = split_row_group(t, has_rows ? s->stride : t.size);
    own = group_reduce(of_channel, own, 0 SCRATCH_ARGUMENT);
    bool leads = of_channel.thread == 0 && s->first < s->end;
    if (leads && o->partials)
        write_partial(o, s->sample * o->w->cells + s->cell, s->cells, c, own, 0);
    else if (leads)
        publish_gradients(o, s->cell, s->cells, own);

    own = has_rows && !leads ? no_sums() : scaled(own, c.scale);
    if (!ACROSS_CHANNELS)
        own = group_reduce(split_row_group(t, has_rows ? t.size : 1), own, 0 SCRATCH_ARGUMENT);
    return with_gradient_sums(o, c, own);
#endif
}

#else

/* The pivot is the mean of all elements, and the second sums correct its rounding. */
INLINE coefficients measure(const operands *o, const share *s, const register_tile *h, row_group t,
                            coefficients c, sums totals[KEPT] SCRATCH_PARAMETER)
{
    bool is_centered = o->w->is_centered;
    sums own = is_centered ? add_up(o, s, h, c, totals) : no_sums();
    own = group_reduce(split_row_group(t, is_centered ? t.size : 1), own, 0 SCRATCH_ARGUMENT);
    c.mean = as_pivot(own.plain / o->k->count);

    own = group_reduce(t, add_up(o, s, h, c, totals), 0 SCRATCH_ARGUMENT);
    moments m = moments_about(c.mean, own, o->k->count, is_centered);
    index_t in_sample = o->w->rows_are_cells ? s->group_cell / o->w->group_cells : s->group_cell;
    c.inv_std = publish(o, s->sample * o->w->sample_groups + in_sample,
                        t.thread == 0 && s->exists ? s->cells : 0, m);
    c.mean = m.mean;
    return c;
}

#endif

INLINE void apply(const operands *o, const share *s, const register_tile *h, coefficients c)
{
    FOR_EACH_SLOT (s)
        if (step < s->end) {
            int lanes = lanes_at(o, s, step);
            if (ALONG_CHANNELS)
                c = with_parameters(o, c, channel_at(o, s, step), lanes);
            STORE_OUT(o->outs + offset_of(o, s, OUT_OPERAND, step), LANE_STRIDE(o->g, OUT_OPERAND),
                      lanes, result(h->x[slot], h->dy[slot], c));
        }
}

INLINE void write_columns(const operands *o, const share *s, index_t row, const sums totals[KEPT])
{
    FOR_EACH_SLOT (s)
        if (step < s->end) {
            __global lane_t *p = o->columns + row * o->w->channels + channel_at(o, s, step);
            if (o->w->is_centered)
                write_lanes(p, lanes_at(o, s, step), totals[slot].plain);
            write_lanes(p + o->w->columns_plane, lanes_at(o, s, step), totals[slot].weighted);
        }
}

__kernel void norm_in_registers(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    const operands o = NORM_OPERANDS;
    row_group t = join_row_group(w.row_group_size, w.row_group_spacing);
    index_t block = HAS_COLUMNS ? w.block : 1, run = HAS_COLUMNS ? t.number / w.period : 0;
    index_t first = run * (block - 1) * w.period + t.number;
    sums totals[KEPT];
    UNROLL
    for (int slot = 0; slot < KEPT; slot++)
        totals[slot] = no_sums();

    NO_UNROLL
    for (index_t i = 0; i < block; i++) {
        share s = find_share(&o, t, first + i * w.period);
        register_tile h;
        read_share(&o, &s, &h);
        coefficients c = read_coefficients(&o, s.sample, s.cell, s.cells);
        if (!ALONG_CHANNELS)
            c = with_parameters(&o, c, s.cell, s.cells);
        apply(&o, &s, &h, measure(&o, &s, &h, t, c, totals SCRATCH_ARGUMENT));
    }
    if (HAS_COLUMNS && o.columns) {
        share s = find_share(&o, t, first);
        write_columns(&o, &s, run, totals);
    }
    WATCH_LOOPS
}
