/* Scalars as text. */
#include "core/scalar.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/c_locale.h"

static bool skip_word(const char **text, const char *word)
{
    if (!ascii_starts_with(*text, word))
        return false;
    *text += strlen(word);
    return true;
}

int scalar_integer_base(const char *text)
{
    return ascii_starts_with(text + (*text == '+' || *text == '-'), "0x") ? 16 : 10;
}

static clarion_status parse_number(const char *text, const char **end, clarion_scalar *value,
                                   clarion_message *error)
{
    char *real_end;
    errno = 0;
    double real = strtod(text, &real_end);
    if (real_end == text || isspace((unsigned char)*text))
        return FAIL(error, CLARION_ERR_VALUE, "'%.64s' is not a number", text);
    int length = (int)min_i64(real_end - text, 64);
    if (errno == ERANGE && isinf(real))
        return FAIL(error, CLARION_ERR_VALUE, "%.*s is too large for f64", length, text);

    if (*real_end == 'j') {
        *end = real_end + 1;
        *value = clarion_scalar_complex(0, real);
        return CLARION_OK;
    }

    char *integer_end;
    errno = 0;
    int64_t integer = strtoll(text, &integer_end, scalar_integer_base(text));
    if (integer_end == real_end && errno == ERANGE)
        return FAIL(error, CLARION_ERR_VALUE,
                    "%.*s does not fit in 64 bits; add a point to make it a float", length, text);
    *end = real_end;
    *value = integer_end == real_end ? clarion_scalar_int(integer) : clarion_scalar_float(real);
    return CLARION_OK;
}

clarion_status scalar_parse_prefix(const char *text, const char **end, clarion_scalar *value,
                                   clarion_message *error)
{
    bool is_true = skip_word(&text, "true");
    if (is_true || skip_word(&text, "false")) {
        *end = text;
        *value = clarion_scalar_bool(is_true);
        return CLARION_OK;
    }

    locale_t previous = c_locale_enter();
    if (!previous)
        return FAIL_MEMORY(error);
    clarion_status status = parse_number(text, end, value, error);
    c_locale_leave(previous);
    return status;
}

clarion_status scalar_parse(const char *text, clarion_scalar *value, clarion_message *error)
{
    const char *rest;
    clarion_scalar number;
    TRY(scalar_parse_prefix(text, &rest, &number, error));

    bool is_real = number.kind == CLARION_SCALAR_INT || number.kind == CLARION_SCALAR_FLOAT;
    if (is_real && (*rest == '+' || *rest == '-')) {
        const char *after;
        clarion_scalar imag;
        if (scalar_parse_prefix(rest, &after, &imag, error) == CLARION_OK &&
            imag.kind == CLARION_SCALAR_COMPLEX) {
            /* As an integer, "-0" has lost its sign. */
            double real = copysign(scalar_real(number), *text == '-' ? -1 : 1);
            number = clarion_scalar_complex(real, imag.imag);
            rest = after;
        }
    }
    if (*rest != '\0')
        return FAIL(error, CLARION_ERR_VALUE, "'%.64s' is not a number", text);
    *value = number;
    return CLARION_OK;
}

/* `sign` is "+" to print one before a positive number, or "". */
static size_t print_double(char *text, size_t size, const char *sign, double value)
{
    int length = 0;
    for (int digits = 15; digits <= 17; digits++) {
        length = snprintf(text, size, "%s%.*g", signbit(value) ? "" : sign, digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return (size_t)length;
}

short_text format_scalar(clarion_scalar value)
{
    short_text out = {"none"};
    if (value.kind == CLARION_SCALAR_BOOL) {
        snprintf(out.text, sizeof out.text, "%s", value.integer ? "true" : "false");
    } else if (value.kind == CLARION_SCALAR_INT) {
        snprintf(out.text, sizeof out.text, "%" PRId64, value.integer);
    } else if (scalar_is_valid(value)) {
        locale_t previous = c_locale_enter();
        size_t used = print_double(out.text, sizeof out.text, "", value.real);
        if (value.kind == CLARION_SCALAR_COMPLEX) {
            used += print_double(out.text + used, sizeof out.text - used, "+", value.imag);
            snprintf(out.text + used, sizeof out.text - used, "j");
        }
        c_locale_leave(previous);
    }
    return out;
}
