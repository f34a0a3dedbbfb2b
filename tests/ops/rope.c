/* Rotary position embedding, on quarter and half turns, whose results are exact. */
#include "harness/harness.h"

#define HEAD "f32 1 2 3 4"
/* Position 0 turns nothing. Position 1 turns pair 0 by a quarter, and pair 1 by a half. */
#define COS "f32[2,2] 1 1 0 -1"
#define SIN "f32[2,2] 0 0 1 0"

static const example results[] = {
    ROW("halves", "rope", "f32 -3 -2 1 -4", 0, HEAD, COS, SIN, "i64[] 1"),
    ROW("a row for each head", "rope interleaved=true", "f32[2,4] 1 2 3 4 -2 1 -3 -4", 0,
        "f32[2,4] 1 2 3 4 1 2 3 4", COS, SIN),
    ROW("part of a head", "rope rotary_dim=4", "f32 -3 -2 1 -4 -0.0 nan 7", 0,
        "f32 1 2 3 4 -0.0 nan 7", COS, SIN, "i64[] -1"),
    ROW("positions broadcast over heads", "rope", "f32[2,2,4] -1 -1 1 -1 4*1 -1 -1 1 -1 4*1", 0,
        "f32[2,2,4] 1", COS, SIN, "i64 1 0"),
    DEFERS("a position past the table", "rope", CLARION_ERR_INDEX, "f32[2,4] 4*0 1 2 3 4",
           "f32[2,4] 1 2 3 4 1 2 3 4", COS, SIN, "i64 2 0"),
    DEFERS("an empty table", "rope", CLARION_ERR_INDEX, "f32 4*0", HEAD, "f32[0,2]", "f32[0,2]",
           "i64[] 0"),
};

static const example checks[] = {
    ROW("products stay f32", "rope", "f16 0 inf", 0, "f16 40000 40000", "f32 2", "f32 2"),
    ROW("no heads", "rope", "f32[0,4]", 0, "f32[0,4]", COS, SIN, "i64[0]"),
    REFUSED("an odd head", "rope", CLARION_ERR_SHAPE, "f32 1 2 3", "f32 1", "f32 0"),
    REFUSED("an odd part", "rope rotary_dim=3", CLARION_ERR_VALUE, HEAD, "f32 1", "f32 0"),
    REFUSED("more than a head", "rope rotary_dim=6", CLARION_ERR_VALUE, HEAD, "f32 3*1", "f32 3*0"),
    REFUSED("a negative part", "rope rotary_dim=-2", CLARION_ERR_VALUE, HEAD, "f32 1", "f32 0"),
    REFUSED("tables too narrow", "rope", CLARION_ERR_SHAPE, HEAD, "f32 1", "f32 0"),
    REFUSED("more rows than heads", "rope", CLARION_ERR_SHAPE, HEAD, COS, SIN),
    REFUSED("more positions than heads", "rope", CLARION_ERR_SHAPE, HEAD, COS, SIN, "i64 0 1"),
    REFUSED("positions without rows", "rope", CLARION_ERR_SHAPE, HEAD, "f32 1 1", "f32 0 0",
            "i64[] 0"),
    REFUSED("unlike tables", "rope", CLARION_ERR_SHAPE, HEAD, "f32 1 1", SIN),
    REFUSED("rank 0", "rope", CLARION_ERR_SHAPE, "f32[] 1", "f32 1", "f32 0"),
    REFUSED("float positions", "rope", CLARION_ERR_DTYPE, HEAD, COS, SIN, "f32[] 0"),
    REFUSED("another compute type", "rope", CLARION_ERR_DTYPE, "f64 1 2", "f32 1", "f32 0"),
    REFUSED("integers", "rope", CLARION_ERR_DTYPE, "i32 1 2", "f32 1", "f32 0"),
};

START_TEST(result)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &results[_i]);
}
END_TEST

START_TEST(check)
{
    assert_example(ON_REFERENCE, &checks[_i]);
    assert_example(ON_REFERENCE_RULES, &checks[_i]);
}
END_TEST

START_TEST(the_typed_function_works_in_place)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f32 1 2 3 4 5");
    clarion_rope_params params;
    clarion_rope_params_init(&params, sizeof params);
    params.rotary_dim = 4;
    params.interleaved = true;
    ASSERT_OK(clarion_rope(device, x, tensor_of(device, "f32 0 -1"), tensor_of(device, "f32 1 0"),
                           NULL, &params, &x));
    ASSERT_TENSOR(device, x, "f32 -2 1 -3 -4 5", 0);
}
END_TEST

/* Aligned, as a model's tensors are, and longer than one task of the cpu schedule. */
START_TEST(long_aligned_heads)
{
    enum { PAIRS = 1072, HEAD_SIZE = 2 * PAIRS };
    verify_case c;
    begin_case(&c, _i, "rope", CLARION_F32, LAYOUT_DENSE, 0);
    c.is_aligned = true;
    fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){3, {2, 3, HEAD_SIZE}}), -1, 1);
    for (int table = 0; table < 2; table++)
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){2, {5, PAIRS}}), -1, 1);
    fill_uniform(&c, case_add_input(&c, CLARION_I64, &(shape){1, {3}}), 0, 4);
    assert_case(_i, &c);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rope");
    TCase *all = test_case_add(suite, "all");
    ADD_TABLE_TEST(all, result, results);
    ADD_TABLE_TEST(all, check, checks);
    tcase_add_loop_test(all, the_typed_function_works_in_place, 0, CHEAP_COUNT);
    tcase_add_loop_test(all, long_aligned_heads, 0, SCHEDULE_COUNT);
    return suite;
}
