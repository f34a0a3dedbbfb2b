/* Fusion: many elementwise ops, and a closing reduction, in one pass over memory. */
#ifndef CLARION_EXPRESSION_H
#define CLARION_EXPRESSION_H

#include <clarion/tensor.h>

CLARION_BEGIN_DECLS

/**
 * A formula without dtypes or shapes: those come from the inputs of each run. It is compiled once
 * for a set of dtypes, and then serves any shapes and any values of its host scalars.
 *
 * All inputs broadcast to one shape, which every output has but the reduction's. Each op promotes
 * its operands as `add` does. Only casts and outputs round to f16 or bf16.
 *
 * Limits: 256 values, 16 inputs and 8 outputs; as text, 4096 bytes nested 32 deep.
 * Several threads may run an expression at once, provided that none is adding to it.
 */
typedef struct clarion_expression clarion_expression;

/** Names a value within one expression. */
typedef uint32_t clarion_value;

/** Make an empty expression, to be built with the clarion_expression_add_* functions. */
CLARION_API clarion_status clarion_expression_create(clarion_expression **expression);

/**
 * Make an expression from text, such as "silu(a) * b + 0.5" or
 * "d = x - y; d, reduce_mean(d * d, axes=[-1])". docs/fusion.md has the grammar.
 * Its inputs are the free names, in the order in which they first appear.
 *
 * @retval CLARION_ERR_VALUE The message gives the column of the mistake.
 */
CLARION_API clarion_status clarion_expression_parse(const char *text,
                                                    clarion_expression **expression);

/** Free an expression, even with its work in flight; NULL is allowed. */
CLARION_API void clarion_expression_release(clarion_expression *expression);

/** Add the next input. `name`, of at most 63 bytes, is copied and appears in messages. */
CLARION_API clarion_status clarion_expression_add_input(clarion_expression *expression,
                                                        const char *name, clarion_value *value);

/** Add a constant, which promotes as a host scalar does. */
CLARION_API clarion_status clarion_expression_add_constant(clarion_expression *expression,
                                                           clarion_scalar constant,
                                                           clarion_value *value);

/**
 * Add an elementwise op. `operands` are its inputs and then its attributes, in the table's order.
 * Attributes left off the end keep their defaults; a BOOL attribute must be a constant.
 */
CLARION_API clarion_status clarion_expression_add_op(clarion_expression *expression, clarion_op op,
                                                     const clarion_value *operands, size_t count,
                                                     clarion_value *value);

/** Add a conversion, as clarion_cast() does it. */
CLARION_API clarion_status clarion_expression_add_cast(clarion_expression *expression,
                                                       clarion_value operand, clarion_dtype dtype,
                                                       clarion_value *value);

/** Make `value` the next output. */
CLARION_API clarion_status clarion_expression_add_output(clarion_expression *expression,
                                                         clarion_value value);

/**
 * Close the expression with one last output: `value` reduced by `op`, which is one of
 * CLARION_OP_REDUCE_*, or ARGMAX or ARGMIN with one axis.
 */
CLARION_API clarion_status clarion_expression_add_reduction(clarion_expression *expression,
                                                            clarion_op op, clarion_value value,
                                                            const int64_t *axes, size_t axis_count,
                                                            bool keepdim);

/** The name of an input, or NULL past the last. It lasts as the expression does. */
CLARION_API const char *clarion_expression_input_name(const clarion_expression *expression,
                                                      size_t index);

/** How many outputs there are, the reduction included. */
CLARION_API size_t clarion_expression_output_count(const clarion_expression *expression);

/**
 * Queue the expression, as an op with these inputs, which may be host scalars, and outputs.
 * Each entry of `outputs` is a tensor to write into, or NULL to receive a new one.
 */
CLARION_API clarion_status clarion_expression_run(clarion_device *device,
                                                  const clarion_expression *expression,
                                                  clarion_tensor *const *inputs, size_t input_count,
                                                  clarion_tensor **outputs, size_t output_count);

CLARION_END_DECLS

#endif
