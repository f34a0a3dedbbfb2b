/* Whether one element is close enough to its exact value. */
#ifndef VERIFY_JUDGE_H
#define VERIFY_JUDGE_H

#include "core/scalar.h"

/*
 * The error that an element may have: the greater of `ulps` and `absolute`, and on top of that the
 * half ULP of rounding to f16 or bf16. Zeros ask for the exact value, rounded to nearest even.
 * Whatever the bound, NaN and infinity must be matched, and integers are exact.
 */
typedef struct verify_bound {
    double ulps;      /* In the compute type, at the exact value. */
    double absolute;  /* For a complex number, as a distance in the plane. */
    bool any_zero;    /* A zero may have either sign. */
    bool same_bits;   /* A NaN must keep its sign and payload too. */
    bool unspecified; /* Anything will do: the op's definition leaves this element open. */
} verify_bound;

/* For a float or a complex dtype. */
double epsilon_of(clarion_dtype dtype); /* Of its compute type: 2^-23 or 2^-52. */
double least_normal(clarion_dtype dtype);
double greatest_finite(clarion_dtype dtype);
double spacing_at(clarion_dtype dtype, double value); /* One ULP of the dtype itself. */

/* The bound for a sum of `count` terms whose magnitudes add up to `magnitude`. */
verify_bound bound_of_sum(clarion_dtype dtype, int64_t count, double magnitude);

/*
 * The error of `got`, an element of `dtype`, as a share of the bound: it passes if that is at most
 * 1. Without `denormals`, one may count as zero.
 */
double judge_element(clarion_scalar got, clarion_scalar exact, clarion_dtype dtype,
                     const verify_bound *bound, bool denormals);

#endif
