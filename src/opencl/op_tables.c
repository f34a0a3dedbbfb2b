/* The three op tables, and which ops they have kernels for. */
#include "opencl/op_tables.h"

#include "core/elementwise.h"
#include "core/op_list.h"
#include "opencl/ops/slots.h"

/* The opencl column of ops.def. */
enum { HAS_RULE = false, HAS_KERNEL = true };

bool op_tables_support(clarion_op op)
{
    static const bool has_kernel[OP_LIST_COUNT] = {
#define CLARION_OP(symbol, name, family, route, opencl) HAS_##opencl,
#include <clarion/ops.def>
    };
    const op_list_row *row = op_list_find(op);
    return row ? has_kernel[row - op_list] : elementwise_find(op) != NULL;
}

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

/* There is no slot for the fused steps: their rules are one pass on the expression engine. */
const clarion_norm_table opencl_norm_table = {
    .size = sizeof opencl_norm_table,
    .normalize = opencl_normalize,
};

static clarion_status run_general(clarion_queue *queue, const clarion_op_args *args,
                                  clarion_message *error)
{
    static general_fn *const functions[OP_LIST_COUNT] = {
#define CLARION_OP(symbol, name, family, route, opencl)                                            \
    ROUTE_##route == ROUTE_GENERAL &&HAS_##opencl ? general_##name : NULL,
#include <clarion/ops.def>
    };
    const op_list_row *row = op_list_find(args->op);
    if (!CLARION_ARGS_KNOWN(args) || !row || !functions[row - op_list])
        return CLARION_DECLINED;
    return functions[row - op_list](queue, args, error);
}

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
    .general = run_general,
    .features = CLARION_MATH_RESIDUAL,
};
