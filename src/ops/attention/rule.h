/* The inputs of attention and cached_attention, and their composite rules. */
#ifndef OPS_ATTENTION_RULE_H
#define OPS_ATTENTION_RULE_H

#include "dispatch/op.h"

/* Both ops start with Q, K and V. */
enum { Q, K, V, MASK, LENGTHS };
enum { KEY_CACHE = V + 1, VALUE_CACHE, CACHED_MASK, CACHED_LENGTHS, COS, SIN, POSITIONS };

/* The axes of q, k, v, the caches and y. */
enum { BATCH_AXIS, HEAD_AXIS, ROW_AXIS, ELEMENT_AXIS, ATTENTION_RANK };

static inline int64_t size_along(const clarion_tensor *t, size_t axis)
{
    return tensor_shape(t)->sizes[axis];
}

/* The greatest length that a call of cached_attention allows: a short mask lowers it. */
int64_t cached_key_limit(const op_call *call);

clarion_status compose_attention(const op_call *call);
clarion_status compose_cached_attention(const op_call *call);

#endif
