/* Memory use, and the OpenCL backend's pool. */
#include "harness/support.h"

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

static uint64_t held_bytes(clarion_device *device)
{
    return usage_of(device).live_bytes + usage_of(device).pooled_bytes;
}

/* A new handle. The default limit follows the device's memory, and is only 16 MiB on Oclgrind. */
static clarion_device *with_an_empty_pool(void)
{
    ASSERT_OK(clarion_device_trim(backend_device(0)));
    return sibling_of(backend_device(0), OPTIONS("pool_limit=2G"));
}

static const struct growth {
    int count;
    int step;
    bool waits;
} growths[] = {{1, 4096, true}, {1, 4096, false}, {12, 768, true}, {12, 768, false}};

/* As a decoder's cache: each tensor is replaced by one that is a row longer. */
START_TEST(a_growing_cache_leaves_no_trail_of_sizes)
{
    enum { ROWS = 300 };
    const struct growth *g = &growths[_i];
    clarion_device *device = with_an_empty_pool();
    uint64_t most = 0;
    for (int chat = 0; chat < 2; chat++) {
        clarion_tensor *cache[12] = {0};
        for (int64_t rows = 1; rows <= ROWS; rows++) {
            for (int k = 0; k < g->count; k++) {
                clarion_tensor *longer = allocate(device, rows * g->step);
                most = held_bytes(device) > most ? held_bytes(device) : most;
                clarion_tensor_release(cache[k]);
                cache[k] = longer;
            }
            if (g->waits)
                ASSERT_OK(clarion_device_sync(device));
        }
        for (int k = 0; k < g->count; k++)
            clarion_tensor_release(cache[k]);
    }
    /* Keeping every size takes twelve times the peak. */
    int64_t peak = (int64_t)(g->count + 1) * g->step * ROWS;
    ck_assert_uint_le(most, (g->waits ? 2 : 3) * peak);
    clarion_device_release(device);
}
END_TEST

/* Layers of near sizes, each of which lives until the one after the next is made. */
static void run_model(clarion_device *device, int64_t length)
{
    static const int64_t widths[] = {4, 3, 3, 4, 12, 16, 4, 5, 7, 1};
    clarion_tensor *recent[2] = {0};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        clarion_tensor *made = allocate(device, length * widths[i] * 1024);
        clarion_tensor_release(recent[i % 2]);
        recent[i % 2] = made;
    }
    clarion_tensor_release(recent[0]);
    clarion_tensor_release(recent[1]);
    ASSERT_OK(clarion_device_sync(device));
}

static const struct steady_loop {
    int64_t lengths[5]; /* And then 0. */
    int rounds_to_settle;
} steady_loops[] = {
    {{100}, 1},           {{100, 120}, 2},           {{100, 120, 140}, 2},
    {{1, 64, 8, 512}, 2}, {{100, 140, 200, 280}, 4},
};

START_TEST(a_loop_over_a_few_shapes_settles_on_each_handle)
{
    const struct steady_loop *loop = &steady_loops[_i];
    clarion_device *device = backend_device(0);
    clarion_device *handles[] = {with_an_empty_pool(), with_an_empty_pool()};
    clarion_tensor *weights = allocate(device, 64 * MIB);
    uint64_t settled = 0;
    for (int round = 1; round <= 300; round++) {
        for (const int64_t *length = loop->lengths; *length; length++)
            for (size_t h = 0; h < COUNT_OF(handles); h++)
                run_model(handles[h], *length);
        if (round == loop->rounds_to_settle)
            settled = usage_of(device).allocations;
    }
    clarion_tensor_release(weights);
    for (size_t h = 0; h < COUNT_OF(handles); h++)
        clarion_device_release(handles[h]);
    ck_assert_uint_eq(usage_of(device).allocations, settled);
}
END_TEST

START_TEST(an_idle_size_expires_unless_it_keeps_coming_back)
{
    clarion_device *device = with_an_empty_pool();
    for (int round = 0; round < 4; round++) {
        uint64_t before = usage_of(device).allocations;
        clarion_tensor_release(allocate(device, 40 * MIB));
        for (int i = 0; i < 5000; i++)
            clarion_tensor_release(allocate(device, 256));
        ck_assert_uint_eq(usage_of(device).pooled_bytes, round == 0 ? 256 : 256 + 40 * MIB);
        ck_assert(round < 2 || usage_of(device).allocations == before);
    }
    for (int i = 0; i < 10000; i++)
        clarion_tensor_release(allocate(device, 256));
    ck_assert_uint_eq(usage_of(device).pooled_bytes, 256);
    clarion_device_release(device);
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
    ADD_TABLE_TEST(pool, a_growing_cache_leaves_no_trail_of_sizes, growths);
    ADD_TABLE_TEST(pool, a_loop_over_a_few_shapes_settles_on_each_handle, steady_loops);
    tcase_add_test(pool, an_idle_size_expires_unless_it_keeps_coming_back);
    return suite;
}
