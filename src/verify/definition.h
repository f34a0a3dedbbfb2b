/* What a family's `define` may borrow from the reference's other ops. */
#ifndef VERIFY_DEFINITION_H
#define VERIFY_DEFINITION_H

#include "verify/family.h"

/* Another op on the reference, for which `c` lends its memory. A failure leaves no output. */
case_results run_instead(verify_case *c, const char *op, const host_tensor *inputs, size_t count,
                         const char *activation);

/* The case's activation of f64 sums, as the reference's `linear` has it for a column times 1. */
host_tensor activated(verify_case *c, host_tensor sums);

#endif
