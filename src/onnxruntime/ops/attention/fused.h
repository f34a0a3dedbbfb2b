/*
 * The operators that fuse_attention() makes. They broadcast as the nodes that they replace do.
 *
 * FusedRotary(x, cos, sin) has tables as wide as x, whose two halves are equal.
 *
 * FusedAttention has the inputs below, of rank 3 or 4. With pasts, its outputs 1 and 2 are the
 * presents, and it may have tables that rotate q and k as FusedRotary's do. Its attributes:
 *
 *   scale, softcap     as in ONNX's Attention
 *   repeats            how many heads each head of k and v stands for; 0 if the graph repeats none
 *   transposed_keys    whether k is [..., D, Lk]
 *   hides_where, fill  where the condition is `hides_where`, a score is `fill` before the bias
 *
 * CacheShape(past, new) is Shape of a present.
 */
#ifndef ONNXRUNTIME_OPS_ATTENTION_FUSED_H
#define ONNXRUNTIME_OPS_ATTENTION_FUSED_H

#include "onnxruntime/ops/operators.h"

enum {
    FUSED_Q,
    FUSED_K,
    FUSED_V,
    FUSED_BIAS,
    FUSED_CONDITION,
    FUSED_PAST_KEY,
    FUSED_PAST_VALUE,
    FUSED_COS,
    FUSED_SIN,
    FUSED_KEY_SIZES, /* If present: [B, G, repeats, L, D], to which the graph expands the heads. */
    FUSED_VALUE_SIZES,
    FUSED_INPUTS
};

#endif
