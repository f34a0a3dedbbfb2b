/* Extensions of the "opencl" backend. Ask for them with clarion_extension_find(). */
#ifndef CLARION_OPENCL_H
#define CLARION_OPENCL_H

#include <clarion/types.h>

CLARION_BEGIN_DECLS

/** The name of the extension whose table is a clarion_opencl_cache_table. */
#define CLARION_OPENCL_CACHE "program-cache"

/** The state of the disk cache. Set `size` before asking. Grows at its end. */
typedef struct clarion_opencl_cache_usage {
    size_t size;
    uint64_t entries;
    uint64_t bytes;
    uint64_t limit_bytes;
    char folder[4096];  /**< Empty if no folder is named. */
    char disabled[256]; /**< Why the cache is not in use; empty if it is. */
} clarion_opencl_cache_usage;

/** The disk cache of compiled programs. It needs no device. `options` are a device's, or NULL. */
typedef struct clarion_opencl_cache_table {
    size_t size;
    clarion_status (*inspect)(const char *const *options, clarion_opencl_cache_usage *usage,
                              clarion_message *error);
    /** Delete the cache's own files, and no others. */
    clarion_status (*clear)(const char *const *options, clarion_message *error);
} clarion_opencl_cache_table;

CLARION_END_DECLS

#endif
