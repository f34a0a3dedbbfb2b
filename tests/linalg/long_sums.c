/*
 * The bound on long sums. All terms of a sum are equal, so that its rounding errors add up and
 * never cancel, and its exact value is a multiplication.
 */
#include <inttypes.h>
#include <math.h>

#include "harness/harness.h"

#define MOST_ERROR 5e-5

typedef struct long_sum {
    const char *why, *call;
    int64_t terms;
    const char *a, *b;     /* Literals that one value fills. A pool has no b. */
    const char *b_strides; /* If set, b is seen with these and `b_sizes`. */
    const char *b_sizes;
} long_sum;

/* In the gpu schedule, only a product of more than 16 rows is sure to take tiles. */
/* clang-format off */
static const long_sum sums[] = {
    {"a Gram matrix", "matmul", 1000000, "f32[4,1000000] 0.1", "f32[1000000,4] 0.1"},
    {"a row by a matrix", "matmul", 1000000, "f32[1000000] 0.1", "f32[1000000,4] 0.1"},
    {"two vectors", "matmul", 20000000, "f32[20000000] 0.1", "f32[20000000] 0.1"},
    {"tiles", "matmul", 250001, "f32[17,250001] 0.1", "f32[250001,3] 0.1"},
    {"a wide row", "matmul", 250001, "f32[250001] 0.1", "f32[250064] 0.1", "1,1", "250001,64"},
    {"a matrix by a column", "matmul", 250001, "f32[3,250001] 0.1", "f32[250001] 0.1"},
    {"complex", "matmul", 100001, "c64[2,100001] 0.1", "c64[100001,3] 0.1"},
    {"a convolution", "conv2d", 180000, "f32[1,20000,3,5] 0.1", "f32[2,20000,3,3] 0.1"},
    {"channels last", "conv2d layout=NHWC", 180000, "f32[1,3,5,20000] 0.1", "f32[2,20000,3,3] 0.1"},
    {"a pool", "avg_pool2d kernel=1000", 1, "f32[1,1,1000,1000] 0.1"},
};

/* These take programs of their own, or much time. */
static const long_sum wide_sums[] = {
    {"the longest rows", "matmul", 20000000, "f32[2,20000000] 0.1", "f32[20000000,2] 0.1"},
    {"the longest row", "matmul", 20000000, "f32[20000000] 0.1", "f32[20000000,2] 0.1"},
    {"f16", "matmul out_dtype=f32", 250001, "f16[17,250001] 0.1", "f16[250001,3] 0.1"},
    {"a bf16 weight", "linear", 250001, "f32[17,250001] 0.1", "bf16[3,250001] 0.1"},
    {"a row, f16", "matmul out_dtype=f32", 250001, "f16[250001] 0.1", "f16[250001,9] 0.1"},
    {"depthwise", "conv2d groups=2", 250000, "f32[1,2,500,501] 0.1", "f32[2,1,500,500] 0.1"},
};

static const example special_values[] = {
    ROW("an infinity in the first block", "matmul", "f32[17,2] inf inf 32*5000", 0,
        "f32[17,5000] inf 84999*1", "f32[5000,2] 1"),
    ROW("in a row", "matmul", "f32[2] -inf -inf", 0, "f32 -inf 8999*1", "f32[9000,2] 1"),
    ROW("in two vectors", "matmul", "f32[] inf", 0, "f32 inf 8999*1", "f32[9000] 1"),
    ROW("blocks that overflow together", "matmul", "f32[17,2] inf", 0,
        "f32[17,5000] 6e35", "f32[5000,2] 1"),
};
/* clang-format on */

static double first_element(const char *literal)
{
    host_tensor t = host_tensor_of(literal);
    return host_get(&t, 0).real;
}

static void assert_near(const char *why, clarion_device *device, clarion_tensor *y, double wanted)
{
    host_tensor got = read_tensor(device, y);
    ck_assert_int_gt(got.count, 0);
    for (int64_t i = 0; i < got.count; i++) {
        double value = host_get(&got, i).real;
        if (!(fabs(value - wanted) < MOST_ERROR * wanted))
            ck_abort_msg("%s: element %" PRId64 " is %.9g, wanted %.9g", why, i, value, wanted);
    }
}

static void assert_sum(clarion_device *device, const long_sum *s)
{
    clarion_tensor *inputs[] = {tensor_of(device, s->a), s->b ? tensor_of(device, s->b) : NULL};
    if (s->b_strides)
        inputs[1] = view_of(inputs[1], s->b_sizes, s->b_strides, 0);
    clarion_tensor *y = NULL;
    ASSERT_OK(run_op(device, s->call, inputs, s->b ? 2 : 1, &y, 1));
    double term = first_element(s->a) * (s->b ? first_element(s->b) : 1);
    assert_near(s->why, device, y, term * (double)s->terms);
}

START_TEST(in_both_schedules)
{
    assert_sum(test_device((test_target)(_i % SCHEDULE_COUNT)), &sums[_i / SCHEDULE_COUNT]);
}
END_TEST

START_TEST(in_the_wide_sweep)
{
    assert_sum(test_device((test_target)(_i % SCHEDULE_COUNT)), &wide_sums[_i / SCHEDULE_COUNT]);
}
END_TEST

START_TEST(by_the_rules)
{
    assert_sum(test_device(ON_RULES), &sums[_i]);
}
END_TEST

START_TEST(with_a_packed_weight)
{
    clarion_device *device = test_device((test_target)_i);
    clarion_packed_weight *packed = NULL;
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_linear_pack(device, tensor_of(device, "f32[70,50001] 0.1"), &packed));
    ASSERT_OK(clarion_linear_packed(device, tensor_of(device, "f32[7,50001] 0.1"), packed, NULL,
                                    NULL, &y));
    clarion_packed_weight_release(packed);
    assert_near("a packed weight", device, keep(y), 50001.0 * 0.1F * 0.1F);
}
END_TEST

START_TEST(non_finite_sum)
{
    for (int target = 0; target < SCHEDULE_COUNT; target++)
        assert_example((test_target)target, &special_values[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("long sums");
    TCase *test_case = test_case_add(suite, "bound");
    ADD_TABLE_TEST(test_case, non_finite_sum, special_values);
    if (!test_is_small()) {
        tcase_add_loop_test(test_case, in_both_schedules, 0, SCHEDULE_COUNT * (int)COUNT_OF(sums));
        tcase_add_loop_test(test_case, with_a_packed_weight, 0, SCHEDULE_COUNT);
    }
    if (test_is_wide()) {
        tcase_add_loop_test(test_case, in_the_wide_sweep, 0,
                            SCHEDULE_COUNT * (int)COUNT_OF(wide_sums));
        ADD_TABLE_TEST(test_case, by_the_rules, sums);
    }
    return suite;
}
