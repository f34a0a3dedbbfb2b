/*
 * Long work is cut into short launches, and its results stay the same. This program exports its own
 * versions of two OpenCL calls, to see what the plugin and CLBlast send to the driver.
 */
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

#include "harness/harness.h"
#include "verify/calls/workload.h"

typedef struct traffic {
    size_t launches, flushes;
    size_t largest; /* In work-items. */
} traffic;

static traffic seen;

static void find_real(const char *name, void *function)
{
    void *symbol = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
    memcpy(function, &symbol, sizeof symbol);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
CLARION_API cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                          const size_t *offset, const size_t *global,
                                          const size_t *local, cl_uint wait_count,
                                          const cl_event *waits, cl_event *event)
{
    __typeof__(clEnqueueNDRangeKernel) *real;
    find_real(__func__, &real);
    size_t items = 1;
    for (cl_uint axis = 0; axis < rank; axis++)
        items *= global[axis];
    seen.launches++;
    seen.largest = items > seen.largest ? items : seen.largest;
    return real(queue, kernel, rank, offset, global, local, wait_count, waits, event);
}

CLARION_API cl_int clFlush(cl_command_queue queue)
{
    __typeof__(clFlush) *real;
    find_real(__func__, &real);
    seen.flushes++;
    return real(queue);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The first launches after a wait are flushed whatever they cost, which would hide the limit's. */
static void pass_the_early_flushes(clarion_device *device)
{
    clarion_tensor *x = tensor_of(device, "f32[64] 0");
    ASSERT_OK(clarion_device_sync(device));
    for (int i = 0; i < 32; i++)
        ASSERT_OK(clarion_add(device, x, x, &x));
}

/* The inputs are random, so every sum rounds, and another summation order would show. */
static host_tensor run_watched(clarion_device *device, const call_row *row, traffic *sent)
{
    call_spec spec = call_of(row->line);
    workload w;
    clarion_message error;
    ck_assert_msg(workload_create(device, &spec, VALUES_RANDOM, &w, &error) == CLARION_OK, "%s",
                  error.text);
    w.output_count = 1;
    pass_the_early_flushes(device);
    seen = (traffic){0};
    ck_assert_msg(workload_run(device, &w, &error) == CLARION_OK, "%s", error.text);
    *sent = seen;
    host_tensor result = read_tensor(device, w.outputs[0]);
    workload_free(&w);
    return result;
}

static clarion_device *open_with(const char *schedule, const char *gemm, const char *limit)
{
    clarion_device *device = NULL;
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){schedule, gemm, limit, NULL}, &device));
    return device;
}

static void assert_split(const call_row *c, const char *schedule)
{
    const char *gemm = c->option ? c->option : "gemm=own";
    test_device(ON_GPU_SCHEDULE); /* It keeps the programs from one test to the next. */
    clarion_device *unlimited = open_with(schedule, gemm, "launch_limit=off");
    clarion_device *limited = open_with(schedule, gemm, "launch_limit=1M");
    traffic whole;
    traffic split;
    run_watched(unlimited, c, &whole); /* The first use of CLBlast runs a trial product too. */
    host_tensor wanted = run_watched(unlimited, c, &whole);
    host_tensor got = run_watched(limited, c, &split);
    clarion_device_release(unlimited);
    clarion_device_release(limited);

    ck_assert_msg(memcmp(got.data, wanted.data, host_bytes(&wanted)) == 0,
                  "%s with %s: splitting changed the result", c->line, schedule);
    ck_assert_msg(split.launches > whole.launches && split.largest < whole.largest,
                  "%s with %s: %zu launches of up to %zu items became %zu of up to %zu", c->line,
                  schedule, whole.launches, whole.largest, split.launches, split.largest);
    ck_assert_msg(split.flushes >= whole.flushes + (split.launches - whole.launches) / 2 &&
                      split.flushes > whole.flushes,
                  "%s with %s: %zu launches came with %zu flushes", c->line, schedule,
                  split.launches, split.flushes);
}

START_TEST(each_engine_is_split)
{
    const call_row *row = call_row_at(USE_SPLIT, _i);
    assert_split(row, "schedule=gpu");
    if (test_is_wide() && !row->option)
        assert_split(row, "schedule=cpu");
}
END_TEST

START_TEST(each_other_form_is_split)
{
    assert_split(call_row_at(USE_SPLIT_WIDE, _i), "schedule=gpu");
}
END_TEST

static float sum_in_one_launch(clarion_device *device, const float *terms, int64_t count)
{
    clarion_tensor *x = NULL, *sum = NULL;
    ASSERT_OK(clarion_tensor_from_host(device, CLARION_F32, &count, 1, terms,
                                       (size_t)count * sizeof *terms, &x));
    seen = (traffic){0};
    ASSERT_OK(clarion_reduce_sum(device, x, NULL, 0, false, &sum));
    ck_assert_uint_eq(seen.launches, 1);
    float result;
    ASSERT_OK(clarion_tensor_read(device, sum, &result, sizeof result));
    clarion_tensor_release(x);
    clarion_tensor_release(sum);
    return result;
}

/* Its work-groups meet in mailboxes, where zeros and NaNs must not pass for empty ones. */
START_TEST(a_whole_reduction_takes_one_launch)
{
    enum { COUNT = 1100000 };
    static float terms[COUNT];
    clarion_device *device =
        open_with(_i ? "schedule=gpu" : "schedule=cpu", "launch_limit=off", NULL);
    memset(terms, 0xFF, sizeof terms);
    ck_assert_float_nan(sum_in_one_launch(device, terms, COUNT));
    memset(terms, 0, sizeof terms);
    ck_assert_float_eq(sum_in_one_launch(device, terms, COUNT), 0);

    double exact = 0;
    for (int i = 0; i < COUNT; i++)
        exact += terms[i] = 1 / (float)(1 + i % 1009);
    float first = sum_in_one_launch(device, terms, COUNT);
    ck_assert_double_eq_tol(first, exact, 1e-6 * exact);
    for (int i = 0; i < 10; i++)
        ck_assert_float_eq(sum_in_one_launch(device, terms, COUNT), first);
    clarion_device_release(device);
}
END_TEST

/* Each add costs 4 * 16 * 4096 operations, so that 16 of them reach the limit. The cpu schedule
 * flushes for nothing else. */
START_TEST(short_work_is_whole_and_flushed_only_as_it_adds_up)
{
    clarion_device *device = open_with("schedule=cpu", "gemm=own", "launch_limit=4M");
    clarion_tensor *inputs[] = {tensor_of(device, "f32[4096] 1"), tensor_of(device, "f32[4096] 2")};
    clarion_tensor *sum = NULL;
    seen = (traffic){0};
    for (int i = 0; i < 40; i++)
        ASSERT_OK(run_op(device, "add", inputs, COUNT_OF(inputs), &sum, 1));
    ck_assert_uint_eq(seen.launches, 40);
    ck_assert_uint_eq(seen.flushes, 2);
    ASSERT_TENSOR(device, sum, "f32[4096] 3", 0);
    clarion_device_release(device);
}
END_TEST

START_TEST(a_bad_limit_is_refused)
{
    static const char *const options[][2] = {{"launch_limit=0"}, {"launch_limit=2s"}};
    clarion_device *device = NULL;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        ASSERT_FAILS(clarion_device_open(NULL, options[i], &device), CLARION_ERR_VALUE,
                     "use off, or a number of operations");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("long work");
    TCase *launches = test_case_add(suite, "launches");
    tcase_add_loop_test(launches, each_engine_is_split, 0, call_row_count(USE_SPLIT));
    if (test_is_wide())
        tcase_add_loop_test(launches, each_other_form_is_split, 0, call_row_count(USE_SPLIT_WIDE));
    tcase_add_loop_test(launches, a_whole_reduction_takes_one_launch, 0, 2);
    tcase_add_test(launches, short_work_is_whole_and_flushed_only_as_it_adds_up);
    tcase_add_test(launches, a_bad_limit_is_refused);
    return suite;
}
