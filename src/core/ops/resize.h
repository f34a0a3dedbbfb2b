/*
 * A resize as a filter along each axis, for its rule and its kernels. The tables are made on the
 * host, since a device's division may round otherwise, and so pick another element.
 */
#ifndef CORE_OPS_RESIZE_H
#define CORE_OPS_RESIZE_H

#include <clarion/image.h>

#include "core/layout.h"

/* Result i lies at (i + shift) * extent * length / divisor + offset, computed in that order. */
typedef struct resize_map {
    double shift, extent, length, divisor, offset;
    bool has_f32_steps, has_f32_result;
} resize_map;

typedef struct resize_filter {
    size_t axis;
    int64_t length;       /* Of x. */
    int64_t first, count; /* The results that lie inside x. Any others get the fill. */
    int64_t taps;         /* Each result is a weighted sum of so many adjacent elements. */
    double narrowing;     /* The factor on distances: below 1 if it antialiases. */
    resize_map map;
} resize_filter;

typedef struct resize_plan {
    const clarion_resize_params *params;
    clarion_dtype weight_dtype; /* NONE for nearest. */
    size_t filter_count;
    /* Those that shrink the most come first, so no step's result is larger than both x and y. */
    resize_filter filters[CLARION_RESIZE_MAX_AXES];
} resize_plan;

/* For a valid call whose result is not empty. An axis that stays as it is has no filter. */
resize_plan resize_plan_make(const clarion_resize_params *params, const shape *x,
                             clarion_dtype dtype);

/* The part of the result that the filters compute. It may be empty. */
layout resize_inside(const resize_plan *plan, const layout *y);

/*
 * For each of the filter's `count` results, the position of its first tap, and unless it is nearest
 * its weights, as [taps][pitch]. All taps lie within the axis.
 */
void resize_tabulate(const resize_plan *plan, const resize_filter *f, int32_t *starts,
                     void *weights, int64_t pitch);

#endif
