/* The public face of the core's helpers. */
#include "core/scalar.h"
#include "device/error.h"

const char *clarion_version(void)
{
    return PACKAGE_VERSION;
}

const char *clarion_dtype_name(clarion_dtype dtype)
{
    return dtype_is_valid(dtype) ? dtype_name(dtype) : NULL;
}

size_t clarion_dtype_size(clarion_dtype dtype)
{
    return dtype_is_valid(dtype) ? (size_t)dtype_size(dtype) : 0;
}

clarion_status clarion_dtype_parse(const char *name, clarion_dtype *dtype)
{
    REQUIRE(name);
    REQUIRE(dtype);
    return dtype_parse(name, dtype, last_error());
}

clarion_status clarion_dtype_promote(clarion_dtype a, clarion_dtype b, clarion_dtype *result)
{
    REQUIRE(result);
    if (!dtype_is_valid(a) || !dtype_is_valid(b))
        return REFUSE(CLARION_ERR_DTYPE, "%s: %d is no dtype", __func__,
                      (int)(dtype_is_valid(a) ? b : a));
    *result = dtype_promote(a, b);
    return CLARION_OK;
}

clarion_status clarion_scalar_parse(const char *text, clarion_scalar *scalar)
{
    REQUIRE(text);
    REQUIRE(scalar);
    return scalar_parse(text, scalar, last_error());
}
