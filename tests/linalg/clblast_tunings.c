/* GEMMs by CLBlast under tunings that its database has for GPUs. */
#include <clarion/opencl.h>
#include <clblast_c.h>
#include <string.h>

#include "linalg/gemms.h"

/* clang-format off */
static const char *parameter_names[] = {
    "GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB", "NDIMC", "NWG", "SA", "SB",
    "STRM", "STRN", "VWM", "VWN",
};

/* Each takes CLBlast many seconds to compile, so all but the first are left to the wide sweep. */
static const struct tuning {
    const char *gpu;
    size_t xgemm[COUNT_OF(parameter_names)];
    bool may_be_retired; /* Before 1.6.3, GEMMK=1 with MWG != NWG launches the wrong grid. */
} tunings[] = {
    {"Intel HD 6000", {1, 4, 1, 1, 8, 8, 64, 8, 8, 64, 0, 0, 0, 0, 4, 4}},
    {"Mali-G615", {1, 4, 1, 1, 4, 4, 16, 4, 4, 16, 0, 0, 0, 0, 2, 2}},
    {"Mali-G610", {1, 2, 1, 1, 8, 8, 64, 8, 8, 32, 0, 0, 0, 0, 2, 2}, true},
    {"Arc A750", {1, 16, 1, 1, 16, 16, 64, 8, 8, 64, 0, 0, 0, 0, 2, 8}},
};

/* All are past LEAST_INDIRECT_SIZE cubed. */
enum { LEAST_INDIRECT_SIZE = 128 };
static const trial gemms[] = {
    GEMM("K = 197", {{"3,197,197"}, {"3,197,64"}}, {"3,197,64"}),
    GEMM("K = 198", {{"3,197,198"}, {"3,198,64"}}, {"3,197,64"}),
    GEMM("K = 199", {{"3,197,199"}, {"3,199,64"}}, {"3,197,64"}),
    GEMM("K = 200", {{"3,197,200"}, {"3,200,64"}}, {"3,197,64"}),
    GEMM("b transposed", {{"2,197,65"}, {"2,65,197", "12805,1,65"}}, {"2,197,197"}),
    GEMM("whole tiles", {{"2,128,192"}, {"2,192,128"}}, {"2,128,128"}),
    GEMM("one matrix", {{"197,197"}, {"197,75"}}, {"197,75"}),
};
/* clang-format on */

static int gemms_by_clblast;

static void count_gemms(void *user, clarion_log_level level, const char *text)
{
    (void)user, (void)level;
    gemms_by_clblast += strstr(text, "CLBlast multiplies") != NULL;
}

static void override_tuning(clarion_device *device, const struct tuning *t)
{
    cl_device_id id = NULL;
    ASSERT_OK(clarion_opencl_device_get_queue(device, NULL, &id, NULL));
    ck_assert_int_eq(CLBlastOverrideParameters(id, "Xgemm", CLBlastPrecisionSingle,
                                               COUNT_OF(parameter_names), parameter_names,
                                               t->xgemm),
                     CLBlastSuccess);
    ck_assert_int_eq(CLBlastOverrideParameters(id, "GemmRoutine", CLBlastPrecisionSingle, 1,
                                               (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"},
                                               (size_t[]){LEAST_INDIRECT_SIZE}),
                     CLBlastSuccess);
}

/* Each tuning has a context of its own, since that remembers the trials. */
START_TEST(gpu_tuning)
{
    const struct tuning *t = &tunings[_i];
    clarion_device *device;
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){"gemm=clblast", NULL}, &device));
    override_tuning(device, t);
    gemms_by_clblast = 0;
    clarion_log_set(count_gemms, NULL, CLARION_LOG_DEBUG);
    for (size_t i = 0; i < COUNT_OF(gemms); i++) {
        clarion_message why;
        message_set(&why, "%s, tuned for %s", gemms[i].why, t->gpu);
        trial named = gemms[i];
        named.why = why.text;
        assert_trial(device, test_device(ON_REFERENCE), &named);
    }
    clarion_device_release(device);
    if (!t->may_be_retired)
        ck_assert_int_eq(gemms_by_clblast, COUNT_OF(gemms));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("CLBlast's tunings");
    tcase_add_loop_test(test_case_add(suite, "tunings"), gpu_tuning, 0,
                        test_is_wide() ? (int)COUNT_OF(tunings) : 1);
    return suite;
}
