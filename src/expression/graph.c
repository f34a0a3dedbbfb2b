#include "expression/graph.h"

#include "expression/program.h"
#include "expression/typing.h"

clarion_status graph_reduction_make(clarion_op op, uint32_t value, const int64_t *axes,
                                    size_t axis_count, bool keepdim, graph_reduction *out)
{
    if (axis_count > MAX_RANK)
        return REFUSE(CLARION_ERR_AXIS, "there are %zu axes, but no tensor has more than %d",
                      axis_count, MAX_RANK);
    if (op_is_arg_reduction(op) && axis_count != 1)
        return REFUSE(CLARION_ERR_AXIS, "argmax and argmin take one axis, not %zu", axis_count);
    *out = (graph_reduction){op, value, keepdim, axis_count == 0, axis_count, {0}};
    for (size_t i = 0; i < axis_count; i++)
        out->axes[i] = axes[i];
    return CLARION_OK;
}

static clarion_status broadcast_inputs(const op_call *call, shape *space)
{
    space->rank = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        const shape *next = tensor_shape(call->inputs[i]);
        if (!shape_broadcast(space, next))
            return REFUSE(CLARION_ERR_SHAPE, "%s is %s, which does not broadcast with %s",
                          format_input(call, i).text, format_shape(next).text,
                          format_shape(space).text);
    }
    return shape_check(space, last_error());
}

static clarion_status find_reduced_axes(const graph_reduction *r, const shape *space,
                                        uint64_t *axes)
{
    *axes = ((uint64_t)1 << space->rank) - 1;
    if (r->all_axes)
        return CLARION_OK;
    return axes_resolve(r->axes, r->axis_count, space->rank, axes, last_error());
}

static clarion_status plan_reduction(const graph *g, const graph_types *types, const shape *space,
                                     op_result *result)
{
    const graph_reduction *r = &g->reduction;
    bool needs_an_element = r->op == CLARION_OP_REDUCE_MAX || r->op == CLARION_OP_REDUCE_MIN ||
                            op_is_arg_reduction(r->op);
    uint64_t axes;
    TRY(find_reduced_axes(r, space, &axes));

    shape reduced = {0};
    for (size_t axis = 0; axis < space->rank; axis++) {
        bool is_reduced = axes >> axis & 1;
        if (is_reduced && needs_an_element && space->sizes[axis] == 0)
            return REFUSE(CLARION_ERR_SHAPE, "axis %zu of %s is empty, so it has no extreme", axis,
                          format_shape(space).text);
        if (!is_reduced || r->keepdim)
            reduced.sizes[reduced.rank++] = is_reduced ? 1 : space->sizes[axis];
    }
    *result = result_computed(types->reduction_result, &reduced);
    result->reads_widely = true;
    return CLARION_OK;
}

clarion_status graph_plan(const graph *g, const op_call *call, op_result *results)
{
    graph_types types;
    shape space;
    TRY(graph_find_types(g, call->inputs, &types));
    TRY(broadcast_inputs(call, &space));
    for (size_t i = 0; i < g->output_count; i++)
        results[i] = result_computed(types.values[g->outputs[i]].dtype, &space);
    if (g->reduction.op)
        TRY(plan_reduction(g, &types, &space, &results[g->output_count]));
    return CLARION_OK;
}

clarion_status graph_execute(const graph *g, clarion_device *device, const shape *space,
                             clarion_tensor *const *inputs, clarion_tensor *const *outputs)
{
    graph_types types;
    program p;
    uint64_t axes = 0;
    TRY(graph_find_types(g, inputs, &types));
    if (g->reduction.op)
        TRY(find_reduced_axes(&g->reduction, space, &axes));
    TRY(program_lower(g, &types, inputs, &p));

    p.space = space;
    p.outputs = outputs;
    p.reduction.axes = axes;
    p.reduction.result = g->reduction.op ? outputs[g->output_count] : NULL;
    clarion_status status = program_run(&p, device);
    program_free(&p);
    return status;
}

clarion_status graph_run(const graph *g, const op_call *call)
{
    shape space;
    TRY(broadcast_inputs(call, &space));
    return graph_execute(g, call->device, &space, call->inputs, call->outputs);
}
