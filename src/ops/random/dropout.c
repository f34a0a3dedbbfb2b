/* Dropout and its gradient. */
#include "dispatch/params.h"
#include "ops/common/movement.h"
#include "ops/random/stream.h"

enum { Y, MASK };

/* What training divides the kept elements by. At p = 1 none is kept. */
static double divisor_of(double p, clarion_dropout_mode mode, clarion_dtype dtype)
{
    bool upscales = mode == CLARION_UPSCALE_IN_TRAIN && p < 1;
    return upscales ? rounded_to(dtype_compute(dtype), 1 - p) : 1;
}

static bool is_training(const op_call *call)
{
    const clarion_dropout_params *params = call->params;
    return !params->is_test;
}

static clarion_status plan_dropout(const op_call *call, op_result *results)
{
    const clarion_dropout_params *params = call->params;
    TRY(check_input_dtype(call, 0, DTYPES_FLOAT));
    TRY(check_probability(params->p));
    results[Y] = result_like(call->inputs[0]);
    if (!is_training(call))
        return CLARION_OK;
    if (attribute_is_unset(call, &params->seed))
        return REFUSE(CLARION_ERR_VALUE, "the attribute seed needs a value in training");
    results[MASK] = result_computed(CLARION_U8, tensor_shape(call->inputs[0]));
    results[MASK].may_skip = true;
    return CLARION_OK;
}

/* All but the views. */
static clarion_dropout_args describe(const op_call *call)
{
    const clarion_dropout_params *params = call->params;
    return (clarion_dropout_args){
        .size = sizeof(clarion_dropout_args),
        .seed = params->seed,
        .offset = params->offset,
        .threshold = threshold_of(params->p),
        .divisor = divisor_of(params->p, params->mode, call->inputs[0]->dtype),
    };
}

static clarion_status offer_dropout(const op_call *call)
{
    if (!is_training(call))
        return CLARION_DECLINED;
    clarion_view input = tensor_as_view(call->inputs[0]);
    clarion_view output = tensor_as_view(call->outputs[Y]);
    clarion_view mask;
    clarion_dropout_args args = describe(call);
    args.input = &input;
    args.output = &output;
    if (call->outputs[MASK]) {
        mask = tensor_as_view(call->outputs[MASK]);
        args.mask = &mask;
    }
    return CALL_SLOT(call->device, math.dropout, &args);
}

static void compose_inference(rule *r, const op_call *call)
{
    const clarion_dropout_params *params = call->params;
    clarion_tensor *x = call->inputs[0];
    clarion_tensor *y = call->outputs[Y];
    if (params->mode == CLARION_UPSCALE_IN_TRAIN) {
        RULE_STEP(r, clarion_cast(r->device, x, x->dtype, &y));
        return;
    }
    clarion_tensor *share = rule_float(r, 1 - params->p);
    RULE_STORE(r, y, "x * share", x, share);
}

static void compose_training(rule *r, const op_call *call)
{
    clarion_tensor *x = call->inputs[0];
    clarion_dropout_args args = describe(call);
    clarion_tensor *draws = rule_draws(r, args.seed, args.offset, shape_count(tensor_shape(x)));
    clarion_tensor *threshold = rule_int(r, (int64_t)args.threshold);
    clarion_tensor *divisor = rule_float(r, args.divisor);
    clarion_tensor *kept = RULE_EVAL(r, "draws >= threshold", draws, threshold);
    kept = rule_leading(r, kept, tensor_shape(x));
    RULE_STORE(r, call->outputs[Y], "where(kept, x / divisor, 0)", kept, x, divisor);
    if (call->outputs[MASK])
        RULE_STORE(r, call->outputs[MASK], "kept", kept);
}

static clarion_status compose_dropout(const op_call *call)
{
    rule r = rule_begin(call->device);
    (is_training(call) ? compose_training : compose_inference)(&r, call);
    return rule_end(&r);
}

static clarion_status plan_backward(const op_call *call, op_result *results)
{
    const clarion_dropout_params *params = call->params;
    TRY(check_input_dtype(call, 0, DTYPES_BOOL | CLARION_DTYPE_BIT(CLARION_U8)));
    TRY(check_input_dtype(call, 1, DTYPES_FLOAT));
    TRY(check_same_shape(call, 0, 1));
    TRY(check_probability(params->p));
    results[0] = result_like(call->inputs[1]);
    return CLARION_OK;
}

static clarion_status compose_backward(const op_call *call)
{
    const clarion_dropout_params *params = call->params;
    clarion_tensor *mask = call->inputs[0];
    clarion_tensor *dy = call->inputs[1];
    double p = params->p;
    if (p == 1)
        return tensor_fill(call->device, call->outputs[0], clarion_scalar_int(0));

    rule r = rule_begin(call->device);
    clarion_tensor *divisor = rule_float(&r, divisor_of(p, params->mode, dy->dtype));
    RULE_STORE(&r, call->outputs[0], "where(cast(mask, bool), dy / divisor, 0)", mask, dy, divisor);
    return rule_end(&r);
}

static const char *const modes[] = {"upscale_in_train", "downscale_in_infer", NULL};

const op_def dropout_op = {
    OP_ROW(dropout, DTYPES_FLOAT, 0,
           "x / (1 - p) where U >= p, else +0; downscale_in_infer keeps x in "
           "training, and infers x (1 - p)"),
    .inputs = ONE_INPUT,
    .attributes = ATTRIBUTES(ATTRIBUTE(clarion_dropout_params, p, FLOAT, DEFAULT("0.5")),
                             ATTRIBUTE(clarion_dropout_params, is_test, BOOL, DEFAULT("false")),
                             ATTRIBUTE(clarion_dropout_params, mode, CHOICE, CHOICES(modes),
                                       DEFAULT("upscale_in_train")),
                             ATTRIBUTE(clarion_dropout_params, seed, INT, OPTIONAL),
                             ATTRIBUTE(clarion_dropout_params, offset, INT, DEFAULT("0"))),
    .outputs = PARAMETERS(TENSOR("y"), TENSOR("mask")),
    .traits = OP_IN_PLACE,
    .plan = plan_dropout,
    .native = offer_dropout,
    .rule = compose_dropout,
};

const op_def dropout_backward_op = {
    OP_ROW(dropout_backward, DTYPES_FLOAT, 0,
           "dy / (1 - p) where mask is set, else +0; downscale_in_infer does not divide"),
    .inputs = PARAMETERS(TENSOR("mask"), TENSOR("dy")),
    .attributes = ATTRIBUTES(ATTRIBUTE(clarion_dropout_params, p, FLOAT, DEFAULT("0.5")),
                             ATTRIBUTE(clarion_dropout_params, mode, CHOICE, CHOICES(modes),
                                       DEFAULT("upscale_in_train"))),
    .outputs = PARAMETERS(TENSOR("dx")),
    .traits = OP_IN_PLACE,
    .plan = plan_backward,
    .rule = compose_backward,
};

void clarion_dropout_params_init(clarion_dropout_params *params, size_t size)
{
    params_init(&dropout_op, params, size);
}

clarion_status clarion_dropout(clarion_device *device, clarion_tensor *x,
                               const clarion_dropout_params *params, clarion_tensor **y,
                               clarion_tensor **mask)
{
    clarion_dropout_params whole;
    TRY(failing_as(dropout_op.info.name, params_read(&dropout_op, params, &whole)));
    return op_run_listed(&dropout_op, device, &x, &whole, TARGETS(y, mask));
}

clarion_status clarion_dropout_backward(clarion_device *device, clarion_tensor *mask,
                                        clarion_tensor *dy, double p, clarion_dropout_mode mode,
                                        clarion_tensor **dx)
{
    clarion_tensor *inputs[] = {mask, dy};
    clarion_dropout_params params = {.p = p, .mode = mode};
    return op_run_one(&dropout_backward_op, device, inputs, COUNT_OF(inputs), &params, dx);
}
