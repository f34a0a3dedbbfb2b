/*
 * Every value that the search may choose, against the reference. Trial n sets each knob to its nth
 * value. `make check` gives each trial a sample of the ops; the wide sweep gives it all of them.
 */
#include <string.h>

#include "core/options.h"
#include "tuning/support.h"

enum { TRIALS = 6 }; /* No knob has more values. */

static const char *const schedules[SCHEDULE_COUNT] = {"cpu", "gpu"};

static clarion_device *device;
static clarion_message tuning;

/* Leaves `device` NULL if no knob for this work has that many values. */
static void open_trial(int number, const char *work)
{
    const char *schedule = schedules[number / TRIALS];
    const clarion_opencl_knob *knob;
    bool has_new_value = false;
    tuning.text[0] = '\0';
    for (size_t i = 0; (knob = tuning_table()->knob(i)); i++) {
        int count = 1;
        while (knob->values[count])
            count++;
        ck_assert_int_le(count, TRIALS);
        if (strcmp(knob->schedule, schedule) != 0 || (work && strcmp(knob->work, work) != 0))
            continue;
        has_new_value |= number % TRIALS < count;
        message_append(&tuning, "%s%s:%s", tuning.text[0] ? "," : "", knob->name,
                       knob->values[number % TRIALS % count]);
    }
    device = has_new_value ? open_tuned(schedule, tuning.text) : NULL;
}

static void close_trial(void)
{
    clarion_device_release(device);
    device = NULL;
}

/* Long enough on each axis for several work-items, groups, tiles and chunks, and a rest of each. */
typedef struct large_case {
    const char *op;
    shape inputs[2];
    const char *attribute, *value;
} large_case;

static const large_case vector_cases[] = {
    {"neg", {{2, {67, 4099}}}, NULL, NULL},
    {"reduce_sum", {{2, {3, 70001}}}, "axes", "1"},
    {"softmax", {{2, {67, 1030}}}, "axis", "1"},
    /* The rest are for the wide sweep. */
    {"subtract", {{2, {67, 4099}}, {2, {67, 1}}}, NULL, NULL},
    {"reduce_sum", {{2, {4099, 67}}}, "axes", "0"},
    {"argmax", {{2, {3, 70001}}}, "axis", "1"},
    {"softmax", {{2, {1030, 67}}}, "axis", "0"},
    {"softmax", {{2, {3, 70001}}}, "axis", "1"},
    {"layer_norm", {{2, {67, 1030}}}, NULL, NULL},
    {"layer_norm", {{2, {3, 70001}}}, NULL, NULL},
    {"rms_norm", {{2, {1030, 67}}}, NULL, NULL},
    {"cumsum", {{2, {3, 70001}}}, "axis", "1"},
};

/* The matrices nearly fill tiles of 128, or the gpu schedule would pass over a large tuned one. */
static const large_case product_cases[] = {
    {"matmul", {{2, {251, 521}}, {2, {521, 125}}}, NULL, NULL},
    /* The rest are for the wide sweep. */
    {"linear", {{2, {251, 521}}, {2, {125, 521}}}, NULL, NULL},
    {"conv2d", {{4, {2, 31, 15, 17}}, {4, {35, 31, 3, 3}}}, NULL, NULL},
    {"conv2d", {{4, {2, 15, 17, 31}}, {4, {35, 31, 3, 3}}}, "layout", "NHWC"},
};

static void assert_large(const large_case *row)
{
    verify_plan plan = {.dtype = CLARION_F32, .layout = LAYOUT_DENSE};
    verify_case c;
    ASSERT_OK(clarion_op_find(row->op, &plan.op));
    case_begin(&c, device, &plan, test_seed(), 0);
    for (size_t i = 0; i < COUNT_OF(row->inputs) && row->inputs[i].rank; i++)
        fill_uniform(&c, case_add_input(&c, plan.dtype, &row->inputs[i]), 1, 3);
    c.is_aligned = true; /* The random cases of every_op() seldom are. */
    if (row->attribute)
        case_set_text(&c, row->attribute, row->value);

    verifier v = {.device = device, .reference = test_device(ON_REFERENCE)};
    clarion_message failure;
    bool passed = verify_case_passes(&v, &c, &failure);
    case_end(&c);
    ck_assert_msg(passed, "with %s: %s", tuning.text, failure.text);
}

START_TEST(large_vectors)
{
    open_trial(_i, "vectors");
    for (size_t i = 0; device && i < (test_is_wide() ? COUNT_OF(vector_cases) : 3); i++)
        assert_large(&vector_cases[i]);
}
END_TEST

START_TEST(large_products)
{
    open_trial(_i, "products");
    for (size_t i = 0; device && i < (test_is_wide() ? COUNT_OF(product_cases) : 1); i++)
        assert_large(&product_cases[i]);
}
END_TEST

static void keep_failure(void *failures, const selftest_result *result)
{
    if (result->failure)
        message_append(failures, "\n%s", result->failure);
}

/* Each trial takes another pass, and so other dtypes. TEST_OP narrows it to one op. */
START_TEST(every_op)
{
    open_trial(_i, NULL);
    if (!device)
        return;
    clarion_message failures = {""};
    selftest_options options = {.op_name = environment_get("TEST_OP"),
                                .pass = (unsigned)(_i % TRIALS + test_seed()),
                                .seed = test_seed(),
                                .progress = keep_failure,
                                .user = &failures};
    selftest_summary summary;
    ASSERT_OK(selftest_run(device, &options, &summary));
    ck_assert_msg(summary.passed > 0 && summary.failed == 0, "with %s: %s", tuning.text,
                  failures.text);
}
END_TEST

START_TEST(a_weight_serves_a_handle_with_another_tile)
{
    clarion_device *packer = open_tuned("cpu", "matmul_tile:4x3");
    device = open_tuned("cpu", _i ? "matmul_tile:4x3" : "matmul_tile:8x2");
    clarion_packed_weight *weight;
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_linear_pack(packer, tensor_of(packer, "f32[100,2] 100*1 100*2"), &weight));
    clarion_device_release(packer);
    ASSERT_OK(clarion_linear_packed(device, tensor_of(device, "f32[2,2] 1 2 3 4"), weight, NULL,
                                    NULL, &y));
    clarion_packed_weight_release(weight);
    ASSERT_TENSOR(device, keep(y), "f32[2,100] 50*3 50*6 50*7 50*14", 0);
}
END_TEST

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *tc = test_case_add(suite, name);
    tcase_add_checked_fixture(tc, NULL, close_trial);
    return tc;
}

Suite *test_suite(void)
{
    enum { ALL_TRIALS = SCHEDULE_COUNT * TRIALS };
    Suite *suite = suite_create("tuned values");
    tcase_add_loop_test(add_case(suite, "vectors"), large_vectors, 0, ALL_TRIALS);
    tcase_add_loop_test(add_case(suite, "products"), large_products, 0, ALL_TRIALS);
    tcase_add_loop_test(add_case(suite, "packed"), a_weight_serves_a_handle_with_another_tile, 0,
                        2);
    if (test_is_wide())
        tcase_add_loop_test(add_case(suite, "ops"), every_op, 0, ALL_TRIALS);
    return suite;
}
