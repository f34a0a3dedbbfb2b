#include "opencl/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "opencl/cache/private_folder.h"

static const char opening[] =
    "{\"otherData\":{\"format\":1,\"clarion\":\"" PACKAGE_VERSION "\"},\"traceEvents\":[\n"
    "{\"ph\":\"M\",\"pid\":0,\"name\":\"process_name\",\"args\":{\"name\":\"host\"}}";
static const char closing[] = "\n]}\n";

/* It is never freed, so that a handle that is opened later appends to the same trace. */
struct trace_file {
    trace_file *next;
    dev_t device;
    ino_t inode;
    off_t end; /* Where `closing` starts. */
    size_t users;
    int descriptor; /* These two are set while it has users. */
    char *name;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static trace_file *files;

static int write_at(int descriptor, const char *text, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(descriptor, text + done, size - done, offset + (off_t)done);
        if (count < 0 && errno != EINTR)
            return errno;
        done += (size_t)max_i64(count, 0);
    }
    return 0;
}

static int append(trace_file *file, const char *text, size_t size)
{
    off_t end = file->end + (off_t)size;
    if (!is_within_file_limit((uint64_t)end + strlen(closing)))
        return EFBIG;
    int failure = write_at(file->descriptor, text, size, file->end);
    if (!failure)
        failure = write_at(file->descriptor, closing, strlen(closing), end);
    if (!failure)
        file->end = end;
    else if (ftruncate(file->descriptor, file->end) == 0 && file->end > 0)
        write_at(file->descriptor, closing, strlen(closing), file->end);
    return failure;
}

int trace_file_append(trace_file *file, const char *events, size_t size)
{
    pthread_mutex_lock(&lock);
    int failure = append(file, events, size);
    pthread_mutex_unlock(&lock);
    return failure;
}

static const char no_memory[] = "out of host memory";

static trace_file *find_or_add(const struct stat *status)
{
    trace_file *file = files;
    while (file && (file->device != status->st_dev || file->inode != status->st_ino))
        file = file->next;
    if (!file && (file = malloc(sizeof *file))) {
        *file = (trace_file){files, status->st_dev, status->st_ino, .descriptor = -1};
        files = file;
    }
    return file;
}

/* Lock and start the file, for its first user. Returns NULL, or the reason for a failure. */
static const char *take(trace_file *file, int descriptor, off_t size, const char *name)
{
    /* Where a file system has no locks, go on without one. */
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return "another process is tracing to it; put %p in the name for a file of each";
    file->descriptor = descriptor;
    int failure = 0;
    if (file->end == 0 || size != file->end + (off_t)strlen(closing)) {
        file->end = 0;
        failure = ftruncate(descriptor, 0) == 0 ? append(file, opening, strlen(opening)) : errno;
    }
    if (!failure && !(file->name = strdup(name)))
        return no_memory;
    return failure ? strerror(failure) : NULL;
}

/* Become a user of the file. Returns NULL, or the reason for a failure. */
static const char *join(const char *name, trace_file **out)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its reader. */
    int descriptor = open(name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (descriptor < 0 && errno != ENXIO)
        return strerror(errno);

    struct stat status;
    const char *refusal = NULL;
    trace_file *file = NULL;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        refusal = "it is no regular file";
    else if (!(file = find_or_add(&status)))
        refusal = no_memory;
    else if (file->users == 0)
        refusal = take(file, descriptor, status.st_size, name);

    bool is_kept = file && !refusal && file->users++ == 0;
    if (!is_kept && descriptor >= 0)
        close(descriptor);
    *out = refusal ? NULL : file;
    return refusal;
}

static bool expand(const char *path, char name[PATH_MAX])
{
    size_t used = 0;
    for (const char *mark; used < PATH_MAX && (mark = strstr(path, "%p")); path = mark + 2)
        used += (size_t)snprintf(name + used, PATH_MAX - used, "%.*s%ld", (int)(mark - path), path,
                                 (long)getpid());
    return used < PATH_MAX &&
           used + (size_t)snprintf(name + used, PATH_MAX - used, "%s", path) < PATH_MAX;
}

clarion_status trace_file_open(const char *path, trace_file **file, clarion_message *error)
{
    char name[PATH_MAX];
    pthread_mutex_lock(&lock);
    const char *refusal = expand(path, name) ? join(name, file) : strerror(ENAMETOOLONG);
    pthread_mutex_unlock(&lock);
    if (refusal)
        return FAIL(error, refusal == no_memory ? CLARION_ERR_MEMORY : CLARION_ERR_IO,
                    "cannot write the trace (CLARION_TRACE) to '%.600s': %s", path, refusal);
    return CLARION_OK;
}

void trace_file_close(trace_file *file)
{
    pthread_mutex_lock(&lock);
    if (--file->users == 0) {
        flock(file->descriptor, LOCK_UN); /* A forked child's descriptor would keep the lock. */
        close(file->descriptor);
        free(file->name);
    }
    pthread_mutex_unlock(&lock);
}

const char *trace_file_name(const trace_file *file)
{
    return file->name;
}
