/*
 * The norm kernel whose vectors run along the reduced axis. If INNER_CHANNELS, a group is one row,
 * of channels; otherwise a row is the positions of one channel. The loops are: 0 a row, 1 the rows
 * of a group or of a cell, 2 the groups or cells of a sample, 3 the samples.
 *
 * With both DOES_STATS and DOES_NORMALIZE, in the cpu schedule, a task is a whole group, which the
 * second pass finds in the cache. With one of them it is a chunk of a cell.
 */
#include "ops/norm/operands.cl"

/* A range of rows, and a range of vectors in each. */
typedef struct {
    index_t row, rows;
    index_t vector, vectors;
} rectangle;

typedef struct {
    cursor at;
    index_t sample, cell, chunk;
    rectangle area;
    int is_leader; /* 1 for the thread that stores the row group's results, else 0. */
    /* INNER_CHANNELS and backward: the row of `param_sums` that this row group adds to. */
    index_t param_offset;
    bool is_first;
} task;

INLINE rectangle find_chunk(const operands *o, index_t chunk)
{
    index_t per_row = vectors_per_row(o->g);
    index_t band = chunk / o->args->row_chunks;
    index_t row = band * o->args->chunk_rows;
    index_t vector = (chunk - band * o->args->row_chunks) * o->args->chunk_vectors;
    return (rectangle){row, INNER_CHANNELS ? 1 : least(o->args->chunk_rows, o->g->sizes[1] - row),
                       vector, least(o->args->chunk_vectors, per_row - vector)};
}

INLINE task find_task(const operands *o, row_group rg, index_t number)
{
    const geometry *g = o->g;
    index_t whole = DOES_STATS && DOES_NORMALIZE ? number : number / o->args->chunks;
    task t;
    t.sample = whole / g->sizes[2];
    t.is_leader = rg.thread == 0;
    index_t in_sample = whole - t.sample * g->sizes[2];
    t.at = cursor_move(g, cursor_move(g, cursor_origin(g), 2, in_sample), 3, t.sample);
    t.cell = o->args->rows_are_cells ? in_sample * g->sizes[1] : in_sample;
    t.chunk = DOES_STATS && DOES_NORMALIZE ? 0 : number - whole * o->args->chunks;
    t.area = find_chunk(o, t.chunk);
    /* A row group past the last task has no vectors, but still joins the barriers. */
    if (!SCHEDULE_CPU && number >= o->args->tasks)
        t.sample = t.cell = t.area.vectors = t.is_leader = 0;
    return t;
}

INLINE void add_to_param_sums(const operands *o, const task *t, index_t channel, int lanes, sums s)
{
    __global lane_t *p = o->param_sums + t->param_offset + channel;
    if (o->args->is_centered)
        write_lanes(p, lanes, t->is_first ? s.plain : s.plain + read_lanes(p, lanes));
    p += o->args->param_sums_plane;
    write_lanes(p, lanes, t->is_first ? s.weighted : s.weighted + read_lanes(p, lanes));
}

/* While a CPU normalizes one group from its cache, it prefetches the next. */
INLINE void fetch_ahead(const operands *o, cursor at, index_t vector)
{
#if DOES_STATS && DOES_NORMALIZE
    const geometry *g = o->g;
    at = g->sizes[2] > 1 ? cursor_move(g, at, 2, 1) : cursor_move(g, at, 3, 1);
    FETCH_FAR(o->x + VECTOR_OFFSET(g, at, 0, vector));
    if (IS_BACKWARD)
        FETCH_FAR(o->dy + VECTOR_OFFSET(g, at, 1, vector));
    if (HAS_RESIDUAL)
        FETCH_FAR(o->residual + VECTOR_OFFSET(g, at, RESIDUAL_OPERAND, vector));
#endif
}

INLINE sums visit_vector(const operands *o, const task *t, int passes, cursor at, index_t vector,
                         int lanes, coefficients c)
{
    index_t channel = t->cell * o->g->sizes[0] + vector * WIDTH;
    if (INNER_CHANNELS)
        c = with_parameters(o, c, channel, lanes);
    if (passes & NORMALIZE_PASS)
        fetch_ahead(o, at, vector);
    sums s = norm_visit(o, passes, at, vector, lanes, c);
    if (INNER_CHANNELS && IS_BACKWARD) {
        if (passes & NORMALIZE_PASS && o->param_sums)
            add_to_param_sums(o, t, channel, lanes, s);
        s = sums_scale(s, c.scale);
    }
    return sums_mask_lanes(s, lanes);
}

INLINE coefficients for_row(const operands *o, const task *t, index_t row, coefficients c)
{
    return INNER_CHANNELS ? c : with_parameters(o, c, t->cell + row * o->args->rows_are_cells, 1);
}

#if SCHEDULE_CPU

INLINE sums sweep(const operands *o, const task *t, row_group rg, int passes, rectangle p,
                  coefficients c)
{
    const geometry *g = o->g;
    index_t end = p.vector + p.vectors, full = least(end, g->sizes[0] / WIDTH);
    /*
     * Whole batches go straight into the Kahan sum. The last batch of a row, full or not, is added
     * to `rest`, which joins the Kahan sum before it has more than SUM_BATCH terms.
     */
    index_t batches = passes & STATS_PASS ? (p.vectors - 1) / SUM_BATCH : 0;
    index_t last = p.vector + batches * SUM_BATCH, pending = 0;
    kahan_sums total = kahan_sums_zero();
    sums rest = sums_zero();

    for (index_t row = p.row; row < p.row + p.rows; row++) {
        cursor at = cursor_move(g, t->at, 1, row);
        coefficients own = for_row(o, t, row, c);
        for (index_t vector = p.vector; vector < last; vector += SUM_BATCH) {
            sums batch = sums_zero();
            NO_UNROLL
            for (index_t i = vector; i < vector + SUM_BATCH; i++)
                batch = sums_add(batch, visit_vector(o, t, passes, at, i, WIDTH, own));
            total = kahan_sums_add(total, batch);
        }
        if (pending + (end - last) > SUM_BATCH) {
            total = kahan_sums_add(total, rest);
            rest = sums_zero();
            pending = 0;
        }
        pending += end - last;
        NO_UNROLL
        for (index_t vector = last; vector < full; vector++)
            rest = sums_add(rest, visit_vector(o, t, passes, at, vector, WIDTH, own));
        if (full < end)
            rest = sums_add(rest,
                            visit_vector(o, t, passes, at, full, g->sizes[0] & (WIDTH - 1), own));
    }
    return sums_add(kahan_sums_total(total), rest);
}

#else

/* This thread's part of the rectangle. */
INLINE sums sweep(const operands *o, const task *t, row_group rg, int passes, rectangle p,
                  coefficients c)
{
    kahan_sums total = kahan_sums_zero();
    for (index_t index = rg.thread; index < p.rows * p.vectors; index += rg.size) {
        index_t down = p.rows == 1 ? 0 : index / p.vectors;
        index_t row = p.row + down, vector = p.vector + index - down * p.vectors;
        total = kahan_sums_add(total,
                               visit_vector(o, t, passes, cursor_move(o->g, t->at, 1, row), vector,
                                            lanes_of(o->g, vector), for_row(o, t, row, c)));
    }
    return kahan_sums_total(total);
}

#endif

/* The sums over the whole row group and all lanes, in every lane. */
INLINE sums reduce_sums(row_group rg, sums s SCRATCH_PARAMETER)
{
    return group_reduce(rg, sums_reduce_lanes(s), 0 SCRATCH_ARGUMENT);
}

INLINE index_t partial_offset(const operands *o, const task *t)
{
    return (t->sample * o->args->chunks + t->chunk) * o->args->cells + t->cell;
}

#if IS_BACKWARD

/* Channels are reduced one by one, since the sums of each are also its dbias and dscale. */
INLINE coefficients compute_stats(const operands *o, const task *t, row_group rg,
                                  coefficients c SCRATCH_PARAMETER)
{
    index_t cells = !INNER_CHANNELS && o->args->rows_are_cells ? o->g->sizes[1] : 1;
    rectangle p = t->area;
    p.rows = cells > 1 ? 1 : p.rows;
    kahan_sums total = kahan_sums_zero();
    for (index_t i = 0; i < cells; i++, p.row++) {
        sums s = sweep(o, t, rg, STATS_PASS | (IS_FROZEN ? NORMALIZE_PASS : 0), p, c);
        s = reduce_sums(rg, s SCRATCH_ARGUMENT);
        if (t->is_leader && o->partials)
            write_partial(o, partial_offset(o, t) + i, 1, c, s, 0);
        else if (t->is_leader && !INNER_CHANNELS)
            store_param_grads(o, t->cell + i, 1, s);
        total =
            kahan_sums_add(total, INNER_CHANNELS ? s : sums_scale(s, for_row(o, t, i, c).scale));
    }
    return with_gradient_sums(o, c, kahan_sums_total(total));
}

#else

INLINE lane_t elements_of(const geometry *g, rectangle p)
{
    return p.rows * least(p.vectors * WIDTH, g->sizes[0] - p.vector * WIDTH);
}

INLINE coefficients compute_stats(const operands *o, const task *t, row_group rg,
                                  coefficients c SCRATCH_PARAMETER)
{
    bool is_centered = o->args->is_centered;
    rectangle subset = t->area;
    if (subset.rows >= PIVOT_FRACTION)
        subset.rows = (subset.rows + PIVOT_FRACTION - 1) / PIVOT_FRACTION;
    else
        subset.vectors = (subset.vectors + PIVOT_FRACTION - 1) / PIVOT_FRACTION;
    sums s = is_centered ? sweep(o, t, rg, STATS_PASS, subset, c) : sums_zero();
    c.mean =
        finite_pivot(reduce_sums(rg, s SCRATCH_ARGUMENT).plain * (1 / elements_of(o->g, subset)));

    s = reduce_sums(rg, sweep(o, t, rg, STATS_PASS, t->area, c) SCRATCH_ARGUMENT);
    if (DOES_NORMALIZE) {
        moments m = moments_about(c.mean, s, o->scalars->count, is_centered);
        index_t group = t->sample * o->args->sample_groups + t->cell / o->args->group_cells;
        c.inv_std = store_stats(o, group, t->is_leader, m);
        c.mean = m.mean;
    } else if (t->is_leader) {
        write_partial(o, partial_offset(o, t), 1, c, s, elements_of(o->g, t->area));
    }
    return c;
}

#endif

NATIVE_SUB_GROUPS
__kernel void norm_inner_axis(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    const operands o = NORM_OPERANDS;
    row_group rg = join_row_group(args.row_group_size, args.row_group_spacing);
    index_t run = rg.number / args.task_stride;
    index_t number = run * (args.block - 1) * args.task_stride + rg.number;

    for (index_t i = 0; i < args.block && (!SCHEDULE_CPU || number < args.tasks);
         i++, number += args.task_stride) {
        task t = find_task(&o, rg, number);
        t.param_offset = run * args.channels;
        t.is_first = i == 0;
        coefficients c = read_coefficients(&o, t.sample, t.cell, 1);
        if (DOES_STATS)
            c = compute_stats(&o, &t, rg, c SCRATCH_ARGUMENT);
        if (DOES_NORMALIZE)
            sweep(&o, &t, rg, NORMALIZE_PASS, t.area, c);
    }
    KERNEL_EXIT
}
