/* The indexing ops, and the two primitives that their rules use. */
#include <stdlib.h>
#include <string.h>

#include "reference/coords.h"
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

static void add_element(const clarion_view *sums, const coord *j, const clarion_view *updates,
                        const coord *i)
{
    int64_t at = coord_offset(sums, j);
    clarion_scalar update = element_load(updates, coord_offset(updates, i));
    element_store(sums, at, scalar_sum(element_load(sums, at), update));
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
            add_element(args->target, &j, args->updates, &i);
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

/* For axis 1: out = x, and then out[a][index[b]][c] += updates[a][b][c], in the compute type. */
GENERAL_OP(index_add)
{
    const clarion_axis_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = &args->inputs[X];
    const clarion_view *updates = &args->inputs[UPDATES];
    indexer ix = {queue, args->op, &args->inputs[INDEX]};
    size_t axis = axis_index(params->axis, x->rank);
    shape s = shape_of_view(x);
    TRY(check_output_shape(args->outputs, &s, error));

    layout dense = layout_row_major(&s);
    clarion_dtype dtype = dtype_compute(x->dtype);
    clarion_buffer scratch = {.data = calloc((size_t)view_count(x), (size_t)dtype_size(dtype))};
    if (!scratch.data)
        return FAIL_MEMORY(error);
    clarion_view sums = view_of_layout(&dense, &scratch, dtype);
    FOR_EACH_COORD (j, x)
        element_copy(&sums, &j, x, &j);
    FOR_EACH_COORD (i, updates) {
        coord j = i;
        if (read_index(&ix, &(coord){.at = {i.at[axis]}}, axis_size(x, axis), &j.at[axis]))
            add_element(&sums, &j, updates, &i);
    }
    FOR_EACH_COORD (j, x)
        element_copy(args->outputs, &j, &sums, &j);
    free(scratch.data);
    return CLARION_OK;
}
