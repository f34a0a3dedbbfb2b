/* Seeded random cases of every op in the op table, on each target, against the reference. */
#include <string.h>

#include "core/options.h"
#include "harness/harness.h"

static void record_failure(void *user, const selftest_result *result)
{
    if (result->failure)
        message_set(user, "%s", result->failure);
}

static void assert_op(int position, test_target target, selftest_options options)
{
    clarion_message failure = {""};
    options.op_name = clarion_op_at((size_t)position)->name;
    options.seed = test_seed();
    options.draws = test_is_small() ? 2 : options.draws;
    options.progress = record_failure;
    options.user = &failure;
    selftest_summary summary;
    ASSERT_OK(selftest_run(test_device(target), &options, &summary));
    ck_assert_msg(summary.passed == 1, "on %s: %s", test_target_name(target), failure.text);
}

static verify_depth device_depth(void)
{
    return test_is_wide() ? VERIFY_WIDE : VERIFY_QUICK;
}

START_TEST(cpu_schedule)
{
    assert_op(_i, ON_CPU_SCHEDULE, (selftest_options){.depth = device_depth(), .pass = 0});
}
END_TEST

/* Another pass, so that the two schedules cover more dtypes between them. */
START_TEST(gpu_schedule)
{
    assert_op(_i, ON_GPU_SCHEDULE, (selftest_options){.depth = device_depth(), .pass = 1});
}
END_TEST

/* Rules are made of the primitives' programs, which pass 0 has compiled for the most part. */
START_TEST(rules_on_the_device)
{
    assert_op(_i, ON_RULES, (selftest_options){.depth = VERIFY_QUICK, .pass = 0});
}
END_TEST

/* Every form of every op: this tests the rules, and libclarion's handling of views and overlap. */
START_TEST(rules_on_the_reference)
{
    assert_op(_i, ON_REFERENCE_RULES,
              (selftest_options){.depth = VERIFY_EXHAUSTIVE, .draws = test_is_wide() ? 12 : 3});
}
END_TEST

/* The judge itself, on views, against what it gives on dense tensors in f64. */
START_TEST(reference)
{
    assert_op(_i, ON_REFERENCE, (selftest_options){.depth = VERIFY_WIDE, .draws = 3});
}
END_TEST

Suite *test_suite(void)
{
    /* The variable TEST_OP narrows the suite to one op. */
    const char *only = environment_get("TEST_OP");
    int first = 0;
    while (only && clarion_op_at((size_t)first) &&
           strcmp(clarion_op_at((size_t)first)->name, only) != 0)
        first++;
    int end = first;
    while (clarion_op_at((size_t)end) && !(only && end > first))
        end++;

    Suite *suite = suite_create("properties");
    tcase_add_loop_test(test_case_add(suite, "reference"), reference, first, end);
    tcase_add_loop_test(test_case_add(suite, "reference-rules"), rules_on_the_reference, first,
                        end);
    tcase_add_loop_test(test_case_add(suite, "cpu"), cpu_schedule, first, end);
    TCase *gpu = test_case_add(suite, "gpu"), *rules = test_case_add(suite, "rules");
    tcase_add_loop_test(gpu, gpu_schedule, first, end);
    tcase_add_loop_test(rules, rules_on_the_device, first, end);
    /* For scripts/sanitize: these run new kernels, but little new code on the host. */
    tcase_set_tags(gpu, "repeats");
    tcase_set_tags(rules, "repeats");
    return suite;
}
