#include "opencl/cache/cache_entry.h"

#include <string.h>

uint64_t fnv1a(uint64_t hash, bytes_view bytes)
{
    const uint8_t *data = bytes.data;
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ data[i]) * 0x100000001B3U;
    return hash;
}

void cache_entry_write_header(uint8_t header[CACHE_HEADER_BYTES], bytes_view key, bytes_view value)
{
    static const char magic[8] = {'C', 'L', 'A', 'R', 'I', 'O', 'N', 'C'};
    const uint64_t fields[] = {CACHE_FORMAT_VERSION, key.size, value.size,
                               fnv1a(fnv1a(FNV_START, key), value)};
    memcpy(header, magic, sizeof magic);
    for (size_t i = 0; i < sizeof fields; i++)
        header[sizeof magic + i] = (uint8_t)(fields[i / 8] >> (8 * (i % 8)));
}

bool cache_entry_read(bytes_view file, bytes_view key, bytes_view *value)
{
    if (file.size < CACHE_HEADER_BYTES || file.size - CACHE_HEADER_BYTES < key.size)
        return false;
    const uint8_t *body = (const uint8_t *)file.data + CACHE_HEADER_BYTES;
    *value = (bytes_view){body + key.size, file.size - CACHE_HEADER_BYTES - key.size};

    /* No field is trusted: the file must be just what writing this key and value would give. */
    uint8_t expected[CACHE_HEADER_BYTES];
    cache_entry_write_header(expected, key, *value);
    return memcmp(file.data, expected, sizeof expected) == 0 &&
           memcmp(body, key.data, key.size) == 0;
}
