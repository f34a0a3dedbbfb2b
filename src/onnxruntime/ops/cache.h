/* The KV cache of an attention operator: a past input that becomes a present output. */
#ifndef ONNXRUNTIME_OPS_CACHE_H
#define ONNXRUNTIME_OPS_CACHE_H

#include "onnxruntime/io/host_cache.h"
#include "onnxruntime/ops/context.h"

/*
 * A view [B, G, rows.end, D] that holds the valid rows of the input `past`, and whose new rows the
 * operator must write. Only its last stride is known to be 1. It becomes the output `present`, of
 * the shape [B, G, capacity, D], and has that output's dtype.
 *
 * `past` must be one of the row's `cache_inputs`. Either may be absent. The past's memory is
 * written only if the caller gave it as the present's too. Otherwise the present's other rows are
 * zeros.
 */
clarion_tensor *ctx_cache(op_context *ctx, size_t past, size_t present, shape of_present,
                          cache_rows rows);

/* All the elements of one of the row's `cache_inputs`, to read. NULL if it is absent. */
clarion_tensor *ctx_past(op_context *ctx, size_t k);

#endif
