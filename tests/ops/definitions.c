/*
 * The special cases and errors in the ops' definitions, with values worked out from those. This is
 * what holds the reference to account, since it is the judge everywhere else.
 */
#include "harness/harness.h"

#define I32_MIN "-2147483648"
#define I64_MIN "-9223372036854775808"
#define I64_MAX "9223372036854775807"

static const example arithmetic[] = {
    ROW("zeros", "add", "f32 -0.0 0 0 nan", 0, "f32 -0.0 -0.0 1 inf", "f32 -0.0 0 -1 -inf"),
    ROW("a scalar zero keeps -0", "add", "f32 -0.0", 0, "f32 -0.0", "-0.0"),
    ROW("bool is OR", "add", "bool 0 1 1 1", 0, "bool 0 0 1 1", "bool 0 1 0 1"),
    ROW("bool is AND", "multiply", "bool 0 0 0 1", 0, "bool 0 0 1 1", "bool 0 1 0 1"),
    ROW("integers wrap", "add", "i8 -128 127", 0, "i8 127 -128", "i8 1 -1"),
    ROW("no float on the way", "add", "i64 9007199254740995", 0, "i64 9007199254740993", "2"),
    ROW("the reverse form", "subtract", "f32 0 -3", 0, "0", "f32 0 3"),
    ROW("one rounding", "add", "f64 1.0000000000000002", 0, "f64 1", "f64 1.1102230246251568e-16"),
    ROW("complex", "multiply", "c64 -5+10j", 0, "c64 1+2j", "c64 3+4j"),
    ROW("complex", "divide", "c64 1+2j", 16, "c64 -5+10j", "c64 3+4j"),
    ROW("the squares overflow", "divide", "c64 1.5-0.5j", 16, "c64 4e30+2e30j", "c64 2e30+2e30j"),
    ROW("zeros", "neg", "f32 -0.0 0", 0, "f32 0 -0.0"),
    ROW("the least integer", "neg", "i32 " I32_MIN, 0, "i32 " I32_MIN),
    ROW("the least integer", "abs", "i32 3 " I32_MIN, 0, "i32 -3 " I32_MIN),
    ROW("the modulus is real", "abs", "f32 5 5e30 inf", 8, "c64 3-4j 3e30+4e30j inf+nanj"),
    ROW("integers give f32", "divide", "f32 3.5 inf -inf nan", 2, "i32 7 1 -1 0", "i32 2 0 0 0"),
    ROW("toward -inf", "floor_divide", "i32 -4 -4 3 3 " I32_MIN, 0, "i32 -7 7 7 -7 " I32_MIN,
        "i32 2 -2 2 -2 -1"),
    ROW("toward -inf", "floor_divide", "f32 -4 2 inf nan -0.0 0 -1 nan", 0,
        "f32 -7 6 1 0 -0.0 -1 -1 inf", "f32 2 3 0 0 5 -5 inf 2"),
    ROW("0.1 is more than a tenth", "floor_divide", "f64 9", 0, "f64 1", "f64 0.1"),
    ROW("toward zero", "truncate_div", "i32 -3 16777217 " I32_MIN, 0, "i32 -7 50331651 " I32_MIN,
        "i32 2 3 -1"),
    ROW("toward zero", "truncate_div", "f32 -3 2 -0.0 inf", 0, "f32 -7 6 -1 1", "f32 2 3 2 0"),
    ROW("the divisor's sign", "remainder", "i32 1 -1 0", 0, "i32 -7 7 " I32_MIN, "i32 2 -2 -1"),
    ROW("a zero keeps a's sign", "remainder", "f32 1 -0.0 0 nan inf", 0, "f32 -7 -4 4 1 -1",
        "f32 2 2 -2 0 inf"),
    ROW("a's sign", "fmod", "f32 -1 1 nan 3", 0, "f32 -7 7 1 3", "f32 2 -2 0 inf"),
    DEFERS("by zero", "floor_divide", CLARION_ERR_DIVZERO, "i32 0 2", "i32 5 5", "i32 0 2"),
    DEFERS("by zero", "truncate_div", CLARION_ERR_DIVZERO, "i32 0 2", "i32 5 5", "i32 0 2"),
    DEFERS("zero to a negative power", "pow", CLARION_ERR_DIVZERO, "i32 0 8", "i32 0 2",
           "i32 -1 3"),
    ROW("exact, and wrapping", "pow", "i32 1162261467 -808182895 1 1 -1 1 0", 0,
        "i32 3 3 0 1 -1 -1 2", "i32 19 20 0 -5 -3 -2 -1"),
    ROW("as in C", "pow", "f32 1 1 nan -8 -inf 1", 16, "f32 nan 1 -8 -2 -0.0 -1",
        "f32 0 nan 0.5 3 -1 inf"),
    ROW("a huge even exponent", "pow", "f32 0", 0, "f32 -inf", "f32 -9223372036854775808"),
    ROW("a complex zero", "pow", "c64 0 1 1", 0, "c64 0 0 2+3j", "c64 2+1j 0 0"),
    ROW("-0 is less than +0", "maximum", "f32 0 0 -0.0", 0, "f32 -0.0 0 -0.0", "f32 0 -0.0 -0.0"),
    ROW("-0 is less than +0", "minimum", "f32 -0.0 -0.0 nan nan", 0, "f32 -0.0 0 nan 1",
        "f32 0 -0.0 1 nan"),
    ROW("NaN stays", "clamp min=-1 max=2", "f32 -1 0.5 2 nan", 0, "f32 -inf 0.5 3 nan"),
    ROW("one bound", "clamp min=0", "i32 0 7", 0, "i32 -7 7"),
    ROW("a x + b", "scale a=2 b=0.5", "f32 2.5 -5.5", 0, "f32 1 -3"),
    ROW("ties to even", "round", "f32 0 2 2 -0.0 -2 8388609", 0,
        "f32 0.5 1.5 2.5 -0.5 -2.5 8388609"),
    ROW("zeros", "floor", "f32 -1 0 -0.0", 0, "f32 -0.5 0.5 -0.0"),
    ROW("zeros", "ceil", "f32 -0.0 1", 0, "f32 -0.5 0.5"),
    ROW("zeros", "trunc", "f32 -0.0 1 -inf", 0, "f32 -0.5 1.9 -inf"),
    ROW("NaN stays", "sign", "f32 -1 0 0 1 nan", 0, "f32 -1e-30 -0.0 0 inf nan"),
    ROW("modulo 256", "to_byte", "u8 255 0 44 0 0 0", 0, "f32 -1.5 256.5 300 inf nan 1e20"),
    ROW("in order", "add_n", "f32 0 6", 0, "f32 1 1", "f32 1e8 2", "f32 -1e8 3"),
};

static const example logic[] = {
    ROW("exact", "equal", "bool 1 0 0", 0, "f32 -0.0 nan 1e-9", "f32 0 nan 2e-9"),
    ROW("NaN differs", "not_equal", "bool 0 1", 0, "f32 -0.0 nan", "f32 0 nan"),
    ROW("false with NaN", "less_than", "bool 0 0 0 1", 0, "f32 nan 1 -0.0 1", "f32 1 nan 0 2"),
    ROW("false with NaN", "less_equal", "bool 0 0 1 0", 0, "f32 nan 1 0 2", "f32 1 nan -0.0 1"),
    ROW("false with NaN", "greater_than", "bool 0 0 0 1", 0, "f32 nan 1 0 2", "f32 1 nan -0.0 1"),
    ROW("false with NaN", "greater_equal", "bool 0 0 1 0", 0, "f32 nan 1 -0.0 1", "f32 1 nan 0 2"),
    ROW("classes", "isfinite", "bool 1 0 0", 0, "f32 3e38 -inf nan"),
    ROW("classes", "isinf", "bool 0 1 0", 0, "f32 3e38 -inf nan"),
    ROW("classes", "isnan", "bool 0 0 1", 0, "f32 3e38 -inf nan"),
    ROW("a select", "where", "f32 1 -0.0", 0, "bool 1 0", "f32 1 nan", "f32 nan -0.0"),
    ROW("logical on bool", "bitwise_not", "bool 1 0", 0, "bool 0 1"),
    ROW("bits", "bitwise_xor", "i32 6 -13", 0, "i32 12 -1", "i32 10 12"),
    ROW("counts out of range", "shift_left", "i32 " I32_MIN " 0 0 0", 0, "i32 1 1 1 1",
        "i32 31 32 33 -1"),
    ROW("counts out of range", "shift_right", "i8 -4 -1 -1 0", 0, "i8 -8 -8 -8 8", "i8 1 8 -1 9"),
    ROW("within its own width", "shift_right arithmetic=false", "i8 124 0 0", 0, "i8 -8 -8 -8",
        "i8 1 8 -1"),
};

/* The inexact values are mpmath's. */
static const example activations[] = {
    ROW("+0 from -0", "relu", "f32 0 0 inf", 0, "f32 -0.0 -inf inf"),
    ROW("a select", "relu_backward", "f32 0 0 -3 4", 0, "f32 0 -1 1 nan", "f32 nan inf -3 4"),
    ROW("any slope", "leaky_relu slope=-2", "f32 6 3 -0.0", 0, "f32 -3 3 -0.0"),
    ROW("the limit", "leaky_relu slope=0", "f32 -0.0 inf", 0, "f32 -inf inf"),
    ROW("the default slope", "leaky_relu", "f32 -1", 4, "f32 -100"),
    ROW("by channel", "prelu", "f32[1,2,1,2] -0.5 1 -6 2", 0, "f32[1,2,1,2] -1 1 -2 2",
        "f32[1,2,1,1] 0.5 3"),
    ROW("values", "gelu", "f32 0.8413447461 -0.1586552539 -0.0 nan", 16, "f32 1 -1 -0.0 nan"),
    ROW("values", "gelu approximate=true", "f32 0.8411919906 -0.1588080094 inf -0.0", 16,
        "f32 1 -1 inf -inf"),
    ROW("the exact form's slope", "gelu_backward", "f32 2.166630941 1 2", 4, "f32 1 0 inf",
        "f32 2 2 2"),
    ROW("the tanh form's slope", "gelu_backward approximate=true", "f32 2.165928168 2", 4,
        "f32 1 inf", "f32 2 2"),
    ROW("no overflow", "sigmoid", "f32 0.5 1 1 0 1.804851388e-35", 4, "f32 0 100 inf -inf -80"),
    ROW("no narrowing", "sigmoid", "f64 0.7310585786300049", 4, "f64 1"),
    ROW("values", "sigmoid_backward", "f32 0.75 0", 0, "f32 0.25 1", "f32 4 4"),
    ROW("no flush to zero", "log_sigmoid", "f32 -0.6931471806 -1.928749848e-22 -inf", 4,
        "f32 0 50 -inf"),
    ROW("limits", "log_sigmoid_backward", "f32 1 0 2", 4, "f32 0 inf -inf", "f32 2 2 2"),
    ROW("limits", "silu", "f32 0.7310585786 inf -0.0", 4, "f32 1 inf -inf"),
    ROW("limits", "silu_backward", "f32 1 2", 4, "f32 0 inf", "f32 2 2"),
    ROW("alpha is 0.2", "hard_sigmoid", "f32 0 0.7 1 nan", 4, "f32 -inf 1 inf nan"),
    ROW("limits", "hard_swish", "f32 -0.0 -0.0 0.6666666667 3 inf", 4, "f32 -inf -3 1 3 inf"),
    ROW("values", "sigmoid_cross_entropy_backward", "f32 -1 2", 4, "f32 0 inf", "f32 1 0",
        "f32 2 2"),
    ROW("no overflow", "mish", "f32 0.8650983883 200 inf -0.0", 4, "f32 1 200 inf -inf"),
    ROW("limits", "elu alpha=2", "f32 -1.264241118 -2 100", 4, "f32 -1 -inf 100"),
    ROW("no overflow", "softmax", "f32 0.5 0.5 0", 32, "f32 3e38 3e38 -3e38"),
    ROW("NaN or +inf", "softmax", "f32[2,2] nan", 0, "f32[2,2] 1 nan inf 1"),
    ROW("rank 0", "softmax", "bf16[] 1", 0, "bf16[] -7"),
    ROW("-inf stays", "log_softmax", "f32 -inf -0.6931471806 -0.6931471806", 32, "f32 -inf 9 9"),
    ROW("of -x", "softmin", "f32 0.7310585786 0.2689414214 0", 32, "f32 2 3 inf"),
};

static const example reductions[] = {
    ROW("integers give i64", "reduce_sum", "i64[] 381", 0, "i8 127 127 127"),
    ROW("bool is counted", "reduce_sum", "i64[] 2", 0, "bool 1 0 1"),
    ROW("keepdim", "reduce_sum axes=-1 keepdim=true", "f32[2,1] 3 7", 0, "f32[2,2] 1 2 3 4"),
    ROW("no terms", "reduce_sum", "f32[] 0", 0, "f32[0]"),
    ROW("no terms", "reduce_mean", "f32[] nan", 0, "f32[0]"),
    ROW("no factors", "reduce_prod", "f32[] 1", 0, "f32[0]"),
    ROW("no elements", "reduce_all", "bool[] 1", 0, "f32[0]"),
    ROW("no elements", "reduce_any", "bool[] 0", 0, "f32[0]"),
    ROW("no results", "reduce_max axes=1", "f32[0]", 0, "f32[0,3]"),
    ROW("rank 0", "reduce_mean axes=-1", "f32[] 5", 0, "f32[] 5"),
    ROW("a running sum would drift", "reduce_mean", "f32[] 0.1", 36, "f32[3000000] 0.1"),
    ROW("NaN wins", "reduce_max", "f32[] nan", 0, "f32 1 nan inf"),
    ROW("-0 is less than +0", "reduce_min", "f32[] -0.0", 0, "f32 0 -0.0 0"),
    ROW("the first NaN wins", "argmax", "i64[] 1", 0, "f32 inf nan nan"),
    ROW("the first NaN wins", "argmin", "i64[] 1", 0, "f32 -inf nan nan"),
    ROW("zeros are equal", "argmax", "i64[] 0", 0, "f32 -0.0 0"),
    ROW("NaN is true", "reduce_all", "bool[] 1", 0, "f32 nan -1"),
};

static const example shapes[] = {
    ROW("rank 0", "relu", "f32[] 2", 0, "f32[] 2"),
    ROW("empty", "gelu", "f32[2,0,3]", 0, "f32[2,0,3]"),
    ROW("empty", "softmax", "f32[2,0]", 0, "f32[2,0]"),
    ROW("aligned on the right", "add", "f32[2,3] 11 21 31 12 22 32", 0, "f32[2,1] 1 2",
        "f32 10 20 30"),
    ROW("1 with 0 gives 0", "add", "f32[2,0]", 0, "f32[2,1] 1", "f32[0]"),
};

/* rope, on quarter and half turns, whose results are exact. */
#define HEAD "f32 1 2 3 4"
/* Position 0 turns nothing. Position 1 turns pair 0 by a quarter, and pair 1 by a half. */
#define COS "f32[2,2] 1 1 0 -1"
#define SIN "f32[2,2] 0 0 1 0"

static const example rotations[] = {
    ROW("halves", "rope", "f32 -3 -2 1 -4", 0, HEAD, COS, SIN, "i64[] 1"),
    ROW("a row for each head", "rope interleaved=true", "f32[2,4] 1 2 3 4 -2 1 -3 -4", 0,
        "f32[2,4] 1 2 3 4 1 2 3 4", COS, SIN),
    ROW("part of a head", "rope rotary_dim=4", "f32 -3 -2 1 -4 -0.0 nan 7", 0,
        "f32 1 2 3 4 -0.0 nan 7", COS, SIN, "i64[] -1"),
    ROW("positions broadcast over heads", "rope", "f32[2,2,4] -1 -1 1 -1 4*1 -1 -1 1 -1 4*1", 0,
        "f32[2,2,4] 1", COS, SIN, "i64 1 0"),
    DEFERS("a position past the table", "rope", CLARION_ERR_INDEX, "f32[2,4] 4*0 1 2 3 4",
           "f32[2,4] 1 2 3 4 1 2 3 4", COS, SIN, "i64 2 0"),
    DEFERS("an empty table", "rope", CLARION_ERR_INDEX, "f32 4*0", HEAD, "f32[0,2]", "f32[0,2]",
           "i64[] 0"),
};

static const example rotation_checks[] = {
    ROW("products stay f32", "rope", "f16 0 inf", 0, "f16 40000 40000", "f32 2", "f32 2"),
    ROW("no heads", "rope", "f32[0,4]", 0, "f32[0,4]", COS, SIN, "i64[0]"),
    REFUSED("an odd head", "rope", CLARION_ERR_SHAPE, "f32 1 2 3", "f32 1", "f32 0"),
    REFUSED("an odd part", "rope rotary_dim=3", CLARION_ERR_VALUE, HEAD, "f32 1", "f32 0"),
    REFUSED("more than a head", "rope rotary_dim=6", CLARION_ERR_VALUE, HEAD, "f32 3*1", "f32 3*0"),
    REFUSED("a negative part", "rope rotary_dim=-2", CLARION_ERR_VALUE, HEAD, "f32 1", "f32 0"),
    REFUSED("tables too narrow", "rope", CLARION_ERR_SHAPE, HEAD, "f32 1", "f32 0"),
    REFUSED("more rows than heads", "rope", CLARION_ERR_SHAPE, HEAD, COS, SIN),
    REFUSED("more positions than heads", "rope", CLARION_ERR_SHAPE, HEAD, COS, SIN, "i64 0 1"),
    REFUSED("positions without rows", "rope", CLARION_ERR_SHAPE, HEAD, "f32 1 1", "f32 0 0",
            "i64[] 0"),
    REFUSED("unlike tables", "rope", CLARION_ERR_SHAPE, HEAD, "f32 1 1", SIN),
    REFUSED("rank 0", "rope", CLARION_ERR_SHAPE, "f32[] 1", "f32 1", "f32 0"),
    REFUSED("float positions", "rope", CLARION_ERR_DTYPE, HEAD, COS, SIN, "f32[] 0"),
    REFUSED("another compute type", "rope", CLARION_ERR_DTYPE, "f64 1 2", "f32 1", "f32 0"),
    REFUSED("integers", "rope", CLARION_ERR_DTYPE, "i32 1 2", "f32 1", "f32 0"),
};

static const example refusals[] = {
    REFUSED("an integer", "relu", CLARION_ERR_DTYPE, "i32 1"),
    REFUSED("complex", "softmax", CLARION_ERR_DTYPE, "c64 1"),
    REFUSED("bool", "subtract", CLARION_ERR_DTYPE, "bool 1", "bool 1"),
    REFUSED("bool", "neg", CLARION_ERR_DTYPE, "bool 1"),
    REFUSED("bool", "pow", CLARION_ERR_DTYPE, "bool 1", "bool 1"),
    REFUSED("bool", "shift_left", CLARION_ERR_DTYPE, "bool 1", "bool 1"),
    REFUSED("bool", "add_n", CLARION_ERR_DTYPE, "bool 1", "bool 1"),
    REFUSED("complex", "maximum", CLARION_ERR_DTYPE, "f32 1", "c64 1"),
    REFUSED("complex", "less_than", CLARION_ERR_DTYPE, "c64 1", "c64 1"),
    REFUSED("complex", "floor_divide", CLARION_ERR_DTYPE, "c64 1", "c64 1"),
    REFUSED("complex", "reduce_max", CLARION_ERR_DTYPE, "c64 1"),
    REFUSED("a float", "bitwise_and", CLARION_ERR_DTYPE, "i32 1", "f32 1"),
    REFUSED("an integer", "reduce_mean", CLARION_ERR_DTYPE, "i32 1"),
    REFUSED("a float condition", "where", CLARION_ERR_DTYPE, "f32 1", "f32 1", "f32 1"),
    REFUSED("dy differs", "relu_backward", CLARION_ERR_DTYPE, "f32 1", "f16 1"),
    REFUSED("dy differs", "softmax_backward", CLARION_ERR_DTYPE, "f32 1", "f16 1"),
    REFUSED("two dtypes", "add_n", CLARION_ERR_DTYPE, "f32 1", "f16 1"),
    REFUSED("dy differs", "gelu_backward", CLARION_ERR_SHAPE, "f32 1 2", "f32 1"),
    REFUSED("dy differs", "softmax_backward", CLARION_ERR_SHAPE, "f32 1 2", "f32 1"),
    REFUSED("target differs", "sigmoid_cross_entropy_backward", CLARION_ERR_SHAPE, "f32 1 2",
            "f32 1", "f32 1 2"),
    REFUSED("two shapes", "add_n", CLARION_ERR_SHAPE, "f32 1 2", "f32 1"),
    REFUSED("no broadcast", "add", CLARION_ERR_SHAPE, "f32 1 2", "f32 1 2 3"),
    REFUSED("2 with 0", "add", CLARION_ERR_SHAPE, "f32 1 2", "f32[0]"),
    REFUSED("alpha is larger", "prelu", CLARION_ERR_SHAPE, "f32 1", "f32 1 2"),
    REFUSED("an empty axis", "reduce_max axes=1", CLARION_ERR_SHAPE, "f32[3,0]"),
    REFUSED("an empty axis", "argmin", CLARION_ERR_SHAPE, "f32[0]"),
    REFUSED("too high", "softmax axis=2", CLARION_ERR_AXIS, "f32[2,2] 0"),
    REFUSED("too low", "softmax axis=-3", CLARION_ERR_AXIS, "f32[2,2] 0"),
    REFUSED("rank 0", "softmax axis=1", CLARION_ERR_AXIS, "f32[] 0"),
    REFUSED("far too low", "argmax axis=" I64_MIN, CLARION_ERR_AXIS, "f32 0"),
    REFUSED("far too high", "reduce_sum axes=" I64_MAX, CLARION_ERR_AXIS, "f32 0"),
    REFUSED("repeated", "reduce_sum axes=1,-1", CLARION_ERR_AXIS, "f32[2,2] 0"),
};

/* The schedules share their device functions, so the second runs only in the wide sweep. */
static void assert_everywhere(const example *e)
{
    for (int target = 0; target < TARGET_COUNT; target++)
        if (test_is_wide() || (target != ON_GPU_SCHEDULE && target != ON_RULES))
            assert_example(target, e);
}

START_TEST(arithmetic_row)
{
    assert_everywhere(&arithmetic[_i]);
}
END_TEST

START_TEST(logic_row)
{
    assert_everywhere(&logic[_i]);
}
END_TEST

START_TEST(activation_row)
{
    assert_everywhere(&activations[_i]);
}
END_TEST

START_TEST(reduction_row)
{
    assert_everywhere(&reductions[_i]);
}
END_TEST

START_TEST(shape_row)
{
    assert_everywhere(&shapes[_i]);
}
END_TEST

START_TEST(rotation_row)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_example(target, &rotations[_i]);
}
END_TEST

START_TEST(rotation_check_row)
{
    assert_example(ON_REFERENCE, &rotation_checks[_i]);
    assert_example(ON_REFERENCE_RULES, &rotation_checks[_i]);
}
END_TEST

START_TEST(rope_works_in_place)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f32 1 2 3 4 5");
    clarion_rope_params params;
    clarion_rope_params_init(&params, sizeof params);
    params.rotary_dim = 4;
    params.interleaved = true;
    ASSERT_OK(clarion_rope(device, x, tensor_of(device, "f32 0 -1"), tensor_of(device, "f32 1 0"),
                           NULL, &params, &x));
    ASSERT_TENSOR(device, x, "f32 -2 1 -3 -4 5", 0);
}
END_TEST

/* Aligned, as a model's tensors are, and longer than one task of the cpu schedule. */
START_TEST(rope_on_long_aligned_heads)
{
    enum { PAIRS = 1072, HEAD_SIZE = 2 * PAIRS };
    verify_case c;
    begin_case(&c, _i, "rope", CLARION_F32, LAYOUT_DENSE, 0);
    c.is_aligned = true;
    fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){3, {2, 3, HEAD_SIZE}}), -1, 1);
    for (int table = 0; table < 2; table++)
        fill_uniform(&c, case_add_input(&c, CLARION_F32, &(shape){2, {5, PAIRS}}), -1, 1);
    fill_uniform(&c, case_add_input(&c, CLARION_I64, &(shape){1, {3}}), 0, 4);
    assert_case(_i, &c);
}
END_TEST

START_TEST(refusal_row)
{
    assert_everywhere(&refusals[_i]);
}
END_TEST

START_TEST(bad_output_is_refused_and_untouched)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "f32 1 2");
    clarion_tensor *other_dtype = tensor_of(device, "f16 7 7");
    clarion_tensor *other_shape = tensor_of(device, "f32 7 7 7");
    clarion_tensor *repeating = view_of(other_shape, "2", "0", 0);
    ASSERT_FAILS(clarion_relu(device, x, &other_dtype), CLARION_ERR_DTYPE, "f16");
    ASSERT_FAILS(clarion_relu(device, x, &other_shape), CLARION_ERR_SHAPE, "[3]");
    ASSERT_FAILS(clarion_relu(device, x, &repeating), CLARION_ERR_VALUE, "relu");
    ASSERT_FAILS(clarion_softmax(device, x, 0, &repeating), CLARION_ERR_VALUE, "softmax");
    ASSERT_TENSOR(device, other_dtype, "f16 7 7", 0);
    ASSERT_TENSOR(device, other_shape, "f32 7 7 7", 0);
}
END_TEST

START_TEST(deferred_error_is_reported_once)
{
    clarion_device *device = test_device(_i);
    clarion_tensor *x = tensor_of(device, "i32 0 5");
    ASSERT_OK(clarion_remainder(device, x, x, &x));
    ASSERT_FAILS(clarion_device_sync(device), CLARION_ERR_DIVZERO, "zero");
    ASSERT_TENSOR(device, x, "i32 0 0", 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("definitions");
    TCase *values = test_case_add(suite, "values");
    ADD_TABLE_TEST(values, arithmetic_row, arithmetic);
    ADD_TABLE_TEST(values, logic_row, logic);
    ADD_TABLE_TEST(values, activation_row, activations);
    ADD_TABLE_TEST(values, reduction_row, reductions);
    ADD_TABLE_TEST(values, shape_row, shapes);
    TCase *rope = test_case_add(suite, "rope");
    ADD_TABLE_TEST(rope, rotation_row, rotations);
    ADD_TABLE_TEST(rope, rotation_check_row, rotation_checks);
    tcase_add_loop_test(rope, rope_works_in_place, 0, CHEAP_COUNT);
    tcase_add_loop_test(rope, rope_on_long_aligned_heads, 0, SCHEDULE_COUNT);
    TCase *errors = test_case_add(suite, "errors");
    ADD_TABLE_TEST(errors, refusal_row, refusals);
    tcase_add_loop_test(errors, bad_output_is_refused_and_untouched, 0, CHEAP_COUNT);
    tcase_add_loop_test(errors, deferred_error_is_reported_once, 0, CHEAP_COUNT);
    return suite;
}
