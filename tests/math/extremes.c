/*
 * Normal inputs near both ends of f32's range, where an intermediate can be denormal although the
 * result is not. Such a result gets no allowance for a device that flushes denormals.
 */
#include <float.h>
#include <math.h>
#include <stdio.h>

#include "harness/harness.h"
#include "math/functions.h"

/* One expression computes a group of functions, so that it costs one program. */
enum { GROUP_SIZE = 8, MOST_OPERANDS = 3 };

static const math_function binary_functions[] = {
    {.expression = "x / y", .op = CLARION_OP_DIVIDE},
    {.expression = "floor_divide(x, y)", .op = CLARION_OP_FLOOR_DIVIDE},
    {.expression = "truncate_div(x, y)", .op = CLARION_OP_TRUNCATE_DIV},
    {.expression = "remainder(x, y)", .op = CLARION_OP_REMAINDER},
    {.expression = "fmod(x, y)", .op = CLARION_OP_FMOD},
    {.expression = "pow(x, y)", .op = CLARION_OP_POW},
    {.expression = "atan2(x, y)", .op = CLARION_OP_ATAN2},
    {.expression = "prelu(x, y)", .op = CLARION_OP_PRELU},
    {.expression = "asin_backward(x, y)", .op = CLARION_OP_ASIN_BACKWARD},
    {.expression = "asinh_backward(x, y)", .op = CLARION_OP_ASINH_BACKWARD},
    {.expression = "acosh_backward(x, y)", .op = CLARION_OP_ACOSH_BACKWARD},
    {.expression = "gelu_backward(x, y)", .op = CLARION_OP_GELU_BACKWARD},
    {.expression = "silu_backward(x, y)", .op = CLARION_OP_SILU_BACKWARD},
    {.expression = "log_sigmoid_backward(x, y)", .op = CLARION_OP_LOG_SIGMOID_BACKWARD},
    {.expression = "hard_swish_backward(x, y)", .op = CLARION_OP_HARD_SWISH_BACKWARD},
};

static int64_t input_count(void)
{
    return test_is_small() ? 1 << 10 : test_is_wide() ? 1 << 19 : 1 << 14;
}

/* Near either end, near their square roots, near 1, or anywhere; and often with few bits. */
static double draw_normal(rng *random)
{
    static const int exponents[][2] = {{-126, -122}, {-126, -96}, {-75, -48}, {-24, 24},
                                       {-2, 7},      {48, 66},    {120, 127}, {-126, 127}};
    const int *range = RANDOM_PICK(random, exponents);
    int bits = random_one_in(random, 4) ? 2 : FLT_MANT_DIG - 1;
    double significand = 1 + ldexp((double)random_between(random, 0, (1 << bits) - 1), -bits);
    int exponent = (int)random_between(random, range[0], range[1]);
    return ldexp(random_one_in(random, 2) ? significand : -significand, exponent);
}

/* Half of the complex numbers have parts of one size. */
static clarion_scalar draw_operand(rng *random)
{
    double real = draw_normal(random), imag = draw_normal(random);
    return clarion_scalar_complex(
        real, random_one_in(random, 2) ? imag : ldexp(imag, ilogb(real) - ilogb(imag)));
}

/* The same draws at each call. */
static void draw_operands(clarion_device *device, clarion_dtype dtype, clarion_tensor **operands)
{
    rng random = {test_seed()};
    for (int k = 0; k < MOST_OPERANDS; k++) {
        char literal[32];
        snprintf(literal, sizeof literal, "%s[%d] 0", dtype_name(dtype), (int)input_count());
        host_tensor t = host_tensor_of(literal);
        for (int64_t i = 0; i < t.count; i++)
            host_set(&t, i, draw_operand(&random));
        ASSERT_OK(clarion_tensor_from_host(device, dtype, &t.count, 1, t.data,
                                           (size_t)(t.count * dtype_size(dtype)), &operands[k]));
        keep(operands[k]);
    }
}

typedef struct outcome {
    host_tensor operands[MOST_OPERANDS];
    host_tensor results[GROUP_SIZE];
} outcome;

/* The text names x first, then y, then z. */
static outcome run_text(test_target target, const char *text, clarion_dtype dtype)
{
    clarion_device *device = test_device(target);
    clarion_tensor *operands[MOST_OPERANDS], *results[GROUP_SIZE] = {0};
    draw_operands(device, dtype, operands);

    clarion_expression *expression;
    ASSERT_OK(clarion_expression_parse(text, &expression));
    size_t count = clarion_expression_output_count(expression), names = 0;
    while (clarion_expression_input_name(expression, names))
        names++;
    ASSERT_OK(clarion_expression_run(device, expression, operands, names, results, count));
    clarion_expression_release(expression);

    outcome o;
    for (int k = 0; k < MOST_OPERANDS; k++)
        o.operands[k] = read_tensor(device, operands[k]);
    for (size_t k = 0; k < count; k++)
        o.results[k] = read_tensor(device, keep(results[k]));
    return o;
}

/* The least normal numbers are left out, since an error within the bound makes them denormal. */
static bool is_near_denormal(double exact)
{
    return exact != 0 && fabs(exact) < FLT_MIN * (1 + 16 * FLT_EPSILON);
}

static void assert_element(const char *expression, const outcome *o, size_t k, int64_t i,
                           clarion_scalar exact, verify_bound bound)
{
    if (is_near_denormal(exact.real) || is_near_denormal(exact.imag))
        return;
    clarion_scalar got = host_get(&o->results[k], i);
    double share = judge_element(got, exact, o->results[k].dtype, &bound, true);
    if (!(share <= 1))
        ck_abort_msg("%s of %s, %s, %s is %s, not %s: %.3g times the bound", expression,
                     format_scalar(host_get(&o->operands[0], i)).text,
                     format_scalar(host_get(&o->operands[1], i)).text,
                     format_scalar(host_get(&o->operands[2], i)).text, format_scalar(got).text,
                     format_scalar(exact).text, share);
}

static void assert_group(const math_function *functions, size_t left, bool is_binary)
{
    size_t count = left < GROUP_SIZE ? left : GROUP_SIZE;
    clarion_message text = {""};
    for (size_t k = 0; k < count; k++)
        message_append(&text, "%s%s", k ? ", " : "", functions[k].expression);
    outcome got = run_text(ON_GPU_SCHEDULE, text.text, CLARION_F32);
    outcome exact = run_text(ON_REFERENCE, text.text, CLARION_F64);

    for (size_t k = 0; k < count; k++)
        for (int64_t i = 0; i < input_count(); i++) {
            double x = host_real(&got.operands[0], i), y = host_real(&got.operands[1], i);
            double wanted = host_real(&exact.results[k], i);
            /* It truncates the rounded quotient. */
            if (functions[k].op == CLARION_OP_TRUNCATE_DIV)
                wanted = truncf((float)(x / y));
            assert_element(functions[k].expression, &got, k, i, clarion_scalar_float(wanted),
                           elementwise_real_bound(functions[k].op, CLARION_F32, x,
                                                  is_binary ? y : OPERAND, wanted));
        }
}

START_TEST(unary_functions_keep_their_bounds)
{
    size_t first = (size_t)_i * GROUP_SIZE;
    assert_group(&math_functions[first], math_function_count - first, false);
}
END_TEST

START_TEST(binary_functions_keep_their_bounds)
{
    size_t first = (size_t)_i * GROUP_SIZE;
    assert_group(&binary_functions[first], COUNT_OF(binary_functions) - first, true);
}
END_TEST

static double modulus_at(const host_tensor *t, int64_t i)
{
    clarion_scalar z = host_get(t, i);
    return hypot(z.real, z.imag);
}

/* These have a bound in epsilons of the result's modulus, or for `scale` of its greater term. */
static const struct product {
    const char *expression;
    clarion_dtype dtype, wide;
    double epsilons;
    bool has_addend;
} products[] = {
    {"scale(x, y, z)", CLARION_F32, CLARION_F64, 2, true},
    {"scale(x, y, z)", CLARION_C64, CLARION_C128, 8, true},
    {"x * y", CLARION_C64, CLARION_C128, 8, false},
    {"x / y", CLARION_C64, CLARION_C128, 8, false},
    {"abs(x)", CLARION_C64, CLARION_C128, 8, false},
};

START_TEST(products_keep_their_bounds)
{
    const struct product *p = &products[_i];
    outcome got = run_text(ON_GPU_SCHEDULE, p->expression, p->dtype);
    outcome exact = run_text(ON_REFERENCE, p->expression, p->wide);
    for (int64_t i = 0; i < input_count(); i++) {
        const host_tensor *operands = exact.operands;
        double size = modulus_at(&exact.results[0], i);
        if (p->has_addend)
            size = fmax(modulus_at(&operands[0], i) * modulus_at(&operands[1], i),
                        modulus_at(&operands[2], i));
        verify_bound bound = {
            .absolute = p->epsilons * FLT_EPSILON * size,
            .any_zero = true,
            .unspecified = size > FLT_MAX,
        };
        assert_element(p->expression, &got, 0, i, host_get(&exact.results[0], i), bound);
    }
}
END_TEST

/* clang-format off */
static const example examples[] = {
    ROW("the divisor's low half is denormal", "truncate_div", "f32 3.0355372e37", 2.5,
        "f32 48", "f32 1.581268773131558e-36"),
    ROW("the divisor's low half is denormal", "floor_divide", "f32 3.0355372e37", 2.5,
        "f32 48", "f32 1.581268773131558e-36"),
    ROW("the divisor's low half is denormal", "acosh_backward", "f32 3.0355372e37", 4,
        "f32 1.581268773131558e-36", "f32 48"),
    ROW("fmod leaves a denormal", "remainder", "f32 -7.72342e-38", 0,
        "f32 0.0764131024479866", "f32 -7.780572395914043e-38"),
    ROW("the same with a host scalar", "remainder", "f32 2.2999999346828808e-38", 0,
        "f32 -2.4999999777439474e-38", "2.399999956213414e-38"),
    ROW("fmod leaves a denormal", "floor_divide", "f32 1 -2", 0,
        "f32 2.1e-38 -1.3e-38", "f32 1.2e-38 1.2e-38"),
};
/* clang-format on */

START_TEST(known_faults_stay_fixed)
{
    assert_example(ON_GPU_SCHEDULE, &examples[_i]);
    assert_example(ON_RULES, &examples[_i]);
}
END_TEST

/* What each addition rounds away is denormal, and all in one direction. */
START_TEST(long_sums_keep_their_compensation)
{
    enum { COLUMNS = 512 };
    const float term = 0x1.99999ap-126f;
    const int rows = test_is_small() ? 256 : 4096;
    char literal[64];
    snprintf(literal, sizeof literal, "f32[%d,%d] %.17g", rows, COLUMNS, term);
    clarion_device *device = test_device(ON_GPU_SCHEDULE);
    clarion_tensor *terms = tensor_of(device, literal), *out = NULL;
    ASSERT_OK(run_op(device, "cumsum axis=0", &terms, 1, &out, 1));

    host_tensor sums = read_tensor(device, out);
    for (int64_t count = 1; count <= rows; count++) {
        double got = host_real(&sums, count * COLUMNS - 1), exact = (double)count * term;
        ck_assert_msg(fabs(got - exact) <= bound_of_sum(CLARION_F32, count, exact).absolute,
                      "%d terms add up to %a, not %a", (int)count, got, exact);
    }
}
END_TEST

static const char *const random_calls[] = {
    "uniform shape=256 seed=1 low=2e-38 high=8e-38",
    "uniform shape=256 seed=1 low=2e-38 high=3e-38",
    "normal shape=256 seed=1 mean=2e-37 std=2e-38",
};

START_TEST(random_numbers_keep_small_steps)
{
    host_tensor drawn[2];
    const test_target targets[] = {ON_GPU_SCHEDULE, ON_REFERENCE};
    for (int k = 0; k < 2; k++) {
        clarion_tensor *out = NULL;
        ASSERT_OK(run_op(test_device(targets[k]), random_calls[_i], NULL, 0, &out, 1));
        drawn[k] = read_tensor(test_device(targets[k]), out);
    }
    for (int64_t i = 0; i < drawn[0].count; i++) {
        double got = host_real(&drawn[0], i), wanted = host_real(&drawn[1], i);
        ck_assert_msg(fabs(got - wanted) <= 8 * FLT_EPSILON * wanted, "%s: %a, not %a",
                      random_calls[_i], got, wanted);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("extremes");
    TCase *sweeps = test_case_add(suite, "sweeps");
    tcase_add_loop_test(sweeps, unary_functions_keep_their_bounds, 0,
                        (int)divide_up((int64_t)math_function_count, GROUP_SIZE));
    tcase_add_loop_test(sweeps, binary_functions_keep_their_bounds, 0,
                        (int)divide_up(COUNT_OF(binary_functions), GROUP_SIZE));
    ADD_TABLE_TEST(sweeps, products_keep_their_bounds, products);

    TCase *rows = test_case_add(suite, "rows");
    ADD_TABLE_TEST(rows, known_faults_stay_fixed, examples);
    tcase_add_test(rows, long_sums_keep_their_compensation);
    ADD_TABLE_TEST(rows, random_numbers_keep_small_steps, random_calls);
    return suite;
}
