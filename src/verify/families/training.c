/* Cross-entropy and AdamW. */
#include <math.h>
#include <string.h>

#include "verify/family.h"

enum { MOST_ELEMENTS = 3000, WIDEST_VECTOR = 16 };

/* cross_entropy and its gradient. */

enum { LOGITS, TARGET, DY };
enum { CLASSIFIER, ANY_LOSS, LOSS_VARIANTS };

static void draw_logits(verify_case *c, const shape *s)
{
    static const double spreads[] = {0.01, 1, 8, 70, 1000};
    static const double centres[] = {0, 0, -500, 30000};
    double spread = RANDOM_PICK(&c->random, spreads);
    double centre = RANDOM_PICK(&c->random, centres);
    host_tensor *x = case_add_input(c, c->plan.dtype, s);
    fill_uniform(c, x, centre - spread, centre + spread);
    if (random_one_in(&c->random, 4))
        sprinkle(c, x, x->count / 8, -INFINITY);
    sprinkle_non_finite(c, x);
}

static void draw_target(verify_case *c, clarion_dtype dtype, const shape *s, int64_t classes)
{
    const int64_t ignored[] = {-100, -1, 0, classes};
    int64_t ignore_index = RANDOM_PICK(&c->random, ignored);
    case_set_int(c, "ignore_index", ignore_index);
    host_tensor *target = case_add_input(c, dtype, s);
    fill_uniform(c, target, 0, (double)classes - 1);
    sprinkle(c, target, target->count / 4, (double)ignore_index);
    if (random_one_in(&c->random, 8))
        sprinkle(c, target, 1, random_one_in(&c->random, 2) ? -1 : (double)classes + 1);
}

static void draw_loss(verify_case *c)
{
    static const char *const reductions[] = {"mean", "sum", "none"};
    bool is_usual = c->plan.variant == CLASSIFIER;
    shape rows = is_usual ? (shape){1, {WIDEST_VECTOR + draw_size(c, 40)}}
                          : draw_shape(c, 0, 4, MOST_ELEMENTS / 40);
    int64_t classes = is_usual ? WIDEST_VECTOR + draw_size(c, 40) : draw_size(c, 40);
    int64_t axis = is_usual ? -1 : draw_axis(c, rows.rank + 1);
    size_t position = (size_t)(axis < 0 ? axis + (int64_t)rows.rank + 1 : axis);
    shape s = {rows.rank + 1, {0}};
    for (size_t k = 0; k < s.rank; k++)
        s.sizes[k] = k == position ? classes : rows.sizes[k - (k > position)];

    const char *reduction = is_usual ? "mean" : RANDOM_PICK(&c->random, reductions);
    case_set_int(c, "axis", axis);
    case_set_text(c, "reduction", reduction);
    if (!is_usual && random_one_in(&c->random, 2))
        case_set_real(c, "label_smoothing", random_real(&c->random, 0, 1));
    draw_logits(c, &s);
    draw_target(c, is_usual || c->draw % 2 ? CLARION_I64 : CLARION_I32, &rows, classes);
    if (c->plan.op->id == CLARION_OP_CROSS_ENTROPY)
        return;
    shape loss = strcmp(reduction, "none") == 0 ? rows : (shape){0};
    if (is_usual || random_one_in(&c->random, 4))
        case_add_absent(c);
    else
        fill_uniform(c, case_add_input(c, c->plan.dtype, &loss), -2, 2);
}

/* No term of a loss is negative. Each row's logarithm adds an error that does not shrink with it.
 */
static void bound_loss(const bound_query *query, verify_bound *bounds)
{
    const host_tensor *loss = &query->exact->outputs[0];
    bool is_sum = strcmp(case_get_text(query->c, "reduction"), "sum") == 0;
    double rows = is_sum ? (double)query->c->inputs[TARGET].count : 1;
    for (int64_t i = 0; i < loss->count; i++)
        bounds[i] = (verify_bound){.absolute = 32 * epsilon_of(query->dtype) *
                                               (rows + host_magnitude(loss, i)),
                                   .any_zero = true};
}

static int64_t counted_targets(const verify_case *c)
{
    int64_t ignored = case_get_scalar(c, "ignore_index").integer, count = 0;
    for (int64_t i = 0; i < c->inputs[TARGET].count; i++)
        count += host_get(&c->inputs[TARGET], i).integer != ignored;
    return count;
}

/* A difference of two probabilities, times its row's share of dy. */
static void bound_loss_gradient(const bound_query *query, verify_bound *bounds)
{
    const verify_case *c = query->c;
    const host_tensor *x = &c->inputs[LOGITS], *dy = &c->inputs[DY];
    int64_t axis = case_get_scalar(c, "axis").integer;
    uint64_t axis_bit = (uint64_t)1 << (axis < 0 ? axis + (int64_t)x->shape.rank : axis);
    bool is_mean = strcmp(case_get_text(c, "reduction"), "mean") == 0;
    double divisor = is_mean ? (double)max_i64(counted_targets(c), 1) : 1;
    for (int64_t i = 0; i < x->count; i++) {
        int64_t row = dy->count > 1 ? group_of(&x->shape, axis_bit, i) : 0;
        double share = (host_is_present(dy) ? host_magnitude(dy, row) : 1) / divisor;
        bounds[i] =
            (verify_bound){.absolute = 32 * epsilon_of(query->dtype) * share, .any_zero = true};
    }
}

static const verify_family loss_family = {
    .variant_count = LOSS_VARIANTS,
    .draw = draw_loss,
    .widen = widen_floats,
    .bound = bound_loss,
};

static const verify_family loss_gradient_family = {
    .variant_count = LOSS_VARIANTS,
    .draw = draw_loss,
    .widen = widen_floats,
    .bound = bound_loss_gradient,
};

VERIFY_OP(cross_entropy, &loss_family);
VERIFY_OP(cross_entropy_backward, &loss_gradient_family);

/* adamw. */

enum { VAR, EXP_AVG, EXP_AVG_SQ, GRAD };
enum { ONE_DTYPE, WIDE_AVERAGES, ADAMW_VARIANTS };

static verify_depth adamw_depth(const verify_plan *plan, unsigned pass)
{
    bool is_repeat = plan->variant == WIDE_AVERAGES && !dtype_in(plan->dtype, DTYPES_HALF);
    return is_repeat ? VERIFY_NEVER : standard_depth(plan, pass);
}

static void draw_adamw(verify_case *c)
{
    static const double ranges[][2] = {{-2, 2}, {-1, 1}, {0, 0.5}, {-2, 2}};
    static const int64_t steps[] = {1, 2, 50, 100000};
    shape s = draw_shape(c, 0, 6, MOST_ELEMENTS);
    c->in_place = true;
    for (int i = VAR; i <= GRAD; i++) {
        bool is_wide = c->plan.variant == WIDE_AVERAGES && (i == EXP_AVG || i == EXP_AVG_SQ);
        host_tensor *t = case_add_input(c, is_wide ? CLARION_F32 : c->plan.dtype, &s);
        fill_uniform(c, t, ranges[i][0], ranges[i][1]);
        sprinkle(c, t, t->count / 8, 0);
    }
    sprinkle_non_finite(c, &c->inputs[GRAD]);
    case_set_int(c, "step", RANDOM_PICK(&c->random, steps));
    case_set_real(c, "lr", random_real(&c->random, 0, 0.5));
    case_set_real(c, "beta1", random_real(&c->random, 0, 0.95));
    case_set_real(c, "beta2", random_real(&c->random, 0.5, 0.95));
    case_set_real(c, "eps", random_real(&c->random, 1e-3, 0.1));
    case_set_real(c, "weight_decay", random_real(&c->random, 0, 0.5));
}

/* With a negative var, every term of the step has one sign. */
static void bound_adamw(const bound_query *query, verify_bound *bounds)
{
    host_tensor terms = result_on_magnitudes(query, 1 << VAR);
    for (int64_t i = 0; i < terms.count; i++)
        bounds[i] =
            (verify_bound){.absolute = 16 * epsilon_of(query->dtype) * host_magnitude(&terms, i),
                           .any_zero = true};
}

static const verify_family adamw_family = {
    .variant_count = ADAMW_VARIANTS,
    .depth = adamw_depth,
    .draw = draw_adamw,
    .widen = widen_floats,
    .bound = bound_adamw,
};

VERIFY_OP(adamw, &adamw_family);
