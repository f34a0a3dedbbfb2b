/* What the program prints: arrays and JSON. */
#include <string.h>

#include "cli/json.h"
#include "cli/literal.h"
#include "cli/print.h"
#include "harness/harness.h"

static char printed[1 << 16];

static FILE *capture(void)
{
    FILE *stream = fmemopen(printed, sizeof printed, "w");
    ck_assert_ptr_nonnull(stream);
    return stream;
}

static const char *print_and_free(host_array *array)
{
    FILE *stream = capture();
    array_print(stream, array);
    fclose(stream);
    array_free(array);
    return printed;
}

/* An i32 array that counts from 0. */
static const char *print_range(shape s)
{
    host_array array;
    clarion_message error;
    ck_assert_int_eq(array_create(CLARION_I32, &s, &array, &error), CLARION_OK);
    for (int64_t i = 0; i < shape_count(&s); i++)
        array_set(&array, i, clarion_scalar_int(i));
    return print_and_free(&array);
}

static const struct {
    clarion_dtype dtype;
    const char *literal;
    const char *wanted;
} arrays[] = {
    {CLARION_F32, "0.1", "0.1\n"},
    {CLARION_F32, "16777216", "16777216\n"},
    {CLARION_F32, "0.333333333333", "0.33333334\n"},
    {CLARION_F64, "0.30000000000000004", "0.30000000000000004\n"},
    {CLARION_F16, "[0.1, 65504, 6e-8]", "[  0.1, 65504, 6e-08]\n"},
    {CLARION_BF16, "3.14159", "3.14\n"},
    {CLARION_F32, "[1e-4, 1e-5, 1e20]", "[0.0001,  1e-05,  1e+20]\n"},
    {CLARION_F32, "[-nan, -inf, -0.0]", "[ nan, -inf,   -0]\n"},
    {CLARION_C64, "[0.1-2j, 1]", "[0.1-2j,   1+0j]\n"},
    {CLARION_I64, "-9223372036854775808", "-9223372036854775808\n"},
    {CLARION_U8, "[[], []]", "[]\n"},
    {CLARION_I8, "[[[1], [2]], [[3], [4]]]", "[[[1],\n  [2]],\n\n [[3],\n  [4]]]\n"},
};

START_TEST(array_prints_as_a_person_would_write_it)
{
    host_array array;
    clarion_message error;
    ck_assert_int_eq(
        literal_parse(arrays[_i].literal, arrays[_i].dtype, CLARION_F32, &array, &error),
        CLARION_OK);
    ck_assert_str_eq(print_and_free(&array), arrays[_i].wanted);
}
END_TEST

START_TEST(large_arrays_are_abridged)
{
    ck_assert_str_eq(print_range((shape){1, {1001}}),
                     "[   0,    1,    2, ...,  998,  999, 1000]\n");
    ck_assert_str_eq(print_range((shape){2, {1001, 1}}),
                     "[[   0],\n [   1],\n [   2],\n ...,\n [ 998],\n [ 999],\n [1000]]\n");
    ck_assert_uint_lt(strlen(print_range((shape){7, {6, 6, 6, 6, 6, 6, 6}})), 5000);
}
END_TEST

START_TEST(long_rows_wrap)
{
    const char *text = print_range((shape){1, {1000}});
    ck_assert_ptr_null(strstr(text, "..."));
    for (; *text; text += strcspn(text, "\n") + 1)
        ck_assert_uint_le(strcspn(text, "\n"), 100);
}
END_TEST

static const struct {
    const char *text;
    const char *wanted;
} strings[] = {
    {NULL, "null"},
    {"a\"b\\c/", "\"a\\\"b\\\\c/\""},
    {"\n\x01\x7f", "\"\\u000a\\u0001\\u007f\""},
    {"\xc3\xa9\xe2\x98\x83\xf0\x9f\x98\x80", "\"\xc3\xa9\xe2\x98\x83\xf0\x9f\x98\x80\""},
    {"Intel\xae Arc", "\"Intel\\ufffd Arc\""},
    {"\xe2\x98", "\"\\ufffd\\ufffd\""},
    {"\xc0\xaf", "\"\\ufffd\\ufffd\""},
    {"\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\""},
    {"\xf4\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\""},
};

START_TEST(json_strings_are_valid_whatever_the_bytes)
{
    json out = {.stream = capture()};
    json_string(&out, NULL, strings[_i].text);
    fclose(out.stream);
    ck_assert_str_eq(printed, strings[_i].wanted);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("text");
    TCase *printing = test_case_add(suite, "printing");
    ADD_TABLE_TEST(printing, array_prints_as_a_person_would_write_it, arrays);
    tcase_add_test(printing, large_arrays_are_abridged);
    tcase_add_test(printing, long_rows_wrap);
    ADD_TABLE_TEST(printing, json_strings_are_valid_whatever_the_bytes, strings);
    return suite;
}
