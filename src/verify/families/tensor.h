/* The families that tensor.c lists, and what they share. */
#ifndef VERIFY_FAMILIES_TENSOR_H
#define VERIFY_FAMILIES_TENSOR_H

#include "verify/family.h"

extern const verify_family shape_cases;
extern const verify_family creation_cases;
extern const verify_family indexing_cases;
extern const verify_family cumsum_cases;
extern const verify_family random_cases;

/* The `bound` of an op that only moves elements. */
void bound_same_bits(const bound_query *query, verify_bound *bounds);

/* Add an input of any values. */
host_tensor *add_anything(verify_case *c, clarion_dtype dtype, const shape *s);

#endif
