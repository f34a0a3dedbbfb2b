/*
 * The arguments that all the norm kernels take, and the small tensors among them.
 * src/opencl/ops/norm/launch.c fills them in. A buffer that the call lacks is NULL.
 *
 * A group that one row group does not take whole is cut into *pieces*. `partials` has a row for
 * each piece of a sample, a column for each *cell*, and a plane for each value: mean, squares and
 * count going forward, and the two sums going backward. A cell is a channel, or in a kernel along
 * channels a group. The kernel `merge` folds them into `table`, which has a column for each group,
 * and two planes: mean and inv_std, or drift and slope.
 */
#include "lib/geometry.cl"
#include "lib/prefetch.cl"
#include "ops/norm/forms.cl"

/* After the file that defines group_value. */
#include "lib/row_group.cl"

#define OUT_OPERAND (OPERANDS - 1)

/* clang-format off */
#define BUFFERS(EACH) \
    EACH(const __global X_t, xs) EACH(const __global X_t, dys) EACH(__global OUT_t, outs) \
    EACH(const __global SCALE_t, scales) EACH(const __global BIAS_t, biases) \
    EACH(__global lane_t, means) EACH(__global lane_t, spreads) \
    EACH(const __global lane_t, old_means) EACH(const __global lane_t, old_vars) \
    EACH(__global lane_t, new_means) EACH(__global lane_t, new_vars) \
    EACH(__global SCALE_t, dscales) EACH(__global SCALE_t, dbiases) \
    EACH(__global lane_t, partials) EACH(__global lane_t, table) EACH(__global lane_t, columns)
/* clang-format on */

typedef struct {
    /* Where the first element of each vector is. */
    index_t scale_at, bias_at, mean_at, spread_at, old_mean_at, old_var_at, new_mean_at, new_var_at;
    index_t dscale_at, dbias_at;

    index_t is_centered, is_by_variance;
    index_t channels;    /* C */
    index_t cells;       /* In a sample, */
    index_t group_cells; /* and in a group. */
    index_t
        sample_groups; /* How far a sample moves a group's number: 0 if groups span the batch. */
    index_t rows_are_cells;

    index_t pieces;                    /* For each cell of a sample; for `merge`, of a group. */
    index_t piece_rows, piece_vectors; /* The last pieces may have fewer. */
    index_t row_pieces;                /* Those that lie side by side. */
    index_t partials_plane, table_plane, columns_plane;

    index_t tasks;  /* What row groups take, one at a time. */
    index_t block;  /* Tasks for each row group, */
    index_t period; /* and how far apart they are. */
    index_t row_group_size, row_group_spacing;
} work;

typedef struct {
    lane_t eps;
    lane_t count;                       /* The elements of a group. */
    lane_t kept, mean_taken, var_taken; /* The weights in a running statistic. */
} constants;

#define AS_PARAMETER(type, name) type *name,
#define AS_FIELD(type, name) type *name;
#define AS_ARGUMENT(type, name) name,

typedef struct {
    BUFFERS(AS_FIELD)
    const geometry *g;
    const work *w;
    const constants *k;
} operands;

#define NORM_PARAMETERS BUFFERS(AS_PARAMETER) geometry g, work w, constants k SCRATCH_PARAMETER
#define NORM_OPERANDS                                                                              \
    {                                                                                              \
        BUFFERS(AS_ARGUMENT) & g, &w, &k                                                           \
    }

/* For a kernel whose row groups have one task each in the gpu schedule. It starts a block. */
#if SCHEDULE_CPU
#define FOR_EACH_TASK(task, t, w)                                                                  \
    for (index_t task = t.number * w.block, end = least(task + w.block, w.tasks); task < end;      \
         task++)
#else
#define FOR_EACH_TASK(task, t, w) index_t task = t.number;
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
    return o->scales ? LOAD_SCALE(o->scales + o->w->scale_at + channel, 1, lanes) : (real_t)1;
}

/* Adding -0 changes no zero's sign. */
INLINE coefficients with_parameters(const operands *o, coefficients c, index_t channel, int lanes)
{
    c.scale = read_scale(o, channel, lanes);
    c.bias = !IS_BACKWARD && o->biases ? LOAD_BIAS(o->biases + o->w->bias_at + channel, 1, lanes)
                                       : REAL(-0.0);
    return c;
}

INLINE real_t inverse_root(const operands *o, real_t variance)
{
    return FN(op_rsqrt)(variance + o->k->eps);
}

/*
 * Store what the call wants of the statistics of `lanes` neighbouring groups, which may be none,
 * and return their inv_std.
 */
INLINE real_t publish(const operands *o, index_t group, int lanes, moments m)
{
    const work *w = o->w;
    real_t variance = m.squares / o->k->count, inv_std = inverse_root(o, variance);
    if (lanes == 0)
        return inv_std;
    if (o->means)
        write_lanes(o->means + w->mean_at + group, lanes, m.mean);
    if (o->spreads)
        write_lanes(o->spreads + w->spread_at + group, lanes,
                    w->is_by_variance ? variance : inv_std);
    if (o->new_means)
        write_lanes(o->new_means + w->new_mean_at + group, lanes,
                    o->k->kept * read_lanes(o->old_means + w->old_mean_at + group, lanes) +
                        o->k->mean_taken * m.mean);
    if (o->new_vars)
        write_lanes(o->new_vars + w->new_var_at + group, lanes,
                    o->k->kept * read_lanes(o->old_vars + w->old_var_at + group, lanes) +
                        o->k->var_taken * variance);
    return inv_std;
}

INLINE void publish_gradients(const operands *o, index_t channel, int lanes, sums s)
{
    if (o->dscales)
        STORE_DSCALE(o->dscales + o->w->dscale_at + channel, 1, lanes, s.weighted);
    if (o->dbiases)
        STORE_DSCALE(o->dbiases + o->w->dbias_at + channel, 1, lanes, s.plain);
}

/* The value of each lane's group, for lanes that are neighbouring cells of one sample. */
INLINE real_t read_by_group(const operands *o, const __global lane_t *values, index_t sample,
                            index_t cell, int lanes)
{
    index_t group = cell / o->w->group_cells;
    values += sample * o->w->sample_groups + group;
    index_t left = (group + 1) * o->w->group_cells - cell;
    if (lanes == 1 || lanes <= left)
        return (real_t)(*values);
    if (o->w->group_cells == 1)
        return read_lanes(values, lanes);

    FN(split) x;
    UNROLL
    for (int i = 0; i < WIDTH; i++) {
        x.lanes[i] = *values;
        if (--left == 0 && i + 1 < lanes) {
            left = o->w->group_cells;
            values++;
        }
    }
    return x.whole;
}

/* What is known before this kernel starts: the call's statistics, and the table. */
INLINE coefficients read_coefficients(const operands *o, index_t sample, index_t cell, int lanes)
{
    coefficients c = no_coefficients();
    bool has_table = !MEASURES && o->table;
    if (IS_BACKWARD || (!MEASURES && !has_table)) {
        if (o->means)
            c.mean = read_by_group(o, o->means + o->w->mean_at, sample, cell, lanes);
        c.inv_std = read_by_group(o, o->spreads + o->w->spread_at, sample, cell, lanes);
        if (o->w->is_by_variance)
            c.inv_std = inverse_root(o, c.inv_std);
    }
    if (has_table) {
        real_t first = read_by_group(o, o->table, sample, cell, lanes);
        real_t second = read_by_group(o, o->table + o->w->table_plane, sample, cell, lanes);
        if (IS_BACKWARD) {
            c.drift = first;
            c.slope = second;
        } else {
            c.mean = first;
            c.inv_std = second;
        }
    }
    return c;
}

/* Of the sums of dy scale and of dy scale score over a group. */
INLINE coefficients with_gradient_sums(const operands *o, coefficients c, sums s)
{
    c.drift = o->w->is_centered ? s.plain / o->k->count : (real_t)0;
    c.slope = s.weighted / o->k->count;
    return c;
}

/* `s` is about the pivot in `c`, over `count` elements. */
INLINE void write_partial(const operands *o, index_t at, int lanes, coefficients c, sums s,
                          lane_t count)
{
    __global lane_t *p = o->partials + at;
    index_t plane = o->w->partials_plane;
    moments m = moments_about(c.mean, s, count, o->w->is_centered);
    write_lanes(p, lanes, IS_BACKWARD ? s.plain : m.mean);
    write_lanes(p + plane, lanes, IS_BACKWARD ? s.weighted : m.squares);
    if (!IS_BACKWARD)
        write_lanes(p + 2 * plane, lanes, (real_t)count);
}

/* The passes over the activations. A frozen gradient makes both at once. */
enum { MEASURING = 1, APPLYING = 2 };

/* Make `passes` over one vector, and return its terms. */
INLINE sums visit(const operands *o, int passes, cursor at, index_t vector, int lanes,
                  coefficients c)
{
    const geometry *g = o->g;
#if !(MEASURES && APPLIES)
    FETCH_NEAR(o->xs + VECTOR_OFFSET(g, at, 0, vector + VECTORS_AHEAD));
#if IS_BACKWARD
    FETCH_NEAR(o->dys + VECTOR_OFFSET(g, at, 1, vector + VECTORS_AHEAD));
#endif
#endif
    real_t x = LOAD_X(o->xs + VECTOR_OFFSET(g, at, 0, vector), LANE_STRIDE(g, 0), lanes), dy = 0;
#if IS_BACKWARD
    dy = LOAD_DY(o->dys + VECTOR_OFFSET(g, at, 1, vector), LANE_STRIDE(g, 1), lanes);
#endif
    if (passes & APPLYING)
        STORE_OUT(o->outs + VECTOR_OFFSET(g, at, OUT_OPERAND, vector), LANE_STRIDE(g, OUT_OPERAND),
                  lanes, result(x, dy, c));
    return terms(x, dy, c);
}

/* `at`, moved on along one loop. */
INLINE cursor stepped(const geometry *g, cursor at, int loop, index_t rounds)
{
    UNROLL
    for (int i = 0; i < OPERANDS; i++)
        at.of[i] += rounds * STRIDE(g, loop, i);
    return at;
}
