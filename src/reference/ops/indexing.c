/* The indexing ops, and the two primitives that their rules use. */
#include <stdlib.h>
#include <string.h>

#include "reference/coords.h"
#include "reference/operators.h"
#include "reference/slots.h"

enum { X, INDEX, UPDATES };

static void copy_or_zero(const clarion_view *out, const coord *i, const clarion_view *x,
                         const coord *j, bool is_in_range)
{
    if (is_in_range)
        element_copy(out, i, x, j);
    else
        memset(element_address(out, coord_offset(out, i)), 0, (size_t)dtype_size(out->dtype));
}

static void apply_update(clarion_scatter_reduction reduction, const clarion_view *target,
                         const coord *j, const clarion_view *updates, const coord *i)
{
    static operator_fn *const reducers[] = {
        [CLARION_SCATTER_ADD] = operator_add,
        [CLARION_SCATTER_MUL] = operator_multiply,
        [CLARION_SCATTER_MAX] = operator_maximum,
        [CLARION_SCATTER_MIN] = operator_minimum,
    };
    if (reduction == CLARION_SCATTER_NONE) {
        element_copy(target, j, updates, i);
        return;
    }
    int64_t at = coord_offset(target, j);
    operands pair = {{element_load(target, at), element_load(updates, coord_offset(updates, i))},
                     .dtype = target->dtype};
    element_store(target, at, reducers[reduction](&pair));
}

/* For axis 1: out[a][b][c] = x[a][index[a][b][c]][c]. */
static void gather_elements(const indexer *ix, const clarion_view *out, const clarion_view *x,
                            size_t axis)
{
    FOR_EACH_COORD (i, out) {
        coord j = i;
        copy_or_zero(out, &i, x, &j, read_index(ix, &i, axis_size(x, axis), &j.at[axis]));
    }
}

clarion_status reference_gather(clarion_queue *queue, const clarion_gather_args *args,
                                clarion_message *error)
{
    (void)error;
    DECLINE_UNKNOWN(args);
    gather_elements(&(indexer){queue, args->op, args->index}, args->target, args->source,
                    args->axis);
    return CLARION_OK;
}

clarion_status reference_scatter_add(clarion_queue *queue, const clarion_scatter_add_args *args,
                                     clarion_message *error)
{
    (void)error;
    DECLINE_UNKNOWN(args);
    indexer ix = {queue, args->op, args->index};
    FOR_EACH_COORD (i, args->updates) {
        coord j = i;
        if (read_index(&ix, &i, args->target->shape[args->axis], &j.at[args->axis]))
            apply_update(CLARION_SCATTER_ADD, args->target, &j, args->updates, &i);
    }
    return CLARION_OK;
}

GENERAL_OP(gather_elements)
{
    const clarion_axis_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = &args->inputs[X];
    indexer ix = {queue, args->op, &args->inputs[INDEX]};
    shape s = shape_of_view(ix.index);
    TRY(check_output_shape(args->outputs, &s, error));
    gather_elements(&ix, args->outputs, x, axis_index(params->axis, x->rank));
    return CLARION_OK;
}

/* For axis 1 and an index of rank 2: out[a][b][c][d] = x[a][index[b][c]][d]. */
GENERAL_OP(gather)
{
    const clarion_axis_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = &args->inputs[X];
    const clarion_view *out = args->outputs;
    indexer ix = {queue, args->op, &args->inputs[INDEX]};
    size_t axis = axis_index(params->axis, x->rank);
    size_t index_rank = ix.index->rank;
    shape s = {0};
    shape_append(&s, x->shape, 0, axis);
    shape_append(&s, ix.index->shape, 0, index_rank);
    shape_append(&s, x->shape, axis + 1, x->rank);
    TRY(check_output_shape(out, &s, error));

    coord in_index = {0};
    FOR_EACH_COORD (i, out) {
        coord j = i;
        for (size_t k = 0; k < index_rank; k++)
            in_index.at[k] = i.at[axis + k];
        for (size_t k = axis + 1; k < x->rank; k++)
            j.at[k] = i.at[k - 1 + index_rank];
        copy_or_zero(out, &i, x, &j, read_index(&ix, &in_index, axis_size(x, axis), &j.at[axis]));
    }
    return CLARION_OK;
}

GENERAL_OP(index_select)
{
    return general_gather(queue, args, error);
}

/* For one batch axis and pairs of indices: out[a][b][c] = x[a][index[a][b][0]][index[a][b][1]][c].
 */
GENERAL_OP(gather_nd)
{
    const clarion_axis_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = &args->inputs[X];
    const clarion_view *out = args->outputs;
    indexer ix = {queue, args->op, &args->inputs[INDEX]};
    size_t last = ix.index->rank - 1;
    size_t first_indexed = (size_t)params->axis;
    size_t first_kept = first_indexed + (size_t)ix.index->shape[last];
    shape s = {0};
    shape_append(&s, ix.index->shape, 0, last);
    shape_append(&s, x->shape, first_kept, x->rank);
    TRY(check_output_shape(out, &s, error));

    FOR_EACH_COORD (i, out) {
        coord j = i;
        coord in_index = i;
        bool is_in_range = true;
        for (size_t k = first_indexed; k < first_kept; k++) {
            in_index.at[last] = (int64_t)(k - first_indexed);
            is_in_range &= read_index(&ix, &in_index, x->shape[k], &j.at[k]);
        }
        for (size_t k = first_kept; k < x->rank; k++)
            j.at[k] = i.at[last + k - first_kept];
        copy_or_zero(out, &i, x, &j, is_in_range);
    }
    return CLARION_OK;
}

/* Find the element `j` of x that the update `i` goes to. False if its index is out of range. */
typedef bool locator(const indexer *ix, const clarion_view *x, size_t axis, const coord *i,
                     coord *j);

/* out = x, and then each update in turn, in the compute type if there is a reduction. */
static clarion_status scatter(clarion_queue *queue, const clarion_op_args *args, locator *locate,
                              int64_t axis, clarion_scatter_reduction reduction,
                              clarion_message *error)
{
    const clarion_view *x = &args->inputs[X];
    const clarion_view *updates = &args->inputs[UPDATES];
    indexer ix = {queue, args->op, &args->inputs[INDEX]};
    shape s = shape_of_view(x);
    TRY(check_output_shape(args->outputs, &s, error));

    layout dense = layout_row_major(&s);
    clarion_dtype dtype = reduction == CLARION_SCATTER_NONE ? x->dtype : dtype_compute(x->dtype);
    clarion_buffer scratch = {.data = calloc((size_t)view_count(x), (size_t)dtype_size(dtype))};
    if (!scratch.data)
        return FAIL_MEMORY(error);
    clarion_view result = view_of_layout(&dense, &scratch, dtype);
    FOR_EACH_COORD (j, x)
        element_copy(&result, &j, x, &j);
    FOR_EACH_COORD (i, updates) {
        coord j = i;
        if (locate(&ix, x, axis_index(axis, x->rank), &i, &j))
            apply_update(reduction, &result, &j, updates, &i);
    }
    FOR_EACH_COORD (j, x)
        element_copy(args->outputs, &j, &result, &j);
    free(scratch.data);
    return CLARION_OK;
}

/* For axis 1: updates[a][b][c] goes to out[a][index[b]][c]. */
static bool locate_along(const indexer *ix, const clarion_view *x, size_t axis, const coord *i,
                         coord *j)
{
    return read_index(ix, &(coord){.at = {i->at[axis]}}, axis_size(x, axis), &j->at[axis]);
}

GENERAL_OP(index_add)
{
    const clarion_axis_params *params = args->params;
    DECLINE_UNKNOWN(params);
    return scatter(queue, args, locate_along, params->axis, CLARION_SCATTER_ADD, error);
}

/* For axis 1: updates[a][b][c] goes to out[a][index[a][b][c]][c]. */
static bool locate_element(const indexer *ix, const clarion_view *x, size_t axis, const coord *i,
                           coord *j)
{
    return read_index(ix, i, axis_size(x, axis), &j->at[axis]);
}

GENERAL_OP(scatter_elements)
{
    const clarion_scatter_params *params = args->params;
    DECLINE_UNKNOWN(params);
    return scatter(queue, args, locate_element, params->axis, params->reduction, error);
}

/* For pairs of indices: updates[a][b] goes to out[index[a][0]][index[a][1]][b]. */
static bool locate_slice(const indexer *ix, const clarion_view *x, size_t axis, const coord *i,
                         coord *j)
{
    (void)axis;
    size_t last = ix->index->rank - 1, indexed = (size_t)ix->index->shape[last];
    coord in_index = *i;
    bool is_in_range = true;
    for (size_t k = 0; k < indexed; k++) {
        in_index.at[last] = (int64_t)k;
        is_in_range &= read_index(ix, &in_index, x->shape[k], &j->at[k]);
    }
    for (size_t k = indexed; k < x->rank; k++)
        j->at[k] = i->at[last + k - indexed];
    return is_in_range;
}

GENERAL_OP(scatter_nd)
{
    const clarion_scatter_params *params = args->params;
    DECLINE_UNKNOWN(params);
    return scatter(queue, args, locate_slice, 0, params->reduction, error);
}
