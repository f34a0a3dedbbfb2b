#include "reference/slots.h"

static clarion_status run_general(clarion_queue *queue, const clarion_op_args *args,
                                  clarion_message *error)
{
    typedef clarion_status general_fn(clarion_queue *, const clarion_op_args *, clarion_message *);
    static general_fn *const functions[OP_LIST_COUNT] = {
#define CLARION_OP(symbol, name, family, route, ...)                                               \
    ROUTE_##route == ROUTE_GENERAL ? general_##name : NULL,
#include <clarion/ops.def>
    };
    DECLINE_UNKNOWN(args);
    if (op_route_of(args->op) != ROUTE_GENERAL)
        return CLARION_DECLINED;
    return functions[op_list_find(args->op) - op_list](queue, args, error);
}

const clarion_activation_table reference_activation_table = {
    .size = sizeof reference_activation_table,
    .elementwise = reference_activation,
    .softmax = reference_softmax,
};

const clarion_norm_table reference_norm_table = {
    .size = sizeof reference_norm_table,
    .normalize = reference_normalize,
    .step = reference_step,
};

const clarion_math_table reference_math_table = {
    .size = sizeof reference_math_table,
    .copy = reference_copy,
    .evaluate = reference_evaluate,
    .reduce = reference_reduce,
    .gather = reference_gather,
    .scatter_add = reference_scatter_add,
    .scan = reference_scan,
    .arange = reference_arange,
    .random = reference_random,
    .dropout = reference_dropout,
    .matmul = reference_matmul,
    .conv2d = reference_conv2d,
    .pool2d = reference_pool2d,
    .choose_panel = reference_choose_panel,
    .general = run_general,
    .features = CLARION_MATH_RESIDUAL,
};
