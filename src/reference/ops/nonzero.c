/* nonzero_static: visit the elements in order, and list those that are not zero. */
#include "reference/coords.h"
#include "reference/slots.h"

static void store_row(const clarion_view *indices, int64_t row, const coord *values)
{
    for (int64_t axis = 0; axis < indices->shape[1]; axis++)
        element_store(indices, coord_offset(indices, &(coord){.at = {row, axis}}),
                      clarion_scalar_int(values ? values->at[axis] : -1));
}

GENERAL_OP(nonzero_static)
{
    const clarion_nonzero_params *params = args->params;
    DECLINE_UNKNOWN(params);
    const clarion_view *x = args->inputs, *indices = &args->outputs[0], *count = &args->outputs[1];
    TRY(check_output_shape(indices, &(shape){2, {params->capacity, (int64_t)x->rank}}, error));

    int64_t found = 0;
    FOR_EACH_COORD (c, x) {
        if (!scalar_cast(element_load(x, coord_offset(x, &c)), CLARION_BOOL).integer)
            continue;
        if (found < params->capacity)
            store_row(indices, found, &c);
        found++;
    }
    for (int64_t row = found; row < params->capacity && x->rank > 0; row++)
        store_row(indices, row, NULL);
    element_store(count, count->offset, clarion_scalar_int(found));
    return CLARION_OK;
}
