#include "expression/token.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/scalar.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static bool is_number_word(const char *text)
{
    static const char *const words[] = {"true", "false", "True", "False", "inf", "nan"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(text, words[i]) == 0)
            return true;
    return false;
}

static void finish(token *t, token_kind kind, size_t length)
{
    size_t kept = length < MAX_NAME_LENGTH ? length : MAX_NAME_LENGTH;
    t->kind = kind;
    t->end = t->start + length;
    memcpy(t->text, t->start, kept);
    t->text[kept] = '\0';
}

static clarion_status read_number(token *t)
{
    char *digits_end;
    errno = 0;
    (void)strtoll(t->start, &digits_end, scalar_integer_base(t->start));
    if (errno == ERANGE && !is_one_of(*digits_end, NAME_CHARACTERS ".")) {
        finish(t, TOKEN_BIG_INTEGER, (size_t)(digits_end - t->start));
        return CLARION_OK;
    }

    const char *end;
    TRY(scalar_parse_prefix(t->start, &end, &t->number, last_error()));
    size_t excess = strspn(end, NAME_CHARACTERS ".");
    finish(t, TOKEN_NUMBER, (size_t)(end - t->start) + excess);
    if (excess > 0)
        return REFUSE(CLARION_ERR_VALUE, "'%s' is not a number", t->text);
    return CLARION_OK;
}

static clarion_status read_name(token *t)
{
    size_t length = strspn(t->start, NAME_CHARACTERS);
    if (length > MAX_NAME_LENGTH)
        return REFUSE(CLARION_ERR_VALUE, "the name is past the limit of %d bytes", MAX_NAME_LENGTH);
    finish(t, TOKEN_NAME, length);
    return is_number_word(t->text) ? read_number(t) : CLARION_OK;
}

static clarion_status read_symbol(token *t)
{
    static const char *const pairs[] = {"**", "//", "<<", ">>", "<=", ">=", "==", "!="};
    unsigned char first = (unsigned char)*t->start;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (strncmp(t->start, pairs[i], 2) == 0) {
            finish(t, TOKEN_SYMBOL, 2);
            return CLARION_OK;
        }
    }
    if (first < ' ' || first > '~')
        return REFUSE(CLARION_ERR_VALUE, "the byte 0x%02X is not printable ASCII", first);
    finish(t, TOKEN_SYMBOL, 1);
    return CLARION_OK;
}

clarion_status token_read(const char *at, token *t)
{
    t->start = at + strspn(at, " \t\r\n");
    if (*t->start == '\0') {
        finish(t, TOKEN_END, 0);
        return CLARION_OK;
    }
    if (is_one_of(t->start[*t->start == '.'], DIGITS))
        return read_number(t);
    return is_one_of(*t->start, NAME_CHARACTERS) ? read_name(t) : read_symbol(t);
}

bool token_is(const token *t, const char *symbol)
{
    return t->kind == TOKEN_SYMBOL && strcmp(t->text, symbol) == 0;
}
