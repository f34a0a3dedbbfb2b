#include "cli/literal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SPACES " \t\r\n"

enum { MAX_NUMBER_LENGTH = 127, UNKNOWN_SIZE = -1 };

/* The text is parsed twice: to find its shape and kind, and then to fill `array`. */
typedef struct parser {
    const char *at;
    shape shape;
    clarion_scalar_kind widest;
    int64_t count;
    host_array *array;
    clarion_message *error;
} parser;

static char peek(parser *p)
{
    p->at += strspn(p->at, SPACES);
    return *p->at;
}

static bool take(parser *p, char token)
{
    bool found = peek(p) == token;
    p->at += found;
    return found;
}

static clarion_status parse_element(parser *p)
{
    char text[MAX_NUMBER_LENGTH + 1];
    size_t length = strcspn(p->at, ",[]" SPACES);
    if (length == 0)
        return FAIL(p->error, CLARION_ERR_VALUE, "expected a number");
    if (length > MAX_NUMBER_LENGTH)
        return FAIL(p->error, CLARION_ERR_VALUE, "a number may have at most %d characters",
                    MAX_NUMBER_LENGTH);
    snprintf(text, sizeof text, "%.*s", (int)length, p->at);

    clarion_scalar value;
    TRY(scalar_parse(text, &value, p->error));
    if (value.kind > p->widest)
        p->widest = value.kind;
    if (p->array) {
        if (!dtype_holds(p->array->dtype, value))
            return FAIL(p->error, CLARION_ERR_VALUE, "%s cannot hold %s",
                        dtype_name(p->array->dtype), text);
        /* As an integer, "-0" has lost its sign. */
        if (value.kind == CLARION_SCALAR_INT && value.integer == 0 && text[0] == '-')
            value = clarion_scalar_float(-0.0);
        array_set(p->array, p->count++, value);
    }
    p->at += length;
    return CLARION_OK;
}

static clarion_status parse_axis(parser *p, size_t axis)
{
    if (peek(p) == '\0')
        return FAIL(p->error, CLARION_ERR_VALUE, "the text ends too soon");
    if ((peek(p) == '[') != (axis < p->shape.rank))
        return FAIL(p->error, CLARION_ERR_SHAPE, "expected %s, as in the first entry at this depth",
                    axis < p->shape.rank ? "a list" : "a number");
    if (!take(p, '['))
        return parse_element(p);

    int64_t size = 0;
    for (bool more = true; peek(p) != ']'; more = take(p, ','), size++) {
        if (!more)
            return FAIL(p->error, CLARION_ERR_VALUE, "expected ',' or ']'");
        TRY(parse_axis(p, axis + 1));
    }

    int64_t *expected = &p->shape.sizes[axis];
    if (*expected != UNKNOWN_SIZE && *expected != size)
        return FAIL(p->error, CLARION_ERR_SHAPE,
                    "the lists are ragged: this one has length %" PRId64 ", the first %" PRId64,
                    size, *expected);
    *expected = size;
    p->at++;
    return CLARION_OK;
}

static clarion_status parse_all(parser *p, const char *text)
{
    p->at = text;
    clarion_status status = parse_axis(p, 0);
    if (status == CLARION_OK && peek(p) != '\0')
        status = FAIL(p->error, CLARION_ERR_VALUE, "expected nothing more");
    if (status != CLARION_OK)
        message_prepend(p->error, "column %td: ", p->at - text + 1);
    return status;
}

static clarion_dtype natural_dtype(clarion_scalar_kind widest, clarion_dtype real_dtype)
{
    if (widest == CLARION_SCALAR_BOOL)
        return CLARION_BOOL;
    return widest == CLARION_SCALAR_COMPLEX ? dtype_promote(real_dtype, CLARION_C64) : real_dtype;
}

clarion_status literal_parse(const char *text, clarion_dtype dtype, clarion_dtype real_dtype,
                             host_array *array, clarion_message *error)
{
    parser p = {.at = text, .error = error};
    while (take(&p, '[')) {
        if (p.shape.rank == MAX_RANK)
            return FAIL(error, CLARION_ERR_SHAPE, "its rank is above the limit of %d", MAX_RANK);
        p.shape.sizes[p.shape.rank++] = UNKNOWN_SIZE;
    }
    TRY(parse_all(&p, text));

    host_array result;
    if (dtype == CLARION_DTYPE_NONE)
        dtype = natural_dtype(p.widest, real_dtype);
    TRY(array_create(dtype, &p.shape, &result, error));
    p.array = &result;
    clarion_status status = parse_all(&p, text);
    if (status == CLARION_OK)
        *array = result;
    else
        array_free(&result);
    return status;
}
