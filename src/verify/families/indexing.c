/* Indexing, which is exact, and running sums. */
#include "verify/family.h"

enum { MOST_ELEMENTS = 2000, MOST_INDICES = 40, MOST_UPDATES = 200, MOST_TERMS = 20000 };
enum { WIDE_INDEX, NARROW_INDEX, VARIANT_COUNT };

/* The gathers share their programs only if they share the quick dtype too. */
static verify_depth indexing_depth(const verify_plan *plan, unsigned pass)
{
    verify_plan shared = *plan;
    if (plan->op->id != CLARION_OP_INDEX_ADD)
        shared.op = clarion_op_describe(CLARION_OP_INDEX_SELECT);
    return standard_depth(&shared, pass);
}

/* Element i indexes an axis of sizes[i % count]. Now and then a few are out of range. */
static void add_index_of(verify_case *c, clarion_dtype dtype, const shape *s, const int64_t *sizes,
                         int64_t count)
{
    const host_tensor *index = case_add_input(c, dtype, s);
    bool has_faults = random_one_in(&c->random, 4);
    for (int64_t i = 0; i < index->count; i++) {
        int64_t n = sizes[i % count];
        int64_t value = n > 0 ? random_between(&c->random, -n, n - 1) : 0;
        const int64_t faults[] = {n, -n - 1, INT32_MAX, INT64_MIN + 1, INT64_MAX, INT32_MIN};
        if (has_faults && random_one_in(&c->random, 8))
            value = RANDOM_PICK(&c->random, faults);
        host_set(index, i, clarion_scalar_int(value));
    }
}

static void add_index(verify_case *c, const shape *s, const int64_t *sizes, int64_t count)
{
    add_index_of(c, c->plan.variant == WIDE_INDEX ? CLARION_I64 : CLARION_I32, s, sizes, count);
}

static void draw_gather_nd(verify_case *c, const shape *x)
{
    int64_t batch = random_between(&c->random, 0, (int64_t)x->rank - 1);
    int64_t indexed = random_between(&c->random, 1, (int64_t)x->rank - batch);
    shape extra = draw_shape(c, 0, 2, MOST_INDICES);
    shape s = *x;
    s.rank = (size_t)batch;
    for (size_t axis = 0; axis < extra.rank; axis++)
        s.sizes[s.rank++] = extra.sizes[axis];
    s.sizes[s.rank++] = indexed;
    add_index(c, &s, &x->sizes[batch], indexed);
    case_set_int(c, "batch_dims", batch);
}

static void draw_indexing(verify_case *c)
{
    clarion_op op = c->plan.op->id;
    shape x = draw_shape(c, 1, MAX_RANK - 3, MOST_ELEMENTS);
    add_anything(c, c->plan.dtype, &x);
    if (op == CLARION_OP_GATHER_ND) {
        draw_gather_nd(c, &x);
        return;
    }

    int64_t written = draw_axis(c, x.rank);
    size_t axis = (size_t)(written < 0 ? written + (int64_t)x.rank : written);
    shape s = op == CLARION_OP_GATHER ? draw_shape(c, 0, 3, MOST_INDICES)
                                      : draw_shape(c, 1, 1, MOST_INDICES);
    shape selected = x;
    selected.sizes[axis] = shape_count(&s);
    if (op == CLARION_OP_GATHER_ELEMENTS) {
        s = selected;
        s.sizes[0] -= s.sizes[0] > 1 && random_one_in(&c->random, 2);
    }
    case_set_int(c, "axis", written);
    add_index(c, &s, &x.sizes[axis], 1);
    if (op == CLARION_OP_INDEX_ADD) {
        /* Modest values, so that the order of the additions shows in the last bits. */
        fill_uniform(c, &c->inputs[0], -100, 100);
        host_tensor *updates = case_add_input(c, c->plan.dtype, &selected);
        fill_uniform(c, updates, -100, 100);
        sprinkle_non_finite(c, updates);
    }
}

static void indexing_bound(const bound_query *query, verify_bound *bounds)
{
    if (query->c->plan.op->id != CLARION_OP_INDEX_ADD)
        bound_same_bits(query, bounds);
}

static const verify_family indexing_family = {
    .variant_count = VARIANT_COUNT,
    .depth = indexing_depth,
    .draw = draw_indexing,
    .bound = indexing_bound,
};

VERIFY_OP(index_select, &indexing_family);
VERIFY_OP(gather, &indexing_family);
VERIFY_OP(gather_elements, &indexing_family);
VERIFY_OP(gather_nd, &indexing_family);
VERIFY_OP(index_add, &indexing_family);

/* A scatter's variant is its reduction, with i64 indices; or else the last, with i32 ones. */
enum { NARROW_SCATTER = CLARION_SCATTER_MIN + 1, SCATTER_VARIANT_COUNT };

static clarion_scatter_reduction reduction_of(const verify_plan *plan)
{
    return plan->variant == NARROW_SCATTER ? CLARION_SCATTER_NONE : plan->variant;
}

static verify_depth scatter_depth(const verify_plan *plan, unsigned pass)
{
    if (reduction_of(plan) >= CLARION_SCATTER_MAX && dtype_in(plan->dtype, DTYPES_COMPLEX))
        return VERIFY_NEVER;
    verify_plan shared = *plan;
    shared.op = clarion_op_describe(CLARION_OP_SCATTER_ELEMENTS);
    return standard_depth(&shared, pass);
}

/*
 * Factors whose products are exact, since the rule groups them in its own way. No part of a complex
 * x is zero, for the sign of a zero part would show the grouping. That of a real zero does not.
 */
static void fill_factors(verify_case *c, const host_tensor *t)
{
    static const double factors[] = {-2, -1, -0.5, 0.5, 1, 2};
    for (int64_t i = 0; i < t->count; i++) {
        double factor = RANDOM_PICK(&c->random, factors);
        clarion_scalar value = clarion_scalar_float(factor);
        if (dtype_in(t->dtype, DTYPES_COMPLEX) && (t == c->inputs || random_one_in(&c->random, 2)))
            value = clarion_scalar_complex(t == c->inputs ? 3 * factor : 0, factor);
        host_set(t, i, value);
    }
    if (dtype_in(t->dtype, DTYPES_COMPLEX))
        return;
    sprinkle(c, t, t->count / 16, 0.0);
    sprinkle(c, t, t->count / 16, -0.0);
    sprinkle_non_finite(c, t);
}

static void fill_operand(verify_case *c, host_tensor *t)
{
    clarion_scatter_reduction reduction = reduction_of(&c->plan);
    if (reduction == CLARION_SCATTER_NONE || dtype_in(t->dtype, DTYPES_BITS)) {
        fill_anything(c, t);
    } else if (reduction == CLARION_SCATTER_MUL) {
        fill_factors(c, t);
    } else {
        fill_uniform(c, t, -100, 100);
        sprinkle_non_finite(c, t);
    }
}

/* These two add the index, and return the shape of the updates. */
static shape draw_element_index(verify_case *c, const shape *x, clarion_dtype dtype)
{
    int64_t written = draw_axis(c, x->rank);
    size_t axis = (size_t)(written < 0 ? written + (int64_t)x->rank : written);
    shape s = *x;
    s.sizes[0] -= s.sizes[0] > 1 && random_one_in(&c->random, 2);
    s.sizes[axis] = draw_shape(c, 1, 1, MOST_INDICES).sizes[0];
    /* The rule sorts them, which is slow on the reference. */
    while (shape_count(&s) > MOST_UPDATES) {
        int64_t *size = &s.sizes[random_between(&c->random, 0, (int64_t)s.rank - 1)];
        *size = divide_up(*size, 2);
    }
    case_set_int(c, "axis", written);
    add_index_of(c, dtype, &s, &x->sizes[axis], 1);
    return s;
}

static shape draw_slice_index(verify_case *c, const shape *x, clarion_dtype dtype)
{
    int64_t indexed = random_between(&c->random, 1, (int64_t)x->rank);
    shape s = draw_shape(c, 0, 2, MOST_INDICES), index = s;
    index.sizes[index.rank++] = indexed;
    add_index_of(c, dtype, &index, x->sizes, indexed);
    for (size_t axis = (size_t)indexed; axis < x->rank; axis++)
        s.sizes[s.rank++] = x->sizes[axis];
    return s;
}

static void draw_scatter(verify_case *c)
{
    static const char *const reductions[] = {"none", "add", "mul", "max", "min"};
    clarion_dtype index_dtype = c->plan.variant == NARROW_SCATTER ? CLARION_I32 : CLARION_I64;
    shape x = draw_shape(c, 1, c->plan.layout == LAYOUT_MIXED ? MAX_RANK - 3 : 4, MOST_ELEMENTS);
    fill_operand(c, case_add_input(c, c->plan.dtype, &x));
    shape updates = c->plan.op->id == CLARION_OP_SCATTER_ND
                        ? draw_slice_index(c, &x, index_dtype)
                        : draw_element_index(c, &x, index_dtype);
    fill_operand(c, case_add_input(c, c->plan.dtype, &updates));
    case_set_text(c, "reduction", reductions[reduction_of(&c->plan)]);
}

static void scatter_bound(const bound_query *query, verify_bound *bounds)
{
    if (reduction_of(&query->c->plan) == CLARION_SCATTER_NONE)
        bound_same_bits(query, bounds);
}

static const verify_family scatter_family = {
    .variant_count = SCATTER_VARIANT_COUNT,
    .depth = scatter_depth,
    .draw = draw_scatter,
    .bound = scatter_bound,
};

VERIFY_OP(scatter_elements, &scatter_family);
VERIFY_OP(scatter_nd, &scatter_family);

static void draw_cumsum(verify_case *c)
{
    shape s = draw_shape(c, 0, 6, MOST_TERMS);
    host_tensor *x = case_add_input(c, c->plan.dtype, &s);
    case_set_int(c, "axis", draw_axis(c, s.rank));
    if (dtype_in(c->plan.dtype, DTYPES_BITS))
        fill_anything(c, x);
    else
        fill_uniform(c, x, random_one_in(&c->random, 2) ? -1 : 0, 1);
    sprinkle_non_finite(c, x);
}

static void cumsum_bound(const bound_query *query, verify_bound *bounds)
{
    if (dtype_in(query->dtype, DTYPES_BITS))
        return;
    host_tensor magnitudes = result_on_magnitudes(query, 0);
    for (int64_t i = 0; i < magnitudes.count; i++)
        bounds[i] = bound_of_sum(query->dtype, i + 1, host_real(&magnitudes, i));
}

static const verify_family cumsum_family = {
    .draw = draw_cumsum,
    .widen = widen_floats,
    .bound = cumsum_bound,
};

VERIFY_OP(cumsum, &cumsum_family);
