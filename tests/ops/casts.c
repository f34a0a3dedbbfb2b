/* All 144 casts, and the rules that give an op's result its dtype. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/elementwise.h"
#include "harness/harness.h"

enum { DTYPE_COUNT = DTYPE_LAST - DTYPE_FIRST + 1, RANDOM_VALUES = 3001 };

/* The reference casts with the same host code that the tests use, so these rows pin that down. */
static const example cast_rules[] = {
    ROW("only zero is false", "cast dtype=bool", "bool 1 0 1 1", 0, "f32 nan -0.0 1e-30 -inf"),
    ROW("either part", "cast dtype=bool", "bool 1 1 0", 0, "c64 0+1j 1 -0.0"),
    ROW("any bit", "cast dtype=bool", "bool 1 1 0", 0, "i64 256 4294967296 0"),
    ROW("0 or 1", "cast dtype=c64", "c64 0 1", 0, "bool 0 1"),
    ROW("modulo 2^8", "cast dtype=i8", "i8 -128 -1 44", 0, "i32 128 255 300"),
    ROW("modulo 2^8", "cast dtype=u8", "u8 255 128", 0, "i8 -1 -128"),
    ROW("saturating", "cast dtype=u8", "u8 0 0 255 255 0", 0, "f32 -0.9 -5 255.9 inf nan"),
    ROW("saturating", "cast dtype=i32", "i32 -1 2147483520 2147483647 -2147483648 0", 0,
        "f32 -1.9 2147483520 2147483648 -1e30 nan"),
    ROW("saturating", "cast dtype=i64", "i64 9223372036854775807 -9223372036854775808", 0,
        "f64 9223372036854775808.0 -inf"),
    ROW("ties to even, and overflow", "cast dtype=f16", "f16 #6800 #6802 #7bff inf #8000 #0001 0",
        0, "f32 2049 2051 65519 65520 -0.0 3e-8 2.9e-8"),
    ROW("not by way of f32", "cast dtype=f16", "f16 #3c01", 0, "f64 #3ff0020000000001"),
    ROW("not by way of f32", "cast dtype=bf16", "bf16 #3f81", 0, "f64 #3ff0100000000001"),
    ROW("not by way of f32", "cast dtype=bf16", "bf16 #4e81", 0, "i32 #40400001"),
    ROW("not by way of f64", "cast dtype=f32", "f32 #5e800001", 0, "i64 #4000004000000001"),
    ROW("not by way of f64", "cast dtype=bf16", "bf16 #5e81", 0, "i64 #4040000000000001"),
    ROW("the least integer", "cast dtype=f16", "f16 -inf", 0, "i32 -2147483648"),
    ROW("the least integer", "cast dtype=bf16", "bf16 #df00", 0, "i64 -9223372036854775808"),
    ROW("overflow", "cast dtype=f32", "f32 inf -inf nan", 0, "f64 1e39 -1e300 nan"),
    ROW("the real part", "cast dtype=i16", "i16 -2 32767", 0, "c64 -2.7+9j 1e9+nanj"),
    ROW("the imaginary part is +0", "cast dtype=c128", "c128 -1.5+0j", 0, "f16 -1.5"),
};

START_TEST(cast_rule)
{
    for (int target = test_is_wide() ? 0 : ON_REFERENCE; target < CHEAP_COUNT; target++)
        assert_example(target, &cast_rules[_i]);
}
END_TEST

/* A value at or next to a tie of some narrower float, where rounding twice goes wrong. */
static clarion_scalar draw_near_tie(verify_case *c, clarion_dtype dtype)
{
    static const int precisions[] = {8, 11, 24, 53};
    int precision = RANDOM_PICK(&c->random, precisions);
    int64_t top = dtype == CLARION_I64 ? 62 : dtype == CLARION_I32 ? 30 : 52;
    if (dtype_part(dtype) == CLARION_F32)
        top = 23;
    if (precision >= top)
        return draw_value(c, dtype);
    int64_t kept = (int64_t)1 << (precision - 1);
    int64_t tie = (2 * random_between(&c->random, kept, 2 * kept - 1) + 1) << (top - precision);
    int64_t value =
        (tie + random_between(&c->random, -1, 1)) * (random_one_in(&c->random, 2) ? 1 : -1);
    if (dtype_in(dtype, DTYPES_BITS))
        return clarion_scalar_int(value);
    return clarion_scalar_float(
        ldexp((double)value, (int)(random_between(&c->random, -26, 16) - top)));
}

static host_tensor draw_source(verify_case *c, clarion_dtype dtype)
{
    /* A 16-bit type is small enough to take whole. */
    bool is_whole = dtype_size(dtype) == 2 && c->denormals && !test_is_small();
    host_tensor t = case_tensor(c, dtype, &(shape){1, {is_whole ? 65536 : RANDOM_VALUES}});
    for (int64_t i = 0; i < t.count; i++) {
        if (is_whole)
            memcpy(host_element(&t, i), &(uint16_t){(uint16_t)i}, 2);
        else if (i < special_count(dtype))
            host_set(&t, i, special_value(c, dtype, i));
        else
            host_set(&t, i, i % 2 ? draw_value(c, dtype) : draw_near_tie(c, dtype));
    }
    return t;
}

static void assert_cast(test_target target, const verify_case *c, const host_tensor *source,
                        clarion_tensor *result)
{
    host_tensor got = read_tensor(test_device(target), result);
    for (int64_t i = 0; i < got.count; i++) {
        clarion_scalar x = host_get(source, i);
        clarion_scalar wanted = scalar_cast(x, got.dtype);
        bool is_canonical = got.dtype != CLARION_BOOL || got.data[i] == wanted.integer;
        if (!is_canonical || judge_element(host_get(&got, i), wanted, got.dtype, &(verify_bound){0},
                                           c->denormals) > 0)
            ck_abort_msg("on %s, %s %s became %s %s, wanted %s", test_target_name(target),
                         dtype_name(source->dtype), format_scalar(x).text, dtype_name(got.dtype),
                         format_scalar(host_get(&got, i)).text, format_scalar(wanted).text);
    }
}

/* One program carries the casts to all dtypes from `first` up to `end`. */
static void assert_casts_from(test_target target, const verify_case *c, const host_tensor *source,
                              int first, int end)
{
    clarion_expression *expression;
    clarion_value x;
    ASSERT_OK(clarion_expression_create(&expression));
    ASSERT_OK(clarion_expression_add_input(expression, "x", &x));
    clarion_dtype dtypes[MAX_EXPRESSION_OUTPUTS];
    size_t count = 0;
    for (int dtype = first; dtype < end; dtype++) {
        clarion_value cast;
        if (!test_device_has(target, dtype))
            continue;
        ASSERT_OK(clarion_expression_add_cast(expression, x, dtype, &cast));
        ASSERT_OK(clarion_expression_add_output(expression, cast));
        dtypes[count++] = dtype;
    }

    clarion_tensor *input;
    clarion_tensor *outputs[MAX_EXPRESSION_OUTPUTS] = {NULL};
    ASSERT_OK(host_upload(source, test_device(target), &input));
    keep(input);
    ASSERT_OK(clarion_expression_run(test_device(target), expression, &input, 1, outputs, count));
    clarion_expression_release(expression);
    for (size_t i = 0; i < count; i++) {
        ck_assert_int_eq(clarion_tensor_dtype(keep(outputs[i])), dtypes[i]);
        assert_cast(target, c, source, outputs[i]);
    }
}

START_TEST(every_pair)
{
    test_target target = _i / DTYPE_COUNT;
    clarion_dtype dtype = DTYPE_FIRST + _i % DTYPE_COUNT;
    if (!test_device_has(target, dtype))
        return;
    verify_case c;
    begin_case(&c, target, "cast", dtype, LAYOUT_DENSE, 0);
    host_tensor source = draw_source(&c, dtype);
    assert_casts_from(target, &c, &source, DTYPE_FIRST, CLARION_F16);
    assert_casts_from(target, &c, &source, CLARION_F16, DTYPE_LAST + 1);
    case_end(&c);
}
END_TEST

/* Row a, column b, both in the order of the first row. */
static const char *const promotions[DTYPE_COUNT] = {
    "bool u8   i8   i16  i32  i64  f16  bf16 f32  f64  c64  c128",
    "u8   u8   i16  i16  i32  i64  f16  bf16 f32  f64  c64  c128",
    "i8   i16  i8   i16  i32  i64  f16  bf16 f32  f64  c64  c128",
    "i16  i16  i16  i16  i32  i64  f16  bf16 f32  f64  c64  c128",
    "i32  i32  i32  i32  i32  i64  f16  bf16 f32  f64  c64  c128",
    "i64  i64  i64  i64  i64  i64  f16  bf16 f32  f64  c64  c128",
    "f16  f16  f16  f16  f16  f16  f16  f32  f32  f64  c64  c128",
    "bf16 bf16 bf16 bf16 bf16 bf16 f32  bf16 f32  f64  c64  c128",
    "f32  f32  f32  f32  f32  f32  f32  f32  f32  f64  c64  c128",
    "f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  c128 c128",
    "c64  c64  c64  c64  c64  c64  c64  c64  c64  c128 c64  c128",
    "c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128",
};

/* The literal of a 1 in the dtype at this place in the table. */
static short_text one_at(size_t row, size_t column)
{
    short_text literal;
    snprintf(literal.text, sizeof literal.text, "%.4s 1", promotions[row] + 5 * column);
    return literal;
}

START_TEST(promotion_table)
{
    for (size_t column = 0; column < DTYPE_COUNT; column++) {
        short_text a = one_at(0, (size_t)_i);
        short_text b = one_at(0, column);
        short_text product = one_at((size_t)_i, column);
        example e = ROW(a.text, "multiply", product.text, 0, a.text, b.text);
        assert_example(ON_REFERENCE, &e);
    }
}
END_TEST

static const example scalar_rules[] = {
    ROW("rank 0 yields within its kind", "add", "f16 3", 0, "f16 1", "f64[] 2"),
    ROW("rank 0 yields within its kind", "add", "i8 3", 0, "i64[] 2", "i8 1"),
    ROW("rank 0 yields within its kind", "add", "c64 3", 0, "c64 1", "c128[] 2"),
    ROW("rank 0 of a higher kind does not", "add", "f64 3", 0, "i32 1", "f64[] 2"),
    ROW("two of rank 0", "add", "f64[] 3", 0, "f16[] 1", "f64[] 2"),
    ROW("a scalar keeps the dtype", "add", "u8 44", 0, "u8 100", "200"),
    ROW("a scalar keeps the dtype", "add", "bf16 3.5", 0, "bf16 1", "2.5"),
    ROW("a scalar keeps the dtype", "add", "f16[] 3", 0, "f16[] 1", "2"),
    ROW("a scalar keeps the dtype", "add", "bool 1", 0, "bool 0", "true"),
    ROW("a scalar keeps its precision", "multiply", "f64 0.1", 0, "f64 1", "0.1"),
    ROW("a float with integers", "add", "f32 1.5", 0, "i64 1", "0.5"),
    ROW("a float with bool", "add", "f32 1.5", 0, "0.5", "bool 1"),
    ROW("an integer with bool", "add", "i64 3", 0, "bool 1", "2"),
    ROW("complex with f16", "add", "c64 1+2j", 0, "f16 1", "0+2j"),
    ROW("complex with f64", "add", "c128 1+0.1j", 0, "f64 1", "0+0.1j"),
    ROW("held in f32", "multiply", "f16 25000", 0, "f16 0.25", "100000.0"),
    ROW("held in f32", "divide", "f16 0.5", 0, "f16 50016", "100032"),
    ROW("held in f32", "add", "f16 2050", 0, "f16 2048", "1.0004"),
    ROW("held in f32", "subtract", "f16 0.5", 0, "2048.5", "f16 2048"),
    ROW("integers are held in f32 too", "subtract", "f16 1", 0, "i32 2049", "f16 2048"),
    ROW("other ops cast it", "equal", "bool 1", 0, "f16 0.1", "0.1"),
    ROW("other ops cast it", "remainder", "f16 0", 0, "f16 2048", "2049"),
    ROW("other ops cast tensors", "equal", "bool 1", 0, "i32 2049", "f16 2048"),
    ROW("other ops cast tensors", "less_than", "bool 1", 0, "i8 -1", "u8 255"),
    ROW("the quotient is f32", "divide", "f32 0.125", 0, "u8 125", "1000"),
    REFUSED("out of range", "add", CLARION_ERR_VALUE, "u8 1", "256"),
    REFUSED("out of range", "add", CLARION_ERR_VALUE, "u8 1", "-1"),
    REFUSED("out of range", "maximum", CLARION_ERR_VALUE, "2147483648", "i32 1"),
};

/* libclarion applies these rules above every backend. */
START_TEST(scalar_rule)
{
    for (int target = test_is_wide() ? 0 : ON_REFERENCE; target < CHEAP_COUNT; target++)
        assert_example(target, &scalar_rules[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("casts and promotion");
    TCase *casts = test_case_add(suite, "casts");
    ADD_TABLE_TEST(casts, cast_rule, cast_rules);
    tcase_add_loop_test(casts, every_pair, 0, CHEAP_COUNT * DTYPE_COUNT);
    TCase *promotion = test_case_add(suite, "promotion");
    ADD_TABLE_TEST(promotion, promotion_table, promotions);
    ADD_TABLE_TEST(promotion, scalar_rule, scalar_rules);
    return suite;
}
