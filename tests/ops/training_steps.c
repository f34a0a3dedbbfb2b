/* The fused steps: values worked out by hand, special cases and refusals. */
#include "harness/harness.h"

/* Two values of one channel, which in either layout give mean 3 and F = 10 + 3 (x - 3). */
#define X "f32[1,1,2,1] 1 5"
#define ONE "f32 1"

static const example examples[] = {
    ROW("sum_x is a sum", "bn_apply", "f32[1,1,2,1] 4 16", 0, "f32 10", "f32 6", "f32 0.5", "f32 6",
        X),
    ROW("the result has the compute type", "bn_apply", "f32[1,1,1,1] 120000", 0, "f32 0", "f32 2",
        ONE, "f32 0", "f16[1,1,1,1] 60000"),
    ROW("channels first", "bn_apply layout=NCHW", "f32[1,2,1,2] 1 2 13 14", 0, "f32 0 10",
        "f32 1 1", "f32 1 1", "f32 0 0", "f32[1,2,1,2] 1 2 3 4"),
    ROW("channels last", "bn_apply", "f32[1,2,1,2] 1 12 3 14", 0, "f32 0 10", "f32 1 1", "f32 1 1",
        "f32 0 0", "f32[1,2,1,2] 1 2 3 4"),
    ROW("nothing to pool", "bn_add_relu_avgpool", "f32[2,1] nan", 0, "f32[2,0,3,1]", ONE, ONE, ONE,
        ONE, "f32[2,0,3,1]"),
    ROW("nothing to sum", "bn_centered_dot", "f32 0", 0, "f32[0,1,1,1]", "f32[0,1,1,1]", ONE),
    ROW("nothing is all finite", "mul_abs_check_finite", "bool[] true", 0, "f32[0]", "f32[0]"),
    ROW("the product overflows f16", "mul_abs_check_finite out_dtype=f32", "bool[] false", 0,
        "f16 1 4368", "f16 1 -15"),
    ROW("the product rounds down into f16", "mul_abs_check_finite out_dtype=f32", "bool[] true", 0,
        "f16 1 1598", "f16 1 41"),
    ROW("only the cast overflows", "mul_abs_check_finite out_dtype=f16", "bool[] true", 0,
        "f32 300 1", "f32 300 1"),
    ROW("inf times 0", "mul_abs_check_finite", "bool[] false", 0, "f32 inf 1", "f32 0 1"),
    ROW("0 / 0 stays NaN, and a tiny sum keeps its sign", "adagrad_da", "f32 nan 1e-9", 2,
        "f32 1 nan", "f32 0 -2e-9", "f32 0 1", "f32 0 0", ONE, "f32 1e-9", "f32 0", "i32 1"),
    ROW("var comes from unrounded sums", "adagrad_da", "f16 -1", 0, "f16 0", "f16 0", "f16 0",
        "f16 300", "f16 1", "f16 0", "f16 0", "i32 1"),

    REFUSED("rank 3", "bn_apply", CLARION_ERR_SHAPE, ONE, ONE, ONE, ONE, "f32[1,2,1] 1"),
    REFUSED("another layout", "bn_apply layout=NCDHW", CLARION_ERR_VALUE, ONE, ONE, ONE, ONE, X),
    REFUSED("a vector of the wrong length", "bn_apply", CLARION_ERR_SHAPE, "f32 1 1", ONE, ONE, ONE,
            X),
    REFUSED("a vector in a storage type", "bn_apply", CLARION_ERR_DTYPE, "f16 1", ONE, ONE, ONE,
            "f16[1,1,1,1] 1"),
    REFUSED("activations of two shapes", "bn_centered_dot", CLARION_ERR_SHAPE, "f32[1,2,1,1] 1", X,
            ONE),
    REFUSED("activations of two dtypes", "bn_centered_dot", CLARION_ERR_DTYPE, "f16[1,1,2,1] 1", X,
            ONE),
    REFUSED("an integer result", "bn_add_relu_avgpool out_dtype=i32", CLARION_ERR_DTYPE, X, ONE,
            ONE, ONE, ONE, X),
    REFUSED("no broadcasting", "mul_abs_check_finite", CLARION_ERR_SHAPE, "f32 1 2", ONE),
    REFUSED("a float step", "adagrad_da", CLARION_ERR_DTYPE, ONE, ONE, ONE, ONE, ONE, ONE, ONE,
            ONE),
    REFUSED("two rates", "adagrad_da", CLARION_ERR_SHAPE, ONE, ONE, ONE, ONE, "f32 1 1", ONE, ONE,
            "i32 1"),
};

/* The property tests hold the expression engine's two schedules to the reference. */
static bool takes_part(test_target target)
{
    return target != ON_GPU_SCHEDULE || test_is_wide();
}

START_TEST(example_holds)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        if (takes_part(target))
            assert_example(target, &examples[_i]);
}
END_TEST

/* B(g) = 3 (g - sum_dy / 2 - (x - 3) dot / 8) */
static clarion_bn_state state_of(clarion_device *device, const char *dot)
{
    return (clarion_bn_state){
        .size = sizeof(clarion_bn_state),
        .x = tensor_of(device, X),
        .sum_x = tensor_of(device, "f32 6"),
        .var_eps = tensor_of(device, "f32 4"),
        .inv_std = tensor_of(device, "f32 0.5"),
        .gamma = tensor_of(device, "f32 6"),
        .beta = tensor_of(device, "f32 10"),
        .dot = tensor_of(device, dot),
    };
}

START_TEST(forward_steps_by_their_functions)
{
    clarion_device *device = test_device(_i);
    clarion_bn_state norm = state_of(device, "none");
    clarion_tensor *other = tensor_of(device, "f32[1,1,2,1] -9 2");
    clarion_tensor *out[3] = {NULL};
    ASSERT_OK(clarion_bn_apply(device, &norm, CLARION_NHWC, &out[0]));
    ASSERT_TENSOR(device, keep(out[0]), "f32[1,1,2,1] 4 16", 0);
    ASSERT_OK(
        clarion_bn_add_relu_avgpool(device, &norm, other, CLARION_NCHW, CLARION_F16, &out[1]));
    ASSERT_TENSOR(device, keep(out[1]), "f16[1,1] 9", 0);
    ASSERT_OK(clarion_bn_centered_dot(device, &norm, other, CLARION_NHWC, &out[2]));
    ASSERT_TENSOR(device, keep(out[2]), "f32 22", 0);

    norm.gamma = NULL;
    ASSERT_FAILS(clarion_bn_apply(device, &norm, CLARION_NHWC, &out[0]), CLARION_ERR_VALUE,
                 "gamma");
    ASSERT_FAILS(clarion_bn_apply(device, NULL, CLARION_NHWC, &out[0]), CLARION_ERR_VALUE,
                 "missing");
}
END_TEST

/* A relu_out of 0 closes the gate, even on NaN. */
START_TEST(backward_steps_by_their_functions)
{
    clarion_device *device = test_device(_i);
    clarion_bn_state a = state_of(device, "f32 8");
    clarion_bn_state b = state_of(device, "f32 -16");
    clarion_tensor *sum_dy = tensor_of(device, "f32 2");
    clarion_tensor *dy = tensor_of(device, "f32[1,1,2,1] 7 9");
    clarion_tensor *spoilt = tensor_of(device, "f32[1,1,2,1] nan 20");
    clarion_tensor *relu_out = tensor_of(device, "f32[1,1,2,1] 0 0.5");
    clarion_tensor *dx[4] = {NULL};
    ASSERT_OK(clarion_bn_backward_input(device, &a, sum_dy, dy, CLARION_NHWC, CLARION_DTYPE_NONE,
                                        &dx[0]));
    ASSERT_TENSOR(device, keep(dx[0]), "f32[1,1,2,1] 24 18", 0);
    ASSERT_OK(clarion_relu_bn_backward_input(device, &a, sum_dy, spoilt, relu_out, CLARION_NHWC,
                                             CLARION_DTYPE_NONE, &dx[1]));
    ASSERT_TENSOR(device, keep(dx[1]), "f32[1,1,2,1] 3 51", 0);
    ASSERT_OK(clarion_relu_dual_bn_backward_input(device, &a, &b, sum_dy, dy, spoilt, relu_out,
                                                  CLARION_NCHW, CLARION_DTYPE_NONE, &dx[2],
                                                  &dx[3]));
    ASSERT_TENSOR(device, keep(dx[2]), "f32[1,1,2,1] 3 78", 0);
    ASSERT_TENSOR(device, keep(dx[3]), "f32[1,1,2,1] -15 96", 0);
}
END_TEST

START_TEST(magnitudes_survive_where_their_squares_do_not)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *out[4] = {NULL};
    ASSERT_OK(clarion_mul_abs_check_finite(device, tensor_of(device, "f32 3 -2 1"),
                                           tensor_of(device, "f32 -2 1e30 -1e-30"),
                                           CLARION_DTYPE_NONE, &out[0], &out[1], &out[2], &out[3]));
    ASSERT_TENSOR(device, keep(out[0]), "bool[] true", 0);
    ASSERT_TENSOR(device, keep(out[1]), "f32 6 -2e30 1e-30", 0);
    ASSERT_TENSOR(device, keep(out[2]), "f32 2 1e30 1e-30", 0);
    ASSERT_TENSOR(device, keep(out[3]), "f32 0.25 0 inf", 4);
}
END_TEST

START_TEST(adagrad_updates_in_place)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *var = tensor_of(device, "f32[3] nan");
    clarion_tensor *sum = tensor_of(device, "f32 4 -4 -2");
    clarion_tensor *squares = tensor_of(device, "f32 7 16 7");
    ASSERT_OK(clarion_adagrad_da(device, var, sum, squares, tensor_of(device, "f32 3 -3 3"),
                                 tensor_of(device, "f32 2"), tensor_of(device, "f32[] 0.5"),
                                 tensor_of(device, "f32[1,1] 0.125"), tensor_of(device, "i32 4")));
    ASSERT_TENSOR(device, var, "f32 -2 1.66666667 -0.0", 4);
    ASSERT_TENSOR(device, sum, "f32 7 -7 1", 0);
    ASSERT_TENSOR(device, squares, "f32 16 25 16", 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("training_steps");
    ADD_TABLE_TEST(test_case_add(suite, "examples"), example_holds, examples);
    TCase *functions = test_case_add(suite, "functions");
    int first = test_is_wide() ? 0 : ON_REFERENCE;
    tcase_add_loop_test(functions, forward_steps_by_their_functions, first, CHEAP_COUNT);
    tcase_add_loop_test(functions, backward_steps_by_their_functions, first, CHEAP_COUNT);
    tcase_add_loop_test(functions, magnitudes_survive_where_their_squares_do_not, first,
                        CHEAP_COUNT);
    tcase_add_loop_test(functions, adagrad_updates_in_place, first, CHEAP_COUNT);
    return suite;
}
