#include "opencl/cache/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/options.h"
#include "core/util.h"

/* An entry is HASH.clarion. */
#define ENTRY_SUFFIX ".clarion"

enum {
    HASH_DIGITS = 16,
    DEFAULT_LIMIT_BYTES = 256 << 20,
    MAX_ENTRY_BYTES = 256 << 20,
    ABANDONED_AFTER_SECONDS = 3600
};

typedef struct file_name {
    char text[80];
} file_name;

static _Atomic time_t first_opened; /* When this process first opened a cache, or 0. */
static atomic_uint_least64_t lost_count;

void disk_cache_init(disk_cache *cache)
{
    *cache = (disk_cache){.folder.descriptor = -1, .limit_bytes = DEFAULT_LIMIT_BYTES};
}

clarion_status disk_cache_open(disk_cache *cache, const char *const *options, bool creates_folder,
                               clarion_message *error)
{
    disk_cache_init(cache);
    atomic_compare_exchange_strong(&first_opened, &(time_t){0}, time(NULL));
    TRY(option_get_bytes(options, "cache_limit", &cache->limit_bytes, error));
    private_folder_open(&cache->folder, options, creates_folder);
    return CLARION_OK;
}

void disk_cache_close(disk_cache *cache)
{
    private_folder_close(&cache->folder);
}

static file_name name_entry(bytes_view key)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 ENTRY_SUFFIX, fnv1a(FNV_START, key));
    return name;
}

void *disk_cache_get(const disk_cache *cache, bytes_view key, bytes_view *value)
{
    file_name name = name_entry(key);
    void *contents;
    size_t size;
    if (!disk_cache_is_on(cache) ||
        private_folder_read(&cache->folder, name.text, MAX_ENTRY_BYTES, &contents, &size) != 0)
        return NULL;
    if (!cache_entry_read((bytes_view){contents, size}, key, value)) {
        free(contents);
        return NULL;
    }
    /* Eviction goes by this time. */
    utimensat(cache->folder.descriptor, name.text, NULL, AT_SYMLINK_NOFOLLOW);
    return contents;
}

typedef struct listed_file {
    file_name name;
    struct timespec used;
    uint64_t bytes;
    bool is_partial;
} listed_file;

/* The cache's own files. Anything else in the folder is left alone. */
typedef struct listing {
    listed_file *files;
    size_t count;
    uint64_t bytes;
} listing;

static bool is_own_name(const char *name, bool *is_partial)
{
    size_t length = strlen(name);
    size_t entry_length = HASH_DIGITS + strlen(ENTRY_SUFFIX);
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS || length >= sizeof(file_name) ||
        strncmp(name + HASH_DIGITS, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX)) != 0)
        return false;
    *is_partial = length > entry_length;
    return !*is_partial || strcmp(name + length - strlen(PARTIAL_SUFFIX), PARTIAL_SUFFIX) == 0;
}

static bool list_file(const disk_cache *cache, const char *name, listing *list)
{
    struct stat status;
    listed_file file;
    if (!is_own_name(name, &file.is_partial) ||
        fstatat(cache->folder.descriptor, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
        return true;

    enum { GROWTH = 256 };
    if (list->count % GROWTH == 0) {
        listed_file *files = realloc(list->files, (list->count + GROWTH) * sizeof *files);
        if (!files)
            return false;
        list->files = files;
    }
    memcpy(file.name.text, name, strlen(name) + 1);
    file.used = status.st_mtim;
    file.bytes = (uint64_t)status.st_size;
    list->files[list->count++] = file;
    list->bytes += file.bytes;
    return true;
}

/* Returns 0 or an errno. Free `list->files` either way. */
static int list_files(const disk_cache *cache, listing *list)
{
    *list = (listing){NULL, 0, 0};
    if (!disk_cache_is_on(cache))
        return 0;
    int descriptor = openat(cache->folder.descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    int failure = folder ? 0 : errno;
    if (!folder) {
        if (descriptor >= 0)
            close(descriptor);
        return failure;
    }
    for (const struct dirent *entry; !failure && (entry = readdir(folder));)
        failure = list_file(cache, entry->d_name, list) ? 0 : ENOMEM;
    closedir(folder);
    return failure;
}

static int by_last_use(const void *first, const void *second)
{
    const struct timespec *a = &((const listed_file *)first)->used;
    const struct timespec *b = &((const listed_file *)second)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

static void evict(const disk_cache *cache)
{
    listing list;
    if (list_files(cache, &list) == 0 && list.count > 0) {
        qsort(list.files, list.count, sizeof *list.files, by_last_use);
        time_t abandoned = time(NULL) - ABANDONED_AFTER_SECONDS;
        for (size_t i = 0; i < list.count; i++) {
            const listed_file *file = &list.files[i];
            bool is_litter = file->is_partial && file->used.tv_sec < abandoned;
            if (is_litter || list.bytes > cache->limit_bytes) {
                private_folder_remove(&cache->folder, file->name.text);
                list.bytes -= file->bytes;
                lost_count += !file->is_partial && file->used.tv_sec >= first_opened;
            }
        }
    }
    free(list.files);
}

static int write_entry(const disk_cache *cache, bytes_view key, bytes_view value)
{
    uint8_t header[CACHE_HEADER_BYTES];
    cache_entry_write_header(header, key, value);
    bytes_view parts[] = {{header, sizeof header}, key, value};
    return private_folder_write(&cache->folder, name_entry(key).text, parts, COUNT_OF(parts));
}

int disk_cache_put(const disk_cache *cache, bytes_view key, bytes_view value)
{
    uint64_t bytes = CACHE_HEADER_BYTES + key.size + value.size;
    if (!disk_cache_is_on(cache))
        return 0;
    bool fits = bytes <= cache->limit_bytes && bytes <= MAX_ENTRY_BYTES;
    int failure = fits ? write_entry(cache, key, value) : EFBIG;
    evict(cache);
    return failure;
}

uint64_t disk_cache_count_lost(void)
{
    return lost_count;
}

static clarion_status inspect(const char *const *options, clarion_opencl_cache_usage *usage,
                              clarion_message *error)
{
    disk_cache cache;
    listing list;
    TRY(disk_cache_open(&cache, options, false, error));
    int failure = list_files(&cache, &list);
    disk_cache_close(&cache);

    clarion_opencl_cache_usage known = {.bytes = list.bytes, .limit_bytes = cache.limit_bytes};
    for (size_t i = 0; i < list.count; i++)
        known.entries += !list.files[i].is_partial;
    free(list.files);
    if (failure)
        return FAIL(error, CLARION_ERR_IO, "cannot read %.800s: %s", cache.folder.path,
                    strerror(failure));

    memcpy(known.folder, cache.folder.path, sizeof known.folder);
    memcpy(known.disabled, cache.folder.disabled, sizeof known.disabled);
    report_fill(usage, &known, sizeof known);
    return CLARION_OK;
}

static clarion_status clear(const char *const *options, clarion_message *error)
{
    disk_cache cache;
    listing list;
    TRY(disk_cache_open(&cache, options, false, error));
    int failure = list_files(&cache, &list);
    for (size_t i = 0; i < list.count; i++) {
        int removal = private_folder_remove(&cache.folder, list.files[i].name.text);
        if (removal != 0 && removal != ENOENT)
            failure = removal;
    }
    free(list.files);
    disk_cache_close(&cache);

    if (failure || cache.folder.is_faulty)
        return FAIL(error, CLARION_ERR_IO, "cannot clear %.700s: %s", cache.folder.path,
                    failure ? strerror(failure) : cache.folder.disabled);
    return CLARION_OK;
}

const clarion_opencl_cache_table disk_cache_extension = {sizeof disk_cache_extension, inspect,
                                                         clear};
