#include "expression/rule.h"
#include "ops/common/movement.h"

static clarion_status plan_cumsum(const op_call *call, op_result *results)
{
    const clarion_tensor *x = call->inputs[0];
    size_t axis;
    TRY(find_axis(call, &axis));
    clarion_dtype dtype = dtype_in(x->dtype, DTYPES_BITS) ? CLARION_I64 : x->dtype;
    results[0] = result_computed(dtype, tensor_shape(x));
    return CLARION_OK;
}

static clarion_status offer_cumsum(const op_call *call)
{
    clarion_tensor *x = call->inputs[0];
    clarion_tensor *out = call->outputs[0];
    size_t axis;
    TRY(find_axis(call, &axis));
    if (!call->device->slots.math.scan)
        return CLARION_DECLINED;
    /* Narrow integers widen into the output. It is not x, so the rule can still start afresh. */
    if (x->dtype != out->dtype) {
        TRY(clarion_cast(call->device, x, out->dtype, &out));
        x = out;
    }
    layout from = layout_as_rows(x);
    layout to = layout_as_rows(out);
    clarion_view input = view_of_layout(&from, x->storage->buffer, x->dtype);
    clarion_view output = view_of_layout(&to, out->storage->buffer, out->dtype);
    clarion_scan_args args = {sizeof args, CLARION_OP_CUMSUM, (uint32_t)axis, &input, &output};
    return CALL_SLOT(call->device, math.scan, &args);
}

/* Add to each element the one that is `distance` before it. */
static clarion_status add_shifted(clarion_device *device, clarion_tensor *sums, size_t axis,
                                  int64_t distance)
{
    int64_t count = tensor_shape(sums)->sizes[axis] - distance;
    layout head = layout_narrow(&sums->layout, axis, 0, count);
    layout tail = layout_narrow(&sums->layout, axis, distance, count);
    rule r = rule_begin(device);
    clarion_tensor *earlier = rule_view(&r, sums, &head);
    clarion_tensor *later = rule_view(&r, sums, &tail);
    RULE_STEP(&r, clarion_add(device, earlier, later, &later));
    return rule_end(&r);
}

/* Each round doubles the terms that an element covers, so the sums are pairwise. */
static clarion_status compose_cumsum(const op_call *call)
{
    clarion_tensor *out = call->outputs[0];
    clarion_dtype type = dtype_compute(out->dtype);
    size_t axis;
    TRY(find_axis(call, &axis));
    int64_t length = layout_as_rows(out).shape.sizes[axis];

    rule r = rule_begin(call->device);
    clarion_tensor **sums = rule_output(&r);
    RULE_STEP(&r, clarion_cast(r.device, call->inputs[0], type, sums));
    for (int64_t distance = 1; distance < length; distance *= 2)
        RULE_STEP(&r, add_shifted(r.device, *sums, axis, distance));
    RULE_STEP(&r, clarion_cast(r.device, *sums, out->dtype, &out));
    return rule_end(&r);
}

const op_def cumsum_op = {
    OP_ROW(cumsum, DTYPES_ALL, 0, "running sums along axis; integers and bool give i64"),
    .inputs = ONE_INPUT,
    .attributes = ATTRIBUTES(AXIS_ATTRIBUTE(REQUIRED)),
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_IN_PLACE,
    .plan = plan_cumsum,
    .native = offer_cumsum,
    .rule = compose_cumsum,
};

clarion_status clarion_cumsum(clarion_device *device, clarion_tensor *x, int64_t axis,
                              clarion_tensor **out)
{
    clarion_axis_params params = {.axis = axis};
    return op_run_one(&cumsum_op, device, &x, 1, &params, out);
}
