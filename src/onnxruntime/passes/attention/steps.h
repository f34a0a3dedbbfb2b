/* The steps of fuse_attention(). Each takes a pruned graph, and leaves it pruned. */
#ifndef ONNXRUNTIME_PASSES_ATTENTION_STEPS_H
#define ONNXRUNTIME_PASSES_ATTENTION_STEPS_H

#include "onnxruntime/passes/sizes.h"

/* Turn x cos + rotate_half(x) sin into FusedRotary. */
clarion_status fuse_rotations(graph *g, size_facts *facts);

/* Turn softmax(scale q k' + mask) v into FusedAttention. */
clarion_status fuse_scores(graph *g, const size_facts *facts);

/* Let each FusedAttention append to its cache, and rotate its queries and keys. */
clarion_status fuse_caches(graph *g);

#endif
