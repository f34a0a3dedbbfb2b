/* Views that broadcast or reorder axes. */
#include "ops/common/movement.h"

static clarion_status plan_expand(const op_call *call, op_result *results)
{
    const clarion_int_list *wanted = list_of(call);
    clarion_tensor *x = call->inputs[0];
    const shape *old = tensor_shape(x);
    TRY(check_rank(wanted->count));
    shape s = {.rank = wanted->count};
    for (size_t back = 1; back <= s.rank; back++) {
        int64_t size = wanted->values[s.rank - back];
        bool is_kept = size == -1 && back <= old->rank;
        s.sizes[s.rank - back] = is_kept ? old->sizes[old->rank - back] : size;
    }
    TRY(shape_check(&s, last_error()));
    if (!shape_broadcasts_to(old, &s))
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, which does not broadcast to %s",
                      format_shape(old).text, format_shape(&s).text);
    layout spread = layout_broadcast(&x->layout, &s);
    results[0] = result_view(x, &spread);
    return CLARION_OK;
}

static clarion_status plan_transpose(const op_call *call, op_result *results)
{
    const clarion_int_list *perm = list_of(call);
    clarion_tensor *x = call->inputs[0];
    layout l = x->layout;
    uint64_t listed;
    if (perm->count != l.shape.rank)
        return REFUSE(CLARION_ERR_AXIS, "perm has %zu axes, but x has rank %zu", perm->count,
                      l.shape.rank);
    TRY(axes_resolve(perm->values, perm->count, l.shape.rank, &listed, last_error()));
    for (size_t axis = 0; axis < l.shape.rank; axis++) {
        int64_t old = perm->values[axis] + (perm->values[axis] < 0 ? (int64_t)l.shape.rank : 0);
        l.shape.sizes[axis] = x->layout.shape.sizes[old];
        l.strides[axis] = x->layout.strides[old];
    }
    results[0] = result_view(x, &l);
    return CLARION_OK;
}

static op_result result_reversed_from(clarion_tensor *x, size_t first)
{
    layout l = x->layout;
    for (size_t axis = first, old = l.shape.rank; old-- > first; axis++) {
        l.shape.sizes[axis] = x->layout.shape.sizes[old];
        l.strides[axis] = x->layout.strides[old];
    }
    return result_view(x, &l);
}

static clarion_status plan_reverse_axes(const op_call *call, op_result *results)
{
    results[0] = result_reversed_from(call->inputs[0], 0);
    return CLARION_OK;
}

static clarion_status plan_matrix_transpose(const op_call *call, op_result *results)
{
    const shape *s = tensor_shape(call->inputs[0]);
    if (s->rank < 2)
        return REFUSE(CLARION_ERR_SHAPE, "x is %s, but must have at least two axes",
                      format_shape(s).text);
    results[0] = result_reversed_from(call->inputs[0], s->rank - 2);
    return CLARION_OK;
}

static clarion_status plan_meshgrid(const op_call *call, op_result *results)
{
    TRY(check_rank(call->input_count));
    shape grid = {.rank = call->input_count};
    for (size_t i = 0; i < grid.rank; i++) {
        const shape *s = tensor_shape(call->inputs[i]);
        TRY(check_same_dtype(call, i, 0));
        if (s->rank > 1)
            return REFUSE(CLARION_ERR_SHAPE, "%s is %s, but must have rank 0 or 1",
                          format_input(call, i).text, format_shape(s).text);
        grid.sizes[i] = shape_count(s);
    }
    for (size_t i = 0; i < grid.rank; i++) {
        layout row = layout_as_rows(call->inputs[i]);
        layout spread = {.shape = grid, .offset = row.offset};
        spread.strides[i] = row.strides[0];
        results[i] = result_view(call->inputs[i], &spread);
    }
    return CLARION_OK;
}

const op_def expand_op =
    MOVEMENT_OP(expand, ONE_INPUT, ATTRIBUTES(LIST_ATTRIBUTE("shape", REQUIRED)), plan_expand, NULL,
                "x broadcast to shape, in which -1 keeps a size");

const op_def transpose_op =
    MOVEMENT_OP(transpose, ONE_INPUT, ATTRIBUTES(LIST_ATTRIBUTE("perm", REQUIRED)), plan_transpose,
                NULL, "axis i of out is axis perm[i] of x");

const op_def reverse_axes_op = MOVEMENT_OP(reverse_axes, ONE_INPUT, NULL, plan_reverse_axes, NULL,
                                           "x with its axes in reverse order");

const op_def matrix_transpose_op =
    MOVEMENT_OP(matrix_transpose, ONE_INPUT, NULL, plan_matrix_transpose, NULL,
                "x with its last two axes swapped");

const op_def meshgrid_op = {
    OP_ROW(meshgrid, DTYPES_ALL, 0, "outs[j] is xs[j] along axis j, broadcast along the others"),
    .inputs = PARAMETERS(VARIADIC_TENSOR("xs")),
    .outputs = PARAMETERS(VARIADIC_TENSOR("outs")),
    .traits = OP_ALWAYS_NATIVE,
    .plan = plan_meshgrid,
};

clarion_status clarion_expand(clarion_device *device, clarion_tensor *x, const int64_t *sizes,
                              size_t rank, clarion_tensor **out)
{
    clarion_list_params params = {.list = {sizes, rank}};
    return op_run_one(&expand_op, device, &x, 1, &params, out);
}

clarion_status clarion_transpose(clarion_device *device, clarion_tensor *x, const int64_t *perm,
                                 size_t rank, clarion_tensor **out)
{
    clarion_list_params params = {.list = {perm, rank}};
    return op_run_one(&transpose_op, device, &x, 1, &params, out);
}

clarion_status clarion_reverse_axes(clarion_device *device, clarion_tensor *x, clarion_tensor **out)
{
    return op_run_one(&reverse_axes_op, device, &x, 1, NULL, out);
}

clarion_status clarion_matrix_transpose(clarion_device *device, clarion_tensor *x,
                                        clarion_tensor **out)
{
    return op_run_one(&matrix_transpose_op, device, &x, 1, NULL, out);
}

clarion_status clarion_meshgrid(clarion_device *device, clarion_tensor *const *xs, size_t count,
                                clarion_tensor **outs)
{
    REQUIRE(outs);
    TRY(failing_as(meshgrid_op.info.name, check_rank(count)));
    clarion_tensor **targets[MAX_RANK];
    for (size_t i = 0; i < count; i++)
        targets[i] = &outs[i];
    op_call call = {&meshgrid_op, device, xs, count, .output_count = count};
    return op_run(&call, targets);
}
