#include "opencl/ops/norm/norm.h"
#include "opencl/ops/slots.h"

/* There is no slot for the fused steps: their rules are one pass on the expression engine. */
const clarion_norm_table opencl_norm_table = {
    .size = sizeof opencl_norm_table,
    .normalize = opencl_normalize,
};

bool norm_table_supports(clarion_op op)
{
    return op >= CLARION_OP_BATCH_NORM && op <= CLARION_OP_BATCH_NORM_INFERENCE;
}
