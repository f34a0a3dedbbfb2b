/*
 * Long work is cut into short launches, and its results stay the same. This program exports its own
 * versions of two OpenCL calls, to see what the plugin and CLBlast send to the driver.
 */
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

#include "harness/harness.h"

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

/* An input is a literal, whose values are replaced. It is transposed if it ends in an apostrophe.
 */
typedef struct long_call {
    const char *call;
    const char *inputs[5];
} long_call;

#define ROWS "f32[1021,260] 0"
#define IMAGES "f32[5,8,80,80] 0"
#define CHANNELS "f32[8] 0"

/* One for each kernel that numbers its work-items in its own way. */
static const long_call calls[] = {
    {"add", {ROWS, ROWS}},
    {"clone", {ROWS " '"}},
    {"reduce_sum axes=1", {ROWS}},
    {"softmax", {ROWS}},
    {"layer_norm", {ROWS}},
    {"cumsum axis=1", {ROWS}},
    {"gather", {ROWS, "i64[1000] 0"}},
    {"uniform shape=1021,260 dtype=f32 seed=1", {NULL}},
    {"matmul", {ROWS, "f32[260,500] 0"}},
    {"matmul", {"f32[1,64] 0", "f32[64,16388] 0"}},
    {"max_pool2d kernel=2", {IMAGES}},
};

/* These share that code, and are left to the wide sweep. */
static const long_call more_calls[] = {
    {"reduce_sum", {"f32[1100000] 0"}},
    {"argmax axis=0", {"f32[64,16388] 0"}},
    {"softmax", {"f32[9,40000] 0"}},
    {"softmax axis=0", {"f32[33,8200] 0"}},
    {"batch_norm", {IMAGES, CHANNELS, CHANNELS}},
    {"batch_norm layout=NHWC", {"f32[5,80,80,8] 0", CHANNELS, CHANNELS}},
    {"rms_norm_backward", {ROWS, ROWS, "f32[260] 0", "f32[1021] 0"}},
    {"index_add", {"f32[7,40000] 0", "i64[9] 0", "f32[9,40000] 0"}},
    {"arange start=0 stop=100000 dtype=i64", {NULL}},
    {"dropout seed=1", {ROWS}},
    {"conv2d padding=1", {IMAGES, "f32[8,8,3,3] 0"}},
    {"conv2d padding=1 groups=8", {IMAGES, "f32[8,1,3,3] 0"}},
};

#ifdef HAVE_CLBLAST
static const long_call clblast_calls[] = {
    {"matmul", {"f32[385,70] 0", "f32[70,300] 0"}},
    {"matmul", {"f32[70,385] 0 '", "f32[300,70] 0 '"}},
    {"matmul", {"f32[3,130,70] 0", "f32[1,70,140] 0"}},
};
#endif

/* Every sum rounds, so that another order of adding would show. Indices are from 0 to 6. */
static clarion_tensor *make_input(clarion_device *device, const char *literal, uint32_t seed)
{
    clarion_message plain;
    message_set(&plain, "%.*s", (int)strcspn(literal, "'"), literal);
    host_tensor values = host_tensor_of(plain.text);
    for (int64_t i = 0; i < values.count; i++) {
        seed = seed * 1664525 + 1013904223;
        scalar_store(clarion_scalar_float(seed * (7 / 0x1p32)), values.dtype,
                     host_element(&values, i));
    }
    clarion_tensor *input = NULL;
    clarion_tensor *transposed = NULL;
    ASSERT_OK(host_upload(&values, device, &input));
    keep(input);
    if (!strchr(literal, '\''))
        return input;
    ASSERT_OK(run_op(device, "transpose perm=1,0", &input, 1, &transposed, 1));
    return transposed;
}

static host_tensor run_watched(clarion_device *device, const long_call *c, traffic *sent)
{
    clarion_tensor *inputs[COUNT_OF(c->inputs)];
    size_t count = 0;
    for (; count < COUNT_OF(inputs) && c->inputs[count]; count++)
        inputs[count] = make_input(device, c->inputs[count], (uint32_t)count);
    clarion_tensor *output = NULL;
    seen = (traffic){0};
    ASSERT_OK(run_op(device, c->call, inputs, count, &output, 1));
    *sent = seen;
    return read_tensor(device, output);
}

static clarion_device *open_with(const char *schedule, const char *gemm, const char *limit)
{
    clarion_device *device = NULL;
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){schedule, gemm, limit, NULL}, &device));
    return device;
}

static void assert_split(const long_call *c, const char *schedule, const char *gemm)
{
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
                  "%s with %s: splitting changed the result", c->call, schedule);
    ck_assert_msg(split.launches > whole.launches && split.largest < whole.largest,
                  "%s with %s: %zu launches of up to %zu items became %zu of up to %zu", c->call,
                  schedule, whole.launches, whole.largest, split.launches, split.largest);
    ck_assert_msg(split.flushes >= whole.flushes + (split.launches - whole.launches) / 2 &&
                      split.flushes > whole.flushes,
                  "%s with %s: %zu launches came with %zu flushes", c->call, schedule,
                  split.launches, split.flushes);
}

START_TEST(each_engine_is_split)
{
    assert_split(&calls[_i], "schedule=gpu", "gemm=own");
    if (test_is_wide())
        assert_split(&calls[_i], "schedule=cpu", "gemm=own");
}
END_TEST

START_TEST(each_other_form_is_split)
{
    assert_split(&more_calls[_i], "schedule=gpu", "gemm=own");
}
END_TEST

#ifdef HAVE_CLBLAST
START_TEST(clblast_gets_blocks)
{
    assert_split(&clblast_calls[_i], "schedule=gpu", "gemm=clblast");
}
END_TEST
#endif

/* Each add costs 4 * 16 * 4096 operations, so that 16 of them reach the limit. */
START_TEST(short_work_is_whole_and_flushed_only_as_it_adds_up)
{
    clarion_device *device = open_with("schedule=gpu", "gemm=own", "launch_limit=4M");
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
    ADD_TABLE_TEST(launches, each_engine_is_split, calls);
    if (test_is_wide())
        ADD_TABLE_TEST(launches, each_other_form_is_split, more_calls);
    tcase_add_test(launches, short_work_is_whole_and_flushed_only_as_it_adds_up);
    tcase_add_test(launches, a_bad_limit_is_refused);
#ifdef HAVE_CLBLAST
    ADD_TABLE_TEST(test_case_add(suite, "CLBlast"), clblast_gets_blocks, clblast_calls);
#endif
    return suite;
}
