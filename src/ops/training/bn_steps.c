/*
 * The fused batch-norm steps. Their rules first work out what is constant in a channel, and then
 * make one pass over the activations.
 */
#include <string.h>

#include "core/options.h"
#include "ops/common/channels.h"
#include "ops/common/step.h"

enum { N, C, H, W, RANK };

static const op_attribute in_compute_type[] = {LAYOUT_ATTRIBUTE(step_params, "NHWC"),
                                               END_OF_ATTRIBUTES};
static const op_attribute in_any_dtype[] = {LAYOUT_ATTRIBUTE(step_params, "NHWC"),
                                            OUT_DTYPE_ATTRIBUTE, END_OF_ATTRIBUTES};

/* The position of the input called `stem` and then `suffix`, or past the last if there is none. */
static size_t find_input(const op_call *call, const char *stem, const char *suffix)
{
    size_t length = strlen(stem);
    size_t index = 0;
    for (; index < call->input_count; index++) {
        const char *name = call->op->inputs[index].name;
        if (strncmp(name, stem, length) == 0 && strcmp(name + length, suffix) == 0)
            break;
    }
    return index;
}

/* The activation that the others must match. */
static size_t find_model(const op_call *call)
{
    return find_input(call, "x", call->output_count == 2 ? "_a" : "");
}

static bool is_activation(const op_call *call, size_t index)
{
    static const char *const names[] = {"x",   "x_a",      "x_b",      "dy", "dy1",
                                        "dy2", "residual", "relu_out", NULL};
    size_t unused;
    return choice_find(names, call->op->inputs[index].name, &unused);
}

/* An activation's layout, with its axes in the order N, C, H, W. */
static layout channels_first(const op_call *call, const clarion_tensor *t)
{
    const step_params *params = call->params;
    return image_channels_first(t, params->layout);
}

static clarion_status check_vector(const op_call *call, size_t index, const clarion_tensor *x,
                                   const shape *wanted)
{
    const step_params *params = call->params;
    const shape *given = tensor_shape(call->inputs[index]);
    TRY(check_input_dtype(call, index, CLARION_DTYPE_BIT(dtype_compute(x->dtype))));
    if (!shape_equal(given, wanted))
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but for %s activations of %s it must be %s",
                      format_input(call, index).text, format_shape(given).text,
                      channel_layouts[params->layout], format_shape(tensor_shape(x)).text,
                      format_shape(wanted).text);
    return CLARION_OK;
}

static clarion_status plan_step(const op_call *call, op_result *results)
{
    clarion_op id = call->op->info.id;
    size_t model = find_model(call);
    const clarion_tensor *x = call->inputs[model];
    TRY(check_input_dtype(call, model, DTYPES_FLOAT));
    if (tensor_shape(x)->rank != RANK)
        return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must have rank 4",
                      format_input(call, model).text, format_shape(tensor_shape(x)).text);

    shape space = channels_first(call, x).shape;
    shape vector = {1, {space.sizes[C]}};
    for (size_t i = 0; i < call->input_count; i++) {
        if (is_activation(call, i)) {
            TRY(check_same_dtype(call, i, model));
            TRY(check_same_shape(call, i, model));
        } else {
            TRY(check_vector(call, i, x, &vector));
        }
    }

    clarion_dtype dtype = dtype_compute(x->dtype);
    if (call->op->attributes == in_any_dtype)
        TRY(step_out_dtype(call, x->dtype, &dtype));
    shape result = id == CLARION_OP_BN_CENTERED_DOT ? vector : *tensor_shape(x);
    if (id == CLARION_OP_BN_ADD_RELU_AVGPOOL)
        result = (shape){2, {space.sizes[N], space.sizes[C]}};
    for (size_t i = 0; i < call->output_count; i++)
        results[i] = result_computed(dtype, &result);
    return CLARION_OK;
}

static clarion_tensor *input(const op_call *call, const step *s, const char *stem,
                             const char *suffix)
{
    return s->inputs[find_input(call, stem, suffix)];
}

static clarion_tensor *count_per_channel(rule *r, const step *s)
{
    return rule_float(r, (double)(s->space.sizes[N] * s->space.sizes[H] * s->space.sizes[W]));
}

static void compose_forward(rule *r, const op_call *call, const step *s)
{
    clarion_tensor *x = input(call, s, "x", "");
    clarion_tensor *sum_x = input(call, s, "sum_x", "");
    clarion_tensor *inv_std = input(call, s, "inv_std", "");
    clarion_tensor *gamma = input(call, s, "gamma", "");
    clarion_tensor *beta = input(call, s, "beta", "");
    clarion_tensor *count = count_per_channel(r, s);
    clarion_tensor *mean = rule_create(r, sum_x->dtype, tensor_shape(sum_x));
    clarion_tensor *gain = rule_create(r, sum_x->dtype, tensor_shape(sum_x));
    rule_store(r, (clarion_tensor *[]){mean, gain}, 2,
               RULE_FORMULA("sum_x / count, gamma * inv_std", sum_x, count, gamma, inv_std));
    if (call->op->info.id == CLARION_OP_BN_APPLY) {
        RULE_STORE(r, s->outputs[0], "(x - mean) * gain + beta", x, mean, gain, beta);
        return;
    }

    clarion_tensor *residual = input(call, s, "residual", "");
    clarion_tensor *pooled =
        RULE_REDUCE(r, CLARION_OP_REDUCE_MEAN, 1 << H | 1 << W,
                    "relu((x - mean) * gain + beta + residual)", x, mean, gain, beta, residual);
    RULE_STORE(r, s->outputs[0], "pooled", pooled);
}

static void compose_dot(rule *r, const op_call *call, const step *s)
{
    clarion_tensor *x = input(call, s, "x", "");
    clarion_tensor *dy = input(call, s, "dy", "");
    clarion_tensor *sum_x = input(call, s, "sum_x", "");
    clarion_tensor *count = count_per_channel(r, s);
    clarion_tensor *mean = RULE_EVAL(r, "sum_x / count", sum_x, count);
    RULE_STORE(r, s->outputs[0], "reduce_sum(dy * (x - mean), axes=[0, 2, 3], keepdim=true)", dy, x,
               mean);
}

/* What B(g) needs of one norm, in the order of TERM_NAMES. */
enum { MEAN, X_WEIGHT, GAIN, MEAN_DY, X, TERM_COUNT };
#define TERM_NAMES(norm)                                                                           \
    "mean" norm ", x_weight" norm ", gain" norm ", mean_dy" norm ", x" norm ", "
#define B_OF_G(norm)                                                                               \
    "(g - mean_dy" norm " - (x" norm " - mean" norm ") * x_weight" norm ") * gain" norm

static void find_terms(rule *r, const op_call *call, const step *s, const char *norm,
                       clarion_tensor *terms[TERM_COUNT])
{
    clarion_tensor *sum_x = input(call, s, "sum_x", norm);
    clarion_tensor *dot = input(call, s, "dot", norm);
    clarion_tensor *var_eps = input(call, s, "var_eps", norm);
    clarion_tensor *gamma = input(call, s, "gamma", norm);
    clarion_tensor *inv_std = input(call, s, "inv_std", norm);
    clarion_tensor *sum_dy = input(call, s, "sum_dy", "");
    clarion_tensor *count = count_per_channel(r, s);
    for (size_t i = MEAN; i < X; i++)
        terms[i] = rule_create(r, sum_x->dtype, tensor_shape(sum_x));
    rule_store(r, terms, X,
               RULE_FORMULA("sum_x / count, dot / count / var_eps, gamma * inv_std, sum_dy / count",
                            sum_x, count, dot, var_eps, gamma, inv_std, sum_dy));
    terms[X] = input(call, s, "x", norm);
}

static void compose_backward(rule *r, const op_call *call, const step *s)
{
    clarion_tensor *operands[TERM_COUNT + 2];
    find_terms(r, call, s, "", operands);
    operands[TERM_COUNT] = input(call, s, "dy", "");
    rule_formula formula = {B_OF_G(""), TERM_NAMES("") "g", operands};
    if (call->op->info.id == CLARION_OP_RELU_BN_BACKWARD_INPUT) {
        operands[TERM_COUNT + 1] = input(call, s, "relu_out", "");
        formula.text = "g = relu_backward(relu_out, dy); " B_OF_G("");
        formula.names = TERM_NAMES("") "dy, relu_out";
    }
    rule_store(r, (clarion_tensor *[]){s->outputs[0]}, 1, formula);
}

static void compose_dual_backward(rule *r, const op_call *call, const step *s)
{
    clarion_tensor *operands[2 * TERM_COUNT + 3];
    clarion_tensor **gradients = operands + TERM_COUNT + TERM_COUNT;
    find_terms(r, call, s, "_a", operands);
    find_terms(r, call, s, "_b", operands + TERM_COUNT);
    gradients[0] = input(call, s, "dy1", "");
    gradients[1] = input(call, s, "dy2", "");
    gradients[2] = input(call, s, "relu_out", "");
    rule_formula formula = {
        "g = relu_backward(relu_out, dy1 + dy2); " B_OF_G("_a") ", " B_OF_G("_b"),
        TERM_NAMES("_a") TERM_NAMES("_b") "dy1, dy2, relu_out",
        operands,
    };
    rule_store(r, (clarion_tensor *[]){s->outputs[0], s->outputs[1]}, 2, formula);
}

/* A tensor of [C], of [N, C] or of an activation's shape, seen along N, C, H and W. */
static clarion_tensor *along_nchw(rule *r, const op_call *call, clarion_tensor *t)
{
    const shape *s = tensor_shape(t);
    if (s->rank != RANK)
        return rule_reshape(
            r, t, &(shape){RANK, {s->rank == 2 ? s->sizes[0] : 1, s->sizes[s->rank - 1], 1, 1}});
    layout l = channels_first(call, t);
    return rule_view(r, t, &l);
}

static step_rule rule_of(clarion_op id)
{
    switch (id) {
    case CLARION_OP_BN_CENTERED_DOT:
        return compose_dot;
    case CLARION_OP_BN_BACKWARD_INPUT:
    case CLARION_OP_RELU_BN_BACKWARD_INPUT:
        return compose_backward;
    case CLARION_OP_RELU_DUAL_BN_BACKWARD_INPUT:
        return compose_dual_backward;
    default:
        return compose_forward;
    }
}

static clarion_status run_step(const op_call *call)
{
    rule r = rule_begin(call->device);
    step s = {.space = channels_first(call, call->inputs[find_model(call)]).shape};
    for (size_t i = 0; i < call->input_count; i++)
        s.inputs[i] = along_nchw(&r, call, call->inputs[i]);
    for (size_t i = 0; i < call->output_count; i++)
        s.outputs[i] = along_nchw(&r, call, call->outputs[i]);
    step_run(&r, call, &s, rule_of(call->op->info.id));
    return rule_end(&r);
}

#define STEP_OP(name, op_traits, attribute_list, output_list, formula, ...)                        \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula),                                                    \
            .inputs = PARAMETERS(__VA_ARGS__), .attributes = (attribute_list),                     \
            .outputs = (output_list), .traits = (op_traits), .plan = plan_step,                    \
            .native = run_step,                                                                    \
    }

#define M_TEXT ", M = N H W"
#define F_TEXT "beta + gamma inv_std (x - sum_x / M)"
#define B_TEXT "gamma inv_std / M (M g - sum_dy - (x - sum_x / M) dot / var_eps)"

const op_def bn_apply_op =
    STEP_OP(bn_apply, OP_IN_PLACE, in_compute_type, PARAMETERS(TENSOR("y")), F_TEXT M_TEXT,
            TENSOR("beta"), TENSOR("gamma"), TENSOR("inv_std"), TENSOR("sum_x"), TENSOR("x"));

const op_def bn_add_relu_avgpool_op =
    STEP_OP(bn_add_relu_avgpool, 0, in_any_dtype, PARAMETERS(TENSOR("y")),
            "the mean over H and W of relu(residual + " F_TEXT ")" M_TEXT, TENSOR("residual"),
            TENSOR("beta"), TENSOR("gamma"), TENSOR("inv_std"), TENSOR("sum_x"), TENSOR("x"));

const op_def bn_centered_dot_op =
    STEP_OP(bn_centered_dot, 0, in_compute_type, PARAMETERS(TENSOR("dot")),
            "the sum over N, H and W of dy (x - sum_x / M)" M_TEXT, TENSOR("dy"), TENSOR("x"),
            TENSOR("sum_x"));

const op_def bn_backward_input_op =
    STEP_OP(bn_backward_input, OP_IN_PLACE, in_any_dtype, PARAMETERS(TENSOR("dx")),
            B_TEXT ", g = dy" M_TEXT, TENSOR("var_eps"), TENSOR("dot"), TENSOR("sum_dy"),
            TENSOR("dy"), TENSOR("gamma"), TENSOR("inv_std"), TENSOR("sum_x"), TENSOR("x"));

const op_def relu_bn_backward_input_op =
    STEP_OP(relu_bn_backward_input, OP_IN_PLACE, in_any_dtype, PARAMETERS(TENSOR("dx")),
            B_TEXT ", g = relu_backward(relu_out, dy)" M_TEXT, TENSOR("var_eps"), TENSOR("dot"),
            TENSOR("sum_dy"), TENSOR("gamma"), TENSOR("inv_std"), TENSOR("sum_x"), TENSOR("x"),
            TENSOR("dy"), TENSOR("relu_out"));

const op_def relu_dual_bn_backward_input_op = STEP_OP(
    relu_dual_bn_backward_input, OP_IN_PLACE, in_any_dtype,
    PARAMETERS(TENSOR("dx_a"), TENSOR("dx_b")),
    B_TEXT " for a and for b, g = relu_backward(relu_out, dy1 + dy2)" M_TEXT, TENSOR("var_eps_a"),
    TENSOR("dot_a"), TENSOR("gamma_a"), TENSOR("inv_std_a"), TENSOR("sum_x_a"), TENSOR("x_a"),
    TENSOR("sum_dy"), TENSOR("var_eps_b"), TENSOR("sum_x_b"), TENSOR("x_b"), TENSOR("dot_b"),
    TENSOR("gamma_b"), TENSOR("inv_std_b"), TENSOR("dy1"), TENSOR("dy2"), TENSOR("relu_out"));
