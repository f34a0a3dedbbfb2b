/* Operators that combine the elements along axes. */
#include <math.h>

#include "onnxruntime/ops/step.h"

/* finish(op(term(x))), where `term` and `finish` are expressions of `x`. */
typedef struct reduction {
    const char *op;
    const char *term;
    const char *finish;
} reduction;

typedef struct axis_set {
    uint64_t mask;
    bool keep;
} axis_set;

static uint64_t axes_from(size_t first, size_t rank)
{
    return first < rank ? ((uint64_t)1 << rank) - ((uint64_t)1 << first) : 0;
}

static axis_set reduced_axes(step *s)
{
    size_t rank = clarion_tensor_ndim(s->inputs[0]);
    integers axes = step_integers_or_attribute(s, 1, "axes");
    axis_set set = {.keep = attribute_int(s->node, "keepdims", 1)};
    if (!axes.count && !attribute_int(s->node, "noop_with_empty_axes", 0))
        set.mask = axes_from(0, rank);
    for (size_t k = 0; k < axes.count; k++)
        set.mask |= (uint64_t)1 << step_axis(s, axes.at[k], rank);
    set.mask &= axes_from(0, rank);
    return set;
}

static int64_t count_terms(const clarion_tensor *x, axis_set axes)
{
    int64_t count = 1;
    for (size_t d = 0; d < clarion_tensor_ndim(x); d++)
        count *= axes.mask >> d & 1 ? clarion_tensor_shape(x)[d] : 1;
    return count;
}

/* op(term) in the compute type. `p` is NULL unless the term names it. No axes reduce nothing. */
static clarion_tensor *reduce(step *s, const char *op, const char *term, axis_set axes,
                              clarion_tensor *x, clarion_tensor *p)
{
    int64_t list[MAX_RANK];
    size_t count = 0;
    for (int64_t d = 0; d < MAX_RANK; d++) {
        if (axes.mask >> d & 1)
            list[count++] = d;
    }
    clarion_message text;
    message_set(&text, "x = cast(input, %s); ", dtype_name(dtype_compute(clarion_tensor_dtype(x))));
    if (count)
        message_append(&text, "%s(%s, axes=%s, keepdim=%s)", op, term,
                       format_list(list, count).text, axes.keep ? "true" : "false");
    else
        message_append(&text, "%s", term);
    return step_eval(s, text.text, (clarion_tensor *[]){x, p}, p ? 2 : 1);
}

static void yield_reduction(step *s, axis_set axes)
{
    const reduction *r = s->node->row->detail;
    clarion_tensor *y = reduce(s, r->op, r->term, axes, s->inputs[0], NULL);
    step_yield(s, 0, r->finish ? EVAL(s, r->finish, y) : y);
}

static void run_reduce(step *s)
{
    yield_reduction(s, reduced_axes(s));
}

static axis_set spatial_axes(const step *s)
{
    return (axis_set){axes_from(2, clarion_tensor_ndim(s->inputs[0])), true};
}

static void run_global_pool(step *s)
{
    yield_reduction(s, spatial_axes(s));
}

static void run_integer_mean(step *s)
{
    axis_set axes = reduced_axes(s);
    clarion_tensor *sum = reduce(s, "reduce_sum", "cast(x, i64)", axes, s->inputs[0], NULL);
    clarion_tensor *count = step_int(s, max_i64(count_terms(s->inputs[0], axes), 1));
    step_yield(s, 0, EVAL(s, "truncate_div(sum, count)", sum, count));
}

/* Clarion refuses the extreme of nothing. ONNX gives the dtype's opposite extreme. */
static void yield_extreme(step *s, const char *op, double of_nothing)
{
    clarion_tensor *x = s->inputs[0];
    axis_set axes = reduced_axes(s);
    if (count_terms(x, axes) > 0) {
        step_yield(s, 0, reduce(s, op, "x", axes, x, NULL));
        return;
    }
    clarion_dtype dtype = clarion_tensor_dtype(x);
    clarion_scalar fill = clarion_scalar_float(dtype == CLARION_BOOL ? of_nothing > 0 : of_nothing);
    clarion_tensor *shaped = reduce(s, "reduce_sum", "x", axes, x, NULL);
    step_yield(s, 0, CALL(s, clarion_full_like, shaped, fill, dtype));
}

static void run_reduce_max(step *s)
{
    yield_extreme(s, "reduce_max", -INFINITY);
}

static void run_reduce_min(step *s)
{
    yield_extreme(s, "reduce_min", INFINITY);
}

static void run_log_sum_exp(step *s)
{
    clarion_tensor *x = s->inputs[0];
    axis_set axes = reduced_axes(s);
    if (count_terms(x, axes) == 0) {
        step_yield(s, 0, EVAL(s, "log(sum)", reduce(s, "reduce_sum", "x", axes, x, NULL)));
        return;
    }
    clarion_tensor *top = reduce(s, "reduce_max", "x", (axis_set){axes.mask, true}, x, NULL);
    clarion_tensor *shift = EVAL(s, "where(isfinite(top), top, 0)", top);
    clarion_tensor *sum = reduce(s, "reduce_sum", "exp(x - p)", axes, x, shift);
    step_yield(s, 0, EVAL(s, "log(sum) + shift", sum, step_reshape(s, shift, shape_of(sum))));
}

static clarion_tensor *p_norm(step *s, axis_set axes)
{
    clarion_tensor *p = step_real(s, attribute_real(s->node, "p", 2));
    clarion_tensor *sum = reduce(s, "reduce_sum", "pow(abs(x), p)", axes, s->inputs[0], p);
    return EVAL(s, "pow(sum, 1 / p)", sum, p);
}

static void run_global_lp_pool(step *s)
{
    step_yield(s, 0, p_norm(s, spatial_axes(s)));
}

static size_t chosen_axis(step *s, int64_t preset)
{
    return step_axis(s, attribute_int(s->node, "axis", preset), clarion_tensor_ndim(s->inputs[0]));
}

static void run_lp_normalization(step *s)
{
    clarion_tensor *norm = p_norm(s, (axis_set){(uint64_t)1 << chosen_axis(s, -1), true});
    step_yield(s, 0, EVAL(s, "where(norm == 0, 0, x / norm)", norm, s->inputs[0]));
}

static void run_arg_extreme(step *s)
{
    size_t axis = chosen_axis(s, 0);
    bool keep = attribute_int(s->node, "keepdims", 1);
    bool last = attribute_int(s->node, "select_last_index", 0);
    clarion_tensor *x = last ? step_reverse(s, s->inputs[0], axis) : s->inputs[0];
    clarion_tensor *at = CALL(s, node_is(s->node, "ArgMax") ? clarion_argmax : clarion_argmin, x,
                              (int64_t)axis, keep);
    if (last)
        at = EVAL(s, "size - 1 - at", step_int(s, shape_of(x).sizes[axis]), at);
    step_yield(s, 0, at);
}

typedef clarion_tensor *row_function(step *s, clarion_tensor *x, size_t axis);

static clarion_tensor *softmax(step *s, clarion_tensor *x, size_t axis)
{
    return CALL(s, clarion_softmax, x, (int64_t)axis);
}

/*
 * ONNX wants a result near 0 to be relatively accurate, where Clarion's op has an absolute bound.
 * So the 1 that the greatest element gives is kept out of the sum.
 */
static clarion_tensor *log_softmax(step *s, clarion_tensor *x, size_t axis)
{
    axis_set row = {(uint64_t)1 << axis, true};
    clarion_tensor *top = reduce(s, "reduce_max", "x", row, x, NULL);
    clarion_tensor *ties = reduce(s, "reduce_sum", "x == p", row, x, top);
    clarion_tensor *rest = reduce(s, "reduce_sum", "where(x == p, 0, exp(x - p))", row, x, top);
    clarion_tensor *excess =
        EVAL(s, "where(isinf(top), nan, log1p(rest + (ties - 1)))", top, rest, ties);
    return EVAL(s, "x - top - excess", x, top, excess);
}

static clarion_tensor *hardmax(step *s, clarion_tensor *x, size_t axis)
{
    shape size = shape_of(x);
    clarion_tensor *top = CALL(s, clarion_argmax, x, (int64_t)axis, true);
    return EVAL(s, "top == i", top, step_positions(s, 0, size.sizes[axis], size.rank - 1 - axis));
}

/* Before opset 13, a row is all the axes from `axis` on. */
static void yield_rows(step *s, row_function *function)
{
    bool flattens = s->node->version < 13;
    size_t axis = chosen_axis(s, flattens ? 1 : -1);
    clarion_tensor *x = s->inputs[0];
    shape size = shape_of(x);
    if (flattens || size.rank == 0)
        x = CALL(s, clarion_flatten, x, (int64_t)axis, -1);
    if (x && shape_count(&size) > 0)
        x = function(s, x, axis);
    step_yield(s, 0, step_reshape(s, x, size));
}

static void run_softmax(step *s)
{
    yield_rows(s, softmax);
}

static void run_log_softmax(step *s)
{
    yield_rows(s, log_softmax);
}

static void run_hardmax(step *s)
{
    yield_rows(s, hardmax);
}

static void run_cumsum(step *s)
{
    clarion_tensor *x = s->inputs[0];
    size_t rank = clarion_tensor_ndim(x);
    size_t axis = step_axis(s, step_number(s, 1, clarion_scalar_int(0)).integer, rank);
    bool reverse = attribute_int(s->node, "reverse", 0);
    if (reverse)
        x = step_reverse(s, x, axis);
    if (attribute_int(s->node, "exclusive", 0)) {
        int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
        before[axis] = 1;
        x = CALL(s, clarion_pad, x, before, after, rank, clarion_scalar_int(0));
        x = step_slice(s, x, axis, 0, -1, 1);
    }
    clarion_tensor *sums = CALL(s, clarion_cumsum, x, (int64_t)axis);
    step_yield(s, 0, reverse ? step_reverse(s, sums, axis) : sums);
}

#define PARTS(op, term, finish)                                                                    \
    .detail = &(const reduction)                                                                   \
    {                                                                                              \
        "reduce_" op, term, finish                                                                 \
    }
#define HALVES .half_inputs = INPUT(0)
#define AXES .host_inputs = INPUT(1), HALVES

const operator_row reduction_rows[] = {
    {"ReduceSum", DTYPES_NUMERIC, AXES, .run = run_reduce, PARTS("sum", "x", NULL)},
    {"ReduceMean", DTYPES_FLOAT, AXES, .run = run_reduce, PARTS("mean", "x", NULL)},
    {"ReduceMean", DTYPES_INT, AXES, .run = run_integer_mean},
    {"ReduceProd", DTYPES_NUMERIC, AXES, .run = run_reduce, PARTS("prod", "x", NULL)},
    {"ReduceMax", DTYPES_NOT_COMPLEX, AXES, SELECTS, .run = run_reduce_max},
    {"ReduceMin", DTYPES_NOT_COMPLEX, AXES, SELECTS, .run = run_reduce_min},
    {"ReduceSumSquare", DTYPES_NUMERIC, AXES, .run = run_reduce, PARTS("sum", "x * x", NULL)},
    {"ReduceL1", DTYPES_NUMERIC, AXES, .run = run_reduce, PARTS("sum", "abs(x)", NULL)},
    {"ReduceL2", DTYPES_FLOAT, AXES, .run = run_reduce, PARTS("sum", "x * x", "sqrt(x)")},
    {"ReduceLogSum", DTYPES_FLOAT, AXES, .run = run_reduce, PARTS("sum", "x", "log(x)")},
    {"ReduceLogSumExp", DTYPES_FLOAT, AXES, .run = run_log_sum_exp},
    {"GlobalAveragePool", DTYPES_FLOAT, HALVES, .run = run_global_pool, PARTS("mean", "x", NULL)},
    {"GlobalMaxPool", DTYPES_FLOAT, SELECTS, .run = run_global_pool, PARTS("max", "x", NULL)},
    {"GlobalLpPool", DTYPES_FLOAT, HALVES, .run = run_global_lp_pool},
    {"LpNormalization", DTYPES_FLOAT, HALVES, .run = run_lp_normalization},
    {"ArgMax", DTYPES_NUMERIC, HALVES, .run = run_arg_extreme},
    {"ArgMin", DTYPES_NUMERIC, HALVES, .run = run_arg_extreme},
    {"Softmax", DTYPES_FLOAT, .run = run_softmax},
    {"LogSoftmax", DTYPES_FLOAT, HALVES, .run = run_log_softmax},
    {"Hardmax", DTYPES_FLOAT, HALVES, .run = run_hardmax},
    {"CumSum", DTYPES_NUMERIC, .host_inputs = INPUT(1), .run = run_cumsum},
    {0},
};
