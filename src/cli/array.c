#include "cli/array.h"

#include <inttypes.h>
#include <stdlib.h>

clarion_status array_create(clarion_dtype dtype, const shape *s, host_array *array,
                            clarion_message *error)
{
    int64_t bytes = shape_count(s) * dtype_size(dtype);
    unsigned char *data = bytes <= PTRDIFF_MAX ? malloc((size_t)max_i64(bytes, 1)) : NULL;
    if (!data)
        return FAIL(error, CLARION_ERR_MEMORY, "out of host memory for %s %s (%" PRId64 " bytes)",
                    dtype_name(dtype), format_shape(s).text, bytes);
    *array = (host_array){dtype, *s, data};
    return CLARION_OK;
}

void array_free(host_array *array)
{
    free(array->data);
    *array = (host_array){0};
}

size_t array_bytes(const host_array *array)
{
    return (size_t)(shape_count(&array->shape) * dtype_size(array->dtype));
}

clarion_scalar array_get(const host_array *array, int64_t position)
{
    return scalar_load(array->dtype, array->data + position * dtype_size(array->dtype));
}

void array_set(host_array *array, int64_t position, clarion_scalar value)
{
    scalar_store(value, array->dtype, array->data + position * dtype_size(array->dtype));
}

bool dtype_holds(clarion_dtype dtype, clarion_scalar value)
{
    if (value.kind == CLARION_SCALAR_COMPLEX)
        return dtype_in(dtype, DTYPES_COMPLEX);
    if (!dtype_in(dtype, DTYPES_BITS))
        return true;
    int64_t stored = scalar_cast(value, dtype).integer;
    if (value.kind != CLARION_SCALAR_FLOAT)
        return stored == value.integer;
    return (double)stored == value.real && value.real < 0x1p63;
}

/* "[1, 2]" */
static short_text format_index(const shape *s, int64_t position)
{
    int64_t index[MAX_RANK];
    for (size_t axis = s->rank; axis-- > 0; position /= s->sizes[axis])
        index[axis] = position % s->sizes[axis];
    return format_list(index, s->rank);
}

clarion_status array_convert(host_array *array, clarion_dtype dtype, clarion_message *error)
{
    if (dtype == array->dtype)
        return CLARION_OK;

    host_array converted;
    TRY(array_create(dtype, &array->shape, &converted, error));
    int64_t count = shape_count(&array->shape);
    for (int64_t i = 0; i < count; i++) {
        clarion_scalar value = array_get(array, i);
        if (!dtype_holds(dtype, value)) {
            array_free(&converted);
            return FAIL(error, CLARION_ERR_VALUE, "element %s: %s cannot hold %s",
                        format_index(&array->shape, i).text, dtype_name(dtype),
                        format_scalar(value).text);
        }
        array_set(&converted, i, value);
    }
    array_free(array);
    *array = converted;
    return CLARION_OK;
}
