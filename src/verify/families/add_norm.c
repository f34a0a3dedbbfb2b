/* add_layer_norm and add_rms_norm. */
#include <math.h>

#include "verify/families/norm.h"

enum { X, RESIDUAL, SUM_BIAS, SCALE, BIAS };
enum { MOST_ROWS = 20, MOST_COLUMNS = 300 };

/* The first has a sum_bias in add_layer_norm alone, as models do. */
enum { USUAL, OTHER_SUM_BIAS, ANY_CALL, VARIANT_COUNT };

static bool is_centered(const verify_case *c)
{
    return c->plan.op->id == CLARION_OP_ADD_LAYER_NORM;
}

static void draw_parameter(verify_case *c, bool is_present, int64_t columns)
{
    bool is_wide = c->plan.variant == ANY_CALL && random_one_in(&c->random, 2);
    clarion_dtype dtype = is_wide ? dtype_compute(c->plan.dtype) : c->plan.dtype;
    if (is_present)
        fill_uniform(c, case_add_input(c, dtype, &(shape){1, {columns}}), -2, 2);
    else
        case_add_absent(c);
}

static void draw(verify_case *c)
{
    static const double epsilons[] = {1e-5, 1e-5, 1e-3, 0.5};
    bool is_any = c->plan.variant == ANY_CALL;
    shape s = draw_shape(c, 0, is_any ? MAX_RANK - 1 : 2, MOST_ROWS);
    int64_t columns = s.sizes[s.rank++] = draw_size(c, MOST_COLUMNS) + !is_any;
    case_set_real(c, "eps", RANDOM_PICK(&c->random, epsilons));
    for (int k = X; k <= RESIDUAL; k++) {
        value_range range = draw_value_range(c);
        fill_uniform(c, case_add_input(c, c->plan.dtype, &s), range.centre - range.spread,
                     range.centre + range.spread);
    }
    sprinkle_non_finite(c, &c->inputs[random_one_in(&c->random, 2) ? X : RESIDUAL]);
    draw_parameter(c, is_centered(c) != (c->plan.variant == OTHER_SUM_BIAS), columns);
    for (int k = SCALE; k <= (is_centered(c) ? BIAS : SCALE); k++)
        draw_parameter(c, !random_one_in(&c->random, 4), columns);
    c->output_count = random_one_in(&c->random, 3) ? 1 : 2;
}

static double parameter(const verify_case *c, size_t input, int64_t column, double absent)
{
    bool is_present = input < c->input_count && host_is_present(&c->inputs[input]);
    return is_present ? host_real(&c->inputs[input], column) : absent;
}

static double sum_at(const verify_case *c, int64_t first, int64_t column)
{
    return host_real(&c->inputs[X], first + column) +
           host_real(&c->inputs[RESIDUAL], first + column) + parameter(c, SUM_BIAS, column, 0);
}

static double terms_at(const verify_case *c, int64_t first, int64_t column)
{
    return host_magnitude(&c->inputs[X], first + column) +
           host_magnitude(&c->inputs[RESIDUAL], first + column) +
           fabs(parameter(c, SUM_BIAS, column, 0));
}

/*
 * The scale of y's errors in the row that starts at `first`. Rounding a sum or the mean moves x_hat
 * by its terms' size in deviations, and moves the deviation by as much.
 */
static double error_scale(const verify_case *c, int64_t first, int64_t columns)
{
    double mean = 0, variance = 0, terms = 0, largest = 0;
    for (int64_t i = 0; i < columns && is_centered(c); i++)
        mean += sum_at(c, first, i) / (double)columns;
    for (int64_t i = 0; i < columns; i++) {
        variance += pow(sum_at(c, first, i) - mean, 2) / (double)columns;
        terms = fmax(terms, terms_at(c, first, i));
    }
    double inv_std = 1 / sqrt(variance + case_get_scalar(c, "eps").real);
    for (int64_t i = 0; i < columns; i++) {
        double x_hat = fabs(sum_at(c, first, i) - mean) * inv_std;
        largest = fmax(largest, fabs(parameter(c, SCALE, i, 1)) * fmax(x_hat, 1));
        largest = fmax(largest, fabs(parameter(c, BIAS, i, 0)));
    }
    return largest * fmax(terms * inv_std, 1);
}

static void bound(const bound_query *query, verify_bound *bounds)
{
    const verify_case *c = query->c;
    const host_tensor *x = &c->inputs[X];
    int64_t columns = x->shape.sizes[x->shape.rank - 1];
    for (int64_t first = 0; first < x->count; first += columns) {
        verify_bound of_y = norm_bound(query->dtype, error_scale(c, first, columns));
        for (int64_t i = 0; i < columns; i++) {
            /* Each of two additions is off by at most half an epsilon of its terms. */
            verify_bound of_sum = {.absolute = epsilon_of(query->dtype) * terms_at(c, first, i)};
            bounds[first + i] = query->output == 0 ? of_y : of_sum;
        }
    }
}

static const verify_family add_norm_family = {
    .variant_count = VARIANT_COUNT,
    .draw = draw,
    .widen = widen_floats,
    .bound = bound,
};

VERIFY_OP(add_layer_norm, &add_norm_family);
VERIFY_OP(add_rms_norm, &add_norm_family);
