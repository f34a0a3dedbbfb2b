/* Random numbers and dropout. Variant 1 of dropout is inference, and variant 2 wants no mask. */
#include <math.h>
#include <string.h>

#include "verify/family.h"

enum { MOST_ELEMENTS = 3000 };
enum { USUAL, INFERENCE, WITHOUT_MASK, VARIANT_COUNT };

static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    bool exists = plan->variant == USUAL || plan->op->id == CLARION_OP_DROPOUT;
    return exists ? standard_depth(plan, pass) : VERIFY_NEVER;
}

/* Offsets lie just below where the counter carries into its second and its third word. */
static void draw_stream(verify_case *c)
{
    static const int64_t offsets[] = {0, 0, 12345, UINT32_MAX - 2, -3, INT64_MAX};
    case_set_int(c, "seed", (int64_t)random_bits(&c->random));
    case_set_int(c, "offset", RANDOM_PICK(&c->random, offsets));
}

static void draw_probability(verify_case *c)
{
    const double choices[] = {0, 1, 0.5, 0.1, random_real(&c->random, 0, 1), 0.9};
    case_set_real(c, "p", RANDOM_PICK(&c->random, choices));
}

static void draw_dropout(verify_case *c, const shape *s)
{
    draw_probability(c);
    case_set_text(c, "mode",
                  random_one_in(&c->random, 3) ? "downscale_in_infer" : "upscale_in_train");
    if (c->plan.op->id == CLARION_OP_DROPOUT_BACKWARD) {
        fill_uniform(c, case_add_input(c, CLARION_U8, s), 0, 1);
    } else {
        draw_stream(c);
        case_set_bool(c, "is_test", c->plan.variant == INFERENCE);
        c->output_count = c->plan.variant == WITHOUT_MASK;
    }
    host_tensor *x = case_add_input(c, c->plan.dtype, s);
    fill_uniform(c, x, -100, 100);
    sprinkle(c, x, x->count / 16, -0.0);
    sprinkle_non_finite(c, x);
}

static void draw(verify_case *c)
{
    clarion_op op = c->plan.op->id;
    shape s = draw_shape(c, 0, MAX_RANK, MOST_ELEMENTS);
    if (op == CLARION_OP_DROPOUT || op == CLARION_OP_DROPOUT_BACKWARD) {
        draw_dropout(c, &s);
        return;
    }
    case_set_list(c, "shape", s.sizes, s.rank);
    case_set_text(c, "dtype", dtype_name(c->plan.dtype));
    draw_stream(c);
    double centre = (float)random_real(&c->random, -3, 3);
    double spread = (float)random_real(&c->random, 0, 5);
    if (op == CLARION_OP_BERNOULLI_MASK) {
        draw_probability(c);
    } else if (op == CLARION_OP_UNIFORM) {
        case_set_real(c, "low", centre - spread);
        case_set_real(c, "high", centre + spread);
    } else {
        case_set_real(c, "mean", centre);
        case_set_real(c, "std", spread);
    }
}

/* Inference and the gradient are ordinary arithmetic. */
static bool is_arithmetic(const verify_case *c)
{
    return c->plan.variant == INFERENCE || c->plan.op->id == CLARION_OP_DROPOUT_BACKWARD;
}

static void widen(verify_case *c, const host_tensor *outputs)
{
    if (c->plan.op->id == CLARION_OP_NORMAL)
        case_set_text(c, "dtype", "f64");
    else if (is_arithmetic(c))
        widen_floats(c, outputs);
}

/* The dropout slot is for training alone. */
static bool define_inference(verify_case *c, case_results *exact)
{
    if (strcmp(case_get_text(c, "is_test"), "true") != 0)
        return false;
    bool downscales = strcmp(case_get_text(c, "mode"), "downscale_in_infer") == 0;
    double share = downscales ? 1 - scalar_real(case_get_scalar(c, "p")) : 1;
    const host_tensor *x = &c->inputs[0];
    host_tensor *y = &exact->outputs[0];
    *y = case_tensor(c, CLARION_F64, &x->shape);
    for (int64_t i = 0; i < y->count; i++)
        host_set_real(y, i, host_real(x, i) * share);
    return true;
}

static void bound(const bound_query *query, verify_bound *bounds)
{
    for (int64_t i = 0; is_arithmetic(query->c) && i < query->exact->outputs[0].count; i++)
        bounds[i].ulps = 2.5;
    if (query->c->plan.op->id != CLARION_OP_NORMAL)
        return;
    /* The radius is at most 5.8, and the angle, of up to 2 pi, is rounded. */
    double mean = fabs(scalar_real(case_get_scalar(query->c, "mean")));
    double std = scalar_real(case_get_scalar(query->c, "std"));
    for (int64_t i = 0; i < query->exact->outputs[0].count; i++) {
        bounds[i].absolute = epsilon_of(query->dtype) * (mean + 48 * std);
        bounds[i].any_zero = true;
    }
}

static const verify_family random_family = {
    .variant_count = VARIANT_COUNT,
    .depth = depth,
    .draw = draw,
    .widen = widen,
    .define = define_inference,
    .bound = bound,
};

VERIFY_OP(bernoulli_mask, &random_family);
VERIFY_OP(uniform, &random_family);
VERIFY_OP(normal, &random_family);
VERIFY_OP(dropout, &random_family);
VERIFY_OP(dropout_backward, &random_family);
