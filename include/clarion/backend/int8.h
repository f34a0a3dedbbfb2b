/*
 * int8_linear and int8_conv2d, as they reach the general slot. Both are normalised to a convolution
 * with G groups of C input and N output channels each. No view is empty.
 *
 *     x                                      [batch, G, C, H, W]
 *     y, residual                            [batch, G, N, outH, outW]
 *     weight_scale, weight_zero_point, bias  [G, N]
 *     weight                                 [G, ceil(N / 16), kH, kW, ceil(C / 4), 16, 4]
 *
 * So a word of the weight is a *quad* of four input channels, and a *panel* has 16 output channels.
 * A *depthwise* layer, where C is 1 and G is not, has panels of 16 groups instead:
 *
 *     weight                                 [N, ceil(G / 16), kH, kW, 1, 16, 1]
 *
 * The weight is row-major from the start of its buffer, and filled up with zeros. Every other input
 * has one element, and any rank. y may be identical to the residual.
 */
#ifndef CLARION_BACKEND_INT8_H
#define CLARION_BACKEND_INT8_H

#include <clarion/backend/linalg.h>
#include <clarion/int8.h>

CLARION_BEGIN_DECLS

enum clarion_int8_layout { CLARION_INT8_PANEL = 16, CLARION_INT8_QUAD = 4 };

/** The positions of the inputs. */
enum clarion_int8_input {
    CLARION_INT8_X = 0,
    CLARION_INT8_WEIGHT = 1,
    CLARION_INT8_X_SCALE = 2,
    CLARION_INT8_X_ZERO_POINT = 3,
    CLARION_INT8_WEIGHT_SCALE = 4,
    CLARION_INT8_WEIGHT_ZERO_POINT = 5,
    CLARION_INT8_BIAS = 6,
    CLARION_INT8_RESIDUAL = 7,
    CLARION_INT8_RESIDUAL_SCALE = 8,
    CLARION_INT8_RESIDUAL_ZERO_POINT = 9,
    CLARION_INT8_SUM_SCALE = 10,
    CLARION_INT8_SUM_ZERO_POINT = 11,
    CLARION_INT8_Y_SCALE = 12,
    CLARION_INT8_Y_ZERO_POINT = 13
};

/** The `params` of both ops. Grows at its end. */
typedef struct clarion_int8_args {
    size_t size;
    const clarion_window *window;
    /** NULL for none. With codes it is a clamp whose `min` is not above its `max`. */
    const clarion_activation *activation;
} clarion_int8_args;

CLARION_END_DECLS

#endif
