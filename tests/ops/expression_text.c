/* Expressions as text: what they mean, where a mistake is shown, and their limits. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/elementwise.h"
#include "harness/harness.h"

typedef struct formula {
    const char *text;
    const char *inputs[4];
    const char *outputs[3];
    double ulps;
} formula;

/* Python gives the same for each. */
static const formula grammar[] = {
    {"a + b * 2 - 1", {"i32 1", "i32 5"}, {"i32 10"}, 0},
    {"a - b - 1, a / b / 2", {"f32 12", "f32 3"}, {"f32 8", "f32 2"}, 0},
    {"-a ** 2, 2 ** a ** 2, a ** -1", {"f32 2"}, {"f32 -4", "f32 16", "f32 0.5"}, 0},
    {"-a // 2, -a % 3", {"i32 7"}, {"i32 -4", "i32 2"}, 0},
    {"1 | a ^ 3 & 6, 1 << a + 1, ~a >> 1", {"i32 4"}, {"i32 7", "i32 32", "i32 -3"}, 0},
    {"a & 3 == 1, (a > 1) & (a <= 5)", {"i32 5 6"}, {"bool 1 0", "bool 1 0"}, 0},
    {"b - a", {"f32 5", "f32 3"}, {"f32 2"}, 0},
    {"a = a + 1; a = a * a;\n a", {"i32 2"}, {"i32 9"}, 0},
    {"leaky_relu(a, slope=2), leaky_relu(a, 3), clamp(a, max=-5)",
     {"f32 -1"},
     {"f32 -2", "f32 -3", "f32 -5"},
     0},
    {"a * -0.0, a + 1e2, a * 2j", {"f32 1"}, {"f32 -0.0", "f32 101", "c64 0+2j"}, 0},
    {"reduce_max(a, axes=[0], keepdim=true)", {"i32[2,2] 1 4 3 2"}, {"i32[1,2] 3 4"}, 0},
    {"argmin(abs(a))", {"i32[2,2] -3 2 1 -4"}, {"i64 1 0"}, 0},
    {"a * (1 - 0.999), a * (1e60 / 1e59)", {"f32 1"}, {"f32 0.001", "f32 10"}, 0},
    {"where(1e-50 > 0, a, -a)", {"f32 3"}, {"f32 3"}, 0},
    {"a + cast(16777216.0 + 1, i64)", {"i64 0"}, {"i64 16777217"}, 0},
    {"a + b, reduce_sum(a * b)", {"f32[2,1] 1", "f32[0]"}, {"f32[2,0]", "f32[] 0"}, 0},
};

/* Arithmetic among host scalars. The results are Python's. */
static const formula numbers[] = {
    {"x * 10**-3, x * 10**20, x / 2**64",
     {"f32 1"},
     {"f32 0.001", "f32 1e20", "f32 5.421010862427522e-20"},
     0},
    {"x * a**b", {"f32 1", "10", "-3"}, {"f32 0.001"}, 0},
    {"x * 10**-1, x / 2**64, x * 2**4", {"i8 5"}, {"f32 0.5", "f32 2.7105054e-19", "i8 80"}, 0},
    {"x * (2**62 + 2**62), x * (4294967296 * -4294967296), x * (1 << 70)",
     {"f64 1"},
     {"f64 0x1p63", "f64 -0x1p64", "f64 0x1p70"},
     0},
    {"x + (2**63 - 1), x + -9223372036854775808, x + (2**64 + 1 - 2**64)",
     {"i64 0"},
     {"i64 9223372036854775807", "i64 -9223372036854775808", "i64 1"},
     0},
    {"x * -(-2**63), x * abs(-2**63), x * (-2**63 // -1)",
     {"f64 1"},
     {"f64 0x1p63", "f64 0x1p63", "f64 0x1p63"},
     0},
    {"x * 100000000000000000000, x * (123456789012345678901234567890123 % 1000003), x * 2**1023",
     {"f64 1"},
     {"f64 1e20", "f64 933110", "f64 0x1p1023"},
     0},
    {"x + -10**30 // (10**28 + 1), x + -10**30 % 7, x + fmod(-10**30, 7)",
     {"i32 0"},
     {"i32 -100", "i32 6", "i32 -1"},
     0},
    {"x + (~2**80 >> 78), x + ((2**70 | 6) ^ (2**70 + 3)), x & (0xFFFFFFFFFFFFFFFFFF & 0x1F)",
     {"i32 3"},
     {"i32 -2", "i32 8", "i32 3"},
     0},
    {"x * (9007199254740993 / 14), x * (2**1023 / -(2**1023 + 1))",
     {"f64 1"},
     {"f64 643371375338642.4", "f64 -1"},
     0},
    /* A tie rounds to even, and what is just above one rounds up. */
    {"x * (2**80 + 2**27), x * (2**80 + 2**27 + 1), x * (-2**80 - 2**27 - 1)",
     {"f64 1"},
     {"f64 0x1p80", "f64 0x1.0000000000001p80", "f64 -0x1.0000000000001p80"},
     0},
    {"x * (1e40 // 1e39), x * (16777217.0 % 2), x * (1 // 0.1)",
     {"f32 1"},
     {"f32 10.0", "f32 1", "f32 9"},
     0},
    {"x * maximum(10**20, 1), x * where(2**53 + 1 > 2.0**53, 1, 2), x * log(10**50)",
     {"f32 1"},
     {"f32 1e20", "f32 1", "f32 115.12925464970229"},
     0},
    {"x * (true + true), x * ((1 < 2) * 10**20), x * (-1)**(10**30 + 1)",
     {"f32 1"},
     {"f32 2", "f32 1e20", "f32 -1"},
     0},
    {"x + cast(2**64 - 2, i64), x * cast(10**20, f32), x + shift_right(-1, 60, arithmetic=false)",
     {"i64 1"},
     {"i64 -1", "f32 1e20", "i64 16"},
     0},
};

static const formula programs[] = {
    {"silu(a) * b + 0.5",
     {"f32 0 1", "f32[2,1] 1 2"},
     {"f32[2,2] 0.5 1.231058579 0.5 1.962117157"},
     4},
    {"d = x - y; d, reduce_mean(d * d, axes=[-1])",
     {"f16[2,2] 300 1 2 3", "f16 0 1"},
     {"f16[2,2] 300 0 2 2", "f16 45000 4"},
     0},
    /* Only casts and outputs round to f16. */
    {"(a + b) - a, cast(a + b, f16) - a", {"f16 2048", "f16 1"}, {"f16 1", "f16 0"}, 0},
    {"where(m, a * s, i)", {"bool 1 0", "bf16 3 3", "0.5", "i8 7 -7"}, {"bf16 1.5 -7"}, 0},
    /* A scalar reaches the loops along an inner axis, and those along an outer one. */
    {"reduce_sum(a * s, axes=[1])", {"f32[2,64] 3", "0.5"}, {"f32[2] 96"}, 0},
    {"reduce_sum(a * s, axes=[0])", {"f32[2,64] 3", "0.5"}, {"f32[64] 3"}, 0},
};

static void assert_formula(test_target target, const formula *f)
{
    clarion_device *device = test_device(target);
    clarion_tensor *inputs[COUNT_OF(f->inputs)];
    clarion_tensor *outputs[COUNT_OF(f->outputs)] = {NULL};
    size_t input_count = 0;
    size_t output_count = 0;
    for (; input_count < COUNT_OF(inputs) && f->inputs[input_count]; input_count++)
        inputs[input_count] = tensor_of(device, f->inputs[input_count]);
    while (output_count < COUNT_OF(outputs) && f->outputs[output_count])
        output_count++;

    clarion_expression *expression = NULL;
    ASSERT_OK(clarion_expression_parse(f->text, &expression));
    ck_assert_uint_eq(clarion_expression_output_count(expression), output_count);
    ASSERT_OK(
        clarion_expression_run(device, expression, inputs, input_count, outputs, output_count));
    clarion_expression_release(expression);
    for (size_t i = 0; i < output_count; i++)
        assert_tensor_at(f->text, device, keep(outputs[i]), f->outputs[i], f->ulps);
}

START_TEST(grammar_row)
{
    assert_formula(ON_REFERENCE, &grammar[_i]);
    assert_formula(ON_REFERENCE_RULES, &grammar[_i]);
}
END_TEST

START_TEST(number_row)
{
    assert_formula(ON_REFERENCE, &numbers[_i]);
    assert_formula(ON_REFERENCE_RULES, &numbers[_i]);
}
END_TEST

/* An expression of two inputs, whose output is one f64. */
static double evaluate_real(clarion_device *device, const char *text, clarion_tensor **inputs)
{
    clarion_expression *expression = NULL;
    clarion_tensor *out = NULL;
    double result;
    ASSERT_OK(clarion_expression_parse(text, &expression));
    ASSERT_OK(clarion_expression_run(device, expression, inputs, 2, &out, 1));
    ASSERT_OK(clarion_tensor_read(device, out, &result, sizeof result));
    clarion_tensor_release(out);
    clarion_expression_release(expression);
    return result;
}

static const char *const folded_floats[] = {
    "a // b",        "a % b",         "truncate_div(a, b)", "fmod(a, b)",     "a ** b",
    "maximum(a, b)", "minimum(a, b)", "clamp(a, b, 1)",     "scale(a, b, 1)", "atan2(a, b)",
    "sign(a)",       "round(a)",      "rsqrt(a)",           "a <= b",         "a > b",
    "a != b",
};

START_TEST(a_folded_float_is_what_the_op_gives_in_f64)
{
    static const char *const values[] = {"0.0", "-0.0", "2.5", "-6.0", "3.0", "inf", "-inf", "nan"};
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *scalars[COUNT_OF(values)], *tensors[COUNT_OF(values)];
    char text[64];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        snprintf(text, sizeof text, "f64 %s", values[i]);
        scalars[i] = tensor_of(device, values[i]);
        tensors[i] = tensor_of(device, text);
    }
    snprintf(text, sizeof text, "t = a + b; cast(%s, f64)", folded_floats[_i]);
    for (size_t a = 0; a < COUNT_OF(values); a++) {
        for (size_t b = 0; b < COUNT_OF(values); b++) {
            double got = evaluate_real(device, text, (clarion_tensor *[]){scalars[a], scalars[b]});
            double want = evaluate_real(device, text, (clarion_tensor *[]){tensors[a], tensors[b]});
            /* rsqrt rounds twice. */
            bool is_near = got == want || fabs(got - want) < 2 * DBL_EPSILON * fabs(want);
            ck_assert_msg(isnan(want) ? isnan(got) : is_near && !signbit(got) == !signbit(want),
                          "%s of %s and %s: got %a, wanted %a", text, values[a], values[b], got,
                          want);
        }
    }
}
END_TEST

START_TEST(program_row)
{
    for (int target = 0; target < CHEAP_COUNT; target++)
        assert_formula(target, &programs[_i]);
}
END_TEST

START_TEST(one_expression_serves_any_shape_and_scalar)
{
    clarion_device *device = test_device(_i);
    clarion_expression *expression = NULL;
    ASSERT_OK(clarion_expression_parse("x * gain", &expression));
    ck_assert_str_eq(clarion_expression_input_name(expression, 1), "gain");
    ck_assert_ptr_null(clarion_expression_input_name(expression, 2));
    static const char *const runs[][3] = {
        {"f32 1 2", "3.0", "f32 3 6"},
        {"f32[3,70] 2", "-0.5", "f32[3,70] -1"},
        {"i32 4", "2", "i32 8"},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        clarion_tensor *inputs[] = {tensor_of(device, runs[i][0]), tensor_of(device, runs[i][1])};
        ASSERT_OK(clarion_expression_run(device, expression, inputs, 2, inputs, 1));
        ASSERT_TENSOR(device, inputs[0], runs[i][2], 0);
    }
    clarion_expression_release(expression);
}
END_TEST

START_TEST(outputs_may_swap_the_inputs)
{
    clarion_device *device = test_device(_i);
    clarion_expression *expression = NULL;
    ASSERT_OK(clarion_expression_parse("t = a; b, t", &expression));
    clarion_tensor *both[] = {tensor_of(device, "f32[100] 1"), tensor_of(device, "f32[100] 2")};
    ASSERT_OK(clarion_expression_run(device, expression, both, 2, both, 2));
    ASSERT_TENSOR(device, both[0], "f32[100] 2", 0);
    ASSERT_TENSOR(device, both[1], "f32[100] 1", 0);

    clarion_tensor *twice[] = {both[0], both[0]};
    ASSERT_FAILS(clarion_expression_run(device, expression, both, 2, twice, 2), CLARION_ERR_VALUE,
                 "overlap");
    ASSERT_FAILS(clarion_expression_run(device, expression, both, 1, both, 2), CLARION_ERR_VALUE,
                 "input");
    clarion_expression_release(expression);
}
END_TEST

static const struct {
    const char *text;
    const char *words;
} mistakes[] = {
    {"", "column 1:"},
    {"a +", "column 4:"},
    {"a + * b", "column 5:"},
    {"(a + b", "column 7:"},
    {"a + b)", "column 6:"},
    {"a b", "column 3:"},
    {"a $ b", "column 3:"},
    {"a + \xc3\xa9", "column 5:"},
    {"a < b < c", "column 7:"},
    {"1 + gleu(a)", "column 5:"},
    {"1 + gleu(a)", "elu"},
    {"1 + softmax(a)", "column 5:"},
    {"1 + reduce_sum(a)", "column 5:"},
    {"1 + maximum(a)", "column 5:"},
    {"relu(a, b)", "column 9:"},
    {"elu(a, beta=1)", "column 8:"},
    {"cast(a, f33)", "column 9:"},
    {"gelu(a, approximate=b)", "constant"},
    {"reduce_sum(a), b", "last output"},
    {"a + 99999999999999999999x", "column 5:"},
    {"t = a;", "column 7:"},
    {"t = a;\nt +* 2", "line 2, column 4:"},
};

static void assert_refused(const char *text, const char *words)
{
    clarion_expression *expression = NULL;
    assert_status_at(text, clarion_expression_parse(text, &expression), CLARION_ERR_VALUE, words);
    ck_assert_ptr_null(expression);
}

START_TEST(mistake_is_located)
{
    assert_refused(mistakes[_i].text, mistakes[_i].words);
}
END_TEST

/* `before` and `after`, each `most` times around `middle`, just reach the limit. */
static const struct limit {
    const char *before, *middle, *after;
    int most;
    const char *words;
} limits[] = {
    {"(", "a", ")", 32, "32"},   {"abs(", "a", ")", 32, "32"}, {" ", "a", "", 4095, "4096"},
    {"", "a", "+a", 255, "256"}, {"", "a", ",a", 7, "8"},
};

static void write_repeated(const struct limit *l, int count, char *text)
{
    for (int i = 0; i < count; i++)
        text = stpcpy(text, l->before);
    text = stpcpy(text, l->middle);
    for (int i = 0; i < count; i++)
        text = stpcpy(text, l->after);
}

START_TEST(limit_is_exact)
{
    const struct limit *l = &limits[_i];
    char text[8192];
    write_repeated(l, l->most + 1, text);
    assert_refused(text, l->words);

    write_repeated(l, l->most, text);
    clarion_expression *expression = NULL;
    ASSERT_OK(clarion_expression_parse(text, &expression));
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *a = tensor_of(device, "f16 1");
    clarion_tensor *outputs[MAX_EXPRESSION_OUTPUTS] = {NULL};
    size_t count = clarion_expression_output_count(expression);
    ASSERT_OK(clarion_expression_run(device, expression, &a, 1, outputs, count));
    clarion_expression_release(expression);
    for (size_t i = 0; i < count; i++)
        ASSERT_TENSOR(device, keep(outputs[i]), *l->after == '+' ? "f16 256" : "f16 1", 0);
}
END_TEST

START_TEST(sixteen_inputs_and_no_more)
{
    clarion_device *device = test_device(_i);
    clarion_expression *expression = NULL;
    ASSERT_OK(clarion_expression_parse("a+b+c+d+e+f+g+h+i+j+k+l+m+n+o+p", &expression));
    clarion_value value;
    ASSERT_FAILS(clarion_expression_add_input(expression, "q", &value), CLARION_ERR_VALUE, "16");

    clarion_tensor *inputs[MAX_EXPRESSION_INPUTS];
    for (int i = 0; i < MAX_EXPRESSION_INPUTS; i++) {
        char literal[32];
        snprintf(literal, sizeof literal, "i32[37] %d", 1 << i);
        inputs[i] = tensor_of(device, literal);
    }
    clarion_tensor *sum = NULL;
    ASSERT_OK(clarion_expression_run(device, expression, inputs, COUNT_OF(inputs), &sum, 1));
    clarion_expression_release(expression);
    ASSERT_TENSOR(device, keep(sum), "i32[37] 65535", 0);
}
END_TEST

static clarion_status run_text(const char *text, clarion_tensor *const *inputs, size_t count,
                               clarion_tensor **out)
{
    clarion_expression *e;
    ASSERT_OK(clarion_expression_parse(text, &e));
    clarion_status status =
        clarion_expression_run(test_device(ON_REFERENCE), e, inputs, count, out, 1);
    clarion_expression_release(e);
    return status;
}

/* x is u8. */
static const struct {
    const char *text;
    clarion_status status;
    const char *words;
} bad_numbers[] = {
    {"x < 200 + 100", CLARION_ERR_VALUE, "300 does not fit in u8"},
    {"x * (1 << 40)", CLARION_ERR_VALUE, "does not fit in u8"},
    {"x + 2**8", CLARION_ERR_VALUE, "256 does not fit in u8"},
    {"x + 1000 // 2", CLARION_ERR_VALUE, "500 does not fit in u8"},
    {"x & ~0", CLARION_ERR_VALUE, "-1 does not fit in u8"},
    {"x * 2**64", CLARION_ERR_VALUE, "does not fit in u8"},
    {"cast(x, i64) + 10**20", CLARION_ERR_VALUE, "1e+20 does not fit in i64"},
    {"where(x > 0, 2**63, 0)", CLARION_ERR_VALUE, "does not fit in i64"},
    {"t = x; 2**63", CLARION_ERR_VALUE, "does not fit in i64"},
    {"t = x; reduce_sum(2**63)", CLARION_ERR_VALUE, "does not fit in i64"},
    {"x / 2**1024", CLARION_ERR_VALUE, "too large for f64"},
    {"x / 9**9**9", CLARION_ERR_VALUE, "too large for f64"},
    {"x / (1 << 10**30)", CLARION_ERR_VALUE, "too large for f64"},
    {"x + (1 << -1)", CLARION_ERR_VALUE, "count is negative"},
    {"x + 10**20 % 0", CLARION_ERR_DIVZERO, "divided by zero"},
};

START_TEST(a_computed_scalar_never_wraps)
{
    clarion_tensor *x = tensor_of(test_device(ON_REFERENCE), "u8 10 100");
    clarion_tensor *out = NULL;
    assert_status_at(bad_numbers[_i].text, run_text(bad_numbers[_i].text, &x, 1, &out),
                     bad_numbers[_i].status, bad_numbers[_i].words);
}
END_TEST

START_TEST(a_reduction_may_replace_a_broadcast_input)
{
    clarion_device *device = test_device(ON_REFERENCE);
    clarion_tensor *inputs[] = {tensor_of(device, "f32[2,2] 1 2 3 4"),
                                tensor_of(device, "f32 1 1")};
    ASSERT_OK(run_text("reduce_sum(a * v, axes=[-1])", inputs, 2, &inputs[1]));
    ASSERT_TENSOR(device, inputs[1], "f32 3 7", 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("expression text");
    TCase *meaning = test_case_add(suite, "meaning");
    ADD_TABLE_TEST(meaning, grammar_row, grammar);
    ADD_TABLE_TEST(meaning, number_row, numbers);
    ADD_TABLE_TEST(meaning, a_folded_float_is_what_the_op_gives_in_f64, folded_floats);
    ADD_TABLE_TEST(meaning, program_row, programs);
    tcase_add_loop_test(meaning, one_expression_serves_any_shape_and_scalar, 0, CHEAP_COUNT);
    tcase_add_loop_test(meaning, outputs_may_swap_the_inputs, 0, CHEAP_COUNT);
    TCase *refusals = test_case_add(suite, "refusals");
    ADD_TABLE_TEST(refusals, mistake_is_located, mistakes);
    ADD_TABLE_TEST(refusals, limit_is_exact, limits);
    tcase_add_loop_test(refusals, sixteen_inputs_and_no_more, 0, CHEAP_COUNT);
    TCase *operands = test_case_add(suite, "operands");
    ADD_TABLE_TEST(operands, a_computed_scalar_never_wraps, bad_numbers);
    tcase_add_test(operands, a_reduction_may_replace_a_broadcast_input);
    return suite;
}
