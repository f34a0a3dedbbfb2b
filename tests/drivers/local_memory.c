/*
 * A kernel whose need for local memory grows from one launch to the next. zink keeps the amount of
 * the first launch, and then gives wrong results.
 */
#include "harness/harness.h"

/* They share a program. */
static const example growing[] = {
    ROW("short rows", "softmax", "f32[2,64] 0.015625", 2, "f32[2,64] 0"),
    ROW("longer rows", "softmax", "f32[2,1024] 0.0009765625", 2, "f32[2,1024] 0"),
};

START_TEST(larger_call_follows_smaller)
{
    for (size_t i = 0; i < COUNT_OF(growing); i++)
        assert_example((test_target)_i, &growing[i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("local_memory");
    tcase_add_loop_test(test_case_add(suite, "growth"), larger_call_follows_smaller, 0,
                        SCHEDULE_COUNT);
    return suite;
}
