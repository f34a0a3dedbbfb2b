/*
 * The disk cache, as one process after another meets it. This process never starts OpenCL, so
 * that its children can.
 */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <clarion/opencl.h>

#include "harness/support.h"
#include "opencl/cache/cache_entry.h"

/* How a child got its program. */
enum { FAILED, COMPILED, LOADED, COMPILED_WITH_WARNING, COMPILED_AFTER_REFUSAL };

static path folder;

static void use_new_folder(void)
{
    static int serial;
    char name[32];
    snprintf(name, sizeof name, "%d/cache", serial++);
    folder = scratch_path(name);
    setenv("CLARION_CACHE_DIR", folder.text, true);
    unsetenv("CLARION_CACHE_LIMIT");
}

/* Both ops give 0 for -0.5. With a fixed math mode, theirs is the only program. */
static int compute(const char *op_name)
{
    float value = -0.5F;
    clarion_device *device;
    clarion_tensor *x;
    clarion_call *call;
    log_capture(CLARION_LOG_DEBUG);
    if (clarion_device_open("opencl", OPTIONS("math=builtin"), &device) ||
        clarion_tensor_from_host(device, CLARION_F32, SHAPE(1), &value, sizeof value, &x) ||
        clarion_call_create(op_name, &call) || clarion_call_run(device, call, &x, 1, &x, 1) ||
        clarion_tensor_read(device, x, &value, sizeof value) || value != 0) {
        fprintf(stderr, "%s gave %g: %s\n", op_name, value, clarion_last_error());
        return FAILED;
    }
    if (!log_find("compiling "))
        return LOADED;
    if (log_find("the driver refused"))
        return COMPILED_AFTER_REFUSAL;
    const char *line = log_find(folder.text);
    return line && line[0] == '0' + CLARION_LOG_WARNING ? COMPILED_WITH_WARNING : COMPILED;
}

static pid_t start(const char *op_name)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(compute(op_name));
    ck_assert_int_gt(child, 0);
    return child;
}

static int finish(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : FAILED;
}

static void expect(const char *op_name, int wanted)
{
    int got = finish(start(op_name));
    ck_assert_msg(got == wanted, "%s ended as %d, not %d", op_name, got, wanted);
}

static const clarion_opencl_cache_table *cache_table(void)
{
    const void *table = NULL;
    ASSERT_OK(clarion_extension_find("opencl", CLARION_OPENCL_CACHE, &table));
    return table;
}

static clarion_opencl_cache_usage inspect(void)
{
    clarion_opencl_cache_usage usage = {.size = sizeof usage};
    clarion_message error = {""};
    ck_assert_msg(cache_table()->inspect(NULL, &usage, &error) == CLARION_OK, "%s", error.text);
    return usage;
}

static path only_file(void)
{
    char pattern[PATH_MAX + 8];
    glob_t found;
    path file;
    snprintf(pattern, sizeof pattern, "%s/*", folder.text);
    ck_assert(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1);
    snprintf(file.text, sizeof file.text, "%s", found.gl_pathv[0]);
    globfree(&found);
    return file;
}

static mode_t permissions_of(const char *file)
{
    struct stat facts;
    ck_assert_int_eq(stat(file, &facts), 0);
    return facts.st_mode & 0777;
}

START_TEST(a_later_process_loads_what_eight_raced_to_compile)
{
    mode_t mask = umask(0);
    pid_t racers[8];
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        racers[i] = start("relu");
    umask(mask);
    int endings = 0;
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        endings |= 1 << finish(racers[i]);
    ck_assert_int_eq(endings & ~(1 << LOADED), 1 << COMPILED);
    ck_assert_uint_eq(permissions_of(folder.text), 0700);
    ck_assert_uint_eq(permissions_of(only_file().text), 0600);

    expect("relu", LOADED);
    expect("trunc", COMPILED);
    ck_assert_uint_eq(inspect().entries, 2);
}
END_TEST

enum { EMPTY, CUT_HEADER, CUT_BINARY, FLIPPED_KEY, FLIPPED_BINARY, OTHER_VERSION, DAMAGE_COUNT };

START_TEST(a_damaged_entry_is_replaced)
{
    enum { VERSION_OFFSET = 8 };
    expect("relu", COMPILED);
    contents entry = file_read(only_file().text);
    const size_t sizes[DAMAGE_COUNT] = {
        0, CACHE_HEADER_BYTES - 1, entry.size - 1, entry.size, entry.size, entry.size};
    const size_t flipped[DAMAGE_COUNT] = {[FLIPPED_KEY] = CACHE_HEADER_BYTES,
                                          [FLIPPED_BINARY] = entry.size - 1,
                                          [OTHER_VERSION] = VERSION_OFFSET};
    for (int damage = 0; damage < DAMAGE_COUNT; damage++) {
        char sound = entry.bytes[flipped[damage]];
        if (flipped[damage])
            entry.bytes[flipped[damage]] = (char)(sound + 1);
        file_write(only_file().text, entry.bytes, sizes[damage]);
        entry.bytes[flipped[damage]] = sound;
        ck_assert_msg(finish(start("relu")) == COMPILED, "damage %d", damage);
    }
    free(entry.bytes);
    expect("relu", LOADED);
}
END_TEST

START_TEST(an_entry_for_another_program_is_not_taken)
{
    expect("trunc", COMPILED);
    contents other = file_read(only_file().text);
    use_new_folder();
    expect("relu", COMPILED);
    file_write(only_file().text, other.bytes, other.size);
    free(other.bytes);
    expect("relu", COMPILED);
}
END_TEST

/* The layer adds to the driver's version. */
START_TEST(another_driver_compiles_for_itself)
{
    expect("relu", COMPILED);
    setenv("OPENCL_LAYERS", path_in_build("tests/layer/.libs/imitation.so").text, true);
    setenv("TEST_IMITATION", "healthy", true);
    int upgraded[] = {finish(start("relu")), finish(start("relu"))};
    unsetenv("OPENCL_LAYERS");
    ck_assert(upgraded[0] == COMPILED && upgraded[1] == LOADED);
    expect("relu", LOADED);
}
END_TEST

/* Rusticl 22.3 aborts on a binary that is none, so there it only loses its kernel. */
static void spoil(char *binary, size_t size, bytes_view key)
{
    if (!memmem(key.data, key.size, "rusticl", strlen("rusticl"))) {
        memset(binary, '?', size);
        return;
    }
    for (char *name; (name = memmem(binary, size, "elementwise", strlen("elementwise")));)
        name[0] = 'E';
}

/* As after an upgrade that leaves the driver's version as it was. */
START_TEST(a_binary_that_the_driver_refuses_is_replaced)
{
    enum { KEY_SIZE_OFFSET = 16 };
    expect("relu", COMPILED);
    contents entry = file_read(only_file().text);
    bytes_view key = {entry.bytes + CACHE_HEADER_BYTES, 0};
    for (int i = 3; i >= 0; i--)
        key.size = key.size << 8 | (uint8_t)entry.bytes[KEY_SIZE_OFFSET + i];
    char *binary = entry.bytes + CACHE_HEADER_BYTES + key.size;
    size_t size = entry.size - CACHE_HEADER_BYTES - key.size;
    spoil(binary, size, key);
    cache_entry_write_header((uint8_t *)entry.bytes, key, (bytes_view){binary, size});
    file_write(only_file().text, entry.bytes, entry.size);
    free(entry.bytes);
    expect("relu", COMPILED_AFTER_REFUSAL);
    expect("relu", LOADED);
}
END_TEST

START_TEST(the_oldest_entry_makes_room)
{
    char limit[32];
    expect("relu", COMPILED);
    snprintf(limit, sizeof limit, "%llu", (unsigned long long)inspect().bytes * 3 / 2);
    setenv("CLARION_CACHE_LIMIT", limit, true);
    expect("trunc", COMPILED);
    clarion_opencl_cache_usage usage = inspect();
    ck_assert(usage.entries == 1 && usage.bytes <= usage.limit_bytes);
    expect("trunc", LOADED);
}
END_TEST

START_TEST(what_others_can_write_is_not_trusted)
{
    expect("relu", COMPILED);
    ck_assert_int_eq(chmod(only_file().text, 0666), 0);
    expect("relu", COMPILED);
    ck_assert_int_eq(chmod(folder.text, 0777), 0);
    expect("relu", COMPILED_WITH_WARNING);
    ck_assert_ptr_nonnull(strstr(inspect().disabled, "other users"));
}
END_TEST

START_TEST(a_folder_that_cannot_be_made_costs_only_time)
{
    file_write(scratch_path("plain-file").text, "x", 1);
    folder = scratch_path("plain-file/cache");
    setenv("CLARION_CACHE_DIR", folder.text, true);
    expect("relu", COMPILED_WITH_WARNING);
}
END_TEST

START_TEST(off_reads_and_writes_nothing)
{
    expect("relu", COMPILED);
    setenv("CLARION_CACHE_DIR", "off", true);
    expect("relu", COMPILED);
    clarion_opencl_cache_usage usage = inspect();
    ck_assert(usage.disabled[0] && !usage.folder[0] && access("off", F_OK) != 0);
}
END_TEST

START_TEST(looking_at_the_cache_does_not_create_it)
{
    clarion_message error;
    ck_assert_uint_eq(inspect().entries, 0);
    ck_assert_int_eq(cache_table()->clear(NULL, &error), CLARION_OK);
    ck_assert_int_ne(access(folder.text, F_OK), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("disk_cache");
    TCase *cache = test_case_add(suite, "cache");
    tcase_add_checked_fixture(cache, use_new_folder, NULL);
    tcase_add_test(cache, a_later_process_loads_what_eight_raced_to_compile);
    tcase_add_test(cache, a_damaged_entry_is_replaced);
    tcase_add_test(cache, an_entry_for_another_program_is_not_taken);
    tcase_add_test(cache, another_driver_compiles_for_itself);
    tcase_add_test(cache, a_binary_that_the_driver_refuses_is_replaced);
    tcase_add_test(cache, the_oldest_entry_makes_room);
    tcase_add_test(cache, what_others_can_write_is_not_trusted);
    tcase_add_test(cache, a_folder_that_cannot_be_made_costs_only_time);
    tcase_add_test(cache, off_reads_and_writes_nothing);
    tcase_add_test(cache, looking_at_the_cache_does_not_create_it);
    return suite;
}
