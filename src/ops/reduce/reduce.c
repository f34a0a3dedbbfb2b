#include "expression/graph.h"
#include "expression/rule.h"

typedef struct reduce_params {
    clarion_int_list axes;
    int64_t axis; /* argmax and argmin have this instead. */
    bool keepdim;
} reduce_params;

/* A reduction is the graph that has nothing but its input. */
static clarion_status make_graph(const op_call *call, graph_value *input, graph *g)
{
    clarion_op op = call->op->info.id;
    const reduce_params *params = call->params;
    *input = graph_input(0);
    *g = (graph){input, 1, .is_one_op = true};
    if (op_is_arg_reduction(op))
        return graph_reduction_make(op, 0, &params->axis, 1, params->keepdim, &g->reduction);
    return graph_reduction_make(op, 0, params->axes.values, params->axes.count, params->keepdim,
                                &g->reduction);
}

static clarion_status plan_reduce(const op_call *call, op_result *results)
{
    graph_value input;
    graph g;
    TRY(make_graph(call, &input, &g));
    return graph_plan(&g, call, results);
}

static clarion_status run_reduce(const op_call *call)
{
    graph_value input;
    graph g;
    TRY(make_graph(call, &input, &g));
    return graph_run(&g, call);
}

static clarion_status plan_add_n(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, 0, call->op->info.dtypes));
    for (size_t i = 1; i < call->input_count; i++) {
        TRY(check_same_dtype(call, i, 0));
        TRY(check_same_shape(call, i, 0));
    }
    results[0] = result_like(call->inputs[0]);
    return CLARION_OK;
}

/* One pass: out = terms[0] + terms[1] + ..., in the compute type. */
static clarion_status add_terms(clarion_device *device, clarion_tensor *const *terms, size_t count,
                                clarion_tensor *out)
{
    graph_value values[2 * MAX_EXPRESSION_INPUTS] = {graph_input(0)};
    uint32_t sum = 0;
    for (size_t i = 1; i < count; i++, sum += 2) {
        values[sum + 1] = graph_input(i);
        values[sum + 2] = (graph_value){CLARION_OP_ADD, .count = 2, .operands = {sum, sum + 1}};
    }
    values[sum + 1] = graph_cast(sum, out->dtype);
    graph g = {values, sum + 2, .outputs = {sum + 1}, .output_count = 1, .widens_inputs = true};
    return graph_execute(&g, device, tensor_shape(out), terms, &out);
}

/* Each pass adds as many inputs as an expression takes to the sum so far. */
static clarion_status compose_add_n(const op_call *call)
{
    enum { TERMS_PER_PASS = 12 };
    clarion_tensor *out = call->outputs[0];
    rule r = rule_begin(call->device);
    clarion_tensor *partial = NULL;
    if (call->input_count > TERMS_PER_PASS)
        partial = rule_create(&r, dtype_compute(out->dtype), tensor_shape(out));

    for (size_t next = 0; next < call->input_count;) {
        clarion_tensor *terms[TERMS_PER_PASS] = {partial};
        size_t count = next > 0;
        while (count < TERMS_PER_PASS && next < call->input_count)
            terms[count++] = call->inputs[next++];
        RULE_STEP(&r,
                  add_terms(call->device, terms, count, next < call->input_count ? partial : out));
    }
    return rule_end(&r);
}

static const op_attribute over_axes[] = {ATTRIBUTE(reduce_params, axes, INT_LIST, DEFAULT("")),
                                         ATTRIBUTE(reduce_params, keepdim, BOOL, DEFAULT("false")),
                                         END_OF_ATTRIBUTES};
static const op_attribute along_axis[] = {ATTRIBUTE(reduce_params, axis, INT, DEFAULT("-1")),
                                          ATTRIBUTE(reduce_params, keepdim, BOOL, DEFAULT("false")),
                                          END_OF_ATTRIBUTES};

#define REDUCE_OP(name, dtypes, flags, attribute_list, formula)                                    \
    {                                                                                              \
        OP_ROW(name, dtypes, flags, formula),                                                      \
            .inputs = PARAMETERS(TENSOR("x")), .attributes = (attribute_list),                     \
            .outputs = PARAMETERS(TENSOR("out")), .plan = plan_reduce, .native = run_reduce,       \
    }

const op_def reduce_sum_op =
    REDUCE_OP(reduce_sum, DTYPES_ALL, CLARION_OP_IS_PRIMITIVE, over_axes,
              "the sum over axes, or over all if there are none; integers and bool give i64");

const op_def reduce_mean_op =
    REDUCE_OP(reduce_mean, DTYPES_FLOAT | DTYPES_COMPLEX, 0, over_axes, "reduce_sum / count");

const op_def reduce_prod_op = REDUCE_OP(reduce_prod, DTYPES_ALL, CLARION_OP_IS_PRIMITIVE, over_axes,
                                        "the product; integers and bool give i64");

const op_def reduce_max_op = REDUCE_OP(reduce_max, DTYPES_NOT_COMPLEX, CLARION_OP_IS_PRIMITIVE,
                                       over_axes, "the greatest element; NaN wins, and -0 < +0");

const op_def reduce_min_op = REDUCE_OP(reduce_min, DTYPES_NOT_COMPLEX, CLARION_OP_IS_PRIMITIVE,
                                       over_axes, "the least element; NaN wins, and -0 < +0");

const op_def reduce_all_op =
    REDUCE_OP(reduce_all, DTYPES_ALL, 0, over_axes, "whether no element is zero");

const op_def reduce_any_op =
    REDUCE_OP(reduce_any, DTYPES_ALL, 0, over_axes, "whether some element is not zero");

const op_def argmax_op =
    REDUCE_OP(argmax, DTYPES_NOT_COMPLEX, 0, along_axis,
              "the i64 position of the first greatest element, or of the first NaN");

const op_def argmin_op =
    REDUCE_OP(argmin, DTYPES_NOT_COMPLEX, 0, along_axis,
              "the i64 position of the first least element, or of the first NaN");

const op_def add_n_op = {
    OP_ROW(add_n, DTYPES_NOT_BOOL, 0, "xs[0] + xs[1] + ..., in order"),
    .inputs = PARAMETERS(VARIADIC_TENSOR("xs")),
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_IN_PLACE,
    .plan = plan_add_n,
    .rule = compose_add_n,
};

clarion_status clarion_reduce_sum(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                  size_t axis_count, bool keepdim, clarion_tensor **out)
{
    reduce_params params = {.axes = {axes, axis_count}, .keepdim = keepdim};
    return op_run_one(&reduce_sum_op, device, &x, 1, &params, out);
}

clarion_status clarion_reduce_mean(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                   size_t axis_count, bool keepdim, clarion_tensor **out)
{
    reduce_params params = {.axes = {axes, axis_count}, .keepdim = keepdim};
    return op_run_one(&reduce_mean_op, device, &x, 1, &params, out);
}

clarion_status clarion_reduce_prod(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                   size_t axis_count, bool keepdim, clarion_tensor **out)
{
    reduce_params params = {.axes = {axes, axis_count}, .keepdim = keepdim};
    return op_run_one(&reduce_prod_op, device, &x, 1, &params, out);
}

clarion_status clarion_reduce_max(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                  size_t axis_count, bool keepdim, clarion_tensor **out)
{
    reduce_params params = {.axes = {axes, axis_count}, .keepdim = keepdim};
    return op_run_one(&reduce_max_op, device, &x, 1, &params, out);
}

clarion_status clarion_reduce_min(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                  size_t axis_count, bool keepdim, clarion_tensor **out)
{
    reduce_params params = {.axes = {axes, axis_count}, .keepdim = keepdim};
    return op_run_one(&reduce_min_op, device, &x, 1, &params, out);
}

clarion_status clarion_reduce_all(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                  size_t axis_count, bool keepdim, clarion_tensor **out)
{
    reduce_params params = {.axes = {axes, axis_count}, .keepdim = keepdim};
    return op_run_one(&reduce_all_op, device, &x, 1, &params, out);
}

clarion_status clarion_reduce_any(clarion_device *device, clarion_tensor *x, const int64_t *axes,
                                  size_t axis_count, bool keepdim, clarion_tensor **out)
{
    reduce_params params = {.axes = {axes, axis_count}, .keepdim = keepdim};
    return op_run_one(&reduce_any_op, device, &x, 1, &params, out);
}

clarion_status clarion_argmax(clarion_device *device, clarion_tensor *x, int64_t axis, bool keepdim,
                              clarion_tensor **out)
{
    reduce_params params = {.axis = axis, .keepdim = keepdim};
    return op_run_one(&argmax_op, device, &x, 1, &params, out);
}

clarion_status clarion_argmin(clarion_device *device, clarion_tensor *x, int64_t axis, bool keepdim,
                              clarion_tensor **out)
{
    reduce_params params = {.axis = axis, .keepdim = keepdim};
    return op_run_one(&argmin_op, device, &x, 1, &params, out);
}

clarion_status clarion_add_n(clarion_device *device, clarion_tensor *const *xs, size_t count,
                             clarion_tensor **out)
{
    return op_run_one(&add_n_op, device, xs, count, NULL, out);
}
