/* What libclarion and the plugins both need to know of linear, conv2d and the pools. */
#ifndef CORE_LAYER_H
#define CORE_LAYER_H

#include "core/elementwise.h"

/* The axes of an image as a slot sees it, and those of a convolution's weight. */
enum { IMAGE_BATCH, IMAGE_CHANNEL, IMAGE_Y, IMAGE_X, IMAGE_RANK };
enum { WEIGHT_OUT, WEIGHT_IN, WEIGHT_Y, WEIGHT_X, WEIGHT_RANK };

/* Whether the op may be a clarion_activation. */
static inline bool elementwise_is_fusible(const elementwise_row *row)
{
    return row->input_count == 1 && (row->typing == TYPING_ACTIVATION ||
                                     row->typing == TYPING_MATCHED || row->op == CLARION_OP_CLAMP);
}

/* Whether a plugin of this release can apply it. NULL is no activation. */
static inline bool activation_is_known(const clarion_activation *activation)
{
    const elementwise_row *row = activation ? elementwise_find(activation->op) : NULL;
    return !activation || (CLARION_ARGS_KNOWN(activation) && row && elementwise_is_fusible(row));
}

/* The residual in a clarion_matmul_args or a clarion_conv2d_args, or NULL. */
#define RESIDUAL_OF(args)                                                                          \
    ((args)->size > offsetof(__typeof__(*(args)), residual) ? (args)->residual : NULL)

#endif
