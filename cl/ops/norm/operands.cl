/* What the norm kernels share: reading and writing their operands. args.h explains the terms. */
#include "lib/geometry.cl"
#include "lib/prefetch.cl"
#include "ops/norm/args.h"
#include "ops/norm/forms.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

/* The geometry has x; then dy, or with HAS_RESIDUAL the residual and the sum; and then out. */
#define RESIDUAL_OPERAND 1
#define SUM_OPERAND 2
#define OUT_OPERAND (OPERANDS - 1)

#define AS_PARAMETER(type, name) __global type *name,
#define AS_FIELD(type, name) __global type *name;
#define AS_ARGUMENT(type, name) OPTIONAL_BUFFER(name),

typedef struct {
    NORM_BUFFERS(AS_FIELD)
    const geometry *g;
    const norm_args *args;
    const norm_scalars *scalars;
} operands;

#define NORM_PARAMETERS                                                                            \
    NORM_BUFFERS(AS_PARAMETER) geometry g, norm_args args, norm_scalars scalars SCRATCH_PARAMETER
#define NORM_OPERANDS                                                                              \
    {                                                                                              \
        NORM_BUFFERS(AS_ARGUMENT) & g, &args, &scalars                                             \
    }

/* Run the block that follows for each task of a row group. In the gpu schedule it has one. */
#if SCHEDULE_CPU
#define FOR_EACH_NORM_TASK(task, t, args)                                                          \
    for (index_t task = t.number * args.block, end = least(task + args.block, args.tasks);         \
         task < end; task++)
#else
#define FOR_EACH_NORM_TASK(task, t, args) index_t task = t.number;
#endif

INLINE real_t read_lanes(const __global lane_t *p, int lanes)
{
    return FN(load_contiguous)(p, 1, lanes);
}

INLINE void write_lanes(__global lane_t *p, int lanes, real_t value)
{
    FN(store_contiguous)(p, 1, lanes, value);
}

INLINE real_t read_scale(const operands *o, index_t channel, int lanes)
{
    return o->scale ? LOAD_SCALE(o->scale + o->args->scale_offset + channel, 1, lanes) : (real_t)1;
}

/* An absent bias is -0, since adding that keeps the sign of a zero. */
INLINE coefficients with_parameters(const operands *o, coefficients c, index_t channel, int lanes)
{
    c.scale = read_scale(o, channel, lanes);
    c.bias = !IS_BACKWARD && o->bias ? LOAD_BIAS(o->bias + o->args->bias_offset + channel, 1, lanes)
                                     : REAL(-0.0);
    return c;
}

INLINE real_t inverse_root(const operands *o, real_t variance)
{
    return FN(op_rsqrt)(variance + o->scalars->eps);
}

/*
 * Store those statistics that the call asks for, of `lanes` adjacent groups (which may be 0), and
 * return their inv_std.
 */
INLINE real_t store_stats(const operands *o, index_t group, int lanes, moments m)
{
    const norm_args *args = o->args;
    real_t variance = m.squares / o->scalars->count, inv_std = inverse_root(o, variance);
    if (lanes == 0)
        return inv_std;
    if (o->mean)
        write_lanes(o->mean + args->mean_offset + group, lanes, m.mean);
    if (o->spread)
        write_lanes(o->spread + args->spread_offset + group, lanes,
                    args->is_by_variance ? variance : inv_std);
    if (o->new_mean)
        write_lanes(o->new_mean + args->new_mean_offset + group, lanes,
                    o->scalars->running_weight *
                            read_lanes(o->running_mean + args->running_mean_offset + group, lanes) +
                        o->scalars->mean_weight * m.mean);
    if (o->new_var)
        write_lanes(o->new_var + args->new_var_offset + group, lanes,
                    o->scalars->running_weight *
                            read_lanes(o->running_var + args->running_var_offset + group, lanes) +
                        o->scalars->var_weight * variance);
    return inv_std;
}

INLINE void store_param_grads(const operands *o, index_t channel, int lanes, sums s)
{
    if (o->dscale)
        STORE_DSCALE(o->dscale + o->args->dscale_offset + channel, 1, lanes, s.weighted);
    if (o->dbias)
        STORE_DSCALE(o->dbias + o->args->dbias_offset + channel, 1, lanes, s.plain);
}

/* The value of each lane's group, for lanes that are neighbouring cells of one sample. */
INLINE real_t read_by_group(const operands *o, const __global lane_t *values, index_t sample,
                            index_t cell, int lanes)
{
    index_t group = cell / o->args->group_cells;
    values += sample * o->args->sample_groups + group;
    index_t left = (group + 1) * o->args->group_cells - cell;
    if (lanes == 1 || lanes <= left)
        return (real_t)(*values);
    if (o->args->group_cells == 1)
        return read_lanes(values, lanes);

    lane_t x[WIDTH];
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        x[i] = *values;
        if (--left == 0 && i + 1 < lanes) {
            left = o->args->group_cells;
            values++;
        }
    }
    return FROM_LANES(vector_t, x);
}

/* The coefficients that are in memory already: the call's statistics, and `group_stats`. */
INLINE coefficients read_coefficients(const operands *o, index_t sample, index_t cell, int lanes)
{
    coefficients c = coefficients_zero();
    bool has_group_stats = !DOES_STATS && o->group_stats;
    if (IS_BACKWARD || (!DOES_STATS && !has_group_stats)) {
        if (o->mean)
            c.mean = read_by_group(o, o->mean + o->args->mean_offset, sample, cell, lanes);
        c.inv_std = read_by_group(o, o->spread + o->args->spread_offset, sample, cell, lanes);
        if (o->args->is_by_variance)
            c.inv_std = inverse_root(o, c.inv_std);
    }
    if (has_group_stats) {
        real_t first = read_by_group(o, o->group_stats, sample, cell, lanes);
        real_t second =
            read_by_group(o, o->group_stats + o->args->group_stats_plane, sample, cell, lanes);
        if (IS_BACKWARD) {
            c.mean_dy = first;
            c.mean_dy_xhat = second;
        } else {
            c.mean = first;
            c.inv_std = second;
        }
    }
    return c;
}

/* `s` is the group's sums of dy scale and of dy scale x_hat. */
INLINE coefficients with_gradient_sums(const operands *o, coefficients c, sums s)
{
    c.mean_dy = o->args->is_centered ? s.plain / o->scalars->count : (real_t)0;
    c.mean_dy_xhat = s.weighted / o->scalars->count;
    return c;
}

/* Store a chunk's sums in `partials`. They are over `count` elements, with the pivot c.mean. */
INLINE void write_partial(const operands *o, index_t at, int lanes, coefficients c, sums s,
                          lane_t count)
{
    __global lane_t *p = o->partials + at;
    index_t plane = o->args->partials_plane;
    moments m = moments_about(c.mean, s, count, o->args->is_centered);
    write_lanes(p, lanes, IS_BACKWARD ? s.plain : m.mean);
    write_lanes(p + plane, lanes, IS_BACKWARD ? s.weighted : m.squares);
    if (!IS_BACKWARD)
        write_lanes(p + 2 * plane, lanes, (real_t)count);
}

/* A vector of x, plus all that is added to it. With HAS_RESIDUAL a row is all the channels. */
INLINE real_t with_residual(const operands *o, real_t x, cursor at, index_t vector, int lanes)
{
#if HAS_RESIDUAL
    x += LOAD_RESIDUAL(o->residual + VECTOR_OFFSET(o->g, at, RESIDUAL_OPERAND, vector),
                       LANE_STRIDE(o->g, RESIDUAL_OPERAND), lanes);
#endif
#if HAS_SUM_BIAS
    x += LOAD_SUM_BIAS(o->sum_bias + o->args->sum_bias_offset + vector * WIDTH, 1, lanes);
#endif
    return x;
}

/* Only the last pass may call this, since the sum may replace x or the residual. */
INLINE void store_sum(const operands *o, real_t sum, cursor at, index_t vector, int lanes)
{
#if HAS_RESIDUAL
    if (o->sum)
        STORE_SUM(o->sum + VECTOR_OFFSET(o->g, at, SUM_OPERAND, vector),
                  LANE_STRIDE(o->g, SUM_OPERAND), lanes, sum);
#endif
}

/* The passes over x. With IS_FROZEN, one loop makes both. */
enum { STATS_PASS = 1, NORMALIZE_PASS = 2 };

/* Make `passes` over one vector, and return its terms. */
INLINE sums norm_visit(const operands *o, int passes, cursor at, index_t vector, int lanes,
                       coefficients c)
{
    const geometry *g = o->g;
#if !(DOES_STATS && DOES_NORMALIZE)
    FETCH_NEAR(o->x + VECTOR_OFFSET(g, at, 0, vector + VECTORS_AHEAD));
#if IS_BACKWARD
    FETCH_NEAR(o->dy + VECTOR_OFFSET(g, at, 1, vector + VECTORS_AHEAD));
#endif
#endif
    real_t x = LOAD_X(o->x + VECTOR_OFFSET(g, at, 0, vector), LANE_STRIDE(g, 0), lanes), dy = 0;
#if IS_BACKWARD
    dy = LOAD_DY(o->dy + VECTOR_OFFSET(g, at, 1, vector), LANE_STRIDE(g, 1), lanes);
#endif
    x = with_residual(o, x, at, vector, lanes);
    if (passes & NORMALIZE_PASS) {
        store_sum(o, x, at, vector, lanes);
        STORE_OUT(o->out + VECTOR_OFFSET(g, at, OUT_OPERAND, vector), LANE_STRIDE(g, OUT_OPERAND),
                  lanes, norm_output(x, dy, c));
    }
    return norm_terms(x, dy, c);
}

/* `at`, moved by `count` elements along one loop. */
INLINE cursor cursor_move(const geometry *g, cursor at, int loop, index_t count)
{
    UNROLL
    for (int i = 0; i < OPERANDS; i++)
        at.of[i] += count * STRIDE(g, loop, i);
    return at;
}
