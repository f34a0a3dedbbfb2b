#include "reference/slots.h"
#include "reference/tensor_slots.h"

const clarion_math_table reference_math_table = {
    .size = sizeof reference_math_table,
    .copy = reference_copy,
    .evaluate = reference_evaluate,
    .reduce = reference_reduce,
    REFERENCE_TENSOR_SLOTS
};
