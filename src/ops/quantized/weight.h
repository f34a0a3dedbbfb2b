/* Block-quantised weights: their checks, their packing, and their expansion in a rule. */
#ifndef OPS_QUANTIZED_WEIGHT_H
#define OPS_QUANTIZED_WEIGHT_H

#include "ops/linalg/layer.h"

#define DTYPES_QUANTIZED (DTYPES_HALF | CLARION_DTYPE_BIT(CLARION_F32))

enum { PANEL = CLARION_QUANTIZED_PANEL, WORD_BITS = 32 };

/* The part of both ops' params that describes the weight. */
typedef struct weight_params {
    int64_t bits, block, in_features;
    const clarion_packed_weight *packed; /* Whose tensors the call's inputs are, or NULL. */
} weight_params;

#define WEIGHT_INPUTS TENSOR("codes"), TENSOR("scales"), OPTIONAL_TENSOR("zero_points")
#define WEIGHT_ATTRIBUTES(params)                                                                  \
    NAMED_ATTRIBUTE("bits", params, weight.bits, INT, DEFAULT("4")),                               \
        NAMED_ATTRIBUTE("block", params, weight.block, INT, DEFAULT("32")),                        \
        NAMED_ATTRIBUTE("in_features", params, weight.in_features, INT, DEFAULT("0"))

/* Read a typed call's format, which may be NULL. */
clarion_status quantization_read(const clarion_quantization *format, weight_params *params);

/* Check the weight among a call's inputs, and give its format and sizes. */
clarion_status quantized_describe(const op_call *call, const weight_params *params,
                                  quantized_format *format);

/* Pack the weight among a call's inputs. The rule owns the tensors. */
clarion_packed_weight rule_pack_quantized(rule *r, const op_call *call,
                                          const weight_params *params);

/* Offer a call again with other inputs, params and output, and if need be run its rule on those. */
clarion_status run_rewritten(const op_call *call, clarion_tensor *const *inputs, const void *params,
                             clarion_tensor *y);

/* The same into the call's own output, whose leading axes are merged into one. */
void rule_run_on_rows(rule *r, const op_call *call, clarion_tensor *const *inputs,
                      const void *params);

/* The slot's params for a weight of this format, with no epilogue. */
clarion_quantized_args quantized_args_of(const quantized_format *format);

/*
 * The f32 rows [..., K] that words [..., words], with scales and zero points [..., blocks], stand
 * for. They have rank 2 or 3. `zero_points` may be NULL.
 */
clarion_tensor *rule_dequantize(rule *r, const quantized_format *format, clarion_tensor *words,
                                clarion_tensor *scales, clarion_tensor *zero_points);

#endif
