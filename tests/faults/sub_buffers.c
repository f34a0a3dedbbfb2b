/* No kernel may write a buffer while it has another that aliases it. */
#include "faults/imitate.h"
#include "interop/native.h"

/* In floats. It is a multiple of any device's alignment for sub-buffers. */
enum { BLOCK = 1024 };

static cl_mem three_blocks(void)
{
    static float values[3 * BLOCK];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (float)i;
    return native_buffer(0, values, sizeof values);
}

static cl_mem blocks(cl_mem whole, size_t first, size_t count)
{
    return native_sub_buffer(whole, first * BLOCK * sizeof(float), count * BLOCK * sizeof(float));
}

static clarion_tensor *pair_at(cl_mem memory, int64_t offset)
{
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_opencl_tensor_wrap(host.device, CLARION_F32, (int64_t[]){2}, NULL, 1, offset,
                                         memory, &t));
    return keep(t);
}

START_TEST(the_imitation_refuses_such_a_launch)
{
    const char *text = "__kernel void k(__global const int *a, __global int *b) { *b = *a; }";
    cl_program program = clCreateProgramWithSource(host.context, 1, &text, NULL, NULL);
    ASSERT_CL(clBuildProgram(program, 1, &host.id, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem whole = three_blocks(), part = blocks(whole, 1, 1);
    ASSERT_CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &whole));
    ASSERT_CL(clSetKernelArg(kernel, 1, sizeof(cl_mem), &part));
    cl_int code =
        clEnqueueNDRangeKernel(host.queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    ck_assert_int_eq(code, CL_INVALID_KERNEL_ARGS);
}
END_TEST

/* The elements never overlap: x is the first two, and y is two of the second block. */
START_TEST(an_output_may_alias_an_inputs_buffer)
{
    cl_mem whole = three_blocks();
    clarion_tensor *const cases[][2] = {
        {pair_at(whole, 0), pair_at(blocks(whole, 1, 1), 0)},
        {pair_at(blocks(whole, 0, 1), 0), pair_at(whole, BLOCK)},
        {pair_at(blocks(whole, 0, 2), 0), pair_at(blocks(whole, 1, 2), 0)},
        {pair_at(blocks(whole, 0, 3), 0), pair_at(whole, BLOCK)},
    };
    clarion_tensor *x = cases[_i][0], *y = cases[_i][1];
    ASSERT_OK(clarion_add(host.device, x, y, &y));
    ASSERT_TENSOR(host.device, y, "f32 1024 1026", 0);
    ASSERT_OK(clarion_slice_axis(host.device, x, 0, 0, 2, &y)); /* A view, copied into y. */
    ASSERT_TENSOR(host.device, pair_at(whole, BLOCK), "f32 0 1", 0);
}
END_TEST

START_TEST(two_outputs_may_alias_each_others_buffer)
{
    cl_mem whole = three_blocks();
    clarion_tensor *x = tensor_of(host.device, "f32 3 4");
    clarion_tensor *outputs[] = {pair_at(whole, 0), pair_at(blocks(whole, 1, 1), 0)};
    clarion_expression *e = NULL;
    ASSERT_OK(clarion_expression_parse("x + x, x * x", &e));
    clarion_status status = clarion_expression_run(host.device, e, &x, 1, outputs, 2);
    clarion_expression_release(e);
    ASSERT_OK(status);
    ASSERT_TENSOR(host.device, outputs[0], "f32 6 8", 0);
    ASSERT_TENSOR(host.device, outputs[1], "f32 9 16", 0);
}
END_TEST

START_TEST(disjoint_sub_buffers_and_aliased_inputs_need_no_temporary)
{
    cl_mem whole = three_blocks();
    clarion_tensor *y = pair_at(blocks(whole, 2, 1), 0);
    uint64_t requests = usage_of(host.device).requests;
    ASSERT_OK(clarion_add(host.device, pair_at(blocks(whole, 0, 2), 0),
                          pair_at(blocks(whole, 1, 1), 0), &y));
    ck_assert_uint_eq(usage_of(host.device).requests, requests);
    ASSERT_TENSOR(host.device, y, "f32 1024 1026", 0);
}
END_TEST

Suite *test_suite(void)
{
    imitate("strict-sub-buffers");
    Suite *suite = suite_create("sub-buffers");
    TCase *c = native_case_add(suite, "sub-buffers");
    tcase_add_test(c, the_imitation_refuses_such_a_launch);
    tcase_add_loop_test(c, an_output_may_alias_an_inputs_buffer, 0, 4);
    tcase_add_test(c, two_outputs_may_alias_each_others_buffer);
    tcase_add_test(c, disjoint_sub_buffers_and_aliased_inputs_need_no_temporary);
    return suite;
}
