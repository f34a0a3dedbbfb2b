/* Which calls share a program, and handles that only compile. */
#include <clarion/opencl.h>
#include <stdlib.h>
#include <string.h>

#include "harness/support.h"

/* Compiled or loaded, since the last call. */
static int programs_built;

static void count_builds(void *unused, clarion_log_level level, const char *line)
{
    (void)unused;
    (void)level;
    programs_built += strstr(line, "compiling ") == line || strstr(line, "loaded ") == line;
}

static int take_program_count(void)
{
    int count = programs_built;
    programs_built = 0;
    clarion_log_set(count_builds, NULL, CLARION_LOG_DEBUG);
    return count;
}

/* f32 elements that are 0, 1, 2 and so on, modulo a prime. */
static clarion_tensor *numbered(clarion_device *device, int64_t count, int prime)
{
    float *values = malloc((size_t)count * sizeof *values);
    ck_assert_ptr_nonnull(values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(i % prime);
    clarion_tensor *made = NULL;
    ASSERT_OK(clarion_tensor_from_host(device, CLARION_F32, &count, 1, values,
                                       (size_t)count * sizeof *values, &made));
    free(values);
    return keep(made);
}

/* a - b, where a is dense and b has these strides. */
static void check_difference(clarion_device *device, int64_t rows, int64_t columns,
                             int64_t row_stride, int64_t column_stride)
{
    const int64_t sizes[] = {rows, columns}, strides[] = {row_stride, column_stride};
    int64_t count = rows * columns;
    clarion_tensor *a = NULL, *b = NULL, *difference = NULL;
    ASSERT_OK(clarion_tensor_view(numbered(device, count, 101), sizes, NULL, 2, 0, &a));
    ASSERT_OK(clarion_tensor_view(numbered(device, count, 13), sizes, strides, 2, 0, &b));
    ASSERT_OK(clarion_subtract(device, keep(a), keep(b), &difference));

    float *got = malloc((size_t)count * sizeof *got);
    ck_assert_ptr_nonnull(got);
    ASSERT_OK(clarion_tensor_read(device, keep(difference), got, (size_t)count * sizeof *got));
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t of_b = i / columns * row_stride + i % columns * column_stride;
        wrong += got[i] != (float)(i % 101 - of_b % 13);
    }
    free(got);
    ck_assert_int_eq(wrong, 0);
}

START_TEST(one_program_takes_an_expression_in_any_layout)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    take_program_count();
    check_difference(device, 5, 37, 37, 1);
    ck_assert_int_eq(take_program_count(), 1);

    check_difference(device, 5, 37, 0, 1);
    check_difference(device, 5, 37, 1, 0);
    check_difference(device, 5, 37, 0, 0);
    check_difference(device, 5, 37, 1, 5);
    check_difference(device, 37, 1, 1, 0);
    check_difference(device, 1, 1, 0, 0);
    ck_assert_int_eq(take_program_count(), 0);
}
END_TEST

START_TEST(large_tensors_have_programs_for_their_layouts)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    take_program_count();
    check_difference(device, 1031, 1029, 1, 0);
    check_difference(device, 1031, 1029, 1, 1031);
    ck_assert_int_eq(take_program_count(), 2);
}
END_TEST

/* With several rows it is a GEMM, and with one a GEMV. */
START_TEST(one_program_takes_a_product_with_any_addends)
{
    static const char *const x[] = {"f32[2,2] 1 2 3 4", "f32[1,2] 1 2"};
    static const char *const residual[] = {"f32[2,2] 100 200 300 400", "f32[1,2] 100 200"};
    static const char *const wanted[][4] = {
        {"f32[2,2] 5 11 11 25", "f32[2,2] 15 31 21 45", "f32[2,2] 105 211 311 425",
         "f32[2,2] 115 231 321 445"},
        {"f32[1,2] 5 11", "f32[1,2] 15 31", "f32[1,2] 105 211", "f32[1,2] 115 231"}};
    take_program_count();
    for (int addends = 0; addends < 4; addends++) {
        example e = ROW("addends", "linear", wanted[_i][addends], 0, x[_i], "f32[2,2] 1 2 3 4",
                        addends & 1 ? "f32 10 20" : "none", addends & 2 ? residual[_i] : "none");
        assert_example(ON_CPU_SCHEDULE, &e);
        ck_assert_int_eq(take_program_count(), addends == 0);
    }
}
END_TEST

START_TEST(a_dry_run_compiles_and_computes_nothing)
{
    static const char *const schedules[] = {"schedule=cpu", "schedule=gpu"};
    clarion_device *device = test_device(_i);
    clarion_device *dry =
        sibling_of(device, OPTIONS(schedules[_i], "dry_run=true", "cache_dir=off"));
    const void *found;
    ASSERT_OK(clarion_extension_find("opencl", CLARION_OPENCL_COMPILER, &found));
    const clarion_opencl_compiler_table *compiler = found;
    clarion_tensor *x = tensor_of(device, "i32 -1 2 -3"), *y = tensor_of(device, "i32 7 8 9");

    uint64_t before = compiler->count_programs();
    ASSERT_OK(clarion_abs(dry, x, &y));
    ASSERT_OK(clarion_device_sync(dry));
    ck_assert_uint_eq(compiler->count_programs(), before + 1);
    ASSERT_TENSOR(device, y, "i32 7 8 9", 0);

    int32_t values[3];
    void *mapped;
    ASSERT_FAILS(clarion_tensor_read(dry, y, values, sizeof values), CLARION_ERR_UNSUPPORTED,
                 "dry_run");
    ASSERT_FAILS(clarion_tensor_map(dry, y, CLARION_ACCESS_READ, &mapped), CLARION_ERR_UNSUPPORTED,
                 "dry_run");
    clarion_device_release(dry);

    take_program_count();
    ASSERT_OK(clarion_abs(device, x, &y));
    ASSERT_TENSOR(device, y, "i32 1 2 3", 0);
    ck_assert_int_eq(take_program_count(), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("programs");
    TCase *shared = test_case_add(suite, "shared");
    tcase_add_test(shared, one_program_takes_an_expression_in_any_layout);
    tcase_add_test(shared, large_tensors_have_programs_for_their_layouts);
    tcase_add_loop_test(shared, one_program_takes_a_product_with_any_addends, 0, 2);
    tcase_add_loop_test(shared, a_dry_run_compiles_and_computes_nothing, 0, SCHEDULE_COUNT);
    return suite;
}
