/* The op families, in the order in which the op table lists them. */
#ifndef OPS_FAMILIES_H
#define OPS_FAMILIES_H

#include "dispatch/op.h"

/* clang-format off */
#define OP_FAMILIES(X) \
    X(elementwise_family) X(cast_family) X(softmax_family) X(reduce_family) \
    X(reshape_family) X(axes_family) X(slice_family) X(assemble_family) \
    X(indexing_family) X(cumsum_family) X(creation_family) X(copy_family) \
    X(random_family) X(dropout_family) X(norm_family) X(norm_inference_family) \
    X(bn_step_family) X(optimizer_family) X(matmul_family) X(conv_family) \
    X(pool_family)
/* clang-format on */

#define DECLARE_FAMILY(family) extern const op_family family;
OP_FAMILIES(DECLARE_FAMILY)

#endif
