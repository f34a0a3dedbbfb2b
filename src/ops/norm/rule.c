/* The composite rule of every norm. It sees x as [samples, groups, channels of a group, positions].
 */
#include "ops/norm/form.h"

enum { SAMPLES = 1, GROUP_CHANNELS = 4, POSITIONS = 8 };

static uint64_t group_axes(const norm_form *form)
{
    return (form->flags & CLARION_NORM_SPANS_BATCH ? SAMPLES : 0) | GROUP_CHANNELS | POSITIONS;
}

static uint64_t axes_lacking(const norm_form *form, norm_role role)
{
    switch (role) {
    case NORM_X:
    case NORM_DY:
    case NORM_OUT:
        return 0;
    case NORM_SCALE:
    case NORM_BIAS:
    case NORM_DSCALE:
    case NORM_DBIAS:
        return SAMPLES | POSITIONS;
    default:
        return group_axes(form);
    }
}

/* A view that broadcasts against x, or NULL. Splitting an axis never needs a copy. */
static clarion_tensor *operand(rule *r, const norm_form *form, norm_role role)
{
    if (!form->tensors[role])
        return NULL;
    shape s = {4, {form->samples, form->groups, form->channels / form->groups, form->positions}};
    for (size_t axis = 0; axis < s.rank; axis++)
        if (axes_lacking(form, role) >> axis & 1)
            s.sizes[axis] = 1;
    return rule_reshape(r, form->tensors[role], &s);
}

static clarion_tensor *operand_or(rule *r, const norm_form *form, norm_role role, double absent)
{
    return form->tensors[role] ? operand(r, form, role) : rule_float(r, absent);
}

static void store_if_wanted(rule *r, const norm_form *form, norm_role role, clarion_tensor *value)
{
    if (form->tensors[role])
        RULE_STORE(r, operand(r, form, role), "value", value);
}

static clarion_tensor *inverse_root(rule *r, const norm_form *form, clarion_tensor *variance)
{
    clarion_tensor *eps = rule_float(r, form->eps);
    return RULE_EVAL(r, "rsqrt(variance + eps)", variance, eps);
}

typedef struct statistics {
    clarion_tensor *mean, *inv_std;
} statistics;

static statistics read_statistics(rule *r, const norm_form *form)
{
    clarion_tensor *spread = operand(r, form, NORM_GIVEN_SPREAD);
    return (statistics){
        operand_or(r, form, NORM_GIVEN_MEAN, 0),
        form->flags & CLARION_NORM_BY_VARIANCE ? inverse_root(r, form, spread) : spread,
    };
}

static void update_running(rule *r, const norm_form *form, norm_role from, norm_role to,
                           clarion_tensor *batch, double correction)
{
    if (!form->tensors[to])
        return;
    clarion_tensor *old = operand(r, form, from);
    clarion_tensor *kept = rule_float(r, form->momentum);
    clarion_tensor *taken = rule_float(r, (1 - form->momentum) * correction);
    RULE_STORE(r, operand(r, form, to), "kept * old + taken * batch", kept, old, taken, batch);
}

/* The second pass takes out the first one's rounding, so that equal values have variance 0. */
static clarion_tensor *compute_mean(rule *r, uint64_t axes, clarion_tensor *x)
{
    clarion_tensor *rough = RULE_REDUCE(r, CLARION_OP_REDUCE_MEAN, axes, "x", x);
    clarion_tensor *rest = RULE_REDUCE(r, CLARION_OP_REDUCE_MEAN, axes, "x - rough", x, rough);
    return RULE_EVAL(r, "where(rest == rest, rough + rest, rough)", rough, rest);
}

static statistics compute_statistics(rule *r, const norm_form *form, clarion_tensor *x)
{
    uint64_t axes = group_axes(form);
    clarion_tensor *mean =
        form->flags & CLARION_NORM_UNCENTERED ? rule_float(r, 0) : compute_mean(r, axes, x);
    clarion_tensor *variance =
        RULE_REDUCE(r, CLARION_OP_REDUCE_MEAN, axes, "d = x - mean; d * d", x, mean);
    clarion_tensor *inv_std = inverse_root(r, form, variance);

    double count = (double)norm_group_size(form);
    store_if_wanted(r, form, NORM_SAVED_MEAN, mean);
    store_if_wanted(r, form, NORM_SAVED_SPREAD,
                    form->flags & CLARION_NORM_BY_VARIANCE ? variance : inv_std);
    update_running(r, form, NORM_RUNNING_MEAN, NORM_NEW_MEAN, mean, 1);
    update_running(r, form, NORM_RUNNING_VAR, NORM_NEW_VAR, variance,
                   form->flags & CLARION_NORM_UNBIASED_VAR ? count / (count - 1) : 1);
    return (statistics){mean, inv_std};
}

static void compose_forward(rule *r, const norm_form *form)
{
    clarion_tensor *x = operand(r, form, NORM_X);
    statistics s = form->flags & CLARION_NORM_FROZEN ? read_statistics(r, form)
                                                     : compute_statistics(r, form, x);
    clarion_tensor *mean = s.mean;
    clarion_tensor *inv_std = norm_is_singular(form) ? rule_float(r, 0) : s.inv_std;
    clarion_tensor *gain = operand_or(r, form, NORM_SCALE, 1);
    clarion_tensor *bias = operand_or(r, form, NORM_BIAS, -0.0); /* Adding it changes no zero. */
    RULE_STORE(r, operand(r, form, NORM_OUT), "(x - mean) * inv_std * gain + bias", x, mean,
               inv_std, gain, bias);
}

static void compose_backward(rule *r, const norm_form *form)
{
    clarion_tensor *x = operand(r, form, NORM_X);
    clarion_tensor *dy = operand(r, form, NORM_DY);
    clarion_tensor *dx = operand(r, form, NORM_OUT);
    clarion_tensor *gain = operand_or(r, form, NORM_SCALE, 1);
    statistics s = read_statistics(r, form);
    clarion_tensor *mean = s.mean;
    clarion_tensor *inv_std = norm_is_singular(form) ? rule_float(r, 0) : s.inv_std;

    /* These come first, since dx may replace x or dy. */
    if (form->tensors[NORM_DSCALE])
        store_if_wanted(r, form, NORM_DSCALE,
                        RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, SAMPLES | POSITIONS,
                                    "dy * ((x - mean) * inv_std)", dy, x, mean, inv_std));
    if (form->tensors[NORM_DBIAS])
        store_if_wanted(r, form, NORM_DBIAS,
                        RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, SAMPLES | POSITIONS, "dy", dy));
    if (form->flags & CLARION_NORM_FROZEN) {
        RULE_STORE(r, dx, "dy * gain * inv_std", dy, gain, inv_std);
        return;
    }

    uint64_t axes = group_axes(form);
    clarion_tensor *mean_dy =
        form->flags & CLARION_NORM_UNCENTERED
            ? rule_float(r, 0)
            : RULE_REDUCE(r, CLARION_OP_REDUCE_MEAN, axes, "dy * gain", dy, gain);
    clarion_tensor *mean_dy_xhat =
        RULE_REDUCE(r, CLARION_OP_REDUCE_MEAN, axes, "dy * gain * ((x - mean) * inv_std)", dy, gain,
                    x, mean, inv_std);
    RULE_STORE(r, dx, "(dy * gain - mean_dy - (x - mean) * inv_std * mean_dy_xhat) * inv_std", dy,
               gain, mean_dy, x, mean, inv_std, mean_dy_xhat);
}

void norm_form_compose(rule *r, const norm_form *form)
{
    (form->tensors[NORM_DY] ? compose_backward : compose_forward)(r, form);
}
