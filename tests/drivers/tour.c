/* Runs every kernel, in both schedules, on the calls marked USE_TOUR in src/verify/calls/table.c.
 */
#include <stdio.h>
#include <string.h>

#include "core/options.h"
#include "drivers/coverage.h"
#include "harness/harness.h"
#include "verify/draw.h"

/* Without a pool every buffer is new, and has no slack, so a checking driver sees all of it. */
static const char *const options[SCHEDULE_COUNT][4] = {
    {"schedule=cpu", "pool_limit=0", "gemm=own"},
    {"schedule=gpu", "pool_limit=0", "gemm=own"},
};
static clarion_device *devices[SCHEDULE_COUNT];

static void open_devices(void)
{
    for (int i = 0; i < SCHEDULE_COUNT; i++)
        ASSERT_OK(clarion_device_open(NULL, options[i], &devices[i]));
}

static void close_devices(void)
{
    for (int i = 0; i < SCHEDULE_COUNT; i++)
        clarion_device_release(devices[i]);
}

static void fill(verify_case *c, const host_tensor *t)
{
    fill_uniform(c, t, 0, 3);
}

START_TEST(call_is_right)
{
    test_target target = _i / call_row_count(USE_TOUR);
    verify_case c;
    begin_row_case(&c, devices[target], call_row_at(USE_TOUR, _i % call_row_count(USE_TOUR)), fill);

    verifier v = {.device = devices[target], .reference = test_device(ON_REFERENCE)};
    clarion_message failure;
    bool passed = verify_case_passes(&v, &c, &failure);
    case_end(&c);
    ck_assert_msg(passed, "on %s: %s", test_target_name(target), failure.text);
}
END_TEST

static const example miscompiled[] = {
    ROW("a widened int is negative", "index_select", "f32 3 1", 0, "f32 1 2 3", "i32 -1 0"),
    ROW("a widened int is negative", "pow", "i64 1 0", 0, "i64 1 2", "i32 -3 -1"),
};

START_TEST(miscompiled_case_is_right)
{
    assert_example(_i % SCHEDULE_COUNT, &miscompiled[_i / SCHEDULE_COUNT]);
}
END_TEST

static const clarion_device_info *device_info(void)
{
    return clarion_device_get_info(test_device(ON_CPU_SCHEDULE));
}

/* Winograd's kernels take local memory the size of a CPU's second-level cache. */
static bool takes_winograd(void)
{
    return strstr(device_info()->platform, "Portable Computing Language");
}

static clarion_tensor *ones(clarion_device *device, const int64_t sizes[4])
{
    clarion_tensor *t = NULL;
    ASSERT_OK(clarion_full(device, sizes, 4, clarion_scalar_int(1), CLARION_F32, &t));
    return keep(t);
}

/* A row of the table cannot pack its weight. */
START_TEST(packed_convolution_is_right)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    int64_t side = takes_winograd() ? 26 : 3;
    clarion_conv2d_params p;
    clarion_conv2d_params_init(&p, sizeof p);
    p.layout = CLARION_NHWC;
    clarion_packed_weight *packed = NULL;
    ASSERT_OK(clarion_conv2d_pack(device, ones(device, (int64_t[]){48, 32, 3, 3}), &p, &packed));
    clarion_tensor *x = ones(device, (int64_t[]){1, side, side, 32});
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_conv2d_packed(device, x, packed, NULL, &p, NULL, &y));
    clarion_packed_weight_release(packed);
    host_tensor sums = read_tensor(device, keep(y));
    for (int64_t i = 0; i < sums.count; i++)
        ck_assert_double_eq_tol(host_real(&sums, i), 32 * 3 * 3, 288e-5);
}
END_TEST

/* llvmpipe cuts long loops short, so the cpu schedule leaves attention to its rule there. */
static bool is_out_of_reach(const char *kernel)
{
    if (strstr(kernel, "winograd"))
        return !takes_winograd();
    return strstr(device_info()->name, "llvmpipe") && strstr(kernel, "attention_") &&
           strstr(kernel, "_cpu");
}

START_TEST(every_kernel_has_run)
{
    clarion_message folder;
    clarion_message missed = {""};
    message_set(&folder, "%s/cl", environment_get("top_srcdir"));
    int count = coverage_count_kernels(folder.text, is_out_of_reach, &missed);
    ck_assert_msg(count > 0, "no kernel was found in %s", folder.text);
    ck_assert_msg(!*missed.text, "no USE_TOUR call launches these kernels:%s", missed.text);
    printf("All %d kernels have run\n", count);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("tour");
    int rows = call_row_count(USE_TOUR);
    for (int i = 0; i < SCHEDULE_COUNT; i++) {
        TCase *schedule = test_case_add(suite, i == ON_CPU_SCHEDULE ? "cpu" : "gpu");
        tcase_add_unchecked_fixture(schedule, open_devices, close_devices);
        tcase_add_loop_test(schedule, call_is_right, i * rows, (i + 1) * rows);
    }
    TCase *both = test_case_add(suite, "both");
    tcase_add_loop_test(both, miscompiled_case_is_right, 0, SCHEDULE_COUNT * COUNT_OF(miscompiled));
    tcase_add_test(both, packed_convolution_is_right);
    tcase_add_test(both, every_kernel_has_run);
    return suite;
}
