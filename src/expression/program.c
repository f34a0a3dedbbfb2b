/* Handing a whole program to the backend. */
#include "expression/program.h"

#include <math.h>

#include "expression/rule.h"

static bool is_primitive_reduction(const program *p)
{
    clarion_op op = p->reduction.op;
    bool is_basic = op == CLARION_OP_REDUCE_SUM || op == CLARION_OP_REDUCE_PROD ||
                    op == CLARION_OP_REDUCE_MAX || op == CLARION_OP_REDUCE_MIN;
    return is_basic && p->node_count == 1 && p->output_count == 0 &&
           p->reduction.result->dtype == p->nodes[0].dtype;
}

bool program_is_primitive(const program *p)
{
    if (p->reduction.op)
        return is_primitive_reduction(p);
    size_t last = p->node_count - 1;
    for (size_t i = 0; i < last; i++)
        if (!node_is_leaf(&p->nodes[i]))
            return false;
    const elementwise_row *row = elementwise_find(p->nodes[last].op);
    return p->output_count == 1 && !(row && row->rule);
}

/* The result with an axis of size 1 for each reduced one, whether it kept them or not. */
static layout with_reduced_axes(const program *p)
{
    const layout *given = &p->reduction.result->layout;
    if (given->shape.rank == p->space->rank)
        return *given;

    layout full = {.shape = *p->space, .offset = given->offset};
    for (size_t axis = 0, kept = 0; axis < full.shape.rank; axis++) {
        if (p->reduction.axes >> axis & 1)
            full.shape.sizes[axis] = 1;
        else
            full.strides[axis] = given->strides[kept++];
    }
    return full;
}

static clarion_status offer_reduction(const program *p, clarion_device *device,
                                      const clarion_expression_args *expression)
{
    const clarion_tensor *result = p->reduction.result;
    layout full = with_reduced_axes(p);
    clarion_view view = view_of_layout(&full, result->storage->buffer, result->dtype);
    clarion_reduce_args args = {
        .size = sizeof args,
        .op = p->reduction.op,
        .node = p->reduction.node,
        .expression = expression,
        .axes = p->reduction.axes,
        .result = &view,
    };
    return CALL_SLOT(device, math.reduce, &args);
}

clarion_status program_offer(const program *p, clarion_device *device)
{
    if ((device->primitives_only && !program_is_primitive(p)) ||
        (p->reduction.op && p->input_count == 0))
        return CLARION_DECLINED;

    layout spread[MAX_EXPRESSION_INPUTS];
    clarion_view inputs[MAX_EXPRESSION_INPUTS];
    clarion_view outputs[MAX_EXPRESSION_OUTPUTS];
    for (size_t i = 0; i < p->input_count; i++) {
        spread[i] = layout_broadcast(&p->inputs[i]->layout, p->space);
        inputs[i] = view_of_layout(&spread[i], p->inputs[i]->storage->buffer, p->inputs[i]->dtype);
    }
    for (size_t i = 0; i < p->output_count; i++)
        outputs[i] = tensor_as_view(p->outputs[i]);

    clarion_expression_args args = {
        .size = sizeof args,
        .nodes = p->nodes,
        .node_count = p->node_count,
        .inputs = inputs,
        .input_count = p->input_count,
        .scalars = p->scalars,
        .scalar_count = p->scalar_count,
        .outputs = outputs,
        .output_nodes = p->output_nodes,
        .output_count = p->output_count,
    };
    if (p->reduction.op)
        return offer_reduction(p, device, &args);
    return CALL_SLOT(device, math.evaluate, &args);
}

static clarion_scalar reduction_of_nothing(clarion_op op)
{
    if (op == CLARION_OP_REDUCE_MEAN)
        return clarion_scalar_complex(NAN, NAN);
    return clarion_scalar_int(op == CLARION_OP_REDUCE_PROD || op == CLARION_OP_REDUCE_ALL);
}

clarion_status program_run(const program *p, clarion_device *device)
{
    for (size_t i = 0; i < p->node_count; i++)
        TRY(device_check_dtype(device, p->nodes[i].dtype));
    if (p->reduction.op && shape_count(p->space) == 0)
        return tensor_fill(device, p->reduction.result, reduction_of_nothing(p->reduction.op));

    clarion_status status = program_offer(p, device);
    return status == CLARION_DECLINED ? program_run_stepwise(p, device) : status;
}
