/* top_k: known answers, refusals, and each way in which kernels divide the work. */
#include "harness/harness.h"

#define I64_ENDS "-9223372036854775808 9223372036854775807"

static const struct answer {
    const char *call, *x, *values, *indices;
} answers[] = {
    {"top_k k=3", "f32 1 7 -2 7 3", "f32 7 7 3", "i64 1 3 4"},
    {"top_k k=3 largest=false", "f32 1 7 -2 7 1", "f32 -2 1 1", "i64 2 0 4"},
    {"top_k k=4", "f32 -inf nan inf #ffc00000", "f32 nan nan inf -inf", "i64 1 3 2 0"},
    {"top_k k=2 largest=false", "f32 -inf 0 nan", "f32 -inf 0", "i64 0 1"},
    {"top_k k=3 largest=false", "f32 #ffc00000 nan inf", "f32 inf nan nan", "i64 2 0 1"},
    {"top_k k=3", "f32 -0.0 0 -0.0 -1", "f32 -0.0 0 -0.0", "i64 0 1 2"},
    {"top_k k=1", "f32[2,1] 4 5", "f32[2,1] 4 5", "i64[2,1] 0 0"},
    {"top_k k=2 axis=0", "f32[3,2] 1 6 3 5 2 4", "f32[2,2] 3 6 2 5", "i64[2,2] 1 0 2 1"},
    {"top_k k=0", "f32[2,3] 1", "f32[2,0]", "i64[2,0]"},
    {"top_k k=2", "f32[0,3]", "f32[0,2]", "i64[0,2]"},
    /* The least key still beats the entries that fill up a list. */
    {"top_k k=3", "i64 " I64_ENDS " 9223372036854775806",
     "i64 9223372036854775807 9223372036854775806 -9223372036854775808", "i64 1 2 0"},
    {"top_k k=3 largest=false", "i32 2147483647 -2147483648 2147483647",
     "i32 -2147483648 2147483647 2147483647", "i64 1 0 2"},
};

START_TEST(answer_is_right)
{
    const struct answer *a = &answers[_i];
    for (int target = 0; target < CHEAP_COUNT; target++) {
        clarion_device *device = test_device(target);
        clarion_tensor *x = tensor_of(device, a->x), *outputs[2] = {NULL};
        ASSERT_OK(run_op(device, a->call, &x, 1, outputs, 2));
        ASSERT_TENSOR(device, outputs[0], a->values, 0);
        ASSERT_TENSOR(device, outputs[1], a->indices, 0);
    }
}
END_TEST

static const example refusals[] = {
    REFUSED("more than there are", "top_k k=3", CLARION_ERR_VALUE, "f32 1 2"),
    REFUSED("a negative k", "top_k k=-1", CLARION_ERR_VALUE, "f32 1 2"),
    REFUSED("k left unset", "top_k", CLARION_ERR_VALUE, "f32 1 2"),
    REFUSED("no such axis", "top_k k=1 axis=1", CLARION_ERR_AXIS, "f32 1 2"),
    REFUSED("rank 0", "top_k k=1", CLARION_ERR_SHAPE, "f32[] 1"),
    REFUSED("complex", "top_k k=1", CLARION_ERR_DTYPE, "c64 1 2"),
};

START_TEST(call_is_refused)
{
    assert_example(ON_REFERENCE, &refusals[_i]);
}
END_TEST

START_TEST(values_may_be_left_out)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *indices = NULL;
    ASSERT_OK(clarion_top_k(device, tensor_of(device, "f32 3 1 2"), 2, 0, false, NULL, &indices));
    ASSERT_TENSOR(device, keep(indices), "i64 1 2", 0);
}
END_TEST

static const struct division {
    shape x;
    int64_t k;
    bool ascends; /* Then every element displaces an earlier one. */
} divisions[] = {
    /* Many rows for each work-item or work-group. */
    {{2, {1001, 7}}, 2, false},
    {{2, {67, 64}}, 8, false},
    {{2, {67, 64}}, 64, false},
    /* Logits, whose lists are selected from twice more in the gpu schedule. */
    {{1, {49152}}, 64, false},
    {{1, {49152}}, 1, false},
    {{2, {2, 9000}}, 50, true},
    /* Merges of an odd number of lists, the last of them short. */
    {{2, {2, 4099}}, 4099, false},
    {{1, {10241}}, 700, true},
    /* More than one task of the cpu schedule may take. */
    {{1, {262147}}, 5, false},
};

START_TEST(work_is_divided_rightly)
{
    const struct division *d = &divisions[_i];
    for (int target = 0; target < SCHEDULE_COUNT; target++) {
        verify_case c;
        begin_case(&c, target, "top_k", CLARION_F32, LAYOUT_DENSE, (unsigned)_i);
        case_set_int(&c, "k", d->k);
        host_tensor *x = case_add_input(&c, CLARION_F32, &d->x);
        for (int64_t i = 0; i < x->count; i++)
            host_set_real(x, i, (double)(d->ascends ? i : random_between(&c.random, -9999, 9999)));
        assert_case(target, &c);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("top_k");
    TCase *values = test_case_add(suite, "values");
    ADD_TABLE_TEST(values, answer_is_right, answers);
    ADD_TABLE_TEST(values, call_is_refused, refusals);
    tcase_add_loop_test(values, values_may_be_left_out, 0, CHEAP_COUNT);
    ADD_TABLE_TEST(test_case_add(suite, "divisions"), work_is_divided_rightly, divisions);
    return suite;
}
