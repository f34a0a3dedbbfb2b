/*
 * The shape and creation ops. Each works out its result's shape, and then maps coordinates between
 * output and input. None uses libclarion's view arithmetic, which is what they check.
 */
#include "reference/coords.h"
#include "reference/slots.h"

static shape shape_of_list(clarion_int_list list)
{
    shape s = {0};
    shape_append(&s, list.values, 0, list.count);
    return s;
}

/* `s` with another axis, so that it becomes axis `axis`. */
static shape with_axis(const shape *s, size_t axis, int64_t size)
{
    shape wider = {0};
    shape_append(&wider, s->sizes, 0, axis);
    wider.sizes[wider.rank++] = size;
    shape_append(&wider, s->sizes, axis, s->rank);
    return wider;
}

/* Ops that keep the row-major order. */

static clarion_status copy_in_order(const clarion_op_args *args, const shape *s,
                                    clarion_message *error)
{
    const clarion_view *x = args->inputs;
    const clarion_view *out = args->outputs;
    TRY(check_output_shape(out, s, error));
    coord j = {0};
    FOR_EACH_COORD (i, out) {
        element_copy(out, &i, x, &j);
        coord_step(&j, x);
    }
    return CLARION_OK;
}

GENERAL_OP(reshape)
{
    const clarion_list_params *params = args->params;
    DECLINE_UNKNOWN(params);
    shape s = shape_of_list(params->list);
    int64_t others = 1;
    for (size_t k = 0; k < s.rank; k++)
        others *= s.sizes[k] > 0 ? s.sizes[k] : 1;
    for (size_t k = 0; k < s.rank; k++)
        s.sizes[k] = s.sizes[k] == -1 ? view_count(args->inputs) / others : s.sizes[k];
    return copy_in_order(args, &s, error);
}

GENERAL_OP(flatten)
{
    const clarion_flatten_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = args->inputs;
    size_t start = axis_index(params->start, x->rank);
    size_t stop = axis_index(params->stop, x->rank);
    shape s = {0};
    shape_append(&s, x->shape, 0, start);
    s.sizes[s.rank++] = 1;
    for (size_t k = start; k <= stop; k++)
        s.sizes[start] *= axis_size(x, k);
    shape_append(&s, x->shape, stop + 1, x->rank);
    return copy_in_order(args, &s, error);
}

GENERAL_OP(squeeze)
{
    const clarion_list_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = args->inputs;
    shape s = {0};
    for (size_t k = 0; k < x->rank; k++) {
        bool is_listed = params->list.count == 0;
        for (size_t n = 0; n < params->list.count; n++)
            is_listed |= axis_index(params->list.values[n], x->rank) == k;
        if (!is_listed || x->shape[k] != 1)
            s.sizes[s.rank++] = x->shape[k];
    }
    return copy_in_order(args, &s, error);
}

GENERAL_OP(unsqueeze)
{
    const clarion_list_params *params = args->params;
    DECLINE_UNKNOWN(params);
    shape s = shape_of_view(args->inputs);
    for (size_t n = 0; n < params->list.count; n++)
        s = with_axis(&s, axis_index(params->list.values[n], s.rank + 1), 1);
    return copy_in_order(args, &s, error);
}

/* Ops that repeat their input. */

/* With the last axes aligned, out[i] = x[i mod x's shape]. Broadcasting is a case of that. */
static clarion_status repeat(const clarion_view *out, const shape *s, const clarion_view *x,
                             clarion_message *error)
{
    TRY(check_output_shape(out, s, error));
    coord j = {0};
    FOR_EACH_COORD (i, out) {
        for (size_t k = 0; k < x->rank; k++)
            j.at[k] = i.at[out->rank - x->rank + k] % x->shape[k];
        element_copy(out, &i, x, &j);
    }
    return CLARION_OK;
}

GENERAL_OP(expand)
{
    const clarion_list_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = args->inputs;
    shape s = shape_of_list(params->list);
    for (size_t k = 0; k < x->rank; k++)
        if (s.sizes[s.rank - x->rank + k] == -1)
            s.sizes[s.rank - x->rank + k] = x->shape[k];
    return repeat(args->outputs, &s, x, error);
}

GENERAL_OP(tile)
{
    const clarion_list_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_int_list *repeats = &params->list;
    shape s = shape_of_view(args->inputs);
    while (s.rank < repeats->count)
        s = with_axis(&s, 0, 1);
    for (size_t n = 0; n < repeats->count; n++)
        s.sizes[s.rank - repeats->count + n] *= repeats->values[n];
    return repeat(args->outputs, &s, args->inputs, error);
}

GENERAL_OP(copy)
{
    enum { DST, SRC };
    shape s = shape_of_view(&args->inputs[DST]);
    return repeat(args->outputs, &s, &args->inputs[SRC], error);
}

GENERAL_OP(clone)
{
    shape s = shape_of_view(args->inputs);
    return copy_in_order(args, &s, error);
}

GENERAL_OP(to)
{
    const clarion_to_params *params = args->params;
    DECLINE_UNKNOWN(params);
    return general_clone(queue, args, error);
}

GENERAL_OP(meshgrid)
{
    shape grid = {.rank = args->input_count};
    for (size_t k = 0; k < grid.rank; k++)
        grid.sizes[k] = axis_size(&args->inputs[k], 0);
    for (size_t k = 0; k < args->output_count; k++) {
        const clarion_view *out = &args->outputs[k];
        if (out->dtype == CLARION_DTYPE_NONE)
            continue;
        TRY(check_output_shape(out, &grid, error));
        FOR_EACH_COORD (i, out)
            element_copy(out, &i, &args->inputs[k], &(coord){.at = {i.at[k]}});
    }
    return CLARION_OK;
}

/* Ops that reorder axes. */

/* Axis k of the output is axis perm[k] of x. */
static clarion_status permute(const clarion_op_args *args, const size_t *perm,
                              clarion_message *error)
{
    const clarion_view *x = args->inputs;
    const clarion_view *out = args->outputs;
    shape s = {.rank = x->rank};
    for (size_t k = 0; k < s.rank; k++)
        s.sizes[k] = x->shape[perm[k]];
    TRY(check_output_shape(out, &s, error));
    coord j = {0};
    FOR_EACH_COORD (i, out) {
        for (size_t k = 0; k < s.rank; k++)
            j.at[perm[k]] = i.at[k];
        element_copy(out, &i, x, &j);
    }
    return CLARION_OK;
}

GENERAL_OP(transpose)
{
    const clarion_list_params *params = args->params;
    DECLINE_UNKNOWN(params);
    size_t perm[MAX_RANK] = {0};
    for (size_t k = 0; k < params->list.count; k++)
        perm[k] = axis_index(params->list.values[k], args->inputs->rank);
    return permute(args, perm, error);
}

GENERAL_OP(reverse_axes)
{
    size_t perm[MAX_RANK] = {0};
    for (size_t k = 0, rank = args->inputs->rank; k < rank; k++)
        perm[k] = rank - 1 - k;
    return permute(args, perm, error);
}

GENERAL_OP(matrix_transpose)
{
    size_t perm[MAX_RANK] = {0};
    for (size_t k = 0, last = args->inputs->rank - 1; k <= last; k++)
        perm[k] = k == last ? k - 1 : k == last - 1 ? last : k;
    return permute(args, perm, error);
}

/* Ops that take a part. */

/* The indices first, first + step, ... */
typedef struct index_range {
    int64_t first, step, count;
} index_range;

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return max_i64(low, min_i64(value, high));
}

/* Python's range(size)[start:end:step]. */
static index_range slice_range(int64_t size, int64_t start, int64_t end, int64_t step)
{
    int64_t low = step > 0 ? 0 : -1;
    int64_t high = step > 0 ? size : size - 1;
    start = clamp(from_end(start, size), low, high);
    end = clamp(from_end(end, size), low, high);
    /* A longer step leaves the axis at once too, and could overflow. */
    index_range range = {start, clamp(step, -size - 1, size + 1), 0};
    for (int64_t at = start; step > 0 ? at < end : at > end; at += range.step)
        range.count++;
    return range;
}

GENERAL_OP(slice)
{
    const clarion_slice_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = args->inputs;
    const clarion_view *out = args->outputs;
    shape s = shape_of_view(x);
    index_range ranges[MAX_RANK];
    for (size_t k = 0; k < MAX_RANK; k++)
        ranges[k] = (index_range){.step = 1};
    for (size_t n = 0; n < params->starts.count; n++) {
        size_t k = params->axes.count ? axis_index(params->axes.values[n], x->rank) : n;
        ranges[k] = slice_range(x->shape[k], params->starts.values[n], params->ends.values[n],
                                params->steps.count ? params->steps.values[n] : 1);
        s.sizes[k] = ranges[k].count;
    }
    TRY(check_output_shape(out, &s, error));
    coord j = {0};
    FOR_EACH_COORD (i, out) {
        for (size_t k = 0; k < s.rank; k++)
            j.at[k] = ranges[k].first + i.at[k] * ranges[k].step;
        element_copy(out, &i, x, &j);
    }
    return CLARION_OK;
}

GENERAL_OP(as_strided)
{
    const clarion_as_strided_params *params = args->params;
    DECLINE_UNKNOWN(params);
    shape s = shape_of_list(params->shape);
    clarion_view x = *args->inputs;
    x.rank = (uint32_t)s.rank;
    x.shape = s.sizes;
    x.strides = params->strides.values;
    if (params->offset.kind != CLARION_SCALAR_NONE)
        x.offset = params->offset.integer;
    return repeat(args->outputs, &s, &x, error);
}

GENERAL_OP(item)
{
    const clarion_list_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_int_list *indices = &params->list;
    const clarion_view *x = args->inputs;
    TRY(check_output_shape(args->outputs, &(shape){0}, error));
    coord j = {0};
    if (indices->count == 1)
        j = coord_at(x, from_end(indices->values[0], view_count(x)));
    else
        for (size_t k = 0; k < indices->count; k++)
            j.at[k] = from_end(indices->values[k], x->shape[k]);
    element_copy(args->outputs, &(coord){0}, x, &j);
    return CLARION_OK;
}

/* Ops that build a larger tensor. */

GENERAL_OP(concat)
{
    const clarion_axis_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *out = args->outputs;
    size_t axis = axis_index(params->axis, args->inputs->rank);
    shape s = shape_of_view(args->inputs);
    for (size_t n = 1; n < args->input_count; n++)
        s.sizes[axis] += args->inputs[n].shape[axis];
    TRY(check_output_shape(out, &s, error));

    int64_t start = 0;
    for (size_t n = 0; n < args->input_count; n++) {
        const clarion_view *x = &args->inputs[n];
        FOR_EACH_COORD (j, x) {
            coord i = j;
            i.at[axis] += start;
            element_copy(out, &i, x, &j);
        }
        start += x->shape[axis];
    }
    return CLARION_OK;
}

GENERAL_OP(stack)
{
    const clarion_axis_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *out = args->outputs;
    shape part = shape_of_view(args->inputs);
    size_t axis = axis_index(params->axis, part.rank + 1);
    shape s = with_axis(&part, axis, (int64_t)args->input_count);
    TRY(check_output_shape(out, &s, error));
    coord j = {0};
    FOR_EACH_COORD (i, out) {
        for (size_t k = 0; k < part.rank; k++)
            j.at[k] = i.at[k < axis ? k : k + 1];
        element_copy(out, &i, &args->inputs[i.at[axis]], &j);
    }
    return CLARION_OK;
}

GENERAL_OP(pad)
{
    const clarion_pad_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = args->inputs;
    const clarion_view *out = args->outputs;
    shape s = shape_of_view(x);
    for (size_t k = 0; k < s.rank; k++)
        s.sizes[k] += params->before.values[k] + params->after.values[k];
    TRY(check_output_shape(out, &s, error));
    coord j = {0};
    FOR_EACH_COORD (i, out) {
        bool is_inside = true;
        for (size_t k = 0; k < s.rank; k++) {
            j.at[k] = i.at[k] - params->before.values[k];
            is_inside &= j.at[k] >= 0 && j.at[k] < x->shape[k];
        }
        if (is_inside)
            element_copy(out, &i, x, &j);
        else
            element_store(out, coord_offset(out, &i), params->value);
    }
    return CLARION_OK;
}

GENERAL_OP(full)
{
    const clarion_full_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *out = args->outputs;
    shape s = args->op == CLARION_OP_FULL_LIKE ? shape_of_view(args->inputs)
                                               : shape_of_list(params->shape);
    TRY(check_output_shape(out, &s, error));
    FOR_EACH_COORD (i, out)
        element_store(out, coord_offset(out, &i), params->value);
    return CLARION_OK;
}

GENERAL_OP(full_like)
{
    return general_full(queue, args, error);
}
