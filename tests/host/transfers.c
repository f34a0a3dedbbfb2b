/* Moving elements between the host and a tensor: copies, mappings and wrapped memory. */
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "harness/support.h"

START_TEST(a_strided_write_touches_its_own_elements_alone)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *base = tensor_of(device, "i32[8] 9");
    int32_t values[] = {1, 2, 3, 4};
    ASSERT_OK(clarion_tensor_write(device, view_of(base, "2,2", "-1,4", 2), values, sizeof values));
    memset(values, 0, sizeof values);
    ASSERT_TENSOR(device, base, "i32 9 3 1 9 9 4 2 9", 0);

    ASSERT_FAILS(clarion_tensor_write(device, view_of(base, "4", "0", 0), values, sizeof values),
                 CLARION_ERR_VALUE, "overlap");
    ASSERT_FAILS(clarion_tensor_write(device, base, values, sizeof values), CLARION_ERR_SHAPE,
                 "32");
    ASSERT_FAILS(clarion_tensor_read(device, base, values, sizeof values), CLARION_ERR_SHAPE, "32");
    ASSERT_TENSOR(device, base, "i32 9 3 1 9 9 4 2 9", 0);
}
END_TEST

START_TEST(queued_transfers_keep_their_order)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *base = tensor_sized(device, CLARION_I32, SHAPE(4));
    clarion_tensor *odd = view_of(base, "2", "2", 1);
    const int32_t first[] = {1, 2, 3, 4};
    const int32_t second[] = {7, 8};
    int32_t before[2];
    int32_t after[4];
    ASSERT_OK(clarion_tensor_write_async(device, base, first, sizeof first));
    ASSERT_OK(clarion_tensor_read_async(device, odd, before, sizeof before));
    ASSERT_OK(clarion_tensor_write_async(device, odd, second, sizeof second));
    ASSERT_OK(clarion_tensor_read_async(device, base, after, sizeof after));
    ASSERT_OK(clarion_device_sync(device));
    ck_assert_mem_eq(before, ((int32_t[]){2, 4}), sizeof before);
    ck_assert_mem_eq(after, ((int32_t[]){1, 7, 3, 8}), sizeof after);
}
END_TEST

START_TEST(a_mapping_follows_the_strides)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *base = tensor_of(device, "i32 0 1 2 3 4 5");
    clarion_tensor *reversed = view_of(base, "2", "-3", 4);
    void *data;
    ASSERT_OK(clarion_tensor_map(device, reversed, CLARION_ACCESS_READ_WRITE, &data));
    int32_t *elements = data;
    ck_assert(elements[0] == 4 && elements[-3] == 1);
    elements[-3] = 9;
    ASSERT_OK(clarion_tensor_unmap(device, reversed));

    /* Mapping to write must keep the elements in between. */
    ASSERT_OK(clarion_tensor_map(device, reversed, CLARION_ACCESS_WRITE, &data));
    *(int32_t *)data = 8;
    ASSERT_OK(clarion_tensor_unmap(device, reversed));
    ASSERT_TENSOR(device, base, "i32 0 9 2 3 8 5", 0);
}
END_TEST

START_TEST(a_mapped_buffer_refuses_all_other_use)
{
    clarion_device *device = backend_device(_i);
    clarion_tensor *base = tensor_of(device, "f32 1 2");
    clarion_tensor *head = view_of(base, "1", "1", 0);
    clarion_tensor *tail = view_of(base, "1", "1", 1);
    clarion_tensor *y = NULL;
    float value = 0;
    void *data;
    ASSERT_FAILS(clarion_tensor_unmap(device, head), CLARION_ERR_VALUE, "not mapped");
    ASSERT_FAILS(clarion_tensor_map(device, head, (clarion_access)0, &data), CLARION_ERR_VALUE,
                 NULL);

    ASSERT_OK(clarion_tensor_map(device, head, CLARION_ACCESS_READ, &data));
    const clarion_status statuses[] = {
        clarion_tensor_map(device, tail, CLARION_ACCESS_READ, &data),
        clarion_tensor_read(device, tail, &value, sizeof value),
        clarion_tensor_write(device, tail, &value, sizeof value),
        clarion_neg(device, tail, &y),
        clarion_neg(device, tensor_of(device, "f32 5"), &tail),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        ck_assert_msg(statuses[i] == CLARION_ERR_VALUE, "call %zu gave %d", i, statuses[i]);
    ASSERT_OK(clarion_tensor_unmap(device, head));
    ASSERT_TENSOR(device, base, "f32 1 2", 0);

    /* It is released while mapped. */
    ASSERT_OK(clarion_tensor_map(device, base, CLARION_ACCESS_WRITE, &data));
}
END_TEST

static void count_release(void *count)
{
    atomic_fetch_add((atomic_int *)count, 1);
}

/* A driver may call back a moment after the work has ended, on its own thread. */
static int settled_count(clarion_device *device, atomic_int *count)
{
    ASSERT_OK(clarion_device_sync(device));
    for (int i = 0; i < 10000 && atomic_load(count) == 0; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return atomic_load(count);
}

START_TEST(wrapped_memory_is_released_once_after_its_last_use)
{
    static float storage[4];
    static atomic_int releases;
    clarion_device *device = backend_device(_i);
    clarion_tensor *wrapped = NULL;
    clarion_tensor *tail = NULL;
    clarion_tensor *y = NULL;
    void *data;

    /* Aligned for its dtype, and no better. */
    float *values = memcpy(storage + 1, (float[]){1, 2, 3}, 3 * sizeof(float));
    releases = 0;
    ASSERT_OK(clarion_tensor_wrap(device, CLARION_F32, SHAPE(3), values, 3 * sizeof(float),
                                  count_release, &releases, &wrapped));
    ASSERT_OK(clarion_neg(device, wrapped, &wrapped));
    ASSERT_OK(clarion_tensor_map(device, wrapped, CLARION_ACCESS_READ, &data));
    if (clarion_device_get_info(device)->features & CLARION_FEATURE_HOST_MEMORY)
        ck_assert_ptr_eq(data, values);
    ck_assert_float_eq(((float *)data)[2], -3);
    ASSERT_OK(clarion_tensor_unmap(device, wrapped));

    ASSERT_OK(clarion_tensor_view(wrapped, (int64_t[]){2}, NULL, 1, 1, &tail));
    clarion_tensor_release(wrapped);
    ASSERT_OK(clarion_device_sync(device));
    ck_assert_int_eq(releases, 0);
    ASSERT_OK(clarion_neg(device, tail, &y));
    clarion_tensor_release(tail);
    ck_assert_int_eq(settled_count(device, &releases), 1);
    ASSERT_TENSOR(device, keep(y), "f32 2 3", 0);
    ck_assert_float_eq(storage[0], 0);
}
END_TEST

enum { SPOILED_COUNT = 1 << 12 };

static void spoil(void *values)
{
    memset(values, 0xFF, SPOILED_COUNT * sizeof(float));
}

START_TEST(wrapped_memory_outlasts_the_work_that_is_queued_on_it)
{
    static _Alignas(4096) float storage[BACKEND_COUNT][SPOILED_COUNT];
    clarion_device *device = backend_device(_i);
    clarion_tensor *wrapped = NULL;
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_tensor_wrap(device, CLARION_F32, SHAPE(SPOILED_COUNT), storage[_i],
                                  sizeof storage[_i], spoil, storage[_i], &wrapped));
    ASSERT_OK(clarion_neg(device, wrapped, &y));
    clarion_tensor_release(wrapped);
    const float *values = (const float *)read_tensor(device, keep(y)).data;
    ck_assert(values[0] == 0 && values[SPOILED_COUNT - 1] == 0);
}
END_TEST

START_TEST(a_refused_wrap_releases_nothing)
{
    static int32_t values[4];
    clarion_device *device = backend_device(_i);
    clarion_tensor *t = NULL;
    atomic_int releases = 0;
    ASSERT_FAILS(clarion_tensor_wrap(device, CLARION_I32, SHAPE(5), values, sizeof values,
                                     count_release, &releases, &t),
                 CLARION_ERR_SHAPE, "20");
    ASSERT_FAILS(clarion_tensor_wrap(device, CLARION_I32, SHAPE(1), (char *)values + 1, 4,
                                     count_release, &releases, &t),
                 CLARION_ERR_VALUE, "multiple of 4");
    ck_assert(releases == 0 && !t);

    ASSERT_OK(clarion_tensor_wrap(device, CLARION_I32, SHAPE(0), values, 0, count_release,
                                  &releases, &t));
    clarion_tensor_release(t);
    ck_assert_int_eq(settled_count(device, &releases), 1);
}
END_TEST

Suite *test_suite(void)
{
    const TTest *const tests[] = {
        a_strided_write_touches_its_own_elements_alone,
        queued_transfers_keep_their_order,
        a_mapping_follows_the_strides,
        a_mapped_buffer_refuses_all_other_use,
        wrapped_memory_is_released_once_after_its_last_use,
        wrapped_memory_outlasts_the_work_that_is_queued_on_it,
        a_refused_wrap_releases_nothing,
    };
    Suite *suite = suite_create("transfers");
    TCase *transfers = test_case_add(suite, "transfers");
    for (size_t i = 0; i < COUNT_OF(tests); i++)
        tcase_add_loop_test(transfers, tests[i], 0, BACKEND_COUNT);
    return suite;
}
