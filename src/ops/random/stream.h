/* The random stream, as the random ops and dropout share it. */
#ifndef OPS_RANDOM_STREAM_H
#define OPS_RANDOM_STREAM_H

#include "expression/rule.h"

/* Refuse a p outside [0, 1]. */
clarion_status check_probability(double p);

/* The least 2^24 U for which U >= p. */
uint32_t threshold_of(double p);

/* `value`, rounded to a float dtype. */
double rounded_to(clarion_dtype dtype, double value);

/* An i64 row of 2^24 U for `count` elements, and for the rest of the last counter's four. */
clarion_tensor *rule_draws(rule *r, uint64_t seed, uint64_t offset, int64_t count);

/* The first elements of a row-major temporary, with the shape `s`. */
clarion_tensor *rule_leading(rule *r, clarion_tensor *t, const shape *s);

#endif
