#include "ops/linalg/epilogue.h"

#include <inttypes.h>
#include <string.h>

#include "core/layer.h"
#include "core/scalar.h"
#include "dispatch/params.h"
#include "ops/elementwise/elementwise.h"

static const clarion_activation no_activation = {.size = sizeof no_activation};

static clarion_status check_op(clarion_op op)
{
    const elementwise_row *row = elementwise_find(op);
    if (row && elementwise_is_fusible(row))
        return CLARION_OK;
    if (!op_by_id(op))
        return REFUSE(CLARION_ERR_VALUE, "no op has the id %" PRIu32, op);
    return REFUSE(CLARION_ERR_VALUE,
                  "%s is neither clamp nor a function of one float, such as relu or tanh",
                  op_by_id(op)->info.name);
}

typedef struct word {
    char text[48];
} word;

static void skip_blanks(const char **at)
{
    *at += strspn(*at, " \t");
}

static bool take_symbol(const char **at, char symbol)
{
    skip_blanks(at);
    bool is_there = **at == symbol;
    *at += is_there;
    return is_there;
}

/* It is empty if no name is there. One that is too long is cut, and so matches nothing. */
static word take_word(const char **at)
{
    word name = {""};
    skip_blanks(at);
    size_t length = strspn(*at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    memcpy(name.text, *at, length < sizeof name.text ? length : sizeof name.text - 1);
    *at += length;
    return name;
}

/* Read the attribute at `index` of the op's row. The flag is the last there. */
static clarion_status take_value(const char **at, const op_def *op, size_t index,
                                 clarion_activation *out)
{
    const clarion_parameter_info *row = &op->attributes[index].info;
    clarion_scalar value;
    skip_blanks(at);
    TRY(failing_as(row->name, scalar_parse_prefix(*at, at, &value, last_error())));

    bool is_flag = row->type == CLARION_PARAMETER_BOOL;
    if (is_flag != (value.kind == CLARION_SCALAR_BOOL) || value.kind == CLARION_SCALAR_COMPLEX)
        return REFUSE(CLARION_ERR_VALUE, "%s is %s, but must be %s", row->name,
                      format_scalar(value).text, is_flag ? "true or false" : "a real number");
    if (is_flag)
        out->flag = (uint32_t)value.integer;
    else
        out->attributes[index] = scalar_real(value);
    return CLARION_OK;
}

/* What follows an opening bracket: "0, max=6)". */
static clarion_status take_arguments(const char **at, const op_def *op, clarion_activation *out)
{
    for (size_t index = 0; !take_symbol(at, ')'); index++) {
        if (index > 0 && !take_symbol(at, ','))
            return REFUSE(CLARION_ERR_VALUE, "expected ',' or ')' at '%.32s'", *at);
        const char *after_name = *at;
        word name = take_word(&after_name);
        if (take_symbol(&after_name, '=')) {
            TRY(op_attribute_index(op, name.text, &index));
            *at = after_name;
        } else if (index >= attribute_count(op->attributes)) {
            return REFUSE(CLARION_ERR_VALUE, "%s has no attribute left for '%.32s'", op->info.name,
                          *at);
        }
        TRY(take_value(at, op, index, out));
    }
    return CLARION_OK;
}

static clarion_status parse(const char *text, clarion_activation *out)
{
    *out = no_activation;
    word name = take_word(&text);
    if (strcmp(name.text, "none") != 0) {
        const op_def *op;
        TRY(op_by_name(name.text, &op));
        TRY(check_op(op->info.id));
        out->op = op->info.id;
        for (size_t i = 0; op->attributes[i].info.name; i++) {
            const char *preset = op->attributes[i].info.default_text;
            TRY(take_value(&preset, op, i, out));
        }
        if (take_symbol(&text, '('))
            TRY(take_arguments(&text, op, out));
    }
    skip_blanks(&text);
    return *text ? REFUSE(CLARION_ERR_VALUE, "'%.32s' is left over", text) : CLARION_OK;
}

clarion_status clarion_activation_init(clarion_activation *activation, size_t size,
                                       const char *text)
{
    REQUIRE(activation);
    REQUIRE(text);
    clarion_activation parsed;
    TRY(failing_as("activation", parse(text, &parsed)));
    /* An older, shorter struct serves if what it lacks is at its default. */
    if (size < sizeof size || (size < sizeof parsed && memcmp((const char *)&parsed + size,
                                                              (const char *)&no_activation + size,
                                                              sizeof parsed - size) != 0))
        return REFUSE(CLARION_ERR_VALUE, "activation: a size of %zu is too small for '%.64s'", size,
                      text);
    sized_init(activation, size, &parsed);
    return CLARION_OK;
}

/* A caller's struct, without whatever it holds in the fields that its op does not use. */
static clarion_status read_struct(const clarion_activation *given, clarion_activation *out)
{
    clarion_activation whole = no_activation;
    TRY(sized_read(given, &whole));
    if (!whole.op)
        return CLARION_OK;
    TRY(check_op(whole.op));
    const elementwise_row *row = elementwise_find(whole.op);
    out->op = whole.op;
    out->flag = row->has_flag && whole.flag;
    for (size_t i = 0; i < row->number_count; i++)
        out->attributes[i] = whole.attributes[i];
    return CLARION_OK;
}

clarion_status activation_read(const layer_params *params, clarion_activation *out)
{
    const char *text = params->activation_text;
    *out = no_activation;
    if (!text && !params->activation)
        return CLARION_OK;
    return failing_as("activation", text ? parse(text, out) : read_struct(params->activation, out));
}

clarion_status activation_run(clarion_device *device, const clarion_activation *activation,
                              clarion_tensor *x, clarion_tensor **out)
{
    size_t count = elementwise_find(activation->op)->number_count;
    elementwise_params params;
    for (size_t i = 0; i < count; i++)
        params.attributes[i] = clarion_scalar_float(activation->attributes[i]);
    params.attributes[count] = clarion_scalar_bool(activation->flag);
    return op_run_one(op_by_id(activation->op), device, &x, 1, &params, out);
}
