/*
 * A folder of values by key, private to the user and capped in size. Any number of processes may
 * share it. It is only ever a shortcut: an entry that cannot be read or written is a miss.
 */
#ifndef OPENCL_CACHE_DISK_CACHE_H
#define OPENCL_CACHE_DISK_CACHE_H

#include <clarion/opencl.h>

#include "core/message.h"
#include "opencl/cache/private_folder.h"

typedef struct disk_cache {
    private_folder folder;
    uint64_t limit_bytes;
} disk_cache;

void disk_cache_init(disk_cache *cache);

/* Read the options cache_dir and cache_limit. Only a bad option is a failure. */
clarion_status disk_cache_open(disk_cache *cache, const char *const *options, bool creates_folder,
                               clarion_message *error);
void disk_cache_close(disk_cache *cache);

static inline bool disk_cache_is_on(const disk_cache *cache)
{
    return cache->folder.descriptor >= 0;
}

/* On a hit, return memory to free, which `value` points into. On a miss, return NULL. */
void *disk_cache_get(const disk_cache *cache, bytes_view key, bytes_view *value);

/* Store an entry whole or not at all, and evict the least recently used. Returns 0 or an errno. */
int disk_cache_put(const disk_cache *cache, bytes_view key, bytes_view value);

/* The entries that this process has evicted, though they were used while it ran. */
uint64_t disk_cache_count_lost(void);

extern const clarion_opencl_cache_table disk_cache_extension;

#endif
