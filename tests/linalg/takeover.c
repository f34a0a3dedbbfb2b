/*
 * Our kernels take over from a CLBlast that fails or is wrong. This program exports its own
 * versions of two routines, which the plugin then calls in place of the library's.
 */
#include <clblast_c.h>
#include <string.h>

#include "linalg/gemms.h"

static CLBlastStatusCode answer;
static int calls, batched_calls;
static size_t first_sizes[3];

/* They compute nothing. */
CLARION_API CLBlastStatusCode CLBlastSgemmWithTempBuffer(
    const CLBlastLayout order, const CLBlastTranspose a_transpose,
    const CLBlastTranspose b_transpose, const size_t m, const size_t n, const size_t k,
    const float alpha, cl_mem a_buffer, const size_t a_offset, const size_t a_ld, cl_mem b_buffer,
    const size_t b_offset, const size_t b_ld, const float beta, cl_mem c_buffer,
    const size_t c_offset, const size_t c_ld, cl_command_queue *queue, cl_event *event,
    cl_mem temp_buffer)
{
    (void)order, (void)a_transpose, (void)b_transpose, (void)alpha;
    (void)a_buffer, (void)a_offset, (void)a_ld, (void)b_buffer, (void)b_offset, (void)b_ld;
    (void)beta, (void)c_buffer, (void)c_offset, (void)c_ld, (void)queue, (void)event;
    (void)temp_buffer;
    if (calls++ == 0)
        memcpy(first_sizes, (size_t[]){m, n, k}, sizeof first_sizes);
    return answer;
}

CLARION_API CLBlastStatusCode CLBlastSgemmStridedBatched(
    const CLBlastLayout order, const CLBlastTranspose a_transpose,
    const CLBlastTranspose b_transpose, const size_t m, const size_t n, const size_t k,
    const float alpha, cl_mem a_buffer, const size_t a_offset, const size_t a_ld,
    const size_t a_stride, cl_mem b_buffer, const size_t b_offset, const size_t b_ld,
    const size_t b_stride, const float beta, cl_mem c_buffer, const size_t c_offset,
    const size_t c_ld, const size_t c_stride, const size_t batch_count, cl_command_queue *queue,
    cl_event *event)
{
    (void)order, (void)a_transpose, (void)b_transpose, (void)m, (void)n, (void)k, (void)alpha;
    (void)a_buffer, (void)a_offset, (void)a_ld, (void)a_stride, (void)b_buffer, (void)b_offset;
    (void)b_ld, (void)b_stride, (void)beta, (void)c_buffer, (void)c_offset, (void)c_ld;
    (void)c_stride, (void)batch_count, (void)queue, (void)event;
    batched_calls++;
    return answer;
}

static const struct fault {
    const char *logged;
    CLBlastStatusCode answer;
    int calls; /* In four products. A second lack of memory in a row skips the third. */
} faults[] = {
    {"on this device: a trial product of f32 matrices", CLBlastSuccess, 1},
    {"on this device: Gemm failed with status -54", CLBlastInvalidLocalThreadsTotal, 1},
    {"for now: Gemm failed with status -4", CLBlastTempBufferAllocFailure, 3},
    {"for now: Gemm failed with status -5", CLBlastOpenCLOutOfResources, 3},
    {"for now: Gemm failed with status -6", CLBlastOpenCLOutOfHostMemory, 3},
    {"for now: Gemm failed with status -2039", CLBlastUnexpectedError, 3},
};

static clarion_message warnings;

static void keep_warning(void *user, clarion_log_level level, const char *text)
{
    (void)user, (void)level;
    message_append(&warnings, "%s\n", text);
}

/* Each test has a context of its own, since that remembers a failure. */
static clarion_device *open_failing(CLBlastStatusCode code)
{
    answer = code;
    calls = batched_calls = 0;
    warnings.text[0] = '\0';
    clarion_log_set(keep_warning, NULL, CLARION_LOG_WARNING);
    clarion_device *device;
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){"gemm=clblast", NULL}, &device));
    return device;
}

START_TEST(takeover)
{
    const struct fault *fault = &faults[_i];
    clarion_device *device = open_failing(fault->answer);
    for (int i = 0; i < 4; i++)
        assert_trial(device, test_device(ON_REFERENCE), &blas_gemms[0]);
    clarion_device_release(device);
    ck_assert_msg(strstr(warnings.text, fault->logged), "the log has: %s", warnings.text);
    ck_assert_int_eq(calls, fault->calls);
}
END_TEST

START_TEST(a_trial_has_odd_unequal_sizes)
{
    clarion_device *device = open_failing(CLBlastSuccess);
    assert_trial(device, test_device(ON_REFERENCE), &blas_gemms[0]);
    clarion_device_release(device);
    for (size_t i = 0; i < COUNT_OF(first_sizes); i++) {
        ck_assert_uint_eq(first_sizes[i] % 2, 1);
        ck_assert_uint_ne(first_sizes[i], first_sizes[(i + 1) % COUNT_OF(first_sizes)]);
    }
}
END_TEST

/* The batched routine fails its trial, and the plain one still gets its own. Neither gets more. */
START_TEST(a_failed_trial_retires_one_routine)
{
    static const trial batch = GEMM("a batch", {{"3,9,11"}, {"3,11,13"}}, {"3,9,13"});
    clarion_device *device = open_failing(CLBlastSuccess);
    for (int i = 0; i < 2; i++)
        assert_trial(device, test_device(ON_REFERENCE), &batch);
    clarion_device_release(device);
    ck_assert_int_eq(batched_calls, 1);
    ck_assert_int_eq(calls, 1);
}
END_TEST

static const char *gemm_setting(const char *option, clarion_device **device)
{
    ASSERT_OK(clarion_device_open(NULL, (const char *[]){option, NULL}, device));
    const clarion_setting *setting;
    for (size_t i = 0; (setting = clarion_device_get_setting(*device, i)); i++)
        if (strcmp(setting->name, "gemm") == 0)
            return setting->value;
    return "";
}

START_TEST(the_option)
{
    clarion_device *devices[3];
    ck_assert_str_eq(gemm_setting("gemm=own", &devices[0]), "own");
    ck_assert_str_eq(gemm_setting("gemm=clblast", &devices[1]), "clblast");
    bool is_cpu = clarion_device_get_info(devices[0])->kind == CLARION_DEVICE_CPU;
    ck_assert_str_eq(gemm_setting("gemm=auto", &devices[2]), is_cpu ? "own" : "clblast");
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        clarion_device_release(devices[i]);
    ASSERT_FAILS(clarion_device_open(NULL, (const char *[]){"gemm=fast", NULL}, devices),
                 CLARION_ERR_VALUE, "auto, clblast or own");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("CLBlast's faults");
    TCase *test_case = test_case_add(suite, "takeover");
    ADD_TABLE_TEST(test_case, takeover, faults);
    tcase_add_test(test_case, a_trial_has_odd_unequal_sizes);
    tcase_add_test(test_case, a_failed_trial_retires_one_routine);
    tcase_add_test(test_case, the_option);
    return suite;
}
