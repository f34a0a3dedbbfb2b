/* The composite rules of the reductions that are not primitives. */
#include "expression/program.h"
#include "expression/rule.h"

static int64_t count_reduced(const shape *space, uint64_t axes)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < space->rank; axis++)
        if (axes >> axis & 1)
            count *= space->sizes[axis];
    return count;
}

/* The least position that holds the extreme. If that is NaN, which equals nothing, any NaN does. */
static clarion_tensor *find_extreme(rule *r, clarion_op extreme, uint64_t axes, clarion_tensor *x)
{
    const shape *space = tensor_shape(x);
    shape line = *space;
    for (size_t axis = 0; axis < line.rank; axis++)
        line.sizes[axis] = axes >> axis & 1 ? line.sizes[axis] : 1;

    clarion_tensor *best = RULE_REDUCE(r, extreme, axes, "x", x);
    clarion_tensor *position = rule_iota(r, &line);
    clarion_tensor *nowhere = rule_int(r, INT64_MAX);
    return RULE_REDUCE(r, CLARION_OP_REDUCE_MIN, axes,
                       "where((x == best) | (x != x), position, nowhere)", x, best, position,
                       nowhere);
}

static clarion_tensor *reduce_by_primitives(rule *r, clarion_op op, uint64_t axes,
                                            clarion_tensor *x)
{
    switch (op) {
    case CLARION_OP_REDUCE_MEAN: {
        clarion_tensor *sum = RULE_REDUCE(r, CLARION_OP_REDUCE_SUM, axes, "x", x);
        clarion_tensor *count = rule_int(r, count_reduced(tensor_shape(x), axes));
        return RULE_EVAL(r, "sum / count", sum, count);
    }
    case CLARION_OP_REDUCE_ALL:
        return RULE_REDUCE(r, CLARION_OP_REDUCE_MIN, axes, "x", x);
    case CLARION_OP_REDUCE_ANY:
        return RULE_REDUCE(r, CLARION_OP_REDUCE_MAX, axes, "x", x);
    case CLARION_OP_ARGMAX:
        return find_extreme(r, CLARION_OP_REDUCE_MAX, axes, x);
    case CLARION_OP_ARGMIN:
        return find_extreme(r, CLARION_OP_REDUCE_MIN, axes, x);
    default:
        return RULE_REDUCE(r, op, axes, "x", x);
    }
}

clarion_status reduce_stepwise(const program_reduction *reduction, clarion_device *device,
                               const shape *space, clarion_tensor *operand)
{
    clarion_node input = {CLARION_NODE_INPUT, operand->dtype, .count = 1};
    program alone = {.nodes = &input, .node_count = 1, .inputs = {operand}, .input_count = 1};
    alone.space = space;
    alone.reduction = *reduction;
    alone.reduction.node = 0;
    clarion_status status = program_offer(&alone, device);
    if (status != CLARION_DECLINED)
        return status;
    if (program_is_primitive(&alone))
        return REFUSE(CLARION_ERR_UNSUPPORTED, "%s declined a reduction of %s that is a primitive",
                      format_device(device).text, dtype_name(operand->dtype));

    rule r = rule_begin(device);
    clarion_tensor *x = rule_broadcast(&r, operand, space);
    if (x) {
        clarion_tensor *kept = reduce_by_primitives(&r, reduction->op, reduction->axes, x);
        clarion_tensor *reduced = rule_reshape(&r, kept, tensor_shape(reduction->result));
        RULE_STORE(&r, reduction->result, "reduced", reduced);
    }
    return rule_end(&r);
}
