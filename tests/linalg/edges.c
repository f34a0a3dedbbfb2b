/* matmul, linear, conv2d and the pools: results worked out from their definitions, and refusals. */
#include <string.h>

#include "harness/harness.h"

#define IMAGE "f32[1,1,3,3] 1 2 3 4 5 6 7 8 9"
#define KERNEL "f32[1,1,2,2] 1 10 100 1000"

/* clang-format off */
static const example examples[] = {
    ROW("rows by columns", "matmul", "f32[2,2] 19 22 43 50", 0, "f32[2,2] 1 2 3 4", "f32[2,2] 5 6 7 8"),
    ROW("a is a row", "matmul", "f32 19 22", 0, "f32 1 2", "f32[2,2] 5 6 7 8"),
    ROW("b is a column", "matmul", "f32 17 39", 0, "f32[2,2] 1 2 3 4", "f32 5 6"),
    ROW("two vectors give rank 0", "matmul", "f32[] 23", 0, "f32 2 3", "f32 4 5"),
    ROW("no rows", "matmul", "f32[0,3]", 0, "f32[0,2]", "f32[2,3] 1"),
    ROW("zero times infinity", "matmul", "f32[2,2] nan 0 inf 1", 0, "f32[2,1] 0 1", "f32[1,2] inf 1"),
    ROW("f16 sums in f32", "matmul", "f16[] 4096", 0, "f16[4096] 1", "f16[4096] 1"),
    ROW("out_dtype keeps them", "matmul out_dtype=f32", "f32[] 90000", 0, "f16 300", "f16 300"),
    ROW("integers wrap", "matmul", "i32[] -2", 0, "i32 2147483647 2147483647", "i32 1 1"),
    ROW("i64 is exact", "matmul", "i64[] 9007199254740993", 0, "i64 9007199254740992 1", "i64 1 1"),
    ROW("no conjugate", "matmul", "c64[] -5+10j", 0, "c64 1+2j", "c64 3+4j"),
    REFUSED("unequal depths", "matmul", CLARION_ERR_SHAPE, "f32[2,3] 1", "f32[2,3] 1"),
    REFUSED("rank 0", "matmul", CLARION_ERR_SHAPE, "f32[] 1", "f32 1"),
    REFUSED("unequal batches", "matmul", CLARION_ERR_SHAPE, "f32[2,1,1] 1", "f32[3,1,1] 1"),
    REFUSED("f16 with bf16", "matmul", CLARION_ERR_DTYPE, "f16 1", "bf16 1"),
    REFUSED("f32 with i32", "matmul", CLARION_ERR_DTYPE, "f32 1", "i32 1"),
    REFUSED("a narrow integer", "matmul", CLARION_ERR_DTYPE, "i8 1", "i8 1"),
    REFUSED("a narrower result", "matmul out_dtype=f16", CLARION_ERR_DTYPE, "f32 1", "f32 1"),

    ROW("the weight is [out, in]", "linear", "f32 117 223", 0,
        "f32 1 2", "f32[2,2] 5 6 7 8", "f32 100 200"),
    ROW("relu sees whole sums", "linear activation=relu", "f32[2,2] 256", 0,
        "f32[2,1024] 1", "f32[2,1024] 512*1 512*-0.5 512*1 512*-0.5"),
    ROW("for one row too", "linear activation=relu", "f32 256", 0,
        "f32[1024] 1", "f32[1,1024] 512*1 512*-0.5"),
    ROW("and not a negative start", "linear activation=relu", "f32[2,2] 256", 0,
        "f32[2,1024] 1", "f32[2,1024] 512*-0.5 512*1 512*-0.5 512*1"),
    ROW("a clamp keeps NaN", "linear activation=clamp(min=0,max=6)", "f32 0 3 6 nan", 0,
        "f32 1", "f32[4,1] -1 3 7 nan"),
    ROW("attributes by position", "linear activation=clamp(1,2)", "f32 1 2", 0, "f32 1", "f32[2,1] 0 3"),
    ROW("or by default", "linear activation=clamp(max=2)", "f32 -5 2", 0, "f32 1", "f32[2,1] -5 3"),
    ROW("a K of zero leaves the bias", "linear activation=relu", "f32[1,2] 0 4", 0,
        "f32[1,0]", "f32[2,0]", "f32 -3 4"),
    ROW("the residual comes before the activation", "linear activation=relu", "f32 0 1", 0,
        "f32 1", "f32[2,1] 2 -2", "f32 10 -10", "f32 -13 13"),
    ROW("and before any rounding", "linear", "f16 1", 0, "f16 1", "f16[1,1] 4096", "f16 1", "f32 -4096"),
    ROW("a K of zero leaves it too", "linear", "f32 7 24", 0, "f32[0]", "f32[2,0]", "f32 -3 4", "f32 10 20"),
    REFUSED("a residual that would broadcast", "linear", CLARION_ERR_SHAPE,
            "f32[2,1] 1", "f32[1,1] 1", "f32 1", "f32 1"),
    REFUSED("a residual of integers", "linear", CLARION_ERR_DTYPE, "f32 1", "f32[1,1] 1", "f32 1", "i32 1"),
    REFUSED("a weight of rank 1", "linear", CLARION_ERR_SHAPE, "f32 1", "f32 1"),
    REFUSED("a bias too short", "linear", CLARION_ERR_SHAPE, "f32 1", "f32[2,1] 1", "f32 1"),
    REFUSED("a bias of another dtype", "linear", CLARION_ERR_DTYPE, "f32 1", "f32[1,1] 1", "f16 1"),
    REFUSED("activated integers", "linear activation=relu", CLARION_ERR_DTYPE, "i32 1", "i32[1,1] 1"),

    ROW("the kernel is not flipped", "conv2d", "f32[1,1,2,2] 5421 6532 8754 9865", 0, IMAGE, KERNEL),
    ROW("padding is top, left, bottom, right", "conv2d padding=1,0,0,1 stride=2",
        "f32[1,1,2,2] 2100 300 8754 906", 0, IMAGE, KERNEL),
    ROW("dilation", "conv2d dilation=2", "f32[1,1,1,1] 9731", 0, IMAGE, KERNEL),
    ROW("groups", "conv2d groups=2", "f32[1,2,1,1] 21 4300", 0,
        "f32[1,4,1,1] 1 2 3 4", "f32[2,2,1,1] 1 10 100 1000"),
    ROW("channels last", "conv2d layout=NHWC", "f32[1,1,2,1] 21 43", 0,
        "f32[1,1,2,2] 1 2 3 4", "f32[1,2,1,1] 1 10"),
    ROW("padding is multiplied too", "conv2d padding=0,1,0,0", "f32[1,1,1,2] nan inf", 0,
        "f32[1,1,1,1] 1", "f32[1,1,1,1] inf"),
    ROW("only padding", "conv2d padding=1", "f32[1,1,1,1] 7", 0, "f32[1,1,0,0]", KERNEL, "f32 7"),
    ROW("no images", "conv2d", "f32[0,1,2,2]", 0, "f32[0,1,3,3]", KERNEL),
    REFUSED("a residual of the input's shape", "conv2d", CLARION_ERR_SHAPE, IMAGE, KERNEL, "f32 1", IMAGE),
    REFUSED("a kernel too large", "conv2d dilation=3", CLARION_ERR_SHAPE, IMAGE, KERNEL),
    REFUSED("an empty kernel", "conv2d", CLARION_ERR_SHAPE, IMAGE, "f32[1,1,0,1]"),
    REFUSED("unequal channels", "conv2d", CLARION_ERR_SHAPE, IMAGE, "f32[1,2,1,1] 1"),
    REFUSED("rank 3", "conv2d", CLARION_ERR_SHAPE, "f32[1,3,3] 1", KERNEL),
    REFUSED("groups that do not divide", "conv2d groups=2", CLARION_ERR_VALUE, IMAGE, KERNEL),
    REFUSED("no groups", "conv2d groups=0", CLARION_ERR_VALUE, IMAGE, KERNEL),
    REFUSED("a stride of 0", "conv2d stride=0,1", CLARION_ERR_VALUE, IMAGE, KERNEL),
    REFUSED("a huge stride", "conv2d stride=2147483648", CLARION_ERR_VALUE, IMAGE, KERNEL),
    REFUSED("negative padding", "conv2d padding=-1", CLARION_ERR_VALUE, IMAGE, KERNEL),
    REFUSED("three paddings", "conv2d padding=1,1,1", CLARION_ERR_VALUE, IMAGE, KERNEL),
    REFUSED("integers", "conv2d", CLARION_ERR_DTYPE, "i32[1,1,1,1] 1", "i32[1,1,1,1] 1"),

    ROW("the stride is the kernel", "max_pool2d kernel=2", "f32[1,1,1,1] 5", 0, IMAGE),
    ROW("an overhang", "max_pool2d kernel=2 ceil_mode=true", "f32[1,1,2,2] 5 6 8 9", 0, IMAGE),
    ROW("no window starts in the padding", "max_pool2d kernel=2 padding=1 ceil_mode=true",
        "f32[1,1,2,2] 1 3 7 9", 0, IMAGE),
    ROW("padding never wins", "max_pool2d kernel=2 padding=1", "f32[1,1,1,2] -3 -inf", 0,
        "f32[1,1,1,2] -3 -inf"),
    ROW("NaN always does", "max_pool2d kernel=1,2", "f32[1,1,1,2] nan nan", 0,
        "f32[1,1,1,4] nan 1 1 nan"),
    ROW("the greatest stride", "max_pool2d kernel=1 stride=2147483647", "f32[1,1,1,1] 1", 0, IMAGE),
    ROW("padding counts", "avg_pool2d kernel=2 padding=1", "f32[1,1,2,2] 0.25 1.25 2.75 7", 3, IMAGE),
    ROW("unless told not to", "avg_pool2d kernel=2 padding=1 count_include_pad=false",
        "f32[1,1,2,2] 1 2.5 5.5 7", 3, IMAGE),
    ROW("an overhang never counts", "avg_pool2d kernel=2 ceil_mode=true",
        "f32[1,1,2,2] 3 4.5 7.5 9", 3, IMAGE),
    REFUSED("no kernel", "max_pool2d", CLARION_ERR_VALUE, IMAGE),
    REFUSED("a window of padding", "max_pool2d kernel=2 padding=2", CLARION_ERR_VALUE, IMAGE),
    REFUSED("a window too large", "avg_pool2d kernel=4", CLARION_ERR_SHAPE, IMAGE),
    REFUSED("an empty image", "avg_pool2d kernel=2 padding=1", CLARION_ERR_SHAPE, "f32[1,1,0,2]"),
};
/* clang-format on */

START_TEST(defined_result)
{
    /* Other dtypes and activations each take programs of their own. */
    const example *e = &examples[_i];
    bool is_plain = strncmp(e->inputs[0], "f32", 3) == 0 && !strstr(e->call, "clamp");
    int first = is_plain || test_is_wide() ? 0 : SCHEDULE_COUNT;
    for (int target = first; target < CHEAP_COUNT; target++)
        assert_example((test_target)target, e);
}
END_TEST

START_TEST(the_old_output_is_neither_kept_nor_read)
{
    clarion_device *device = test_device((test_target)_i);
    clarion_tensor *out = tensor_of(device, "f32[2,3] nan");
    ASSERT_OK(clarion_matmul(device, tensor_of(device, "f32[2,0]"), tensor_of(device, "f32[0,3]"),
                             CLARION_DTYPE_NONE, &out));
    ASSERT_TENSOR(device, out, "f32[2,3] 0", 0);

    out = tensor_of(device, "f32[1,1] nan");
    ASSERT_OK(clarion_matmul(device, tensor_of(device, "f32[1,2] 2 3"),
                             tensor_of(device, "f32[2,1] 4 5"), CLARION_DTYPE_NONE, &out));
    ASSERT_TENSOR(device, out, "f32[1,1] 23", 0);
}
END_TEST

static const struct {
    const char *text, *complaint;
} bad_activations[] = {
    {"rleu", "rleu"},
    {"add", "neither clamp nor"},
    {"isnan", "neither clamp nor"},
    {"softmax", "neither clamp nor"},
    {"relu(1)", "no attribute left"},
    {"clamp(low=0)", "low"},
    {"clamp(0 6)", "expected ',' or ')'"},
    {"clamp(0,", "max"},
    {"clamp(min=1j)", "a real number"},
    {"gelu(0.5)", "true or false"},
    {"relu); __kernel void x(", "left over"},
    {"none()", "left over"},
};

START_TEST(bad_activation)
{
    clarion_activation activation;
    ASSERT_FAILS(clarion_activation_init(&activation, sizeof activation, bad_activations[_i].text),
                 CLARION_ERR_VALUE, bad_activations[_i].complaint);
}
END_TEST

START_TEST(typed_layers)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_activation leaky;
    ASSERT_OK(clarion_activation_init(&leaky, sizeof leaky, " leaky_relu ( slope = 0.5 ) "));
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_linear(device, tensor_of(device, "f32 2"), tensor_of(device, "f32[2,1] 3 -3"),
                             NULL, &leaky, &y));
    ASSERT_TENSOR(device, keep(y), "f32 6 -3", 0);
    ASSERT_OK(clarion_linear_residual(device, tensor_of(device, "f32 1"),
                                      tensor_of(device, "f32[2,1] 1"), NULL, y, &leaky, &y));
    ASSERT_TENSOR(device, y, "f32 7 -1", 0);

    clarion_tensor *image = tensor_of(device, IMAGE);
    clarion_tensor *kernel = tensor_of(device, KERNEL);
    clarion_conv2d_params params;
    clarion_conv2d_params_init(&params, sizeof params);
    params.dilation[0] = params.dilation[1] = 2;
    y = NULL;
    ASSERT_OK(clarion_conv2d(device, image, kernel, NULL, &params, NULL, &y));
    ASSERT_TENSOR(device, keep(y), "f32[1,1,1,1] 9731", 0);

    clarion_tensor *skip = tensor_of(device, "f32[1,1,1,1] 269");
    ASSERT_OK(clarion_conv2d_residual(device, image, kernel, NULL, skip, &params, NULL, &y));
    ASSERT_TENSOR(device, y, "f32[1,1,1,1] 10000", 0);

    /* A struct from before it had a dilation. */
    params.size = offsetof(clarion_conv2d_params, dilation);
    y = NULL;
    ASSERT_OK(clarion_conv2d(device, image, kernel, NULL, &params, NULL, &y));
    ASSERT_TENSOR(device, keep(y), "f32[1,1,2,2] 5421 6532 8754 9865", 0);

    leaky.op = CLARION_OP_ADD;
    ASSERT_FAILS(clarion_conv2d(device, image, kernel, NULL, NULL, &leaky, &y), CLARION_ERR_VALUE,
                 "add is neither");
}
END_TEST

START_TEST(typed_pools)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_pool2d_params params;
    clarion_pool2d_params_init(&params, sizeof params);
    params.kernel[0] = params.kernel[1] = 2;
    params.padding[0] = params.padding[1] = 1;
    clarion_tensor *y = NULL;
    ASSERT_OK(clarion_max_pool2d(device, tensor_of(device, IMAGE), &params, &y));
    ASSERT_TENSOR(device, keep(y), "f32[1,1,2,2] 1 3 7 9", 0);
    ASSERT_OK(clarion_avg_pool2d(device, tensor_of(device, IMAGE), &params, &y));
    ASSERT_TENSOR(device, y, "f32[1,1,2,2] 0.25 1.25 2.75 7", 0);
}
END_TEST

START_TEST(misused_packed_weights)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_device *other = test_device(ON_CPU_SCHEDULE);
    clarion_packed_weight *packed = NULL;
    clarion_tensor *y = NULL;
    ASSERT_FAILS(clarion_linear_pack(device, tensor_of(device, KERNEL), &packed), CLARION_ERR_SHAPE,
                 "rank 2");
    ASSERT_FAILS(clarion_conv2d_pack(device, tensor_of(device, "i32[1,1,1,1] 1"), NULL, &packed),
                 CLARION_ERR_DTYPE, "i32");
    ASSERT_FAILS(clarion_linear_packed(device, tensor_of(device, "f32 1"), NULL, NULL, NULL, &y),
                 CLARION_ERR_VALUE, "NULL");

    ASSERT_OK(clarion_linear_pack(device, tensor_of(device, "f32[1,2] 1"), &packed));
    ASSERT_FAILS(
        clarion_conv2d_packed(device, tensor_of(device, IMAGE), packed, NULL, NULL, NULL, &y),
        CLARION_ERR_VALUE, "packed for linear");
    ASSERT_FAILS(clarion_linear_packed(device, tensor_of(device, "f32 1"), packed, NULL, NULL, &y),
                 CLARION_ERR_SHAPE, "[1, 2]");
    ASSERT_FAILS(clarion_linear_packed(other, tensor_of(other, "f32 1 1"), packed, NULL, NULL, &y),
                 CLARION_ERR_VALUE, "weight");
    clarion_packed_weight_release(packed);
    clarion_packed_weight_release(NULL);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("linalg edges");
    TCase *results = test_case_add(suite, "results");
    ADD_TABLE_TEST(results, defined_result, examples);
    tcase_add_loop_test(results, the_old_output_is_neither_kept_nor_read, 0, CHEAP_COUNT);
    TCase *calls = test_case_add(suite, "calls");
    ADD_TABLE_TEST(calls, bad_activation, bad_activations);
    tcase_add_test(calls, typed_layers);
    tcase_add_test(calls, typed_pools);
    tcase_add_test(calls, misused_packed_weights);
    return suite;
}
