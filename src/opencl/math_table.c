#include "opencl/ops/gemm/slots.h"
#include "opencl/ops/slots.h"

const clarion_math_table opencl_math_table = {
    .size = sizeof opencl_math_table,
    .copy = opencl_copy,
    .evaluate = opencl_evaluate,
    .reduce = opencl_reduce,
    .gather = opencl_gather,
    .scatter_add = opencl_scatter_add,
    .scan = opencl_scan,
    .arange = opencl_arange,
    .random = opencl_random,
    .dropout = opencl_dropout,
    .matmul = opencl_matmul,
    .conv2d = opencl_conv2d,
    .pool2d = opencl_pool2d,
    .choose_panel = opencl_choose_panel,
};

bool math_table_supports(clarion_op op)
{
    return (op >= CLARION_OP_REDUCE_SUM && op <= CLARION_OP_ARGMIN) || linalg_supports(op) ||
           op == CLARION_OP_CUMSUM || op == CLARION_OP_ARANGE ||
           (op >= CLARION_OP_BERNOULLI_MASK && op <= CLARION_OP_DROPOUT);
}
