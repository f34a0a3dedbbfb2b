/*
 * The disk cache's reader, on real files. One byte gives the size of a key, which follows. The rest
 * is tried as the entry's file, and then stored as its value and used to damage that file.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "opencl/cache/disk_cache.h"

static disk_cache cache;
static char option[] = "cache_dir=fuzz-cache-XXXXXX";

static void remove_folder(void)
{
    rmdir(strchr(option, '=') + 1);
}

static void open_cache(void)
{
    clarion_message error;
    HOLDS(mkdtemp(strchr(option, '=') + 1));
    HOLDS(disk_cache_open(&cache, (const char *[]){option, NULL}, false, &error) == CLARION_OK);
    HOLDS(disk_cache_is_on(&cache) && atexit(remove_folder) == 0);
}

static bool are_equal(bytes_view a, bytes_view b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static uint64_t field_at(const uint8_t *file, size_t offset)
{
    uint64_t field = 0;
    for (size_t i = sizeof field; i-- > 0;)
        field = field << 8 | file[offset + i];
    return field;
}

/* By the table in docs/devices.md. */
static bool is_entry_for(bytes_view key, const uint8_t *file, size_t size)
{
    return size >= 40 + key.size && memcmp(file, "CLARIONC", 8) == 0 && field_at(file, 8) == 1 &&
           field_at(file, 16) == key.size && field_at(file, 24) == size - 40 - key.size &&
           field_at(file, 32) == fnv1a(FNV_START, (bytes_view){file + 40, size - 40}) &&
           memcmp(file + 40, key.data, key.size) == 0;
}

/* NULL stands for a miss. */
static void expect(bytes_view key, const bytes_view *wanted)
{
    bytes_view value;
    void *contents = disk_cache_get(&cache, key, &value);
    HOLDS(wanted ? contents && are_equal(value, *wanted) : !contents);
    free(contents);
}

static void try_as_file(const char *name, bytes_view key, bytes_view file)
{
    int descriptor = openat(cache.folder.descriptor, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    HOLDS(write(descriptor, file.data, file.size) == (ssize_t)file.size && close(descriptor) == 0);
    size_t skipped = CACHE_HEADER_BYTES + key.size;
    if (is_entry_for(key, file.data, file.size))
        expect(key, &(bytes_view){(const uint8_t *)file.data + skipped, file.size - skipped});
    else
        expect(key, NULL);
}

static void try_as_value(const char *name, bytes_view key, bytes_view value)
{
    HOLDS(disk_cache_put(&cache, key, value) == 0);
    expect(key, &value);

    uint64_t choice = fnv1a(FNV_START, value);
    int descriptor = openat(cache.folder.descriptor, name, O_RDWR);
    off_t size = lseek(descriptor, 0, SEEK_END);
    HOLDS(size >= CACHE_HEADER_BYTES);
    off_t place = (off_t)(choice >> 8) % size;
    uint8_t byte;
    HOLDS(pread(descriptor, &byte, 1, place) == 1);
    byte ^= (uint8_t)choice | 1;
    HOLDS(pwrite(descriptor, &byte, 1, place) == 1);
    expect(key, NULL);
    HOLDS(ftruncate(descriptor, place) == 0 && close(descriptor) == 0);
    expect(key, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0 || data[0] >= size)
        return 0;
    if (!cache.limit_bytes)
        open_cache();
    bytes_view key = {data + 1, data[0]};
    bytes_view rest = {data + 1 + key.size, size - 1 - key.size};
    char name[32];
    snprintf(name, sizeof name, "%016" PRIx64 ".clarion", fnv1a(FNV_START, key));
    try_as_file(name, key, rest);
    try_as_value(name, key, rest);
    HOLDS(unlinkat(cache.folder.descriptor, name, 0) == 0);
    return 0;
}
