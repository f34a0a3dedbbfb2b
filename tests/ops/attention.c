/*
 * attention and cached_attention, on values worked out from their definitions. Most queries are
 * zeros, which give the mean of the values that they see.
 */
#include "harness/harness.h"

#define ONE_QUERY "f32[1,1,1,2] 0"
#define TWO_QUERIES "f32[1,1,2,2] 0"
#define KEYS "f32[1,1,4,2] 1"
#define VALUES "f32[1,1,4,2] 1 -1 3 -3 8 -8 20 -20"
#define NO_BIAS "f32[] 0"
#define ALL "i32 4"

/* With q = (1, 0) and a scale of 1, these keys get the weights 1/4 and 3/4. */
#define LOG_3_KEYS "f32[1,1,2,2] 0 5 1.0986123 7"
#define TWO_VALUES "f32[1,1,2,2] 4 0 0 4"

/* All of these share a program in the cpu schedule, and two in the gpu schedule. */
static const example results[] = {
    ROW("the mean", "attention", "f32[1,1,1,2] 8 -8", 0, ONE_QUERY, KEYS, VALUES, NO_BIAS, ALL),
    ROW("weights", "attention scale=1", "f32[1,1,1,2] 1 3", 8, "f32[1,1,1,2] 1 0", LOG_3_KEYS,
        TWO_VALUES, NO_BIAS, "i32 2"),
    ROW("the default scale", "attention", "f32[1,1,1,2] 1 3", 8, "f32[1,1,1,2] 1.41421356 0",
        LOG_3_KEYS, TWO_VALUES, NO_BIAS, "i32 2"),
    ROW("scores past exp's range", "attention", "f32[1,1,1,2] 0 4", 0, "f32[1,1,1,2] 1e30 0",
        LOG_3_KEYS, TWO_VALUES, NO_BIAS, "i32 2"),
    ROW("a bias", "attention", "f32[1,1,1,2] 2 -2", 0, ONE_QUERY, KEYS, VALUES, "f32 7 7 -inf -1e9",
        ALL),
    ROW("the least float hides nothing by itself", "attention", "f32[1,1,1,2] 8 -8", 0, ONE_QUERY,
        KEYS, VALUES, "f32[] -3.4028234e38", ALL),
    ROW("no key is seen", "attention", "f32[1,1,1,2] 0", 0, ONE_QUERY, KEYS, VALUES, "f32[] -inf",
        ALL),
    ROW("NaN in one query", "attention", "f32[1,1,2,2] nan nan 8 -8", 0, "f32[1,1,2,2] nan 0 0 0",
        KEYS, VALUES, NO_BIAS, ALL),
    ROW("queries come last", "attention causal=true", "f32[1,1,2,2] 4 -4 8 -8", 1, TWO_QUERIES,
        KEYS, VALUES, NO_BIAS, ALL),
    ROW("queries come first", "attention causal=true query_offset=0", "f32[1,1,2,2] 1 -1 2 -2", 0,
        TWO_QUERIES, KEYS, VALUES, NO_BIAS, ALL),
    ROW("a window includes the query", "attention causal=true window=2",
        "f32[1,1,2,2] 5.5 -5.5 14 -14", 0, TWO_QUERIES, KEYS, VALUES, NO_BIAS, ALL),
    ROW("a vast window", "attention causal=true window=9223372036854775807", "f32[1,1,1,2] 8 -8", 0,
        ONE_QUERY, KEYS, VALUES, NO_BIAS, ALL),
    ROW("a padded prompt", "attention causal=true", "f32[1,1,2,2] 1 -1 1 -1", 0, TWO_QUERIES, KEYS,
        VALUES, NO_BIAS, "i32 1"),
    ROW("NaN past the lengths", "attention", "f32[2,1,1,2] 1 2 0 0", 0, "f32[2,1,1,2] 0",
        "f32[2,1,2,2] 1 1 6*nan", "f32[2,1,2,2] 1 2 6*nan", "f32 0 nan", "i32 1 0"),
    ROW("adjacent heads share a group", "attention", "f32[1,4,1,2] 1 2 1 2 3 4 3 4", 0,
        "f32[1,4,1,2] 0", "f32[1,2,1,2] 1", "f32[1,2,1,2] 1 2 3 4", NO_BIAS, "i32 1"),
    DEFERS("a length past the keys", "attention", CLARION_ERR_INDEX, "f32[1,1,1,2] 0", ONE_QUERY,
           KEYS, VALUES, NO_BIAS, "i32 5"),
    DEFERS("a negative length", "attention", CLARION_ERR_INDEX, "f32[1,1,1,2] 0", ONE_QUERY, KEYS,
           VALUES, NO_BIAS, "i32 -1"),
};

/* These would need programs of their own, or go to the rule. */
static const example other_forms[] = {
    ROW("true takes part", "attention", "f32[1,1,1,2] 14 -14", 0, ONE_QUERY, KEYS, VALUES,
        "bool 0 0 1 1"),
    ROW("the cap comes before the bias", "attention soft_cap=3", "f32[1,1,1,2] 2 2", 0,
        "f32[1,1,1,2] 1e6 0", LOG_3_KEYS, TWO_VALUES, "f32 3 0"),
    ROW("products stay f32", "attention", "f16[1,1,1,1] 2", 0, "f16[1,1,1,1] 6e4",
        "f16[1,1,2,1] 5e4 6e4", "f16[1,1,2,1] 1 2"),
    ROW("a head past the kernels' limit", "attention", "f32[1,1,1,2] 2 2", 0, "f32[1,1,1,513] 0",
        "f32[1,1,2,513] 1", TWO_VALUES),
    ROW("no keys", "attention", "f32[1,1,1,2] 0", 0, ONE_QUERY, "f32[1,1,0,2]", "f32[1,1,0,2]"),
    ROW("no queries", "attention", "f32[1,1,0,2]", 0, "f32[1,1,0,2]", KEYS, VALUES),
    ROW("no new rows", "cached_attention", "f32[1,1,0,2]", 0, "f32[1,1,0,2]", "f32[1,1,0,2]",
        "f32[1,1,0,2]", KEYS, VALUES),
    ROW("a short mask", "cached_attention", "f32[1,1,1,2] 3 -3", 0, ONE_QUERY, ONE_QUERY,
        "f32[1,1,1,2] 5 -5", KEYS, VALUES, "bool 1 0 1", "i64 3"),
    DEFERS("a length past a short mask", "cached_attention", CLARION_ERR_INDEX, "f32[1,1,1,2] 0",
           ONE_QUERY, ONE_QUERY, ONE_QUERY, KEYS, VALUES, "bool 1 0 1", "i64 4"),
    DEFERS("a length past 32 bits", "attention", CLARION_ERR_INDEX, "f32[1,1,1,2] 0", ONE_QUERY,
           KEYS, VALUES, "none", "i64 4294967297"),
};

#define ATTENDED ONE_QUERY, KEYS, VALUES
#define APPENDED ONE_QUERY, ONE_QUERY, ONE_QUERY, KEYS, VALUES

static const example refusals[] = {
    REFUSED("rank 3", "attention", CLARION_ERR_SHAPE, "f32[1,1,2] 0", KEYS, VALUES),
    REFUSED("groups that do not divide", "attention", CLARION_ERR_SHAPE, "f32[1,3,1,2] 0",
            "f32[1,2,1,2] 0", "f32[1,2,1,2] 0"),
    REFUSED("no groups", "attention", CLARION_ERR_SHAPE, ONE_QUERY, "f32[1,0,1,2]", "f32[1,0,1,2]"),
    REFUSED("unlike heads", "attention", CLARION_ERR_SHAPE, "f32[1,1,1,3] 0", KEYS, VALUES),
    REFUSED("fewer values than keys", "attention", CLARION_ERR_SHAPE, ONE_QUERY, KEYS, TWO_VALUES),
    REFUSED("a short mask", "attention", CLARION_ERR_SHAPE, ATTENDED, "bool 1 1", "i32 2"),
    REFUSED("two lengths for one row", "attention", CLARION_ERR_SHAPE, ATTENDED, "none", "i32 1 1"),
    REFUSED("an integer mask", "attention", CLARION_ERR_DTYPE, ATTENDED, "i32[] 1"),
    REFUSED("keys wider than q", "attention", CLARION_ERR_DTYPE, "f16[1,1,1,2] 0", KEYS, VALUES),
    REFUSED("a window needs causal", "attention window=2", CLARION_ERR_VALUE, ATTENDED),
    REFUSED("a negative cap", "attention soft_cap=-1", CLARION_ERR_VALUE, ATTENDED),
    REFUSED("an infinite scale", "attention scale=inf", CLARION_ERR_VALUE, ATTENDED),
    REFUSED("a scale past f32", "attention scale=1e300", CLARION_ERR_VALUE, ATTENDED),
    REFUSED("a cap past f32", "attention soft_cap=1e300", CLARION_ERR_VALUE, ATTENDED),
    REFUSED("a cap below f32", "attention soft_cap=1e-300", CLARION_ERR_VALUE, ATTENDED),
    REFUSED("a negative offset", "attention query_offset=-2", CLARION_ERR_VALUE, ATTENDED),
    REFUSED("past the capacity", "cached_attention query_offset=4", CLARION_ERR_SHAPE, APPENDED),
    REFUSED("more keys than queries", "cached_attention", CLARION_ERR_SHAPE, ONE_QUERY, KEYS,
            VALUES, KEYS, VALUES),
    REFUSED("a short mask needs lengths", "cached_attention", CLARION_ERR_SHAPE, APPENDED,
            "bool 1 1"),
    REFUSED("cos without sin", "cached_attention", CLARION_ERR_VALUE, APPENDED, "none", "none",
            "f32[4,1] 1"),
};

START_TEST(result_row)
{
    for (int target = 0; target < (test_is_wide() ? TARGET_COUNT : CHEAP_COUNT); target++)
        assert_example(target, &results[_i]);
}
END_TEST

START_TEST(other_form_row)
{
    for (int target = test_is_wide() ? 0 : ON_REFERENCE; target < CHEAP_COUNT; target++)
        assert_example(target, &other_forms[_i]);
}
END_TEST

START_TEST(refusal_row)
{
    assert_example(ON_REFERENCE, &refusals[_i]);
}
END_TEST

/* Two caches of three rows, which interleave in one buffer. */
typedef struct decoder {
    clarion_device *device;
    clarion_tensor *memory, *keys, *values;
} decoder;

static decoder decoder_with(test_target target, const char *memory)
{
    decoder d = {test_device(target), tensor_of(test_device(target), memory), NULL, NULL};
    d.keys = view_of(d.memory, "1,1,3,2", "0,0,4,1", 0);
    d.values = view_of(d.memory, "1,1,3,2", "0,0,4,1", 2);
    return d;
}

/* Position p turns a head by p quarters. */
static clarion_tensor *decode(const decoder *d, const char *q, const char *k, const char *v,
                              const char *length)
{
    clarion_device *device = d->device;
    clarion_attention_params params;
    clarion_attention_params_init(&params, sizeof params);
    params.causal = true;
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_cached_attention(
        device, tensor_of(device, q), tensor_of(device, k), tensor_of(device, v), d->keys,
        d->values, NULL, tensor_of(device, length), tensor_of(device, "f32[3,1] 1 0 -1"),
        tensor_of(device, "f32[3,1] 0 1 0"), NULL, &params, &y));
    return keep(y);
}

START_TEST(tokens_are_rotated_rounded_and_appended)
{
    decoder d = decoder_with(_i, "f16[12] nan");
    /* In f16, 2049 rounds to 2048. */
    clarion_tensor *y = decode(&d, ONE_QUERY, "f32[1,1,1,2] 1 0", "f32[1,1,1,2] 2049 1", "i32 1");
    ASSERT_TENSOR(d.device, y, "f32[1,1,1,2] 2048 1", 0);
    /* Turned, the query is (0, 1000), and so sees the new key alone. */
    y = decode(&d, "f32[1,1,1,2] 1000 0", "f32[1,1,1,2] 1 0", "f32[1,1,1,2] 5 6", "i32 2");
    ASSERT_TENSOR(d.device, y, "f32[1,1,1,2] 5 6", 0);
    ASSERT_TENSOR(d.device, d.memory, "f16 1 0 2048 1 0 1 5 6 4*nan", 0);
}
END_TEST

START_TEST(full_cache_is_left_as_it_is)
{
    decoder d = decoder_with(_i, "f16[12] 7");
    clarion_tensor *y = decode(&d, ONE_QUERY, ONE_QUERY, ONE_QUERY, "i32 4");
    ASSERT_FAILS(clarion_device_sync(d.device), CLARION_ERR_INDEX,
                 "cached_attention: a length is 4, but there is room for 3 keys");
    ASSERT_TENSOR(d.device, y, "f32[1,1,1,2] 0", 0);
    ASSERT_TENSOR(d.device, d.memory, "f16[12] 7", 0);
}
END_TEST

/* Only an output's own input is updated in place, so each of these needs a temporary. */
START_TEST(caches_may_change_places)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *keys = tensor_of(device, "f32[1,1,2,2] 1"),
                   *values = tensor_of(device, "f32[1,1,2,2] 2");
    clarion_tensor *inputs[] = {tensor_of(device, ONE_QUERY), tensor_of(device, "f32[1,1,1,2] 3"),
                                tensor_of(device, "f32[1,1,1,2] 4"), keys, values};
    clarion_tensor *outputs[] = {NULL, values, keys};
    ASSERT_OK(
        run_op(device, "cached_attention", inputs, COUNT_OF(inputs), outputs, COUNT_OF(outputs)));
    ASSERT_TENSOR(device, outputs[0], "f32[1,1,1,2] 3", 0);
    ASSERT_TENSOR(device, values, "f32[1,1,2,2] 1 1 3 3", 0);
    ASSERT_TENSOR(device, keys, "f32[1,1,2,2] 2 2 4 4", 0);
}
END_TEST

/* The keys are split, and in the first row of the batch most splits are empty. */
START_TEST(long_context_with_unequal_lengths)
{
    enum { KEY_COUNT = 3000 };
    static const int64_t query_counts[] = {1, 9};
    test_target target = _i % SCHEDULE_COUNT;
    int64_t queries = query_counts[_i / SCHEDULE_COUNT];
    verify_case c;
    begin_case(&c, target, "attention", CLARION_F32, LAYOUT_DENSE, 0);
    case_set_bool(&c, "causal", true);
    fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){4, {3, 1, queries, 2}}), -4, 4);
    for (int i = 0; i < 2; i++)
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){4, {3, 1, KEY_COUNT, 2}}), -1, 1);
    fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){1, {KEY_COUNT}}), -1, 1);
    host_tensor *lengths = case_add_input(&c, CLARION_I32, &(shape){1, {3}});
    for (int i = 0; i < 3; i++)
        host_set_real(lengths, i, (double[]){5, KEY_COUNT, 1025}[i]);
    assert_case(target, &c);
}
END_TEST

/* The rule takes these queries in two chunks. */
START_TEST(rule_in_chunks)
{
    enum { LENGTH = 2100 };
    verify_case c;
    begin_case(&c, ON_RULES, "attention", CLARION_F32, LAYOUT_DENSE, 0);
    case_set_bool(&c, "causal", true);
    for (int i = 0; i < 3; i++)
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){4, {1, 1, LENGTH, 1}}), -2, 2);
    fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){2, {LENGTH, LENGTH}}), -2, 2);
    assert_case(ON_RULES, &c);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("attention");
    TCase *values = test_case_add(suite, "values");
    ADD_TABLE_TEST(values, result_row, results);
    ADD_TABLE_TEST(values, other_form_row, other_forms);
    ADD_TABLE_TEST(values, refusal_row, refusals);
    TCase *cache = test_case_add(suite, "cache");
    tcase_add_loop_test(cache, tokens_are_rotated_rounded_and_appended, 0, CHEAP_COUNT);
    tcase_add_loop_test(cache, full_cache_is_left_as_it_is, 0, CHEAP_COUNT);
    tcase_add_loop_test(cache, caches_may_change_places, test_is_wide() ? 0 : ON_REFERENCE,
                        CHEAP_COUNT);
    TCase *lengths = test_case_add(suite, "long");
    tcase_add_loop_test(lengths, long_context_with_unequal_lengths, 0, 2 * SCHEDULE_COUNT);
    if (test_is_wide())
        tcase_add_test(lengths, rule_in_chunks);
    return suite;
}
