/* Faults that tensor libraries have shipped, each with the input that shows it. */
#include "harness/harness.h"

static const example faults[] = {
    ROW("tanh made from exp reaches inf / inf", "gelu approximate=true", "f32 12 60 -0.0", 0,
        "f32 12 60 -16"),
    ROW("tanh made from exp reaches inf / inf", "tanh", "f32 -1 1", 0, "f32 -200 200"),
    ROW("inf times 0", "gelu", "f32 inf -0.0", 0, "f32 inf -inf"),
    ROW("exp overflows before a log", "softplus", "f32 120 9.357622969e-14", 4, "f32 120 -30"),
    ROW("exp overflows before a log", "log_sigmoid", "f32 -120", 0, "f32 -120"),
    ROW("NaN is lost in a max", "relu", "f32 0 nan 2", 0, "f32 -3 nan 2"),
    ROW("NaN is lost in a max", "maximum", "f32 nan nan", 0, "f32 nan 7", "f32 7 nan"),
    ROW("a work-item's share of a row is all -inf", "softmax",
        "f32 4094*0 0.2689414214 0.7310585786", 32, "f32 4094*-inf 2 3"),
    ROW("a masked row spoils its neighbours", "softmax", "f32[2,2] nan nan 0.5 0.5", 32,
        "f32[2,2] -inf -inf 0 0"),
    ROW("local memory is reused without a barrier", "softmax", "f32[64,2048] 0.00048828125", 32,
        "f32[64,2048] 5"),
    ROW("only the last axis works", "softmax axis=0", "f32[2,5,3] 0.5", 32, "f32[2,5,3] 0"),
    ROW("only the last axis works", "softmax axis=1", "f32[2,5,3] 0.2", 32, "f32[2,5,3] 0"),
    ROW("only the last axis works", "softmax axis=2", "f32[2,5,3] 0.3333333333", 32,
        "f32[2,5,3] 0"),
    ROW("partial sums are kept in f16", "reduce_sum", "f16[] 40000", 0, "f16 40000 40000 -40000"),
    ROW("partial sums are kept in f16", "reduce_sum", "f16[] 4096", 0, "f16[4096] 1"),
    ROW("a search starts from -FLT_MAX", "reduce_max", "f32[] -inf", 0, "f32 -inf -inf"),
    ROW("the last of equals wins", "argmax", "i64[] 3", 0, "f32 3*0 7 508*0 7 487*0"),
    ROW("a complex divisor overflows", "divide", "c64 0.5-0.5j", 4, "c64 3e38+0j",
        "c64 3e38+3e38j"),
    ROW("a remainder has the wrong sign", "remainder", "f32 3 -3", 0, "f32 -9 9", "f32 4 -4"),
    ROW("a remainder has the wrong sign", "remainder", "i32 3 -3", 0, "i32 -9 9", "i32 4 -4"),
    DEFERS("integer division traps", "remainder", CLARION_ERR_DIVZERO, "i32 1 0 0",
           "i32 10 -2147483648 7", "i32 3 -1 0"),
    ROW("a cast to bf16 truncates", "cast dtype=bf16", "bf16 #3f82 #3f80 nan", 0,
        "f32 #3f818000 #3f808000 #7f800001"),
};

START_TEST(known_fault)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &faults[_i]);
}
END_TEST

START_TEST(strides_and_offset_count)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *transposed = view_of(tensor_of(device, "f32 99 0 1 2 3"), "2,2", "1,2", 1);
    clarion_tensor *y = NULL;
    ASSERT_OK(run_op(device, "softplus", &transposed, 1, &y, 1));
    ASSERT_TENSOR(device, y, "f32[2,2] 0.6931471806 2.126928011 1.313261688 3.048587352", 4);
}
END_TEST

START_TEST(output_overlaps_an_input)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *b = tensor_of(device, "f32[2,2] 1 2 5 7");
    ASSERT_OK(clarion_add(device, b, view_of(b, "2,2", "1,2", 0), &b));
    ASSERT_TENSOR(device, b, "f32[2,2] 2 7 7 14", 0);
}
END_TEST

START_TEST(output_is_its_input_shifted)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f32 1 4999*0");
    clarion_tensor *tail = view_of(x, "4999", "1", 1);
    ASSERT_OK(clarion_relu(device, view_of(x, "4999", "1", 0), &tail));
    ASSERT_TENSOR(device, x, "f32 1 1 4998*0", 0);
}
END_TEST

START_TEST(bool_holds_only_0_or_1)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f32 42 0.25 256 -0.0");
    clarion_tensor *truth = NULL;
    clarion_tensor *back = NULL;
    ASSERT_OK(run_op(device, "cast dtype=bool", &x, 1, &truth, 1));
    ASSERT_OK(run_op(device, "cast dtype=f32", &truth, 1, &back, 1));
    ck_assert_mem_eq(read_tensor(device, truth).data, "\1\1\1\0", 4);
    ASSERT_TENSOR(device, back, "f32 1 1 1 0", 0);
}
END_TEST

START_TEST(empty_sum_overwrites_its_output)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f32[2,0]");
    clarion_tensor *sums = tensor_of(device, "f32 nan nan");
    ASSERT_OK(run_op(device, "reduce_sum axes=1", &x, 1, &sums, 1));
    ASSERT_TENSOR(device, sums, "f32 0 0", 0);
}
END_TEST

/* More than 2^31 elements. The input repeats one row, so that only the output takes memory. */
START_TEST(index_needs_more_than_32_bits)
{
    const int64_t rows = 524289;
    const int64_t length = 4096;
    clarion_device *device = test_device(_i);
    clarion_tensor *x = view_of(tensor_of(device, "f16[4096] 0"), "524289,4096", "0,1", 0);
    clarion_tensor *y = NULL;
    clarion_status status = run_op(device, "softmax", &x, 1, &y, 1);
    if (clarion_device_get_info(device)->max_buffer_bytes < (uint64_t)(2 * rows * length)) {
        ASSERT_FAILS(status, CLARION_ERR_MEMORY, NULL);
        return;
    }
    ASSERT_OK(status);
    ASSERT_TENSOR(device, view_of(y, "4096", "1", 0), "f16[4096] 0.000244140625", 0);
    ASSERT_TENSOR(device, view_of(y, "8192", "1", (rows - 2) * length), "f16[8192] 0.000244140625",
                  0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("edge cases");
    TCase *small = test_case_add(suite, "small");
    ADD_TABLE_TEST(small, known_fault, faults);
    tcase_add_loop_test(small, strides_and_offset_count, 0, CHEAP_COUNT);
    tcase_add_loop_test(small, output_overlaps_an_input, 0, CHEAP_COUNT);
    tcase_add_loop_test(small, output_is_its_input_shifted, 0, CHEAP_COUNT);
    tcase_add_loop_test(small, bool_holds_only_0_or_1, 0, CHEAP_COUNT);
    tcase_add_loop_test(small, empty_sum_overwrites_its_output, 0, CHEAP_COUNT);
    if (test_is_wide())
        tcase_add_loop_test(test_case_add(suite, "huge"), index_needs_more_than_32_bits, 0,
                            SCHEDULE_COUNT);
    return suite;
}
