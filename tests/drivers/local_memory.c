/*
 * A kernel whose need for local memory grows from one launch to the next. zink keeps the amount of
 * the first launch, and then gives wrong results.
 */
#include "harness/harness.h"

/* Each pair shares a program. */
static const example growing[][2] = {
    {ROW("a short K", "matmul", "f32[7,16] 16", 0, "f32[7,16] 1", "f32[16,16] 1"),
     ROW("a longer K", "matmul", "f32[7,16] 608", 0, "f32[7,608] 1", "f32[608,16] 1")},
    {ROW("short rows", "softmax", "f32[2,64] 0.015625", 2, "f32[2,64] 0"),
     ROW("longer rows", "softmax", "f32[2,1024] 0.0009765625", 2, "f32[2,1024] 0")},
};

START_TEST(larger_call_follows_smaller)
{
    for (int call = 0; call < 2; call++)
        assert_example(_i % SCHEDULE_COUNT, &growing[_i / SCHEDULE_COUNT][call]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("local_memory");
    tcase_add_loop_test(test_case_add(suite, "growth"), larger_call_follows_smaller, 0,
                        SCHEDULE_COUNT * COUNT_OF(growing));
    return suite;
}
