/* Norms of a sum. They work in place: no element is read after it is written. */
#include <math.h>

#include "reference/coords.h"
#include "reference/slots.h"

enum { X, RESIDUAL, SUM_BIAS, SCALE, BIAS };
enum { Y, SUM };

static wide parameter(const clarion_op_args *args, size_t input, int64_t column, wide absent)
{
    const clarion_view *view = &args->inputs[input];
    if (input >= args->input_count || view->dtype == CLARION_DTYPE_NONE)
        return absent;
    return element_load_real(view, view->offset + column * view->strides[0]);
}

static wide sum_at(const clarion_op_args *args, coord c, int64_t column)
{
    const clarion_view *x = &args->inputs[X], *residual = &args->inputs[RESIDUAL];
    c.at[x->rank - 1] = column;
    return element_load_real(x, coord_offset(x, &c)) +
           element_load_real(residual, coord_offset(residual, &c)) +
           parameter(args, SUM_BIAS, column, -0.0L);
}

static void normalize_row(const clarion_op_args *args, coord c, bool is_centered)
{
    const clarion_add_norm_params *params = args->params;
    const clarion_view *y = &args->outputs[Y], *sums = &args->outputs[SUM];
    int64_t size = y->shape[y->rank - 1];
    exact_sum total = {0}, squares = {0};
    for (int64_t i = 0; i < size && is_centered; i++)
        exact_sum_add(&total, sum_at(args, c, i));
    wide mean = exact_sum_total(&total) / size;
    for (int64_t i = 0; i < size; i++) {
        wide distance = sum_at(args, c, i) - mean;
        exact_sum_add(&squares, distance * distance);
    }
    /* As in layer_norm, a row of one element gives the bias for any eps. */
    wide deviation =
        is_centered && size == 1 ? 1 : sqrtl(exact_sum_total(&squares) / size + params->eps);

    for (int64_t i = 0; i < size; i++) {
        wide sum = sum_at(args, c, i);
        c.at[y->rank - 1] = i;
        element_store_real(y, coord_offset(y, &c),
                           (sum - mean) / deviation * parameter(args, SCALE, i, 1) +
                               parameter(args, BIAS, i, -0.0L));
        if (sums->dtype != CLARION_DTYPE_NONE)
            element_store_real(sums, coord_offset(sums, &c), sum);
    }
}

static clarion_status normalize_rows(const clarion_op_args *args, bool is_centered,
                                     clarion_message *error)
{
    const clarion_add_norm_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = &args->inputs[X];
    shape s = shape_of_view(x);
    TRY(check_output_shape(&args->outputs[Y], &s, error));
    FOR_EACH_COORD (c, x)
        if (c.at[x->rank - 1] == 0)
            normalize_row(args, c, is_centered);
    return CLARION_OK;
}

GENERAL_OP(add_layer_norm)
{
    return normalize_rows(args, true, error);
}

GENERAL_OP(add_rms_norm)
{
    return normalize_rows(args, false, error);
}
