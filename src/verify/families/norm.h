/* What the families of norms and of fused steps share. */
#ifndef VERIFY_FAMILIES_NORM_H
#define VERIFY_FAMILIES_NORM_H

#include "verify/family.h"

/* Add the inputs of one of the five norms or their gradients, for an x of this shape. */
void draw_norm_inputs(verify_case *c, shape s);

static inline verify_bound norm_bound(clarion_dtype dtype, double largest_term)
{
    return (verify_bound){.absolute = 32 * epsilon_of(dtype) * largest_term, .any_zero = true};
}

typedef struct value_range {
    double centre, spread;
} value_range;

/* Often so far from 0 that a variance made of raw squares would cancel. */
static inline value_range draw_value_range(verify_case *c)
{
    static const value_range ranges[] = {{0, 1}, {0, 300}, {0.5, 0.01}, {-3, 2}, {1000, 8}};
    return RANDOM_PICK(&c->random, ranges);
}

#endif
