/* The gradients of conv2d and the pools. A case is one of the forward op, and a dy. */
#include <math.h>

#include "verify/calls/spec.h"
#include "verify/families/linalg.h"

/* Draw the forward op, keep its first inputs and the attributes that the gradient has, and add dy.
 */
static host_tensor *draw_forward(verify_case *c, const char *name, size_t input_count)
{
    const clarion_op_info *backward = c->plan.op;
    clarion_op_find(name, &c->plan.op);
    family_find(c->plan.op)->draw(c);
    c->input_count = input_count;
    size_t kept = 0;
    for (size_t i = 0; i < c->attribute_count; i++)
        if (op_attribute_named(backward->id, c->attributes[i].name))
            c->attributes[kept++] = c->attributes[i];
    c->attribute_count = kept;

    /* Without a shape for dy, the check reports why the call is refused. */
    case_results y = {.outputs[0].dtype = c->plan.dtype};
    clarion_message unused;
    case_infer(c, &y, &unused);
    c->plan.op = backward;
    host_tensor *dy = case_add_input(c, y.outputs[0].dtype, &y.outputs[0].shape);
    fill_uniform(c, dy, -1, 1);
    return dy;
}

enum { X, WEIGHT, DY };

/* General, depthwise, pointwise, and with a weight of halves, each in both layouts. */
enum { CONV_VARIANTS = 8 };

static verify_depth conv_depth(const verify_plan *plan, unsigned pass)
{
    bool exists = verifier_of_conv2d->depth(plan, pass) != VERIFY_NEVER;
    return exists ? standard_depth(plan, pass) : VERIFY_NEVER;
}

static void draw_conv(verify_case *c)
{
    sprinkle_non_finite(c, draw_forward(c, "conv2d", 2));
}

static void bound_conv(const bound_query *query, verify_bound *bounds)
{
    const host_tensor *weight = &query->c->inputs[WEIGHT], *dy = &query->c->inputs[DY];
    int64_t terms = query->output == X ? weight->count / weight->shape.sizes[1]
                                       : dy->count / weight->shape.sizes[0];
    bound_gemms(query, terms, bounds);
}

static const verify_family conv_family = {
    .variant_count = CONV_VARIANTS,
    .depth = conv_depth,
    .draw = draw_conv,
    .widen = widen_floats,
    .bound = bound_conv,
};

VERIFY_OP(conv2d_backward, &conv_family);

/* x is full of ties, and dy of eighths, whose sums are exact. */
static void draw_max_pool(verify_case *c)
{
    static const double tied[] = {0, -0.0, 1, -INFINITY, NAN};
    host_tensor *dy = draw_forward(c, "max_pool2d", 1);
    for (int64_t i = 0; i < dy->count; i++)
        host_set_real(dy, i, round(8 * host_real(dy, i)) / 8);
    sprinkle_non_finite(c, dy);
    const host_tensor *x = &c->inputs[X];
    for (int i = 0; i < 2; i++)
        sprinkle(c, x, random_between(&c->random, 0, x->count), RANDOM_PICK(&c->random, tied));
}

static void bound_max_pool(const bound_query *query, verify_bound *bounds)
{
    for (int64_t i = 0; i < query->exact->outputs[0].count; i++)
        bounds[i].any_zero = true;
}

static const verify_family max_pool_family = {
    .variant_count = 2,
    .draw = draw_max_pool,
    .widen = widen_floats,
    .bound = bound_max_pool,
};

VERIFY_OP(max_pool2d_backward, &max_pool_family);

static void draw_avg_pool(verify_case *c)
{
    sprinkle_non_finite(c, draw_forward(c, "avg_pool2d", 1));
}

static void bound_avg_pool(const bound_query *query, verify_bound *bounds)
{
    enum { MOST_WINDOWS = 25 };
    host_tensor sums = result_on_magnitudes(query, 0);
    for (int64_t i = 0; i < sums.count; i++)
        bounds[i] = bound_of_sum(query->dtype, MOST_WINDOWS, host_real(&sums, i));
}

static const verify_family avg_pool_family = {
    .variant_count = 2,
    .draw = draw_avg_pool,
    .widen = widen_floats,
    .bound = bound_avg_pool,
};

VERIFY_OP(avg_pool2d_backward, &avg_pool_family);
