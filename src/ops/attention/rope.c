/* Rotary position embedding. */
#include <inttypes.h>

#include "dispatch/params.h"
#include "expression/rule.h"
#include "ops/common/movement.h"

enum { X, COS, SIN, POSITIONS };

/* The rank is at least 1. */
static int64_t last_size(const shape *s)
{
    return s->sizes[s->rank - 1];
}

static shape leading_axes(const shape *s)
{
    shape leading = *s;
    leading.rank--;
    return leading;
}

/* Whether each head of x finds one row of the tables. */
static clarion_status check_rows(const op_call *call)
{
    const clarion_tensor *positions = call->inputs[POSITIONS];
    const shape *x = tensor_shape(call->inputs[X]), *table = tensor_shape(call->inputs[COS]);
    if (positions && table->rank != 2)
        return REFUSE(CLARION_ERR_SHAPE, "cos is %s, but must have a row for each position",
                      format_shape(table).text);
    shape heads = leading_axes(x),
          rows = positions ? *tensor_shape(positions) : leading_axes(table);
    if (!shape_broadcasts_to(&rows, &heads))
        return REFUSE(CLARION_ERR_SHAPE,
                      "the %s are %s, and do not broadcast to %s, the heads of x",
                      positions ? "positions" : "rows of cos", format_shape(&rows).text,
                      format_shape(&heads).text);
    return CLARION_OK;
}

static clarion_status check_pairs(const op_call *call)
{
    const clarion_rope_params *params = call->params;
    const shape *x = tensor_shape(call->inputs[X]), *table = tensor_shape(call->inputs[COS]);
    if (x->rank == 0 || table->rank == 0)
        return REFUSE(CLARION_ERR_SHAPE, "x and cos must have rank 1 or more");
    int64_t rotated = params->rotary_dim ? params->rotary_dim : last_size(x);
    if (rotated < 0 || rotated > last_size(x) || rotated % 2 != 0)
        return REFUSE(params->rotary_dim ? CLARION_ERR_VALUE : CLARION_ERR_SHAPE,
                      "it cannot rotate %" PRId64 " of a head's %" PRId64
                      " elements; rotary_dim must be even, and at most that",
                      rotated, last_size(x));
    if (last_size(table) != rotated / 2)
        return REFUSE(CLARION_ERR_SHAPE,
                      "cos is %s, but must end in %" PRId64 ", one for each pair",
                      format_shape(table).text, rotated / 2);
    return CLARION_OK;
}

static clarion_status plan_rope(const op_call *call, op_result *results)
{
    TRY(check_input_dtype(call, X, DTYPES_FLOAT));
    clarion_dtype_set doubles = CLARION_DTYPE_BIT(CLARION_F64);
    bool is_double = call->inputs[X]->dtype == CLARION_F64;
    TRY(check_input_dtype(call, COS, is_double ? doubles : DTYPES_FLOAT & ~doubles));
    TRY(check_same_dtype(call, SIN, COS));
    TRY(check_input_dtype(call, POSITIONS, DTYPES_INDEX));
    TRY(check_same_shape(call, SIN, COS));
    TRY(check_pairs(call));
    TRY(check_rows(call));
    results[0] = result_like(call->inputs[X]);
    return CLARION_OK;
}

/* The view of `count` elements of each head, `step` apart, from `first` on. */
static clarion_tensor *part_of_heads(rule *r, clarion_tensor *t, int64_t first, int64_t count,
                                     int64_t step)
{
    size_t last = tensor_shape(t)->rank - 1;
    layout part = layout_narrow(&t->layout, last, first, count);
    part.strides[last] *= step;
    return rule_view(r, t, &part);
}

static clarion_tensor *rows_of(rule *r, const op_call *call, size_t table)
{
    if (!call->inputs[POSITIONS])
        return call->inputs[table];
    clarion_tensor **rows = rule_output(r);
    RULE_STEP(r, clarion_gather(r->device, call->inputs[table], call->inputs[POSITIONS], 0, rows));
    return *rows;
}

static clarion_status compose_rope(const op_call *call)
{
    const clarion_rope_params *params = call->params;
    clarion_tensor *x = call->inputs[X], *y = call->outputs[0];
    int64_t pairs = last_size(tensor_shape(call->inputs[COS]));
    int64_t step = params->interleaved ? 2 : 1, partner = params->interleaved ? 1 : pairs;

    rule r = rule_begin(call->device);
    clarion_tensor *c = rows_of(&r, call, COS), *s = rows_of(&r, call, SIN);
    clarion_tensor *a = part_of_heads(&r, x, 0, pairs, step);
    clarion_tensor *b = part_of_heads(&r, x, partner, pairs, step);
    clarion_tensor *turned[] = {part_of_heads(&r, y, 0, pairs, step),
                                part_of_heads(&r, y, partner, pairs, step)};
    rule_store(&r, turned, 2, RULE_FORMULA("a * c - b * s, a * s + b * c", a, b, c, s));

    int64_t rest = last_size(tensor_shape(x)) - 2 * pairs;
    if (rest > 0) {
        clarion_tensor *from = part_of_heads(&r, x, 2 * pairs, rest, 1);
        clarion_tensor *to = part_of_heads(&r, y, 2 * pairs, rest, 1);
        RULE_STEP(&r, clarion_clone(r.device, from, &to));
    }
    return rule_end(&r);
}

const op_def rope_op = {
    OP_ROW(
        rope, DTYPES_FLOAT, 0,
        "pair i of a head, (a, b), becomes (a cos[i] - b sin[i], a sin[i] + b cos[i]); positions "
        "choose the rows of cos and sin"),
    .inputs = PARAMETERS(TENSOR("x"), TENSOR("cos"), TENSOR("sin"), OPTIONAL_TENSOR("positions")),
    .attributes = ATTRIBUTES(ATTRIBUTE(clarion_rope_params, rotary_dim, INT, DEFAULT("0")),
                             ATTRIBUTE(clarion_rope_params, interleaved, BOOL, DEFAULT("false"))),
    .outputs = PARAMETERS(TENSOR("y")),
    .traits = OP_IN_PLACE_ON_FIRST,
    .plan = plan_rope,
    .rule = compose_rope,
};

void clarion_rope_params_init(clarion_rope_params *params, size_t size)
{
    params_init(&rope_op, params, size);
}

clarion_status clarion_rope(clarion_device *device, clarion_tensor *x, clarion_tensor *cos,
                            clarion_tensor *sin, clarion_tensor *positions,
                            const clarion_rope_params *params, clarion_tensor **y)
{
    clarion_rope_params whole;
    TRY(failing_as(rope_op.info.name, params_read(&rope_op, params, &whole)));
    clarion_tensor *inputs[] = {x, cos, sin, positions};
    return op_run_one(&rope_op, device, inputs, COUNT_OF(inputs), &whole, y);
}
