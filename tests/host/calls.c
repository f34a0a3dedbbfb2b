/* The op table, calls by name, and inference. */
#include <string.h>

#include "harness/support.h"

static clarion_call *call;

static void begin(const char *op_name)
{
    clarion_call_release(call);
    call = NULL;
    if (op_name)
        ASSERT_OK(clarion_call_create(op_name, &call));
}

static void end(void)
{
    begin(NULL);
}

static clarion_tensor *placeholder(clarion_dtype dtype, const int64_t *sizes, size_t rank)
{
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_tensor_placeholder(dtype, sizes, rank, &t));
    return keep(t);
}

static void assert_run(const char *input, const char *wanted)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(device, input);
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_call_run(device, call, &x, 1, &y, 1));
    ASSERT_TENSOR(device, keep(y), wanted, 0);
}

START_TEST(every_row_is_complete_and_can_be_found)
{
    const clarion_op_info *op;
    size_t count = 0;
    for (; (op = clarion_op_at(count)); count++) {
        const clarion_op_info *found;
        ASSERT_OK(clarion_op_find(op->name, &found));
        ck_assert_msg(found == op && clarion_op_describe(op->id) == op, "%s is twice", op->name);
        ck_assert_msg(*op->family && *op->formula && op->dtypes && clarion_op_output(op->id, 0),
                      "%s is incomplete", op->name);

        begin(op->name);
        const clarion_parameter_info *attribute;
        for (size_t i = 0; (attribute = clarion_op_attribute(op->id, i)); i++)
            if (attribute->default_text)
                ASSERT_OK(clarion_call_set_text(call, attribute->name, attribute->default_text));
    }
    ck_assert_uint_gt(count, 0);
    ck_assert(!clarion_op_describe(0) && !clarion_op_input(UINT32_MAX, 0));
}
END_TEST

/* With one input for all, most calls are wrong. None may crash, or leave anything behind. */
START_TEST(every_op_refuses_the_wrong_number_of_arguments)
{
    enum { MANY = 40 };
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *inputs[MANY];
    inputs[0] = tensor_of(device, "f32[2,2] 1");
    for (size_t i = 1; i < MANY; i++)
        inputs[i] = inputs[0];

    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++) {
        const clarion_parameter_info *first = clarion_op_input(op->id, 0);
        clarion_tensor *y = NULL;
        begin(op->name);
        if (first)
            ASSERT_FAILS(clarion_call_run(device, call, NULL, 0, &y, 1), CLARION_ERR_VALUE,
                         op->name);
        if (!first || !(first->flags & CLARION_PARAMETER_VARIADIC))
            ASSERT_FAILS(clarion_call_run(device, call, inputs, MANY, &y, 1), CLARION_ERR_VALUE,
                         op->name);
        ck_assert_ptr_null(y);
    }
}
END_TEST

START_TEST(a_misspelt_name_gets_the_nearest)
{
    ASSERT_FAILS(clarion_call_create("log_sofmax", &call), CLARION_ERR_VALUE, "log_softmax");
    ASSERT_FAILS(clarion_call_create("GELU", &call), CLARION_ERR_VALUE, "gelu");
    ASSERT_FAILS(clarion_call_create("", &call), CLARION_ERR_VALUE, NULL);
    ASSERT_FAILS(clarion_call_create(NULL, &call), CLARION_ERR_VALUE, NULL);

    char long_name[5000] = "";
    memset(long_name, 'x', sizeof long_name - 1);
    ASSERT_FAILS(clarion_call_create(long_name, &call), CLARION_ERR_VALUE, "xxx");
}
END_TEST

START_TEST(zero_is_a_value_not_a_default)
{
    begin("leaky_relu");
    assert_run("f64 -100", "f64 -1");
    ASSERT_OK(clarion_call_set_scalar(call, "slope", clarion_scalar_int(0)));
    assert_run("f64 -100", "f64 -0.0");
}
END_TEST

START_TEST(a_list_is_copied_and_can_be_emptied)
{
    int64_t axes[] = {0};
    begin("reduce_sum");
    ASSERT_OK(clarion_call_set_list(call, "axes", axes, 1));
    axes[0] = 1;
    assert_run("i8[2,2] 1 2 3 4", "i64 4 6");
    ASSERT_OK(clarion_call_set_text(call, "axes", ""));
    assert_run("i8[2,2] 1 2 3 4", "i64[] 10");
}
END_TEST

static const struct {
    const char *op;
    const char *attribute;
    const char *text;
    clarion_status status;
} bad_attributes[] = {
    {"gelu", "exact", "true", CLARION_ERR_VALUE},
    {"gelu", "approximate", "yes", CLARION_ERR_VALUE},
    {"gelu", "approximate", "2", CLARION_ERR_VALUE},
    {"softmax", "axis", "0.5", CLARION_ERR_VALUE},
    {"softmax", "axis", "", CLARION_ERR_VALUE},
    {"leaky_relu", "slope", "1j", CLARION_ERR_VALUE},
    {"reduce_sum", "axes", "0,,1", CLARION_ERR_VALUE},
    {"reduce_sum", "axes", "0;1", CLARION_ERR_VALUE},
    {"reduce_sum", "axes", "99999999999999999999", CLARION_ERR_VALUE},
    {"cast", "dtype", "f8", CLARION_ERR_DTYPE},
};

START_TEST(a_bad_attribute_is_named)
{
    begin(bad_attributes[_i].op);
    ASSERT_FAILS(clarion_call_set_text(call, bad_attributes[_i].attribute, bad_attributes[_i].text),
                 bad_attributes[_i].status, bad_attributes[_i].attribute);
}
END_TEST

START_TEST(a_dtype_is_not_cut_to_32_bits)
{
    clarion_tensor *x = tensor_of(test_device(ON_REFERENCE), "f32 1"), *y = NULL;
    begin("cast");
    ASSERT_OK(
        clarion_call_set_scalar(call, "dtype", clarion_scalar_int((1LL << 32) + CLARION_F32)));
    ASSERT_FAILS(clarion_call_infer(call, &x, 1, &y, 1), CLARION_ERR_DTYPE, "4294967305");
    ASSERT_OK(clarion_call_set_text(call, "dtype", "f32"));
    ASSERT_OK(clarion_call_infer(call, &x, 1, &y, 1));
    keep(y);
}
END_TEST

START_TEST(a_refused_attribute_keeps_its_value)
{
    begin("reduce_sum");
    ASSERT_OK(clarion_call_set_text(call, "axes", "1"));
    ASSERT_FAILS(clarion_call_set_text(call, "axes", "0,x"), CLARION_ERR_VALUE, "axes");
    ASSERT_FAILS(clarion_call_set_list(call, "keepdim", SHAPE(1)), CLARION_ERR_VALUE, "keepdim");
    assert_run("i8[2,2] 1 2 3 4", "i64 3 7");
}
END_TEST

START_TEST(a_refused_call_leaves_its_output_alone)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(device, "f32 1 2");
    clarion_tensor *wide = tensor_of(device, "f64 9 9");
    clarion_tensor *longer = tensor_of(device, "f32 9 9 9");
    ASSERT_FAILS(clarion_neg(device, x, &wide), CLARION_ERR_DTYPE, "f64");
    ASSERT_FAILS(clarion_neg(device, x, &longer), CLARION_ERR_SHAPE, "[3]");
    ASSERT_TENSOR(device, wide, "f64 9 9", 0);
    ASSERT_TENSOR(device, longer, "f32 9 9 9", 0);

    clarion_tensor *y = NULL;
    begin("cast");
    ASSERT_FAILS(clarion_call_run(device, call, &x, 1, &y, 1), CLARION_ERR_VALUE, "dtype");
}
END_TEST

START_TEST(inference_needs_neither_a_device_nor_memory)
{
    clarion_tensor *inputs[] = {placeholder(CLARION_U8, SHAPE(1 << 25, 1)),
                                placeholder(CLARION_I8, SHAPE(1 << 25))};
    clarion_tensor *y = NULL;
    begin("add");
    ASSERT_OK(clarion_call_infer(call, inputs, 2, &y, 1));
    ck_assert(clarion_tensor_dtype(keep(y)) == CLARION_I16 && !clarion_tensor_device(y));
    ck_assert_int_eq(clarion_tensor_numel(y), (int64_t)1 << 50);

    clarion_tensor *best = NULL;
    begin("argmax");
    ASSERT_OK(clarion_call_infer(call, &y, 1, &best, 1));
    ck_assert(clarion_tensor_dtype(keep(best)) == CLARION_I64 && clarion_tensor_ndim(best) == 1);
}
END_TEST

START_TEST(inference_finds_the_faults_that_a_run_would)
{
    clarion_tensor *mismatched[] = {placeholder(CLARION_F32, SHAPE(2)),
                                    placeholder(CLARION_F32, SHAPE(3))};
    clarion_tensor *vast[] = {placeholder(CLARION_F32, SHAPE((int64_t)1 << 40, 1)),
                              placeholder(CLARION_F32, SHAPE((int64_t)1 << 40))};
    clarion_tensor *y = NULL;
    begin("add");
    ASSERT_FAILS(clarion_call_infer(call, mismatched, 2, &y, 1), CLARION_ERR_SHAPE, "[3]");
    ASSERT_FAILS(clarion_call_infer(call, vast, 2, &y, 1), CLARION_ERR_SHAPE, "1099511627776");
    begin("softmax");
    ASSERT_OK(clarion_call_set_text(call, "axis", "-2"));
    ASSERT_FAILS(clarion_call_infer(call, mismatched, 1, &y, 1), CLARION_ERR_AXIS, "-2");
    ck_assert_ptr_null(y);
}
END_TEST

START_TEST(with_primitives_alone_every_op_is_still_supported)
{
    const clarion_device *device = test_device(ON_REFERENCE_RULES);
    const clarion_op_info *op;
    for (size_t i = 0; (op = clarion_op_at(i)); i++) {
        for (clarion_dtype dtype = CLARION_BOOL; dtype_is_valid(dtype); dtype++) {
            clarion_support support = clarion_op_support(device, op->id, dtype);
            if ((support != CLARION_SUPPORT_NONE) != dtype_in(dtype, op->dtypes))
                ck_abort_msg("%s on %s: %d", op->name, dtype_name(dtype), support);
        }
    }
    ck_assert_int_eq(clarion_op_support(device, CLARION_OP_ADD, CLARION_F32),
                     CLARION_SUPPORT_NATIVE);
    ck_assert_int_eq(clarion_op_support(device, CLARION_OP_GELU, CLARION_F32),
                     CLARION_SUPPORT_BY_RULE);
    ck_assert_int_eq(clarion_op_support(device, 0, CLARION_F32), CLARION_SUPPORT_NONE);
    ck_assert_int_eq(clarion_op_support(device, CLARION_OP_ADD, (clarion_dtype)99),
                     CLARION_SUPPORT_NONE);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("calls");
    TCase *calls = test_case_add(suite, "calls");
    tcase_add_checked_fixture(calls, end, end);
    tcase_add_test(calls, every_row_is_complete_and_can_be_found);
    tcase_add_test(calls, every_op_refuses_the_wrong_number_of_arguments);
    tcase_add_test(calls, a_misspelt_name_gets_the_nearest);
    tcase_add_test(calls, zero_is_a_value_not_a_default);
    tcase_add_test(calls, a_list_is_copied_and_can_be_emptied);
    ADD_TABLE_TEST(calls, a_bad_attribute_is_named, bad_attributes);
    tcase_add_test(calls, a_dtype_is_not_cut_to_32_bits);
    tcase_add_test(calls, a_refused_attribute_keeps_its_value);
    tcase_add_test(calls, a_refused_call_leaves_its_output_alone);
    tcase_add_test(calls, inference_needs_neither_a_device_nor_memory);
    tcase_add_test(calls, inference_finds_the_faults_that_a_run_would);
    tcase_add_test(calls, with_primitives_alone_every_op_is_still_supported);
    return suite;
}
