#include "cli/save.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/npy/npy.h"

enum { MAX_LINKS = 40, PERMISSION_BITS = 0777 };

typedef enum target_kind { TARGET_FILE, TARGET_STANDARD_OUTPUT, TARGET_STREAM } target_kind;

typedef struct target {
    target_kind kind;
    mode_t permissions;
    char path[PATH_MAX]; /* Of a file: absolute, with no link in it. */
    char temporary[PATH_MAX];
    atomic_bool has_temporary;
} target;

/* The targets being saved, for the signal handler. */
static target *_Atomic pending;
static atomic_size_t pending_count;

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};

static void remove_temporaries(void)
{
    target *targets = pending;
    for (size_t i = 0; targets && i < pending_count; i++)
        if (targets[i].has_temporary)
            unlink(targets[i].temporary);
}

static void die_cleanly(int signal_number)
{
    remove_temporaries();
    raise(signal_number);
}

static void handle_signals(void)
{
    struct sigaction action = {.sa_handler = die_cleanly, .sa_flags = SA_RESETHAND};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction previous;
        if (sigaction(fatal_signals[i], NULL, &previous) == 0 && previous.sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
    }
    /* A file size limit then fails the write, as a full disk does. */
    signal(SIGXFSZ, SIG_IGN);
}

static clarion_status fail_system(int code, clarion_message *error)
{
    return FAIL(error, CLARION_ERR_IO, "%s", strerror(code));
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Set `out`, of PATH_MAX bytes, to `name` as seen from the folder that holds `path`. */
static clarion_status path_beside(const char *path, const char *name, char *out,
                                  clarion_message *error)
{
    char joined[PATH_MAX];
    int folder_length = name[0] == '/' ? 0 : (int)(base_name(path) - path);
    if (snprintf(joined, sizeof joined, "%.*s%s", folder_length, path, name) >= PATH_MAX)
        return fail_system(ENAMETOOLONG, error);
    memcpy(out, joined, sizeof joined);
    return CLARION_OK;
}

/* As realpath(), but the file, or the one that a link names, need not exist yet. */
static clarion_status resolve(const char *path, char *resolved, clarion_message *error)
{
    char file[PATH_MAX];
    char link[PATH_MAX];
    TRY(path_beside("", path, file, error));
    ssize_t length;
    for (int hops = 0; (length = readlink(file, link, sizeof link - 1)) >= 0; hops++) {
        if (hops == MAX_LINKS)
            return fail_system(ELOOP, error);
        link[length] = '\0';
        TRY(path_beside(file, link, file, error));
    }

    char folder[PATH_MAX];
    char real_folder[PATH_MAX];
    TRY(path_beside(file, ".", folder, error));
    if (!*base_name(file))
        return fail_system(ENOENT, error);
    if (!realpath(folder, real_folder))
        return fail_system(errno, error);
    if (snprintf(resolved, PATH_MAX, "%s/%s", real_folder, base_name(file)) >= PATH_MAX)
        return fail_system(ENAMETOOLONG, error);
    return CLARION_OK;
}

static bool is_standard_output(const struct stat *file)
{
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file->st_dev &&
           output.st_ino == file->st_ino;
}

/* An inherited descriptor is written in place: its owner would not see a renamed file. */
static bool names_descriptor(const char *path)
{
    return strstr(path, "/dev/fd/") == path || strstr(path, "/proc/self/fd/") == path;
}

static mode_t default_permissions(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static clarion_status locate(const char *path, target *t, clarion_message *error)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (strcmp(path, "-") == 0 || (exists && is_standard_output(&file))) {
        t->kind = TARGET_STANDARD_OUTPUT;
        if (isatty(STDOUT_FILENO))
            return FAIL(error, CLARION_ERR_IO, "it is a terminal; leave out -o to print results");
        return CLARION_OK;
    }
    if (!exists && errno != ENOENT)
        return fail_system(errno, error);
    if (exists && S_ISDIR(file.st_mode))
        return fail_system(EISDIR, error);
    if (exists && access(path, W_OK) != 0)
        return fail_system(errno, error);
    if (exists && (!S_ISREG(file.st_mode) || names_descriptor(path))) {
        t->kind = TARGET_STREAM;
        return CLARION_OK;
    }
    t->kind = TARGET_FILE;
    t->permissions = exists ? file.st_mode & PERMISSION_BITS : default_permissions();
    return resolve(path, t->path, error);
}

static clarion_status write_and_flush(FILE *stream, const host_array *array, clarion_message *error)
{
    TRY(npy_write(stream, array, error));
    return fflush(stream) == 0 ? CLARION_OK : fail_system(errno, error);
}

static clarion_status close_after(clarion_status status, FILE *stream, clarion_message *error)
{
    return fclose(stream) == 0 || status != CLARION_OK ? status : fail_system(errno, error);
}

static clarion_status write_temporary(target *t, const host_array *array, clarion_message *error)
{
    TRY(path_beside(t->path, ".clarion-XXXXXX", t->temporary, error));
    int descriptor = mkstemp(t->temporary);
    if (descriptor < 0)
        return fail_system(errno, error);
    t->has_temporary = true;
    /* Some file systems have no permissions to set. */
    (void)fchmod(descriptor, t->permissions);

    FILE *stream = fdopen(descriptor, "wb");
    if (!stream) {
        close(descriptor);
        return FAIL_MEMORY(error);
    }
    clarion_status status = write_and_flush(stream, array, error);
    if (status == CLARION_OK && fsync(descriptor) != 0 && errno != EINVAL)
        status = fail_system(errno, error);
    return close_after(status, stream, error);
}

typedef struct batch {
    const host_array *arrays;
    const char *const *paths;
    target *targets;
} batch;

static clarion_status plan(const batch *b, size_t i, clarion_message *error)
{
    TRY(locate(b->paths[i], &b->targets[i], error));
    for (size_t earlier = 0; earlier < i && b->targets[i].kind == TARGET_FILE; earlier++)
        if (strcmp(b->targets[earlier].path, b->targets[i].path) == 0)
            return FAIL(error, CLARION_ERR_VALUE, "two outputs name this file");
    return CLARION_OK;
}

static clarion_status stage(const batch *b, size_t i, clarion_message *error)
{
    if (b->targets[i].kind != TARGET_FILE)
        return CLARION_OK;
    return write_temporary(&b->targets[i], &b->arrays[i], error);
}

static clarion_status stream_out(const batch *b, size_t i, clarion_message *error)
{
    if (b->targets[i].kind == TARGET_FILE)
        return CLARION_OK;
    if (b->targets[i].kind == TARGET_STANDARD_OUTPUT)
        return write_and_flush(stdout, &b->arrays[i], error);

    FILE *stream = fopen(b->paths[i], "ab");
    if (!stream)
        return fail_system(errno, error);
    return close_after(write_and_flush(stream, &b->arrays[i], error), stream, error);
}

static clarion_status commit(const batch *b, size_t i, clarion_message *error)
{
    target *t = &b->targets[i];
    if (t->kind == TARGET_FILE && rename(t->temporary, t->path) != 0)
        return fail_system(errno, error);
    t->has_temporary = false;
    return CLARION_OK;
}

/* Each step is done for all outputs before the next, so that what cannot be undone comes last. */
static clarion_status run_steps(const batch *b, size_t count, clarion_message *error)
{
    static clarion_status (*const steps[])(const batch *, size_t,
                                           clarion_message *) = {plan, stage, stream_out, commit};
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        for (size_t i = 0; i < count; i++) {
            clarion_status status = steps[step](b, i, error);
            if (status != CLARION_OK) {
                message_prepend(error, "cannot write '%.512s': ", b->paths[i]);
                return status;
            }
        }
    }
    return CLARION_OK;
}

clarion_status arrays_save(const host_array *arrays, const char *const *paths, size_t count,
                           clarion_message *error)
{
    batch b = {arrays, paths, calloc(count, sizeof(target))};
    if (!b.targets)
        return FAIL_MEMORY(error);

    pending_count = count;
    pending = b.targets;
    handle_signals();
    clarion_status status = run_steps(&b, count, error);
    remove_temporaries();
    pending = NULL;
    free(b.targets);
    return status;
}
