/* The arguments of the kernels on quantised weights, for the host and the kernels. Include
 * gemm/args.h first. */
#ifndef CL_OPS_QUANTIZED_ARGS_H
#define CL_OPS_QUANTIZED_ARGS_H

/* The output channels of a panel: see <clarion/backend/quantized.h>. */
#define PANEL 16

typedef struct {
    quantized_weight weight;
    index_t k;
    index_t runs; /* Tasks in each row. */
    index_t index_offset, index_stride;
    index_t out_offset, row_stride, column_stride;
} embedding_args;

#endif
