/* Random shapes, axes and values for a case. */
#ifndef VERIFY_DRAW_H
#define VERIFY_DRAW_H

#include "verify/case.h"

/* From 1 to `most`: often small, and often next to a power of two. */
int64_t draw_size(verify_case *c, int64_t most);

/* A shape with at most `most` elements. Now and then it is empty. */
shape draw_shape(verify_case *c, size_t min_rank, size_t max_rank, int64_t most);

/* The same, but never empty. */
shape draw_filled_shape(verify_case *c, size_t min_rank, size_t max_rank, int64_t most);

/* A shape that broadcasts to `to`. */
shape draw_broadcast_shape(verify_case *c, const shape *to);

/* An axis of this rank, as a caller may write it: negative half of the time. */
int64_t draw_axis(verify_case *c, size_t rank);

/* One of `set` that the device has, or else the plan's. */
clarion_dtype draw_dtype(verify_case *c, clarion_dtype_set set);

/* `value`, or a zero if the case's device may flush it in `dtype`: f32 does, and f64 never. */
double unless_flushed(const verify_case *c, double value, clarion_dtype dtype);

/*
 * Any value of `dtype`: zeros, infinities, NaN, extremes, thresholds, modest numbers and arbitrary
 * bits. This and the fills give no denormal to a device that may flush it.
 */
clarion_scalar draw_value(verify_case *c, clarion_dtype dtype);

void fill_anything(verify_case *c, const host_tensor *t);

/* Add an input of such values. */
host_tensor *add_anything(verify_case *c, clarion_dtype dtype, const shape *s);

/* Uniform from `low` to `high`: for integers with both included, and for each complex part. */
void fill_uniform(verify_case *c, const host_tensor *t, double low, double high);

/* Replace about `count` elements by `value`. */
void sprinkle(verify_case *c, const host_tensor *t, int64_t count, double value);

/* In one case of four, put a few infinities or NaNs into a float or complex tensor. */
void sprinkle_non_finite(verify_case *c, const host_tensor *t);

/* The values that most often go wrong, by position, so that all their pairs can be tried. */
int64_t special_count(clarion_dtype dtype);
clarion_scalar special_value(const verify_case *c, clarion_dtype dtype, int64_t position);

#endif
