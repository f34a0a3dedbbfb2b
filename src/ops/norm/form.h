/* Every norm and its gradient in one form: that of clarion_norm_args, with tensors for views. */
#ifndef OPS_NORM_FORM_H
#define OPS_NORM_FORM_H

#include <float.h>

#include "expression/rule.h"

/* The params of every norm but batch_norm and its gradient. Each uses the fields that it needs. */
typedef struct norm_params {
    double eps;
    int64_t begin_axis;
    int64_t groups;
    clarion_layout layout;
    int64_t rank;
} norm_params;

/* A *spread* is the variance with CLARION_NORM_BY_VARIANCE, and otherwise inv_std. */
typedef enum norm_role {
    /* Inputs. */
    NORM_X,
    NORM_DY,
    NORM_SCALE,
    NORM_BIAS,
    NORM_GIVEN_MEAN,
    NORM_GIVEN_SPREAD,
    NORM_RUNNING_MEAN,
    NORM_RUNNING_VAR,
    /* Outputs. */
    NORM_OUT,
    NORM_DSCALE,
    NORM_DBIAS,
    NORM_SAVED_MEAN,
    NORM_SAVED_SPREAD,
    NORM_NEW_MEAN,
    NORM_NEW_VAR,
    NORM_ROLE_COUNT
} norm_role;

typedef struct norm_form {
    clarion_op op;
    uint32_t flags; /* CLARION_NORM_* bits. */
    int64_t samples, channels, positions;
    bool is_channels_last; /* Whether x's axes are in the order samples, positions, channels. */
    int64_t groups;
    double eps, momentum;
    clarion_tensor *tensors[NORM_ROLE_COUNT]; /* NULL where absent, or not wanted. */
} norm_form;

/* M: the elements of a group. */
static inline int64_t norm_group_size(const norm_form *form)
{
    int64_t samples = form->flags & CLARION_NORM_SPANS_BATCH ? form->samples : 1;
    return samples * (form->channels / form->groups) * form->positions;
}

/*
 * A group of one element gives the bias, and has no gradient. The formula agrees, unless eps is too
 * small to keep inv_std finite: then it makes 0 times infinity.
 */
static inline bool norm_is_singular(const norm_form *form)
{
    return !(form->flags & (CLARION_NORM_FROZEN | CLARION_NORM_UNCENTERED)) &&
           form->eps < FLT_MIN && norm_group_size(form) == 1;
}

/* See x as `channels` from axis `first` up to `end`, with samples before and positions after. */
void norm_form_merge_axes(norm_form *form, const shape *x, size_t first, size_t end);

/*
 * Queue it, natively or by its rule. Its tensors may have any shapes with the right counts, and an
 * output may be exactly any input.
 */
clarion_status norm_form_run(clarion_device *device, const norm_form *form);

/* The rule. The tensors are as a slot would get them. */
void norm_form_compose(rule *r, const norm_form *form);

/* Checks that the norm ops share. */
clarion_status norm_check_eps(double eps);
/* An input that is present has the dtype of input 0, or its compute type. */
clarion_status norm_check_parameter_dtype(const op_call *call, size_t index);

#endif
