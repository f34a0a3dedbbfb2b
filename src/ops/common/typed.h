/* For writing the typed functions of ops with several outputs. */
#ifndef OPS_COMMON_TYPED_H
#define OPS_COMMON_TYPED_H

#include "dispatch/op_table.h"

/* The arrays have an entry for each parameter of the op's row. */
static inline clarion_status run_typed_op(clarion_device *device, clarion_op id,
                                          clarion_tensor *const *inputs, const op_value *attributes,
                                          clarion_tensor **const *targets)
{
    const op_def *op = op_by_id(id);
    op_call call = {op,         device,
                    inputs,     parameter_count(op->inputs),
                    attributes, .output_count = parameter_count(op->outputs)};
    return op_run(&call, targets);
}

#define INPUTS(...) ((clarion_tensor *const[]){__VA_ARGS__})
#define ATTRIBUTES(...) ((const op_value[]){__VA_ARGS__})
#define TARGETS(...) ((clarion_tensor **const[]){__VA_ARGS__})

#endif
