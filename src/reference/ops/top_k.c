/* top_k: sort each row, and keep its start. */
#include <math.h>
#include <stdlib.h>

#include "reference/coords.h"
#include "reference/slots.h"

typedef struct element {
    clarion_scalar value;
    int64_t position;
    int direction; /* 1 for an ascending order, and -1 for a descending one. */
} element;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_values(clarion_scalar a, clarion_scalar b)
{
    if (a.kind != CLARION_SCALAR_FLOAT)
        return COMPARE(a.integer, b.integer);
    if (isnan(a.real) || isnan(b.real))
        return !isnan(b.real) - !isnan(a.real);
    return COMPARE(a.real, b.real);
}

static int compare_elements(const void *first, const void *second)
{
    const element *a = first, *b = second;
    int order = a->direction * compare_values(a->value, b->value);
    return order ? order : COMPARE(a->position, b->position);
}

static void sort_row(const clarion_op_args *args, coord from, size_t axis, element *row)
{
    const clarion_top_k_params *params = args->params;
    const clarion_view *x = args->inputs, *values = &args->outputs[0], *indices = &args->outputs[1];
    for (int64_t i = 0; i < x->shape[axis]; i++) {
        from.at[axis] = i;
        row[i] = (element){element_load(x, coord_offset(x, &from)), i, params->largest ? -1 : 1};
    }
    qsort(row, (size_t)x->shape[axis], sizeof *row, compare_elements);
    coord to = from;
    for (int64_t i = 0; i < params->k; i++) {
        from.at[axis] = row[i].position;
        to.at[axis] = i;
        element_copy(values, &to, x, &from);
        element_store(indices, coord_offset(indices, &to), clarion_scalar_int(row[i].position));
    }
}

GENERAL_OP(top_k)
{
    const clarion_top_k_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = args->inputs;
    size_t axis = axis_index(params->axis, x->rank);
    shape s = shape_of_view(x);
    s.sizes[axis] = params->k;
    TRY(check_output_shape(&args->outputs[0], &s, error));
    TRY(check_output_shape(&args->outputs[1], &s, error));

    element *row = calloc((size_t)x->shape[axis], sizeof *row);
    if (!row)
        return FAIL_MEMORY(error);
    FOR_EACH_COORD (c, args->outputs)
        if (c.at[axis] == 0)
            sort_row(args, c, axis, row);
    free(row);
    return CLARION_OK;
}
