/*
 * The gpu schedule's tiled GEMM: each tile in each form, each loader, and split-K. Only a device of
 * few compute units takes large tiles for these sizes, so the suite runs on the real one.
 */
#include "linalg/gemms.h"

typedef struct tiled {
    const char *profile;
    trial trial;
    const char *option; /* Another of the device's, or NULL. */
} tiled;

#define NHWC "conv2d layout=NHWC "

/* clang-format off */
static const tiled usual[] = {
    {"nvidia", GEMM("128 by 128", {{"244,12"}, {"12,252"}}, {"244,252"})},
    {"amd-rdna", {"64 by 128, an image as B", "conv2d padding=1 activation=relu",
                  {{"4,3,19,20"}, {"61,3,3,3"}, {"61"}}, {"4,61,19,20"}}},
    {"amd-rdna", {"split, with an epilogue", "linear activation=relu",
                  {{"17,131"}, {"6,131"}, {"6"}, {"17,6"}}, {"17,6"}}},
    {"mali", GEMM("direct, in a split batch", {{"2,21,301", "6321,1,21"}, {"2,301,19"}}, {"2,21,19"})},
    {"mali", {"direct and narrow, an image as A", NHWC "padding=1,2 stride=2,1 dilation=1,2",
              {{"2,9,7,20"}, {"6,20,3,3"}}, {"2,5,7,6"}}},
};

/* Each takes a program or two of its own. */
static const tiled wide[] = {
    {"amd-rdna", GEMM("128 by 128, both transposed", {{"507,19", "1,507"}, {"19,253", "1,19"}}, {"507,253"},
                      CLARION_F16)},
    {"amd-gcn", GEMM("128 by 64, aligned across the lines", {{"508,19", "1,508"}, {"19,188"}}, {"508,188"},
                     CLARION_BF16)},
    {"amd-gcn", GEMM("64 by 64", {{"5,187,36"}, {"5,36,61", "2196,1,36"}}, {"5,187,61"}, CLARION_I32)},
    {"generic", GEMM("64 by 64, 4 by 4 each", {{"251,21"}, {"21,190"}}, {"251,190"}, CLARION_F64)},
    {"intel-xe", GEMM("totals", {{"190,4700"}, {"4700,61"}}, {"190,61"})},
    {"generic", GEMM("split, with totals", {{"17,40001"}, {"40001,3"}}, {"17,3"})},
    {"generic", GEMM("split", {{"19,133"}, {"133,7"}}, {"19,7"}, CLARION_I64)},
    {"generic", GEMM("split", {{"19,132"}, {"132,8"}}, {"19,8"}, CLARION_F16)},
    {"generic", GEMM("split", {{"19,70"}, {"70,7"}}, {"19,7", "20,2"}, CLARION_C64)},
    {"generic", {"split, in groups", "conv2d groups=2 padding=1", {{"2,34,4,5"}, {"6,17,3,3"}}, {"2,6,4,5"}}},
    {"generic", {"a window of 15", NHWC "padding=7", {{"1,4,17,4"}, {"3,4,15,15"}}, {"1,4,17,3"}}},
    {"generic", {"a window of 16", NHWC "padding=0,9 dilation=1,2", {{"1,3,20,4"}, {"3,4,2,16"}}, {"1,2,8,3"}}},
    {"adreno", GEMM("direct, 64 by 64", {{"4,188,36"}, {"4,36,124"}}, {"4,188,124"}, CLARION_F16)},
    {"adreno", GEMM("direct, both transposed", {{"508,20", "1,508"}, {"20,125", "1,20"}}, {"508,125"})},
    {"adreno", {"direct, an image as B", "conv2d padding=1", {{"4,3,19,20"}, {"61,3,3,3"}}, {"4,61,19,20"},
                CLARION_BF16}},
    {"mali", GEMM("direct, aligned along K", {{"36,20"}, {"20,44", "1,20"}}, {"36,44"}, CLARION_BF16)},
    {"mali", GEMM("direct, with totals", {{"190,4700"}, {"4700,62"}}, {"190,62"})},
    {"mali", GEMM("direct", {{"21,35"}, {"35,19"}}, {"21,19"}, CLARION_F64)},
    {"mali", GEMM("direct", {{"21,35"}, {"35,19"}}, {"21,19"}, CLARION_I32)},
    {"mali", {"direct, a stem", NHWC "stride=2 padding=3", {{"1,13,20,3"}, {"8,3,7,7"}}, {"1,7,10,8"},
              CLARION_F16}},
    {"mali", {"direct, a large window", "conv2d padding=2", {{"1,2,15,16"}, {"3,2,17,16"}}, {"1,3,3,5"}}},
    {"mali", GEMM("direct and tuned", {{"251,21"}, {"21,190"}}, {"251,190"}), "tuning=matmul_tile:16x16"},
    {"amd-rdna", {"a few rows, in too small a work-group for them", "linear activation=relu",
                  {{"16,9001"}, {"21,9001", "1,21"}, {"21"}, {"16,21", "0,0"}}, {"16,21"}},
     "tuning=group_size:32"},
    {"amd-rdna", {"aligned, with the rows reversed", "linear",
                  {{"20,132", "-132,1", 2508}, {"8,132", "-132,1", 924}, {"8"}, {"20,8", "-8,1", 152}}, {"20,8"}}},
    {"amd-rdna", {"an aligned image, reversed", NHWC "padding=1 groups=2",
                  {{"2,5,6,8", "-240,-48,-8,1", 472}, {"6,4,3,3"}, {"6"}, {"2,5,6,6", "0,0,0,1"}}, {"2,5,6,6"}}},
};
/* clang-format on */

static clarion_device *open_with(const char *profile, const char *option)
{
    clarion_message named;
    message_set(&named, "profile=%s", profile);
    const char *const options[] = {"schedule=gpu", "gemm=own", named.text, option, NULL};
    clarion_device *device = NULL;
    ASSERT_OK(clarion_device_open(NULL, options, &device));
    return device;
}

static void assert_tiled(const tiled *t)
{
    clarion_device *device = open_with(t->profile, t->option);
    assert_trial(device, test_device(ON_REFERENCE), &t->trial);
    clarion_device_release(device);
}

START_TEST(usual_tile)
{
    assert_tiled(&usual[_i]);
}
END_TEST

START_TEST(wide_tile)
{
    assert_tiled(&wide[_i]);
}
END_TEST

/* These sums round, so that another order of their terms would show. */
static host_tensor rounded_sums(const char *profile, const char *option)
{
    clarion_device *device = open_with(profile, option);
    clarion_tensor *inputs[] = {tensor_of(device, "f32[17,1001] 7001*0.1 3*1e4 10013*-0.7"),
                                tensor_of(device, "f32[6,1001] 500*0.3 5506*1.7"),
                                tensor_of(device, "f32[6] 0.1"),
                                tensor_of(device, "f32[17,6] 9e4")};
    clarion_tensor *y = inputs[3]; /* In place, so that an element finished twice would show too. */
    ASSERT_OK(run_op(device, "linear activation=relu", inputs, COUNT_OF(inputs), &y, 1));
    host_tensor sums = read_tensor(device, y);
    clarion_device_release(device);
    return sums;
}

START_TEST(split_sums_repeat_however_launches_are_cut)
{
    const char *profile = _i ? "mali" : "amd-rdna";
    host_tensor whole = rounded_sums(profile, "launch_limit=off");
    host_tensor again = rounded_sums(profile, "launch_limit=off");
    host_tensor cut = rounded_sums(profile, "launch_limit=1K");
    assert_same_elements("again", &again, &whole);
    assert_same_elements("cut", &cut, &whole);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("tiles");
    ADD_TABLE_TEST(test_case_add(suite, "usual"), usual_tile, usual);
    tcase_add_loop_test(test_case_add(suite, "repeats"), split_sums_repeat_however_launches_are_cut,
                        0, test_is_wide() ? 2 : 1);
    if (test_is_wide())
        ADD_TABLE_TEST(test_case_add(suite, "wide"), wide_tile, wide);
    return suite;
}
