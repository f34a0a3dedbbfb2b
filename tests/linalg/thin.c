/* The gpu schedule's kernel for a few rows: each count of rows, each way of storing B, and split-K.
 */
#include "linalg/gemms.h"

/* clang-format off */
static const trial products[] = {
    GEMM("2 rows", {{"2,67"}, {"67,23"}}, {"2,23"}),
    GEMM("4 rows, B along K", {{"4,67"}, {"67,23", "1,67"}}, {"4,23"}),
    GEMM("5 rows", {{"5,67"}, {"67,23"}}, {"5,23"}),
    GEMM("9 rows", {{"9,67"}, {"67,23"}}, {"9,23"}),
    GEMM("16 rows", {{"16,67"}, {"67,23"}}, {"16,23"}),
    GEMM("more rows than terms", {{"13,2"}, {"2,230"}}, {"13,230"}),
    GEMM("16 aligned rows, B along K", {{"16,64"}, {"64,24", "1,64"}}, {"16,24"}),
    GEMM("no adjacent elements", {{"3,67", "2,7"}, {"67,23", "-50,2", 3300}}, {"3,23", "-70,3", 140}),
    GEMM("a batch", {{"2,3,3,35"}, {"3,35,9"}}, {"2,3,3,9"}),
    /* These are split on any device, since no thread takes more than 512 terms. */
    GEMM("a long row", {{"140003"}, {"140003,3"}}, {"3"}),
    GEMM("a long batch, B along K", {{"2,3,140003"}, {"2,140003,5", "700015,1,140003"}}, {"2,3,5"}),
    {"a long sum with an epilogue", "linear activation=relu",
     {{"3,140003"}, {"9,140003", "1,9"}, {"9"}, {"3,9"}}, {"3,9"}},
};

/* Each takes a program of its own. */
static const trial other_dtypes[] = {
    GEMM("an f16 row, in vectors of 8", {{"2051"}, {"2051,1101"}}, {"1101"}, .weight_dtype = CLARION_F16),
    GEMM("a bf16 row, in aligned vectors of 8 along K", {{"2048"}, {"2048,1104", "1,2048"}}, {"1104"},
         CLARION_BF16),
    GEMM("f16 rows", {{"11,68"}, {"68,24"}}, {"11,24"}, CLARION_F16),
    GEMM("f64", {{"7,67"}, {"67,23", "1,67"}}, {"7,23"}, CLARION_F64),
    GEMM("i32", {{"7,67"}, {"67,23"}}, {"7,23"}, CLARION_I32),
    GEMM("i64", {{"3,67"}, {"67,23", "1,67"}}, {"3,23"}, CLARION_I64),
    GEMM("c64", {{"3,67"}, {"67,23"}}, {"3,23"}, CLARION_C64),
};
/* clang-format on */

static clarion_device *device;

/* This profile has the registers for 16 rows. */
static void open_device(void)
{
    const char *const options[] = {"schedule=gpu", "gemm=own", "profile=amd-rdna", NULL};
    ASSERT_OK(clarion_device_open(NULL, options, &device));
}

static void close_device(void)
{
    clarion_device_release(device);
}

START_TEST(product)
{
    assert_trial(device, test_device(ON_REFERENCE), &products[_i]);
}
END_TEST

START_TEST(other_dtype)
{
    assert_trial(device, test_device(ON_REFERENCE), &other_dtypes[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("thin products");
    TCase *thin = test_case_add(suite, "thin");
    tcase_add_unchecked_fixture(thin, open_device, close_device);
    ADD_TABLE_TEST(thin, product, products);
    tcase_add_loop_test(thin, other_dtype, 0, test_is_wide() ? (int)COUNT_OF(other_dtypes) : 1);
    return suite;
}
