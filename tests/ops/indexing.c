/* The indexing ops and cumsum. */
#include "harness/harness.h"

#define SIX "f32[3,2] 1 2 3 4 5 6"
#define CUBE "f32[2,2,2] 0 1 2 3 4 5 6 7"
#define BAD CLARION_ERR_INDEX

static const example results[] = {
    ROW("negative and repeated", "index_select", "f32[3,2] 5 6 1 2 5 6", 0, SIX, "i64 -1 -3 2"),
    ROW("the last axis", "index_select axis=-1", "f32[3,1] 2 4 6", 0, SIX, "i64 1"),
    ROW("no index", "index_select", "f32[0,2]", 0, SIX, "i64[0]"),
    ROW("rank 0 is a row", "index_select", "f32 7 7", 0, "f32[] 7", "i64 0 -1"),
    DEFERS("just outside", "index_select", BAD, "f32[3,2] 0 0 3 4 0 0", SIX, "i64 3 1 -4"),
    DEFERS("32 bits would wrap", "index_select", BAD, "f32 0 0 0", "f32 7",
           "i64 4294967296 -9223372036854775808 9223372036854775807"),
    DEFERS("whole rows", "index_select", BAD, "f32[2,40] 40*0 40*7", "f32[2,40] 7", "i64 2 1"),
    DEFERS("an empty axis", "index_select", BAD, "f32[1,40] 0", "f32[0,40]", "i64 0"),
    ROW("an index of rank 0", "gather axis=1", "f32 2 4 6", 0, SIX, "i64[] 1"),
    ROW("an index of rank 2", "gather", "f32[2,1,2] 5 6 1 2", 0, SIX, "i64[2,1] 2 0"),
    ROW("along columns", "gather_elements", "f32[2,2] 5 2 3 6", 0, SIX, "i64[2,2] 2 0 1 -1"),
    ROW("a smaller index", "gather_elements axis=1", "f32[2,3] 2 1 2 3 3 4", 0, SIX,
        "i64[2,3] 1 0 1 0 0 1"),
    ROW("elements", "gather_nd", "f32 2 5", 0, SIX, "i64[2,2] 0 1 -1 0"),
    ROW("one run", "gather_nd", "f32 4 5", 0, CUBE, "i64 1 0"),
    ROW("a batch", "gather_nd batch_dims=1", "f32[2,2] 2 3 4 5", 0, CUBE, "i64[2,1] 1 0"),
    DEFERS("outside its axis, but within x", "gather_nd", BAD, "f32 0 0 4", SIX,
           "i64[3,2] 0 2 3 -2 1 1"),
    DEFERS("an empty axis", "gather_nd", BAD, "f32 0", "f32[2,0]", "i64[1,2] 1 0"),
    ROW("repeats add up", "index_add", "f32[3,2] 1 2 3 4 45 66", 0, SIX, "i64 2 -1",
        "f32[2,2] 10 20 30 40"),
    ROW("in order", "index_add", "f32 1", 0, "f32 0", "i64[4] 0", "f32 1e8 1 -1e8 1"),
    ROW("no index", "index_add", SIX, 0, SIX, "i64[0]", "f32[0,2]"),
    ROW("more steps than one launch", "index_add", "f32 40000 9", 0, "f32 0 9", "i64[40000] 0",
        "f32[40000] 1"),
    DEFERS("a bad index adds nothing", "index_add", BAD, "f32 1 32", "f32 1 2", "i64 2 -3 1",
           "f32 10 20 30"),
    ROW("the last wins", "scatter_elements", "f32[3,2] 1 2 3 8 9 10", 0, SIX, "i64[2,2] 2 1 -1 2",
        "f32[2,2] 7 8 9 10"),
    ROW("in order", "scatter_elements reduction=add", "f32 1", 0, "f32 0", "i64[4] 0",
        "f32 1e8 1 -1e8 1"),
    ROW("rank 0", "scatter_elements", "f32[] 2", 0, "f32[] 1", "i64[] -1", "f32[] 2"),
    DEFERS("a bad index writes nothing", "scatter_elements", BAD, "f32 1 30", "f32 1 2",
           "i64 2 1 -3", "f32 10 30 20"),
    ROW("elements", "scatter_nd", "f32[3,2] 1 7 3 4 8 6", 0, SIX, "i64[2,2] 0 1 -1 0", "f32 7 8"),
    ROW("no index", "scatter_nd", SIX, 0, SIX, "i64[0,1]", "f32[0,2]"),
    DEFERS("outside its axis, but within x", "scatter_nd", BAD, SIX, SIX, "i64[2,2] 0 2 3 -2",
           "f32 7 8"),
    ROW("columns", "cumsum axis=0", "f32[3,2] 1 2 4 6 9 12", 0, SIX),
    ROW("inf stays, until it meets -inf", "cumsum axis=0", "f32 1 41*inf nan nan", 0,
        "f32 1 inf 40*1 -inf 1"),
    ROW("rank 0", "cumsum axis=-1", "f32[] 3", 0, "f32[] 3"),
};

/* These depend on the dtype alone, so they need no device. */
static const example dtypes[] = {
    ROW("sums are kept in f32", "index_add", "f16 4096", 0, "f16 0", "i32[4096] 0", "f16[4096] 1"),
    ROW("bool is an or", "index_add", "bool 1 0", 0, "bool 0 0", "i32[256] 0", "bool[256] 1"),
    ROW("integers wrap", "index_add", "i8 -128", 0, "i8 127", "i32 0", "i8 1"),
    ROW("complex", "index_add", "c64 4+6j", 0, "c64 1+2j", "i32 0", "c64 3+4j"),
    ROW("sums are kept in f32", "cumsum axis=0", "f16 40000 inf 40000", 0,
        "f16 40000 40000 -40000"),
    ROW("integers widen", "cumsum axis=0", "i64 127 254", 0, "i8 127 127"),
    ROW("bool counts", "cumsum axis=0", "i64 1 1 2", 0, "bool 1 0 1"),
    ROW("sums are kept in f32", "scatter_nd reduction=add", "f16 4096", 0, "f16 0", "i32[4096,1] 0",
        "f16[4096] 1"),
    ROW("products", "scatter_nd reduction=mul", "i32 210 1", 0, "i32 2 1", "i32[3,1] 0",
        "i32 3 5 7"),
    ROW("products of zeros", "scatter_elements reduction=mul", "f32 -0.0 0 nan", 0,
        "f32 0 -0.0 inf", "i32 0 0 1 1 2 2", "f32 -2 3 -0.0 1 2 0"),
    ROW("NaN wins", "scatter_elements reduction=max", "f32 nan 5", 0, "f32 1 5", "i32 0 0 1",
        "f32 nan 2 3"),
    ROW("x counts", "scatter_elements reduction=min", "i8 1 3", 0, "i8 1 5", "i32 0 1 1",
        "i8 2 3 4"),
    ROW("padded", "nonzero_static capacity=3", "i64[3,2] 0 1 1 1 -1 -1", 0,
        "f32[2,2] -0.0 nan 0 2"),
    ROW("cut short", "nonzero_static capacity=1", "i64[1,1] 1", 0, "c64 0 0+1j 1"),
    REFUSED("a negative capacity", "nonzero_static capacity=-1", CLARION_ERR_VALUE, SIX),
    REFUSED("no order", "scatter_elements reduction=max", CLARION_ERR_DTYPE, "c64 1", "i32 0",
            "c64 1"),
    REFUSED("too few updates", "scatter_elements", CLARION_ERR_SHAPE, "f32 0", "i64 0 0", "f32 1"),
    REFUSED("no whole slices", "scatter_nd", CLARION_ERR_SHAPE, SIX, "i64[1,1] 0", "f32 1"),
    REFUSED("a float index", "index_select", CLARION_ERR_DTYPE, SIX, "f32 0"),
    REFUSED("an index of rank 2", "index_select", CLARION_ERR_SHAPE, SIX, "i64[1,1] 0"),
    REFUSED("no such axis", "gather axis=2", CLARION_ERR_AXIS, SIX, "i64 0"),
    REFUSED("rank 13", "gather", CLARION_ERR_SHAPE, SIX, "i64[1,1,1,1,1,1,1,1,1,1,1,1] 0"),
    REFUSED("another rank", "gather_elements", CLARION_ERR_SHAPE, SIX, "i64 0"),
    REFUSED("larger off the axis", "gather_elements", CLARION_ERR_SHAPE, SIX, "i64[1,3] 0"),
    REFUSED("a run too long", "gather_nd", CLARION_ERR_SHAPE, SIX, "i64 0 0 0"),
    REFUSED("an empty run", "gather_nd", CLARION_ERR_SHAPE, SIX, "i64[0]"),
    REFUSED("rank 0", "gather_nd", CLARION_ERR_SHAPE, SIX, "i64[] 0"),
    REFUSED("another batch", "gather_nd batch_dims=1", CLARION_ERR_SHAPE, SIX, "i64[2,1] 0"),
    REFUSED("all batch", "gather_nd batch_dims=2", CLARION_ERR_VALUE, SIX, "i64[3,2,1] 0"),
    REFUSED("too few updates", "index_add", CLARION_ERR_SHAPE, SIX, "i64 0 1", "f32[1,2] 0"),
    REFUSED("two dtypes", "index_add", CLARION_ERR_DTYPE, "f32 0", "i64 0", "i32 0"),
    REFUSED("no such axis", "cumsum axis=-3", CLARION_ERR_AXIS, SIX),
};

START_TEST(result)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &results[_i]);
}
END_TEST

START_TEST(dtype_or_refusal)
{
    assert_example(ON_REFERENCE, &dtypes[_i]);
    assert_example(ON_REFERENCE_RULES, &dtypes[_i]);
}
END_TEST

START_TEST(a_fault_names_its_op_index_and_axis)
{
    clarion_device *d = test_device(_i);
    clarion_tensor *x = tensor_of(d, SIX);
    clarion_tensor *index = tensor_of(d, "i64[1,2] 1 -5");
    clarion_tensor *y[3] = {NULL};
    ASSERT_OK(clarion_gather(d, x, index, 0, &y[0]));
    ASSERT_FAILS(clarion_device_sync(d), BAD, "gather: the index -5 is outside an axis of size 3");
    ASSERT_OK(clarion_gather_elements(d, x, index, 1, &y[1]));
    ASSERT_FAILS(clarion_device_sync(d), BAD, "gather_elements: the index -5");
    ASSERT_OK(clarion_gather_nd(d, x, index, 0, &y[2]));
    ASSERT_FAILS(clarion_device_sync(d), BAD,
                 "gather_nd: the index -5 is outside an axis of size 2");
    ASSERT_OK(clarion_device_sync(d));
    for (size_t i = 0; i < COUNT_OF(y); i++)
        keep(y[i]);
}
END_TEST

START_TEST(outputs_may_be_inputs)
{
    clarion_device *d = test_device(_i);
    clarion_tensor *x = tensor_of(d, "f32 1 2 3");
    clarion_tensor *updates = tensor_of(d, "f32 10 20 30");
    clarion_tensor *index = tensor_of(d, "i64 2 2 0");
    ASSERT_OK(clarion_index_add(d, x, index, updates, 0, &updates));
    ASSERT_TENSOR(d, updates, "f32 31 2 33", 0);
    ASSERT_OK(clarion_index_add(d, x, index, x, 0, &x));
    ASSERT_TENSOR(d, x, "f32 4 2 6", 0);
    ASSERT_OK(clarion_index_select(d, x, index, 0, &x));
    ASSERT_OK(clarion_cumsum(d, x, 0, &x));
    ASSERT_TENSOR(d, x, "f32 6 12 16", 0);
}
END_TEST

/* Lines that are cut into chunks, along and across them. A plain f32 sum of 0.1s drifts far off. */
START_TEST(long_running_sums)
{
    static const shape shapes[] = {{1, {300007}}, {2, {20011, 19}}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        verify_case c;
        begin_case(&c, _i, "cumsum", CLARION_F32, LAYOUT_DENSE, 0);
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &shapes[i]), 0.1, 0.1001);
        case_set_int(&c, "axis", 0);
        assert_case(_i, &c);
    }
}
END_TEST

/* Rows of several runs, which end in a partial vector. */
START_TEST(long_rows)
{
    static const char *const names[] = {"index_select", "index_add"};
    for (size_t adds = 0; adds < COUNT_OF(names); adds++) {
        verify_case c;
        begin_case(&c, _i, names[adds], CLARION_F32, LAYOUT_DENSE, 0);
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){2, {5, 2500}}), -1, 1);
        fill_uniform(&c, case_add_input(&c, CLARION_I64, &(shape){1, {9}}), -5, 4);
        if (adds)
            fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){2, {9, 2500}}), -1, 1);
        assert_case(_i, &c);
    }
}
END_TEST

/* Parts and launches in the cpu schedule. In the other, slots that span several windows. */
START_TEST(many_updates_apply_in_order)
{
    static const struct {
        const char *reduction;
        int64_t size, step;
    } forms[] = {{"none", 5000, 1}, {"add", 5000, 1}, {"add", 1000, 400}};
    const shape updates = {1, {70001}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        verify_case c;
        begin_case(&c, _i, "scatter_elements", CLARION_F32, LAYOUT_DENSE, 0);
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){1, {forms[i].size}}), -1, 1);
        host_tensor *index = case_add_input(&c, CLARION_I64, &updates);
        for (int64_t k = 0; k < index->count; k++) {
            int64_t position = random_between(&c.random, 0, forms[i].size - 1);
            host_set(index, k, clarion_scalar_int(position - position % forms[i].step));
        }
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &updates), -1, 1);
        case_set_text(&c, "reduction", forms[i].reduction);
        assert_case(_i, &c);
    }
}
END_TEST

/* Around the widths of a vector, and with enough rows to fetch some ahead. */
START_TEST(short_rows)
{
    static const int64_t lengths[] = {3, 4, 7, 15, 16, 17, 127};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        verify_case c;
        begin_case(&c, _i, "index_select", CLARION_F32, LAYOUT_DENSE, 0);
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){2, {5, lengths[i]}}), -1, 1);
        fill_uniform(&c, case_add_input(&c, CLARION_I64, &(shape){1, {30}}), -5, 4);
        assert_case(_i, &c);
    }
}
END_TEST

START_TEST(nonzero_has_a_row_for_each_element)
{
    clarion_device *d = test_device(_i);
    clarion_tensor *some = NULL, *none = NULL;
    ASSERT_OK(clarion_nonzero(d, tensor_of(d, "f32[2,3] 0 7 0 -0.0 0 nan"), &some));
    ASSERT_TENSOR(d, keep(some), "i64[2,2] 0 1 1 2", 0);
    ASSERT_OK(clarion_nonzero(d, tensor_of(d, "f32[2,3] 0"), &none));
    ASSERT_TENSOR(d, keep(none), "i64[0,2]", 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("indexing");
    TCase *tables = test_case_add(suite, "tables");
    ADD_TABLE_TEST(tables, result, results);
    ADD_TABLE_TEST(tables, dtype_or_refusal, dtypes);

    TCase *calls = test_case_add(suite, "calls");
    tcase_add_loop_test(calls, a_fault_names_its_op_index_and_axis, 0, NATIVE_COUNT);
    tcase_add_loop_test(calls, outputs_may_be_inputs, 0, CHEAP_COUNT);
    tcase_add_loop_test(calls, long_running_sums, 0, SCHEDULE_COUNT);
    tcase_add_loop_test(calls, long_rows, 0, SCHEDULE_COUNT);
    tcase_add_loop_test(calls, short_rows, 0, SCHEDULE_COUNT);
    tcase_add_loop_test(calls, many_updates_apply_in_order, 0, SCHEDULE_COUNT);
    tcase_add_loop_test(calls, nonzero_has_a_row_for_each_element, 0, CHEAP_COUNT);
    return suite;
}
