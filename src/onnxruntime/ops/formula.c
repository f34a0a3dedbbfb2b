#include "onnxruntime/ops/formula.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnxruntime/ops/context.h"

typedef void input_writer(formula_text *f, const value *v);

void formula_append(formula_text *f, const char *format, ...)
{
    size_t room = sizeof f->text - f->length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(f->text + f->length, room, format, arguments);
    va_end(arguments);
    if (length >= 0 && (size_t)length < room)
        f->length += (size_t)length;
    else
        f->is_incomplete = true;
}

static void write_number(formula_text *f, clarion_scalar number)
{
    if (scalar_is_valid(number))
        formula_append(f, "%s", format_scalar(number).text);
    else
        f->is_incomplete = true;
}

static void write_name(formula_text *f, const value *v)
{
    if (v)
        formula_append(f, "v%zu", v->index);
    else
        f->is_incomplete = true;
}

/* Halves are cast to f32, or else the formula's scalar constants would be rounded to half. */
static void write_operand(formula_text *f, const value *v)
{
    if (v && dtype_in(stored_dtype(v), DTYPES_HALF))
        formula_append(f, "cast(v%zu, f32)", v->index);
    else
        write_name(f, v);
}

static void write_constant(formula_text *f, const value *v)
{
    write_number(f, value_number(v));
}

static void write_combined_inputs(formula_text *f, const node *n)
{
    for (size_t k = 1; k < n->input_count; k++)
        formula_append(f, "%s(", n->row->combine);
    write_operand(f, n->inputs[0]);
    for (size_t k = 1; k < n->input_count; k++) {
        formula_append(f, ", ");
        write_operand(f, n->inputs[k]);
        formula_append(f, ")");
    }
}

/*
 * The largest value that stays finite in `v`, which is rounded to its own dtype if it leaves the
 * partition. For an integer, a bound that clamps nothing.
 */
static double largest_value(const value *v)
{
    switch (v->is_output ? v->dtype : stored_dtype(v)) {
    case CLARION_F16:
        return 0x1.ffcp15;
    case CLARION_BF16:
        return 0x1.fep127;
    case CLARION_F32:
        return FLT_MAX;
    case CLARION_F64:
        return DBL_MAX;
    default:
        return INFINITY;
    }
}

static double preset_value(const char *name, const value *result)
{
    if (strcmp(name, "zero") == 0)
        return 0;
    return strcmp(name, "min") == 0 ? -largest_value(result) : largest_value(result);
}

static clarion_dtype common_dtype(const node *n)
{
    clarion_dtype common = dtype_compute(n->inputs[0]->dtype);
    for (size_t k = 1; k < n->input_count && n->inputs[k]; k++)
        common = dtype_promote(common, dtype_compute(n->inputs[k]->dtype));
    return common;
}

/* `field` is what stood between braces. */
static void write_field(formula_text *f, const node *n, const char *field, input_writer *write)
{
    if (field[0] == '*') {
        write_combined_inputs(f, n);
    } else if (field[0] == '#') {
        formula_append(f, "%zu", n->input_count);
    } else if (field[0] == '@') {
        formula_append(f, "%s", dtype_name(common_dtype(n)));
    } else if (isdigit((unsigned char)field[0])) {
        const value *v = node_input(n, (size_t)(field[0] - '0'));
        if (!v && field[1] == ':')
            write_number(f, clarion_scalar_float(preset_value(field + 2, n->outputs[0])));
        else
            write(f, v);
    } else {
        const attribute *a = node_attribute(n, field);
        write_number(f, a ? a->number : (clarion_scalar){0});
    }
}

static void expand(formula_text *f, const char *formula, const node *n, input_writer *write)
{
    for (const char *open; (open = strchr(formula, '{')); formula = strchr(open, '}') + 1) {
        char field[32];
        snprintf(field, sizeof field, "%.*s", (int)strcspn(open + 1, "}"), open + 1);
        formula_append(f, "%.*s", (int)(open - formula), formula);
        write_field(f, n, field, write);
    }
    formula_append(f, "%s", formula);
}

void formula_define(formula_text *f, const node *n)
{
    /* The graph, not promotion, decides each result's dtype. */
    write_name(f, n->outputs[0]);
    formula_append(f, " = cast(");
    expand(f, n->row->formula, n, write_operand);
    formula_append(f, ", %s); ", dtype_name(stored_dtype(n->outputs[0])));
}

clarion_status formula_install(formula_text *f, graph *g, node *n)
{
    write_name(f, n->outputs[0]);
    if (f->is_incomplete)
        return REFUSE(CLARION_ERR_VALUE, "%s '%s', or a node before it, lacks a part", n->type,
                      n->name);
    TRY(checked(clarion_expression_parse(f->text, &n->expression)));

    value *inputs[FORMULA_MAX_INPUTS];
    size_t count = 0;
    for (const char *name; (name = clarion_expression_input_name(n->expression, count)); count++)
        inputs[count] = g->values[strtoul(name + 1, NULL, 10)];
    return node_set_inputs(g, n, inputs, count);
}

bool formula_as_activation(const node *n, clarion_activation *activation)
{
    if (!n->row->activation)
        return false;
    formula_text f = {0};
    expand(&f, n->row->activation, n, write_constant);
    return !f.is_incomplete &&
           clarion_activation_init(activation, sizeof *activation, f.text) == CLARION_OK;
}

/* The result's rank if it is to have the channels last; else 0. */
static size_t channels_last_rank(const op_context *ctx)
{
    size_t rank = 0;
    for (size_t k = 0; k < ctx->node->input_count; k++)
        if (clarion_tensor_ndim(ctx->inputs[k]) > rank)
            rank = clarion_tensor_ndim(ctx->inputs[k]);
    return favour_channels_last(ctx->inputs, ctx->node->input_count) ? rank : 0;
}

void formula_run(op_context *ctx)
{
    size_t count = ctx->node->input_count, rank = channels_last_rank(ctx);
    for (size_t k = 0; rank && k < count; k++) {
        clarion_tensor *x = ctx->inputs[k];
        if (clarion_tensor_ndim(x) == 0)
            continue;
        for (size_t d = clarion_tensor_ndim(x); d < rank; d++)
            x = ctx_unsqueeze(ctx, x, 0);
        ctx->inputs[k] = ctx_channels_last(ctx, x);
    }
    if (ctx->status)
        return;
    clarion_tensor *y =
        ctx_result(ctx, clarion_expression_run(ctx->device, ctx->node->expression, ctx->inputs,
                                               count, &ctx->result, 1));
    ctx_set_output(ctx, 0, rank ? ctx_channels_first(ctx, y) : y);
}
