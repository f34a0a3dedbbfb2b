/* A caller's structs that start with their size, which may be that of another release. */
#ifndef OPS_COMMON_SIZED_H
#define OPS_COMMON_SIZED_H

#include <string.h>

#include "device/error.h"

/* Marks fields that this release lacks as untouched. Zero cannot: it is a legal attribute. */
enum { UNTOUCHED_BYTE = 0xa5 };

/* Fill in the `size` bytes at `params` from `defaults`. NULL is allowed. */
static inline void params_init(void *params, size_t size, const void *defaults)
{
    size_t known = *(const size_t *)defaults;
    if (!params || size < sizeof size)
        return;
    memset(params, UNTOUCHED_BYTE, size);
    memcpy(params, defaults, size < known ? size : known);
    memcpy(params, &size, sizeof size);
}

/* Lay `given`, which may be NULL, over the defaults in `whole`. It may set no unknown field. */
static inline clarion_status params_read(const void *given, void *whole)
{
    if (!given)
        return CLARION_OK;
    size_t size = *(const size_t *)given;
    size_t known = *(const size_t *)whole;
    enum { MOST_BYTES = 4096 };
    if (size < sizeof size || size % sizeof size != 0 || size > MOST_BYTES)
        return REFUSE(CLARION_ERR_VALUE, "a struct's size is %zu; set it with its init function",
                      size);
    for (size_t at = known; at < size; at++)
        if (((const unsigned char *)given)[at] != UNTOUCHED_BYTE)
            return REFUSE(CLARION_ERR_UNSUPPORTED,
                          "a struct sets fields past the %zu bytes that this release knows", known);
    memcpy(whole, given, size < known ? size : known);
    memcpy(whole, &known, sizeof known);
    return CLARION_OK;
}

#endif
