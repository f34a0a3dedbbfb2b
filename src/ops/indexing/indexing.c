/* Ops that take positions from a tensor. Each is an indexing primitive on broadcast views. */
#include "expression/rule.h"
#include "ops/common/movement.h"
#include "ops/indexing/index.h"

/* `l` broadcast to `s`, with its axes from `first` on. */
static layout spread_from(const layout *l, const shape *s, size_t first)
{
    layout spread = {.shape = *s, .offset = l->offset};
    for (size_t axis = 0; axis < l->shape.rank; axis++)
        spread.strides[first + axis] = l->strides[axis];
    return spread;
}

/*
 * Gather slices of `source` along `axis` into the call's output. The axes of `index` stand for the
 * output's from `first` on; those before `axis` are shared with the source, and the rest replace
 * it.
 */
static clarion_status gather_slices(const op_call *call, layout source, size_t axis,
                                    const clarion_tensor *index, size_t first)
{
    layout target = call->outputs[0]->layout;
    layout positions = index->layout;
    if (first + positions.shape.rank == axis) {
        layout_insert_axis(&target, axis, 1, 0);
        layout_insert_axis(&positions, axis - first, 1, 0);
    }
    for (size_t k = axis + 1; k < first + positions.shape.rank; k++)
        layout_insert_axis(&source, k, target.shape.sizes[k], 0);
    positions = spread_from(&positions, &target.shape, first);

    clarion_tensor to = tensor_alias(call->outputs[0], &target);
    clarion_tensor from = tensor_alias(call->inputs[X], &source);
    clarion_tensor spread = tensor_alias(index, &positions);
    return gather_primitive(call, &to, &from, &spread, axis);
}

/* The shape of x, with the axes of the index in place of its axis. */
static clarion_status find_gathered_shape(const op_call *call, shape *gathered)
{
    const shape *index = tensor_shape(call->inputs[INDEX]);
    layout l = layout_as_rows(call->inputs[X]);
    size_t axis;
    TRY(check_input_dtype(call, INDEX, DTYPES_INDEX));
    TRY(find_axis(call, &axis));
    if (call->op->info.id != CLARION_OP_GATHER && index->rank != 1)
        return REFUSE(CLARION_ERR_SHAPE, "index is %s, but must have rank 1",
                      format_shape(index).text);
    TRY(check_rank(l.shape.rank - 1 + index->rank));
    layout_remove_axis(&l, axis);
    for (size_t k = 0; k < index->rank; k++)
        layout_insert_axis(&l, axis + k, index->sizes[k], 0);
    *gathered = l.shape;
    return CLARION_OK;
}

static clarion_status plan_gather(const op_call *call, op_result *results)
{
    shape s;
    TRY(find_gathered_shape(call, &s));
    results[0] = result_computed(call->inputs[X]->dtype, &s);
    return CLARION_OK;
}

static clarion_status run_gather(const op_call *call)
{
    size_t axis;
    TRY(find_axis(call, &axis));
    return gather_slices(call, layout_as_rows(call->inputs[X]), axis, call->inputs[INDEX], axis);
}

static clarion_status plan_gather_elements(const op_call *call, op_result *results)
{
    size_t axis;
    TRY(find_axis(call, &axis));
    TRY(check_element_index(call, axis));
    results[0] = result_computed(call->inputs[X]->dtype, tensor_shape(call->inputs[INDEX]));
    return CLARION_OK;
}

static clarion_status run_gather_elements(const op_call *call)
{
    size_t axis;
    TRY(find_axis(call, &axis));
    layout target = layout_as_rows(call->outputs[0]);
    layout positions = layout_as_rows(call->inputs[INDEX]);
    layout source = layout_as_rows(call->inputs[X]);
    for (size_t k = 0; k < source.shape.rank; k++)
        if (k != axis)
            source.shape.sizes[k] = target.shape.sizes[k];

    clarion_tensor to = tensor_alias(call->outputs[0], &target);
    clarion_tensor from = tensor_alias(call->inputs[X], &source);
    clarion_tensor index = tensor_alias(call->inputs[INDEX], &positions);
    return gather_primitive(call, &to, &from, &index, axis);
}

static clarion_status plan_gather_nd(const op_call *call, op_result *results)
{
    shape s;
    TRY(find_shape_of_slices(call, axis_of(call), &s));
    results[0] = result_computed(call->inputs[X]->dtype, &s);
    return CLARION_OK;
}

/* Several indexed axes become one, which steps through every element that they span. */
static clarion_status run_gather_nd(const op_call *call)
{
    size_t batch = (size_t)axis_of(call);
    const layout *all = &call->inputs[INDEX]->layout;
    size_t last = all->shape.rank - 1;
    layout source = call->inputs[X]->layout;
    layout column = layout_narrow(all, last, 0, 1);
    clarion_tensor index = tensor_alias(call->inputs[INDEX], &column);
    if (all->shape.sizes[last] == 1) {
        layout_remove_axis(&index.layout, last);
        return gather_slices(call, source, batch, &index, 0);
    }

    layout indexed = {.shape.rank = (size_t)all->shape.sizes[last]};
    for (size_t k = 0; k < indexed.shape.rank; k++) {
        indexed.shape.sizes[k] = source.shape.sizes[batch];
        indexed.strides[k] = source.strides[batch];
        layout_remove_axis(&source, batch);
    }
    extent span = {0};
    if (shape_count(&indexed.shape) > 0)
        layout_extent(&indexed, &span);
    source.offset += span.first;
    layout_insert_axis(&source, batch, span.count, 1);

    rule r = rule_begin(call->device);
    clarion_tensor *offsets = rule_create(&r, CLARION_I64, &column.shape);
    RULE_STEP(&r, tensor_fill(r.device, offsets, clarion_scalar_int(-span.first)));
    for (size_t k = 0; k < indexed.shape.rank; k++) {
        index.layout = layout_narrow(all, last, (int64_t)k, 1);
        RULE_STEP(&r,
                  add_component(call, offsets, &index, indexed.shape.sizes[k], indexed.strides[k]));
    }
    column.shape.rank = last;
    clarion_tensor *flat = rule_reshape(&r, offsets, &column.shape);
    RULE_STEP(&r, gather_slices(call, source, batch, flat, 0));
    return rule_end(&r);
}

static clarion_status plan_index_add(const op_call *call, op_result *results)
{
    shape s;
    TRY(find_gathered_shape(call, &s));
    TRY(check_updates(call, &s));
    results[0] = result_like(call->inputs[X]);
    return CLARION_OK;
}

static clarion_status scatter_add(const op_call *call, const clarion_tensor *sums,
                                  const clarion_tensor *updates, size_t axis)
{
    const clarion_tensor *index = call->inputs[INDEX];
    layout rows = layout_as_rows(sums);
    layout spread = spread_from(&index->layout, tensor_shape(updates), axis);
    clarion_view to = view_of_layout(&rows, sums->storage->buffer, sums->dtype);
    clarion_view from = tensor_as_view(updates);
    clarion_view positions = view_of_layout(&spread, index->storage->buffer, index->dtype);
    clarion_scatter_add_args args = {sizeof args, call->op->info.id, (uint32_t)axis,
                                     &from,       &positions,        &to};
    return unless_declined(call, CALL_SLOT(call->device, math.scatter_add, &args));
}

static clarion_status run_index_add(const op_call *call)
{
    clarion_tensor *out = call->outputs[0];
    clarion_dtype type = out->dtype == CLARION_BOOL ? CLARION_I64 : dtype_compute(out->dtype);
    size_t axis;
    TRY(find_axis(call, &axis));
    bool is_direct = type == out->dtype;

    rule r = rule_begin(call->device);
    clarion_tensor *sums = is_direct ? out : rule_create(&r, type, tensor_shape(out));
    clarion_tensor *updates = rule_cast(&r, call->inputs[UPDATES], type);
    RULE_STEP(&r, clarion_cast(r.device, call->inputs[X], type, &sums));
    if (!tensor_is_empty(call->inputs[UPDATES]))
        RULE_STEP(&r, scatter_add(call, sums, updates, axis));
    if (!is_direct)
        RULE_STEP(&r, clarion_cast(r.device, sums, out->dtype, &out));
    return rule_end(&r);
}

static const clarion_parameter_info gather_inputs[] = {TENSOR("x"), TENSOR("index"), {0}};
static const op_attribute axis_attribute[] = {AXIS_ATTRIBUTE(DEFAULT("0")), END_OF_ATTRIBUTES};

const op_def index_select_op =
    MOVEMENT_OP(index_select, gather_inputs, axis_attribute, plan_gather, run_gather,
                "the slices of x along axis that a row of indices names");

const op_def gather_op = MOVEMENT_OP(gather, gather_inputs, axis_attribute, plan_gather, run_gather,
                                     "index_select with an index of any rank");

const op_def gather_elements_op =
    MOVEMENT_OP(gather_elements, gather_inputs, axis_attribute, plan_gather_elements,
                run_gather_elements, "out[i][j] = x[index[i][j]][j] for axis 0, and so on");

const op_def gather_nd_op = MOVEMENT_OP(
    gather_nd, gather_inputs,
    ATTRIBUTES(NAMED_ATTRIBUTE("batch_dims", clarion_axis_params, axis, INT, DEFAULT("0"))),
    plan_gather_nd, run_gather_nd, "the slices of x that the runs along index's last axis name");

const op_def index_add_op = {
    OP_ROW(index_add, DTYPES_ALL, 0,
           "x, with slice j of updates added to slice index[j], in the order of j"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("index"), TENSOR("updates")),
    .attributes = axis_attribute,
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_ALWAYS_NATIVE | OP_IN_PLACE_ON_FIRST,
    .plan = plan_index_add,
    .rule = run_index_add,
};

static clarion_status run_typed(const op_def *op, clarion_device *device, clarion_tensor *x,
                                clarion_tensor *index, clarion_tensor *updates, int64_t axis,
                                clarion_tensor **out)
{
    clarion_tensor *inputs[] = {x, index, updates};
    clarion_axis_params params = {.axis = axis};
    return op_run_one(op, device, inputs, parameter_count(op->inputs), &params, out);
}

clarion_status clarion_index_select(clarion_device *device, clarion_tensor *x,
                                    clarion_tensor *index, int64_t axis, clarion_tensor **out)
{
    return run_typed(&index_select_op, device, x, index, NULL, axis, out);
}

clarion_status clarion_gather(clarion_device *device, clarion_tensor *x, clarion_tensor *index,
                              int64_t axis, clarion_tensor **out)
{
    return run_typed(&gather_op, device, x, index, NULL, axis, out);
}

clarion_status clarion_gather_elements(clarion_device *device, clarion_tensor *x,
                                       clarion_tensor *index, int64_t axis, clarion_tensor **out)
{
    return run_typed(&gather_elements_op, device, x, index, NULL, axis, out);
}

clarion_status clarion_gather_nd(clarion_device *device, clarion_tensor *x, clarion_tensor *index,
                                 int64_t batch_dims, clarion_tensor **out)
{
    return run_typed(&gather_nd_op, device, x, index, NULL, batch_dims, out);
}

clarion_status clarion_index_add(clarion_device *device, clarion_tensor *x, clarion_tensor *index,
                                 clarion_tensor *updates, int64_t axis, clarion_tensor **out)
{
    return run_typed(&index_add_op, device, x, index, updates, axis, out);
}
