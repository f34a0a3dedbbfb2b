/* Memory use, and the OpenCL backend's pool. */
#include "host/support.h"

#define MIB ((int64_t)1 << 20)

static clarion_tensor *allocate(clarion_device *device, int64_t bytes)
{
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_tensor_create(device, CLARION_U8, &bytes, 1, &t));
    return t;
}

START_TEST(a_buffer_is_live_until_its_last_view_goes)
{
    clarion_device *device = backend_device(_i);
    uint64_t before = usage_of(device).live_bytes;
    clarion_tensor *base = allocate(device, 3 * MIB);
    clarion_tensor *view = NULL;
    ASSERT_OK(clarion_tensor_view(base, NULL, NULL, 0, 0, &view));
    clarion_tensor_release(base);
    ck_assert_uint_eq(usage_of(device).live_bytes, before + 3 * MIB);
    clarion_tensor_release(view);
    ck_assert_uint_eq(usage_of(device).live_bytes, before);
    ck_assert_uint_ge(usage_of(device).peak_bytes, before + 3 * MIB);
}
END_TEST

START_TEST(wrapped_memory_is_neither_counted_nor_pooled)
{
    static char bytes[4096];
    clarion_device *device = backend_device(_i);
    clarion_memory_usage before = usage_of(device);
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_tensor_wrap(device, CLARION_U8, SHAPE(4096), bytes, 4096, NULL, NULL, &t));
    ck_assert_uint_eq(usage_of(device).live_bytes, before.live_bytes);
    clarion_tensor_release(t);
    ck_assert_uint_eq(usage_of(device).pooled_bytes, before.pooled_bytes);
}
END_TEST

START_TEST(an_older_hosts_struct_is_filled_only_as_far_as_it_goes)
{
    clarion_memory_usage usage = {offsetof(clarion_memory_usage, pooled_bytes), 7, 7, 7, 7, 7};
    ASSERT_OK(clarion_device_memory_usage(backend_device(_i), &usage));
    ck_assert(usage.live_bytes == 0 && usage.pooled_bytes == 7 && usage.requests == 7);
}
END_TEST

START_TEST(a_steady_loop_asks_the_driver_once_and_trim_gives_it_back)
{
    clarion_device *device = backend_device(0);
    ASSERT_OK(clarion_device_trim(device));
    clarion_memory_usage before = usage_of(device);
    for (int i = 0; i < 10; i++)
        clarion_tensor_release(allocate(device, MIB));

    clarion_memory_usage after = usage_of(device);
    ck_assert_uint_eq(after.requests, before.requests + 10);
    ck_assert_uint_eq(after.allocations, before.allocations + 1);
    ck_assert_uint_eq(after.pooled_bytes, MIB);
    ASSERT_OK(clarion_device_trim(device));
    ck_assert_uint_eq(usage_of(device).pooled_bytes, 0);
}
END_TEST

START_TEST(the_pool_keeps_to_its_limit_and_goes_with_its_handle)
{
    ASSERT_OK(clarion_device_trim(backend_device(0)));
    clarion_device *device = sibling_of(backend_device(0), OPTIONS("pool_limit=2M"));
    clarion_tensor *held[] = {allocate(device, MIB), allocate(device, MIB), allocate(device, MIB),
                              allocate(device, 3 * MIB)};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        clarion_tensor_release(held[i]);
    ck_assert_uint_eq(usage_of(device).pooled_bytes, 2 * MIB);
    clarion_device_release(device);
    ck_assert_uint_eq(usage_of(backend_device(0)).pooled_bytes, 0);
}
END_TEST

START_TEST(a_view_cannot_reach_the_slack_of_a_pooled_buffer)
{
    clarion_tensor *view = NULL;
    clarion_tensor *base = keep(allocate(backend_device(0), MIB - 1));
    ASSERT_FAILS(clarion_tensor_view(base, NULL, NULL, 0, MIB - 1, &view), CLARION_ERR_SHAPE, NULL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("memory");
    TCase *usage = test_case_add(suite, "usage");
    tcase_add_loop_test(usage, a_buffer_is_live_until_its_last_view_goes, 0, BACKEND_COUNT);
    tcase_add_loop_test(usage, wrapped_memory_is_neither_counted_nor_pooled, 0, BACKEND_COUNT);
    tcase_add_loop_test(usage, an_older_hosts_struct_is_filled_only_as_far_as_it_goes, 0,
                        BACKEND_COUNT);

    TCase *pool = test_case_add(suite, "pool");
    tcase_add_test(pool, a_steady_loop_asks_the_driver_once_and_trim_gives_it_back);
    tcase_add_test(pool, the_pool_keeps_to_its_limit_and_goes_with_its_handle);
    tcase_add_test(pool, a_view_cannot_reach_the_slack_of_a_pooled_buffer);
    return suite;
}
