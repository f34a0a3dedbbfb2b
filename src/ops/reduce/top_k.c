/* The k greatest or least elements along an axis. */
#include <inttypes.h>

#include "expression/rule.h"
#include "ops/common/movement.h"

static clarion_status find_top_k_axis(const op_call *call, size_t *axis)
{
    const clarion_top_k_params *params = call->params;
    size_t rank = tensor_shape(call->inputs[0])->rank;
    if (rank == 0)
        return REFUSE(CLARION_ERR_SHAPE, "x must have rank 1 or more");
    return axis_resolve(params->axis, rank, "axis", axis, last_error());
}

static clarion_status plan_top_k(const op_call *call, op_result *results)
{
    const clarion_top_k_params *params = call->params;
    shape s = *tensor_shape(call->inputs[0]);
    size_t axis;
    TRY(check_input_dtype(call, 0, DTYPES_NOT_COMPLEX));
    TRY(find_top_k_axis(call, &axis));
    if (params->k < 0 || params->k > s.sizes[axis])
        return REFUSE(CLARION_ERR_VALUE,
                      "k is %" PRId64 ", but must be from 0 to %" PRId64 ", the size of the axis",
                      params->k, s.sizes[axis]);
    s.sizes[axis] = params->k;
    results[0] = result_computed(call->inputs[0]->dtype, &s);
    results[1] = result_computed(CLARION_I64, &s);
    return CLARION_OK;
}

/* The rule sorts whole rows with a bitonic network. Both tensors have the shape of x. */
typedef struct network {
    clarion_tensor *keys, *order;
    clarion_tensor *positions; /* 0, 1, 2, ... along the axis. */
    size_t axis;
    bool largest;
} network;

static clarion_tensor *select_along(rule *r, const network *n, clarion_tensor *t,
                                    clarion_tensor *index)
{
    clarion_tensor **out = rule_output(r);
    RULE_STEP(r, clarion_index_select(r->device, t, index, (int64_t)n->axis, out));
    return *out;
}

/* Order each position and the one that differs from it by `bits`, if the row is that long. */
static clarion_status exchange(clarion_device *device, const network *n, int64_t bits)
{
    rule r = rule_begin(device);
    int64_t length = tensor_shape(n->keys)->sizes[n->axis];
    clarion_tensor *at = n->positions, *mask = rule_int(&r, bits), *end = rule_int(&r, length);
    clarion_tensor *partner =
        RULE_EVAL(&r, "where((at ^ mask) < end, at ^ mask, at)", at, mask, end);
    clarion_tensor *index = rule_reshape(&r, partner, &(shape){1, {length}});

    clarion_tensor *a = n->keys, *b = select_along(&r, n, a, index);
    clarion_tensor *i = n->order, *j = select_along(&r, n, i, index);
    clarion_tensor *high = n->largest ? b : a, *low = n->largest ? a : b;
    rule_store(&r, (clarion_tensor *[]){a, i}, 2,
               RULE_FORMULA("tie = (a == b) | ((a != a) & (b != b)); "
                            "b_first = where(tie, j < i, (high != high) | (high > low)); "
                            "swap = b_first == (partner > at); "
                            "where(swap, b, a), where(swap, j, i)",
                            a, b, i, j, high, low, partner, at));
    return rule_end(&r);
}

static clarion_status compose_top_k(const op_call *call)
{
    const clarion_top_k_params *params = call->params;
    clarion_tensor *x = call->inputs[0], *values = call->outputs[0], *indices = call->outputs[1];
    network n = {.largest = params->largest};
    TRY(find_top_k_axis(call, &n.axis));
    shape line = *tensor_shape(x);
    for (size_t axis = 0; axis < line.rank; axis++)
        line.sizes[axis] = axis == n.axis ? line.sizes[axis] : 1;

    rule r = rule_begin(call->device);
    n.positions = rule_iota(&r, &line);
    n.keys = rule_create(&r, dtype_compute(x->dtype), tensor_shape(x));
    n.order = rule_create(&r, CLARION_I64, tensor_shape(x));
    clarion_tensor *positions = rule_broadcast(&r, n.positions, tensor_shape(x));
    rule_store(&r, (clarion_tensor *[]){n.keys, n.order}, 2,
               RULE_FORMULA("x, positions", x, positions));
    for (int64_t half = 1; half < line.sizes[n.axis]; half *= 2)
        for (int64_t distance = half; distance > 0; distance /= 2)
            RULE_STEP(&r, exchange(r.device, &n, distance == half ? 2 * half - 1 : distance));

    if (r.status == CLARION_OK) {
        layout first = layout_narrow(&n.order->layout, n.axis, 0, params->k);
        r.status = copy_between(r.device, indices, &indices->layout, n.order, &first);
    }
    RULE_STEP(&r, clarion_gather_elements(r.device, x, indices, (int64_t)n.axis, &values));
    return rule_end(&r);
}

const op_def top_k_op = {
    OP_ROW(top_k, DTYPES_NOT_COMPLEX, 0,
           "the k greatest or least elements along axis, in order, and their i64 positions; "
           "NaN is the greatest, and of equals the earlier comes first"),
    .inputs = ONE_INPUT,
    .attributes = ATTRIBUTES(ATTRIBUTE(clarion_top_k_params, k, INT, REQUIRED),
                             ATTRIBUTE(clarion_top_k_params, axis, INT, DEFAULT("-1")),
                             ATTRIBUTE(clarion_top_k_params, largest, BOOL, DEFAULT("true"))),
    .outputs = PARAMETERS(TENSOR("values"), TENSOR("indices")),
    .plan = plan_top_k,
    .rule = compose_top_k,
};

clarion_status clarion_top_k(clarion_device *device, clarion_tensor *x, int64_t k, int64_t axis,
                             bool largest, clarion_tensor **values, clarion_tensor **indices)
{
    clarion_top_k_params params = {.k = k, .axis = axis, .largest = largest};
    return op_run_listed(&top_k_op, device, &x, &params, TARGETS(values, indices));
}
