/* The five norms and their gradients: what each call means as a norm_form. */
#include <inttypes.h>
#include <string.h>

#include "ops/common/channels.h"
#include "ops/norm/form.h"

enum { MAX_TENSORS = 5 };

/* A call as a form, with the shapes that its parameters and its statistics must have. */
typedef struct norm_call {
    norm_form form;
    shape parameters;
    shape statistics;
} norm_call;

static clarion_status read_channels(const op_call *call, size_t least_rank, clarion_layout order,
                                    norm_call *n)
{
    const shape *x = tensor_shape(call->inputs[0]);
    if (x->rank < least_rank)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, but must have rank %zu or more",
                      format_shape(x).text, least_rank);

    norm_form *form = &n->form;
    form->is_channels_last = order == CLARION_NHWC;
    if (form->is_channels_last) {
        norm_form_merge_axes(form, x, 1, x->rank - 1);
        form->positions = form->channels;
        form->channels = x->sizes[x->rank - 1];
    } else {
        norm_form_merge_axes(form, x, 1, 2);
    }
    form->groups = max_i64(form->channels, 1);
    n->parameters = (shape){1, {form->channels}};
    return CLARION_OK;
}

static clarion_status read_batch(const op_call *call, norm_call *n)
{
    const clarion_batch_norm_params *params = call->params;
    norm_form *form = &n->form;
    TRY(read_channels(call, 2, params->layout, n));
    n->statistics = n->parameters;
    form->momentum = params->momentum;
    form->eps = params->eps;
    form->flags = CLARION_NORM_SPANS_BATCH;

    if (params->use_global_stats || (params->is_test && !params->trainable_statistics)) {
        form->flags |= CLARION_NORM_FROZEN | CLARION_NORM_BY_VARIANCE;
    } else if (params->unbiased_running_var && form->op == CLARION_OP_BATCH_NORM) {
        form->flags |= CLARION_NORM_UNBIASED_VAR;
        if (form->samples * form->positions == 1)
            return REFUSE(CLARION_ERR_VALUE,
                          "x is %s, but unbiased_running_var needs more than one value per channel",
                          format_shape(tensor_shape(call->inputs[0])).text);
    }
    return CLARION_OK;
}

static clarion_status read_trailing_axes(const op_call *call, uint32_t flags, norm_call *n)
{
    const norm_params *params = call->params;
    const shape *x = tensor_shape(call->inputs[0]);
    size_t begin;
    TRY(axis_resolve(params->begin_axis, x->rank, "begin_axis", &begin, last_error()));
    norm_form_merge_axes(&n->form, x, begin, x->rank);
    n->form.groups = 1;
    n->form.eps = params->eps;
    n->form.flags = flags;
    n->statistics = *x;
    n->statistics.rank = begin;
    n->parameters.rank = x->rank - begin;
    memcpy(n->parameters.sizes, x->sizes + begin, n->parameters.rank * sizeof *x->sizes);
    return CLARION_OK;
}

static clarion_status read_layer(const op_call *call, norm_call *n)
{
    return read_trailing_axes(call, CLARION_NORM_BY_VARIANCE, n);
}

static clarion_status read_rms(const op_call *call, norm_call *n)
{
    return read_trailing_axes(call, CLARION_NORM_UNCENTERED, n);
}

static clarion_status read_instance(const op_call *call, norm_call *n)
{
    const norm_params *params = call->params;
    TRY(read_channels(call, 3, CLARION_NCHW, n));
    n->form.eps = params->eps;
    n->statistics = (shape){1, {n->form.samples * n->form.channels}};
    return CLARION_OK;
}

static clarion_status read_group(const op_call *call, norm_call *n)
{
    const norm_params *params = call->params;
    norm_form *form = &n->form;
    TRY(read_channels(call, 2, params->layout, n));
    form->groups = params->groups;
    if (form->groups < 1 || form->channels % form->groups != 0)
        return REFUSE(CLARION_ERR_VALUE,
                      "groups is %" PRId64 ", but must be positive and divide the %" PRId64
                      " channels of x",
                      form->groups, form->channels);
    form->eps = params->eps;
    form->flags = CLARION_NORM_BY_VARIANCE;
    n->statistics = (shape){2, {form->samples, form->groups}};
    return CLARION_OK;
}

/* How an op's attributes are read, and the role of each of its inputs and outputs. */
typedef struct signature {
    clarion_status (*read)(const op_call *call, norm_call *n);
    norm_role inputs[MAX_TENSORS];
    norm_role outputs[MAX_TENSORS];
} signature;

/* clang-format off */
#define FORWARD_ROLES {NORM_X, NORM_SCALE, NORM_BIAS}, {NORM_OUT, NORM_SAVED_MEAN, NORM_SAVED_SPREAD}
#define BACKWARD_ROLES \
    {NORM_X, NORM_DY, NORM_SCALE, NORM_GIVEN_MEAN, NORM_GIVEN_SPREAD}, \
    {NORM_OUT, NORM_DSCALE, NORM_DBIAS}
/* clang-format on */

static const signature batch_norm_signature = {
    read_batch,
    {NORM_X, NORM_RUNNING_MEAN, NORM_RUNNING_VAR, NORM_SCALE, NORM_BIAS},
    {NORM_OUT, NORM_NEW_MEAN, NORM_NEW_VAR, NORM_SAVED_MEAN, NORM_SAVED_SPREAD}};
static const signature layer_norm_signature = {read_layer, FORWARD_ROLES};
static const signature instance_norm_signature = {read_instance, FORWARD_ROLES};
static const signature group_norm_signature = {read_group, FORWARD_ROLES};
static const signature rms_norm_signature = {
    read_rms, {NORM_X, NORM_SCALE}, {NORM_OUT, NORM_SAVED_SPREAD}};
static const signature batch_norm_backward_signature = {read_batch, BACKWARD_ROLES};
static const signature layer_norm_backward_signature = {read_layer, BACKWARD_ROLES};
static const signature instance_norm_backward_signature = {read_instance, BACKWARD_ROLES};
static const signature group_norm_backward_signature = {read_group, BACKWARD_ROLES};
static const signature rms_norm_backward_signature = {
    read_rms, {NORM_X, NORM_DY, NORM_SCALE, NORM_GIVEN_SPREAD}, {NORM_OUT, NORM_DSCALE}};

static const signature *signature_of(const op_call *call)
{
    return call->op->variant;
}

static clarion_status read_call(const op_call *call, norm_call *n)
{
    *n = (norm_call){.form.op = call->op->info.id};
    for (size_t i = 0; i < call->input_count; i++)
        n->form.tensors[signature_of(call)->inputs[i]] = call->inputs[i];
    return signature_of(call)->read(call, n);
}

static clarion_status check_input(const op_call *call, const norm_call *n, size_t index)
{
    norm_role role = signature_of(call)->inputs[index];
    if (role == NORM_DY) {
        TRY(check_same_dtype(call, index, 0));
        return check_same_shape(call, index, 0);
    }
    TRY(norm_check_parameter_dtype(call, index));

    bool is_parameter = role == NORM_SCALE || role == NORM_BIAS;
    const shape *given = tensor_shape(call->inputs[index]);
    const shape *wanted = is_parameter ? &n->parameters : &n->statistics;
    if (shape_equal(given, wanted) ||
        (is_parameter && shape_equal(given, &(shape){1, {n->form.channels}})))
        return CLARION_OK;
    return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but for x of %s it must be %s%s",
                  format_input(call, index).text, format_shape(given).text,
                  format_shape(tensor_shape(call->inputs[0])).text, format_shape(wanted).text,
                  is_parameter && wanted->rank != 1 ? ", or that flattened" : "");
}

static op_result result_of(const norm_call *n, norm_role role)
{
    const clarion_tensor *x = n->form.tensors[NORM_X];
    const clarion_tensor *scale = n->form.tensors[NORM_SCALE];
    bool is_saved = role == NORM_SAVED_MEAN || role == NORM_SAVED_SPREAD;
    if (role == NORM_OUT)
        return result_like(x);
    if (is_saved && n->form.flags & CLARION_NORM_FROZEN)
        return (op_result){.kind = RESULT_ABSENT};

    op_result result = result_computed(dtype_compute(x->dtype), &n->statistics);
    if (role == NORM_DSCALE || role == NORM_DBIAS)
        result = scale ? result_like(scale) : result_computed(result.dtype, &n->parameters);
    result.may_skip = true;
    return result;
}

static clarion_status plan_norm(const op_call *call, op_result *results)
{
    norm_call n;
    TRY(check_input_dtype(call, 0, DTYPES_FLOAT));
    TRY(read_call(call, &n));
    TRY(norm_check_eps(n.form.eps));
    for (size_t i = 1; i < call->input_count; i++)
        if (call->inputs[i])
            TRY(check_input(call, &n, i));
    for (size_t i = 0; i < call->output_count; i++)
        results[i] = result_of(&n, signature_of(call)->outputs[i]);
    return CLARION_OK;
}

/* This is `native`, and there is no `rule`: norm_form_run() tries the slot, and then the rule. */
static clarion_status run_norm(const op_call *call)
{
    norm_call n;
    TRY(read_call(call, &n));
    for (size_t i = 0; i < call->output_count; i++)
        n.form.tensors[signature_of(call)->outputs[i]] = call->outputs[i];
    return norm_form_run(call->device, &n.form);
}

#define EPS(params) ATTRIBUTE(params, eps, FLOAT, DEFAULT("1e-5"))

static const op_attribute batch_attributes[] = {
    ATTRIBUTE(clarion_batch_norm_params, momentum, FLOAT, DEFAULT("0.9")),
    EPS(clarion_batch_norm_params),
    LAYOUT_ATTRIBUTE(clarion_batch_norm_params, "NCHW"),
    ATTRIBUTE(clarion_batch_norm_params, is_test, BOOL, DEFAULT("false")),
    ATTRIBUTE(clarion_batch_norm_params, use_global_stats, BOOL, DEFAULT("false")),
    ATTRIBUTE(clarion_batch_norm_params, trainable_statistics, BOOL, DEFAULT("false")),
    ATTRIBUTE(clarion_batch_norm_params, unbiased_running_var, BOOL, DEFAULT("false")),
    END_OF_ATTRIBUTES,
};
static const op_attribute layer_attributes[] = {
    EPS(norm_params), ATTRIBUTE(norm_params, begin_axis, INT, DEFAULT("1")), END_OF_ATTRIBUTES};
static const op_attribute instance_attributes[] = {EPS(norm_params), END_OF_ATTRIBUTES};
static const op_attribute group_attributes[] = {
    ATTRIBUTE(norm_params, groups, INT, REQUIRED), EPS(norm_params),
    LAYOUT_ATTRIBUTE(norm_params, "NCHW"), END_OF_ATTRIBUTES};
static const op_attribute rms_attributes[] = {
    EPS(norm_params), ATTRIBUTE(norm_params, begin_axis, INT, DEFAULT("-1")), END_OF_ATTRIBUTES};

#define NORM_OP(name, kind, input_list, output_list, formula)                                      \
    {                                                                                              \
        OP_ROW(name, DTYPES_FLOAT, 0, formula),                                                    \
            .inputs = (input_list), .attributes = kind##_attributes, .outputs = (output_list),     \
            .traits = OP_IN_PLACE, .plan = plan_norm, .native = run_norm,                          \
            .variant = &name##_signature,                                                          \
    }

#define FORWARD_OP(name, kind, spread, group)                                                      \
    NORM_OP(name, kind,                                                                            \
            PARAMETERS(TENSOR("x"), OPTIONAL_TENSOR("scale"), OPTIONAL_TENSOR("bias")),            \
            PARAMETERS(TENSOR("y"), TENSOR("mean"), TENSOR(spread)), NORMALISED group)

#define BACKWARD_OP(name, kind, spread, note)                                                      \
    NORM_OP(name, kind,                                                                            \
            PARAMETERS(TENSOR("x"), TENSOR("dy"), OPTIONAL_TENSOR("scale"), TENSOR("mean"),        \
                       TENSOR(spread)),                                                            \
            PARAMETERS(TENSOR("dx"), TENSOR("dscale"), TENSOR("dbias")),                           \
            "dx = r (g - mean(g) - n mean(g n)) over each group of " #kind "_norm, "               \
            "dscale = sum(dy n), dbias = sum(dy); g = dy scale, n = (x - mean) r, r = " note)

#define FROM_VARIANCE "1 / sqrt(variance + eps)"
#define NORMALISED "(x - mean) / sqrt(variance + eps) scale + bias, over "

const op_def batch_norm_op =
    NORM_OP(batch_norm, batch,
            PARAMETERS(TENSOR("x"), TENSOR("running_mean"), TENSOR("running_var"),
                       OPTIONAL_TENSOR("scale"), OPTIONAL_TENSOR("bias")),
            PARAMETERS(TENSOR("y"), TENSOR("new_mean"), TENSOR("new_var"), TENSOR("mean"),
                       TENSOR("inv_std")),
            NORMALISED "each channel; new = momentum running + (1 - momentum) the batch's; "
                       "if frozen, mean and variance are the running ones");

const op_def layer_norm_op =
    FORWARD_OP(layer_norm, layer, "variance", "the axes from begin_axis on");

const op_def instance_norm_op =
    FORWARD_OP(instance_norm, instance, "inv_std", "each channel of each sample");

const op_def group_norm_op =
    FORWARD_OP(group_norm, group, "variance", "each run of C / groups channels of each sample");

const op_def rms_norm_op =
    NORM_OP(rms_norm, rms, PARAMETERS(TENSOR("x"), OPTIONAL_TENSOR("scale")),
            PARAMETERS(TENSOR("y"), TENSOR("inv_rms")),
            "x / sqrt(mean(x^2) + eps) scale, over the axes from begin_axis on");

const op_def batch_norm_backward_op =
    BACKWARD_OP(batch_norm_backward, batch, "spread",
                "spread, the saved inv_std; if frozen, mean and spread are the running ones, "
                "r = 1 / sqrt(spread + eps), and dx = r g");

const op_def layer_norm_backward_op =
    BACKWARD_OP(layer_norm_backward, layer, "variance", FROM_VARIANCE);

const op_def instance_norm_backward_op =
    BACKWARD_OP(instance_norm_backward, instance, "inv_std", "inv_std");

const op_def group_norm_backward_op =
    BACKWARD_OP(group_norm_backward, group, "variance", FROM_VARIANCE);

const op_def rms_norm_backward_op =
    NORM_OP(rms_norm_backward, rms,
            PARAMETERS(TENSOR("x"), TENSOR("dy"), OPTIONAL_TENSOR("scale"), TENSOR("inv_rms")),
            PARAMETERS(TENSOR("dx"), TENSOR("dscale")),
            "dx = inv_rms (g - n mean(g n)) over each group of rms_norm, dscale = sum(dy n); "
            "g = dy scale, n = x inv_rms");
