/* resize and grid_sample: known answers, refusals, and each way in which kernels divide the work.
 */
#include "harness/harness.h"

#define CROP "resize coordinates=tf_crop_and_resize "
#define RAMP "f32[1,1,4] 10 20 30 40"

static const example resizes[] = {
    ROW("repeats", "resize sizes=2,4", "i8[2,4] 1 1 2 2 1 1 2 2", 0, "i8[1,2] 1 2"),
    ROW("a tie goes down", "resize sizes=2", "f32 1 3", 0, "f32 1 2 3 4"),
    ROW("or up", "resize sizes=2 rounding=round_prefer_ceil", "f32 2 4", 0, "f32 1 2 3 4"),
    /* In f32, 4.5 / 0.3 - 0.5 falls just short of 14.5. */
    ROW("nearly a tie", "resize sizes=6 rounding=round_prefer_ceil", "f32 4*0 2 0", 0,
        "f32 14*0 1 2 4*0"),
    ROW("a scale of its own", "resize sizes=3 scales=1.9 coordinates=asymmetric rounding=floor",
        "f32 1 1 2", 0, "f32 1 2"),
    ROW("the ends repeat", "resize sizes=4 mode=linear", "f32 0 1 3 4", 0, "f32 0 4"),
    ROW("corners", "resize sizes=5 mode=linear coordinates=align_corners", "f32 0 1 2 3 4", 0,
        "f32 0 4"),
    ROW("one result", "resize sizes=1 mode=linear coordinates=pytorch_half_pixel", "f32 3", 0,
        "f32 3 5"),
    ROW("one element", "resize sizes=3 mode=linear", "f32 3*7", 0, "f32 7"),
    ROW("a weight of zero", "resize sizes=5 mode=linear coordinates=align_corners",
        "f32 0 1 2 inf inf", 0, "f32 0 2 inf"),
    ROW("the cubic overshoots", "resize sizes=7 mode=cubic coordinates=align_corners",
        "f32 0 -3 0 19 32 19 0", 0, "f32 0 0 32 0"),
    ROW("a wider filter", "resize sizes=2 mode=linear antialias=true", "f32 4 0", 0, "f32 8 0 0 0"),
    ROW("a mean of what is inside",
        "resize sizes=2 mode=linear antialias=true exclude_outside=true", "f32 3 0", 4,
        "f32 7 0 0 0"),
    ROW("a region", CROP "sizes=5 mode=linear region=1.5,-0.5 fill=9", "f32 9 4 2 0 9", 0,
        "f32 0 4"),
    ROW("wholly outside", CROP "sizes=2 region=2,3 fill=9", "f32 9 9", 0, "f32 0 4"),
    ROW("the first axis", "resize sizes=1 axes=0 mode=linear", "f32[1,2] 2 4", 0,
        "f32[2,2] 1 3 3 5"),
    ROW("nothing changes", "resize sizes=2 mode=cubic", "f32 -0.0 nan", 0, "f32 -0.0 nan"),
    ROW("no result", "resize sizes=0", "f32[2,0]", 0, "f32[2,3] 1"),
    REFUSED("nothing to sample", "resize sizes=2", CLARION_ERR_SHAPE, "f32[0]"),
    REFUSED("a negative size", "resize sizes=-1", CLARION_ERR_SHAPE, "f32 1"),
    REFUSED("too long", "resize sizes=2147483648", CLARION_ERR_SHAPE, "f32 1"),
    REFUSED("more sizes than axes", "resize sizes=2,2", CLARION_ERR_SHAPE, "f32 1"),
    REFUSED("too many axes", "resize sizes=2,2,2,2,2,2,2", CLARION_ERR_VALUE,
            "f32[1,1,1,1,1,1,1] 1"),
    REFUSED("a size is missing", "resize sizes=2 axes=0,1", CLARION_ERR_VALUE, "f32[1,1] 1"),
    REFUSED("an unrelated scale", "resize sizes=2 scales=1e-9", CLARION_ERR_VALUE, "f32 1"),
    REFUSED("NaN as a scale", "resize sizes=2 scales=nan", CLARION_ERR_VALUE, "f32 1"),
    REFUSED("an endless region", CROP "sizes=2 region=0,inf", CLARION_ERR_VALUE, "f32 1"),
    REFUSED("integers", "resize sizes=2 mode=linear", CLARION_ERR_DTYPE, "u8 1"),
};

static const example samples[] = {
    ROW("x comes first", "grid_sample align_corners=true", "f32[1,1,1,3] 2 3 2.5", 0,
        "f32[1,1,2,2] 1 2 3 4", "f32[1,1,3,2] 1 -1 -1 1 0 0"),
    ROW("zeros", "grid_sample", "f32[1,1,4] 0 5 25 20", 0, RAMP, "f32[1,4,1] -2 -1 0 1"),
    ROW("the border", "grid_sample padding=border", "f32[1,1,3] 10 10 40", 0, RAMP,
        "f32[1,3,1] -2 -1 9"),
    ROW("mirrors at the edges", "grid_sample padding=reflection", "f32[1,1,4] 10 20 30 20", 0, RAMP,
        "f32[1,4,1] -1.25 -1.75 1.75 399.75"),
    ROW("mirrors at the centres", "grid_sample padding=reflection align_corners=true",
        "f32[1,1,2] 25 10", 0, RAMP, "f32[1,2,1] -2 3"),
    ROW("ties go to even", "grid_sample mode=nearest", "f32[1,1,3] 10 30 30", 0, RAMP,
        "f32[1,3,1] -0.5 0 0.5"),
    ROW("cubic", "grid_sample mode=cubic", "f32[1,1,2] 19 -3", 0, "f32[1,1,4] 0 32 0 0",
        "f32[1,2,1] 0 0.5"),
    ROW("wild points", "grid_sample", "f32[1,1,4] 5 0 0 0", 0, RAMP,
        "f32[1,4,1] nan inf -inf 3e38"),
    ROW("wild points", "grid_sample padding=border", "f32[1,1,4] 10 40 10 40", 0, RAMP,
        "f32[1,4,1] nan inf -inf 3e38"),
    ROW("wild points", "grid_sample padding=reflection", "f32[1,1,4] 10 3*25", 0, RAMP,
        "f32[1,4,1] nan inf -inf 3e38"),
    ROW("a weight of zero", "grid_sample", "f32[1,1,2] 0 1", 0, "f32[1,1,2] 1 nan",
        "f32[1,2,1] 5 -0.5"),
    ROW("no points", "grid_sample", "f32[1,1,0]", 0, RAMP, "f32[1,0,1]"),
    REFUSED("no spatial axis", "grid_sample", CLARION_ERR_SHAPE, "f32[1,1] 1", "f32[1,0]"),
    REFUSED("an empty image", "grid_sample", CLARION_ERR_SHAPE, "f32[1,1,0]", "f32[1,1,1] 0"),
    REFUSED("too many coordinates", "grid_sample", CLARION_ERR_SHAPE, RAMP, "f32[1,1,2] 0"),
    REFUSED("another batch", "grid_sample", CLARION_ERR_SHAPE, RAMP, "f32[2,1,1] 0"),
    REFUSED("another compute type", "grid_sample", CLARION_ERR_DTYPE, RAMP, "f64[1,1,1] 0"),
};

/* Each of these tiny shapes could take a program of its own, so they stay on the reference. */
START_TEST(resize_row)
{
    assert_example(ON_REFERENCE, &resizes[_i]);
    assert_example(ON_REFERENCE_RULES, &resizes[_i]);
}
END_TEST

START_TEST(sample_row)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &samples[_i]);
}
END_TEST

static const char *const divisions[] = {
    /* Several runs and bands, and windows up to the end of a row. */
    "resize sizes=9000 mode=linear f32[9,30]",
    /* Rows that are too short for a window, and that shrink or run backwards. */
    "resize sizes=70,23 mode=linear f32[2,31,5]",
    "resize sizes=9,23 mode=linear f32[2,31,50]",
    "resize coordinates=tf_crop_and_resize sizes=9,40 mode=linear region=1.2,-0.1 f32[2,5,20]",
    /* Too many taps for a kernel. */
    "resize sizes=2 mode=linear antialias=true f32[3000]",
};

static void fill_modestly(verify_case *c, const host_tensor *t)
{
    fill_uniform(c, t, -100, 100);
}

START_TEST(work_is_divided_rightly)
{
    for (int target = 0; target < SCHEDULE_COUNT; target++) {
        verify_case c;
        begin_row_case(&c, test_device(target), &(call_row){.line = divisions[_i]}, fill_modestly);
        assert_case(target, &c);
    }
}
END_TEST

START_TEST(typed_calls_have_defaults)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_resize_params params;
    clarion_resize_params_init(&params, sizeof params);
    params.sizes = (clarion_int_list){&(int64_t){3}, 1};
    params.coordinates = CLARION_RESIZE_TF_CROP_AND_RESIZE;
    clarion_tensor *x = tensor_of(device, RAMP), *resized = NULL, *sampled = NULL;
    ASSERT_OK(clarion_resize(device, x, &params, &resized));
    ASSERT_TENSOR(device, keep(resized), "f32[1,1,3] 10 20 40", 0);
    ASSERT_OK(clarion_grid_sample(device, x, tensor_of(device, "f32[1,1,1] 1"), NULL, &sampled));
    ASSERT_TENSOR(device, keep(sampled), "f32[1,1,1] 20", 0);
}
END_TEST

START_TEST(lists_of_floats_are_checked)
{
    clarion_call *call;
    ASSERT_OK(clarion_call_create("resize", &call));
    ASSERT_OK(clarion_call_set_text(call, "scales", "[0.5, 2]"));
    ASSERT_OK(clarion_call_set_list(call, "scales", (int64_t[]){2, 3}, 2));
    ASSERT_OK(clarion_call_set_scalar(call, "scales", clarion_scalar_float(1.5)));
    ASSERT_FAILS(clarion_call_set_text(call, "scales", ""), CLARION_ERR_VALUE, "from 1 to 6");
    ASSERT_FAILS(clarion_call_set_text(call, "scales", "1,1,1,1,1,1,1"), CLARION_ERR_VALUE,
                 "from 1 to 6");
    ASSERT_FAILS(clarion_call_set_text(call, "scales", "1,2j"), CLARION_ERR_VALUE,
                 "list of numbers");
    clarion_call_release(call);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("image");
    TCase *values = test_case_add(suite, "values");
    ADD_TABLE_TEST(values, resize_row, resizes);
    ADD_TABLE_TEST(values, sample_row, samples);
    tcase_add_test(values, typed_calls_have_defaults);
    tcase_add_test(values, lists_of_floats_are_checked);
    ADD_TABLE_TEST(test_case_add(suite, "divisions"), work_is_divided_rightly, divisions);
    return suite;
}
