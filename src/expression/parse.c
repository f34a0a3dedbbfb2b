/*
 * Expressions from text, by recursive descent. Operators bind as Python's do.
 *
 *   text    = {name "=" value ";"} output {"," output} [";"]
 *   output  = reduction | value
 *   value   = unary {operator unary}
 *   unary   = ("-" | "+" | "~") unary | primary ["**" unary]
 *   primary = number | name | name "(" argument {"," argument} ")" | "(" value ")"
 */
#include <stdlib.h>
#include <string.h>

#include "core/scalar.h"
#include "dispatch/op_table.h"
#include "expression/token.h"

enum { MAX_TEXT_BYTES = 4096, MAX_DEPTH = 32, COMPARISON = 1 };

static const struct infix {
    const char *symbol;
    int precedence;
    clarion_op op;
} infixes[] = {
    {"==", COMPARISON, CLARION_OP_EQUAL},
    {"!=", COMPARISON, CLARION_OP_NOT_EQUAL},
    {"<", COMPARISON, CLARION_OP_LESS_THAN},
    {"<=", COMPARISON, CLARION_OP_LESS_EQUAL},
    {">", COMPARISON, CLARION_OP_GREATER_THAN},
    {">=", COMPARISON, CLARION_OP_GREATER_EQUAL},
    {"|", 2, CLARION_OP_BITWISE_OR},
    {"^", 3, CLARION_OP_BITWISE_XOR},
    {"&", 4, CLARION_OP_BITWISE_AND},
    {"<<", 5, CLARION_OP_SHIFT_LEFT},
    {">>", 5, CLARION_OP_SHIFT_RIGHT},
    {"+", 6, CLARION_OP_ADD},
    {"-", 6, CLARION_OP_SUBTRACT},
    {"*", 7, CLARION_OP_MULTIPLY},
    {"/", 7, CLARION_OP_DIVIDE},
    {"//", 7, CLARION_OP_FLOOR_DIVIDE},
    {"%", 7, CLARION_OP_REMAINDER},
};

typedef struct binding {
    char name[MAX_NAME_LENGTH + 1];
    clarion_value value;
} binding;

typedef struct parser {
    clarion_expression *expression;
    token token;         /* The next one. */
    const char *blamed;  /* Where a failure lies, if not at that token. */
    bool has_parameters; /* An unknown name is a mistake, not a new input. */
    int depth;
    size_t binding_count;
    binding bindings[MAX_EXPRESSION_VALUES];
} parser;

static clarion_status advance(parser *p)
{
    return token_read(p->token.end, &p->token);
}

static clarion_status blaming(parser *p, const char *at, clarion_status status)
{
    if (status != CLARION_OK && !p->blamed)
        p->blamed = at;
    return status;
}

static clarion_status refuse_token(const parser *p, const char *expected)
{
    if (p->token.kind == TOKEN_END)
        return REFUSE(CLARION_ERR_VALUE, "expected %s, but the text ends", expected);
    return REFUSE(CLARION_ERR_VALUE, "expected %s, but found '%s'", expected, p->token.text);
}

static clarion_status expect(parser *p, const char *symbol)
{
    if (token_is(&p->token, symbol))
        return advance(p);
    clarion_message quoted;
    message_set(&quoted, "'%s'", symbol);
    return refuse_token(p, quoted.text);
}

/* Whether a name comes next, and then `symbol`. */
static bool at_name_before(const parser *p, const char *symbol)
{
    token after;
    return p->token.kind == TOKEN_NAME && token_read(p->token.end, &after) == CLARION_OK &&
           token_is(&after, symbol);
}

static clarion_status bind(parser *p, const char *name, clarion_value value)
{
    if (p->binding_count == COUNT_OF(p->bindings))
        return REFUSE(CLARION_ERR_VALUE, "the expression is past the limit of %zu names",
                      COUNT_OF(p->bindings));
    binding *added = &p->bindings[p->binding_count++];
    memcpy(added->name, name, strlen(name) + 1);
    added->value = value;
    return CLARION_OK;
}

static clarion_status add_input(parser *p, clarion_value *value)
{
    TRY(clarion_expression_add_input(p->expression, p->token.text, value));
    TRY(bind(p, p->token.text, *value));
    return advance(p);
}

static clarion_status parse_name(parser *p, clarion_value *value)
{
    for (size_t i = p->binding_count; i-- > 0;) {
        if (strcmp(p->bindings[i].name, p->token.text) == 0) {
            *value = p->bindings[i].value;
            return advance(p);
        }
    }
    if (p->has_parameters)
        return REFUSE(CLARION_ERR_VALUE, "'%s' is no parameter", p->token.text);
    return add_input(p, value);
}

static clarion_status parse_value(parser *p, int least_precedence, clarion_value *value);

/* The position among the op's inputs and attributes that the next argument is for. */
static clarion_status parse_keyword(parser *p, const op_def *op, size_t *position)
{
    size_t input_count = parameter_count(op->inputs);
    if (at_name_before(p, "=")) {
        TRY(op_attribute_index(op, p->token.text, position));
        *position += input_count;
        TRY(advance(p));
        return advance(p);
    }
    if (*position >= input_count + attribute_count(op->attributes))
        return REFUSE(CLARION_ERR_VALUE, "%s takes no more arguments", op->info.name);
    return CLARION_OK;
}

/* After "cast(". */
static clarion_status parse_cast(parser *p, const op_def *op, clarion_value *value)
{
    clarion_value operand;
    clarion_dtype dtype;
    size_t position = 1;
    TRY(parse_value(p, COMPARISON, &operand));
    TRY(expect(p, ","));
    TRY(parse_keyword(p, op, &position));
    if (dtype_parse(p->token.text, &dtype, last_error()) != CLARION_OK)
        return CLARION_ERR_VALUE;
    TRY(clarion_expression_add_cast(p->expression, operand, dtype, value));
    TRY(advance(p));
    return expect(p, ")");
}

static clarion_status parse_arguments(parser *p, const op_def *op, clarion_value *operands)
{
    for (size_t position = 0;; position++) {
        const char *start = p->token.start;
        TRY(parse_keyword(p, op, &position));
        if (operands[position] != NO_VALUE)
            return blaming(p, start, REFUSE(CLARION_ERR_VALUE, "this argument was given already"));
        TRY(parse_value(p, COMPARISON, &operands[position]));
        if (!token_is(&p->token, ","))
            return expect(p, ")");
        TRY(advance(p));
    }
}

static clarion_status parse_call(parser *p, clarion_value *value)
{
    const char *start = p->token.start;
    const op_def *op;
    TRY(op_by_name(p->token.text, &op));
    if (op_is_reduction(op->info.id))
        return REFUSE(CLARION_ERR_VALUE, "%s can only be the whole of the last output",
                      op->info.name);
    if (!(op->info.flags & CLARION_OP_IS_ELEMENTWISE))
        return REFUSE(CLARION_ERR_VALUE, "%s is not elementwise, so it cannot be fused",
                      op->info.name);
    TRY(advance(p));
    TRY(advance(p));
    if (op->info.id == CLARION_OP_CAST)
        return parse_cast(p, op, value);

    clarion_value operands[MAX_NODE_OPERANDS + 1];
    for (size_t k = 0; k < COUNT_OF(operands); k++)
        operands[k] = NO_VALUE;
    TRY(parse_arguments(p, op, operands));
    clarion_status status = expression_add_op(p->expression, op, operands, value);
    return blaming(p, start, failing_as(op->info.name, status));
}

/* *value = op(*value, constant) */
static clarion_status apply_constant(parser *p, clarion_op op, int64_t constant,
                                     clarion_value *value)
{
    clarion_value operands[2] = {*value};
    TRY(clarion_expression_add_constant(p->expression, clarion_scalar_int(constant), &operands[1]));
    return clarion_expression_add_op(p->expression, op, operands, 2, value);
}

/* No constant holds it, so it is built from groups of digits, by ops that are folded exactly. */
static clarion_status parse_big_integer(parser *p, clarion_value *value)
{
    enum { GROUP_DIGITS = 15 };
    int base = scalar_integer_base(p->token.start);
    TRY(clarion_expression_add_constant(p->expression, clarion_scalar_int(0), value));
    for (const char *at = p->token.start + (base == 16 ? 2 : 0); at < p->token.end;) {
        char group[GROUP_DIGITS + 1] = "";
        int64_t weight = 1;
        for (int i = 0; i < GROUP_DIGITS && at < p->token.end; i++, weight *= base)
            group[i] = *at++;
        TRY(apply_constant(p, CLARION_OP_MULTIPLY, weight, value));
        TRY(apply_constant(p, CLARION_OP_ADD, strtoll(group, NULL, base), value));
    }
    return advance(p);
}

static clarion_status parse_primary(parser *p, clarion_value *value)
{
    if (p->token.kind == TOKEN_NAME)
        return at_name_before(p, "(") ? parse_call(p, value) : parse_name(p, value);
    if (p->token.kind == TOKEN_NUMBER) {
        TRY(clarion_expression_add_constant(p->expression, p->token.number, value));
        return advance(p);
    }
    if (p->token.kind == TOKEN_BIG_INTEGER)
        return parse_big_integer(p, value);
    if (!token_is(&p->token, "("))
        return refuse_token(p, "a number, a name or '('");
    TRY(advance(p));
    TRY(parse_value(p, COMPARISON, value));
    return expect(p, ")");
}

/* Negate a constant that nothing else uses in place, so that -1 is a scalar like any other. */
static bool fold_negation(parser *p, clarion_value value, size_t first_new_value)
{
    graph_value *v = &p->expression->values[value];
    if (value < first_new_value || v->op != CLARION_NODE_SCALAR ||
        v->constant.kind == CLARION_SCALAR_BOOL)
        return false;
    v->constant.integer = -v->constant.integer;
    v->constant.real = v->constant.kind == CLARION_SCALAR_INT ? 0 : -v->constant.real;
    v->constant.imag = v->constant.kind == CLARION_SCALAR_COMPLEX ? -v->constant.imag : 0;
    return true;
}

static clarion_status parse_unary(parser *p, clarion_value *value);

static clarion_status parse_prefixed(parser *p, clarion_value *value)
{
    char prefix = p->token.text[0];
    size_t first_new_value = p->expression->graph.value_count;
    clarion_value operand = NO_VALUE;
    TRY(advance(p));
    TRY(parse_unary(p, &operand));
    *value = operand;
    if (prefix == '+' || (prefix == '-' && fold_negation(p, operand, first_new_value)))
        return CLARION_OK;
    clarion_op op = prefix == '-' ? CLARION_OP_NEG : CLARION_OP_BITWISE_NOT;
    return clarion_expression_add_op(p->expression, op, &operand, 1, value);
}

static clarion_status parse_power(parser *p, clarion_value *value)
{
    TRY(parse_primary(p, value));
    if (!token_is(&p->token, "**"))
        return CLARION_OK;
    clarion_value operands[2] = {*value};
    TRY(advance(p));
    TRY(parse_unary(p, &operands[1]));
    return clarion_expression_add_op(p->expression, CLARION_OP_POW, operands, 2, value);
}

/* All nesting passes through here. */
static clarion_status parse_unary(parser *p, clarion_value *value)
{
    if (p->depth++ > MAX_DEPTH)
        return REFUSE(CLARION_ERR_VALUE, "the nesting is past the limit of %d", MAX_DEPTH);
    const token *t = &p->token;
    bool has_prefix = token_is(t, "-") || token_is(t, "+") || token_is(t, "~");
    TRY(has_prefix ? parse_prefixed(p, value) : parse_power(p, value));
    p->depth--;
    return CLARION_OK;
}

static const struct infix *next_infix(const parser *p, int least_precedence)
{
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (infixes[i].precedence >= least_precedence && token_is(&p->token, infixes[i].symbol))
            return &infixes[i];
    return NULL;
}

static clarion_status parse_value(parser *p, int least_precedence, clarion_value *value)
{
    TRY(parse_unary(p, value));
    bool has_compared = false;
    for (const struct infix *infix; (infix = next_infix(p, least_precedence));) {
        if (infix->precedence == COMPARISON && has_compared)
            return REFUSE(CLARION_ERR_VALUE, "comparisons do not chain; write (a < b) & (b < c)");
        has_compared |= infix->precedence == COMPARISON;

        clarion_value operands[2] = {*value};
        TRY(advance(p));
        TRY(parse_value(p, infix->precedence + 1, &operands[1]));
        TRY(clarion_expression_add_op(p->expression, infix->op, operands, 2, value));
    }
    return CLARION_OK;
}

static clarion_status parse_axis(parser *p, graph_reduction *r)
{
    bool is_negative = token_is(&p->token, "-");
    if (is_negative)
        TRY(advance(p));
    if (p->token.kind != TOKEN_NUMBER || p->token.number.kind != CLARION_SCALAR_INT)
        return refuse_token(p, "an axis");
    if (r->axis_count == MAX_RANK)
        return REFUSE(CLARION_ERR_VALUE, "no tensor has more than %d axes", MAX_RANK);
    r->axes[r->axis_count++] = is_negative ? -p->token.number.integer : p->token.number.integer;
    return advance(p);
}

static clarion_status parse_axes(parser *p, graph_reduction *r)
{
    r->axis_count = 0;
    if (op_is_arg_reduction(r->op) || !token_is(&p->token, "["))
        return parse_axis(p, r);
    TRY(advance(p));
    while (!token_is(&p->token, "]")) {
        if (r->axis_count > 0)
            TRY(expect(p, ","));
        TRY(parse_axis(p, r));
    }
    return advance(p);
}

static clarion_status parse_keepdim(parser *p, graph_reduction *r)
{
    if (p->token.kind != TOKEN_NUMBER || p->token.number.kind != CLARION_SCALAR_BOOL)
        return refuse_token(p, "true or false");
    r->keepdim = p->token.number.integer != 0;
    return advance(p);
}

/* Every reduction's parameters are x, its axis or axes, and keepdim. */
static clarion_status parse_reduction(parser *p, const op_def *op)
{
    const char *start = p->token.start;
    graph_reduction r = {op->info.id, .axis_count = op_is_arg_reduction(op->info.id), .axes = {-1}};
    TRY(advance(p));
    TRY(advance(p));
    TRY(parse_value(p, COMPARISON, &r.value));
    for (size_t position = 1; token_is(&p->token, ","); position++) {
        TRY(advance(p));
        TRY(parse_keyword(p, op, &position));
        TRY(position == 1 ? parse_axes(p, &r) : parse_keepdim(p, &r));
    }
    TRY(expect(p, ")"));
    if (p->token.kind != TOKEN_END && !token_is(&p->token, ";"))
        return REFUSE(CLARION_ERR_VALUE, "%s can only be the whole of the last output",
                      op->info.name);
    return blaming(p, start,
                   clarion_expression_add_reduction(p->expression, r.op, r.value, r.axes,
                                                    r.axis_count, r.keepdim));
}

static clarion_status parse_output(parser *p)
{
    const char *start = p->token.start;
    if (at_name_before(p, "(")) {
        const op_def *op;
        TRY(op_by_name(p->token.text, &op));
        if (op_is_reduction(op->info.id))
            return parse_reduction(p, op);
    }
    clarion_value value;
    TRY(parse_value(p, COMPARISON, &value));
    return blaming(p, start, clarion_expression_add_output(p->expression, value));
}

static clarion_status parse_assignment(parser *p)
{
    token name = p->token;
    clarion_value value;
    TRY(advance(p));
    TRY(advance(p));
    TRY(parse_value(p, COMPARISON, &value));
    TRY(blaming(p, name.start, bind(p, name.text, value)));
    return expect(p, ";");
}

static clarion_status parse_parameters(parser *p, const char *parameters)
{
    clarion_value value;
    p->has_parameters = true;
    TRY(token_read(parameters, &p->token));
    while (p->token.kind != TOKEN_END) {
        if (p->token.kind != TOKEN_NAME)
            return refuse_token(p, "a parameter's name");
        TRY(add_input(p, &value));
        if (p->token.kind != TOKEN_END)
            TRY(expect(p, ","));
    }
    return CLARION_OK;
}

static clarion_status parse_text(parser *p, const char *text)
{
    TRY(token_read(text, &p->token));
    while (at_name_before(p, "="))
        TRY(parse_assignment(p));
    TRY(parse_output(p));
    while (token_is(&p->token, ",")) {
        TRY(advance(p));
        TRY(parse_output(p));
    }
    bool is_closed = token_is(&p->token, ";");
    if (is_closed)
        TRY(advance(p));
    if (p->token.kind != TOKEN_END)
        return refuse_token(p, is_closed ? "the end" : "an operator or the end");
    return CLARION_OK;
}

/* Start the message with the column, and end it with that part of the line and a caret. */
static void point_at(const char *text, const char *at)
{
    enum { CONTEXT = 40 };
    int line = 1;
    const char *line_start = text;
    for (const char *c = text; c < at; c++) {
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    }
    clarion_message *message = last_error();
    message_prepend(message, "column %td: ", at - line_start + 1);
    if (strchr(text, '\n'))
        message_prepend(message, "line %d, ", line);

    const char *shown = at - min_i64(at - line_start, CONTEXT);
    message_append(message, "\n  ");
    for (const char *c = shown; *c && *c != '\n' && c - at < CONTEXT; c++)
        message_append(message, "%c", *c >= ' ' && *c <= '~' ? *c : ' ');
    message_append(message, "\n  %*s^", (int)(at - shown), "");
}

clarion_status expression_parse(const char *text, const char *parameters,
                                clarion_expression **expression)
{
    if (strnlen(text, MAX_TEXT_BYTES + 1) > MAX_TEXT_BYTES)
        return REFUSE(CLARION_ERR_VALUE, "the text is past the limit of %d bytes", MAX_TEXT_BYTES);
    parser *p = malloc(sizeof *p);
    if (!p)
        return REFUSE_MEMORY();
    memset(p, 0, offsetof(parser, bindings));

    clarion_status status = clarion_expression_create(&p->expression);
    if (status == CLARION_OK && parameters)
        status = parse_parameters(p, parameters);
    if (status == CLARION_OK) {
        status = parse_text(p, text);
        if (status == CLARION_ERR_VALUE)
            point_at(text, p->blamed ? p->blamed : p->token.start);
    }

    if (status == CLARION_OK)
        *expression = p->expression;
    else
        clarion_expression_release(p->expression);
    free(p);
    return status;
}

clarion_status clarion_expression_parse(const char *text, clarion_expression **expression)
{
    REQUIRE(text);
    REQUIRE(expression);
    return failing_as("expression", expression_parse(text, NULL, expression));
}
