/* Transposed convolutions, conv3d and the pools of volumes. */
#include "linalg/trial.h"

#define PAIR "f32[1,1,1,2] 1 2"
#define TAPS "f32[1,1,1,3] 1 10 100"
#define PLANES "f32[1,1,5,1,1] 1 2 4 8 16"

/* clang-format off */
static const example examples[] = {
    ROW("windows overlap", "conv_transpose2d stride=2", "f32[1,1,1,5] 1 10 102 20 200", 0, PAIR, TAPS),
    ROW("padding cuts, and output padding adds",
        "conv_transpose2d stride=2 padding=0,1,0,0 output_padding=0,2",
        "f32[1,1,1,6] 17 109 27 207 7 7", 0, PAIR, TAPS, "f32 7"),
    ROW("a dilation", "conv_transpose2d dilation=2", "f32[1,1,1,6] 1 2 10 20 100 200", 0, PAIR, TAPS),
    ROW("an infinity meets no inserted zero", "conv_transpose2d stride=3",
        "f32[1,1,1,5] inf inf 0 1 1", 0, "f32[1,1,1,2] inf 1", "f32[1,1,1,2] 1 1"),
    ROW("a far stride", "conv_transpose2d stride=1000000000 padding=0,1000000000,0,0",
        "f32[1,1,1,3] 2 20 200", 0, PAIR, TAPS),
    ROW("a far dilation", "conv_transpose2d dilation=1000000000 padding=0,1000000000",
        "f32[1,1,1,2] 10 20", 0, PAIR, TAPS),
    ROW("no input channels", "conv_transpose2d", "f32[1,1,1,4] 7", 0, "f32[1,0,1,2]", "f32[0,1,1,3]",
        "f32 7"),
    ROW("the padding may cut everything", "conv_transpose2d padding=0,2", "f32[1,1,1,0]", 0, PAIR, TAPS),
    REFUSED("but no more", "conv_transpose2d padding=0,3", CLARION_ERR_SHAPE, PAIR, TAPS),
    REFUSED("no pixels", "conv_transpose2d", CLARION_ERR_SHAPE, "f32[1,1,1,0]", TAPS),
    REFUSED("other channels", "conv_transpose2d", CLARION_ERR_SHAPE, PAIR, "f32[2,1,1,1] 1"),
    REFUSED("groups that do not divide", "conv_transpose2d groups=2", CLARION_ERR_VALUE, PAIR, TAPS),
    REFUSED("a bias for the inputs", "conv_transpose2d", CLARION_ERR_SHAPE, PAIR, "f32[1,2,1,1] 1",
            "f32 7"),
    REFUSED("negative output padding", "conv_transpose2d output_padding=-1", CLARION_ERR_VALUE, PAIR,
            TAPS),
    REFUSED("a result past the limit", "conv_transpose2d stride=2000000000", CLARION_ERR_SHAPE,
            "f32[1,1,3,3] 1", TAPS),
    ROW("along the depth", "conv_transpose3d stride=2", "f32[1,1,5,1,1] 1 10 102 20 200", 0,
        "f32[1,1,2,1,1] 1 2", "f32[1,1,3,1,1] 1 10 100"),

    ROW("padding in front", "conv3d stride=2 padding=1,0,0,0,0,0", "f32[1,1,3,1,1] 10 42 168", 0, PLANES,
        "f32[1,1,2,1,1] 1 10"),
    ROW("a far dilation", "conv3d dilation=1000000000 padding=1000000000,0,0",
        "f32[1,1,5,1,1] 10 20 40 80 160", 0, PLANES, "f32[1,1,3,1,1] 1 10 100"),
    ROW("no planes", "conv3d padding=1,0,0", "f32[1,1,1,1,1] 7", 0, "f32[1,1,0,1,1]",
        "f32[1,1,2,1,1] 1", "f32 7"),
    REFUSED("an image", "conv3d", CLARION_ERR_SHAPE, PAIR, TAPS),
    REFUSED("too few planes", "conv3d", CLARION_ERR_SHAPE, PLANES, "f32[1,1,6,1,1] 1"),

    ROW("a dilated maximum", "max_pool3d kernel=2,1,1 stride=1 dilation=3", "f32[1,1,2,1,1] 8 16", 0,
        PLANES),
    ROW("only taps count in a mean",
        "avg_pool3d kernel=2,1,1 stride=2 dilation=3 padding=2,0,0 count_include_pad=false",
        "f32[1,1,3,1,1] 2 4.5 4", 0, PLANES),
    ROW("the greatest of nothing", "max_pool3d kernel=2,1,1 dilation=6 padding=1,0,0",
        "f32[1,1,1,1,1] -inf", 0, PLANES),
    ROW("the mean of nothing",
        "avg_pool3d kernel=2,1,1 dilation=6 padding=1,0,0 count_include_pad=false",
        "f32[1,1,1,1,1] 0", 0, PLANES),
    REFUSED("padding as long as the window", "max_pool3d kernel=2,1,1 dilation=2 padding=3,0,0",
            CLARION_ERR_VALUE, PLANES),
};

/* Each takes a way that the verifier's small cases do not. */
static const trial trials[] = {
    {"tiles of a line", "conv_transpose2d stride=1,5 padding=0,7,0,2",
     {{"2,2,1,27000"}, {"2,2,1,20"}}, {"2,2,1,135006"}},
    {"tiles of rows, with gaps", "conv_transpose2d stride=3,1 layout=NHWC",
     {{"1,230,200,1"}, {"1,4,2,3"}}, {"1,689,202,4"}},
    {"blocks of channels", "conv_transpose2d stride=2,3 padding=1 layout=NHWC",
     {{"2,3,9,2"}, {"2,75,3,5"}, {"75"}}, {"2,5,27,75"}},
    {"a column", "conv_transpose2d stride=3,1 dilation=2,1", {{"1,3,50,1"}, {"3,2,4,1"}}, {"1,2,154,1"}},
    {"as a convolution", "conv_transpose2d padding=1,0,2,2", {{"2,3,9,20"}, {"3,5,4,3"}, {"5"}},
     {"2,5,9,20"}},
    {"as a depthwise one", "conv_transpose2d padding=1 groups=3", {{"1,3,9,20"}, {"3,1,3,3"}},
     {"1,3,9,20"}},
    {"slabs of planes", "conv3d stride=1,100,100 padding=1,0,0", {{"1,2,4,450,450"}, {"3,2,3,2,2"}},
     {"1,3,4,5,5"}},
    {"a large window", "max_pool2d kernel=31 stride=1 padding=15", {{"1,2,20,70"}}, {"1,2,20,70"}},
};
/* clang-format on */

START_TEST(known_answer)
{
    /* The verifier holds the kernels to the reference, so they need not be compiled here too. */
    for (int target = test_is_wide() ? 0 : ON_REFERENCE; target < CHEAP_COUNT; target++)
        assert_example((test_target)target, &examples[_i]);
}
END_TEST

START_TEST(large_call)
{
    host_tensor wanted = trial_run(test_device(ON_REFERENCE), &trials[_i]);
    for (int target = 0; target < (test_is_wide() ? SCHEDULE_COUNT : 1); target++) {
        host_tensor got = trial_run(test_device((test_target)target), &trials[_i]);
        assert_same_elements(trials[_i].why, &got, &wanted);
    }
}
END_TEST

/* Over 2^24 products, too many for the reference. The second tile starts at an odd row. */
START_TEST(tiles_of_the_gpu_schedule)
{
    static const trial t = {"two tiles",
                            "conv_transpose2d stride=2 layout=NHWC",
                            {{"1,260,260,2"}, {"2,4,8,8"}},
                            {"1,526,526,4"}};
    assert_trial(test_device(ON_GPU_SCHEDULE), test_device(ON_CPU_SCHEDULE), &t);
}
END_TEST

/* Packed for one group with the channels last, and then run with two and the channels first. */
START_TEST(a_packed_weight_serves_other_params)
{
    static const trial t = {
        "packed", "conv_transpose2d stride=2 groups=2", {{"1,4,3,5"}, {"4,9,3,3"}}, {"1,18,7,11"}};
    clarion_device *device = test_device((test_target)_i);
    clarion_conv_transpose2d_params params;
    clarion_conv_transpose2d_params_init(&params, sizeof params);
    params.layout = CLARION_NHWC;
    clarion_packed_weight *packed;
    ASSERT_OK(clarion_conv_transpose2d_pack(device, trial_input(device, &t, 1), &params, &packed));

    params.layout = CLARION_NCHW;
    params.groups = params.stride[0] = params.stride[1] = 2;
    clarion_tensor *x = trial_input(device, &t, 0), *y = NULL, *none = NULL;
    ASSERT_OK(clarion_conv_transpose2d_packed(device, x, packed, NULL, &params, NULL, &y));
    ASSERT_FAILS(clarion_conv2d_packed(device, x, packed, NULL, NULL, NULL, &none),
                 CLARION_ERR_VALUE, "packed for conv_transpose2d");
    clarion_packed_weight_release(packed);
    host_tensor got = read_tensor(device, view_of(keep(y), "1386", "1", 0));
    host_tensor wanted = trial_run(test_device(ON_REFERENCE), &t);
    assert_same_elements(t.why, &got, &wanted);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("volumes");
    TCase *all = test_case_add(suite, "all");
    ADD_TABLE_TEST(all, known_answer, examples);
    ADD_TABLE_TEST(all, large_call, trials);
    if (!test_is_small())
        tcase_add_test(test_case_add(suite, "tiles"), tiles_of_the_gpu_schedule);
    tcase_add_loop_test(all, a_packed_weight_serves_other_params, 0, CHEAP_COUNT);
    return suite;
}
