/*
 * The coordinates of the elements that are not zero. An op's result cannot have a size that depends
 * on the data, so the op takes a capacity, and clarion_nonzero() calls it twice.
 */
#include <inttypes.h>

#include "expression/rule.h"
#include "ops/common/movement.h"

enum { INDICES, COUNT };

static int64_t capacity_of(const op_call *call)
{
    return ((const clarion_nonzero_params *)call->params)->capacity;
}

static clarion_status plan_nonzero(const op_call *call, op_result *results)
{
    int64_t capacity = capacity_of(call), rank = (int64_t)tensor_shape(call->inputs[0])->rank;
    if (capacity < 0)
        return REFUSE(CLARION_ERR_VALUE, "capacity is %" PRId64 ", but must be 0 or more",
                      capacity);
    results[INDICES] = result_computed(CLARION_I64, &(shape){2, {capacity, rank}});
    results[COUNT] = result_computed(CLARION_I64, &(shape){0});
    return CLARION_OK;
}

/* For each row of the result, its element's row-major position or -1; and one row to spare. */
static clarion_tensor *find_positions(rule *r, clarion_tensor *is_set, int64_t capacity,
                                      const shape *flat)
{
    clarion_tensor **running = rule_output(r);
    RULE_STEP(r, clarion_cumsum(r->device, is_set, 0, running));
    clarion_tensor *seen = *running, *spare = rule_int(r, capacity), *at = rule_iota(r, flat);
    clarion_tensor *row =
        RULE_EVAL(r, "where(is_set, minimum(seen - 1, spare), spare)", is_set, seen, spare);
    clarion_tensor *terms = RULE_EVAL(r, "at + 1", at);
    clarion_tensor *positions = rule_create(r, CLARION_I64, &(shape){1, {capacity + 1}});
    RULE_STEP(r, tensor_fill(r->device, positions, clarion_scalar_int(-1)));
    RULE_STEP(r, clarion_index_add(r->device, positions, row, terms, 0, &positions));
    return positions;
}

static void write_coordinates(rule *r, clarion_tensor *indices, clarion_tensor *positions,
                              const shape *of)
{
    layout dense = layout_row_major(of);
    layout rows = {.shape = {2, {tensor_shape(indices)->sizes[0], 1}}, .strides = {1, 1}};
    clarion_tensor *at = rule_view(r, positions, &rows);
    for (size_t axis = 0; axis < of->rank; axis++) {
        layout column = layout_narrow(&indices->layout, 1, (int64_t)axis, 1);
        clarion_tensor *coordinates = rule_view(r, indices, &column);
        clarion_tensor *stride = rule_int(r, dense.strides[axis]);
        clarion_tensor *size = rule_int(r, of->sizes[axis]);
        RULE_STORE(r, coordinates, "where(at < 0, -1, at // stride % size)", at, stride, size);
    }
}

static clarion_status compose_nonzero(const op_call *call)
{
    clarion_tensor *x = call->inputs[0];
    clarion_tensor *indices = call->outputs[INDICES], *count = call->outputs[COUNT];
    if (tensor_is_empty(x)) {
        TRY(tensor_fill(call->device, indices, clarion_scalar_int(-1)));
        return tensor_fill(call->device, count, clarion_scalar_int(0));
    }

    rule r = rule_begin(call->device);
    shape flat = {1, {shape_count(tensor_shape(x))}};
    clarion_tensor *is_set = rule_reshape(&r, rule_cast(&r, x, CLARION_BOOL), &flat);
    RULE_STEP(&r, clarion_reduce_sum(r.device, is_set, NULL, 0, false, &count));
    if (!tensor_is_empty(indices))
        write_coordinates(&r, indices, find_positions(&r, is_set, capacity_of(call), &flat),
                          tensor_shape(x));
    return rule_end(&r);
}

const op_def nonzero_static_op = {
    OP_ROW(nonzero_static, DTYPES_ALL, 0,
           "the i64 coordinates of the first capacity elements that are not zero, padded with -1; "
           "and the count of all of them"),
    .inputs = ONE_INPUT,
    .attributes = ATTRIBUTES(ATTRIBUTE(clarion_nonzero_params, capacity, INT, REQUIRED)),
    .outputs = PARAMETERS(TENSOR("indices"), TENSOR("count")),
    .plan = plan_nonzero,
    .rule = compose_nonzero,
};

clarion_status clarion_nonzero_static(clarion_device *device, clarion_tensor *x, int64_t capacity,
                                      clarion_tensor **indices, clarion_tensor **count)
{
    clarion_nonzero_params params = {.capacity = capacity};
    return op_run_listed(&nonzero_static_op, device, &x, &params, TARGETS(indices, count));
}

clarion_status clarion_nonzero(clarion_device *device, clarion_tensor *x, clarion_tensor **indices)
{
    if (!indices)
        return REFUSE(CLARION_ERR_VALUE, "nonzero: the pointer to the output is NULL");
    int64_t capacity = 0;
    rule r = rule_begin(device);
    clarion_tensor **count = rule_output(&r);
    RULE_STEP(&r, clarion_nonzero_static(device, x, 0, NULL, count));
    RULE_STEP(&r, clarion_tensor_read(device, *count, &capacity, sizeof capacity));
    RULE_STEP(&r, clarion_nonzero_static(device, x, capacity, indices, NULL));
    return rule_end(&r);
}
