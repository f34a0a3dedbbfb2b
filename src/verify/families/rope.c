/* Rotary position embedding. */
#include <math.h>

#include "verify/family.h"

enum { MOST_HEADS = 60, MOST_PAIRS = 70, MOST_POSITIONS = 40, SIN_INPUT = 2 };

static const struct form {
    bool is_interleaved;
    clarion_dtype positions;
    bool mixes_dtypes; /* Halves with f32 tables, or f32 with f16 tables. */
} forms[] = {
    {false, CLARION_I64, false},
    {true, CLARION_DTYPE_NONE, false},
    {false, CLARION_DTYPE_NONE, true},
    {true, CLARION_I32, true},
};

/* The first two forms reach every branch of the kernel between them. */
static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    verify_plan like_the_first = *plan;
    like_the_first.variant = plan->variant < 2 ? 0 : plan->variant;
    return standard_depth(&like_the_first, pass);
}

static clarion_dtype table_dtype(const verify_case *c)
{
    clarion_dtype dtype = c->plan.dtype;
    if (!forms[c->plan.variant].mixes_dtypes)
        return dtype;
    bool takes_f16 = dtype == CLARION_F32 && dtype_in(CLARION_F16, c->device_dtypes);
    return takes_f16 ? CLARION_F16 : dtype_compute(dtype);
}

static shape with_last_axis(shape s, int64_t size)
{
    s.sizes[s.rank++] = size;
    return s;
}

static void draw(verify_case *c)
{
    const struct form *form = &forms[c->plan.variant];
    shape heads = draw_shape(c, 0, 3, MOST_HEADS);
    shape rows = draw_broadcast_shape(c, &heads);
    int64_t pairs = draw_size(c, MOST_PAIRS), count = draw_size(c, MOST_POSITIONS);
    int64_t rest = random_one_in(&c->random, 2) ? 0 : draw_size(c, MOST_PAIRS);
    case_set_bool(c, "interleaved", form->is_interleaved);
    case_set_int(c, "rotary_dim", rest || random_one_in(&c->random, 2) ? 2 * pairs : 0);

    shape s = with_last_axis(heads, 2 * pairs + rest);
    host_tensor *x = case_add_input(c, c->plan.dtype, &s);
    fill_uniform(c, x, -100, 100);
    sprinkle_non_finite(c, x);
    shape table = with_last_axis(form->positions ? (shape){1, {count}} : rows, pairs);
    for (int k = 0; k < 2; k++)
        fill_uniform(c, case_add_input(c, table_dtype(c), &table), -1, 1);
    if (!form->positions)
        return;
    host_tensor *positions = case_add_input(c, form->positions, &rows);
    fill_uniform(c, positions, (double)-count, (double)count - 1);
    if (random_one_in(&c->random, 4))
        sprinkle(c, positions, 2,
                 random_one_in(&c->random, 2) ? (double)count : (double)-count - 1);
}

/* A result is a sum or a difference of two products. One sign of sin or the other adds them. */
static void bound(const bound_query *query, verify_bound *bounds)
{
    host_tensor plus = result_on_magnitudes(query, 0);
    host_tensor minus = result_on_magnitudes(query, 1U << SIN_INPUT);
    for (int64_t i = 0; i < plus.count && i < minus.count; i++)
        bounds[i] = bound_of_sum(query->dtype, 2, fmax(host_real(&plus, i), host_real(&minus, i)));
}

static const verify_family rope_family = {
    .variant_count = COUNT_OF(forms),
    .depth = depth,
    .draw = draw,
    .widen = widen_floats,
    .bound = bound,
};

VERIFY_OP(rope, &rope_family);
