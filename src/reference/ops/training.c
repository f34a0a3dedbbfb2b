/* Cross-entropy, as the expectation of -log p under a row's label; and AdamW. */
#include <math.h>

#include "reference/coords.h"
#include "reference/slots.h"

static wide real_at(const clarion_view *view, const coord *c)
{
    return element_load_real(view, coord_offset(view, c));
}

enum { LOGITS, TARGET, DY };

/* The logits of one target. */
typedef struct logit_row {
    const clarion_view *logits;
    coord first;
    size_t axis;
    int64_t classes;
    int64_t label; /* -1 if the row does not count. */
} logit_row;

static logit_row row_of(clarion_queue *queue, const clarion_op_args *args, const coord *c)
{
    const clarion_cross_entropy_params *params = args->params;
    const clarion_view *logits = &args->inputs[LOGITS], *target = &args->inputs[TARGET];
    size_t axis = axis_index(params->axis, logits->rank);
    logit_row row = {logits, .axis = axis, .classes = logits->shape[axis], .label = -1};
    for (size_t k = 0; k < target->rank; k++)
        row.first.at[k + (k >= axis)] = c->at[k];
    int64_t label = element_load(target, coord_offset(target, c)).integer;
    if (label == params->ignore_index)
        return row;
    if (label >= 0 && label < row.classes)
        row.label = label;
    else
        defer_bad_index(queue, args->op, label, row.classes);
    return row;
}

static coord class_at(const logit_row *row, int64_t k)
{
    coord c = row->first;
    c.at[row->axis] = k;
    return c;
}

static wide logit_at(const logit_row *row, int64_t k)
{
    coord c = class_at(row, k);
    return real_at(row->logits, &c);
}

/* -log p[k] = (shift - logits[k]) + log_sum. Any shift will do that keeps exp() in range. */
typedef struct normalizer {
    wide shift, log_sum;
} normalizer;

static normalizer normalizer_of(const logit_row *row)
{
    wide shift = -INFINITY;
    for (int64_t k = 0; k < row->classes; k++)
        shift = fmaxl(shift, logit_at(row, k));
    exact_sum sum = {0};
    for (int64_t k = 0; k < row->classes; k++)
        exact_sum_add(&sum, expl(logit_at(row, k) - shift));
    return (normalizer){shift, logl(exact_sum_total(&sum))};
}

static wide surprise(const logit_row *row, normalizer n, int64_t k)
{
    return (n.shift - logit_at(row, k)) + n.log_sum;
}

static wide loss_of(const logit_row *row, wide smoothing)
{
    if (row->label < 0)
        return 0;
    normalizer n = normalizer_of(row);
    exact_sum loss = {0};
    exact_sum_add(&loss, (1 - smoothing) * surprise(row, n, row->label));
    for (int64_t k = 0; k < row->classes && smoothing > 0; k++)
        exact_sum_add(&loss, smoothing / row->classes * surprise(row, n, k));
    return exact_sum_total(&loss);
}

static int64_t divisor_of(clarion_queue *queue, const clarion_op_args *args)
{
    const clarion_cross_entropy_params *params = args->params;
    int64_t count = 0;
    FOR_EACH_COORD (c, &args->inputs[TARGET])
        count += row_of(queue, args, &c).label >= 0;
    return params->reduction == CLARION_LOSS_MEAN ? count : 1;
}

GENERAL_OP(cross_entropy)
{
    const clarion_cross_entropy_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *target = &args->inputs[TARGET], *loss = args->outputs;
    bool is_reduced = params->reduction != CLARION_LOSS_NONE;
    shape s = is_reduced ? (shape){0} : shape_of_view(target);
    TRY(check_output_shape(loss, &s, error));

    exact_sum total = {0};
    FOR_EACH_COORD (c, target) {
        logit_row row = row_of(queue, args, &c);
        wide value = loss_of(&row, params->label_smoothing);
        if (is_reduced)
            exact_sum_add(&total, value);
        else
            element_store_real(loss, coord_offset(loss, &c), value);
    }
    if (is_reduced)
        element_store_real(loss, loss->offset, exact_sum_total(&total) / divisor_of(queue, args));
    return CLARION_OK;
}

GENERAL_OP(cross_entropy_backward)
{
    const clarion_cross_entropy_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *dy = &args->inputs[DY], *dx = args->outputs;
    shape s = shape_of_view(&args->inputs[LOGITS]);
    TRY(check_output_shape(dx, &s, error));

    int64_t divisor = divisor_of(queue, args);
    wide smoothing = params->label_smoothing;
    FOR_EACH_COORD (c, &args->inputs[TARGET]) {
        logit_row row = row_of(queue, args, &c);
        normalizer n = normalizer_of(&row);
        wide scale = (dy->dtype == CLARION_DTYPE_NONE ? 1 : real_at(dy, &c)) / divisor;
        for (int64_t k = 0; k < row.classes; k++) {
            wide wanted = smoothing / row.classes + (k == row.label ? 1 - smoothing : 0);
            wide slope = expl(-surprise(&row, n, k)) - wanted;
            coord at = class_at(&row, k);
            element_store_real(dx, coord_offset(dx, &at), row.label < 0 ? 0 : scale * slope);
        }
    }
    return CLARION_OK;
}

/* Algorithm 2 of Loshchilov and Hutter, with the decay scaled by the learning rate. */
GENERAL_OP(adamw)
{
    enum { VAR, EXP_AVG, EXP_AVG_SQ, GRAD };
    const clarion_adamw_params *p = args->params;
    DECLINE_UNKNOWN(p);
    const clarion_view *in = args->inputs;
    shape s = shape_of_view(&in[VAR]);
    for (size_t i = VAR; i < GRAD; i++)
        TRY(check_output_shape(&args->outputs[i], &s, error));

    FOR_EACH_COORD (c, &in[VAR]) {
        wide var = real_at(&in[VAR], &c), g = real_at(&in[GRAD], &c);
        wide m = p->beta1 * real_at(&in[EXP_AVG], &c) + (1.0L - p->beta1) * g;
        wide v = p->beta2 * real_at(&in[EXP_AVG_SQ], &c) + (1.0L - p->beta2) * g * g;
        wide m_hat = m / (1 - powl(p->beta1, p->step));
        wide v_hat = v / (1 - powl(p->beta2, p->step));
        wide step = m_hat / (sqrtl(v_hat) + p->eps) + p->weight_decay * var;
        const wide updated[] = {var - p->lr * step, m, v};
        for (size_t i = VAR; i < GRAD; i++)
            element_store_real(&args->outputs[i], coord_offset(&args->outputs[i], &c), updated[i]);
    }
    return CLARION_OK;
}
