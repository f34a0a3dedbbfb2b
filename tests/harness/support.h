/* Helpers for tests of the host API: handles, files and the log. */
#ifndef TESTS_HARNESS_SUPPORT_H
#define TESTS_HARNESS_SUPPORT_H

#include <limits.h>

#include "harness/harness.h"

/* The array and its length, as two arguments. */
#define SHAPE(...) (const int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__}))
#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Loop over these where a test is about queues and memory, not kernels. */
enum { BACKEND_COUNT = 2 };
clarion_device *backend_device(int index);

/* Another handle on the same device, for the caller to release. */
clarion_device *sibling_of(const clarion_device *device, const char *const *options);

/* A kept, row-major tensor with unspecified contents. */
clarion_tensor *tensor_sized(clarion_device *device, clarion_dtype dtype, const int64_t *sizes,
                             size_t rank);

clarion_memory_usage usage_of(clarion_device *device);

/* For a forked child: end it after a minute. */
void die_if_hung(void);

/* Files. */

typedef struct path {
    char text[PATH_MAX];
} path;

typedef struct contents {
    char *bytes; /* The caller frees them. */
    size_t size;
} contents;

path path_in_build(const char *name);

/* Within a folder that is removed when the program ends. */
path scratch_path(const char *name);
path scratch_folder(const char *name);

contents file_read(const char *file);
void file_write(const char *file, const void *bytes, size_t size);

/* Call before libclarion's first use: the machine then seems to have no OpenCL driver. */
void hide_opencl_drivers(void);

/* The log. */

/* Forget the lines so far, and keep those of `level` and graver ones from now on. */
void log_capture(clarion_log_level level);

/* The first kept line that holds `words`, or NULL. It starts with its level, as in "2 text". */
const char *log_find(const char *words);

#endif
