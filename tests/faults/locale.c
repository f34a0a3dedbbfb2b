/* A host's locale changes nothing. Turkish has a decimal comma, and no i in the lower case of I. */
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "faults/cases.h"

/* The build makes the locale, so that the test does not depend on those that are installed. */
static void enter_turkish(void)
{
    char half[8];
    setenv("LOCPATH", path_in_build("tests/locales").text, true);
    ck_assert_msg(setlocale(LC_ALL, "tr_TR"), "the locale tests/locales/tr_TR is missing");
    snprintf(half, sizeof half, "%.1f", 0.5);
    ck_assert_str_eq(half, "0,5");
    ck_assert_int_ne(tolower('I'), 'i');
}

static void leave_turkish(void)
{
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
}

START_TEST(every_engine_is_right)
{
    clarion_device *device;
    baseline r;
    ASSERT_OK(fault_case_open(fault_case_at(_i), _i % SCHEDULE_COUNT, &device));
    baseline_record(&r, fault_case_at(_i), device);
    baseline_end(&r);
    clarion_device_release(device);
}
END_TEST

START_TEST(numbers_are_read_with_a_point)
{
    clarion_scalar value;
    ASSERT_OK(clarion_scalar_parse("1.5-0.25j", &value));
    ck_assert(value.real == 1.5 && value.imag == -0.25);
    ASSERT_OK(clarion_scalar_parse("-INFINITY", &value));
    ck_assert(value.real == -INFINITY);
    ASSERT_FAILS(clarion_scalar_parse("1,5", &value), CLARION_ERR_VALUE, "not a number");
    assert_example(ON_CPU_SCHEDULE,
                   &(example)ROW("an attribute", "leaky_relu slope=0.5", "f32 -1.5", 0, "f32 -3"));
}
END_TEST

START_TEST(numbers_are_written_with_a_point)
{
    clarion_device *device = test_device(ON_CPU_SCHEDULE);
    clarion_tensor *x = tensor_of(device, "f32[1,2] 1"), *y = NULL;
    ASSERT_FAILS(run_op(device, "layer_norm eps=-0.5", &x, 1, &y, 1), CLARION_ERR_VALUE, "-0.5");
    ASSERT_FAILS(run_op(device, "dropout p=1.5 seed=1", &x, 1, &y, 1), CLARION_ERR_VALUE, "1.5");

    const clarion_setting *setting;
    for (size_t i = 0; (setting = clarion_device_get_setting(device, i)); i++)
        for (const char *at = setting->reason; (at = strchr(at, ',')); at++)
            ck_assert_msg(!isdigit((unsigned char)at[1]), "%s", setting->reason);
}
END_TEST

START_TEST(names_match_in_any_case)
{
    clarion_device *device = NULL;
    ASSERT_OK(clarion_device_open(NULL, OPTIONS("math=BUILTIN"), &device));

    /* The driver's name for it, with every i in the other case. */
    short_text name;
    snprintf(name.text, sizeof name.text, "%s", clarion_device_get_info(device)->name);
    clarion_device_release(device);
    for (char *at = name.text; (at = strpbrk(at, "iI")); at++)
        *at ^= 'i' ^ 'I';
    ASSERT_OK(clarion_device_open(name.text, OPTIONS("math=builtin"), &device));
    clarion_device_release(device);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("locale");
    TCase *turkish = test_case_add(suite, "turkish");
    tcase_add_checked_fixture(turkish, enter_turkish, leave_turkish);
    tcase_add_test(turkish, numbers_are_read_with_a_point);
    tcase_add_test(turkish, numbers_are_written_with_a_point);
    tcase_add_test(turkish, names_match_in_any_case);
    tcase_add_loop_test(turkish, every_engine_is_right, 0, fault_case_count());
    return suite;
}
