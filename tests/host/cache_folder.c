/* The disk cache's files in hostile circumstances. It is linked in, so no driver is needed. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/support.h"
#include "opencl/cache/disk_cache.h"

enum { OTHER_USER = 65534, PROCESSES = 8 };

static path folder;
static disk_cache cache;

static void reopen(void)
{
    clarion_message error;
    disk_cache_close(&cache);
    ck_assert_int_eq(disk_cache_open(&cache, NULL, true, &error), CLARION_OK);
}

static void open_new_folder(void)
{
    static int serial;
    char name[32];
    snprintf(name, sizeof name, "%d", serial++);
    folder = scratch_folder(name);
    setenv("CLARION_CACHE_DIR", folder.text, true);
    disk_cache_init(&cache);
    reopen();
}

static void close_folder(void)
{
    disk_cache_close(&cache);
}

static bytes_view text(const char *words)
{
    return (bytes_view){words, strlen(words)};
}

static bool holds(const char *key, const char *wanted)
{
    bytes_view value;
    void *found = disk_cache_get(&cache, text(key), &value);
    bool is_right =
        found && value.size == strlen(wanted) && memcmp(value.data, wanted, value.size) == 0;
    free(found);
    return is_right;
}

/* The number of files that match, and the first of them if `first` is not NULL. */
static size_t find_files(const char *pattern, path *first)
{
    char whole[2 * PATH_MAX];
    glob_t found;
    snprintf(whole, sizeof whole, "%s/%s", folder.text, pattern);
    size_t count = glob(whole, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count > 0 && first)
        snprintf(first->text, sizeof first->text, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static pid_t start(bool (*task)(void))
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(task() ? EXIT_SUCCESS : EXIT_FAILURE);
    ck_assert_int_gt(child, 0);
    return child;
}

static void assert_succeeds(pid_t child)
{
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "a child ended with the wait status %#x", (unsigned)status);
}

enum { FIFO, LINK_TO_SOUND_ENTRY, TERABYTE, OTHER_FORMAT, FOLDER, FOREIGN_COUNT };

START_TEST(a_foreign_file_with_an_entrys_name_is_a_miss)
{
    path entry;
    path elsewhere = scratch_path("elsewhere");
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("old")), 0);
    ck_assert_uint_eq(find_files("*", &entry), 1);
    ck_assert_int_eq(rename(entry.text, elsewhere.text), 0);
    if (_i == FIFO)
        ck_assert_int_eq(mkfifo(entry.text, 0600), 0);
    else if (_i == LINK_TO_SOUND_ENTRY)
        ck_assert_int_eq(symlink("../elsewhere", entry.text), 0);
    else if (_i == FOLDER)
        ck_assert_int_eq(mkdir(entry.text, 0700), 0);
    else
        file_write(entry.text, "\177ELF", 4);
    if (_i == TERABYTE)
        ck_assert_int_eq(truncate(entry.text, (off_t)1 << 40), 0);

    bytes_view value;
    ck_assert_ptr_null(disk_cache_get(&cache, text("key"), &value));
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("new")), _i == FOLDER ? EISDIR : 0);
    ck_assert(holds("key", "new") == (_i != FOLDER));
    ck_assert_uint_eq(find_files("*", NULL), 1);

    contents untouched = file_read(elsewhere.text);
    ck_assert(memcmp(untouched.bytes + untouched.size - 3, "old", 3) == 0);
    free(untouched.bytes);
}
END_TEST

START_TEST(other_files_are_neither_evicted_nor_cleared)
{
    static const char *const names[] = {"notes.tmp", "0123456789abcdef.txt", "0123.clarion",
                                        "0123456789abcdef.clarion.bak"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_int_eq(private_folder_write(&cache.folder, names[i], &(bytes_view){"x", 1}, 1),
                         0);
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("value")), 0);
    cache.limit_bytes = 0;
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("value")), EFBIG);
    ck_assert_uint_eq(find_files("*", NULL), COUNT_OF(names));

    clarion_message error;
    ck_assert_int_eq(disk_cache_extension.clear(NULL, &error), CLARION_OK);
    ck_assert_uint_eq(find_files("*", NULL), COUNT_OF(names));
}
END_TEST

/* Without its capabilities, root obeys a folder's mode as any user does. */
static bool use_without_privileges(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capset, &header, none) == 0 &&
           disk_cache_put(&cache, text("key"), text("new")) == EACCES && holds("key", "old");
}

START_TEST(a_read_only_folder_is_still_read)
{
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("old")), 0);
    ck_assert_int_eq(chmod(folder.text, 0500), 0);
    reopen();
    assert_succeeds(start(use_without_privileges));
    ck_assert_int_eq(chmod(folder.text, 0700), 0);
}
END_TEST

static bool write_past_file_limit(void)
{
    struct rlimit limit = {CACHE_HEADER_BYTES + 6, CACHE_HEADER_BYTES + 6};
    return setrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           disk_cache_put(&cache, text("key"), text("old")) == 0 &&
           disk_cache_put(&cache, text("key"), text("long")) == EFBIG;
}

START_TEST(a_limit_on_file_sizes_does_not_end_the_process)
{
    assert_succeeds(start(write_past_file_limit));
    ck_assert(holds("key", "old") && find_files("*", NULL) == 1);
}
END_TEST

static void kill_self(int signal_number)
{
    (void)signal_number;
    raise(SIGKILL);
}

/* The folder's notice of the first write arrives before the second. */
static bool die_while_writing(void)
{
    int watched = open(folder.text, O_RDONLY);
    signal(SIGIO, kill_self);
    if (fcntl(watched, F_NOTIFY, DN_MODIFY) == 0)
        disk_cache_put(&cache, text("key"), text("new"));
    return false;
}

START_TEST(a_killed_writer_leaves_the_old_entry_and_litter_that_goes)
{
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("old")), 0);
    int status;
    ck_assert(waitpid(start(die_while_writing), &status, 0) > 0 && WIFSIGNALED(status));
    path partial;
    ck_assert(holds("key", "old") && find_files("*.tmp", &partial) == 1);

    /* While it is fresh, it might be another process's work in progress. */
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("new")), 0);
    ck_assert(holds("key", "new") && find_files("*.tmp", NULL) == 1);
    struct timespec long_ago[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    ck_assert_int_eq(utimensat(AT_FDCWD, partial.text, long_ago, 0), 0);
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("new")), 0);
    ck_assert_uint_eq(find_files("*", NULL), 1);
}
END_TEST

/* A value is one byte over and over, and that byte gives its length. */
enum { KEYS = 4, STEP_BYTES = 500, MOST_STEPS = 40, ROUNDS = 30 };

static bool is_whole(bytes_view value)
{
    const char *bytes = value.data;
    return value.size > 0 && value.size == (size_t)bytes[0] * STEP_BYTES &&
           memcmp(bytes, bytes + 1, value.size - 1) == 0;
}

/* With room for all keys, one that was just written must be there, whoever wrote it last. */
static bool write_and_read(void)
{
    static char bytes[MOST_STEPS * STEP_BYTES];
    bool evicts = cache.limit_bytes < KEYS * sizeof bytes;
    for (int round = 0; round < ROUNDS; round++) {
        char steps = (char)((getpid() + 7 * round) % MOST_STEPS + 1);
        bytes_view key = {&"abcd"[round % KEYS], 1};
        bytes_view value = {bytes, (size_t)steps * STEP_BYTES};
        memset(bytes, steps, value.size);
        int failure = disk_cache_put(&cache, key, value);
        void *found = disk_cache_get(&cache, key, &value);
        bool is_right = found ? is_whole(value) : evicts;
        free(found);
        if (!is_right || (failure && !(evicts && failure == ENOENT)))
            return false;
    }
    return true;
}

START_TEST(eight_processes_see_only_whole_entries)
{
    if (_i == 1)
        cache.limit_bytes = 3 * MOST_STEPS * STEP_BYTES / 2;
    pid_t children[PROCESSES];
    for (size_t i = 0; i < PROCESSES; i++)
        children[i] = start(write_and_read);
    for (size_t i = 0; i < PROCESSES; i++)
        assert_succeeds(children[i]);
    ck_assert_uint_eq(find_files("*.tmp", NULL), 0);
}
END_TEST

static void assert_off(const char *words)
{
    reopen();
    ck_assert_msg(strstr(cache.folder.disabled, words), "it says '%s'", cache.folder.disabled);
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("value")), 0);
    ck_assert(!holds("key", "value") && find_files("*", NULL) == 0 && find_files(".c*", NULL) == 0);
}

START_TEST(a_folder_that_others_can_write_is_ignored)
{
    static const mode_t modes[] = {0720, 0702, 01777};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        ck_assert_int_eq(chmod(folder.text, modes[i]), 0);
        assert_off("other users can write");
    }
    /* Only root can give a folder away. */
    ck_assert_int_eq(chmod(folder.text, 0700), 0);
    if (geteuid() == 0 && chown(folder.text, OTHER_USER, OTHER_USER) == 0)
        assert_off("another user's");
}
END_TEST

static bool read_as_another_user(void)
{
    clarion_message error;
    return chdir(folder.text) == 0 && setuid(OTHER_USER) == 0 &&
           disk_cache_open(&cache, OPTIONS("cache_dir=."), true, &error) == CLARION_OK &&
           holds("key", "shipped") && disk_cache_put(&cache, text("key"), text("new")) == EACCES;
}

START_TEST(any_user_reads_a_folder_of_roots)
{
    path entry;
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("shipped")), 0);
    ck_assert_uint_eq(find_files("*", &entry), 1);
    ck_assert(chmod(entry.text, 0644) == 0 && chmod(folder.text, 0755) == 0);
    if (geteuid() == 0)
        assert_succeeds(start(read_as_another_user));
    setenv("CLARION_CACHE_DIR", "/", true);
    reopen();
    ck_assert(disk_cache_is_on(&cache));
}
END_TEST

START_TEST(the_default_needs_a_home_of_ones_own)
{
    unsetenv("CLARION_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    assert_off("HOME is set");
    setenv("XDG_CACHE_HOME", "relative", true);
    setenv("HOME", "", true);
    assert_off("HOME is set");

    char *home = realpath(folder.text, NULL);
    ck_assert(home && rmdir(home) == 0 && setenv("HOME", home, true) == 0);
    free(home);
    assert_off("HOME names no folder");
    ck_assert_int_eq(mkdir(folder.text, 0700), 0);
    if (geteuid() == 0 && chown(folder.text, OTHER_USER, OTHER_USER) == 0) {
        assert_off("HOME is another user's");
        ck_assert_int_eq(chown(folder.text, 0, 0), 0);
    }
    reopen();
    ck_assert_int_eq(disk_cache_put(&cache, text("key"), text("value")), 0);
    ck_assert_uint_eq(find_files(".cache/clarion/*.clarion", NULL), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("cache_folder");
    TCase *files = test_case_add(suite, "files");
    tcase_add_checked_fixture(files, open_new_folder, close_folder);
    tcase_add_loop_test(files, a_foreign_file_with_an_entrys_name_is_a_miss, 0, FOREIGN_COUNT);
    tcase_add_test(files, other_files_are_neither_evicted_nor_cleared);
    tcase_add_test(files, a_read_only_folder_is_still_read);
    tcase_add_test(files, a_limit_on_file_sizes_does_not_end_the_process);
    tcase_add_test(files, a_killed_writer_leaves_the_old_entry_and_litter_that_goes);
    tcase_add_loop_test(files, eight_processes_see_only_whole_entries, 0, 2);
    tcase_add_test(files, a_folder_that_others_can_write_is_ignored);
    tcase_add_test(files, any_user_reads_a_folder_of_roots);
    tcase_add_test(files, the_default_needs_a_home_of_ones_own);
    return suite;
}
