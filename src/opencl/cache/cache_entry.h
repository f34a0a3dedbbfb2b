/* One file of the disk cache. docs/devices.md gives the format. */
#ifndef OPENCL_CACHE_CACHE_ENTRY_H
#define OPENCL_CACHE_CACHE_ENTRY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { CACHE_FORMAT_VERSION = 1, CACHE_HEADER_BYTES = 40 };

typedef struct bytes_view {
    const void *data;
    size_t size;
} bytes_view;

static inline bytes_view text_bytes(const char *text)
{
    return (bytes_view){text, strlen(text)};
}

#define FNV_START 0xCBF29CE484222325U
uint64_t fnv1a(uint64_t hash, bytes_view bytes);

void cache_entry_write_header(uint8_t header[CACHE_HEADER_BYTES], bytes_view key, bytes_view value);

/* Find the value within a file's contents. False unless the file is whole, and is for this key. */
bool cache_entry_read(bytes_view file, bytes_view key, bytes_view *value);

#endif
