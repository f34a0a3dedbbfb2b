/* The steps of an optimiser: mul_abs_check_finite and adagrad_da. */
#include <math.h>

#include "ops/common/step.h"

static clarion_status plan_check_finite(const op_call *call, op_result *results)
{
    const clarion_tensor *a = call->inputs[0];
    clarion_dtype dtype;
    TRY(check_input_dtype(call, 0, DTYPES_FLOAT));
    TRY(check_same_dtype(call, 1, 0));
    TRY(check_same_shape(call, 1, 0));
    TRY(step_out_dtype(call, a->dtype, &dtype));
    results[0] = result_computed(CLARION_BOOL, &(shape){0});
    for (size_t i = 1; i < call->output_count; i++)
        results[i] = result_computed(dtype, tensor_shape(a));
    return CLARION_OK;
}

/* The least magnitude, in the compute type, that rounds to infinity in `dtype`. */
static double overflow_threshold(clarion_dtype dtype)
{
    if (dtype == CLARION_F16)
        return 0x1.ffep15;
    return dtype == CLARION_BF16 ? 0x1.ffp127 : INFINITY;
}

static void compose_check_finite(rule *r, const op_call *call, const step *s)
{
    clarion_tensor *a = s->inputs[0];
    clarion_tensor *b = s->inputs[1];
    clarion_tensor *limit = rule_float(r, overflow_threshold(a->dtype));
    clarion_tensor *outputs[] = {s->outputs[1], s->outputs[2], s->outputs[3], call->outputs[0]};
    /* b * b would overflow, or lose bits as a denormal, while 1 / b^2 is still in range. */
    rule_store(r, outputs, COUNT_OF(outputs),
               RULE_FORMULA("size = abs(b); product = a * size; inverse = reciprocal(b); "
                            "product, size, inverse * inverse, reduce_all(abs(product) < limit)",
                            a, b, limit));
}

static clarion_status run_check_finite(const op_call *call)
{
    step s = {.space = *tensor_shape(call->inputs[0]),
              .inputs = {call->inputs[0], call->inputs[1]}};
    shape reduced = s.space;
    for (size_t axis = 0; axis < reduced.rank; axis++)
        reduced.sizes[axis] = 1;

    rule r = rule_begin(call->device);
    s.outputs[0] = rule_broadcast(&r, call->outputs[0], &reduced);
    for (size_t i = 1; i < call->output_count; i++)
        s.outputs[i] = call->outputs[i];
    step_run(&r, call, &s, compose_check_finite);
    return rule_end(&r);
}

enum { VAR, GRAD_SUM, GRAD_SQ_SUM, GRAD, LR, L1, L2, STEP, ADAGRAD_INPUTS };

static clarion_status plan_adagrad(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, VAR, DTYPES_FLOAT));
    TRY(check_input_dtype(call, STEP, CLARION_DTYPE_BIT(CLARION_I32)));
    for (size_t i = GRAD_SUM; i < STEP; i++)
        TRY(check_same_dtype(call, i, VAR));
    for (size_t i = GRAD_SUM; i < LR; i++)
        TRY(check_same_shape(call, i, VAR));
    for (size_t i = LR; i < ADAGRAD_INPUTS; i++)
        if (shape_count(tensor_shape(call->inputs[i])) != 1)
            return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must have one element",
                          format_input(call, i).text,
                          format_shape(tensor_shape(call->inputs[i])).text);
    for (size_t i = VAR; i < GRAD; i++)
        results[i] = result_update(call->inputs[i]);
    return CLARION_OK;
}

static void compose_adagrad(rule *r, const op_call *call, const step *s)
{
    (void)call;
    rule_formula formula = {
        "sum = grad_sum + grad; squares = grad_sq_sum + grad * grad; "
        "t = where(l1 > 0, sign(sum) * maximum(abs(sum) - l1 * step, 0), sum); "
        "-lr * t / (l2 * step * lr + sqrt(squares)), sum, squares",
        "grad_sum, grad_sq_sum, grad, lr, l1, l2, step",
        s->inputs + GRAD_SUM,
    };
    rule_store(r, (clarion_tensor *[]){s->outputs[0], s->outputs[1], s->outputs[2]}, 3, formula);
}

static clarion_status run_adagrad(const op_call *call)
{
    rule r = rule_begin(call->device);
    step s = {.space = *tensor_shape(call->inputs[VAR])};
    for (size_t i = VAR; i < ADAGRAD_INPUTS; i++)
        s.inputs[i] = i < LR ? call->inputs[i] : rule_reshape(&r, call->inputs[i], &(shape){0});
    for (size_t i = VAR; i < GRAD; i++)
        s.outputs[i] = call->outputs[i];
    step_run(&r, call, &s, compose_adagrad);
    return rule_end(&r);
}

const op_def mul_abs_check_finite_op = {
    OP_ROW(mul_abs_check_finite, DTYPES_FLOAT, 0,
           "whether all of a |b| is finite; a |b|; |b|; 1 / b^2"),
    .inputs = PARAMETERS(TENSOR("a"), TENSOR("b")),
    .attributes = ATTRIBUTES(OUT_DTYPE_ATTRIBUTE),
    .outputs = PARAMETERS(TENSOR("all_finite"), TENSOR("product"), TENSOR("magnitude"),
                          TENSOR("inv_square")),
    .traits = OP_IN_PLACE,
    .plan = plan_check_finite,
    .native = run_check_finite,
};

const op_def adagrad_da_op = {
    OP_ROW(adagrad_da, DTYPES_FLOAT, 0,
           "in place: grad_sum += grad; grad_sq_sum += grad^2; var = -lr t / (l2 step "
           "lr + sqrt(grad_sq_sum)), t = grad_sum moved toward 0 by l1 step"),
    .inputs = PARAMETERS(TENSOR("var"), TENSOR("grad_sum"), TENSOR("grad_sq_sum"), TENSOR("grad"),
                         TENSOR("lr"), TENSOR("l1"), TENSOR("l2"), TENSOR("step")),
    .outputs = PARAMETERS(TENSOR("var"), TENSOR("grad_sum"), TENSOR("grad_sq_sum")),
    .traits = OP_IN_PLACE,
    .plan = plan_adagrad,
    .native = run_adagrad,
};
