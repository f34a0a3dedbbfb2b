/* A machine without an OpenCL driver. */
#include <stdlib.h>
#include <string.h>

#include <clarion/opencl.h>

#include "harness/support.h"

static void set_up(void)
{
    hide_opencl_drivers();
    setenv("CLARION_BACKEND_PATH", scratch_folder("plugins").text, true);
    file_write(scratch_path("plugins/clarion-junk.so").text, "junk", 4);
}

static const char *const selectors[] = {NULL, "auto", "gpu", "cpu", "opencl", "opencl:0"};

START_TEST(the_message_says_what_to_install)
{
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_device_open(selectors[_i], NULL, &device), CLARION_ERR_NO_DEVICE,
                 "pocl-opencl-icd");
    ck_assert_ptr_null(device);
}
END_TEST

START_TEST(a_host_without_a_log_still_hears_of_skipped_plugins)
{
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_device_open(NULL, NULL, &device), CLARION_ERR_NO_DEVICE,
                 "clarion-junk.so");
    ck_assert_ptr_nonnull(strstr(clarion_last_error(), "CLARION_DEVICE=reference"));
}
END_TEST

START_TEST(the_reference_and_the_cache_extension_still_work)
{
    size_t count;
    ASSERT_OK(clarion_device_count(&count));
    ck_assert_uint_eq(count, 1);

    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_neg(device, tensor_of(device, "f32 1"), &y));
    ASSERT_TENSOR(device, keep(y), "f32 -1", 0);

    const void *table;
    ASSERT_OK(clarion_extension_find("opencl", CLARION_OPENCL_CACHE, &table));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("no_device");
    TCase *bare = test_case_add(suite, "bare");
    tcase_add_unchecked_fixture(bare, set_up, NULL);
    ADD_TABLE_TEST(bare, the_message_says_what_to_install, selectors);
    tcase_add_test(bare, a_host_without_a_log_still_hears_of_skipped_plugins);
    tcase_add_test(bare, the_reference_and_the_cache_extension_still_work);
    return suite;
}
