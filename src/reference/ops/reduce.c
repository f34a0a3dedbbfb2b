/* Reductions: each result takes its terms one by one, in row-major order. */
#include <math.h>

#include "reference/coords.h"
#include "reference/expression.h"
#include "reference/slots.h"

/* The terms so far. Each op uses the fields that it needs. */
typedef struct accumulator {
    int64_t count;
    uint64_t integer;
    exact_sum real_sum;
    exact_sum imag_sum;
    wide real_product;
    wide imag_product;
    clarion_scalar extreme;
    int64_t extreme_position;
} accumulator;

static void add_term(accumulator *t, clarion_scalar term)
{
    t->integer += (uint64_t)term.integer;
    exact_sum_add(&t->real_sum, term.real);
    exact_sum_add(&t->imag_sum, term.imag);
}

static void multiply_by(accumulator *t, clarion_scalar factor)
{
    t->integer *= (uint64_t)factor.integer;
    wide real = t->real_product * factor.real;
    if (factor.kind == CLARION_SCALAR_COMPLEX) {
        real -= t->imag_product * factor.imag;
        t->imag_product = t->real_product * factor.imag + t->imag_product * factor.real;
    }
    t->real_product = real;
}

/* The first of equal elements wins, with -0 equal to +0, and so does the first NaN. */
static void seek_extreme(accumulator *t, clarion_scalar term, bool greatest)
{
    bool is_beyond = greatest ? is_less(t->extreme, term) : is_less(term, t->extreme);
    if (is_beyond || (isnan(term.real) && !isnan(t->extreme.real))) {
        t->extreme = term;
        t->extreme_position = t->count;
    }
}

static accumulator accumulator_start(clarion_scalar first)
{
    return (accumulator){
        .count = 1,
        .integer = (uint64_t)first.integer,
        .real_sum = {first.real, 0},
        .imag_sum = {first.imag, 0},
        .real_product = first.real,
        .imag_product = first.imag,
        .extreme = first,
    };
}

static void accumulator_add(accumulator *t, clarion_op op, clarion_scalar term)
{
    switch (op) {
    case CLARION_OP_REDUCE_SUM:
    case CLARION_OP_REDUCE_MEAN:
        add_term(t, term);
        break;
    case CLARION_OP_REDUCE_PROD:
        multiply_by(t, term);
        break;
    case CLARION_OP_REDUCE_MAX:
    case CLARION_OP_REDUCE_ANY:
        t->extreme = greater_of(t->extreme, term);
        break;
    case CLARION_OP_REDUCE_MIN:
    case CLARION_OP_REDUCE_ALL:
        t->extreme = lesser_of(t->extreme, term);
        break;
    default:
        seek_extreme(t, term, op == CLARION_OP_ARGMAX);
        break;
    }
    t->count++;
}

static clarion_scalar sum_over(const accumulator *t, int64_t divisor)
{
    return clarion_scalar_complex((double)(exact_sum_total(&t->real_sum) / (wide)divisor),
                                  (double)(exact_sum_total(&t->imag_sum) / (wide)divisor));
}

static clarion_scalar accumulator_result(const accumulator *t, clarion_op op)
{
    bool is_integer = t->extreme.kind == CLARION_SCALAR_INT;
    switch (op) {
    case CLARION_OP_REDUCE_SUM:
        return is_integer ? bits_result(t->integer) : sum_over(t, 1);
    case CLARION_OP_REDUCE_MEAN:
        return sum_over(t, t->count);
    case CLARION_OP_REDUCE_PROD:
        return is_integer
                   ? bits_result(t->integer)
                   : clarion_scalar_complex((double)t->real_product, (double)t->imag_product);
    case CLARION_OP_ARGMAX:
    case CLARION_OP_ARGMIN:
        return clarion_scalar_int(t->extreme_position);
    default:
        return t->extreme;
    }
}

static clarion_scalar reduce_group(evaluator *e, const clarion_reduce_args *args, walk *group,
                                   const walk *groups)
{
    accumulator t = {0};
    WALK (group, groups) {
        evaluator_step(e, group);
        clarion_scalar term = e->values[args->node].rounded;
        if (group->position == 0)
            t = accumulator_start(term);
        else
            accumulator_add(&t, args->op, term);
    }
    return accumulator_result(&t, args->op);
}

clarion_status reference_reduce(clarion_queue *queue, const clarion_reduce_args *args,
                                clarion_message *error)
{
    DECLINE_UNKNOWN(args);
    if (op_route_of(args->op) != ROUTE_REDUCE)
        return CLARION_DECLINED;
    evaluator e;
    TRY(evaluator_start(&e, args->expression, error));

    size_t result = e.view_count;
    e.views[result] = args->result;
    walk groups;
    walk group;
    walk_plan(&groups, e.views, result + 1, ~args->axes);
    walk_plan(&group, e.views, result, args->axes);
    WALK (&groups, NULL)
        element_store(args->result, groups.at[result], reduce_group(&e, args, &group, &groups));
    evaluator_finish(&e, queue);
    return CLARION_OK;
}

/* The order is part of the definition, so each partial sum is rounded to the compute type. */
GENERAL_OP(add_n)
{
    const clarion_view *out = args->outputs;
    shape s = shape_of_view(args->inputs);
    TRY(check_output_shape(out, &s, error));
    FOR_EACH_COORD (i, out) {
        clarion_scalar sum = {0};
        for (size_t n = 0; n < args->input_count; n++) {
            const clarion_view *x = &args->inputs[n];
            clarion_scalar term = element_load(x, coord_offset(x, &i));
            sum = n == 0 ? term : scalar_cast(scalar_sum(sum, term), dtype_compute(out->dtype));
        }
        element_store(out, coord_offset(out, &i), sum);
    }
    return CLARION_OK;
}
