#include "cli/print.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PRINTED = 1000, MAX_EDGE = 3, LINE_WIDTH = 100, MAX_DIGITS = 17 };

/* The array is walked twice: without a stream to find `width`, and then to print. */
typedef struct printer {
    FILE *stream;
    const host_array *array;
    int64_t edge; /* Entries shown at each end of a long axis. */
    int width;
} printer;

typedef struct real_text {
    char text[40];
} real_text;

static real_text format_real(double value, clarion_dtype dtype)
{
    real_text out = {"nan"};
    if (isnan(value))
        return out;

    int digits = 0;
    do {
        snprintf(out.text, sizeof out.text, "%.*e", digits++, value);
    } while (digits < MAX_DIGITS &&
             scalar_cast(clarion_scalar_float(strtod(out.text, NULL)), dtype).real != value);

    const char *mark = strchr(out.text, 'e');
    long exponent = mark ? strtol(mark + 1, NULL, 10) : 0;
    if (exponent >= -4 && exponent < 16)
        snprintf(out.text, sizeof out.text, "%.*f", (int)max_i64(digits - 1 - exponent, 0), value);
    return out;
}

static short_text format_element(const host_array *array, int64_t position)
{
    clarion_scalar value = array_get(array, position);
    if (dtype_in(array->dtype, DTYPES_BITS))
        return format_scalar(value);

    short_text out;
    real_text real = format_real(value.real, dtype_part(array->dtype));
    if (value.kind == CLARION_SCALAR_FLOAT) {
        snprintf(out.text, sizeof out.text, "%s", real.text);
    } else {
        real_text imag = format_real(value.imag, dtype_part(array->dtype));
        snprintf(out.text, sizeof out.text, "%s%s%sj", real.text, imag.text[0] == '-' ? "" : "+",
                 imag.text);
    }
    return out;
}

/* The most entries at each end that keep the total within MAX_PRINTED, and at least one. */
static int64_t choose_edge(const shape *s)
{
    if (shape_count(s) <= MAX_PRINTED)
        return MAX_PRINTED;
    int64_t edge = MAX_EDGE;
    for (; edge > 1; edge--) {
        int64_t shown = 1;
        for (size_t axis = 0; axis < s->rank; axis++)
            shown *= min_i64(s->sizes[axis], 2 * edge);
        if (shown <= MAX_PRINTED)
            break;
    }
    return edge;
}

static void put(const printer *p, int width, const char *text)
{
    if (p->stream)
        fprintf(p->stream, "%*s", width, text);
}

/* What goes before the entry that is the `shown`th along `axis`. */
static void put_separator(const printer *p, size_t axis, int64_t shown)
{
    int inner_axes = (int)(p->array->shape.rank - axis - 1);
    int indent = (int)axis + 1;
    int64_t per_line = max_i64((LINE_WIDTH - 2 * indent) / (p->width + 2), 1);
    if (shown == 0)
        return;
    if (inner_axes == 0 && shown % per_line != 0) {
        put(p, 0, ", ");
    } else {
        put(p, 0, inner_axes > 1 ? ",\n\n" : ",\n");
        put(p, indent, "");
    }
}

/* `position` is row-major over the axes before `axis`. */
static void walk(printer *p, size_t axis, int64_t position)
{
    if (axis == p->array->shape.rank) {
        short_text element = format_element(p->array, position);
        p->width = (int)max_i64(p->width, (int64_t)strlen(element.text));
        put(p, p->width, element.text);
        return;
    }

    int64_t size = p->array->shape.sizes[axis];
    put(p, 0, "[");
    for (int64_t i = 0, shown = 0; i < size; i++, shown++) {
        put_separator(p, axis, shown);
        if (i == p->edge && size > 2 * p->edge) {
            put(p, 0, "...");
            i = size - p->edge - 1;
        } else {
            walk(p, axis + 1, position * size + i);
        }
    }
    put(p, 0, "]");
}

void array_print(FILE *stream, const host_array *array)
{
    if (shape_count(&array->shape) == 0) {
        fputs("[]\n", stream);
        return;
    }
    printer p = {.array = array, .edge = choose_edge(&array->shape)};
    walk(&p, 0, 0);
    p.stream = stream;
    walk(&p, 0, 0);
    fputc('\n', stream);
}
