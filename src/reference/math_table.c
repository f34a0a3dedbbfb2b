#include "reference/linalg.h"
#include "reference/slots.h"
#include "reference/tensor_slots.h"

const clarion_math_table reference_math_table = {.size = sizeof reference_math_table,
                                                 .copy = reference_copy,
                                                 .evaluate = reference_evaluate,
                                                 .reduce = reference_reduce,
                                                 .matmul = reference_matmul,
                                                 .conv2d = reference_conv2d,
                                                 .pool2d = reference_pool2d,
                                                 .choose_panel = reference_choose_panel,
                                                 REFERENCE_TENSOR_SLOTS};
