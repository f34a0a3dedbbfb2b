/* Scalars as elements. scalar_text.c has them as text. */
#include "core/scalar.h"

#include <math.h>
#include <string.h>

#include "core/half.h"

typedef union element {
    uint8_t u8;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint16_t half;
    float f32[2];
    double f64[2];
} element;

static bool is_integer(clarion_scalar value)
{
    return value.kind <= CLARION_SCALAR_INT;
}

double scalar_real(clarion_scalar value)
{
    return is_integer(value) ? (double)value.integer : value.real;
}

clarion_scalar scalar_load(clarion_dtype dtype, const void *source)
{
    element e = {.f64 = {0, 0}};
    memcpy(&e, source, (size_t)dtype_size(dtype));
    switch (dtype) {
    case CLARION_BOOL:
        return clarion_scalar_bool(e.u8 != 0);
    case CLARION_U8:
        return clarion_scalar_int(e.u8);
    case CLARION_I8:
        return clarion_scalar_int(e.i8);
    case CLARION_I16:
        return clarion_scalar_int(e.i16);
    case CLARION_I32:
        return clarion_scalar_int(e.i32);
    case CLARION_I64:
        return clarion_scalar_int(e.i64);
    case CLARION_F16:
        return clarion_scalar_float(f16_to_double(e.half));
    case CLARION_BF16:
        return clarion_scalar_float(bf16_to_double(e.half));
    case CLARION_F32:
        return clarion_scalar_float(e.f32[0]);
    case CLARION_F64:
        return clarion_scalar_float(e.f64[0]);
    case CLARION_C64:
        return clarion_scalar_complex(e.f32[0], e.f32[1]);
    default:
        return clarion_scalar_complex(e.f64[0], e.f64[1]);
    }
}

/* An integer is left for the store to wrap; a float saturates to [low, high]. */
static int64_t to_integer(clarion_scalar value, int64_t low, int64_t high)
{
    if (is_integer(value))
        return value.integer;
    if (isnan(value.real))
        return 0;
    if (value.real <= (double)low)
        return low;
    return value.real >= (double)high ? high : (int64_t)value.real;
}

/*
 * The real part as a double that rounds to any narrower float just as the exact value would:
 * the low bits of a large integer are folded into one sticky bit.
 */
static double for_narrowing(clarion_scalar value)
{
    const int64_t exact = (int64_t)1 << 53;
    const int64_t sticky = (int64_t)1 << 11;
    if (!is_integer(value) || (value.integer >= -exact && value.integer <= exact))
        return scalar_real(value);
    int64_t dropped = value.integer & (sticky - 1);
    return (double)((value.integer - dropped) | (dropped ? sticky : 0));
}

void scalar_store(clarion_scalar value, clarion_dtype dtype, void *target)
{
    double imag = value.kind == CLARION_SCALAR_COMPLEX ? value.imag : 0;
    element e;
    switch (dtype) {
    case CLARION_BOOL:
        e.u8 = scalar_real(value) != 0 || imag != 0;
        break;
    case CLARION_U8:
        e.u8 = (uint8_t)to_integer(value, 0, UINT8_MAX);
        break;
    case CLARION_I8:
        e.i8 = (int8_t)to_integer(value, INT8_MIN, INT8_MAX);
        break;
    case CLARION_I16:
        e.i16 = (int16_t)to_integer(value, INT16_MIN, INT16_MAX);
        break;
    case CLARION_I32:
        e.i32 = (int32_t)to_integer(value, INT32_MIN, INT32_MAX);
        break;
    case CLARION_I64:
        e.i64 = to_integer(value, INT64_MIN, INT64_MAX);
        break;
    case CLARION_F16:
        e.half = f16_from_double(for_narrowing(value));
        break;
    case CLARION_BF16:
        e.half = bf16_from_double(for_narrowing(value));
        break;
    case CLARION_F32:
    case CLARION_C64:
        e.f32[0] = (float)for_narrowing(value);
        e.f32[1] = (float)imag;
        break;
    default:
        e.f64[0] = scalar_real(value);
        e.f64[1] = imag;
        break;
    }
    memcpy(target, &e, (size_t)dtype_size(dtype));
}

clarion_scalar scalar_cast(clarion_scalar value, clarion_dtype dtype)
{
    element e;
    scalar_store(value, dtype, &e);
    return scalar_load(dtype, &e);
}
