/* What the passes know of a node whose constant weight is packed at load time. */
#ifndef ONNXRUNTIME_GRAPH_LAYER_H
#define ONNXRUNTIME_GRAPH_LAYER_H

#include "onnxruntime/graph/quantized_weight.h"

/*
 * A matmul or a convolution, and the epilogue that was fused into it; or a lookup of a quantised
 * weight's rows. The inputs of the first two are x, and then the residual if there is one. An
 * integer layer has more, which int8.h lists.
 */
struct layer {
    value *weight;              /* A quantised weight's codes. */
    quantized_weight quantized; /* All zeros for a weight of floats. */
    bool is_transposed;         /* A matmul's weight is [out, in], not [in, out]. */
    bool is_shared;             /* Another node uses the weight too. */
    bool is_lookup;             /* It takes no epilogue. */
    /* 0, except in a ConvTranspose, whose weight is [in, out / groups, ...]. */
    int64_t transposed_groups;

    /* Both x and the weight are codes of 8 bits. The weight's parameters may each be NULL. */
    bool is_int8;
    value *scale, *zero_point;

    value *bias;            /* NULL, or a constant with one element for each output channel. */
    const node *batch_norm; /* NULL, or one to fold into the weight and the bias. */
    clarion_activation activation;

    /* NULL, or a matmul of the same x that was merged into this one. Its channels follow these. */
    layer *next;
    /*
     * The result is the activation of the first half of all channels, times the second half.
     * Otherwise each merged layer's channels are an output of the node.
     */
    bool is_gated;

    const clarion_packed_weight *packed; /* The weight store owns these. */
    clarion_tensor *bias_tensor, *scale_tensor, *zero_point_tensor;
};

static inline bool layer_is_quantized(const layer *l)
{
    return l->quantized.rows > 0;
}

static inline bool layer_is_convolution(const layer *l)
{
    return !layer_is_quantized(l) && l->weight->shape.rank > 2;
}

/* Its own output channels, without those of `next`. */
static inline int64_t layer_channels(const layer *l)
{
    const shape *s = &l->weight->shape;
    if (layer_is_quantized(l))
        return l->quantized.rows;
    if (l->transposed_groups)
        return l->transposed_groups * s->sizes[1];
    return s->sizes[s->rank > 2 || l->is_transposed ? 0 : 1];
}

static inline int64_t layer_merged_channels(const layer *l)
{
    int64_t channels = 0;
    for (; l; l = l->next)
        channels += layer_channels(l);
    return channels;
}

/* That in which the bias is added. */
static inline clarion_dtype layer_compute_dtype(const layer *l)
{
    if (l->is_int8)
        return l->bias && l->bias->dtype == CLARION_I32 ? CLARION_I32 : CLARION_F32;
    return layer_is_quantized(l) ? CLARION_F32 : dtype_compute(l->weight->dtype);
}

#endif
