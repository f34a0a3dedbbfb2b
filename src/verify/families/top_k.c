/* top_k, which is exact. */
#include "verify/family.h"

enum { MOST_ELEMENTS = 400, LEAST_LONG_ROW = 2049, MOST_LONG_ROW = 4500, FEW = 64 };

/* Long rows are cut into chunks, whose lists are selected from again, or merged. */
enum { SHORT_ROWS, LONG_ROWS, VARIANT_COUNT };

/* Later passes read only entries, whose form depends on the dtype's size alone. */
static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    if (plan->variant == SHORT_ROWS)
        return standard_depth(plan, pass);
    if (plan->layout != LAYOUT_DENSE)
        return VERIFY_NEVER;
    if (is_quick_dtype(plan, pass))
        return VERIFY_QUICK;
    return plan->dtype == CLARION_I64 ? VERIFY_WIDE : VERIFY_NEVER;
}

static void draw(verify_case *c)
{
    bool is_long = c->plan.variant == LONG_ROWS;
    shape s = is_long
                  ? (shape){1, {random_between(&c->random, LEAST_LONG_ROW, MOST_LONG_ROW)}}
                  : draw_shape(c, 1, c->plan.layout == LAYOUT_MIXED ? MAX_RANK : 3, MOST_ELEMENTS);
    int64_t axis = draw_axis(c, s.rank), length = s.sizes[axis < 0 ? axis + (int64_t)s.rank : axis];
    int64_t most = c->draw % 2 ? length : min_i64(length, FEW);
    case_set_int(c, "axis", axis);
    case_set_int(c, "k", random_between(&c->random, most > 0, most));
    case_set_bool(c, "largest", random_one_in(&c->random, 2));

    /* Special values repeat, and so make ties. In a long row its NaNs would be all the result. */
    host_tensor *x = add_anything(c, c->plan.dtype, &s);
    if (c->plan.dtype != CLARION_BOOL && random_one_in(&c->random, 2)) {
        fill_uniform(c, x, c->plan.dtype == CLARION_U8 ? 0 : -120, 120);
        sprinkle_non_finite(c, x);
    }
}

static const verify_family top_k_family = {
    .variant_count = VARIANT_COUNT,
    .depth = depth,
    .draw = draw,
    .bound = bound_same_bits,
};

VERIFY_OP(top_k, &top_k_family);
