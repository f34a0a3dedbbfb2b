/*
 * Work that would take one work-item through more than 65535 rounds of its loops, past which
 * llvmpipe silently ends them. Each result is exact, so a lost round shows.
 */
#include <stdio.h>
#include <string.h>

#include "harness/harness.h"

static bool is_llvmpipe(const clarion_device *device)
{
    return strstr(clarion_device_get_info(device)->name, "llvmpipe") != NULL;
}

static const example long_ops[] = {
    ROW("many results", "reduce_sum axes=0", "f32[520] 2100", 0, "f32[2100,520] 1"),
    ROW("one result", "reduce_sum", "f32[] 1100000", 0, "f32[1100000] 1"),
    ROW("lines side by side", "softmax axis=0", "f32[32768,13] 0.000030517578125", 2,
        "f32[32768,13] 0"),
    ROW("long rows", "rms_norm eps=0", "f32[2,262144] 1", 2, "f32[2,262144] 2"),
    ROW("deep and tall", "matmul", "f32[200,3] 2100", 0, "f32[200,2100] 1", "f32[2100,3] 1"),
    ROW("one row", "matmul", "f32[1,5] 70001", 0, "f32[1,70001] 1", "f32[70001,5] 1"),
    ROW("one target", "index_add", "f32[1,5] 70001", 0, "f32[1,5] 0", "i32[70001] 0",
        "f32[70001,5] 1"),
    ROW("a long search", "top_k k=2", "f32 2 1", 0, "f32 300000*0 1 2"),
    ROW("one term, carried far", "cumsum axis=0", "f32[70001,5] 1", 0, "f32[70001,5] 5*1 350000*0"),
};

START_TEST(long_op_is_right)
{
    assert_example(_i % SCHEDULE_COUNT, &long_ops[_i / SCHEDULE_COUNT]);
}
END_TEST

/* No plan knows that each fmod takes 13 rounds. 2^126 mod 3 * 2^-124 is 2^-124, as 4^n mod 3 is 1.
 */
START_TEST(rounds_that_depend_on_data_are_never_lost_silently)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *inputs[] = {tensor_of(device, "f32[512,128] #7e800000"),
                                tensor_of(device, "f32[] #02400000")};
    clarion_tensor *sums = NULL;
    clarion_expression *expression;
    ASSERT_OK(clarion_expression_parse(
        "reduce_sum(fmod(x, y) + fmod(x, -y) - fmod(-x, y) - fmod(-x, -y), axes=[0])",
        &expression));
    clarion_status queued = clarion_expression_run(device, expression, inputs, 2, &sums, 1);
    clarion_expression_release(expression);
    ASSERT_OK(queued);
    keep(sums);

    clarion_status status = clarion_device_sync(device);
    if (status != CLARION_OK && is_llvmpipe(device)) {
        ASSERT_FAILS(status, CLARION_ERR_UNSUPPORTED, "65535 rounds");
        printf("Reported on %s: %s\n", test_target_name(_i), clarion_last_error());
        return;
    }
    ASSERT_OK(status);
    ASSERT_TENSOR(device, sums, "f32[128] #07000000", 0);
}
END_TEST

/* Its kernels are not ours to bound or to watch. */
START_TEST(clblast_is_refused_where_loops_are_cut)
{
    if (!is_llvmpipe(test_device(ON_GPU_SCHEDULE)))
        return;
    clarion_device *device = NULL;
    const char *const options[] = {"gemm=clblast", NULL};
    ASSERT_FAILS(clarion_device_open(NULL, options, &device), CLARION_ERR_UNSUPPORTED, "clblast");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("long_loops");
    tcase_add_loop_test(test_case_add(suite, "planned"), long_op_is_right, 0,
                        SCHEDULE_COUNT * COUNT_OF(long_ops));
    tcase_add_loop_test(test_case_add(suite, "unplanned"),
                        rounds_that_depend_on_data_are_never_lost_silently, 0, SCHEDULE_COUNT);
    tcase_add_test(test_case_add(suite, "clblast"), clblast_is_refused_where_loops_are_cut);
    return suite;
}
