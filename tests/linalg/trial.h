/*
 * Calls on chosen views, whose elements are small integers. Every sum is then exact in any order,
 * so two implementations must agree in every element.
 */
#ifndef TESTS_LINALG_TRIAL_H
#define TESTS_LINALG_TRIAL_H

#include "harness/harness.h"

/* As view_of() takes it. Without strides it is row-major, and without sizes absent. */
typedef struct trial_view {
    const char *sizes, *strides;
    int64_t offset;
} trial_view;

typedef struct trial {
    const char *why;
    const char *call; /* As for run_op(). */
    trial_view inputs[4];
    trial_view output;
    clarion_dtype dtype;        /* NONE for f32. */
    clarion_dtype weight_dtype; /* Of the second input, if it differs. */
} trial;

clarion_tensor *trial_input(clarion_device *device, const trial *t, size_t index);

/* Run it into a buffer of NaN, or of -1, and give that whole buffer. */
host_tensor trial_run(clarion_device *device, const trial *t);

void assert_same_elements(const char *why, const host_tensor *got, const host_tensor *wanted);

/* A device that lacks the dtype has nothing to check. */
void assert_trial(clarion_device *device, clarion_device *judge, const trial *t);

#endif
