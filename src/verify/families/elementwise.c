/* The ops of elementwise.def, held to its accuracy column. */
#include <math.h>
#include <string.h>

#include "core/elementwise.h"
#include "verify/family.h"

enum { MOST_ELEMENTS = 3000 };

enum { PLAIN, OTHER_FLAG, BROADCAST, SCALAR_LAST, SCALAR_FIRST, MIXED_DTYPES, VARIANT_COUNT };

typedef enum error_scale { SCALE_NONE, SCALE_X, SCALE_DY, SCALE_ONE, SCALE_TERMS } error_scale;

typedef struct accuracy {
    double f32_ulps;
    double f64_ulps;
    double f64_relative;
    error_scale scale;
} accuracy;

#define ACCURACY_EXACT 0, 0, 0, SCALE_NONE
#define ACCURACY_ULP(in_f32, in_f64) (in_f32), (in_f64), 0, SCALE_NONE
#define ACCURACY_FORMULA 4, 4, 1e-12, SCALE_NONE
#define ACCURACY_CANCELS(scale) 4, 4, 1e-12, SCALE_##scale

static const accuracy accuracies[] = {
#define CLARION_ELEMENTWISE(id, symbol, name, parameters, dtypes, typing, bound, ...)              \
    {ACCURACY_##bound},
#include <clarion/elementwise.def>
};

static const elementwise_row *row_of(const verify_plan *plan)
{
    return elementwise_find(plan->op->id);
}

static bool promotes(const elementwise_row *row)
{
    return row->typing != TYPING_MATCHED && !elementwise_is_activation(row);
}

static bool has_variant(const elementwise_row *row, unsigned variant)
{
    if (variant == PLAIN)
        return true;
    if (variant == OTHER_FLAG)
        return row->has_flag;
    return row->input_count > 1 &&
           (promotes(row) || (variant == BROADCAST && row->typing == TYPING_SLOPED));
}

/* Indexing and promotion are the same for every op, so a few ops stand in for the rest. */
static verify_depth depth(const verify_plan *plan, unsigned pass)
{
    if (!has_variant(row_of(plan), plan->variant))
        return VERIFY_NEVER;
    verify_depth standard = standard_depth(plan, pass);
    if (plan->variant == OTHER_FLAG && plan->layout == LAYOUT_DENSE)
        return standard == VERIFY_WIDE ? VERIFY_QUICK : VERIFY_WIDE;
    if (plan->variant == PLAIN && plan->layout == LAYOUT_DENSE)
        return standard;

    switch (plan->op->id) {
    case CLARION_OP_SUBTRACT:
        if (plan->layout == LAYOUT_MIXED && plan->variant == PLAIN && is_quick_dtype(plan, pass))
            return pass == 0 ? VERIFY_QUICK : VERIFY_WIDE;
        return standard == VERIFY_WIDE && plan->variant != MIXED_DTYPES ? VERIFY_QUICK : standard;
    case CLARION_OP_DIVIDE:
    case CLARION_OP_REMAINDER:
    case CLARION_OP_LESS_THAN:
    case CLARION_OP_WHERE:
        return standard;
    default:
        return plan->variant == PLAIN || !promotes(row_of(plan)) ? standard : VERIFY_EXHAUSTIVE;
    }
}

static bool is_condition(const verify_case *c, size_t input)
{
    return row_of(&c->plan)->typing == TYPING_SELECTION && input == 0;
}

/* Some inputs mean nothing outside a range: a forward op's output, or a probability. */
static bool fill_within_domain(verify_case *c, size_t input, const host_tensor *t)
{
    clarion_op op = c->plan.op->id;
    if (op == CLARION_OP_POW && dtype_in(c->plan.dtype, DTYPES_COMPLEX) && input == 1) {
        /* exp(b ln a) magnifies rounding by |b ln a|, the reference's own rounding too. */
        fill_uniform(c, t, -4, 4);
        sprinkle(c, t, 2, 0);
        return true;
    }
    bool is_probability = (op == CLARION_OP_SIGMOID_BACKWARD && input == 0) ||
                          (op == CLARION_OP_SIGMOID_CROSS_ENTROPY_BACKWARD && input == 1);
    if (!is_probability && !(op == CLARION_OP_TANH_BACKWARD && input == 0))
        return false;
    const double ends[] = {is_probability ? 0 : -1, 1, NAN};
    fill_uniform(c, t, ends[0], ends[1]);
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        sprinkle(c, t, t->count / 16, ends[i]);
    return true;
}

/* A plan's first case pairs every special value with every other. */
static void fill_input(verify_case *c, size_t input, const host_tensor *t)
{
    if (fill_within_domain(c, input, t))
        return;
    if (c->draw > 0 || is_condition(c, input)) {
        fill_anything(c, t);
        return;
    }
    int64_t count = special_count(t->dtype);
    for (int64_t i = 0; i < t->count; i++)
        host_set(t, i, special_value(c, t->dtype, (input % 2 ? i / count : i) % count));
}

/* A number of the plan's own kind, which promotion leaves in range. It may need rounding. */
static clarion_scalar draw_host_scalar(verify_case *c)
{
    clarion_dtype dtype = c->plan.dtype;
    if (dtype_in(dtype, DTYPES_COMPLEX)) {
        double real = random_real(&c->random, -1, 1);
        return clarion_scalar_complex(real, random_real(&c->random, -1, 1));
    }
    if (dtype_in(dtype, DTYPES_FLOAT) && random_one_in(&c->random, 2))
        return clarion_scalar_float(random_real(&c->random, -4, 4));
    return draw_value(c, dtype);
}

static void add_input(verify_case *c, size_t input, const shape *full)
{
    const elementwise_row *row = row_of(&c->plan);
    size_t last = row->input_count - 1;
    size_t first = row->typing == TYPING_SELECTION;
    unsigned variant = c->plan.variant;
    if ((variant == SCALAR_LAST && input == last) || (variant == SCALAR_FIRST && input == first)) {
        case_add_scalar(c, draw_host_scalar(c));
        return;
    }

    clarion_dtype dtype = is_condition(c, input) ? CLARION_BOOL : c->plan.dtype;
    if (variant == MIXED_DTYPES && input == last)
        dtype = draw_dtype(c, row->op == CLARION_OP_POW ? DTYPES_NUMERIC : row->dtypes);
    bool shrinks =
        variant == BROADCAST && (input == last || (promotes(row) && random_one_in(&c->random, 3)));
    shape s = shrinks ? draw_broadcast_shape(c, full) : *full;
    fill_input(c, input, case_add_input(c, dtype, &s));
}

static void draw_attribute(verify_case *c, const clarion_parameter_info *attribute)
{
    static const double reals[] = {0, 1, -1, 0.25, -0.375, 3};
    if (attribute->type == CLARION_PARAMETER_BOOL) {
        bool preset = strcmp(attribute->default_text, "true") == 0;
        case_set_bool(c, attribute->name, preset != (c->plan.variant == OTHER_FLAG));
    } else if (attribute->type == CLARION_PARAMETER_SCALAR) {
        case_set_scalar(c, attribute->name, draw_host_scalar(c));
    } else if (c->draw > 0) {
        case_set_real(c, attribute->name, RANDOM_PICK(&c->random, reals));
    }
}

static void draw(verify_case *c)
{
    int64_t specials = special_count(c->plan.dtype);
    shape s =
        c->draw == 0 ? (shape){2, {specials, specials}} : draw_shape(c, 0, MAX_RANK, MOST_ELEMENTS);
    for (size_t i = 0; i < row_of(&c->plan)->input_count; i++)
        add_input(c, i, &s);
    const clarion_parameter_info *attribute;
    for (size_t i = 0; (attribute = clarion_op_attribute(c->plan.op->id, i)); i++)
        draw_attribute(c, attribute);
}

static bool is_exact(const verify_case *c)
{
    bool is_modulus = c->plan.op->id == CLARION_OP_ABS && dtype_in(c->plan.dtype, DTYPES_COMPLEX);
    return accuracies[row_of(&c->plan)->position].f32_ulps == 0 && !is_modulus;
}

/* Give the reference, in double, the very operands that promotion gives the op. */
static void widen(verify_case *c, const host_tensor *outputs)
{
    const elementwise_row *row = row_of(&c->plan);
    clarion_dtype dtype = row->typing == TYPING_PART ? c->plan.dtype : outputs[0].dtype;
    /* These round a quotient twice, so more precision would change their results. */
    bool rounds_twice = row->op == CLARION_OP_TRUNCATE_DIV || row->op == CLARION_OP_ROUND_DIVIDE;
    if (is_exact(c) || dtype_in(dtype, DTYPES_BITS) || rounds_twice)
        return;

    if (row->typing == TYPING_ARITHMETIC || row->typing == TYPING_QUOTIENT)
        dtype = dtype_compute(dtype);
    for (size_t i = 0; i < c->input_count; i++)
        c->inputs[i] = case_convert(c, &c->inputs[i], dtype);
    const clarion_parameter_info *attribute;
    for (size_t i = 0; (attribute = clarion_op_attribute(row->op, i)); i++)
        if (attribute->type == CLARION_PARAMETER_SCALAR)
            case_set_scalar(c, attribute->name,
                            scalar_cast(case_get_scalar(c, attribute->name), dtype));
    widen_floats(c, outputs);
}

/* One element's operands and exact result. */
typedef struct sample {
    clarion_scalar inputs[MAX_NODE_OPERANDS];
    size_t input_count;
    clarion_scalar exact;
    clarion_scalar a, b; /* The attributes of `scale`. */
} sample;

static double modulus(clarion_scalar value)
{
    return hypot(scalar_real(value), value.imag);
}

static double size_of_terms(const sample *s)
{
    return fmax(modulus(s->a) * modulus(s->inputs[0]), modulus(s->b));
}

/* Complex products, quotients and powers are defined only where all is finite. */
static verify_bound complex_bound(clarion_op op, const sample *s, clarion_dtype dtype)
{
    double size = op == CLARION_OP_SCALE ? size_of_terms(s) : modulus(s->exact);
    verify_bound bound = {.absolute = 8 * epsilon_of(dtype) * fmax(size, least_normal(dtype))};
    if (op == CLARION_OP_ABS)
        return bound;
    bound.any_zero = true;
    bound.unspecified =
        !(fmax(size, modulus(s->exact)) <= greatest_finite(dtype)) || isnan(modulus(s->exact));
    for (size_t i = 0; i < s->input_count; i++)
        bound.unspecified |= !isfinite(s->inputs[i].real) || !isfinite(s->inputs[i].imag);
    return bound;
}

static void allow_cancellation(verify_bound *bound, error_scale scale, const sample *s,
                               clarion_dtype dtype)
{
    double size = 1;
    if (scale == SCALE_X)
        size = fmin(modulus(s->inputs[0]), 1);
    if (scale == SCALE_DY)
        size = modulus(s->inputs[s->input_count - 1]);
    if (scale == SCALE_TERMS)
        size = size_of_terms(s);
    bound->absolute = fmax(bound->absolute, size * (dtype == CLARION_F64 ? 0x1p-50 : 0x1p-22));
    /* An error in a slope, however small, may change the sign of a zero, or meet an infinite dy. */
    bound->any_zero = scale == SCALE_DY || (scale == SCALE_TERMS && s->exact.real != 0);
    bound->unspecified = scale == SCALE_DY && isinf(size);
    /* Without a fused multiply-add, a product may overflow although the sum would not. */
    bound->unspecified |= scale == SCALE_TERMS && isfinite(s->inputs[0].real) &&
                          size > greatest_finite(dtype_compute(dtype));
}

static verify_bound real_bound(const accuracy *row, const sample *s, clarion_dtype dtype)
{
    verify_bound bound = {.ulps = row->f32_ulps};
    if (dtype == CLARION_F64) {
        /* The reference's own result is rounded here, so errors come in whole ULPs. */
        bound.ulps = row->f64_ulps > 0.5 ? ceil(row->f64_ulps) : 0;
        bound.absolute = row->f64_relative * fabs(s->exact.real);
    }
    /* With the half ULP of their rounding, f16 and bf16 get one ULP. */
    if (dtype_in(dtype, DTYPES_HALF) && row->f32_ulps > 0.5)
        bound.absolute = spacing_at(dtype, s->exact.real) / 2;
    if (row->scale != SCALE_NONE)
        allow_cancellation(&bound, row->scale, s, dtype);
    return bound;
}

verify_bound elementwise_real_bound(clarion_op op, clarion_dtype dtype, double x, double dy,
                                    double exact)
{
    sample s = {
        .inputs = {clarion_scalar_float(x), clarion_scalar_float(dy)},
        .input_count = 2,
        .exact = clarion_scalar_float(exact),
    };
    return real_bound(&accuracies[elementwise_find(op)->position], &s, dtype);
}

static void bound(const bound_query *query, verify_bound *bounds)
{
    const verify_case *c = query->c;
    if (is_exact(c) || dtype_in(query->dtype, DTYPES_BITS))
        return;
    clarion_op op = c->plan.op->id;
    bool mixes_parts = dtype_in(c->inputs[0].dtype, DTYPES_COMPLEX) && op != CLARION_OP_ADD &&
                       op != CLARION_OP_SUBTRACT;
    const accuracy *row = &accuracies[row_of(&c->plan)->position];
    const host_tensor *exact = &query->exact->outputs[0];

    sample s = {.input_count = c->input_count};
    s.a = case_get_scalar(c, "a");
    s.b = case_get_scalar(c, "b");
    for (int64_t i = 0; i < exact->count; i++) {
        s.exact = host_get(exact, i);
        for (size_t k = 0; k < c->input_count; k++)
            s.inputs[k] = host_get_broadcast(&c->inputs[k], &exact->shape, i);
        bounds[i] = mixes_parts ? complex_bound(op, &s, query->dtype)
                                : real_bound(row, &s, dtype_part(query->dtype));
    }
}

const verify_family verify_elementwise = {
    .variant_count = VARIANT_COUNT,
    .depth = depth,
    .draw = draw,
    .widen = widen,
    .bound = bound,
};
