#include "core/elementwise.h"
#include "opencl/ops/slots.h"

static clarion_status activate(clarion_queue *queue, const clarion_activation_args *args,
                               clarion_message *error)
{
    activation_expression expression;
    if (!CLARION_ARGS_KNOWN(args) || !activation_as_expression(args, &expression))
        return CLARION_DECLINED;
    return opencl_evaluate(queue, &expression.args, error);
}

const clarion_activation_table opencl_activation_table = {
    .size = sizeof opencl_activation_table,
    .elementwise = activate,
    .softmax = opencl_softmax,
};

bool activation_table_supports(clarion_op op)
{
    return op >= CLARION_OP_SOFTMAX && op <= CLARION_OP_LOG_SOFTMAX_BACKWARD;
}
