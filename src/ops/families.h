/* The op families, in the order in which the op table lists them. */
#ifndef OPS_FAMILIES_H
#define OPS_FAMILIES_H

#include "dispatch/op.h"
#include "ops/linalg_families.h"
#include "ops/norm_families.h"
#include "ops/tensor_families.h"

/* clang-format off */
#define OP_FAMILIES(X) \
    X(elementwise_family) X(cast_family) X(softmax_family) X(reduce_family) \
    TENSOR_FAMILIES(X) NORM_FAMILIES(X) LINALG_FAMILIES(X)
/* clang-format on */

#define DECLARE_FAMILY(family) extern const op_family family;
OP_FAMILIES(DECLARE_FAMILY)

#endif
