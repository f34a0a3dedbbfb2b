/* Finding, loading, storing and converting elements. */
#include <math.h>

#include "minimal.h"

bool is_float(clarion_dtype dtype)
{
    return dtype == CLARION_F32 || dtype == CLARION_F64;
}

int64_t item_size(clarion_dtype dtype)
{
    static const int64_t sizes[] = {
        [CLARION_BOOL] = 1, [CLARION_U8] = 1,  [CLARION_I8] = 1,  [CLARION_I16] = 2,
        [CLARION_I32] = 4,  [CLARION_I64] = 8, [CLARION_F32] = 4, [CLARION_F64] = 8,
    };
    return sizes[dtype];
}

int64_t element_count(const clarion_view *view)
{
    int64_t count = 1;
    for (uint32_t axis = 0; axis < view->rank; axis++)
        count *= view->shape[axis];
    return count;
}

char *element_at(const clarion_view *view, int64_t position)
{
    int64_t offset = view->offset;
    for (uint32_t axis = view->rank; axis-- > 0; position /= view->shape[axis])
        offset += position % view->shape[axis] * view->strides[axis];
    return view->buffer->data + offset * item_size(view->dtype);
}

number load(clarion_dtype dtype, const void *element)
{
    switch (dtype) {
    case CLARION_F32:
        return (number){.real = *(const float *)element};
    case CLARION_F64:
        return (number){.real = *(const double *)element};
    case CLARION_I8:
        return (number){.integer = *(const int8_t *)element};
    case CLARION_I16:
        return (number){.integer = *(const int16_t *)element};
    case CLARION_I32:
        return (number){.integer = *(const int32_t *)element};
    case CLARION_I64:
        return (number){.integer = *(const int64_t *)element};
    default:
        return (number){.integer = *(const uint8_t *)element};
    }
}

/* Floats round, and integers wrap. */
void store(clarion_dtype dtype, void *element, number value)
{
    switch (dtype) {
    case CLARION_F32:
        *(float *)element = (float)value.real;
        break;
    case CLARION_F64:
        *(double *)element = value.real;
        break;
    case CLARION_BOOL:
        *(uint8_t *)element = value.integer != 0;
        break;
    case CLARION_I16:
        *(uint16_t *)element = (uint16_t)value.integer;
        break;
    case CLARION_I32:
        *(uint32_t *)element = (uint32_t)value.integer;
        break;
    case CLARION_I64:
        *(int64_t *)element = value.integer;
        break;
    default:
        *(uint8_t *)element = (uint8_t)value.integer;
        break;
    }
}

static int64_t saturate(double value, clarion_dtype dtype)
{
    int64_t high = dtype == CLARION_U8 ? UINT8_MAX : INT64_MAX >> (64 - 8 * item_size(dtype));
    int64_t low = dtype == CLARION_U8 ? 0 : -high - 1;
    if (isnan(value))
        return 0;
    if (value <= (double)low)
        return low;
    return value >= (double)high ? high : (int64_t)value;
}

/* Whatever store() will not do. */
number convert(number value, clarion_dtype from, clarion_dtype to)
{
    if (is_float(from) == is_float(to))
        return value;
    /* By way of double, a large integer would be rounded twice. */
    if (to == CLARION_F32)
        return (number){.real = (float)value.integer};
    if (to == CLARION_F64)
        return (number){.real = (double)value.integer};
    return (number){.integer = to == CLARION_BOOL ? value.real != 0 : saturate(value.real, to)};
}
