/* Operators that combine the elements along axes. */
#include <math.h>

#include "onnxruntime/ops/context.h"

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

static axis_set reduced_axes(op_context *ctx)
{
    size_t rank = clarion_tensor_ndim(ctx->inputs[0]);
    integers axes = ctx_integers_or_attribute(ctx, 1, "axes");
    axis_set set = {.keep = attribute_int(ctx->node, "keepdims", 1)};
    if (!axes.count && !attribute_int(ctx->node, "noop_with_empty_axes", 0))
        set.mask = axes_from(0, rank);
    for (size_t k = 0; k < axes.count; k++)
        set.mask |= (uint64_t)1 << ctx_axis(ctx, axes.at[k], rank);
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

/*
 * op(term) in the compute type. `p` is NULL unless the term uses it. With no axes, nothing is
 * reduced.
 */
static clarion_tensor *reduce(op_context *ctx, const char *op, const char *term, axis_set axes,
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
    return ctx_eval(ctx, text.text, (clarion_tensor *[]){x, p}, p ? 2 : 1);
}

static void yield_reduction(op_context *ctx, axis_set axes)
{
    const reduction *r = ctx->node->row->detail;
    clarion_tensor *y = reduce(ctx, r->op, r->term, axes, ctx->inputs[0], NULL);
    ctx_set_output(ctx, 0, r->finish ? EVAL(ctx, r->finish, y) : y);
}

static void run_reduce(op_context *ctx)
{
    yield_reduction(ctx, reduced_axes(ctx));
}

static axis_set spatial_axes(const op_context *ctx)
{
    return (axis_set){axes_from(2, clarion_tensor_ndim(ctx->inputs[0])), true};
}

static void run_global_pool(op_context *ctx)
{
    yield_reduction(ctx, spatial_axes(ctx));
}

static void run_integer_mean(op_context *ctx)
{
    axis_set axes = reduced_axes(ctx);
    clarion_tensor *sum = reduce(ctx, "reduce_sum", "cast(x, i64)", axes, ctx->inputs[0], NULL);
    clarion_tensor *count = ctx_int(ctx, max_i64(count_terms(ctx->inputs[0], axes), 1));
    ctx_set_output(ctx, 0, EVAL(ctx, "truncate_div(sum, count)", sum, count));
}

/*
 * Clarion refuses a max or min over an empty axis. ONNX gives the dtype's lowest or highest value.
 */
static void yield_extreme(op_context *ctx, const char *op, double of_nothing)
{
    clarion_tensor *x = ctx->inputs[0];
    axis_set axes = reduced_axes(ctx);
    if (count_terms(x, axes) > 0) {
        ctx_set_output(ctx, 0, reduce(ctx, op, "x", axes, x, NULL));
        return;
    }
    clarion_dtype dtype = clarion_tensor_dtype(x);
    clarion_scalar fill = clarion_scalar_float(dtype == CLARION_BOOL ? of_nothing > 0 : of_nothing);
    clarion_tensor *shaped = reduce(ctx, "reduce_sum", "x", axes, x, NULL);
    ctx_set_output(ctx, 0, CALL(ctx, clarion_full_like, shaped, fill, dtype));
}

static void run_reduce_max(op_context *ctx)
{
    yield_extreme(ctx, "reduce_max", -INFINITY);
}

static void run_reduce_min(op_context *ctx)
{
    yield_extreme(ctx, "reduce_min", INFINITY);
}

static void run_log_sum_exp(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0];
    axis_set axes = reduced_axes(ctx);
    if (count_terms(x, axes) == 0) {
        ctx_set_output(ctx, 0,
                       EVAL(ctx, "log(sum)", reduce(ctx, "reduce_sum", "x", axes, x, NULL)));
        return;
    }
    clarion_tensor *top = reduce(ctx, "reduce_max", "x", (axis_set){axes.mask, true}, x, NULL);
    clarion_tensor *shift = EVAL(ctx, "where(isfinite(top), top, 0)", top);
    clarion_tensor *sum = reduce(ctx, "reduce_sum", "exp(x - p)", axes, x, shift);
    ctx_set_output(ctx, 0,
                   EVAL(ctx, "log(sum) + shift", sum, ctx_reshape(ctx, shift, shape_of(sum))));
}

static clarion_tensor *p_norm(op_context *ctx, axis_set axes)
{
    clarion_tensor *p = ctx_real(ctx, attribute_real(ctx->node, "p", 2));
    clarion_tensor *sum = reduce(ctx, "reduce_sum", "pow(abs(x), p)", axes, ctx->inputs[0], p);
    return EVAL(ctx, "pow(sum, 1 / p)", sum, p);
}

static void run_global_lp_pool(op_context *ctx)
{
    ctx_set_output(ctx, 0, p_norm(ctx, spatial_axes(ctx)));
}

static size_t chosen_axis(op_context *ctx, int64_t preset)
{
    return ctx_axis(ctx, attribute_int(ctx->node, "axis", preset),
                    clarion_tensor_ndim(ctx->inputs[0]));
}

static void run_lp_normalization(op_context *ctx)
{
    clarion_tensor *norm = p_norm(ctx, (axis_set){(uint64_t)1 << chosen_axis(ctx, -1), true});
    ctx_set_output(ctx, 0, EVAL(ctx, "where(norm == 0, 0, x / norm)", norm, ctx->inputs[0]));
}

static void run_arg_extreme(op_context *ctx)
{
    size_t axis = chosen_axis(ctx, 0);
    bool keep = attribute_int(ctx->node, "keepdims", 1);
    bool last = attribute_int(ctx->node, "select_last_index", 0);
    clarion_tensor *x = last ? ctx_reverse(ctx, ctx->inputs[0], axis) : ctx->inputs[0];
    clarion_tensor *at = CALL(ctx, node_is(ctx->node, "ArgMax") ? clarion_argmax : clarion_argmin,
                              x, (int64_t)axis, keep);
    if (last)
        at = EVAL(ctx, "size - 1 - at", ctx_int(ctx, shape_of(x).sizes[axis]), at);
    ctx_set_output(ctx, 0, at);
}

/* The result is always sorted, which `sorted` = 0 allows. */
static void run_top_k(op_context *ctx)
{
    const node *n = ctx->node;
    int64_t k = ctx_number(ctx, 1, clarion_scalar_int(attribute_int(n, "k", 0))).integer;
    clarion_tensor *values = NULL, *indices = NULL;
    if (!ctx->status)
        ctx_check(ctx, clarion_top_k(ctx->device, ctx->inputs[0], k, attribute_int(n, "axis", -1),
                                     attribute_int(n, "largest", 1), &values, &indices));
    ctx_set_output(ctx, 0, ctx_keep(ctx, values));
    ctx_set_output(ctx, 1, ctx_keep(ctx, indices));
}

typedef clarion_tensor *row_function(op_context *ctx, clarion_tensor *x, size_t axis);

static clarion_tensor *softmax(op_context *ctx, clarion_tensor *x, size_t axis)
{
    return CALL(ctx, clarion_softmax, x, (int64_t)axis);
}

/*
 * ONNX's tests want a small relative error near 0, where Clarion's op bounds only the absolute
 * error. So the largest element's term, which is 1, is left out of the sum, for log1p() to add.
 */
static clarion_tensor *log_softmax(op_context *ctx, clarion_tensor *x, size_t axis)
{
    axis_set row = {(uint64_t)1 << axis, true};
    clarion_tensor *top = reduce(ctx, "reduce_max", "x", row, x, NULL);
    clarion_tensor *ties = reduce(ctx, "reduce_sum", "x == p", row, x, top);
    clarion_tensor *rest = reduce(ctx, "reduce_sum", "where(x == p, 0, exp(x - p))", row, x, top);
    clarion_tensor *excess =
        EVAL(ctx, "where(isinf(top), nan, log1p(rest + (ties - 1)))", top, rest, ties);
    return EVAL(ctx, "x - top - excess", x, top, excess);
}

static clarion_tensor *hardmax(op_context *ctx, clarion_tensor *x, size_t axis)
{
    shape size = shape_of(x);
    clarion_tensor *top = CALL(ctx, clarion_argmax, x, (int64_t)axis, true);
    return EVAL(ctx, "top == i", top,
                ctx_positions(ctx, 0, size.sizes[axis], size.rank - 1 - axis));
}

/* Before opset 13, a row is all the axes from `axis` on. */
static void yield_rows(op_context *ctx, row_function *function)
{
    bool flattens = ctx->node->version < 13;
    size_t axis = chosen_axis(ctx, flattens ? 1 : -1);
    clarion_tensor *x = ctx->inputs[0];
    shape size = shape_of(x);
    if (flattens || size.rank == 0)
        x = CALL(ctx, clarion_flatten, x, (int64_t)axis, -1);
    if (x && shape_count(&size) > 0)
        x = function(ctx, x, axis);
    ctx_set_output(ctx, 0, ctx_reshape(ctx, x, size));
}

static void run_softmax(op_context *ctx)
{
    yield_rows(ctx, softmax);
}

static void run_log_softmax(op_context *ctx)
{
    yield_rows(ctx, log_softmax);
}

static void run_hardmax(op_context *ctx)
{
    yield_rows(ctx, hardmax);
}

static void run_cumsum(op_context *ctx)
{
    clarion_tensor *x = ctx->inputs[0];
    size_t rank = clarion_tensor_ndim(x);
    size_t axis = ctx_axis(ctx, ctx_number(ctx, 1, clarion_scalar_int(0)).integer, rank);
    bool reverse = attribute_int(ctx->node, "reverse", 0);
    if (reverse)
        x = ctx_reverse(ctx, x, axis);
    if (attribute_int(ctx->node, "exclusive", 0)) {
        int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
        before[axis] = 1;
        x = CALL(ctx, clarion_pad, x, before, after, rank, clarion_scalar_int(0));
        x = ctx_slice(ctx, x, axis, 0, -1, 1);
    }
    clarion_tensor *sums = CALL(ctx, clarion_cumsum, x, (int64_t)axis);
    ctx_set_output(ctx, 0, reverse ? ctx_reverse(ctx, sums, axis) : sums);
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
    {"TopK", DTYPES_NUMERIC, .host_inputs = INPUT(1), HALVES, .run = run_top_k},
    {"Softmax", DTYPES_FLOAT, .run = run_softmax},
    {"LogSoftmax", DTYPES_FLOAT, HALVES, .run = run_log_softmax},
    {"Hardmax", DTYPES_FLOAT, HALVES, .run = run_hardmax},
    {"CumSum", DTYPES_NUMERIC, .host_inputs = INPUT(1), .run = run_cumsum},
    {0},
};
