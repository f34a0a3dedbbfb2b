/* Layers on quantised weights: values worked out from the definition, refusals, and packing. */
#include "harness/harness.h"

/*
 * Two channels of 16 codes of 4 bits. Less the default zero point, they are 0 1 2 7 0 ... and
 * -8 -1 0 ..., so with X their sums are 36 and -10 before the scales.
 */
#define CODES "u8[2,1,8] #98 #fa 6*#88 #70 7*#88"
#define SCALES "f32[2,1] 0.5 2"
#define X "f32 1 2 3 4 12*5"
#define LINEAR "quantized_linear block=16"
#define EMBEDDING "quantized_embedding block=16"

static const example values[] = {
    ROW("the low bits come first", LINEAR, "f32 18 -20", 0, X, CODES, SCALES),
    ROW("2 bits", LINEAR " bits=2", "f32 0", 0, X, "u8[1,1,4] #e4 3*#aa", "f32[1,1] 1"),
    ROW("2 bits, reversed", LINEAR " bits=2", "f32 -10", 0, X, "u8[1,1,4] #1b 3*#aa", "f32[1,1] 1"),
    ROW("8 bits have no sign", LINEAR " bits=8", "f32 126", 0, X, "u8[1,1,16] 0 255 14*128",
        "f32[1,1] 1"),
    ROW("each block has its scale", LINEAR, "f32 80", 0, "f32[32] 1", "u8[1,2,8] #99",
        "f32[1,2] 2 3"),
    ROW("a row's zero points end on a byte", LINEAR, "f32 -5136 -10464", 0, "f32 16*1 16*10 16*100",
        "u8[2,3,8] 0", "f32[2,3] 1", "u8[2,2] #21 #f3 #54 #f6"),
    ROW("float zero points", LINEAR, "f32 0.5 -300", 0, X, CODES, SCALES, "f32[2,1] 8.5 10"),
    ROW("codes past K are ignored", LINEAR " in_features=3", "f32 4 -20", 0, "f32 1 2 3", CODES,
        SCALES),
    ROW("the activation sees the bias and the residual", LINEAR " activation=relu", "f32 0 1", 0, X,
        CODES, SCALES, "none", "f16 -10 10", "bf16 -10 11"),
    ROW("the first half is the gate", LINEAR " gated=true activation=relu", "f32 -342", 0, X, CODES,
        SCALES, "none", "f32 1 2"),
    ROW("sums are not kept in f16", LINEAR, "f16 0", 0, "f16[32] 60000", "u8[1,2,8] 8*#ff 8*#11",
        "f16[1,2] 1"),
    ROW("int8 leaves integers up to 127 alone", LINEAR " int8_activations=true", "f32 -440.5 -20",
        0, "f32 1 2 3 -127 12*5", CODES, SCALES),
    ROW("int8 of zeros", LINEAR " int8_activations=true", "f32 1 2", 0, "f32[16] 0", CODES, SCALES,
        "none", "f32 1 2"),
    ROW("NaN stays in its row", LINEAR, "f32[2,2] nan nan 5 -18", 0, "f32[2,16] 9*1 nan 22*1",
        CODES, SCALES),
    ROW("and survives int8", LINEAR " int8_activations=true", "f32[2,2] nan nan 635 -2286", 0,
        "f32[2,16] 9*1 nan 6*1 16*127", CODES, SCALES),
    ROW("K = 0 leaves the bias", LINEAR, "f32 1 2", 0, "f32[0]", "u8[2,0,8]", "f32[2,0]", "none",
        "f32 1 2"),
    ROW("N = 0", LINEAR, "f32[0]", 0, X, "u8[0,1,8]", "f32[0,1]"),

    ROW("a negative index counts from the end", EMBEDDING " in_features=4",
        "f32[2,4] -16 -2 0 0 0 0.5 1 3.5", 0, "i64 -1 0", CODES, SCALES),
    ROW("another dtype", EMBEDDING " in_features=2 dtype=bf16", "bf16 -16 -2", 0, "i32[] 1", CODES,
        SCALES),
    DEFERS("a panel's padding is no row", EMBEDDING " in_features=2", CLARION_ERR_INDEX,
           "f32[2,2] 0 0 -16 -2", "i64 2 1", CODES, SCALES),
    DEFERS("no rows", EMBEDDING " in_features=2", CLARION_ERR_INDEX, "f32[1,2] 0", "i64 0",
           "u8[0,1,8]", "f32[0,1]"),
};

static const example refusals[] = {
    REFUSED("bits", LINEAR " bits=3", CLARION_ERR_VALUE, X, CODES, SCALES),
    REFUSED("block", "quantized_linear block=48", CLARION_ERR_VALUE, X, CODES, SCALES),
    REFUSED("a short block", "quantized_linear block=8 bits=8", CLARION_ERR_VALUE, X, CODES,
            SCALES),
    REFUSED("K past the blocks", LINEAR " in_features=17", CLARION_ERR_VALUE, X, CODES, SCALES),
    REFUSED("a negative K", LINEAR " in_features=-1", CLARION_ERR_VALUE, X, CODES, SCALES),
    REFUSED("x is short", LINEAR, CLARION_ERR_SHAPE, "f32 1 2", CODES, SCALES),
    REFUSED("x has no axis", LINEAR " in_features=1", CLARION_ERR_SHAPE, "f32[] 1", CODES, SCALES),
    REFUSED("x is f64", LINEAR, CLARION_ERR_DTYPE, "f64[16] 1", CODES, SCALES),
    REFUSED("signed codes", LINEAR, CLARION_ERR_DTYPE, X, "i8[2,1,8] 0", SCALES),
    REFUSED("flat codes", LINEAR, CLARION_ERR_SHAPE, X, "u8[2,8] 0", SCALES),
    REFUSED("codes of other bits", LINEAR " bits=8", CLARION_ERR_SHAPE, X, CODES, SCALES),
    REFUSED("flat scales", LINEAR, CLARION_ERR_SHAPE, X, CODES, "f32 1 2"),
    REFUSED("zero points of another float", LINEAR, CLARION_ERR_DTYPE, X, CODES, SCALES,
            "f16[2,1] 8"),
    REFUSED("unpacked zero points", LINEAR, CLARION_ERR_SHAPE, "f32[32] 1", "u8[1,2,8] 0",
            "f32[1,2] 1", "u8[1,2] 8"),
    REFUSED("half a bias", LINEAR " gated=true", CLARION_ERR_SHAPE, X, CODES, SCALES, "none",
            "f32 1"),
    REFUSED("the residual", LINEAR, CLARION_ERR_SHAPE, X, CODES, SCALES, "none", "none", "f32 1"),
    REFUSED("a gate and a residual", LINEAR " gated=true", CLARION_ERR_VALUE, X, CODES, SCALES,
            "none", "none", "f32 1"),
    REFUSED("an odd gated weight", LINEAR " gated=true", CLARION_ERR_SHAPE, X, "u8[1,1,8] 0",
            "f32[1,1] 1"),
    REFUSED("no activation", LINEAR " activation=add", CLARION_ERR_VALUE, X, CODES, SCALES),
    REFUSED("float indices", EMBEDDING, CLARION_ERR_DTYPE, "f32 0", CODES, SCALES),
    REFUSED("integer rows", EMBEDDING " dtype=i32", CLARION_ERR_DTYPE, "i64 0", CODES, SCALES),
};

/* Nearly every row has programs of its own, so only the wide sweep runs them on the device. */
START_TEST(value_row)
{
    for (int target = 0; target < TARGET_COUNT; target++)
        if (test_is_wide() || target == ON_REFERENCE || target == ON_REFERENCE_RULES)
            assert_example(target, &values[_i]);
}
END_TEST

START_TEST(refusal_row)
{
    assert_example(ON_REFERENCE, &refusals[_i]);
}
END_TEST

static clarion_status pack(clarion_device *device, clarion_tensor *codes, clarion_tensor *scales,
                           clarion_packed_weight **packed)
{
    clarion_quantization format;
    clarion_quantization_init(&format, sizeof format);
    format.block = 16;
    return clarion_quantized_pack(device, codes, scales, NULL, &format, packed);
}

START_TEST(one_packed_copy_serves_every_call)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *codes = tensor_of(device, CODES), *x = tensor_of(device, X);
    clarion_packed_weight *weight;
    ASSERT_OK(pack(device, codes, tensor_of(device, SCALES), &weight));
    ASSERT_OK(clarion_clone(device, tensor_of(device, "u8[2,1,8] 0"), &codes));

    clarion_tensor *sums = tensor_of(device, "f32 1 2"), *gated = NULL, *row = NULL;
    ASSERT_OK(clarion_quantized_linear_packed(device, x, weight, NULL, sums, NULL, &sums));
    clarion_quantized_linear_params params;
    clarion_quantized_linear_params_init(&params, sizeof params);
    params.gated = true;
    ASSERT_OK(clarion_quantized_linear_packed(device, x, weight, NULL, NULL, &params, &gated));
    ASSERT_OK(clarion_quantized_embedding_packed(device, tensor_of(device, "i64[] 1"), weight,
                                                 CLARION_DTYPE_NONE, &row));
    clarion_packed_weight_release(weight);
    ASSERT_TENSOR(device, sums, "f32 19 -18", 0);
    ASSERT_TENSOR(device, keep(gated), "f32 -360", 0);
    ASSERT_TENSOR(device, keep(row), "f32 -16 -2 14*0", 0);
}
END_TEST

START_TEST(packed_weights_are_not_mixed_up)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *x = tensor_of(device, X), *y = NULL;
    clarion_packed_weight *quantized, *plain;
    ASSERT_OK(pack(device, tensor_of(device, CODES), tensor_of(device, SCALES), &quantized));
    ASSERT_OK(clarion_linear_pack(device, tensor_of(device, "f32[2,16] 1"), &plain));
    ASSERT_FAILS(clarion_linear_packed(device, x, quantized, NULL, NULL, &y), CLARION_ERR_VALUE,
                 "packed for quantized_linear");
    ASSERT_FAILS(clarion_quantized_linear_packed(device, x, plain, NULL, NULL, NULL, &y),
                 CLARION_ERR_VALUE, "packed for linear");
    ASSERT_FAILS(clarion_quantized_embedding_packed(device, x, NULL, CLARION_F32, &y),
                 CLARION_ERR_VALUE, "NULL");
    clarion_packed_weight_release(quantized);
    clarion_packed_weight_release(plain);
}
END_TEST

/* Views that repeat one row stand for 2^40 channels, with 8 bytes of codes and 4 of scale each. */
START_TEST(too_large_a_weight_names_its_size_and_the_limit)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *codes = view_of(tensor_of(device, CODES), "1099511627776,1,8", "0,0,1", 0);
    clarion_tensor *scales = view_of(tensor_of(device, SCALES), "1099511627776,1", "0,0", 0);
    clarion_message words;
    message_set(&words, "the packed weight: 13194139533312 bytes are past the limit of %llu",
                (unsigned long long)clarion_device_get_info(device)->max_buffer_bytes);
    clarion_packed_weight *weight = NULL;
    ASSERT_FAILS(pack(device, codes, scales, &weight), CLARION_ERR_MEMORY, words.text);
    ck_assert_ptr_null(weight);
}
END_TEST

static void fill_signed(verify_case *c, const host_tensor *t)
{
    fill_uniform(c, t, -1, 1);
}

static void assert_aligned_call(test_target target, const char *line)
{
    verify_case c;
    begin_row_case(&c, test_device(target), &(call_row){.line = line}, fill_signed);
    c.is_aligned = true;
    assert_case(target, &c);
}

/* Aligned, as a model's are. The long ones take several chunks of K, or several of the rule's. */
static const char *const layers[] = {
    "quantized_linear f32[1,1536] u8[48,48,16]<256 f32[48,48]",
    "quantized_linear f32[37,576] u8[96,18,16]<256 f32[96,18]",
    /* For the wide sweep. */
    "quantized_linear gated=true activation=silu f32[7,576] u8[160,18,16]<256 f32[160,18]",
    "quantized_linear f16[130,256] u8[272,8,16]<256 f16[272,8] u8[272,4]<256 f16[272] f16[130,272]",
    "quantized_linear bits=8 block=256 f32[2,20480] u8[20,80,256]<256 f32[20,80]",
    "quantized_linear bits=2 f32[1,20480] u8[230,640,8]<256 f32[230,640]",
    "quantized_linear int8_activations=true block=128 f32[11,9216] u8[40,72,64]<256 f32[40,72]",
    "quantized_embedding i64[3]<40 u8[40,18,16]<256 f16[40,18]",
};
enum { USUAL_LAYERS = 2 };

START_TEST(model_layer)
{
    for (int target = 0; target < (test_is_wide() ? CHEAP_COUNT : SCHEDULE_COUNT); target++)
        assert_aligned_call(target, layers[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("quantized");
    TCase *definition = test_case_add(suite, "definition");
    ADD_TABLE_TEST(definition, value_row, values);
    ADD_TABLE_TEST(definition, refusal_row, refusals);

    TCase *packing = test_case_add(suite, "packing");
    tcase_add_loop_test(packing, one_packed_copy_serves_every_call,
                        test_is_wide() ? 0 : ON_REFERENCE, CHEAP_COUNT);
    tcase_add_test(packing, packed_weights_are_not_mixed_up);
    tcase_add_loop_test(packing, too_large_a_weight_names_its_size_and_the_limit, 0, NATIVE_COUNT);

    tcase_add_loop_test(test_case_add(suite, "layers"), model_layer, 0,
                        test_is_wide() ? (int)COUNT_OF(layers) : USUAL_LAYERS);
    return suite;
}
