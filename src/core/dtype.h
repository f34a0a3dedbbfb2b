/* Facts about dtypes. All but dtype_is_valid() need a valid one. */
#ifndef CORE_DTYPE_H
#define CORE_DTYPE_H

#include "core/message.h"

#define DTYPES_BOOL CLARION_DTYPE_BIT(CLARION_BOOL)
#define DTYPES_INT                                                                                 \
    (CLARION_DTYPE_BIT(CLARION_U8) | CLARION_DTYPE_BIT(CLARION_I8) |                               \
     CLARION_DTYPE_BIT(CLARION_I16) | CLARION_DTYPE_BIT(CLARION_I32) |                             \
     CLARION_DTYPE_BIT(CLARION_I64))
#define DTYPES_HALF (CLARION_DTYPE_BIT(CLARION_F16) | CLARION_DTYPE_BIT(CLARION_BF16))
#define DTYPES_FLOAT (DTYPES_HALF | CLARION_DTYPE_BIT(CLARION_F32) | CLARION_DTYPE_BIT(CLARION_F64))
#define DTYPES_COMPLEX (CLARION_DTYPE_BIT(CLARION_C64) | CLARION_DTYPE_BIT(CLARION_C128))
#define DTYPES_DOUBLE (CLARION_DTYPE_BIT(CLARION_F64) | CLARION_DTYPE_BIT(CLARION_C128))
#define DTYPES_BITS (DTYPES_BOOL | DTYPES_INT)
#define DTYPES_NUMERIC (DTYPES_INT | DTYPES_FLOAT)
#define DTYPES_NOT_BOOL (DTYPES_NUMERIC | DTYPES_COMPLEX)
#define DTYPES_NOT_COMPLEX (DTYPES_BOOL | DTYPES_NUMERIC)
#define DTYPES_ALL (DTYPES_BOOL | DTYPES_NOT_BOOL)

enum { DTYPE_FIRST = CLARION_BOOL, DTYPE_LAST = CLARION_C128, MAX_ITEM_SIZE = 16 };

static inline bool dtype_is_valid(int64_t dtype)
{
    return dtype >= DTYPE_FIRST && dtype <= DTYPE_LAST;
}

static inline bool dtype_in(clarion_dtype dtype, clarion_dtype_set set)
{
    return (set & CLARION_DTYPE_BIT(dtype)) != 0;
}

/* The type that arithmetic on `dtype` is done in. */
static inline clarion_dtype dtype_compute(clarion_dtype dtype)
{
    return dtype_in(dtype, DTYPES_HALF) ? CLARION_F32 : dtype;
}

const char *dtype_name(clarion_dtype dtype);
int64_t dtype_size(clarion_dtype dtype);

/* Bool, int, float or complex, in that order. */
clarion_scalar_kind dtype_kind(clarion_dtype dtype);

/* The type of a complex number's parts. Any other dtype is its own part. */
clarion_dtype dtype_part(clarion_dtype dtype);

/* What a host scalar of this kind becomes when no tensor of its kind decides. */
clarion_dtype dtype_of_kind(clarion_scalar_kind kind);

clarion_dtype dtype_promote(clarion_dtype a, clarion_dtype b);

clarion_status dtype_parse(const char *name, clarion_dtype *dtype, clarion_message *error);

/* "f16, bf16, f32 or f64" */
short_text format_dtypes(clarion_dtype_set set);

#endif
