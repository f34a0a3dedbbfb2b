/* Device handles, their options, the log, and the thread's last error. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/support.h"

static const char *setting_of(const clarion_device *device, const char *name)
{
    const clarion_setting *setting;
    for (size_t i = 0; (setting = clarion_device_get_setting(device, i)); i++)
        if (strcmp(setting->name, name) == 0)
            return setting->value;
    return "unset";
}

START_TEST(every_usable_device_opens_by_its_id)
{
    size_t count;
    const clarion_device_info *info;
    ASSERT_OK(clarion_device_count(&count));
    ck_assert_uint_ge(count, 2);
    for (size_t i = 0; i < count; i++) {
        ASSERT_OK(clarion_device_describe(i, &info));
        ck_assert(info->size == sizeof *info && info->name && info->vendor && info->driver);
        if (info->unusable)
            continue;
        clarion_device *device = NULL;
        ASSERT_OK(clarion_device_open(info->id, NULL, &device));
        ck_assert_ptr_eq(clarion_device_get_info(device), info);
        clarion_device_release(device);
    }
    ASSERT_FAILS(clarion_device_describe(count, &info), CLARION_ERR_VALUE, "index");
}
END_TEST

START_TEST(an_option_overrides_its_variable_for_one_handle)
{
    setenv("CLARION_SCHEDULE", "gpu", true);
    clarion_device *plain = sibling_of(backend_device(0), NULL);
    clarion_device *told = sibling_of(backend_device(0), OPTIONS("schedule=gpu", "schedule=cpu"));
    unsetenv("CLARION_SCHEDULE");
    ck_assert_str_eq(setting_of(plain, "schedule"), "gpu");
    ck_assert_str_eq(setting_of(told, "schedule"), "cpu");
    clarion_device_release(plain);
    clarion_device_release(told);
}
END_TEST

static const struct {
    const char *option;
    const char *cause;
} bad_options[] = {
    {"schedule", "name=value"},
    {"shedule=cpu", "shedule"},
    {"=cpu", "no option"},
    {"schedule=tpu", "auto, cpu or gpu"},
    {"primitives_only=2", "false or true"},
};

START_TEST(a_bad_option_is_named)
{
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_device_open("opencl", OPTIONS(bad_options[_i].option), &device),
                 CLARION_ERR_VALUE, bad_options[_i].cause);
    ck_assert_ptr_null(device);
}
END_TEST

START_TEST(one_list_of_options_serves_every_backend)
{
    clarion_device_release(sibling_of(test_device(ON_REFERENCE), OPTIONS("schedule=gpu")));
}
END_TEST

START_TEST(tensors_and_fences_keep_their_handle_alive)
{
    clarion_device *device = sibling_of(backend_device(_i), NULL);
    clarion_tensor *x = tensor_of(device, "i32 1 2");
    clarion_device_release(device);
    ck_assert_ptr_eq(clarion_tensor_device(x), device);
    ASSERT_TENSOR(clarion_tensor_device(x), x, "i32 1 2", 0);

    clarion_fence *fence = NULL;
    device = sibling_of(backend_device(_i), NULL);
    ASSERT_OK(clarion_fence_create(device, &fence));
    clarion_device_release(device);
    ASSERT_OK(clarion_fence_wait(fence));
    clarion_fence_release(fence);
}
END_TEST

START_TEST(tensors_of_two_devices_do_not_mix)
{
    clarion_device *a = backend_device(0);
    clarion_device *b = backend_device(1);
    clarion_tensor *y = NULL;
    float value;
    ASSERT_FAILS(clarion_add(a, tensor_of(a, "f32 1"), tensor_of(b, "f32 1"), &y),
                 CLARION_ERR_VALUE, clarion_device_get_info(a)->id);
    ck_assert_ptr_nonnull(strstr(clarion_last_error(), clarion_device_get_info(b)->id));
    ASSERT_FAILS(clarion_tensor_read(a, tensor_of(b, "f32 1"), &value, sizeof value),
                 CLARION_ERR_VALUE, clarion_device_get_info(b)->id);
}
END_TEST

START_TEST(null_arguments_are_refused)
{
    bool done;
    clarion_fence *fence;
    clarion_device *device = backend_device(1);
    const clarion_status statuses[] = {
        clarion_device_count(NULL),
        clarion_device_describe(0, NULL),
        clarion_device_open("reference", NULL, NULL),
        clarion_device_flush(NULL),
        clarion_device_sync(NULL),
        clarion_device_trim(NULL),
        clarion_device_memory_usage(device, NULL),
        clarion_fence_create(NULL, &fence),
        clarion_fence_create(device, NULL),
        clarion_fence_poll(NULL, &done),
        clarion_fence_wait(NULL),
        clarion_extension_find(NULL, NULL, NULL),
        clarion_dtype_parse(NULL, NULL),
        clarion_scalar_parse(NULL, NULL),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        ck_assert_msg(statuses[i] == CLARION_ERR_VALUE, "call %zu gave %d", i, statuses[i]);
    clarion_device_release(NULL);
    clarion_fence_release(NULL);
}
END_TEST

/* A child has none of the driver's threads, so a call that reached the driver would hang. */
static bool forked_child_is_refused(clarion_device *device, clarion_tensor *x)
{
    float value;
    clarion_device *other;
    clarion_tensor *y = NULL;
    clarion_fence *fence;
    die_if_hung();
    bool is_refused = clarion_neg(device, x, &y) && strstr(clarion_last_error(), "fork") &&
                      clarion_neg(device, x, &x) && clarion_device_sync(device) &&
                      clarion_tensor_read(device, x, &value, sizeof value) &&
                      clarion_tensor_write(device, x, &value, sizeof value) &&
                      clarion_fence_create(device, &fence) &&
                      clarion_device_open("opencl", NULL, &other);
    clarion_tensor_release(x);
    clarion_device_release(device);
    return is_refused;
}

START_TEST(a_forked_child_is_refused_and_can_still_clean_up)
{
    clarion_device *device = NULL;
    clarion_tensor *x = NULL;
    ASSERT_OK(clarion_device_open("opencl", NULL, &device));
    ASSERT_OK(clarion_tensor_from_host(device, CLARION_F32, SHAPE(1), &(float){1}, 4, &x));
    ASSERT_OK(clarion_neg(device, x, &x));
    ASSERT_OK(clarion_device_sync(device));

    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(!forked_child_is_refused(device, x));
    ck_assert(child > 0 && waitpid(child, &status, 0) == child);
    ASSERT_TENSOR(device, keep(x), "f32 -1", 0);
    clarion_device_release(device);
    ck_assert_int_eq(status, 0);
}
END_TEST

/* Opening a device is logged as information. */
static bool opening_is_logged(void)
{
    clarion_device_release(sibling_of(backend_device(1), NULL));
    return log_find("opened") != NULL;
}

START_TEST(the_log_keeps_to_its_level)
{
    log_capture(CLARION_LOG_WARNING);
    ck_assert(!opening_is_logged());
    log_capture(CLARION_LOG_INFO);
    ck_assert(opening_is_logged());

    log_capture(CLARION_LOG_DEBUG);
    clarion_log_set(NULL, NULL, CLARION_LOG_DEBUG);
    ck_assert(!opening_is_logged());
}
END_TEST

START_TEST(the_variable_overrides_the_level)
{
    setenv("CLARION_LOG", "info", true);
    log_capture(CLARION_LOG_ERROR);
    ck_assert(opening_is_logged());
    setenv("CLARION_LOG", "off", true);
    log_capture(CLARION_LOG_DEBUG);
    ck_assert(!opening_is_logged());
    setenv("CLARION_LOG", "loud", true);
    log_capture(CLARION_LOG_WARNING);
    unsetenv("CLARION_LOG");
    ck_assert_ptr_nonnull(log_find("loud"));
}
END_TEST

static void *fail_elsewhere(void *unused)
{
    clarion_dtype dtype;
    (void)clarion_dtype_parse("theirs", &dtype);
    return unused;
}

START_TEST(the_last_error_belongs_to_the_thread)
{
    clarion_dtype dtype;
    pthread_t other;
    ASSERT_FAILS(clarion_dtype_parse("mine", &dtype), CLARION_ERR_DTYPE, "mine");
    ck_assert_int_eq(pthread_create(&other, NULL, fail_elsewhere, NULL), 0);
    pthread_join(other, NULL);
    ck_assert_ptr_nonnull(strstr(clarion_last_error(), "mine"));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("devices");
    TCase *handles = test_case_add(suite, "handles");
    tcase_add_test(handles, every_usable_device_opens_by_its_id);
    tcase_add_test(handles, an_option_overrides_its_variable_for_one_handle);
    ADD_TABLE_TEST(handles, a_bad_option_is_named, bad_options);
    tcase_add_test(handles, one_list_of_options_serves_every_backend);
    tcase_add_loop_test(handles, tensors_and_fences_keep_their_handle_alive, 0, BACKEND_COUNT);
    tcase_add_test(handles, tensors_of_two_devices_do_not_mix);
    tcase_add_test(handles, null_arguments_are_refused);
    tcase_add_test(handles, a_forked_child_is_refused_and_can_still_clean_up);

    TCase *messages = test_case_add(suite, "messages");
    tcase_add_test(messages, the_log_keeps_to_its_level);
    tcase_add_test(messages, the_variable_overrides_the_level);
    tcase_add_test(messages, the_last_error_belongs_to_the_thread);
    return suite;
}
