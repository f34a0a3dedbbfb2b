#include "ops/norm/form.h"

#include <math.h>

#include "ops/common/movement.h"

clarion_status norm_check_eps(double eps)
{
    if (!(eps >= 0))
        return REFUSE(CLARION_ERR_VALUE, "eps is %g, but must be 0 or more", eps);
    return CLARION_OK;
}

clarion_status norm_check_parameter_dtype(const op_call *call, size_t index)
{
    clarion_dtype dtype = call->inputs[0]->dtype;
    return check_input_dtype(call, index,
                             CLARION_DTYPE_BIT(dtype) | CLARION_DTYPE_BIT(dtype_compute(dtype)));
}

void norm_form_merge_axes(norm_form *form, const shape *x, size_t first, size_t end)
{
    form->samples = form->channels = form->positions = 1;
    for (size_t axis = 0; axis < x->rank; axis++) {
        if (axis < first)
            form->samples *= x->sizes[axis];
        else if (axis < end)
            form->channels *= x->sizes[axis];
        else
            form->positions *= x->sizes[axis];
    }
}

static bool is_activation(norm_role role)
{
    return role == NORM_X || role == NORM_DY || role == NORM_OUT;
}

/* A tensor's layout for the slot: [N, C, S], or a contiguous vector. False if it needs a copy. */
static bool find_slot_layout(const norm_form *form, norm_role role, const layout *l, layout *out)
{
    if (!is_activation(role)) {
        *out = (layout){{1, {shape_count(&l->shape)}}, {1}, l->offset};
        return layout_is_row_major(l);
    }
    if (!form->is_channels_last)
        return layout_reshape(l, &(shape){3, {form->samples, form->channels, form->positions}},
                              out);

    layout last;
    if (!layout_reshape(l, &(shape){3, {form->samples, form->positions, form->channels}}, &last))
        return false;
    *out = (layout){{3, {form->samples, form->channels, form->positions}},
                    {last.strides[0], last.strides[2], last.strides[1]},
                    last.offset};
    return true;
}

static bool may_replace(norm_role output, norm_role input)
{
    return (output == NORM_OUT && is_activation(input)) ||
           (output == NORM_NEW_MEAN && input == NORM_RUNNING_MEAN) ||
           (output == NORM_NEW_VAR && input == NORM_RUNNING_VAR);
}

static bool would_overwrite_an_input(const norm_form *form, norm_role output)
{
    for (norm_role input = 0; input < NORM_OUT; input++)
        if (form->tensors[input] && !may_replace(output, input) &&
            tensors_may_overlap(form->tensors[input], form->tensors[output]))
            return true;
    return false;
}

/*
 * The tensor itself if a slot can take it, and otherwise a dense one to stand in for it. `seen`
 * gets its layout for the slot.
 */
static clarion_tensor *stage(rule *r, const norm_form *form, norm_role role, layout *seen)
{
    clarion_tensor *t = form->tensors[role];
    bool is_statistic = role >= NORM_GIVEN_MEAN && role <= NORM_RUNNING_VAR;
    if (is_statistic)
        t = rule_cast(r, t, dtype_compute(t->dtype));
    if (r->status != CLARION_OK)
        return NULL;

    bool is_output = role >= NORM_OUT;
    if (find_slot_layout(form, role, &t->layout, seen) &&
        !(is_output && would_overwrite_an_input(form, role)))
        return t;
    clarion_tensor *dense = rule_create(r, t->dtype, tensor_shape(t));
    if (dense)
        find_slot_layout(form, role, &dense->layout, seen);
    if (!is_output)
        RULE_STEP(r, tensor_copy(r->device, dense, t));
    return dense;
}

static clarion_status offer_to_slot(clarion_device *device, const norm_form *form)
{
    clarion_view room[NORM_ROLE_COUNT];
    const clarion_view *views[NORM_ROLE_COUNT] = {NULL};
    for (norm_role role = 0; role < NORM_ROLE_COUNT; role++) {
        if (form->tensors[role]) {
            room[role] = tensor_as_view(form->tensors[role]);
            views[role] = &room[role];
        }
    }
    bool are_given = views[NORM_GIVEN_SPREAD];
    clarion_norm_args args = {
        .size = sizeof args,
        .op = form->op,
        .flags = form->flags,
        .groups = form->groups,
        .eps = form->eps,
        .momentum = form->momentum,
        .x = views[NORM_X],
        .dy = views[NORM_DY],
        .out = views[NORM_OUT],
        .scale = views[NORM_SCALE],
        .bias = views[NORM_BIAS],
        .mean = views[are_given ? NORM_GIVEN_MEAN : NORM_SAVED_MEAN],
        .spread = views[are_given ? NORM_GIVEN_SPREAD : NORM_SAVED_SPREAD],
        .dscale = views[NORM_DSCALE],
        .dbias = views[NORM_DBIAS],
        .running_mean = views[NORM_RUNNING_MEAN],
        .running_var = views[NORM_RUNNING_VAR],
        .new_mean = views[NORM_NEW_MEAN],
        .new_var = views[NORM_NEW_VAR],
    };
    return CALL_SLOT(device, norm.normalize, &args);
}

static clarion_status offer_or_compose(clarion_device *device, const norm_form *form)
{
    clarion_status status = norm_is_singular(form) ? CLARION_DECLINED : offer_to_slot(device, form);
    if (status != CLARION_DECLINED)
        return status;
    rule r = rule_begin(device);
    norm_form_compose(&r, form);
    return rule_end(&r);
}

/* `from` holds the values of each output that was written elsewhere, and is NULL for the rest. */
static void copy_back(rule *r, const norm_form *form, clarion_tensor *const *from)
{
    for (norm_role role = NORM_OUT; role < NORM_ROLE_COUNT; role++)
        if (form->tensors[role] && from[role] && from[role] != form->tensors[role])
            RULE_STEP(r, tensor_copy(r->device, form->tensors[role], from[role]));
}

static void run_staged(rule *r, const norm_form *form)
{
    clarion_tensor *staged[NORM_ROLE_COUNT] = {NULL};
    clarion_tensor views[NORM_ROLE_COUNT]; /* They borrow the storage of those. */
    norm_form for_slot = *form;
    for (norm_role role = 0; role < NORM_ROLE_COUNT; role++) {
        layout seen;
        clarion_tensor *t = form->tensors[role] ? stage(r, form, role, &seen) : NULL;
        staged[role] = t;
        if (t) {
            views[role] = tensor_alias(t, &seen);
            for_slot.tensors[role] = &views[role];
        }
    }
    RULE_STEP(r, offer_or_compose(r->device, &for_slot));
    copy_back(r, form, staged);
}

/* With no x, sums are 0 and statistics are NaN. */
static void run_empty(rule *r, const norm_form *form)
{
    for (norm_role role = NORM_DSCALE; role <= NORM_SAVED_SPREAD; role++) {
        clarion_scalar value = clarion_scalar_float(role < NORM_SAVED_MEAN ? 0 : NAN);
        if (form->tensors[role])
            RULE_STEP(r, tensor_fill(r->device, form->tensors[role], value));
    }
}

/* For a running statistic that passes through unchanged: a copy, since the op may overwrite it. */
static clarion_tensor *copy_running_statistic(rule *r, clarion_tensor *old,
                                              const clarion_tensor *output)
{
    if (!output || old == output || tensor_is_empty(old))
        return NULL;
    clarion_tensor *copy = rule_create(r, output->dtype, tensor_shape(old));
    RULE_STEP(r, clarion_cast(r->device, old, output->dtype, &copy));
    return copy;
}

clarion_status norm_form_run(clarion_device *device, const norm_form *form)
{
    rule r = rule_begin(device);
    bool is_empty = tensor_is_empty(form->tensors[NORM_X]);
    bool is_frozen = form->flags & CLARION_NORM_FROZEN;
    norm_form rest = *form;
    clarion_tensor **t = rest.tensors;
    clarion_tensor *unchanged[NORM_ROLE_COUNT] = {NULL};
    if (t[NORM_RUNNING_MEAN] && (is_empty || is_frozen)) {
        unchanged[NORM_NEW_MEAN] =
            copy_running_statistic(&r, t[NORM_RUNNING_MEAN], t[NORM_NEW_MEAN]);
        unchanged[NORM_NEW_VAR] = copy_running_statistic(&r, t[NORM_RUNNING_VAR], t[NORM_NEW_VAR]);
        t[NORM_GIVEN_MEAN] = t[NORM_RUNNING_MEAN];
        t[NORM_GIVEN_SPREAD] = t[NORM_RUNNING_VAR];
        t[NORM_RUNNING_MEAN] = t[NORM_RUNNING_VAR] = t[NORM_NEW_MEAN] = t[NORM_NEW_VAR] = NULL;
    }
    (is_empty ? run_empty : run_staged)(&r, &rest);
    copy_back(&r, form, unchanged);
    return rule_end(&r);
}
