/*
 * The combine kernel, which reduces `partials` to `group_stats`. If INNER_CHANNELS, a task is a
 * group, whose cells fill the lanes. Otherwise each group is one cell, and a task is a vector of
 * groups.
 *
 * Without `group_stats` it adds up dscale and dbias instead. Each channel then counts as a group,
 * with a chunk in every row of `partials`.
 */
#include "ops/norm/operands.cl"

typedef struct {
    index_t group, cell; /* The first of each. */
    index_t partial_offset;
    index_t cells, vectors; /* In each chunk. */
    index_t chunks;
} task;

INLINE task find_task(const norm_args *args, index_t number)
{
    /* A row group past the last task has no chunks, but still joins the barriers. */
    bool is_idle = number >= args->tasks;
    index_t span = INNER_CHANNELS ? args->group_cells : WIDTH,
            per_sample = (args->cells + span - 1) / span;
    index_t sample = is_idle ? 0 : number / per_sample;
    index_t cell = is_idle ? 0 : (number - sample * per_sample) * span;
    index_t cells = least(args->cells - cell, span);
    return (task){INNER_CHANNELS ? number : sample * args->cells + cell,
                  cell,
                  sample * args->chunks * args->cells + cell,
                  cells,
                  INNER_CHANNELS ? (cells + WIDTH - 1) / WIDTH : 1,
                  is_idle ? 0 : args->chunks};
}

/* A chunk's sums. Forward, they are of x - centre and of its square. */
INLINE sums read_terms(const operands *o, index_t at, int lanes, real_t centre)
{
    const __global lane_t *p = o->partials + at;
    index_t plane = o->args->partials_plane;
    sums s = {(real_t)0, read_lanes(p + plane, lanes)};
    if (o->args->is_centered)
        s.plain = read_lanes(p, lanes);
    if (IS_BACKWARD)
        return s;
    real_t d = s.plain - centre, sum = d * read_lanes(p + 2 * plane, lanes);
    return (sums){sum, s.weighted + sum * d};
}

INLINE sums sweep(const operands *o, const task *t, row_group rg, real_t centre SCRATCH_PARAMETER)
{
    kahan_sums total = kahan_sums_zero();
    for (index_t index = rg.thread; index < t->chunks * t->vectors; index += rg.size) {
        index_t chunk = index / t->vectors, cell = (index - chunk * t->vectors) * WIDTH;
        int lanes = least(t->cells - cell, WIDTH);
        sums s = read_terms(o, t->partial_offset + chunk * o->args->cells + cell, lanes, centre);
        if (INNER_CHANNELS && IS_BACKWARD)
            s = sums_scale(s, read_scale(o, t->cell + cell, lanes));
        total = kahan_sums_add(total, sums_mask_lanes(s, lanes));
    }
    sums s = group_reduce(rg, kahan_sums_total(total), 0 SCRATCH_ARGUMENT);
    return INNER_CHANNELS ? sums_reduce_lanes(s) : s;
}

INLINE void store_group_stats(const operands *o, index_t group, int lanes, real_t first,
                              real_t second)
{
    write_lanes(o->group_stats + group, lanes, first);
    write_lanes(o->group_stats + o->args->group_stats_plane + group, lanes, second);
}

INLINE void run_task(const operands *o, const task *t, row_group rg SCRATCH_PARAMETER)
{
    int lanes = INNER_CHANNELS ? 1 : t->cells;
    bool has_results = rg.thread == 0 && t->chunks > 0;
#if IS_BACKWARD
    sums s = sweep(o, t, rg, (real_t)0 SCRATCH_ARGUMENT);
    if (has_results && !INNER_CHANNELS)
        store_param_grads(o, t->cell, lanes, s);
    if (has_results && o->group_stats) {
        s = INNER_CHANNELS ? s : sums_scale(s, read_scale(o, t->cell, lanes));
        coefficients c = with_gradient_sums(o, coefficients_zero(), s);
        store_group_stats(o, t->group, lanes, c.mean_dy, c.mean_dy_xhat);
    }
#else
    const __global lane_t *first = o->partials + t->partial_offset;
    real_t pivot = finite_pivot(INNER_CHANNELS ? (real_t)(*first) : read_lanes(first, lanes));
    real_t mean = pivot + sweep(o, t, rg, pivot SCRATCH_ARGUMENT).plain / o->scalars->count;
    moments m = {mean, sweep(o, t, rg, mean SCRATCH_ARGUMENT).weighted};
    if (has_results)
        store_group_stats(o, t->group, lanes, mean, store_stats(o, t->group, lanes, m));
#endif
}

NATIVE_SUB_GROUPS
__kernel void norm_combine(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    const operands o = NORM_OPERANDS;
    row_group rg = join_row_group(args.row_group_size, args.row_group_spacing);
    FOR_EACH_NORM_TASK (number, rg, args) {
        task t = find_task(&args, number);
        run_task(&o, &t, rg SCRATCH_ARGUMENT);
    }
    KERNEL_EXIT
}
