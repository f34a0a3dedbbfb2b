/* The ops of a transformer's attention. */
#ifndef CLARION_ATTENTION_H
#define CLARION_ATTENTION_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

enum clarion_attention_op {
    CLARION_OP_ROPE = 1200,
    CLARION_OP_ATTENTION = 1201,
    CLARION_OP_CACHED_ATTENTION = 1202
};

/** Grows at its end. */
typedef struct clarion_rope_params {
    size_t size;
    /** R: how many of a head's D elements are rotated. It is even. The default, 0, means all. */
    int64_t rotary_dim;
    /** Whether pair i is elements 2i and 2i + 1. By default it is i and i + R / 2. */
    bool interleaved;
    uint8_t reserved[7]; /**< Zero. */
} clarion_rope_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_rope_params_init(clarion_rope_params *params, size_t size);

/**
 * Rotary position embedding. In each head of x[..., D], pair i of the first R elements turns:
 *
 *     (a, b) -> (a cos[i] - b sin[i], a sin[i] + b cos[i])
 *
 * and the other elements are copied. `cos` and `sin` have one shape and dtype: f64 if x is f64, and
 * otherwise any of f16, bf16 and f32. Without `positions` they are [..., R / 2], and their leading
 * axes broadcast to those of x.
 *
 * Otherwise they are [P, R / 2], and `positions`, an i32 or i64 tensor that broadcasts to the
 * leading axes of x, chooses each head's row. As with any index, a negative one counts from the
 * end, and one that is out of range reads zeros and defers CLARION_ERR_INDEX.
 *
 * `positions` and `params` may be NULL. With y as x it works in place, in a backend too.
 */
CLARION_API clarion_status clarion_rope(clarion_device *device, clarion_tensor *x,
                                        clarion_tensor *cos, clarion_tensor *sin,
                                        clarion_tensor *positions,
                                        const clarion_rope_params *params, clarion_tensor **y);

/** Grows at its end. */
typedef struct clarion_attention_params {
    size_t size;
    /** The factor of q k'. The default, 0, means 1 / sqrt(D). */
    double scale;
    /** If not 0, a scaled score s becomes soft_cap tanh(s / soft_cap), before the mask. */
    double soft_cap;
    /** If not 0, a query sees only this many positions, of which its own is the last. */
    int64_t window;
    /** The first query's position. The default, -1, means max(length - Lq, 0) in each row. */
    int64_t query_offset;
    /** For clarion_cached_attention(), as in clarion_rope_params. */
    int64_t rotary_dim;
    /** Whether a query sees no key past its own position. A window needs it. */
    bool causal;
    /** For clarion_cached_attention(), as in clarion_rope_params. */
    bool interleaved;
    uint8_t reserved[6]; /**< Zero. */
} clarion_attention_params;

/** Set the `size` bytes at `params` to the defaults. */
CLARION_API void clarion_attention_params_init(clarion_attention_params *params, size_t size);

/**
 * y[B, H, Lq, Dv] = softmax(scale q k' + mask) v, in memory linear in the lengths.
 *
 * q is [B, H, Lq, D], k is [B, G, Lk, D] and v is [B, G, Lk, Dv], all with any strides. G divides
 * H, and head h uses group h / (H / G). k and v have q's dtype, or are both f16 or both bf16 where
 * q is f32. y has q's dtype.
 *
 * `mask` broadcasts to [B, H, Lq, Lk]. It is bool, where true lets a query see a key, or a bias:
 * f64 if q is, and otherwise any of f16, bf16 and f32. A query that sees no key, or whose scores
 * are all -inf, gives zeros.
 *
 * `lengths`, i32 or i64 [B], counts each row's keys. Later ones have no effect, and may be NaN or
 * unwritten. A length outside [0, Lk] counts as 0, and defers CLARION_ERR_INDEX.
 *
 * `mask`, `lengths` and `params` may be NULL.
 */
CLARION_API clarion_status clarion_attention(clarion_device *device, clarion_tensor *q,
                                             clarion_tensor *k, clarion_tensor *v,
                                             clarion_tensor *mask, clarion_tensor *lengths,
                                             const clarion_attention_params *params,
                                             clarion_tensor **y);

/**
 * Append k[B, G, Lq, D] and v[B, G, Lq, Dv] to two caches, in place, and attend to those.
 *
 * The caches are [B, G, capacity, D] and [B, G, capacity, Dv], and take the place of
 * clarion_attention()'s k and v. The new rows have q's dtype. They are stored at the queries'
 * positions, rounded to the caches' dtype, and all other rows keep their values.
 *
 * `lengths` counts keys with the new ones, and NULL means the capacity. With it, the mask's last
 * axis may be shorter than the capacity. A row whose length is negative, or exceeds either, appends
 * nothing, gives zeros and defers CLARION_ERR_INDEX.
 *
 * With `cos` and `sin`, which are [P, R / 2], q and k are first rotated as by clarion_rope(): by
 * `positions`, which broadcasts to [B, Lq], or else by the queries' positions.
 *
 * By name and in a backend, the caches are outputs 1 and 2 as well. Each is its input unless the
 * caller gave another tensor, which then gets an updated copy.
 */
CLARION_API clarion_status clarion_cached_attention(
    clarion_device *device, clarion_tensor *q, clarion_tensor *k, clarion_tensor *v,
    clarion_tensor *key_cache, clarion_tensor *value_cache, clarion_tensor *mask,
    clarion_tensor *lengths, clarion_tensor *cos, clarion_tensor *sin, clarion_tensor *positions,
    const clarion_attention_params *params, clarion_tensor **y);

CLARION_END_DECLS

#endif
