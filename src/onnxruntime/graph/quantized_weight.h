/* The block-quantised weight of a MatMulNBits, a GatherBlockQuantized or a DequantizeLinear. */
#ifndef ONNXRUNTIME_GRAPH_QUANTIZED_WEIGHT_H
#define ONNXRUNTIME_GRAPH_QUANTIZED_WEIGHT_H

#include "onnxruntime/graph/graph.h"

/*
 * A matrix of numbers within a value's bytes, lowest bits first. Strides count numbers, not bytes.
 * An i8 value holds signed numbers.
 */
typedef struct bit_matrix {
    value *source; /* NULL if it is absent. */
    int64_t bits;
    int64_t row_stride, column_stride;
} bit_matrix;

/* weight[rows, format.in_features], in blocks along each row. */
typedef struct quantized_weight {
    clarion_quantization format;
    int64_t rows;
    bit_matrix codes, scales, zero_points;
    /* The zero point is 0 by default, as in ONNX. In ONNX Runtime's u8 forms it is 2^(bits - 1). */
    bool is_zero_based;
    bool is_column_major; /* The node sees it as [in_features, rows]. */
} quantized_weight;

/* Fill in `w` from a node of one of those types. Returns NULL, or why the node is not supported. */
const char *quantized_weight_describe(const node *n, quantized_weight *w);

/*
 * Fill in `w`, if `n` dequantises a matmul's weight of 8 bits that has one scale for each output
 * channel, or one for all. It then stands for blocks that repeat the channel's scale.
 */
bool quantized_weight_by_channels(const node *n, bool is_transposed, quantized_weight *w);

/* If not, the node's inputs hold it in Clarion's own layout. */
bool quantized_weight_is_constant(const quantized_weight *w);

/* The dtype of the zero points in Clarion's layout, or NONE if it needs none. */
clarion_dtype quantized_weight_zero_dtype(const quantized_weight *w);

static inline int64_t quantized_weight_blocks(const quantized_weight *w)
{
    return divide_up(w->format.in_features, w->format.block);
}

#endif
