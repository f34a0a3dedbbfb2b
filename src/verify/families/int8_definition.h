/* The integer layers as <clarion/int8.h> defines them, on the caller's own unpacked operands. */
#ifndef VERIFY_FAMILIES_INT8_DEFINITION_H
#define VERIFY_FAMILIES_INT8_DEFINITION_H

#include "verify/family.h"

/* Each is a family's `define`, and takes every form of the call. */
bool define_int8_linear(verify_case *c, case_results *exact);
bool define_int8_conv2d(verify_case *c, case_results *exact);

#endif
