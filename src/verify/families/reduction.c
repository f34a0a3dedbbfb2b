/* Reductions over axes, and add_n. */
#include <math.h>

#include "verify/family.h"

enum { MOST_ELEMENTS = 20000, MOST_ADDENDS = 19 };
enum { INNER_AXES, OUTER_AXES, ANY_AXES, VARIANT_COUNT };

static bool finds_position(clarion_op op)
{
    return op == CLARION_OP_ARGMAX || op == CLARION_OP_ARGMIN;
}

static bool needs_a_term(clarion_op op)
{
    return finds_position(op) || op == CLARION_OP_REDUCE_MAX || op == CLARION_OP_REDUCE_MIN;
}

/* The ops share their indexing, so two stand in for the rest on awkward axes and strides. */
static verify_depth reduction_depth(const verify_plan *plan, unsigned pass)
{
    bool stands_in = plan->op->id == CLARION_OP_REDUCE_SUM || plan->op->id == CLARION_OP_ARGMAX;
    if (!stands_in || plan->variant == INNER_AXES)
        return standard_depth(plan, pass);
    if (plan->variant == OUTER_AXES)
        return plan->layout == LAYOUT_DENSE ? VERIFY_WIDE : VERIFY_EXHAUSTIVE;
    if (!is_quick_dtype(plan, pass))
        return VERIFY_EXHAUSTIVE;
    return plan->layout == LAYOUT_STRIDED ? VERIFY_QUICK : VERIFY_WIDE;
}

static void draw_axes(verify_case *c, size_t rank)
{
    int64_t axes[MAX_RANK];
    size_t count = 0;
    int64_t split = random_between(&c->random, 0, (int64_t)rank);
    for (int64_t axis = 0; axis < (int64_t)rank; axis++) {
        bool is_inner = axis >= split;
        if (c->plan.variant == ANY_AXES ? random_one_in(&c->random, 2)
                                        : is_inner == (c->plan.variant == INNER_AXES))
            axes[count++] = random_one_in(&c->random, 2) ? axis : axis - (int64_t)rank;
    }
    case_set_list(c, "axes", axes, count);
}

/* Factors whose product stays in range, in whatever order they are taken. */
static void fill_factors(verify_case *c, const host_tensor *x)
{
    bool is_complex = dtype_in(x->dtype, DTYPES_COMPLEX);
    for (int64_t i = 0; i < x->count; i++) {
        double size = exp(random_real(&c->random, -0.05, 0.05));
        double angle = random_real(&c->random, -M_PI, M_PI);
        if (dtype_in(x->dtype, DTYPES_BITS))
            host_set(x, i, clarion_scalar_int(2 * random_between(&c->random, -3, 3) + 1));
        else if (is_complex)
            host_set(x, i, clarion_scalar_complex(size * cos(angle), size * sin(angle)));
        else
            host_set_real(x, i, copysign(size, angle));
    }
    sprinkle(c, x, random_one_in(&c->random, 4), 0);
    if (!is_complex)
        sprinkle_non_finite(c, x);
}

static void fill_terms(verify_case *c, const host_tensor *x)
{
    if (dtype_in(x->dtype, DTYPES_BITS)) {
        fill_anything(c, x);
        return;
    }
    /* Terms of one sign show a sum that drifts; terms of both, one that drops some. */
    fill_uniform(c, x, random_one_in(&c->random, 2) ? 0.5 : -2, 2);
    sprinkle_non_finite(c, x);
}

/* Nearly all elements agree, so that the few others decide. */
static void fill_votes(verify_case *c, const host_tensor *x)
{
    bool wants_all = c->plan.op->id == CLARION_OP_REDUCE_ALL;
    fill_uniform(c, x, wants_all, wants_all ? 3 : 0);
    int64_t dissent = random_between(&c->random, 0, 3) * (1 + x->count / 500);
    sprinkle(c, x, dissent, wants_all ? -0.0 : 2);
    sprinkle_non_finite(c, x);
}

static void fill_candidates(verify_case *c, const host_tensor *x)
{
    switch (random_between(&c->random, 0, 3)) {
    case 0:
        fill_anything(c, x);
        return;
    case 1: /* Ties, between zeros of both signs. */
        sprinkle(c, x, random_one_in(&c->random, 2) ? 3 : 4 * x->count, -0.0);
        return;
    case 2: /* Nothing beats the value that a search starts from. */
        sprinkle(c, x, 20 * x->count, random_one_in(&c->random, 2) ? INFINITY : -INFINITY);
        return;
    default:
        fill_uniform(c, x, -100, 100);
        sprinkle_non_finite(c, x);
        return;
    }
}

static void draw_reduction(verify_case *c)
{
    clarion_op op = c->plan.op->id;
    shape s = (needs_a_term(op) ? draw_filled_shape : draw_shape)(c, 0, MAX_RANK, MOST_ELEMENTS);
    if (!finds_position(op))
        draw_axes(c, s.rank);
    else if (c->plan.variant != INNER_AXES)
        case_set_int(c, "axis", c->plan.variant == OUTER_AXES ? 0 : draw_axis(c, s.rank));
    case_set_bool(c, "keepdim", random_one_in(&c->random, 2));

    const host_tensor *x = case_add_input(c, c->plan.dtype, &s);
    if (needs_a_term(op))
        fill_candidates(c, x);
    else if (op == CLARION_OP_REDUCE_PROD)
        fill_factors(c, x);
    else if (op == CLARION_OP_REDUCE_ALL || op == CLARION_OP_REDUCE_ANY)
        fill_votes(c, x);
    else
        fill_terms(c, x);
}

static void sum_bound(const bound_query *query, int64_t term_count, verify_bound *bounds)
{
    host_tensor magnitudes = result_on_magnitudes(query, 0);
    for (int64_t i = 0; i < magnitudes.count; i++)
        bounds[i] = bound_of_sum(query->dtype, term_count, host_real(&magnitudes, i));
}

static void reduction_bound(const bound_query *query, verify_bound *bounds)
{
    clarion_op op = query->c->plan.op->id;
    if (needs_a_term(op) || dtype_in(query->dtype, DTYPES_BITS))
        return;
    const host_tensor *exact = &query->exact->outputs[0];
    int64_t term_count = query->c->inputs[0].count / exact->count;
    bool is_complex = dtype_in(query->dtype, DTYPES_COMPLEX);
    if (op != CLARION_OP_REDUCE_PROD) {
        sum_bound(query, term_count, bounds);
        /* A complex mean is a complex quotient, which is defined only where all is finite. */
        for (int64_t i = 0; is_complex && op == CLARION_OP_REDUCE_MEAN && i < exact->count; i++)
            bounds[i].unspecified = !isfinite(host_magnitude(exact, i)) && term_count > 0;
        return;
    }
    /* A real product rounds by half an epsilon, and a complex one by less than two. */
    double relative = (is_complex ? 2 : 0.5) * (double)term_count * epsilon_of(query->dtype);
    for (int64_t i = 0; i < exact->count; i++)
        bounds[i] =
            (verify_bound){.absolute = relative * host_magnitude(exact, i), .any_zero = is_complex};
}

static const verify_family reduction_family = {
    .variant_count = VARIANT_COUNT,
    .depth = reduction_depth,
    .draw = draw_reduction,
    .widen = widen_floats,
    .bound = reduction_bound,
};

VERIFY_OP(reduce_sum, &reduction_family);
VERIFY_OP(reduce_mean, &reduction_family);
VERIFY_OP(reduce_prod, &reduction_family);
VERIFY_OP(reduce_max, &reduction_family);
VERIFY_OP(reduce_min, &reduction_family);
VERIFY_OP(reduce_all, &reduction_family);
VERIFY_OP(reduce_any, &reduction_family);
VERIFY_OP(argmax, &reduction_family);
VERIFY_OP(argmin, &reduction_family);

/* The last is more than one expression can take. */
static const size_t addend_counts[] = {3, 1, MOST_ADDENDS};

static void draw_add_n(verify_case *c)
{
    shape s = draw_shape(c, 0, MAX_RANK, MOST_ELEMENTS / 10);
    for (size_t i = 0; i < addend_counts[c->plan.variant]; i++)
        fill_terms(c, case_add_input(c, c->plan.dtype, &s));
}

static void add_n_bound(const bound_query *query, verify_bound *bounds)
{
    if (!dtype_in(query->dtype, DTYPES_BITS))
        sum_bound(query, (int64_t)query->c->input_count, bounds);
}

static const verify_family add_n_family = {
    .variant_count = COUNT_OF(addend_counts),
    .draw = draw_add_n,
    .widen = widen_floats,
    .bound = add_n_bound,
};

VERIFY_OP(add_n, &add_n_family);
