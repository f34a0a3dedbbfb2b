/* Cross-entropy and AdamW: values worked out by hand, special cases and refusals. */
#include "harness/harness.h"

/* Rows whose probabilities are (1/2, 1/2) and (1/4, 3/4). */
#define LOGITS "f32[2,2] 5 5 0 1.09861229"
#define ONE "f32 1"

static const example examples[] = {
    ROW("log 2 and log 4", "cross_entropy reduction=none", "f32 0.693147181 1.38629436", 4, LOGITS,
        "i64 1 0"),
    ROW("their sum", "cross_entropy reduction=sum", "f32[] 2.07944154", 4, LOGITS, "i64 1 0"),
    ROW("their mean", "cross_entropy", "f32[] 1.03972077", 4, LOGITS, "i32 1 0"),
    ROW("a mean leaves out what is ignored", "cross_entropy", "f32[] 1.38629436", 4,
        "f32[2,2] nan inf 0 1.09861229", "i64 -100 0"),
    ROW("a class can be ignored", "cross_entropy ignore_index=0", "f32[] 0.693147181", 4, LOGITS,
        "i64 1 0"),
    ROW("no i32 is this ignore_index", "cross_entropy ignore_index=4294967296", "f32[] 1.03972077",
        4, LOGITS, "i32 1 0"),
    ROW("the mean of nothing", "cross_entropy", "f32[] nan", 0, LOGITS, "i64 -100 -100"),
    ROW("the sum of nothing", "cross_entropy reduction=sum", "f32[] 0", 0, "f32[0,3]", "i64[0]"),
    ROW("3/4 log 4 + 1/4 log 4/3", "cross_entropy label_smoothing=0.5", "f32[] 1.11164129", 4,
        "f32 0 1.09861229", "i64[] 0"),
    ROW("classes first", "cross_entropy axis=0 reduction=none", "f32 0.693147181 1.38629436", 4,
        "f32[2,2] 5 0 5 1.09861229", "i64 1 0"),
    ROW("large logits", "cross_entropy reduction=none", "f32 0.693147181 2e30", 4,
        "f32[2,2] 3e38 3e38 1e30 -1e30", "i64 1 1"),
    ROW("a masked class", "cross_entropy reduction=none", "f32 0 inf", 0, "f32[2,2] 1 -inf 1 -inf",
        "i64 0 1"),
    ROW("the sum passes the range of f16", "cross_entropy", "f16[] 60000", 0,
        "f16[2,2] 60000 0 60000 0", "i64 1 1"),
    DEFERS("a target out of range", "cross_entropy reduction=none", CLARION_ERR_INDEX, "f32 0 200",
           "f32[2,2] 0 1 200 0", "i64 2 1"),
    DEFERS("-1 is not the last class", "cross_entropy", CLARION_ERR_INDEX, "f32[] 200",
           "f32[2,2] 0 1 200 0", "i32 -1 1"),
    ROW("-1 can mark padding", "cross_entropy ignore_index=-1", "f32[] 1.38629436", 4, LOGITS,
        "i64 -1 0"),

    ROW("p - q, over 2", "cross_entropy_backward", "f32[2,2] 0.25 -0.25 -0.375 0.375", 4, LOGITS,
        "i64 1 0", "none"),
    ROW("a dy for each row", "cross_entropy_backward reduction=none", "f32[2,2] 1 -1 -3 3", 4,
        LOGITS, "i64 1 0", "f32 2 4"),
    ROW("smoothed", "cross_entropy_backward label_smoothing=0.5", "f32 -1 1", 4, "f32 0 1.09861229",
        "i64[] 0", "f32[] 2"),
    ROW("all is ignored", "cross_entropy_backward", "f32[2,2] 0", 0, "f32[2,2] nan 1 2 3",
        "i64 -100 -100", "none"),
    ROW("large logits", "cross_entropy_backward", "f32 1 -1", 0, "f32 1e30 -1e30", "i64[] 1",
        "none"),
    DEFERS("a target out of range", "cross_entropy_backward", CLARION_ERR_INDEX,
           "f32[2,2] 0 0 1 -1", "f32[2,2] 0 1 200 0", "i64 -3 1", "none"),
    DEFERS("-1 is not the last class", "cross_entropy_backward", CLARION_ERR_INDEX,
           "f32[2,2] 0 0 1 -1", "f32[2,2] 0 1 200 0", "i64 -1 1", "none"),

    ROW("the first step is lr against the sign", "adamw lr=0.5 eps=0 weight_decay=0", "f32 0.5 1.5",
        4, "f32 1 1", "f32 0 0", "f32 0 0", "f32 1e-3 -700"),
    ROW("decay alone", "adamw lr=0.5 weight_decay=0.5", "f32 6", 0, "f32 8", "f32 0", "f32 0",
        "f32 0"),
    ROW("var comes from unrounded averages", "adamw lr=0.5 weight_decay=0", "f16 0.5", 0, "f16 1",
        "f16 0", "f16 0", "f16 60000"),

    REFUSED("no classes", "cross_entropy", CLARION_ERR_SHAPE, "f32[2,0]", "i64 0 0"),
    REFUSED("no axis", "cross_entropy", CLARION_ERR_SHAPE, "f32[] 1", "i64[] 0"),
    REFUSED("too few targets", "cross_entropy", CLARION_ERR_SHAPE, LOGITS, "i64 0"),
    REFUSED("float targets", "cross_entropy", CLARION_ERR_DTYPE, LOGITS, "f32 0 1"),
    REFUSED("too smooth", "cross_entropy label_smoothing=1.5", CLARION_ERR_VALUE, LOGITS,
            "i64 0 1"),
    REFUSED("a dy for each row of a mean", "cross_entropy_backward", CLARION_ERR_SHAPE, LOGITS,
            "i64 0 1", "f32 1 1"),
    REFUSED("step 0", "adamw step=0", CLARION_ERR_VALUE, ONE, ONE, ONE, ONE),
    REFUSED("an average that never moves", "adamw beta2=1", CLARION_ERR_VALUE, ONE, ONE, ONE, ONE),
    REFUSED("no rate", "adamw lr=nan", CLARION_ERR_VALUE, ONE, ONE, ONE, ONE),
    REFUSED("a narrower average", "adamw", CLARION_ERR_DTYPE, ONE, "f16 1", ONE, ONE),
    REFUSED("no broadcasting", "adamw", CLARION_ERR_SHAPE, ONE, ONE, ONE, "f32 1 1"),
};

/* These ops are rules, which the property tests hold to the reference on each schedule. */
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

START_TEST(the_gradient_replaces_the_logits)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *logits = tensor_of(device, LOGITS), *target = tensor_of(device, "i64 1 0");
    clarion_tensor *loss = NULL;
    clarion_cross_entropy_params params;
    clarion_cross_entropy_params_init(&params, sizeof params);
    params.reduction = CLARION_LOSS_SUM;
    ASSERT_OK(clarion_cross_entropy(device, logits, target, &params, &loss));
    ASSERT_OK(clarion_cross_entropy_backward(device, logits, target, NULL, NULL, &logits));
    ASSERT_TENSOR(device, keep(loss), "f32[] 2.07944154", 4);
    ASSERT_TENSOR(device, logits, "f32[2,2] 0.25 -0.25 -0.375 0.375", 4);

    ASSERT_OK(clarion_cross_entropy(device, logits, tensor_of(device, "i64 0 7"), NULL, &loss));
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_INDEX, "cross_entropy: the index 7");
    ASSERT_OK(clarion_cross_entropy(device, logits, tensor_of(device, "i64 0 -1"), NULL, &loss));
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_INDEX, "a target is negative");
}
END_TEST

/* m = 3 / (3/4) and v = 12 / (3/4), so var = 8 (1 - 1/4) - 2 * 4 / (4 + 4). */
START_TEST(adamw_updates_in_place)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *var = tensor_of(device, "f16 8");
    clarion_tensor *average = tensor_of(device, "f32 2"), *squares = tensor_of(device, "f32 8");
    clarion_adamw_params params = {sizeof params,        .step = 2,    .lr = 2,
                                   .beta1 = 0.5,         .beta2 = 0.5, .eps = 4,
                                   .weight_decay = 0.125};
    ASSERT_OK(clarion_adamw(device, var, average, squares, tensor_of(device, "f16 4"), &params));
    ASSERT_TENSOR(device, var, "f16 5", 0);
    ASSERT_TENSOR(device, average, "f32 3", 0);
    ASSERT_TENSOR(device, squares, "f32 12", 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("training");
    ADD_TABLE_TEST(test_case_add(suite, "examples"), example_holds, examples);
    TCase *functions = test_case_add(suite, "functions");
    tcase_add_loop_test(functions, the_gradient_replaces_the_logits, first_target(), CHEAP_COUNT);
    tcase_add_loop_test(functions, adamw_updates_in_place, first_target(), CHEAP_COUNT);
    return suite;
}
