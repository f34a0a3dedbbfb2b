/* GEMMs by CLBlast, and the hazards that it is kept from. */
#include <string.h>

#include "linalg/gemms.h"

/* clang-format off */

/* These reach its kernel for large matrices. None needs padding, and a is transposed so that
 * neither factor needs a copy: there the batched routine would drop offsets and strides. */
#define LARGE_A "2,1024,1024", "1048576,1,1024"
static const trial large_gemms[] = {
    GEMM("b broadcast", {{LARGE_A}, {"1024,1024"}}, {"2,1024,1024"}),
    GEMM("a broadcast", {{"1024,1024", "1,1024"}, {"2,1024,1024"}}, {"2,1024,1024"}),
    GEMM("an offset", {{LARGE_A}, {"2,1024,1024", NULL, 1024}}, {"2,1024,1024"}),
    GEMM("packed", {{LARGE_A}, {"2,1024,1024"}}, {"2,1024,1024"}),
};

/* Each dtype takes CLBlast many seconds to compile, so these are left to the wide sweep. */
static const trial other_dtypes[] = {
    GEMM("c64", {{"9,11", NULL, 1}, {"11,13"}}, {"9,13"}, CLARION_C64),
    GEMM("c64, batched", {{"2,9,11"}, {"2,11,13", "143,1,11"}}, {"2,9,13"}, CLARION_C64),
    GEMM("f64", {{"9,11", NULL, 1}, {"11,13"}}, {"9,13"}, CLARION_F64),
    GEMM("f64, batched", {{"2,9,11"}, {"2,11,13"}}, {"2,9,13"}, CLARION_F64),
    GEMM("c128", {{"9,11", NULL, 1}, {"11,13"}}, {"9,13"}, CLARION_C128),
    GEMM("c128, batched", {{"2,9,11"}, {"2,11,13"}}, {"2,9,13"}, CLARION_C128),
};

static const trial beyond_clblast[] = {
    GEMM("reversed rows", {{"9,20", "-20,1", 160}, {"20,19"}}, {"9,19"}),
    GEMM("repeated rows", {{"9,20", "0,1"}, {"20,19"}}, {"9,19"}),
    GEMM("a long sum", {{"2,4097"}, {"4097,3"}}, {"2,3"}),
    GEMM("integers", {{"13,37"}, {"37,70"}}, {"13,70"}, CLARION_I32),
    GEMM("f16", {{"13,530"}, {"530,70"}}, {"13,70"}, CLARION_F16),
    {"an epilogue", "linear activation=relu", {{"2,9"}, {"3,9"}, {"3"}}, .output = {"2,3"}},
};
/* clang-format on */

static int gemms_by_clblast;

static void count_gemms(void *user, clarion_log_level level, const char *text)
{
    (void)user, (void)level;
    gemms_by_clblast += strstr(text, "CLBlast multiplies") != NULL;
}

static clarion_device *with_clblast;
static clarion_device *without_clblast;

static void open_devices(void)
{
    clarion_log_set(count_gemms, NULL, CLARION_LOG_DEBUG);
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){"gemm=clblast", NULL}, &with_clblast));
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){"gemm=own", NULL}, &without_clblast));
}

static void close_devices(void)
{
    clarion_device_release(with_clblast);
    clarion_device_release(without_clblast);
}

/* Each trial's output starts as NaN, which CLBlast's GEMV would keep in the rows and columns. */
static void assert_run_by(bool is_clblast, clarion_device *judge, const trial *t)
{
    if (t->dtype && !dtype_in(t->dtype, clarion_device_get_info(with_clblast)->dtypes))
        return;
    gemms_by_clblast = 0;
    assert_trial(with_clblast, judge, t);
    ck_assert_msg(gemms_by_clblast == is_clblast, "%s: CLBlast ran %d times", t->why,
                  gemms_by_clblast);
}

START_TEST(small_gemm)
{
    assert_run_by(true, test_device(ON_REFERENCE), &blas_gemms[_i]);
}
END_TEST

/* The reference would take minutes. */
START_TEST(large_gemm)
{
    assert_run_by(true, without_clblast, &large_gemms[_i]);
}
END_TEST

START_TEST(other_dtype)
{
    assert_run_by(true, test_device(ON_REFERENCE), &other_dtypes[_i]);
}
END_TEST

START_TEST(left_to_our_kernels)
{
    assert_run_by(false, test_device(ON_REFERENCE), &beyond_clblast[_i]);
}
END_TEST

/* CLBlast refuses a size of zero. */
START_TEST(k_of_zero)
{
    clarion_tensor *out = tensor_of(with_clblast, "f32[2,3] nan");
    ASSERT_OK(clarion_matmul(with_clblast, tensor_of(with_clblast, "f32[2,0]"),
                             tensor_of(with_clblast, "f32[0,3]"), CLARION_DTYPE_NONE, &out));
    ASSERT_TENSOR(with_clblast, out, "f32[2,3] 0", 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("CLBlast");
    TCase *gemms = test_case_add(suite, "gemm");
    tcase_add_unchecked_fixture(gemms, open_devices, close_devices);
    ADD_TABLE_TEST(gemms, small_gemm, blas_gemms);
    ADD_TABLE_TEST(gemms, large_gemm, large_gemms);
    if (test_is_wide())
        ADD_TABLE_TEST(gemms, other_dtype, other_dtypes);
    ADD_TABLE_TEST(gemms, left_to_our_kernels, beyond_clblast);
    tcase_add_test(gemms, k_of_zero);
    return suite;
}
