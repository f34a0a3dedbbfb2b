/* A packed quantised weight as kernels read it: the host's side of cl/ops/quantized/weight.cl. */
#ifndef OPENCL_OPS_QUANTIZED_WEIGHT_H
#define OPENCL_OPS_QUANTIZED_WEIGHT_H

#include "opencl/launch/args.h"

#include "cl/ops/gemm/args.h"
#include "cl/ops/quantized/args.h"

/* What a program depends on. It has no padding. The size of a block is only an argument. */
typedef struct quantized_variant {
    uint16_t bits;
    uint8_t scales, zeros; /* Dtypes. NONE for absent zero points. */
} quantized_variant;

typedef struct packed_weight {
    clarion_buffer *buffer;
    int64_t max_offset; /* It bounds the offset of any part, in that part's elements. */
    quantized_variant variant;
    quantized_weight args;
} packed_weight;

/* The weight in a call of either op. */
packed_weight packed_weight_of(const clarion_op_args *args);

/* Define all that weight.cl needs. */
void quantized_bind(source *s, quantized_variant v);

#endif
