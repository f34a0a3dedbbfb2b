/*
 * The norm kernel of the gpu schedule for groups that fit in registers, so that x is read once. A
 * row group takes a whole group, and each thread loads up to REGISTER_VECTORS vectors of it.
 *
 * The loops are those of inner_axis.cl, and each thread stays within one row; or, if OUTER_AXIS,
 * those of outer_axis.cl, and each lane has a group of its own.
 */
#include "lib/registers.cl"
#include "ops/norm/operands.cl"

/* Threads that share a row: a power of two. */
#define ROW_THREADS(args) ((args)->row_chunks)

/* Whether a row group takes several groups, to add up the gradients of their parameters. */
#define HAS_PARAM_SUMS (INNER_CHANNELS && IS_BACKWARD)

/* A thread's part of a group: the vectors first, first + stride and so on, below `end`. */
typedef struct {
    cursor at;
    index_t sample;
    index_t group_cell, cell; /* The first of the group, and that of this thread's row. */
    int cells;                /* Those in the lanes, from `cell` on. */
    index_t first, stride, end;
    bool exists; /* False for a row group past the last task, which only joins the barriers. */
} slice;

INLINE slice find_slice(const operands *o, row_group rg, index_t number)
{
    const geometry *g = o->g;
    slice s;
    s.exists = number < o->args->tasks;
    index_t per_sample = OUTER_AXIS ? vectors_per_row(g) : g->sizes[2];
    number = s.exists ? number : 0;
    s.sample = per_sample == 1 ? number : number / per_sample;
    index_t in_sample = number - s.sample * per_sample;
#if OUTER_AXIS
    s.at = cursor_move(g, cursor_origin(g), 2, s.sample);
    s.group_cell = s.cell = in_sample * WIDTH;
    s.cells = lanes_of(g, in_sample);
    s.first = rg.thread;
    s.stride = rg.size;
    s.end = s.exists ? g->sizes[1] : 0;
#else
    s.cells = 1;
    s.stride = ROW_THREADS(o->args);
    index_t row = INNER_CHANNELS ? 0 : rg.thread >> log2_of(s.stride);
    bool has_row = s.exists && row < g->sizes[1];
    s.end = vectors_per_row(g);
    /*
     * `first` varies on purpose. If it were the same for each of a row group's tasks, the compiler
     * would hoist every slot's addresses out of the loop over them, and spill.
     */
    s.first = has_row ? rg.thread & (s.stride - 1) : s.end;
    row = has_row ? row : 0;
    s.at = cursor_move(g, cursor_move(g, cursor_move(g, cursor_origin(g), 1, row), 2, in_sample), 3,
                       s.sample);
    s.group_cell = o->args->rows_are_cells ? in_sample * g->sizes[1] : in_sample;
    s.cell = s.group_cell + row * o->args->rows_are_cells;
#endif
    return s;
}

INLINE index_t offset_of(const operands *o, const slice *s, int operand, index_t index)
{
    if (!OUTER_AXIS)
        return VECTOR_OFFSET(o->g, s->at, operand, index);
    return s->at.of[operand] + s->cell * LANE_STRIDE(o->g, operand) +
           index * STRIDE(o->g, 1, operand);
}

INLINE int lanes_at(const operands *o, const slice *s, index_t index)
{
    return OUTER_AXIS ? s->cells : lanes_of(o->g, index);
}

/* If INNER_CHANNELS. */
INLINE index_t channel_at(const operands *o, const slice *s, index_t index)
{
    return s->cell * o->g->sizes[0] + index * WIDTH;
}

INLINE void load_slot(const operands *o, const slice *s, register_tile *regs, size_t slot,
                      int lanes)
{
    index_t index = SLOT_INDEX(s, slot);
    real_t x = LOAD_X(o->x + offset_of(o, s, 0, index), LANE_STRIDE(o->g, 0), lanes);
    regs->x[slot] = with_residual(o, x, s->at, index, lanes);
#if IS_BACKWARD
    regs->dy[slot] = LOAD_DY(o->dy + offset_of(o, s, 1, index), LANE_STRIDE(o->g, 1), lanes);
#endif
}

/* A full slice is loaded without branches, so that all its loads are in flight together. */
INLINE void load_slice(const operands *o, const slice *s, register_tile *regs)
{
    FOR_EACH_SLOT (slot)
        regs->x[slot] = regs->dy[slot] = 0;
    index_t last = SLOT_INDEX(s, REGISTER_VECTORS - 1);
    if (last < s->end && lanes_at(o, s, last) == WIDTH) {
        FOR_EACH_SLOT (slot)
            load_slot(o, s, regs, slot, WIDTH);
    } else {
        FOR_EACH_SLOT (slot)
            if (SLOT_INDEX(s, slot) < s->end)
                load_slot(o, s, regs, slot, lanes_at(o, s, SLOT_INDEX(s, slot)));
    }
}

/*
 * This thread's sums. If HAS_PARAM_SUMS, each term is added to `totals` as it is, and to the result
 * times its channel's scale.
 */
INLINE sums slice_sums(const operands *o, const slice *s, const register_tile *regs, coefficients c,
                       sums totals[REGISTER_VECTORS])
{
    sums total = sums_zero();
    FOR_EACH_SLOT (slot) {
        index_t index = SLOT_INDEX(s, slot);
        if (index < s->end) {
            int lanes = lanes_at(o, s, index);
            sums own = norm_terms(regs->x[slot], regs->dy[slot], c);
            if (HAS_PARAM_SUMS) {
                totals[slot] = sums_add(totals[slot], own);
                own = sums_scale(own, read_scale(o, channel_at(o, s, index), lanes));
            }
            total = sums_add(total, OUTER_AXIS ? own : sums_mask_lanes(own, lanes));
        }
    }
    return OUTER_AXIS ? total : sums_reduce_lanes(total);
}

#if IS_BACKWARD

/* A channel's sums are also its dbias and dscale, or one sample's part of them. */
INLINE coefficients compute_stats(const operands *o, const slice *s, const register_tile *regs,
                                  row_group rg, coefficients c,
                                  sums totals[REGISTER_VECTORS] SCRATCH_PARAMETER)
{
    sums own = slice_sums(o, s, regs, c, totals);
#if INNER_CHANNELS
    return with_gradient_sums(o, c, group_reduce(rg, own, 0 SCRATCH_ARGUMENT));
#else
    bool has_rows = !OUTER_AXIS && o->args->rows_are_cells;
    row_group of_channel = split_row_group(rg, has_rows ? s->stride : rg.size);
    own = group_reduce(of_channel, own, 0 SCRATCH_ARGUMENT);
    bool is_leader = of_channel.thread == 0 && s->first < s->end;
    if (is_leader && o->partials)
        write_partial(o, s->sample * o->args->cells + s->cell, s->cells, c, own, 0);
    else if (is_leader)
        store_param_grads(o, s->cell, s->cells, own);

    own = has_rows && !is_leader ? sums_zero() : sums_scale(own, c.scale);
    if (!OUTER_AXIS)
        own = group_reduce(split_row_group(rg, has_rows ? rg.size : 1), own, 0 SCRATCH_ARGUMENT);
    return with_gradient_sums(o, c, own);
#endif
}

#else

/* The pivot is the mean of all elements, and the second sums correct its rounding. */
INLINE coefficients compute_stats(const operands *o, const slice *s, const register_tile *regs,
                                  row_group rg, coefficients c,
                                  sums totals[REGISTER_VECTORS] SCRATCH_PARAMETER)
{
    bool is_centered = o->args->is_centered;
    sums own = is_centered ? slice_sums(o, s, regs, c, totals) : sums_zero();
    own = group_reduce(split_row_group(rg, is_centered ? rg.size : 1), own, 0 SCRATCH_ARGUMENT);
    c.mean = finite_pivot(own.plain / o->scalars->count);

    own = group_reduce(rg, slice_sums(o, s, regs, c, totals), 0 SCRATCH_ARGUMENT);
    moments m = moments_about(c.mean, own, o->scalars->count, is_centered);
    index_t in_sample =
        o->args->rows_are_cells ? s->group_cell / o->args->group_cells : s->group_cell;
    c.inv_std = store_stats(o, s->sample * o->args->sample_groups + in_sample,
                            rg.thread == 0 && s->exists ? s->cells : 0, m);
    c.mean = m.mean;
    return c;
}

#endif

INLINE void normalize_slice(const operands *o, const slice *s, const register_tile *regs,
                            coefficients c)
{
    FOR_EACH_SLOT (slot) {
        index_t index = SLOT_INDEX(s, slot);
        if (index < s->end) {
            int lanes = lanes_at(o, s, index);
            if (INNER_CHANNELS)
                c = with_parameters(o, c, channel_at(o, s, index), lanes);
            store_sum(o, regs->x[slot], s->at, index, lanes);
            STORE_OUT(o->out + offset_of(o, s, OUT_OPERAND, index), LANE_STRIDE(o->g, OUT_OPERAND),
                      lanes, norm_output(regs->x[slot], regs->dy[slot], c));
        }
    }
}

INLINE void store_param_sums(const operands *o, const slice *s, index_t row,
                             const sums totals[REGISTER_VECTORS])
{
    FOR_EACH_SLOT (slot) {
        index_t index = SLOT_INDEX(s, slot);
        if (index < s->end) {
            __global lane_t *p = o->param_sums + row * o->args->channels + channel_at(o, s, index);
            if (o->args->is_centered)
                write_lanes(p, lanes_at(o, s, index), totals[slot].plain);
            write_lanes(p + o->args->param_sums_plane, lanes_at(o, s, index),
                        totals[slot].weighted);
        }
    }
}

NATIVE_SUB_GROUPS
__kernel void norm_in_registers(NORM_PARAMETERS LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    const operands o = NORM_OPERANDS;
    row_group rg = join_row_group(args.row_group_size, args.row_group_spacing);
    index_t block = HAS_PARAM_SUMS ? args.block : 1,
            run = HAS_PARAM_SUMS ? rg.number / args.task_stride : 0;
    index_t first = run * (block - 1) * args.task_stride + rg.number;
    sums totals[REGISTER_VECTORS];
    FOR_EACH_SLOT (slot)
        totals[slot] = sums_zero();

    NO_UNROLL
    for (index_t i = 0; i < block; i++) {
        slice s = find_slice(&o, rg, first + i * args.task_stride);
        register_tile regs;
        load_slice(&o, &s, &regs);
        coefficients c = read_coefficients(&o, s.sample, s.cell, s.cells);
        if (!INNER_CHANNELS)
            c = with_parameters(&o, c, s.cell, s.cells);
        normalize_slice(&o, &s, &regs,
                        compute_stats(&o, &s, &regs, rg, c, totals SCRATCH_ARGUMENT));
    }
    if (HAS_PARAM_SUMS && o.param_sums) {
        slice s = find_slice(&o, rg, first);
        store_param_sums(&o, &s, run, totals);
    }
    KERNEL_EXIT
}
