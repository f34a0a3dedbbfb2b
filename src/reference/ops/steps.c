/* The fused training steps: elementwise formulas, some of which sum their first result. */
#include <math.h>

#include "reference/elements.h"
#include "reference/slots.h"

enum { MOST_INPUTS = 16, MOST_OUTPUTS = 4 };

/* `in` and `out` are in the order of the op's parameters. */
typedef void (*formula)(const clarion_step_args *args, const wide *in, wide *out);

/* M = N H W */
static wide per_channel(const clarion_step_args *args)
{
    const int64_t *sizes = args->inputs[0].shape;
    return (wide)(sizes[0] * sizes[2] * sizes[3]);
}

static wide gated(wide relu_out, wide value)
{
    return relu_out <= 0 ? 0 : value;
}

static void inference(const clarion_step_args *args, const wide *in, wide *out)
{
    enum { X, MEAN, VARIANCE, OFFSET, SCALE };
    wide y = (in[X] - in[MEAN]) / sqrtl(in[VARIANCE] + args->eps);
    y = args->inputs[SCALE].buffer ? y * in[SCALE] : y;
    out[0] = args->inputs[OFFSET].buffer ? y + in[OFFSET] : y;
}

static void apply(const clarion_step_args *args, const wide *in, wide *out)
{
    enum { BETA, GAMMA, INV_STD, SUM_X, X };
    out[0] = in[BETA] + in[GAMMA] * in[INV_STD] * (in[X] - in[SUM_X] / per_channel(args));
}

static void add_relu_avgpool(const clarion_step_args *args, const wide *in, wide *out)
{
    const int64_t *sizes = args->inputs[0].shape;
    apply(args, in + 1, out);
    wide sum = in[0] + out[0];
    out[0] = gated(sum, sum) / (wide)(sizes[2] * sizes[3]);
}

static void centered_dot(const clarion_step_args *args, const wide *in, wide *out)
{
    enum { DY, X, SUM_X };
    out[0] = in[DY] * (in[X] - in[SUM_X] / per_channel(args));
}

typedef struct norm_values {
    wide var_eps, dot, sum_dy, gamma, inv_std, sum_x, x;
} norm_values;

static wide input_gradient(const clarion_step_args *args, norm_values n, wide g)
{
    wide m = per_channel(args);
    return n.gamma * n.inv_std / m * (m * g - n.sum_dy - (n.x - n.sum_x / m) * n.dot / n.var_eps);
}

static void backward_input(const clarion_step_args *args, const wide *in, wide *out)
{
    enum { VAR_EPS, DOT, SUM_DY, DY, GAMMA, INV_STD, SUM_X, X };
    norm_values n = {in[VAR_EPS], in[DOT], in[SUM_DY], in[GAMMA], in[INV_STD], in[SUM_X], in[X]};
    out[0] = input_gradient(args, n, in[DY]);
}

static void relu_backward_input(const clarion_step_args *args, const wide *in, wide *out)
{
    enum { VAR_EPS, DOT, SUM_DY, GAMMA, INV_STD, SUM_X, X, DY, RELU_OUT };
    norm_values n = {in[VAR_EPS], in[DOT], in[SUM_DY], in[GAMMA], in[INV_STD], in[SUM_X], in[X]};
    out[0] = input_gradient(args, n, gated(in[RELU_OUT], in[DY]));
}

static void dual_backward_input(const clarion_step_args *args, const wide *in, wide *out)
{
    enum { VAR_EPS_A, DOT_A, GAMMA_A, INV_STD_A, SUM_X_A, X_A, SUM_DY };
    enum { VAR_EPS_B = SUM_DY + 1, SUM_X_B, X_B, DOT_B, GAMMA_B, INV_STD_B, DY1, DY2, RELU_OUT };
    norm_values a = {in[VAR_EPS_A], in[DOT_A],   in[SUM_DY], in[GAMMA_A],
                     in[INV_STD_A], in[SUM_X_A], in[X_A]};
    norm_values b = {in[VAR_EPS_B], in[DOT_B],   in[SUM_DY], in[GAMMA_B],
                     in[INV_STD_B], in[SUM_X_B], in[X_B]};
    wide g = gated(in[RELU_OUT], in[DY1] + in[DY2]);
    out[0] = input_gradient(args, a, g);
    out[1] = input_gradient(args, b, g);
}

/* The first result counts the products that are not finite. */
static void check_finite(const clarion_step_args *args, const wide *in, wide *out)
{
    out[1] = in[0] * fabsl(in[1]);
    out[2] = fabsl(in[1]);
    out[3] = 1 / (in[1] * in[1]);
    out[0] =
        !isfinite(scalar_cast(clarion_scalar_float((double)out[1]), args->inputs[0].dtype).real);
}

static void adagrad_da(const clarion_step_args *args, const wide *in, wide *out)
{
    enum { VAR, GRAD_SUM, GRAD_SQ_SUM, GRAD, LR, L1, L2, STEP };
    (void)args;
    wide t = out[GRAD_SUM] = in[GRAD_SUM] + in[GRAD];
    out[GRAD_SQ_SUM] = in[GRAD_SQ_SUM] + in[GRAD] * in[GRAD];
    if (in[L1] > 0) {
        wide excess = fabsl(t) - in[L1] * in[STEP];
        t = t == 0 ? t : copysignl(excess < 0 ? 0 : excess, t);
    }
    out[VAR] = -in[LR] * t / (in[L2] * in[STEP] * in[LR] + sqrtl(out[GRAD_SQ_SUM]));
}

typedef struct definition {
    clarion_op op;
    bool sums; /* Whether the first output is a sum, over the axes where it has size 1. */
    formula compute;
} definition;

static const definition definitions[] = {
    {CLARION_OP_BATCH_NORM_INFERENCE, false, inference},
    {CLARION_OP_BN_APPLY, false, apply},
    {CLARION_OP_BN_ADD_RELU_AVGPOOL, true, add_relu_avgpool},
    {CLARION_OP_BN_CENTERED_DOT, true, centered_dot},
    {CLARION_OP_BN_BACKWARD_INPUT, false, backward_input},
    {CLARION_OP_RELU_BN_BACKWARD_INPUT, false, relu_backward_input},
    {CLARION_OP_RELU_DUAL_BN_BACKWARD_INPUT, false, dual_backward_input},
    {CLARION_OP_MUL_ABS_CHECK_FINITE, true, check_finite},
    {CLARION_OP_ADAGRAD_DA, false, adagrad_da},
};

/* Store one element's results. The first is returned, and not stored if it is summed. */
static wide visit(const clarion_step_args *args, const definition *d, const int64_t *at)
{
    wide in[MOST_INPUTS] = {0};
    wide out[MOST_OUTPUTS] = {0};
    for (size_t i = 0; i < args->input_count; i++)
        if (args->inputs[i].buffer)
            in[i] = element_load_real(&args->inputs[i], at[i]);
    d->compute(args, in, out);
    for (size_t i = d->sums; i < args->output_count; i++)
        element_store_real(&args->outputs[i], at[args->input_count + i], out[i]);
    return out[0];
}

static void run(const clarion_step_args *args, const definition *d)
{
    const clarion_view *views[MOST_INPUTS + MOST_OUTPUTS];
    size_t count = 0;
    for (size_t i = 0; i < args->input_count; i++)
        views[count++] = &args->inputs[args->inputs[i].buffer ? i : 0];
    for (size_t i = 0; i < args->output_count; i++)
        views[count++] = &args->outputs[i];

    const clarion_view *first = &args->outputs[0];
    uint64_t summed = 0;
    for (size_t axis = 0; axis < first->rank && d->sums; axis++)
        summed |= (uint64_t)(first->shape[axis] == 1) << axis;
    walk results;
    walk terms;
    walk_plan(&results, views, count, ~summed);
    walk_plan(&terms, views, count, summed);
    WALK (&results, NULL) {
        exact_sum sum = {0};
        WALK (&terms, &results)
            exact_sum_add(&sum, visit(args, d, terms.at));
        wide total = exact_sum_total(&sum);
        if (d->sums)
            element_store_real(first, results.at[args->input_count],
                               first->dtype == CLARION_BOOL ? total == 0 : total);
    }
}

clarion_status reference_step(clarion_queue *queue, const clarion_step_args *args,
                              clarion_message *error)
{
    (void)queue, (void)error;
    DECLINE_UNKNOWN(args);
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        if (definitions[i].op == args->op) {
            run(args, &definitions[i]);
            return CLARION_OK;
        }
    }
    return CLARION_DECLINED;
}
