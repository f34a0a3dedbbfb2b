#include "opencl/cache/private_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/options.h"

static void disable(private_folder *folder, bool is_faulty, const char *reason)
{
    private_folder_close(folder);
    folder->is_faulty = is_faulty;
    snprintf(folder->disabled, sizeof folder->disabled, "%s", reason);
}

/* Under sudo, folders that root made in a user's home would lock that user out of them. */
static void check_home(private_folder *folder, const char *home)
{
    struct stat status;
    if (stat(home, &status) != 0)
        disable(folder, false, "HOME names no folder");
    else if (geteuid() == 0 && status.st_uid != 0)
        disable(folder, true, "this is root, and HOME is another user's");
}

static void choose_path(private_folder *folder, const char *const *options)
{
    const char *given = option_get(options, "cache_dir");
    const char *base = environment_get("XDG_CACHE_HOME");
    const char *home = environment_get("HOME");
    int length = 0;
    if (given && strcmp(given, "off") == 0) {
        disable(folder, false, "it was turned off");
    } else if (given) {
        length = snprintf(folder->path, sizeof folder->path, "%s", given);
    } else if (base && base[0] == '/') {
        length = snprintf(folder->path, sizeof folder->path, "%s/clarion", base);
    } else if (home && home[0] == '/') {
        length = snprintf(folder->path, sizeof folder->path, "%s/.cache/clarion", home);
        check_home(folder, home);
    } else {
        disable(folder, false, "none of CLARION_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
    }
    if (length >= (int)sizeof folder->path)
        disable(folder, true, "the folder's name is too long");
}

/* Returns 0, or the errno of the first step that failed. */
static int make_folders(char *path)
{
    int failure = 0;
    for (char *end = path; *end;) {
        end += 1 + strcspn(end + 1, "/");
        char kept = *end;
        *end = '\0';
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST && !failure)
            failure = errno;
        *end = kept;
    }
    return failure;
}

/* Root can change what the user runs anyway, and owns a cache that came with an application. */
static bool is_private(const struct stat *status)
{
    return (status->st_uid == geteuid() || status->st_uid == 0) &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* All later calls use the descriptor, so nobody can swap the folder after its check. */
void private_folder_open(private_folder *folder, const char *const *options, bool creates)
{
    *folder = (private_folder){.descriptor = -1};
    choose_path(folder, options);
    if (folder->disabled[0])
        return;

    struct stat status;
    int failure = creates ? make_folders(folder->path) : 0;
    folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0 && (creates || errno != ENOENT))
        disable(folder, true, strerror(failure ? failure : errno));
    else if (folder->descriptor >= 0 &&
             (fstat(folder->descriptor, &status) != 0 || !is_private(&status)))
        disable(folder, true, "the folder is another user's, or other users can write to it");
}

void private_folder_close(private_folder *folder)
{
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    folder->descriptor = -1;
}

static int read_all(int descriptor, char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(descriptor, data + done, size - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0 ? EIO : errno;
        done += (size_t)max_i64(count, 0);
    }
    return 0;
}

static int read_open_file(int descriptor, size_t most, void **contents, size_t *size)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode) || !is_private(&status))
        return EPERM;
    if ((uint64_t)status.st_size > most)
        return EFBIG;

    char *data = malloc((size_t)max_i64(status.st_size, 1));
    int failure = data ? read_all(descriptor, data, (size_t)status.st_size) : ENOMEM;
    if (failure) {
        free(data);
        return failure;
    }
    *contents = data;
    *size = (size_t)status.st_size;
    return 0;
}

int private_folder_read(const private_folder *folder, const char *name, size_t most,
                        void **contents, size_t *size)
{
    /* Opening a FIFO would otherwise wait for a writer. */
    int descriptor =
        openat(folder->descriptor, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    int failure = read_open_file(descriptor, most, contents, size);
    close(descriptor);
    return failure;
}

static int write_all(int descriptor, bytes_view bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = write(descriptor, (const char *)bytes.data + done, bytes.size - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0 ? EIO : errno;
        done += (size_t)max_i64(count, 0);
    }
    return 0;
}

bool is_within_file_limit(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

int private_folder_write(const private_folder *folder, const char *name, const bytes_view *parts,
                         size_t part_count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < part_count; i++)
        size += parts[i].size;
    if (!is_within_file_limit(size))
        return EFBIG;

    /* The time tells apart processes with the same id, as in two containers. */
    static atomic_uint serial;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char partial[NAME_MAX + 1];
    snprintf(partial, sizeof partial, "%s.%ld-%u-%lx" PARTIAL_SUFFIX, name, (long)getpid(),
             atomic_fetch_add(&serial, 1), (unsigned long)now.tv_nsec);
    int descriptor = openat(folder->descriptor, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return errno;

    /* No fsync: a file that a power cut spoils fails its checksum. */
    int failure = 0;
    for (size_t i = 0; i < part_count && !failure; i++)
        failure = write_all(descriptor, parts[i]);
    if (close(descriptor) != 0 && !failure)
        failure = errno;
    if (!failure && renameat(folder->descriptor, partial, folder->descriptor, name) != 0)
        failure = errno;
    if (failure)
        private_folder_remove(folder, partial);
    return failure;
}

int private_folder_remove(const private_folder *folder, const char *name)
{
    return unlinkat(folder->descriptor, name, 0) == 0 ? 0 : errno;
}
