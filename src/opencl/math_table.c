#include "opencl/linalg/slots.h"
#include "opencl/slots.h"
#include "opencl/tensor_slots.h"

const clarion_math_table opencl_math_table = {.size = sizeof opencl_math_table,
                                              .copy = opencl_copy,
                                              .evaluate = opencl_evaluate,
                                              .reduce = opencl_reduce,
                                              .matmul = opencl_matmul,
                                              .conv2d = opencl_conv2d,
                                              .pool2d = opencl_pool2d,
                                              .choose_panel = opencl_choose_panel,
                                              OPENCL_TENSOR_SLOTS};

bool math_table_supports(clarion_op op)
{
    return (op >= CLARION_OP_REDUCE_SUM && op <= CLARION_OP_ARGMIN) || linalg_supports(op) ||
           OPENCL_TENSOR_SUPPORTS(op);
}
