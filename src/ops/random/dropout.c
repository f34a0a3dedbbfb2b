/* Dropout and its gradient. */
#include "ops/common/movement.h"
#include "ops/common/sized.h"
#include "ops/families.h"
#include "ops/random/stream.h"

enum { P, IS_TEST, MODE, SEED, OFFSET };
enum { Y, MASK };

/* What training divides the kept elements by. At p = 1 none is kept. */
static double divisor_of(double p, int64_t mode, clarion_dtype dtype)
{
    bool upscales = mode == CLARION_UPSCALE_IN_TRAIN && p < 1;
    return upscales ? rounded_to(dtype_compute(dtype), 1 - p) : 1;
}

static bool is_training(const op_call *call)
{
    return !call->attributes[IS_TEST].scalar.integer;
}

static clarion_status plan_dropout(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, 0, DTYPES_FLOAT));
    TRY(check_probability(call->attributes[P].scalar.real));
    results[Y] = result_like(call->inputs[0]);
    if (!is_training(call))
        return CLARION_OK;
    if (!value_is_set(&call->attributes[SEED]))
        return REFUSE(CLARION_ERR_VALUE, "the attribute seed needs a value in training");
    results[MASK] = result_computed(CLARION_U8, tensor_shape(call->inputs[0]));
    results[MASK].may_skip = true;
    return CLARION_OK;
}

/* All but the views. */
static clarion_dropout_args describe(const op_call *call)
{
    const op_value *a = call->attributes;
    return (clarion_dropout_args){
        .size = sizeof(clarion_dropout_args),
        .seed = (uint64_t)a[SEED].scalar.integer,
        .offset = (uint64_t)a[OFFSET].scalar.integer,
        .threshold = threshold_of(a[P].scalar.real),
        .divisor = divisor_of(a[P].scalar.real, a[MODE].scalar.integer, call->inputs[0]->dtype),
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
    clarion_tensor *x = call->inputs[0];
    clarion_tensor *y = call->outputs[Y];
    if (call->attributes[MODE].scalar.integer == CLARION_UPSCALE_IN_TRAIN) {
        RULE_STEP(r, clarion_cast(r->device, x, x->dtype, &y));
        return;
    }
    clarion_tensor *share = rule_float(r, 1 - call->attributes[P].scalar.real);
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
    TRY(check_input_dtype(call, 0, DTYPES_BOOL | CLARION_DTYPE_BIT(CLARION_U8)));
    TRY(check_input_dtype(call, 1, DTYPES_FLOAT));
    TRY(check_same_shape(call, 0, 1));
    TRY(check_probability(call->attributes[0].scalar.real));
    results[0] = result_like(call->inputs[1]);
    return CLARION_OK;
}

static clarion_status compose_backward(const op_call *call)
{
    clarion_tensor *mask = call->inputs[0];
    clarion_tensor *dy = call->inputs[1];
    double p = call->attributes[0].scalar.real;
    if (p == 1)
        return tensor_fill(call->device, call->outputs[0], clarion_scalar_int(0));

    rule r = rule_begin(call->device);
    clarion_tensor *divisor =
        rule_float(&r, divisor_of(p, call->attributes[1].scalar.integer, dy->dtype));
    RULE_STORE(&r, call->outputs[0], "where(cast(mask, bool), dy / divisor, 0)", mask, dy, divisor);
    return rule_end(&r);
}

static const char *const modes[] = {"upscale_in_train", "downscale_in_infer", NULL};

enum { FORWARD, BACKWARD };

static const op_def ops[] = {
    {
        .info = OP_INFO(CLARION_OP_DROPOUT, "dropout", "random", DTYPES_FLOAT, 0,
                        "x / (1 - p) where U >= p, else +0; downscale_in_infer keeps x in "
                        "training, and infers x (1 - p)"),
        .inputs = ONE_INPUT,
        .attributes = PARAMETERS(ATTRIBUTE("p", FLOAT, "0.5"), ATTRIBUTE("is_test", BOOL, "false"),
                                 CHOICE_ATTRIBUTE("mode", modes, "upscale_in_train"),
                                 OPTIONAL_ATTRIBUTE("seed", INT), ATTRIBUTE("offset", INT, "0")),
        .outputs = PARAMETERS(TENSOR("y"), TENSOR("mask")),
        .traits = OP_IN_PLACE,
        .plan = plan_dropout,
        .native = offer_dropout,
        .rule = compose_dropout,
    },
    {
        .info =
            OP_INFO(CLARION_OP_DROPOUT_BACKWARD, "dropout_backward", "random", DTYPES_FLOAT, 0,
                    "dy / (1 - p) where mask is set, else +0; downscale_in_infer does not divide"),
        .inputs = PARAMETERS(TENSOR("mask"), TENSOR("dy")),
        .attributes = PARAMETERS(ATTRIBUTE("p", FLOAT, "0.5"),
                                 CHOICE_ATTRIBUTE("mode", modes, "upscale_in_train")),
        .outputs = PARAMETERS(TENSOR("dx")),
        .traits = OP_IN_PLACE,
        .plan = plan_backward,
        .rule = compose_backward,
    },
};

const op_family dropout_family = {ops, COUNT_OF(ops)};

static const clarion_dropout_params defaults = {.size = sizeof defaults, .p = 0.5};

void clarion_dropout_params_init(clarion_dropout_params *params, size_t size)
{
    params_init(params, size, &defaults);
}

clarion_status clarion_dropout(clarion_device *device, clarion_tensor *x,
                               const clarion_dropout_params *params, clarion_tensor **y,
                               clarion_tensor **mask)
{
    clarion_dropout_params given = defaults;
    TRY(failing_as(ops[FORWARD].info.name, params_read(params, &given)));
    op_value attributes[] = {
        [P] = value_of_float(given.p),
        [IS_TEST] = value_of_bool(given.is_test),
        [MODE] = value_of_int(given.mode),
        [SEED] = value_of_int((int64_t)given.seed),
        [OFFSET] = value_of_int((int64_t)given.offset),
    };
    clarion_tensor **targets[] = {y, mask};
    op_call call = {&ops[FORWARD], device, &x, 1, attributes, .output_count = COUNT_OF(targets)};
    return op_run(&call, targets);
}

clarion_status clarion_dropout_backward(clarion_device *device, clarion_tensor *mask,
                                        clarion_tensor *dy, double p, clarion_dropout_mode mode,
                                        clarion_tensor **dx)
{
    clarion_tensor *inputs[] = {mask, dy};
    op_value attributes[] = {value_of_float(p), value_of_int(mode)};
    return op_run_one(&ops[BACKWARD], device, inputs, COUNT_OF(inputs), attributes, dx);
}
