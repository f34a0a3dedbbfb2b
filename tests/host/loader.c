/* Loading plugins, and choosing among their devices. mock_plugin.c has their modes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/support.h"

static const struct {
    const char *mode;
    const char *cause;
} skipped[] = {
    {"text", "no plugin"},
    {"empty", "no plugin"},
    {"library", "lacks clarion_backend_entry"},
    {"needy", "lacks a library: libQ.so"},
    {"silent", "no vtable for ABI version 1"},
    {"future", "ABI version 2"},
    {"stump", "slot buffer_create"},
    {"no-read", "slot buffer_read"},
    {"no-math", "slot math->copy"},
    {"no-reduce", "slot math->reduce"},
    {"half-queued", "slot queue_follow"},
};

/* These load, but offer no device. */
static const struct {
    const char *mode;
    const char *cause;
} misdescribed[] = {
    {"no-bytes", "has no u8"},
    {"nameless", "is NULL"},
    {"sizeless", "full size"},
};

static const char *const working[] = {"longer", "shorter", "shy"};

static void replace_all(contents *file, const char *old, const char *new)
{
    size_t length = strlen(old);
    for (char *at; (at = memmem(file->bytes, file->size, old, length));)
        memmove(at, new, length);
}

static void install(const char *folder, const char *mode)
{
    contents plugin = file_read(path_in_build("tests/host/.libs/mock_plugin.so").text);
    if (strcmp(mode, "text") == 0)
        memset(plugin.bytes, 'x', plugin.size);
    if (strcmp(mode, "empty") == 0)
        plugin.size = 0;
    if (strcmp(mode, "library") == 0)
        replace_all(&plugin, "clarion_backend_entry", "another_library_entry");
    if (strcmp(mode, "needy") == 0)
        replace_all(&plugin, "libc.so", "libQ.so");

    char name[128];
    snprintf(name, sizeof name, "%s/clarion-%s.so", folder, mode);
    file_write(scratch_path(name).text, plugin.bytes, plugin.size);
    free(plugin.bytes);
}

/* A process loads its plugins once, so all are there from the start. */
static void load_plugins(void)
{
    char folders[4 * PATH_MAX];
    snprintf(folders, sizeof folders, "%s::%s:%s:", scratch_folder("first").text,
             scratch_path("absent").text, scratch_folder("second").text);
    setenv("CLARION_BACKEND_PATH", folders, true);
    hide_opencl_drivers();

    for (size_t i = 0; i < COUNT_OF(skipped); i++)
        install("first", skipped[i].mode);
    for (size_t i = 0; i < COUNT_OF(working); i++)
        install("second", working[i]);
    for (size_t i = 0; i < COUNT_OF(misdescribed); i++)
        install("second", misdescribed[i].mode);
    install("first", "zoo");
    install("second", "zoo");
    install("second", "lost");
    install("second", "usurper");
    file_write(scratch_path("first/notes.so").text, "x", 1);

    size_t count;
    log_capture(CLARION_LOG_INFO);
    ASSERT_OK(clarion_device_count(&count));
}

START_TEST(a_bad_plugin_is_skipped_with_its_cause)
{
    char file[64];
    snprintf(file, sizeof file, "/clarion-%s.so", skipped[_i].mode);
    const char *line = log_find(file);
    ck_assert_msg(line && line[0] == '0' + CLARION_LOG_WARNING && strstr(line, skipped[_i].cause),
                  "%s: %s", file, line ? line : "nothing was logged");
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_device_open(skipped[_i].mode, NULL, &device), CLARION_ERR_NO_DEVICE, NULL);
}
END_TEST

START_TEST(a_badly_described_device_is_withheld_with_its_cause)
{
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_device_open(misdescribed[_i].mode, NULL, &device), CLARION_ERR_NO_DEVICE,
                 misdescribed[_i].cause);
}
END_TEST

START_TEST(older_newer_and_declining_plugins_work)
{
    clarion_device *device = NULL;
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_device_open(working[_i], NULL, &device));
    ASSERT_OK(clarion_relu(device, tensor_of(device, "f32 -1 0"), &y));
    ASSERT_TENSOR(device, keep(y), "f32 0 0", 0);
    ASSERT_OK(clarion_softmax(device, y, 0, &y));
    ASSERT_TENSOR(device, y, "f32 0.5 0.5", 0);
    clarion_tensor *sum = NULL;
    ASSERT_OK(clarion_add_n(device, (clarion_tensor *[]){y, y}, 2, &sum));
    ASSERT_TENSOR(device, keep(sum), "f32 1 1", 0);
    ASSERT_OK(clarion_linear_residual(device, y, tensor_of(device, "f32[2,2] 2 4 6 8"), NULL, sum,
                                      NULL, &sum));
    ASSERT_TENSOR(device, sum, "f32 4 8", 0);

    const void *table;
    ASSERT_FAILS(clarion_extension_find(working[_i], "telepathy", &table), CLARION_ERR_UNSUPPORTED,
                 "telepathy");
    clarion_device_release(device);
}
END_TEST

START_TEST(the_first_folder_with_a_backend_wins)
{
    ck_assert_ptr_nonnull(strstr(log_find("first/clarion-zoo.so"), "loaded the backend"));
    ck_assert_ptr_nonnull(strstr(log_find("second/clarion-zoo.so"), "already loaded"));

    clarion_device *device = NULL;
    ASSERT_OK(clarion_device_open("reference", NULL, &device));
    ck_assert_str_eq(clarion_device_get_info(device)->name, "Mock");
    clarion_device_release(device);
}
END_TEST

START_TEST(an_absent_folder_is_reported_and_other_files_are_ignored)
{
    ck_assert_ptr_nonnull(log_find("/absent"));
    ck_assert_ptr_null(log_find("notes.so"));
}
END_TEST

static const struct {
    const char *selector;
    const char *variable;
    const char *id;
} choices[] = {
    {NULL, "", "zoo:4"},  {"auto", "cpu", "zoo:4"},  {NULL, "cpu", "zoo:0"}, {"gpu", "", "zoo:4"},
    {"CPU", "", "zoo:0"}, {"zoo", "", "zoo:4"},      {"zoo:2", "", "zoo:2"}, {"ASH", "", "zoo:3"},
    {"elm", "", "zoo:2"}, {"h elm \"", "", "zoo:0"}, {"board", "", "zoo:4"},
};

START_TEST(a_selector_takes_the_best_usable_match)
{
    clarion_device *device = NULL;
    setenv("CLARION_DEVICE", choices[_i].variable, true);
    ASSERT_OK(clarion_device_open(choices[_i].selector, NULL, &device));
    ck_assert_str_eq(clarion_device_get_info(device)->id, choices[_i].id);
    clarion_device_release(device);
}
END_TEST

START_TEST(a_device_that_cannot_be_opened_says_why)
{
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_device_open("zoo:1", NULL, &device), CLARION_ERR_NO_DEVICE, "64-bit");
    ASSERT_FAILS(clarion_device_open("zoo:5", NULL, &device), CLARION_ERR_NO_DEVICE, "zoo:4");
    ASSERT_FAILS(clarion_device_open("lost", NULL, &device), CLARION_ERR_DEVICE, "off the bus");
    ck_assert_ptr_null(device);
}
END_TEST

START_TEST(a_dtype_that_the_device_lacks_is_never_narrowed)
{
    clarion_device *device = NULL;
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_device_open("zoo", NULL, &device));
    ASSERT_FAILS(clarion_tensor_create(device, CLARION_F64, SHAPE(1), &y), CLARION_ERR_UNSUPPORTED,
                 "f64");
    ASSERT_FAILS(clarion_cast(device, tensor_of(device, "f32 1"), CLARION_C128, &y),
                 CLARION_ERR_UNSUPPORTED, "c128");
    ck_assert_int_eq(clarion_op_support(device, CLARION_OP_ADD, CLARION_F64), CLARION_SUPPORT_NONE);
    clarion_device_release(device);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("loader");
    TCase *plugins = test_case_add(suite, "plugins");
    tcase_add_unchecked_fixture(plugins, load_plugins, NULL);
    ADD_TABLE_TEST(plugins, a_bad_plugin_is_skipped_with_its_cause, skipped);
    ADD_TABLE_TEST(plugins, a_badly_described_device_is_withheld_with_its_cause, misdescribed);
    ADD_TABLE_TEST(plugins, older_newer_and_declining_plugins_work, working);
    tcase_add_test(plugins, the_first_folder_with_a_backend_wins);
    tcase_add_test(plugins, an_absent_folder_is_reported_and_other_files_are_ignored);
    ADD_TABLE_TEST(plugins, a_selector_takes_the_best_usable_match, choices);
    tcase_add_test(plugins, a_device_that_cannot_be_opened_says_why);
    tcase_add_test(plugins, a_dtype_that_the_device_lacks_is_never_narrowed);
    return suite;
}
