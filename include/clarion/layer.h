/* What linear and conv2d share: a fused activation, and packed weights. */
#ifndef CLARION_LAYER_H
#define CLARION_LAYER_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

/**
 * A function that a layer applies to its sums before it rounds and stores them: a clamp, or any
 * elementwise op from one float to another, such as relu, gelu or tanh. Grows at its end.
 */
typedef struct clarion_activation {
    size_t size;
    clarion_op op;        /**< 0 for none. */
    uint32_t flag;        /**< The op's BOOL attribute, such as gelu's `approximate`; else 0. */
    double attributes[3]; /**< Its other attributes in order, such as clamp's `min` and `max`. */
} clarion_activation;

/**
 * Fill in the `size` bytes at `activation` from text: "none", "relu", "gelu(approximate=true)",
 * "clamp(min=0, max=6)" or "clamp(0, 6)". Attributes that are left out take their defaults.
 */
CLARION_API clarion_status clarion_activation_init(clarion_activation *activation, size_t size,
                                                   const char *text);

/**
 * A constant weight, in the order in which a device reads it fastest. It is a copy, so the tensor
 * that it was made from may be changed or released. Any handle on that device may use it, and from
 * several threads at once.
 */
typedef struct clarion_packed_weight clarion_packed_weight;

/** Free a packed weight; NULL is allowed. Safe while work on it is in flight. */
CLARION_API void clarion_packed_weight_release(clarion_packed_weight *weight);

CLARION_END_DECLS

#endif
