/* The gradients of conv2d and the pools: values worked out by hand, refusals, and large calls. */
#include "harness/harness.h"

#define ROW_OF_4 "f32[1,1,1,4] 1 2 3 4"
#define PAIR "f32[1,1,1,2] 10 1"

static const example examples[] = {
    ROW("a full correlation", "conv2d_backward", "f32[1,1,1,4] 10 21 32 3", 0, ROW_OF_4, PAIR,
        "f32[1,1,1,3] 1 2 3"),
    ROW("what no window reaches gets 0", "conv2d_backward stride=3 padding=0,1,0,0",
        "f32[1,1,1,5] 1 0 20 2 0", 0, "f32[1,1,1,5] nan", PAIR, "f32[1,1,1,2] 1 2"),
    ROW("no filters", "conv2d_backward", "f32[1,1,1,4] 0", 0, ROW_OF_4, "f32[0,1,1,2]",
        "f32[1,0,1,3]"),
    ROW("dx has the dtype of x", "conv2d_backward", "f16[1,1,1,2] 20 2", 0, "f16[1,1,1,2] 0", PAIR,
        "f32[1,1,1,1] 2"),

    ROW("one element wins two windows", "max_pool2d_backward kernel=1,2 stride=1",
        "f32[1,1,1,4] 0 3 0 4", 0, "f32[1,1,1,4] 1 5 2 3", "f32[1,1,1,3] 1 2 4"),
    ROW("the first of a tie, by rows", "max_pool2d_backward kernel=2", "f32[1,1,2,2] 0 7 0 0", 0,
        "f32[1,1,2,2] 1 5 5 5", "f32[1,1,1,1] 7"),
    ROW("zeros tie", "max_pool2d_backward kernel=1,2", "f32[1,1,1,2] 7 0", 0, "f32[1,1,1,2] -0.0 0",
        "f32[1,1,1,1] 7"),
    ROW("the last NaN", "max_pool2d_backward kernel=2", "f32[1,1,2,2] 0 0 7 0", 0,
        "f32[1,1,2,2] 1 nan nan inf", "f32[1,1,1,1] 7"),
    ROW("padding never wins", "max_pool2d_backward kernel=1,3 padding=0,1,0,0", "f32[1,1,1,2] 7 0",
        0, "f32[1,1,1,2] -inf", "f32[1,1,1,1] 7"),
    ROW("a loser gets no NaN", "max_pool2d_backward kernel=1,2", "f32[1,1,1,2] nan 0", 0, PAIR,
        "f32[1,1,1,1] nan"),
    ROW("a huge window", "max_pool2d_backward kernel=2000000000 padding=1999999999",
        "f32[1,1,1,4] 1 0 0 2", 0, ROW_OF_4, "f32[1,1,1,2] 1 2"),

    ROW("overlapping windows", "avg_pool2d_backward kernel=1,2 stride=1", "f32[1,1,1,4] 1 3 6 4", 0,
        ROW_OF_4, "f32[1,1,1,3] 2 4 8"),
    ROW("padding counts, and an overhang does not",
        "avg_pool2d_backward kernel=1,2 padding=0,1,0,0 ceil_mode=true", "f32[1,1,1,4] 1 2 2 8", 0,
        ROW_OF_4, "f32[1,1,1,3] 2 4 8"),
    ROW("padding left out",
        "avg_pool2d_backward kernel=1,2 padding=0,1,0,0 count_include_pad=false",
        "f32[1,1,1,4] 2 2 2 0", 0, ROW_OF_4, "f32[1,1,1,2] 2 4"),
    ROW("a huge window",
        "avg_pool2d_backward kernel=2000000000 padding=1999999999 count_include_pad=false",
        "f32[1,1,1,4] 1 2 2 2", 4, ROW_OF_4, "f32[1,1,1,2] 1 6"),

    REFUSED("dy of another shape", "conv2d_backward", CLARION_ERR_SHAPE, ROW_OF_4, PAIR, ROW_OF_4),
    REFUSED("dy of another dtype", "conv2d_backward", CLARION_ERR_DTYPE, PAIR, PAIR,
            "f16[1,1,1,1] 1"),
    REFUSED("as conv2d", "conv2d_backward groups=2", CLARION_ERR_VALUE, PAIR, PAIR,
            "f32[1,1,1,1] 1"),
    REFUSED("dy of another shape", "max_pool2d_backward kernel=1,2", CLARION_ERR_SHAPE, ROW_OF_4,
            ROW_OF_4),
    REFUSED("dy of another dtype", "avg_pool2d_backward kernel=1", CLARION_ERR_DTYPE, PAIR,
            "f64[1,1,1,2] 1"),
    REFUSED("as the pool", "avg_pool2d_backward kernel=1 padding=1", CLARION_ERR_VALUE, PAIR, PAIR),
};

/* The property tests hold devices to the reference, so they take part only in the wide sweep. */
static int first_target(void)
{
    return test_is_wide() ? 0 : ON_REFERENCE;
}

START_TEST(example_holds)
{
    for (int target = first_target(); target < CHEAP_COUNT; target++)
        assert_example(target, &examples[_i]);
}
END_TEST

/* In f16, 2048 + 1 would be 2048. */
START_TEST(a_first_layer_needs_no_dx)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *dweight = NULL, *dbias = NULL;
    ASSERT_OK(clarion_conv2d_backward(
        device, tensor_of(device, "f16[1,1,1,4] 1 1 1 3"), tensor_of(device, "f16[1,1,1,2] nan"),
        tensor_of(device, "f16[1,1,1,3] 2048 1 1"), NULL, NULL, &dweight, &dbias));
    ASSERT_TENSOR(device, keep(dweight), "f16[1,1,1,2] 2050 2052", 0);
    ASSERT_TENSOR(device, keep(dbias), "f16 2050", 0);

    ASSERT_OK(clarion_conv2d_backward(device, tensor_of(device, "f16[0,1,1,4]"), dweight,
                                      tensor_of(device, "f16[0,1,1,3]"), NULL, NULL, &dweight,
                                      &dbias));
    ASSERT_TENSOR(device, dweight, "f16[1,1,1,2] 0", 0);
    ASSERT_TENSOR(device, dbias, "f16 0", 0);
}
END_TEST

START_TEST(pools_by_their_functions)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, ROW_OF_4), *dy = tensor_of(device, PAIR), *dx = NULL;
    clarion_pool2d_params params;
    clarion_pool2d_params_init(&params, sizeof params);
    params.kernel[1] = 2;
    ASSERT_OK(clarion_avg_pool2d_backward(device, x, dy, &params, &dx));
    ASSERT_TENSOR(device, keep(dx), "f32[1,1,1,4] 5 5 0.5 0.5", 0);
    ASSERT_OK(clarion_max_pool2d_backward(device, x, dy, &params, &x));
    ASSERT_TENSOR(device, x, "f32[1,1,1,4] 0 10 0 1", 0);
}
END_TEST

/* Calls that the rules take in parts: by rows, images and columns, and in slabs. */
static const call_row large_calls[] = {
    {.line = "conv2d_backward padding=1500,0,3000,0 stride=2 f32[1,1,2000,1] f32[1,1,1800,1] "
             "f32[1,1,2351,1]"},
    {.line = "conv2d_backward padding=0,9,0,700 dilation=1,2 f32[2,1,1,3400] f32[1,1,1,1000] "
             "f32[2,1,1,2111]"},
    {.line = "conv2d_backward padding=0,9 layout=NHWC f32[1,1,3300,2] f32[1,2,1,900] "
             "f32[1,1,2419,1]"},
    {.line = "max_pool2d_backward kernel=1,1100 stride=1 f32[1,1,1,5000] f32[1,1,1,3901]"},
    {.line = "avg_pool2d_backward kernel=1100,1 stride=1 f32[1,1,4000,1] f32[1,1,2901,1]"},
};

/* With many ties. */
static void fill_small_integers(verify_case *c, const host_tensor *t)
{
    for (int64_t i = 0; i < t->count; i++)
        host_set_real(t, i, (double)random_between(&c->random, 0, 7));
}

START_TEST(large_call_matches_the_reference)
{
    verify_case c;
    begin_row_case(&c, test_device(ON_CPU_SCHEDULE), &large_calls[_i], fill_small_integers);
    assert_case(ON_CPU_SCHEDULE, &c);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("backward");
    ADD_TABLE_TEST(test_case_add(suite, "examples"), example_holds, examples);
    TCase *functions = test_case_add(suite, "functions");
    tcase_add_loop_test(functions, a_first_layer_needs_no_dx, first_target(), CHEAP_COUNT);
    tcase_add_loop_test(functions, pools_by_their_functions, first_target(), CHEAP_COUNT);
    if (!test_is_small())
        tcase_add_loop_test(test_case_add(suite, "large"), large_call_matches_the_reference, 0,
                            test_is_wide() ? (int)COUNT_OF(large_calls) : 1);
    return suite;
}
