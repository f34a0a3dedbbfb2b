#include "opencl/disk_cache.h"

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

/* An entry is HASH.clarion. While it is being written it is HASH.clarion.WRITER.tmp. */
#define ENTRY_SUFFIX ".clarion"
#define PARTIAL_SUFFIX ".tmp"

enum {
    HASH_DIGITS = 16,
    DEFAULT_LIMIT_BYTES = 256 << 20,
    MAX_ENTRY_BYTES = 256 << 20,
    ABANDONED_AFTER_SECONDS = 3600
};

typedef struct file_name {
    char text[80];
} file_name;

void disk_cache_init(disk_cache *cache)
{
    *cache = (disk_cache){.descriptor = -1, .limit_bytes = DEFAULT_LIMIT_BYTES};
}

static void disable(disk_cache *cache, bool is_faulty, const char *reason)
{
    disk_cache_close(cache);
    cache->is_faulty = is_faulty;
    snprintf(cache->disabled, sizeof cache->disabled, "%s", reason);
}

static void name_folder(disk_cache *cache, const char *const *options)
{
    const char *given = option_get(options, "cache_dir");
    const char *base = environment_get("XDG_CACHE_HOME");
    const char *home = environment_get("HOME");
    int length = 0;
    if (given && strcmp(given, "off") == 0)
        disable(cache, false, "it was turned off");
    else if (given)
        length = snprintf(cache->folder, sizeof cache->folder, "%s", given);
    else if (base && base[0] == '/')
        length = snprintf(cache->folder, sizeof cache->folder, "%s/clarion", base);
    else if (home)
        length = snprintf(cache->folder, sizeof cache->folder, "%s/.cache/clarion", home);
    else
        disable(cache, false, "none of CLARION_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
    if (length >= (int)sizeof cache->folder)
        disable(cache, true, "the folder's name is too long");
}

/* Returns 0, or the errno of the last step. */
static int make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST ? 0 : errno;
}

/* A cached binary is code that will run, so nobody else may be able to plant one. */
static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

clarion_status disk_cache_open(disk_cache *cache, const char *const *options, bool creates_folder,
                               clarion_message *error)
{
    disk_cache_init(cache);
    TRY(option_get_bytes(options, "cache_limit", &cache->limit_bytes, error));
    name_folder(cache, options);
    if (cache->disabled[0])
        return CLARION_OK;

    struct stat status;
    int failure = creates_folder ? make_folders(cache->folder) : 0;
    cache->descriptor = open(cache->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cache->descriptor < 0 && (creates_folder || errno != ENOENT))
        disable(cache, true, strerror(failure ? failure : errno));
    else if (cache->descriptor >= 0 && (fstat(cache->descriptor, &status) || !is_private(&status)))
        disable(cache, true, "the folder is another user's, or other users can write to it");
    return CLARION_OK;
}

void disk_cache_close(disk_cache *cache)
{
    if (cache->descriptor >= 0)
        close(cache->descriptor);
    cache->descriptor = -1;
}

static file_name name_entry(bytes_view key)
{
    file_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 ENTRY_SUFFIX, fnv1a(FNV_START, key));
    return name;
}

static bool read_all(int descriptor, char *data, size_t size)
{
    while (size > 0) {
        ssize_t count = read(descriptor, data, size);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        data += max_i64(count, 0);
        size -= (size_t)max_i64(count, 0);
    }
    return true;
}

static bool write_all(int descriptor, bytes_view bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = write(descriptor, (const char *)bytes.data + done, bytes.size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += (size_t)max_i64(count, 0);
    }
    return true;
}

void *disk_cache_get(const disk_cache *cache, bytes_view key, bytes_view *value)
{
    if (!disk_cache_is_on(cache))
        return NULL;
    int descriptor = openat(cache->descriptor, name_entry(key).text,
                            O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;

    struct stat status;
    char *contents = NULL;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && is_private(&status) &&
        status.st_size > 0 && status.st_size <= MAX_ENTRY_BYTES)
        contents = malloc((size_t)status.st_size);
    if (contents && read_all(descriptor, contents, (size_t)status.st_size) &&
        cache_entry_read((bytes_view){contents, (size_t)status.st_size}, key, value)) {
        futimens(descriptor, NULL); /* Eviction goes by this time. */
    } else {
        free(contents);
        contents = NULL;
    }
    close(descriptor);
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
        fstatat(cache->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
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
    int descriptor = openat(cache->descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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
                unlinkat(cache->descriptor, file->name.text, 0);
                list.bytes -= file->bytes;
            }
        }
    }
    free(list.files);
}

static int write_entry(const disk_cache *cache, bytes_view key, bytes_view value)
{
    static atomic_uint serial;
    file_name name = name_entry(key);
    char partial[2 * sizeof name];
    snprintf(partial, sizeof partial, "%s.%ld-%u-%lx" PARTIAL_SUFFIX, name.text, (long)getpid(),
             atomic_fetch_add(&serial, 1), (unsigned long)time(NULL));
    int descriptor = openat(cache->descriptor, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return errno;

    /* No fsync: an entry that a power cut spoils fails its checksum. */
    uint8_t header[CACHE_HEADER_BYTES];
    cache_entry_write_header(header, key, value);
    bool is_written = write_all(descriptor, (bytes_view){header, sizeof header}) &&
                      write_all(descriptor, key) && write_all(descriptor, value);
    int failure = is_written ? 0 : errno;
    if (close(descriptor) != 0 && !failure)
        failure = errno;
    if (!failure && renameat(cache->descriptor, partial, cache->descriptor, name.text) != 0)
        failure = errno;
    if (failure)
        unlinkat(cache->descriptor, partial, 0);
    return failure;
}

int disk_cache_put(const disk_cache *cache, bytes_view key, bytes_view value)
{
    uint64_t bytes = CACHE_HEADER_BYTES + key.size + value.size;
    if (!disk_cache_is_on(cache))
        return 0;
    bool fits = bytes <= cache->limit_bytes && bytes <= MAX_ENTRY_BYTES;
    int failure = fits ? write_entry(cache, key, value) : 0;
    evict(cache);
    return failure;
}

static clarion_status inspect(const char *const *options, clarion_opencl_cache_usage *usage,
                              clarion_message *error)
{
    disk_cache cache;
    listing list;
    TRY(disk_cache_open(&cache, options, false, error));
    int failure = list_files(&cache, &list);
    disk_cache_close(&cache);

    clarion_opencl_cache_usage known = {usage->size, .bytes = list.bytes,
                                        .limit_bytes = cache.limit_bytes};
    for (size_t i = 0; i < list.count; i++)
        known.entries += !list.files[i].is_partial;
    free(list.files);
    if (failure)
        return FAIL(error, CLARION_ERR_IO, "cannot read %.800s: %s", cache.folder,
                    strerror(failure));

    memcpy(known.folder, cache.folder, sizeof known.folder);
    memcpy(known.disabled, cache.disabled, sizeof known.disabled);
    memcpy(usage, &known, usage->size < sizeof known ? usage->size : sizeof known);
    return CLARION_OK;
}

static clarion_status clear(const char *const *options, clarion_message *error)
{
    disk_cache cache;
    listing list;
    TRY(disk_cache_open(&cache, options, false, error));
    int failure = list_files(&cache, &list);
    for (size_t i = 0; i < list.count; i++)
        if (unlinkat(cache.descriptor, list.files[i].name.text, 0) != 0 && errno != ENOENT)
            failure = errno;
    free(list.files);
    disk_cache_close(&cache);

    if (failure || cache.is_faulty)
        return FAIL(error, CLARION_ERR_IO, "cannot clear %.700s: %s", cache.folder,
                    failure ? strerror(failure) : cache.disabled);
    return CLARION_OK;
}

const clarion_opencl_cache_table disk_cache_extension = {sizeof disk_cache_extension, inspect,
                                                         clear};
