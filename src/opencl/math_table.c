#include "opencl/slots.h"
#include "opencl/tensor_slots.h"

const clarion_math_table opencl_math_table = {.size = sizeof opencl_math_table,
                                              .copy = opencl_copy,
                                              .evaluate = opencl_evaluate,
                                              .reduce = opencl_reduce,
                                              OPENCL_TENSOR_SLOTS};

bool math_table_supports(clarion_op op)
{
    return (op >= CLARION_OP_REDUCE_SUM && op <= CLARION_OP_ARGMIN) || OPENCL_TENSOR_SUPPORTS(op);
}
