#include "expression/rule.h"
#include "ops/common/movement.h"

static bool is_backward(const op_call *call)
{
    return call->input_count == 2;
}

static clarion_status plan_softmax(const op_call *call, op_result *results)
{
    size_t axis;
    TRY(check_input_dtype(call, 0, DTYPES_FLOAT));
    if (is_backward(call)) {
        TRY(check_same_dtype(call, 1, 0));
        TRY(check_same_shape(call, 1, 0));
    }
    TRY(find_axis(call, &axis));
    results[0] = result_like(call->inputs[0]);
    return CLARION_OK;
}

/* Rank 0 is a row of one. */
static clarion_view view_as_rows(const clarion_tensor *t)
{
    static const int64_t one = 1;
    clarion_view view = tensor_as_view(t);
    if (view.rank == 0) {
        view.rank = 1;
        view.shape = view.strides = &one;
    }
    return view;
}

static clarion_status offer_softmax(const op_call *call)
{
    size_t axis;
    TRY(find_axis(call, &axis));
    clarion_view input = view_as_rows(call->inputs[0]);
    clarion_view gradient = view_as_rows(call->inputs[call->input_count - 1]);
    clarion_view output = view_as_rows(call->outputs[0]);
    clarion_softmax_args args = {
        .size = sizeof args,
        .op = call->op->info.id,
        .axis = (uint32_t)axis,
        .input = &input,
        .gradient = is_backward(call) ? &gradient : NULL,
        .output = &output,
    };
    return CALL_SLOT(call->device, activation.softmax, &args);
}

static void compose_forward(rule *r, clarion_op op, uint64_t axes, clarion_tensor *x,
                            clarion_tensor *y)
{
    if (op == CLARION_OP_SOFTMIN)
        x = RULE_EVAL(r, "-x", x);
    clarion_tensor *top = RULE_REDUCE(r, CLARION_OP_REDUCE_MAX, axes, "x", x);
    clarion_tensor *sum = RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, axes, "exp(x - top)", x, top);
    if (op == CLARION_OP_LOG_SOFTMAX)
        RULE_STORE(r, y, "(x - top) - log(sum)", x, top, sum);
    else
        RULE_STORE(r, y, "exp(x - top) / sum", x, top, sum);
}

static void compose_backward(rule *r, clarion_op op, uint64_t axes, clarion_tensor *y,
                             clarion_tensor *dy, clarion_tensor *dx)
{
    if (op == CLARION_OP_SOFTMAX_BACKWARD) {
        clarion_tensor *sum = RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, axes, "y * dy", y, dy);
        RULE_STORE(r, dx, "y * (dy - sum)", y, dy, sum);
    } else {
        clarion_tensor *sum = RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, axes, "dy", dy);
        RULE_STORE(r, dx, "dy - exp(y) * sum", y, dy, sum);
    }
}

static clarion_status compose_softmax(const op_call *call)
{
    size_t axis;
    TRY(find_axis(call, &axis));
    uint64_t axes = (uint64_t)1 << axis;
    clarion_op op = call->op->info.id;

    rule r = rule_begin(call->device);
    if (is_backward(call))
        compose_backward(&r, op, axes, call->inputs[0], call->inputs[1], call->outputs[0]);
    else
        compose_forward(&r, op, axes, call->inputs[0], call->outputs[0]);
    return rule_end(&r);
}

#define SOFTMAX_OP(name, input_list, output, formula)                                              \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula),                                                    \
            .inputs = (input_list), .attributes = ATTRIBUTES(AXIS_ATTRIBUTE(DEFAULT("-1"))),       \
            .outputs = PARAMETERS(TENSOR(output)), .traits = OP_IN_PLACE, .plan = plan_softmax,    \
            .native = offer_softmax, .rule = compose_softmax,                                      \
    }

static const clarion_parameter_info forward_inputs[] = {TENSOR("x"), {0}};
static const clarion_parameter_info backward_inputs[] = {TENSOR("y"), TENSOR("dy"), {0}};

const op_def softmax_op =
    SOFTMAX_OP(softmax, forward_inputs, "y", "exp(z) / sum(exp(z)), z = x - max(x), along axis");

const op_def log_softmax_op = SOFTMAX_OP(log_softmax, forward_inputs, "y",
                                         "z - log(sum(exp(z))), z = x - max(x), along axis");

const op_def softmin_op = SOFTMAX_OP(softmin, forward_inputs, "y", "softmax(-x)");

const op_def softmax_backward_op =
    SOFTMAX_OP(softmax_backward, backward_inputs, "dx", "y (dy - sum(dy y)), along axis");

const op_def log_softmax_backward_op =
    SOFTMAX_OP(log_softmax_backward, backward_inputs, "dx", "dy - exp(y) sum(dy), along axis");

static clarion_status run_typed(const op_def *op, clarion_device *device, clarion_tensor *first,
                                clarion_tensor *dy, int64_t axis, clarion_tensor **out)
{
    clarion_tensor *inputs[] = {first, dy};
    clarion_axis_params params = {.axis = axis};
    return op_run_one(op, device, inputs, parameter_count(op->inputs), &params, out);
}

clarion_status clarion_softmax(clarion_device *device, clarion_tensor *x, int64_t axis,
                               clarion_tensor **y)
{
    return run_typed(&softmax_op, device, x, NULL, axis, y);
}

clarion_status clarion_log_softmax(clarion_device *device, clarion_tensor *x, int64_t axis,
                                   clarion_tensor **y)
{
    return run_typed(&log_softmax_op, device, x, NULL, axis, y);
}

clarion_status clarion_softmin(clarion_device *device, clarion_tensor *x, int64_t axis,
                               clarion_tensor **y)
{
    return run_typed(&softmin_op, device, x, NULL, axis, y);
}

clarion_status clarion_softmax_backward(clarion_device *device, clarion_tensor *y,
                                        clarion_tensor *dy, int64_t axis, clarion_tensor **dx)
{
    return run_typed(&softmax_backward_op, device, y, dy, axis, dx);
}

clarion_status clarion_log_softmax_backward(clarion_device *device, clarion_tensor *y,
                                            clarion_tensor *dy, int64_t axis, clarion_tensor **dx)
{
    return run_typed(&log_softmax_backward_op, device, y, dy, axis, dx);
}
