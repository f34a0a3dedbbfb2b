/* The option `tuning`, and the file that stands in for it. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuning/support.h"

#define TUNED "vector_bytes:16,matmul_tile:4x3"
#define KEY_END "tuning 1 cpu"

enum { HEADER_BYTES = 40 };

static clarion_status save(const char *schedule, const char *tuning, clarion_message *error)
{
    const clarion_device_info *info = clarion_device_get_info(test_device(ON_CPU_SCHEDULE));
    return tuning_table()->save(info, schedule, tuning, NULL, error);
}

static void assert_saves(const char *schedule, const char *tuning)
{
    clarion_message error;
    ck_assert_msg(save(schedule, tuning, &error) == CLARION_OK, "%s", error.text);
}

/* Save TUNED in an empty folder, and return its file. */
static path saved_file(void)
{
    test_device(ON_CPU_SCHEDULE);
    path file = use_empty_cache();
    assert_saves("cpu", TUNED);
    glob_t found;
    strncat(file.text, "/*.tuning", sizeof file.text - strlen(file.text) - 1);
    ck_assert(glob(file.text, 0, NULL, &found) == 0 && found.gl_pathc == 1);
    snprintf(file.text, sizeof file.text, "%s", found.gl_pathv[0]);
    globfree(&found);
    return file;
}

START_TEST(each_schedule_has_its_own_until_it_is_reset)
{
    path file = saved_file();
    ASSERT_IN_FORCE("cpu", TUNED, file.text);
    ASSERT_IN_FORCE("gpu", "off", "saved nothing");
    assert_saves("gpu", "group_size:64");
    assert_saves("cpu", "off");
    assert_saves("cpu", "off");
    ck_assert_int_ne(access(file.text, F_OK), 0);
    ASSERT_IN_FORCE("cpu", "off", "saved nothing");
    ASSERT_IN_FORCE("gpu", "group_size:64", "saved it");
}
END_TEST

START_TEST(the_option_comes_first)
{
    saved_file();
    clarion_device *device = open_tuned("cpu", _i ? "off" : "matmul_depth:128");
    ck_assert_str_eq(tuning_of(device)->value, _i ? "off" : "matmul_depth:128");
    clarion_device_release(device);
}
END_TEST

START_TEST(clearing_the_cache_leaves_it)
{
    saved_file();
    const void *table;
    clarion_message error;
    ASSERT_OK(clarion_extension_find("opencl", CLARION_OPENCL_CACHE, &table));
    ck_assert_int_eq(((const clarion_opencl_cache_table *)table)->clear(NULL, &error), CLARION_OK);
    ASSERT_IN_FORCE("cpu", TUNED, "saved it");
}
END_TEST

/* As docs/devices.md gives the format, with a right checksum. */
static void write_entry(const char *file, uint64_t version, const char *key, size_t key_size,
                        const char *value, size_t value_size)
{
    size_t size = HEADER_BYTES + key_size + value_size;
    unsigned char *bytes = malloc(size);
    ck_assert_ptr_nonnull(bytes);
    memcpy(bytes + HEADER_BYTES, key, key_size);
    memcpy(bytes + HEADER_BYTES + key_size, value, value_size);
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = HEADER_BYTES; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001B3U;
    const uint64_t fields[] = {0x434E4F4952414C43U /* CLARIONC */, version, key_size, value_size,
                               hash};
    for (size_t i = 0; i < HEADER_BYTES; i++)
        bytes[i] = (unsigned char)(fields[i / 8] >> (i % 8 * 8));
    file_write(file, bytes, size);
    free(bytes);
}

/* Replace the value, and the key's byte at `from_end` unless that is 0. */
static void forge(const path *file, uint64_t version, size_t from_end, char byte, const char *value,
                  size_t value_size)
{
    contents old = file_read(file->text);
    char *key = old.bytes + HEADER_BYTES;
    size_t key_size = old.size - HEADER_BYTES - strlen(TUNED);
    ck_assert_mem_eq(key + key_size - strlen(KEY_END), KEY_END, strlen(KEY_END));
    if (from_end)
        key[from_end < key_size ? key_size - from_end : 0] = byte;
    write_entry(file->text, version, key, key_size, value, value_size);
    free(old.bytes);
}

/* The key names the file, so under another key a saved tuning would not be found. */
START_TEST(the_key_has_the_released_build_options)
{
    contents file = file_read(saved_file().text);
    const char *key = file.bytes + HEADER_BYTES;
    size_t size = file.size - HEADER_BYTES;
    static const char usual[] = "\n-cl-std=CL1.2 -w\n" KEY_END;
    static const char unoptimised[] =
        "\n-cl-std=CL1.2 -w -cl-opt-disable -Dalways_inline=unused\n" KEY_END;
    ck_assert(memmem(key, size, usual, strlen(usual)) ||
              memmem(key, size, unoptimised, strlen(unoptimised)));
    free(file.bytes);
}
END_TEST

START_TEST(the_format_is_as_documented)
{
    path file = saved_file();
    forge(&file, 1, 0, 0, "matmul_depth:256", strlen("matmul_depth:256"));
    ASSERT_IN_FORCE("cpu", "matmul_depth:256", "saved it");
}
END_TEST

static void assert_ignored(const path *file, const char *words)
{
    log_capture(CLARION_LOG_WARNING);
    ASSERT_IN_FORCE("cpu", "off", words);
    ck_assert_ptr_nonnull(log_find(file->text));
}

static const struct bad_text {
    const char *text, *cause;
} bad_texts[] = {
    {"vector_bytes:48", "vector_bytes cannot be '48'; use 16, 32 or 64"},
    {"vector_bytes:0", "cannot be '0'"},
    {"vector_bytes:-16", "cannot be '-16'"},
    {"vector_bytes:65552", "cannot be '65552'"},
    {"vector_bytes:16 ", "cannot be '16 '"},
    {"vector_bytes", "cannot be ''"},
    {"vector_bytes=16", "no knob 'vector_bytes=16'"},
    {"matmul_tile:4", "cannot be '4'"},
    {"matmul_tile:8x16", "cannot be '8x16'"},
    {"group_size:64", "the cpu schedule has no knob 'group_size'"},
    {"vector_bytes:16,later_knob:1", "no knob 'later_knob'"},
    {"vector_bytes:16,", "no knob ''"},
    {"%s%n", "no knob '%s%n'"},
};

START_TEST(a_value_that_is_not_listed_is_taken_from_nowhere)
{
    const struct bad_text *bad = &bad_texts[_i];
    clarion_message option, error;
    clarion_device *device;
    message_set(&option, "tuning=%s", bad->text);
    ASSERT_FAILS(clarion_device_open(NULL, OPTIONS("schedule=cpu", option.text), &device),
                 CLARION_ERR_VALUE, bad->cause);

    path file = saved_file();
    ck_assert_int_eq(save("cpu", bad->text, &error), CLARION_ERR_VALUE);
    ASSERT_IN_FORCE("cpu", TUNED, "saved it");
    forge(&file, 1, 0, 0, bad->text, strlen(bad->text));
    assert_ignored(&file, bad->cause);
}
END_TEST

static const char long_value[20000];

static const struct forgery {
    uint64_t version;
    size_t from_end;
    char byte;
    const char *value;
    size_t size;
} forgeries[] = {
    {2, 0, 0, TUNED, sizeof TUNED - 1},          /* A newer entry. */
    {1, 5, '2', TUNED, sizeof TUNED - 1},        /* A newer tuning. */
    {1, 3, 'g', TUNED, sizeof TUNED - 1},        /* The other schedule's. */
    {1, SIZE_MAX, '?', TUNED, sizeof TUNED - 1}, /* Another platform's. */
    {1, 0, 0, TUNED "\0x", sizeof TUNED + 1},
    {1, 0, 0, "\033[2J", 4},
    {1, 0, 0, long_value, 512},
    {1, 0, 0, long_value, sizeof long_value},
};

START_TEST(a_foreign_file_is_ignored)
{
    const struct forgery *f = &forgeries[_i];
    path file = saved_file();
    forge(&file, f->version, f->from_end, f->byte, f->value, f->size);
    assert_ignored(&file, "not for this device and version");
}
END_TEST

START_TEST(a_damaged_file_is_ignored_and_can_be_replaced)
{
    path file = saved_file();
    contents whole = file_read(file.text);
    for (size_t at = 0; at < whole.size; at++) {
        file_write(file.text, whole.bytes, at);
        assert_ignored(&file, "is ignored");
        whole.bytes[at] ^= 2;
        file_write(file.text, whole.bytes, whole.size);
        assert_ignored(&file, "damaged");
        whole.bytes[at] ^= 2;
    }
    free(whole.bytes);
    assert_saves("cpu", TUNED);
    ASSERT_IN_FORCE("cpu", TUNED, "saved it");
}
END_TEST

START_TEST(one_that_others_can_write_is_ignored)
{
    path file = saved_file();
    ck_assert_int_eq(chmod(file.text, 0666), 0);
    assert_ignored(&file, "only this user");
}
END_TEST

START_TEST(saving_says_why_it_cannot)
{
    clarion_message error;
    ck_assert_int_eq(save("auto", "off", &error), CLARION_ERR_VALUE);
    const clarion_device_info *reference = clarion_device_get_info(test_device(ON_REFERENCE));
    ck_assert_int_eq(tuning_table()->save(reference, "cpu", TUNED, NULL, &error),
                     CLARION_ERR_VALUE);

    setenv("CLARION_CACHE_DIR", "off", true);
    ck_assert_int_eq(save("cpu", TUNED, &error), CLARION_ERR_IO);
    ck_assert_ptr_nonnull(strstr(error.text, "turned off"));
    ASSERT_IN_FORCE("cpu", "off", "no cache folder");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("saved tunings");
    TCase *tc = test_case_add(suite, "saved");
    tcase_add_test(tc, each_schedule_has_its_own_until_it_is_reset);
    tcase_add_loop_test(tc, the_option_comes_first, 0, 2);
    tcase_add_test(tc, clearing_the_cache_leaves_it);
    tcase_add_test(tc, the_key_has_the_released_build_options);
    tcase_add_test(tc, the_format_is_as_documented);
    ADD_TABLE_TEST(tc, a_value_that_is_not_listed_is_taken_from_nowhere, bad_texts);
    ADD_TABLE_TEST(tc, a_foreign_file_is_ignored, forgeries);
    tcase_add_test(tc, a_damaged_file_is_ignored_and_can_be_replaced);
    tcase_add_test(tc, one_that_others_can_write_is_ignored);
    tcase_add_test(tc, saving_says_why_it_cannot);
    return suite;
}
