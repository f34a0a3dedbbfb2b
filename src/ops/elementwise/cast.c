#include "expression/graph.h"

typedef struct cast_params {
    clarion_dtype dtype;
} cast_params;

static clarion_status plan_cast(const op_call *call, op_result *results)
{
    const cast_params *params = call->params;
    results[0] = result_computed(params->dtype, tensor_shape(call->inputs[0]));
    return CLARION_OK;
}

static clarion_status run_cast(const op_call *call)
{
    clarion_tensor *x = call->inputs[0];
    clarion_tensor *out = call->outputs[0];
    /* A copy keeps even the payload of a NaN. Any overlap here is an exact in-place call. */
    if (!tensor_is_scalar(x) && x->dtype == out->dtype)
        return tensors_may_overlap(x, out) ? CLARION_OK : tensor_copy(call->device, out, x);

    graph_value values[] = {graph_input(0), graph_cast(0, out->dtype)};
    graph g = {values, COUNT_OF(values), .outputs = {1}, .output_count = 1};
    return graph_run(&g, call);
}

const op_def cast_op = {
    OP_ROW(cast, DTYPES_ALL, CLARION_OP_IS_ELEMENTWISE | CLARION_OP_IS_PRIMITIVE,
           "x as dtype, rounded once; integers wrap; floats truncate and saturate"),
    .inputs = PARAMETERS(TENSOR("x")),
    .attributes = ATTRIBUTES(ATTRIBUTE(cast_params, dtype, DTYPE, REQUIRED)),
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_IN_PLACE | OP_TAKES_SCALARS,
    .plan = plan_cast,
    .native = run_cast,
};

clarion_status clarion_cast(clarion_device *device, clarion_tensor *x, clarion_dtype dtype,
                            clarion_tensor **out)
{
    cast_params params = {dtype};
    return op_run_one(&cast_op, device, &x, 1, &params, out);
}
