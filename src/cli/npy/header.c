#include "cli/npy/header.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct word {
    char text[32];
} word;

static bool take(const char **text, const char *token)
{
    *text += strspn(*text, " \t\r\n");
    size_t length = strlen(token);
    if (strncmp(*text, token, length) != 0)
        return false;
    *text += length;
    return true;
}

/* Only printable ASCII is taken, so that the string is safe to show in a message. */
static bool take_string(const char **text, word *string)
{
    (void)take(text, "u"); /* Python 2 wrote u'<f4'. */
    const char *quote = take(text, "'") ? "'" : "\"";
    if (*quote == '"' && !take(text, quote))
        return false;
    size_t length = 0;
    for (; **text != *quote; ++*text) {
        if (**text < ' ' || **text > '~' || length + 1 == sizeof string->text)
            return false;
        string->text[length++] = **text;
    }
    string->text[length] = '\0';
    return take(text, quote);
}

static clarion_status fail_damaged(const char *wanted, clarion_message *error)
{
    return FAIL(error, CLARION_ERR_VALUE, "the .npy header is damaged: expected %s", wanted);
}

/* A string, or a pair of a string and the shape of a subarray. */
static clarion_status parse_descr(const char **text, npy_header *header, clarion_message *error)
{
    word descr = {""};
    bool is_pair = take(text, "(");
    if (take(text, "["))
        return FAIL(error, CLARION_ERR_DTYPE,
                    "it holds a structured array; save each field as an array of its own");
    if (!take_string(text, &descr) || !descr.text[0])
        return fail_damaged("a type such as '<f4' after 'descr'", error);
    TRY(npy_type_parse(descr.text, &header->type, error));
    if (!is_pair)
        return CLARION_OK;

    if (take(text, ","))
        TRY(npy_type_skip_subarray(text, error));
    return take(text, ")") ? CLARION_OK : fail_damaged("')' in 'descr'", error);
}

static clarion_status parse_order(const char **text, npy_header *header, clarion_message *error)
{
    header->fortran_order = take(text, "True");
    if (!header->fortran_order && !take(text, "False"))
        return fail_damaged("True or False after 'fortran_order'", error);
    return CLARION_OK;
}

static clarion_status parse_size(const char **text, shape *s, clarion_message *error)
{
    if (!isdigit((unsigned char)**text))
        return fail_damaged("a size of 0 or more in 'shape'", error);
    if (s->rank == MAX_RANK)
        return FAIL(error, CLARION_ERR_SHAPE, "its rank is above the limit of %d", MAX_RANK);

    char *end;
    errno = 0;
    s->sizes[s->rank++] = strtoll(*text, &end, 10);
    if (errno == ERANGE)
        return FAIL(error, CLARION_ERR_SHAPE, "a size in its shape does not fit in 64 bits");
    *text = end + (*end == 'L'); /* Python 2 wrote "3L". */
    return CLARION_OK;
}

static clarion_status parse_shape(const char **text, npy_header *header, clarion_message *error)
{
    if (!take(text, "("))
        return fail_damaged("a tuple after 'shape'", error);
    header->shape.rank = 0;
    for (bool more = true; !take(text, ")"); more = take(text, ",")) {
        if (!more)
            return fail_damaged("',' or ')' in 'shape'", error);
        TRY(parse_size(text, &header->shape, error));
    }
    return shape_check(&header->shape, error);
}

static const struct {
    const char *key;
    clarion_status (*parse)(const char **text, npy_header *header, clarion_message *error);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static clarion_status parse_field(const char **text, npy_header *header, bool *seen,
                                  clarion_message *error)
{
    word key;
    if (take_string(text, &key) && take(text, ":")) {
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            if (strcmp(key.text, fields[i].key) == 0) {
                seen[i] = true;
                return fields[i].parse(text, header, error);
            }
        }
    }
    return fail_damaged("'descr', 'fortran_order' or 'shape'", error);
}

clarion_status npy_header_parse(const char *text, npy_header *header, clarion_message *error)
{
    bool seen[COUNT_OF(fields)] = {false};
    *header = (npy_header){0};
    if (!take(&text, "{"))
        return fail_damaged("'{'", error);
    for (bool more = true; !take(&text, "}"); more = take(&text, ",")) {
        if (!more)
            return fail_damaged("',' or '}'", error);
        TRY(parse_field(&text, header, seen, error));
    }
    if (text[strspn(text, " \t\r\n")] != '\0')
        return fail_damaged("nothing after '}'", error);

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!seen[i])
            return FAIL(error, CLARION_ERR_VALUE, "the .npy header lacks '%s'", fields[i].key);
    return CLARION_OK;
}

short_text npy_header_format(clarion_dtype dtype, const shape *s)
{
    /* It fits: a checked shape's element count is bounded, and so are its digits. */
    short_text sizes = format_shape(s);
    short_text header;
    snprintf(header.text, sizeof header.text,
             "{'descr': '%.4s', 'fortran_order': False, 'shape': (%.*s%s), }",
             npy_type_format(dtype).text, (int)strnlen(sizes.text, 128) - 2, sizes.text + 1,
             s->rank == 1 ? "," : "");
    return header;
}
