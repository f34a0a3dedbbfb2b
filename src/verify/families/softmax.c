/* The softmax family. */
#include <math.h>

#include "verify/family.h"

enum { MOST_ELEMENTS = 6000 };
enum { LAST_AXIS, ANY_AXIS, VARIANT_COUNT };

/* The ops share their indexing, so softmax stands in for the rest on awkward axes and strides. */
static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    if (plan->variant != ANY_AXIS)
        return standard_depth(plan, pass);
    if (plan->op->id == CLARION_OP_SOFTMAX && is_quick_dtype(plan, pass))
        return plan->layout == LAYOUT_MIXED ? VERIFY_WIDE : VERIFY_QUICK;
    return plan->layout == LAYOUT_DENSE ? VERIFY_WIDE : VERIFY_EXHAUSTIVE;
}

static void draw_logits(verify_case *c, const host_tensor *x)
{
    static const double spreads[] = {0.01, 1, 8, 8, 70, 1000};
    static const double centres[] = {0, 0, 0, 500, -500, 30000};
    double spread = RANDOM_PICK(&c->random, spreads);
    double centre = RANDOM_PICK(&c->random, centres);
    fill_uniform(c, x, centre - spread, centre + spread);
    if (random_one_in(&c->random, 3)) {
        double mask = c->plan.op->id == CLARION_OP_SOFTMIN ? INFINITY : -INFINITY;
        sprinkle(c, x, random_between(&c->random, 0, 2 * x->count), mask);
    }
    sprinkle_non_finite(c, x);
}

static void draw(verify_case *c)
{
    shape s = draw_shape(c, 0, 6, MOST_ELEMENTS);
    case_set_int(c, "axis", c->plan.variant == LAST_AXIS ? -1 : draw_axis(c, s.rank));
    host_tensor *first = case_add_input(c, c->plan.dtype, &s);
    if (c->plan.op->id == CLARION_OP_SOFTMAX_BACKWARD) {
        fill_uniform(c, first, 0, 0.5);
    } else if (c->plan.op->id == CLARION_OP_LOG_SOFTMAX_BACKWARD) {
        fill_uniform(c, first, -12, -1);
        sprinkle(c, first, first->count / 16, -INFINITY);
    } else {
        draw_logits(c, first);
        return;
    }
    fill_uniform(c, case_add_input(c, c->plan.dtype, &s), -2, 2);
}

/* The rows of the first input, with one number to be gathered for each. */
typedef struct rows {
    const shape *shape;
    uint64_t axis_bit;
    int64_t length;
    double *values;
} rows;

static double *value_of_row(const rows *r, int64_t index)
{
    return &r->values[group_of(r->shape, r->axis_bit, index)];
}

/* (32 + |z|) epsilon, where z is the distance below the row's peak. */
static void forward_bound(const bound_query *query, const rows *peaks, verify_bound *bounds)
{
    const host_tensor *x = &query->c->inputs[0];
    clarion_op op = query->c->plan.op->id;
    double sign = op == CLARION_OP_SOFTMIN ? -1 : 1;
    for (int64_t i = 0; i < x->count / peaks->length; i++)
        peaks->values[i] = -INFINITY;
    for (int64_t i = 0; i < x->count; i++)
        *value_of_row(peaks, i) = fmax(*value_of_row(peaks, i), sign * host_real(x, i));

    for (int64_t i = 0; i < x->count; i++) {
        double z = sign * host_real(x, i) - *value_of_row(peaks, i);
        if (!isfinite(z))
            continue;
        bounds[i].absolute = (32 + fabs(z)) * epsilon_of(query->dtype);
        /* Below the normal range, errors stop shrinking with the result. */
        if (op != CLARION_OP_LOG_SOFTMAX)
            bounds[i].absolute *= fmax(host_real(&query->exact->outputs[0], i),
                                       least_normal(dtype_compute(query->dtype)));
        bounds[i].any_zero = op == CLARION_OP_LOG_SOFTMAX;
    }
}

/* Each result is a sum of a row's terms and one more. */
static void backward_bound(const bound_query *query, const rows *sums, verify_bound *bounds)
{
    const host_tensor *y = &query->c->inputs[0];
    const host_tensor *dy = &query->c->inputs[1];
    bool is_log = query->c->plan.op->id == CLARION_OP_LOG_SOFTMAX_BACKWARD;
    for (int64_t i = 0; i < y->count; i++)
        *value_of_row(sums, i) += host_magnitude(dy, i) * (is_log ? 1 : host_magnitude(y, i));

    for (int64_t i = 0; i < y->count; i++) {
        double own = host_magnitude(dy, i);
        double sum = *value_of_row(sums, i);
        double terms =
            is_log ? own + exp(host_real(y, i)) * sum : host_magnitude(y, i) * (own + sum);
        bounds[i] = bound_of_sum(query->dtype, sums->length + 1, terms);
    }
}

static void bound(const bound_query *query, verify_bound *bounds)
{
    const host_tensor *x = &query->c->inputs[0];
    int64_t axis = case_get_scalar(query->c, "axis").integer;
    rows r = {.shape = &x->shape, .length = 1};
    if (x->shape.rank > 0) {
        axis += axis < 0 ? (int64_t)x->shape.rank : 0;
        r.axis_bit = (uint64_t)1 << axis;
        r.length = x->shape.sizes[axis];
    }
    r.values = case_allocate(query->c, x->count / r.length, sizeof *r.values);
    if (r.values)
        (query->c->input_count == 1 ? forward_bound : backward_bound)(query, &r, bounds);
}

static const verify_family softmax_family = {
    .variant_count = VARIANT_COUNT,
    .depth = depth,
    .draw = draw,
    .widen = widen_floats,
    .bound = bound,
};

VERIFY_OP(softmax, &softmax_family);
VERIFY_OP(log_softmax, &softmax_family);
VERIFY_OP(softmin, &softmax_family);
VERIFY_OP(softmax_backward, &softmax_family);
VERIFY_OP(log_softmax_backward, &softmax_family);
