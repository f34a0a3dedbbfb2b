/* add_layer_norm and add_rms_norm: known answers, refusals, and each way of dividing the work. */
#include "harness/harness.h"

static const example examples[] = {
    ROW("all parameters", "add_layer_norm eps=0", "f32[1,2] 8 23", 2, "f32[1,2] 1 2",
        "f32[1,2] 5 0", "f32 -4 8", "f32 2 3", "f32 10 20"),
    ROW("rows are apart", "add_rms_norm eps=0", "f32[2,2] 2 -3 nan 0", 2, "f32[2,2] 1 -5 inf 1",
        "f32[2,2] 3 1 1 1", "none", "f32 2 3"),
    ROW("eps is under the root", "add_rms_norm eps=16", "f32 0.6 -0.6", 2, "f32 1 -1", "f32 2 -2"),
    ROW("zeros keep their signs", "add_rms_norm", "f32 0 -0.0", 0, "f32 0 -0.0", "f32 -0.0 -0.0"),
};

/* These compile nothing more. */
static const example checks[] = {
    ROW("a row of one gives the bias", "add_layer_norm eps=0", "f32[2,1] 9 9", 0, "f32[2,1] 3 -4",
        "f32[2,1] 1 1", "none", "f32 2", "f32 9"),
    ROW("no rows", "add_rms_norm", "f32[0,3]", 0, "f32[0,3]", "f32[0,3]"),
    ROW("empty rows", "add_layer_norm", "f32[3,0]", 0, "f32[3,0]", "f32[3,0]"),
    REFUSED("integers", "add_rms_norm", CLARION_ERR_DTYPE, "i32 1 2", "i32 1 2"),
    REFUSED("another dtype", "add_rms_norm", CLARION_ERR_DTYPE, "f32 1 2", "f16 1 2"),
    REFUSED("another shape", "add_rms_norm", CLARION_ERR_SHAPE, "f32[2,2] 1", "f32 1 2"),
    REFUSED("rank 0", "add_rms_norm", CLARION_ERR_SHAPE, "f32[] 1", "f32[] 1"),
    REFUSED("a short sum_bias", "add_rms_norm", CLARION_ERR_SHAPE, "f32 1 2", "f32 1 2", "f32 1"),
    REFUSED("a narrower bias", "add_layer_norm", CLARION_ERR_DTYPE, "f32 1 2", "f32 1 2", "none",
            "none", "f16 1 2"),
    REFUSED("negative eps", "add_layer_norm eps=-1", CLARION_ERR_VALUE, "f32 1 2", "f32 1 2"),
};

START_TEST(example_holds)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &examples[_i]);
}
END_TEST

START_TEST(check_holds)
{
    assert_example(ON_REFERENCE, &checks[_i]);
    assert_example(ON_REFERENCE_RULES, &checks[_i]);
}
END_TEST

START_TEST(the_norm_sees_the_sum_unrounded)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f16 60000 -60000"), *y = NULL, *sum = NULL;
    ASSERT_OK(clarion_add_rms_norm(device, x, x, NULL, NULL, 0, &y, &sum));
    ASSERT_TENSOR(device, keep(y), "f16 1 -1", 0);
    ASSERT_TENSOR(device, keep(sum), "f16 inf -inf", 0);
}
END_TEST

START_TEST(both_outputs_may_be_in_place)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f32 1 2"), *residual = tensor_of(device, "f32 5 0");
    ASSERT_OK(clarion_add_layer_norm(device, x, residual, tensor_of(device, "f32 -4 8"), NULL, NULL,
                                     0, &x, &residual));
    ASSERT_TENSOR(device, x, "f32 -1 1", 2);
    ASSERT_TENSOR(device, residual, "f32 2 10", 0);
}
END_TEST

/* Aligned, as a model's are: a token, a prompt, and a row that is cut into chunks. */
static const shape divisions[] = {{2, {1, 576}}, {2, {130, 576}}, {2, {1, 40000}}};

START_TEST(work_is_divided_rightly)
{
    const shape *x = &divisions[_i];
    for (int target = 0; target < SCHEDULE_COUNT; target++) {
        verify_case c;
        begin_case(&c, target, "add_layer_norm", CLARION_F32, LAYOUT_DENSE, (unsigned)_i);
        c.is_aligned = c.in_place = true;
        for (int k = 0; k < 5; k++)
            fill_uniform(
                &c, case_add_input(&c, CLARION_F32, k < 2 ? x : &(shape){1, {x->sizes[1]}}), -1, 2);
        assert_case(target, &c);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("add_norms");
    TCase *values = test_case_add(suite, "values");
    ADD_TABLE_TEST(values, example_holds, examples);
    ADD_TABLE_TEST(values, check_holds, checks);
    tcase_add_loop_test(values, the_norm_sees_the_sum_unrounded, 0, CHEAP_COUNT);
    tcase_add_loop_test(values, both_outputs_may_be_in_place, 0, CHEAP_COUNT);
    ADD_TABLE_TEST(test_case_add(suite, "divisions"), work_is_divided_rightly, divisions);
    return suite;
}
