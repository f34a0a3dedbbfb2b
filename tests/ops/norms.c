/* The norms: known faults, special cases, refusals, and each way in which kernels divide the work.
 */
#include <string.h>

#include "harness/harness.h"
#include "verify/families/norm.h"

/* With eps = 1e-5 unless the call says otherwise. */
static const example examples[] = {
    ROW("variance cancels", "layer_norm", "f32[1,3] -1.2247426 0 1.2247426", 2,
        "f32[1,3] 65534 65536 65538"),
    ROW("variance cancels", "batch_norm eps=0", "f32[3,1] -1.22474487 0 1.22474487", 2,
        "f32[3,1] 9999 10000 10001", "f32 0", "f32 1"),
    ROW("f16 statistics overflow", "instance_norm", "f16[1,1,4] 1 -1 1 -1", 0,
        "f16[1,1,4] 400 -400 400 -400"),
    ROW("the tail after the vector loop differs", "rms_norm", "f32 4*0.35355317 2.12131902", 2,
        "f32 1 1 1 1 6"),
    ROW("zeros keep their signs", "rms_norm", "f32 0 -0.0", 0, "f32 0 -0.0"),
    ROW("an infinity makes the root infinite", "rms_norm", "f32 nan 0", 0, "f32 inf 1"),
    ROW("a group of one gives the bias", "batch_norm", "f32[1,2] 5 6", 0, "f32[1,2] 0.1 -7e9",
        "f32 0 0", "f32 1 1", "f32 2 3", "f32 5 6"),
    ROW("also where eps is 0 in f32", "group_norm groups=2 eps=1e-50", "f32[1,2] 5 6", 0,
        "f32[1,2] 0.1 -7e9", "f32 2 3", "f32 5 6"),
    ROW("equal values give the bias", "layer_norm", "f32[1,777] 0", 0, "f32[1,777] 12345.678"),
    ROW("NaN stays in its group", "group_norm groups=2 eps=0", "f32[1,4] nan nan -1 1", 2,
        "f32[1,4] nan 1 2 4"),
    ROW("rank 0 is a group of one", "layer_norm begin_axis=0", "f32[] 3", 0, "f32[] 8", "f32[] 2",
        "f32 3"),
    ROW("parameters may be flat", "layer_norm eps=0", "f32[1,2,2] -1 2 -3 4", 2,
        "f32[1,2,2] 0 2 0 2", "f32 1 2 3 4"),
    ROW("rank 5 is channels first too", "batch_norm eps=0", "f32[1,2,1,1,2] -1 1 1 -1", 2,
        "f32[1,2,1,1,2] 1 3 30 10", "f32 0 0", "f32 1 1"),
    ROW("is_test freezes", "batch_norm eps=0 is_test=true", "f32[2,1] 0 1", 2, "f32[2,1] 1 3",
        "f32 1", "f32 4"),
    ROW("unless the statistics are trainable",
        "batch_norm eps=0 is_test=true trainable_statistics=true", "f32[2,1] -1 1", 2,
        "f32[2,1] 1 3", "f32 1", "f32 4"),
    ROW("use_global_stats freezes regardless",
        "batch_norm eps=0 use_global_stats=true trainable_statistics=true", "f32[2,1] 0 1", 2,
        "f32[2,1] 1 3", "f32 1", "f32 4"),
    ROW("a frozen gradient does not depend on x", "batch_norm_backward eps=0 is_test=true",
        "f32[2,1] 3 6", 2, "f32[2,1] inf nan", "f32[2,1] 2 4", "f32 3", "f32 0", "f32 4"),
    ROW("parameters broadcast, and do not cycle", "batch_norm_inference eps=0",
        "f32[2,2] 0 1 1 1.5", 2, "f32[2,2] 1 2 4 5", "f32[2,1] 1 2", "f32[2,1] 1 4"),
    ROW("rank 0 counts as [1]", "batch_norm_inference eps=0", "f32[] 2", 2, "f32[] 5", "f32 1",
        "f32 4"),
    ROW("a strict rank", "batch_norm_inference eps=0 rank=2", "f32[1,1] 2", 2, "f32[1,1] 5",
        "f32 1", "f32 4"),
};

START_TEST(example_holds)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &examples[_i]);
}
END_TEST

#define X23 "f32[2,3] 1"
#define C3 "f32[3] 1"

static const example refusals[] = {
    REFUSED("integers", "layer_norm", CLARION_ERR_DTYPE, "i32[2,3] 1"),
    REFUSED("a narrower scale", "layer_norm", CLARION_ERR_DTYPE, X23, "f16[3] 1"),
    REFUSED("a wider bias", "layer_norm", CLARION_ERR_DTYPE, X23, "none", "f64[3] 1"),
    REFUSED("negative eps", "rms_norm eps=-1e-9", CLARION_ERR_VALUE, X23),
    REFUSED("NaN eps", "instance_norm eps=nan", CLARION_ERR_VALUE, "f32[1,2,3] 1"),
    REFUSED("past the last axis", "layer_norm", CLARION_ERR_AXIS, C3),
    REFUSED("a scale that would only broadcast", "layer_norm", CLARION_ERR_SHAPE, X23, "f32 1"),
    REFUSED("rank 1", "batch_norm", CLARION_ERR_SHAPE, C3, C3, C3),
    REFUSED("rank 2", "instance_norm", CLARION_ERR_SHAPE, X23),
    REFUSED("running statistics of the wrong axis", "batch_norm layout=NHWC", CLARION_ERR_SHAPE,
            "f32[1,3,2] 1", C3, C3),
    REFUSED("no unbiased variance of one value", "batch_norm unbiased_running_var=true",
            CLARION_ERR_VALUE, "f32[1,3] 1", C3, C3),
    REFUSED("no groups", "group_norm groups=0", CLARION_ERR_VALUE, X23),
    REFUSED("groups that do not divide", "group_norm groups=2", CLARION_ERR_VALUE, X23),
    REFUSED("groups left unset", "group_norm", CLARION_ERR_VALUE, X23),
    REFUSED("dy of another shape", "rms_norm_backward", CLARION_ERR_SHAPE, X23, C3, "none",
            "f32[2] 1"),
    REFUSED("dy of another dtype", "rms_norm_backward", CLARION_ERR_DTYPE, X23, "f16[2,3] 1",
            "none", "f32[2] 1"),
    REFUSED("too many statistics", "rms_norm_backward", CLARION_ERR_SHAPE, X23, X23, "none", C3),
    REFUSED("parameters of two ranks", "batch_norm_inference", CLARION_ERR_SHAPE, X23, C3, X23),
    REFUSED("parameters that widen x", "batch_norm_inference", CLARION_ERR_SHAPE, C3, X23, X23),
    REFUSED("x of another rank", "batch_norm_inference rank=3", CLARION_ERR_SHAPE, X23, C3, C3),
    REFUSED("parameters of a rank between", "batch_norm_inference rank=3", CLARION_ERR_SHAPE,
            "f32[1,2,3] 1", X23, X23),
    REFUSED("negative eps", "batch_norm_inference eps=-1", CLARION_ERR_VALUE, X23, C3, C3),
};

START_TEST(call_is_refused)
{
    assert_example(ON_REFERENCE, &refusals[_i]);
}
END_TEST

enum { MOST_TENSORS = 5 };

/* Calls with all of their outputs. "none" is one that the call does not produce. */
static const struct {
    const char *call;
    const char *inputs[MOST_TENSORS];
    const char *outputs[MOST_TENSORS];
} results[] = {
    {"batch_norm eps=0 momentum=0.75",
     {"f32[2,1] 1 5", "f32 7", "f32 8"},
     {"f32[2,1] -1 1", "f32 6", "f32 7", "f32 3", "f32 0.5"}},
    {"batch_norm eps=0 momentum=0.75 unbiased_running_var=true",
     {"f32[2,1] 1 5", "f32 7", "f32 4"},
     {"f32[2,1] -1 1", "f32 6", "f32 5", "f32 3", "f32 0.5"}},
    {"batch_norm eps=0 is_test=true",
     {"f32[2,1] 1 5", "f32 7", "f32 4"},
     {"f32[2,1] -3 -1", "f32 7", "f32 4", "none", "none"}},
    {"batch_norm",
     {"f32[0,1]", "f32 7", "f32 4"},
     {"f32[0,1]", "f32 7", "f32 4", "f32 nan", "f32 nan"}},
    {"layer_norm eps=0", {"f32[1,2] 1 5"}, {"f32[1,2] -1 1", "f32 3", "f32 4"}},
    {"layer_norm", {"f32[1,2] inf 5"}, {"f32[1,2] nan", "f32 inf", "f32 nan"}},
    {"layer_norm", {"f32[2,0]"}, {"f32[2,0]", "f32 nan nan", "f32 nan nan"}},
    {"instance_norm eps=0",
     {"f16[2,1,2] 1 5 2 4"},
     {"f16[2,1,2] -1 1 -1 1", "f32 3 3", "f32 0.5 1"}},
    {"group_norm eps=0 groups=1", {"f32[1,2] 1 5"}, {"f32[1,2] -1 1", "f32[1,1] 3", "f32[1,1] 4"}},
    {"batch_norm eps=0 momentum=0.5",
     {"f32[1,1] 3", "f32 7", "f32 4", "f32 2", "f32 9"},
     {"f32[1,1] 9", "f32 5", "f32 2", "f32 3", "f32 inf"}},
    {"layer_norm eps=0",
     {"f32[2,1] 3 -4", "f32 2", "f32 9"},
     {"f32[2,1] 9 9", "f32 3 -4", "f32 0 0"}},
    {"instance_norm_backward eps=0",
     {"f32[2,1,1] 3 4", "f32[2,1,1] 5 6", "f32 2", "f32 3 4", "f32 inf inf"},
     {"f32[2,1,1] 0 0", "f32 0", "f32 11"}},
    {"rms_norm eps=0", {"f32 2 -2"}, {"f32 1 -1", "f32[] 0.5"}},
    {"layer_norm_backward",
     {"f32[0,2]", "f32[0,2]", "none", "f32[0]", "f32[0]"},
     {"f32[0,2]", "f32 0 0", "f32 0 0"}},
};

START_TEST(every_output_is_right)
{
    for (int target = 0; target < CHEAP_COUNT; target++) {
        clarion_device *device = test_device(target);
        clarion_tensor *inputs[MOST_TENSORS];
        clarion_tensor *outputs[MOST_TENSORS] = {NULL};
        size_t input_count = 0;
        size_t output_count = 0;
        for (; input_count < MOST_TENSORS && results[_i].inputs[input_count]; input_count++)
            inputs[input_count] = tensor_of(device, results[_i].inputs[input_count]);
        while (output_count < MOST_TENSORS && results[_i].outputs[output_count])
            output_count++;

        ASSERT_OK(run_op(device, results[_i].call, inputs, input_count, outputs, output_count));
        for (size_t k = 0; k < output_count; k++) {
            if (strcmp(results[_i].outputs[k], "none") == 0)
                ck_assert_ptr_null(outputs[k]);
            else
                ASSERT_TENSOR(device, outputs[k], results[_i].outputs[k], 2);
        }
    }
}
END_TEST

START_TEST(a_view_is_read_from_its_offset)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = view_of(tensor_of(device, "f32 100 300 1 3"), "2,1", "1,1", 2);
    clarion_tensor *mean = tensor_of(device, "f32 12");
    clarion_tensor *variance = tensor_of(device, "f32 11");
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_batch_norm(device, x, mean, variance, NULL, NULL, NULL, &y, &mean, &variance,
                                 NULL, NULL));
    ASSERT_TENSOR(device, keep(y), "f32[2,1] -0.999995 0.999995", 2);
    ASSERT_TENSOR(device, mean, "f32 11", 2);
    ASSERT_TENSOR(device, variance, "f32 10", 2);
}
END_TEST

START_TEST(params_may_be_of_another_release)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(device, "f32[2,1] 1 3");
    clarion_tensor *one = tensor_of(device, "f32 1");
    clarion_tensor *mean = NULL;
    clarion_batch_norm_params params;
    clarion_batch_norm_params_init(&params, sizeof params);
    ck_assert(params.momentum == 0.9 && params.eps == 1e-5 && !params.is_test);

    params.size = offsetof(clarion_batch_norm_params, eps);
    params.momentum = 0;
    params.is_test = true;
    ASSERT_OK(clarion_batch_norm(device, x, one, one, NULL, NULL, &params, NULL, &mean, NULL, NULL,
                                 NULL));
    ASSERT_TENSOR(device, keep(mean), "f32 2", 0);
    params.size = 0;
    ASSERT_FAILS(
        clarion_batch_norm(device, x, one, one, NULL, NULL, &params, NULL, NULL, NULL, NULL, NULL),
        CLARION_ERR_VALUE, "size");
}
END_TEST

START_TEST(inference_by_its_function)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(device, "f32 7");
    clarion_tensor *one = tensor_of(device, "f32 1");
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_batch_norm_inference(device, x, one, tensor_of(device, "f32 3"),
                                           tensor_of(device, "f32 10"), tensor_of(device, "f32 5"),
                                           1, 0, &y));
    ASSERT_TENSOR(device, keep(y), "f32 25", 0);
    ASSERT_FAILS(clarion_batch_norm_inference(device, x, one, one, NULL, NULL, 1, 5, &y),
                 CLARION_ERR_VALUE, "rank");
}
END_TEST

/* Shapes that random draws are too small or too regular to reach. */
static const struct {
    const char *op, *attribute, *value;
    shape x;
} divisions[] = {
    /* Many short groups. */
    {"layer_norm", "begin_axis", "1", {2, {3001, 7}}},
    {"rms_norm", "begin_axis", "1", {2, {517, 64}}},
    {"group_norm", "groups", "150", {2, {37, 450}}},
    {"instance_norm", "eps", "1e-5", {3, {9, 301, 9}}},
    /* A few long ones, which are cut into chunks. */
    {"layer_norm", "begin_axis", "1", {2, {3, 40003}}},
    {"rms_norm", "begin_axis", "1", {2, {1, 50001}}},
    {"group_norm", "groups", "2", {3, {1, 6, 9001}}},
    {"batch_norm", "layout", "NCHW", {3, {151, 2, 201}}},
    {"batch_norm", "is_test", "true", {3, {151, 2, 201}}},
    /* Channels last: several chunks, several tiles, and groups that straddle vectors. */
    {"batch_norm", "layout", "NHWC", {3, {3, 700, 21}}},
    {"batch_norm", "layout", "NHWC", {2, {5, 2100}}},
    {"group_norm", "layout", "NHWC", {3, {2, 300, 57}}},
};

static void assert_division(test_target target, int row, bool is_backward,
                            verify_layout arrangement)
{
    clarion_message name;
    message_set(&name, "%s%s", divisions[row].op, is_backward ? "_backward" : "");
    verify_case c;
    begin_case(&c, target, name.text, CLARION_F32, arrangement, (unsigned)row);
    if (strcmp(divisions[row].op, "group_norm") == 0)
        case_set_int(&c, "groups", 19);
    case_set_text(&c, divisions[row].attribute, divisions[row].value);
    draw_norm_inputs(&c, divisions[row].x);
    assert_case(target, &c);
}

START_TEST(work_is_divided_rightly)
{
    for (int target = 0; target < SCHEDULE_COUNT; target++) {
        for (int is_backward = 0; is_backward < 2; is_backward++) {
            assert_division(target, _i, is_backward, LAYOUT_DENSE);
            if (test_is_wide())
                assert_division(target, _i, is_backward, LAYOUT_STRIDED);
        }
    }
}
END_TEST

/* The kernels centre a group on its first quarter, which is here as unlike the rest as can be. */
START_TEST(a_misleading_start_costs_no_accuracy)
{
    verify_case c;
    begin_case(&c, _i, "layer_norm", CLARION_F32, LAYOUT_DENSE, 0);
    host_tensor *x = case_add_input(&c, CLARION_F32, &(shape){2, {8, 4096}});
    fill_uniform(&c, x, -1000.01, -999.99);
    for (int64_t i = 0; i < x->count; i++)
        if (i % 4096 < 1024)
            host_set_real(x, i, -3 * host_real(x, i));
    assert_case(_i, &c);
}
END_TEST

/* One call for each place where a kernel takes a root. norm_devices.sh runs these again. */
static const example roots[] = {
    ROW("a whole group", "layer_norm eps=0", "f32[1,3] -1.22474487 0 1.22474487", 2,
        "f32[1,3] 1 2 3"),
    ROW("combined chunks", "batch_norm eps=0", "f32[3,1] -1.22474487 0 1.22474487", 2,
        "f32[3,1] 1 2 3", "f32 0", "f32 1"),
    ROW("a running variance", "batch_norm eps=0 is_test=true", "f32[2,1] 0.577350269 1.15470054", 2,
        "f32[2,1] 1 2", "f32 0", "f32 3"),
    ROW("a saved variance", "layer_norm_backward eps=0", "f32[1,2] 0.577350269 -0.577350269", 2,
        "f32[1,2] 0 0", "f32[1,2] 1 -1", "none", "f32 0", "f32 3"),
};

START_TEST(root_is_accurate)
{
    for (int target = 0; target < SCHEDULE_COUNT; target++)
        assert_example(target, &roots[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("norms");
    TCase *values = test_case_add(suite, "values");
    ADD_TABLE_TEST(values, example_holds, examples);
    ADD_TABLE_TEST(values, every_output_is_right, results);
    tcase_add_loop_test(values, a_view_is_read_from_its_offset, 0, CHEAP_COUNT);
    tcase_add_loop_test(values, a_misleading_start_costs_no_accuracy, 0, CHEAP_COUNT);

    TCase *calls = test_case_add(suite, "calls");
    ADD_TABLE_TEST(calls, call_is_refused, refusals);
    tcase_add_test(calls, params_may_be_of_another_release);
    tcase_add_test(calls, inference_by_its_function);
    ADD_TABLE_TEST(test_case_add(suite, "divisions"), work_is_divided_rightly, divisions);
    ADD_TABLE_TEST(test_case_add(suite, "roots"), root_is_accurate, roots);
    return suite;
}
