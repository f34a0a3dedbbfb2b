/*
 * quantized_linear and quantized_embedding, as they reach the general slot. Unlike its other calls,
 * these are normalised. The leading axes of x, the residual, the indices and y are merged into one,
 * and the weight is packed in *panels* of 16 output channels:
 *
 *     codes        i32 [panels, words, 16]. A row's bytes make its words, the lowest first
 *     scales       [panels, blocks, 16]
 *     zero_points  [panels, blocks, 16], one to an element: u8, or the dtype of the scales
 *
 * Each is row-major, and they follow one another in one buffer, from its start. The last panel is
 * filled up with zeros. The codes past K in a row's last block are the caller's, and may be
 * anything.
 */
#ifndef CLARION_BACKEND_QUANTIZED_H
#define CLARION_BACKEND_QUANTIZED_H

#include <clarion/backend/base.h>
#include <clarion/quantized.h>

CLARION_BEGIN_DECLS

enum clarion_quantized_layout { CLARION_QUANTIZED_PANEL = 16 };

/** The positions of the inputs. quantized_embedding has the first four, with its indices as X. */
enum clarion_quantized_input {
    CLARION_QUANTIZED_X = 0,
    CLARION_QUANTIZED_CODES = 1,
    CLARION_QUANTIZED_SCALES = 2,
    CLARION_QUANTIZED_ZERO_POINTS = 3,
    CLARION_QUANTIZED_BIAS = 4,
    CLARION_QUANTIZED_RESIDUAL = 5
};

/** The `params` of both ops. y may be identical to the residual. Grows at its end. */
typedef struct clarion_quantized_args {
    size_t size;
    const clarion_activation *activation; /**< NULL for none. It is declined as `args` are. */
    int64_t bits;
    int64_t block;
    int64_t in_features;  /**< K, at least 1. */
    int64_t out_features; /**< N, at least 1. */
    bool gated;
    bool int8_activations;
    uint8_t reserved[6]; /**< Zero. */
} clarion_quantized_args;

CLARION_END_DECLS

#endif
