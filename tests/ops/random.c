/* The random stream, its distributions, and dropout. */
#include <math.h>

#include "harness/harness.h"
#include "reference/philox.h"

/* From kat_vectors, in D. E. Shaw Research's Random123. */
static const struct known_answer {
    philox_block counter;
    uint64_t key;
    philox_block wanted;
} known_answers[] = {
    {{{0, 0, 0, 0}}, 0, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}}},
    {{{0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff}},
     0xffffffffffffffff,
     {{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}}},
    {{{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
     0x299f31d0a4093822,
     {{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}},
};

START_TEST(philox_gives_its_published_answers)
{
    const struct known_answer *known = &known_answers[_i];
    philox_block got = philox(known->counter, known->key);
    ck_assert_mem_eq(got.words, known->wanted.words, sizeof got.words);
}
END_TEST

/* The counter carries into its second word, and into its third, in the middle of a vector. */
START_TEST(every_target_draws_that_stream)
{
    static const uint64_t offsets[] = {0, UINT32_MAX - 4, UINT64_MAX - 4};
    const uint64_t seed = 0xf99f31d0a4093822;
    const int64_t count = 203;
    clarion_device *d = test_device(_i);
    for (size_t k = 0; k < COUNT_OF(offsets); k++) {
        clarion_tensor *u = NULL;
        ASSERT_OK(clarion_uniform(d, &count, 1, CLARION_F32, 0, 1, seed, offsets[k], &u));
        host_tensor got = read_tensor(d, keep(u));
        philox_block counter = {{(uint32_t)offsets[k], (uint32_t)(offsets[k] >> 32)}};
        for (int64_t i = 0; i < count; i++) {
            if (host_real(&got, i) != (philox(counter, seed).words[i % 4] >> 8) * 0x1p-24)
                ck_abort_msg("element %d at offset %zu is wrong", (int)i, k);
            if (i % 4 == 3 && ++counter.words[0] == 0 && ++counter.words[1] == 0)
                counter.words[2]++;
        }
    }
}
END_TEST

/* Seed 0 draws the first known answer: U is 0x6627e8, 0xe169c5, 0xbc57ac and 0x9b00db, over 2^24.
 */
#define FIRST_U "0.39904642105102539"
#define FOUR "f32 1 2 3 4"

static const example results[] = {
    ROW("p is the chance of 0", "bernoulli_mask shape=4 p=0.7 seed=0", "f32 0 1 1 0", 0, NULL),
    ROW("U = p is kept", "bernoulli_mask shape= seed=0 p=" FIRST_U, "f32[] 1", 0, NULL),
    ROW("p is not rounded to f32", "bernoulli_mask shape= seed=0 p=0.399046422", "f32[] 0", 0,
        NULL),
    ROW("p = 0", "bernoulli_mask shape=999 p=0 seed=1", "f32[999] 1", 0, NULL),
    ROW("p = 1", "bernoulli_mask shape=999 p=1 seed=1", "f32[999] 0", 0, NULL),
    ROW("empty", "uniform shape=3,0 seed=1", "f32[3,0]", 0, NULL),
    ROW("a range", "uniform shape=2 low=-16777216 high=0 seed=0", "f32 -10082328 -2004539", 0,
        NULL),
    ROW("never high", "uniform shape=999 low=16777215 high=16777216 seed=1", "f32[999] 16777215", 0,
        NULL),
    ROW("one point", "uniform shape=9 low=-2 high=-2 seed=1", "f32[9] -2", 0, NULL),
    ROW("Box-Muller", "normal shape=3 mean=10 std=2 seed=0", "f32 11.4758513 8.62313269 7.42796166",
        8, NULL),
    ROW("no spread", "normal shape=9 mean=3 std=0 seed=1", "f32[9] 3", 0, NULL),
    ROW("upscaled", "dropout p=0.75 seed=0", "f32 0 8 0 0", 0, FOUR),
    ROW("not scaled", "dropout p=0.5 mode=downscale_in_infer seed=0", "f32 0 2 3 4", 0, FOUR),
    ROW("dropped is +0", "dropout p=0.8 seed=0", "f32 0 -inf 0 0", 0, "f32 nan -inf inf -1"),
    ROW("p = 1", "dropout p=1 seed=0", "f32[4] 0", 0, "f32 nan -inf inf -1"),
    ROW("p = 0", "dropout p=0 seed=0", "f32 -0.0 nan", 0, "f32 -0.0 nan"),
    ROW("inference", "dropout p=0.75 is_test=true", FOUR, 0, FOUR),
    ROW("inference", "dropout p=0.75 is_test=true mode=downscale_in_infer", "f32 0.25 0.5 0.75 1",
        0, FOUR),
    ROW("a select", "dropout_backward p=0.75", "f32 0 8 0 -4", 0, "u8 0 1 0 255",
        "f32 nan 2 -inf -1"),
    ROW("not scaled", "dropout_backward mode=downscale_in_infer", "f32 0 2", 0, "u8 0 1",
        "f32 1 2"),
    ROW("p = 1", "dropout_backward p=1", "f32 0 0", 0, "u8 0 1", "f32 1 2"),
};

static const example on_the_host[] = {
    ROW("never high", "uniform shape=999 dtype=f16 low=2047 high=2048 seed=1", "f16[999] 2047", 0,
        NULL),
    ROW("never high", "uniform shape=999 dtype=bf16 low=-256 high=-255 seed=1", "bf16[999] -256", 0,
        NULL),
    ROW("a bool mask", "dropout_backward", "f16 0 4", 0, "bool 0 1", "f16 1 2"),
    REFUSED("p below 0", "bernoulli_mask shape=1 p=-0.1 seed=0", CLARION_ERR_VALUE, NULL),
    REFUSED("p is NaN", "bernoulli_mask shape=0 p=nan seed=0", CLARION_ERR_VALUE, NULL),
    REFUSED("no seed", "uniform shape=1", CLARION_ERR_VALUE, NULL),
    REFUSED("integers", "uniform shape=1 dtype=i32 seed=0", CLARION_ERR_DTYPE, NULL),
    REFUSED("negative", "uniform shape=-1 seed=0", CLARION_ERR_SHAPE, NULL),
    REFUSED("out of order", "uniform shape=1 low=1 high=0 seed=0", CLARION_ERR_VALUE, NULL),
    REFUSED("past f16", "uniform shape=1 dtype=f16 high=1e5 seed=0", CLARION_ERR_VALUE, NULL),
    REFUSED("too far apart", "uniform shape=1 low=-3e38 high=3e38 seed=0", CLARION_ERR_VALUE, NULL),
    REFUSED("negative", "normal shape=1 std=-1 seed=0", CLARION_ERR_VALUE, NULL),
    REFUSED("p above 1", "dropout p=1.5 is_test=true", CLARION_ERR_VALUE, FOUR),
    REFUSED("no seed", "dropout", CLARION_ERR_VALUE, FOUR),
    REFUSED("integers", "dropout seed=0", CLARION_ERR_DTYPE, "i32 1"),
    REFUSED("a float mask", "dropout_backward", CLARION_ERR_DTYPE, FOUR, FOUR),
    REFUSED("another shape", "dropout_backward", CLARION_ERR_SHAPE, "u8 1", FOUR),
};

START_TEST(result)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &results[_i]);
}
END_TEST

START_TEST(dtype_or_refusal)
{
    assert_example(ON_REFERENCE, &on_the_host[_i]);
    assert_example(ON_REFERENCE_RULES, &on_the_host[_i]);
}
END_TEST

/* Each quartile holds a quarter of the draws, within five standard deviations. */
START_TEST(normal_has_its_distribution)
{
    const int64_t count = 40000;
    const double quartile = 0.6744897501960817;
    clarion_device *d = test_device(_i);
    clarion_tensor *x = NULL;
    ASSERT_OK(clarion_normal(d, &count, 1, CLARION_F32, -3, 2, 7, 0, &x));
    host_tensor got = read_tensor(d, keep(x));
    double tallies[4] = {0};
    for (int64_t i = 0; i < count; i++) {
        double z = (host_real(&got, i) + 3) / 2;
        tallies[(z > -quartile) + (z > 0) + (z > quartile)]++;
    }
    for (size_t i = 0; i < COUNT_OF(tallies); i++)
        ck_assert_double_eq_tol(tallies[i], (double)count / 4, 5 * sqrt((double)count * 3 / 16));
}
END_TEST

START_TEST(dropout_follows_bernoulli_mask_in_row_major_order)
{
    clarion_device *d = test_device(_i);
    clarion_tensor *x = view_of(tensor_of(d, "f32[35] 1"), "5,7", "1,5", 0);
    clarion_tensor *ones = NULL, *mask = NULL, *dx = NULL;
    clarion_dropout_params params;
    clarion_dropout_params_init(&params, sizeof params);
    params.seed = 5;
    params.offset = 6;
    ASSERT_OK(clarion_bernoulli_mask(d, clarion_tensor_shape(x), 2, CLARION_F32, 0.5, 5, 6, &ones));
    ASSERT_OK(clarion_dropout(d, x, &params, &x, &mask));
    ASSERT_OK(clarion_dropout_backward(d, keep(mask), keep(ones), 0.5, params.mode, &dx));

    const host_tensor wanted = read_tensor(d, ones);
    const host_tensor got[] = {read_tensor(d, mask), read_tensor(d, x), read_tensor(d, keep(dx))};
    for (size_t k = 0; k < COUNT_OF(got); k++)
        for (int64_t i = 0; i < wanted.count; i++)
            ck_assert(host_real(&got[k], i) == host_real(&wanted, i) * (k == 0 ? 1 : 2));
}
END_TEST

START_TEST(dropout_parameters_have_defaults)
{
    clarion_device *d = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(d, FOUR);
    clarion_tensor *y = NULL, *mask = NULL;
    ASSERT_OK(clarion_dropout(d, x, NULL, &y, NULL));
    ASSERT_TENSOR(d, keep(y), "f32 0 4 6 8", 0);

    clarion_dropout_params params = {offsetof(clarion_dropout_params, is_test), 0.75, .is_test = 1};
    ASSERT_OK(clarion_dropout(d, x, &params, &y, NULL));
    ASSERT_TENSOR(d, y, "f32 0 8 0 0", 0);
    params.size = sizeof params;
    ASSERT_OK(clarion_dropout(d, x, &params, &y, &mask));
    ASSERT_TENSOR(d, y, FOUR, 0);
    ck_assert_ptr_null(mask);
}
END_TEST

START_TEST(no_dtype_means_f32)
{
    clarion_device *d = test_device(ON_REFERENCE);
    clarion_tensor *mask = NULL, *uniform = NULL, *normal = NULL;
    ASSERT_OK(clarion_bernoulli_mask(d, NULL, 0, CLARION_DTYPE_NONE, 0, 0, 0, &mask));
    ASSERT_TENSOR(d, keep(mask), "f32[] 1", 0);
    ASSERT_OK(clarion_uniform(d, NULL, 0, CLARION_DTYPE_NONE, 0, 1, 0, 0, &uniform));
    ASSERT_TENSOR(d, keep(uniform), "f32[] " FIRST_U, 0);
    ASSERT_OK(clarion_normal(d, NULL, 0, CLARION_DTYPE_NONE, 3, 0, 0, 0, &normal));
    ASSERT_TENSOR(d, keep(normal), "f32[] 3", 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("random");
    TCase *tables = test_case_add(suite, "tables");
    ADD_TABLE_TEST(tables, philox_gives_its_published_answers, known_answers);
    ADD_TABLE_TEST(tables, result, results);
    ADD_TABLE_TEST(tables, dtype_or_refusal, on_the_host);

    TCase *calls = test_case_add(suite, "calls");
    tcase_add_loop_test(calls, every_target_draws_that_stream, 0, TARGET_COUNT);
    tcase_add_loop_test(calls, normal_has_its_distribution, 0, NATIVE_COUNT);
    tcase_add_loop_test(calls, dropout_follows_bernoulli_mask_in_row_major_order, 0, CHEAP_COUNT);
    tcase_add_test(calls, dropout_parameters_have_defaults);
    tcase_add_test(calls, no_dtype_means_f32);
    return suite;
}
