/* Small and odd devices. imitations.sh runs this once for each, and names it in TEST_IMITATION. */
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

#include "faults/cases.h"
#include "faults/imitate.h"

static const char *imitation(void)
{
    const char *chosen = getenv("TEST_IMITATION");
    return chosen ? chosen : "healthy";
}

static bool is_imitating(const char *name)
{
    return strcmp(imitation(), name) == 0;
}

/* CLBlast would compile all of its kernels anew for these two, which takes ten seconds or more. */
static bool waits_for_the_wide_sweep(const fault_case *s)
{
    return s->option && strstr(s->option, "clblast") &&
           (is_imitating("no-fp64") || is_imitating("discrete"));
}

START_TEST(every_engine_is_right)
{
    const fault_case *s = fault_case_at(_i / SCHEDULE_COUNT);
    if (waits_for_the_wide_sweep(s) && !test_is_wide())
        return;
    clarion_device *device;
    baseline r;
    /* This handle keeps the context, and so the compiled programs, from case to case. */
    const char *driver = clarion_device_get_info(test_device(ON_GPU_SCHEDULE))->driver;
    ck_assert_msg(strstr(driver, imitation()), "the layer was not loaded");
    ASSERT_OK(fault_case_open(s, _i % SCHEDULE_COUNT, &device));
    baseline_record(&r, s, device);
    baseline_end(&r);
    clarion_device_release(device);
}
END_TEST

/* What the imitated driver says to a kernel that uses OpenCL C of this kind, in such a group. */
static cl_int try_kernel(const char *type, size_t group_size, size_t local_bytes)
{
    clarion_message text;
    message_set(&text, "__kernel void k(__local %s *scratch) { *scratch = 1; }", type);
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program =
        clCreateProgramWithSource(context, 1, &(const char *){text.text}, NULL, NULL);
    cl_int code = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (code == CL_SUCCESS) {
        cl_kernel kernel = clCreateKernel(program, "k", NULL);
        clSetKernelArg(kernel, 0, local_bytes, NULL);
        code =
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &group_size, &group_size, 0, NULL, NULL);
        clFinish(queue);
        clReleaseKernel(kernel);
    }
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return code;
}

static const struct offence {
    const char *imitation;
    const char *type;
    size_t group_size, local_bytes;
    cl_int code;
} offences[] = {
    {"groups-of-64", "int", 65, 4, CL_INVALID_WORK_GROUP_SIZE},
    {"groups-of-1", "int", 2, 4, CL_INVALID_WORK_GROUP_SIZE},
    {"heavy-kernels", "int", 97, 4, CL_INVALID_WORK_GROUP_SIZE},
    {"small-local", "int", 1, 1028, CL_OUT_OF_RESOURCES},
    {"no-fp64", "double", 1, 8, CL_BUILD_PROGRAM_FAILURE},
    {"no-int64", "long", 1, 8, CL_BUILD_PROGRAM_FAILURE},
};

START_TEST(the_limit_is_enforced)
{
    const struct offence *o = &offences[_i];
    ck_assert_int_eq(try_kernel(o->type, o->group_size, o->local_bytes), o->code);
}
END_TEST

START_TEST(buffers_reach_the_limit_and_no_further)
{
    const int64_t limit = 128 << 20;
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    clarion_tensor *t = NULL;
    ASSERT_FAILS(clarion_tensor_create(device, CLARION_U8, SHAPE(limit + 1), &t),
                 CLARION_ERR_MEMORY, "limit of 134217728");
    tensor_sized(device, CLARION_U8, SHAPE(limit - 1));
    clarion_tensor *full = tensor_sized(device, CLARION_U8, SHAPE(limit));

    /* A result that is too large is refused like a tensor, and the device goes on. */
    ASSERT_FAILS(run_op(device, "cast dtype=i16", &full, 1, &t, 1), CLARION_ERR_MEMORY, "limit of");
    clarion_tensor *last = view_of(full, "2", "1", limit - 2);
    ASSERT_OK(clarion_tensor_write(device, last, (uint8_t[]){5, 7}, 2));
    ASSERT_OK(clarion_add(device, last, last, &last));
    ASSERT_TENSOR(device, last, "u8 10 14", 0);
}
END_TEST

START_TEST(doubles_are_refused)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    clarion_tensor *x = tensor_of(device, "f32 1"), *y = NULL;
    ASSERT_FAILS(clarion_tensor_create(device, CLARION_C128, SHAPE(1), &y), CLARION_ERR_UNSUPPORTED,
                 "has no c128");
    ASSERT_FAILS(run_op(device, "cast dtype=f64", &x, 1, &y, 1), CLARION_ERR_UNSUPPORTED,
                 "has no f64");
    ck_assert_int_eq(clarion_op_support(device, CLARION_OP_ADD, CLARION_F64), CLARION_SUPPORT_NONE);

    /* A host's number is a double, and must not become one in a kernel. */
    ASSERT_OK(clarion_apply_scalar(device, CLARION_OP_ADD, x, clarion_scalar_float(0.5), &x));
    ASSERT_TENSOR(device, x, "f32 1.5", 0);
}
END_TEST

START_TEST(a_device_without_int64_is_refused)
{
    clarion_device *device = NULL;
    ASSERT_FAILS(clarion_device_open("opencl", NULL, &device), CLARION_ERR_NO_DEVICE,
                 "it has no 64-bit integers");
    ck_assert_ptr_null(device);
}
END_TEST

START_TEST(wrapped_memory_changes_only_when_it_is_mapped)
{
    static float values[2] = {1, 2};
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    clarion_tensor *t = NULL;
    void *mapped;
    ASSERT_OK(
        clarion_tensor_wrap(device, CLARION_F32, SHAPE(2), values, sizeof values, NULL, NULL, &t));
    ASSERT_OK(clarion_add(device, keep(t), t, &t));
    ASSERT_OK(clarion_device_sync(device));
    ck_assert_msg(values[1] == 2, "the imitation shares the host's memory");
    ASSERT_OK(clarion_tensor_map(device, t, CLARION_ACCESS_READ, &mapped));
    ck_assert(mapped == values && values[1] == 4);
}
END_TEST

static const struct choice {
    const char *imitation;
    const char *selector;
    const char *name; /* Of the device that it opens, or else a part of the refusal. */
    clarion_status status;
} choices[] = {
    {"broken-first", "auto", "Survivor", CLARION_OK},
    {"broken-first", "opencl:0", "its driver fails to describe it", CLARION_ERR_NO_DEVICE},
    {"several-gpus", "auto", "Large Card", CLARION_OK},
    {"several-gpus", "gpu", "Large Card", CLARION_OK},
    {"several-gpus", "cpu", "Processor", CLARION_OK},
    {"several-gpus", "opencl:2", "Small Card", CLARION_OK},
    {"several-gpus", "card", "Large Card", CLARION_OK},
    {"several-gpus", "GRA", "Integrated Graphics", CLARION_OK},
    {"several-gpus", "ate", "Integrated Graphics", CLARION_OK},
    {"several-gpus", "array", "Gate Array", CLARION_OK},
    {"several-gpus", "busy", "not available", CLARION_ERR_NO_DEVICE},
    {"several-gpus", "opencl:6", "opencl:4 selects Large Card", CLARION_ERR_NO_DEVICE},
};

START_TEST(a_selector_opens_the_right_device)
{
    const struct choice *c = &choices[_i];
    clarion_device *device = NULL;
    clarion_status status = clarion_device_open(c->selector, OPTIONS("math=builtin"), &device);
    assert_status_at(c->selector, status, c->status, c->status == CLARION_OK ? NULL : c->name);
    if (!device)
        return;
    clarion_tensor *x = tensor_of(device, "f32 1 2");
    clarion_device_release(device);
    ck_assert_str_eq(clarion_device_get_info(device)->name, c->name);
    ASSERT_OK(clarion_add(device, x, x, &x));
    ASSERT_TENSOR(device, x, "f32 2 4", 0);
}
END_TEST

#define ADD_OWN_ROWS(test_case, test, table)                                                       \
    for (int row = 0; row < (int)COUNT_OF(table); row++)                                           \
        if (is_imitating((table)[row].imitation))                                                  \
    tcase_add_loop_test(test_case, test, row, row + 1)

Suite *test_suite(void)
{
    imitate(imitation());
    Suite *suite = suite_create(imitation());
    TCase *own = test_case_add(suite, "own");
    ADD_OWN_ROWS(own, the_limit_is_enforced, offences);
    ADD_OWN_ROWS(own, a_selector_opens_the_right_device, choices);
    if (is_imitating("small-buffers"))
        tcase_add_test(own, buffers_reach_the_limit_and_no_further);
    if (is_imitating("no-fp64"))
        tcase_add_test(own, doubles_are_refused);
    if (is_imitating("discrete") || is_imitating("copying"))
        tcase_add_test(own, wrapped_memory_changes_only_when_it_is_mapped);
    if (is_imitating("no-int64"))
        tcase_add_test(own, a_device_without_int64_is_refused);
    else if (!is_imitating("broken-first") && !is_imitating("several-gpus"))
        tcase_add_loop_test(test_case_add(suite, "engines"), every_engine_is_right, 0,
                            fault_case_count() * SCHEDULE_COUNT);
    return suite;
}
