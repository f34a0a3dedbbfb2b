/* Casts, which are exact. A variant is a target: variant k casts to the k-th dtype. */
#include "verify/family.h"

enum { MOST_ELEMENTS = 3000, TARGET_COUNT = DTYPE_LAST - DTYPE_FIRST + 1 };

static clarion_dtype target_of(const verify_plan *plan)
{
    return (clarion_dtype)(DTYPE_FIRST + plan->variant);
}

/* A quick pass takes the narrowings that drivers get wrong. */
static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    clarion_dtype_set narrowings = CLARION_DTYPE_BIT(CLARION_F16);
    if (pass == 0)
        narrowings |= CLARION_DTYPE_BIT(CLARION_BF16) | CLARION_DTYPE_BIT(CLARION_I32);
    bool is_quick = is_quick_dtype(plan, pass) && dtype_in(target_of(plan), narrowings);
    if (plan->layout != LAYOUT_DENSE)
        return is_quick && plan->layout == LAYOUT_STRIDED ? VERIFY_WIDE : VERIFY_EXHAUSTIVE;
    if (is_quick)
        return VERIFY_QUICK;
    /* Each dtype once as the source and once as the target. tests/ops/casts.c takes all pairs. */
    return is_quick_dtype(plan, pass) || target_of(plan) == CLARION_BF16 ? VERIFY_WIDE
                                                                         : VERIFY_EXHAUSTIVE;
}

static void draw(verify_case *c)
{
    shape s = draw_shape(c, 0, MAX_RANK, MOST_ELEMENTS);
    fill_anything(c, case_add_input(c, c->plan.dtype, &s));
    clarion_dtype target = target_of(&c->plan);
    case_set_text(c, "dtype",
                  dtype_name(dtype_in(target, c->device_dtypes) ? target : CLARION_F32));
}

static const verify_family cast_family = {
    .variant_count = TARGET_COUNT,
    .depth = depth,
    .draw = draw,
};

VERIFY_OP(cast, &cast_family);
