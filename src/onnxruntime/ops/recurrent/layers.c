/* LSTM, GRU and RNN: their inputs and outputs. */
#include <inttypes.h>

#include "onnxruntime/ops/recurrent/sweep.h"

static bool is_batch_first(const op_context *ctx)
{
    return attribute_int(ctx->node, "layout", 0);
}

/* Between the node's layout and the usual one, for X and for the states. */
static clarion_tensor *swap_batch(op_context *ctx, clarion_tensor *x)
{
    return x && is_batch_first(ctx) ? ctx_permute(ctx, x, (int64_t[]){1, 0, 2}, 3) : x;
}

static void check_shape(op_context *ctx, size_t k, shape expected)
{
    shape given = shape_of(ctx_input(ctx, k));
    if (ctx_input(ctx, k) && !shape_equal(&given, &expected))
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "'%s' has the shape %s, but must have %s",
                   ctx->node->inputs[k]->name, format_shape(&given).text,
                   format_shape(&expected).text);
}

static recurrence read_sizes(op_context *ctx)
{
    shape x = shape_of(ctx->inputs[RNN_X]), weight = shape_of(ctx_input(ctx, RNN_R));
    bool swaps = is_batch_first(ctx);
    recurrence r = {x.sizes[swaps], cell_direction_count(ctx->node), x.sizes[!swaps],
                    weight.sizes[2], .weight = ctx_input(ctx, RNN_R)};
    int64_t hidden = attribute_int(ctx->node, "hidden_size", r.hidden);
    if (x.rank != 3 || weight.rank != 3)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "X and R must have rank 3, but are %s and %s",
                   format_shape(&x).text, format_shape(&weight).text);
    if (hidden != r.hidden)
        CTX_REFUSE(ctx, CLARION_ERR_SHAPE, "hidden_size is %" PRId64 ", but R has the shape %s",
                   hidden, format_shape(&weight).text);

    int64_t width = cell_gate_count(ctx->node) * r.hidden;
    shape state = {3, {swaps ? r.batch : r.directions, swaps ? r.directions : r.batch, r.hidden}};
    check_shape(ctx, RNN_W, (shape){3, {r.directions, width, x.sizes[2]}});
    check_shape(ctx, RNN_R, (shape){3, {r.directions, width, r.hidden}});
    check_shape(ctx, RNN_BIAS, (shape){2, {r.directions, 2 * width}});
    check_shape(ctx, RNN_LENGTHS, (shape){1, {r.batch}});
    check_shape(ctx, RNN_HIDDEN, state);
    check_shape(ctx, RNN_MEMORY, state);
    check_shape(ctx, RNN_PEEPHOLES, (shape){2, {r.directions, 3 * r.hidden}});
    return r;
}

static clarion_dtype compute_dtype(const op_context *ctx)
{
    return dtype_compute(clarion_tensor_dtype(ctx->inputs[RNN_X]));
}

/* In the compute type. NULL if it is absent. */
static clarion_tensor *wide_input(op_context *ctx, size_t k)
{
    return ctx_cast(ctx, ctx_input(ctx, k), compute_dtype(ctx));
}

static clarion_tensor *create(op_context *ctx, shape s)
{
    return CALL(ctx, clarion_tensor_create, compute_dtype(ctx), s.sizes, s.rank);
}

/* x, broadcast to the shape of a cell's operand. */
static clarion_tensor *spread(op_context *ctx, const recurrence *r, clarion_tensor *x,
                              int64_t gates)
{
    const int64_t sizes[] = {r->steps, r->directions, r->batch, gates * r->hidden};
    return CALL(ctx, clarion_expand, x, sizes, 4);
}

/* A dense [steps, batch, directions, ...] with the directions before the batch. */
static clarion_tensor *by_direction(op_context *ctx, clarion_tensor *x)
{
    return ctx_permute(ctx, x, (int64_t[]){0, 2, 1, 3}, 4);
}

/* The inputs of all steps times W, for all directions, in one product. */
static void project(op_context *ctx, recurrence *r)
{
    int64_t gates = cell_gate_count(ctx->node), width = gates * r->hidden;
    clarion_tensor *biases = wide_input(ctx, RNN_BIAS), *bias = NULL;
    if (biases) {
        bias = ctx_slice(ctx, biases, 1, 0, width, 1);
        clarion_tensor *of_product = ctx_slice(ctx, biases, 1, width, 2 * width, 1);
        if (cell_adds_product_bias(ctx->node))
            r->operands[CELL_PRODUCT_BIAS] =
                spread(ctx, r, ctx_unsqueeze(ctx, of_product, 1), gates);
        else
            bias = EVAL(ctx, "a + b", bias, of_product);
        bias = CALL(ctx, clarion_flatten, bias, 0, 1);
    }
    clarion_tensor *x = swap_batch(ctx, wide_input(ctx, RNN_X)), *y;
    if (ctx->node->packed) {
        y = CALL(ctx, clarion_linear_packed, x, ctx->node->packed, bias, NULL);
    } else {
        clarion_tensor *weight = CALL(ctx, clarion_flatten, ctx->inputs[RNN_W], 0, 1);
        y = CALL(ctx, clarion_linear, x, weight, bias, NULL);
    }
    y = ctx_reshape(ctx, y, (shape){4, {r->steps, r->batch, r->directions, width}});
    r->operands[CELL_PROJECTED] = by_direction(ctx, y);
}

/* The lengths as [batch, 1], or NULL if each sequence has all the steps. */
static clarion_tensor *read_lengths(op_context *ctx, const recurrence *r)
{
    integers lengths = ctx_integers(ctx, RNN_LENGTHS);
    bool are_whole = true;
    for (size_t i = 0; i < lengths.count; i++) {
        are_whole = are_whole && lengths.at[i] == r->steps;
        if (lengths.at[i] < 0 || lengths.at[i] > r->steps)
            CTX_REFUSE(ctx, CLARION_ERR_VALUE,
                       "sequence_lens holds %" PRId64 ", but a length is from 0 to %" PRId64,
                       lengths.at[i], r->steps);
    }
    const int64_t sizes[] = {r->batch, 1};
    return are_whole ? NULL
                     : CALL(ctx, clarion_tensor_from_host, CLARION_I64, sizes, 2, lengths.at,
                            lengths.count * sizeof *lengths.at);
}

/* A copy that the steps may overwrite. As on the CPU provider, an empty sequence's is zero. */
static clarion_tensor *start_state(op_context *ctx, const recurrence *r, size_t k,
                                   clarion_tensor *lengths)
{
    clarion_tensor *state = create(ctx, (shape){3, {r->directions, r->batch, r->hidden}});
    clarion_tensor *initial = swap_batch(ctx, ctx_input(ctx, k));
    if (!initial)
        initial = ctx_real(ctx, 0);
    else if (lengths)
        initial = EVAL(ctx, "where(length > 0, initial, 0)", lengths, initial);
    if (ctx->status == CLARION_OK)
        ctx_check(ctx, clarion_copy(ctx->device, state, initial));
    return state;
}

static clarion_tensor *scratch(op_context *ctx, const recurrence *r, int64_t gates)
{
    shape s = {3, {r->directions, r->batch, gates * r->hidden}};
    return spread(ctx, r, create(ctx, s), gates);
}

static void run_recurrent(op_context *ctx)
{
    recurrence r = read_sizes(ctx);
    clarion_tensor *lengths = read_lengths(ctx, &r);
    if (ctx->status)
        return;
    project(ctx, &r);
    clarion_tensor **operands = r.operands;
    operands[CELL_PRODUCT] = scratch(ctx, &r, cell_gate_count(ctx->node));
    if (node_is(ctx->node, "GRU"))
        operands[CELL_RESET_HIDDEN] = scratch(ctx, &r, 1);
    if (ctx_input(ctx, RNN_PEEPHOLES))
        operands[CELL_PEEPHOLES] =
            spread(ctx, &r, ctx_unsqueeze(ctx, wide_input(ctx, RNN_PEEPHOLES), 1), 3);
    if (lengths) {
        clarion_tensor *times = ctx_positions(ctx, 0, r.steps, 3);
        operands[CELL_LIVE] = spread(ctx, &r, EVAL(ctx, "time < length", times, lengths), 1);
    }
    clarion_tensor *hidden = start_state(ctx, &r, RNN_HIDDEN, lengths), *memory = NULL;
    operands[CELL_HIDDEN] = spread(ctx, &r, hidden, 1);
    if (node_is(ctx->node, "LSTM")) {
        memory = start_state(ctx, &r, RNN_MEMORY, lengths);
        operands[CELL_MEMORY] = spread(ctx, &r, memory, 1);
    }
    /* Exporters join the directions of each row next, which is a view in this order. */
    clarion_tensor *y = create(ctx, (shape){4, {r.steps, r.batch, r.directions, r.hidden}});
    operands[CELL_OUTPUT] = by_direction(ctx, y);

    recurrence_sweep(ctx, &r);
    ctx_set_output(ctx, 0,
                   is_batch_first(ctx) ? ctx_permute(ctx, y, (int64_t[]){1, 0, 2, 3}, 4)
                                       : operands[CELL_OUTPUT]);
    ctx_set_output(ctx, 1, swap_batch(ctx, hidden));
    ctx_set_output(ctx, 2, swap_batch(ctx, memory));
}

#define RECURRENT(type)                                                                            \
    {                                                                                              \
        type, DTYPES_FLOAT, .since = 7, .obstacle = cell_obstacle,                                 \
                            .host_inputs = INPUT(RNN_LENGTHS),                                     \
                            .half_inputs = INPUT(RNN_W) | INPUT(RNN_R), .packed_input = RNN_W,     \
                            .work = WORK_RECURRENT, .run = run_recurrent                           \
    }

const operator_row recurrent_rows[] = {RECURRENT("LSTM"), RECURRENT("GRU"), RECURRENT("RNN"), {0}};
