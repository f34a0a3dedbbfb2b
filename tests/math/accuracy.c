/* The mathematical functions and activations keep their bounds, on many inputs each. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "harness/harness.h"
#include "math/functions.h"

/* One expression computes a group of functions, so that it costs one program. */
enum { INPUT_COUNT = 1 << 16, GROUP_SIZE = 8, ROOT_GROUP = 0 };

/* How many of them are in use. */
static int64_t input_count(void)
{
    return test_is_small() ? INPUT_COUNT / 64 : INPUT_COUNT;
}

static const clarion_dtype dtypes[] = {CLARION_F16, CLARION_BF16, CLARION_F32, CLARION_F64};

/* One dtype's inputs to one group, and the reference's results for them in f64. */
static struct trial {
    const math_function *functions;
    size_t function_count;
    char text[512];
    clarion_dtype dtype;
    double stored[INPUT_COUNT]; /* In `dtype`. */
    double x[INPUT_COUNT];
    double exact[GROUP_SIZE * INPUT_COUNT];
} trial;

/* The values where a function is special, overflows or changes its method, and their neighbours. */
static int64_t add_landmarks(const host_tensor *t)
{
    const double least = least_normal(t->dtype), greatest = greatest_finite(t->dtype);
    const double landmarks[] = {0,
                                INFINITY,
                                NAN,
                                least,
                                1 / least,
                                greatest,
                                1 / greatest,
                                log(greatest),
                                log(least),
                                log(greatest) + M_LN2,
                                0.5,
                                1,
                                2,
                                3,
                                0x1p23,
                                0x1p30,
                                0x1p60,
                                0x1p-90,
                                0x1p90};
    int64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(landmarks); i++)
        for (int step = -2; step <= 2; step++) {
            double x = landmarks[i] + step * spacing_at(t->dtype, landmarks[i]);
            host_set_real(t, count++, x);
            host_set_real(t, count++, -x);
        }
    return count;
}

/* All values of a 16-bit dtype if they fit; or else the landmarks, the worst known and a sample. */
static void fill_inputs(const host_tensor *t)
{
    if (dtype_in(t->dtype, DTYPES_HALF) && t->count > UINT16_MAX) {
        for (int64_t i = 0; i < t->count; i++)
            memcpy(host_element(t, i), &(uint16_t){(uint16_t)i}, sizeof(uint16_t));
        return;
    }
    int64_t count = add_landmarks(t);
    for (size_t i = 0; i < math_function_count; i++)
        for (int k = 0; k < WORST_INPUT_COUNT; k++)
            host_set_real(t, count++, math_functions[i].worst_inputs[k]);
    rng random = {test_seed()};
    while (count < t->count)
        host_set_real(t, count++, draw_input(&random, t->dtype));
}

static void prepare_trial(size_t group, clarion_dtype dtype)
{
    trial.functions = &math_functions[group * GROUP_SIZE];
    trial.function_count = min_i64(GROUP_SIZE, (int64_t)(math_function_count - group * GROUP_SIZE));
    trial.dtype = dtype;
    size_t length = 0;
    for (size_t i = 0; i < trial.function_count; i++) {
        length += snprintf(trial.text + length, sizeof trial.text - length, "%s%s", i ? ", " : "",
                           trial.functions[i].expression);
        ck_assert_uint_lt(length, sizeof trial.text);
    }

    host_tensor inputs = {.dtype = dtype, .count = input_count(), .data = (char *)trial.stored};
    fill_inputs(&inputs);
    for (int64_t i = 0; i < input_count(); i++)
        trial.x[i] = host_real(&inputs, i);
    ASSERT_OK(evaluate(test_device(ON_REFERENCE), trial.text, CLARION_F64, trial.x, input_count(),
                       trial.exact));
}

/* Most results are correctly rounded, which is much cheaper to see than their error. */
static bool is_plainly_right(double got, double exact)
{
    double rounded = scalar_cast(clarion_scalar_float(exact), trial.dtype).real;
    return isnan(got) ? isnan(rounded) : got == rounded && !signbit(got) == !signbit(rounded);
}

static void assert_trial(clarion_device *device, const char *where)
{
    static double results[GROUP_SIZE * INPUT_COUNT];
    if (!dtype_in(trial.dtype, clarion_device_get_info(device)->dtypes))
        return;
    ASSERT_OK(evaluate(device, trial.text, trial.dtype, trial.stored, input_count(), results));
    const host_tensor outputs = {.dtype = trial.dtype, .data = (char *)results};
    for (size_t k = 0; k < trial.function_count; k++)
        for (int64_t i = 0; i < input_count(); i++) {
            const math_function *f = &trial.functions[k];
            double got = host_real(&outputs, (int64_t)k * input_count() + i);
            double x = trial.x[i], exact = trial.exact[(int64_t)k * input_count() + i];
            if (is_plainly_right(got, exact))
                continue;
            double share = function_error(f, device, trial.dtype, x, got, exact);
            if (share > 1)
                ck_abort_msg("%s in %s on %s: x = %a gives %a, not %a: %.3g times the bound",
                             f->expression, clarion_dtype_name(trial.dtype), where, x, got, exact,
                             share);
        }
}

START_TEST(functions_keep_their_bounds)
{
    prepare_trial(_i / COUNT_OF(dtypes), dtypes[_i % COUNT_OF(dtypes)]);
    for (int target = 0; target < SCHEDULE_COUNT; target++)
        assert_trial(test_device(target), test_target_name(target));
}
END_TEST

static const char *const newton_options[SCHEDULE_COUNT][3] = {{"schedule=cpu", "math=newton"},
                                                              {"schedule=gpu", "math=newton"}};
static clarion_device *newton_devices[SCHEDULE_COUNT];

static void open_newton_devices(void)
{
    for (int i = 0; i < SCHEDULE_COUNT; i++)
        ASSERT_OK(clarion_device_open(NULL, newton_options[i], &newton_devices[i]));
}

static void close_newton_devices(void)
{
    for (int i = 0; i < SCHEDULE_COUNT; i++)
        clarion_device_release(newton_devices[i]);
}

START_TEST(newton_keeps_the_bounds)
{
    prepare_trial(ROOT_GROUP, dtypes[_i]);
    for (int i = 0; i < SCHEDULE_COUNT; i++)
        assert_trial(newton_devices[i], newton_options[i][0]);
}
END_TEST

/* Newton's own bound is tighter than the ops': the first three of the group are within 1 ULP. */
START_TEST(newton_is_within_one_ulp)
{
    static float results[GROUP_SIZE * INPUT_COUNT];
    clarion_device *device = newton_devices[_i];
    prepare_trial(ROOT_GROUP, CLARION_F32);
    ASSERT_OK(evaluate(device, trial.text, CLARION_F32, trial.stored, input_count(), results));
    for (int k = 0; k < 3; k++) {
        const math_function *f = &trial.functions[k];
        double ulps = function_bound(f, CLARION_F32, 1, 1).ulps;
        for (int i = 0; i < input_count(); i++) {
            int64_t at = k * input_count() + i;
            double x = trial.x[i], got = results[at];
            if (ulps * function_error(f, device, CLARION_F32, x, got, trial.exact[at]) > 1)
                ck_abort_msg("%s: x = %a gives %a, not %a", f->expression, x, got, trial.exact[at]);
        }
    }
}
END_TEST

/* On a CPU each width converts f16 by other instructions. The text's f64 halves the width. */
static const struct narrow_vectors {
    const char *options[3];
    const char *text;
} narrow_vectors[] = {
    {{"schedule=cpu", "tuning=vector_bytes:32"}, "cast(-cast(x, f32), f16)"},
    {{"schedule=cpu", "tuning=vector_bytes:16"}, "cast(-cast(x, f32), f16)"},
    {{"schedule=cpu", "tuning=vector_bytes:16"}, "cast(-cast(x, f64), f16)"},
};

START_TEST(f16_converts_at_every_width)
{
    enum { SIGN = 0x8000, INFINITE = 0x7C00 };
    static uint16_t x[INFINITE + 1], negated[INFINITE + 1];
    const struct narrow_vectors *v = &narrow_vectors[_i];
    if (strstr(v->text, "f64") && !test_device_has(ON_CPU_SCHEDULE, CLARION_F64))
        return;
    for (int i = 0; i <= INFINITE; i++)
        x[i] = (uint16_t)i;
    clarion_device *device;
    ASSERT_OK(clarion_device_open(NULL, v->options, &device));
    ASSERT_OK(evaluate(device, v->text, CLARION_F16, x, COUNT_OF(x), negated));
    clarion_device_release(device);
    for (int i = 0; i <= INFINITE; i++)
        if (negated[i] != (i | SIGN))
            ck_abort_msg("%s: the bits %#x give %#x", v->text, i, negated[i]);
}
END_TEST

static const char *const binary_ops[] = {"atan2", "pow", "fmod", "remainder", "floor_divide"};

/* Neighbouring lanes are far apart in size, which is what drivers' vector functions get wrong. */
START_TEST(binary_functions_keep_their_bounds)
{
    const shape s = {1, {input_count() / 4}};
    for (int target = 0; target < SCHEDULE_COUNT; target++)
        for (size_t d = 0; d < COUNT_OF(dtypes); d++) {
            if (dtype_in(dtypes[d], DTYPES_HALF) || !test_device_has(target, dtypes[d]))
                continue;
            verify_case c;
            begin_case(&c, target, binary_ops[_i], dtypes[d], LAYOUT_DENSE, 0);
            for (int input = 0; input < 2; input++) {
                const host_tensor *t = case_add_input(&c, dtypes[d], &s);
                for (int64_t i = 0; i < t->count; i++) {
                    double x = draw_input(&c.random, dtypes[d]);
                    host_set_real(t, i, unless_flushed(&c, x, dtypes[d]));
                }
            }
            assert_case(target, &c);
        }
}
END_TEST

/* clang-format off */
static const example examples[] = {
    {"a huge lane beside small ones", "sin", {"f32 1e30 1e-20 15*0.5"},
     "f32 -0.79116344 1e-20 15*0.47942554", 4, CLARION_OK},
    {"a tail ends in zero, not merely near it", "gelu", {"f32 -inf -1e30 -16 inf"},
     "f32 3*-0.0 inf", 0, CLARION_OK},
    {"a tail ends in zero, not merely near it", "gelu approximate=true", {"f32 -inf -1e30 -16 inf"},
     "f32 3*-0.0 inf", 0, CLARION_OK},
    {"a tail ends in zero, not merely near it", "silu", {"f32 -inf -1e30 -200 inf"},
     "f32 3*-0.0 inf", 0, CLARION_OK},
    {"operands far apart", "fmod", {"f64 1.7976931348623157e308 1e308", "f64 1 3"},
     "f64 0 2", 0, CLARION_OK},
    {"a special lane beside others", "pow",
     {"f64 6 nan 4.9406564584124654e-324 -inf 2e106 11*2", "f64 -6 0.5 1 3 3e144 11*3"},
     "f64 2.143347050754458e-05 nan 4.9406564584124654e-324 -inf inf 11*8", 16, CLARION_OK},
    {"the exponential magnifies the rounding of x^2", "erfc", {"f32 7.979842185974121"},
     "f32 1.5528613535456155e-29", 16, CLARION_OK},
    {"exact quotients stay exact", "floor_divide", {"f32 6 -6 49 1", "f32 3 3 7 0.1"},
     "f32 2 -2 7 9", 0, CLARION_OK},
    {"exact quotients stay exact", "truncate_div", {"f32 6 -6 49 -7", "f32 3 3 7 2"},
     "f32 2 -2 7 -3", 0, CLARION_OK},
    {"zeros and infinities", "atan2",
     {"f32 0 -0.0 0 -0.0 inf -inf 1", "f32 0 0 -0.0 -1 inf -inf inf"},
     "f32 0 -0.0 3.14159265 -3.14159265 0.78539816 -2.35619449 0", 1, CLARION_OK},
};
/* clang-format on */

START_TEST(known_faults_stay_fixed)
{
    for (int target = 0; target < SCHEDULE_COUNT; target++)
        assert_example(target, &examples[_i]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("accuracy");
    int64_t group_count = divide_up((int64_t)math_function_count, GROUP_SIZE);
    const int roots_end = (ROOT_GROUP + 1) * COUNT_OF(dtypes);
    tcase_add_loop_test(test_case_add(suite, "roots"), functions_keep_their_bounds, 0, roots_end);
    tcase_add_loop_test(test_case_add(suite, "unary"), functions_keep_their_bounds, roots_end,
                        (int)(group_count * COUNT_OF(dtypes)));

    TCase *newton = test_case_add(suite, "newton");
    tcase_add_unchecked_fixture(newton, open_newton_devices, close_newton_devices);
    ADD_TABLE_TEST(newton, newton_keeps_the_bounds, dtypes);
    ADD_TABLE_TEST(newton, newton_is_within_one_ulp, newton_devices);

    ADD_TABLE_TEST(test_case_add(suite, "widths"), f16_converts_at_every_width, narrow_vectors);

    TCase *others = test_case_add(suite, "others");
    ADD_TABLE_TEST(others, binary_functions_keep_their_bounds, binary_ops);
    ADD_TABLE_TEST(others, known_faults_stay_fixed, examples);
    return suite;
}
