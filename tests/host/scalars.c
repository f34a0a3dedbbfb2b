/* The host's conversions: f16, bf16, scalars as elements, and scalars as text. */
#include <math.h>
#include <string.h>

#include "core/half.h"
#include "core/scalar.h"
#include "harness/harness.h"

static const struct format {
    int fraction_bits;
    int bias;
    double (*widen)(uint16_t);
    uint16_t (*narrow)(double);
} formats[] = {{10, 15, f16_to_double, f16_from_double},
               {7, 127, bf16_to_double, bf16_from_double}};

enum { SIGN = 0x8000 };

static int infinity_bits(const struct format *f)
{
    return (2 * f->bias + 1) << f->fraction_bits;
}

/* By IEEE 754's definition. The bits of infinity give the power of two past the last number. */
static double value_of(const struct format *f, int bits)
{
    int exponent = bits >> f->fraction_bits;
    int fraction = bits & ((1 << f->fraction_bits) - 1);
    if (exponent == 0)
        return ldexp(fraction, 1 - f->bias - f->fraction_bits);
    return ldexp(fraction + (1 << f->fraction_bits), exponent - f->bias - f->fraction_bits);
}

static void assert_narrows(const struct format *f, double value, int bits)
{
    if (f->narrow(value) != bits || f->narrow(-value) != (bits | SIGN))
        ck_abort_msg("%a gives %#x, not %#x", value, f->narrow(value), bits);
}

START_TEST(every_half_converts_exactly_and_ties_go_to_even)
{
    const struct format *f = &formats[_i];
    for (int bits = 0; bits < infinity_bits(f); bits++) {
        double value = value_of(f, bits);
        double negative = f->widen((uint16_t)(bits | SIGN));
        if (f->widen((uint16_t)bits) != value || negative != -value || !signbit(negative))
            ck_abort_msg("%#x is not %a", bits, value);

        double tie = (value + value_of(f, bits + 1)) / 2;
        assert_narrows(f, value, bits);
        assert_narrows(f, nextafter(tie, 0), bits);
        assert_narrows(f, tie, bits + (bits & 1));
        assert_narrows(f, nextafter(tie, INFINITY), bits + 1);
    }
}
END_TEST

START_TEST(halves_keep_their_special_values)
{
    const struct format *f = &formats[_i];
    assert_narrows(f, INFINITY, infinity_bits(f));
    assert_narrows(f, 1e300, infinity_bits(f));
    assert_narrows(f, 5e-324, 0);
    ck_assert(f->widen((uint16_t)infinity_bits(f)) == INFINITY);
    for (int bits = infinity_bits(f) + 1; bits < SIGN; bits++)
        if (!isnan(f->widen((uint16_t)bits)))
            ck_abort_msg("%#x is not NaN", bits);

    /* A NaN whose payload is all in the bits that are dropped. */
    double faint;
    memcpy(&faint, &(uint64_t){0x7ff0000000000001}, sizeof faint);
    ck_assert(isnan(f->widen(f->narrow(faint))));
}
END_TEST

static const struct {
    const char *value;
    clarion_dtype dtype;
    const char *wanted;
} casts[] = {
    {"256", CLARION_BOOL, "true"},
    {"-0.0", CLARION_BOOL, "false"},
    {"nan", CLARION_BOOL, "true"},
    {"1j", CLARION_BOOL, "true"},
    {"-1", CLARION_U8, "255"},
    {"-1.5", CLARION_U8, "0"},
    {"300", CLARION_I8, "44"},
    {"300.0", CLARION_I8, "127"},
    {"-2.9", CLARION_I16, "-2"},
    {"nan", CLARION_I32, "0"},
    {"-inf", CLARION_I32, "-2147483648"},
    {"9223372036854775808.0", CLARION_I64, "9223372036854775807"},
    {"2.5+7j", CLARION_I64, "2"},
    {"65520", CLARION_F16, "inf"},
    {"true", CLARION_C64, "1+0j"},
    /* 2^60 + 2^36 + 1 and 2^60 + 2^52 + 1: just past a tie, which rounding to f64 would hide. */
    {"1152921573326323713", CLARION_F32, "1152921642045800448.0"},
    {"-1152921573326323713", CLARION_F32, "-1152921642045800448.0"},
    {"1157425104234217473", CLARION_BF16, "1161928703861587968.0"},
};

START_TEST(a_scalar_converts_as_a_cast_does)
{
    clarion_scalar value;
    clarion_scalar wanted;
    ASSERT_OK(clarion_scalar_parse(casts[_i].value, &value));
    ASSERT_OK(clarion_scalar_parse(casts[_i].wanted, &wanted));
    clarion_scalar got = scalar_cast(value, casts[_i].dtype);
    ck_assert_msg(got.kind == wanted.kind && got.integer == wanted.integer &&
                      got.real == wanted.real && got.imag == wanted.imag,
                  "%s gives %s", casts[_i].value, format_scalar(got).text);
}
END_TEST

static const struct {
    const char *text;
    clarion_scalar wanted;
} numbers[] = {
    {"true", {.kind = CLARION_SCALAR_BOOL, .integer = 1}},
    {"-9223372036854775808", {.kind = CLARION_SCALAR_INT, .integer = INT64_MIN}},
    {"010", {.kind = CLARION_SCALAR_INT, .integer = 10}},
    {"1e-5", {.kind = CLARION_SCALAR_FLOAT, .real = 1e-5}},
    {"3.", {.kind = CLARION_SCALAR_FLOAT, .real = 3}},
    {"-inf", {.kind = CLARION_SCALAR_FLOAT, .real = -INFINITY}},
    {"1e+2-.5j", {.kind = CLARION_SCALAR_COMPLEX, .real = 100, .imag = -0.5}},
    {"", {0}},
    {" 1", {0}},
    {"1 ", {0}},
    {"1,5", {0}},
    {"1+2", {0}},
    {"truer", {0}},
    {"1e999", {0}},
    {"9223372036854775808", {0}},
};

START_TEST(text_gives_its_number_or_is_refused)
{
    const clarion_scalar *wanted = &numbers[_i].wanted;
    clarion_scalar got = {0};
    ASSERT_FAILS(clarion_scalar_parse(numbers[_i].text, &got),
                 wanted->kind ? CLARION_OK : CLARION_ERR_VALUE, NULL);
    ck_assert(got.kind == wanted->kind && got.integer == wanted->integer &&
              got.real == wanted->real && got.imag == wanted->imag);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("scalars");
    TCase *scalars = test_case_add(suite, "scalars");
    ADD_TABLE_TEST(scalars, every_half_converts_exactly_and_ties_go_to_even, formats);
    ADD_TABLE_TEST(scalars, halves_keep_their_special_values, formats);
    ADD_TABLE_TEST(scalars, a_scalar_converts_as_a_cast_does, casts);
    ADD_TABLE_TEST(scalars, text_gives_its_number_or_is_refused, numbers);
    return suite;
}
