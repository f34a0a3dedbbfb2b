#include "core/dtype.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int64_t size;
    clarion_scalar_kind kind;
} facts[] = {
    [CLARION_BOOL] = {"bool", 1, CLARION_SCALAR_BOOL},
    [CLARION_U8] = {"u8", 1, CLARION_SCALAR_INT},
    [CLARION_I8] = {"i8", 1, CLARION_SCALAR_INT},
    [CLARION_I16] = {"i16", 2, CLARION_SCALAR_INT},
    [CLARION_I32] = {"i32", 4, CLARION_SCALAR_INT},
    [CLARION_I64] = {"i64", 8, CLARION_SCALAR_INT},
    [CLARION_F16] = {"f16", 2, CLARION_SCALAR_FLOAT},
    [CLARION_BF16] = {"bf16", 2, CLARION_SCALAR_FLOAT},
    [CLARION_F32] = {"f32", 4, CLARION_SCALAR_FLOAT},
    [CLARION_F64] = {"f64", 8, CLARION_SCALAR_FLOAT},
    [CLARION_C64] = {"c64", 8, CLARION_SCALAR_COMPLEX},
    [CLARION_C128] = {"c128", 16, CLARION_SCALAR_COMPLEX},
};

const char *dtype_name(clarion_dtype dtype)
{
    return facts[dtype].name;
}

int64_t dtype_size(clarion_dtype dtype)
{
    return facts[dtype].size;
}

clarion_scalar_kind dtype_kind(clarion_dtype dtype)
{
    return facts[dtype].kind;
}

clarion_dtype dtype_part(clarion_dtype dtype)
{
    if (dtype == CLARION_C64)
        return CLARION_F32;
    return dtype == CLARION_C128 ? CLARION_F64 : dtype;
}

clarion_dtype dtype_of_kind(clarion_scalar_kind kind)
{
    static const clarion_dtype defaults[] = {
        [CLARION_SCALAR_BOOL] = CLARION_BOOL,
        [CLARION_SCALAR_INT] = CLARION_I64,
        [CLARION_SCALAR_FLOAT] = CLARION_F32,
        [CLARION_SCALAR_COMPLEX] = CLARION_C64,
    };
    return defaults[kind];
}

clarion_dtype dtype_promote(clarion_dtype a, clarion_dtype b)
{
    /* The enum is in order of promotion, but for three pairs of which neither holds the other. */
    clarion_dtype low = a < b ? a : b;
    clarion_dtype high = a < b ? b : a;
    if (low == CLARION_U8 && high == CLARION_I8)
        return CLARION_I16;
    if (low == CLARION_F16 && high == CLARION_BF16)
        return CLARION_F32;
    if (low == CLARION_F64 && high == CLARION_C64)
        return CLARION_C128;
    return high;
}

clarion_status dtype_parse(const char *name, clarion_dtype *dtype, clarion_message *error)
{
    static const char *const aliases[] = {
        [CLARION_U8] = "byte",      [CLARION_I8] = "char",    [CLARION_I16] = "short",
        [CLARION_I32] = "int",      [CLARION_I64] = "long",   [CLARION_F16] = "half",
        [CLARION_F32] = "float",    [CLARION_F64] = "double", [CLARION_C64] = "cfloat",
        [CLARION_C128] = "cdouble",
    };
    for (int i = DTYPE_FIRST; i <= DTYPE_LAST; i++) {
        if (strcmp(name, facts[i].name) == 0 || (aliases[i] && strcmp(name, aliases[i]) == 0)) {
            *dtype = (clarion_dtype)i;
            return CLARION_OK;
        }
    }
    return FAIL(error, CLARION_ERR_DTYPE, "'%s' is no dtype; use %s", name,
                format_dtypes(DTYPES_ALL).text);
}

short_text format_dtypes(clarion_dtype_set set)
{
    short_text list = {""};
    size_t used = 0;
    for (int i = DTYPE_FIRST; i <= DTYPE_LAST; i++) {
        if (!dtype_in((clarion_dtype)i, set))
            continue;
        bool is_last = set >> (i + 1) == 0;
        const char *separator = is_last ? " or " : ", ";
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%s",
                                 used ? separator : "", facts[i].name);
    }
    return list;
}
