/* batch_norm_inference, whose parameters may have any shape that broadcasts to x. */
#include "ops/common/step.h"
#include "ops/norm/form.h"

enum { X, MEAN, VARIANCE, OFFSET, SCALE, INPUT_COUNT };

/* Rank 0 counts as [1]. */
static shape shape_of_x(const op_call *call)
{
    const shape *x = tensor_shape(call->inputs[X]);
    return x->rank ? *x : (shape){1, {1}};
}

static clarion_status check_parameter(const op_call *call, size_t index)
{
    shape x = shape_of_x(call);
    const shape *given = tensor_shape(call->inputs[index]);
    const shape *mean = tensor_shape(call->inputs[MEAN]);
    TRY(norm_check_parameter_dtype(call, index));
    if (given->rank != mean->rank)
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but mean is %s; their ranks must match",
                      format_input(call, index).text, format_shape(given).text,
                      format_shape(mean).text);
    if (!shape_broadcasts_to(given, &x))
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, which does not broadcast to x's %s",
                      format_input(call, index).text, format_shape(given).text,
                      format_shape(&x).text);
    return CLARION_OK;
}

static clarion_status plan_inference(const op_call *call, op_result *results)
{
    const norm_params *params = call->params;
    TRY(check_input_dtype(call, X, DTYPES_FLOAT));
    TRY(norm_check_eps(params->eps));
    for (size_t i = MEAN; i < INPUT_COUNT; i++)
        if (call->inputs[i])
            TRY(check_parameter(call, i));

    size_t rank = (size_t)params->rank;
    shape x = shape_of_x(call);
    const shape *mean = tensor_shape(call->inputs[MEAN]);
    if (rank && (x.rank != rank || (mean->rank != 1 && mean->rank != rank)))
        return REFUSE(CLARION_ERR_SHAPE,
                      "x is %s and mean is %s, but x must have rank %zu, and mean that rank or 1",
                      format_shape(&x).text, format_shape(mean).text, rank);
    results[0] = result_like(call->inputs[X]);
    return CLARION_OK;
}

/* Whether all parameters vary along one axis of x and no other, as those of a batch_norm do. */
static bool find_channel_axis(const op_call *call, const shape *x, size_t *axis)
{
    const shape *mean = tensor_shape(call->inputs[MEAN]);
    for (size_t i = VARIANCE; i < INPUT_COUNT; i++)
        if (call->inputs[i] && !shape_equal(tensor_shape(call->inputs[i]), mean))
            return false;
    for (size_t k = 0; k < mean->rank; k++) {
        *axis = x->rank - mean->rank + k;
        if (mean->sizes[k] == shape_count(mean) && mean->sizes[k] == x->sizes[*axis])
            return true;
    }
    return false;
}

static clarion_status run_as_batch_norm(const op_call *call, const shape *x, size_t axis)
{
    const norm_params *params = call->params;
    norm_form form = {
        .op = CLARION_OP_BATCH_NORM_INFERENCE,
        .flags = CLARION_NORM_SPANS_BATCH | CLARION_NORM_FROZEN | CLARION_NORM_BY_VARIANCE,
        .groups = x->sizes[axis],
        .eps = params->eps,
        .tensors =
            {
                [NORM_X] = call->inputs[X],
                [NORM_GIVEN_MEAN] = call->inputs[MEAN],
                [NORM_GIVEN_SPREAD] = call->inputs[VARIANCE],
                [NORM_BIAS] = call->inputs[OFFSET],
                [NORM_SCALE] = call->inputs[SCALE],
                [NORM_OUT] = call->outputs[0],
            },
    };
    norm_form_merge_axes(&form, x, axis, axis + 1);
    return norm_form_run(call->device, &form);
}

static void compose_inference(rule *r, const op_call *call, const step *s)
{
    (void)call;
    clarion_tensor *x = s->inputs[X];
    clarion_tensor *mean = s->inputs[MEAN];
    clarion_tensor *variance = s->inputs[VARIANCE];
    clarion_tensor *offset = s->inputs[OFFSET] ? s->inputs[OFFSET] : rule_float(r, -0.0);
    clarion_tensor *gain = s->inputs[SCALE] ? s->inputs[SCALE] : rule_float(r, 1);
    clarion_tensor *eps = rule_float(r, s->eps);
    RULE_STORE(r, s->outputs[0], "(x - mean) * (gain * rsqrt(variance + eps)) + offset", x, mean,
               gain, variance, eps, offset);
}

static clarion_status run_inference(const op_call *call)
{
    const norm_params *params = call->params;
    step s = {.space = shape_of_x(call), .eps = params->eps};
    size_t axis;
    if (find_channel_axis(call, &s.space, &axis))
        return run_as_batch_norm(call, &s.space, axis);

    rule r = rule_begin(call->device);
    s.inputs[X] = rule_broadcast(&r, call->inputs[X], &s.space);
    for (size_t i = MEAN; i < INPUT_COUNT; i++)
        s.inputs[i] = call->inputs[i];
    s.outputs[0] = rule_broadcast(&r, call->outputs[0], &s.space);
    step_run(&r, call, &s, compose_inference);
    return rule_end(&r);
}

/* Each rank is its own position. */
static const char *const ranks[] = {"any", "1", "2", "3", "4", NULL};

const op_def batch_norm_inference_op = {
    OP_ROW(batch_norm_inference, DTYPES_FLOAT, 0,
           "(x - mean) scale / sqrt(variance + eps) + offset, with broadcasting"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("mean"), TENSOR("variance"), OPTIONAL_TENSOR("offset"),
                         OPTIONAL_TENSOR("scale")),
    .attributes = ATTRIBUTES(ATTRIBUTE(norm_params, eps, FLOAT, DEFAULT("0.001")),
                             ATTRIBUTE(norm_params, rank, CHOICE, CHOICES(ranks), DEFAULT("any"))),
    .outputs = PARAMETERS(TENSOR("y")),
    .traits = OP_IN_PLACE,
    .plan = plan_inference,
    .native = run_inference,
};
