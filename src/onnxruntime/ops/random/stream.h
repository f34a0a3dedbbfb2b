/* A random node's own stream, as <clarion/random.h> defines one. Each run takes the next part. */
#ifndef ONNXRUNTIME_OPS_RANDOM_STREAM_H
#define ONNXRUNTIME_OPS_RANDOM_STREAM_H

#include "onnxruntime/graph/graph.h"

typedef struct stream_part {
    uint64_t seed, offset;
} stream_part;

/* Give the node a stream: from its attribute `seed`, or else one that no other session has. */
clarion_status random_stream_open(graph *g, node *n);

/* Reserve the draws of `count` elements. Concurrent runs get parts that do not overlap. */
stream_part random_stream_take(random_stream *stream, int64_t count);

#endif
