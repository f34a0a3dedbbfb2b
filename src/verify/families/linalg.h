/* What the families of layers and pools share. */
#ifndef VERIFY_FAMILIES_LINALG_H
#define VERIFY_FAMILIES_LINALG_H

#include "verify/family.h"

/* An input of any integers, or of numbers from -1 to 1. */
host_tensor *add_operand(verify_case *c, clarion_dtype dtype, const shape *s);

/* A bias, and one activation for each plan, so that its draws share their programs. */
void add_epilogue(verify_case *c, int64_t channels);

/* The error of sums of this many products, carried through the activation. */
void bound_gemms(const bound_query *query, int64_t terms, verify_bound *bounds);

/* Odd variants do. */
bool has_channels_last(const verify_case *c);

/* The standard depth, except that the first `quick_variants` are quick. */
verify_depth image_depth(const verify_plan *plan, unsigned pass, unsigned quick_variants);

#endif
