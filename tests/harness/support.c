#include "harness/support.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

clarion_device *backend_device(int index)
{
    return test_device(index == 0 ? ON_CPU_SCHEDULE : ON_REFERENCE);
}

clarion_device *sibling_of(const clarion_device *device, const char *const *options)
{
    clarion_device *sibling = NULL;
    ASSERT_OK(clarion_device_open(clarion_device_get_info(device)->id, options, &sibling));
    return sibling;
}

clarion_tensor *tensor_sized(clarion_device *device, clarion_dtype dtype, const int64_t *sizes,
                             size_t rank)
{
    clarion_tensor *tensor = NULL;
    ASSERT_OK(clarion_tensor_create(device, dtype, sizes, rank, &tensor));
    return keep(tensor);
}

clarion_memory_usage usage_of(clarion_device *device)
{
    clarion_memory_usage usage = {.size = sizeof usage};
    ASSERT_OK(clarion_device_memory_usage(device, &usage));
    return usage;
}

void die_if_hung(void)
{
    signal(SIGALRM, SIG_DFL); /* Check's handler would kill the whole process group. */
    alarm(60);
}

static path path_join(const char *folder, const char *name)
{
    path joined;
    ck_assert_int_lt(snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name), PATH_MAX);
    return joined;
}

path path_in_build(const char *name)
{
    const char *build = getenv("top_builddir");
    return path_join(build ? build : ".", name);
}

static path scratch;

static int remove_entry(const char *file, const struct stat *facts, int type, struct FTW *where)
{
    (void)facts, (void)type, (void)where;
    return remove(file);
}

static void remove_scratch(void)
{
    nftw(scratch.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

path scratch_path(const char *name)
{
    if (!scratch.text[0]) {
        scratch = path_in_build("tests/scratch-XXXXXX");
        ck_assert_ptr_nonnull(mkdtemp(scratch.text));
        atexit(remove_scratch);
    }
    return path_join(scratch.text, name);
}

path scratch_folder(const char *name)
{
    path folder = scratch_path(name);
    ck_assert_int_eq(mkdir(folder.text, 0700), 0);
    return folder;
}

contents file_read(const char *file)
{
    struct stat facts;
    FILE *stream = fopen(file, "rb");
    ck_assert_msg(stream && stat(file, &facts) == 0, "cannot read %s", file);
    contents read = {malloc((size_t)facts.st_size + 1), (size_t)facts.st_size};
    ck_assert(read.bytes && fread(read.bytes, 1, read.size, stream) == read.size);
    fclose(stream);
    return read;
}

void file_write(const char *file, const void *bytes, size_t size)
{
    FILE *stream = fopen(file, "wb");
    ck_assert_msg(stream && fwrite(bytes, 1, size, stream) == size, "cannot write %s", file);
    ck_assert_int_eq(fclose(stream), 0);
}

void hide_opencl_drivers(void)
{
    setenv("OCL_ICD_VENDORS", scratch_folder("no-vendors").text, true);
    unsetenv("OCL_ICD_FILENAMES");
    unsetenv("CLARION_DEVICE");
}

static struct {
    clarion_message lines[256];
    size_t count;
} captured;

static void keep_line(void *user, clarion_log_level level, const char *text)
{
    if (user == &captured && captured.count < COUNT_OF(captured.lines))
        message_set(&captured.lines[captured.count++], "%d %s", (int)level, text);
}

void log_capture(clarion_log_level level)
{
    clarion_log_set(NULL, NULL, CLARION_LOG_OFF);
    captured.count = 0;
    clarion_log_set(keep_line, &captured, level);
}

const char *log_find(const char *words)
{
    for (size_t i = 0; i < captured.count; i++)
        if (strstr(captured.lines[i].text, words))
            return captured.lines[i].text;
    return NULL;
}
