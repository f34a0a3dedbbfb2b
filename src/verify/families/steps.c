/* batch_norm_inference, and the fused steps of training. */
#include <math.h>
#include <string.h>

#include "verify/families/norm.h"

enum { MOST_ELEMENTS = 3000, WIDEST_VECTOR = 16 };
enum { USUAL_CALL, ANY_CALL, VARIANT_COUNT };

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *input_name(const verify_case *c, size_t index)
{
    const clarion_parameter_info *input = clarion_op_input(c->plan.op->id, index);
    return input ? input->name : NULL;
}

/* No wider than the compute type, so that the output's bound covers the arithmetic's error. */
static void draw_out_dtype(verify_case *c)
{
    clarion_dtype_set narrow = DTYPES_HALF | CLARION_DTYPE_BIT(CLARION_F32);
    if (c->plan.variant == ANY_CALL)
        case_set_text(c, "out_dtype", dtype_name(draw_dtype(c, narrow)));
}

static void bound_by_terms(const bound_query *query, verify_bound *bounds)
{
    static const char *const subtracted[] = {"mean", "sum_x", "sum_dy", "dot", "l1"};
    uint32_t negated = 0;
    for (size_t k = 0; k < query->c->input_count; k++)
        for (size_t i = 0; i < COUNT_OF(subtracted); i++)
            negated |= (uint32_t)starts_with(input_name(query->c, k), subtracted[i]) << k;
    host_tensor terms = result_on_magnitudes(query, negated);
    for (int64_t i = 0; i < terms.count; i++)
        bounds[i] = norm_bound(query->dtype, host_magnitude(&terms, i));
}

/* batch_norm_inference. */

static void draw_inference(verify_case *c)
{
    enum { MEAN = 1, VARIANCE, OFFSET, SCALE };
    bool is_usual = c->plan.variant == USUAL_CALL;
    shape x = is_usual ? (shape){2, {1 + draw_size(c, 30), WIDEST_VECTOR + draw_size(c, 100)}}
                       : draw_shape(c, 0, 6, MOST_ELEMENTS);
    shape common = is_usual ? (shape){1, {x.sizes[1]}} : draw_broadcast_shape(c, &x);
    bool do_shapes_differ = !is_usual && random_one_in(&c->random, 2);
    value_range range = draw_value_range(c);
    fill_uniform(c, case_add_input(c, c->plan.dtype, &x), range.centre - range.spread,
                 range.centre + range.spread);

    for (int input = MEAN; input <= SCALE; input++) {
        shape s = common;
        if (do_shapes_differ && s.rank > 0)
            s.sizes[random_between(&c->random, 0, (int64_t)s.rank - 1)] = 1;
        double centre = input == MEAN ? range.centre : 2 * (input == VARIANCE);
        if (input >= OFFSET && random_one_in(&c->random, 4))
            case_add_absent(c);
        else
            fill_uniform(c, case_add_input(c, c->plan.dtype, &s), centre - 2, centre + 2);
    }
}

static const verify_family inference_family = {
    .variant_count = VARIANT_COUNT,
    .draw = draw_inference,
    .widen = widen_floats,
    .bound = bound_by_terms,
};

VERIFY_OP(batch_norm_inference, &inference_family);

/* The batch-norm steps. */

static void draw_bn_input(verify_case *c, const char *name, const shape *s, int64_t channels,
                          value_range x)
{
    if (starts_with(name, "x")) {
        fill_uniform(c, case_add_input(c, c->plan.dtype, s), x.centre - x.spread,
                     x.centre + x.spread);
        return;
    }
    if (starts_with(name, "dy") || starts_with(name, "re")) {
        host_tensor *t = case_add_input(c, c->plan.dtype, s);
        fill_uniform(c, t, -2, 2);
        sprinkle(c, t, t->count / 4, 0);
        return;
    }

    double count = (double)shape_count(s) / (double)max_i64(channels, 1);
    value_range range = {0, 2};
    if (starts_with(name, "sum_x"))
        range = (value_range){count * x.centre, count * x.spread / 4};
    else if (starts_with(name, "sum_dy"))
        range.spread = count;
    else if (starts_with(name, "dot"))
        range.spread = count * x.spread;
    else if (starts_with(name, "var_eps"))
        range = (value_range){x.spread * x.spread, x.spread * x.spread / 2};
    else if (starts_with(name, "inv_std"))
        range = (value_range){1 / x.spread, 0.5 / x.spread};
    fill_uniform(c, case_add_input(c, dtype_compute(c->plan.dtype), &(shape){1, {channels}}),
                 range.centre - range.spread, range.centre + range.spread);
}

static void draw_bn_step(verify_case *c)
{
    bool is_usual = c->plan.variant == USUAL_CALL;
    bool is_channels_last = is_usual || random_one_in(&c->random, 2);
    shape s = is_usual ? (shape){4,
                                 {1 + draw_size(c, 3), 1 + draw_size(c, 4), draw_size(c, 5),
                                  WIDEST_VECTOR + draw_size(c, 40)}}
                       : draw_shape(c, 4, 4, MOST_ELEMENTS);
    value_range range = draw_value_range(c);
    case_set_text(c, "layout", is_channels_last ? "NHWC" : "NCHW");
    if (clarion_op_attribute(c->plan.op->id, 1))
        draw_out_dtype(c);
    for (const char *name; (name = input_name(c, c->input_count)) && !c->overflowed;)
        draw_bn_input(c, name, &s, s.sizes[is_channels_last ? 3 : 1], range);
}

static const verify_family bn_step_family = {
    .variant_count = VARIANT_COUNT,
    .draw = draw_bn_step,
    .widen = widen_with_out_dtype,
    .bound = bound_by_terms,
};

VERIFY_OP(bn_apply, &bn_step_family);
VERIFY_OP(bn_add_relu_avgpool, &bn_step_family);
VERIFY_OP(bn_centered_dot, &bn_step_family);
VERIFY_OP(bn_backward_input, &bn_step_family);
VERIFY_OP(relu_bn_backward_input, &bn_step_family);
VERIFY_OP(relu_dual_bn_backward_input, &bn_step_family);

/* mul_abs_check_finite. */

/* No finite product overflows, since the reference would not see that in f64. */
static void draw_check_finite(verify_case *c)
{
    shape s = draw_shape(c, 0, 6, MOST_ELEMENTS);
    draw_out_dtype(c);
    for (int i = 0; i < 2; i++) {
        host_tensor *t = case_add_input(c, c->plan.dtype, &s);
        fill_uniform(c, t, -100, 100);
        sprinkle(c, t, 1, 0);
        sprinkle_non_finite(c, t);
    }
}

static void bound_check_finite(const bound_query *query, verify_bound *bounds)
{
    static const double ulps[] = {0, 1, 0, 4};
    for (int64_t i = 0; i < query->exact->outputs[query->output].count; i++)
        bounds[i].ulps = ulps[query->output];
}

static const verify_family check_finite_family = {
    .variant_count = VARIANT_COUNT,
    .draw = draw_check_finite,
    .widen = widen_with_out_dtype,
    .bound = bound_check_finite,
};

VERIFY_OP(mul_abs_check_finite, &check_finite_family);

/* adagrad_da. */

static void draw_adagrad(verify_case *c)
{
    /* var, grad_sum, grad_sq_sum, grad; lr, l1, l2, step */
    static const double ranges[][2] = {{NAN, NAN}, {-8, 8},     {0.1, 30}, {-2, 2},
                                       {0.01, 1},  {-0.1, 0.2}, {0, 0.5},  {0, 40}};
    shape s = draw_shape(c, 0, 6, MOST_ELEMENTS);
    shape single = {(size_t)random_between(&c->random, 0, 2), {1, 1}};
    c->in_place = true;
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        clarion_dtype dtype = i + 1 < COUNT_OF(ranges) ? c->plan.dtype : CLARION_I32;
        fill_uniform(c, case_add_input(c, dtype, i < 4 ? &s : &single), ranges[i][0], ranges[i][1]);
    }
}

static const verify_family adagrad_family = {
    .variant_count = 1,
    .draw = draw_adagrad,
    .widen = widen_floats,
    .bound = bound_by_terms,
};

VERIFY_OP(adagrad_da, &adagrad_family);
