/* Constant tensors, ranges and copies. Variant 1 of a copy changes the dtype, and of a range has
 * fractions. */
#include <math.h>

#include "verify/family.h"

enum { MOST_ELEMENTS = 3000 };
enum { PLAIN, CONVERTING, VARIANT_COUNT };

static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    clarion_op op = plan->op->id;
    bool converts = op == CLARION_OP_COPY || op == CLARION_OP_TO ||
                    (op == CLARION_OP_ARANGE && dtype_in(plan->dtype, DTYPES_FLOAT));
    return plan->variant == PLAIN || converts ? standard_depth(plan, pass) : VERIFY_NEVER;
}

static void draw_range(verify_case *c)
{
    int64_t count = draw_size(c, MOST_ELEMENTS) - 1;
    int64_t step = random_between(&c->random, 1, 9) * (random_one_in(&c->random, 2) ? -1 : 1);
    int64_t start = random_between(&c->random, -1000, 1000);
    case_set_text(c, "dtype", dtype_name(c->plan.dtype));
    if (c->plan.variant == PLAIN) {
        case_set_int(c, "start", start);
        case_set_int(c, "stop", start + count * step);
        case_set_int(c, "step", step);
    } else {
        case_set_real(c, "start", (double)start / 7);
        case_set_real(c, "stop", (double)(start + count * step) / 7);
        case_set_real(c, "step", (double)step / 7);
    }
}

static void draw(verify_case *c)
{
    clarion_dtype dtype = c->plan.dtype;
    clarion_dtype other = dtype == CLARION_I32 ? CLARION_F32 : CLARION_I32;
    shape s = draw_shape(c, 0, MAX_RANK, MOST_ELEMENTS);
    shape narrower = draw_broadcast_shape(c, &s);
    switch (c->plan.op->id) {
    case CLARION_OP_FULL:
        case_set_list(c, "shape", s.sizes, s.rank);
        case_set_text(c, "dtype", dtype_name(dtype));
        case_set_scalar(c, "value", draw_value(c, dtype));
        break;
    case CLARION_OP_FULL_LIKE:
        add_anything(c, dtype, &s);
        case_set_scalar(c, "value", draw_value(c, dtype));
        break;
    case CLARION_OP_ARANGE:
        draw_range(c);
        break;
    case CLARION_OP_COPY:
        add_anything(c, dtype, &s);
        add_anything(c, c->plan.variant == PLAIN ? dtype : other, &narrower);
        c->in_place = true;
        break;
    case CLARION_OP_TO:
        add_anything(c, c->plan.variant == PLAIN ? dtype : other, &s);
        case_set_text(c, "dtype", dtype_name(dtype));
        case_set_bool(c, "copy", random_one_in(&c->random, 2));
        break;
    default:
        add_anything(c, dtype, &s);
        break;
    }
}

static bool is_fractional_range(const verify_case *c)
{
    return c->plan.op->id == CLARION_OP_ARANGE && c->plan.variant == CONVERTING;
}

/* The arange slot only counts in i64. The length, fractions and other dtypes are libclarion's. */
static bool define_range(verify_case *c, case_results *exact)
{
    if (c->plan.op->id != CLARION_OP_ARANGE)
        return false;
    double start = scalar_real(case_get_scalar(c, "start"));
    double stop = scalar_real(case_get_scalar(c, "stop"));
    double step = scalar_real(case_get_scalar(c, "step"));
    shape s = {1, {(int64_t)ceil((stop - start) / step)}};
    host_tensor *out = &exact->outputs[0];
    *out = case_tensor(c, is_fractional_range(c) ? CLARION_F64 : CLARION_I64, &s);
    for (int64_t i = 0; i < out->count; i++)
        host_set_real(out, i, (double)(start + (long double)i * step));
    return true;
}

static void bound(const bound_query *query, verify_bound *bounds)
{
    if (!is_fractional_range(query->c)) {
        if (query->c->input_count > 0 && query->c->plan.op->id != CLARION_OP_FULL_LIKE)
            bound_same_bits(query, bounds);
        return;
    }
    double start = fabs(scalar_real(case_get_scalar(query->c, "start")));
    double step = fabs(scalar_real(case_get_scalar(query->c, "step")));
    for (int64_t i = 0; i < query->exact->outputs[0].count; i++) {
        bounds[i].absolute = 2 * epsilon_of(query->dtype) * (start + (double)i * step);
        bounds[i].any_zero = true;
    }
}

static const verify_family creation_family = {
    .variant_count = VARIANT_COUNT,
    .depth = depth,
    .draw = draw,
    .define = define_range,
    .bound = bound,
};

VERIFY_OP(full, &creation_family);
VERIFY_OP(full_like, &creation_family);
VERIFY_OP(arange, &creation_family);
VERIFY_OP(clone, &creation_family);
VERIFY_OP(copy, &creation_family);
VERIFY_OP(to, &creation_family);
