/* The ops of a transformer's attention. */
#ifndef CLARION_ATTENTION_H
#define CLARION_ATTENTION_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

enum clarion_attention_op { CLARION_OP_ROPE = 1200 };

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

CLARION_END_DECLS

#endif
