#include "onnxruntime/ops/einsum/equation.h"

#include <inttypes.h>

/* A term as it is written. */
typedef struct subscripts {
    term letters;
    bool has_ellipsis;
    size_t ellipsis_at;
} subscripts;

static int label_of(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return MAX_RANK + letter - 'A';
    return letter >= 'a' && letter <= 'z' ? MAX_RANK + 26 + letter - 'a' : -1;
}

static short_text format_label(int label)
{
    short_text name = {"..."};
    if (label >= MAX_RANK)
        name = (short_text){{(char)(label - MAX_RANK + (label < MAX_RANK + 26 ? 'A' : 'a' - 26))}};
    return name;
}

/* Move past `token` if it is next. Spaces may stand anywhere. */
static bool accept(const char **text, const char *token)
{
    const char *at = *text;
    for (; *token; token++, at++) {
        at += strspn(at, " ");
        if (*at != *token)
            return false;
    }
    *text = at;
    return true;
}

static clarion_status too_many_axes(void)
{
    return REFUSE(CLARION_ERR_SHAPE, "a term has more than %d axes", MAX_RANK);
}

static clarion_status parse_subscripts(const char **text, subscripts *s)
{
    *s = (subscripts){0};
    for (;;) {
        *text += strspn(*text, " ");
        if (!s->has_ellipsis && accept(text, "...")) {
            s->has_ellipsis = true;
            s->ellipsis_at = s->letters.rank;
        } else if (label_of(**text) < 0) {
            return CLARION_OK;
        } else if (s->letters.rank == MAX_RANK) {
            return too_many_axes();
        } else {
            s->letters.labels[s->letters.rank++] = label_of(*(*text)++);
        }
    }
}

/* The term in which an ellipsis stands for `count` axes. */
static clarion_status expand_ellipsis(const subscripts *s, size_t count, term *t)
{
    count = s->has_ellipsis ? count : 0;
    t->rank = s->letters.rank + count;
    if (t->rank > MAX_RANK)
        return too_many_axes();
    for (size_t d = 0; d < s->letters.rank; d++)
        t->labels[d < s->ellipsis_at ? d : d + count] = s->letters.labels[d];
    for (size_t d = 0; d < count; d++)
        t->labels[s->ellipsis_at + d] = (int)(MAX_RANK - count + d);
    return CLARION_OK;
}

/* A size of 1 broadcasts between operands, but not along a diagonal. */
static clarion_status add_sizes(equation *e, const term *t, const shape *s)
{
    for (size_t d = 0; d < t->rank; d++) {
        int64_t *size = &e->sizes[t->labels[d]], other = *size;
        bool agrees = s->sizes[d] == other || s->sizes[d] == 1 || other == 1;
        for (size_t before = 0; before < d; before++) {
            if (t->labels[before] == t->labels[d]) {
                other = s->sizes[before];
                agrees = s->sizes[d] == other;
            }
        }
        if (!agrees)
            return REFUSE(CLARION_ERR_SHAPE, "'%s' stands for sizes of %" PRId64 " and %" PRId64,
                          format_label(t->labels[d]).text, other, s->sizes[d]);
        *size = s->sizes[d] == 1 ? *size : s->sizes[d];
    }
    return CLARION_OK;
}

static clarion_status read_input(op_context *ctx, equation *e, const char **text, size_t k)
{
    subscripts written;
    shape s = shape_of(ctx->inputs[k]);
    TRY(parse_subscripts(text, &written));
    size_t letters = written.letters.rank;
    if (written.has_ellipsis ? s.rank < letters : s.rank != letters)
        return REFUSE(CLARION_ERR_SHAPE, "'%s' has the shape %s, but its term has %zu letters",
                      ctx->node->inputs[k]->name, format_shape(&s).text, letters);
    TRY(expand_ellipsis(&written, s.rank - letters, &e->inputs[k]));
    return add_sizes(e, &e->inputs[k], &s);
}

/* The ellipsis, and then in order each letter that appears once. */
static clarion_status infer_output(const size_t *uses, term *output)
{
    for (int label = 0; label < LABEL_COUNT; label++) {
        if (label < MAX_RANK ? uses[label] == 0 : uses[label] != 1)
            continue;
        if (output->rank == MAX_RANK)
            return too_many_axes();
        output->labels[output->rank++] = label;
    }
    return CLARION_OK;
}

static clarion_status read_output(const char **text, const size_t *uses, term *output)
{
    subscripts written;
    size_t broadcast_axes = 0;
    for (int label = 0; label < MAX_RANK; label++)
        broadcast_axes += uses[label] > 0;
    TRY(parse_subscripts(text, &written));
    TRY(expand_ellipsis(&written, broadcast_axes, output));
    label_set seen = 0;
    for (size_t d = 0; d < output->rank; d++) {
        int label = output->labels[d];
        if (!uses[label] || (seen & label_bit(label)))
            return REFUSE(CLARION_ERR_VALUE, "the output has '%s' %s", format_label(label).text,
                          uses[label] ? "twice" : "although no input does");
        seen |= label_bit(label);
    }
    return CLARION_OK;
}

clarion_status equation_read(op_context *ctx, equation *e)
{
    const attribute *given = node_attribute(ctx->node, "equation");
    const char *text = given && given->text ? given->text : "";
    size_t count = ctx->node->input_count, uses[LABEL_COUNT] = {0};
    *e = (equation){.inputs = ARENA_NEW(&ctx->arena, term, count)};
    if (!e->inputs)
        return OUT_OF_MEMORY();
    for (int label = 0; label < LABEL_COUNT; label++)
        e->sizes[label] = 1;
    for (size_t k = 0; k < count; k++) {
        if (!ctx->inputs[k] || (k > 0 && !accept(&text, ",")))
            return REFUSE(CLARION_ERR_VALUE, "the equation lacks a term for input %zu", k);
        TRY(read_input(ctx, e, &text, k));
        for (size_t d = 0; d < e->inputs[k].rank; d++)
            uses[e->inputs[k].labels[d]]++;
    }
    TRY(accept(&text, "->") ? read_output(&text, uses, &e->output)
                            : infer_output(uses, &e->output));
    return *text ? REFUSE(CLARION_ERR_VALUE, "the equation should end before '%s'", text)
                 : CLARION_OK;
}
