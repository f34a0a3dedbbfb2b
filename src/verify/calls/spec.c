#include "verify/calls/spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verify/checked.h"

const clarion_parameter_info *op_attribute_named(clarion_op op, const char *name)
{
    const clarion_parameter_info *attribute;
    for (size_t i = 0; (attribute = clarion_op_attribute(op, i)); i++)
        if (strcmp(attribute->name, name) == 0)
            break;
    return attribute;
}

static short_text text_before(const char *word, const char *stops)
{
    short_text start;
    snprintf(start.text, sizeof start.text, "%.*s", (int)strcspn(word, stops), word);
    return start;
}

const char *call_spec_text(const call_spec *spec, const char *name)
{
    for (size_t i = spec->attribute_count; i-- > 0;)
        if (strcmp(spec->attributes[i].name.text, name) == 0)
            return spec->attributes[i].value.text;
    const clarion_parameter_info *info = spec->op ? op_attribute_named(spec->op->id, name) : NULL;
    return info && info->default_text ? info->default_text : "";
}

int64_t call_spec_integer(const call_spec *spec, const char *name)
{
    const char *text = call_spec_text(spec, name);
    clarion_scalar value;
    clarion_message unused;
    return scalar_parse_prefix(text, &text, &value, &unused) == CLARION_OK ? value.integer : 0;
}

static void append_sizes(clarion_message *text, const int64_t *sizes, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        message_append(text, "%s%" PRId64, i ? "," : "", sizes[i]);
}

/* A character that is no variable stands for itself. */
static void append_variable(clarion_message *text, char letter, const call_variables *v,
                            const call_spec *spec)
{
    const int64_t *sizes = v->shape.sizes;
    int64_t rank = (int64_t)v->shape.rank;
    bool channels_last = rank == 1 || strcmp(call_spec_text(spec, "layout"), "NHWC") == 0;
    int64_t channels = sizes[channels_last ? rank - 1 : 1];
    /* An axis that is out of range is left for the op to refuse. */
    int64_t axis = (strtoll(call_spec_text(spec, "axis"), NULL, 10) % rank + rank) % rank;
    /* So is a block or a number of bits that no weight has. */
    int64_t block = min_i64(max_i64(call_spec_integer(spec, "block"), 1), INT32_MAX);
    int64_t block_bytes = block * (call_spec_integer(spec, "bits") & UINT8_MAX) / 8;
    /* clang-format off */
    switch (letter) {
    case 'T': message_append(text, "%s", dtype_name(v->dtype)); break;
    case 'F': message_append(text, "%s", dtype_name(dtype_compute(v->dtype))); break;
    case 'S': append_sizes(text, sizes, rank); break;
    case 'R': append_sizes(text, sizes, rank - 1); break;
    case 'N': append_sizes(text, &sizes[0], 1); break;
    case 'L': append_sizes(text, &sizes[rank - 1], 1); break;
    case 'H': append_sizes(text, &(int64_t){sizes[rank - 1] / 2}, 1); break;
    case 'A': append_sizes(text, &sizes[axis], 1); break;
    case 'C': append_sizes(text, &channels, 1); break;
    case 'P': append_sizes(text, &(int64_t){rank > 1 ? sizes[0] * channels : channels}, 1); break;
    case 'E': append_sizes(text, &(int64_t){shape_count(&v->shape)}, 1); break;
    case 'B': append_sizes(text, &(int64_t){divide_up(sizes[rank - 1], block)}, 1); break;
    case 'Q': append_sizes(text, &block_bytes, 1); break;
    case 'G': message_append(text, "%s", call_spec_text(spec, "groups")); break;
    default: message_append(text, "%c", letter);
    }
    /* clang-format on */
}

static clarion_message substitute(const char *word, const call_variables *v, const call_spec *spec)
{
    clarion_message text = {""};
    for (const unsigned char *start = (const unsigned char *)word, *at = start; *at; at++) {
        if (v && !isalpha(at[1]) && (at == start || !isalpha(at[-1])))
            append_variable(&text, (char)*at, v, spec);
        else
            message_append(&text, "%c", *at);
    }
    return text;
}

static clarion_status add_attribute(call_spec *spec, const char *word, clarion_message *error)
{
    if (spec->attribute_count == COUNT_OF(spec->attributes))
        return FAIL(error, CLARION_ERR_VALUE, "a call takes up to %zu attributes",
                    COUNT_OF(spec->attributes));
    size_t at = spec->attribute_count++;
    short_text *value = &spec->attributes[at].value;
    spec->attributes[at].name = text_before(word, "=");
    if (snprintf(value->text, sizeof value->text, "%s", strchr(word, '=') + 1) >=
        (int)sizeof value->text)
        return FAIL(error, CLARION_ERR_VALUE, "the value of %s is too long",
                    spec->attributes[at].name.text);
    return CLARION_OK;
}

static clarion_status add_overrides(call_spec *spec, const call_variables *v,
                                    clarion_message *error)
{
    for (const char *const *word = v ? v->attributes : NULL; spec->op && word && *word; word++)
        if (strchr(*word, '=') && op_attribute_named(spec->op->id, text_before(*word, "=").text))
            TRY(add_attribute(spec, *word, error));
    return CLARION_OK;
}

static clarion_status add_input(call_spec *spec, char *word, clarion_message *error)
{
    if (spec->input_count == COUNT_OF(spec->inputs))
        return FAIL(error, CLARION_ERR_VALUE, "a call takes up to %zu inputs",
                    COUNT_OF(spec->inputs));
    input_spec *input = &spec->inputs[spec->input_count++];
    if (strcmp(word, "none") == 0)
        return CLARION_OK;
    TRY(dtype_parse(text_before(word, "[").text, &input->dtype, error));

    char *at = word + strcspn(word, "[");
    for (at += *at == '['; isdigit((unsigned char)*at) && input->shape.rank < MAX_RANK;
         at += *at == ',')
        input->shape.sizes[input->shape.rank++] = strtoll(at, &at, 10);
    bool is_closed = *at == ']';
    at += is_closed;
    if (*at == '<')
        input->limit = strtoll(at + 1, &at, 10);
    input->is_transposed = *at == '\'';
    if (!is_closed || at[input->is_transposed])
        return FAIL(error, CLARION_ERR_VALUE, "'%s' is not an input such as f32[2,3]", word);
    return shape_check(&input->shape, error);
}

clarion_status call_spec_parse(const char *line, const call_variables *variables, call_spec *spec,
                               clarion_message *error)
{
    *spec = (call_spec){0};
    clarion_message words;
    char *rest;
    message_set(&words, "%s", line);
    const char *name = strtok_r(words.text, " ", &rest);
    if (name && strcmp(name, "eval") == 0) {
        spec->expression = text_before(rest, " ");
        (void)strtok_r(NULL, " ", &rest);
        message_set(&spec->text, "eval %s", spec->expression.text);
    } else {
        TRY(checked(clarion_op_find(name, &spec->op), error));
        message_set(&spec->text, "%s", name);
    }

    /* The overrides come before the inputs, whose sizes may depend on them. */
    char *word = strtok_r(NULL, " ", &rest);
    for (; word && strchr(word, '='); word = strtok_r(NULL, " ", &rest)) {
        clarion_message attribute = substitute(word, variables, spec);
        message_append(&spec->text, " %s", attribute.text);
        TRY(add_attribute(spec, attribute.text, error));
    }
    TRY(add_overrides(spec, variables, error));
    for (; word; word = strtok_r(NULL, " ", &rest)) {
        clarion_message input = substitute(word, variables, spec);
        message_append(&spec->text, " %s", input.text);
        TRY(add_input(spec, input.text, error));
    }
    return CLARION_OK;
}

clarion_status call_spec_create_call(const call_spec *spec, clarion_call **call)
{
    TRY(clarion_call_create(spec->op->name, call));
    for (size_t i = 0; i < spec->attribute_count; i++)
        TRY(clarion_call_set_text(*call, spec->attributes[i].name.text,
                                  spec->attributes[i].value.text));
    return CLARION_OK;
}
