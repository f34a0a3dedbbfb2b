/* Quantisation and the integer layers: known answers, refusals, packed weights and large shapes. */
#include "core/ops/int8.h"
#include "harness/harness.h"

static const example answers[] = {
    ROW("ties go to even", "quantize", "u8 128 130 130 128 126", 0, "f32 1 3 5 -1 -3", "f32[] 2",
        "u8[] 128"),
    ROW("saturation, and NaN", "quantize", "i8 127 -128 127 -128 -128", 0,
        "f32 1000 -1000 inf -inf nan", "f32[] 1", "i8[] 5"),
    /* The quotients are 2.50000009 and 3.49999991, but f32 has only the ties near them. */
    ROW("a quotient is rounded twice", "round_divide", "f32 2 4", 0, "f32 3.25 4.54999971",
        "f32 1.3 1.3"),
    ROW("per axis", "dequantize", "f32[2,2] -255 0 2 510", 0, "u8[2,2] 0 255 1 255", "f32[2,1] 1 2",
        "u8[2,1] 255 0"),
    /* The examples of ONNX's DynamicQuantizeLinear. */
    ROW("both signs", "dynamic_quantize", "u8 153 255 0 26 221 179", 0, "f32 0 2 -3 -2.5 1.34 0.5"),
    ROW("the range takes in 0", "dynamic_quantize", "u8 191 121 172 96 42 0", 0,
        "f32 -1 -2.1 -1.3 -2.5 -3.34 -4"),
    ROW("no range", "dynamic_quantize", "u8 0 0", 0, "f32 0 -0.0"),
    ROW("NaN is no part of the range", "dynamic_quantize", "u8 0 255 51", 0, "f32 nan 5 1"),
    /* And of its MatMulInteger and ConvInteger. */
    ROW("a zero point", "int8_linear", "i32[4,2] -38 -83 -44 -98 -50 -113 -56 -128", 0,
        "u8[4,3] 11 7 3 10 6 2 9 5 1 8 4 0", "u8[2,3] 1 2 3 4 5 6", "none", "u8[] 12"),
    ROW("padding is the zero point", "int8_conv2d padding=1",
        "i32[1,1,4,4] 1 3 5 3 5 12 16 9 11 24 28 15 7 15 17 9", 0, "u8[1,1,3,3] 2 3 4 5 6 7 8 9 10",
        "u8[1,1,2,2] 1", "none", "u8[] 1"),
    /* Each of these is alone in its quad, so that no other lane decides whether that is split. */
    ROW("the greatest pair that fits 16 bits", "int8_linear", "i32 0", 0, "u8 4*255",
        "i8[1,4] 64 64 -64 -64"),
    ROW("the least pair above", "int8_linear", "i32 32895", 0, "u8 4*255", "i8[1,4] 64 65 0 0"),
    ROW("the greatest pair below", "int8_linear", "i32 -32895", 0, "u8 4*255",
        "i8[1,4] 0 0 -65 -64"),
    ROW("the extremes", "int8_linear", "i32 -130560 129540 -510", 0, "u8 4*255",
        "i8[3,4] 4*-128 4*127 127 127 -128 -128"),
    ROW("a sum wraps", "int8_linear", "i32 -2019042296", 0, "u8 35000*255", "u8[1,35000] 255",
        "none", "none", "none", "none", "i32 50000"),
    ROW("no depth leaves the bias", "int8_linear", "i32[2,1] 7 7", 0, "u8[2,0]", "i8[1,0]", "none",
        "none", "none", "none", "i32 7"),
    ROW("a vector of signed pixels, between padding", "int8_conv2d padding=0,1",
        "i32[1,1,1,19] 0 16*-20 -19 0", 0, "i8[1,2,1,17] 16*-5 -4 17*-12", "i8[1,2,1,1] 1 2",
        "none", "i8[] -3"),
    ROW("vast padding takes no memory", "int8_conv2d padding=1000000000 stride=1000000000",
        "i32[1,1,3,3] 0 0 0 0 6 0 0 0 0", 0, "u8[1,1,1,1] 4", "i8[1,1,1,1] 2", "none", "u8[] 1"),
};

START_TEST(answer_is_right)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &answers[_i]);
}
END_TEST

START_TEST(empty_range_has_scale_1)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *y = NULL, *scale = NULL, *zero = NULL;
    ASSERT_OK(clarion_dynamic_quantize(device, tensor_of(device, "f32[0,3]"), &y, &scale, &zero));
    ASSERT_TENSOR(device, keep(y), "u8[0,3]", 0);
    ASSERT_TENSOR(device, keep(scale), "f32[] 1", 0);
    ASSERT_TENSOR(device, keep(zero), "u8[] 0", 0);
}
END_TEST

#define X_AND_WEIGHT "u8[2,3] 1", "i8[4,3] 1"
#define SCALED X_AND_WEIGHT, "f32[] 1", NULL, "f32[] 1"
#define AT(input) [CLARION_INT8_##input]

static const struct refusal {
    const char *call, *inputs[INT8_INPUTS];
    clarion_status status;
    const char *words;
} refusals[] = {
    {"quantize", {"f32 1 2", "f32 1 2 3"}, CLARION_ERR_SHAPE, "does not broadcast"},
    {"quantize", {"f32 1", "f32 1", "i32 0"}, CLARION_ERR_DTYPE, "zero_point is i32"},
    {"dequantize", {"u8 1", "f32 1", "i8 0"}, CLARION_ERR_DTYPE, "must match"},
    {"dynamic_quantize", {"f16 1"}, CLARION_ERR_DTYPE, "must be f32"},
    {"int8_linear", {"f32[2,3] 1", "i8[4,3] 1"}, CLARION_ERR_DTYPE, "x is f32"},
    {"int8_linear", {"u8[2,2] 1", "i8[4,3] 1"}, CLARION_ERR_SHAPE, "[..., K]"},
    {"int8_linear", {"u8[2,2,3] 1", "i8[3,4,3] 1"}, CLARION_ERR_SHAPE, "[B, M, K]"},
    {"int8_linear", {X_AND_WEIGHT, "f32[] 1"}, CLARION_ERR_VALUE, "without weight_scale"},
    {"int8_linear", {X_AND_WEIGHT, NULL, "i8[] 1"}, CLARION_ERR_DTYPE, "x_zero_point is i8"},
    {"int8_linear", {X_AND_WEIGHT, NULL, "u8 1 2"}, CLARION_ERR_SHAPE, "one element"},
    {"int8_linear", {X_AND_WEIGHT, AT(BIAS) = "f32[4] 1"}, CLARION_ERR_DTYPE, "must be i32"},
    {"int8_linear", {SCALED, "i8 1 2"}, CLARION_ERR_SHAPE, "one element or be [4]"},
    {"int8_linear", {SCALED, AT(RESIDUAL) = "f32[4] 1"}, CLARION_ERR_SHAPE, "residual is [4]"},
    {"int8_linear activation=relu", {X_AND_WEIGHT}, CLARION_ERR_VALUE, "needs x_scale"},
    {"int8_linear activation=gelu",
     {SCALED, AT(Y_SCALE) = "f32[] 1"},
     CLARION_ERR_VALUE,
     "not gelu"},
    {"int8_linear",
     {SCALED, AT(RESIDUAL) = "u8[2,4] 1", AT(Y_SCALE) = "f32[] 1"},
     CLARION_ERR_VALUE,
     "needs sum_scale"},
    {"int8_conv2d groups=2", {"u8[1,3,2,2] 1", "i8[2,1,1,1] 1"}, CLARION_ERR_VALUE, "groups is 2"},
};

START_TEST(call_is_refused)
{
    const struct refusal *r = &refusals[_i];
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *inputs[INT8_INPUTS], *y = NULL;
    size_t count = 0;
    for (size_t i = 0; i < INT8_INPUTS; i++) {
        inputs[i] = r->inputs[i] ? tensor_of(device, r->inputs[i]) : NULL;
        count = inputs[i] ? i + 1 : count;
    }
    ASSERT_FAILS(run_op(device, r->call, inputs, count, &y, 1), r->status, r->words);
}
END_TEST

/* The example of ONNX's QLinearMatMul, by a weight whose tensor is overwritten once it is packed.
 */
START_TEST(packed_linear_is_a_copy)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *weight =
        tensor_of(device, "u8[3,4] 152 60 0 127 51 26 127 254 244 255 246 247");
    clarion_packed_weight *packed;
    ASSERT_OK(clarion_int8_linear_pack(device, weight, &packed));
    ASSERT_OK(clarion_tensor_write(device, weight, (uint8_t[12]){0}, 12));

    clarion_int8_operands operands = {
        .size = sizeof operands,
        .x_scale = tensor_of(device, "f32[] 0.0066"),
        .x_zero_point = tensor_of(device, "u8[] 113"),
        .weight_scale = tensor_of(device, "f32 0.00705"),
        .weight_zero_point = tensor_of(device, "u8 114"),
        .y_scale = tensor_of(device, "f32[] 0.0107"),
        .y_zero_point = tensor_of(device, "u8[] 118"),
    };
    clarion_tensor *x = tensor_of(device, "u8[2,4] 208 236 0 238 3 214 255 29"), *y = NULL;
    ASSERT_OK(clarion_int8_linear_packed(device, x, packed, &operands, NULL, &y));
    ASSERT_TENSOR(device, keep(y), "u8[2,3] 168 115 255 1 66 151", 0);
    ASSERT_FAILS(clarion_int8_conv2d_packed(device, x, packed, NULL, NULL, NULL, &y),
                 CLARION_ERR_VALUE, "packed for int8_linear");
    clarion_packed_weight_release(packed);
}
END_TEST

/* Depthwise. The sums 4 and 26 become the codes 1 and 6, for 4 and 24; the residual is -6 and 7. */
START_TEST(packed_conv_adds_its_residual_in_place)
{
    clarion_device *device = test_device(_i);
    clarion_conv2d_params params;
    clarion_conv2d_params_init(&params, sizeof params);
    params.groups = 2;
    clarion_packed_weight *packed;
    ASSERT_OK(clarion_int8_conv2d_pack(device, tensor_of(device, "i8[2,1,1,2] 2 1 2 5"), &params,
                                       &packed));
    clarion_activation relu;
    ASSERT_OK(clarion_activation_init(&relu, sizeof relu, "relu"));

    clarion_tensor *one = tensor_of(device, "f32[] 1"), *y = tensor_of(device, "u8[1,2,1,1] 4 17");
    clarion_int8_operands operands = {
        .size = sizeof operands,
        .x_scale = one,
        .weight_scale = one,
        .residual = y,
        .residual_scale = one,
        .residual_zero_point = tensor_of(device, "u8[] 10"),
        .sum_scale = tensor_of(device, "f32[] 4"),
        .y_scale = one,
        .y_zero_point = tensor_of(device, "u8[] 100"),
    };
    clarion_tensor *x = tensor_of(device, "u8[1,2,1,2] 1 2 3 4");
    ASSERT_OK(clarion_int8_conv2d_packed(device, x, packed, &operands, &params, &relu, &y));
    ASSERT_TENSOR(device, y, "u8[1,2,1,1] 100 131", 0);
    ASSERT_FAILS(clarion_int8_conv2d_packed(device, x, packed, NULL, NULL, NULL, &y),
                 CLARION_ERR_VALUE, "packed for 2");
    clarion_packed_weight_release(packed);
}
END_TEST

/* Exact sums, where the work is divided in each of the kernels' ways. */
static const struct division {
    const char *op;
    shape x, weight;
} divisions[] = {
    {"int8_linear", {2, {301, 20}}, {2, {70, 20}}},   /* Blocks and strips. */
    {"int8_linear", {2, {5, 2600}}, {2, {17, 2600}}}, /* Chunks, and a row staged in parts. */
    {"int8_linear", {3, {3, 9, 33}}, {3, {3, 18, 33}}},
    {"int8_linear", {2, {37, 3}}, {2, {5, 3}}}, /* Vectors of pixels: strided, and adjacent. */
    {"int8_conv2d", {4, {2, 3, 19, 17}}, {4, {20, 3, 7, 7}}},
    {"int8_conv2d", {4, {1, 152, 4, 5}}, {4, {9, 152, 3, 3}}}, /* A chunk ends within a run. */
};

static void add_inputs(verify_case *c, const struct division *d)
{
    fill_uniform(c, case_add_input(c, CLARION_U8, &d->x), 0, UINT8_MAX);
    host_tensor *weight = case_add_input(c, CLARION_I8, &d->weight);
    fill_uniform(c, weight, -64, 64);
    sprinkle(c, weight, weight->count / 99, INT8_MIN);
    case_add_absent(c);
    fill_uniform(c, case_add_input(c, CLARION_U8, &(shape){0}), 1, UINT8_MAX);
    case_add_absent(c);
    shape channels = {1, {d->weight.sizes[d->weight.rank == 3]}};
    fill_uniform(c, case_add_input(c, CLARION_I8, &channels), -9, 9);
}

START_TEST(work_is_divided_rightly)
{
    for (int target = 0; target < SCHEDULE_COUNT; target++) {
        verify_case c;
        begin_case(&c, target, divisions[_i].op, CLARION_U8, LAYOUT_DENSE, (unsigned)_i);
        add_inputs(&c, &divisions[_i]);
        assert_case(target, &c);
    }
}
END_TEST

/* There the sums of codes, which the zero points multiply, are kept in local memory. */
START_TEST(few_registers_give_the_same_sums)
{
    const char *const options[] = {"schedule=gpu", "profile=mali", NULL};
    verifier v = {.reference = test_device(ON_REFERENCE)};
    ASSERT_OK(clarion_device_open(NULL, options, &v.device));
    verify_plan plan = {.dtype = CLARION_U8, .layout = LAYOUT_DENSE};
    ASSERT_OK(clarion_op_find("int8_linear", &plan.op));
    verify_case c;
    case_begin(&c, v.device, &plan, test_seed(), 0);
    add_inputs(&c, &(struct division){.x = {2, {70, 150}}, .weight = {2, {21, 150}}});
    clarion_message failure;
    bool passed = verify_case_passes(&v, &c, &failure);
    case_end(&c);
    clarion_device_release(v.device);
    ck_assert_msg(passed, "%s", failure.text);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("int8");
    TCase *values = test_case_add(suite, "values");
    ADD_TABLE_TEST(values, answer_is_right, answers);
    ADD_TABLE_TEST(values, call_is_refused, refusals);
    tcase_add_loop_test(values, empty_range_has_scale_1, 0, CHEAP_COUNT);
    TCase *packed = test_case_add(suite, "packed");
    tcase_add_loop_test(packed, packed_linear_is_a_copy, 0, CHEAP_COUNT);
    tcase_add_loop_test(packed, packed_conv_adds_its_residual_in_place, 0, CHEAP_COUNT);
    TCase *divided = test_case_add(suite, "divisions");
    ADD_TABLE_TEST(divided, work_is_divided_rightly, divisions);
    tcase_add_test(divided, few_registers_give_the_same_sums);
    return suite;
}
