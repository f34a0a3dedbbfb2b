/* A step of AdamW. */
#include <inttypes.h>
#include <math.h>

#include "dispatch/params.h"
#include "expression/rule.h"

enum { VAR, EXP_AVG, EXP_AVG_SQ, GRAD };

static clarion_status check_setting(const char *name, double value, double limit)
{
    if (!(value >= 0 && value < limit))
        return REFUSE(CLARION_ERR_VALUE, "%s is %g, but must be at least 0 and less than %g", name,
                      value, limit);
    return CLARION_OK;
}

static clarion_status check_settings(const clarion_adamw_params *p)
{
    if (p->step < 1)
        return REFUSE(CLARION_ERR_VALUE, "step is %" PRId64 ", but steps count from 1", p->step);
    TRY(check_setting("lr", p->lr, INFINITY));
    TRY(check_setting("beta1", p->beta1, 1));
    TRY(check_setting("beta2", p->beta2, 1));
    TRY(check_setting("eps", p->eps, INFINITY));
    return check_setting("weight_decay", p->weight_decay, INFINITY);
}

static clarion_status plan_adamw(const op_call *call, op_result *results)
{
    clarion_dtype dtype = call->inputs[VAR]->dtype;
    TRY(check_input_dtype(call, VAR, DTYPES_FLOAT));
    for (size_t i = EXP_AVG; i <= GRAD; i++) {
        TRY(check_input_dtype(call, i,
                              CLARION_DTYPE_BIT(dtype) | CLARION_DTYPE_BIT(dtype_compute(dtype))));
        TRY(check_same_shape(call, i, VAR));
    }
    for (size_t i = VAR; i < GRAD; i++)
        results[i] = result_update(call->inputs[i]);
    return check_settings(call->params);
}

/* The host folds all that is made of settings alone, in f64. */
static clarion_status compose_adamw(const op_call *call)
{
    const clarion_adamw_params *p = call->params;
    rule r = rule_begin(call->device);
    rule_formula formula = {
        "m = beta1 * exp_avg + (1 - beta1) * grad; "
        "v = beta2 * exp_avg_sq + (1 - beta2) * grad * grad; "
        "spread = sqrt(v) * (1 / sqrt(1 - beta2 ** step)) + eps; "
        "var * (1 - lr * weight_decay) - lr / (1 - beta1 ** step) * (m / spread), m, v",
        "var, exp_avg, exp_avg_sq, grad, step, lr, beta1, beta2, eps, weight_decay",
        INPUTS(call->inputs[VAR], call->inputs[EXP_AVG], call->inputs[EXP_AVG_SQ],
               call->inputs[GRAD], rule_int(&r, p->step), rule_float(&r, p->lr),
               rule_float(&r, p->beta1), rule_float(&r, p->beta2), rule_float(&r, p->eps),
               rule_float(&r, p->weight_decay)),
    };
    clarion_tensor *outputs[] = {call->outputs[VAR], call->outputs[EXP_AVG],
                                 call->outputs[EXP_AVG_SQ]};
    rule_store(&r, outputs, COUNT_OF(outputs), formula);
    return rule_end(&r);
}

const op_def adamw_op = {
    OP_ROW(adamw, DTYPES_FLOAT, 0,
           "in place: exp_avg and exp_avg_sq move toward grad and grad^2, by 1 - beta1 and "
           "1 - beta2; var = var (1 - lr weight_decay) - lr m / (sqrt(v) + eps), where m and v are "
           "the two averages over 1 - beta^step"),
    .inputs = PARAMETERS(TENSOR("var"), TENSOR("exp_avg"), TENSOR("exp_avg_sq"), TENSOR("grad")),
    .attributes = ATTRIBUTES(ATTRIBUTE(clarion_adamw_params, step, INT, DEFAULT("1")),
                             ATTRIBUTE(clarion_adamw_params, lr, FLOAT, DEFAULT("0.001")),
                             ATTRIBUTE(clarion_adamw_params, beta1, FLOAT, DEFAULT("0.9")),
                             ATTRIBUTE(clarion_adamw_params, beta2, FLOAT, DEFAULT("0.999")),
                             ATTRIBUTE(clarion_adamw_params, eps, FLOAT, DEFAULT("1e-8")),
                             ATTRIBUTE(clarion_adamw_params, weight_decay, FLOAT, DEFAULT("0.01"))),
    .outputs = PARAMETERS(TENSOR("var"), TENSOR("exp_avg"), TENSOR("exp_avg_sq")),
    .traits = OP_IN_PLACE,
    .plan = plan_adamw,
    .rule = compose_adamw,
};

void clarion_adamw_params_init(clarion_adamw_params *params, size_t size)
{
    params_init(&adamw_op, params, size);
}

clarion_status clarion_adamw(clarion_device *device, clarion_tensor *var, clarion_tensor *exp_avg,
                             clarion_tensor *exp_avg_sq, clarion_tensor *grad,
                             const clarion_adamw_params *params)
{
    clarion_adamw_params p;
    TRY(failing_as(adamw_op.info.name, params_read(&adamw_op, params, &p)));
    return op_run_listed(&adamw_op, device, INPUTS(var, exp_avg, exp_avg_sq, grad), &p,
                         TARGETS(NULL, NULL, NULL));
}
