/* The five norms and their gradients. */
#include <math.h>
#include <string.h>

#include "verify/families/norm.h"

enum { MOST_ELEMENTS = 6000, WIDEST_VECTOR = 16 };

/* The first three have enough channels and positions for dense draws to share their programs. */
enum { CHANNELS_FIRST, CHANNELS_LAST, FROZEN, ANY_CALL, VARIANT_COUNT };

/* The id of the forward op. */
static clarion_op kind_of(const clarion_op_info *op)
{
    switch (op->id) {
    case CLARION_OP_BATCH_NORM_BACKWARD:
        return CLARION_OP_BATCH_NORM;
    case CLARION_OP_LAYER_NORM_BACKWARD:
        return CLARION_OP_LAYER_NORM;
    case CLARION_OP_INSTANCE_NORM_BACKWARD:
        return CLARION_OP_INSTANCE_NORM;
    case CLARION_OP_GROUP_NORM_BACKWARD:
        return CLARION_OP_GROUP_NORM;
    case CLARION_OP_RMS_NORM_BACKWARD:
        return CLARION_OP_RMS_NORM;
    default:
        return op->id;
    }
}

static bool is_backward(const clarion_op_info *op)
{
    return kind_of(op) != op->id;
}

static bool has_begin_axis(clarion_op kind)
{
    return kind == CLARION_OP_LAYER_NORM || kind == CLARION_OP_RMS_NORM;
}

static bool has_layout(clarion_op kind)
{
    return kind == CLARION_OP_BATCH_NORM || kind == CLARION_OP_GROUP_NORM;
}

static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    clarion_op kind = kind_of(plan->op);
    if ((plan->variant == CHANNELS_LAST && !has_layout(kind)) ||
        (plan->variant == FROZEN && kind != CLARION_OP_BATCH_NORM))
        return VERIFY_NEVER;
    verify_plan usual = *plan;
    if (kind == CLARION_OP_BATCH_NORM && plan->variant != ANY_CALL)
        usual.variant = 0;
    return standard_depth(&usual, pass);
}

/* How a call divides x. */
typedef struct grouping {
    clarion_op kind;
    bool is_frozen;
    int64_t channels, groups;
    int64_t channel_stride, sample_stride; /* Among x's row-major indices. */
    shape parameters, statistics;
} grouping;

static bool is_set(const verify_case *c, const char *attribute)
{
    return strcmp(case_get_text(c, attribute), "true") == 0;
}

static shape axes_of(const shape *s, size_t first, size_t end)
{
    shape part = {.rank = end - first};
    memcpy(part.sizes, s->sizes + first, part.rank * sizeof *part.sizes);
    return part;
}

static grouping find_grouping(const verify_case *c, const shape *x)
{
    grouping g = {.kind = kind_of(c->plan.op), .groups = 1, .channel_stride = 1};
    if (has_begin_axis(g.kind)) {
        int64_t begin = case_get_scalar(c, "begin_axis").integer;
        begin += begin < 0 ? max_i64((int64_t)x->rank, 1) : 0;
        g.statistics = axes_of(x, 0, (size_t)begin);
        g.parameters = axes_of(x, (size_t)begin, x->rank);
        g.channels = g.sample_stride = shape_count(&g.parameters);
        return g;
    }

    size_t axis = strcmp(case_get_text(c, "layout"), "NHWC") == 0 ? x->rank - 1 : 1;
    shape inner = axes_of(x, axis + 1, x->rank);
    shape sample = axes_of(x, 1, x->rank);
    g.channels = g.groups = x->sizes[axis];
    g.channel_stride = shape_count(&inner);
    g.sample_stride = shape_count(&sample);
    g.parameters = g.statistics = (shape){1, {g.channels}};
    if (g.kind == CLARION_OP_BATCH_NORM) {
        g.sample_stride = shape_count(x);
        g.is_frozen = is_set(c, "use_global_stats") ||
                      (is_set(c, "is_test") && !is_set(c, "trainable_statistics"));
    } else if (g.kind == CLARION_OP_GROUP_NORM) {
        g.groups = case_get_scalar(c, "groups").integer;
        g.statistics = (shape){2, {x->sizes[0], g.groups}};
    } else {
        g.statistics.sizes[0] *= x->sizes[0];
    }
    return g;
}

static int64_t channel_at(const grouping *g, int64_t index)
{
    return index / g->channel_stride % g->channels;
}

static int64_t group_at(const grouping *g, int64_t index)
{
    return index / g->sample_stride * g->groups + channel_at(g, index) / (g->channels / g->groups);
}

static bool saves_variance(const grouping *g)
{
    return g->is_frozen || g->kind == CLARION_OP_LAYER_NORM || g->kind == CLARION_OP_GROUP_NORM;
}

/* Drawing. */

static shape draw_x_shape(verify_case *c, clarion_op kind, bool is_channels_last)
{
    size_t least_rank = has_begin_axis(kind) ? 0 : 2 + (kind == CLARION_OP_INSTANCE_NORM);
    if (c->plan.variant == ANY_CALL)
        return draw_shape(c, least_rank, MAX_RANK, MOST_ELEMENTS);
    int64_t inner = WIDEST_VECTOR + draw_size(c, 300);
    int64_t middle = 1 + draw_size(c, MOST_ELEMENTS / inner * (is_channels_last ? 4 : 1) / 2);
    return (shape){3, {draw_size(c, max_i64(MOST_ELEMENTS / inner / middle, 2)), middle, inner}};
}

static void draw_batch_attributes(verify_case *c, int64_t per_channel)
{
    static const double momenta[] = {0.9, 0.99, 0, 1, 0.25};
    bool is_frozen =
        c->plan.variant == FROZEN || (c->plan.variant == ANY_CALL && random_one_in(&c->random, 3));
    bool is_global = is_frozen && random_one_in(&c->random, 2);
    bool is_test = (is_frozen && !is_global) || random_one_in(&c->random, 3);
    case_set_real(c, "momentum", RANDOM_PICK(&c->random, momenta));
    case_set_bool(c, "use_global_stats", is_global);
    case_set_bool(c, "is_test", is_test);
    case_set_bool(c, "trainable_statistics", is_global || (is_test && !is_frozen));
    case_set_bool(c, "unbiased_running_var", per_channel > 1 && random_one_in(&c->random, 2));
}

static shape draw_attributes(verify_case *c)
{
    static const double epsilons[] = {1e-5, 1e-5, 1e-3, 0.5};
    clarion_op kind = kind_of(c->plan.op);
    bool is_any = c->plan.variant == ANY_CALL;
    bool is_channels_last = c->plan.variant == CHANNELS_LAST ||
                            (is_any && has_layout(kind) && random_one_in(&c->random, 2));
    shape x = draw_x_shape(c, kind, is_channels_last);
    case_set_real(c, "eps", RANDOM_PICK(&c->random, epsilons));
    if (has_begin_axis(kind)) {
        case_set_int(c, "begin_axis", is_any ? draw_axis(c, x.rank) : -1);
        return x;
    }

    int64_t channels = x.sizes[is_channels_last ? x.rank - 1 : 1];
    if (has_layout(kind))
        case_set_text(c, "layout", is_channels_last ? "NHWC" : "NCHW");
    if (kind == CLARION_OP_BATCH_NORM)
        draw_batch_attributes(c, shape_count(&x) / max_i64(channels, 1));
    if (kind == CLARION_OP_GROUP_NORM) {
        int64_t groups = draw_size(c, max_i64(channels, 1));
        while (channels % groups != 0)
            groups--;
        case_set_int(c, "groups", groups);
    }
    return x;
}

static void draw_parameter(verify_case *c, const grouping *g)
{
    bool is_any = c->plan.variant == ANY_CALL;
    if (random_one_in(&c->random, 4)) {
        case_add_absent(c);
        return;
    }
    clarion_dtype dtype = c->plan.dtype;
    if (is_any && random_one_in(&c->random, 2))
        dtype = dtype_compute(dtype);
    shape s = random_one_in(&c->random, 2) ? g->parameters : (shape){1, {g->channels}};
    fill_uniform(c, case_add_input(c, dtype, &s), -2, 2);
}

static void draw_statistic(verify_case *c, const grouping *g, double low, double high)
{
    fill_uniform(c, case_add_input(c, dtype_compute(c->plan.dtype), &g->statistics), low, high);
}

/* Saved statistics need only be near x's own, since the ops take them as given. */
void draw_norm_inputs(verify_case *c, shape s)
{
    grouping g = find_grouping(c, &s);
    value_range range = draw_value_range(c);
    double low = range.centre - range.spread;
    double high = range.centre + range.spread;
    double variance = range.spread * range.spread / 3;
    host_tensor *x = case_add_input(c, c->plan.dtype, &s);
    fill_uniform(c, x, low, high);

    if (!is_backward(c->plan.op)) {
        sprinkle_non_finite(c, x);
        if (g.kind == CLARION_OP_BATCH_NORM) {
            draw_statistic(c, &g, low, high);
            draw_statistic(c, &g, variance / 2, 2 * variance);
        }
        draw_parameter(c, &g);
        if (g.kind != CLARION_OP_RMS_NORM)
            draw_parameter(c, &g);
        return;
    }

    fill_uniform(c, case_add_input(c, c->plan.dtype, &s), -1, 2);
    draw_parameter(c, &g);
    if (g.kind == CLARION_OP_RMS_NORM)
        variance += range.centre * range.centre;
    else
        draw_statistic(c, &g, low, high);
    double spread = saves_variance(&g) ? variance : 1 / sqrt(variance);
    draw_statistic(c, &g, spread / 2, 2 * spread);
}

static void draw(verify_case *c)
{
    draw_norm_inputs(c, draw_attributes(c));
}

/* Bounds. */

typedef struct group_facts {
    double mean, variance, inv_std;
    double largest_x, largest_x_hat, largest_term;
} group_facts;

/* The input with this name, or NULL if the op or the call lacks it. */
static const host_tensor *input_named(const verify_case *c, const char *name)
{
    for (size_t i = 0; i < c->input_count; i++)
        if (strcmp(clarion_op_input(c->plan.op->id, i)->name, name) == 0)
            return host_is_present(&c->inputs[i]) ? &c->inputs[i] : NULL;
    return NULL;
}

static void find_statistics(const verify_case *c, const grouping *g, group_facts *facts)
{
    const host_tensor *x = &c->inputs[0];
    int64_t group_count = shape_count(&g->statistics);
    double size = (double)x->count / (double)group_count;
    bool is_centred = g->kind != CLARION_OP_RMS_NORM;
    for (int64_t i = 0; i < x->count && is_centred; i++)
        facts[group_at(g, i)].mean += host_real(x, i) / size;
    for (int64_t i = 0; i < x->count; i++) {
        group_facts *f = &facts[group_at(g, i)];
        f->variance += pow(host_real(x, i) - f->mean, 2) / size;
        f->largest_x = fmax(f->largest_x, host_magnitude(x, i));
    }

    bool are_given = is_backward(c->plan.op) || g->is_frozen;
    const host_tensor *spreads = &c->inputs[is_backward(c->plan.op) ? c->input_count - 1 : 2];
    double eps = case_get_scalar(c, "eps").real;
    for (int64_t k = 0; k < group_count; k++) {
        group_facts *f = &facts[k];
        f->mean = are_given && is_centred ? host_real(spreads - 1, k) : f->mean;
        f->variance = are_given ? host_real(spreads, k) : f->variance;
        f->inv_std = are_given && !saves_variance(g) ? f->variance : 1 / sqrt(f->variance + eps);
    }
}

/* The condition number of x_hat: rounding the mean moves it by |mean| / std epsilons. */
static double conditioning(const group_facts *f)
{
    return 1 + f->inv_std * fabs(f->mean);
}

static double x_hat_magnitude(const host_tensor *x, int64_t index, const group_facts *f)
{
    return fabs(host_real(x, index) - f->mean) * f->inv_std;
}

/* The largest term of y, or of dx, in each group. */
static void find_largest_terms(const verify_case *c, const grouping *g, group_facts *facts)
{
    const host_tensor *x = &c->inputs[0];
    const host_tensor *dy = input_named(c, "dy");
    const host_tensor *scale = input_named(c, "scale");
    const host_tensor *bias = input_named(c, "bias");
    for (int64_t i = 0; i < x->count; i++) {
        group_facts *f = &facts[group_at(g, i)];
        double gain = scale ? host_magnitude(scale, channel_at(g, i)) : 1;
        double x_hat = isfinite(host_real(x, i)) ? x_hat_magnitude(x, i, f) : 0;
        /* Where x hardly varies, the mean is the larger term of their difference. */
        double term = dy ? gain * host_magnitude(dy, i) * f->inv_std
                         : gain * fmax(x_hat, fmin(conditioning(f) - 1, 1));
        f->largest_x_hat = fmax(f->largest_x_hat, x_hat);
        f->largest_term = fmax(f->largest_term, term);
        f->largest_term = fmax(f->largest_term, bias ? host_magnitude(bias, channel_at(g, i)) : 0);
    }
}

static void bound_parameter_gradient(const bound_query *query, const grouping *g,
                                     const group_facts *facts, verify_bound *bounds)
{
    const host_tensor *x = &query->c->inputs[0];
    bool is_dscale = query->output == 1;
    for (int64_t i = 0; i < x->count; i++)
        bounds[channel_at(g, i)].absolute +=
            host_magnitude(&query->c->inputs[1], i) *
            (is_dscale ? x_hat_magnitude(x, i, &facts[group_at(g, i)]) : 1);
    for (int64_t k = 0; k < g->channels; k++)
        bounds[k] = bound_of_sum(query->dtype, x->count / g->channels, bounds[k].absolute);
}

static void bound_statistic(const bound_query *query, const grouping *g, const group_facts *facts,
                            verify_bound *bounds)
{
    const host_tensor *exact = &query->exact->outputs[query->output];
    const char *name = clarion_op_output(query->c->plan.op->id, query->output)->name;
    for (int64_t k = 0; k < exact->count && !g->is_frozen; k++) {
        double own = host_magnitude(exact, k);
        if (strcmp(name, "new_mean") == 0)
            own = host_magnitude(&query->c->inputs[1], k);
        bounds[k] = norm_bound(query->dtype, strstr(name, "mean") ? fmax(own, facts[k].largest_x)
                                                                  : own * conditioning(&facts[k]));
    }
}

static void bound(const bound_query *query, verify_bound *bounds)
{
    verify_case *c = query->c;
    const host_tensor *x = &c->inputs[0];
    grouping g = find_grouping(c, &x->shape);
    group_facts *facts = case_allocate(c, shape_count(&g.statistics), sizeof *facts);
    if (!facts || x->count == 0)
        return;
    find_statistics(c, &g, facts);
    if (query->output > 0) {
        (is_backward(c->plan.op) ? bound_parameter_gradient : bound_statistic)(query, &g, facts,
                                                                               bounds);
        return;
    }

    find_largest_terms(c, &g, facts);
    for (int64_t i = 0; i < x->count; i++) {
        const group_facts *f = &facts[group_at(&g, i)];
        /* A gradient takes the mean as an exact input, so the conditioning does not apply. */
        double growth = is_backward(c->plan.op) ? fmax(1, f->largest_x_hat) : conditioning(f);
        bounds[i] = norm_bound(query->dtype, f->largest_term * growth);
    }
}

static const verify_family norm_family = {
    .variant_count = VARIANT_COUNT,
    .depth = depth,
    .draw = draw,
    .widen = widen_floats,
    .bound = bound,
};

VERIFY_OP(batch_norm, &norm_family);
VERIFY_OP(layer_norm, &norm_family);
VERIFY_OP(instance_norm, &norm_family);
VERIFY_OP(group_norm, &norm_family);
VERIFY_OP(rms_norm, &norm_family);
VERIFY_OP(batch_norm_backward, &norm_family);
VERIFY_OP(layer_norm_backward, &norm_family);
VERIFY_OP(instance_norm_backward, &norm_family);
VERIFY_OP(group_norm_backward, &norm_family);
VERIFY_OP(rms_norm_backward, &norm_family);
