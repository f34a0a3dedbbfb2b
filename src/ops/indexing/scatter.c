/*
 * The scatters. Their rule sees x as a table, and each update as a row that goes to a numbered slot
 * of it. The slot past the last takes the updates whose index is out of range.
 */
#include "expression/rule.h"
#include "ops/common/movement.h"
#include "ops/indexing/index.h"

static const char *const reductions[] = {"none", "add", "mul", "max", "min", NULL};

static clarion_scatter_reduction reduction_of(const op_call *call)
{
    return ((const clarion_scatter_params *)call->params)->reduction;
}

static clarion_status find_scatter_axis(const op_call *call, size_t *axis)
{
    const clarion_scatter_params *params = call->params;
    size_t rank = tensor_shape(call->inputs[X])->rank;
    return axis_resolve(params->axis, rank, "axis", axis, last_error());
}

static clarion_status plan_scatter(const op_call *call, const shape *selected, op_result *results)
{
    clarion_scatter_reduction reduction = reduction_of(call);
    TRY(check_updates(call, selected));
    if (reduction >= CLARION_SCATTER_MAX && dtype_in(call->inputs[X]->dtype, DTYPES_COMPLEX))
        return REFUSE(CLARION_ERR_DTYPE, "x is %s, but the reduction %s needs ordered values",
                      dtype_name(call->inputs[X]->dtype), reductions[reduction]);
    results[0] = result_like(call->inputs[X]);
    return CLARION_OK;
}

static clarion_status plan_scatter_elements(const op_call *call, op_result *results)
{
    size_t axis;
    TRY(find_scatter_axis(call, &axis));
    TRY(check_element_index(call, axis));
    return plan_scatter(call, tensor_shape(call->inputs[INDEX]), results);
}

static clarion_status plan_scatter_nd(const op_call *call, op_result *results)
{
    shape selected;
    TRY(find_shape_of_slices(call, 0, &selected));
    return plan_scatter(call, &selected, results);
}

static clarion_tensor *select_rows(rule *r, clarion_tensor *t, clarion_tensor *index)
{
    clarion_tensor **out = rule_output(r);
    RULE_STEP(r, clarion_index_select(r->device, t, index, 0, out));
    return *out;
}

static clarion_tensor *join_rows(rule *r, clarion_tensor *first, clarion_tensor *second)
{
    clarion_tensor **out = rule_output(r);
    RULE_STEP(r, clarion_concat(r->device, INPUTS(first, second), 2, 0, out));
    return *out;
}

static clarion_tensor *combine(rule *r, clarion_scatter_reduction reduction, clarion_tensor *a,
                               clarion_tensor *b)
{
    if (reduction == CLARION_SCATTER_MUL)
        return RULE_EVAL(r, "a * b", a, b);
    return reduction == CLARION_SCATTER_MAX ? RULE_EVAL(r, "maximum(a, b)", a, b)
                                            : RULE_EVAL(r, "minimum(a, b)", a, b);
}

typedef struct update_list {
    int64_t count;
    clarion_tensor *slots; /* [count] */
    clarion_tensor *rows;  /* [count, width] */
} update_list;

/* One round of a scan within each run of equal slots. `at` is 0, 1, 2, ... */
static clarion_status combine_with_earlier(const op_call *call, const update_list *sorted,
                                           clarion_tensor *at, int64_t distance)
{
    rule r = rule_begin(call->device);
    clarion_tensor *slot = sorted->slots, *own = sorted->rows, *d = rule_int(&r, distance);
    clarion_tensor *before = RULE_EVAL(&r, "maximum(at - d, 0)", at, d);
    clarion_tensor *other = select_rows(&r, slot, before);
    clarion_tensor *joins = RULE_EVAL(&r, "(at >= d) & (slot == other)", at, d, slot, other);
    joins = rule_reshape(&r, joins, &(shape){2, {sorted->count, 1}});
    clarion_tensor *both = combine(&r, reduction_of(call), select_rows(&r, own, before), own);
    RULE_STORE(&r, own, "where(joins, both, own)", joins, both, own);
    return rule_end(&r);
}

/* Sort the updates by slot, and let the last of each run take the place of its row of `table`. */
static clarion_tensor *apply_sorted(rule *r, const op_call *call, clarion_tensor *table,
                                    int64_t slot_count, const update_list *updates)
{
    int64_t count = updates->count;
    clarion_tensor **slots = rule_output(r), **order = rule_output(r);
    RULE_STEP(r, clarion_top_k(r->device, updates->slots, count, 0, false, slots, order));
    update_list sorted = {count, *slots, select_rows(r, updates->rows, *order)};
    clarion_tensor *slot = *slots, *at = rule_iota(r, &(shape){1, {count}});
    clarion_tensor *end = rule_int(r, slot_count), *last = rule_int(r, count - 1);

    if (reduction_of(call) != CLARION_SCATTER_NONE) {
        for (int64_t distance = 1; distance < count; distance *= 2)
            RULE_STEP(r, combine_with_earlier(call, &sorted, at, distance));
        clarion_tensor *old =
            select_rows(r, table, RULE_EVAL(r, "minimum(slot, end - 1)", slot, end));
        sorted.rows = combine(r, reduction_of(call), old, sorted.rows);
    }

    clarion_tensor *next = select_rows(r, slot, RULE_EVAL(r, "minimum(at + 1, last)", at, last));
    clarion_tensor *shift = RULE_EVAL(r, "where((at == last) | (next != slot), end + at - slot, 0)",
                                      at, last, next, slot, end);
    clarion_tensor *sources = rule_iota(r, &(shape){1, {slot_count + 1}});
    RULE_STEP(r, clarion_index_add(r->device, sources, slot, shift, 0, &sources));
    return select_rows(r, join_rows(r, table, sorted.rows), sources);
}

/* `offsets` has each update's slot, or a negative number. */
static void scatter_rows(rule *r, const op_call *call, clarion_tensor *offsets, int64_t slot_count)
{
    clarion_tensor *x = call->inputs[X], *out = call->outputs[0], *end = rule_int(r, slot_count);
    int64_t width = shape_count(tensor_shape(x)) / slot_count;
    update_list updates = {.count = shape_count(tensor_shape(call->inputs[UPDATES])) / width};
    updates.slots = rule_reshape(r, RULE_EVAL(r, "where(offsets < 0, end, offsets)", offsets, end),
                                 &(shape){1, {updates.count}});
    updates.rows = rule_reshape(r, call->inputs[UPDATES], &(shape){2, {updates.count, width}});
    clarion_tensor *table = rule_reshape(r, x, &(shape){2, {slot_count, width}});

    if (reduction_of(call) == CLARION_SCATTER_ADD) {
        table = join_rows(r, table, updates.rows); /* For the slot past the last. */
        RULE_STEP(r, clarion_index_add(r->device, table, updates.slots, updates.rows, 0, &table));
    } else {
        table = apply_sorted(r, call, table, slot_count, &updates);
    }
    layout first_rows = layout_row_major(tensor_shape(x));
    RULE_STEP(r, copy_between(r->device, out, &out->layout, table, &first_rows));
}

static clarion_status scatter_to_elements(const op_call *call)
{
    size_t axis;
    TRY(find_scatter_axis(call, &axis));
    shape x = layout_as_rows(call->inputs[X]).shape;
    layout positions = layout_as_rows(call->inputs[INDEX]);
    clarion_tensor index = tensor_alias(call->inputs[INDEX], &positions);
    layout starts = layout_row_major(&x);
    int64_t stride = starts.strides[axis];
    starts.shape = positions.shape;
    starts.strides[axis] = 0;

    rule r = rule_begin(call->device);
    clarion_tensor *all = rule_iota(&r, &x);
    clarion_tensor *offsets = rule_create(&r, CLARION_I64, &positions.shape);
    RULE_STEP(&r, copy_between(r.device, offsets, &offsets->layout, all, &starts));
    RULE_STEP(&r, add_component(call, offsets, &index, x.sizes[axis], stride));
    scatter_rows(&r, call, offsets, shape_count(&x));
    return rule_end(&r);
}

static clarion_status scatter_to_slices(const op_call *call)
{
    const layout *all = &call->inputs[INDEX]->layout;
    const shape *x = tensor_shape(call->inputs[X]);
    size_t last = all->shape.rank - 1;
    layout column = layout_narrow(all, last, 0, 1);
    clarion_tensor index = tensor_alias(call->inputs[INDEX], &column);

    rule r = rule_begin(call->device);
    clarion_tensor *offsets = rule_create(&r, CLARION_I64, &column.shape);
    RULE_STEP(&r, tensor_fill(r.device, offsets, clarion_scalar_int(0)));
    int64_t slot_count = 1;
    for (int64_t k = all->shape.sizes[last]; k-- > 0; slot_count *= x->sizes[k]) {
        index.layout = layout_narrow(all, last, k, 1);
        RULE_STEP(&r, add_component(call, offsets, &index, x->sizes[k], slot_count));
    }
    scatter_rows(&r, call, offsets, slot_count);
    return rule_end(&r);
}

/* The same call in f32, which the backend may take. */
static clarion_status scatter_widened(const op_call *call)
{
    clarion_tensor *out = call->outputs[0];
    rule r = rule_begin(call->device);
    clarion_tensor *x = rule_cast(&r, call->inputs[X], CLARION_F32);
    clarion_tensor *updates = rule_cast(&r, call->inputs[UPDATES], CLARION_F32);
    RULE_STEP(&r, op_run_listed(call->op, r.device, INPUTS(x, call->inputs[INDEX], updates),
                                call->params, TARGETS(&x)));
    RULE_STEP(&r, clarion_cast(r.device, x, out->dtype, &out));
    return rule_end(&r);
}

static clarion_status compose_scatter(const op_call *call)
{
    clarion_tensor *x = call->inputs[X], *out = call->outputs[0];
    if (tensor_is_empty(call->inputs[UPDATES]))
        return clarion_clone(call->device, x, &out);
    if (reduction_of(call) != CLARION_SCATTER_NONE && dtype_in(x->dtype, DTYPES_HALF))
        return scatter_widened(call);
    return call->op->info.id == CLARION_OP_SCATTER_ND ? scatter_to_slices(call)
                                                      : scatter_to_elements(call);
}

#define REDUCTION_ATTRIBUTE                                                                        \
    ATTRIBUTE(clarion_scatter_params, reduction, CHOICE, CHOICES(reductions), DEFAULT("none"))

const op_def scatter_elements_op = {
    OP_ROW(scatter_elements, DTYPES_ALL, 0,
           "x, with updates[i][j] applied to out[index[i][j]][j] for axis 0, and so on, in order"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("index"), TENSOR("updates")),
    .attributes =
        ATTRIBUTES(ATTRIBUTE(clarion_scatter_params, axis, INT, DEFAULT("0")), REDUCTION_ATTRIBUTE),
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_IN_PLACE_ON_FIRST,
    .plan = plan_scatter_elements,
    .rule = compose_scatter,
};

const op_def scatter_nd_op = {
    OP_ROW(scatter_nd, DTYPES_ALL, 0,
           "x, with updates applied in order to the slices that the runs along index's last axis "
           "name"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("index"), TENSOR("updates")),
    .attributes = ATTRIBUTES(REDUCTION_ATTRIBUTE),
    .outputs = PARAMETERS(TENSOR("out")),
    .traits = OP_IN_PLACE_ON_FIRST,
    .plan = plan_scatter_nd,
    .rule = compose_scatter,
};

clarion_status clarion_scatter_elements(clarion_device *device, clarion_tensor *x,
                                        clarion_tensor *index, clarion_tensor *updates,
                                        int64_t axis, clarion_scatter_reduction reduction,
                                        clarion_tensor **out)
{
    clarion_scatter_params params = {.axis = axis, .reduction = reduction};
    return op_run_one(&scatter_elements_op, device, INPUTS(x, index, updates), 3, &params, out);
}

clarion_status clarion_scatter_nd(clarion_device *device, clarion_tensor *x, clarion_tensor *index,
                                  clarion_tensor *updates, clarion_scatter_reduction reduction,
                                  clarion_tensor **out)
{
    clarion_scatter_params params = {.reduction = reduction};
    return op_run_one(&scatter_nd_op, device, INPUTS(x, index, updates), 3, &params, out);
}
