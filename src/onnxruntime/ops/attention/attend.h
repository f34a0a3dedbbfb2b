/* What the attention operators share. Each describes its inputs as an `attention`, and attends. */
#ifndef ONNXRUNTIME_OPS_ATTENTION_ATTEND_H
#define ONNXRUNTIME_OPS_ATTENTION_ATTEND_H

#include "onnxruntime/ops/context.h"

/* The axes of queries, keys, values, masks and caches. */
enum { BATCH_AXIS, HEAD_AXIS, ROW_AXIS, ELEMENT_AXIS, ATTENTION_RANK };

/* A row's `half_inputs`: attend() casts only what it must. */
#define ALL_INPUTS (~0U)

/* The arguments of clarion_cached_attention(). All but q, k and v may be NULL. */
typedef struct attention {
    clarion_tensor *q, *k, *v;
    clarion_tensor *key_cache, *value_cache;
    clarion_tensor *mask, *lengths;
    clarion_tensor *cos, *sin, *positions; /* Only with the caches. */
    clarion_attention_params params;
} attention;

/* No tensors yet, and the node's attributes `scale` and `softcap`. */
attention attention_of_node(const node *n);

/* As in Concat, the other sizes of a part without rows do not count. `past` may be NULL. */
shape shape_of_present(const clarion_tensor *past, const clarion_tensor *added);

/*
 * Give `a` the caches that hold the rows of the inputs `past` and `past` + 1, and then room for k
 * and v. They are the outputs 1 and 2. Does nothing if the node has neither pasts nor presents.
 */
void attention_open_caches(op_context *ctx, attention *a, size_t past);

/*
 * Rotate q and k by `positions` and store k and v as the caches' last rows, which attend() would
 * otherwise do in one pass. The caches then are k and v.
 */
void attention_append(op_context *ctx, attention *a);

/* The result is [B, H, Lq, Dv], and lies in memory as [B, Lq, H, Dv]. */
clarion_tensor *attend(op_context *ctx, attention a);

/* Refuse the node's input `k` unless it is absent or has this rank. True if nothing has failed. */
bool require_rank(op_context *ctx, size_t k, size_t rank);

/* Views of [B, L, H D] as [B, H, L, D], and back. */
clarion_tensor *split_heads(op_context *ctx, clarion_tensor *x, int64_t heads);
clarion_tensor *merge_heads(op_context *ctx, clarion_tensor *x);

/* Swaps [B, L, H, D] and [B, H, L, D]. */
clarion_tensor *swap_heads_and_rows(op_context *ctx, clarion_tensor *x);

/* [1, count]: the first of the positions in the node's input `k`, and those that follow it. */
clarion_tensor *positions_from_first(op_context *ctx, size_t k, int64_t count);

/* 0 if x is NULL or lacks the axis. */
static inline int64_t size_along(const clarion_tensor *x, size_t axis)
{
    return x && axis < clarion_tensor_ndim(x) ? clarion_tensor_shape(x)[axis] : 0;
}

#endif
