/*
 * The softmax family in the gpu schedule, along the lines of src/opencl/launch/row_plan.h. A row
 * group loads a chunk of a line into registers, up to REGISTER_VECTORS vectors for each thread. The
 * operands are X, then DY for a backward op, and last OUT.
 *
 * A line that is one chunk takes one launch, with both DOES_STATS and DOES_NORMALIZE. For a longer
 * one, a launch stores the partial stats of each chunk, and another combines a line's partials and
 * normalizes. If the partials are many, a launch with neither flag combines them in between.
 */
#include "lib/geometry.cl"
#include "lib/registers.cl"
#include "math/kahan.cl"
#include "ops/softmax/args.h"
#include "ops/softmax/forms.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

/* The maximum of some elements, and the sum of their terms relative to it. */
typedef struct {
    real_t x_max, sum;
} softmax_stats;

/* A thread's part of a line: the vectors first, first + stride and so on, below `end`. */
typedef struct {
    const geometry *g;
    cursor at;
    index_t vector; /* Of loop 0, unless INNER_AXIS. */
    index_t first, stride, end;
} slice;

#define OUT_OPERAND (OPERANDS - 1)

#if IS_BACKWARD
#define INPUT_PARAMETERS const __global X_t *xs, const __global DY_t *dys
#define INPUT_ARGUMENTS xs, dys
#else
#define INPUT_PARAMETERS const __global X_t *xs
#define INPUT_ARGUMENTS xs
#endif

INLINE slice find_slice(const geometry *g, const softmax_gpu_args *args, row_group rg, index_t line,
                        index_t chunk)
{
    index_t row = INNER_AXIS || args->depth <= 2 ? INNER_AXIS * line : line / vectors_per_row(g);
    slice s;
    s.g = g;
    s.at = cursor_advance(g, cursor_origin(g), row, INNER_AXIS ? 1 : 2, args->depth);
    s.vector = line - row * vectors_per_row(g);
    s.first = chunk * rg.size * REGISTER_VECTORS + rg.thread;
    s.stride = rg.size;
    s.end = INNER_AXIS ? vectors_per_row(g) : g->sizes[1];
    return s;
}

INLINE index_t offset_of(const slice *s, int operand, index_t index)
{
    return VECTOR_OFFSET(s->g, s->at, operand, INNER_AXIS ? index : s->vector) +
           (INNER_AXIS ? 0 : index * STRIDE(s->g, 1, operand));
}

INLINE int lanes_at(const slice *s, index_t index)
{
    return lanes_of(s->g, INNER_AXIS ? index : s->vector);
}

/* Lanes past the end of a row get a value whose term is 0. */
INLINE real_t padded(real_t x, int lanes, lane_t padding)
{
    return INNER_AXIS && lanes < WIDTH ? (FIRST_LANES(lanes) ? x : (real_t)padding) : x;
}

INLINE void load_slot(register_tile *regs, size_t slot, INPUT_PARAMETERS, const slice *s, int lanes)
{
    index_t index = SLOT_INDEX(s, slot);
    real_t x = LOAD_X(xs + offset_of(s, 0, index), LANE_STRIDE(s->g, 0), lanes);
    regs->x[slot] = padded(NEGATES ? -x : x, lanes, IS_BACKWARD ? 0 : -INFINITY);
#if IS_BACKWARD
    regs->dy[slot] =
        padded(LOAD_DY(dys + offset_of(s, 1, index), LANE_STRIDE(s->g, 1), lanes), lanes, 0);
#endif
}

/* A full slice is loaded without branches, so that all its loads are in flight together. */
INLINE void load_slice(register_tile *regs, INPUT_PARAMETERS, const slice *s)
{
    FOR_EACH_SLOT (slot) {
        regs->x[slot] = -INFINITY;
        regs->dy[slot] = 0;
    }
    index_t last = SLOT_INDEX(s, REGISTER_VECTORS - 1);
    if (last < s->end && lanes_at(s, last) == WIDTH) {
        FOR_EACH_SLOT (slot)
            load_slot(regs, slot, INPUT_ARGUMENTS, s, WIDTH);
    } else {
        FOR_EACH_SLOT (slot)
            if (SLOT_INDEX(s, slot) < s->end)
                load_slot(regs, slot, INPUT_ARGUMENTS, s, lanes_at(s, SLOT_INDEX(s, slot)));
    }
}

INLINE real_t reduce_line(row_group rg, real_t value, int how SCRATCH_PARAMETER)
{
    UNROLL
    for (int lanes = 1; lanes < (INNER_AXIS ? WIDTH : 1); lanes *= 2)
        value = group_combine(EVEN_LANES(value), ODD_LANES(value), how);
    return group_reduce(rg, value, how SCRATCH_ARGUMENT);
}

/* If OUTPUT_USES_TERM, the terms replace x in the registers. */
INLINE softmax_stats compute_stats(register_tile *regs, const slice *s,
                                   row_group rg SCRATCH_PARAMETER)
{
    real_t x_max = -INFINITY, sum = 0;
    if (!IS_BACKWARD) {
        FOR_EACH_SLOT (slot)
            x_max = max_of(regs->x[slot], x_max);
        x_max = reduce_line(rg, x_max, REDUCE_MAX SCRATCH_ARGUMENT);
    }
    /* A chunk that is all -infinity adds nothing to its line. A whole such line gives NaN. */
    real_t base = DOES_NORMALIZE ? x_max : x_max == -INFINITY ? (real_t)0 : x_max;
    FOR_EACH_SLOT (slot) {
        index_t index = SLOT_INDEX(s, slot);
        if (index < s->end) {
            real_t own_term = softmax_term(regs->x[slot], regs->dy[slot], base);
            sum += own_term;
            if (OUTPUT_USES_TERM)
                regs->x[slot] = own_term;
        }
    }
    return (softmax_stats){x_max, reduce_line(rg, sum, REDUCE_SUM SCRATCH_ARGUMENT)};
}

/* Each partial is two slots: x_max and sum. The sums are rescaled, as in the online softmax. */
INLINE softmax_stats combine_partials(const __global group_slot *from, index_t count,
                                      row_group rg SCRATCH_PARAMETER)
{
    real_t x_max = -INFINITY;
    if (!IS_BACKWARD) {
        for (index_t i = rg.thread; i < count; i += rg.size)
            x_max = max_of(from_slot(from[2 * i]), x_max);
        x_max = group_reduce(rg, x_max, REDUCE_MAX SCRATCH_ARGUMENT);
    }
    FN(kahan) sum = FN(kahan_start)();
    for (index_t i = rg.thread; i < count; i += rg.size) {
        real_t weight = IS_BACKWARD ? (real_t)1 : softmax_term(from_slot(from[2 * i]), 0, x_max);
        sum = FN(kahan_add)(sum, from_slot(from[2 * i + 1]) * weight);
    }
    return (softmax_stats){x_max,
                           group_reduce(rg, FN(kahan_total)(sum), REDUCE_SUM SCRATCH_ARGUMENT)};
}

INLINE void normalize_slice(__global OUT_t *outs, const register_tile *regs, const slice *s,
                            softmax_stats d)
{
    real_t normalizer = softmax_normalizer(d.sum);
    FOR_EACH_SLOT (slot) {
        index_t index = SLOT_INDEX(s, slot);
        if (index < s->end) {
            real_t x = regs->x[slot], dy = regs->dy[slot];
            STORE_OUT(outs + offset_of(s, OUT_OPERAND, index), LANE_STRIDE(s->g, OUT_OPERAND),
                      lanes_at(s, index),
                      softmax_output(x, dy, d.x_max, DOES_STATS ? x : softmax_term(x, dy, d.x_max),
                                     normalizer));
        }
    }
}

NATIVE_SUB_GROUPS
__kernel void softmax_in_registers(INPUT_PARAMETERS, __global OUT_t *outs,
                                   const __global group_slot *partials_in,
                                   __global group_slot *partials, geometry g,
                                   softmax_gpu_args args SCRATCH_PARAMETER LOOP_WATCH_PARAMETER)
{
    KERNEL_ENTRY
    row_group rg = join_row_group(args.row_group_size, args.row_group_spacing);
    /* A row group past the last has no vectors, but still joins the barriers. */
    bool is_idle = rg.number >= args.lines * args.chunks;
    index_t chunk = DOES_STATS == DOES_NORMALIZE || is_idle ? 0 : rg.number / args.lines;
    index_t line = is_idle ? 0 : rg.number - chunk * args.lines;
    slice s = find_slice(&g, &args, rg, line, chunk);
    s.end = is_idle ? 0 : s.end;

    register_tile regs;
    if (DOES_STATS || DOES_NORMALIZE)
        load_slice(&regs, INPUT_ARGUMENTS, &s);
#if DOES_STATS
    softmax_stats d = compute_stats(&regs, &s, rg SCRATCH_ARGUMENT);
#else
    softmax_stats d = combine_partials(partials_in + 2 * line * args.partials, args.partials,
                                       rg SCRATCH_ARGUMENT);
#endif
    if (DOES_NORMALIZE) {
        normalize_slice(outs, &regs, &s, d);
    } else if (rg.thread == 0 && !is_idle) {
        partials[2 * (line * args.chunks + chunk)] = to_slot(d.x_max);
        partials[2 * (line * args.chunks + chunk) + 1] = to_slot(d.sum);
    }
    KERNEL_EXIT
}
