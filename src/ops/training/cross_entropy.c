/* cross_entropy and its gradient. A *row* is the logits of one target. */
#include "dispatch/params.h"
#include "expression/rule.h"
#include "ops/common/movement.h"

enum { LOGITS, TARGET, DY };

static clarion_status find_class_axis(const op_call *call, size_t *axis)
{
    const clarion_cross_entropy_params *params = call->params;
    const shape *logits = tensor_shape(call->inputs[LOGITS]);
    TRY(axis_resolve(params->axis, logits->rank, "axis", axis, last_error()));
    if (logits->rank == 0 || logits->sizes[*axis] == 0)
        return REFUSE(CLARION_ERR_SHAPE, "logits is %s, but needs an axis with at least one class",
                      format_shape(logits).text);
    return CLARION_OK;
}

static clarion_status plan_loss(const op_call *call, op_result *results)
{
    const clarion_cross_entropy_params *params = call->params;
    const clarion_tensor *logits = call->inputs[LOGITS];
    const shape *target = tensor_shape(call->inputs[TARGET]);
    size_t axis;
    TRY(check_input_dtype(call, LOGITS, DTYPES_FLOAT));
    TRY(check_input_dtype(call, TARGET, DTYPES_INDEX));
    TRY(find_class_axis(call, &axis));
    layout rows = logits->layout;
    layout_remove_axis(&rows, axis);
    if (!shape_equal(target, &rows.shape))
        return REFUSE(CLARION_ERR_SHAPE,
                      "target is %s, but must be %s for logits of %s with classes on axis %zu",
                      format_shape(target).text, format_shape(&rows.shape).text,
                      format_shape(tensor_shape(logits)).text, axis);
    if (!(params->label_smoothing >= 0 && params->label_smoothing <= 1))
        return REFUSE(CLARION_ERR_VALUE, "label_smoothing is %g, but must be from 0 to 1",
                      params->label_smoothing);
    results[0] = result_computed(logits->dtype,
                                 params->reduction == CLARION_LOSS_NONE ? target : &(shape){0});
    return CLARION_OK;
}

static clarion_status plan_gradient(const op_call *call, op_result *results)
{
    const clarion_tensor *dy = call->inputs[DY];
    op_result loss;
    TRY(plan_loss(call, &loss));
    TRY(check_same_dtype(call, DY, LOGITS));
    if (dy && !shape_equal(tensor_shape(dy), &loss.layout.shape))
        return REFUSE(CLARION_ERR_SHAPE, "dy is %s, but the loss is %s",
                      format_shape(tensor_shape(dy)).text, format_shape(&loss.layout.shape).text);
    results[0] = result_like(call->inputs[LOGITS]);
    return CLARION_OK;
}

/* What both rules know of each row. These have the logits' rank, with one class. */
typedef struct row_values {
    clarion_tensor *label;   /* The target: 0 if ignored, and out of gather's range if negative. */
    clarion_tensor *counts;  /* False if the target is ignored, or out of range. */
    clarion_tensor *picked;  /* The label's logit. */
    clarion_tensor *top;     /* The greatest logit. */
    clarion_tensor *sum;     /* Of exp(x - top). */
    clarion_tensor *divisor; /* Of rank 0: how many rows count in a mean, and otherwise 1. */
} row_values;

/* `t` has the target's shape. */
static clarion_tensor *beside_rows(rule *r, clarion_tensor *t, size_t axis)
{
    layout l = t->layout;
    layout_insert_axis(&l, axis, 1, 0);
    return rule_view(r, t, &l);
}

/* The primitive itself, so that a target out of range is reported under this op's name. */
static clarion_status pick_logits(const op_call *call, size_t axis, const row_values *rows)
{
    clarion_view source = tensor_as_view(call->inputs[LOGITS]);
    clarion_view index = tensor_as_view(rows->label);
    clarion_view target = tensor_as_view(rows->picked);
    clarion_gather_args args = {sizeof args, call->op->info.id, (uint32_t)axis, &source, &index,
                                &target};
    return CALL_SLOT(call->device, math.gather, &args);
}

static row_values read_rows(rule *r, const op_call *call, size_t axis)
{
    const clarion_cross_entropy_params *params = call->params;
    clarion_tensor *x = call->inputs[LOGITS];
    shape one_class = *tensor_shape(x);
    one_class.sizes[axis] = 1;
    row_values rows = {.label = rule_create(r, CLARION_I64, &one_class),
                       .counts = rule_create(r, CLARION_BOOL, &one_class),
                       .picked = rule_create(r, x->dtype, &one_class)};

    clarion_tensor *target = beside_rows(r, call->inputs[TARGET], axis);
    clarion_tensor *ignored = rule_int(r, params->ignore_index);
    clarion_tensor *classes = rule_int(r, tensor_shape(x)->sizes[axis]);
    clarion_tensor *count = rule_create(r, CLARION_I64, &(shape){0});
    rule_store(r, (clarion_tensor *[]){rows.label, rows.counts, count}, 3,
               RULE_FORMULA("t = cast(target, i64); "
                            "counts = (t != ignored) & (t >= 0) & (t < classes); "
                            "label = where(t == ignored, 0, where(t < 0, -classes - 1, t)); "
                            "label, counts, reduce_sum(counts)",
                            target, ignored, classes));
    rows.divisor = params->reduction == CLARION_LOSS_MEAN ? count : rule_int(r, 1);
    if (!tensor_is_empty(x))
        RULE_STEP(r, pick_logits(call, axis, &rows));

    clarion_tensor *top = RULE_REDUCE(r, CLARION_OP_REDUCE_MAX, 1U << axis, "x", x);
    rows.sum = RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, 1U << axis, "exp(x - top)", x, top);
    rows.top = top;
    return rows;
}

/* How far below the top a row's logits lie, weighted by its smoothed label. */
static clarion_tensor *smoothed_gap(rule *r, const op_call *call, size_t axis,
                                    const row_values *rows)
{
    const clarion_cross_entropy_params *params = call->params;
    clarion_tensor *x = call->inputs[LOGITS], *top = rows->top, *picked = rows->picked;
    clarion_tensor *gap = RULE_EVAL(r, "top - picked", top, picked);
    /* Without smoothing, a logit of -inf must not make 0 * inf. */
    if (params->label_smoothing == 0)
        return gap;
    clarion_tensor *mean = RULE_REDUCE(r, CLARION_OP_REDUCE_MEAN, 1U << axis, "top - x", top, x);
    clarion_tensor *smoothing = rule_float(r, params->label_smoothing);
    return RULE_EVAL(r, "(1 - smoothing) * gap + smoothing * mean", smoothing, gap, mean);
}

static clarion_status compose_loss(const op_call *call)
{
    const clarion_cross_entropy_params *params = call->params;
    size_t axis;
    TRY(find_class_axis(call, &axis));
    rule r = rule_begin(call->device);
    row_values rows = read_rows(&r, call, axis);
    clarion_tensor *gap = smoothed_gap(&r, call, axis, &rows);
    clarion_tensor *counts = rows.counts, *sum = rows.sum, *divisor = rows.divisor;
    rule_formula losses = RULE_FORMULA("where(counts, gap + log(sum), 0)", counts, gap, sum);
    if (params->reduction == CLARION_LOSS_NONE) {
        rule_store(&r, (clarion_tensor *[]){beside_rows(&r, call->outputs[0], axis)}, 1, losses);
    } else {
        uint64_t all_axes = (1U << tensor_shape(call->inputs[LOGITS])->rank) - 1;
        clarion_tensor *total = rule_reduce(&r, CLARION_OP_REDUCE_SUM, all_axes, losses);
        total = rule_reshape(&r, total, &(shape){0});
        RULE_STORE(&r, call->outputs[0], "total / divisor", total, divisor);
    }
    return rule_end(&r);
}

static clarion_status compose_gradient(const op_call *call)
{
    const clarion_cross_entropy_params *params = call->params;
    size_t axis;
    TRY(find_class_axis(call, &axis));
    clarion_tensor *x = call->inputs[LOGITS], *dy = call->inputs[DY];
    shape row = *tensor_shape(x);
    for (size_t k = 0; k < row.rank; k++)
        row.sizes[k] = k == axis ? row.sizes[k] : 1;

    rule r = rule_begin(call->device);
    row_values rows = read_rows(&r, call, axis);
    if (!dy)
        dy = rule_float(&r, 1);
    else if (params->reduction == CLARION_LOSS_NONE)
        dy = beside_rows(&r, dy, axis);
    rule_formula formula = {
        "p = exp(x - top) / sum - smoothing / classes; "
        "where(counts, where(position == label, p - (1 - smoothing), p) * dy / divisor, 0)",
        "x, dy, label, counts, top, sum, divisor, position, classes, smoothing",
        INPUTS(x, dy, rows.label, rows.counts, rows.top, rows.sum, rows.divisor,
               rule_iota(&r, &row), rule_int(&r, row.sizes[axis]),
               rule_float(&r, params->label_smoothing)),
    };
    rule_store(&r, (clarion_tensor *[]){call->outputs[0]}, 1, formula);
    return rule_end(&r);
}

static const char *const reductions[] = {"mean", "sum", "none", NULL};

static const op_attribute attributes[] = {
    ATTRIBUTE(clarion_cross_entropy_params, axis, INT, DEFAULT("-1")),
    ATTRIBUTE(clarion_cross_entropy_params, ignore_index, INT, DEFAULT("-100")),
    ATTRIBUTE(clarion_cross_entropy_params, label_smoothing, FLOAT, DEFAULT("0")),
    ATTRIBUTE(clarion_cross_entropy_params, reduction, CHOICE, CHOICES(reductions),
              DEFAULT("mean")),
    END_OF_ATTRIBUTES,
};

const op_def cross_entropy_op = {
    OP_ROW(cross_entropy, DTYPES_FLOAT, 0,
           "-sum(q log_softmax(logits)) along axis, q = (1 - label_smoothing) one_hot(target) + "
           "label_smoothing / classes; reduced over the targets that are not ignore_index"),
    .inputs = PARAMETERS(TENSOR("logits"), TENSOR("target")),
    .attributes = attributes,
    .outputs = PARAMETERS(TENSOR("loss")),
    .plan = plan_loss,
    .rule = compose_loss,
};

const op_def cross_entropy_backward_op = {
    OP_ROW(cross_entropy_backward, DTYPES_FLOAT, 0,
           "dy (softmax(logits) - q), with cross_entropy's q, over the number of targets in a "
           "mean; 0 where the target is ignore_index"),
    .inputs = PARAMETERS(TENSOR("logits"), TENSOR("target"), OPTIONAL_TENSOR("dy")),
    .attributes = attributes,
    .outputs = PARAMETERS(TENSOR("dlogits")),
    .traits = OP_IN_PLACE_ON_FIRST,
    .plan = plan_gradient,
    .rule = compose_gradient,
};

void clarion_cross_entropy_params_init(clarion_cross_entropy_params *params, size_t size)
{
    params_init(&cross_entropy_op, params, size);
}

static clarion_status run_typed(const op_def *op, clarion_device *device,
                                clarion_tensor *const *inputs,
                                const clarion_cross_entropy_params *params, clarion_tensor **out)
{
    clarion_cross_entropy_params p;
    TRY(failing_as(op->info.name, params_read(op, params, &p)));
    return op_run_one(op, device, inputs, parameter_count(op->inputs), &p, out);
}

clarion_status clarion_cross_entropy(clarion_device *device, clarion_tensor *logits,
                                     clarion_tensor *target,
                                     const clarion_cross_entropy_params *params,
                                     clarion_tensor **loss)
{
    return run_typed(&cross_entropy_op, device, INPUTS(logits, target), params, loss);
}

clarion_status clarion_cross_entropy_backward(clarion_device *device, clarion_tensor *logits,
                                              clarion_tensor *target, clarion_tensor *dy,
                                              const clarion_cross_entropy_params *params,
                                              clarion_tensor **dlogits)
{
    return run_typed(&cross_entropy_backward_op, device, INPUTS(logits, target, dy), params,
                     dlogits);
}
