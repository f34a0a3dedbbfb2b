/* The calls by which the host keeps a GPU busy, as the layer logs them on a discrete one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faults/imitate.h"
#include "harness/support.h"

static path call_log;

static void name_the_log(void)
{
    call_log = scratch_path("calls");
    setenv("TEST_CALL_LOG", call_log.text, true);
}

static void forget_calls(clarion_device *device)
{
    ASSERT_OK(clarion_device_sync(device));
    file_write(call_log.text, "", 0);
}

/* How many such calls the log has, before its `stop`th launch if there is one. */
static int calls_before(const char *name, int stop)
{
    FILE *log = fopen(call_log.text, "r");
    ck_assert_ptr_nonnull(log);
    int count = 0, launches = 0;
    for (char line[32]; fscanf(log, "%31s", line) == 1;) {
        if (strcmp(line, "launch") == 0 && ++launches == stop)
            break;
        count += strcmp(line, name) == 0;
    }
    fclose(log);
    return count;
}

static int calls(const char *name)
{
    return calls_before(name, 0);
}

static void negate_often(clarion_device *device, clarion_tensor *x, int times)
{
    for (int i = 0; i < times; i++)
        ASSERT_OK(clarion_neg(device, x, &x));
}

START_TEST(launches_are_flushed_early_and_then_seldom)
{
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    clarion_tensor *x = tensor_of(device, "f32[64] 3");
    for (int round = 0; round < 2; round++) {
        forget_calls(device);
        negate_often(device, x, 100);
        ck_assert_int_eq(calls("launch"), 100);
        ck_assert_int_eq(calls_before("flush", 2), 1);
        ck_assert_int_eq(calls("flush"), 8); /* After 1, 2, 4, 8, 16, 32, 64 and 96. */
        ck_assert_int_eq(calls("wait"), 0);
    }
    ASSERT_TENSOR(device, x, "f32[64] 3", 0);
}
END_TEST

START_TEST(the_cpu_schedule_neither_flushes_nor_copies)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    forget_calls(device);
    negate_often(device, tensor_of(device, "f32[64] 3"), 100);
    ck_assert_int_eq(calls("blocking-write"), 1);
    ck_assert_int_eq(calls("flush"), 0);
}
END_TEST

/* Earlier work keeps the driver from reading the memory before the caller spoils it. */
START_TEST(a_write_frees_the_callers_memory_without_waiting)
{
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    clarion_tensor *long_one = tensor_of(device, "f32[262144] 3");
    forget_calls(device);
    negate_often(device, long_one, 100);

    float values[] = {1, 2, 3};
    clarion_tensor *made = NULL, *written = tensor_sized(device, CLARION_F32, SHAPE(3));
    ASSERT_OK(
        clarion_tensor_from_host(device, CLARION_F32, SHAPE(3), values, sizeof values, &made));
    values[0] = 4;
    ASSERT_OK(clarion_tensor_write(device, written, values, sizeof values));
    memset(values, 0xFF, sizeof values);

    ck_assert_int_eq(calls("blocking-write") + calls("wait"), 0);
    ASSERT_TENSOR(device, keep(made), "f32 1 2 3", 0);
    ASSERT_TENSOR(device, written, "f32 4 2 3", 0);
}
END_TEST

START_TEST(only_a_large_write_blocks)
{
    static char values[5 << 20];
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    clarion_tensor *small = tensor_sized(device, CLARION_U8, SHAPE(3 << 20));
    clarion_tensor *large = tensor_sized(device, CLARION_U8, SHAPE(sizeof values));
    for (int round = 0; round < 2; round++) { /* The copy of the first is freed by the second. */
        forget_calls(device);
        ASSERT_OK(clarion_tensor_write(device, small, values, 3 << 20));
        ck_assert_int_eq(calls("blocking-write"), 0);
    }
    ASSERT_OK(clarion_tensor_write(device, large, values, sizeof values));
    ck_assert_int_eq(calls("blocking-write"), 1);
}
END_TEST

/* Without a release function, the host frees the memory when it has no more work queued on it. */
START_TEST(a_write_to_wrapped_memory_blocks)
{
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    static float memory[3];
    const float values[] = {1, 2, 3};
    clarion_tensor *x = NULL;
    ASSERT_OK(
        clarion_tensor_wrap(device, CLARION_F32, SHAPE(3), memory, sizeof memory, NULL, NULL, &x));
    forget_calls(device);
    ASSERT_OK(clarion_tensor_write(device, x, values, sizeof values));
    ck_assert_int_eq(calls("blocking-write"), 1);
    ASSERT_TENSOR(device, keep(x), "f32 1 2 3", 0);
}
END_TEST

START_TEST(a_rule_uploads_without_blocking)
{
    clarion_device *device =
        sibling_of(test_device(ON_GPU_SCHEDULE), OPTIONS("schedule=gpu", "primitives_only=true"));
    clarion_tensor *y = NULL;
    forget_calls(device);
    ASSERT_OK(clarion_arange(device, clarion_scalar_int(0), clarion_scalar_int(3),
                             clarion_scalar_int(1), CLARION_I64, &y));
    ck_assert_int_gt(calls("write"), 0);
    ck_assert_int_eq(calls("blocking-write") + calls("wait"), 0);
    ASSERT_TENSOR(device, keep(y), "i64 0 1 2", 0);
    clarion_device_release(device);
}
END_TEST

START_TEST(a_blocking_move_waits_for_its_upload)
{
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    clarion_tensor *x = tensor_of(test_device(ON_REFERENCE), "f32 1 2"), *y = NULL;
    forget_calls(device);
    ASSERT_OK(clarion_to(device, x, CLARION_DTYPE_NONE, true, false, &y));
    ck_assert_int_eq(calls("wait"), 1);
    ASSERT_TENSOR(device, keep(y), "f32 1 2", 0);
}
END_TEST

START_TEST(one_wait_brings_the_results_and_a_fault)
{
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    forget_calls(device);
    clarion_tensor *inputs[] = {tensor_of(device, "f32 5 6 7"), tensor_of(device, "i64 2 3")};
    clarion_tensor *taken = NULL, *negated = NULL;
    float first[2], second[3];
    ASSERT_OK(run_op(device, "gather axis=0", inputs, 2, &taken, 1));
    ASSERT_OK(run_op(device, "neg", inputs, 1, &negated, 1));
    ASSERT_OK(clarion_tensor_read_async(device, taken, first, sizeof first));
    ASSERT_OK(clarion_tensor_read_async(device, negated, second, sizeof second));
    ck_assert_int_eq(clarion_device_sync(device), CLARION_ERR_INDEX);

    ck_assert_mem_eq(first, ((float[]){7, 0}), sizeof first);
    ck_assert_mem_eq(second, ((float[]){-5, -6, -7}), sizeof second);
    ck_assert_int_eq(calls("wait"), 1);
    ck_assert_int_eq(calls("blocking-write") + calls("blocking-read") + calls("blocking-map"), 0);
}
END_TEST

Suite *test_suite(void)
{
    imitate("discrete");
    Suite *suite = suite_create("a busy GPU");
    TCase *traffic = test_case_add(suite, "traffic");
    tcase_add_unchecked_fixture(traffic, name_the_log, NULL);
    tcase_add_test(traffic, launches_are_flushed_early_and_then_seldom);
    tcase_add_test(traffic, the_cpu_schedule_neither_flushes_nor_copies);
    tcase_add_test(traffic, only_a_large_write_blocks);
    tcase_add_test(traffic, a_write_to_wrapped_memory_blocks);
    tcase_add_test(traffic, a_rule_uploads_without_blocking);
    tcase_add_test(traffic, a_blocking_move_waits_for_its_upload);
    tcase_add_test(traffic, one_wait_brings_the_results_and_a_fault);
    tcase_add_test(traffic, a_write_frees_the_callers_memory_without_waiting);
    return suite;
}
